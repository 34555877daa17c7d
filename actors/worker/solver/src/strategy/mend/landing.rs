//! Turns a chore's proven fixes into work for the gate: for each file what may land, and on top of that what is in doubt.

use super::mender::Mender;
use super::proof::Change;
use crate::stop::Stop;
use smallcode_checks::Diagnosis;
use smallcode_mending::added;
use smallcode_output::Diagnostic;
use smallcode_protocol::attempt::{AttemptState, MendedFile, Work};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::doubt::Doubt;
use smallcode_protocol::event::Landed;
use smallcode_protocol::mending::{FixSource, Fixes, Mending, Spot, count_rules};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Of one file's work. A doubt about each of hundreds of fixes would say no more.
const DOUBTS_PER_KIND: usize = 20;
const SPOTS_PER_COMMIT: usize = 1000;
const EXAMPLES_PER_RULE: usize = 3;

/// The files with some of the changes in them, formatted, and what the checker says of that.
struct Version {
    commit: CommitId,
    diagnosis: Arc<Diagnosis>,
}

impl Version {
    fn of(&self, path: &str) -> &[Diagnostic] {
        self.diagnosis.get(path).map_or(&[], Vec::as_slice)
    }
}

impl Mender<'_> {
    /// `held` is the work that the drafts have started from, if they have not started from the base.
    pub(super) async fn conclude(&self, held: Option<&Landed>) -> Result<Vec<MendedFile>, Stop> {
        let mut changes = self.sound_changes().await?;
        self.question(&mut changes).await?;
        self.settle_by_examples(&mut changes).await?;
        self.work_for(changes, held).await
    }

    /// The changes have been questioned.
    pub(super) async fn work_for(
        &self,
        mut changes: Vec<Change>,
        held: Option<&Landed>,
    ) -> Result<Vec<MendedFile>, Stop> {
        let task = &self.job.task;
        changes
            .extract_if(.., |change| task.refuses(&change.doubts))
            .for_each(|change| self.give_up(&change));
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let (mut doubtful, mut clean): (Vec<_>, Vec<_>) = changes
            .iter()
            .partition(|change| task.holds(&change.doubts));
        let before = self.version(self.base.commit).await?;
        let full = self
            .tidied(
                self.commit_with(&changes.iter().collect::<Vec<_>>())
                    .await?,
            )
            .await?;
        let mut landing = self.on_base(&clean).await?;
        // A fix may need one that is held, and then it waits with that.
        let needs_others = |path: &str| {
            let known = before.of(path).iter().chain(full.of(path));
            landing.as_ref().is_none_or(|landing| {
                !added(known, landing.of(path), Diagnostic::identity).is_empty()
            })
        };
        let has_held =
            |path: &str| held.is_some() || doubtful.iter().any(|change| change.path == path);
        let dependent: Vec<_> = clean
            .extract_if(.., |change| {
                has_held(&change.path) && needs_others(&change.path)
            })
            .collect();
        if !dependent.is_empty() {
            doubtful.extend(dependent);
            landing = self.on_base(&clean).await?;
        }
        let landing = landing.as_ref().unwrap_or(&before);
        let mut files = Vec::new();
        for path in changes
            .iter()
            .map(|change| &change.path)
            .collect::<BTreeSet<_>>()
        {
            let own = |changes: &[&Change]| -> Vec<Change> {
                changes
                    .iter()
                    .filter(|change| change.path == *path)
                    .map(|change| Change::clone(change))
                    .collect()
            };
            let (clean, doubtful) = (own(&clean), own(&doubtful));
            let mut file = MendedFile {
                path: path.clone(),
                clean: None,
                doubtful: None,
            };
            if !clean.is_empty() {
                file.clean = Some(
                    self.work(path, &clean, self.base.commit, [&before, landing], None)
                        .await?,
                );
            }
            if !doubtful.is_empty() || held.is_some() {
                let onto = file
                    .clean
                    .as_ref()
                    .and_then(|work| work.carried.commit)
                    .unwrap_or(self.base.commit);
                file.doubtful = Some(
                    self.work(path, &doubtful, onto, [landing, &full], held)
                        .await?,
                );
            }
            files.push(file);
        }
        Ok(files)
    }

    async fn version(&self, commit: CommitId) -> Result<Version, Stop> {
        let diagnosis = self.diagnose(commit).await?.map_err(|why| {
            Stop::failed(format!(
                "with the fixes, its checker fails and names no file: {why}"
            ))
        })?;
        Ok(Version { commit, diagnosis })
    }

    async fn tidied(&self, commit: CommitId) -> Result<Version, Stop> {
        self.base.workspace.restore(commit).await?;
        let tidied = self
            .base
            .tidied(&self.job.task, self.base.snapshot().await?)
            .await?;
        self.version(tidied.commit).await
    }

    /// The base with these changes. `None` if they cannot be parted from the held work.
    async fn on_base(&self, changes: &[&Change]) -> Result<Option<Version>, Stop> {
        let base = self.base.commit;
        if changes.is_empty() {
            return self.version(base).await.map(Some);
        }
        let commit = self.commit_with(changes).await?;
        match self
            .base
            .workspace
            .git(move |git| git.replayed(commit, base))
            .await?
        {
            Some(commit) => self.tidied(commit).await.map(Some),
            None => Ok(None),
        }
    }

    /// Work that changes nothing, and so only ends the hold on the file's fixes.
    pub(super) async fn no_work(&self, path: &str) -> Result<MendedFile, Stop> {
        let base = self.version(self.base.commit).await?;
        let mut work = self
            .work(path, &[], base.commit, [&base, &base], None)
            .await?;
        work.carried.commit = None;
        Ok(MendedFile {
            path: path.into(),
            clean: Some(work),
            doubtful: None,
        })
    }

    /// One commit on `onto` that takes the file from one version to the other.
    async fn work(
        &self,
        path: &str,
        changes: &[Change],
        onto: CommitId,
        [from, to]: [&Version; 2],
        held: Option<&Landed>,
    ) -> Result<Work, Stop> {
        let commit = self
            .commit(onto, self.texts(to.commit, vec![path.into()]).await?)
            .await?;
        let earlier = held.and_then(|held| held.mending.as_deref());
        let mut made = BTreeMap::<_, usize>::new();
        for fix in changes.iter().flat_map(|change| &change.unit.fixes) {
            *made
                .entry((fix.finding.diagnostic.rule.clone(), fix.source))
                .or_default() += 1;
        }
        for fixes in earlier.iter().flat_map(|earlier| &earlier.fixes) {
            *made.entry((fixes.rule.clone(), fixes.source)).or_default() += fixes.count;
        }
        let mut examples: Vec<_> = earlier
            .iter()
            .flat_map(|earlier| earlier.examples.clone())
            .collect();
        for example in changes.iter().flat_map(|change| change.unit.examples()) {
            if examples
                .iter()
                .filter(|known| known.rule == example.rule)
                .count()
                < EXAMPLES_PER_RULE
            {
                examples.push(example.clone());
            }
        }
        let mut doubts: Vec<Doubt> = held.map(|held| held.doubts.clone()).unwrap_or_default();
        for doubt in changes.iter().flat_map(|change| &change.doubts) {
            if !doubts.contains(doubt)
                && doubts
                    .iter()
                    .filter(|known| known.kind == doubt.kind)
                    .count()
                    < DOUBTS_PER_KIND
            {
                doubts.push(doubt.clone());
            }
        }
        let mending = Mending {
            fixes: credited(&made, from.of(path), to.of(path)),
            spots: earlier
                .iter()
                .flat_map(|earlier| earlier.spots.clone())
                .chain(
                    changes
                        .iter()
                        .flat_map(|change| &change.unit.fixes)
                        .map(|fix| {
                            let Diagnostic { rule, line, .. } = &fix.finding.diagnostic;
                            Spot::new(rule, fix.source, *line, &fix.finding.line_text)
                        }),
                )
                .take(SPOTS_PER_COMMIT)
                .collect(),
            declined: Vec::new(),
            undone: Vec::new(),
            left: count_rules(to.of(path).iter().map(|one| (&*one.rule, 1))),
            examples,
            opens_phase: self.opens_phase,
            is_probed: self.is_probed,
            proofs: changes
                .iter()
                .filter_map(|change| change.proof.clone())
                .take(DOUBTS_PER_KIND)
                .collect(),
        };
        let carried = AttemptState {
            base: onto,
            commit: Some(commit),
            history: Vec::new(),
        };
        let summary = mending.summary();
        Ok(Work {
            doubts,
            mending: Some(Box::new(mending)),
            ..Work::new(carried, summary)
        })
    }
}

/// Each diagnostic that is gone, with the source that ended it. One that went along with another counts for the dearest.
fn credited(
    made: &BTreeMap<(String, FixSource), usize>,
    before: &[Diagnostic],
    after: &[Diagnostic],
) -> Vec<Fixes> {
    let gone = added(after, before, |one| one.rule.clone());
    let dearest = made
        .keys()
        .map(|(_, source)| *source)
        .max()
        .unwrap_or(FixSource::SafeFix);
    let mut all: Vec<Fixes> = Vec::new();
    for rule in count_rules(gone.iter().map(|one| (&*one.rule, 1))) {
        let mut own: Vec<_> = made
            .iter()
            .filter(|((of, _), _)| *of == rule.rule)
            .map(|((_, source), count)| (*source, *count))
            .collect();
        let last = own.pop().map_or(dearest, |(source, _)| source);
        let mut uncredited = rule.count;
        for (source, count) in own.into_iter().chain([(last, usize::MAX)]) {
            let count = count.min(uncredited);
            uncredited -= count;
            all.extend((count > 0).then(|| Fixes {
                rule: rule.rule.clone(),
                source,
                count,
            }));
        }
    }
    all
}
