//! Asks for one sample of a function, and reads the code out of the reply.

use super::function::Opening;
use super::plan::{Ask, Plan, function};
use super::prompt::message;
use super::sweep::Sweep;
use crate::context::Context;
use crate::limits::tokens_in;
use crate::stop::Stop;
use crate::strategy::asker::{Asker, Beginning, Heard, Prompt, code_in};
use smallcode_llm::Reply;
use smallcode_protocol::rung::Rung;
use std::collections::HashMap;

const MOST_RUN_ONS: usize = 2;

/// What a reply holds.
pub(super) enum Answer {
    /// Each path with a code block for it, and the words around them.
    Code {
        blocks: Vec<(String, String)>,
        reply: String,
    },
    /// Code that breaks off.
    Unfinished,
    NoCode,
}

/// What an attempt has learned of its model, and what it has asked.
pub(super) struct Questioner<'a> {
    plan: &'a Plan,
    asker: Asker,
    /// Doubles whenever a model's own reply is cut off before its code.
    patience: usize,
    asked: Vec<(usize, Ask)>,
    /// The questions whose answers ran into their limit.
    run_on: Vec<(usize, Ask)>,
    /// By suspect and line.
    sweeps: HashMap<(usize, usize), Sweep>,
}

impl<'a> Questioner<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            asker: Asker::excusing_one_empty_reply(),
            patience: 1,
            asked: Vec::new(),
            run_on: Vec::new(),
            sweeps: HashMap::new(),
        }
    }

    pub(super) fn continues(&self) -> bool {
        self.asker.has_continued()
    }

    /// Some questions are only a way of beginning the reply. One whose answers keep running on leaves the tokens to others.
    pub(super) fn can_ask(&self, suspect: usize, ask: Ask) -> bool {
        let times_cut = self
            .run_on
            .iter()
            .filter(|cut| **cut == (suspect, ask))
            .count();
        let is_settled = matches!(ask, Ask::Line(line) if self.sweep(suspect, line).is_settled());
        times_cut < MOST_RUN_ONS
            && !is_settled
            && (self.asker.continues() || !matches!(ask, Ask::Line(_) | Ask::Return))
    }

    fn sweep(&self, suspect: usize, line: usize) -> Sweep {
        let sweep = self.sweeps.get(&(suspect, line));
        sweep.copied().unwrap_or_default()
    }

    pub(super) async fn ask(
        &mut self,
        cx: &mut Context<'_>,
        suspect: usize,
        ask: Ask,
    ) -> Result<Answer, Stop> {
        let opening = self.opening(suspect, ask);
        let excerpt = self
            .plan
            .suspects
            .get(suspect)
            .map(|suspect| &suspect.excerpt);
        let path = excerpt.map_or(&self.plan.file.path, |excerpt| &excerpt.file.path);
        let is_continued_by = if matches!(ask, Ask::Line(_) | Ask::Return) {
            continues_line
        } else {
            continues_body
        };
        let prompt = Prompt {
            message: message(cx, self.plan, suspect, ask),
            beginning: opening.as_ref().map(|opening| Beginning {
                words: &opening.begun,
                stops: opening.stops.clone(),
                is_continued_by,
            }),
            max_tokens: self.max_tokens(cx, ask, opening.as_ref()),
            rung: if ask == Ask::Think {
                Rung::Thought
            } else {
                Rung::Quick
            },
            is_first: !self.asked.contains(&(suspect, ask)),
            place: excerpt.map_or_else(|| path.clone(), |excerpt| excerpt.place()),
        };
        self.asked.push((suspect, ask));
        let heard = self.asker.ask(cx, prompt).await?;
        if let (Ask::Line(line), Some(opening)) = (ask, &opening) {
            let answer = match &heard {
                Heard::Rest { code, .. } => code,
                _ => "",
            };
            let sweep = self.sweeps.entry((suspect, line)).or_default();
            sweep.advance(&opening.hidden, answer);
        }
        Ok(match heard {
            Heard::Rest { code, is_cut } => {
                match opening.and_then(|opening| opening.complete(&code, is_cut)) {
                    Some(block) => Answer::Code {
                        blocks: vec![(path.clone(), block)],
                        reply: String::new(),
                    },
                    None => {
                        self.run_on.extend(is_cut.then_some((suspect, ask)));
                        Answer::Unfinished
                    }
                }
            }
            Heard::Own(reply) => self.read_own_reply(cx, path, &reply),
            Heard::Refusal => Answer::Unfinished,
            Heard::Unreadable => Answer::NoCode,
        })
    }

    fn opening(&self, suspect: usize, ask: Ask) -> Option<Opening> {
        let function = function(&self.plan.suspects.get(suspect)?.excerpt)
            .filter(|_| self.asker.continues())?;
        match ask {
            Ask::Mend => {
                let mut opening = function.body_opening();
                opening
                    .begun
                    .insert_str(0, "Here is the corrected function:\n");
                Some(opening)
            }
            Ask::Write => Some(function.body_opening()),
            Ask::Return => Some(function.return_opening()),
            Ask::Line(line) => function.line_opening(line, self.sweep(suspect, line).given),
            Ask::Free | Ask::Think => None,
        }
    }

    /// Near the size of what is asked for, since a small model that writes much more has lost its way.
    fn max_tokens(&self, cx: &Context, ask: Ask, opening: Option<&Opening>) -> usize {
        let limits = cx.limits.samples;
        let grown = |tokens: usize| tokens * (2 + cx.attempt.job.failures.min(6) as usize) / 2;
        match (ask, opening) {
            (Ask::Return, Some(_)) => limits.expression_tokens,
            (Ask::Line(_), Some(opening)) => tokens_in(opening.hidden.len()) + 16,
            (_, Some(opening)) => grown(
                limits
                    .new_body_tokens
                    .max(opening.hidden.len() * 2 / 5 + 30),
            ),
            (_, None) => {
                let sizes = self
                    .plan
                    .suspects
                    .iter()
                    .map(|suspect| tokens_in(suspect.excerpt.text(usize::MAX).len()));
                let size = if self.plan.is_joint {
                    sizes.sum()
                } else {
                    sizes.max().unwrap_or(0)
                };
                grown(size + limits.prose_tokens) * self.patience
            }
        }
    }

    fn read_own_reply(&mut self, cx: &Context, path: &str, reply: &Reply) -> Answer {
        let blocks = code_in(reply, &cx.attempt.job.task, path);
        if !blocks.is_empty() {
            return Answer::Code {
                blocks,
                reply: reply.text.clone(),
            };
        }
        if reply.is_cut() {
            self.patience = self.patience.saturating_mul(2).min(4);
            return Answer::Unfinished;
        }
        Answer::NoCode
    }
}

/// Whether there are words, and they open no code block of their own.
fn continues_line(words: &str) -> bool {
    let opens_block = words
        .split_once("```")
        .is_some_and(|(_, rest)| rest.starts_with(char::is_alphabetic) || rest.contains("```"));
    !words.trim().is_empty() && !opens_block
}

fn continues_body(words: &str) -> bool {
    continues_line(words)
        && words
            .trim_start_matches([' ', '\t', '\r'])
            .starts_with('\n')
}
