//! `plan.small.yml` as text, so that comments and unknown fields survive both mirroring and status changes.

use crate::artifact::{each_planned_task, parse};
use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use smallcode_protocol::graph::{Graph, Task};
use smallcode_protocol::small::{Artifact, Status, acceptable};
use smallcode_protocol::yaml::{Node, flow};
use std::collections::HashMap;

fn is_readable(text: &str) -> bool {
    each_planned_task(text, &mut drop).is_ok()
}

/// The fields that the graph owns. Null stands for one that the task does not have.
fn mirrored(task: &Task) -> Map<String, Value> {
    let text = |text: &str| Value::from(acceptable(text, Artifact::Plan));
    let list = |texts: &[String]| texts.iter().map(|one| text(one)).collect::<Value>();
    let some = |texts: &[String]| {
        if texts.is_empty() {
            Value::Null
        } else {
            list(texts)
        }
    };
    let title = Some(text(&task.title))
        .filter(|title| title.as_str().is_some_and(|title| !title.trim().is_empty()));
    let fields = json!({
        "id": task.id,
        "title": title.unwrap_or(task.id.as_str().into()),
        "description": task.description.as_deref().map(text),
        "steps": some(&task.steps),
        "acceptance": some(&task.acceptance),
        "dependencies": some(&task.dependencies),
        "files": task.files.as_deref().map(list),
        "protect": some(&task.protect),
        "run": some(&task.run),
        "verify": some(&task.verify),
        "skill": task.skill.as_deref().map(text),
    });
    if let Value::Object(fields) = fields {
        fields
    } else {
        Map::new()
    }
}

fn item_text(fields: &Map<String, Value>, indent: usize) -> String {
    let mut text = String::new();
    for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        let key = if key
            .chars()
            .all(|c| c.is_ascii_alphabetic() || c == '-' || c == '_')
        {
            key.clone()
        } else {
            flow(&key.as_str().into())
        };
        text += &format!(
            "{:indent$}{} {key}: {}\n",
            "",
            if text.is_empty() { "-" } else { " " },
            flow(value)
        );
    }
    text
}

/// A block-style plan cut at its tasks: what comes before them, each one's lines, and the dashes' indentation.
fn cut<'a>(text: &'a str, root: &Node) -> Option<(&'a str, Vec<&'a str>, usize)> {
    let (key, list) = root.pairs()?.last()?;
    let starts: Vec<_> = list
        .items()?
        .iter()
        .map(|item| text[..item.span.start].rfind('\n').map_or(0, |at| at + 1))
        .collect();
    let dashed = starts
        .iter()
        .all(|start| text[*start..].trim_start_matches(' ').starts_with("- "));
    let first = *starts
        .first()
        .filter(|_| key.text() == Some("tasks") && !list.is_flow() && dashed)?;
    let ends = starts.iter().skip(1).copied().chain([list.span.end]);
    Some((
        &text[..first],
        starts
            .iter()
            .zip(ends)
            .map(|(start, end)| &text[*start..end])
            .collect(),
        text[first..].find('-')?,
    ))
}

/// The plan with the graph's tasks in it. Tasks that the graph lacks are dropped, unless `keep_others`.
pub(crate) fn mirror(existing: &str, graph: &Graph, keep_others: bool) -> Result<String> {
    let root = parse(Artifact::Plan, existing)?;
    let spliced = splice(&root, cut(existing, &root), graph, keep_others);
    // Moving text can separate an alias from its anchor; the values are then written out afresh.
    Ok(if is_readable(&spliced) {
        spliced
    } else {
        splice(&root, None, graph, keep_others)
    })
}

fn splice(
    root: &Node,
    parts: Option<(&str, Vec<&str>, usize)>,
    graph: &Graph,
    keep_others: bool,
) -> String {
    let fresh = format!("{}tasks:\n", Artifact::Plan.header());
    let (head, chunks, indent) = parts.unwrap_or((&fresh, Vec::new(), 2));
    let items = root.items_of("tasks");
    let positions: HashMap<_, _> = items
        .iter()
        .enumerate()
        .filter_map(|(at, item)| Some((item.text_of("id")?, at)))
        .collect();
    let render = |at: Option<usize>, mut fields: Map<String, Value>| {
        let old = at.map_or(Value::Null, |at| items[at].to_json());
        let chunk = at.and_then(|at| chunks.get(at));
        if let Some(chunk) = chunk.filter(|_| fields.iter().all(|(key, value)| old[key] == *value))
        {
            return format!("{chunk}{}", if chunk.ends_with('\n') { "" } else { "\n" });
        }
        for (key, value) in old.as_object().into_iter().flatten() {
            fields.entry(key).or_insert(value.clone());
        }
        let comments = chunk
            .into_iter()
            .flat_map(|chunk| chunk.lines())
            .filter(|line| line.trim_start().starts_with('#'));
        comments.fold(item_text(&fields, indent), |text, comment| {
            text + comment + "\n"
        })
    };
    let ours = graph
        .tasks
        .iter()
        .map(|task| render(positions.get(task.id.as_str()).copied(), mirrored(task)));
    let is_other = |at: &usize| {
        keep_others
            && items[*at]
                .text_of("id")
                .is_some_and(|id| graph.position(id).is_none())
    };
    std::iter::once(head.to_owned())
        .chain(ours)
        .chain(
            (0..items.len())
                .filter(is_other)
                .map(|at| render(Some(at), Map::new())),
        )
        .collect()
}

/// The plan's text with a gap for each status, so that a change costs no parsing.
#[derive(Default)]
pub(crate) struct Template {
    /// The text before a gap, and the position in the graph of the task that it belongs to.
    gaps: Vec<(String, usize)>,
    tail: String,
}

impl Template {
    pub(crate) fn new(text: &str, graph: &Graph) -> Result<Self> {
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut gaps = Vec::new();
        let mut carried = String::new();
        let mut done = 0;
        each_planned_task(text, &mut |item| {
            let Some(task) = item.text_of("id").and_then(|id| graph.position(id.trim())) else {
                return;
            };
            // Pairs that came through `<<` stand elsewhere in the text.
            let own: Vec<_> = item
                .pairs()
                .unwrap_or_default()
                .iter()
                .filter(|(key, _)| item.span.contains(&key.span.start))
                .collect();
            let (until, lead, resume, trail) = match (
                own.iter().find(|(key, _)| key.text() == Some("status")),
                own.get(2).or(own.last()),
            ) {
                (Some((key, value)), _) => {
                    let end = text[..value.span.end].trim_end().len().max(key.span.end);
                    (key.span.end, ": ", end, String::new())
                }
                (None, Some((key, _))) if item.is_flow() => {
                    (key.span.start, "status: ", key.span.start, ", ".into())
                }
                (None, Some((key, _))) => (
                    key.span.start,
                    "status: ",
                    key.span.start,
                    format!("{newline}{}", " ".repeat(key.column - 1)),
                ),
                (None, None) => return,
            };
            let Some(before) = text.get(done..until) else {
                return;
            };
            gaps.push((format!("{carried}{before}{lead}"), task));
            carried = trail;
            done = resume;
        })?;
        let template = Self {
            gaps,
            tail: carried + &text[done..],
        };
        ensure!(
            is_readable(&template.fill(|_| Status::Pending)),
            "a `status` in .small/plan.small.yml has an anchor; write it out"
        );
        Ok(template)
    }

    pub(crate) fn is_complete(&self, graph: &Graph) -> bool {
        self.gaps.len() >= graph.tasks.len()
    }

    pub(crate) fn fill(&self, status: impl Fn(usize) -> Status) -> String {
        self.gaps
            .iter()
            .flat_map(|(before, task)| [before, status(*task).name()])
            .chain([self.tail.as_str()])
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_change_touches_nothing_else() {
        let text = "# é\ntasks:\n- id: a  # first\n  title: A\n  x-owner: me\n- {id: b, title: B}\n- id: c\n  status: 'pending' # so far\n  title: C\n";
        let filled = Template::new(text, &Graph::parse("p", text).unwrap())
            .unwrap()
            .fill(|_| Status::Blocked);
        let expected = "# é\ntasks:\n- id: a  # first\n  title: A\n  status: blocked\n  x-owner: me\n- {id: b, status: blocked, title: B}\n\
                        - id: c\n  status: blocked # so far\n  title: C\n";
        assert_eq!(filled, expected);
    }

    #[test]
    fn mirroring_keeps_what_the_graph_does_not_own() {
        let old = "# mine\ntasks:\n- id: a # same\n  title: A\n- id: b\n  # why\n  title: Old\n  assignee: me\n- {id: gone, title: G}\n";
        let graph = Graph::parse(
            "g",
            "- {id: a, title: A}\n- {id: b, title: 'See http://x.org'}",
        )
        .unwrap();
        let expected = "# mine\ntasks:\n- id: a # same\n  title: A\n- id: \"b\"\n  title: \"See http[:]//x.org\"\n  assignee: \"me\"\n  # why\n";
        assert_eq!(mirror(old, &graph, false).unwrap(), expected);
        assert_eq!(
            mirror(old, &graph, true).unwrap(),
            format!("{expected}- {{id: gone, title: G}}\n")
        );
    }
}
