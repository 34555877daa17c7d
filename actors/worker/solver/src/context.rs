//! What a strategy that has a model change files works with.

use crate::attempt::Attempt;
use crate::base::CheckedBase;
use crate::evidence::Evidence;
use crate::judge::{Judge, Judgment, Submission};
use crate::limits::Limits;
use crate::prose::fenced;
use crate::stop::Stop;
use smallcode_checks::CheckContext;
use smallcode_editor::Editor;
use smallcode_git::Snapshot;
use smallcode_llm::Endpoint;
use smallcode_protocol::text::clip;
use smallcode_protocol::{event::Phase, wording::shell_word};
use smallcode_shell::Shell;
use tracing::Span;

/// An attempt with a checked base, a judge, and the actors that work on its worktree.
pub(crate) struct Context<'a> {
    pub(crate) attempt: &'a mut Attempt,
    pub(crate) base: &'a CheckedBase,
    /// Those of the model that was last given to the attempt.
    pub(crate) limits: Limits,
    pub(crate) judge: Judge,
    pub(crate) evidence: Evidence,
    pub(crate) editor: Editor,
    pub(crate) shell: Shell,
}

impl Context<'_> {
    /// Waits until a model is free, and takes on its limits.
    pub(crate) async fn endpoint(&mut self) -> Result<Endpoint, Stop> {
        let endpoint = self.attempt.endpoint().await?;
        self.limits = Limits::for_window(endpoint.window);
        Ok(endpoint)
    }

    /// Gives up the model's slot, and has the work judged.
    pub(crate) async fn submit(&mut self, mut submission: Submission) -> Result<Judgment, Stop> {
        // It is checked here and at the gate, and then its successor checks its own base.
        self.attempt
            .models
            .local
            .finish(3 * self.base.report.results.took);
        self.attempt.show("checking");
        let written = submission.snapshot.commit;
        submission.snapshot = self.fixed(submission.snapshot).await?;
        let fixed = submission.snapshot.commit;
        let mut judgment = self
            .judge
            .judge(&self.attempt.job, self.base, submission)
            .await?;
        if let Judgment::Refused { failure, .. } = &mut judgment
            && fixed != written
        {
            // The model's next edit must fit the files as they are now.
            let diff = self
                .base
                .workspace
                .git(move |git| git.diff(written, fixed))
                .await?;
            if !diff.is_empty() {
                let diff = fenced("", &clip(&diff, self.limits.shown.attachment));
                failure.detail +=
                    &format!("\n\nBefore the check, the task's `fix` changed your work:\n{diff}");
            }
        }
        Ok(judgment)
    }

    /// Runs the task's `fix` on the changed files. If that fails, the checks will say why.
    pub(crate) async fn fixed(&self, snapshot: Snapshot) -> Result<Snapshot, Stop> {
        let job = &self.attempt.job;
        let present = snapshot
            .changes
            .iter()
            .filter(|change| self.base.dirs.worktree.join(&change.path).is_file());
        let as_argument = |path: String| {
            shell_word(&if path.starts_with('-') {
                format!("./{path}")
            } else {
                path
            })
        };
        let changed: Vec<_> = present.map(|change| as_argument(change.name())).collect();
        if job.task.fix.is_empty() || changed.is_empty() {
            return Ok(snapshot);
        }
        let filled = |command: &String| {
            ["\"{changed}\"", "'{changed}'"]
                .iter()
                .fold(command.clone(), |command, quoted| {
                    command.replace(quoted, "{changed}")
                })
                .replace("{changed}", &changed.join(" "))
        };
        let commands: Vec<_> = job.task.fix.iter().map(filled).collect();
        let context = CheckContext {
            task: Some(&job.task),
            phase: Phase::Run,
            commit: snapshot.commit,
            parent: &Span::current(),
        };
        self.base.workspace.run(&commands, context).await?;
        self.base.snapshot().await
    }
}
