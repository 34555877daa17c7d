//! From code and questions to search terms.

use rust_stemmers::{Algorithm, Stemmer};
use smallcode_protocol::words::{names, parts};
use std::collections::HashMap;

const LONGEST_TERM: usize = 48;
const STEMS_KEPT: usize = 200_000;
const STOP_WORDS: &[&str] = &[
    "a", "an", "and", "are", "as", "at", "be", "by", "can", "do", "does", "for", "from", "how",
    "in", "into", "is", "it", "its", "of", "on", "or", "should", "so", "that", "the", "their",
    "this", "to", "was", "we", "what", "when", "where", "which", "why", "with",
];
/// Nearly every task says these, so they connect it with no note and no code.
const COMMON_WORDS: &str = "add all bug change code create fail file find fix make must new not pass project return \
                            task test try txt update use write";

/// Whether it has only words that any task could use, as "Fix the failing test" has.
pub fn is_generic(text: &str) -> bool {
    Analyzer::new(true).uncommon(text).is_empty()
}

/// Identifiers and words.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    names(text).filter(|word| word.len() <= 4 * LONGEST_TERM)
}

/// One spelling for `retry_backoff` and `RetryBackoff`.
pub(crate) fn folded(word: &str) -> String {
    word.replace('_', "").to_lowercase()
}

/// Turns text into search terms.
pub(crate) struct Analyzer {
    stemmer: Option<Stemmer>,
    known: HashMap<String, Vec<String>>,
}

impl Analyzer {
    pub(crate) fn new(stems: bool) -> Self {
        Self {
            stemmer: stems.then(|| Stemmer::create(Algorithm::English)),
            known: HashMap::new(),
        }
    }

    /// The stem of each part of each word, and each compound word whole.
    pub(crate) fn each(&mut self, text: &str, mut found: impl FnMut(&str)) {
        if self.known.len() > STEMS_KEPT {
            self.known.clear();
        }
        for word in words(text) {
            if !self.known.contains_key(word) {
                self.known.insert(word.into(), self.analyze(word));
            }
            self.known[word].iter().for_each(|term| found(term));
        }
    }

    fn analyze(&self, word: &str) -> Vec<String> {
        let mut terms: Vec<_> = parts(word).into_iter().map(str::to_lowercase).collect();
        if terms.len() > 1 {
            terms.push(folded(word));
        }
        terms.retain(|term| {
            (2..=LONGEST_TERM).contains(&term.len()) && !STOP_WORDS.contains(&term.as_str())
        });
        let stem = |term: String| {
            self.stemmer
                .as_ref()
                .map_or_else(|| term.clone(), |stemmer| stemmer.stem(&term).into())
        };
        terms.into_iter().map(stem).collect()
    }

    pub(crate) fn distinct(&mut self, text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        self.each(text, |term| terms.push(term.to_owned()));
        terms.sort();
        terms.dedup();
        terms
    }

    /// The distinct terms, without those that nearly every task has.
    pub(crate) fn uncommon(&mut self, text: &str) -> Vec<String> {
        let common = self.distinct(COMMON_WORDS);
        let mut terms = self.distinct(text);
        terms.retain(|term| common.binary_search(term).is_err());
        terms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_word_of_its_own_makes_a_task_specific() {
        for generic in ["Fix the failing tests", "Make it pass", "Find the bugs."] {
            assert!(is_generic(generic), "{generic}");
        }
        for specific in ["Fix the failing test of dues", "Fix make_file", "修复登录"] {
            assert!(!is_generic(specific), "{specific}");
        }
    }

    #[test]
    fn forms_of_a_word_meet() {
        let mut analyzer = Analyzer::new(true);
        assert_eq!(
            analyzer.distinct("the retries"),
            analyzer.distinct("Retrying")
        );
    }
}
