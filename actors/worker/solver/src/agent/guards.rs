//! Notices a conversation that is going nowhere.

use super::history::headline;
use crate::limits::Turns;
use crate::tools::Effect;
use smallcode_protocol::attempt::Call;
use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

/// What the guards make of a turn or a call.
#[derive(Debug, PartialEq)]
pub(crate) enum Sign {
    Fine,
    Warn(&'static str),
    End(String),
}

/// What a conversation has lately done.
pub(crate) struct Guards {
    limits: Turns,
    silent_turns: u32,
    failed_edits: u32,
    /// Each recent call and its result, hashed.
    recent: VecDeque<(u64, u64)>,
    /// Only an edit that was never made before is progress.
    edits: HashSet<u64>,
}

fn hashed(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Guards {
    pub(crate) fn new(limits: Turns) -> Self {
        Self {
            limits,
            silent_turns: 0,
            failed_edits: 0,
            recent: VecDeque::new(),
            edits: HashSet::new(),
        }
    }

    pub(crate) fn turn(&mut self, has_calls: bool) -> Sign {
        self.silent_turns = if has_calls { 0 } else { self.silent_turns + 1 };
        match self.silent_turns {
            0 => Sign::Fine,
            turns if turns >= self.limits.silent => Sign::End(format!(
                "the model replied {turns} times in a row without a usable call or code block"
            )),
            _ => Sign::Warn("Reply with a tool call. If the task is done, call finish."),
        }
    }

    pub(crate) fn call(&mut self, call: &Call, result: &str, effect: Effect) -> Sign {
        // Timings make each run of a test look new.
        let seen = (
            hashed((&call.name, &call.arguments)),
            hashed(result.replace(|c: char| c.is_ascii_digit(), "")),
        );
        if effect == Effect::Edited && self.edits.insert(seen.0) {
            self.recent.clear();
        }
        self.failed_edits = match effect {
            Effect::Looked => self.failed_edits,
            Effect::Edited => 0,
            Effect::FailedToEdit => self.failed_edits + 1,
        };
        self.recent.push_front(seen);
        self.recent.truncate(self.limits.remembered);
        let repeats = self
            .recent
            .iter()
            .filter(|earlier| **earlier == seen)
            .count();
        let in_a_row = self
            .recent
            .iter()
            .take_while(|earlier| earlier.0 == seen.0)
            .count();
        if repeats >= self.limits.repeats || in_a_row >= self.limits.in_a_row {
            Sign::End(format!(
                "the model kept repeating one call: {}",
                headline(call)
            ))
        } else if self.failed_edits >= self.limits.failed_edits {
            Sign::End(format!(
                "{} edits in a row did not apply",
                self.failed_edits
            ))
        } else if repeats == self.limits.repeats - 1 {
            Sign::Warn("You have made this call before, with the same result. Do something else.")
        } else if effect == Effect::FailedToEdit && self.failed_edits == 3 {
            Sign::Warn("Read the file again, and copy the text to replace from it.")
        } else {
            Sign::Fine
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(name: &str, path: impl ToString) -> Call {
        Call {
            id: String::new(),
            name: name.into(),
            arguments: [("path".into(), path.to_string().into())]
                .into_iter()
                .collect(),
        }
    }

    #[test]
    fn testing_after_each_edit_is_no_loop_and_testing_alone_is() {
        let mut guards = Guards::new(crate::limits::Limits::new(8192, &Default::default()).turns);
        for round in 0..20 {
            assert_eq!(
                guards.call(&call("patch", round), "Patched", Effect::Edited),
                Sign::Fine
            );
            assert_eq!(
                guards.call(&call("bash", "test"), "failed in 1 s", Effect::Looked),
                Sign::Fine
            );
        }
        let signs = [2, 3, 4].map(|seconds| {
            guards.call(
                &call("bash", "test"),
                &format!("failed in {seconds} s"),
                Effect::Looked,
            )
        });
        assert!(matches!(signs, [Sign::Fine, Sign::Warn(_), Sign::End(_)]));
    }

    #[test]
    fn undoing_and_redoing_an_edit_ends_within_ten_turns() {
        let mut guards = Guards::new(crate::limits::Limits::new(8192, &Default::default()).turns);
        assert!((0..10).any(|turn| matches!(
            guards.call(&call("patch", turn % 2), "Patched", Effect::Edited),
            Sign::End(_)
        )));
    }

    #[test]
    fn a_patch_spiral_ends_even_with_reads_between() {
        let mut guards = Guards::new(crate::limits::Limits::new(8192, &Default::default()).turns);
        let signs = [1, 2, 3, 4, 5].map(|round| {
            guards.call(&call("read_file", round), "text", Effect::Looked);
            guards.call(&call("patch", round), "no match", Effect::FailedToEdit)
        });
        assert!(matches!(
            signs,
            [
                Sign::Fine,
                Sign::Fine,
                Sign::Warn(_),
                Sign::Fine,
                Sign::End(_)
            ]
        ));
    }
}
