//! Which strategy an attempt with a model uses.

use super::sample::{self, Diagnosed, Plan, Sampled};
use super::{agent, steps};
use crate::context::Context;
use crate::limits::Allowance;
use crate::stop::Stop;
use crate::tools::Toolbox;
use smallcode_llm::CallFormat;
use smallcode_protocol::attempt::End;
use smallcode_protocol::event::{Stage, Strategy};

/// In blocks, every attempt of this number is a conversation, in case the work lies elsewhere than it seems to.
const CONVERSE_EVERY: u32 = 3;

/// What sampling is to an attempt whose work seems to lie in a few definitions.
#[derive(Debug, PartialEq)]
enum Sampling {
    Whole,
    /// A few questions, and a conversation if no sample passes.
    Brief,
    /// The attempt goes on in steps if no sample passes.
    First,
    Never,
}

fn sampling(stage: Stage, format: CallFormat, failures: u32) -> Sampling {
    match (stage, format) {
        (Stage::Direct, CallFormat::Blocks) if !(failures + 1).is_multiple_of(CONVERSE_EVERY) => {
            Sampling::Whole
        }
        (Stage::Direct, CallFormat::Native | CallFormat::Schema) if failures == 0 => {
            Sampling::Brief
        }
        (Stage::Decomposed, CallFormat::Native | CallFormat::Schema) => Sampling::First,
        _ => Sampling::Never,
    }
}

pub(crate) async fn with_model(cx: &mut Context<'_>) -> Result<End, Stop> {
    let endpoint = cx.endpoint().await?;
    let job = &cx.attempt.job;
    // Work that the gate or a person has sent back goes on in a conversation, whatever the stage.
    let stage = if job.is_resumed() || cx.attempt.held.is_some() {
        None
    } else {
        Some(job.stage)
    };
    let sampling = stage.map_or(Sampling::Never, |stage| {
        sampling(stage, endpoint.format, job.failures)
    });
    let sampled = match sampling {
        Sampling::Whole | Sampling::First => sample_in_full(cx).await?,
        Sampling::Brief => sample_functions(cx, cx.limits.samples.at_first).await?,
        Sampling::Never => None,
    };
    if let Some(sampled) = sampled {
        match sampled {
            Sampled::Passed(passed) => return Ok(passed.into_end()),
            Sampled::Failed(failure) if sampling == Sampling::Whole => {
                return Ok(End::Failed(failure));
            }
            Sampled::Failed(_) => cx.base.workspace.restore(cx.base.commit).await?,
        }
    }
    if stage == Some(Stage::Decomposed) {
        cx.attempt.strategy = Some(Strategy::Steps);
        return steps::run(cx).await;
    }
    cx.attempt.strategy = Some(Strategy::Agent);
    agent::run(cx, &mut Toolbox::default(), None).await
}

/// `None` if the evidence does not say where samples would go.
async fn sample_in_full(cx: &mut Context<'_>) -> Result<Option<Sampled>, Stop> {
    // A lone diagnostic may need more than its statement changed, so every other attempt asks for the function.
    let is_turn = cx.attempt.job.failures.is_multiple_of(2);
    if let Some(work) = Diagnosed::new(cx)
        .await?
        .filter(|work| is_turn || work.has_several())
    {
        cx.attempt.strategy = Some(Strategy::Sample);
        return work.run(cx).await.map(Some);
    }
    sample_functions(cx, cx.limits.samples.in_full).await
}

async fn sample_functions(
    cx: &mut Context<'_>,
    allowance: Allowance,
) -> Result<Option<Sampled>, Stop> {
    let Some(plan) = Plan::new(cx) else {
        return Ok(None);
    };
    cx.attempt.strategy = Some(Strategy::Sample);
    sample::run(cx, &plan, allowance).await.map(Some)
}

#[cfg(test)]
mod tests {
    use super::{CallFormat::*, Sampling::*, Stage::*, sampling};

    #[test]
    fn sampling_comes_first_for_every_model_and_again_before_decomposition_with_tools() {
        let ladder = |format| {
            [
                (Direct, 0),
                (Direct, 1),
                (Direct, 2),
                (Decomposed, 3),
                (Escalated, 4),
            ]
            .map(|(stage, failures)| sampling(stage, format, failures))
        };
        assert_eq!(ladder(Blocks), [Whole, Whole, Never, Never, Never]);
        assert_eq!(ladder(Native), [Brief, Never, Never, First, Never]);
    }
}
