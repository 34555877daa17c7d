//! Runs many checks on a commit, in worktrees that no model has touched, and none twice on one tree.

use crate::check::{Check, CheckContext, CheckReport, FailedCheck};
use crate::diagnosis::Diagnosed;
use crate::remote::send::Opinion;
use crate::workspace::{Workspace, Workspaces};
use anyhow::Result;
use smallcode_git::{Purpose, TreeId};
use smallcode_protocol::{commit::CommitId, event::Phase};
use std::collections::{HashMap, HashSet};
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
    /// By tree and commands.
    results: HashMap<(TreeId, Vec<String>), Arc<CheckReport>>,
}

impl GateWorkspace {
    fn new(source: &Arc<Workspaces>) -> Self {
        Self {
            workspace: source.lend(Purpose::Gate),
            head: None,
        }
    }

    async fn hold(&mut self, commit: CommitId) -> Result<()> {
        match self.head.take() {
            Some(head) if head == commit => self.workspace.restore(commit).await?,
            _ => self.workspace.start_at(commit).await?,
        }
        self.head = Some(commit);
        Ok(())
    }

    /// Runs it on the commit's files, with nothing that an earlier check left.
    async fn run(
        &mut self,
        commit: CommitId,
        check: &Check,
        phase: Phase,
        parent: &Span,
    ) -> Result<Arc<CheckReport>> {
        let context = CheckContext {
            task: check.task.as_deref(),
            phase,
            commit,
            parent,
        };
        let opinion = self.workspace.ask_nodes(check, context).await?;
        let runs_here = matches!(opinion, Opinion::Open(_));
        if runs_here {
            self.hold(commit).await?;
        }
        let mut report = self.workspace.conclude(opinion, check, context).await?;
        if runs_here && check.hidden.is_some() {
            self.workspace.restore(commit).await?;
        }
        // Thousands are kept, and only the graph's `check` is ever compared.
        report.results.last_output = String::new();
        report.clues = Default::default();
        if check.task.is_some() {
            report.tests = Default::default();
        }
        Ok(Arc::new(report))
    }
}

impl CheckBatch {
    pub fn new(source: Arc<Workspaces>) -> Self {
        Self {
            workspaces: vec![GateWorkspace::new(&source)],
            source,
            results: HashMap::new(),
        }
    }

    async fn tree_of(&self, commit: CommitId) -> Result<TreeId> {
        self.workspaces[0]
            .workspace
            .git(move |git| git.tree_id(commit))
            .await
    }

    /// Keeps only what is known of this tree, since older ones do not come back.
    pub async fn forget_all_but(&mut self, tip: CommitId) -> Result<()> {
        let tree = self.tree_of(tip).await?;
        self.results.retain(|(of, _), _| *of == tree);
        Ok(())
    }

    /// Has `setup` run afresh on this commit, as it would in a new clone, and forgets what was learned without that.
    pub async fn set_up_afresh(&mut self, commit: CommitId) -> Result<()> {
        for gate in self
            .workspaces
            .iter_mut()
            .filter(|gate| gate.head.is_some())
        {
            if gate.workspace.discard_setup(commit).await? {
                self.results.clear();
            }
        }
        if self.source.nodes.get().is_some() && !self.source.graph.setup.is_empty() {
            self.results.clear();
        }
        Ok(())
    }

    /// What the checker finds. Work that asks to land is always checked here, whatever an attempt has seen of it.
    pub async fn diagnose(
        &mut self,
        checker: &str,
        context: CheckContext<'_>,
    ) -> Result<Diagnosed> {
        let gate = &mut self.workspaces[0];
        if context.phase != Phase::Landing
            && let Some(known) = gate.workspace.known_diagnosis(checker, context).await?
        {
            return Ok(Ok(known));
        }
        gate.hold(context.commit).await?;
        gate.workspace.diagnose(checker, context).await
    }

    /// What the check says of the commit. It runs only if that is not known.
    pub async fn report(
        &mut self,
        commit: CommitId,
        check: &Check,
        phase: Phase,
        parent: &Span,
    ) -> Result<Arc<CheckReport>> {
        let key = (self.tree_of(commit).await?, check.commands.clone());
        match self.results.get(&key) {
            Some(known) => Ok(known.clone()),
            None => self.run_again(commit, check, phase, parent).await,
        }
    }

    /// Runs the check, whatever is known of it.
    pub async fn run_again(
        &mut self,
        commit: CommitId,
        check: &Check,
        phase: Phase,
        parent: &Span,
    ) -> Result<Arc<CheckReport>> {
        if check.commands.is_empty() {
            return Ok(Arc::default());
        }
        let report = self.workspaces[0].run(commit, check, phase, parent).await?;
        self.results.insert(
            (self.tree_of(commit).await?, check.commands.clone()),
            report.clone(),
        );
        Ok(report)
    }

    /// The distinct checks without a result, up to the first that is known to fail.
    fn unknown<'a>(&self, tree: TreeId, checks: &'a [Check]) -> Vec<&'a Check> {
        let known = |check: &Check| self.results.get(&(tree, check.commands.clone()));
        let open = checks
            .iter()
            .take_while(|check| known(check).is_none_or(|report| report.failed().is_none()));
        let mut seen = HashSet::new();
        open.filter(|check| {
            !check.commands.is_empty() && known(check).is_none() && seen.insert(&check.commands)
        })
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
            let report = match self.results.get(&(tree, check.commands.clone())) {
                Some(known) => known.clone(),
                None => self.run_again(commit, check, phase, parent).await?,
            };
            if let Some(ran) = report.failed() {
                return Ok(Some(FailedCheck {
                    commands: check.commands.clone(),
                    is_hidden: check.hidden.is_some(),
                    ran: ran.clone(),
                }));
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
        let width_here = (due.len() / CHECKS_PER_WORKTREE).min(self.source.gates_allowed());
        let source = self.source.clone();

        let width = width_here.max(due.len().min(source.node_slots()));
        if width < 2 {
            return Ok(());
        }
        while self.workspaces.len() < width {
            self.workspaces.push(GateWorkspace::new(&self.source));
        }
        let next = AtomicUsize::new(0);
        // A lane whose node has gone would need a worktree here.
        let is_wanted = |lane: usize| lane < width_here.max(source.node_slots());
        let next = &next;
        let due = &due;
        let mut working = Vec::new();
        for (lane, workspace) in self.workspaces[..width].iter_mut().enumerate() {
            working.push(async move {
                let mut passes = Vec::new();
                while is_wanted(lane)
                    && let Some(check) = due.get(next.fetch_add(1, Ordering::Relaxed))
                {
                    match workspace.run(commit, check, phase, parent).await? {
                        report if report.failed().is_none() => {
                            passes.push(((tree, check.commands.clone()), report))
                        }
                        _ if phase == Phase::Final => {}
                        _ => next.store(due.len(), Ordering::Relaxed),
                    }
                }
                anyhow::Ok(passes)
            });
        }
        self.results.extend(
            futures_util::future::try_join_all(working)
                .await?
                .into_iter()
                .flatten(),
        );
        Ok(())
    }
}
