//! One worktree's files: reads, exact patches, and the guards around them.

mod elision;
mod files;
mod merge;
mod patch;
mod paths;
mod view;

pub use files::{Answer, Order};

use files::Files;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use smallcode_mailbox::{Gone, Handle, Reply, blocking, fault};
use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct Editor(Handle<(Order, Reply<Answer>)>);

impl Editor {
    pub async fn ask(&self, order: Order) -> Result<Answer, Gone> {
        self.0.ask(|reply| (order, reply)).await
    }
}

pub struct EditorActor {
    pub handle: Editor,
    pub worktree: PathBuf,
}

pub struct State(Option<Files>);

impl Actor for EditorActor {
    type Msg = (Order, Reply<Answer>);
    type State = State;
    type Arguments = ();

    async fn pre_start(&self, myself: ActorRef<Self::Msg>, (): ()) -> Result<State, ActorProcessingErr> {
        self.handle.0.point_to(myself);
        Ok(State(Some(Files::open(&self.worktree)?)))
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        (order, reply): Self::Msg,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        fault::point("editor");
        let mut files = state.0.take().ok_or("the editor lost its files")?;
        state.0 = blocking(move || {
            reply.send(files.obey(order));
            Some(files)
        })
        .await;
        Ok(())
    }
}
