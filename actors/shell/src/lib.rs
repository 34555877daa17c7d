//! The owner of one worker's long-lived bash.

use ractor::{Actor, ActorProcessingErr, ActorRef};
use smallcode_mailbox::{Gone, Handle, Jobs, Reply, fault};
use smallcode_protocol::layout::WorkDirs;
use smallcode_sandbox::{Sandbox, Session, ShellSettings};
use std::sync::Arc;
use tokio::sync::Mutex;

/// The handle of a worker's shell.
#[derive(Clone, Default)]
pub struct Shell(Handle<Message>);

/// What a shell is asked to do.
pub enum Message {
    Run(String, Reply<String>),
    Reset(Reply<()>),
}

impl Shell {
    /// What to tell the model: the output, and anything that happened to the shell.
    pub async fn run(&self, command: &str) -> Result<String, Gone> {
        self.0
            .ask(|reply| Message::Run(command.into(), reply))
            .await
    }

    /// Ends the shell and all that it started. The next command gets a new one.
    pub async fn reset(&self) -> Result<(), Gone> {
        self.0.ask(Message::Reset).await
    }
}

/// The owner of one worker's bash.
pub struct ShellActor {
    pub handle: Shell,
    pub sandbox: Arc<Sandbox>,
    pub dirs: WorkDirs,
    pub settings: ShellSettings,
}

/// The session, and the command that runs in it.
pub struct State {
    session: Arc<Mutex<Session>>,
    jobs: Jobs,
}

impl Actor for ShellActor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<State, ActorProcessingErr> {
        self.handle.0.point_to(myself.clone());
        let session = Session::new(self.sandbox.clone(), self.dirs.clone(), self.settings);
        Ok(State {
            session: Arc::new(Mutex::new(session)),
            jobs: Jobs::new(myself.get_cell()),
        })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        fault::point("shell");
        let session = state.session.clone();
        match message {
            Message::Run(command, reply) => state
                .jobs
                .spawn(async move { reply.send(session.lock().await.run(&command).await) }),
            Message::Reset(reply) => {
                // A command whose asker ran out of time may still be running.
                state.jobs.stop().await;
                state.jobs.spawn(async move {
                    session.lock().await.end().await;
                    reply.send(());
                })
            }
        };
        Ok(())
    }
}
