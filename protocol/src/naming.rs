//! Stable names for any content.

use sha2::{Digest, Sha256};

/// SHA-256 in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A file name for any text. Different texts get different names, on case-blind file systems too.
pub fn slug(text: &str) -> String {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    let name: String = text
        .to_lowercase()
        .chars()
        .take(40)
        .map(|c| if plain(c) { c } else { '-' })
        .collect();
    if name == text {
        name
    } else {
        format!("{}-{}", name.trim_matches('-'), &digest(text)[..8])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_are_distinct_and_stay_in_their_folder() {
        assert_eq!(slug("task-1"), "task-1");
        assert_ne!(slug("Task-1"), slug("task-1"));
        assert!(!slug("../../x").contains(['/', '.']));
    }
}
