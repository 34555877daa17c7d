//! Tries fixes on some files, many to one run of the checker, and keeps those that help.

use crate::attempt::Attempt;
use crate::base::CheckedBase;
use crate::host::Host;
use crate::lab;
use crate::stop::Stop;
use smallcode_checks::{CheckContext, Diagnosis};
use smallcode_languages::language_of;
use smallcode_mending::{Draft, Finding, Fix, Round, added, adds_directive, compatible, findings};
use smallcode_output::Diagnostic;
use smallcode_protocol::attempt::{End, Job};
use smallcode_protocol::words::names;
use smallcode_protocol::{commit::CommitId, event::Phase};
use smallcode_syntax::Source;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use tracing::Span;

/// Fixes, by the path of their file.
pub(super) type Batch = BTreeMap<String, Vec<Fix>>;

pub(super) struct Mender<'a> {
    pub(super) base: &'a CheckedBase,
    pub(super) job: Job,
    pub(super) host: Arc<dyn Host>,
    pub(super) checker: String,
    /// The commit that has the drafts' originals.
    pub(super) start: CommitId,
    pub(super) drafts: BTreeMap<String, Draft>,
    /// What the checker says of all files, with the drafts in them.
    diagnosis: Arc<Diagnosis>,
    /// For a task's own check, which may pass with warnings.
    counts_only_errors: bool,
    pub(super) opens_phase: bool,
    /// Whether a model has been asked for calls for each fix that stays held.
    pub(super) is_probed: bool,
}

/// What the checker has said of the drafts with a batch in them.
struct Trial {
    diagnosis: Arc<Diagnosis>,
    drafts: BTreeMap<String, Draft>,
    /// For each file, whether each of its fixes has mended its finding.
    mended: BTreeMap<String, Vec<bool>>,
    /// New diagnostics that lie at no fix.
    strays: Vec<Diagnostic>,
}

pub(super) fn parsed(path: &str, text: &str) -> Option<Source> {
    Source::parse(language_of(path)?, text.into())
}

impl<'a> Mender<'a> {
    /// It takes up the files that are `wanted`, and that have diagnostics at `start`.
    pub(super) async fn new(
        attempt: &Attempt,
        base: &'a CheckedBase,
        checker: &str,
        start: CommitId,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Self, Stop> {
        let mut mender = Self {
            base,
            job: attempt.job.clone(),
            host: attempt.host.clone(),
            checker: checker.into(),
            start,
            drafts: BTreeMap::new(),
            diagnosis: Arc::default(),
            counts_only_errors: false,
            opens_phase: false,
            is_probed: false,
        };
        let diagnosis = mender.diagnose(start).await?.map_err(|why| {
            Stop::with(End::Hopeless(format!(
                "its checker fails, and names no file: {why}"
            )))
        })?;
        mender.counts_only_errors = mender.job.task.mend.is_none()
            && diagnosis.values().flatten().any(|one| !one.is_warning);
        mender.diagnosis = mender.counted(diagnosis);
        let paths: Vec<_> = mender
            .diagnosis
            .keys()
            .filter(|path| wanted(path))
            .cloned()
            .collect();
        for (path, text) in mender.texts(start, paths).await? {
            let findings = findings(&mender.diagnosis[&path], &text);
            mender.drafts.insert(path, Draft::new(text, findings));
        }
        Ok(mender)
    }

    /// Of those files that hold text.
    pub(super) async fn texts(
        &self,
        commit: CommitId,
        paths: Vec<String>,
    ) -> Result<BTreeMap<String, String>, Stop> {
        let reading = self.base.workspace.git(move |git| {
            let read =
                |path: String| Ok(lab::text(git, commit, path.as_ref())?.map(|text| (path, text)));
            paths
                .into_iter()
                .map(read)
                .filter_map(Result::transpose)
                .collect()
        });
        Ok(reading.await?)
    }

    /// A commit on `onto` with these texts.
    pub(super) async fn commit(
        &self,
        onto: CommitId,
        texts: impl IntoIterator<Item = (String, String)>,
    ) -> Result<CommitId, Stop> {
        let files: Vec<_> = texts
            .into_iter()
            .map(|(path, text)| (path, Some(text)))
            .collect();
        if files.is_empty() {
            return Ok(onto);
        }
        Ok(self
            .base
            .workspace
            .git(move |git| git.with_files(onto, &files))
            .await?)
    }

    /// The commit that has the drafts as they are.
    pub(super) async fn drafted(&self) -> Result<CommitId, Stop> {
        self.commit(self.start, self.changed_texts()).await
    }

    fn changed_texts(&self) -> BTreeMap<String, String> {
        let changed = self
            .drafts
            .iter()
            .filter(|(_, draft)| draft.text != *draft.original);
        changed
            .map(|(path, draft)| (path.clone(), draft.text.clone()))
            .collect()
    }

    pub(super) fn context<'c>(
        &'c self,
        commit: CommitId,
        phase: Phase,
        parent: &'c Span,
    ) -> CheckContext<'c> {
        CheckContext {
            task: Some(&self.job.task),
            phase,
            commit,
            parent,
        }
    }

    /// The error is the output of a checker that has failed and named nothing.
    pub(super) async fn diagnose(
        &self,
        commit: CommitId,
    ) -> Result<Result<Arc<Diagnosis>, String>, Stop> {
        let workspace = &self.base.workspace;
        let span = Span::current();
        let context = self.context(
            commit,
            if commit == self.start {
                Phase::Base
            } else {
                Phase::Attempt
            },
            &span,
        );
        if let Some(known) = workspace.known_diagnosis(&self.checker, context).await? {
            return Ok(Ok(self.counted(known)));
        }
        workspace.restore(commit).await?;
        let diagnosed = workspace.diagnose(&self.checker, context).await?;
        Ok(diagnosed
            .map(|diagnosis| self.counted(diagnosis))
            .map_err(|ran| ran.report(1000)))
    }

    fn counted(&self, mut diagnosis: Arc<Diagnosis>) -> Arc<Diagnosis> {
        if self.counts_only_errors {
            Arc::make_mut(&mut diagnosis).retain(|_, listed| {
                listed.retain(|one| !one.is_warning);
                !listed.is_empty()
            });
        }
        diagnosis
    }

    pub(super) fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.drafts.values().flat_map(|draft| &draft.findings)
    }

    /// Says whether any of the fixes was kept. Of those that cannot be applied together, only the first is tried.
    pub(super) async fn try_fixes(&mut self, fixes: Vec<Fix>) -> Result<bool, Stop> {
        let mut all = Batch::new();
        for fix in fixes.into_iter().filter(|fix| self.is_worth_trying(fix)) {
            all.entry(fix.finding.diagnostic.path.clone())
                .or_default()
                .push(fix);
        }
        let mut queue = vec![
            all.into_iter()
                .map(|(path, fixes)| (path, compatible(fixes)))
                .collect::<Batch>(),
        ];
        let mut accepted = Batch::new();
        let mut best = None;
        while let Some(mut batch) = queue.pop() {
            batch.retain(|_, fixes| !fixes.is_empty());
            if batch.is_empty() {
                continue;
            }
            let Some(trial) = self.trial(&accepted, &batch).await? else {
                queue.extend(self.narrow(batch, &BTreeSet::new()));
                continue;
            };
            if trial.mended.values().flatten().any(|mended| !mended) {
                queue.push(self.without_idle(batch, &trial));
            } else if trial.strays.is_empty() || self.is_next_phase(&trial, &batch).await? {
                self.opens_phase |= !trial.strays.is_empty();
                batch
                    .into_iter()
                    .for_each(|(path, fixes)| accepted.entry(path).or_default().extend(fixes));
                best = Some(trial);
            } else {
                queue.extend(
                    self.narrow(
                        batch,
                        &trial
                            .strays
                            .iter()
                            .map(|stray| stray.path.clone())
                            .collect(),
                    ),
                );
            }
        }
        let Some(best) = best else { return Ok(false) };
        accepted
            .values()
            .flatten()
            .for_each(|fix| self.host.lessons().note_mended(fix));
        self.diagnosis = best.diagnosis;
        self.drafts.extend(best.drafts);
        for (path, draft) in self
            .drafts
            .iter_mut()
            .filter(|(path, _)| !accepted.contains_key(*path))
        {
            draft.findings = findings(
                self.diagnosis.get(path).map_or(&[], Vec::as_slice),
                &draft.text,
            );
        }
        Ok(true)
    }

    pub(super) fn is_worth_trying(&self, fix: &Fix) -> bool {
        let path = &fix.finding.diagnostic.path;
        !self.host.lessons().has_failed(fix)
            && !self.is_declined(&fix.finding)
            && !adds_directive(fix, &self.drafts[path].text, language_of(path))
    }

    /// Whether a person has rejected a fix of it.
    pub(super) fn is_declined(&self, finding: &smallcode_mending::Finding) -> bool {
        let mut declined = self
            .job
            .declined
            .get(&finding.diagnostic.path)
            .into_iter()
            .flatten();
        declined.any(|spot| spot.rule == finding.diagnostic.rule && spot.is_on(&finding.line_text))
    }

    /// `None` if the fixes have broken the checker itself.
    async fn trial(&self, accepted: &Batch, batch: &Batch) -> Result<Option<Trial>, Stop> {
        let mut rounds = BTreeMap::new();
        for path in accepted.keys().chain(batch.keys()) {
            let fixes = [accepted, batch]
                .into_iter()
                .filter_map(|fixes| fixes.get(path))
                .flatten();
            rounds.insert(path, Round::new(&self.drafts[path], fixes.collect()));
        }
        let mut texts = self.changed_texts();
        texts.extend(
            rounds
                .iter()
                .map(|(path, round)| ((*path).clone(), round.text.clone())),
        );
        let Ok(diagnosis) = self.diagnose(self.commit(self.start, texts).await?).await? else {
            return Ok(None);
        };
        let mut trial = Trial {
            diagnosis: diagnosis.clone(),
            drafts: BTreeMap::new(),
            mended: BTreeMap::new(),
            strays: Vec::new(),
        };
        for (&path, round) in &rounds {
            let after = findings(diagnosis.get(path).map_or(&[], Vec::as_slice), &round.text);
            let own = batch.get(path).into_iter().flatten();
            trial.mended.insert(
                path.clone(),
                own.map(|fix| round.has_mended(fix, &after)).collect(),
            );
            trial.strays.extend(
                round
                    .strays(&after)
                    .into_iter()
                    .map(|stray| stray.diagnostic.clone()),
            );
            trial.drafts.insert(path.clone(), round.kept(after));
        }
        for (path, after) in diagnosis
            .iter()
            .filter(|(path, _)| !rounds.contains_key(path))
        {
            let before = self.diagnosis.get(path).into_iter().flatten();
            trial.strays.extend(
                added(before, after, Diagnostic::identity)
                    .into_iter()
                    .cloned(),
            );
        }
        Ok(Some(trial))
    }

    fn without_idle(&self, mut batch: Batch, trial: &Trial) -> Batch {
        for (path, fixes) in &mut batch {
            let mut mended = trial.mended[path].iter();
            let idle = fixes.extract_if(.., |_| mended.next() == Some(&false));
            idle.for_each(|fix| self.host.lessons().note_failed(&fix));
        }
        batch
    }

    /// The smaller batches to try after one that has added diagnostics to these files. The last is tried first.
    fn narrow(&self, mut batch: Batch, harmed: &BTreeSet<String>) -> Vec<Batch> {
        let mut suspects: Batch = batch
            .extract_if(.., |path, _| harmed.contains(path))
            .collect();
        if !suspects.is_empty() && !batch.is_empty() {
            return vec![suspects, batch];
        }
        let is_each_file_harmed = !suspects.is_empty();
        suspects.append(&mut batch);
        if !is_each_file_harmed && suspects.len() > 1 {
            let middle = suspects
                .keys()
                .nth(suspects.len() / 2)
                .cloned()
                .unwrap_or_default();
            return vec![suspects.split_off(&middle), suspects];
        }
        // Each file is halved at the same time, and a fix that is alone in its file is to blame.
        let mut halves = Batch::new();
        for (path, fixes) in &mut suspects {
            if fixes.len() == 1 {
                fixes
                    .drain(..)
                    .for_each(|fix| self.host.lessons().note_failed(&fix));
            }
            halves.insert(path.clone(), fixes.split_off(fixes.len() / 2));
        }
        vec![halves, suspects]
    }

    /// A compiler that had stopped at the old errors now names others: of other rules, about other names, and with none of the old left.
    async fn is_next_phase(&self, trial: &Trial, batch: &Batch) -> Result<bool, Stop> {
        let old_rules: BTreeSet<_> = self
            .diagnosis
            .values()
            .flatten()
            .map(|one| &one.rule)
            .collect();
        let were_errors = self.diagnosis.values().flatten().any(|one| !one.is_warning);
        if !were_errors
            || trial
                .diagnosis
                .values()
                .flatten()
                .any(|one| old_rules.contains(&one.rule))
        {
            return Ok(false);
        }
        let mut touched = BTreeSet::new();
        for (path, fixes) in batch {
            let text = &self.drafts[path].text;
            let source = parsed(path, text);
            for fix in fixes {
                let around = source.as_ref().and_then(|source| {
                    Some(&source.items[source.item_at(fix.finding.diagnostic.line)?].name)
                });
                touched.extend(around.cloned());
                for edit in &fix.edits {
                    let [old, new] = [&text[edit.range.clone()], &edit.text]
                        .map(|code| names(code).collect::<BTreeSet<_>>());
                    touched.extend(old.symmetric_difference(&new).map(|name| name.to_string()));
                }
            }
        }
        let paths: BTreeSet<_> = trial
            .strays
            .iter()
            .map(|stray| stray.path.clone())
            .collect();
        let mut texts = self.texts(self.start, paths.into_iter().collect()).await?;
        texts.extend(
            trial
                .drafts
                .iter()
                .map(|(path, draft)| (path.clone(), draft.text.clone())),
        );
        Ok(trial.strays.iter().all(|stray| {
            let line = texts
                .get(&stray.path)
                .and_then(|text| text.lines().nth(stray.line.saturating_sub(1)));
            line.is_some_and(|line| !names(line).any(|name| touched.contains(name)))
        }))
    }
}

/// The file's held fixes on top of the base, unless they no longer fit.
pub(super) async fn held_on_base(
    attempt: &Attempt,
    base: &CheckedBase,
) -> Result<Option<CommitId>, Stop> {
    match attempt.job.held.as_ref().and_then(|held| held.commit) {
        Some(held) => base.with_work(held).await,
        None => Ok(None),
    }
}
