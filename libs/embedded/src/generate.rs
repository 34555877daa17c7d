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
    /// The reply ends before the first of these texts.
    pub(crate) stops: Vec<String>,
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
    let Some(&(top, likeliest)) = best.first() else {
        return 0;
    };
    let likely = best
        .into_iter()
        .filter(|(score, _)| (score - top).exp() >= MIN_P);
    let weights =
        likely.map(|(score, token)| (((score - top) / temperature.max(1e-4)).exp(), token));
    let mut left = chance.f32() * weights.clone().map(|(weight, _)| weight).sum::<f32>();
    let mut weights = weights;
    let picked = weights.find(|(weight, _)| {
        left -= weight;
        left <= 0.0
    });
    picked.map_or(likeliest, |(_, token)| token)
}

/// Takes from `pending` what can be sent, and says whether a stop follows it. The start of a stop is held back.
fn release(pending: &mut String, stops: &[String]) -> (String, bool) {
    let stop = stops.iter().filter_map(|stop| pending.find(stop)).min();
    let mut starts = pending.char_indices().map(|(at, _)| at);
    let held = starts.find(|at| stops.iter().any(|stop| stop.starts_with(&pending[*at..])));
    let end = stop.or(held).unwrap_or(pending.len());
    (pending.drain(..end).collect(), stop.is_some())
}

/// `emit` takes each piece of text, which may be empty, and fails when nobody listens any more.
pub(crate) fn generate(
    model: &mut Model,
    chat: &Chat,
    generation: &Generation,
    emit: &dyn Fn(&str) -> Result<()>,
) -> Result<Generated> {
    let shared = model
        .seen
        .iter()
        .zip(&generation.prompt)
        .take_while(|(seen, asked)| seen == asked)
        .count();
    let cached = shared.min(generation.prompt.len().saturating_sub(1));
    model.seen.truncate(cached);
    let mut scores = Vec::new();
    for piece in generation.prompt[cached..].chunks(PIECE) {
        emit("")?;
        scores = model.read(piece)?;
    }
    let mut chance = fastrand::Rng::with_seed(generation.seed);
    let mut text = chat.tokenizer.decode_stream(false);
    let most = generation
        .max_tokens
        .min(model.window() - generation.prompt.len());
    let mut pending = String::new();
    for tokens in 0..most {
        let token = pick(scores, generation.temperature, &mut chance);
        if chat.ends.contains(&token) {
            emit(&pending)?;
            return Ok(Generated {
                tokens,
                cached,
                is_whole: true,
            });
        }
        pending += &text
            .step(token)
            .map_err(|error| anyhow!("{error}"))?
            .unwrap_or_default();
        let (piece, has_stopped) = release(&mut pending, &generation.stops);
        emit(&piece)?;
        if has_stopped {
            return Ok(Generated {
                tokens: tokens + 1,
                cached,
                is_whole: true,
            });
        }
        scores = model.read(&[token])?;
    }
    emit(&pending)?;
    Ok(Generated {
        tokens: most,
        cached,
        is_whole: false,
    })
}

#[cfg(test)]
mod tests {
    use super::release;

    #[test]
    fn a_stop_that_comes_in_pieces_is_never_sent() {
        let mut pending = String::new();
        let released = ["é\n", "d", "o\nd", "ef f"].map(|piece| {
            pending += piece;
            release(&mut pending, &["\ndef ".into()])
        });
        assert_eq!(
            released.each_ref().map(|(text, _)| text.as_str()),
            ["é", "", "\ndo", ""]
        );
        assert_eq!(
            released.map(|(_, has_stopped)| has_stopped),
            [false, false, false, true]
        );
    }
}
