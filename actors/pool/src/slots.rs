//! Who gets which slot next. Plain state: no clock, no network.

use crate::routing::Choice;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

/// Below this many seconds a call, differences between servers are noise.
const NOTICEABLE_COST: f64 = 0.05;
/// A task holds out for a faster server for at most the time of this many calls on the slow one.
const PATIENCE_IN_CALLS: f64 = 8.0;

/// Tells a pool's sessions apart.
pub(crate) type SessionId = u64;

/// Whether a server can be asked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Health {
    /// Not heard from yet, and worth waiting for.
    Starting,
    Up,
    Down(Instant),
    /// Its command keeps failing.
    GivenUp,
}

/// A server's slots and who holds them.
pub(crate) struct Server {
    pub(crate) health: Health,
    pub(crate) slots: usize,
    pub(crate) holders: BTreeMap<usize, SessionId>,
    /// The model that it served last.
    loaded: Option<String>,
}

/// A model, as far as slots are concerned.
pub(crate) struct Member {
    pub(crate) server: usize,
    pub(crate) model: String,
    /// Seconds per call, over the share of attempts that pass.
    pub(crate) cost: Option<f64>,
}

/// A session's request for a slot.
#[derive(Clone, Debug)]
pub(crate) struct Want {
    pub(crate) session: SessionId,
    pub(crate) choices: Vec<Choice>,
    pub(crate) priority: u64,
    /// How often each server has failed this request.
    pub(crate) failures: HashMap<usize, u32>,
    pub(crate) since: Instant,
}

/// A slot on one of these members is kept from less urgent tasks.
pub(crate) struct Reservation {
    pub(crate) priority: u64,
    pub(crate) members: Vec<usize>,
}

/// What a waiting session is told.
#[derive(Debug, PartialEq)]
pub(crate) enum Decision {
    Granted {
        member: usize,
        slot: usize,
    },
    /// Every server that could answer stayed down.
    Away(Vec<usize>),
}

/// Who holds which slot, and who waits for one.
#[derive(Default)]
pub(crate) struct Slots {
    pub(crate) servers: Vec<Server>,
    pub(crate) members: Vec<Member>,
    /// Ready tasks that have not asked for a slot yet.
    pub(crate) backlog: usize,
    waiting: Vec<Want>,
    pub(crate) reserved: Vec<Reservation>,
    /// The member and slot of each conversation, also while it has stood up for a check.
    homes: HashMap<SessionId, (usize, usize)>,
}

impl Slots {
    pub(crate) fn new(servers: usize, members: Vec<Member>) -> Self {
        let server = |_| Server {
            health: Health::Starting,
            slots: 1,
            holders: BTreeMap::new(),
            loaded: None,
        };
        Self {
            servers: (0..servers).map(server).collect(),
            members,
            ..Self::default()
        }
    }

    pub(crate) fn want(&mut self, want: Want) {
        self.release(want.session);
        let is_home = |(member, _): &(usize, usize)| {
            want.choices.iter().any(|choice| choice.member == *member)
        };
        if !self.homes.get(&want.session).is_some_and(is_home) {
            self.homes.remove(&want.session);
        }
        self.waiting.push(want);
        // A conversation under way has a warm cache, and a worktree that others are waiting for.
        self.waiting.sort_by_key(|want| {
            (
                !self.homes.contains_key(&want.session),
                Reverse(want.priority),
            )
        });
    }

    /// Frees the slot, and remembers where the conversation was.
    pub(crate) fn release(&mut self, session: SessionId) {
        self.waiting.retain(|want| want.session != session);
        if let Some((member, _)) = self.homes.get(&session) {
            self.servers[self.members[*member].server]
                .holders
                .retain(|_, holder| *holder != session);
        }
    }

    /// Whether all the free slots of `acceptable` are kept for more urgent tasks.
    fn gives_way(&self, want: &Want, offered: usize, acceptable: &[usize]) -> bool {
        let ahead = self
            .reserved
            .iter()
            .filter(|kept| kept.priority > want.priority && kept.members.contains(&offered));
        let with_room = acceptable.iter().filter(|member| self.has_room(**member));
        let servers = BTreeSet::from_iter(with_room.map(|member| self.members[*member].server));
        let free = servers
            .into_iter()
            .map(|server| self.servers[server].slots - self.servers[server].holders.len());
        !self.homes.contains_key(&want.session) && free.sum::<usize>() <= ahead.count()
    }

    pub(crate) fn leave(&mut self, session: SessionId) {
        self.release(session);
        self.homes.remove(&session);
    }

    fn server_of(&self, member: usize) -> &Server {
        &self.servers[self.members[member].server]
    }

    /// The members that the want will take now: of those that are not down, the best.
    fn acceptable(&self, want: &Want) -> Vec<usize> {
        let home = self.homes.get(&want.session).map(|(member, _)| *member);
        let key = |choice: &Choice| {
            let failures = want
                .failures
                .get(&self.members[choice.member].server)
                .copied()
                .unwrap_or(0);
            (failures, home != Some(choice.member), choice.rank)
        };
        let alive = want.choices.iter().filter(|choice| {
            matches!(
                self.server_of(choice.member).health,
                Health::Up | Health::Starting
            )
        });
        let best = alive.clone().map(key).min();
        alive
            .filter(|choice| Some(key(choice)) == best)
            .map(|choice| choice.member)
            .collect()
    }

    fn is_loaded(&self, member: usize) -> bool {
        self.server_of(member)
            .loaded
            .as_ref()
            .is_none_or(|loaded| *loaded == self.members[member].model)
    }

    /// A server finishes one model's work before it loads another.
    fn has_room(&self, member: usize) -> bool {
        let server = self.server_of(member);
        let needs_loaded = |other: usize| {
            self.members[other].server == self.members[member].server && self.is_loaded(other)
        };
        server.health == Health::Up
            && server.holders.len() < server.slots
            && (self.is_loaded(member)
                || !(self.homes.values().any(|(home, _)| needs_loaded(*home))
                    || self
                        .waiting
                        .iter()
                        .any(|want| self.acceptable(want).into_iter().any(needs_loaded))))
    }

    /// Whether a faster member would finish this want sooner, even after the `ahead` that it must serve first.
    fn holds_out(
        &self,
        want: &Want,
        offered: usize,
        others: &[usize],
        ahead: usize,
        now: Instant,
    ) -> bool {
        let Some(slow) = self.members[offered]
            .cost
            .filter(|cost| *cost > NOTICEABLE_COST)
        else {
            return false;
        };
        let sooner = |other: &usize| {
            let server = self.server_of(*other);
            let turns = (ahead / server.slots + 2) as f64;
            server.health == Health::Up
                && self.members[*other]
                    .cost
                    .is_some_and(|fast| turns * fast < slow)
        };
        (now - want.since).as_secs_f64() < slow * PATIENCE_IN_CALLS && others.iter().any(sooner)
    }

    fn decide_one(&mut self, at: usize, now: Instant, wait: Duration) -> Option<Decision> {
        let want = &self.waiting[at];
        let acceptable = self.acceptable(want);
        if acceptable.is_empty() {
            let is_lost = |choice: &Choice| match self.server_of(choice.member).health {
                Health::Down(since) => now.saturating_duration_since(since) >= wait,
                _ => true,
            };
            let servers = want
                .choices
                .iter()
                .map(|choice| self.members[choice.member].server);
            return want
                .choices
                .iter()
                .all(is_lost)
                .then(|| Decision::Away(servers.collect()));
        }
        let appeal = |member: &usize| {
            // Costs within a factor of two count as equal, so that like servers share the work.
            let cost = self.members[*member]
                .cost
                .unwrap_or(0.0)
                .max(NOTICEABLE_COST)
                .log2()
                .floor() as i32;
            (
                !self.is_loaded(*member),
                cost,
                self.server_of(*member).holders.len(),
            )
        };
        let member = acceptable
            .iter()
            .copied()
            .filter(|member| self.has_room(*member))
            .min_by_key(appeal)?;
        let ahead = if at + 1 == self.waiting.len() {
            at + self.backlog
        } else {
            at
        };
        if self.gives_way(want, member, &acceptable)
            || self.holds_out(want, member, &acceptable, ahead, now)
        {
            return None;
        }
        let before = self.homes.get(&want.session).map(|(_, slot)| *slot);
        let server = &mut self.servers[self.members[member].server];
        let slot = before
            .into_iter()
            .chain(0..)
            .find(|slot| *slot < server.slots && !server.holders.contains_key(slot))?;
        server.holders.insert(slot, want.session);
        server.loaded = Some(self.members[member].model.clone());
        self.homes.insert(want.session, (member, slot));
        Some(Decision::Granted { member, slot })
    }

    /// Settles every want that can be settled. `wait` is how long a server may stay down.
    pub(crate) fn decide(&mut self, now: Instant, wait: Duration) -> Vec<(SessionId, Decision)> {
        let mut decisions = Vec::new();
        let mut at = 0;
        while at < self.waiting.len() {
            match self.decide_one(at, now, wait) {
                Some(decision) => decisions.push((self.waiting.remove(at).session, decision)),
                None => at += 1,
            }
        }
        decisions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WAIT: Duration = Duration::from_secs(300);

    /// One slot on each server; a member is its server, its model and its cost.
    fn slots(members: &[(usize, &str, f64)]) -> Slots {
        let member = |&(server, model, cost): &(usize, &str, f64)| Member {
            server,
            model: model.into(),
            cost: Some(cost),
        };
        let mut slots = Slots::new(2, members.iter().map(member).collect());
        slots
            .servers
            .iter_mut()
            .for_each(|server| server.health = Health::Up);
        slots
    }

    fn want(slots: &mut Slots, session: SessionId, priority: u64, members: &[usize]) {
        let choices = members
            .iter()
            .map(|&member| Choice { member, rank: 0 })
            .collect();
        slots.want(Want {
            session,
            choices,
            priority,
            failures: HashMap::new(),
            since: Instant::now(),
        });
    }

    fn granted(slots: &mut Slots) -> Vec<(SessionId, usize)> {
        let grant = |(session, decision)| match decision {
            Decision::Granted { member, .. } => (session, member),
            other => panic!("{other:?}"),
        };
        slots
            .decide(Instant::now(), WAIT)
            .into_iter()
            .map(grant)
            .collect()
    }

    #[test]
    fn the_longest_path_goes_first_and_no_slot_is_shared() {
        let mut slots = slots(&[(0, "a", 1.0)]);
        want(&mut slots, 1, 5, &[0]);
        want(&mut slots, 2, 9, &[0]);
        assert_eq!(granted(&mut slots), [(2, 0)]);
        assert_eq!(granted(&mut slots), []);
        slots.leave(2);
        assert_eq!(granted(&mut slots), [(1, 0)]);
    }

    #[test]
    fn a_reserved_slot_is_kept_only_from_lesser_tasks() {
        let mut slots = slots(&[(0, "a", 1.0), (1, "a", 1.0)]);
        slots.reserved = vec![Reservation {
            priority: 9,
            members: vec![0, 1],
        }];
        want(&mut slots, 1, 5, &[0, 1]);
        want(&mut slots, 2, 5, &[0, 1]);
        assert_eq!(granted(&mut slots), [(1, 0)]);
        want(&mut slots, 3, 9, &[0, 1]);
        assert_eq!(granted(&mut slots), [(3, 1)]);
    }

    #[test]
    fn a_conversation_waits_for_its_own_server_while_that_is_healthy() {
        let mut slots = slots(&[(0, "a", 1.0), (1, "a", 1.0)]);
        want(&mut slots, 1, 0, &[0, 1]);
        assert_eq!(granted(&mut slots), [(1, 0)]);
        slots.release(1);
        want(&mut slots, 2, 0, &[0]);
        assert_eq!(granted(&mut slots), [(2, 0)]);
        want(&mut slots, 1, 0, &[0, 1]);
        assert_eq!(granted(&mut slots), []);
        slots.servers[0].health = Health::Down(Instant::now());
        assert_eq!(granted(&mut slots), [(1, 1)]);
    }

    #[test]
    fn one_models_work_is_finished_before_another_is_loaded() {
        let mut slots = slots(&[(0, "a", 1.0), (0, "b", 1.0)]);
        want(&mut slots, 1, 9, &[0]);
        want(&mut slots, 2, 8, &[1]);
        want(&mut slots, 3, 7, &[0]);
        for expected in [(1, 0), (3, 0), (2, 1)] {
            assert_eq!(granted(&mut slots), [expected]);
            slots.leave(expected.0);
        }
    }

    #[test]
    fn a_slow_server_gets_the_last_task_only_while_there_is_a_backlog() {
        let mut slots = slots(&[(0, "fast", 1.0), (1, "slow", 4.0)]);
        want(&mut slots, 1, 9, &[0, 1]);
        want(&mut slots, 2, 8, &[0, 1]);
        assert_eq!(granted(&mut slots), [(1, 0)]);
        slots.backlog = 5;
        assert_eq!(granted(&mut slots), [(2, 1)]);
    }

    #[test]
    fn a_want_is_given_up_only_after_the_wait() {
        let (mut slots, now) = (slots(&[(0, "a", 1.0)]), Instant::now());
        slots.servers[0].health = Health::Down(now);
        want(&mut slots, 1, 0, &[0]);
        assert_eq!(slots.decide(now + WAIT / 2, WAIT), []);
        assert_eq!(
            slots.decide(now + WAIT, WAIT),
            [(1, Decision::Away(vec![0]))]
        );
    }
}
