//! The nodes that an orchestrator knows, and which of them takes which job.

use crate::messages::{ANNOUNCE_EVERY, Announcement, FORMAT};
use smallcode_protocol::text::one_line;
use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

/// Three announcements have been missed.
const SILENCE: Duration = Duration::from_secs(3 * ANNOUNCE_EVERY.as_secs() + 1);
const MAX_NODES: usize = 4096;
const MAX_JOBS: usize = 1024;

/// One process that runs checks.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub id: String,
    pub name: String,
    pub jobs: usize,
}

/// Which nodes a job may go to.
#[derive(Clone, Default)]
pub struct Wish {
    among: Option<HashSet<String>>,
}

/// A place in the queue for a slot. The least is served first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

/// What a ticket gets now.
#[derive(Debug, PartialEq)]
pub(crate) enum Turn {
    Take(Node),
    Wait,
    NoNode,
}

/// What is known of one node.
struct Member {
    node: Node,
    /// `None` since it was lost, or while it drains.
    heard: Option<Instant>,
    is_set_aside: bool,
    ours: usize,
    load: usize,
}

/// The nodes of one pool, and the jobs that wait for them.
#[derive(Default)]
pub(crate) struct Roster {
    pool: String,
    members: BTreeMap<String, Member>,
    waiting: BTreeMap<Ticket, Wish>,
    tickets: u64,
    /// What the user has not been told yet.
    pub(crate) news: Vec<String>,
}

impl Wish {
    pub fn among(ids: HashSet<String>) -> Self {
        Self { among: Some(ids) }
    }

    fn fits(&self, member: &Member) -> bool {
        member.is_usable()
            && self
                .among
                .as_ref()
                .is_none_or(|ids| ids.contains(&member.node.id))
    }
}

impl Member {
    fn is_usable(&self) -> bool {
        self.heard.is_some() && !self.is_set_aside
    }
}

impl Roster {
    pub(crate) fn new(pool: String) -> Self {
        Self {
            pool,
            ..Self::default()
        }
    }

    pub(crate) fn hear(&mut self, said: Announcement, now: Instant) {
        // An id becomes part of a subject.
        if !said.id.bytes().all(|byte| byte.is_ascii_alphanumeric()) || said.id.is_empty() {
            return;
        }
        if !self.members.contains_key(&said.id) && self.members.len() < MAX_NODES {
            self.admit(&said);
        }
        if let Some(member) = self.members.get_mut(&said.id) {
            member.heard = (!said.is_draining).then_some(now);
            member.load = said.load;
        }
    }

    fn admit(&mut self, said: &Announcement) {
        let mut name = one_line(&said.name, 60);
        if self.nodes().any(|node| node.name == name) {
            name = format!("{name}-{:.4}", said.id);
        }
        let mismatch = if said.format != FORMAT {
            Some(format!(
                "it speaks format {}, and this run {FORMAT}; install the same version on both",
                said.format
            ))
        } else if said.pool != self.pool {
            let theirs = one_line(&said.pool, 60);
            Some(format!(
                "its pool is {theirs}, and this run's is {}; SMALLCODE_NATS_POOL sets that",
                self.pool
            ))
        } else {
            None
        };
        self.news.extend(
            mismatch
                .iter()
                .map(|why| format!("node {name} is not used: {why}")),
        );
        let node = Node {
            id: said.id.clone(),
            name,
            jobs: said.jobs.clamp(1, MAX_JOBS),
        };
        let member = Member {
            node,
            heard: None,
            is_set_aside: mismatch.is_some(),
            ours: 0,
            load: 0,
        };
        self.members.insert(said.id.clone(), member);
    }

    pub(crate) fn expire(&mut self, now: Instant) {
        let is_silent = |member: &&Member| member.heard.is_some_and(|heard| now - heard > SILENCE);
        let silent: Vec<_> = self
            .members
            .values()
            .filter(is_silent)
            .map(|member| member.node.id.clone())
            .collect();
        silent.iter().for_each(|id| self.lose(id));
    }

    /// It gets no job until it is heard again.
    pub(crate) fn lose(&mut self, id: &str) {
        if let Some(member) = self.members.get_mut(id) {
            if member.is_usable() && self.news.len() < MAX_NODES {
                self.news.push(format!(
                    "node {} is lost, and its checks run elsewhere",
                    member.node.name
                ));
            }
            member.heard = None;
        }
    }

    pub(crate) fn set_aside(&mut self, id: &str, why: &str) {
        if let Some(member) = self
            .members
            .get_mut(id)
            .filter(|member| !member.is_set_aside)
        {
            member.is_set_aside = true;
            self.news.push(format!(
                "node {} is set aside until it is restarted: {why}",
                member.node.name
            ));
        }
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.members
            .values()
            .filter(|member| member.is_usable())
            .map(|member| &member.node)
    }

    pub(crate) fn slots(&self) -> usize {
        self.nodes().map(|node| node.jobs).sum()
    }

    pub(crate) fn load(&self) -> f64 {
        let running: usize = self.members.values().map(|member| member.ours).sum();
        (running + self.waiting.len()) as f64 / self.slots().max(1) as f64
    }

    pub(crate) fn join_queue(&mut self, wish: Wish) -> Ticket {
        self.tickets += 1;
        let ticket = Ticket(self.tickets);
        self.waiting.insert(ticket, wish);
        ticket
    }

    pub(crate) fn leave_queue(&mut self, ticket: Ticket) {
        self.waiting.remove(&ticket);
    }

    /// A free slot goes to the first ticket that it suits.
    pub(crate) fn turn(&mut self, ticket: Ticket) -> Turn {
        let Some(wish) = self.waiting.get(&ticket) else {
            return Turn::NoNode;
        };
        if !self.members.values().any(|member| wish.fits(member)) {
            return Turn::NoNode;
        }
        let is_ours = |member: &&mut Member| {
            member.ours < member.node.jobs
                && wish.fits(member)
                && !self
                    .waiting
                    .range(..ticket)
                    .any(|(_, earlier)| earlier.fits(member))
        };
        let share =
            |count: usize, member: &Member| count.saturating_mul(MAX_JOBS) / member.node.jobs;
        let free = self.members.values_mut().filter(is_ours);
        let Some(member) =
            free.min_by_key(|member| (share(member.ours, member), share(member.load, member)))
        else {
            return Turn::Wait;
        };
        member.ours += 1;
        self.waiting.remove(&ticket);
        Turn::Take(member.node.clone())
    }

    pub(crate) fn give_back(&mut self, id: &str) {
        if let Some(member) = self.members.get_mut(id) {
            member.ours -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn announcement(id: &str) -> Announcement {
        let (id, name, pool) = (id.into(), "box".into(), "ours".into());
        Announcement {
            format: FORMAT,
            id,
            name,
            pool,
            jobs: 1,
            load: 0,
            is_draining: false,
        }
    }

    fn taken(turn: Turn) -> String {
        let Turn::Take(node) = turn else {
            panic!("{turn:?}")
        };
        node.id
    }

    #[test]
    fn a_slot_goes_to_the_first_job_that_it_suits() {
        let mut roster = Roster::new("ours".into());
        roster.hear(announcement("a"), Instant::now());
        let choosy = roster.join_queue(Wish::among(["b".into()].into()));
        assert_eq!(roster.turn(choosy), Turn::NoNode);
        let [first, second] = [(); 2].map(|()| roster.join_queue(Wish::default()));
        assert_eq!(roster.turn(second), Turn::Wait);
        assert_eq!(taken(roster.turn(first)), "a");
        assert_eq!(roster.turn(second), Turn::Wait);
        roster.give_back("a");
        assert_eq!(taken(roster.turn(second)), "a");
    }

    #[test]
    fn the_load_counts_jobs_that_run_and_jobs_that_wait() {
        let mut roster = Roster::new("ours".into());
        roster.hear(announcement("a"), Instant::now());
        roster.hear(announcement("b"), Instant::now());
        let [first, ..] = [(); 3].map(|()| roster.join_queue(Wish::default()));
        let node = taken(roster.turn(first));
        assert_eq!(roster.load(), 1.5);
        roster.give_back(&node);
        assert_eq!(roster.load(), 1.0);
    }

    #[test]
    fn nodes_that_are_silent_draining_or_of_another_kind_get_no_job() {
        let (mut roster, start) = (Roster::new("ours".into()), Instant::now());
        roster.hear(announcement("silent"), start);
        let later = start + SILENCE * 2;
        roster.hear(announcement("good"), later);
        roster.hear(
            Announcement {
                is_draining: true,
                ..announcement("draining")
            },
            later,
        );
        roster.hear(
            Announcement {
                pool: "theirs".into(),
                ..announcement("mac")
            },
            later,
        );
        roster.hear(
            Announcement {
                format: FORMAT + 1,
                ..announcement("newer")
            },
            later,
        );
        roster.hear(announcement("a.>"), later);
        roster.expire(later);
        assert_eq!(
            roster.nodes().map(|node| &*node.name).collect::<Vec<_>>(),
            ["box-good"]
        );
        assert_eq!(roster.news.len(), 3, "{:?}", roster.news);
    }
}
