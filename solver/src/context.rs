//! What a strategy that has a model change files works with.

use crate::attempt::Attempt;
use crate::base::CheckedBase;
use crate::evidence::Evidence;
use crate::judge::{Judge, Judgment, Submission};
use crate::stop::Stop;
use smallcode_editor::Editor;
use smallcode_shell::Shell;

/// An attempt with a checked base, a judge, and the actors that work on its worktree.
pub(crate) struct Context<'a> {
    pub(crate) attempt: &'a mut Attempt,
    pub(crate) base: &'a CheckedBase,
    pub(crate) judge: Judge,
    pub(crate) evidence: Evidence,
    pub(crate) editor: Editor,
    pub(crate) shell: Shell,
}

impl Context<'_> {
    /// Gives up the model's slot, and has the work judged.
    pub(crate) async fn submit(&mut self, submission: Submission) -> Result<Judgment, Stop> {
        // It is checked here and at the gate, and then its successor checks its own base.
        self.attempt.models.local.finish(3 * self.base.results.took);
        self.attempt.show("checking");
        self.judge.judge(self.base, submission).await
    }
}
