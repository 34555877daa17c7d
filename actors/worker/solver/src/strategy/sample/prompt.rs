//! The message for one sample. All of a plan's messages begin alike, so that the server's prefix cache holds.

use super::plan::{Ask, Plan, function};
use crate::agent::advice;
use crate::context::Context;
use crate::evidence::Suspect;
use crate::prose::{fenced, first_lines, paragraphs, statement};
use smallcode_output::causes;
use smallcode_protocol::{text::clip, wording::some_of};
use smallcode_syntax::File;
use smallcode_syntax::Kind;

pub(super) fn message(cx: &Context, plan: &Plan, suspect: usize, ask: Ask) -> String {
    let Context {
        attempt, evidence, ..
    } = cx;
    let job = &attempt.job;
    let suspects = if plan.is_joint {
        &plan.suspects[..]
    } else {
        &plan.suspects[suspect..=suspect]
    };
    let file = suspects
        .first()
        .map_or(&plan.file, |suspect| &suspect.excerpt.file);
    let shows_body = matches!(ask, Ask::Mend | Ask::Free | Ask::Think);
    let definition = |suspect: &Suspect| match function(&suspect.excerpt).filter(|_| !shows_body) {
        Some(function) => function.description(),
        None => suspect.excerpt.text(usize::MAX),
    };
    let limit = cx.limits.shown.declarations;
    let code = [
        imports(file, limit),
        suspects.first().and_then(|suspect| owner(suspect, limit)),
    ]
    .into_iter()
    .flatten()
    .chain(suspects.iter().map(definition));
    let test = evidence.tests.first().map(|test| {
        let name = test
            .definition()
            .map_or("This test", |(_, item)| &item.name);
        format!(
            "{name} fails:\n{}",
            fenced(&test.file.path, &test.text(cx.limits.shown.test_in_sample))
        )
    });
    let check = || {
        Some(format!(
            "This check fails: {}",
            clip(&job.task.verify.join(" && "), cx.limits.shown.cause)
        ))
    };
    // A question that hides the body hides its error too, or the model would copy the fault.
    let cause = match cx.start.report.failed() {
        Some(ran) if shows_body => Some(clip(&causes(&ran.output, 3), cx.limits.shown.cause)),
        _ => None,
    };
    let context = paragraphs([
        Some(preamble(cx, &file.path)),
        test.or_else(check),
        Some(format!(
            "Part of {}:\n{}",
            file.path,
            fenced(&file.path, &code.collect::<Vec<_>>().join("\n\n"))
        )),
        cause,
    ]);
    let mut names: Vec<_> = suspects
        .iter()
        .filter_map(|suspect| suspect.excerpt.definition())
        .map(|(_, item)| &item.name)
        .collect();
    names.extend(&plan.missing);
    let names = some_of(
        &names
            .iter()
            .map(|name| format!("`{name}`"))
            .collect::<Vec<_>>(),
        6,
    );
    let request = match ask {
        Ask::Mend => format!("Something in {names} is wrong. Fix it."),
        Ask::Free | Ask::Think => {
            format!("Reply with only {names}, whole and as it should be, in one code block.")
        }
        Ask::Write | Ask::Return | Ask::Line(_) => {
            format!("Write the function {names}. Keep it short, with no comments.")
        }
    };
    attempt.render(context, request)
}

/// What holds for every question about the file at `path`.
pub(in crate::strategy) fn preamble(cx: &Context, path: &str) -> String {
    let Context {
        attempt, evidence, ..
    } = cx;
    let job = &attempt.job;
    let to_read = evidence
        .to_read
        .iter()
        .filter(|other| other.path != path)
        .map(|other| {
            let start = first_lines(
                &other.text,
                cx.limits.shown.attachment / evidence.to_read.len(),
            );
            let verb = if start.len() < other.text.len() {
                "begins"
            } else {
                "is"
            };
            Some(format!(
                "{} {verb}:\n{}",
                other.path,
                fenced(&other.path, start)
            ))
        });
    // So short a beginning of AGENTS.md holds no rule, and a small model writes code about it.
    let rules_fit = evidence.agent_rules.iter().all(|file| {
        file.text.len() * evidence.agent_rules.len() <= cx.limits.shown.agent_rules_in_sample
    });
    paragraphs([
        Some(evidence.background.text(job, 0)),
        evidence
            .rules_for_agents(cx.limits.shown.agent_rules_in_sample)
            .filter(|_| rules_fit),
        Some(paragraphs(to_read)),
        Some(statement(&job.task)),
        Some(advice(cx)),
    ])
}

/// Each on one line.
fn imports(file: &File, limit: usize) -> Option<String> {
    let statements: Vec<_> = file
        .source
        .as_ref()?
        .imports
        .iter()
        .flat_map(|import| import.only(|_| true))
        .collect();
    Some(first_lines(&statements.join("\n"), limit).to_owned()).filter(|text| !text.is_empty())
}

/// The fields of a method's type: its definition, or its class's first line and its constructor.
fn owner(suspect: &Suspect, limit: usize) -> Option<String> {
    let (source, method) = suspect.excerpt.definition()?;
    let name = method.owner.as_ref()?;
    let is_fields = |item: &&smallcode_syntax::Item| {
        let constructs = item.owner == method.owner
            && ["__init__", "constructor", name].contains(&item.name.as_str());
        (constructs || (item.kind == Kind::Type && item.name == *name))
            && item.code != method.code
            && item.code.len() <= limit
    };
    let written = |item: &smallcode_syntax::Item| {
        format!(
            "{}{}",
            source.indentation_at(item.code.start),
            source.slice(&item.code)
        )
    };
    let (types, constructors): (Vec<_>, Vec<_>) = source
        .items
        .iter()
        .filter(is_fields)
        .take(1)
        .partition(|item| item.kind == Kind::Type);
    let header = method
        .parent
        .and_then(|parent| source.slice(&source.items[parent].code).lines().next())
        .map(str::to_owned);
    let parts: Vec<_> = types
        .into_iter()
        .map(written)
        .chain(header)
        .chain(constructors.into_iter().map(written))
        .collect();
    Some(parts.join("\n")).filter(|text| !text.is_empty())
}
