//! `report`: the page, with all that it shows inside it.

use crate::project::Project;
use crate::web::{ReportData, static_page};
use anyhow::{Context, Result};
use std::path::PathBuf;

pub(super) fn report(project: &Project, output: Option<PathBuf>) -> Result<()> {
    let page =
        static_page(project, &ReportData::read(project, project.plan()?.into_iter().map(|(card, _)| card).collect())?)?;
    let path = match output {
        Some(path) if path.as_os_str() == "-" => {
            crate::output::raw(page.as_bytes());
            return Ok(());
        }
        Some(path) => path,
        None => project.layout.create_cache()?.join("report.html"),
    };
    std::fs::write(&path, page).with_context(|| format!("cannot write {}", path.display()))?;
    out!("{}", path.display());
    Ok(())
}
