//! Keeps or rejects some of a file's fixes, through the gate, and leaves the others as they are.

use super::diff::text_at;
use super::notes::Verdict;
use super::pieces::{Piece, Place, Sheet, held_commits, sheet_of};
use crate::operations::changes::Branch;
use crate::operations::offline::{recalled_graph, with_integrator};
use crate::operations::status::Standing;
use crate::project::Project;
use anyhow::{Context, Result, bail};
use futures_util::future::join_all;
use smallcode_git::Database;
use smallcode_integrator::{Candidate, Integrator};
use smallcode_protocol::attempt::{AttemptState, Work};
use smallcode_protocol::board::Record;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::doubt::Doubt;
use smallcode_protocol::graph::Task;
use smallcode_protocol::mending::{Mending, Spot, fixes_at};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// A text of the file, and what it is to become.
type Step = (String, String);

/// One commit to make.
struct Part {
    steps: Vec<Step>,
    mending: Mending,
    doubts: Vec<Doubt>,
}

struct Sifting {
    path: String,
    landing: Part,
    /// The held fixes that have no verdict.
    holding: Option<Part>,
}

impl Sheet {
    fn spots(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<Spot> {
        (0..self.ids.len())
            .filter(|at| is_chosen(*at))
            .flat_map(|at| self.file.fixes[at].spots.clone())
            .collect()
    }

    fn doubts_of(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<Doubt> {
        let mut doubts: Vec<_> = (0..self.ids.len())
            .filter(|at| is_chosen(*at))
            .flat_map(|at| self.doubts[at].clone())
            .collect();
        doubts.dedup();
        doubts
    }
}

fn plan(
    git: &Database,
    task: &str,
    record: &Record,
    commits: &[CommitId],
    keeps: &HashMap<&str, bool>,
) -> Result<Sifting> {
    let held = held_commits(git, record);
    let held = sheet_of(git, task, record, Place::Held, &held)?;
    let landed = sheet_of(git, task, record, Place::Landed, commits)?;
    let path = held
        .as_ref()
        .or(landed.as_ref())
        .context("it has no fixes")?
        .path
        .clone();
    let mut landing = Part {
        steps: Vec::new(),
        mending: Mending::default(),
        doubts: Vec::new(),
    };
    if let Some(sheet) = &landed {
        let is_rejected = |at: usize| keeps.get(&*sheet.ids[at]) == Some(&false);
        landing.steps.push((
            sheet.file.new.text.clone(),
            sheet.file.with(|at| !is_rejected(at)),
        ));
        landing.mending.declined = sheet.spots(is_rejected);
        landing.mending.undone = fixes_at(&landing.mending.declined);
    }
    let mut holding = None;
    if let Some(sheet) = &held {
        // A fix of what another fix has uncovered ends no diagnostic of the branch.
        let credited: Vec<_> = record
            .held
            .iter()
            .flat_map(|held| &held.mending)
            .flat_map(|mending| &mending.fixes)
            .collect();
        let fixes_at = |spots: &[Spot]| {
            fixes_at(
                spots
                    .iter()
                    .filter(|spot| credited.iter().any(|fixes| fixes.rule == spot.rule)),
            )
        };
        let verdict = |at: usize| keeps.get(&*sheet.ids[at]).copied();
        let with_kept = sheet.file.with(|at| verdict(at) == Some(true));
        landing
            .steps
            .push((sheet.file.old.text.clone(), with_kept.clone()));
        landing.mending.spots = sheet.spots(|at| verdict(at) == Some(true));
        landing.mending.fixes = fixes_at(&landing.mending.spots);
        landing
            .mending
            .declined
            .extend(sheet.spots(|at| verdict(at) == Some(false)));
        landing.doubts = sheet.doubts_of(|at| verdict(at) == Some(true));
        let spots = sheet.spots(|at| verdict(at).is_none());
        let made = [landing.mending.fixes.clone(), fixes_at(&spots)].concat();
        let left = record.open_after(&made, &landing.mending.undone);
        holding = (0..sheet.ids.len())
            .any(|at| verdict(at).is_none())
            .then(|| Part {
                steps: vec![(with_kept, sheet.file.with(|at| verdict(at) != Some(false)))],
                mending: Mending {
                    fixes: fixes_at(&spots),
                    left,
                    spots,
                    is_probed: true,
                    ..Mending::default()
                },
                doubts: sheet.doubts_of(|at| verdict(at).is_none()),
            });
    }
    landing.mending.left = record.open_after(&landing.mending.fixes, &landing.mending.undone);
    Ok(Sifting {
        path,
        landing,
        holding,
    })
}

/// One commit on `tip` with the steps in it, whatever else has changed in the file. `None` if they change nothing.
fn commit(git: &Database, tip: CommitId, path: &str, steps: &[Step]) -> Result<Option<CommitId>> {
    let with = |onto, text: &str| git.with_files(onto, &[(path.into(), Some(text.into()))]);
    let mut top = tip;
    for (from, to) in steps.iter().filter(|(from, to)| from != to) {
        top = git
            .replayed(with(with(top, from)?, to)?, top)?
            .context("its fixes cannot be parted from the changes beside them")?;
    }
    (top != tip)
        .then(|| with(tip, &text_at(git, top, path)?.unwrap_or_default()))
        .transpose()
}

async fn land(
    project: &Project,
    integrator: &Integrator,
    task: Arc<Task>,
    record: &Record,
    path: &str,
    part: Part,
    is_kept: bool,
) -> Result<String> {
    let base = integrator.branch_tip().await?;
    let commit = commit(&project.repository.open()?, base, path, &part.steps)?;
    let summary = part.mending.summary();
    let work = Work {
        doubts: part.doubts,
        mending: Some(Box::new(part.mending)),
        ..Work::new(
            AttemptState {
                base,
                commit,
                history: Vec::new(),
            },
            summary.clone(),
        )
    };
    let model = record.held.as_ref().and_then(|held| held.model.clone());
    let candidate = Candidate {
        task,
        attempt: record.attempts,
        model,
        work,
        since: 0,
        also_verify: Vec::new(),
        is_kept,
        span: tracing::Span::none(),
    };
    match integrator.land(candidate).await?.refusal() {
        Some(why) => bail!(why),
        None => Ok(summary),
    }
}

/// What came of it for each task.
pub(super) async fn sift(
    project: &Project,
    standing: &Standing,
    branch: &Branch,
    judged: &[(&Piece, &Verdict)],
) -> Result<Vec<(String, Result<String>)>> {
    let keeps: HashMap<_, _> = judged
        .iter()
        .map(|(piece, verdict)| (piece.id.as_str(), **verdict == Verdict::Keep))
        .collect();
    let tasks: BTreeSet<_> = judged
        .iter()
        .map(|(piece, _)| piece.task.as_str())
        .collect();
    let graph = recalled_graph(project, &branch.graph_file)?.0;
    with_integrator(project, |integrator, _| async move {
        let one = async |id: &str| {
            let task = graph
                .position(id)
                .map(|at| graph.tasks[at].clone())
                .context("it is not in the graph")?;
            let record = standing.record(id);
            let Sifting {
                path,
                landing,
                holding,
            } = plan(
                &project.repository.open()?,
                id,
                record,
                branch.commits_of(id),
                &keeps,
            )?;
            // Landing ends the hold, so the rest must be known to fit before that.
            if let Some(holding) = &holding {
                let tip = integrator.branch_tip().await?;
                commit(
                    &project.repository.open()?,
                    tip,
                    &path,
                    &[&landing.steps[..], &holding.steps].concat(),
                )?;
            }
            let said = land(
                project,
                &integrator,
                task.clone(),
                record,
                &path,
                landing,
                true,
            )
            .await?;
            if let Some(holding) = holding {
                land(project, &integrator, task, record, &path, holding, false)
                    .await
                    .context("its other held fixes are lost, and the next `up` makes them again")?;
            }
            anyhow::Ok(format!("{path}: {said}"))
        };
        let mut sifting = Vec::new();
        for id in &tasks {
            sifting.push(one(id));
        }
        let results = tasks.iter().zip(join_all(sifting).await);
        Ok(results
            .map(|(id, result)| (id.to_string(), result.with_context(|| id.to_string())))
            .collect())
    })
    .await
}
