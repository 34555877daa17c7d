//! Writes one reply, a token at a time.

use crate::{chat::Chat, model::Model};
use anyhow::{Result, anyhow};

/// The prompt is read in pieces, so that a client that hangs up is noticed.
const PIECE: usize = 64;
const TOP_K: usize = 40;
/// A token less likely than this share of the likeliest is never picked.
const MIN_P: f32 = 0.05;

/// One request to generate text.
pub(crate) struct Generation {
    pub(crate) prompt: Vec<u32>,
    pub(crate) max_tokens: usize,
    pub(crate) temperature: f32,
    pub(crate) seed: u64,
}

/// What a generation used, and whether it ended by itself.
pub(crate) struct Generated {
    pub(crate) tokens: usize,
    pub(crate) cached: usize,
    pub(crate) is_whole: bool,
}

fn pick(scores: Vec<f32>, temperature: f32, chance: &mut fastrand::Rng) -> u32 {
    let mut best: Vec<_> = scores.into_iter().zip(0u32..).collect();
    let descending = |one: &(f32, u32), other: &(f32, u32)| other.0.total_cmp(&one.0);
    if best.len() > TOP_K {
        best.select_nth_unstable_by(TOP_K, descending);
        best.truncate(TOP_K);
    }
    best.sort_by(descending);
    let Some(&(top, likeliest)) = best.first() else { return 0 };
    let likely = best.into_iter().filter(|(score, _)| (score - top).exp() >= MIN_P);
    let weights = likely.map(|(score, token)| (((score - top) / temperature.max(1e-4)).exp(), token));
    let mut left = chance.f32() * weights.clone().map(|(weight, _)| weight).sum::<f32>();
    let mut weights = weights;
    let picked = weights.find(|(weight, _)| {
        left -= weight;
        left <= 0.0
    });
    picked.map_or(likeliest, |(_, token)| token)
}

/// `emit` takes each piece of text, which may be empty, and fails when nobody listens any more.
pub(crate) fn generate(
    model: &mut Model,
    chat: &Chat,
    generation: &Generation,
    emit: &dyn Fn(&str) -> Result<()>,
) -> Result<Generated> {
    let shared = model.seen.iter().zip(&generation.prompt).take_while(|(seen, asked)| seen == asked).count();
    let cached = shared.min(generation.prompt.len().saturating_sub(1));
    model.seen.truncate(cached);
    let mut scores = Vec::new();
    for piece in generation.prompt[cached..].chunks(PIECE) {
        emit("")?;
        scores = model.read(piece)?;
    }
    let mut chance = fastrand::Rng::with_seed(generation.seed);
    let mut text = chat.tokenizer.decode_stream(false);
    let most = generation.max_tokens.min(model.window() - generation.prompt.len());
    for tokens in 0..most {
        let token = pick(scores, generation.temperature, &mut chance);
        if chat.ends.contains(&token) {
            return Ok(Generated { tokens, cached, is_whole: true });
        }
        emit(&text.step(token).map_err(|error| anyhow!("{error}"))?.unwrap_or_default())?;
        scores = model.read(&[token])?;
    }
    Ok(Generated { tokens: most, cached, is_whole: false })
}
