//! Does the jobs that a node is sent, within its bound on disk.

use super::exclusive;
use super::job::{CheckRun, Job, Outcome, Project};
use super::mirror::{Confinement, Mirror};
use crate::check::{Check, CheckContext};
use crate::hidden;
use crate::workspace::Workspace;
use anyhow::{Context, Result};
use serde_json::{Value, json};
use smallcode_blocking::blocking;
use smallcode_nodes::Broker;
use smallcode_protocol::layout::{disk_usage, if_found};
use smallcode_protocol::{event::Phase, graph::Task, naming::digest};
use smallcode_sandbox::Backend;
use smallcode_spans as spans;
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;
use tokio::sync::{Mutex, RwLock};

/// Each holds descriptors and watches.
const MIRRORS_KEPT_OPEN: usize = 16;
/// A file in a project's folder, whose time is that of its latest job.
const USED: &str = "used";
/// The git commands that say the same with no history.
const ABOUT_FILES: [&str; 6] = [
    "grep",
    "ls-files",
    "status",
    "check-ignore",
    "check-attr",
    "version",
];

/// What runs checks on a node.
pub struct NodeWorker {
    name: String,
    jobs: usize,
    confinement: Arc<Confinement>,
    /// By folder.
    mirrors: Mutex<HashMap<PathBuf, Arc<Mirror>>>,
    /// Jobs share it, and removing projects takes it alone.
    disk: RwLock<()>,
    log: fn(&str),
}

impl NodeWorker {
    /// It keeps everything in `folder`, and hides `credentials` from the commands.
    pub fn new(
        (name, jobs): (String, usize),
        folder: PathBuf,
        credentials: Option<PathBuf>,
        backend: Backend,
        log: fn(&str),
    ) -> Self {
        let confinement = Arc::new(Confinement {
            folder,
            credentials,
            backend,
        });
        Self {
            name,
            jobs,
            confinement,
            mirrors: Mutex::default(),
            disk: RwLock::default(),
            log,
        }
    }

    /// The job's outcome, as JSON.
    pub async fn work(&self, broker: &Broker, job: Value) -> String {
        let outcome = self.outcome(broker, job).await.unwrap_or_else(|error| {
            (self.log)(&format!("a job could not be done: {error:#}"));
            Outcome::Trouble(format!("{error:#}"))
        });
        json!(outcome).to_string()
    }

    async fn outcome(&self, broker: &Broker, job: Value) -> Result<Outcome> {
        let job: Job = serde_json::from_value(job)
            .context("it cannot be read; install the same version on both")?;
        let _disk = self.disk.read().await;
        let mirror = self.mirror(&job.project).await?;
        if let Some((position, error)) = mirror.receive(broker, &job.packs).await? {
            // A pack is uploaded only once a node has missed it.
            if !smallcode_nodes::is_absent(&error) {
                (self.log)(&format!("code could not be fetched: {error:#}"));
            }
            return Ok(Outcome::Lacks(position));
        }
        let mut loan = mirror.lend().await;
        let run = self.run(&loan.workspace, job).await?;
        loan.is_finished = true;
        let trace = git_trace(&loan.workspace)?;
        let asked = if_found(fs::read(&trace))?.unwrap_or_default();
        if_found(fs::remove_file(trace))?;
        Ok(if needs_history(&String::from_utf8_lossy(&asked)) {
            Outcome::NeedsHistory
        } else {
            Outcome::Ran(run)
        })
    }

    async fn mirror(&self, project: &Project) -> Result<Arc<Mirror>> {
        let folder = self
            .confinement
            .folder
            .join(&digest(json!(project).to_string())[..12]);
        let mut mirrors = self.mirrors.lock().await;
        if !mirrors.contains_key(&folder) {
            if mirrors.len() >= MIRRORS_KEPT_OPEN {
                mirrors.retain(|_, mirror| Arc::strong_count(mirror) > 1);
            }
            let opened = tokio::task::block_in_place(|| {
                Mirror::open(&folder, project, &self.confinement, self.jobs)
            });
            mirrors.insert(folder.clone(), Arc::new(opened?));
        }
        File::create(folder.join(USED))?.set_modified(SystemTime::now())?;
        Ok(mirrors[&folder].clone())
    }

    async fn run(&self, workspace: &Workspace, job: Job) -> Result<CheckRun> {
        let span = spans::node_job(&self.name, &job.traceparent);
        let commit = job.commit;
        workspace.start_at(commit).await?;
        let tree = workspace
            .git(move |git| git.tree_id(commit))
            .await?
            .to_string();
        if job.phase == Phase::Final {
            workspace.discard_setup(commit).await?;
        }
        let mut run = CheckRun {
            tree,
            failed_setup: workspace.set_up(commit).await?,
            commands: Vec::new(),
        };
        if run.failed_setup.is_some() {
            return Ok(run);
        }
        let has_hidden = !job.hidden.is_empty();
        let worktree = workspace.dirs()?.worktree;
        blocking(move || hidden::unbundle(&job.hidden, &worktree)).await?;
        let mut variables = job.variables;
        variables.push((
            "GIT_TRACE2".into(),
            git_trace(workspace)?.to_string_lossy().into_owned(),
        ));
        let check = Check {
            keeps_going: job.keeps_going,
            variables,
            ..Check::new(job.commands, None)
        };
        let task = Task {
            timeout: job.timeout,
            ..Task::default()
        };
        let context = CheckContext {
            task: Some(&task),
            phase: job.phase,
            commit,
            parent: &span,
        };
        let _turn = exclusive::take_turn(&job.exclusive).await?;
        let keep = |command| {
            run.commands.push(command);
            Ok(())
        };
        workspace.execute(&check, context, keep).await?;
        if has_hidden {
            workspace.restore(commit).await?;
        }
        Ok(run)
    }

    /// Removes the projects that were used longest ago, until the rest take at most `limit` bytes.
    pub async fn tidy(&self, limit: u64) -> Result<()> {
        let folder = self.confinement.folder.clone();
        let surplus = blocking(move || anyhow::Ok(surplus(projects_in(folder)?, limit))).await?;
        if surplus.is_empty() {
            return Ok(());
        }
        let _disk = self.disk.write().await;
        for folder in surplus {
            self.mirrors.lock().await.remove(&folder);
            (self.log)(&format!(
                "{} is removed, to stay within --disk",
                folder.display()
            ));
            blocking(move || smallcode_git::remove_folder(&folder)).await?;
        }
        Ok(())
    }
}

/// Where git notes each time that a check runs it.
fn git_trace(workspace: &Workspace) -> Result<PathBuf> {
    Ok(workspace.dirs()?.scratch.join("git-trace"))
}

fn needs_history(trace: &str) -> bool {
    let mut commands = trace
        .lines()
        .filter_map(|line| line.split_once(" cmd_name ")?.1.split(' ').next());
    commands.any(|command| !ABOUT_FILES.contains(&command))
}

/// Each project's folder, when it was last used, and its bytes.
fn projects_in(folder: PathBuf) -> Result<Vec<(Option<SystemTime>, u64, PathBuf)>> {
    let paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    let used = |project: &PathBuf| {
        project
            .join(USED)
            .metadata()
            .and_then(|found| found.modified())
            .ok()
    };
    Ok(paths
        .into_iter()
        .filter(|path| path.is_dir())
        .map(|path| (used(&path), disk_usage(&path), path))
        .collect())
}

fn surplus(mut projects: Vec<(Option<SystemTime>, u64, PathBuf)>, limit: u64) -> Vec<PathBuf> {
    projects.sort();
    let mut total: u64 = projects.iter().map(|(_, bytes, _)| bytes).sum();
    let oldest = projects.into_iter().map_while(|(_, bytes, folder)| {
        let is_over = total > limit;
        total -= bytes;
        is_over.then_some(folder)
    });
    oldest.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn the_projects_used_longest_ago_go_until_the_rest_fit() {
        let project = |name: &str, second| {
            (
                Some(SystemTime::UNIX_EPOCH + Duration::from_secs(second)),
                10,
                name.into(),
            )
        };
        let projects = || vec![project("new", 3), project("old", 1), project("middle", 2)];
        assert!(surplus(projects(), 30).is_empty());
        assert_eq!(
            surplus(projects(), 15),
            ["old", "middle"].map(PathBuf::from)
        );
    }
}
