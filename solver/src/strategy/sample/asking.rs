//! Asks for one sample, and reads the code out of the reply.

use super::draw::{Draw, draw};
use super::function::Opening;
use super::plan::{Ask, Plan, function};
use super::prompt::message;
use crate::context::Context;
use crate::stop::Stop;
use smallcode_llm::parse::{read_blocks, without_thinking};
use smallcode_llm::{CallError, Reply};
use smallcode_protocol::attempt::Message;

/// Tokens for a body that is not there yet, and for one expression.
const NEW_BODY_TOKENS: usize = 100;
const EXPRESSION_TOKENS: usize = 40;
/// Tokens beyond the size of the code, for a reply that the model begins itself.
const PROSE_TOKENS: usize = 300;

/// What a reply holds.
pub(super) enum Answer {
    /// Each path with a code block for it, and how far that strays from the code that it replaces.
    Code {
        blocks: Vec<(String, String)>,
        distance: usize,
        reply: String,
    },
    /// Code that breaks off.
    Unfinished,
    NoCode,
}

/// What an attempt has learned of its model, and what it has asked.
pub(super) struct Asker<'a> {
    plan: &'a Plan,
    /// Whether the server goes on from a reply that is begun for it.
    continues: bool,
    /// Doubles whenever a model's own reply is cut off before its code.
    patience: usize,
    asked: Vec<(usize, Ask)>,
    last_message: String,
}

impl<'a> Asker<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        Self { plan, continues: true, patience: 1, asked: Vec::new(), last_message: String::new() }
    }

    /// Some questions are only a way of beginning the reply.
    pub(super) fn can_ask(&self, ask: Ask) -> bool {
        self.continues || !matches!(ask, Ask::Line(_) | Ask::Return)
    }

    pub(super) async fn ask(&mut self, cx: &mut Context<'_>, suspect: usize, ask: Ask) -> Result<Answer, Stop> {
        let opening = self.opening(suspect, ask);
        let text = message(cx, self.plan, suspect, ask);
        if text != self.last_message {
            cx.attempt.host.transcribe(&[Message::user(&text)])?;
            self.last_message = text;
        }
        let reply = match self.send(cx, suspect, ask, opening.as_ref()).await {
            Err(CallError::Rejected(_)) if opening.is_some() => {
                self.continues = false;
                return Ok(Answer::Unfinished);
            }
            Err(CallError::Invalid(_)) => return Ok(Answer::NoCode),
            reply => reply?,
        };
        let begun = opening.as_ref().map_or("", |opening| &opening.begun);
        // Some servers send the begun words back.
        let words = without_thinking(&reply.text);
        let words = reply.text.strip_prefix(begun).or(words.strip_prefix(begun)).unwrap_or(&reply.text);
        let path = self.plan.suspects.get(suspect).map_or(&self.plan.file.path, |suspect| &suspect.excerpt.file.path);
        if let Some(opening) = opening.as_ref().filter(|_| reply.calls.is_empty() && goes_on(ask, words)) {
            cx.attempt.host.transcribe(&[Message::assistant(format!("{begun}{words}"), Vec::new())])?;
            let code = words.split("```").next().unwrap_or_default();
            let Some((block, distance)) = opening.complete(code, reply.is_cut() && code.len() == words.len()) else {
                return Ok(Answer::Unfinished);
            };
            return Ok(Answer::Code { blocks: vec![(path.clone(), block)], distance, reply: String::new() });
        }
        cx.attempt.host.transcribe(&[Message::assistant(&reply.text, Vec::new())])?;
        // Only a server that has never gone on is taken not to.
        self.continues &= opening.is_none() || self.asked.len() > 1;
        Ok(self.read_own_reply(cx, path, &reply))
    }

    fn opening(&self, suspect: usize, ask: Ask) -> Option<Opening> {
        let function = function(&self.plan.suspects.get(suspect)?.excerpt).filter(|_| self.continues)?;
        match ask {
            Ask::Mend => {
                let mut opening = function.body_opening();
                opening.begun.insert_str(0, "Here is the corrected function:\n");
                Some(opening)
            }
            Ask::Write => Some(function.body_opening()),
            Ask::Return => Some(function.return_opening()),
            Ask::Line(line) => function.line_opening(line),
            Ask::Free => None,
        }
    }

    /// Near the size of what is asked for, since a small model that writes much more has lost its way.
    fn max_tokens(&self, ask: Ask, opening: Option<&Opening>, failures: u32) -> usize {
        let grown = |tokens: usize| tokens * (2 + failures.min(6) as usize) / 2;
        match (ask, opening) {
            (Ask::Return, Some(_)) => EXPRESSION_TOKENS,
            (Ask::Line(_), Some(opening)) => opening.size / 3 + 16,
            (_, Some(opening)) => grown(NEW_BODY_TOKENS.max(opening.size * 2 / 5 + 30)),
            (_, None) => {
                let sizes = self.plan.suspects.iter().map(|suspect| suspect.excerpt.text(usize::MAX).len() / 3);
                let size = if self.plan.is_joint { sizes.sum() } else { sizes.max().unwrap_or(0) };
                grown(size + PROSE_TOKENS) * self.patience
            }
        }
    }

    async fn send(
        &mut self,
        cx: &mut Context<'_>,
        suspect: usize,
        ask: Ask,
        opening: Option<&Opening>,
    ) -> Result<Reply, CallError> {
        let place = self.plan.suspects.get(suspect).map(|suspect| suspect.excerpt.place());
        let question = Draw {
            message: &self.last_message,
            begun: opening.map(|opening| (opening.begun.as_str(), opening.stops.clone())),
            max_tokens: self.max_tokens(ask, opening, cx.attempt.job.request.failures),
            is_first: !self.asked.contains(&(suspect, ask)),
            place: place.unwrap_or_else(|| self.plan.file.path.clone()),
        };
        self.asked.push((suspect, ask));
        draw(cx, question).await
    }

    fn read_own_reply(&mut self, cx: &Context, path: &str, reply: &Reply) -> Answer {
        let job = &cx.attempt.job;
        let mut calls = read_blocks(reply, &job.declared_files(), false).calls;
        if job.only_file().is_some() || calls.is_empty() {
            calls = read_blocks(reply, &[path.into()], true).calls;
        }
        let blocks: Vec<_> = calls.iter().map(|call| (call.text("path").into(), call.text("content").into())).collect();
        if !blocks.is_empty() {
            return Answer::Code { blocks, distance: 0, reply: reply.text.clone() };
        }
        if reply.is_cut() {
            self.patience = self.patience.saturating_mul(2).min(32);
            return Answer::Unfinished;
        }
        Answer::NoCode
    }
}

/// Whether the words continue what was begun, and are no reply of their own.
fn goes_on(ask: Ask, words: &str) -> bool {
    let opens_block =
        words.split_once("```").is_some_and(|(_, rest)| rest.starts_with(char::is_alphabetic) || rest.contains("```"));
    let starts_line = words.trim_start_matches([' ', '\t', '\r']).starts_with('\n');
    !opens_block && (starts_line || matches!(ask, Ask::Line(_) | Ask::Return))
}
