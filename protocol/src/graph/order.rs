//! Orders and paths through the graph.

use super::Graph;
use crate::small::Status;

impl Graph {
    /// For each task, the positions of the tasks that need it.
    pub fn dependents(&self) -> Vec<Vec<usize>> {
        let mut dependents = vec![Vec::new(); self.needs.len()];
        for (task, needs) in self.needs.iter().enumerate() {
            needs.iter().for_each(|need| dependents[*need].push(task));
        }
        dependents
    }

    /// Dependencies first. Tasks on or behind a cycle are left out.
    pub fn order(&self) -> Vec<usize> {
        let dependents = self.dependents();
        let mut unmet: Vec<_> = self.needs.iter().map(Vec::len).collect();
        let mut order: Vec<_> = (0..unmet.len()).filter(|task| unmet[*task] == 0).collect();
        let mut next = 0;
        while let Some(&task) = order.get(next) {
            for &dependent in &dependents[task] {
                unmet[dependent] -= 1;
                if unmet[dependent] == 0 {
                    order.push(dependent);
                }
            }
            next += 1;
        }
        order
    }

    /// Cycles that share no task, each as the positions along it.
    pub(super) fn cycles(&self) -> Vec<Vec<usize>> {
        let mut tangled = vec![true; self.needs.len()];
        self.order()
            .into_iter()
            .for_each(|task| tangled[task] = false);
        let mut seen = vec![false; self.needs.len()];
        let mut cycles = Vec::new();
        for start in (0..tangled.len()).filter(|task| tangled[*task]) {
            let mut path = Vec::new();
            let mut at = Some(start);
            while let Some(task) = at.filter(|task| !seen[*task]) {
                seen[task] = true;
                path.push(task);
                at = self.needs[task].iter().copied().find(|need| tangled[*need]);
            }
            cycles.extend(
                path.iter()
                    .position(|task| Some(*task) == at)
                    .map(|from| path[from..].to_vec()),
            );
        }
        cycles
    }

    /// For each task, the weight of the heaviest path that starts at it.
    pub fn remaining(&self, weight: impl Fn(usize) -> u64) -> Vec<u64> {
        let mut remaining = vec![0; self.tasks.len()];
        for task in self.order().into_iter().rev() {
            remaining[task] += weight(task);
            for &need in &self.needs[task] {
                remaining[need] = remaining[need].max(remaining[task]);
            }
        }
        remaining
    }

    /// Which tasks a run covers: `only` and what they need (or all), less cancelled tasks.
    pub fn select(&self, only: &[usize]) -> Vec<bool> {
        let mut selected = vec![only.is_empty(); self.tasks.len()];
        only.iter().for_each(|task| selected[*task] = true);
        let order = self.order();
        for &task in order.iter().rev() {
            if selected[task] {
                self.needs[task]
                    .iter()
                    .for_each(|need| selected[*need] = true);
            }
        }
        for task in order {
            selected[task] &= self.tasks[task].status != Status::Cancelled;
        }
        selected
    }
}
