//! A conversation's place in the pool. It carries each request to a server, and to another when that one fails.

use crate::catalog;
use crate::handle::{Grant, Msg, Pool};
use crate::slots::{SessionId, Want};
use smallcode_llm::spans;
use smallcode_llm::{CallError, Endpoint, Reply, server_name};
use smallcode_marrow::program::Target;
use smallcode_marrow::{Caller, Channel, Compose, SlotInfo};
use smallcode_protocol::event::Event;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use tracing::Span;

/// A request that a server breaks this often, and answers probes in between, is itself at fault.
const STRIKES: u32 = 3;

/// One attempt's use of the pool.
pub struct PoolSession {
    pool: Pool,
    id: SessionId,
    caller: Caller,
    priority: u64,
    grant: Option<Grant>,
    /// The member that was asked last, also after its slot was given up.
    member: Option<usize>,
    waited: Duration,
}

/// What has gone wrong with one request so far.
#[derive(Default)]
struct Troubles {
    failures: HashMap<usize, u32>,
    strikes: HashMap<usize, u32>,
    /// Members that will not take this request, though they may take others.
    unfit: Vec<usize>,
    first: Option<Instant>,
    last: Option<(usize, CallError)>,
}

impl Pool {
    pub fn session(&self, caller: Caller, priority: u64) -> PoolSession {
        PoolSession::new(self.clone(), caller, priority)
    }
}

impl PoolSession {
    fn new(pool: Pool, caller: Caller, priority: u64) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        Self { pool, id, caller, priority, grant: None, member: None, waited: Duration::ZERO }
    }

    /// Waits for a slot, and holds it until it is released.
    pub async fn acquire(&mut self, target: &Target) -> Result<Endpoint, CallError> {
        Ok(self.grant(target, &Troubles::default()).await?.endpoint)
    }

    /// Gives up the slot. The next request returns to the same server.
    pub fn release(&mut self) {
        if self.grant.take().is_some() {
            self.pool.tell(Msg::Release(self.id));
        }
    }

    /// Gives up the slot for what may be the last time. `checks` is how long its successors will be in coming.
    pub fn finish(&mut self, checks: Duration) {
        if self.grant.take().is_some() {
            self.pool.tell(Msg::Finished(self.id, checks));
        }
    }

    /// Says whether the model could act in the way that it was asked.
    pub fn judge(&self, endpoint: &Endpoint, usable: bool) {
        if let Some(member) = self.member {
            self.pool.tell(Msg::Judged { member, way: endpoint.way, usable });
        }
    }

    async fn grant(&mut self, target: &Target, troubles: &Troubles) -> Result<Grant, CallError> {
        let mut choices = self.pool.routing.choices(target);
        choices.retain(|choice| !troubles.unfit.contains(&choice.member));
        if let Some(grant) = self.grant.as_ref().filter(|held| choices.iter().any(|one| one.member == held.member)) {
            return Ok(grant.clone());
        }
        self.grant = None;
        let since = Instant::now();
        let want =
            Want { session: self.id, choices, priority: self.priority, failures: troubles.failures.clone(), since };
        let grant = self
            .pool
            .ask(|reply| Msg::Want(want, self.caller.task.clone(), reply))
            .await
            .map_err(|_| CallError::Interrupted)??;
        self.waited += since.elapsed();
        self.member = Some(grant.member);
        Ok(self.grant.insert(grant).clone())
    }

    /// Notes a move to another server, or gives up on a request that this one keeps breaking.
    fn resume(&self, server: usize, troubles: &Troubles) -> Result<(), CallError> {
        let Some((from, failure)) = &troubles.last else { return Ok(()) };
        let name = |server: usize| self.pool.routing.roster.servers[server].name.clone();
        if troubles.strikes.get(&server).is_some_and(|strikes| *strikes >= STRIKES) {
            return Err(CallError::Rejected(format!(
                "{} answers, but keeps failing this request: {failure}",
                name(server)
            )));
        }
        if *from != server {
            let (from, to) = (name(*from), name(server));
            spans::happened(&Span::current(), "failover", format!("{from} to {to}: {failure}"));
            (self.pool.report)(Event::Failover {
                task: self.caller.task.clone(),
                from,
                to,
                reason: failure.to_string(),
            });
        }
        Ok(())
    }
}

impl Channel for PoolSession {
    async fn send(&mut self, target: &Target, compose: Compose<'_>) -> Result<Reply, CallError> {
        let mut troubles = Troubles::default();
        loop {
            let Grant { member, slot, endpoint } = self.grant(target, &troubles).await?;
            let server = self.pool.routing.roster.members[member].server;
            self.resume(server, &troubles)?;
            let place = SlotInfo { slot, waited: std::mem::take(&mut self.waited) };
            let asking = async { self.pool.runtime.request(&endpoint, compose(&endpoint)?, &self.caller, place).await };
            let failure = match asking.await {
                Ok(reply) => {
                    self.pool.tell(Msg::Served { member, took: reply.took });
                    return Ok(reply);
                }
                Err(CallError::NoTools) if endpoint.way.lower().is_some() => {
                    self.pool.tell(Msg::TakesNoTools { member, way: endpoint.way });
                    self.grant = None;
                    continue;
                }
                Err(CallError::Refused(why)) => {
                    // The survey's own refusal lists what the server offers.
                    let surveyed = self.pool.routing.roster.examine(server).await.err();
                    let listed = surveyed.filter(|failure| matches!(failure, CallError::Refused(_)));
                    return Err(listed.unwrap_or_else(|| catalog::refusal(&server_name(&endpoint.base), &why)));
                }
                Err(failure @ (CallError::Unreachable(_) | CallError::Broken(_) | CallError::Busy { .. })) => failure,
                Err(
                    failure @ (CallError::Rejected(_) | CallError::Overflow | CallError::TimedOut { had_begun: false }),
                ) if troubles.unfit.len() + 1 < self.pool.routing.choices(target).len() => {
                    troubles.unfit.push(member);
                    troubles.last = Some((server, failure));
                    continue;
                }
                Err(failure) => return Err(failure),
            };
            self.pool.tell(Msg::Failed(server, failure.clone()));
            self.release();
            let first = *troubles.first.get_or_insert_with(Instant::now);
            let is_broken = matches!(failure, CallError::Broken(_));
            let failures = troubles.failures.entry(server).or_default();
            *failures += 1;
            if !is_broken && *failures > 1 && first.elapsed() > self.pool.wait {
                return Err(CallError::Away(format!("{} ({failure})", server_name(&endpoint.base))));
            }
            *troubles.strikes.entry(server).or_default() += u32::from(is_broken);
            troubles.last = Some((server, failure));
        }
    }
}

impl Drop for PoolSession {
    fn drop(&mut self) {
        self.pool.tell(Msg::Leave(self.id));
    }
}
