//! Runs a list of the graph's commands in a worktree, and leaves the evidence of each.

use crate::lease::Lease;
use anyhow::{Context, Result};
use smallcode_marrow::semconv;
use smallcode_protocol::event::{Event, Phase};
use smallcode_protocol::graph::Task;
use smallcode_shell::Ran;
use std::time::Duration;
use tracing::Span;

/// What a list of commands did, up to the first that failed.
#[derive(Default)]
pub struct Results {
    pub failed: Option<Ran>,
    pub output: String,
    pub took: Duration,
}

/// Why commands run, and on what.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    /// The graph's `check` belongs to none.
    pub task: Option<&'a Task>,
    pub phase: Phase,
    /// What the worktree holds.
    pub commit: &'a str,
    pub parent: &'a Span,
}

impl Lease {
    /// Runs `setup` first if it is due, and fails with it.
    pub async fn check(&self, commands: &[String], occasion: Occasion<'_>) -> Result<Results> {
        match self.set_up(occasion.commit).await? {
            Some(ran) => self.note(&ran, occasion).map(|()| Results { failed: Some(ran), ..Results::default() }),
            None => self.run(commands, occasion).await,
        }
    }

    pub async fn run(&self, commands: &[String], occasion: Occasion<'_>) -> Result<Results> {
        let (timeout, exclusive) =
            occasion.task.map_or((self.yard.graph.timeout, &[][..]), |task| (task.timeout, &task.exclusive));
        let (site, mut results) = (self.site()?, Results::default());
        let _turn = self.yard.runner.take_turn(exclusive).await;
        for command in commands {
            let span = semconv::check(occasion.parent, &format!("{:?}", occasion.phase).to_lowercase());
            let ran = self.yard.runner.run(command, &site, timeout).await.context("cannot run a command")?;
            self.note(&ran, occasion)?;
            results.output += &ran.output;
            results.took += ran.took;
            if !ran.passed() {
                semconv::failed(&span, "check_failed");
                results.failed = Some(ran);
                break;
            }
        }
        Ok(results)
    }

    fn note(&self, ran: &Ran, Occasion { task, phase, commit, .. }: Occasion) -> Result<()> {
        let evidence = self.yard.runner.evidence(ran, task.map(|task| &*task.id), phase, commit);
        self.yard.ledger.note(Event::Checked(evidence.context("cannot write a command's log")?));
        Ok(())
    }
}
