//! How much of a line the model is given, each time that line is asked for.
//!
//! From its first word alone, a model often writes a line that does not suit the rest of the function. So the next
//! question keeps the line up to the word where the answer left it, and the model gets to choose the words after that.

use smallcode_protocol::words::is_name_char;

/// A line that the model writes just as it is, this often, is left alone.
const ENOUGH_AGREEMENTS: usize = 2;

/// Where the questions about one line have got to.
#[derive(Clone, Copy, Default)]
pub(super) struct Sweep {
    /// How many bytes the next question gives, beyond those that every question gives.
    pub(super) given: usize,
    agreements: usize,
}

impl Sweep {
    pub(super) fn is_settled(self) -> bool {
        self.agreements >= ENOUGH_AGREEMENTS
    }

    /// The model has written `answer` where the line has `hidden`.
    pub(super) fn advance(&mut self, hidden: &str, answer: &str) {
        // A function's last line is asked for with whatever closes the function.
        let [hidden, answer] =
            [hidden, answer].map(|text| text.lines().next().unwrap_or_default().trim_end());
        if self.given == 0 && answer == hidden {
            self.agreements += 1;
        }
        self.given = next_cut(hidden, answer).map_or(0, |cut| self.given + cut);
    }
}

/// The end of the first word that the answer did not reach, if a word follows it. Tokens end where words do.
fn next_cut(hidden: &str, answer: &str) -> Option<usize> {
    let pairs = hidden.chars().zip(answer.chars());
    let shared: usize = pairs
        .take_while(|(one, other)| one == other)
        .map(|(one, _)| one.len_utf8())
        .sum();
    let start = shared + hidden[shared..].find(is_name_char)?;
    let end = start + hidden[start..].find(|c| !is_name_char(c))?;
    hidden[end..].contains(is_name_char).then_some(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_question_keeps_the_word_that_the_last_answer_changed() {
        let line = " größe(min(high, low))";
        let mut sweep = Sweep::default();
        let given = [" 0", "(max(a))", "(a, b))\n    more", ", 0))"].map(|answer| {
            sweep.advance(&line[sweep.given..], answer);
            &line[..sweep.given]
        });
        assert_eq!(given, [" größe", " größe(min", " größe(min(high", ""]);
    }

    #[test]
    fn only_a_line_written_twice_from_its_start_is_settled() {
        let line = " a + b";
        let mut sweep = Sweep::default();
        let settled = [" a + b", " c", " + b", " a + b \r\n"].map(|answer| {
            sweep.advance(&line[sweep.given..], answer);
            sweep.is_settled()
        });
        assert_eq!(settled, [false, false, false, true]);
    }
}
