//! Asks a model for calls of one function. It is never asked what they return.

use crate::context::Context;
use crate::prose::{fenced, first_lines, paragraphs};
use crate::stop::Stop;
use crate::strategy::asker::{Asker, Beginning, Heard, Prompt};
use smallcode_cover::{Bench, Case, full_name, read_cases};
use smallcode_mutation::{Fault, Mutation};
use smallcode_protocol::rung::Rung;
use smallcode_syntax::{Item, Kind, Source};

const TOKENS_PER_CALL: usize = 28;
/// Without it, a small model spends half of its tokens on comments.
const EXAMPLE: &str =
    "# default size\nclip([4, 7, 1])\n# exact size\nclip([4, 7, 1], 3)\n# empty\nclip([], 1)";
const FUNCTION_BYTES: usize = 2400;
const OWNER_BYTES: usize = 500;
const CONSTRUCTORS: [&str; 3] = ["__init__", "constructor", "new"];

/// The function with only the first line of its docstring, whose examples have been tried already.
fn shown(source: &Source, item: &Item) -> String {
    let start = source.line(source.line_of(item.code.start)).start;
    let text = match &item.docstring {
        Some(docs) => {
            let summary = source
                .slice(docs)
                .trim_matches(['r', '"', '\''])
                .trim()
                .lines()
                .next()
                .unwrap_or_default();
            format!(
                "{}\"\"\"{summary}\"\"\"{}",
                &source.text[start..docs.start],
                &source.text[docs.end..item.code.end]
            )
        }
        None => source.text[start..item.code.end].into(),
    };
    first_lines(&text, FUNCTION_BYTES).to_string()
}

/// What a caller must know to get an object for a method.
fn owner(source: &Source, item: &Item) -> Option<String> {
    let owner = item.owner.as_ref()?;
    let is_maker = |other: &&Item| {
        (other.owner == item.owner && CONSTRUCTORS.contains(&other.name.as_str()))
            || other.name == format!("New{owner}")
    };
    let declaration =
        source
            .items
            .iter()
            .find(|other| other.name == *owner)
            .map(|other| match other.kind {
                Kind::Container => source
                    .slice(&other.header())
                    .lines()
                    .next()
                    .unwrap_or_default(),
                _ => source.slice(&other.code),
            });
    let maker = source
        .items
        .iter()
        .find(is_maker)
        .filter(|maker| maker.name != item.name)
        .map(|maker| shown(source, maker));
    let parts: Vec<_> = declaration
        .into_iter()
        .chain(maker.as_deref())
        .map(|part| first_lines(part, OWNER_BYTES).to_string())
        .collect();
    Some(parts.join("\n") + "\n")
}

/// With an `aim`, the calls must show that fault. `tried` are those that have not.
pub(in crate::strategy) async fn ask_for_calls(
    cx: &mut Context<'_>,
    asker: &mut Asker,
    bench: &Bench,
    source: &Source,
    function: &Item,
    (aim, tried): (Option<&Mutation>, &[Case]),
    count: usize,
) -> Result<Vec<Case>, Stop> {
    let path = &bench.path;
    let mark = bench.comment_mark();
    let name = full_name(function);
    let wish = match aim {
        None => "Together they reach every branch, and try the edges.".into(),
        Some(fault) => {
            let line = source
                .slice(&source.line(source.line_of(fault.range.start)))
                .trim();
            match fault.fault {
                Fault::Planted | Fault::RemovedStatement | Fault::NegatedCondition => {
                    format!("Each must reach the line `{line}`.")
                }
                _ => format!(
                    "Each must reach the line `{line}`, and give another result with {}.",
                    fault.describe(source)
                ),
            }
        }
    };
    let earlier: Vec<_> = tried.iter().map(|case| case.call.as_str()).collect();
    let message = paragraphs([
        Some(format!(
            "Write example calls of a function, with small literal arguments and no results. For a function `clip(items, size=2)`:\n{}",
            fenced(path, &EXAMPLE.replace('#', mark))
        )),
        Some(fenced(
            path,
            &(owner(source, function).unwrap_or_default() + &shown(source, function)),
        )),
        bench
            .example(function)
            .map(|test| format!("A test uses it so:\n{}", fenced(path, test))),
        (!earlier.is_empty()).then(|| {
            format!(
                "These are not enough:\n{}",
                fenced(path, &earlier.join("\n"))
            )
        }),
        Some(format!(
            "Write {count} different calls of `{name}`, each under a comment of two words. {wish}"
        )),
    ]);
    let begun = format!("Calls:\n```{}\n{mark}", source.language.tag);
    for _ in 0..2 {
        let continues = asker.continues();
        let prompt = Prompt {
            message: message.clone(),
            beginning: continues.then(|| Beginning {
                words: &begun,
                stops: vec!["\n```".into()],
                is_continued_by: |words| words.matches("```").count() < 2,
            }),
            max_tokens: count * TOKENS_PER_CALL * if function.owner.is_some() { 3 } else { 2 } / 2
                + if continues {
                    0
                } else {
                    cx.limits.samples.prose_tokens
                },
            rung: Rung::Calls,
            is_first: tried.is_empty(),
            place: format!("{path}: {name}"),
        };
        let heard = asker.ask(cx, prompt).await?;
        cx.attempt.models.local.release();
        let code = match heard {
            Heard::Rest { code, .. } => format!("{mark}{code}"),
            Heard::Own(reply) => reply
                .text
                .split("```")
                .nth(1)
                .and_then(|block| block.split_once('\n'))
                .map_or(reply.text.as_str(), |(_, code)| code)
                .into(),
            Heard::Refusal => continue,
            Heard::Unreadable => break,
        };
        let mut cases = read_cases(source, function, &code);
        cases.retain(|case| !tried.iter().any(|known| known.code() == case.code()));
        return Ok(cases);
    }
    Ok(Vec::new())
}
