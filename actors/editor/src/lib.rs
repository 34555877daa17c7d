//! One worktree's files: reads, exact patches, and the guards around them.

mod block;
mod effect;
mod elision;
mod encoding;
mod files;
mod merge;
mod patch;
mod paths;
mod seen;
mod similarity;
mod view;

pub use block::{BlockEdit, Edited, Relocation};
pub use encoding::decode;
pub use files::{Answer, FileRequest};
pub use paths::path_within;

use files::Files;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use smallcode_blocking::blocking;
use smallcode_mailbox::{Gone, Handle, Reply, fault};
use std::path::PathBuf;

/// The handle of an editor.
#[derive(Clone, Default)]
pub struct Editor(Handle<(FileRequest, Reply<Answer>)>);

impl Editor {
    pub async fn ask(&self, request: FileRequest) -> Result<Answer, Gone> {
        self.0.ask(|reply| (request, reply)).await
    }
}

/// The owner of one worktree's files.
pub struct EditorActor {
    pub handle: Editor,
    pub worktree: PathBuf,
}

/// The files, unless a request is being carried out on them.
pub struct State(Option<Files>);

impl Actor for EditorActor {
    type Msg = (FileRequest, Reply<Answer>);
    type State = State;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Self::Msg>,
        (): (),
    ) -> Result<State, ActorProcessingErr> {
        self.handle.0.point_to(myself);
        Ok(State(Some(Files::open(&self.worktree)?)))
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        (request, reply): Self::Msg,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        fault::point("editor");
        let mut files = state.0.take().ok_or("the editor lost its files")?;
        state.0 = blocking(move || {
            reply.send(files.perform(request));
            Some(files)
        })
        .await;
        Ok(())
    }
}
