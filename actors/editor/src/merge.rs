//! Judges a model's rewrite of a whole file: it counts only if it differs by the intended change and nothing else.

use crate::similarity::{kinship, likeness};
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Lines that drifted in between those of `old_str` may widen the change by this much.
const SLACK_LINES: usize = 3;

/// The lines of `text` that `other` lacks.
fn only_in<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let mut others: Vec<_> = other.lines().map(str::trim).collect();
    let mut is_own = |line: &&str| {
        others
            .iter()
            .position(|other| other == line)
            .map(|at| others.swap_remove(at))
            .is_none()
    };
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .filter(|line| is_own(line))
        .collect()
}

/// The file with only the rewrite's changed lines in it, so that line endings and the last newline stay.
pub(crate) fn confine(
    file: &str,
    rewrite: &str,
    old: &str,
    new: &str,
) -> Result<String, &'static str> {
    let original: Vec<_> = file.split_inclusive('\n').collect();
    let bare = |line| str::trim_end(line).trim_start_matches('\u{feff}');
    let before: Vec<_> = file.trim_end().lines().map(bare).collect();
    let rewritten: Vec<_> = rewrite.trim_end().lines().collect();
    let after: Vec<_> = rewritten.iter().copied().map(bare).collect();
    let changes: Vec<_> = capture_diff_slices(Algorithm::Myers, &before, &after)
        .into_iter()
        .filter(|op| op.tag() != DiffTag::Equal)
        .collect();
    let (Some(first), Some(last)) = (changes.first(), changes.last()) else {
        return Err("it changed nothing");
    };
    let filled = |line: &&&str| !line.is_empty();
    let removed: Vec<_> = changes
        .iter()
        .flat_map(|op| &before[op.old_range()])
        .filter(filled)
        .collect();
    let added: Vec<_> = changes
        .iter()
        .flat_map(|op| &after[op.new_range()])
        .filter(filled)
        .collect();
    let (to_remove, to_add) = (only_in(old, new), only_in(new, old));
    let near = |line: &str, meant: &str, least: f32| {
        line.contains(meant) || likeness(line, meant) >= least
    };
    // In a file of similar lines, the one that goes must be the one that `old_str` is most like.
    let is_meant = |line: &str, meant: &str| {
        near(line, meant, 0.5)
            && before
                .iter()
                .all(|other| kinship(other, meant) <= kinship(line, meant))
    };
    if last.old_range().end - first.old_range().start > old.lines().count() + SLACK_LINES
        || removed.len() > to_remove.len()
        || added.len() > to_add.len()
        || !removed
            .iter()
            .all(|line| to_remove.iter().any(|meant| is_meant(line, meant)))
    {
        return Err("it changed more than was intended");
    }
    if !to_add
        .iter()
        .all(|meant| added.iter().any(|line| near(line, meant, 0.9)))
    {
        return Err("it lacks the intended change");
    }
    let newline = if original
        .get(first.old_range().start)
        .or(original.last())
        .is_some_and(|line| line.ends_with("\r\n"))
    {
        "\r\n"
    } else {
        "\n"
    };
    let mut merged = String::new();
    let mut kept = 0;
    for change in &changes {
        merged.extend(original[kept..change.old_range().start].iter().copied());
        if !merged.is_empty() && !merged.ends_with('\n') {
            merged.push_str(newline);
        }
        merged.extend(
            rewritten[change.new_range()]
                .iter()
                .flat_map(|line| [*line, newline]),
        );
        kept = change.old_range().end;
    }
    merged.extend(original[kept..].iter().copied());
    Ok(if file.ends_with('\n') {
        merged
    } else {
        merged.strip_suffix(newline).unwrap_or(&merged).to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookalike_line_is_not_given_up() {
        let merge = |rewrite| {
            confine(
                "size_1 = 1\nsize_11 = 11\n",
                rewrite,
                "size_1 = 0 + 1",
                "size_1 = 5",
            )
        };
        assert!(merge("size_1 = 1\nsize_1 = 5\n").is_err());
        assert_eq!(
            merge("size_1 = 5\nsize_11 = 11\n").unwrap(),
            "size_1 = 5\nsize_11 = 11\n"
        );
    }

    #[test]
    fn only_the_intended_change_is_taken() {
        let file = "base = 3\r\nrate = 2\r\nlast = 9";
        let merge = |rewrite| confine(file, rewrite, "base = 4\nrate = 2", "base = 4\nrate = 5");
        assert_eq!(
            merge("base = 3\nrate = 5\nlast = 9\n").unwrap(),
            "base = 3\r\nrate = 5\r\nlast = 9"
        );
        for unsound in [
            "rate = 5\n",
            "base = 4\nrate = 5\nlast = 9",
            "base = 3\nrate = 5\nlast = 9\nextra()",
            "base = 3\nrate = 77\nlast = 9",
            file,
        ] {
            assert!(merge(unsound).is_err(), "{unsound}");
        }
    }
}
