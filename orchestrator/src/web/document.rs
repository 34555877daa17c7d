//! The page as one HTML document.

use super::dossier::Dossier;
use super::overview::Overview;
use super::report::ReportData;
use crate::project::Project;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

/// Each comes after those that it imports.
const MODULES: [&str; 13] = [
    include_str!("page/dom.js"),
    include_str!("page/state.js"),
    include_str!("page/words.js"),
    include_str!("page/notes.js"),
    include_str!("page/actions.js"),
    include_str!("page/diff.js"),
    include_str!("page/task.js"),
    include_str!("page/headline.js"),
    include_str!("page/verdicts.js"),
    include_str!("page/review.js"),
    include_str!("page/graph.js"),
    include_str!("page/servers.js"),
    include_str!("page/page.js"),
];
const STYLE: &str = include_str!("page/page.css");
/// Shared among the tasks of a written report.
const TRANSCRIPT_BYTES: usize = 12 << 20;
const DIFF_BYTES: usize = 48 << 20;

/// The modules as one, which is all that an inline script can be.
fn script() -> String {
    MODULES
        .iter()
        .flat_map(|module| module.split_inclusive('\n'))
        .filter(|line| !line.starts_with("import "))
        .collect()
}

/// `data` is null for the served page, which asks for it.
pub(super) fn document(data: &Value) -> String {
    let hash = |source: &str| BASE64_STANDARD.encode(Sha256::digest(source));
    // No `<` is left in the data, so no text in it can close its element.
    let data = crate::output::json_line(data).replace('<', "\\u003c");
    let script = script();
    format!(
        include_str!("page/page.html"),
        script = script,
        script_hash = hash(&script),
        style = STYLE,
        style_hash = hash(STYLE),
        data = data
    )
}

pub(crate) fn static_page(project: &Project) -> Result<String> {
    let report = ReportData::read(project)?;
    let mut overview = Overview::default();
    overview.refresh(project, &report)?;
    let transcript_bytes = TRANSCRIPT_BYTES / overview.ids().len().max(1);
    let mut diff_bytes = DIFF_BYTES;
    let mut details = Map::new();
    for id in overview.ids() {
        let dossier = Dossier::new(id, &report, &overview).read(
            project,
            transcript_bytes,
            &mut diff_bytes,
        )?;
        details.insert(id.clone(), dossier);
    }
    Ok(document(
        &json!({"overview": overview.since(0, &report, 0), "details": details}),
    ))
}
