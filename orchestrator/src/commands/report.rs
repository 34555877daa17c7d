//! `report`: the page with all that it shows inside it, or the text of a pull request.

use crate::operations::{accept::concerns, changes::Branch, evidence::Evidence, status::Standing};
use crate::project::Project;
use crate::views::markdown::pull_request;
use crate::web::static_page;
use anyhow::{Context, Result};
use smallcode_protocol::small::entry::read_events;
use std::path::PathBuf;

fn markdown_text(project: &Project) -> Result<String> {
    let standing = Standing::read(project)?;
    let branch = Branch::latest(project, &standing.board)?;
    let mut evidence = Evidence::default();
    read_events(&project.layout, &mut |stamped| {
        evidence.apply(&stamped.event)
    })?;
    Ok(pull_request(
        &standing,
        &branch,
        &evidence,
        &concerns(project, &standing, &branch)?,
        &crate::review::read_pieces(project, &standing, &branch)?,
    ))
}

pub(super) fn report(project: &Project, markdown: bool, output: Option<PathBuf>) -> Result<()> {
    let text = if markdown {
        markdown_text(project)?
    } else {
        static_page(project)?
    };
    let path = match output {
        Some(path) if path.as_os_str() != "-" => path,
        None if !markdown => project.layout.create_cache()?.join("report.html"),
        _ => {
            crate::output::raw(text.as_bytes());
            return Ok(());
        }
    };
    std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    out!("{}", path.display());
    Ok(())
}
