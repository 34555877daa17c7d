//! New tests must fail without the code that they test.

use crate::change::{ChangedFile, split_inline_tests};
use crate::inquiry::{Inquiry, Lab, Variant, Version};
use crate::judges::assertions;
use anyhow::Result;
use smallcode_languages::{is_test, language_of};
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::wording::some_of;
use smallcode_syntax::Kind;
use std::collections::BTreeMap;

pub(crate) enum NewTests {
    /// There are none, or nothing could be learned of them.
    Unknown,
    /// They were seen to fail without the code.
    Prove,
    Empty(Doubt),
}

pub(crate) async fn question(inquiry: &Inquiry<'_, impl Lab>) -> Result<NewTests> {
    let Inquiry {
        task,
        files,
        before,
        after,
        ..
    } = inquiry;
    // A test that failed on the base has proved the code already, and the debugging skill asks this itself.
    if before.tests.failed > 0 || task.debugs() || !task.needs_model() {
        return Ok(NewTests::Unknown);
    }
    let added: Vec<_> = files
        .iter()
        .flat_map(ChangedFile::added_tests)
        .map(|test| test.place())
        .collect();
    if added.is_empty() {
        return new_cases(inquiry).await;
    }
    let names = some_of(&added, 3);
    let empty = |what: String| {
        NewTests::Empty(Doubt::new(DoubtKind::EmptyTests, format!("{names} {what}")))
    };
    let reverted = without_code(files).map(|variant| (variant, "on the base's code".to_owned()));
    let Some((variant, how)) = reverted
        .or_else(|| hollowed(inquiry))
        .filter(|_| after.tests.count() > 0)
    else {
        let asserts_nothing = |file: &ChangedFile| {
            is_test(&file.path) && assertions(file.new_text()) <= assertions(file.old_text())
        };
        return Ok(if files.iter().all(asserts_nothing) {
            empty("asserts nothing".into())
        } else {
            NewTests::Unknown
        });
    };
    let fails = inquiry.check(variant).await?.failed().is_some();
    Ok(if fails {
        NewTests::Prove
    } else {
        empty(format!("passes {how}"))
    })
}

/// Existing tests may have gained assertions or table rows that fail on the base's code.
async fn new_cases(inquiry: &Inquiry<'_, impl Lab>) -> Result<NewTests> {
    let is_open = !inquiry.was_red()
        && inquiry.after.tests.count() > 0
        && inquiry.files.iter().any(ChangedFile::changes_tests);
    if is_open
        && let Some(variant) = without_code(&inquiry.files)
        && inquiry.check(variant).await?.failed().is_some()
    {
        return Ok(NewTests::Prove);
    }
    Ok(NewTests::Unknown)
}

/// The work's tests on the base's code. `None` if the work changes only tests.
fn without_code(files: &[ChangedFile]) -> Option<Variant> {
    let mut variant = Variant::new();
    for file in files
        .iter()
        .filter(|file| !is_test(&file.path) && language_of(&file.path).is_some())
    {
        let (new_code, tests) = split_inline_tests(&file.new);
        let (old_code, _) = split_inline_tests(&file.old);
        if old_code.trim() != new_code.trim() {
            let version = if file.existed {
                Version::Text(old_code + &tests)
            } else {
                Version::Base
            };
            variant.push((file.path.clone(), version));
        }
    }
    (!variant.is_empty()).then_some(variant)
}

/// The work with the functions that the task names returning nothing, and words for that.
fn hollowed(inquiry: &Inquiry<impl Lab>) -> Option<(Variant, String)> {
    let mut texts = BTreeMap::new();
    let mut names = Vec::new();
    for (file, at) in inquiry.named {
        let Some(source) = &file.source else { continue };
        let item = &source.items[*at];
        let (Some(body), Some(nothing), Kind::Function) =
            (&item.body, source.language.hollow_body, item.kind)
        else {
            continue;
        };
        let changed = inquiry
            .files
            .iter()
            .find(|changed| changed.path == file.path);
        let text = texts.entry(file.path.clone()).or_insert_with(|| {
            changed
                .map_or(&*source.text, ChangedFile::new_text)
                .to_owned()
        });
        if text.contains(source.slice(&item.code)) {
            *text = text.replace(
                source.slice(&item.code),
                &format!("{}{nothing}", &source.text[item.code.start..body.start]),
            );
            names.push(&item.name);
        }
    }
    let variant = texts
        .into_iter()
        .map(|(path, text)| (path, Version::Text(text)))
        .collect();
    (!names.is_empty()).then(|| {
        (
            variant,
            format!("with {} returning nothing", some_of(&names, 3)),
        )
    })
}
