//! The end of a run: what landed, what did not and why, and the next command to type.

use super::chores::{ChoreCounts, progress};
use super::lines::question;
use crate::output::duration;
use crate::project::GRAPH_FILE;
use smallcode_git::Diffstat;
use smallcode_protocol::board::{Board, Record};
use smallcode_protocol::doubt::DoubtKind;
use smallcode_protocol::event::{Exit, Usage};
use smallcode_protocol::graph::Graph;
use smallcode_protocol::mending::Tally;
use smallcode_protocol::redact::redact;
use smallcode_protocol::small::Status;
use smallcode_protocol::text::one_line;
use smallcode_protocol::wording::{counted, shell_word, some_of};
use std::fmt;

const NOTES_SHOWN: usize = 15;
/// A longer command does not push the comments of the others aside.
const ALIGNED_WIDTH: usize = 30;

/// What is printed when a run ends.
pub(crate) struct Summary<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) graph_file: &'a str,
    /// The run's `--model` flags.
    pub(crate) models: &'a [String],
    pub(crate) board: &'a Board,
    pub(crate) exit: Exit,
    /// What the branch has that HEAD lacks, if anything.
    pub(crate) work: Option<Diffstat>,
    /// A key is there, and consent is not.
    pub(crate) could_escalate: bool,
    pub(crate) seconds: f64,
    pub(crate) usage: Usage,
}

/// What a person should know about a task, if anything.
pub(crate) fn note_on(record: &Record, status: Status) -> Option<String> {
    match status {
        Status::Cancelled if record.status != status => None,
        Status::Blocked if record.sent_back_held.is_some() && !record.has_failed => {
            Some("you sent its held work back, and the next `up` goes on from that".into())
        }
        Status::Blocked if let Some(tally) = record.diagnostics() => {
            Some(note_on_file(record, &tally))
        }
        Status::Blocked if let (Some(saved), None) = (&record.saved, &record.held) => {
            let reason = record.reason.as_deref().unwrap_or_default();
            Some(format!(
                "its saved work {}\n{}",
                one_line(&redact(&saved.summary), 300),
                one_line(&redact(reason), 500)
            ))
        }
        Status::Blocked if let Some(held) = &record.held => {
            let doubts = held
                .doubts
                .iter()
                .map(|doubt| format!("[{}] {doubt}", doubt.kind.name()));
            Some(doubts.collect::<Vec<_>>().join("\n"))
        }
        Status::Blocked | Status::Cancelled => record
            .reason
            .as_ref()
            .map(|reason| one_line(&redact(reason), 500)),
        Status::Completed
            if let Some(covering) = record
                .covering
                .as_ref()
                .filter(|one| !one.suspects.is_empty()) =>
        {
            Some(
                covering
                    .suspects
                    .iter()
                    .map(|one| format!("suspected bug: {}", one_line(&redact(one), 300)))
                    .collect::<Vec<_>>()
                    .join("\n"),
            )
        }
        Status::Completed => {
            let doubts: Vec<_> = record
                .doubts
                .iter()
                .map(|(_, doubt)| doubt.to_string())
                .collect();
            (!doubts.is_empty()).then(|| doubts.join("\n"))
        }
        _ => record.question.as_ref().map(question),
    }
}

/// A file may have dozens of held fixes, so each kind of doubt is given once.
fn note_on_file(record: &Record, tally: &Tally) -> String {
    let mut lines = vec![tally.to_string()];
    let mut doubts: Vec<_> = record.held.iter().flat_map(|held| &held.doubts).collect();
    while let Some(first) = doubts.first().copied() {
        let alike = doubts
            .extract_if(.., |doubt| doubt.kind == first.kind)
            .count();
        let more = if alike > 1 { ", and more like it" } else { "" };
        lines.push(format!("[{}] {first}{more}", first.kind.name()));
    }
    // The usual reason only repeats what is left.
    let is_news = |reason: &&String| {
        tally.left > 0 && !reason.starts_with(&counted(tally.left, "diagnostic"))
    };
    lines.extend(
        record
            .reason
            .iter()
            .filter(is_news)
            .map(|reason| one_line(&redact(reason), 300)),
    );
    lines.join("\n")
}

impl Summary<'_> {
    fn with(&self, status: Status) -> Vec<&str> {
        let tasks = self
            .graph
            .tasks
            .iter()
            .filter(|task| task.status != Status::Cancelled);
        // A chore's items speak for it, unless it could not list them.
        let is_work = |id: &&str| {
            self.graph.chore(id).is_none() || status == Status::Blocked || self.counts(id).is_none()
        };
        tasks
            .map(|task| task.id.as_str())
            .filter(|id| self.board.status(id) == status)
            .filter(is_work)
            .collect()
    }

    fn counts(&self, chore: &str) -> Option<ChoreCounts> {
        self.graph
            .chore(chore)
            .and(self.board.tasks.get(chore)?.listing.as_ref())?;
        Some(ChoreCounts::in_run(self.graph, self.board, chore))
    }

    /// The names of those that are no items.
    fn list(&self, f: &mut fmt::Formatter<'_>, title: &str, tasks: &[&str]) -> fmt::Result {
        let tasks: Vec<_> = tasks
            .iter()
            .filter(|id| self.graph.chore_of(id).is_none())
            .collect();
        if tasks.is_empty() {
            Ok(())
        } else {
            writeln!(f, "{title}: {}", some_of(&tasks, 12))
        }
    }

    fn notes(&self, status: Status) -> Vec<(&str, String)> {
        self.with(status)
            .into_iter()
            .filter_map(|id| Some((id, note_on(self.board.record(id), status)?)))
            .collect()
    }

    fn is_held(&self, id: &str) -> bool {
        self.board.record(id).is_held()
    }

    fn command_to_go_on(&self) -> String {
        let mut words = vec!["up".to_owned()];
        if self.graph_file != GRAPH_FILE {
            words.push(shell_word(self.graph_file));
        }
        words.extend(
            self.models
                .iter()
                .map(|model| format!("--model {}", shell_word(&redact(model)))),
        );
        words.join(" ")
    }

    fn next_steps(&self) -> Vec<(String, &'static str)> {
        let up = self.command_to_go_on();
        let mut steps = Vec::new();
        if let Some((task, _)) = self.notes(Status::Pending).first() {
            steps.push((
                format!("answer {} TEXT", shell_word(task)),
                "an approach's number, `none`, or your own words",
            ));
        }
        let (held, blocked): (Vec<_>, Vec<_>) = self
            .with(Status::Blocked)
            .into_iter()
            .partition(|id| self.is_held(id));
        if let Some(task) = held.first().map(|task| shell_word(task)) {
            steps.push((format!("diff {task}"), "read held work"));
            let is_untested = |id: &&str| {
                let record = &self.board.tasks[*id];
                record.diagnostics().is_some()
                    && record
                        .held
                        .iter()
                        .flat_map(|held| &held.doubts)
                        .all(|doubt| doubt.kind == DoubtKind::Untested)
            };
            steps.push(match held.iter().any(is_untested) {
                true => (
                    "keep --doubt untested".into(),
                    "land the fixes that are held only for want of a test",
                ),
                false => (
                    format!("keep {task}"),
                    "land it; `keep --doubt NAME` lands all that has one doubt",
                ),
            });
        }
        if let Some(task) = blocked
            .iter()
            .find(|id| self.board.tasks[**id].saved.is_some())
        {
            steps.push((
                format!("diff {} | git apply", shell_word(task)),
                "take its saved work into your checkout",
            ));
        }
        if let Some(task) = blocked.first() {
            steps.push((format!("log {}", shell_word(task)), "what was tried"));
        }
        let needs_model = |id: &&&str| {
            self.graph
                .position(id)
                .is_some_and(|at| self.graph.tasks[at].needs_model())
        };
        if let Some(task) = blocked.iter().find(needs_model) {
            steps.push((
                format!("answer {} HINT", shell_word(task)),
                "help the next try",
            ));
            steps.extend(self.could_escalate.then(|| {
                (
                    format!("{up} --escalate"),
                    "try blocked tasks on a cloud model, with the key that is set",
                )
            }));
        }
        steps.extend((self.exit != Exit::Completed).then_some((up, "go on")));
        if self.work.is_some() {
            steps.extend([
                (
                    "review".into(),
                    "keep, reject or send back each piece, on a page",
                ),
                ("diff".into(), "read what landed"),
                ("accept".into(), "merge it into your checkout"),
            ]);
        } else {
            steps.push(("report".into(), "the whole run on one page"));
        }
        steps
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (completed, pending) = (self.with(Status::Completed), self.with(Status::Pending));
        let blocked = self.with(Status::Blocked);
        let work: Vec<_> = completed
            .iter()
            .chain(&pending)
            .chain(&blocked)
            .map(|id| (self.board.status(id), self.board.record(id)))
            .collect();
        let interrupted = if self.exit == Exit::Interrupted {
            "Interrupted. "
        } else {
            ""
        };
        write!(
            f,
            "\n{interrupted}{} on {}, in {}",
            progress(&work),
            self.graph.branch(),
            duration(self.seconds)
        )?;
        match self.usage {
            Usage {
                input: 0,
                output: 0,
                ..
            } => writeln!(f, ".")?,
            Usage { input, output, .. } => writeln!(f, " ({input} tokens in, {output} out).")?,
        }
        if let Some(work) = &self.work {
            writeln!(f, "To review: {work}.")?;
        }
        self.list(f, "Completed", &completed)?;
        for (chore, counts) in self
            .graph
            .tasks
            .iter()
            .filter_map(|task| Some((&task.id, self.counts(&task.id)?)))
        {
            writeln!(f, "Chore {chore}, {counts}")?;
        }
        let (held, blocked) = self
            .notes(Status::Blocked)
            .into_iter()
            .partition(|(id, _)| self.is_held(id));
        let sections = [
            ("Worth a look", self.notes(Status::Completed)),
            ("Held", held),
            ("Blocked", blocked),
            ("Waiting for you", self.notes(Status::Pending)),
        ];
        for (title, notes) in sections {
            if !notes.is_empty() {
                writeln!(f, "{title}:")?;
            }
            for (task, note) in notes.iter().take(NOTES_SHOWN) {
                writeln!(f, "  {task}: {}", note.replace('\n', "\n    "))?;
            }
            if notes.len() > NOTES_SHOWN {
                writeln!(
                    f,
                    "  and {} more; `smallcode-orch status` lists them",
                    notes.len() - NOTES_SHOWN
                )?;
            }
        }
        self.list(f, "Pending", &pending)?;
        let steps = self.next_steps();
        let width = steps
            .iter()
            .map(|(command, _)| command.chars().count())
            .filter(|width| *width <= ALIGNED_WIDTH)
            .max()
            .unwrap_or(0);
        write!(f, "Next:")?;
        steps.iter().try_for_each(|(command, purpose)| {
            write!(f, "\n  smallcode-orch {command:width$}  # {purpose}")
        })
    }
}
