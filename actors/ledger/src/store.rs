//! All six files together: opening a workspace, and keeping it valid as events arrive.

use crate::artifact::{each_planned_task, parse, read};
use crate::inbox::Answer;
use crate::other_writers::{Version, patiently};
use crate::plan::{self, Template};
use crate::progress::Progress;
use crate::{Lock, handoff, inbox, seeds};
use anyhow::{Context, Result, bail};
use serde_json::Value;

use smallcode_protocol::event::{Event, Stamped};
use smallcode_protocol::layout::{Layout, if_found};
use smallcode_protocol::small::{self, Artifact, ProjectRules, Status, entry};
use smallcode_protocol::{board::Board, graph::Graph, naming::digest, yaml::Node};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// What the ledger is opened for. Holding the lock is part of it.
#[derive(Clone)]
pub struct LedgerConfig {
    pub layout: Layout,
    pub graph: Arc<Graph>,
    /// The graph's path from the repository's root.
    pub graph_file: String,
    pub lock: Arc<Lock>,
}

impl LedgerConfig {
    fn graph_is_plan(&self) -> bool {
        self.layout.root.join(&self.graph_file) == self.layout.artifact(Artifact::Plan)
    }
}

/// What the ledger knows at one moment.
#[derive(Clone)]
pub struct LedgerState {
    pub board: Board,
    pub rules: ProjectRules,
    /// The start of the SMALL run's replayId.
    pub run: String,
}

/// Writes a valid `.small/` for the graph, and runs nothing.
pub fn create_workspace(config: LedgerConfig) -> Result<()> {
    Store::open(config)?.0.close().map(drop)
}

/// The files of `.small/`, open for writing.
pub(crate) struct Store {
    config: LedgerConfig,
    progress: Progress,
    board: Board,
    rules: ProjectRules,
    replay_id: String,
    /// The human-owned files as they were found or seeded.
    seeds: [(Artifact, String); 2],
    plan: Template,
    plan_version: Option<Version>,
    fingerprints: Vec<String>,
    /// Tasks whose status an event has set since the ledger was opened.
    touched: HashSet<usize>,
    stale: bool,
    next_checkpoint: Instant,
}

fn read_json(layout: &Layout, artifact: Artifact) -> Result<Value> {
    let json = parse(artifact, &read(layout, artifact)?.unwrap_or_default())?.to_json();
    anyhow::ensure!(
        json.is_object() || json.is_null(),
        ".small/{} is not a mapping; mend it or restore it from git",
        artifact.file_name()
    );
    Ok(json)
}

/// Parses a file that only its owner may mend. What only the strict rules object to is a warning.
fn valid(artifact: Artifact, text: &str, warnings: &mut Vec<String>) -> Result<Node> {
    let root = parse(artifact, text)?;
    let problems = |strict| {
        small::check_artifact(artifact, &root, strict)
            .into_iter()
            .map(|problem| problem.to_string())
    };
    let errors: Vec<_> = problems(false).collect();
    if !errors.is_empty() {
        bail!("{}", errors.join("\n"));
    }
    warnings.extend(problems(true));
    Ok(root)
}

fn project_rules(
    intent: &str,
    constraints: &str,
    graph: &Graph,
    warnings: &mut Vec<String>,
) -> Result<ProjectRules> {
    let intent = valid(Artifact::Intent, intent, warnings)?;
    let constraints = valid(Artifact::Constraints, constraints, warnings)?;
    let mut project = ProjectRules::new(&intent, &constraints);
    // The placeholders tell a model nothing, and a small one is easily distracted.
    project.rules.retain(|rule| rule != seeds::DEFAULT_RULE);
    if project.intent == seeds::DEFAULT_INTENT {
        project.intent = graph.intent.clone().unwrap_or_default();
    }
    Ok(project)
}

/// The replayId that the workspace names, else the handoff's.
fn pinned_run(layout: &Layout) -> Result<Option<String>> {
    let workspace = read_json(layout, Artifact::Workspace)?;
    let handoff = read_json(layout, Artifact::Handoff)?;
    let is_id = |id: &&str| id.len() == 64 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    let named = [
        &workspace["run"]["replay_id"],
        &handoff["replayId"]["value"],
    ];
    Ok(named
        .into_iter()
        .filter_map(Value::as_str)
        .find(is_id)
        .map(str::to_owned))
}

impl Store {
    /// Reads everything before it writes anything. Also returns the events that opening recorded.
    pub(crate) fn open(config: LedgerConfig) -> Result<(Self, Vec<Stamped>)> {
        let layout = &config.layout;
        let graph = &config.graph;
        let mut warnings = Vec::new();
        let intent = read(layout, Artifact::Intent)?
            .unwrap_or_else(|| seeds::intent(graph.intent.as_deref().unwrap_or_default()));
        let constraints = read(layout, Artifact::Constraints)?.unwrap_or_else(seeds::constraints);
        let rules = project_rules(&intent, &constraints, graph, &mut warnings)?;
        let old_plan = read(layout, Artifact::Plan)?.unwrap_or_default();
        let plan_text = if config.graph_is_plan() {
            valid(Artifact::Plan, &old_plan, &mut warnings).map(|_| old_plan.clone())?
        } else {
            plan::mirror(&old_plan, graph, false)?
        };
        let pin = pinned_run(layout)?;

        let mut board = Board::default();
        let mut unreadable = None;
        // Runs whose entries name a task that the graph has dropped: going on with one would break S2.
        let mut outdated = HashSet::new();
        let is_dropped = |id: &str| !id.starts_with("meta/") && graph.position(id.trim()).is_none();
        let (progress, torn) = Progress::open(layout, &mut |node| {
            if node.text_of("task_id").is_some_and(is_dropped) {
                outdated.extend(node.text_of("replayId").map(str::to_owned));
            }
            match entry::decode(node) {
                Ok(stamped) => stamped
                    .iter()
                    .for_each(|stamped| board.apply(&stamped.event)),
                Err(error) => unreadable = Some(error),
            }
        })?;
        if let Some(error) = unreadable {
            bail!(".small/progress.small.yml, {error}");
        }
        each_planned_task(&old_plan, &mut |task| {
            if task.text_of("id").is_some_and(is_dropped) {
                outdated.extend(pin.clone());
            }
        })?;
        drop(old_plan);
        let plan = Template::new(&plan_text, graph)?;
        drop(plan_text);

        let mut store = Self {
            plan,
            plan_version: Version::of(&layout.artifact(Artifact::Plan))?,
            fingerprints: graph.tasks.iter().map(|task| task.fingerprint()).collect(),
            replay_id: pin.unwrap_or_default(),
            seeds: [
                (Artifact::Intent, intent),
                (Artifact::Constraints, constraints),
            ],
            touched: HashSet::new(),
            stale: true,
            next_checkpoint: Instant::now(),
            config,
            progress,
            board,
            rules,
        };
        if store.replay_id.is_empty() || outdated.contains(&store.replay_id) {
            let statuses = store.statuses();
            let [(_, intent), (_, constraints)] = &store.seeds;
            store.replay_id =
                small::replay_id(intent, &store.plan.fill(|task| statuses[task]), constraints);
            while outdated.contains(&store.replay_id) {
                store.replay_id = digest(&store.replay_id);
            }
        }
        store.checkpoint()?;
        let mut written = store.append(
            warnings
                .into_iter()
                .chain(torn)
                .map(|text| Event::Warning { text })
                .collect(),
            true,
        )?;
        written.extend(store.take_answers()?);
        Ok((store, written))
    }

    /// Takes a changed graph. The plan must name its tasks before any entry does.
    pub(crate) fn follow(&mut self, graph: Arc<Graph>) -> Result<()> {
        if Arc::ptr_eq(&graph, &self.config.graph) {
            return Ok(());
        }
        self.fingerprints = graph.tasks.iter().map(|task| task.fingerprint()).collect();
        self.config.graph = graph;
        let has_changed_tasks = !self.config.graph_is_plan();
        self.plan = self.reread_plan(has_changed_tasks)?;
        self.plan_version = Version::of(&self.config.layout.artifact(Artifact::Plan))?;
        self.checkpoint()
    }

    pub(crate) fn escalations(&self) -> u32 {
        self.board.escalations
    }

    pub(crate) fn snapshot(&self) -> LedgerState {
        LedgerState {
            board: self.board.clone(),
            rules: self.rules.clone(),
            run: self.replay_id[..12].to_owned(),
        }
    }

    pub(crate) fn append(&mut self, events: Vec<Event>, sync: bool) -> Result<Vec<Stamped>> {
        if events.is_empty() {
            return Ok(Vec::new());
        }
        let written = self.progress.append(events, &self.replay_id, sync)?;
        for Stamped { event, .. } in &written {
            self.board.apply(event);
            if event.status().is_some() {
                self.touched
                    .extend(event.task().and_then(|id| self.config.graph.position(id)));
                self.stale = true;
            }
        }
        Ok(written)
    }

    fn take_answers(&mut self) -> Result<Vec<Stamped>> {
        let mut written = Vec::new();
        for (path, answer) in inbox::waiting(&self.config.layout)? {
            let dropped = |why| {
                vec![Event::Warning {
                    text: format!("a file in .small-cache/inbox/ was dropped: {why}"),
                }]
            };
            let events = match answer {
                Err(error) => dropped(format!("it is not an answer: {error}")),
                Ok(Answer { task, .. }) if self.config.graph.position(&task).is_none() => dropped(
                    format!("it answers `{task}`, and the graph has no such task"),
                ),
                Ok(answer) if self.board.last_answer.as_ref() == Some(&answer.id) => Vec::new(),
                Ok(answer) => answer.events(&self.board),
            };
            written.extend(self.append(events, true)?);
            if_found(std::fs::remove_file(&path))
                .with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(written)
    }

    pub(crate) fn tick(&mut self) -> Result<Vec<Stamped>> {
        self.progress.reconcile()?;
        let answers = self.take_answers()?;
        // `git clean` may have removed it.
        self.stale |= !self.config.layout.artifact(Artifact::Plan).exists();
        if self.stale && Instant::now() >= self.next_checkpoint {
            self.checkpoint()?;
        }
        Ok(answers)
    }

    pub(crate) fn close(&mut self) -> Result<LedgerState> {
        self.progress.reconcile()?;
        self.checkpoint()?;
        Ok(self.snapshot())
    }

    fn statuses(&self) -> Vec<Status> {
        let status = |(at, task): (usize, &Arc<smallcode_protocol::graph::Task>)| {
            let record = self
                .board
                .tasks
                .get(&task.id)
                .filter(|record| record.fingerprint.as_ref() == Some(&self.fingerprints[at]));
            match task.status {
                Status::Cancelled => Status::Cancelled,
                // The plan is the only place that says so yet, and a crash must not lose it.
                Status::Completed if self.config.graph_is_plan() && !self.touched.contains(&at) => {
                    Status::Completed
                }
                _ => record.map_or(Status::Pending, |record| record.status),
            }
        };
        self.config
            .graph
            .tasks
            .iter()
            .enumerate()
            .map(status)
            .collect()
    }

    /// Brings every file but progress up to date, and puts back any that has gone.
    fn checkpoint(&mut self) -> Result<()> {
        let started = Instant::now();
        let LedgerConfig {
            layout,
            graph,
            graph_file,
            ..
        } = &self.config.clone();
        let write = |artifact: Artifact, text: &str| {
            layout
                .replace(&layout.artifact(artifact), text.as_bytes())
                .with_context(|| format!(".small/{}", artifact.file_name()))
        };
        for (artifact, text) in self
            .seeds
            .iter()
            .filter(|(artifact, _)| !layout.artifact(*artifact).exists())
        {
            write(*artifact, text)?;
        }
        self.progress.create_if_missing()?;
        let plan_path = layout.artifact(Artifact::Plan);
        if Version::of(&plan_path)? != self.plan_version {
            self.plan = self.reread_plan(false)?;
        }
        let statuses = self.statuses();
        write(Artifact::Plan, &self.plan.fill(|task| statuses[task]))?;
        self.plan_version = Version::of(&plan_path)?;
        let workspace = patiently(|| read_json(layout, Artifact::Workspace))?;
        if workspace["run"]["replay_id"] != self.replay_id {
            write(
                Artifact::Workspace,
                &handoff::pinned(&workspace, &self.replay_id),
            )?;
        }
        let earlier = patiently(|| read_json(layout, Artifact::Handoff))?;
        write(
            Artifact::Handoff,
            &handoff::handoff(
                &earlier,
                &self.replay_id,
                graph_file,
                graph,
                &statuses,
                &self.board,
            ),
        )?;
        // The plan's size grows with the graph, so the pause does too, and the cost per task stays level.
        let pause =
            (started.elapsed() * 20).min(Duration::from_micros(500) * statuses.len() as u32);
        self.stale = false;
        self.next_checkpoint = Instant::now() + pause;
        Ok(())
    }

    /// Takes in what another tool wrote to the plan, and adds any of our tasks that it lost.
    fn reread_plan(&self, has_changed_tasks: bool) -> Result<Template> {
        let LedgerConfig { layout, graph, .. } = &self.config;
        let text =
            || anyhow::Ok(read(layout, Artifact::Plan)?.filter(|text| !text.trim().is_empty()));
        let complete = |text: String| {
            let template = Template::new(&text, graph)?;
            if template.is_complete(graph) && !has_changed_tasks {
                return Ok(template);
            }
            Template::new(&plan::mirror(&text, graph, true)?, graph)
        };
        // A plan that stays empty was deleted, and is not being written.
        patiently(|| complete(text()?.context("the plan is being written")?))
            .or_else(|_| complete(text()?.unwrap_or_else(|| self.plan.fill(|_| Status::Pending))))
    }
}
