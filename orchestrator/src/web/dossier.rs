//! All that the page shows of one task.

use super::overview::Overview;
use super::report::ReportData;
use crate::operations::changes::{TaskDiffs, diffs_of, net_change};
use crate::operations::evidence::Proof;
use crate::project::Project;
use crate::review::{files_between, held_commits, landed_commits};
use crate::transcripts::{read_transcripts, render_message};
use crate::views::lines::Line;
use anyhow::Result;
use serde_json::{Value, json};
use smallcode_protocol::redact::redact;
use smallcode_protocol::text::{clip, printable};
use smallcode_protocol::{board::Record, commit::CommitId, event::Checked};

const MAX_TRANSCRIPTS: u32 = 12;
const MAX_TEXT_BYTES: usize = 1 << 20;
const LEAST_TEXT_BYTES: usize = 200;

/// What is known of one task, apart from its files on disk.
pub(super) struct Dossier {
    task: String,
    record: Record,
    commits: Vec<CommitId>,
    lines: Vec<Value>,
    evidence: Vec<Value>,
}

fn shown(text: &str, limit: usize) -> String {
    printable(&redact(&clip(
        text,
        limit.clamp(LEAST_TEXT_BYTES, MAX_TEXT_BYTES),
    )))
}

fn result(check: &Checked) -> Value {
    let output = check
        .output
        .as_ref()
        .map(|output| shown(output, MAX_TEXT_BYTES));
    json!({"exit_code": check.exit_code, "output": output})
}

fn proof(proof: &Proof) -> Value {
    json!({
        "command": shown(&proof.command, MAX_TEXT_BYTES),
        "before": proof.before.as_ref().map(result),
        "after": proof.after.as_ref().map(result),
    })
}

fn step((at, line): &(i64, Line)) -> Value {
    json!({"at": at, "tone": line.tone, "text": line.text, "detail": line.detail})
}

impl Dossier {
    pub(super) fn new(task: &str, report: &ReportData, overview: &Overview) -> Self {
        let lines = report
            .tasks
            .get(task)
            .into_iter()
            .flat_map(|story| &story.lines);

        let proofs = overview
            .tasks
            .get(task)
            .into_iter()
            .flat_map(|task| report.evidence.of(task));

        Self {
            task: task.into(),
            record: report.board.record(task).clone(),
            commits: overview.branch.commits_of(task).into(),
            lines: lines.map(step).collect(),
            evidence: proofs.map(proof).collect(),
        }
    }

    /// Adds the diffs, which use up `diff_bytes`, and the latest transcripts.
    pub(super) fn read(
        self,
        project: &Project,
        transcript_bytes: usize,
        diff_bytes: &mut usize,
    ) -> Result<Value> {
        let last = self.record.attempts;
        let transcripts = read_transcripts(
            &project.layout,
            &self.task,
            last.saturating_sub(MAX_TRANSCRIPTS) + 1..=last,
        )?;
        let share = transcript_bytes
            / transcripts
                .iter()
                .map(|(_, messages)| messages.len())
                .sum::<usize>()
                .max(1);
        let transcripts = transcripts.iter().map(|(attempt, messages)| {
            let messages = messages.iter().map(render_message);
            let messages = messages
                .map(|(speaker, text)| json!({"speaker": speaker, "text": shown(&text, share)}));
            json!({"attempt": attempt, "messages": messages.collect::<Vec<_>>()})
        });
        let TaskDiffs {
            failed, is_cleaned, ..
        } = diffs_of(project, &self.task, &self.record, &[])?;
        let git = project.repository.open()?;
        let mut files = |commits: &[CommitId]| {
            if commits.is_empty() {
                return anyhow::Ok(None);
            }
            let (from, to) = net_change(&git, commits)?;
            files_between(&git, from, to, diff_bytes).map(Some)
        };
        let held = files(&held_commits(&git, &self.record))?;
        let landed = files(&landed_commits(&git, &self.record, &self.commits).1)?;
        Ok(json!({
            "lines": self.lines,
            "evidence": self.evidence,
            "transcripts": transcripts.collect::<Vec<_>>(),
            "landed": landed,
            "held": held,
            "failed": failed.map(|diff| shown(&diff, *diff_bytes)),
            "is_cleaned": is_cleaned,
        }))
    }
}
