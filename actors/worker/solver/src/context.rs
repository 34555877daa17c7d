//! What a strategy that has a model change files works with.

use crate::attempt::Attempt;
use crate::base::CheckedBase;
use crate::evidence::Evidence;
use crate::judge::{Judge, Judgment, Submission};
use crate::limits::Limits;
use crate::progress::Checkpoint;
use crate::prose::fenced;
use crate::stop::Stop;
use smallcode_editor::Editor;
use smallcode_llm::Endpoint;
use smallcode_protocol::experience::ModelExperience;
use smallcode_protocol::text::clip;
use smallcode_shell::Shell;

/// An attempt with a checked base, a judge, and the actors that work on its worktree.
pub(crate) struct Context<'a> {
    pub(crate) attempt: &'a mut Attempt,
    pub(crate) base: &'a CheckedBase,
    /// What the model is shown and goes on from: the base, or the best work so far.
    pub(crate) start: Checkpoint,
    /// Of the model that was last given to the attempt.
    pub(crate) experience: ModelExperience,
    pub(crate) limits: Limits,
    pub(crate) judge: Judge,
    pub(crate) evidence: Evidence,
    pub(crate) editor: Editor,
    pub(crate) shell: Shell,
}

impl<'a> Context<'a> {
    /// Starts the tools, and waits for a model.
    pub(crate) async fn open(
        attempt: &'a mut Attempt,
        base: &'a CheckedBase,
        start: Checkpoint,
        judge: Judge,
        evidence: Evidence,
    ) -> Result<Self, Stop> {
        let (editor, shell) = attempt.host.start_tools(base.dirs.clone()).await?;
        let experience = ModelExperience::default();
        let limits = Limits::new(0, &experience);
        let mut cx = Self {
            attempt,
            base,
            start,
            experience,
            limits,
            judge,
            evidence,
            editor,
            shell,
        };
        cx.endpoint().await?;
        Ok(cx)
    }

    pub(crate) async fn close(self) -> Result<Judge, Stop> {
        self.attempt.models.local.release();
        self.shell.reset().await?;
        Ok(self.judge)
    }

    /// Waits until a model is free, and takes on its limits.
    pub(crate) async fn endpoint(&mut self) -> Result<Endpoint, Stop> {
        let endpoint = self.attempt.endpoint().await?;
        self.experience = self.attempt.job.experience.model(&endpoint.model);
        if self.experience.speed.tokens_per_second().is_none() {
            self.experience.speed = self.attempt.models.speed;
        }
        self.limits = Limits::new(endpoint.window, &self.experience);
        Ok(endpoint)
    }

    /// Puts other work into the worktree, and looks afresh at what is left to do.
    pub(crate) async fn start_from(&mut self, start: Checkpoint) -> Result<(), Stop> {
        self.base.workspace.restore(start.commit).await?;
        self.evidence =
            Evidence::gather(self.attempt, self.base, &self.judge.fence, &start).await?;
        self.start = start;
        Ok(())
    }

    /// Says whether there was better work than what it had started from.
    pub(crate) async fn go_on_from_best(&mut self) -> Result<bool, Stop> {
        let Some(best) = self
            .judge
            .best
            .clone()
            .filter(|best| best.commit != self.start.commit)
        else {
            return Ok(false);
        };
        self.start_from(best).await.map(|()| true)
    }

    /// Gives up the model's slot, and has the work judged.
    pub(crate) async fn submit(&mut self, mut submission: Submission) -> Result<Judgment, Stop> {
        // It is checked here and at the gate, and then its successor checks its own base.
        self.attempt
            .models
            .local
            .finish(3 * self.base.report.results.took);
        self.attempt.show("checking");
        let task = &self.attempt.job.task;
        let written = submission.snapshot.commit;
        submission.snapshot = self.base.tidied(task, submission.snapshot).await?;
        let tidied = submission.snapshot.commit;
        let mut judgment = self
            .judge
            .judge(&self.attempt.job, self.base, submission)
            .await?;
        if let Judgment::Refused { failure, .. } = &mut judgment
            && tidied != written
        {
            // The model's next edit must fit the files as they are now.
            let diff = self
                .base
                .workspace
                .git(move |git| git.diff(written, tidied))
                .await?;
            if !diff.is_empty() {
                let diff = fenced("", &clip(&diff, self.limits.shown.attachment));
                let author = if task.fix.is_empty() {
                    "the project's formatter"
                } else {
                    "the task's `fix`"
                };
                failure.detail +=
                    &format!("\n\nBefore the check, {author} changed your work:\n{diff}");
            }
        }
        Ok(judgment)
    }
}
