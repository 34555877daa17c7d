//! The first message: the task, and what the first two rungs of the ladder found, within a budget.

use crate::attempt::Attempt;
use crate::history::Opening;
use crate::stop::Step;
use crate::tools::Tools;
use smallcode_editor::{Answer, Order};
use smallcode_marrow::semconv;
use smallcode_protocol::event::Event;
use smallcode_protocol::fence::Pattern;
use smallcode_protocol::graph::Task;
use smallcode_protocol::text::{clip, last_lines, one_line};
use smallcode_retriever::Hit;
use smallcode_shell::Ran;
use std::time::Duration;
use tracing::Instrument;

/// A task starts without snippets rather than wait for an index that is being built.
const SEARCH_PATIENCE: Duration = Duration::from_secs(1);
const SNIPPETS: usize = 4;
const MAX_BACKGROUND_BYTES: usize = 6000;

pub(crate) struct Briefing {
    memories: Vec<String>,
    hits: Vec<Hit>,
    failing: Option<Ran>,
}

fn list(title: &str, items: &[String]) -> Option<String> {
    (!items.is_empty()).then(|| format!("{title}:\n- {}", items.join("\n- ")))
}

fn paragraphs(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts
        .into_iter()
        .flatten()
        .map(|part| part.trim().to_owned())
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// In a fence that the text itself cannot close.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// The task in its author's words.
pub(crate) fn statement(task: &Task) -> String {
    paragraphs([
        Some(task.title.clone()),
        task.description.clone(),
        list("Steps", &task.steps),
        list("It is done when", &task.acceptance),
    ])
}

/// The task's files that are plain paths.
pub(crate) fn declared_files(task: &Task) -> Vec<String> {
    let patterns =
        task.files.iter().flatten().filter(|typed| !typed.ends_with('/')).filter_map(|typed| Pattern::new(typed).ok());
    patterns.filter_map(|pattern| pattern.literal().map(Into::into)).collect()
}

/// The file, when the task may change one and no other.
pub(crate) fn only_file(task: &Task) -> Option<String> {
    declared_files(task).pop().filter(|_| task.files.as_ref().is_some_and(|files| files.len() == 1))
}

impl Briefing {
    pub(crate) async fn gather(attempt: &Attempt, failing: Option<Ran>, base: &str) -> Self {
        let (crew, task) = (&attempt.crew, &attempt.request.task);
        let query = one_line(&paragraphs([Some(task.title.clone()), task.description.clone()]), 1000);
        fn or_warn<T: Default>(attempt: &Attempt, found: anyhow::Result<T>) -> T {
            found.unwrap_or_else(|error| {
                let text = format!("{} starts without retrieved context: {error:#}", attempt.request.task.id);
                attempt.crew.ledger.note(Event::Warning { text });
                T::default()
            })
        }
        let memories = or_warn(attempt, crew.retriever.recall(&query).instrument(semconv::retrieval("memory")).await);
        // These two skills must search first, however long that takes.
        let patience = if task.brainstorms() || task.debugs() { task.timeout } else { SEARCH_PATIENCE };
        let searching = crew.retriever.suggest(base, &query, 3 * SNIPPETS).instrument(semconv::retrieval("code"));
        let mut hits = or_warn(attempt, tokio::time::timeout(patience, searching).await.unwrap_or(Ok(Vec::new())));
        hits.retain(|hit| hit.relevant && hit.path != crew.graph_file);
        let best = hits.first().map_or(0.0, |hit| hit.score);
        hits.retain(|hit| hit.score >= best / 2.0);
        hits.truncate(SNIPPETS);
        Self { memories, hits, failing }
    }

    /// What holds for the whole project, and what is known that bears on the task.
    pub(crate) fn background(&self, attempt: &Attempt, mut budget: usize) -> String {
        let (mandate, task) = (&attempt.mandate, &attempt.request.task);
        let mut within_budget = |texts: &mut dyn Iterator<Item = String>| {
            texts.filter(|text| budget.checked_sub(text.len()).map(|left| budget = left).is_some()).collect::<Vec<_>>()
        };
        let memories = within_budget(&mut self.memories.iter().cloned());
        let dependencies = within_budget(&mut attempt.request.notes.dependencies.iter().cloned());
        let snippets = within_budget(
            &mut self
                .hits
                .iter()
                .map(|hit| format!("{}:{}-{}\n{}", hit.path, hit.start_line, hit.end_line, fenced(&hit.text))),
        );
        paragraphs([
            (!mandate.intent.is_empty()).then(|| format!("The project's aim: {}", mandate.intent)),
            list("The project succeeds when", &mandate.success_criteria),
            list("Rules", &mandate.rules),
            task.skill.as_ref().and_then(|name| attempt.crew.skills.get(name)).cloned(),
            list("Remembered", &memories),
            list("Already done", &dependencies),
            (!snippets.is_empty()).then(|| format!("Code that may matter:\n{}", snippets.join("\n"))),
        ])
    }

    /// `step` is the steps of a decomposed task, and which of them this conversation is for.
    pub(crate) async fn open(
        &mut self,
        attempt: &Attempt,
        tools: &Tools,
        window: usize,
        step: Option<(&[String], usize)>,
    ) -> Step<Opening> {
        let (task, notes) = (&attempt.request.task, &attempt.request.notes);
        tools.editor.ask(Order::Forget).await?;
        // In bytes, so about a third of the window.
        let (mut room, mut shown) = (window, Vec::new());
        for path in declared_files(task) {
            if let Answer::Text(text) = tools.editor.ask(Order::Show { path: path.clone(), limit: room }).await? {
                room -= text.len();
                self.hits.retain(|hit| hit.path != path);
                shown.extend((!text.trim().is_empty()).then(|| format!("{path} is now:\n{}", fenced(&text))));
            }
        }
        let advice = paragraphs([
            notes
                .advice
                .chosen
                .as_ref()
                .map(|chosen| format!("The user chose this approach: {} ({})", chosen.name, chosen.tradeoff)),
            list("The user says", &notes.advice.hints),
            notes.earlier_diff.as_ref().map(|diff| {
                format!(
                    "This change could not land on newer code. Make it again here:\n{}",
                    fenced(&clip(diff, window / 3))
                )
            }),
            step.map(|(steps, at)| {
                paragraphs([
                    list("Steps already taken", &steps[..at]),
                    Some(format!("Now do only this step: {}", steps[at])),
                ])
            }),
        ]);
        let failing = self.failing.as_ref().filter(|_| step.is_none_or(|(_, at)| at == 0));
        let budget = (window / 4).min(MAX_BACKGROUND_BYTES);
        let render = |context: String, task: String| {
            let prompt = attempt.crew.pool.runtime.program.prompt("agent");
            prompt
                .map(|prompt| prompt.render(&[("context", context.into()), ("task", task.into())]))
                .unwrap_or_default()
        };
        let with_tools = render(
            paragraphs([Some(self.background(attempt, budget)), Some(shown.join("\n\n"))]),
            paragraphs([
                Some(format!("Task: {}", statement(task))),
                Some(advice.clone()),
                Some(terms(task, failing.is_some())),
                failing.map(|ran| format!("The check fails now: {}", ran.report((window / 4).min(3000)))),
                notes
                    .last_failure
                    .as_ref()
                    .map(|why| format!("An earlier attempt failed: {}", clip(why, (window / 8).min(1500)))),
            ]),
        );
        // The smallest models copy whatever code they are shown, and answer the last thing that they read.
        let only = only_file(task);
        let in_blocks = render(
            paragraphs([
                Some(self.background(attempt, if only.is_some() { 0 } else { budget })),
                only.as_ref().and_then(|_| list("Remembered", &self.memories)),
                failing
                    .map(|ran| last_lines(&ran.output, 3))
                    .filter(|said| !said.is_empty())
                    .map(|said| format!("The check fails now:\n{}", clip(&said, 300))),
                Some(shown.join("\n\n")),
            ]),
            paragraphs([
                Some(statement(task)),
                Some(advice),
                Some(match (&only, &task.files) {
                    (Some(path), _) => format!("Reply with the whole of {path} in one code block."),
                    (None, files) => format!(
                        "For each file that you change{}, reply with its path on a line, then the whole file in a code block.",
                        files.as_ref().map_or(String::new(), |files| format!(" (only {})", files.join(", ")))
                    ),
                }),
            ]),
        );
        Ok(Opening { with_tools, in_blocks })
    }
}

/// What the orchestrator will hold the work to.
fn terms(task: &Task, fails_on_base: bool) -> String {
    let files = task.files.as_ref().map(|files| {
        if files.is_empty() { "Change no file.".into() } else { format!("Change only: {}.", files.join(", ")) }
    });
    let protected =
        (!task.protect.is_empty()).then(|| format!("Leave existing files alone in: {}.", task.protect.join(", ")));
    let check =
        (!task.verify.is_empty()).then(|| format!("It is checked with: {}", clip(&task.verify.join(" && "), 600)));
    let reproduce = (task.debugs() && !fails_on_base).then(|| match task.reproduction_script() {
        Some(script) => format!(
            "First write {script}, a shell script that fails because of the bug. Then fix the bug, so that it passes."
        ),
        None => {
            "The check passes now. First add a test that makes it fail because of the bug. Then fix the bug.".into()
        }
    });
    [files, protected, check, reproduce].into_iter().flatten().collect::<Vec<_>>().join("\n")
}
