//! What a person's answer means. The ledger stores the meaning, so that a later version reads the answer alike.

pub use crate::event::Meaning;

use crate::event::Question;
use crate::words::words;

const CHOOSING: &str =
    "a an approach go i let like number option pick please prefer s take the use want with";
const AGREEING: &str =
    "agree agreed fine good ok okay recommendation recommended sounds sure y yes your";
const REFUSING: &str = "don dont neither no none nope not reject rejected";
/// Beside a refusal, these say nothing of what is wanted.
const VAGUE: &str = "3 above all any approaches are do fit fits for good is me of options right sorry t thanks them \
                     these they those three work works";

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Its words, without those that only say that something is chosen.
fn gist(text: &str) -> Vec<String> {
    words(text)
        .map(str::to_lowercase)
        .filter(|word| !is_among(word, CHOOSING))
        .collect()
}

/// The number in `2`, `#2`, `2.` or `option 2, please`.
pub fn chosen_number(answer: &str) -> Option<usize> {
    if let [only] = &gist(answer)[..] {
        only.parse().ok()
    } else {
        None
    }
}

impl Meaning {
    pub fn of(answer: &str, question: Option<&Question>) -> Self {
        let Some(Question {
            approaches,
            recommendation,
            ..
        }) = question.filter(|asked| !asked.approaches.is_empty())
        else {
            return Self::Hint;
        };
        let (words, advice) = (gist(answer), gist(recommendation));
        let only_one = |fits: &dyn Fn(&[String]) -> bool| {
            let names = approaches.iter().map(|one| gist(&one.name));
            let fitting = names
                .zip(1..)
                .filter(|(name, _)| !name.is_empty() && fits(name));
            if let [(_, number)] = fitting.collect::<Vec<_>>()[..] {
                Some(number)
            } else {
                None
            }
        };
        let agrees = !words.is_empty() && words.iter().all(|word| is_among(word, AGREEING));
        let is_advised = |name: &[String]| agrees && advice.starts_with(name);
        let refuses = words.iter().any(|word| is_among(word, REFUSING));
        let verbatim = approaches
            .iter()
            .position(|one| one.name.eq_ignore_ascii_case(answer.trim()))
            .map(|at| at + 1);
        let chosen = chosen_number(answer)
            .filter(|number| (1..=approaches.len()).contains(number))
            .or(verbatim);
        match chosen
            .or_else(|| only_one(&|name| name == words))
            .or_else(|| only_one(&is_advised))
        {
            Some(number) => Self::Choice { number },
            None if refuses
                && words
                    .iter()
                    .all(|word| is_among(word, REFUSING) || is_among(word, VAGUE)) =>
            {
                Self::Refusal
            }
            None => Self::Hint,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Approach;

    #[test]
    fn answers_are_read_as_people_write_them() {
        let approaches = ["Redis", "An LRU map", "Disk"].map(|name| Approach {
            name: name.into(),
            tradeoff: String::new(),
        });
        let recommendation = "Use the LRU map, since Redis needs a server".into();
        let question = Question {
            approaches: approaches.into(),
            recommendation,
            ..Question::default()
        };
        let cases = [
            (
                Meaning::Choice { number: 2 },
                &[
                    "2",
                    "Option #2, please",
                    "an lru map",
                    "yes",
                    "OK, sounds good",
                ][..],
            ),
            (
                Meaning::Choice { number: 3 },
                &["Disk please", "let's go with disk"],
            ),
            (
                Meaning::Refusal,
                &[
                    "None",
                    "I reject all three",
                    "None of these work for me",
                    "I don't like any of them",
                ],
            ),
            (
                Meaning::Hint,
                &[
                    "not Redis",
                    "no network, please",
                    "2 but smaller",
                    "any of them",
                    "?",
                ],
            ),
        ];
        for (meaning, answers) in cases {
            answers.iter().for_each(|answer| {
                assert_eq!(Meaning::of(answer, Some(&question)), meaning, "{answer}")
            });
        }
        assert_eq!(Meaning::of("none", None), Meaning::Hint);
    }
}
