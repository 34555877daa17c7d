//! Takes the change to one file of a `mend` chore apart into its fixes, and puts any of them together again.

use super::diff::{Hunk, Row, Side, changed_words, hunks, rows};
use smallcode_protocol::mending::Spot;
use smallcode_protocol::naming::digest;
use smallcode_protocol::words::{mentions, names};
use smallcode_syntax::Source;
use std::collections::BTreeMap;

/// Two lines that share this much are one line, before and after.
const ALIKE: f32 = 0.5;

/// The hunks that stay or go together, and the diagnostics that they mend.
pub(super) struct Fix {
    pub(super) hunks: Vec<usize>,
    pub(super) spots: Vec<Spot>,
}

pub(super) struct FileFixes {
    path: String,
    pub(super) old: Side,
    pub(super) new: Side,
    hunks: Vec<Hunk>,
    pub(super) fixes: Vec<Fix>,
    /// Hunks that only add imports, each with the names that it brings. They follow the fixes that need them.
    imports: BTreeMap<usize, Vec<String>>,
}

fn distance((gone, _): &Hunk, spot: &Spot) -> usize {
    (gone.start + 1)
        .saturating_sub(spot.line)
        .max(spot.line.saturating_sub(gone.end))
}

impl FileFixes {
    pub(super) fn new(path: &str, old: String, new: String, spots: &[Spot]) -> Self {
        let (old, new) = (Side::new(path, old), Side::new(path, new));
        let has_spot = |lines: &std::ops::Range<usize>, spot: &Spot| {
            old.lines(lines).lines().any(|line| spot.is_on(line))
        };
        let mut all = Vec::new();
        for (mut gone, mut come) in hunks(&old, &new) {
            // Fixes of neighbouring lines are one hunk to a diff.
            let is_mended =
                |line: usize| spots.iter().any(|spot| has_spot(&(line..line + 1), spot));
            while gone.len() > 1
                && come.len() > 1
                && is_mended(gone.start)
                && is_mended(gone.start + 1)
            {
                let first = (gone.start..gone.start + 1, come.start..come.start + 1);
                if similar::TextDiff::from_chars(old.lines(&first.0), new.lines(&first.1)).ratio()
                    < ALIKE
                {
                    break;
                }
                (gone.start, come.start) = (first.0.end, first.1.end);
                all.push(first);
            }
            all.push((gone, come));
        }
        let mut placed = BTreeMap::<usize, Vec<Spot>>::new();
        for spot in spots {
            let is_taken = |at: &usize| {
                placed
                    .get(at)
                    .is_some_and(|others| others.iter().any(|other| other.rule == spot.rule))
                    && all[*at].0.len() == 1
            };
            let nearest = (0..all.len()).min_by_key(|at| {
                (
                    !has_spot(&all[*at].0, spot),
                    is_taken(at),
                    distance(&all[*at], spot),
                )
            });
            nearest
                .into_iter()
                .for_each(|at| placed.entry(at).or_default().push(spot.clone()));
        }
        let mut fixes: Vec<_> = placed
            .into_iter()
            .map(|(at, spots)| Fix {
                hunks: vec![at],
                spots,
            })
            .collect();
        let anchors: Vec<_> = fixes.iter().map(|fix| fix.hunks[0]).collect();
        let mut imports = BTreeMap::new();
        for at in (0..all.len()).filter(|at| !anchors.contains(at)) {
            let (gone, come) = &all[at];
            let nearest = (0..anchors.len())
                .min_by_key(|fix| all[anchors[*fix]].0.start.abs_diff(gone.start));
            match (
                imported(path, new.lines(come)).filter(|_| gone.is_empty()),
                nearest,
            ) {
                (Some(names), Some(_)) => drop(imports.insert(at, names)),
                (_, Some(fix)) => fixes[fix].hunks.push(at),
                (_, None) if fixes.is_empty() => fixes.push(Fix {
                    hunks: vec![at],
                    spots: Vec::new(),
                }),
                (_, None) => fixes[0].hunks.push(at),
            }
        }
        fixes.iter_mut().for_each(|fix| fix.hunks.sort_unstable());
        Self {
            path: path.into(),
            old,
            new,
            hunks: all,
            fixes,
            imports,
        }
    }

    fn text_of(&self, chosen: &[usize]) -> String {
        let mut text = String::new();
        let mut line = 0;
        for (_, (gone, come)) in self
            .hunks
            .iter()
            .enumerate()
            .filter(|(at, _)| chosen.contains(at))
        {
            text.extend([self.old.lines(&(line..gone.start)), self.new.lines(come)]);
            line = gone.end;
        }
        text + self.old.lines(&(line..usize::MAX))
    }

    /// Whether no fix names what an import brings, as with `from __future__ import annotations`.
    fn is_orphan(&self, names: &[String]) -> bool {
        let mut written = self
            .fixes
            .iter()
            .flat_map(|fix| &fix.hunks)
            .map(|at| self.new.lines(&self.hunks[*at].1));
        !written.any(|code| names.iter().any(|name| mentions(code, name)))
    }

    /// The old text with the chosen fixes in it.
    pub(super) fn with(&self, is_chosen: impl Fn(usize) -> bool) -> String {
        let mut chosen: Vec<_> = (0..self.fixes.len())
            .filter(|at| is_chosen(*at))
            .flat_map(|at| self.fixes[at].hunks.clone())
            .collect();
        let written: String = chosen
            .iter()
            .map(|at| self.new.lines(&self.hunks[*at].1))
            .collect();
        let has_any = !chosen.is_empty();
        chosen.extend(
            self.imports
                .iter()
                .filter(|(_, names)| {
                    names.iter().any(|name| mentions(&written, name))
                        || (has_any && self.is_orphan(names))
                })
                .map(|(at, _)| *at),
        );
        self.text_of(&chosen)
    }

    /// With the imports that it needs.
    pub(super) fn rows(&self, fix: &Fix, context: usize) -> Vec<Row> {
        let needs = |names: &Vec<String>| {
            fix.hunks.iter().any(|at| {
                names
                    .iter()
                    .any(|name| mentions(self.new.lines(&self.hunks[*at].1), name))
            })
        };
        let is_first = self
            .fixes
            .first()
            .is_some_and(|first| std::ptr::eq(first, fix));

        let imports = self
            .imports
            .iter()
            .filter(|(_, names)| needs(names) || (is_first && self.is_orphan(names)));
        let mut shown: Vec<_> = imports
            .map(|(at, _)| *at)
            .chain(fix.hunks.iter().copied())
            .collect();
        shown.sort_unstable();
        rows(&self.old, &self.new, &self.hunks, &shown, context)
    }

    /// Its first line in the new text.
    pub(super) fn line(&self, fix: &Fix) -> usize {
        self.hunks[fix.hunks[0]].1.start + 1
    }

    /// The fix that is nearest to a line of the new text.
    pub(super) fn fix_at(&self, line: usize) -> Option<usize> {
        let away = |at: &usize| {
            (self.hunks[*at].1.start + 1)
                .saturating_sub(line)
                .max(line.saturating_sub(self.hunks[*at].1.end))
        };
        (0..self.fixes.len()).min_by_key(|fix| self.fixes[*fix].hunks.iter().map(away).min())
    }

    /// It stays the same while other fixes come and go.
    pub(super) fn identity(&self, fix: &Fix) -> String {
        let texts = fix.hunks.iter().flat_map(|at| {
            [
                self.old.lines(&self.hunks[*at].0),
                self.new.lines(&self.hunks[*at].1),
            ]
        });
        [self.path.as_str()]
            .into_iter()
            .chain(texts)
            .collect::<Vec<_>>()
            .join("\0")
    }

    /// The same for fixes that change the same marks, whatever the names between those.
    pub(super) fn shape(&self, fix: &Fix) -> String {
        let mut marks = String::new();
        for hunk in fix.hunks.iter().map(|at| &self.hunks[*at]) {
            let [gone, come] = changed_words(&self.old, &self.new, hunk);
            let words = gone
                .iter()
                .map(|word| &self.old.text[word.clone()])
                .chain(come.iter().map(|word| &self.new.text[word.clone()]));
            marks.extend(
                words
                    .filter(|word| names(word).next().is_none())
                    .map(str::trim),
            );
            marks += &format!("{}{}", hunk.0.len(), hunk.1.len());
        }
        digest(marks)[..6].into()
    }
}

/// `None` unless the lines are imports and nothing else.
fn imported(path: &str, lines: &str) -> Option<Vec<String>> {
    let source = Source::parse(smallcode_languages::language_of(path)?, lines.into())?;
    let covered: usize = source
        .imports
        .iter()
        .map(|import| source.slice(&import.range).split_whitespace().count())
        .sum();
    let names = source
        .imports
        .iter()
        .flat_map(|import| import.names())
        .map(str::to_owned);
    (covered > 0 && covered == lines.split_whitespace().count()).then(|| names.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use smallcode_protocol::mending::FixSource;

    #[test]
    fn each_fix_can_be_left_out_alone_and_takes_its_import_along() {
        let old =
            "import os\nx = 0\na = dict()\nb = list()\n\ntry:\n    f()\nexcept E:\n    pass\n";
        let new = "import os\nimport contextlib\nx = 0\na = {}\nb = []\n\nwith contextlib.suppress(E):\n    f()\n";
        let spots = [
            ("C408", 3, "a = dict()"),
            ("C408", 4, "b = list()"),
            ("SIM105", 6, "try:"),
        ]
        .map(|(rule, line, text)| Spot::new(rule, FixSource::Suggestion, line, text));
        let file = FileFixes::new("a.py", old.into(), new.into(), &spots);
        assert_eq!(file.fixes.len(), 3);
        assert_eq!(
            (file.with(|_| true), file.with(|_| false)),
            (new.into(), old.into())
        );
        assert_eq!(file.with(|at| at == 1), old.replace("list()", "[]"));
        assert_eq!(file.with(|at| at != 0), new.replace("{}", "dict()"));
    }
}
