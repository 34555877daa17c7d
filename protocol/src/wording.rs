//! Pieces of messages for people.

/// `; did you mean `x`?` for the nearest of `known`, or nothing when none is near.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let typed = typed.to_lowercase();
    let allowed = (typed.chars().count() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= allowed * 4)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map_or_else(String::new, |(_, name)| format!("; did you mean `{name}`?"))
}

/// The text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    if !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./:@".contains(c))
    {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// `1 task`, `2 tasks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>], shown: usize) -> String {
    some_among(names, names.len(), shown)
}

/// The same for `total` things, of which only the first have their names here.
pub(crate) fn some_among(names: &[impl AsRef<str>], total: usize, shown: usize) -> String {
    let listed: Vec<_> = names.iter().take(shown).map(AsRef::as_ref).collect();
    match total - listed.len() {
        0 => listed.join(", "),
        more => format!("{} and {more} more", listed.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_near_names_are_suggested() {
        assert_eq!(
            did_you_mean("verfy", ["verify", "files"]),
            "; did you mean `verify`?"
        );
        assert_eq!(did_you_mean("banana", ["verify", "files"]), "");
    }
}
