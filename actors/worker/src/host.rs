//! Answers an attempt from the actors of this process.

use crate::services::Services;
use crate::transcript;
use anyhow::Context;
use futures_util::future::BoxFuture;
use ractor::{Actor, ActorCell};
use smallcode_checks::Workspace;
use smallcode_editor::{Editor, EditorActor};
use smallcode_escalation::CloudSession;
use smallcode_mailbox::Gone;
use smallcode_marrow::Caller;
use smallcode_mending::Lessons;
use smallcode_pool::Pool;
use smallcode_protocol::attempt::Message;

use smallcode_protocol::event::Event;
use smallcode_protocol::{commit::CommitId, layout::WorkDirs};
use smallcode_retriever::Retriever;
use smallcode_shell::{Shell, ShellActor};
use smallcode_solver::Host;
use std::sync::Arc;

/// The host of one attempt on this machine.
pub(crate) struct LocalHost {
    pub(crate) services: Arc<Services>,
    pub(crate) worker: ActorCell,
    pub(crate) task: String,
    pub(crate) attempt: u32,
}

impl Host for LocalHost {
    fn pool(&self) -> &Pool {
        &self.services.pool
    }

    fn retriever(&self) -> &Retriever {
        &self.services.retriever
    }

    fn lessons(&self) -> &Lessons {
        &self.services.lessons
    }

    fn escalate(
        &self,
        caller: Caller,
    ) -> BoxFuture<'_, Result<Result<CloudSession, String>, Gone>> {
        Box::pin(self.services.escalation.grant(caller))
    }

    fn tip(&self) -> BoxFuture<'_, Result<CommitId, Gone>> {
        Box::pin(self.services.integrator.branch_tip())
    }

    fn workspace(&self) -> Workspace {
        self.services.workspaces.for_attempt()
    }

    fn start_tools(&self, dirs: WorkDirs) -> BoxFuture<'_, anyhow::Result<(Editor, Shell)>> {
        Box::pin(async move {
            let editor = Editor::default();
            let actor = EditorActor {
                handle: editor.clone(),
                worktree: dirs.worktree.clone(),
            };
            Actor::spawn_linked(None, actor, (), self.worker.clone())
                .await
                .context("cannot start an editor")?;
            let shell = Shell::default();
            let actor = ShellActor {
                handle: shell.clone(),
                sandbox: self.services.sandbox.clone(),
                dirs,
                settings: self.services.shell,
            };
            Actor::spawn_linked(None, actor, (), self.worker.clone())
                .await
                .context("cannot start a shell")?;
            Ok((editor, shell))
        })
    }

    fn record(&self, event: Event) -> BoxFuture<'_, Result<(), Gone>> {
        Box::pin(self.services.ledger.record(event))
    }

    fn hints(&self) -> Vec<String> {
        self.services.steering.hints(&self.task)
    }

    fn warn(&self, text: String) {
        self.services.ledger.note(Event::Warning { text });
    }

    fn show(&self, event: Event) {
        self.services.events.emit(event);
    }

    fn transcribe(&self, messages: &[Message]) -> std::io::Result<()> {
        if messages.is_empty() {
            return Ok(());
        }
        transcript::append(&self.services.layout, &self.task, self.attempt, messages)
    }
}
