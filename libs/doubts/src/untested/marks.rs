//! Learns in one run which tests reach each of many statements.

use super::site::{Site, variant};
use super::suite::Suite;
use crate::inquiry::Lab;
use anyhow::Result;
use smallcode_mutation::{Fault, Mutation};
use std::collections::{BTreeSet, HashSet};
use std::fs;

const MAX_MARK_BYTES: u64 = 4096;

/// The tests that reach a statement. An empty name stands for any that cannot be named.
pub(super) type Reach = BTreeSet<String>;

/// For each site, `None` if that could not be learnt.
pub(super) async fn reach(
    lab: &impl Lab,
    suite: &Suite,
    sites: &[Site<'_>],
) -> Result<Vec<Option<Reach>>> {
    let folder = tempfile::tempdir_in(lab.scratch())?;
    let literal = serde_json::Value::from(folder.path().to_string_lossy()).to_string();
    let mut reaches = vec![None; sites.len()];
    let mut changes = Vec::new();
    let mut importing = HashSet::new();
    for (number, site) in sites.iter().enumerate() {
        let source = site.rewrite.source;
        let Some(mark) = source
            .language
            .mark
            .and_then(|mark| site.statement.preceded_by(&mark(&literal, number)))
        else {
            continue;
        };
        reaches[number] = Some(Reach::new());
        changes.push((site, mark));
        if importing.insert(&site.rewrite.file.path) {
            let replacement = source.language.mark_import.into();
            changes.push((
                site,
                Mutation {
                    fault: Fault::Planted,
                    range: source.header_end..source.header_end,
                    replacement,
                },
            ));
        }
    }
    if changes.is_empty() {
        return Ok(reaches);
    }
    let report = suite
        .run(
            lab,
            variant(changes.iter().map(|(site, mark)| (*site, mark))),
        )
        .await?;
    // Where the marks themselves break something, their absence says nothing.
    let sound = &suite.sound;
    let is_unharmed = report.failed().is_some() == sound.failed().is_some() && !report.timed_out();
    if !is_unharmed || report.tests.passed < sound.tests.passed {
        return Ok(vec![None; sites.len()]);
    }
    for entry in fs::read_dir(folder.path())? {
        let entry = entry?;
        let found = entry.metadata()?;
        if !found.is_file() || found.len() > MAX_MARK_BYTES {
            continue;
        }
        let mark = String::from_utf8_lossy(&fs::read(entry.path())?).into_owned();
        if let Some((number, test)) = mark.split_once(' ')
            && let Some(Some(reach)) = number
                .parse()
                .ok()
                .and_then(|number: usize| reaches.get_mut(number))
        {
            reach.insert(
                if sound.tests.named.contains_key(test) || !sound.tests.names_passes() {
                    test.into()
                } else {
                    String::new()
                },
            );
        }
    }
    Ok(reaches)
}
