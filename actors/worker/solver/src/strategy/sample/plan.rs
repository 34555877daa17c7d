//! Which definitions are asked about, and in what order of questions.

use super::function::Function;
use crate::context::Context;
use crate::evidence::changes_signature;
use crate::evidence::{Excerpt, Suspect};
use crate::prose::statement;
use smallcode_languages::is_test;
use smallcode_languages::language_of;
use smallcode_protocol::rung::{Rung, WorkKind};
use smallcode_protocol::words::mentions;
use smallcode_syntax::File;
use smallcode_syntax::Kind;
use std::sync::Arc;

const MAX_SUSPECTS: usize = 3;
/// A suspect with less than this share of the best one's score is not asked about.
const LEAST_SHARE: f32 = 0.2;
/// One with less than this share waits until the others have had some rounds.
const STRONG_SHARE: f32 = 0.5;
const ROUNDS_FOR_THE_STRONG: usize = 4;
const MAX_ROUNDS: usize = 100;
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
    /// The same, after a thought.
    Think,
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
    /// The task changes a header, so no reply may be begun with the old one.
    changes_signature: bool,
}

pub(super) fn function(excerpt: &Excerpt) -> Option<Function<'_>> {
    let (source, item) = excerpt.definition()?;
    Function::new(source, item)
}

impl Plan {
    /// `None` unless a failing check can judge the samples, and the evidence says where they go.
    pub(in crate::strategy) fn new(cx: &Context) -> Option<Self> {
        cx.start.report.failed()?;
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
                changes_signature: false,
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
        let words = statement(&job.task);
        let changes_signature = suspects
            .iter()
            .any(|suspect| changes_signature(&suspect.excerpt, &words, &evidence.tests));
        // One function at a time cannot mend its callers too.
        let is_checked_alone = suspects[0].excerpt.definition().is_some_and(|(_, item)| {
            job.task
                .verify
                .iter()
                .any(|command| mentions(command, &item.name))
        });
        let has_far_callers = evidence.callers.iter().any(|caller| {
            !caller.starts_with(&file.path)
                && !is_test(caller.split(':').next().unwrap_or_default())
        });
        if has_far_callers
            && job.task.only_file().is_none()
            && (changes_signature || !is_checked_alone)
        {
            return None;
        }
        Some(Self {
            suspects,
            file,
            missing,
            is_joint,
            changes_signature,
        })
    }

    pub(in crate::strategy) fn kind(&self) -> WorkKind {
        if self.suspects.first().is_none_or(|first| first.is_stub) || !self.missing.is_empty() {
            WorkKind::Unwritten
        } else {
            WorkKind::Fault
        }
    }

    fn first_round(&self, suspect: &Suspect) -> usize {
        if suspect.score >= self.suspects[0].score * STRONG_SHARE {
            0
        } else {
            ROUNDS_FOR_THE_STRONG
        }
    }

    pub(super) fn questions(&self, rung: Rung) -> impl Iterator<Item = Question> + Send {
        let whole = if rung == Rung::Thought {
            Ask::Think
        } else {
            Ask::Free
        };
        (0..MAX_ROUNDS).flat_map(move |round| {
            match self.is_joint || self.changes_signature || rung == Rung::Thought {
                true => vec![Question {
                    round,
                    suspect: 0,
                    ask: whole,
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
            }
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
        (false, 0) if suspect.is_named => [Ask::Mend]
            .into_iter()
            .chain(lines)
            .chain([Ask::Mend, Ask::Write])
            .collect(),
        (false, 1) if suspect.is_named => [Ask::Mend]
            .into_iter()
            .chain(lines)
            .chain([Ask::Free])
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
