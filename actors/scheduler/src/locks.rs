//! Tasks that share files or an `exclusive` name take turns.

use crate::ids::TaskIndex;
use smallcode_protocol::graph::Task;
use smallcode_protocol::pattern::Pattern;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};

/// A ready task: its priority, then how often it has been tried, then its place in the graph.
pub(crate) type Ticket = (u64, Reverse<u32>, Reverse<TaskIndex>);

/// Something that only one task may hold.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Resource {
    Files(String),
    Name(String),
}

/// What a task holds, each glob with its pattern.
type Claims = Vec<(Resource, Option<Pattern>)>;

/// Whoever waits is queued behind one resource, and woken one at a time, so a long queue is never scanned.
#[derive(Default)]
pub(crate) struct ResourceLocks {
    held: BTreeMap<TaskIndex, Claims>,
    queues: HashMap<Resource, BinaryHeap<Ticket>>,
    woken_for: HashMap<TaskIndex, Resource>,
}

fn claims(task: &Task) -> Claims {
    let files = task
        .files
        .iter()
        .flatten()
        .map(|glob| (Resource::Files(glob.clone()), Pattern::new(glob).ok()));
    files
        .chain(
            task.exclusive
                .iter()
                .map(|name| (Resource::Name(name.clone()), None)),
        )
        .collect()
}

impl ResourceLocks {
    /// Whether the task now holds what it needs. If not, it comes back through `woken` later.
    pub(crate) fn take(&mut self, ticket: Ticket, task: &Task, woken: &mut Vec<Ticket>) -> bool {
        let (_, _, Reverse(at)) = ticket;
        let wanted = claims(task);
        let clashes = |(held, pattern): &&(Resource, Option<Pattern>)| {
            wanted.iter().any(|(ours, glob)| {
                ours == held
                    || glob
                        .as_ref()
                        .zip(pattern.as_ref())
                        .is_some_and(|(ours, theirs)| ours.overlaps(theirs))
            })
        };
        let obstacle = self
            .held
            .values()
            .flatten()
            .find(clashes)
            .map(|(resource, _)| resource.clone());
        match &obstacle {
            Some(resource) => self
                .queues
                .entry(resource.clone())
                .or_default()
                .push(ticket),
            None if wanted.is_empty() => {}
            None => drop(self.held.insert(at, wanted)),
        }
        self.pass_on(at, woken);
        obstacle.is_none()
    }

    pub(crate) fn release(&mut self, task: TaskIndex, woken: &mut Vec<Ticket>) {
        for (resource, _) in self.held.remove(&task).into_iter().flatten() {
            self.wake(resource, woken);
        }
    }

    /// A task that was woken for a resource, and did not take it, wakes the next.
    pub(crate) fn pass_on(&mut self, task: TaskIndex, woken: &mut Vec<Ticket>) {
        let is_free = |resource: &Resource| {
            !self
                .held
                .values()
                .flatten()
                .any(|(held, _)| held == resource)
        };
        if let Some(resource) = self.woken_for.remove(&task).filter(is_free) {
            self.wake(resource, woken);
        }
    }

    /// For when every ready task is about to be queued anew.
    pub(crate) fn forget_waiting(&mut self) {
        self.queues.clear();
        self.woken_for.clear();
    }

    fn wake(&mut self, resource: Resource, woken: &mut Vec<Ticket>) {
        if let Some(ticket) = self.queues.get_mut(&resource).and_then(BinaryHeap::pop) {
            self.woken_for.insert(ticket.2.0, resource);
            woken.push(ticket);
        }
    }
}
