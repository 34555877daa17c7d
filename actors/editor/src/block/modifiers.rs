//! Gives a restated definition back the modifiers that it left out.

use super::intent::Intent;
use smallcode_protocol::words::words;

const VISIBILITIES: [&str; 5] = ["export", "pub", "public", "protected", "private"];
/// In an order that every language accepts. Visibility comes first.
const OTHERS: [&str; 19] = [
    "default",
    "declare",
    "abstract",
    "extern",
    "virtual",
    "explicit",
    "static",
    "final",
    "override",
    "readonly",
    "inline",
    "constexpr",
    "volatile",
    "synchronized",
    "const",
    "async",
    "unsafe",
    "get",
    "set",
];

/// What stands before a definition's type, keyword or name.
struct Modifiers<'a> {
    /// C++'s `template <…>`, with the white space after it.
    template: &'a str,
    /// As they are written, such as `pub(crate)`.
    words: Vec<&'a str>,
    rest: &'a str,
}

fn rank(written: &str) -> Option<usize> {
    let word = if written.starts_with("pub(") {
        "pub"
    } else {
        written
    };
    if VISIBILITIES.contains(&word) {
        Some(0)
    } else {
        OTHERS
            .iter()
            .position(|other| *other == word)
            .map(|at| at + 1)
    }
}

fn template_of(code: &str) -> &str {
    let mut depth = 0;
    let mut closes = |(_, sign): &(usize, &str)| {
        depth += if *sign == "<" { 1 } else { -1 };
        depth == 0
    };
    let is_template = code
        .strip_prefix("template")
        .is_some_and(|rest| rest.trim_start().starts_with('<'));
    let end = code
        .match_indices(['<', '>'])
        .find(&mut closes)
        .filter(|_| is_template);
    end.map_or("", |(at, _)| {
        &code[..code.len() - code[at + 1..].trim_start().len()]
    })
}

impl<'a> Modifiers<'a> {
    fn read(code: &'a str) -> Self {
        let template = template_of(code);
        let mut modifiers = Self {
            template,
            words: Vec::new(),
            rest: &code[template.len()..],
        };
        while let Some((word, rest)) = modifiers
            .rest
            .split_once(' ')
            .filter(|(word, _)| rank(word).is_some())
        {
            // Elsewhere these declare a value, are a part of a type, or are the name itself.
            let is_more = match word {
                "const" => ["fn ", "unsafe ", "async "]
                    .iter()
                    .any(|next| rest.starts_with(next)),
                "static" => {
                    !rest.starts_with("mut ")
                        && !rest
                            .split(' ')
                            .next()
                            .is_some_and(|name| name.ends_with(':'))
                }
                _ => !rest.starts_with(['(', '=', '"']),
            };
            if !is_more {
                break;
            }
            modifiers.words.push(word);
            modifiers.rest = rest;
        }
        modifiers
    }
}

/// The new code, with the modifiers of the old. One that the task names is the reply's to decide.
pub(super) fn restored(old: &str, new: &str, is_method: bool, intent: &Intent) -> String {
    let old = Modifiers::read(old);
    let mut new = Modifiers::read(new);
    if is_method && !old.rest.starts_with("function") {
        new.rest = new.rest.strip_prefix("function ").unwrap_or(new.rest);
    }
    let header = new.rest.lines().next().unwrap_or_default();
    let is_declared_otherwise = header.starts_with("const ") && !old.rest.starts_with("const ");
    let stays = |word: &&str| {
        let is_stated = new.words.iter().any(|other| rank(other) == rank(word))
            || words(header).any(|other| other == *word);
        let is_visibility = rank(word) == Some(0);
        let may_go = match *word {
            _ if is_visibility => {
                intent.drops(word) || (*word != "private" && intent.names("private"))
            }
            "async" if intent.names("synchronous") || intent.names("sync") => true,
            _ => intent.names(word) || is_declared_otherwise,
        };
        !is_stated && !may_go
    };
    let left_out: Vec<_> = old.words.iter().copied().filter(stays).collect();
    if new.words.iter().all(|word| old.words.contains(word)) && !left_out.is_empty() {
        new.words = old
            .words
            .iter()
            .copied()
            .filter(|word| left_out.contains(word) || new.words.contains(word))
            .collect();
    } else if !left_out.is_empty() {
        new.words.extend(left_out);
        new.words.sort_by_key(|word| rank(word));
    }
    let template = if new.template.is_empty() && !intent.names("template") {
        old.template
    } else {
        new.template
    };
    let words: String = new.words.iter().flat_map(|word| [word, " "]).collect();
    format!("{}{words}{}", template.replace('\r', ""), new.rest)
}
