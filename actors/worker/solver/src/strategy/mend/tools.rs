//! The sources of fixes that cost no token: the checker's own, the task's `autofix`, and learnt patterns.

use super::mender::{Mender, parsed};
use crate::stop::Stop;
use smallcode_languages::language_of;
use smallcode_mending::{Draft, Finding, Fix, Pattern, as_one_fix, fixes_between};
use smallcode_protocol::attempt::Pass;
use smallcode_protocol::event::Phase;
use smallcode_protocol::mending::FixSource;
use std::collections::HashMap;
use std::sync::OnceLock;
use tracing::Span;

/// Nested code takes a round for each level, and two fixes may undo each other for ever.
const MAX_ROUNDS: usize = 12;

impl Mender<'_> {
    /// A later pass includes the earlier.
    pub(super) async fn apply_tools(&mut self, pass: Pass) -> Result<(), Stop> {
        for _ in 0..MAX_ROUNDS {
            let mut fixes: Vec<_> = self
                .drafts
                .iter()
                .flat_map(|(path, draft)| self.cheapest(path, draft, pass))
                .collect();
            if fixes.is_empty() {
                break;
            }
            fixes.sort_by_key(|fix| fix.source);
            self.try_fixes(fixes).await?;
        }
        Ok(())
    }

    /// For each finding of the file, the first fix that has not failed.
    fn cheapest(&self, path: &str, draft: &Draft, pass: Pass) -> Vec<Fix> {
        let source = OnceLock::new();
        let mut patterns = HashMap::new();
        let mut fix_for = |finding: &'_ Finding| {
            let is_usable =
                |fix: &Fix| (pass == Pass::Suggested || fix.is_safe()) && self.is_worth_trying(fix);
            if let offered @ Some(_) = Fix::offered(finding, &draft.text)
                .into_iter()
                .find(is_usable)
            {
                return offered;
            }
            let language = language_of(path).filter(|_| pass == Pass::Suggested)?;
            let rule = &finding.diagnostic.rule;
            let learnt = patterns
                .entry(rule.clone())
                .or_insert_with(|| Pattern::learnt(self.job.experience.examples(rule), language));
            let source = || source.get_or_init(|| parsed(path, &draft.text)).as_ref();
            learnt
                .iter()
                .filter_map(|pattern| pattern.fix(finding, source()?))
                .find(is_usable)
        };
        draft.findings.iter().filter_map(&mut fix_for).collect()
    }

    /// Runs the task's `autofix` on all the files.
    pub(super) async fn autofix(&mut self) -> Result<(), Stop> {
        let paths: Vec<_> = self.drafts.keys().cloned().collect();
        let commands = self.job.task.autofix_for(&paths);
        if commands.is_empty() {
            return Ok(());
        }
        let commit = self.drafted().await?;
        self.base.workspace.restore(commit).await?;
        for command in commands {
            // A fixer exits with 1 when it leaves something, so only the checker can say what it has done.
            let ran = self
                .base
                .workspace
                .run(
                    &[command],
                    self.context(commit, Phase::Run, &Span::current()),
                )
                .await?;
            if let Some(ran) = ran.failed.filter(|ran| ran.missing_program().is_some()) {
                self.base
                    .workspace
                    .warn_once(format!("`autofix` cannot run: {}", ran.report(300)));
                break;
            }
        }
        self.take_worktree(FixSource::SafeFix).await.map(drop)
    }

    /// Takes what has been written to the files in the worktree, as far as it mends something. Says whether any has.
    pub(super) async fn take_worktree(&mut self, origin: FixSource) -> Result<bool, Stop> {
        let written = self.base.snapshot().await?.commit;
        let mut texts = self
            .texts(written, self.drafts.keys().cloned().collect())
            .await?;
        texts.retain(|path, text| {
            *text != self.drafts[path].text && is_sound(path, &self.drafts[path].text, text)
        });
        let apart = |(path, text): (&String, &String)| {
            let draft = &self.drafts[path];
            fixes_between(draft, parsed(path, &draft.text).as_ref(), text, origin)
        };
        let before: HashMap<_, _> = texts
            .keys()
            .map(|path| (path, self.drafts[path].text.clone()))
            .collect();
        let has_kept = self
            .try_fixes(texts.iter().flat_map(apart).collect())
            .await?;
        // Its parts may need an import, or a change beside the statement.
        let untouched = texts
            .iter()
            .filter(|(path, _)| self.drafts[*path].text == before[path]);
        let untouched: Vec<_> = untouched
            .map(|(path, text)| (path.clone(), text.clone()))
            .collect();
        let Ok(after) = self
            .diagnose(
                self.commit(self.drafted().await?, untouched.clone())
                    .await?,
            )
            .await?
        else {
            return Ok(has_kept);
        };
        let whole = |(path, text): &(String, String)| {
            let draft = &self.drafts[path];
            let left = after.get(path).into_iter().flatten();
            let gone = smallcode_mending::added(
                left,
                draft.findings.iter().map(|one| &one.diagnostic),
                |one| one.identity(),
            );
            let finding = draft
                .findings
                .iter()
                .find(|one| Some(&&one.diagnostic) == gone.first())?;
            Some(as_one_fix(draft, text, finding, origin))
        };
        Ok(self
            .try_fixes(untouched.iter().filter_map(whole).collect())
            .await?
            || has_kept)
    }
}

/// A file that no longer parses has only that one diagnostic.
fn is_sound(path: &str, old: &str, new: &str) -> bool {
    let has_error =
        |text| parsed(path, text).is_some_and(|source| source.certain_error().is_some());
    !has_error(new) || has_error(old)
}
