//! The tools that ask the retriever.

use crate::context::Context;
use crate::stop::Stop;
use smallcode_protocol::{attempt::Call, text::clip};
use smallcode_retriever::{Hit, Places};

const SNIPPETS: usize = 5;

/// The retriever sees the worktree as it is now, and nothing of any other.
pub(super) async fn retrieve(cx: &Context<'_>, call: &Call, limit: usize) -> Result<String, Stop> {
    let retriever = cx.attempt.host.retriever();
    let query = call.text("query");
    let own_files = async || Ok::<_, Stop>(cx.base.snapshot().await?.commit);
    let found = match call.name.as_str() {
        "memory_load" => retriever
            .recall(query)
            .await
            .map(|notes| joined(notes, "Nothing is remembered about that.")),
        "memory_remember" => {
            retriever
                .remember(call.text("kind"), call.text("text"))
                .await
        }
        "graph_search" => retriever
            .graph_search(own_files().await?, call.text("symbol"))
            .await
            .map(Places::into_text),
        "read_repo" => retriever.map(own_files().await?, limit).await,
        "search" => retriever
            .search(own_files().await?, query, 4 * SNIPPETS)
            .await
            .map(|mut hits| {
                hits.retain(|hit| hit.path != cx.attempt.job.project.graph_file);
                listed(&hits, limit)
            }),
        other => Err(anyhow::anyhow!("nothing here carries out `{other}`")),
    };
    Ok(found.unwrap_or_else(|error| format!("{} failed: {error:#}", call.name)))
}

fn joined(found: Vec<String>, nothing: &str) -> String {
    if found.is_empty() {
        nothing.into()
    } else {
        found.join("\n\n")
    }
}

fn listed(hits: &[Hit], limit: usize) -> String {
    let (best, others) = hits.split_at(hits.len().min(SNIPPETS));
    let mut parts: Vec<_> = best
        .iter()
        .map(|hit| clip(&hit.to_string(), limit / best.len() * 4 / 5))
        .collect();
    if !others.is_empty() {
        let places: Vec<_> = others
            .iter()
            .map(|hit| format!("{}:{}", hit.path, hit.start_line))
            .collect();
        parts.push(format!("Also: {}", places.join(", ")));
    }
    joined(parts, "Nothing matches.")
}
