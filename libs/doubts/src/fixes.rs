//! The questions that are put to fixes of diagnostics, each of which lands or is held by itself.

use crate::change::{ChangedFile, split_inline_tests};
use crate::departures::Departures;
use crate::inquiry::{Inquiry, Lab};
use crate::rewrites::rewrites;
use crate::{losses, shortcuts, surroundings, untested};
use anyhow::Result;
use smallcode_languages::is_test;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_syntax::File;

/// What the text of one fix shows. The inquiry's file has that fix alone.
pub fn question_fix(inquiry: &Inquiry<impl Lab>) -> Vec<Doubt> {
    let files = &inquiry.files;
    let doubts = [
        Departures::new(inquiry).doubt(),
        surroundings::doubt(inquiry),
        losses::lost_docs(files),
        losses::edited_generated(files),
        losses::added_secret(files),
        shortcuts::stub(files, &inquiry.statement),
        shortcuts::catch_all(files),
        shortcuts::vague_types(files),
        files.iter().find_map(beyond_tests),
    ];
    doubts.into_iter().flatten().collect()
}

/// Where the tests would not notice a wrong fix: each doubt with its file, and the bytes of the new text that it is about.
pub async fn untested_fixes(
    inquiry: &Inquiry<'_, impl Lab>,
) -> Result<Vec<(String, Vec<usize>, Doubt)>> {
    let rewrites = rewrites(&inquiry.files, &Departures::default());
    untested::untested_places(inquiry, &rewrites).await
}

/// A change in which no fault can be tried: to a test itself, or in a language that has no grammar here.
fn beyond_tests(file: &ChangedFile) -> Option<Doubt> {
    let behaviour = |side: &Option<File>| {
        let source = side.as_ref()?.source.as_ref()?;
        let tokens = source.behaviour(&source.root().byte_range());
        Some(
            tokens
                .into_iter()
                .map(|token| token.text)
                .collect::<Vec<_>>(),
        )
    };
    let Some((old, new)) = behaviour(&file.old).zip(behaviour(&file.new)) else {
        return Some(Doubt::new(
            DoubtKind::Untested,
            format!("no fault can be tried in the language of {}", file.path),
        ));
    };
    let is_in_test =
        is_test(&file.path) || split_inline_tests(&file.old).1 != split_inline_tests(&file.new).1;
    (is_in_test && old != new).then(|| Doubt::new(DoubtKind::EditedTests, &file.path))
}
