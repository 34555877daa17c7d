//! The lines of files that some output names, and the names that it misses.

use crate::line::{LineKind, pattern, short_lines};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

const MAX_FOUND: usize = 40;
/// Brackets count only around a whole folder, as in `app/(auth)/[id]/a.ts`.
const PATH: &str = r"(?:\w|[./@+-]|/[(\[](?:\w|[.-])+[)\]])*\w\.[a-z]\w{0,5}";

static FRAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r#"({PATH})(?::\[?|", line |\(| line )([0-9]+)"#)));
static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(PATH));
static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?:has no attribute|cannot import name|export named|exported member|undefined reference to|declaration of function) ['`‘](\w+)",
        r"(\w+)'? is not (?:defined|a function)",
        r"undefined: (?:\w+\.)?(\w+)|has no field or method (\w+)",
        r"(?:cannot find function|no method named|no function or associated item named) `(\w+)",
        r"symbol: +method (\w+)",
    ];
    pattern(&forms.join("|"))
});

/// A line of a file, from 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub path: String,
    pub line: usize,
}

fn add_new<T: PartialEq>(found: &mut Vec<T>, one: T) {
    if found.len() < MAX_FOUND && !found.contains(&one) {
        found.push(one);
    }
}

/// The places that are not those of passes or of other people's code. Those of warnings count only if there are no others.
pub fn places(output: &str) -> Vec<Place> {
    let mut errors = Vec::new();
    let mut warnings = Vec::new();
    let mut in_warning = false;
    for text in short_lines(output).map(str::trim) {
        in_warning = text.starts_with("warning")
            || (in_warning && !text.is_empty() && !text.starts_with("error"));
        let is_warning = in_warning || text.contains("Warning:") || text.contains(": warning");
        let found = if is_warning {
            &mut warnings
        } else {
            &mut errors
        };
        for (_, [path, number]) in FRAME.captures_iter(text).map(|found| found.extract()) {
            let path = path
                .strip_prefix("//")
                .unwrap_or(path)
                .trim_start_matches("./");
            if let Ok(line) = number.parse()
                && !is_foreign(path)
                && LineKind::of(text) != LineKind::Pass
            {
                add_new(
                    found,
                    Place {
                        path: path.into(),
                        line,
                    },
                );
            }
        }
    }
    if errors.is_empty() { warnings } else { errors }
}

fn is_foreign(path: &str) -> bool {
    path.starts_with('/') || path.contains("node_modules/") || path.contains("site-packages/")
}

/// Words that may be files.
pub fn paths(text: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for found in FILE.find_iter(text) {
        add_new(
            &mut paths,
            found.as_str().trim_start_matches("./").to_owned(),
        );
    }
    paths
}

/// The names of which the output says that nothing has them.
pub fn undefined_names(output: &str) -> Vec<String> {
    let mut names = Vec::new();
    for found in short_lines(output).flat_map(|line| UNDEFINED.captures_iter(line)) {
        if let Some(name) = found.iter().skip(1).flatten().next() {
            add_new(&mut names, name.as_str().to_owned());
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_toolchain_gives_its_places() {
        for (output, path) in [
            (
                "  File \"pkg/a.py\", line 12, in f\n  File \"/usr/lib/b.py\", line 3",
                "pkg/a.py",
            ),
            (
                "pkg/a.py:12: TypeError\npkg/b.py:9: DeprecationWarning: old",
                "pkg/a.py",
            ),
            (
                "at f (file://src/a.mjs:12:3)\nat node_modules/x/b.js:1:1",
                "src/a.mjs",
            ),
            ("at f (app/(auth)/[id]/a.ts:12:3)", "app/(auth)/[id]/a.ts"),
            ("src/a.ts(12,5): error TS2322", "src/a.ts"),
            ("    ./a_test.go:12: got 1", "a_test.go"),
            (
                "warning: unused\n --> src/b.rs:3:1\n\nerror[E0308]: types\n --> src/a.rs:12:9",
                "src/a.rs",
            ),
            ("\tat org.x.A.f(A.java:12)", "A.java"),
        ] {
            assert_eq!(
                places(output),
                [Place {
                    path: path.into(),
                    line: 12
                }],
                "{output}"
            );
        }
    }
}
