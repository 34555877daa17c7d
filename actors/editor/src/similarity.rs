//! How alike two pieces of text are, and what in a file is most like a text that is not there.

use similar::TextDiff;
use smallcode_protocol::words::names;

/// The summed length of the names and numbers that two lines share.
pub(crate) fn kinship(line: &str, other: &str) -> usize {
    names(other)
        .take(40)
        .filter(|word| names(line).any(|own| own == *word))
        .map(str::len)
        .sum()
}

/// How alike two lines are, from 0 to 1.
pub(crate) fn likeness(a: &str, b: &str) -> f32 {
    let short = |line| {
        let line = str::trim(line);
        &line[..line.floor_char_boundary(200)]
    };
    TextDiff::from_chars(short(a), short(b)).ratio()
}

pub(crate) fn nearest(text: &str, old: &str) -> String {
    let (lines, wanted): (Vec<_>, Vec<_>) =
        (text.lines().collect(), old.lines().take(30).collect());
    let Some((offset, anchor)) = wanted
        .iter()
        .enumerate()
        .max_by_key(|(_, line)| line.trim().len())
    else {
        return String::new();
    };

    // Shared words narrow a long file down before the dearer comparison.
    let mut candidates: Vec<_> = (0..lines.len()).collect();
    candidates.sort_by_cached_key(|at| std::cmp::Reverse(kinship(lines[*at], anchor)));
    let fit = |start: usize| {
        lines[start..]
            .iter()
            .zip(&wanted)
            .map(|(line, wanted)| likeness(line, wanted))
            .sum::<f32>()
    };
    let best = candidates
        .iter()
        .take(20)
        .map(|at| at.saturating_sub(offset))
        .map(|start| (fit(start), start))
        .reduce(|best, next| if next.0 > best.0 + 0.2 { next } else { best });
    match best.filter(|(fit, _)| *fit > 0.3 * wanted.len() as f32) {
        Some((_, start)) => format!(
            "The nearest text, from line {}:\n{}",
            start + 1,
            lines[start..lines.len().min(start + wanted.len())].join("\n")
        ),
        None => "Nothing in the file is like it. Read the file again.".into(),
    }
}
