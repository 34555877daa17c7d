//! Finds a chore's items on the branch's tip.

use crate::handle::FoundItems;
use crate::reconcile;
use crate::resources::Resources;
use anyhow::{Result, anyhow};
use smallcode_checks::{CheckContext, printed_items};
use smallcode_protocol::graph::{ItemSource, Task};
use smallcode_protocol::mending::{RuleCount, count_rules, total};
use smallcode_protocol::{commit::CommitId, event::Phase, pattern::patterns};
use std::cmp::Reverse;
use std::collections::HashMap;
use tracing::Span;

pub(crate) async fn list_items(
    resources: &Resources,
    chore: &Task,
    source: &ItemSource,
    tip: CommitId,
) -> Result<FoundItems> {
    let mut diagnostics = None;
    let mut items = match source {
        ItemSource::Commands(commands) => {
            let workspace = resources.workspaces.for_attempt();
            let items = printed_items(&workspace, chore, commands, tip).await?;
            workspace.release();
            items
        }
        ItemSource::Diagnostics(checker) => {
            commonest_first(diagnostics.insert(diagnosed(resources, chore, checker, tip).await?))
        }
        _ => source
            .items_among(&resources.git(move |git| git.paths(tip)).await?)
            .unwrap_or_default(),
    };
    if !chore.cover.is_empty() {
        items.retain(|path| smallcode_cover::can_cover(path));
    }
    let work = resources
        .git(move |git| git.work_between(git.head()?, tip))
        .await?;
    Ok(FoundItems {
        items,
        tip,
        diagnostics,
        on_branch: work.into_iter().map(reconcile::event_for).collect(),
    })
}

/// The committed files that the chore may change, and in which the checker finds something.
async fn diagnosed(
    resources: &Resources,
    chore: &Task,
    checker: &str,
    tip: CommitId,
) -> Result<HashMap<String, Vec<RuleCount>>> {
    let workspace = resources.workspaces.for_attempt();
    let context = CheckContext {
        task: Some(chore),
        phase: Phase::Base,
        commit: tip,
        parent: &Span::current(),
    };
    let diagnosed = match workspace.known_diagnosis(checker, context).await? {
        Some(known) => Ok(known),
        None => {
            workspace.start_at(tip).await?;
            workspace.diagnose(checker, context).await?
        }
    };
    workspace.release();
    let diagnosis = diagnosed.map_err(|ran| anyhow!("{}", ran.report(1000)))?;
    let committed = resources.git(move |git| git.paths(tip)).await?;
    let wanted = chore
        .files
        .as_deref()
        .map(patterns)
        .transpose()
        .map_err(anyhow::Error::msg)?;
    let protected = patterns(&chore.protect).map_err(anyhow::Error::msg)?;
    let is_item = |path: &String| {
        committed.binary_search(path).is_ok()
            && wanted
                .as_ref()
                .is_none_or(|wanted| wanted.iter().any(|pattern| pattern.covers(path)))
            && !protected.iter().any(|pattern| pattern.covers(path))
    };
    let files = diagnosis.iter().filter(|(path, _)| is_item(path));
    Ok(files
        .map(|(path, listed)| {
            (
                path.clone(),
                count_rules(listed.iter().map(|one| (&*one.rule, 1))),
            )
        })
        .collect())
}

/// Files with the commonest rules come first, and of those the smallest, so that patterns are learnt early.
fn commonest_first(files: &HashMap<String, Vec<RuleCount>>) -> Vec<String> {
    let all = count_rules(files.values().flatten().map(|one| (&*one.rule, one.count)));
    let counts: HashMap<_, _> = all.iter().map(|one| (&one.rule, one.count)).collect();
    let mut paths: Vec<_> = files.keys().cloned().collect();
    paths.sort_by_cached_key(|path| {
        let commonest = files[path].iter().map(|one| counts[&one.rule]).max();
        (Reverse(commonest), total(&files[path]), path.clone())
    });
    paths
}
