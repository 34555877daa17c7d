//! The task graph: a SMALL plan with more fields.

mod chore;
pub mod edit;
mod fields;
mod mistake;

mod order;
mod placeholders;
mod read;
mod reload;
mod task;

pub(crate) use chore::item_id;
pub use mistake::{Mistake, Mistakes};
pub use task::{HiddenCheck, ItemSource, Task};

use crate::{event::TaskSummary, small::Status};
use std::{collections::HashMap, sync::Arc, time::Duration};

const MAX_TASKS: usize = 50_000;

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

    allows_old_failures: bool,
    is_plan: bool,
}

/// What the graph allows its commands.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Sandbox {
    /// Unless the graph says, `setup` and checks have the network, and a model's shell does not.
    pub network: Option<bool>,
    pub readable: Vec<String>,
    pub writable: Vec<String>,
    /// Secret-looking variables that commands may see.
    pub env: Vec<String>,
}

impl Sandbox {
    /// Each setting that reaches beyond what a command may do anyway, in words.
    pub fn openings(&self) -> Vec<String> {
        let lists = [
            ("readable", &self.readable),
            ("writable", &self.writable),
            ("env", &self.env),
        ];
        let listed = lists
            .into_iter()
            .flat_map(|(name, list)| list.iter().map(move |one| format!("sandbox.{name}: {one}")));
        listed
            .chain((self.network == Some(true)).then(|| "sandbox.network: true".into()))
            .collect()
    }
}

impl Graph {
    pub fn branch(&self) -> String {
        format!("smallcode/{}", self.name)
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub fn task(&self, id: &str) -> Option<&Arc<Task>> {
        self.tasks.get(self.position(id)?)
    }

    /// Whether `check` may stay red, as long as no test that passed before now fails.
    pub fn allows_old_failures(&self) -> bool {
        self.allows_old_failures
    }

    /// Whether it was read from a SMALL plan, in which the ledger writes the statuses.
    pub fn is_plan(&self) -> bool {
        self.is_plan
    }

    /// Adds the task, or puts it in the place of the one with its id.
    fn put(&mut self, task: Task) {
        match self.position(&task.id) {
            Some(at) => self.tasks[at] = Arc::new(task),
            None => {
                self.positions.insert(task.id.clone(), self.tasks.len());
                self.tasks.push(Arc::new(task));
            }
        }
    }

    /// Works `needs` out again. A chore needs its items too.
    fn link(&mut self) {
        let declared = |task: &Arc<Task>| {
            task.dependencies
                .iter()
                .filter_map(|id| self.position(id))
                .collect()
        };
        let mut needs: Vec<Vec<_>> = self.tasks.iter().map(declared).collect();
        for (at, task) in self
            .tasks
            .iter()
            .enumerate()
            .filter(|(_, task)| task.status != Status::Cancelled)
        {
            if let Some(chore) = self
                .chore_of(&task.id)
                .and_then(|chore| self.position(chore))
            {
                needs[chore].push(at);
            }
        }
        for list in &mut needs {
            list.sort_unstable();
            list.dedup();
        }
        self.needs = needs;
    }

    /// Where the task's items come from, if it is a chore.
    pub fn chore(&self, id: &str) -> Option<&ItemSource> {
        self.task(id)?.each.as_deref()
    }

    /// The chore's id, if the task is an item.
    pub fn chore_of(&self, id: &str) -> Option<&str> {
        Some(&self.task(id)?.item.as_ref()?.chore)
    }

    pub fn summaries(&self) -> Vec<TaskSummary> {
        let summary = |task: &Arc<Task>| TaskSummary {
            id: task.id.clone(),
            title: task.title.clone(),
            needs: task.dependencies.clone(),
            is_chore: task.each.is_some(),
        };
        self.tasks.iter().map(summary).collect()
    }
}
