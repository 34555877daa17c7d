//! The changes that a graph may undergo while it is being run.

use super::{Graph, MAX_TASKS, Task};
use crate::small::Status;
use std::collections::BTreeSet;

impl Graph {
    /// The newer graph's tasks in this one's positions. Those that it lacks stay, cancelled.
    pub fn followed_by(&self, newer: &Self) -> Result<Self, String> {
        if let Some(setting) = self.changed_setting(newer) {
            return Err(format!(
                "{setting} cannot change during a run; `smallcode-orch stop` it, and run `up` again"
            ));
        }
        let mut graph = self.clone();
        for task in self
            .tasks
            .iter()
            .filter(|task| newer.position(&task.id).is_none())
        {
            let item = task.item.as_ref().and_then(|item| newer.item_task(item));
            graph.put(item.unwrap_or_else(|| cancelled(task)));
        }
        for task in &newer.tasks {
            graph.put(Task::clone(task));
        }
        if graph.tasks.len() > MAX_TASKS {
            return Err(format!(
                "with their items, the tasks are over the limit of {MAX_TASKS}; split the graph"
            ));
        }
        graph.link();
        Ok(graph)
    }

    /// What worktrees and the sandbox were set up for.
    fn changed_setting(&self, newer: &Self) -> Option<&'static str> {
        let hidden_files = |graph: &Self| -> BTreeSet<String> {
            graph
                .tasks
                .iter()
                .flat_map(|task| &task.hidden)
                .flat_map(|hidden| hidden.files.clone())
                .collect()
        };
        let changes = [
            ("`name`", self.name != newer.name),
            ("`setup`", self.setup != newer.setup),
            ("`check`", self.check != newer.check),
            (
                "`old_failures`",
                self.allows_old_failures != newer.allows_old_failures,
            ),
            ("`cache`", self.cache != newer.cache),
            ("`sandbox`", self.sandbox != newer.sandbox),
            (
                "`hidden.files`",
                !hidden_files(newer).is_subset(&hidden_files(self)),
            ),
        ];
        changes
            .into_iter()
            .find(|(_, has_changed)| *has_changed)
            .map(|(setting, _)| setting)
    }

    /// Gives a task that the graph has lost a place in it, so that the ledger can still speak of it.
    pub fn keep_cancelled(&mut self, id: &str) {
        if self.position(id).is_none() {
            self.put(cancelled(&Task {
                id: id.into(),
                title: id.into(),
                ..Task::default()
            }));
            self.link();
        }
    }

    /// Takes back a `status` that the ledger wrote into a plan, and the user did not.
    pub fn reopen(&mut self, id: &str) {
        if let Some(at) = self.position(id) {
            self.put(Task {
                status: Status::Pending,
                ..Task::clone(&self.tasks[at])
            });
        }
    }
}

fn cancelled(task: &Task) -> Task {
    Task {
        status: Status::Cancelled,
        dependencies: Vec::new(),
        hidden: None,
        each: None,
        item: None,
        ..task.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tasks_keep_their_positions_and_settings_cannot_change() {
        let graph = |text: &str| Graph::parse("g", text).unwrap();
        let old = graph("- {id: a, title: T}\n- {id: b, title: T, needs: a}");
        let new = old
            .followed_by(&graph("- {id: c, title: T}\n- {id: b, title: U, needs: c}"))
            .unwrap();
        let tasks: Vec<_> = new
            .tasks
            .iter()
            .map(|task| (task.id.as_str(), task.status))
            .collect();
        assert_eq!(
            tasks,
            [
                ("a", Status::Cancelled),
                ("b", Status::Pending),
                ("c", Status::Pending)
            ]
        );
        assert_eq!(
            (new.tasks[1].title.as_str(), &new.needs[1][..]),
            ("U", &[2][..])
        );
        assert!(
            old.followed_by(&graph("check: make\ntasks: [{id: a, title: T}]"))
                .unwrap_err()
                .contains("`check`")
        );
    }
}
