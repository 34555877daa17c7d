//! A graph as a model wrote it, and the rules that it must meet beyond those of any graph.

use crate::project::GRAPH_FILE;
use serde::{Deserialize, Serialize};
use smallcode_protocol::fence::{Pattern, is_test};
use smallcode_protocol::graph::Graph;
use std::collections::BTreeSet;

/// A graph that a model or `init` proposes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Draft {
    #[serde(skip_deserializing)]
    intent: String,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    setup: Option<String>,
    tasks: Vec<DraftTask>,
}

/// One task of a draft.
#[derive(Serialize, Deserialize)]
struct DraftTask {
    id: String,
    title: String,
    description: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    needs: Vec<String>,
    files: Vec<String>,
    #[serde(skip_deserializing, skip_serializing_if = "BTreeSet::is_empty")]
    protect: BTreeSet<String>,
    verify: String,
}

impl Draft {
    /// The graph's text, or what is wrong with it.
    pub(crate) fn finish(mut self, intent: &str, setup: Option<String>) -> Result<String, String> {
        (self.intent, self.setup) = (intent.into(), setup);
        let text = |draft: &Self| serde_yaml::to_string(draft).map_err(|error| error.to_string());
        let graph = Graph::parse(GRAPH_FILE, &text(&self)?).map_err(|mistakes| mistakes.to_string())?;
        // A task may not change the tests that an earlier one wrote for it.
        for at in graph.order() {
            let earlier = graph.needs[at].iter().map(|need| &self.tasks[*need]);
            let tests: BTreeSet<_> = earlier
                .flat_map(|task| task.files.iter().filter(|file| is_test(file)).chain(&task.protect))
                .cloned()
                .collect();
            self.tasks[at].files.retain(|file| !tests.contains(file));
            self.tasks[at].protect = tests;
        }
        let proves_nothing = |verify: &str| {
            matches!(verify.trim(), "" | "true" | ":" | "exit 0")
                || (verify.starts_with("echo ") && !verify.contains(['|', '&', ';']))
        };
        let mistakes = self.tasks.iter().filter_map(|task| match () {
            () if task.files.is_empty() => Some(format!(
                "`{}` has no file that it may change; an earlier task's tests are not its to change",
                task.id
            )),
            () if proves_nothing(&task.verify) => {
                Some(format!("`{}` needs a `verify` that fails until it is done", task.id))
            }
            () if task.files.iter().any(|file| !is_test(file))
                && task.files.iter().any(|file| is_test(file) && runs(&task.verify, file)) =>
            {
                Some(format!("`{}` could change the test that judges it; let an earlier task write that test", task.id))
            }
            () => None,
        });
        match mistakes.collect::<Vec<_>>() {
            mistakes if mistakes.is_empty() => text(&self),
            mistakes => Err(mistakes.join("\n")),
        }
    }
}

/// Whether the command names the test file, as a path or as a module.
fn runs(command: &str, file: &str) -> bool {
    let stem = std::path::Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
    Pattern::new(file).is_ok_and(|pattern| pattern.literal().is_some()) && command.contains(&*stem)
}
