//! Which definitions are asked about, and in what order of questions.

use super::function::Function;
use crate::context::Context;
use crate::evidence::{Excerpt, Suspect};
use smallcode_languages::language_of;
use smallcode_syntax::File;
use smallcode_syntax::Kind;
use std::sync::Arc;

const MAX_SUSPECTS: usize = 3;
/// A suspect with less than this share of the best one's score is not asked about.
const LEAST_SHARE: f32 = 0.2;
/// One with less than this share waits until the others have had some rounds.
const STRONG_SHARE: f32 = 0.5;
const ROUNDS_FOR_THE_STRONG: usize = 4;
const LINES_PER_ROUND: usize = 12;

/// What one sample asks of a definition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ask {
    /// A new body, having seen the old one and what went wrong.
    Mend,
    /// A new body from the description alone, since a small model copies the bug that it is shown.
    Write,
    /// The same, as one expression.
    Return,
    /// One line again, from the description and the lines above it.
    Line(usize),
    /// Whole definitions, headers too, in the model's own way.
    Free,
}

/// One sample that is to be drawn.
#[derive(Clone, Copy)]
pub(super) struct Question {
    pub(super) round: usize,
    /// The position of the suspect that it is about.
    pub(super) suspect: usize,
    pub(super) ask: Ask,
}

/// The work of one attempt, as questions.
pub(in crate::strategy) struct Plan {
    /// Best first. With names that are `missing`, these only show where they belong.
    pub(super) suspects: Vec<Suspect>,
    pub(super) file: Arc<File>,
    pub(super) missing: Vec<String>,
    /// The suspects must all change, so that no answer for one of them could pass.
    pub(super) is_joint: bool,
}

pub(super) fn function(excerpt: &Excerpt) -> Option<Function<'_>> {
    let (source, item) = excerpt.definition()?;
    Function::new(source, item)
}

impl Plan {
    /// `None` unless a failing check can judge the samples, and the evidence says where they go.
    pub(in crate::strategy) fn new(cx: &Context) -> Option<Self> {
        cx.base.report.failed()?;
        let evidence = &cx.evidence;
        let job = &cx.attempt.job;
        let is_new = |path: &String| !cx.base.dirs.worktree.join(path).exists();
        if job.task.declared_files().iter().any(is_new) {
            return None;
        }
        let best = evidence.suspects.iter().find(|suspect| suspect.is_editable);
        let is_askable = |suspect: &&Suspect| {
            let fits = |(_, item): (_, &smallcode_syntax::Item)| {
                item.kind == Kind::Function && item.whole().len() <= cx.limits.shown.sampled_code
            };
            suspect.is_editable
                && best.is_some_and(|best| suspect.score >= best.score * LEAST_SHARE)
                && suspect.excerpt.definition().is_some_and(fits)
        };
        let mut suspects: Vec<_> = evidence
            .suspects
            .iter()
            .filter(is_askable)
            .take(MAX_SUSPECTS)
            .cloned()
            .collect();
        let missing = evidence.missing.clone();
        if !missing.is_empty() {
            let file = evidence
                .declared
                .first()
                .filter(|file| job.task.only_file().is_some() && !file.items().is_empty())?
                .clone();
            suspects.retain(|suspect| suspect.is_named || suspect.is_stub);
            return Some(Self {
                suspects,
                file,
                missing,
                is_joint: true,
            });
        }
        let leads =
            |first: &&Suspect| best.is_some_and(|best| first.score >= best.score * STRONG_SHARE);
        let file = suspects
            .first()
            .filter(leads)
            .filter(|first| first.is_strong())?
            .excerpt
            .file
            .clone();
        let is_open = |suspect: &Suspect| {
            suspect.is_stub && suspect.is_strong() && suspect.excerpt.file.path == file.path
        };
        let is_joint = suspects.iter().filter(|suspect| is_open(suspect)).count() > 1;
        if is_joint {
            suspects.retain(is_open);
        }
        Some(Self {
            suspects,
            file,
            missing,
            is_joint,
        })
    }

    fn first_round(&self, suspect: &Suspect) -> usize {
        if suspect.score >= self.suspects[0].score * STRONG_SHARE {
            0
        } else {
            ROUNDS_FOR_THE_STRONG
        }
    }

    /// Without end.
    pub(super) fn questions(&self) -> impl Iterator<Item = Question> + Send {
        (0..).flat_map(move |round| match self.is_joint {
            true => vec![Question {
                round,
                suspect: 0,
                ask: Ask::Free,
            }],
            false => (0..)
                .zip(&self.suspects)
                .filter_map(|(at, suspect)| {
                    Some((at, suspect, round.checked_sub(self.first_round(suspect))?))
                })
                .flat_map(|(at, suspect, own_round)| {
                    asks(suspect, own_round)
                        .into_iter()
                        .map(move |ask| Question {
                            round,
                            suspect: at,
                            ask,
                        })
                })
                .collect(),
        })
    }
}

/// Small changes come before large ones, which pass a weak check by accident more often.
fn asks(suspect: &Suspect, round: usize) -> Vec<Ask> {
    let Some(function) = function(&suspect.excerpt) else {
        return vec![Ask::Free];
    };
    let mut lines = function.lines();
    lines.sort_by_key(|line| !suspect.excerpt.named_lines.contains(line));
    let lines = lines
        .iter()
        .cycle()
        .skip(round * LINES_PER_ROUND * usize::from(lines.len() > LINES_PER_ROUND))
        .take(lines.len().min(LINES_PER_ROUND));
    let lines = lines.map(|line| Ask::Line(*line));
    let returns =
        language_of(&suspect.excerpt.file.path).is_some_and(|language| language.needs_return);
    let mut asks = match (suspect.is_stub, round % 4) {
        (true, _) if returns => vec![Ask::Write, Ask::Return, Ask::Return, Ask::Return],
        (true, _) => vec![Ask::Write, Ask::Write],
        // A task that names a function may want more of it than one line, or another header.
        (false, 0) if suspect.is_named => [Ask::Mend, Ask::Free, Ask::Mend]
            .into_iter()
            .chain(lines)
            .collect(),
        (false, 0) => [Ask::Mend].into_iter().chain(lines).collect(),
        (false, 1 | 2) => lines.collect(),
        (false, _) => lines.chain([Ask::Mend, Ask::Write]).collect(),
    };
    if round % 8 == 7 {
        asks.push(Ask::Free);
    }
    asks
}
