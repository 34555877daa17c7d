//! Asks a model about one diagnostic at a time.

use super::mender::{Mender, parsed};
use crate::context::Context;
use crate::prose::{fenced, first_lines, paragraphs};
use crate::stop::Stop;
use crate::strategy::asker::{Asker, Beginning, Heard, Prompt, code_in, continues_block};
use crate::strategy::sample::preamble;
use smallcode_checks::explaining_command;
use smallcode_editor::BlockEdit;
use smallcode_languages::language_of;
use smallcode_mending::{Draft, Finding, Fix, Reach, Snippet, fixes_between, nearest_example};
use smallcode_protocol::attempt::Pass;
use smallcode_protocol::event::Phase;
use smallcode_protocol::mending::{FixSource, count_rules};
use smallcode_protocol::rung::Rung;
use smallcode_protocol::text::{clip, one_line};
use smallcode_syntax::Source;
use std::collections::HashMap;
use tracing::Span;

/// How the questions ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asked {
    /// Each diagnostic that is left has had its questions.
    Spent,
    /// There is more to ask.
    Paused,
    NoCode,
}

/// The questions of one attempt.
#[derive(Default)]
struct Interview {
    asker: Asker,
    asked: usize,
    /// What the model wrote for each diagnostic and snippet in this round, for those that are alike.
    answers: HashMap<(String, String), String>,
}

enum Answer {
    Code(String),
    Unfinished,
    NoCode,
}

/// Asks up to `most` questions. The checker runs once for each round of them.
pub(super) async fn ask_model(
    mender: &mut Mender<'_>,
    cx: &mut Context<'_>,
    most: usize,
) -> Result<Asked, Stop> {
    let mut interview = Interview::default();
    loop {
        let before = interview.asked;
        let (fixes, asked) = interview.round(mender, cx, most).await?;
        cx.attempt.models.local.release();
        cx.attempt.show("checking");
        mender.try_fixes(fixes).await?;
        if asked != Asked::NoCode {
            mender.apply_tools(Pass::Suggested).await?;
        }
        if asked != Asked::Spent || interview.asked == before {
            return Ok(asked);
        }
    }
}

impl Interview {
    async fn round(
        &mut self,
        mender: &Mender<'_>,
        cx: &mut Context<'_>,
        most: usize,
    ) -> Result<(Vec<Fix>, Asked), Stop> {
        self.answers.clear();
        let lessons = mender.host.lessons();
        let limits = cx.limits.samples;
        let rounds = cx.attempt.job.failures + 1;
        let rules = count_rules(mender.findings().map(|one| (&*one.diagnostic.rule, 1)));
        let mut fixes: Vec<Fix> = Vec::new();
        for (path, draft) in &mender.drafts {
            let source = parsed(path, &draft.text);
            let mut findings: Vec<_> = draft.findings.iter().collect();
            findings.sort_by_key(|one| {
                rules
                    .iter()
                    .position(|rule| rule.rule == one.diagnostic.rule)
            });
            for finding in findings {
                let tries = lessons.questions_about(finding);
                let is_covered = fixes
                    .iter()
                    .any(|fix| fix.finding.diagnostic.path == *path && fix.covers(finding));
                if is_covered || mender.is_declined(finding) {
                    continue;
                }
                let explanation = explanation(mender, cx, &finding.diagnostic.rule).await?;
                // After the first attempt, every other question offers the whole function.
                let reach = if tries >= limits.per_diagnostic && tries.is_multiple_of(2) {
                    Reach::Function
                } else {
                    reach_of(path, &explanation)
                };
                let snippet = Snippet::new(finding, &draft.text, source.as_ref(), reach);
                let key = (finding.identity.clone(), snippet.text());
                let is_for_tools = self.asked > 0
                    && Fix::offered(finding, &draft.text)
                        .iter()
                        .any(|fix| mender.is_worth_trying(fix));
                if is_for_tools || key.1.len() > cx.limits.shown.sampled_code {
                    continue;
                }
                if !self.answers.contains_key(&key) {
                    let is_dry =
                        lessons.drought_of(&finding.diagnostic.rule) >= limits.per_rule * rounds;
                    if is_dry || tries >= limits.per_diagnostic * rounds {
                        continue;
                    }
                    // A fix that has uncovered a diagnostic is lost unless that is mended too.
                    if (self.asked >= most && !draft.has_caused(finding))
                        || cx.attempt.models.time_left.is_zero()
                    {
                        return Ok((fixes, Asked::Paused));
                    }
                    match self.ask(cx, finding, &snippet, &explanation, tries).await? {
                        Answer::Code(code) => drop(self.answers.insert(key.clone(), code)),
                        Answer::Unfinished => {}
                        Answer::NoCode => return Ok((fixes, Asked::NoCode)),
                    }
                    lessons.note_question(finding);
                }
                let Some(code) = self.answers.get(&key) else {
                    continue;
                };
                match read(
                    code,
                    draft,
                    source.as_ref(),
                    finding,
                    &snippet,
                    &explanation,
                ) {
                    Ok(read) => fixes.extend(read),
                    Err(why) => lessons.note_refuted(finding, why),
                }
            }
        }
        Ok((fixes, Asked::Spent))
    }

    async fn ask(
        &mut self,
        cx: &mut Context<'_>,
        finding: &Finding,
        snippet: &Snippet<'_>,
        explanation: &str,
        tries: u32,
    ) -> Result<Answer, Stop> {
        self.asked += 1;
        cx.attempt.take_new_hints();
        let diagnostic = &finding.diagnostic;
        let path = &diagnostic.path;
        let tag = language_of(path).map_or("", |language| language.tag);
        let opening = if snippet.is_block() {
            "Right"
        } else {
            "Refactored snippet"
        };
        let begun = format!("{opening}:\n```{tag}");
        let continues = self.asker.continues();
        let limits = cx.limits.samples;
        let prompt = Prompt {
            message: message(cx, finding, snippet, explanation),
            beginning: continues.then(|| Beginning {
                words: &begun,
                stops: stops(snippet),
                is_continued_by: continues_block,
            }),
            // It may write the lines before the snippet too.
            max_tokens: snippet.text().len() / 2
                + snippet
                    .surroundings(cx.limits.shown.surroundings)
                    .map_or(0, |text| text.len() / 8)
                + if continues {
                    limits.spare_tokens
                } else {
                    limits.prose_tokens
                },
            rung: Rung::Quick,
            is_first: tries == 0,
            place: format!("{path}:{}", diagnostic.line),
        };
        Ok(match self.asker.ask(cx, prompt).await? {
            Heard::Rest { code, is_cut } if !is_cut || snippet.is_header() => Answer::Code(code),
            Heard::Own(reply) => match code_in(&reply, &cx.attempt.job.task, path)
                .into_iter()
                .next()
            {
                Some((_, code)) => Answer::Code(code),
                None if reply.is_cut() => Answer::Unfinished,
                None => Answer::NoCode,
            },
            Heard::Rest { .. } | Heard::Refusal => Answer::Unfinished,
            Heard::Unreadable => Answer::NoCode,
        })
    }
}

fn reach_of(path: &str, explanation: &str) -> Reach {
    let code = |block: &str| {
        block
            .split_once('\n')
            .map_or("", |(_, code)| code)
            .to_owned()
    };
    match (
        language_of(path),
        &explanation.split("```").collect::<Vec<_>>()[..],
    ) {
        (Some(language), [_, wrong, _, right, ..]) => {
            Reach::of_example(language, &code(wrong), &code(right))
        }
        _ => Reach::Narrow,
    }
}

/// A header on one line ends with that line.
fn stops(snippet: &Snippet) -> Vec<String> {
    let mut stops = vec!["\n```".to_owned()];
    if snippet.is_header() && snippet.text().lines().count() == 1 {
        stops.extend(["\n    \"\"\"".into(), "\n    return".into()]);
    }
    stops
}

/// What is the same for a whole rule comes first, so that the server's cache holds it.
fn message(cx: &Context, finding: &Finding, snippet: &Snippet, explanation: &str) -> String {
    let diagnostic = &finding.diagnostic;
    let path = &diagnostic.path;
    let lines = snippet.text();
    let example = nearest_example(cx.attempt.job.experience.examples(&diagnostic.rule), &lines)
        .map(|example| {
            format!(
                "An earlier fix changed\n{}\ninto\n{}",
                fenced(path, &example.before),
                fenced(path, &example.after)
            )
        });
    let surroundings = snippet.surroundings(cx.limits.shown.surroundings);
    let context = paragraphs([
        Some(explanation.into()),
        example,
        Some(preamble(cx, path)),
        cx.attempt
            .host
            .lessons()
            .refutation(finding)
            .map(|how| format!("An earlier fix was wrong: {how}.")),
        surroundings.map(|text| format!("The code around it:\n{}", fenced(path, &text))),
    ]);
    let said = paragraphs([
        Some(diagnostic.message.clone()),
        Some(diagnostic.help.clone()).filter(|help| !diagnostic.message.contains(help)),
    ]);
    let body = if snippet.is_header() {
        " Write only these lines, without the body."
    } else {
        ""
    };
    let said = one_line(&said, usize::MAX);
    let said = clip(&said, cx.limits.shown.diagnostic);
    let lines = fenced(path, &lines);
    // A block is laid out as the rule's example is, which a small model follows better than any words.
    let request = if snippet.is_block() {
        format!("Wrong:\n{lines}\nFix this, and change nothing else: {said}")
    } else {
        format!("Refactor this snippet: {said}{body}\n\n{lines}")
    };
    cx.attempt.render(context, request)
}

/// A model may also answer with a diff, or with the whole definition that holds the snippet.
fn read(
    code: &str,
    draft: &Draft,
    source: Option<&Source>,
    finding: &Finding,
    snippet: &Snippet,
    explanation: &str,
) -> Result<Vec<Fix>, String> {
    let diagnostic = &finding.diagnostic;
    if code.contains("<<< SEARCH") || code.lines().any(|line| line.starts_with("@@")) {
        let mut edit = BlockEdit::new(&diagnostic.path, &draft.text, &diagnostic.message);
        edit.focus = Some(diagnostic.line);
        let edited = edit.apply(code).map_err(|_| "its edit does not apply")?;
        return Ok(fixes_between(draft, source, &edited.text, FixSource::Model));
    }
    let whole = Snippet::new(finding, &draft.text, source, Reach::Function);
    let opening = |text: &str| text.trim_start().split('(').next().map(str::to_owned);
    let fix = match snippet.fix(code, explanation) {
        Err(_) if opening(code) == opening(&whole.text()) => whole.fix(code, explanation),
        fix => fix,
    };
    Ok(vec![fix?])
}

/// What the checker itself says of the rule. It is empty for a checker that cannot.
async fn explanation(mender: &Mender<'_>, cx: &Context<'_>, rule: &str) -> Result<String, Stop> {
    let lessons = mender.host.lessons();
    if let Some(known) = lessons.explanation(rule) {
        return Ok(known);
    }
    let mut text = String::new();
    if let Some(command) = explaining_command(&mender.checker, rule) {
        let span = Span::current();
        let (ran, [printed, _]) = mender
            .base
            .workspace
            .printed(&command, mender.context(mender.start, Phase::Run, &span))
            .await?;
        if ran.passed() {
            text = gist(&printed, cx.limits.shown.explanation);
        }
    }
    lessons.note_explanation(rule, text.clone());
    Ok(text)
}

/// The first paragraph of a page in Markdown, and its first two examples, which show the fault and the fix.
fn gist(page: &str, limit: usize) -> String {
    let parts: Vec<_> = page.split("```").collect();
    let mut sections = parts[0].split("\n#");
    let prose = sections
        .nth(1)
        .and_then(|section| section.split_once('\n'))
        .map_or(parts[0], |(_, text)| text);
    let summary = first_lines(
        prose.trim().split("\n\n").next().unwrap_or_default(),
        limit / 2,
    );
    let examples = match parts[..] {
        [_, wrong, _, right, _, ..] => format!("\nWrong:\n```{wrong}```\nRight:\n```{right}```"),
        _ => String::new(),
    };
    if summary.len() + examples.len() <= limit {
        format!("{summary}{examples}")
    } else {
        summary.into()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_rules_page_is_cut_to_what_it_does_and_its_examples() {
        let page = "# name (R1)\n\nDerived from x.\n\n## What it does\nChecks a.\n\n## Why\nLong.\n\n## Example\n```py\na\n```\n\nUse instead:\n```py\nb\n```\n\n## More\n";
        assert_eq!(
            super::gist(page, 200),
            "Checks a.\nWrong:\n```py\na\n```\nRight:\n```py\nb\n```"
        );
        assert_eq!(super::gist(page, 30), "Checks a.");
    }
}
