//! Tests, examples and prose mention everything, and are seldom what a question about the code means.

use crate::chunk::split_path;
use smallcode_languages::is_test;

const SIDE_FOLDERS: &[&str] = &[
    "example",
    "examples",
    "samples",
    "bench",
    "benches",
    "benchmarks",
    "docs",
    "doc",
    "docs_src",
    "vendor",
    "third_party",
    "dist",
];

/// What a hit in the file counts for, where source code has 1.
pub(crate) fn file_weight(path: &str, query: &str) -> f32 {
    let asks_for = |wanted: &[&str]| {
        let mut words = query
            .split(|c: char| !c.is_alphabetic())
            .map(str::to_lowercase);
        words.any(|word| {
            wanted.iter().any(|wanted| word.starts_with(wanted)) && !word.starts_with("dock")
        })
    };
    let (_, name, extension) = split_path(path);
    let is_prose = matches!(
        extension,
        "md" | "mdx" | "rst" | "txt" | "html" | "json" | "svg" | ""
    );
    let is_changelog = is_prose && name.to_lowercase().starts_with("change") && !path.contains('/');
    let is_hidden = path.starts_with('.') && path.contains('/');
    let is_aside = path
        .split('/')
        .rev()
        .skip(1)
        .any(|folder| SIDE_FOLDERS.contains(&folder));
    if matches!(extension, "lock" | "po") || name.ends_with("-lock") || is_changelog {
        0.3
    } else if is_test(path) {
        if asks_for(&["test", "pytest", "unittest"]) {
            0.9
        } else {
            0.45
        }
    } else if is_hidden || is_aside {
        if asks_for(&["example", "doc"]) {
            0.8
        } else {
            0.5
        }
    } else if is_prose || path.ends_with(".d.ts") {
        0.45
    } else {
        1.0
    }
}

#[cfg(test)]
mod tests {
    use super::file_weight;

    #[test]
    fn a_word_counts_only_where_it_means_what_it_says() {
        assert_eq!(file_weight("changeset.go", ""), file_weight("main.go", ""));
        assert!(file_weight("CHANGES.rst", "") < file_weight("README.rst", ""));
        assert!(
            file_weight("tests/a.py", "the latest one") < file_weight("tests/a.py", "its test_a")
        );
    }
}
