//! A conversation's first message, for a model with tools and for one without.

use super::history::Opening;
use crate::context::Context;
use crate::evidence::Selection;
use crate::limits::Shown;
use crate::prose::{fenced, first_lines, list, paragraphs, statement};
use crate::stop::Stop;
use crate::tools::Toolbox;
use smallcode_editor::FileRequest;
use smallcode_output::{causes, shorten};
use smallcode_protocol::pattern::Pattern;
use smallcode_protocol::{graph::Task, text::clip};
use smallcode_sandbox::CommandResult;

const RELOCATION: &str = "To delete a file, reply instead with a diff block of the two lines `--- a/PATH` and `+++ /dev/null`. \
To rename one, with `--- a/OLD` and `+++ b/NEW`.";
const REPLACEMENT: &str =
    "<<<<<<< SEARCH\nthe lines as they are\n=======\nthe lines as they should be\n>>>>>>> REPLACE";

/// The steps of a decomposed task, and which of them a conversation is for.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) all: &'a [String],
    pub(crate) at: usize,
}

/// What both forms of the message are made from.
struct Parts<'a> {
    cx: &'a Context<'a>,
    shown: Shown,
    advice: String,
    failing: Option<&'a CommandResult>,
}

/// Also notes which files the model has now seen whole.
pub(super) async fn open(
    cx: &Context<'_>,
    tools: &mut Toolbox,
    step: Option<Step<'_>>,
) -> Result<Opening, Stop> {
    let selection = Selection::new(&cx.evidence, cx.limits.shown.code);
    cx.editor.ask(FileRequest::Forget).await?;
    tools.edits.shown_whole.clear();
    for file in selection.seen_whole().filter(|file| !file.is_notebook) {
        cx.editor
            .ask(FileRequest::Show {
                path: file.path.clone(),
                limit: usize::MAX,
            })
            .await?;
        tools.edits.shown_whole.insert(file.path.clone());
    }
    let this_step = step.map(|Step { all, at }| {
        paragraphs([
            list("Steps already taken", &all[..at]),
            Some(format!("Now do only this step: {}", all[at])),
        ])
    });
    let parts = Parts {
        cx,
        shown: cx.limits.shown,
        advice: paragraphs([Some(advice(cx)), this_step]),
        failing: cx
            .start
            .report
            .failed()
            .filter(|_| step.is_none_or(|step| step.at == 0)),
    };
    let bare = writes_from_words(cx)
        .then(|| Selection::of_files_to_read(&cx.evidence, cx.limits.shown.code));
    let in_blocks = parts.in_blocks(bare.as_ref().unwrap_or(&selection));
    Ok(Opening {
        with_tools: parts.with_tools(&selection),
        in_blocks,
    })
}

/// Asked for a new file beside its test, the smallest models copy the test. So where the task's title gives a
/// signature, every other attempt shows no code.
fn writes_from_words(cx: &Context) -> bool {
    let job = &cx.attempt.job;
    let is_new_file = job.task.only_file().is_some() && cx.evidence.declared.is_empty();
    let mut before_brackets = job.task.title.split('(').rev().skip(1);
    let has_signature = before_brackets.any(|words| words.ends_with(char::is_alphanumeric));
    is_new_file && has_signature && job.failures.is_multiple_of(2)
}

/// What the user and earlier attempts add to the task.
pub(crate) fn advice(cx: &Context) -> String {
    let attempt = &cx.attempt;
    let notes = &attempt.job.notes;
    paragraphs([
        notes.advice.chosen.as_ref().map(|chosen| {
            format!(
                "The user chose this approach: {} ({})",
                chosen.name, chosen.tradeoff
            )
        }),
        attempt.own_diff.as_ref().map(|diff| {
            format!(
                "You made this change, and the files now hold it. The user wants it revised:\n{}",
                fenced("", &clip(diff, cx.limits.shown.attachment))
            )
        }),
        list("The user says", &notes.advice.hints),
        notes.earlier_diff.as_ref().map(|diff| {
            format!(
                "This change could not land on newer code. Make it again here:\n{}",
                fenced("", &clip(diff, cx.limits.shown.attachment))
            )
        }),
    ])
}

impl Parts<'_> {
    /// Where the attempt goes on from saved work, the check's own output says what is left.
    fn earlier_failure(&self) -> Option<&String> {
        let job = &self.cx.attempt.job;
        job.notes
            .last_failure
            .as_ref()
            .filter(|_| self.cx.judge.best.is_none())
    }

    /// One to a line, since a checker's own form may spend a dozen on each.
    fn diagnostics(&self) -> Option<String> {
        let all = &self.cx.evidence.diagnostics;
        let lines: Vec<_> = all.iter().map(ToString::to_string).collect();
        let lines = lines.join("\n");
        let shown = first_lines(&lines, self.shown.check_output);
        let more = (shown.len() < lines.len())
            .then(|| format!("\nand {} more", all.len() - shown.lines().count()));
        (!all.is_empty()).then(|| format!("{shown}{}", more.unwrap_or_default()))
    }

    /// Search hits, unless the place of the work is known.
    fn snippets(&self, selection: &Selection) -> Option<String> {
        let evidence = &self.cx.evidence;
        let has_suspect = evidence
            .suspects
            .first()
            .is_some_and(|best| best.is_strong());
        let is_known = !evidence.diagnostics.is_empty()
            || (self.failing.is_some() && !evidence.tests.is_empty() && has_suspect);
        let is_new = |hit: &smallcode_retriever::Hit| {
            !is_known && !selection.shows(&hit.path, &(hit.start_line..=hit.end_line))
        };
        evidence.background.snippets(self.shown.background, is_new)
    }

    fn with_tools(&self, selection: &Selection) -> String {
        let Context {
            attempt, evidence, ..
        } = self.cx;
        let job = &attempt.job;
        let context = paragraphs([
            Some(evidence.background.text(job, self.shown.background)),
            evidence.rules_for_agents(self.shown.background),
            self.snippets(selection),
            Some(selection.text()),
        ]);

        let output_bytes = if evidence.tests.is_empty() {
            self.shown.check_output
        } else {
            self.shown.check_output_beside_test
        };
        let earlier = self.earlier_failure();
        let task = paragraphs([
            Some(format!("Task: {}", statement(&job.task))),
            Some(self.advice.clone()),
            Some(terms(&job.task, self.failing.is_some(), &self.shown)),
            (!job.project.check.is_empty()).then(|| {
                format!(
                    "It must not break: {}",
                    clip(&job.project.check.join(" && "), self.shown.cause)
                )
            }),
            self.failing.map(|ran| match self.diagnostics() {
                Some(listed) => format!("The check fails now: {}\n{listed}", ran.headline()),
                None => format!("The check fails now: {}", ran.report(output_bytes)),
            }),
            earlier.map(|why| {
                let (reason, output) = why.split_at(why.find('\n').unwrap_or(why.len()));
                format!(
                    "An earlier attempt failed: {reason}{}",
                    shorten(output, self.shown.earlier_failure)
                )
            }),
        ]);
        attempt.render(context, task)
    }

    /// The smallest models copy whatever code they are shown, and answer the last thing that they read.
    fn in_blocks(&self, selection: &Selection) -> String {
        let Context {
            attempt, evidence, ..
        } = self.cx;
        let job = &attempt.job;
        let has_one_file = job.task.only_file().is_some();
        let cause = self
            .failing
            .map(|ran| {
                self.diagnostics()
                    .unwrap_or_else(|| clip(&causes(&ran.output, 3), self.shown.cause))
            })
            .filter(|cause| !cause.is_empty());
        let earlier = self.earlier_failure().map(|why| causes(why, 2));
        let earlier = earlier.filter(|why| {
            !why.is_empty() && cause.as_ref().is_none_or(|cause| !cause.contains(why))
        });
        let context = paragraphs([
            Some(evidence.background.text(
                job,
                if has_one_file {
                    0
                } else {
                    self.shown.background
                },
            )),
            list("Remembered", &evidence.background.memories).filter(|_| has_one_file),
            evidence.rules_for_agents(selection.room.min(self.shown.agent_rules_in_blocks)),
            self.snippets(selection).filter(|_| !has_one_file),
            cause.map(|cause| format!("The check fails now:\n{cause}")),
            earlier.map(|why| {
                format!(
                    "An earlier attempt failed: {}",
                    clip(&why, self.shown.cause)
                )
            }),
            Some(selection.text()),
        ]);
        attempt.render(
            context,
            paragraphs([
                Some(statement(&job.task)),
                Some(self.advice.clone()),
                Some(self.request(selection)),
                self.relocation(),
            ]),
        )
    }

    /// Said only where the check wants some file gone.
    fn relocation(&self) -> Option<String> {
        let wants_absence = |command: &String| {
            ["! -e ", "! -f ", "! test -", "! [ -", "! ls "]
                .iter()
                .any(|test| command.contains(test))
        };
        self.cx
            .attempt
            .job
            .task
            .verify
            .iter()
            .any(wants_absence)
            .then(|| RELOCATION.into())
    }

    /// How to reply in blocks. The whole of a file is asked for only if it is new, or was shown.
    fn request(&self, selection: &Selection) -> String {
        let job = &self.cx.attempt.job;
        let Some(path) = job.task.only_file() else {
            let only = job
                .task
                .files
                .as_ref()
                .map_or(String::new(), |files| format!(" (only {})", listed(files)));
            let is_all_shown = job
                .task
                .files
                .as_ref()
                .is_some_and(|files| files.len() == job.task.declared_files().len())
                && self
                    .cx
                    .evidence
                    .declared
                    .iter()
                    .all(|file| selection.is_whole(&file.path));
            let content = match is_all_shown {
                true => "the whole file in a code block.".to_owned(),
                false => {
                    format!(
                        "a code block. It holds a new file whole, the definitions that change, or:\n{REPLACEMENT}"
                    )
                }
            };
            return format!(
                "For each file that you change{only}, reply with its path on a line, then {content}"
            );
        };
        let Some(file) = self.cx.evidence.declared.first() else {
            return format!("Reply with the whole of {path} in one code block.");
        };
        let is_whole = selection.is_whole(&path) && !file.is_notebook;
        if is_whole && (file.text.len() <= self.shown.whole_file || file.items().is_empty()) {
            format!("Reply with the whole of {path} in one code block.")
        } else if file.items().is_empty() {
            format!("Reply with each change to {path} in one code block, as:\n{REPLACEMENT}")
        } else {
            format!(
                "Reply with only the definitions of {path} that you change or add, each whole, in one code block."
            )
        }
    }
}

/// A chore's item is escaped to be a glob, and a model would copy the escapes into its paths.
fn listed(globs: &[String]) -> String {
    let plain = |glob: &String| {
        Some(
            Pattern::new(glob)
                .ok()?
                .literal()
                .filter(|_| glob.contains('['))?
                .to_owned(),
        )
    };
    globs
        .iter()
        .map(|glob| plain(glob).unwrap_or_else(|| glob.clone()))
        .collect::<Vec<_>>()
        .join(", ")
}

/// What the orchestrator will hold the work to.
fn terms(task: &Task, fails_on_base: bool, shown: &Shown) -> String {
    let files = task.files.as_ref().map(|files| {
        if files.is_empty() {
            "Change no file.".into()
        } else {
            format!("Change only: {}.", listed(files))
        }
    });
    let protected = (!task.protect.is_empty()).then(|| {
        format!(
            "Leave existing files alone in: {}.",
            task.protect.join(", ")
        )
    });
    let check = (!task.verify.is_empty()).then(|| {
        format!(
            "It is checked with: {}",
            clip(&task.verify.join(" && "), shown.command)
        )
    });
    let reproduce = (task.debugs() && !fails_on_base).then(|| match task.reproduction_script() {
        Some(script) => format!(
            "First write {script}, a shell script that fails because of the bug. Then fix the bug, so that it passes."
        ),
        None => {
            "The check passes now. First add a test that makes it fail because of the bug. Then fix the bug.".into()
        }
    });
    [files, protected, check, reproduce]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("\n")
}
