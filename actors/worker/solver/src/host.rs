//! All that an attempt asks of the run.

use futures_util::future::BoxFuture;
use smallcode_checks::Workspace;
use smallcode_editor::Editor;
use smallcode_escalation::CloudSession;
use smallcode_mailbox::Gone;
use smallcode_marrow::Caller;
use smallcode_mending::Lessons;
use smallcode_pool::Pool;
use smallcode_protocol::attempt::Message;

use smallcode_protocol::event::Event;
use smallcode_protocol::{commit::CommitId, layout::WorkDirs};
use smallcode_retriever::Retriever;
use smallcode_shell::Shell;

/// The run, as one attempt sees it. Behind this lie the ledger and the branch, which the solver must not know.
pub trait Host: Send + Sync {
    fn pool(&self) -> &Pool;

    fn retriever(&self) -> &Retriever;

    fn lessons(&self) -> &Lessons;

    /// A cloud model, or why there is none for this caller.
    fn escalate(&self, caller: Caller)
    -> BoxFuture<'_, Result<Result<CloudSession, String>, Gone>>;

    /// The commit that new work should start from.
    fn tip(&self) -> BoxFuture<'_, Result<CommitId, Gone>>;

    fn workspace(&self) -> Workspace;

    /// An editor and a shell that live as long as the attempt.
    fn start_tools(&self, dirs: WorkDirs) -> BoxFuture<'_, anyhow::Result<(Editor, Shell)>>;

    /// Returns once the event is stored.
    fn record(&self, event: Event) -> BoxFuture<'_, Result<(), Gone>>;

    /// All that the user has said to the task by now.
    fn hints(&self) -> Vec<String>;

    fn warn(&self, text: String);

    /// Tells the views of the present moment.
    fn show(&self, event: Event);

    fn transcribe(&self, messages: &[Message]) -> std::io::Result<()>;
}
