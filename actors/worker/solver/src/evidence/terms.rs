//! Scores definitions by the rare terms that they share with the task and its failure.

use super::clues::words;
use smallcode_protocol::words::names;
use smallcode_syntax::File;
use smallcode_syntax::Kind;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Words are compared by their first letters, which stands in for a stemmer.
const STEM_LETTERS: usize = 6;
/// A definition of this many terms has no advantage and no handicap.
const USUAL_TERMS: f32 = 60.0;

/// A definition that shares terms with the query.
pub(super) struct Match {
    pub(super) file: Arc<File>,
    pub(super) item: usize,
    /// From 0 to 1, which the best one has.
    pub(super) share: f32,
    /// Its line that shares the most.
    pub(super) line: usize,
}

/// Whole names, their words, and signs such as `<=` that stand alone.
fn terms(text: &str) -> BTreeSet<String> {
    let names = names(text).filter(|name| name.len() > STEM_LETTERS);
    let stems = words(text)
        .into_iter()
        .filter(|word| word.len() > 2)
        .map(|word| word.chars().take(STEM_LETTERS).collect());
    let signs = text.split_whitespace().map(|word| {
        word.trim_matches(['`', '"', '\''])
            .trim_end_matches(|c: char| c.is_alphanumeric() || c == '.')
    });
    let signs = signs.filter(|sign| {
        (1..=2).contains(&sign.len()) && sign.chars().all(|c| "^~<>=%|&*@".contains(c))
    });
    names
        .map(str::to_lowercase)
        .chain(stems)
        .chain(signs.map(str::to_owned))
        .collect()
}

/// Each text of the query comes with its weight.
pub(super) fn matches<'a>(
    files: impl Iterator<Item = &'a Arc<File>>,
    query: &[(String, f32)],
) -> Vec<Match> {
    let mut wanted = BTreeMap::<String, f32>::new();
    for (text, weight) in query {
        terms(text)
            .into_iter()
            .for_each(|term| *wanted.entry(term).or_default() += weight);
    }
    let mut candidates = Vec::new();
    for file in files {
        let is_outer = |parent: Option<usize>| {
            parent.is_none_or(|parent| file.items()[parent].kind == Kind::Container)
        };
        for (at, item) in file.items().iter().enumerate() {
            if item.kind != Kind::Container && is_outer(item.parent) && !file.is_test(at) {
                let own = terms(&file.text[item.whole()]);
                let size = own.len() as f32;
                candidates.push((
                    file,
                    at,
                    size,
                    own.into_iter()
                        .filter(|term| wanted.contains_key(term))
                        .collect::<Vec<_>>(),
                ));
            }
        }
    }
    for (term, weight) in &mut wanted {
        let holders = candidates
            .iter()
            .filter(|(.., shared)| shared.binary_search(term).is_ok())
            .count();
        *weight *= ((candidates.len() + 1) as f32 / (holders + 1) as f32)
            .ln()
            .powi(2);
    }
    let sum = |terms: &mut dyn Iterator<Item = &String>| {
        terms.filter_map(|term| wanted.get(term)).sum::<f32>()
    };
    let score = |size: f32, shared: &[String]| {
        sum(&mut shared.iter()) / (0.7 + 0.3 * (size / USUAL_TERMS).min(4.0))
    };
    let best = candidates
        .iter()
        .map(|(_, _, size, shared)| score(*size, shared))
        .fold(0.0, f32::max);
    let found = candidates.iter().filter_map(|(file, at, size, shared)| {
        let share = Some(score(*size, shared) / best).filter(|share| *share >= 0.2)?;
        let source = file.source.as_ref()?;
        let code = &file.items()[*at].code;
        let lines = (source.line_of(code.start)..=source.line_of(code.end)).map(|line| {
            (
                line,
                sum(&mut terms(source.slice(&source.line(line))).iter()),
            )
        });
        let (line, _) = lines.max_by(|one, other| one.1.total_cmp(&other.1))?;
        Some(Match {
            file: Arc::clone(file),
            item: *at,
            share,
            line,
        })
    });
    found.collect()
}
