//! The report: one page that needs no build step and no network, written to a file or served live.

mod report;
mod server;

pub(crate) use report::ReportData;
pub(crate) use server::{SharedReport, linger, serve};

use crate::project::Project;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const SCRIPT: &str = include_str!("page.js");
const STYLE: &str = include_str!("page.css");
/// Shared among the tasks' transcripts and diffs in a written report.
const DETAIL_BYTES: usize = 24 << 20;

/// `data` is null for the live page, which asks for it.
fn page(data: &Value) -> String {
    let hash = |source: &str| BASE64_STANDARD.encode(Sha256::digest(source));
    // No `<` is left in the data, so no text in it can close its element.
    let data = crate::output::json_line(data).replace('<', "\\u003c");
    format!(
        include_str!("page.html"),
        script = SCRIPT,
        script_hash = hash(SCRIPT),
        style = STYLE,
        style_hash = hash(STYLE),
        data = data
    )
}

pub(crate) fn static_page(project: &Project, report: &ReportData) -> Result<String> {
    let budget = DETAIL_BYTES / report.cards.len().max(1);
    let details =
        report.cards.iter().map(|card| Ok((card.id.clone(), report.dossier(&card.id).read(project, budget)?)));
    Ok(page(&json!({"overview": report.overview(), "details": details.collect::<Result<serde_json::Map<_, _>>>()?})))
}
