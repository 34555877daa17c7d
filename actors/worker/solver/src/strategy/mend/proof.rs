//! Puts the fixes that the checker has accepted to the tests: which break something, and which would go unnoticed if wrong.

use super::mender::Mender;
use crate::lab::WorktreeLab;
use crate::progress::breaks;
use crate::prose::statement;
use crate::stop::Stop;
use smallcode_checks::{Check, CheckReport};
use smallcode_doubts::{ChangedFile, Inquiry, question_fix, untested_fixes};
use smallcode_mending::Unit;
use smallcode_output::{Diagnostic, TestOutcome};
use smallcode_protocol::wording::some_of;
use smallcode_protocol::{commit::CommitId, doubt::Doubt, event::Phase};
use smallcode_syntax::File;
use std::collections::BTreeMap;
use std::time::Duration;

/// A fix may loop for ever, so the tests get this, and a few times what they took without it.
const LEAST_DEADLINE: Duration = Duration::from_secs(10);

/// Fixes that stay or go together, with their file.
#[derive(Clone)]
pub(super) struct Change {
    pub(super) path: String,
    pub(super) unit: Unit,
    pub(super) doubts: Vec<Doubt>,
    /// The calls that have ended a doubt about it.
    pub(super) proof: Option<String>,
}

fn changed_file(path: &str, old: String, new: String) -> ChangedFile {
    let [old, new] = [old, new].map(|text| Some(File::new(path.into(), text)));
    ChangedFile {
        path: path.into(),
        existed: true,
        exists: true,
        old,
        new,
    }
}

fn deadline_after(sound: &CheckReport) -> Duration {
    LEAST_DEADLINE + 4 * sound.results.took
}

/// What fails with a change, in a few words.
fn breakage(after: &CheckReport, before: Option<&CheckReport>) -> String {
    let failed = after.tests.with(TestOutcome::Failed);
    let new: Vec<_> = failed
        .filter(|test| before.is_none_or(|before| !before.tests.has_failed(test)))
        .collect();
    match after.failed() {
        _ if !new.is_empty() => format!("it makes {} fail", some_of(&new, 2)),
        Some(ran) => format!("with it, {}", ran.headline()),
        None => "with it, fewer tests pass".into(),
    }
}

fn by_file<'c>(changes: impl IntoIterator<Item = &'c Change>) -> BTreeMap<&'c str, Vec<&'c Unit>> {
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for change in changes {
        files
            .entry(change.path.as_str())
            .or_default()
            .push(&change.unit);
    }
    files
}

impl Mender<'_> {
    /// The start, with only these changes in it.
    pub(super) async fn commit_with(&self, changes: &[&Change]) -> Result<CommitId, Stop> {
        let files = by_file(changes.iter().copied()).into_iter();
        let texts: Vec<_> = files
            .map(|(path, units)| (path.to_owned(), self.drafts[path].text_with(units)))
            .collect();
        self.commit(self.start, texts).await
    }

    fn tests(&self) -> Vec<String> {
        let task = &self.job.task;
        let own = task.shared_checks().filter(|_| task.mend.is_some());
        self.job.project.check.iter().chain(own).cloned().collect()
    }

    async fn test(
        &self,
        commit: CommitId,
        deadline: Option<Duration>,
    ) -> Result<CheckReport, Stop> {
        let mut check = Check {
            keeps_going: true,
            ..Check::new(self.tests(), Some(self.job.task.clone()))
        };
        if let Some(deadline) = deadline {
            check = check.within(deadline);
        }
        self.base.workspace.restore(commit).await?;
        Ok(self
            .base
            .workspace
            .check_once(&check, commit, Phase::Variant)
            .await?)
    }

    pub(super) fn give_up(&self, change: &Change) {
        change
            .unit
            .fixes
            .iter()
            .for_each(|fix| self.host.lessons().note_failed(fix));
    }

    /// Gives up a change that is shown to be wrong. The user hears how, and so does the next model.
    pub(super) fn refuse(&self, change: &Change, how: String) {
        self.give_up(change);
        for fix in &change.unit.fixes {
            self.host.lessons().note_refuted(&fix.finding, how.clone());
        }
        if let Some(fix) = change.unit.fixes.first() {
            let Diagnostic {
                path, line, rule, ..
            } = &fix.finding.diagnostic;
            self.host.warn(format!(
                "a fix of {rule} at {path}:{line} was refused: {how}"
            ));
        }
    }

    /// The changes that leave fewer diagnostics, and with which the tests pass. A batch that fails is halved.
    pub(super) async fn sound_changes(&self) -> Result<Vec<Change>, Stop> {
        let mut all = Vec::new();
        for (path, draft) in &self.drafts {
            all.extend(draft.units().into_iter().map(|unit| Change {
                path: path.clone(),
                unit,
                doubts: Vec::new(),
                proof: None,
            }));
        }
        all.extract_if(.., |change| change.unit.is_vain)
            .for_each(|change| self.give_up(&change));
        let mut sound = Vec::new();
        let mut before: Option<CheckReport> = None;
        let mut time_left = self.job.task.timeout;
        let mut queue = vec![all];
        while let Some(mut batch) = queue
            .pop()
            .filter(|batch| !batch.is_empty() && !time_left.is_zero())
        {
            let commit = self
                .commit_with(&sound.iter().chain(&batch).collect::<Vec<_>>())
                .await?;
            // The tests are timed without the fixes only once they have failed with them.
            let deadline = before
                .as_ref()
                .map_or(self.job.task.timeout / 4, deadline_after);
            let after = self.test(commit, Some(deadline)).await?;
            time_left = time_left.saturating_sub(after.results.took);
            if after.failed().is_some() && before.is_none() {
                let sound = before.insert(self.test(self.start, None).await?);
                if after.timed_out() && deadline_after(sound) > deadline {
                    queue.push(batch);
                    continue;
                }
            }
            if before.as_ref().is_none_or(|before| !breaks(&after, before)) {
                sound.append(&mut batch);
            } else if let [culprit] = &batch[..] {
                self.refuse(culprit, breakage(&after, before.as_ref()));
            } else {
                queue.extend([batch.split_off(batch.len() / 2), batch]);
            }
        }
        Ok(sound)
    }

    /// Gives each change that is not known to be safe its doubts.
    pub(super) async fn question(&self, changes: &mut [Change]) -> Result<(), Stop> {
        if changes.iter().all(|change| change.unit.is_safe()) {
            return Ok(());
        }
        let work = self
            .commit_with(&changes.iter().collect::<Vec<_>>())
            .await?;
        self.base.workspace.restore(work).await?;
        let lab = WorktreeLab {
            trusted: self.start,
            ..WorktreeLab::at(self.base, &self.job.task, work)
        };
        let (tests, nothing) = (self.tests(), CheckReport::default());
        let inquiry = |files, statement| Inquiry {
            lab: &lab,
            task: &self.job.task,
            statement,
            graph_check: &tests,
            base: self.start.short(),
            files,
            before: &nothing,
            after: &nothing,
            failing_tests: &[],
            named: &[],
        };
        for change in changes.iter_mut().filter(|change| !change.unit.is_safe()) {
            let draft = &self.drafts[&change.path];
            let file = changed_file(
                &change.path,
                draft.original.to_string(),
                draft.text_with([&change.unit]),
            );
            // What a diagnostic names may go, as if the task had named it.
            let said = change
                .unit
                .fixes
                .iter()
                .map(|fix| format!("\n{}", fix.finding.diagnostic.message));
            change.doubts = question_fix(&inquiry(
                vec![file],
                statement(&self.job.task) + &said.collect::<String>(),
            ));
        }
        let units = by_file(&*changes);
        let risky = units
            .iter()
            .filter(|(_, units)| units.iter().any(|unit| !unit.is_safe()));
        let files = risky.map(|(path, units)| {
            let draft = &self.drafts[*path];
            let safe = units.iter().copied().filter(|unit| unit.is_safe());
            changed_file(
                path,
                draft.text_with(safe),
                draft.text_with(units.iter().copied()),
            )
        });
        let inquiry = inquiry(files.collect(), String::new());
        let mut placed = Vec::new();
        for (path, bytes, doubt) in untested_fixes(&inquiry).await? {
            let positions: Vec<_> = (0..changes.len())
                .filter(|at| changes[*at].path == path)
                .collect();
            let near = bytes
                .iter()
                .flat_map(|byte| self.drafts[&path].nearest(&units[path.as_str()], *byte));
            placed.extend(near.map(|at| (positions[at], doubt.clone())));
        }
        for (at, doubt) in placed {
            if !changes[at]
                .doubts
                .iter()
                .any(|known| known.kind == doubt.kind)
            {
                changes[at].doubts.push(doubt);
            }
        }
        Ok(())
    }
}
