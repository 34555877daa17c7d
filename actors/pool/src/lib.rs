//! The model servers: their slots, their health, and their processes if we started them.

mod catalog;
mod forecast;
mod handle;
mod model;
mod monitor;
mod probe;
mod routing;
mod session;
mod slots;
mod state;
mod troubles;

pub use catalog::{Examined, ModelCatalog, ServerReport, discover};
pub use forecast::Upcoming;
pub use handle::{Message, Pool};
pub use routing::{CLASSIFIER, Routing};
pub use session::PoolSession;

use handle::Msg;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use smallcode_mailbox::{Jobs, fault};
use smallcode_protocol::{board::Board, layout::Layout};
use state::PoolState;
use std::{sync::Arc, time::Duration};
use tokio::sync::{Notify, mpsc};

const TICK: Duration = Duration::from_millis(250);

/// The owner of the model servers' slots and health.
#[derive(Clone)]
pub struct PoolActor {
    pub handle: Pool,
    /// Where servers' commands run and log.
    pub layout: Layout,
}

/// The pool's knowledge, and the jobs that watch its servers.
pub struct State {
    pool_state: PoolState,
    jobs: Jobs,
}

impl Actor for PoolActor {
    type Msg = Message;
    type State = State;
    /// What earlier runs measured.
    type Arguments = Board;

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        board: Board,
    ) -> Result<State, ActorProcessingErr> {
        self.handle.handle.point_to(myself.clone());
        let mut jobs = Jobs::new(myself.get_cell());
        let mut probers = Vec::new();
        for (at, server) in self.handle.routing.catalog.servers.iter().enumerate() {
            let (prober, orders) = mpsc::channel(1);
            let hung = Arc::new(Notify::new());
            probers.push(prober);
            jobs.spawn(monitor::probe(
                self.handle.clone(),
                at,
                orders,
                hung.clone(),
            ));
            if let Some(command) = &server.command {
                jobs.spawn(monitor::keep(
                    self.handle.clone(),
                    at,
                    command.clone(),
                    self.layout.clone(),
                    hung,
                ));
            }
        }
        jobs.every(TICK, myself, || Message(Msg::Tick));
        Ok(State {
            pool_state: PoolState::new(self.handle.clone(), probers, &board),
            jobs,
        })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        Message(msg): Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        if !matches!(msg, Msg::Tick) {
            fault::point("pool");
        }
        state.pool_state.handle(msg);
        Ok(())
    }

    async fn post_stop(
        &self,
        _: ActorRef<Message>,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        state.jobs.stop().await;
        Ok(())
    }
}
