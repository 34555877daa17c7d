//! Changes a graph's text, and leaves its comments and its layout as they are.

use crate::yaml::{self, Node, flow};
use serde_json::{Map, Value};

/// The fields of one task, in the order in which they are written.
pub type Fields = Map<String, Value>;

fn root_of(text: &str) -> Result<Node, String> {
    yaml::parse(text)
        .map(|(root, _)| root)
        .map_err(|error| error.to_string())
}

fn pair<'a>(root: &'a Node, name: &str) -> Option<&'a (Node, Node)> {
    root.pairs()?.iter().find(|(key, _)| {
        key.text()
            .is_some_and(|key| key.trim().eq_ignore_ascii_case(name))
    })
}

/// Plain words go without quotes.
fn written(value: &Value) -> String {
    let is_plain = |text: &str| {
        let read = root_of(&format!("key: {text}")).ok();
        !text.contains(char::is_control)
            && read.is_some_and(|root| root.get("key").and_then(Node::string) == Some(text))
    };
    match value {
        Value::String(text) if is_plain(text) => text.clone(),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(flow).collect::<Vec<_>>().join(", ")
        ),
        _ => flow(value),
    }
}

fn block(tasks: &[Fields], indent: usize) -> String {
    let mut text = String::new();
    for task in tasks {
        for (at, (key, value)) in task.iter().enumerate() {
            text += &format!(
                "{:indent$}{} {key}: {}\n",
                "",
                if at == 0 { '-' } else { ' ' },
                written(value)
            );
        }
    }
    text
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

fn with_final_newline(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') {
        text.into()
    } else {
        format!("{text}\n")
    }
}

/// Where the lines of a key's value end. Comments at the margin belong to what follows.
fn end_of_value(text: &str, key: &Node) -> usize {
    let first = text[key.span.start..]
        .find('\n')
        .map_or(text.len(), |at| key.span.start + at + 1);
    let (mut at, mut end) = (first, first);
    for line in text[first..].split_inclusive('\n') {
        let content = line.trim_start_matches(' ');
        let is_dash = content.starts_with("- ") || content.trim_end() == "-";
        at += line.len();
        if !content.trim().is_empty() && (line.len() - content.len() >= key.column || is_dash) {
            end = at;
        } else if !content.trim().is_empty() && !content.starts_with('#') {
            break;
        }
    }
    end
}

/// The text with more tasks after its own.
pub fn append_tasks(text: &str, tasks: &[Fields]) -> Result<String, String> {
    let text = &with_final_newline(text);
    let root = root_of(text)?;
    let (key, list) = match pair(&root, "tasks") {
        Some((key, list)) => (Some(key), list),
        None if root.items().is_some() => (None, &root),
        None => return set(text, &root, "tasks", Setting::Tasks(tasks)),
    };
    let Some(last) = list.items().and_then(<[_]>::last) else {
        return match list.is_null() || list.items().is_some() {
            true => replace_tasks(text, tasks),
            false => Err("`tasks` is not a list; make it one".into()),
        };
    };
    if list.is_flow() {
        let more: String = tasks
            .iter()
            .map(|task| format!(", {}", flow(&task.clone().into())))
            .collect();
        return Ok(format!(
            "{}{more}{}",
            &text[..last.span.end],
            &text[last.span.end..]
        ));
    }
    let dash = text[..last.span.start].rfind('-').unwrap_or(0);
    let end = key.map_or(text.len(), |key| end_of_value(text, key));
    Ok(format!(
        "{}{}{}",
        &text[..end],
        block(tasks, dash - line_start(text, dash)),
        &text[end..]
    ))
}

/// The text with these tasks in place of its own.
pub fn replace_tasks(text: &str, tasks: &[Fields]) -> Result<String, String> {
    let text = &with_final_newline(text);
    match root_of(text)? {
        root if root.items().is_some() => replace_tasks("", tasks),
        root => set(text, &root, "tasks", Setting::Tasks(tasks)),
    }
}

/// Whether the graph has this top-level setting.
pub fn has_setting(text: &str, name: &str) -> bool {
    root_of(text).is_ok_and(|root| pair(&root, name).is_some_and(|(_, value)| !value.is_null()))
}

/// The text with a top-level setting, unless it has that already.
pub fn with_setting(text: &str, name: &str, value: &str) -> Result<String, String> {
    let text = &with_final_newline(text);
    let root = root_of(text)?;
    match root.items() {
        _ if has_setting(text, name) => Ok(text.clone()),
        Some(_) if root.is_flow() => {
            with_setting(&format!("tasks: {}", flow(&root.to_json())), name, value)
        }
        Some(_) => with_setting(
            &format!("tasks:\n{}", text.strip_prefix("---\n").unwrap_or(text)),
            name,
            value,
        ),
        None => set(text, &root, name, Setting::Text(value)),
    }
}

/// The value of a top-level key.
#[derive(Clone, Copy)]
enum Setting<'a> {
    Text(&'a str),
    Tasks(&'a [Fields]),
}

/// A new key goes before `tasks`.
fn set(text: &str, root: &Node, name: &str, setting: Setting) -> Result<String, String> {
    if root.is_flow() {
        let mut fields = root.to_json();
        fields[name] = match setting {
            Setting::Text(value) => value.into(),
            Setting::Tasks(tasks) => tasks.iter().cloned().collect(),
        };
        return Ok(format!("{fields:#}\n"));
    }
    if root.pairs().is_none() && !root.is_null() {
        return Err("it is neither a mapping nor a list of tasks".into());
    }
    let indent = root
        .pairs()
        .and_then(<[_]>::first)
        .map_or(0, |(key, _)| key.column - 1);
    let lines = match setting {
        Setting::Text(value) => format!("{:indent$}{name}: {}\n", "", written(&value.into())),
        Setting::Tasks(tasks) => format!("{:indent$}{name}:\n{}", "", block(tasks, indent + 2)),
    };
    let start = |(key, _): &(Node, Node)| line_start(text, key.span.start);
    let (from, to) = match pair(root, name) {
        Some(own @ (_, value)) if value.is_flow() => (
            start(own),
            text[value.span.end..]
                .find('\n')
                .map_or(text.len(), |at| value.span.end + at + 1),
        ),
        Some(own) => (start(own), end_of_value(text, &own.0)),
        None => pair(root, "tasks").map_or((text.len(), text.len()), |tasks| {
            (start(tasks), start(tasks))
        }),
    };
    Ok(format!("{}{lines}{}", &text[..from], &text[to..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn new() -> [Fields; 1] {
        [
            json!({"id": "1.10", "title": "Make: b # now", "verify": "test -f b"})
                .as_object()
                .unwrap()
                .clone(),
        ]
    }

    #[test]
    fn a_task_joins_a_graph_in_any_layout_and_the_rest_stays() {
        let layouts = [
            "",
            "# Mine.\nname: x",
            "tasks:\nname: x\n",
            "tasks: []\n",
            "Tasks:\n    - id: a # Mine.\n      title: A\n      run: |\n        a\n\n        # b\n\n# Mine.\nname: x\n",
            "tasks:\n- {id: a, title: A}\n# Mine.\n- id: b\n  title: B\nname: x",
            "- id: a\n  title: A",
            "{\"tasks\": [{\"id\": \"a\", \"title\": \"A\"}], \"name\": \"x\"}",
            "tasks: [\n  {id: a, title: A}, # Mine.\n]\n",
            "---\ntasks:\n  -\n    id: a\n    title: A\n...\n",
        ];
        for text in layouts {
            let longer = append_tasks(text, &new()).unwrap();
            let graph = crate::graph::Graph::parse("g", &longer)
                .unwrap_or_else(|error| panic!("{longer}{error}"));
            let last = graph.tasks.last().unwrap();
            assert_eq!(
                (last.id.as_str(), last.title.as_str()),
                ("1.10", "Make: b # now"),
                "{longer}"
            );
            assert_eq!(graph.tasks.len(), text.matches("title").count() + 1);
            assert_eq!(
                longer.matches("# Mine.").count(),
                text.matches("# Mine.").count()
            );
            assert_eq!(graph.name == "x", text.contains("name"));
        }
    }

    #[test]
    fn new_tasks_leave_the_settings_alone() {
        let text = "# Mine.\nsetup: make\ntasks:\n- id: a\n  title: A\n\n# Gate.\ncheck: lint\n";
        let text = with_setting(
            &with_setting(text, "check", "test").unwrap(),
            "intent",
            "Do: it",
        )
        .unwrap();
        assert_eq!(
            replace_tasks(&text, &new()).unwrap(),
            "# Mine.\nsetup: make\nintent: \"Do: it\"\ntasks:\n  - id: \"1.10\"\n    title: \"Make: b # now\"\n    verify: test -f b\n\n# Gate.\ncheck: lint\n"
        );
    }
}
