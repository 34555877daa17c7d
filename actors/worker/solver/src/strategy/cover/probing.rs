//! Runs calls on versions of a file, and reads what they did.

use crate::base::CheckedBase;
use crate::lab::{MAX_FILE_BYTES, WorktreeLab};
use crate::stop::Stop;
use smallcode_checks::CheckReport;
use smallcode_cover::{Bench, Case, Ending, Seen, read_seen};
use smallcode_doubts::{Lab, Trial, Version};
use smallcode_output::gist;
use smallcode_protocol::commit::CommitId;
use std::io::Read;
use std::time::Duration;

/// A fault may loop for ever, so its run gets this, and a few times what the sound code took.
const LEAST_DEADLINE: Duration = Duration::from_secs(3);
/// The first run may have to compile the project.
const FIRST_DEADLINE: Duration = Duration::from_secs(180);
const MOST_RECORD_BYTES: u64 = 4 << 20;
/// Where the file itself cannot be loaded, no call would ever run.
const MOST_RUNS: usize = 20;
/// Their dates always differ, and so does the order of Python's sets.
const CIRCUMSTANCES: [&str; 3] = [
    "TZ=UTC+12 PYTHONHASHSEED=1",
    "TZ=UTC-14 PYTHONHASHSEED=2",
    "TZ=UTC PYTHONHASHSEED=3",
];

/// The command with 2 GiB for each of its processes, since a fault may eat memory. Not every system can limit that.
pub(super) fn limited(command: &str) -> String {
    format!("ulimit -d 2097152 2>/dev/null; {command}")
}

/// The inner error says why no test can be written for the file.
pub(in crate::strategy) async fn bench_for(
    base: &CheckedBase,
    commit: CommitId,
    path: &str,
    check: &[String],
) -> Result<Result<Bench, String>, Stop> {
    let (path, check) = (path.to_owned(), check.to_vec());
    Ok(base
        .workspace
        .git(move |git| {
            Ok(Bench::new(
                &path,
                &git.texts(commit, MAX_FILE_BYTES)?,
                &check,
            ))
        })
        .await?)
}

pub(super) struct Prober<'a> {
    lab: &'a WorktreeLab<'a>,
    bench: &'a Bench,
    /// Of a run on sound code that had to be compiled.
    took: Option<Duration>,
    /// Which of the bench's is in use.
    runner: usize,
    obstacle: Option<String>,
}

impl<'a> Prober<'a> {
    pub(super) fn new(lab: &'a WorktreeLab<'a>, bench: &'a Bench) -> Self {
        Self {
            lab,
            bench,
            took: None,
            runner: 0,
            obstacle: None,
        }
    }

    /// Why no call can be run, if so. It is learnt before any model is asked for calls.
    pub(super) async fn obstacle(&mut self) -> Result<Option<String>, Stop> {
        let idle = [Case {
            call: "1".into(),
            ..Case::default()
        }];
        // The deadlines must allow for a build, so the text differs.
        let text = format!("{}\n", self.bench.source.text);
        while self.took.is_none() && self.obstacle.is_none() {
            let (seen, report) = self.run(&idle, &text, CIRCUMSTANCES[0]).await?;
            if seen[0].ending != Ending::Unreached {
                self.took = Some(report.results.took);
            } else if self.runner + 1 < self.bench.runners.len() {
                self.runner += 1;
            } else {
                let cause = report
                    .failed()
                    .map(|ran| format!(": {}", gist(&ran.output, 200)));
                let path = &self.bench.probe_path;
                self.obstacle = Some(format!(
                    "the graph's `check` does not run a new test file such as {path}{}",
                    cause.unwrap_or_default()
                ));
            }
        }
        Ok(self.obstacle.clone())
    }

    async fn run(
        &self,
        cases: &[Case],
        text: &str,
        circumstance: &str,
    ) -> Result<(Vec<Seen>, CheckReport), Stop> {
        let bench = self.bench;
        let folder = tempfile::tempdir_in(self.lab.scratch()).map_err(anyhow::Error::from)?;
        let record = folder.path().join("record");
        let mut file = std::fs::File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .open(&record)
            .map_err(anyhow::Error::from)?;
        let probe = bench.probe(cases, &record.to_string_lossy());
        let report = self
            .lab
            .run(Trial {
                commands: bench.runners[self.runner]
                    .iter()
                    .map(|command| limited(&format!("export {circumstance}; {command}")))
                    .collect(),
                variant: vec![
                    (bench.path.clone(), Version::Text(text.into())),
                    (bench.probe_path.clone(), Version::Text(probe)),
                ],
                deadline: Some(
                    self.took
                        .map_or(FIRST_DEADLINE, |took| LEAST_DEADLINE + 3 * took),
                ),
                keeps_going: true,
                is_repeat: true,
            })
            .await?;
        let mut bytes = Vec::new();
        file.by_ref()
            .take(MOST_RECORD_BYTES)
            .read_to_end(&mut bytes)
            .map_err(anyhow::Error::from)?;
        Ok((
            read_seen(&String::from_utf8_lossy(&bytes), cases.len()),
            report,
        ))
    }

    /// What the calls do when the file has this text.
    pub(super) async fn observe(&self, cases: &[Case], text: &str) -> Result<Vec<Seen>, Stop> {
        Ok(self.run(cases, text, CIRCUMSTANCES[0]).await?.0)
    }

    /// One call that hangs, or does not compile, keeps the others from running. Those run again without it.
    async fn observe_each(&self, cases: Vec<Case>, text: &str) -> Result<Vec<(Case, Seen)>, Stop> {
        let mut found = Vec::new();
        let mut batches = vec![cases];
        for _ in 0..MOST_RUNS {
            let Some(batch) = batches.pop() else { break };
            let count = batch.len();
            let all_seen = self.observe(&batch, text).await?;
            let mut unreached = Vec::new();
            for (case, seen) in batch.into_iter().zip(all_seen) {
                match seen.ending {
                    Ending::Unreached => unreached.push(case),
                    _ => found.push((case, seen)),
                }
            }
            match unreached.len() {
                0 => {}
                left if left < count => batches.push(unreached),
                1 => {}
                left => batches.extend([unreached.split_off(left / 2), unreached]),
            }
        }
        Ok(found)
    }

    /// Those of the calls that end, and do the same in either order, at any time and in any place.
    pub(super) async fn steady(
        &self,
        cases: Vec<Case>,
        text: &str,
    ) -> Result<Vec<(Case, Seen)>, Stop> {
        if cases.is_empty() {
            return Ok(Vec::new());
        }

        let mut found = Vec::new();
        for (case, seen) in self.observe_each(cases, text).await? {
            let dirs = &self.lab.base.dirs;
            let names_place = [
                &dirs.worktree,
                &dirs.scratch,
                &self.lab.base.workspace.seen_root()?,
            ]
            .iter()
            .any(|place| seen.text.contains(&*place.to_string_lossy()));
            if seen.ending != Ending::Begun && !names_place {
                found.push((case, seen));
            }
        }
        for circumstance in &CIRCUMSTANCES[1..] {
            if found.is_empty() {
                break;
            }
            found.reverse();
            let cases: Vec<_> = found.iter().map(|(case, _)| case.clone()).collect();
            let (again, _) = self.run(&cases, text, circumstance).await?;
            let mut again = again.into_iter();
            found.retain(|(_, seen)| again.next().as_ref() == Some(seen));
        }
        Ok(found)
    }
}
