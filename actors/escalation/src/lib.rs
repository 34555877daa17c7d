//! Owns the cloud key and the cap on its use.

mod providers;
mod session;

pub use providers::provider;
pub use session::CloudSession;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use session::Shared;
use smallcode_ledger::Ledger;
use smallcode_llm::Endpoint;
use smallcode_mailbox::{Gone, Handle, Reply, fault};
use smallcode_marrow::{Caller, Runtime};
use smallcode_protocol::event::Event;
use std::{sync::Arc, time::Duration};

/// A request to escalate. Only the handle can make one.
pub struct Message(Caller, Reply<Result<CloudSession, String>>);

/// The handle of the escalation actor.
#[derive(Clone)]
pub struct Escalation {
    handle: Handle<Message>,
    possible: bool,
}

impl Escalation {
    /// False without both the user's consent and a key.
    pub fn can_escalate(&self) -> bool {
        self.possible
    }

    /// A session with the provider, already on record, or why there is none.
    pub async fn grant(&self, caller: Caller) -> Result<Result<CloudSession, String>, Gone> {
        self.handle.ask(|reply| Message(caller, reply)).await
    }
}

/// The owner of the cloud key and of the cap.
#[derive(Clone)]
pub struct EscalationActor {
    pub handle: Escalation,
    provider: Option<Endpoint>,
    cap: u32,
    shared: Shared,
}

impl EscalationActor {
    /// `provider` is given only when the user asked to escalate. A request waits `patience` for an overloaded one.
    pub fn new(
        provider: Option<Endpoint>,
        cap: u32,
        runtime: Arc<Runtime>,
        ledger: Ledger,
        patience: Duration,
    ) -> Self {
        let handle = Escalation {
            handle: Handle::default(),
            possible: provider.is_some(),
        };
        let shared = Shared {
            runtime,
            ledger,
            patience,
            turned_off: Arc::default(),
        };
        Self {
            handle,
            provider,
            cap,
            shared,
        }
    }

    /// The count is the ledger's alone, so that no restart of any actor can reset it.
    async fn decide(&self, caller: Caller) -> Result<Result<CloudSession, String>, Gone> {
        let Some(endpoint) = self.provider.clone() else {
            return Ok(Err("escalation is off".into()));
        };
        if let Some(why) = self.shared.turned_off.get() {
            return Ok(Err(why.clone()));
        }
        if self.shared.ledger.escalations().await? >= self.cap {
            return Ok(Err(format!(
                "the cap of {} escalations is reached; SMALLCODE_ESCALATION_MAX raises it",
                self.cap
            )));
        }
        let task = caller.task.clone().unwrap_or_default();
        let provider = endpoint.api.provider().into();
        self.shared
            .ledger
            .record(Event::Escalated {
                task,
                provider,
                model: endpoint.model.clone(),
            })
            .await?;
        Ok(Ok(CloudSession {
            endpoint,
            shared: self.shared.clone(),
            caller,
            efforts_refused: 0,
        }))
    }
}

impl Actor for EscalationActor {
    type Msg = Message;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Message>, (): ()) -> Result<(), ActorProcessingErr> {
        self.handle.handle.point_to(myself);
        Ok(())
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        Message(caller, reply): Message,
        (): &mut (),
    ) -> Result<(), ActorProcessingErr> {
        fault::point("escalation");
        if !reply.is_abandoned() {
            reply.send(self.decide(caller).await?);
        }
        Ok(())
    }
}
