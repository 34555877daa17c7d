//! The task graph: a SMALL plan with more fields.

mod fields;
mod mistake;
mod order;
mod read;
mod task;

pub use mistake::{Mistake, Mistakes};
pub use task::{HiddenCheck, Task, TaskOptions};

use crate::event::TaskSummary;
use std::{collections::HashMap, sync::Arc, time::Duration};

/// A JSON Schema of graphs, for editors.
pub const SCHEMA: &str = include_str!("schema.json");

/// A graph's settings and its tasks.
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
    options: Vec<TaskOptions>,
    allows_old_failures: bool,
}

/// What the graph allows its commands.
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

impl Graph {
    pub fn branch(&self) -> String {
        format!("smallcode/{}", self.name)
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub fn options(&self, id: &str) -> Option<&TaskOptions> {
        self.options.get(self.position(id)?)
    }

    /// Whether `check` may stay red, as long as no test that passed before now fails.
    pub fn allows_old_failures(&self) -> bool {
        self.allows_old_failures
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
