//! Would the tests notice if a rewrite were wrong? A failure is planted in its lines, and then they are mutated.

use crate::inquiry::{Inquiry, Lab, Trial, Variant, Version, skipped_note};
use crate::rewrites::Rewrite;
use crate::surroundings;
use anyhow::Result;
use smallcode_checks::CheckReport;
use smallcode_mutation::{Fault, Mutation, PLANTED, Statement};
use smallcode_output::Comparison;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_syntax::TokenKind;
use std::time::Duration;

const MUTATIONS_PER_STATEMENT: usize = 3;
/// A mutant may loop for ever, so its run gets this, and a few times what the sound code took.
const LEAST_DEADLINE: Duration = Duration::from_secs(5);

/// A fault in one changed statement.
struct Probe<'a> {
    rewrite: &'a Rewrite<'a>,
    mutation: Mutation,
}

/// What the tests made of a fault.
#[derive(PartialEq)]
enum Outcome {
    Noticed,
    Missed,
    /// No test ran, since a compiler or a linter objected first.
    Stillborn,
}

/// The commands that run tests, and what they say of the work.
struct Suite {
    commands: Vec<String>,
    sound: CheckReport,
}

/// It is asked only where no test went from red to green.
pub(crate) async fn untested(
    inquiry: &Inquiry<'_, impl Lab>,
    rewrites: &[Rewrite<'_>],
) -> Result<Option<Doubt>> {
    if let Some(change) = surroundings::first_change(inquiry)
        && (inquiry.mends_diagnostics() || Suite::find(inquiry).await?.sound.tests.count() > 0)
    {
        return Ok(Some(Doubt::new(
            DoubtKind::Untested,
            format!("{change}, and no test turned green for that"),
        )));
    }
    let (plants, mutants) = probes(rewrites);
    let Some(first) = plants.first().or(mutants.first()) else {
        return Ok(None);
    };
    if is_own_test(inquiry, &plants).await? {
        return Ok(None);
    }
    let suite = Suite::find(inquiry).await?;
    let doubt = |evidence: String| {
        Ok(Some(Doubt::new(
            DoubtKind::Untested,
            evidence + &skipped_note(&suite.sound),
        )))
    };
    if suite.sound.tests.count() == 0 && !inquiry.mends_diagnostics() {
        return Ok(None);
    }
    if suite.commands.is_empty() {
        return doubt(format!(
            "the graph runs no tests, so none runs {}",
            first.place()
        ));
    }
    // The gate will say what is wrong with work that fails the graph's `check`.
    if suite.sound.failed_otherwise {
        return Ok(None);
    }
    let mut time_left = inquiry.task.timeout;
    let mut has_noticed = false;
    for probe in plants.iter().chain(&mutants) {
        if time_left.is_zero() {
            return doubt(format!(
                "the task's `timeout` left no time to try {}",
                probe.place()
            ));
        }
        let report = suite.run(inquiry.lab, probe).await?;
        time_left = time_left.saturating_sub(report.results.took);
        match suite.outcome(&report, probe) {
            Outcome::Missed if probe.mutation.fault == Fault::Planted => {
                return doubt(format!("no test runs {}", probe.place()));
            }
            Outcome::Missed => {
                return doubt(format!(
                    "at {}, they pass with {}",
                    probe.place(),
                    probe.mutation.describe(probe.rewrite.source)
                ));
            }
            outcome => has_noticed |= outcome == Outcome::Noticed,
        }
    }
    if has_noticed {
        Ok(None)
    } else {
        doubt(format!(
            "no test could be run with a fault at {}",
            first.place()
        ))
    }
}

/// A `verify` that starts no runner is a test all the same if it runs the code, and then it has gone from red to green.
async fn is_own_test(inquiry: &Inquiry<'_, impl Lab>, plants: &[Probe<'_>]) -> Result<bool> {
    let may_be = inquiry.was_red()
        && !inquiry.mends_diagnostics()
        && !inquiry.after.tests.is_reported
        && !inquiry.graph_check.is_empty();
    let Some(plant) = plants.first().filter(|_| may_be) else {
        return Ok(false);
    };
    Ok(has_run_plant(&inquiry.check(plant.variant()).await?))
}

fn has_run_plant(report: &CheckReport) -> bool {
    report
        .failed()
        .is_some_and(|ran| ran.output.contains(PLANTED))
}

/// The failures to plant, and the mutations to try after those.
fn probes<'a>(rewrites: &'a [Rewrite]) -> (Vec<Probe<'a>>, Vec<Probe<'a>>) {
    let mut plants = Vec::new();
    let mut mutants = Vec::new();
    for rewrite in rewrites {
        let mut statements: Vec<_> = rewrite
            .changed
            .iter()
            .filter_map(|token| Statement::at(rewrite.source, token.range.start, &rewrite.code))
            .collect();
        statements.sort_by_key(|statement| (statement.range().start, statement.range().end));
        statements.dedup_by_key(|statement| statement.range());
        let probe = |mutation| Probe { rewrite, mutation };
        for statement in &statements {
            // To reach any statement of a function is to have passed its header.
            let is_header = statement.range().start <= rewrite.code.start && statements.len() > 1;
            if !is_header
                && !statements
                    .iter()
                    .any(|other| statement.is_before_in_block(other))
            {
                plants.extend(statement.plant().map(probe));
            }
            mutants.extend(likeliest_faults(rewrite, statement).into_iter().map(probe));
        }
    }
    (plants, mutants)
}

/// The mutations that stand for the mistakes which this change could have made.
fn likeliest_faults(rewrite: &Rewrite, statement: &Statement) -> Vec<Mutation> {
    let rank = |mutation: &Mutation| {
        let is_written = |kind| !matches!(kind, TokenKind::BlockStart | TokenKind::BlockEnd);
        let mut within = rewrite
            .changed
            .iter()
            .filter(|token| is_written(token.kind) && mutation.range.contains(&token.range.start));
        let token = within.next()?;
        Some(match mutation.fault {
            Fault::Operator | Fault::Constant if rewrite.is_novel(token) => 0,
            Fault::SwappedArguments => 1,
            Fault::NegatedCondition => 2,
            _ => 3,
        })
    };
    let mut ranked: Vec<_> = statement
        .mutations()
        .into_iter()
        .filter_map(|mutation| Some((rank(&mutation)?, mutation)))
        .collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    if ranked.is_empty() {
        return Vec::from_iter(statement.removal());
    }
    // Each operator and constant that the work brings in is tried, however many there are.
    let count = ranked
        .iter()
        .filter(|(rank, _)| *rank == 0)
        .count()
        .max(MUTATIONS_PER_STATEMENT);
    ranked
        .into_iter()
        .take(count)
        .map(|(_, mutation)| mutation)
        .collect()
}

impl Probe<'_> {
    fn place(&self) -> String {
        format!(
            "{}:{}",
            self.rewrite.file.path,
            self.rewrite.source.line_of(self.mutation.range.start)
        )
    }

    fn variant(&self) -> Variant {
        vec![(
            self.rewrite.file.path.clone(),
            Version::Text(self.mutation.apply(self.rewrite.source)),
        )]
    }
}

impl Suite {
    /// The task's own commands, if they run tests, and the graph's.
    async fn find(inquiry: &Inquiry<'_, impl Lab>) -> Result<Self> {
        let mut commands = if inquiry.after.tests.count() > 0 {
            inquiry.task.checks()
        } else {
            Vec::new()
        };
        let own = commands.len();
        let more: Vec<_> = inquiry
            .graph_check
            .iter()
            .filter(|command| !commands.contains(command))
            .cloned()
            .collect();
        commands.extend(more);
        let sound = if commands.len() > own {
            inquiry
                .lab
                .run(Trial {
                    commands: commands.clone(),
                    keeps_going: true,
                    ..Trial::default()
                })
                .await?
        } else {
            inquiry.after.clone()
        };
        Ok(Self { commands, sound })
    }

    async fn run(&self, lab: &impl Lab, probe: &Probe<'_>) -> Result<CheckReport> {
        let deadline = Some(LEAST_DEADLINE + 4 * self.sound.results.took);
        lab.run(Trial {
            commands: self.commands.clone(),
            variant: probe.variant(),
            deadline,
            keeps_going: true,
            is_repeat: false,
        })
        .await
    }

    /// Only tests count. A linter, a compiler or a `grep` would object to many a fault in code that nothing runs.
    fn outcome(&self, report: &CheckReport, probe: &Probe) -> Outcome {
        let is_planted = probe.mutation.fault == Fault::Planted;
        if report.failed().is_none() {
            return Outcome::Missed;
        }
        if report.timed_out()
            || (is_planted && self.sound.failed().is_none() && has_run_plant(report))
        {
            return Outcome::Noticed;
        }
        if !self.sound.tests.is_reported {
            return match (is_planted, report.clues.diagnostics.is_empty()) {
                (true, _) => Outcome::Missed,
                (false, true) => Outcome::Noticed,
                (false, false) => Outcome::Stillborn,
            };
        }
        let fails_more = report.tests.failed > self.sound.tests.failed;
        match report.tests.compare_with(&self.sound.tests) {
            Comparison::Broke(_) => Outcome::Noticed,
            _ if fails_more => Outcome::Noticed,
            Comparison::FewerPass => Outcome::Stillborn,
            Comparison::NoneBroke | Comparison::CannotTell => Outcome::Missed,
        }
    }
}
