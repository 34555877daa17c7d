//! A conversation's place in the pool. It carries each request to a server, and to another when that one fails.

use crate::handle::{Grant, Msg, Pool};
use crate::slots::{SessionId, Want};
use crate::troubles::{Next, Troubles};
use crate::{catalog, probe};
use smallcode_llm::{CallError, Endpoint, LoadedModel, Reply, server_name};
use smallcode_marrow::program::Target;
use smallcode_marrow::{Caller, Channel, Compose, SlotInfo};
use smallcode_protocol::event::{Event, Usage};
use smallcode_spans as spans;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use tracing::Span;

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

impl Pool {
    pub fn session(&self, caller: Caller, priority: u64) -> PoolSession {
        PoolSession::new(self.clone(), caller, priority)
    }
}

impl PoolSession {
    fn new(pool: Pool, caller: Caller, priority: u64) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        Self {
            pool,
            id,
            caller,
            priority,
            grant: None,
            member: None,
            waited: Duration::ZERO,
        }
    }

    /// Waits for a slot, and holds it until it is released.
    pub async fn acquire(&mut self, target: &Target) -> Result<Endpoint, CallError> {
        Ok(self
            .loaded_grant(target, &mut Troubles::default())
            .await?
            .endpoint)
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
            self.pool.tell(Msg::Judged {
                member,
                format: endpoint.format,
                usable,
            });
        }
    }

    async fn grant(&mut self, target: &Target, troubles: &Troubles) -> Result<Grant, CallError> {
        let mut choices = self.pool.routing.choices(target);
        choices.retain(|choice| !troubles.unfit.contains(&choice.member));
        if let Some(grant) = self
            .grant
            .as_ref()
            .filter(|held| choices.iter().any(|one| one.member == held.member))
        {
            return Ok(grant.clone());
        }
        self.grant = None;
        let since = Instant::now();
        let want = Want {
            session: self.id,
            choices,
            priority: self.priority,
            failures: troubles.failures.clone(),
            since,
        };
        let grant = self
            .pool
            .ask(|reply| Msg::Want(want, self.caller.task.clone(), reply))
            .await
            .map_err(|_| CallError::Interrupted)??;
        self.waited += since.elapsed();
        self.member = Some(grant.member);
        Ok(self.grant.insert(grant).clone())
    }

    /// A slot whose model has been loaded, so that its window is known.
    async fn loaded_grant(
        &mut self,
        target: &Target,
        troubles: &mut Troubles,
    ) -> Result<Grant, CallError> {
        loop {
            let grant = self.grant(target, troubles).await?;
            if !grant.profile.is_unloaded() {
                return Ok(grant);
            }
            let facts = match self.load(&grant).await {
                Ok(facts) => facts,
                // What fails here is the server, or its way of telling, and never the request.
                Err(failure @ (CallError::Unreachable(_) | CallError::Busy { .. })) => {
                    self.suffer(&grant, failure, troubles)?;
                    continue;
                }
                Err(_) => LoadedModel::default(),
            };
            self.pool.tell(Msg::Loaded {
                member: grant.member,
                facts,
            });
            self.grant = None;
        }
    }

    async fn load(
        &self,
        Grant {
            endpoint, profile, ..
        }: &Grant,
    ) -> Result<LoadedModel, CallError> {
        if profile.loads_by_chat() {
            probe::ask(&self.pool, endpoint, *profile).await?;
        }
        smallcode_llm::load(endpoint, *profile, self.pool.runtime.silence()).await
    }

    /// Reports an outage and gives up the slot. It fails once the request has waited long enough.
    fn suffer(
        &mut self,
        grant: &Grant,
        failure: CallError,
        troubles: &mut Troubles,
    ) -> Result<(), CallError> {
        let member = grant.member;
        let server = self.pool.routing.catalog.members[member].server;
        let next = troubles.outage(server, failure.clone(), Instant::now(), self.pool.wait);
        let away = CallError::Away(format!("{} ({failure})", server_name(&grant.endpoint.base)));
        self.pool.tell(if next == Next::Retry {
            Msg::Failed(server, failure)
        } else {
            Msg::Doubted { member, failure }
        });
        self.release();
        if next == Next::GiveUp {
            Err(away)
        } else {
            Ok(())
        }
    }

    /// The survey's own refusal lists what the server offers.
    async fn refusal(&self, server: usize, why: &str) -> CallError {
        let catalog = &self.pool.routing.catalog;
        let listed = catalog
            .examine(server)
            .await
            .err()
            .filter(|failure| matches!(failure, CallError::Refused(_)));
        listed.unwrap_or_else(|| catalog::refusal(&catalog.servers[server].name, why))
    }

    /// Notes a move to another server, or gives up on a request that this one keeps breaking.
    fn resume(&self, server: usize, troubles: &Troubles) -> Result<(), CallError> {
        let Some((from, failure)) = &troubles.last else {
            return Ok(());
        };
        let name = |server: usize| self.pool.routing.catalog.servers[server].name.clone();
        if troubles.is_requests_fault(server) {
            return Err(CallError::Rejected(format!(
                "{} answers, but keeps failing this request: {failure}",
                name(server)
            )));
        }
        if *from != server {
            let (from, to) = (name(*from), name(server));
            spans::happened(
                &Span::current(),
                "failover",
                format!("{from} to {to}: {failure}"),
            );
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
        // What replies that ended inside their thought have cost.
        let mut usage = Usage::default();
        let mut took = Duration::ZERO;
        loop {
            let grant = self.loaded_grant(target, &mut troubles).await?;
            let Grant {
                member,
                slot,
                ref endpoint,
                profile,
            } = grant;
            let server = self.pool.routing.catalog.members[member].server;
            self.resume(server, &troubles)?;
            let place = SlotInfo {
                slot,
                waited: std::mem::take(&mut self.waited),
            };
            let asking = async {
                let mut chat = compose(endpoint)?;
                chat.adapt_to(profile, endpoint.window, troubles.overruns);
                chat.timeout = chat.timeout.map(|timeout| timeout.saturating_sub(took));
                troubles.reseed(&mut chat);
                self.pool
                    .runtime
                    .request(endpoint, chat, &self.caller, place)
                    .await
            };
            match asking.await {
                Ok(mut reply) => {
                    self.pool.tell(Msg::Served {
                        member,
                        took: reply.took,
                    });
                    self.grant
                        .iter_mut()
                        .for_each(|held| held.profile = held.profile.confirmed());
                    usage += reply.usage;
                    took += reply.took;
                    if !(reply.is_cut_in_thought() && troubles.overrun()) {
                        reply.usage = usage;
                        reply.took = took;
                        return Ok(reply);
                    }
                    troubles.last = None;
                }
                Err(CallError::NoTools) if endpoint.format.lower().is_some() => {
                    self.pool.tell(Msg::TakesNoTools {
                        member,
                        format: endpoint.format,
                    });
                    self.grant = None;
                }
                Err(CallError::Refused(why)) => return Err(self.refusal(server, &why).await),
                Err(failure) if probe::is_outage(&failure) => {
                    self.suffer(&grant, failure, &mut troubles)?
                }
                Err(
                    failure @ (CallError::Rejected(_)
                    | CallError::Overflow
                    | CallError::TimedOut { had_begun: false }),
                ) if troubles.unfit.len() + 1 < self.pool.routing.choices(target).len() => {
                    troubles.unfit.push(member);
                    troubles.last = Some((server, failure));
                }
                Err(failure) => return Err(failure),
            }
        }
    }
}

impl Drop for PoolSession {
    fn drop(&mut self) {
        self.pool.tell(Msg::Leave(self.id));
    }
}
