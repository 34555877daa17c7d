//! When a node's failure is believed, and when a node is set aside.

use smallcode_protocol::event::Phase;
use smallcode_sandbox::CommandResult;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

const MAX_STRIKES: u32 = 3;
const PASSES_KEPT: usize = 1_000_000;

/// What a run of a check says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Passed,
    Failed,
    /// `setup` failed, a program is missing, or git wants the history.
    CannotRun,
}

/// Where a failure must be seen again before it counts.
#[derive(Debug, PartialEq)]
pub(crate) enum Confirmation {
    NotNeeded,
    /// On one of these nodes or, with none, here.
    Among(HashSet<String>),
}

/// What becomes of a node whose failure was looked for elsewhere.
#[derive(Debug, PartialEq)]
pub(crate) enum Standing {
    Right,
    Wrong,
    Unfit,
}

/// What each node has shown that it can do, by its id.
#[derive(Default)]
pub(crate) struct Trust {
    hasher: RandomState,
    passes: HashSet<u64>,
    /// The nodes that have passed some check, each with how often it has been wrong since.
    proven: HashMap<String, u32>,
    unproven_strikes: HashMap<String, u32>,
}

impl Verdict {
    pub(crate) fn of(failed: Option<&CommandResult>, is_setup: bool) -> Self {
        let Some(ran) = failed else {
            return Self::Passed;
        };
        let is_from_git = ran.output.lines().any(|line| line.starts_with("fatal: "));
        if is_setup || is_from_git || matches!(ran.exit_code, Some(126 | 127)) {
            Self::CannotRun
        } else {
            Self::Failed
        }
    }
}

impl Trust {
    /// Takes note of a node's verdict.
    pub(crate) fn hear(
        &mut self,
        node: &str,
        commands: &[String],
        verdict: Verdict,
    ) -> Confirmation {
        let pass = self.hasher.hash_one((node, commands));
        match verdict {
            Verdict::Passed => {
                if self.passes.len() >= PASSES_KEPT {
                    self.passes.clear();
                }
                self.passes.insert(pass);
                self.proven.insert(node.into(), 0);
                Confirmation::NotNeeded
            }
            _ if self.passes.contains(&pass) => Confirmation::NotNeeded,
            // Nodes are often alike, and lack the same things.
            Verdict::CannotRun => Confirmation::Among(HashSet::new()),
            Verdict::Failed => Confirmation::Among(
                self.proven
                    .keys()
                    .filter(|id| *id != node)
                    .cloned()
                    .collect(),
            ),
        }
    }

    /// Compares a node's failure with the verdict from elsewhere.
    pub(crate) fn compare(
        &mut self,
        node: &str,
        phase: Phase,
        theirs: Verdict,
        elsewhere: Verdict,
    ) -> Standing {
        if elsewhere == theirs || elsewhere == Verdict::CannotRun {
            return Standing::Right;
        }
        // Elsewhere, an attempt's check may have had ignored files that its model made.
        let is_like_for_like = matches!(phase, Phase::Base | Phase::Landing | Phase::Final);
        let is_suspect = theirs == Verdict::CannotRun || !self.proven.contains_key(node);
        let strikes = self
            .proven
            .get_mut(node)
            .unwrap_or(self.unproven_strikes.entry(node.into()).or_default());
        *strikes += 1;
        if (is_like_for_like && is_suspect) || *strikes >= MAX_STRIKES {
            Standing::Unfit
        } else {
            Standing::Wrong
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    #[test]
    fn a_failure_counts_once_its_node_has_passed_that_check() {
        let (mut trust, check) = (Trust::default(), ["make test".to_owned()]);
        assert_eq!(
            trust.hear("a", &check, Failed),
            Confirmation::Among(HashSet::new())
        );
        trust.hear("b", &check, Passed);
        assert_eq!(
            trust.hear("a", &check, Failed),
            Confirmation::Among(["b".into()].into())
        );
        assert_eq!(
            trust.hear("a", &check, CannotRun),
            Confirmation::Among(HashSet::new())
        );
        assert_eq!(trust.hear("b", &check, Failed), Confirmation::NotNeeded);
        assert_eq!(
            trust.hear("b", &["make lint".into()], Failed),
            Confirmation::Among(HashSet::new())
        );
    }

    #[test]
    fn a_node_is_unfit_without_the_toolchain_or_when_it_keeps_being_wrong() {
        let mut trust = Trust::default();
        assert_eq!(
            trust.compare("a", Phase::Base, CannotRun, CannotRun),
            Standing::Right
        );
        assert_eq!(
            trust.compare("a", Phase::Base, CannotRun, Failed),
            Standing::Unfit
        );
        assert_eq!(
            trust.compare("b", Phase::Landing, Failed, Passed),
            Standing::Unfit
        );
        trust.hear("c", &[], Passed);
        let standings = [(); 3].map(|()| trust.compare("c", Phase::Landing, Failed, Passed));
        assert_eq!(
            standings,
            [Standing::Wrong, Standing::Wrong, Standing::Unfit]
        );
    }
}
