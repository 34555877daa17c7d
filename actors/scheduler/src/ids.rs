//! The ids of tasks and attempts within one run.

use std::ops::{Index, IndexMut, Range};

/// A task's position in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct TaskIndex(pub(crate) usize);

/// One attempt at one task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct AttemptId {
    pub(crate) task: TaskIndex,
    pub(crate) number: u32,
}

impl TaskIndex {
    pub(crate) fn attempt(self, number: u32) -> AttemptId {
        AttemptId { task: self, number }
    }

    /// Every attempt that the task could have.
    pub(crate) fn attempts(self) -> Range<AttemptId> {
        self.attempt(0)..Self(self.0 + 1).attempt(0)
    }
}

impl<T> Index<TaskIndex> for Vec<T> {
    type Output = T;

    fn index(&self, TaskIndex(at): TaskIndex) -> &T {
        &self[at]
    }
}

impl<T> IndexMut<TaskIndex> for Vec<T> {
    fn index_mut(&mut self, TaskIndex(at): TaskIndex) -> &mut T {
        &mut self[at]
    }
}
