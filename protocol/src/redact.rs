//! Keeps secrets out of the ledger, logs, memory and cloud requests.

use parking_lot::RwLock;
use regex::Regex;
use serde_json::Value;
use std::{borrow::Cow, sync::LazyLock};

pub const MARK: &str = "[redacted]";
/// Passwords of local set-ups, which are no secret and are words in any code.
const PLACEHOLDERS: [&str; 8] = [
    "changeme",
    "database",
    "development",
    "disabled",
    "localhost",
    "password",
    "postgres",
    "required",
];

/// Shorter values, such as `true` or `1`, would match ordinary text.
const SHORTEST_SECRET: usize = 8;
const MAX_VALUES: usize = 1000;

static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        // A header alone is a string in some program, and the code after it is no key.
        r#"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[A-Za-z0-9+/=\s\\:,"'-]*?-----END [A-Z ]*PRIVATE KEY-----"#,
        r#"|(?:(?:[\s"'+,-]|\\[rn]|(?:Proc-Type|DEK-Info): [A-Z0-9,-]+)+[A-Za-z0-9+/=]{16,})+)"#,
        r"|(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[sr]k_(?:live|test)_|pypi-Ag|AIza)[A-Za-z0-9_-]{20,}",
        r"|(?-u:\b)(?:sk-[A-Za-z0-9_-]{20,}|(?:hf|npm)_[A-Za-z0-9]{30,}|A[KS]IA[A-Z0-9]{16})",
        r"|eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",
        r"|(?<before>Bearer )[A-Za-z0-9._~+/=-]{20,}",
        r"|(?<scheme>://[A-Za-z0-9._%-]*:)[!#&-.0-;=?A-z|~][!-.0-?A-~]{2,}(?<at>@)",
    ))
    .expect("the pattern is a constant")
});

static VALUES: LazyLock<RwLock<Vec<String>>> = LazyLock::new(|| {
    let values = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| is_secret_name(name) && value.len() >= SHORTEST_SECRET)
        .map(|(_, value)| value)
        .filter(|value| !PLACEHOLDERS.contains(&value.as_str()));
    let mut values: Vec<_> = values.collect();
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    RwLock::new(values)
});

/// Whether an environment variable of this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words = ["KEY", "KEYS", "PASS", "PAT", "AUTH", "DSN", "COOKIE"];
    if name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    [
        "SECRET",
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "CREDENTIAL",
        "APIKEY",
    ]
    .iter()
    .any(|part| name.contains(part))
        || name
            .split('_')
            .any(|word| words.contains(&word) || word.ends_with("TOKEN"))
        || (name.starts_with("OTEL_") && name.ends_with("_HEADERS"))
}

/// Adds a secret that is not in the environment, such as a key in `smallcode.marrow`.
pub fn also_hide(value: &str) {
    let values = &mut *VALUES.write();
    let is_new = values.len() < MAX_VALUES && !values.iter().any(|known| known == value);
    if value.len() >= SHORTEST_SECRET && !PLACEHOLDERS.contains(&value) && is_new {
        values.push(value.to_owned());
    }
}

/// Takes note of each secret that the text gives as `NAME=value`, as a file of variables does.
pub fn learn_stated(text: &str) {
    static ASSIGNED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^(?:export )?([A-Z][A-Z0-9_]+)=["']?([!#-&(-~]+)"#)
            .expect("the pattern is a constant")
    });
    // Words alone are a placeholder more often than a secret, and would match ordinary code.
    let is_secret = |found: &regex::Captures| {
        is_secret_name(&found[1])
            && found[2].contains(|c: char| c.is_ascii_digit())
            && !found[2].starts_with(['/', '$'])
    };
    if text.contains('=') {
        ASSIGNED
            .captures_iter(text)
            .filter(is_secret)
            .for_each(|found| also_hide(&found[2]));
    }
}

/// For prose that is meant to be committed: also replaces whatever a text calls a password or a key.
pub fn redact_stated(text: &str) -> String {
    static STATED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([A-Za-z0-9_]+)(["']? ?[=:] ?| is )([!-~]{6,})"#)
            .expect("the pattern is a constant")
    });
    let hide = |stated: &regex::Captures| {
        let is_word = stated[3]
            .trim_end_matches(['.', ',', ';'])
            .chars()
            .all(|c| c.is_ascii_lowercase())
            && !stated[2].contains('=');
        if is_secret_name(&stated[1]) && !is_word {
            format!("{}{}{MARK}", &stated[1], &stated[2])
        } else {
            stated[0].into()
        }
    };
    STATED.replace_all(&redact(text), hide).into_owned()
}

/// Replaces known key shapes, and the values of secret-looking variables.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for value in VALUES.read().iter() {
        if text.contains(value) {
            text = text.replace(value, MARK).into();
        }
    }
    match SHAPES.replace_all(&text, "${before}${scheme}[redacted]${at}") {
        Cow::Owned(replaced) => replaced.into(),
        Cow::Borrowed(_) => text,
    }
}

/// Redacts each text in a value. Redacting its JSON instead could take a closing quote along.
pub fn redact_within(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact_within),
        Value::Object(fields) => fields.values_mut().for_each(redact_within),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn key_shapes_go_and_their_surroundings_stay() {
        let key = format!("ghp_{}", "Zq3x".repeat(9));
        assert_eq!(redact(&format!("token={key} end")), "token=[redacted] end");
        assert_eq!(
            redact("postgres://app:hunter22@db/x"),
            "postgres://app:[redacted]@db/x"
        );
        let code = "HEAD = \"-----BEGIN PRIVATE KEY-----\"\ndef connect(password):\n    return f\"pg://app:{password}@db\"";
        assert_eq!(redact(code), code);
        assert_eq!(
            redact(&format!(
                "-----BEGIN PRIVATE KEY-----\n{}\n(cut)",
                "MIIE".repeat(16)
            )),
            "[redacted]\n(cut)"
        );
        let plain = "task-with-a-rather-long-name-in-it at https://example.com:8080/a@b";
        assert_eq!(redact(plain), plain);
    }

    #[test]
    fn names_are_judged_by_whole_words() {
        assert!(
            [
                "GITHUB_TOKEN",
                "openai_api_key",
                "PGPASSWORD",
                "SSH_AUTH_SOCK"
            ]
            .iter()
            .all(|n| is_secret_name(n))
        );
        assert!(
            ![
                "PATH",
                "GIT_AUTHOR_NAME",
                "TOKENIZERS_PARALLELISM",
                "KEYBOARD"
            ]
            .iter()
            .any(|n| is_secret_name(n))
        );
    }
}
