//! Finds a change to existing code that has nothing to do with the fix.

use crate::change::ChangedFile;
use crate::inquiry::{Inquiry, Lab, Trial, Variant, Version, skipped_note};
use crate::rewrites::Rewrite;
use anyhow::Result;
use smallcode_protocol::doubt::{Doubt, DoubtKind};
use smallcode_protocol::words::mentions;
use smallcode_syntax::Kind;

/// Each rewritten definition is put back as it was. `suite` are the commands of the tests beyond the task's own.
pub(crate) async fn unneeded_edit(
    inquiry: &Inquiry<'_, impl Lab>,
    rewrites: &[Rewrite<'_>],
    suite: &[String],
) -> Result<Option<Doubt>> {
    let written: Vec<_> = inquiry
        .files
        .iter()
        .flat_map(ChangedFile::written)
        .filter(|new| !new.is_test && new.item.kind != Kind::Container)
        .collect();
    if written.len() < 2 {
        return Ok(None);
    }
    let mut time_left = inquiry.task.timeout;
    for rewrite in rewrites {
        let Some((old, new)) = rewrite.definitions else {
            continue;
        };
        // A change that brings in a use of the rest of the work, or that the rest newly uses, belongs to it.
        let mut others = written.iter().filter(|other| !other.is_namesake(&new));
        let follows = others.any(|other| {
            rewrite
                .changed
                .iter()
                .any(|token| token.text == other.item.name)
        });
        let is_followed = rewrites.iter().any(|other| {
            other
                .changed
                .iter()
                .any(|token| token.text == new.item.name && !std::ptr::eq(other, rewrite))
        });
        if mentions(&inquiry.statement, &new.item.name)
            || follows
            || is_followed
            || time_left.is_zero()
        {
            continue;
        }
        let mut text = new.source.text.clone();
        text.replace_range(new.item.code.clone(), old.code());
        let variant = vec![(rewrite.file.path.clone(), Version::Text(text))];
        let report = inquiry.check(variant.clone()).await?;
        time_left = time_left.saturating_sub(report.results.took);
        if report.failed().is_none() && !is_needed_by(inquiry, suite, variant).await? {
            let evidence = format!(
                "it passes with {} as it was{}",
                new.place(),
                skipped_note(&report)
            );
            return Ok(Some(Doubt::new(DoubtKind::UnneededEdit, evidence)));
        }
    }
    Ok(None)
}

async fn is_needed_by(
    inquiry: &Inquiry<'_, impl Lab>,
    suite: &[String],
    variant: Variant,
) -> Result<bool> {
    if suite.is_empty() {
        return Ok(false);
    }
    let trial = Trial {
        commands: suite.to_vec(),
        keeps_going: true,
        ..Trial::default()
    };
    let with_edit = inquiry.lab.run(trial.clone()).await?;
    let without_edit = inquiry.lab.run(Trial { variant, ..trial }).await?;
    let turns_red = without_edit.failed().is_some() && with_edit.failed().is_none();
    Ok(turns_red || without_edit.tests.passed < with_edit.tests.passed)
}
