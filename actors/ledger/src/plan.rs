//! `plan.small.yml` as text, so that comments and unknown fields survive both mirroring and status changes.

use crate::artifact::each_planned_task;
use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use smallcode_protocol::graph::{Graph, Task};
use smallcode_protocol::small::{Artifact, Status, acceptable};
use smallcode_protocol::yaml::{Node, flow};
use std::borrow::Cow;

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

/// A block-style plan, cut at its tasks.
struct Cut<'a> {
    head: &'a str,
    /// Each task's lines.
    chunks: Vec<&'a str>,
    /// That of the dashes.
    indent: usize,
}

fn cut<'a>(text: &'a str, root: &Node, item_starts: &[usize]) -> Option<Cut<'a>> {
    let (key, list) = root.pairs()?.last()?;
    let starts: Vec<_> = item_starts
        .iter()
        .map(|start| text[..*start].rfind('\n').map_or(0, |at| at + 1))
        .collect();
    let is_dashed = starts
        .iter()
        .all(|start| text[*start..].trim_start_matches(' ').starts_with("- "));
    if key.text() != Some("tasks") || list.is_flow() || !is_dashed {
        return None;
    }
    let first = *starts.first()?;
    let ends = starts.iter().skip(1).copied().chain([list.span.end]);
    let chunks = starts
        .iter()
        .zip(ends)
        .map(|(start, end)| text.get(*start..end));
    Some(Cut {
        head: &text[..first],
        chunks: chunks.collect::<Option<_>>()?,
        indent: text[first..].find('-')?,
    })
}

/// The plan with the graph's tasks in it. Tasks that the graph lacks are dropped, unless `keep_others`.
pub(crate) fn mirror(existing: &str, graph: &Graph, keep_others: bool) -> Result<String> {
    let mut starts = Vec::new();
    let root = each_planned_task(existing, &mut |item| starts.push(item.span.start))?;
    if let Some(cut) = cut(existing, &root, &starts) {
        let spliced = splice(existing, &cut, graph, keep_others)?;
        // Moving text can separate an alias from its anchor; the values are then written out afresh.
        if spliced == existing || is_readable(&spliced) {
            return Ok(spliced);
        }
    }
    let afresh = Cut {
        head: &format!("{}tasks:\n", Artifact::Plan.header()),
        chunks: Vec::new(),
        indent: 2,
    };
    splice(existing, &afresh, graph, keep_others)
}

fn splice(existing: &str, cut: &Cut, graph: &Graph, keep_others: bool) -> Result<String> {
    let mut ours = vec![None; graph.tasks.len()];
    let mut others = Vec::new();
    let mut chunks = cut.chunks.iter().copied();
    each_planned_task(existing, &mut |item| {
        let chunk = chunks.next();
        match item.text_of("id").map(|id| graph.position(id)) {
            Some(Some(at)) => {
                ours[at] = Some(updated(
                    &item,
                    chunk,
                    mirrored(&graph.tasks[at]),
                    cut.indent,
                ));
            }
            Some(None) if keep_others => others.push(updated(&item, chunk, Map::new(), cut.indent)),
            _ => {}
        }
    })?;
    let mut text = cut.head.to_owned();
    for (task, known) in graph.tasks.iter().zip(ours) {
        text += &known.unwrap_or_else(|| item_text(&mirrored(task), cut.indent).into());
    }
    text.extend(others);
    Ok(text)
}

/// The item's lines with these fields. Its other fields and its comments stay.
fn updated<'a>(
    item: &Node,
    chunk: Option<&'a str>,
    mut fields: Map<String, Value>,
    indent: usize,
) -> Cow<'a, str> {
    let old = item.to_json();
    let is_current = fields.iter().all(|(key, value)| old[key] == *value);
    match chunk {
        Some(chunk) if is_current && chunk.ends_with('\n') => return chunk.into(),
        Some(chunk) if is_current => return format!("{chunk}\n").into(),
        _ => {}
    }
    for (key, value) in old.as_object().into_iter().flatten() {
        fields.entry(key).or_insert(value.clone());
    }
    let mut text = item_text(&fields, indent);
    for line in chunk.unwrap_or_default().lines() {
        if line.trim_start().starts_with('#') {
            text += line;
            text += "\n";
        }
    }
    text.into()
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
            gaps.push(([&carried, before, lead].concat(), task));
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
        let mut parts = Vec::with_capacity(2 * self.gaps.len() + 1);
        for (before, task) in &self.gaps {
            parts.extend([before, status(*task).name()]);
        }
        parts.push(&self.tail);
        parts.concat()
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
