//! One ranking from several signals: BM25 of the snippet and of its file, names, definitions and the kind of file.

use crate::chunk::{DEFINES, FILE_NAME, FOLDER_OR_TAG, IN_SYMBOL, split_path};
use crate::disk::Place;
use crate::file_weight::file_weight;
use crate::terms::{folded, words};
use crate::view::{Key, View};
use crate::{index::Index, vector};
use anyhow::Result;
use smallcode_protocol::words::parts;
use std::collections::{BTreeMap, HashMap, HashSet};

const MAX_TERMS: usize = 96;
const MAX_UNKNOWN_TERMS: usize = 8;
/// These phrase a question or a request, and say nothing of where the code is.
const ASKING_WORDS: &str = "add after before fix happen implementation internals logic make not onto through use via without work";
/// BM25's `k1` and `b`. Long code is not padded as long prose is, so length counts for little against it.
const SNIPPET_BM25: (f32, f32) = (1.2, 0.3);
const FILE_BM25: (f32, f32) = (3.0, 0.4);
/// A larger file is likelier to be where something happens.
const SIZE_WEIGHT: f32 = 0.12;
const FILE_SYMBOLS_WEIGHT: f32 = 0.5;
const NAME_WEIGHT: f32 = 1.5;
const FOLDER_SHARE: f32 = 0.5;
const SYMBOL_WEIGHT: f32 = 0.4;
const DEFINITION_WEIGHT: f32 = 0.8;
/// Each further snippet of a file counts for this much of the one before.
const REPEAT: f32 = 0.5;

/// The signals that can be left out, to measure what each is worth.
pub const SIGNALS: [&str; 6] = [
    "names",
    "definitions",
    "demotion",
    "stemming",
    "file",
    "vectors",
];

/// A snippet and its score.
pub(crate) struct Ranked {
    pub(crate) place: Place,
    pub(crate) score: f32,
    /// It matches enough of the query to be shown unasked.
    pub(crate) relevant: bool,
    pub(crate) has_every_term: bool,
}

/// How well one snippet matches a query.
#[derive(Default)]
struct SnippetEvidence {
    text: f32,
    symbol: f32,
    definition: f32,
    matched: u32,
    covered: f32,
}

/// How well one file matches a query.
#[derive(Default)]
struct FileEvidence {
    text: f32,
    symbols: f32,
    path: f32,
    name_terms: u32,
}

/// The evidence for a query, as it is added up.
struct Tally<'a> {
    index: &'a Index,
    view: &'a View,
    snippets: HashMap<u32, SnippetEvidence>,
    files: HashMap<Key, FileEvidence>,
    /// The summed rarity of the query's terms.
    weight: f32,
}

fn rarity(holders: usize, all: f32) -> f32 {
    (1.0 + ((all - holders as f32).max(0.0) + 0.5) / (holders as f32 + 0.5)).ln()
}

fn saturated(count: u32, length: u32, usual: f32, (k1, b): (f32, f32)) -> f32 {
    count as f32 * (k1 + 1.0) / (count as f32 + k1 * (1.0 - b + b * length as f32 / usual.max(1.0)))
}

impl Tally<'_> {
    fn marked(&self, mark: char, term: &str) -> Result<Vec<(u32, u32)>> {
        self.index.postings(self.view, &format!("{mark}{term}"))
    }

    /// Returns whether any file in view has the term.
    fn add_term(&mut self, term: &str, trust: f32) -> Result<bool> {
        let Index {
            places,
            lengths,
            total_length,
            ..
        } = self.index;
        let postings = self.index.postings(self.view, term)?;
        let mut counts: HashMap<Key, u32> = HashMap::new();
        postings.iter().for_each(|(number, count)| {
            *counts.entry(places[*number as usize].key).or_default() += count
        });
        let files = self.view.files.len() as f32;
        let snippets = files * places.len() as f32 / lengths.len().max(1) as f32;
        let (in_files, in_snippets) = (
            trust * rarity(counts.len(), files),
            trust * rarity(postings.len(), snippets),
        );
        for &(number, count) in &postings {
            let evidence = self.snippets.entry(number).or_default();
            evidence.text += in_snippets
                * saturated(
                    count,
                    places[number as usize].length,
                    *total_length as f32 / places.len() as f32,
                    SNIPPET_BM25,
                );
            evidence.matched += u32::from(trust == 1.0);
            evidence.covered += in_snippets;
        }
        for (key, count) in counts {
            self.files.entry(key).or_default().text += in_files
                * saturated(
                    count,
                    lengths[&key],
                    *total_length as f32 / lengths.len() as f32,
                    FILE_BM25,
                );
        }
        let mut defining: HashMap<Key, u32> = HashMap::new();
        for (number, count) in self.marked(IN_SYMBOL, term)? {
            *defining.entry(places[number as usize].key).or_default() += count;
            self.snippets.entry(number).or_default().symbol += in_snippets;
        }
        let in_symbols = trust * rarity(defining.len(), files);
        for (key, count) in defining {
            self.files.entry(key).or_default().symbols +=
                in_symbols * count as f32 / (count as f32 + 2.0);
        }
        let (named, filed) = (
            self.marked(FILE_NAME, term)?,
            self.marked(FOLDER_OR_TAG, term)?,
        );

        let in_paths = trust * rarity(named.len() + filed.len(), files);
        let shares = filed
            .iter()
            .map(|(number, _)| (*number, FOLDER_SHARE))
            .chain(named.iter().map(|(number, _)| (*number, 1.0)));
        for (number, share) in shares.collect::<HashMap<_, _>>() {
            self.snippets.entry(number).or_default();
            let evidence = self.files.entry(places[number as usize].key).or_default();
            evidence.path += share * (in_paths + in_snippets) / 2.0;
            evidence.name_terms += u32::from(share == 1.0);
        }
        let is_known = !(postings.is_empty() && named.is_empty() && filed.is_empty());
        self.weight += if is_known { in_snippets } else { 0.0 };
        Ok(is_known)
    }

    /// A word that is written as code asks for its definition. A plain word among others only might.
    fn add_definitions(&mut self, query: &str) -> Result<()> {
        let all: Vec<_> = words(query).take(MAX_TERMS).collect();
        let mut wanted = BTreeMap::new();
        for (at, word) in all.iter().enumerate() {
            let is_code = parts(word).len() > 1
                || all.len() == 1
                || query.contains(&format!("{word}("))
                || query.contains(&format!("`{word}`"));
            let is_name =
                at > 0 && word.starts_with(char::is_uppercase) || !query.trim().contains(' ');
            wanted.insert(
                folded(word),
                if is_code {
                    1.0
                } else if is_name {
                    0.5
                } else {
                    0.1
                },
            );
            wanted.extend(
                all.get(at + 1)
                    .map(|next| (folded(&format!("{word}{next}")), 0.3)),
            );
        }
        for (name, strength) in wanted {
            let definitions = self.marked(DEFINES, &name)?;
            for (number, _) in &definitions {
                let evidence = self.snippets.entry(*number).or_default();
                evidence.definition = evidence
                    .definition
                    .max(strength / (1.0 + (definitions.len() as f32).ln() / 3.0));
            }
        }
        Ok(())
    }
}

/// Best first.
pub(crate) fn rank(
    index: &mut Index,
    view: &View,
    query: &str,
    without: &[String],
) -> Result<Vec<Ranked>> {
    let uses = |signal: &str| f32::from(!without.iter().any(|left_out| left_out == signal));
    let terms = terms_of(index, query);
    let mut tally = Tally {
        index,
        view,
        snippets: HashMap::new(),
        files: HashMap::new(),
        weight: 0.0,
    };

    let mut unknown = Vec::new();
    for term in &terms {
        let is_word = term.len() >= 4 && term.chars().all(char::is_alphabetic);
        if !tally.add_term(term, 1.0)?
            && is_word
            && unknown.len() < MAX_UNKNOWN_TERMS
            && uses("vectors") > 0.0
        {
            unknown.push(term.as_str());
        }
    }
    // Among many known words, an unknown one is more likely absent than misspelled.
    let doubt = (2.0 * unknown.len() as f32 / terms.len().max(1) as f32).min(1.0);
    for (term, cosine) in vector::neighbours(index, &unknown)?
        .into_iter()
        .flatten()
        .filter(|(term, _)| !terms.contains(term))
    {
        tally.add_term(&term, (doubt * cosine * cosine).min(0.99))?;
    }
    tally.add_definitions(query)?;

    let Tally {
        snippets,
        files,
        weight,
        ..
    } = tally;
    let best = |scores: &mut dyn Iterator<Item = f32>| scores.fold(f32::EPSILON, f32::max);
    let best_snippet = best(&mut snippets.values().map(|evidence| evidence.text));
    let best_file = best(&mut files.values().map(|evidence| evidence.text));
    // A name can hold only a few of a long query's terms.
    let name_weight = weight.max(f32::EPSILON) / (terms.len() as f32 / 3.0).max(1.0).sqrt();
    let of_file = |(key, evidence): (Key, FileEvidence)| {
        let path = &view.files[&key].path;
        let name_length: usize = words(split_path(path).1)
            .map(|word| parts(word).len())
            .sum();
        let whole = (evidence.name_terms as f32 / name_length.max(1) as f32).min(1.0);
        let name = evidence.path / name_weight * (0.6 + 0.4 * whole);
        let as_a_whole =
            evidence.text / best_file + SIZE_WEIGHT * (1.0 + index.lengths[&key] as f32).ln();
        let defines = FILE_SYMBOLS_WEIGHT * evidence.symbols / name_weight;
        let score = uses("file") * as_a_whole
            + uses("names") * NAME_WEIGHT * name
            + uses("definitions") * defines;
        (
            key,
            (score, file_weight(path, query).max(1.0 - uses("demotion"))),
        )
    };
    let files: HashMap<_, _> = files.into_iter().map(of_file).collect();
    let of_snippet = |(number, evidence): (u32, SnippetEvidence)| {
        let place = index.places[number as usize];
        let (file, weight) = files.get(&place.key).copied().unwrap_or((0.0, 1.0));
        let defines =
            SYMBOL_WEIGHT * evidence.symbol / name_weight + DEFINITION_WEIGHT * evidence.definition;
        let score = (evidence.text / best_snippet + uses("definitions") * defines + file) * weight;
        let matches_enough = evidence.matched >= 2
            && evidence.covered >= 0.3 * weight
            && evidence.matched as usize * 6 >= terms.len().min(24);
        Ranked {
            place,
            score,
            relevant: matches_enough || evidence.definition > 0.5,
            has_every_term: evidence.matched as usize == terms.len(),
        }
    };
    Ok(spread(snippets.into_iter().map(of_snippet).collect(), view))
}

fn terms_of(index: &mut Index, query: &str) -> Vec<String> {
    let mut terms = index
        .analyzer
        .distinct(&words(query).take(MAX_TERMS).collect::<Vec<_>>().join(" "));
    terms.truncate(2 * MAX_TERMS);
    let asking = index.analyzer.distinct(ASKING_WORDS);
    if terms.len() > 2 && !terms.iter().all(|term| asking.contains(term)) {
        terms.retain(|term| !asking.contains(term));
    }
    terms
}

/// Sorts them, so that no one file crowds out the rest.
fn spread(mut ranked: Vec<Ranked>, view: &View) -> Vec<Ranked> {
    let sort = |ranked: &mut Vec<Ranked>| {
        let position = |one: &Ranked| (&view.files[&one.place.key].path, one.place.start);
        ranked.sort_unstable_by(|one, other| {
            other
                .score
                .total_cmp(&one.score)
                .then_with(|| position(one).cmp(&position(other)))
        });
    };
    sort(&mut ranked);
    let mut seen = HashSet::new();
    let mut shares = HashMap::new();
    for one in ranked.iter_mut().filter(|one| !seen.insert(one.place.key)) {
        let share = shares.entry(one.place.key).or_insert(1.0);
        *share *= REPEAT;
        one.score *= *share;
    }
    sort(&mut ranked);
    ranked
}
