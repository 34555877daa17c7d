//! Carries out a review's verdicts, with as few rounds of checks as can be.

use super::notes::{Notes, Verdict};
use super::pieces::{Piece, Place, read_pieces};
use super::sifting::sift;
use crate::operations::changes::Branch;
use crate::operations::status::Standing;
use crate::operations::{answers, keep, reject};
use crate::project::Project;
use anyhow::{Result, anyhow, bail};
use serde::Serialize;
use std::collections::BTreeMap;
use tokio::task::block_in_place;

#[derive(Default, Serialize)]
pub(crate) struct Applied {
    /// Each result in words, and whether it went well.
    pub(crate) results: Vec<(bool, String)>,
    /// The verdicts that could not be carried out.
    pub(crate) left: BTreeMap<String, Verdict>,
}

type Judged<'a> = Vec<(&'a Piece, &'a Verdict)>;

impl Applied {
    fn note(&mut self, result: Result<String>, about: &Judged) {
        if result.is_err() {
            self.left.extend(
                about
                    .iter()
                    .map(|(piece, verdict)| (piece.id.clone(), (*verdict).clone())),
            );
        }
        self.results.push((
            result.is_ok(),
            result.unwrap_or_else(|error| format!("{error:#}")),
        ));
    }
}

/// One that fails does not stop the others.
pub(crate) async fn apply(
    project: &Project,
    verdicts: &BTreeMap<String, Verdict>,
) -> Result<Applied> {
    let standing = Standing::read(project)?;
    let branch = Branch::latest(project, &standing.board)?;
    let pieces = block_in_place(|| read_pieces(project, &standing, &branch))?;
    let mut applied = Applied::default();
    let mut by_task = BTreeMap::<&str, Judged>::new();
    let mut pieces_by_task = BTreeMap::<&str, Vec<&Piece>>::new();
    for piece in pieces.iter().filter(|piece| piece.place != Place::Merged) {
        pieces_by_task.entry(&piece.task).or_default().push(piece);
        verdicts.get(&piece.id).into_iter().for_each(|verdict| {
            by_task
                .entry(&piece.task)
                .or_default()
                .push((piece, verdict))
        });
    }
    let stale = verdicts.len() - by_task.values().map(Vec::len).sum::<usize>();
    if stale > 0 {
        applied.results.push((
            false,
            format!(
                "The code has changed since {} given; read it again.",
                if stale == 1 {
                    "a verdict was".into()
                } else {
                    format!("{stale} verdicts were")
                }
            ),
        ));
    }
    let (mut whole, mut parted, mut revised) = (Judged::new(), Judged::new(), Vec::new());
    for (task, mut judged) in by_task {
        judged.retain(|(piece, verdict)| **verdict != Verdict::Keep || piece.place == Place::Held);
        let sent_back: Judged = judged
            .extract_if(.., |(_, verdict)| matches!(verdict, Verdict::Revise { .. }))
            .collect();
        revised.extend((!sent_back.is_empty()).then_some((task, sent_back)));
        let own = &pieces_by_task[task];
        let held = own
            .iter()
            .filter(|piece| piece.place == Place::Held)
            .count();
        let rejection = judged
            .iter()
            .find(|(_, verdict)| **verdict != Verdict::Keep);
        let has_kept_work = own
            .iter()
            .filter(|piece| piece.place == Place::Landed)
            .any(|piece| !matches!(verdicts.get(&piece.id), Some(Verdict::Reject { .. })));
        match rejection {
            Some((piece, _)) if piece.fix.is_none() && has_kept_work => {
                let why = anyhow!(
                    "rejecting {task} would take its landed work off too; reject that as well, or revise it"
                );
                applied.note(Err(why), &judged);
            }
            Some((piece, Verdict::Reject { words, cascades })) if piece.fix.is_none() => {
                applied.note(
                    reject::reject(project, task, words, *cascades).await,
                    &judged,
                );
            }
            None if judged.len() == held => whole.extend(judged),
            _ => parted.extend(judged),
        }
    }
    let mut tasks: Vec<_> = whole.iter().map(|(piece, _)| piece.task.clone()).collect();
    tasks.dedup();
    if !tasks.is_empty() {
        applied.note(keep::keep(project, &tasks, &[]).await, &whole);
    }
    if !parted.is_empty() {
        match sift(project, &standing, &branch, &parted).await {
            Ok(results) => results.into_iter().for_each(|(task, result)| {
                applied.note(
                    result,
                    &parted
                        .iter()
                        .copied()
                        .filter(|(piece, _)| piece.task == task)
                        .collect(),
                );
            }),
            Err(error) => applied.note(
                Err(error.context(
                    "verdicts on only some of a file's fixes are applied while no run is at work",
                )),
                &parted,
            ),
        }
    }
    for (task, judged) in revised {
        let result = block_in_place(|| answers::post_revision(project, task, &revision(&judged)));
        applied.note(result.map(|said| format!("{task}: {said}")), &judged);
    }
    // The view that has asked for this may be gone by now.
    let notes = |verdicts: &BTreeMap<_, _>| Notes {
        verdicts: verdicts.clone(),
        ..Notes::default()
    };
    notes(&applied.left).write_changes(&notes(verdicts), &project.layout)?;
    Ok(applied)
}

/// Nothing is merged that the person has rejected or sent back in a review, and not yet applied.
pub(crate) fn ensure_no_objection_waits(project: &Project) -> Result<()> {
    let mut objections = Notes::read(&project.layout)?.verdicts;
    objections.retain(|_, verdict| *verdict != Verdict::Keep);
    if objections.is_empty() {
        return Ok(());
    }
    let standing = Standing::read(project)?;
    let pieces = read_pieces(
        project,
        &standing,
        &Branch::latest(project, &standing.board)?,
    )?;
    let is_refused =
        |piece: &&Piece| piece.place == Place::Landed && objections.contains_key(&piece.id);
    match pieces.iter().find(is_refused) {
        Some(piece) => bail!(
            "your verdict against work of {} has not been applied, so nothing was merged; \
             run `smallcode-orch review`, and press `a` to apply it or `y` to keep the work",
            piece.task
        ),
        None => Ok(()),
    }
}

/// The person's words, each with the place that they were said of.
fn revision(judged: &Judged) -> String {
    let said = judged
        .iter()
        .filter_map(|(piece, verdict)| match (verdict, &piece.fix) {
            (Verdict::Revise { words }, Some(fix)) => {
                Some(format!("At line {}: {words}", fix.line))
            }
            (Verdict::Revise { words }, None) => Some(words.clone()),
            _ => None,
        });
    said.collect::<Vec<_>>().join("\n")
}
