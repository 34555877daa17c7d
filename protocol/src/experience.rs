//! What the ledger teaches about each model, and about the fixes for each rule.

use crate::event::{AttemptEnded, Event, Landed, ModelCall};
use crate::mending::Example;
use crate::rung::{Rung, WorkKind};
use std::collections::BTreeMap;

/// A rung is judged only after this many tries.
const LEAST_TRIES: u32 = 5;
/// A rung that does not pay is tried again after this many tasks, since the work may have changed.
const TRY_AGAIN_AFTER: u32 = 10;
const EXAMPLES_PER_RULE: usize = 6;
/// A reply of fewer tokens says little of a model's speed.
const LEAST_TIMED_TOKENS: u64 = 16;
/// A prompt that takes this long to read is worth a cache.
const SLOW_READING_SECONDS: f64 = 5.0;

/// All that earlier attempts have shown.
#[derive(Clone, Debug, Default)]
pub struct Experience {
    pub models: BTreeMap<String, ModelExperience>,
    /// For each rule, its latest landed fixes.
    examples: BTreeMap<String, Vec<Example>>,
    /// For each task, the rules whose fixes it has landed.
    rules_of: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct ModelExperience {
    pub yields: BTreeMap<(WorkKind, Rung), Yield>,
    pub speed: Speed,
    /// Long prompts that were slow to read, since the last one that the server had cached.
    uncached_prompts: u32,
}

/// What one rung has given on one kind of work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Yield {
    pub tries: u32,
    pub solved: u32,
    pub tokens: u64,
    /// Attempts in a row that began on a later rung.
    passed_over: u32,
}

/// How fast a model writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Speed {
    tokens: u64,
    seconds: f64,
}

impl Speed {
    pub fn add(&mut self, tokens: u64, seconds: f64) {
        if tokens >= LEAST_TIMED_TOKENS {
            self.tokens = self.tokens.saturating_add(tokens);
            self.seconds += seconds;
        }
    }

    pub fn tokens_per_second(self) -> Option<f64> {
        (self.seconds > 0.0).then(|| self.tokens as f64 / self.seconds)
    }
}

impl Yield {
    fn solved_per_token(self) -> f64 {
        f64::from(self.solved) / self.tokens.max(1) as f64
    }
}

impl ModelExperience {
    fn of(&self, kind: WorkKind, rung: Rung) -> Yield {
        self.yields.get(&(kind, rung)).copied().unwrap_or_default()
    }

    /// False once some later rung has solved more of this kind for each token.
    pub fn pays(&self, kind: WorkKind, rung: Rung) -> bool {
        let own = self.of(kind, rung);
        let is_better = |other: Yield| {
            other.tries >= LEAST_TRIES && other.solved_per_token() > own.solved_per_token()
        };
        let mut later = [Rung::Thought, Rung::Conversation]
            .into_iter()
            .filter(|other| *other > rung);
        own.tries < LEAST_TRIES || !later.any(|other| is_better(self.of(kind, other)))
    }

    pub fn is_worth_trying(&self, kind: WorkKind, rung: Rung) -> bool {
        self.pays(kind, rung) || self.of(kind, rung).passed_over >= TRY_AGAIN_AFTER
    }

    /// Whether its server reads each long prompt from the start.
    pub fn rereads_prompts(&self) -> bool {
        self.uncached_prompts >= 2 * LEAST_TRIES
    }

    fn called(&mut self, call: &ModelCall) {
        let reading = call.first_chunk_seconds.unwrap_or(0.0);
        self.speed.add(call.usage.output, call.seconds - reading);
        // Ollama does not say what it had cached.
        if call.usage.cached > call.usage.input / 4 {
            self.uncached_prompts = 0;
        } else if reading >= SLOW_READING_SECONDS && call.provider != "ollama" {
            self.uncached_prompts += 1;
        }
    }

    fn ended(&mut self, ended: &AttemptEnded) {
        for tried in &ended.rungs {
            let known = self.yields.entry((tried.kind, tried.rung)).or_default();
            let read = tried.usage.input.saturating_sub(tried.usage.cached);
            known.tries += 1;
            known.solved += u32::from(tried.solved);
            known.tokens = known
                .tokens
                .saturating_add(read)
                .saturating_add(tried.usage.output);
            known.passed_over = 0;
        }
        if let Some(first) = ended.rungs.first() {
            let earlier = (first.kind, Rung::Operations)..(first.kind, first.rung);
            for (_, skipped) in self.yields.range_mut(earlier) {
                skipped.passed_over += 1;
            }
        }
    }
}

impl Experience {
    pub fn model(&self, name: &str) -> ModelExperience {
        self.models.get(name).cloned().unwrap_or_default()
    }

    /// The oldest comes first.
    pub fn examples(&self, rule: &str) -> &[Example] {
        self.examples.get(rule).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn is_changed_by(event: &Event) -> bool {
        matches!(
            event,
            Event::ModelCall(_)
                | Event::AttemptEnded(_)
                | Event::Rejected { .. }
                | Event::Landed(Landed {
                    mending: Some(_),
                    ..
                })
        )
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::ModelCall(call) if call.error.is_none() => {
                self.models
                    .entry(call.model.clone())
                    .or_default()
                    .called(call);
            }
            Event::AttemptEnded(
                ended @ AttemptEnded {
                    model: Some(model), ..
                },
            ) => {
                self.models.entry(model.clone()).or_default().ended(ended);
            }
            Event::Landed(Landed {
                task,
                mending: Some(mending),
                ..
            }) => {
                for example in &mending.examples {
                    let known = self.examples.entry(example.rule.clone()).or_default();
                    known.push(example.clone());
                    known.drain(..known.len().saturating_sub(EXAMPLES_PER_RULE));
                }
                for spot in mending
                    .declined
                    .iter()
                    .filter(|spot| !spot.source.is_tools())
                {
                    self.examples.remove(&spot.rule);
                }
                let learnt = mending
                    .fixes
                    .iter()
                    .filter(|fixes| !fixes.source.is_tools());
                let rules = self.rules_of.entry(task.clone()).or_default();
                rules.extend(learnt.map(|fixes| fixes.rule.clone()));
            }
            // A person has refused such a fix, so it must be learnt anew.
            Event::Rejected { task, .. } => {
                for rule in self.rules_of.remove(task).unwrap_or_default() {
                    self.examples.remove(&rule);
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Ending, Usage};
    use crate::rung::RungTried;

    fn attempt(model: &mut ModelExperience, rungs: &[(Rung, u64, bool)]) {
        let tried = |&(rung, output, solved): &(Rung, u64, bool)| RungTried {
            kind: WorkKind::Fault,
            rung,
            usage: Usage {
                output,
                ..Usage::default()
            },
            solved,
        };
        model.ended(&AttemptEnded {
            task: "a".into(),
            attempt: 1,
            ending: Ending::Passed,
            reason: String::new(),
            model: None,
            usage: Usage::default(),
            seconds: 0.0,
            strategy: None,
            rungs: rungs.iter().map(tried).collect(),
            saved: None,
        });
    }

    #[test]
    fn a_rung_that_solves_less_for_each_token_is_passed_over_and_later_tried_again() {
        let mut model = ModelExperience::default();
        let asks = |model: &ModelExperience| model.is_worth_trying(WorkKind::Fault, Rung::Quick);
        for _ in 0..LEAST_TRIES {
            assert!(asks(&model));
            attempt(
                &mut model,
                &[(Rung::Quick, 900, false), (Rung::Conversation, 3000, true)],
            );
        }
        assert!(model.is_worth_trying(WorkKind::Unwritten, Rung::Quick));
        for _ in 0..TRY_AGAIN_AFTER {
            assert!(!asks(&model));
            attempt(&mut model, &[(Rung::Conversation, 3000, true)]);
        }
        assert!(asks(&model));
    }

    #[test]
    fn a_cheap_rung_pays_though_it_often_fails() {
        let mut model = ModelExperience::default();
        for _ in 0..LEAST_TRIES {
            attempt(&mut model, &[(Rung::Quick, 100, true)]);
            attempt(
                &mut model,
                &[(Rung::Quick, 900, false), (Rung::Conversation, 3000, true)],
            );
        }
        assert!(model.pays(WorkKind::Fault, Rung::Quick));
    }
}
