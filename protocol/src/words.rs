//! Splits text into words and names.

/// Whether the character can be part of a name in code.
pub fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Runs of letters, digits and underscores.
pub fn names(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c| !is_name_char(c))
        .filter(|name| !name.is_empty())
}

/// Runs of letters and digits.
pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    names(text)
        .flat_map(|name| name.split('_'))
        .filter(|word| !word.is_empty())
}

/// The words of one name: `parseHTTPHeader_v2` is `parse`, `HTTP`, `Header` and `v2`.
pub fn parts(word: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for piece in word.split('_').filter(|piece| !piece.is_empty()) {
        let bytes = piece.as_bytes();
        let mut from = 0;
        for at in 1..bytes.len() {
            let ends_acronym =
                bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase) && &bytes[at + 1..] != b"s";
            if bytes[at].is_ascii_uppercase()
                && (!bytes[at - 1].is_ascii_uppercase() || ends_acronym)
            {
                parts.push(&piece[from..at]);
                from = at;
            }
        }
        parts.push(&piece[from..]);
    }
    parts
}

/// Whether the text has the name, or the path, and not just as a part of a longer name.
pub fn mentions(text: &str, name: &str) -> bool {
    let stands_alone = |(at, _): (usize, &str)| {
        !text[..at].ends_with(is_name_char) && !text[at + name.len()..].starts_with(is_name_char)
    };
    !name.is_empty() && text.match_indices(name).any(stands_alone)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_split_on_case_and_underscores() {
        assert_eq!(
            parts("parseHTTPHeader_v2"),
            ["parse", "HTTP", "Header", "v2"]
        );
        assert_eq!(parts("URLs"), ["URLs"]);
        assert_eq!(parts("größeÄndernNow"), ["größeÄndern", "Now"]);
    }
}
