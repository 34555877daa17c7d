//! The task graph: a SMALL plan with more fields.

mod fields;
mod order;
mod read;

pub use read::{Mistake, Mistakes};

use crate::{event::TaskSummary, naming::digest, naming::slug, small::Status};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::{collections::HashMap, sync::Arc, time::Duration};

/// A JSON Schema of graphs, for editors.
pub const SCHEMA: &str = include_str!("schema.json");

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub name: String,
    pub intent: Option<String>,
    pub setup: Vec<String>,
    pub check: Vec<String>,
    pub cache: Vec<String>,
    pub sandbox: Sandbox,
    /// The limit on `setup` and `check`, from `defaults`.
    pub timeout: Duration,
    pub tasks: Vec<Arc<Task>>,
    /// For each task, the positions of its dependencies.
    pub needs: Vec<Vec<usize>>,
    pub warnings: Vec<Mistake>,
    positions: HashMap<String, usize>,
    /// For each task, its `read`.
    reads: Vec<Vec<String>>,
}

#[derive(Clone, Debug)]
pub struct Sandbox {
    pub network: bool,
    pub writable: Vec<String>,
    /// Secret-looking variables that commands may see.
    pub env: Vec<String>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self { network: true, writable: Vec::new(), env: Vec::new() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub title: String,
    pub description: Option<String>,
    pub steps: Vec<String>,
    pub acceptance: Vec<String>,
    pub dependencies: Vec<String>,
    /// `None` allows every file; an empty list allows none.
    pub files: Option<Vec<String>>,
    pub protect: Vec<String>,
    pub verify: Vec<String>,
    pub run: Vec<String>,
    pub model: Option<String>,
    pub tier: Option<String>,
    pub skill: Option<String>,
    pub exclusive: Vec<String>,
    pub race: Option<u32>,
    pub attempts: u32,
    pub timeout: Duration,
    pub recheck: bool,
    pub status: Status,
}

impl Default for Task {
    fn default() -> Self {
        Self {
            id: String::new(),
            title: String::new(),
            description: None,
            steps: Vec::new(),
            acceptance: Vec::new(),
            dependencies: Vec::new(),
            files: None,
            protect: Vec::new(),
            verify: Vec::new(),
            run: Vec::new(),
            model: None,
            tier: None,
            skill: None,
            exclusive: Vec::new(),
            race: None,
            attempts: 3,
            timeout: Duration::from_secs(20 * 60),
            recheck: true,
            status: Status::Pending,
        }
    }
}

impl Task {
    /// What makes this the same task as in an earlier run. It is stored, so its recipe must never change.
    pub fn fingerprint(&self) -> String {
        let fields =
            json!([self.title, self.description, self.steps, self.acceptance, self.run, self.files, self.verify]);
        digest(fields.to_string())[..16].to_owned()
    }

    pub fn needs_model(&self) -> bool {
        self.run.is_empty()
    }

    pub fn brainstorms(&self) -> bool {
        self.needs_model() && self.skill.as_deref() == Some("brainstorming")
    }

    pub fn debugs(&self) -> bool {
        self.needs_model() && self.skill.as_deref() == Some("debugging")
    }

    /// The script that a debugging task without `verify` must add.
    pub fn reproduction_script(&self) -> Option<String> {
        (self.debugs() && self.verify.is_empty()).then(|| format!("tests/reproduce-{}.sh", slug(&self.id)))
    }

    /// The commands that prove the task.
    pub fn checks(&self) -> Vec<String> {
        self.reproduction_script().map_or_else(|| self.verify.clone(), |script| vec![format!("bash -e {script}")])
    }
}

impl Graph {
    pub fn branch(&self) -> String {
        format!("smallcode/{}", self.name)
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// The globs of the files that the task's model is shown.
    pub fn files_to_read(&self, id: &str) -> &[String] {
        self.position(id).and_then(|at| self.reads.get(at)).map_or(&[], Vec::as_slice)
    }

    pub fn cards(&self) -> Vec<TaskSummary> {
        let card = |task: &Arc<Task>| TaskSummary {
            id: task.id.clone(),
            title: task.title.clone(),
            needs: task.dependencies.clone(),
        };
        self.tasks.iter().map(card).collect()
    }
}
