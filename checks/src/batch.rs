//! Runs many checks on a commit, in worktrees that no model has touched, and none twice on one tree.

use crate::check::{Check, CheckContext, FailedCheck};
use crate::workspace::{Workspace, Workspaces};
use anyhow::Result;
use smallcode_git::{Purpose, TreeId};
use smallcode_protocol::{commit::CommitId, event::Phase};
use smallcode_shell::CommandResult;
use std::collections::{HashMap, HashSet, hash_map::Entry};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use tracing::Span;

/// Another worktree costs a checkout, a `setup` and a build, so it takes this many checks to earn one.
const CHECKS_PER_WORKTREE: usize = 4;

/// One of the gate's workspaces, and the commit that it was last given.
struct GateWorkspace {
    workspace: Workspace,
    head: Option<CommitId>,
}

/// The gate's workspaces, and the results that they have given.
pub struct CheckBatch {
    source: Arc<Workspaces>,
    /// Never empty.
    workspaces: Vec<GateWorkspace>,
    /// By tree and commands: the command that failed, if one did.
    results: HashMap<(TreeId, Vec<String>), Option<CommandResult>>,
}

impl GateWorkspace {
    fn new(source: &Arc<Workspaces>) -> Self {
        Self { workspace: source.lend(Purpose::Gate), head: None }
    }

    /// Runs it on the commit's files, with nothing that an earlier check left. Returns the command that failed.
    async fn run(
        &mut self,
        commit: CommitId,
        check: &Check,
        phase: Phase,
        parent: &Span,
    ) -> Result<Option<CommandResult>> {
        match self.head.take() {
            Some(head) if head == commit => self.workspace.restore(commit).await?,
            _ => self.workspace.start_at(commit).await?,
        }
        self.head = Some(commit);
        let context = CheckContext { task: check.task.as_deref(), phase, commit: &commit.to_string(), parent };
        Ok(self.workspace.set_up_and_run(&check.commands, context).await?.failed)
    }
}

impl CheckBatch {
    pub fn new(source: Arc<Workspaces>) -> Self {
        Self { workspaces: vec![GateWorkspace::new(&source)], source, results: HashMap::new() }
    }

    async fn tree_of(&self, commit: CommitId) -> Result<TreeId> {
        self.workspaces[0].workspace.git(move |git| git.tree_id(commit)).await
    }

    /// Keeps only the passes on this tree: a failure may have been a fluke, and older trees do not come back.
    pub async fn forget_all_but(&mut self, tip: CommitId) -> Result<()> {
        let tree = self.tree_of(tip).await?;
        self.results.retain(|(of, _), failure| *of == tree && failure.is_none());
        Ok(())
    }

    /// The distinct checks without a result, up to the first that is known to fail.
    fn unknown<'a>(&self, tree: TreeId, checks: &'a [Check]) -> Vec<&'a Check> {
        let known = |check: &Check| self.results.get(&(tree, check.commands.clone()));
        let open = checks.iter().take_while(|check| known(check).is_none_or(Option::is_none));
        let mut seen = HashSet::new();
        open.filter(|check| !check.commands.is_empty() && known(check).is_none() && seen.insert(&check.commands))
            .collect()
    }

    /// Runs one check at a time, except those whose result is known.
    pub async fn first_failure(
        &mut self,
        commit: CommitId,
        checks: &[Check],
        phase: Phase,
        parent: &Span,
    ) -> Result<Option<FailedCheck>> {
        let tree = self.tree_of(commit).await?;
        for check in checks.iter().filter(|check| !check.commands.is_empty()) {
            let result = match self.results.entry((tree, check.commands.clone())) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(self.workspaces[0].run(commit, check, phase, parent).await?),
            };
            if let Some(ran) = result {
                return Ok(Some(FailedCheck { commands: check.commands.clone(), ran: ran.clone() }));
            }
        }
        Ok(None)
    }

    /// Runs many checks side by side, to spare `first_failure` those that pass. Two checks may trip each other up, so
    /// a failure is not kept. Outside the final audit, it only stops more from starting.
    pub async fn run_parallel(
        &mut self,
        commit: CommitId,
        checks: &[Check],
        phase: Phase,
        parent: &Span,
    ) -> Result<()> {
        let tree = self.tree_of(commit).await?;
        let due = self.unknown(tree, checks);
        let width = (due.len() / CHECKS_PER_WORKTREE).min(self.source.gates_allowed());
        if width < 2 {
            return Ok(());
        }
        while self.workspaces.len() < width {
            self.workspaces.push(GateWorkspace::new(&self.source));
        }
        let next = AtomicUsize::new(0);
        let mut working = Vec::new();
        for workspace in &mut self.workspaces[..width] {
            working.push(async {
                let mut passes = Vec::new();
                while let Some(check) = due.get(next.fetch_add(1, Ordering::Relaxed)) {
                    match workspace.run(commit, check, phase, parent).await? {
                        None => passes.push(((tree, check.commands.clone()), None)),
                        Some(_) if phase == Phase::Final => {}
                        Some(_) => next.store(due.len(), Ordering::Relaxed),
                    }
                }
                anyhow::Ok(passes)
            });
        }
        self.results.extend(futures_util::future::try_join_all(working).await?.into_iter().flatten());
        Ok(())
    }
}
