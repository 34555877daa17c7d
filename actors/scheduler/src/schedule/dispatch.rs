//! Which ready tasks start now.

use super::{Effect, Entry, Lane, Route, Rules, Schedule, State};
use crate::ids::TaskIndex;
use crate::setback::Setback;
use smallcode_pool::Upcoming;
use smallcode_protocol::attempt::{AttemptState, Job};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::{Event, Stage};
use smallcode_protocol::text::one_line;

use std::collections::BTreeSet;

/// Work is checked against all that lands while it waits, so an unbounded queue would cost the square of its length.
pub(super) const MAX_LANDING: usize = 128;
/// A server that answers probes and nothing else must not keep the run going for ever.
const MAX_REVIVALS: u32 = 3;
const DEPENDENCIES_TOLD: usize = 8;
const DEPENDENTS_CONSIDERED: usize = 16;

impl Lane {
    /// A second worker per slot is prepared, or being checked, while the first talks. A third may overtake them.
    /// Further ones wait for their checks on nodes.
    fn has_room(&self, route: &Route, rules: &Rules, priority: u64) -> bool {
        let slots = (rules.slots)(route);
        let running = self.running.len().saturating_sub((rules.node_slots)());
        let overtakes = || self.running.values().any(|running| *running < priority);
        match route {
            _ if !self.stranded.is_empty() => true,
            None => running < slots,
            Some(_) => running <= 2 * slots || (running <= 3 * slots && overtakes()),
        }
    }
}

impl Schedule {
    /// Starts all that can start, and hands over the effects so far.
    pub(crate) fn advance(&mut self) -> Vec<Effect> {
        self.revive();
        while self.alone.is_none()
            && self.running() < self.rules.workers
            && self.landing.len() < MAX_LANDING
        {
            if !self.loners.is_empty() {
                self.alone = self.is_idle().then(|| self.loners.pop_front()).flatten();
                self.alone.into_iter().for_each(|task| self.start(task));
                break;
            }
            let heads = self
                .lanes
                .iter()
                .filter_map(|(route, lane)| Some((*lane.ready.peek()?, route, lane)));
            let with_room =
                heads.filter(|(ticket, route, lane)| lane.has_room(route, &self.rules, ticket.0));
            let Some((ticket, route)) = with_room
                .map(|(ticket, route, _)| (ticket, route.clone()))
                .max()
            else {
                break;
            };
            let task = ticket.2.0;
            let lane = self.lanes.entry(route).or_default();
            let mut woken = Vec::new();
            lane.ready.pop();
            if !lane.stranded.is_empty() {
                lane.stranded.push(task);
                self.locks.pass_on(task, &mut woken);
                self.rest(task, State::Stranded);
            } else if self.locks.take(ticket, &self.graph.tasks[task], &mut woken) {
                self.start(task);
            }
            self.enqueue(woken);
        }
        if self.is_idle() {
            self.list_again();
        }
        std::mem::take(&mut self.effects)
    }

    /// Tasks whose models stayed away are ready again once a server for them is back.
    fn revive(&mut self) {
        let mut revived = Vec::new();
        for (route, lane) in self
            .lanes
            .iter_mut()
            .filter(|(_, lane)| !lane.stranded.is_empty())
        {
            let returns = route.as_ref().map_or(0, &self.rules.returns);
            if returns > lane.returns_seen && lane.revivals < MAX_REVIVALS {
                lane.returns_seen = returns;
                lane.revivals += 1;
                revived.append(&mut lane.stranded);
            }
        }
        revived.into_iter().for_each(|task| self.consider(task));
    }

    fn start(&mut self, at: TaskIndex) {
        let task = self.graph.tasks[at].clone();
        let record = self.record_of(at).clone();
        let route = self.route(at);
        let stage = self
            .next_stage(at)
            .filter(|_| !self.courses.contains_key(&at))
            .unwrap_or(Stage::Direct);
        let room = (self.rules.slots)(&route)
            .min(self.rules.workers - self.running())
            .max(1);
        let wanted = if stage == Stage::Direct && task.needs_model() && !task.lands_in_parts() {
            task.race.unwrap_or(self.rules.race)
        } else {
            1
        };
        let resumed = self.entries[at].resumed.take();
        let racers: Vec<_> = match resumed {
            Some(attempt) => vec![attempt],
            None => (record.attempts + 1..)
                .take(room.min(wanted as usize))
                .collect(),
        };
        if resumed.is_none() {
            self.entries[at].refused_diffs.clear();
        }
        if record.attempts > 0 && !record.has_failed {
            self.effects.push(Effect::DropDiff(at));
        }
        self.tell(at);
        self.entries[at].stage = Some(stage);
        let revises = record.revises();
        let saved = record.work_to_go_on_from().or(record
            .saved
            .as_ref()
            .filter(|_| stage == Stage::Escalated)
            .map(|saved| saved.commit));
        let sweep = self.sweep_of(at);
        let mut notes = self.entries[at].notes.clone();
        notes.last_failure = self.entries[at]
            .setback
            .as_ref()
            .map(Setback::text)
            .or(record.blocked_for);
        notes.advice = record.advice;
        notes
            .carried
            .take_if(|_| stage != Stage::Escalated && resumed.is_none());
        // An escalation takes over a conversation only if that has not left better work behind.
        let is_behind = |carried: &mut AttemptState| {
            saved.is_some_and(|saved| carried.commit.map(CommitId::short) != Some(saved))
        };
        notes
            .carried
            .take_if(|carried| resumed.is_none() && is_behind(carried));
        notes.dependencies = self.graph.needs[at]
            .iter()
            .take(if sweep.is_some() {
                0
            } else {
                DEPENDENCIES_TOLD
            })
            .map(|need| self.result_of(TaskIndex(*need)))
            .collect();
        for (racer, &attempt) in (0..).zip(&racers) {
            // The worker records this itself, before it asks any model.
            self.board.apply(&Event::AttemptStarted {
                task: task.id.clone(),
                fingerprint: task.fingerprint(),
                attempt,
                stage,
                base: self.tip.short(),
            });
            self.lanes
                .entry(route.clone())
                .or_default()
                .running
                .insert(at.attempt(attempt), self.priorities[at]);
            let job = Job {
                task: task.clone(),
                attempt,
                stage,
                base: self.tip,
                failures: self.failures(at),
                racer,
                priority: self.priorities[at],
                landed_before: record.landed.is_some() || record.commit.is_some(),
                revises,
                saved,
                fewest_left: record.saved.as_ref().map(|saved| saved.left),
                held: record
                    .held
                    .as_deref()
                    .filter(|held| held.mending.is_some())
                    .cloned(),
                sweep: sweep.clone(),
                declined: self.declined_for(at),
                covered: record
                    .covering
                    .iter()
                    .flat_map(|covering| covering.functions.clone())
                    .collect(),
                experience: self.board.experience.clone(),
                notes: notes.clone(),
                project: self.rules.project.clone(),
            };
            self.effects
                .push(Effect::Start(at.attempt(attempt), Box::new(job)));
        }
        self.entries[at].since.get_or_insert(self.landed);
        self.entries[at].state = State::Running(route);
    }

    /// The urgent tasks that may soon want a model. A chain that loses its turn at every link takes twice as long,
    /// which matters if all other work would end sooner than that.
    pub(crate) fn upcoming(&self) -> Vec<Upcoming> {
        let running = self
            .lanes
            .values()
            .flat_map(|lane| lane.running.keys().map(|attempt| attempt.task));
        let under_way: BTreeSet<_> = running.chain(self.landing.keys().copied()).collect();
        let next = under_way
            .iter()
            .flat_map(|task| self.dependents[*task].iter().take(DEPENDENTS_CONSIDERED));
        let is_near = |task: &TaskIndex| {
            let Entry { state, unmet, .. } = &self.entries[*task];
            // No share of the work is smaller than that of a slot for every worker.
            2 * self.priorities[*task] >= self.work_left / self.rules.workers as u64
                && self.selected[*task]
                && self.graph.chore(&self.graph.tasks[*task].id).is_none()
                && *state != State::Landing
                && *unmet <= under_way.len()
        };
        let foresee = |task: TaskIndex| {
            let route = self.route(task);
            let needs: Vec<_> = self.graph.needs[task]
                .iter()
                .copied()
                .map(TaskIndex)
                .filter(|need| under_way.contains(need))
                .collect();
            let is_urgent = 2 * self.priorities[task]
                >= self.work_left / (self.rules.slots)(&route).max(1) as u64;
            let id = |task: &TaskIndex| self.graph.tasks[*task].id.clone();
            route
                .filter(|_| is_urgent && needs.len() == self.entries[task].unmet)
                .map(|target| Upcoming {
                    task: id(&task),
                    priority: self.priorities[task],
                    target,
                    needs: needs.iter().map(id).collect(),
                })
        };
        BTreeSet::from_iter(under_way.iter().chain(next).copied().filter(is_near))
            .into_iter()
            .filter_map(foresee)
            .collect()
    }

    fn result_of(&self, task: TaskIndex) -> String {
        let title = one_line(&self.graph.tasks[task].title, 160);
        match self
            .record_of(task)
            .landed
            .as_ref()
            .filter(|landed| !landed.files.is_empty())
        {
            Some(landed) if landed.summary != title => {
                format!("{title} ({}): {}", landed.some_files(5), landed.summary)
            }
            Some(landed) => format!("{title} ({})", landed.some_files(5)),
            None => title,
        }
    }
}
