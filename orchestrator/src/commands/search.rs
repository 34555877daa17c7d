//! `search`: the retriever's ranking over the files on disk.

use crate::output::json_line;
use anyhow::{Result, ensure};
use smallcode_protocol::layout::Layout;

pub(super) fn search(query: &str, json: bool, limit: usize, without: &[String]) -> Result<()> {
    ensure!(
        !query.trim().is_empty(),
        "the query is empty; give words, a name, \"exact text\" or /a regex/"
    );
    let hits = smallcode_retriever::search_folder(
        &Layout::new(crate::project::root()?),
        query,
        limit,
        without,
    )?;
    for hit in &hits {
        if json {
            out!("{}", json_line(&serde_json::to_value(hit)?))
        } else {
            out!("{hit}\n")
        }
    }
    if hits.is_empty() {
        say!("Nothing matches.");
    }
    Ok(())
}
