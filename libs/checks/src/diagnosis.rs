//! What a checker finds in a commit, file by file.

use crate::check::CheckContext;
use crate::checker::invocations;
use crate::memo::Diagnosis;
use crate::paths::Files;
use crate::workspace::Workspace;
use anyhow::Result;
use smallcode_bash::Script;
use smallcode_languages::is_lock_file;
use smallcode_output::all_diagnostics;
use smallcode_protocol::wording::some_of;
use smallcode_sandbox::CommandResult;
use std::sync::Arc;

/// How many diagnostics the record of a run lists.
const RECORDED: usize = 200;

/// The diagnosis, or the run of a checker that failed and named nothing.
pub type Diagnosed = Result<Arc<Diagnosis>, CommandResult>;

impl Workspace {
    /// What the checker has lately said of these files, in any worktree.
    pub async fn known_diagnosis(
        &self,
        checker: &str,
        context: CheckContext<'_>,
    ) -> Result<Option<Arc<Diagnosis>>> {
        let commit = context.commit;
        let tree = self.git(move |git| git.tree_id(commit)).await?;
        Ok(self.source.diagnoses.get(tree, checker))
    }

    /// Runs the checker on the commit that the worktree holds.
    pub async fn diagnose(&self, checker: &str, context: CheckContext<'_>) -> Result<Diagnosed> {
        let commit = context.commit;
        if let Some(ran) = self.set_up(commit).await? {
            return Ok(Err(ran));
        }
        let mut untried = self
            .source
            .diagnoses
            .invocation(checker)
            .map_or_else(|| invocations(checker), |known| vec![known]);
        untried.reverse();
        let mut failed = None;
        while let Some(invocation) = untried.pop() {
            let (mut ran, diagnosis) = self.diagnose_by(checker, &invocation, context).await?;
            let has_answered = ran.passed() || (ran.exit_code.is_some() && !diagnosis.is_empty());
            if has_answered {
                let listed: Vec<_> = diagnosis
                    .values()
                    .flatten()
                    .take(RECORDED)
                    .map(ToString::to_string)
                    .collect();
                ran.output = listed.join("\n");
            }
            self.record(&ran, context, None)?;
            if has_answered {
                let mut rewritten = self.rewritten(commit).await?;
                rewritten.retain(|path| !is_lock_file(path));
                self.restore(commit).await?;
                if !rewritten.is_empty() {
                    let output = format!(
                        "It changes {} as it runs. Take its fixing option away, and give that command under `autofix`.",
                        some_of(&rewritten, 3)
                    );
                    return Ok(Err(CommandResult {
                        output,
                        exit_code: Some(1),
                        ..ran
                    }));
                }
                let tree = self.git(move |git| git.tree_id(commit)).await?;
                return Ok(Ok(self
                    .source
                    .diagnoses
                    .put(tree, checker, invocation, diagnosis)));
            }
            untried.retain(|_| ran.exit_code.is_some());
            failed = Some(ran);
        }
        failed
            .map(Err)
            .ok_or_else(|| anyhow::anyhow!("there is no way to run `{checker}`"))
    }

    async fn diagnose_by(
        &self,
        checker: &str,
        invocation: &str,
        context: CheckContext<'_>,
    ) -> Result<(CommandResult, Diagnosis)> {
        let (ran, [printed, complained]) = self.printed(invocation, context).await?;
        let worktree = self.dirs()?.worktree;
        let root = format!("{}/", self.seen_root()?.display());
        let mut all = all_diagnostics(&printed);
        // cargo sums its JSON up in words too.
        if all.iter().all(|one| one.span.is_none()) {
            all.extend(all_diagnostics(&complained));
        }
        for one in &mut all {
            one.path = one.path.strip_prefix(&root).unwrap_or(&one.path).into();
        }
        let mut diagnosis = Diagnosis::new();
        for one in Files::new(&worktree, Script::parse(checker).folders()).locate_diagnostics(all) {
            diagnosis.entry(one.path.clone()).or_default().push(one);
        }
        let output =
            smallcode_output::shorten(&[printed, complained, ran.output.clone()].concat(), 20_000);
        Ok((
            CommandResult {
                command: checker.into(),
                output,
                ..ran
            },
            diagnosis,
        ))
    }
}
