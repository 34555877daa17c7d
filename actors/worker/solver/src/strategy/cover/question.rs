//! Asks a model for calls of one function. It is never asked what they return.

use crate::context::Context;
use crate::prose::{fenced, first_lines, paragraphs};
use crate::stop::Stop;
use crate::strategy::asker::{Asker, Beginning, Heard, Prompt};
use smallcode_cover::{Bench, Case, full_name, read_cases, read_uses};
use smallcode_mutation::{Fault, Mutation};
use smallcode_protocol::rung::Rung;
use smallcode_syntax::{Item, Kind, Source};

const TOKENS_PER_CALL: usize = 28;
const TOKENS_PER_METHOD_CALL: usize = 42;
const INTRODUCTION: &str = "Write example calls of a function, with small literal arguments and no \
    results. For a function `clip(items, size=2)`:";
/// Without it, a small model spends half of its tokens on comments.
const EXAMPLE: &str =
    "# default size\nclip([4, 7, 1])\n# exact size\nclip([4, 7, 1], 3)\n# empty\nclip([], 1)";
const FUNCTION_BYTES: usize = 2400;
const OWNER_BYTES: usize = 500;
const CONSTRUCTORS: [&str; 3] = ["__init__", "constructor", "new"];

/// The function with only the first sentence of its docstring, whose examples have been tried already.
fn shown(source: &Source, item: &Item) -> String {
    let start = source.line(source.line_of(item.code.start)).start;
    let text = match &item.docstring {
        Some(docs) => {
            let summary = source.summary(docs);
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

pub(super) struct Request<'a> {
    pub(super) bench: &'a Bench,
    /// The version of the file that is shown.
    pub(super) source: &'a Source,
    pub(super) function: &'a Item,
    /// The fault that the calls must show.
    pub(super) aim: Option<&'a Mutation>,
    /// The calls that have not been enough.
    pub(super) tried: &'a [Case],
    pub(super) count: usize,
}

impl Request<'_> {
    fn wish(&self) -> String {
        let source = self.source;
        let Some(fault) = self.aim else {
            return "Together they reach every branch, and try the edges.".into();
        };
        let line = source
            .slice(&source.line(source.line_of(fault.range.start)))
            .trim();
        if matches!(
            fault.fault,
            Fault::Planted | Fault::RemovedStatement | Fault::NegatedCondition
        ) {
            return format!("Each must reach the line `{line}`.");
        }
        let fault = fault.describe(source);
        format!("Each must reach the line `{line}`, and give another result with {fault}.")
    }

    fn message(&self) -> String {
        let Self {
            bench,
            source,
            function,
            count,
            ..
        } = *self;
        let path = &bench.path;
        let example = fenced(path, &EXAMPLE.replace('#', bench.comment_mark()));
        let mut code = function.clone();
        // What comes after a line cannot help to reach it.
        if let Some(aim) = self.aim.filter(|aim| aim.fault == Fault::Planted) {
            let statement = source.statement_at(source.line_of(aim.range.start));
            code.code.end = statement.map_or(code.code.end, |lines| lines.end.min(code.code.end));
        }
        let code = owner(source, function).unwrap_or_default() + &shown(source, &code);
        let test = bench.example(function).map(|test| fenced(path, test));
        let earlier: Vec<_> = self.tried.iter().map(|case| case.call.as_str()).collect();
        let earlier = (!earlier.is_empty()).then(|| fenced(path, &earlier.join("\n")));
        let name = match &function.owner {
            Some(owner) => format!("`{}` on a new `{owner}`", function.name),
            None => format!("`{}`", function.name),
        };
        let wish = self.wish();
        paragraphs([
            Some(format!("{INTRODUCTION}\n{example}")),
            Some(fenced(path, &code)),
            test.map(|test| format!("A test uses it so:\n{test}")),
            earlier.map(|calls| format!("These are not enough:\n{calls}")),
            Some(format!(
                "Write {count} different calls of {name}, each under a comment of two words. {wish}"
            )),
        ])
    }

    fn read(&self, code: &str) -> Vec<Case> {
        // Python calls such a method for an operator or a constructor, and not by its name.
        let mut cases = if self.function.name.starts_with("__") {
            read_uses(self.source, code)
        } else {
            read_cases(self.source, self.function, code)
        };
        cases.retain(|case| !self.tried.iter().any(|known| known.code() == case.code()));
        cases
    }
}

pub(super) async fn ask_for_calls(
    cx: &mut Context<'_>,
    asker: &mut Asker,
    request: &Request<'_>,
) -> Result<Vec<Case>, Stop> {
    let Request {
        bench, function, ..
    } = request;
    let mark = bench.comment_mark();
    let begun = format!("Calls:\n```{}\n{mark}", bench.source.language.tag);
    let tokens = match function.owner {
        Some(_) => TOKENS_PER_METHOD_CALL,
        None => TOKENS_PER_CALL,
    };
    let prompt = Prompt {
        message: request.message(),
        beginning: Some(Beginning {
            words: &begun,
            stops: vec!["\n```".into()],
            is_continued_by: |words| words.matches("```").count() < 2,
        }),
        max_tokens: request.count * tokens,
        rung: Rung::Calls,
        is_first: request.tried.is_empty(),
        place: format!("{}: {}", bench.path, full_name(function)),
    };
    let heard = asker.ask_either_way(cx, prompt).await?;
    cx.attempt.models.local.release();
    Ok(match heard {
        Heard::Rest { code, .. } => request.read(&format!("{mark}{code}")),
        Heard::Own(reply) => {
            let block = reply
                .text
                .split("```")
                .nth(1)
                .and_then(|block| block.split_once('\n'));
            request.read(block.map_or(&reply.text, |(_, code)| code))
        }
        Heard::Refusal | Heard::Unreadable => Vec::new(),
    })
}
