//! Reads the names of code out of words.

use regex::Regex;
use smallcode_languages::language_of;
use smallcode_output::TestName;
use smallcode_protocol::words::{names, parts};
use std::collections::HashSet;
use std::sync::LazyLock;

const MAX_MENTIONS: usize = 40;

static CODE_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(`)?([0-9A-Za-z_$]+(?:(?:\.|::|#)[0-9A-Za-z_$]+)*)(\(|!\(|`)?";
    Regex::new(pattern).expect("the pattern is valid")
});

/// A name as it is written, such as `Purse.tithe`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Mention {
    pub(super) path: Option<String>,
    pub(super) owner: Option<String>,
    pub(super) name: String,
}

impl Mention {
    fn new(written: &str) -> Self {
        let mut parts = written
            .rsplit(['.', ':', '#'])
            .filter(|part| !part.is_empty());
        let name = parts.next().unwrap_or_default().into();
        Self {
            path: None,
            owner: parts.next().map(Into::into),
            name,
        }
    }
}

impl From<&TestName> for Mention {
    fn from(test: &TestName) -> Self {
        Self {
            path: test.file.clone(),
            owner: test.suites.last().cloned(),
            name: test.name.clone(),
        }
    }
}

/// Words that can only be code: quoted, called, dotted, or in snake or camel case.
pub(super) fn code_names(text: &str) -> Vec<Mention> {
    let mentions = CODE_NAME.captures_iter(text).filter_map(|found| {
        let written = found.get(2)?.as_str();
        let is_marked = found.get(1).is_some() || found.get(3).is_some();
        let is_compound = written.contains(['_', '.', ':', '#'])
            || written.chars().skip(1).any(char::is_uppercase);
        let is_file = language_of(written).is_some();
        ((is_marked || is_compound) && !is_file && written.starts_with(|c: char| !c.is_numeric()))
            .then(|| Mention::new(written))
    });
    let mut seen = HashSet::new();
    mentions
        .filter(|mention| seen.insert(mention.clone()))
        .take(MAX_MENTIONS)
        .collect()
}

/// The words of a text or a name, in small letters and without a plural's `s`.
pub(super) fn words(text: &str) -> Vec<String> {
    let singular = |word: String| match word.strip_suffix('s') {
        Some(stem) if stem.len() > 2 => stem.to_owned(),
        _ => word,
    };
    names(text)
        .flat_map(parts)
        .map(str::to_lowercase)
        .map(singular)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_that_look_like_code_are_names() {
        let names =
            code_names("Make Purse.tithe, `total` and roundDown() in money.py agree, as 2.5 does");
        let names: Vec<_> = names
            .iter()
            .map(|found| (found.owner.as_deref(), found.name.as_str()))
            .collect();
        assert_eq!(
            names,
            [
                (Some("Purse"), "tithe"),
                (None, "total"),
                (None, "roundDown")
            ]
        );
    }
}
