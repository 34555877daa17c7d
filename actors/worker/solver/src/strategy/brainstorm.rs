//! The brainstorming skill: a model offers approaches, and a person chooses.

use crate::attempt::Attempt;
use crate::evidence::Background;
use crate::prose::{paragraphs, statement};
use crate::stop::Stop;
use smallcode_protocol::event::{Question, Strategy};
use std::collections::BTreeSet;

const MEMORY_BYTES: usize = 1500;
const SNIPPET_BYTES: usize = 3000;
const LEAST_APPROACHES: usize = 3;

pub(crate) async fn brainstorm(attempt: &mut Attempt) -> Result<Question, Stop> {
    attempt.strategy = Some(Strategy::Brainstorm);
    let job = &attempt.job;
    let background = Background::gather(attempt, job.base).await;
    let context = paragraphs([
        Some(background.text(job, MEMORY_BYTES)),
        background.snippets(SNIPPET_BYTES, |_| true),
    ]);
    let advice = &job.notes.advice;
    let mut feedback = Vec::new();
    if !advice.rejected.is_empty() {
        feedback.push(format!(
            "The user rejected these: {}.",
            advice.rejected.join(", ")
        ));
    }
    feedback.extend(
        advice
            .hints
            .iter()
            .map(|hint| format!("The user says: {hint}")),
    );
    let arguments = [
        ("task", statement(&job.task).into()),
        ("context", context.into()),
        ("feedback", feedback.join("\n").into()),
    ];
    attempt.route().await?;
    let reply = attempt.ask("brainstorm", &arguments).await?;
    let has_choice = |question: &Question| {
        let names: BTreeSet<_> = question
            .approaches
            .iter()
            .map(|one| one.name.trim().to_lowercase())
            .collect();
        names.len() >= LEAST_APPROACHES
    };
    let question = serde_json::from_value::<Question>(reply)
        .ok()
        .filter(has_choice);
    question.ok_or_else(|| Stop::failed("the model offered fewer than three different approaches"))
}
