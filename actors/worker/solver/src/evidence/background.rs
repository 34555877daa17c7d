//! What holds for the whole project, and what memory and search say of the task.

use crate::attempt::Attempt;
use crate::prose::{fenced, list, paragraphs};
use smallcode_protocol::attempt::Job;
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::text::one_line;
use smallcode_retriever::{Hit, is_generic};
use smallcode_spans as spans;
use tracing::Instrument;

const SNIPPETS: usize = 4;

/// What the task's own words find.
pub(crate) struct Background {
    pub(crate) memories: Vec<String>,
    /// Best first.
    pub(crate) hits: Vec<Hit>,
}

/// A task can be tried without what retrieval would add.
pub(super) fn or_warn<T: Default>(attempt: &Attempt, found: anyhow::Result<T>) -> T {
    found.unwrap_or_else(|error| {
        attempt.host.warn(format!(
            "{} starts without retrieved context: {error:#}",
            attempt.job.task.id
        ));
        T::default()
    })
}

impl Background {
    /// It waits for the index, so that a prompt does not depend on how busy the machine is.
    pub(crate) async fn gather(attempt: &Attempt, commit: CommitId) -> Self {
        let task = &attempt.job.task;
        let retriever = attempt.host.retriever();
        let query = one_line(
            &paragraphs([Some(task.title.clone()), task.description.clone()]),
            1000,
        );
        let memories = or_warn(
            attempt,
            retriever
                .recall(&query)
                .instrument(spans::retrieval("memory"))
                .await,
        );
        if is_generic(&query) {
            return Self {
                memories,
                hits: Vec::new(),
            };
        }
        let searching = retriever
            .suggest(commit, &query, 3 * SNIPPETS)
            .instrument(spans::retrieval("code"));
        let searched = tokio::time::timeout(task.timeout, searching).await;
        let mut hits = or_warn(attempt, searched.unwrap_or_else(|late| Err(late.into())));
        hits.retain(|hit| hit.relevant && hit.path != attempt.job.project.graph_file);
        let best = hits.first().map_or(0.0, |hit| hit.score);
        hits.retain(|hit| hit.score >= best / 2.0);
        hits.truncate(SNIPPETS);
        Self { memories, hits }
    }

    /// The project's rules, and within `budget` bytes what is remembered and what dependencies did.
    pub(crate) fn text(&self, job: &Job, mut budget: usize) -> String {
        let memories = within(&mut budget, self.memories.iter().cloned());
        let dependencies = within(&mut budget, job.notes.dependencies.iter().cloned());
        paragraphs([
            (!job.project.rules.intent.is_empty())
                .then(|| format!("The project's aim: {}", job.project.rules.intent)),
            list(
                "The project succeeds when",
                &job.project.rules.success_criteria,
            ),
            list("Rules", &job.project.rules.rules),
            job.skill().cloned(),
            list("Remembered", &memories),
            list("Already done", &dependencies),
        ])
    }

    /// The hits that are `wanted`, within `budget` bytes.
    pub(crate) fn snippets(
        &self,
        mut budget: usize,
        wanted: impl Fn(&Hit) -> bool,
    ) -> Option<String> {
        let shown = |hit: &Hit| {
            format!(
                "{}:{}-{}\n{}",
                hit.path,
                hit.start_line,
                hit.end_line,
                fenced(&hit.path, &hit.text)
            )
        };
        let snippets = within(
            &mut budget,
            self.hits.iter().filter(|hit| wanted(hit)).map(shown),
        );
        (!snippets.is_empty()).then(|| format!("Code that may matter:\n{}", snippets.join("\n")))
    }
}

fn within(budget: &mut usize, texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut fitting = Vec::new();
    for text in texts {
        if let Some(left) = budget.checked_sub(text.len()) {
            *budget = left;
            fitting.push(text);
        }
    }
    fitting
}
