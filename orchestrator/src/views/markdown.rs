//! The text of a pull request: what landed, its evidence, the doubts, and what did not land.

use super::chores::progress;
use super::summary::note_on;
use crate::operations::changes::Branch;
use crate::operations::evidence::{Evidence, Proof};
use crate::operations::status::Standing;
use crate::project::PlannedTask;
use crate::review::{Group, Piece, Place, grouped};
use smallcode_output::causes;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::event::Checked;
use smallcode_protocol::text::{last_lines, one_line};
use smallcode_protocol::{redact::redact, small::Status, wording::some_of};

/// GitHub takes 65,536 characters, and there are six sections.
const SECTION_BYTES: usize = 10_000;
const FILES_NAMED: usize = 5;

/// In a code span nothing is markup, a mention or a link.
fn code(text: &str, limit: usize) -> String {
    let text = one_line(&redact(text), limit);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let space = if longest_run > 0 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{fence}{space}{text}{space}{fence}")
}

fn section(title: &str, entries: Vec<String>) -> String {
    let mut text = String::new();
    for (at, entry) in entries.iter().enumerate() {
        if text.len() + entry.len() > SECTION_BYTES {
            text += &format!(
                "- and {} more, which `smallcode-orch status` lists\n",
                entries.len() - at
            );
            break;
        }
        text += &format!("- {entry}\n");
    }
    if text.is_empty() {
        text
    } else {
        format!("\n## {title}\n\n{text}")
    }
}

fn proof(
    Proof {
        command,
        before,
        after,
    }: &Proof,
) -> String {
    let result = |check: &Checked| {
        let output = check.output.as_deref().unwrap_or_default();
        let (verdict, said) = if check.exit_code == Some(0) {
            ("passed", last_lines(output, 1))
        } else {
            ("failed", causes(output, 1))
        };
        if said.is_empty() {
            verdict.into()
        } else {
            format!("{verdict} ({})", code(&said, 120))
        }
    };
    let before = before.as_ref().map_or(String::new(), |check| {
        format!("{} before, and ", result(check))
    });
    format!(
        "{} {before}{} after",
        code(command, 160),
        after.as_ref().map_or("passed".into(), result)
    )
}

fn landed(
    standing: &Standing,
    evidence: &Evidence,
    task: &PlannedTask,
    commit: CommitId,
) -> String {
    let landed = standing.record(&task.id).landed.as_ref();
    let model = landed
        .and_then(|landed| landed.model.as_ref())
        .map_or(String::new(), |model| format!(" by {}", code(model, 80)));
    let mut proofs: Vec<_> = evidence.of(task).map(proof).collect();
    if proofs.is_empty() {
        proofs.extend(
            task.verify
                .iter()
                .map(|command| format!("checked with {}", code(command, 160))),
        );
    }
    let proofs: String = proofs
        .iter()
        .map(|proof| format!("\n  - {proof}"))
        .collect();
    format!(
        "{} {}, in {commit:.10}{model}{proofs}",
        code(&task.id, 200),
        code(&task.title, 160)
    )
}

fn fixes(group: &Group) -> String {
    let files: Vec<_> = group.files().iter().map(|path| code(path, 120)).collect();
    let kind = code(group.kind, 200);
    format!(
        "{kind}: {} ({})",
        group.extent(),
        some_of(&files, FILES_NAMED)
    )
}

/// `concerns` pairs a task with a reason to read its work.
pub(crate) fn pull_request(
    standing: &Standing,
    branch: &Branch,
    evidence: &Evidence,
    concerns: &[(String, String)],
    pieces: &[Piece],
) -> String {
    let work: Vec<_> = standing
        .work()
        .map(|task| (task.status, standing.record(&task.id)))
        .collect();
    let mut text = format!(
        "{} on {}. Tools and local models made this work, and smallcode-orch ran each task's check on the merged code.\n",
        progress(&work),
        code(&branch.name, 200),
    );
    let concerns = concerns
        .iter()
        .map(|(task, concern)| format!("{}: {}", code(task, 200), code(concern, 400)));
    text += &section("Read these first", concerns.collect());
    let chores = standing.tasks.iter().filter_map(|task| {
        Some(format!(
            "{}: {}",
            code(&task.id, 200),
            standing.counts(&task.id)?
        ))
    });
    text += &section("Chores", chores.collect());
    let groups = grouped(pieces.iter().filter(|piece| piece.fix.is_some()));
    for (place, title) in [
        (Place::Landed, "Fixes that landed"),
        (Place::Held, "Fixes that are held, and not part of this"),
    ] {
        let own = groups.iter().filter(|group| group.place == place);
        text += &section(title, own.map(fixes).collect());
    }
    let is_grouped = |task: &str| standing.record(task).diagnostics().is_some();
    let work = branch
        .work
        .iter()
        .filter(|work| !is_grouped(&work.task))
        .map(|work| {
            let unplanned = PlannedTask::unplanned(&work.task, Status::Cancelled);
            let task = standing
                .tasks
                .iter()
                .find(|task| task.id == work.task)
                .unwrap_or(&unplanned);
            landed(standing, evidence, task, work.latest)
        });
    text += &section("What landed", work.collect());
    let left = standing
        .tasks
        .iter()
        .filter(|task| task.status != Status::Completed && standing.counts(&task.id).is_none());
    let left = left
        .filter(|task| branch.commits_of(&task.id).is_empty() && !is_grouped(&task.id))
        .map(|task| {
            let why = note_on(standing.record(&task.id), task.status)
                .map_or(String::new(), |why| format!(": {}", code(&why, 300)));
            let state = if standing.record(&task.id).is_held() {
                "held".into()
            } else {
                task.status.name().replace('_', " ")
            };
            format!(
                "{} {} is {state}{why}",
                code(&task.id, 200),
                code(&task.title, 160)
            )
        });
    text + &section("What did not land", left.collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_text_leaves_its_code_span() {
        assert_eq!(
            super::code("a ``b`` @all\n<img> `", 80),
            "``` a ``b`` @all <img> ` ```"
        );
    }
}
