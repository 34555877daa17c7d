//! The existing code whose behaviour the work may have changed.

use crate::change::{ChangedFile, DIFF_DEADLINE, Definition};
use crate::departures::Departures;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use smallcode_languages::is_test;
use smallcode_syntax::{Kind, Role, Source, Token, TokenKind};
use std::collections::HashSet;
use std::{ops::Range, time::Instant};

/// A function, a value or a statement at a file's top level that the base has too, with other tokens.
pub(crate) struct Rewrite<'a> {
    pub(crate) file: &'a ChangedFile,
    pub(crate) source: &'a Source,
    pub(crate) code: Range<usize>,
    /// `None` for a statement.
    pub(crate) definitions: Option<(Definition<'a>, Definition<'a>)>,
    /// The tokens that are new, and for each that is gone, one beside it.
    pub(crate) changed: Vec<Token>,
    old: Vec<Token>,
    new: Vec<Token>,
}

impl Rewrite<'_> {
    /// Whether the work has this token more often than the base, and has not just moved it.
    pub(crate) fn is_novel(&self, token: &Token) -> bool {
        let count = |tokens: &[Token]| {
            tokens
                .iter()
                .filter(|other| other.text == token.text)
                .count()
        };
        count(&self.new) > count(&self.old)
    }
}

pub(crate) fn rewrites<'a>(files: &'a [ChangedFile], departures: &Departures) -> Vec<Rewrite<'a>> {
    let mut all = Vec::new();
    for file in files.iter().filter(|file| !is_test(&file.path)) {
        for (old, new) in file.successors() {
            if let Some(new) = new
                .filter(|new| !new.is_test && matches!(new.item.kind, Kind::Function | Kind::Value))
            {
                all.extend(rewritten_definition(file, old, new, departures));
            }
        }
        all.extend(rewritten_statements(file, departures));
    }
    all
}

fn rewritten_definition<'a>(
    file: &'a ChangedFile,
    old: Definition<'a>,
    new: Definition<'a>,
    departures: &Departures,
) -> Option<Rewrite<'a>> {
    // To fill a stub in is to write new code.
    if old.code() == new.code() || old.source.is_stub(old.item) {
        return None;
    }
    let old_tokens = renamed(old.source.behaviour(&old.item.code), departures);
    let new_tokens = new.source.behaviour(&new.item.code);
    if with_numbered_locals(&old, &old_tokens) == with_numbered_locals(&new, &new_tokens) {
        return None;
    }
    let changed = changed(&old_tokens, &new_tokens);
    Some(Rewrite {
        file,
        source: new.source,
        code: new.item.code.clone(),
        definitions: Some((old, new)),
        changed,
        old: old_tokens,
        new: new_tokens,
    })
}

/// New statements at the top level count only if old ones have gone.
fn rewritten_statements<'a>(file: &'a ChangedFile, departures: &Departures) -> Vec<Rewrite<'a>> {
    let sources =
        [&file.old, &file.new].map(|side| side.as_ref().and_then(|side| side.source.as_ref()));
    let [Some(old), Some(new)] = sources else {
        return Vec::new();
    };
    let mut gone: Vec<_> = old
        .statements
        .iter()
        .map(|code| renamed(old.behaviour(code), departures))
        .collect();
    let mut written = Vec::new();
    for code in &new.statements {
        let tokens = new.behaviour(code);
        match gone.iter().position(|other| texts(other) == texts(&tokens)) {
            Some(at) => drop(gone.remove(at)),
            None => written.push((code.clone(), tokens)),
        }
    }
    if gone.is_empty() {
        return Vec::new();
    }
    let old = gone.concat();
    let rewrite = |(code, tokens): (_, Vec<_>)| Rewrite {
        file,
        source: new,
        code,
        definitions: None,
        changed: changed(&old, &tokens),
        old: old.clone(),
        new: tokens,
    };
    written
        .into_iter()
        .filter(|(_, tokens)| !tokens.is_empty())
        .map(rewrite)
        .collect()
}

fn texts(tokens: &[Token]) -> Vec<&str> {
    tokens.iter().map(|token| token.text.as_str()).collect()
}

/// The base's tokens, with the names that the work has given its definitions.
fn renamed(mut tokens: Vec<Token>, departures: &Departures) -> Vec<Token> {
    for token in &mut tokens {
        if let Some((_, new)) = departures
            .renamed
            .iter()
            .find(|(old, _)| *old == token.text)
        {
            token.text.clone_from(new);
        }
    }
    tokens
}

/// Each local's name gives way to a number, so that a new name is no change. A caller may name a parameter.
fn with_numbered_locals(
    Definition { source, item, .. }: &Definition,
    tokens: &[Token],
) -> Vec<String> {
    let names = item
        .body
        .as_ref()
        .map_or(&[][..], |body| source.names_in(body));
    let parameters: HashSet<_> = source.parameters(item).collect();
    let members: HashSet<_> = names
        .iter()
        .filter(|name| name.role == Role::Member)
        .map(|name| name.range.start)
        .collect();
    // To assign to what is declared global, or is the file's own, is not to make a local.
    let declares = |name: &str| {
        tokens
            .windows(2)
            .any(|pair| matches!(&*pair[0].text, "global" | "nonlocal") && pair[1].text == name)
    };
    let is_shared =
        |name: &str| declares(name) || source.members(None).any(|at| source.items[at].name == name);
    let mut locals = Vec::new();
    for name in names
        .iter()
        .filter(|name| name.role == Role::Bound)
        .map(|name| source.slice(&name.range))
    {
        if !parameters.contains(name) && !locals.contains(&name) && !is_shared(name) {
            locals.push(name);
        }
    }
    let numbered = |token: &Token| {
        let is_plain = token.kind == TokenKind::Name && !members.contains(&token.range.start);
        match locals
            .iter()
            .position(|local| is_plain && *local == token.text)
        {
            Some(number) => format!("${number}"),
            None => token.text.clone(),
        }
    };
    tokens.iter().map(numbered).collect()
}

fn changed(old: &[Token], new: &[Token]) -> Vec<Token> {
    // Most changes regroup much that is around them, so grouping counts only where nothing else has changed.
    let written = |tokens: &[Token]| {
        tokens
            .iter()
            .filter(|token| token.kind != TokenKind::Grouping)
            .cloned()
            .collect::<Vec<_>>()
    };
    let changed = differing(&written(old), &written(new));
    if changed.is_empty() {
        differing(old, new)
    } else {
        changed
    }
}

fn differing(old: &[Token], new: &[Token]) -> Vec<Token> {
    let deadline = Instant::now() + DIFF_DEADLINE;
    let mut changed = Vec::new();
    for operation in
        capture_diff_slices_deadline(Algorithm::Myers, &texts(old), &texts(new), Some(deadline))
    {
        let (tag, gone, added) = operation.as_tag_tuple();
        match tag {
            DiffTag::Equal => {}
            DiffTag::Insert | DiffTag::Replace => changed.extend_from_slice(&new[added]),
            DiffTag::Delete => {
                let ends_something = old[gone.start].kind == TokenKind::BlockEnd && gone.len() == 1;
                let beside = if ends_something || added.start == new.len() {
                    added.start.saturating_sub(1)
                } else {
                    added.start
                };
                changed.extend(new.get(beside).cloned());
            }
        }
    }
    changed
}
