//! When a sample is checked. A check proves little of a large change, so small ones get their chance first.

use super::plan::{Ask, Question};

/// Code that differs from the old by more words and signs than this is a rewrite, and no correction.
pub(super) const NEAR: usize = 3;
/// How many rounds of single lines a rewritten function waits for.
const ROUNDS_OF_LINES: usize = 2;

/// A sample's turn, from the earliest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Turn {
    /// At the start of this round, or at once if that has begun.
    Round(usize),
    /// When no more samples are drawn, and the nearest first.
    End {
        ignores_parameter: bool,
        distance: usize,
    },
}

/// `is_named` says that the task asks for a change to this function, which may then be of any size.
pub(super) fn turn(
    question: Question,
    is_named: bool,
    distance: usize,
    ignores_parameter: bool,
) -> Turn {
    match question.ask {
        _ if ignores_parameter => Turn::End {
            ignores_parameter,
            distance,
        },
        Ask::Line(_) if distance > NEAR => Turn::End {
            ignores_parameter,
            distance,
        },
        Ask::Mend if distance > NEAR && !is_named => Turn::Round(ROUNDS_OF_LINES),
        _ => Turn::Round(0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn corrections_come_before_rewrites_and_those_before_guesses() {
        let of = |ask, distance, ignores| {
            turn(
                Question {
                    round: 0,
                    suspect: 0,
                    ask,
                },
                false,
                distance,
                ignores,
            )
        };
        let turns = [
            of(Ask::Line(1), 2, false),
            of(Ask::Mend, 9, false),
            of(Ask::Line(1), 5, false),
            of(Ask::Write, 0, true),
        ];
        assert!(turns.is_sorted_by(|earlier, later| earlier < later) && turns[0] == Turn::Round(0));
    }
}
