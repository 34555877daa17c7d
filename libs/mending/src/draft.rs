//! A file with fixes in it, from which any of them can be taken out again.

use crate::finding::Finding;
use crate::fix::Fix;
use smallcode_protocol::mending::Example;
use smallcode_protocol::words::names;
use smallcode_syntax::edit::{Edit, applied, collide, moved};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::{ops::Range, sync::Arc};

#[derive(Clone)]
pub struct Draft {
    pub original: Arc<str>,
    pub text: String,
    /// What the checker says of `text`.
    pub findings: Vec<Finding>,
    first_identities: Arc<HashSet<String>>,
    /// In the order of the text.
    pieces: Vec<Piece>,
    fixes: Vec<Kept>,
}

/// A part of the original, and what stands in its place.
#[derive(Clone)]
struct Piece {
    edit: Edit,
    /// Where that is in the text.
    now: Range<usize>,
    authors: Vec<usize>,
    /// Fixes that need it and have not changed it, as with an import.
    users: Vec<usize>,
}

#[derive(Clone)]
struct Kept {
    fix: Arc<Fix>,
    scope: Range<usize>,
    /// How many findings its scope had, if it has uncovered a new one there.
    uncovers_among: Option<usize>,
    /// The fixes that have brought its finding about.
    follows: Vec<usize>,
}

/// Fixes that can only stay or go together.
#[derive(Clone)]
pub struct Unit {
    ids: BTreeSet<usize>,
    pub fixes: Vec<Arc<Fix>>,
    /// What they have written, in the draft's text.
    pub written: Vec<Range<usize>>,
    /// Their lines have as many findings as before, or more.
    pub is_vain: bool,
}

impl Draft {
    pub fn new(text: String, findings: Vec<Finding>) -> Self {
        Self {
            original: text.as_str().into(),
            text,
            first_identities: Arc::new(findings.iter().map(|one| one.identity.clone()).collect()),
            findings,
            pieces: Vec::new(),
            fixes: Vec::new(),
        }
    }

    /// Whether one of its fixes has brought the finding about.
    pub fn has_caused(&self, finding: &Finding) -> bool {
        !self.first_identities.contains(&finding.identity) && !self.fixes.is_empty()
    }

    /// `edits` are the distinct ones of the fixes, in the order of the text. Each fix says whether it uncovers a finding.
    pub(crate) fn add(&mut self, fixes: &[(&Fix, bool)], edits: &[Edit], findings: Vec<Finding>) {
        let first = self.fixes.len();
        let new: Vec<_> = fixes
            .iter()
            .map(|(fix, uncovers)| Kept {
                fix: Arc::new(Fix::clone(fix)),
                scope: fix.scope.clone(),
                uncovers_among: uncovers.then(|| self.count_in(&fix.scope)),
                follows: self.causes_of(&fix.finding),
            })
            .collect();
        self.fixes.extend(new);
        // From the end, so that the places of the others hold.
        for edit in edits.iter().rev() {
            let owners = (first..)
                .zip(fixes)
                .filter(|(_, (fix, _))| fix.edits.contains(edit));
            self.make(edit, owners.map(|(id, _)| id).collect());
        }
        for kept in &mut self.fixes {
            kept.scope = moved(&kept.scope, edits);
        }
        self.findings = findings;
    }

    fn count_in(&self, scope: &Range<usize>) -> usize {
        self.findings
            .iter()
            .filter(|one| scope.contains(&one.range.start))
            .count()
    }

    fn causes_of(&self, finding: &Finding) -> Vec<usize> {
        let all = || 0..self.fixes.len();
        let has_uncovered = |id: &usize| {
            let kept = &self.fixes[*id];
            kept.uncovers_among.is_some() && kept.scope.contains(&finding.range.start)
        };
        let near: Vec<_> = all().filter(has_uncovered).collect();
        if !near.is_empty() || !self.has_caused(finding) {
            return near;
        }
        // As when a fix has taken the last use of an import away.
        let named: HashSet<_> = names(&finding.diagnostic.message).collect();
        let drops_name = |piece: &&Piece| {
            let mut old = names(&self.original[piece.edit.range.clone()]);
            old.any(|name| named.contains(name) && !piece.edit.text.contains(name))
        };
        let related: Vec<_> = self
            .pieces
            .iter()
            .filter(drops_name)
            .flat_map(|piece| piece.authors.clone())
            .collect();
        if related.is_empty() {
            all().collect()
        } else {
            related
        }
    }

    fn make(&mut self, edit: &Edit, mut owners: Vec<usize>) {
        let is_touched = |piece: &Piece| collide(&piece.now, &edit.range);
        let first = self
            .pieces
            .partition_point(|piece| !is_touched(piece) && piece.now.end <= edit.range.start);
        let touched = first
            ..first
                + self.pieces[first..]
                    .iter()
                    .take_while(|piece| is_touched(piece))
                    .count();
        if self.text[edit.range.clone()] == edit.text {
            self.pieces[touched]
                .iter_mut()
                .for_each(|piece| piece.users.extend(&owners));
            return;
        }
        let mut now = edit.range.clone();
        let mut users = owners.split_off(owners.len().min(1));
        let start_growth = self.growth_before(touched.start);
        let end_growth = self.growth_before(touched.end);
        for piece in self.pieces.drain(touched) {
            now = now.start.min(piece.now.start)..now.end.max(piece.now.end);
            owners.extend(piece.authors);
            users.extend(piece.users);
        }
        let text = [
            &self.text[now.start..edit.range.start],
            &edit.text,
            &self.text[edit.range.end..now.end],
        ]
        .concat();
        let growth = edit.text.len() as isize - edit.range.len() as isize;
        for later in &mut self.pieces[first..] {
            later.now = later.now.start.saturating_add_signed(growth)
                ..later.now.end.saturating_add_signed(growth);
        }
        let range = now.start.saturating_add_signed(-start_growth)
            ..now.end.saturating_add_signed(-end_growth);
        let now = now.start..now.start + text.len();
        self.pieces.insert(
            first,
            Piece {
                edit: Edit { range, text },
                now,
                authors: owners,
                users,
            },
        );
        self.text.replace_range(edit.range.clone(), &edit.text);
    }

    /// By how many bytes the pieces before this position have grown the text.
    fn growth_before(&self, position: usize) -> isize {
        self.pieces[..position].last().map_or(0, |piece| {
            piece.now.end as isize - piece.edit.range.end as isize
        })
    }

    pub fn units(&self) -> Vec<Unit> {
        let mut leaders: Vec<_> = (0..self.fixes.len()).collect();
        let leader = |leaders: &[usize], mut id: usize| {
            while leaders[id] != id {
                id = leaders[id];
            }
            id
        };
        let sharing = self
            .pieces
            .iter()
            .flat_map(|piece| piece.authors.windows(2).map(|pair| (pair[0], pair[1])));
        let following = (0..)
            .zip(&self.fixes)
            .flat_map(|(id, kept)| kept.follows.iter().map(move |cause| (id, *cause)));
        for (one, other) in sharing.chain(following) {
            let (one, other) = (leader(&leaders, one), leader(&leaders, other));
            leaders[one.max(other)] = one.min(other);
        }
        let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
        for id in 0..self.fixes.len() {
            groups.entry(leader(&leaders, id)).or_default().insert(id);
        }
        groups.into_values().map(|ids| self.unit(ids)).collect()
    }

    fn unit(&self, ids: BTreeSet<usize>) -> Unit {
        let kept = || ids.iter().map(|id| &self.fixes[*id]);
        let own = self.pieces.iter().filter(|piece| {
            piece
                .authors
                .iter()
                .chain(&piece.users)
                .any(|id| ids.contains(id))
        });
        Unit {
            fixes: kept().map(|kept| kept.fix.clone()).collect(),
            written: own.map(|piece| piece.now.clone()).collect(),
            is_vain: kept().any(|kept| {
                kept.uncovers_among
                    .is_some_and(|before| self.count_in(&kept.scope) >= before)
            }),
            ids,
        }
    }

    fn pieces_of<'a>(&self, units: impl IntoIterator<Item = &'a Unit>) -> Vec<&Piece> {
        let ids: HashSet<_> = units.into_iter().flat_map(|unit| &unit.ids).collect();
        let is_needed = |piece: &&Piece| {
            piece
                .authors
                .iter()
                .chain(&piece.users)
                .any(|id| ids.contains(id))
        };
        self.pieces.iter().filter(is_needed).collect()
    }

    /// The original with only these units in it.
    pub fn text_with<'a>(&self, units: impl IntoIterator<Item = &'a Unit>) -> String {
        let edits: Vec<_> = self
            .pieces_of(units)
            .iter()
            .map(|piece| piece.edit.clone())
            .collect();
        applied(&self.original, &edits)
    }

    /// The positions of those among `units` that are not safe, and lie nearest to a byte of the text with them all.
    pub fn nearest(&self, units: &[&Unit], byte: usize) -> Vec<usize> {
        let mut growth = 0isize;
        let mut distances = Vec::new();
        for piece in self.pieces_of(units.iter().copied()) {
            let start = piece.edit.range.start.saturating_add_signed(growth);
            growth += piece.edit.text.len() as isize - piece.edit.range.len() as isize;
            let distance = start
                .saturating_sub(byte)
                .max(byte.saturating_sub(start + piece.edit.text.len()));
            if piece
                .authors
                .iter()
                .any(|id| !self.fixes[*id].fix.is_safe())
            {
                distances.push((distance, &piece.now));
            }
        }
        let least = distances.iter().map(|(distance, _)| *distance).min();
        distances.retain(|(distance, _)| Some(*distance) == least);
        let is_near = |at: &usize| {
            distances
                .iter()
                .any(|(_, now)| units[*at].written.contains(now))
        };
        (0..units.len()).filter(is_near).collect()
    }
}

impl Unit {
    pub fn examples(&self) -> impl Iterator<Item = &Example> {
        // A fix that needed another after it is no example.
        self.fixes
            .iter()
            .filter(|_| self.fixes.len() == 1)
            .filter_map(|fix| fix.example.as_ref())
    }

    pub fn is_safe(&self) -> bool {
        self.fixes.iter().all(|fix| fix.is_safe())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::finding::findings;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use smallcode_output::Diagnostic;
    use smallcode_protocol::mending::FixSource;

    fn draft(text: &str) -> Draft {
        Draft::new(
            text.into(),
            findings(&[Diagnostic::new("a", 1, "R", "wrong")], text),
        )
    }

    fn add(draft: &mut Draft, all: &[&[(Range<usize>, &str)]]) {
        let fix = |edits: &&[(Range<usize>, &str)]| {
            let edits = edits.iter().map(|(range, text)| Edit {
                range: range.clone(),
                text: text.to_string(),
            });
            let finding = Finding {
                range: 0..0,
                ..draft.findings[0].clone()
            };
            Fix::new(&finding, FixSource::Model, edits.collect(), &draft.text)
        };
        let fixes: Vec<_> = all.iter().map(fix).collect();
        let mut edits: Vec<_> = fixes.iter().flat_map(|fix| fix.edits.clone()).collect();
        edits.sort_by_key(|edit| edit.range.start);
        edits.dedup();
        let fixes: Vec<_> = fixes.iter().map(|fix| (fix, false)).collect();
        draft.add(&fixes, &edits, draft.findings.clone());
    }

    #[test]
    fn an_import_stays_with_whichever_fix_needs_it() {
        let mut draft = draft("one two three");
        add(
            &mut draft,
            &[
                &[(0..0, "use x; "), (4..7, "x2")],
                &[(0..0, "use x; "), (8..13, "x3")],
            ],
        );
        let units = draft.units();
        assert_eq!(draft.text_with([&units[1]]), "use x; one two x3");
        assert_eq!(draft.text_with([&units[0]]), "use x; one x2 three");
        assert_eq!(
            draft.nearest(&[&units[0], &units[1]], draft.text.len()),
            [1]
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
        #[test]
        fn all_units_give_the_text_and_none_the_original(edits in prop::collection::vec((0..30usize, 0..6usize, "[A-Z]{0,5}"), 0..12)) {
            let mut draft = draft("abcdefghij klmnopqrs tuvwxyz");
            let mut expected = draft.text.clone();
            for (start, length, text) in &edits {
                let range = *start.min(&expected.len())..expected.len().min(start + length);
                expected.replace_range(range.clone(), text);
                add(&mut draft, &[&[(range, text)]]);
            }
            prop_assert_eq!(&draft.text, &expected);
            prop_assert_eq!(draft.text_with(&draft.units()), expected);
            prop_assert_eq!(&draft.text_with([]), &*draft.original);
        }
    }
}
