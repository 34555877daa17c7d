//! What a person gives a verdict on: a task's work, or one fix of a `mend` chore. Pieces of one kind form a group.

use super::diff::{Row, text_at};
use super::fixes::FileFixes;
use crate::operations::changes::{Branch, net_change};
use crate::operations::status::Standing;
use crate::project::{PlannedTask, Project};
use anyhow::Result;
use serde::Serialize;
use smallcode_git::Database;
use smallcode_protocol::board::Record;
use smallcode_protocol::commit::{CommitId, ShortId};
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::mending::{FixSource, Spot};
use smallcode_protocol::naming::digest;
use smallcode_protocol::small::Status;
use std::collections::{BTreeMap, BTreeSet, HashMap};

const CONTEXT: usize = 3;

/// In the order of the review.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Place {
    Held,
    Landed,
    /// HEAD has it.
    Merged,
}

impl Place {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Landed => "landed",
            Self::Merged => "merged",
        }
    }
}

#[derive(Clone, Serialize)]
pub(crate) struct Piece {
    /// It changes with the code.
    pub(crate) id: String,
    pub(crate) task: String,
    pub(crate) place: Place,
    /// What it has in common with the others of its group.
    pub(crate) kind: String,
    /// The lower, the sooner it should be read.
    pub(crate) rank: u8,
    /// For a single fix.
    pub(crate) fix: Option<FixView>,
    /// Each with the line that it is about, if it names one.
    pub(crate) doubts: Vec<(Option<usize>, String)>,
    /// Remarks on changed lines that no test runs.
    pub(crate) unrun: Vec<String>,
}

#[derive(Clone, Serialize)]
pub(crate) struct FixView {
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) shape: String,
    pub(crate) rows: Vec<Row>,
}

pub(crate) struct Group<'a> {
    pub(crate) kind: &'a str,
    pub(crate) place: Place,
    /// The riskiest come first, and among those the ones that differ most.
    pub(crate) pieces: Vec<&'a Piece>,
}

/// One file's landed or held fixes, with the piece and the doubts of each.
pub(super) struct Sheet {
    pub(super) path: String,
    pub(super) file: FileFixes,
    pub(super) ids: Vec<String>,
    pub(super) doubts: Vec<Vec<Doubt>>,
}

fn rank(doubts: &[Doubt], source: Option<FixSource>) -> u8 {
    let worry = |doubt: &Doubt| match doubt.kind {
        DoubtKind::Untested => 1,
        kind if kind.is_about_check() => 2,
        _ => 0,
    };
    let author = match source {
        None => 0,
        Some(FixSource::Model | FixSource::Unknown) => 1,
        Some(FixSource::Pattern) => 2,
        Some(FixSource::Suggestion) => 3,
        Some(FixSource::SafeFix) => 4,
    };
    5 * doubts.iter().map(worry).min().unwrap_or(3) + author
}

/// Its held commit, unless it has none or that is gone.
pub(crate) fn held_commits(git: &Database, record: &Record) -> Vec<CommitId> {
    Vec::from_iter(record.held_commit().and_then(|commit| git.cited(commit)))
}

/// The task's commits on the branch or, if it has none there, those that HEAD has taken.
pub(crate) fn landed_commits(
    git: &Database,
    record: &Record,
    on_branch: &[CommitId],
) -> (Place, Vec<CommitId>) {
    match on_branch {
        [] => (
            Place::Merged,
            record
                .commits
                .iter()
                .filter_map(|commit| git.cited(*commit))
                .collect(),
        ),
        _ => (Place::Landed, on_branch.into()),
    }
}

/// With the count of its twins in it, no fix takes over the id of one that has gone.
fn ids_of(task: &str, place: Place, identities: &[String]) -> Vec<String> {
    let mut twins = HashMap::<_, usize>::new();
    let mut numbers = Vec::new();
    for identity in identities {
        let count = twins.entry(identity).or_default();
        numbers.push(*count);
        *count += 1;
    }
    let is_held = place == Place::Held;
    let numbered = identities.iter().zip(numbers);
    numbered
        .map(|(identity, number)| {
            let count = twins[identity];
            digest(format!("{task}\0{is_held}\0{number}/{count}\0{identity}"))[..12].to_owned()
        })
        .collect()
}

fn doubts_at(place: Place, record: &Record) -> Vec<Doubt> {
    match (place, &record.held) {
        (Place::Held, Some(held)) => held.doubts.clone(),
        _ => record
            .doubts
            .iter()
            .map(|(_, doubt)| doubt.clone())
            .collect(),
    }
}

fn sheet(
    git: &Database,
    task: &str,
    place: Place,
    commits: &[CommitId],
    spots: &[Spot],
    doubts: &[Doubt],
) -> Result<Option<Sheet>> {
    let (from, to) = net_change(git, commits)?;
    let [change] = &git.changes(from, to)?[..] else {
        return Ok(None);
    };
    let path = change.name();
    let Some((old, new)) = text_at(git, from, &path)?.zip(text_at(git, to, &path)?) else {
        return Ok(None);
    };
    let file = FileFixes::new(&path, old, new, spots);
    let identities: Vec<_> = file.fixes.iter().map(|fix| file.identity(fix)).collect();
    let ids = ids_of(task, place, &identities);
    let mut own = vec![Vec::new(); file.fixes.len()];
    for doubt in doubts {
        match doubt.line_in(&path).and_then(|line| file.fix_at(line)) {
            Some(at) => own[at].push(doubt.clone()),
            None if place == Place::Held => own.iter_mut().for_each(|own| own.push(doubt.clone())),
            None => {}
        }
    }
    // A commit records only so many doubts, and each held fix has one.
    for own in own
        .iter_mut()
        .filter(|own| own.is_empty() && place == Place::Held)
    {
        own.extend(doubts.first().map(|doubt| Doubt::new(doubt.kind, "")));
    }
    Ok(Some(Sheet {
        path,
        file,
        ids,
        doubts: own,
    }))
}

/// The sheet of a file's work in one place. `None` for any other task, and for work that is more than that file's fixes.
pub(super) fn sheet_of(
    git: &Database,
    task: &str,
    record: &Record,
    place: Place,
    commits: &[CommitId],
) -> Result<Option<Sheet>> {
    if record.diagnostics().is_none() || commits.is_empty() {
        return Ok(None);
    }
    let spots = match (place, &record.held) {
        (Place::Held, Some(held)) => held
            .mending
            .iter()
            .flat_map(|mending| mending.spots.clone())
            .collect(),
        _ => spots_of(record, commits),
    };
    sheet(git, task, place, commits, &spots, &doubts_at(place, record))
}

/// Without those of earlier nights. Commits that have been rebased are not known, and get them all.
fn spots_of(record: &Record, commits: &[CommitId]) -> Vec<Spot> {
    let is_own =
        |cited: &Option<ShortId>| commits.iter().any(|commit| Some(commit.short()) == *cited);
    let is_known = record.spots.iter().any(|(commit, _)| is_own(commit));
    let own = record
        .spots
        .iter()
        .filter(|(commit, _)| !is_known || is_own(commit));
    own.map(|(_, spot)| spot.clone()).collect()
}

fn kind_of(spots: &[Spot]) -> (String, FixSource) {
    let source = spots
        .iter()
        .map(|spot| spot.source)
        .max()
        .unwrap_or(FixSource::Unknown);
    let rule = spots
        .iter()
        .find(|spot| spot.source == source)
        .map_or("Changes", |spot| &spot.rule);
    match source {
        FixSource::SafeFix => ("The tool's safe fixes".into(), source),
        _ => (format!("{rule}, by {}", source.describe()), source),
    }
}

/// `chore` is the one that the task is an item of.
pub(crate) fn pieces_of(
    git: &Database,
    task: &PlannedTask,
    chore: Option<&str>,
    record: &Record,
    on_branch: &[CommitId],
) -> Result<Vec<Piece>> {
    let held = held_commits(git, record);
    let mut pieces = Vec::new();
    for (place, commits) in [(Place::Held, held), landed_commits(git, record, on_branch)] {
        let Some(last) = commits
            .last()
            .filter(|_| place != Place::Merged || task.status != Status::Cancelled)
        else {
            continue;
        };
        if let Some(Sheet {
            path,
            file,
            ids,
            doubts,
        }) = sheet_of(git, &task.id, record, place, &commits)?
        {
            for ((fix, id), doubts) in file.fixes.iter().zip(ids).zip(doubts) {
                let (kind, source) = kind_of(&fix.spots);
                pieces.push(Piece {
                    id,
                    task: task.id.clone(),
                    place,
                    kind,
                    rank: rank(&doubts, Some(source)),
                    fix: Some(FixView {
                        path: path.clone(),
                        line: file.line(fix),
                        shape: file.shape(fix),
                        rows: file.rows(fix, CONTEXT),
                    }),
                    doubts: doubts
                        .iter()
                        .map(|doubt| (doubt.line_in(&path), doubt.to_string()))
                        .collect(),
                    unrun: Vec::new(),
                });
            }
            continue;
        }
        let (from, to) = net_change(git, &commits)?;
        if git.tree_id(from)? == git.tree_id(to)? {
            continue;
        }
        let doubts = doubts_at(place, record);
        let work = if place == Place::Held {
            &record.held
        } else {
            &record.landed
        };
        let is_undone =
            matches!(task.status, Status::Blocked | Status::Cancelled) && place == Place::Landed;
        let rank = if is_undone { 0 } else { rank(&doubts, None) };
        pieces.push(Piece {
            id: digest(format!("{}\0{last}", task.id))[..12].into(),
            task: task.id.clone(),
            place,
            kind: chore
                .filter(|_| doubts.is_empty() && !is_undone)
                .unwrap_or(&task.id)
                .into(),
            rank,
            fix: None,
            doubts: doubts
                .iter()
                .map(|doubt| (None, doubt.to_string()))
                .collect(),
            unrun: work
                .iter()
                .flat_map(|work| &work.unrun)
                .map(|place| format!("no test runs {place}"))
                .collect(),
        });
    }
    Ok(pieces)
}

pub(crate) fn read_pieces(
    project: &Project,
    standing: &Standing,
    branch: &Branch,
) -> Result<Vec<Piece>> {
    let git = project.repository.open()?;
    let gone = branch
        .work
        .iter()
        .filter(|work| !standing.tasks.iter().any(|task| task.id == work.task));
    let gone: Vec<_> = gone
        .map(|work| PlannedTask::unplanned(&work.task, Status::Cancelled))
        .collect();
    let mut pieces = Vec::new();
    for task in standing.tasks.iter().chain(&gone) {
        pieces.extend(pieces_of(
            &git,
            task,
            standing.chore_of(&task.id),
            standing.record(&task.id),
            branch.commits_of(&task.id),
        )?);
    }
    Ok(pieces)
}

/// Held work first, the riskiest of it foremost, and the tool's safe fixes last.
pub(crate) fn grouped<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> Vec<Group<'a>> {
    let mut found = BTreeMap::<_, (usize, Vec<&Piece>)>::new();
    for (at, piece) in pieces.into_iter().enumerate() {
        found
            .entry((piece.place, piece.kind.as_str()))
            .or_insert((at, Vec::new()))
            .1
            .push(piece);
    }
    let mut found: Vec<_> = found.into_iter().collect();
    found.sort_by_key(|((place, _), (first, pieces))| {
        (
            *place,
            pieces.iter().map(|piece| piece.rank).min(),
            std::cmp::Reverse(pieces.len()),
            *first,
        )
    });
    let group = |((place, kind), (_, mut pieces)): ((Place, &'a str), (usize, Vec<&'a Piece>))| {
        let mut seen = HashMap::<_, usize>::new();
        pieces.sort_by_cached_key(|piece| {
            let shape = piece.fix.as_ref().map(|fix| &fix.shape);
            let alike = seen.entry((piece.rank, shape)).or_default();
            *alike += 1;
            (piece.rank, *alike)
        });
        Group {
            kind,
            place,
            pieces,
        }
    };
    found.into_iter().map(group).collect()
}

impl Group<'_> {
    /// Those in which its fixes lie.
    pub(crate) fn files(&self) -> BTreeSet<&str> {
        let fixes = self.pieces.iter().filter_map(|piece| piece.fix.as_ref());
        fixes.map(|fix| fix.path.as_str()).collect()
    }

    /// `41 fixes in 12 files`, or `3 tasks`. It is empty for one task.
    pub(crate) fn extent(&self) -> String {
        match (self.pieces.len(), self.files().len()) {
            (1, 0) => String::new(),
            (count, 0) => format!("{count} tasks"),
            (1, _) => "1 fix".into(),
            (count, files) => format!(
                "{count} fixes in {}",
                smallcode_protocol::wording::counted(files, "file")
            ),
        }
    }
}
