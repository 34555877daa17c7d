//! Reads a whole graph, and reports all of its mistakes together.

use super::fields::{Reader, TASK_FIELDS, one_or_many};
use super::mistake::{MISTAKES_SHOWN, Mistake, Mistakes};
use super::task::{MAX_TEXT_BYTES, is_storable_id, text_bytes};
use super::{Graph, MAX_TASKS, Task};
use crate::wording::did_you_mean;
use crate::yaml::{self, Node};
use std::sync::Arc;

const GRAPH_FIELDS: &[&str] = &[
    "tasks",
    "version",
    "name",
    "intent",
    "setup",
    "check",
    "old_failures",
    "cache",
    "sandbox",
    "defaults",
    "small_version",
    "owner",
];

impl Graph {
    /// `file` names the text in messages.
    pub fn parse(file: &str, text: &str) -> Result<Self, Mistakes> {
        let mut reader = Reader::default();
        let mut graph = Self {
            name: "work".into(),
            ..Self::default()
        };
        match yaml::parse(text) {
            Ok((root, second)) => {
                let message =
                    "a second YAML document starts here; a graph is one, so remove the `---`"
                        .to_owned();
                reader
                    .mistakes
                    .extend(second.map(|line| Mistake { line, message }));
                reader.is_plan = root.get("small_version").is_some();
                graph.is_plan = reader.is_plan;
                graph.read(&root, &mut reader);
            }
            Err(error) => reader.mistakes.push(syntax_mistake(error, text)),
        }
        reader.mistakes.sort();
        reader.mistakes.dedup();
        graph.warnings = reader.warnings;
        if reader.mistakes.is_empty() {
            Ok(graph)
        } else {
            Err(Mistakes {
                file: file.into(),
                mistakes: reader.mistakes,
            })
        }
    }

    fn read(&mut self, root: &Node, reader: &mut Reader) {
        let mut defaults = Task::default();

        let mut listed = root.items().is_some().then_some(root);
        let fields = if listed.is_some() || root.is_null() {
            Vec::new()
        } else {
            reader.fields(root, "a graph", GRAPH_FIELDS)
        };
        for (name, node) in fields {
            match name {
                "tasks" => listed = Some(node),
                "version" if !matches!(node.text(), Some("1" | "1.0")) => {
                    reader.wrong(
                        node,
                        "this program reads graphs of `version: 1`; upgrade it for a later one",
                    );
                }
                "name" => self.read_name(node, reader),
                "intent" => self.intent = reader.text(name, node),
                "setup" => self.setup = reader.commands(name, node),
                "check" => self.check = reader.checks(name, node),
                "old_failures" => {
                    self.allows_old_failures = reader.is_second_of(name, node, ["refuse", "allow"])
                }
                "cache" => self.cache = reader.globs(name, node),
                "sandbox" => self.read_sandbox(node, reader),
                "defaults" => {
                    let fields = reader.fields(node, "`defaults`", &TASK_FIELDS[1..]);
                    reader.task(&fields, &mut defaults);
                }
                _ => {}
            }
        }
        self.timeout = defaults.timeout;
        let nodes: Vec<_> = listed.into_iter().flat_map(one_or_many).collect();
        match nodes.len() {
            0 => reader.wrong(
                root,
                "there are no tasks; list them under `tasks:`, each with an `id` and a `title`",
            ),
            count if count > MAX_TASKS => reader.wrong(
                root,
                format!("{count} tasks are over the limit of {MAX_TASKS}; split the graph"),
            ),
            count if count.saturating_mul(text_bytes(&defaults)) > MAX_TEXT_BYTES => {
                let why =
                    format!("`defaults` for {count} tasks come to more than the limit of 64 MiB");
                reader.wrong(
                    root,
                    format!("{why}; put long text in a file, and name that under `read`"),
                )
            }
            _ => self.read_tasks(&nodes, &defaults, reader),
        }
    }

    fn read_name(&mut self, node: &Node, reader: &mut Reader) {
        let Some(name) = reader.text("name", node) else {
            return;
        };
        let bad_part = |part: &str| {
            part.is_empty()
                || part.starts_with('.')
                || part.ends_with('.')
                || part.ends_with(".lock")
        };
        let bad_char = |c: char| !(c.is_alphanumeric() || "-_./+".contains(c));
        if name.len() > 100
            || name.contains("..")
            || name.contains(bad_char)
            || name.split('/').any(bad_part)
        {
            reader.wrong(
                node,
                format!(
                    "`{name}` cannot name a git branch; use up to 100 letters, digits and dashes"
                ),
            );
        }
        self.name = name;
    }

    fn read_sandbox(&mut self, node: &Node, reader: &mut Reader) {
        for (name, node) in reader.fields(
            node,
            "`sandbox`",
            &["network", "readable", "writable", "env"],
        ) {
            match name {
                "network" => self.sandbox.network = reader.flag(name, node),
                "readable" => self.sandbox.readable = reader.list(name, node),
                "writable" => self.sandbox.writable = reader.list(name, node),
                _ => self.sandbox.env = reader.list(name, node),
            }
        }
    }

    fn read_tasks(&mut self, nodes: &[&Node], defaults: &Task, reader: &mut Reader) {
        let mut dependency_lines = Vec::new();
        for (position, node) in nodes.iter().enumerate() {
            let mut task = defaults.clone();
            let fields = reader.fields(node, "a task", TASK_FIELDS);

            reader.task(&fields, &mut task);
            reader.settle_mend(node, &mut task);
            reader.settle_cover(node, &mut task);

            dependency_lines.push(
                fields
                    .iter()
                    .find(|field| field.0 == "dependencies")
                    .map_or(*node, |field| field.1),
            );
            if let Some(fault) = fault_of(&task).filter(|_| node.pairs().is_some()) {
                reader.wrong(node, fault);
            }
            if let Some(first) = self
                .positions
                .insert(task.id.clone(), position)
                .filter(|_| !task.id.is_empty())
            {
                reader.wrong(
                    node,
                    format!(
                        "duplicate id `{}`, first used on line {}; rename one",
                        task.id, nodes[first].line
                    ),
                );
            }
            self.tasks.push(Arc::new(task));
        }
        for (task, node) in self.tasks.iter().zip(&dependency_lines) {
            let mut needs = Vec::new();
            for id in &task.dependencies {
                match self.position(id) {
                    Some(need) => needs.push(need),
                    None => {
                        // Each suggestion compares every id, so only those that are shown get one.
                        let known = self
                            .tasks
                            .iter()
                            .map(|other| other.id.as_str())
                            .filter(|other| *other != task.id);
                        let hint = if reader.mistakes.len() < MISTAKES_SHOWN {
                            did_you_mean(id, known)
                        } else {
                            String::new()
                        };
                        let hint = if id.contains(',') {
                            format!("; write a list: `[{id}]`")
                        } else {
                            hint
                        };
                        reader.wrong(
                            node,
                            format!("`{}` needs `{id}`, which is no task's id{hint}", task.id),
                        );
                    }
                }
            }
            needs.sort_unstable();
            needs.dedup();
            self.needs.push(needs);
        }
        for cycle in self.cycles() {
            let ids: Vec<_> = cycle
                .iter()
                .chain(&cycle[..1])
                .map(|task| self.tasks[*task].id.as_str())
                .collect();
            reader.wrong(
                dependency_lines[cycle[0]],
                format!(
                    "dependency cycle: {}; remove one of these links",
                    ids.join(" → ")
                ),
            );
        }
    }
}

fn fault_of(task: &Task) -> Option<String> {
    let id = &task.id;
    if id.is_empty() {
        Some("this task needs an `id`".into())
    } else if id.starts_with("meta/") {
        Some(format!(
            "`{id}`: SMALL reserves ids that start with `meta/`; rename it"
        ))
    } else if !is_storable_id(id) {
        Some(format!(
            "SMALL cannot store the id `{id}`; use one short line, with no link and under 32 letters in a row"
        ))
    } else {
        task.title
            .is_empty()
            .then(|| format!("`{id}` needs a `title`"))
    }
}

fn syntax_mistake(error: yaml::Error, text: &str) -> Mistake {
    let line = text
        .lines()
        .nth(error.line.saturating_sub(1))
        .unwrap_or_default();
    let hint = if line.trim_start_matches(' ').starts_with(['\t', '\u{a0}']) {
        "; indent with plain spaces"
    } else if line.starts_with("```") {
        "; remove the lines of backticks around the graph"
    } else if text
        .lines()
        .take(error.line)
        .any(|line| line.contains(":\u{a0}"))
    {
        "; a no-break space follows a colon here or above, so type a plain one"
    } else if ["{item}", "{stem}", "{dir}"]
        .iter()
        .any(|placeholder| line.contains(placeholder))
    {
        "; put text that holds a placeholder in quotes"
    } else if error.problem.contains("mapping values")
        || line.contains('*') && error.problem.contains("alias")
    {
        "; check the indentation, and quote text that holds `: ` or starts with `*`"
    } else {
        ""
    };
    Mistake {
        line: error.line,
        message: format!("{}{hint}", error.problem),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_copying_from_a_page_adds_is_named() {
        assert!(mistakes("```yaml\ntasks: []\n```").contains("backticks"));
        assert!(mistakes("name:\u{a0}x\ntasks: []").contains("no-break space"));
    }

    fn mistakes(text: &str) -> String {
        Graph::parse("g.yml", text).unwrap_err().to_string()
    }

    #[test]
    fn all_mistakes_come_together_with_their_lines() {
        let text = "tasks:\n- {id: a, title: A, needs: b, verfy: x}\n- {id: b, title: B, needs: [a, aa]}\n- {id: c, files: ../x}\n";
        assert_eq!(
            mistakes(text),
            "g.yml has 5 mistakes\n\
             g.yml:2: a task has no field `verfy`; did you mean `verify`?\n\
             g.yml:2: dependency cycle: a → b → a; remove one of these links\n\
             g.yml:3: `b` needs `aa`, which is no task's id; did you mean `a`?\n\
             g.yml:4: `../x` leaves the repository; give a path from its root\n\
             g.yml:4: `c` needs a `title`"
        );
    }

    #[test]
    fn fields_are_read_as_people_type_them() {
        let text = "Defaults: {Attempts: 5, tier: low}\nTasks:\n- ID: 1.10\n  Title: T\n  Depends-On: no\n  timeout: 90\n  model: m\n\
                    - {id: no, title: U, files: src\\a.rs, x-note: [1], recheck: No}\n";
        let graph = Graph::parse("g", text).unwrap();
        let [first, second] = &graph.tasks[..] else {
            panic!()
        };
        assert_eq!(
            (
                first.id.as_str(),
                first.attempts,
                first.timeout.as_secs(),
                &first.tier
            ),
            ("1.10", 5, 90, &None)
        );
        assert_eq!(
            (&graph.needs[0], &second.files, second.recheck),
            (&vec![1], &Some(vec!["src/a.rs".into()]), false)
        );
    }

    #[test]
    fn forms_that_would_be_misread_are_refused() {
        assert!(mistakes("- {id: a, title: T, verify: [ -f x ]}").contains("in quotes"));
        assert!(mistakes("- id: a\n  title: T\n  files: a.rs, b.rs").contains("write a list"));
        assert!(
            mistakes("- {id: a, title: T}\n---\n- {id: b, title: U}")
                .contains("second YAML document")
        );
    }

    #[test]
    fn a_negation_is_kept_or_refused_with_its_line() {
        let verify = |typed: &str| {
            Graph::parse("g", &format!("- id: a\n  title: T\n  verify: {typed}"))
                .map(|graph| graph.tasks[0].verify.join("|"))
        };
        for kept in [
            "! grep -q a b",
            "! test -f a || exit 1; true",
            "true; ! false",
            "!false",
        ] {
            assert_eq!(verify(kept).unwrap(), kept);
        }
        assert!(verify("|\n    test -f a.gif\n    ! grep a b\n    true\n").is_err());
        assert!(
            verify("|\n    true\n    ! grep a b\n    true\n")
                .unwrap_err()
                .to_string()
                .contains("g:5: `bash -e` ignores")
        );
        assert!(
            ["! false; true", "! [ a = b ]"]
                .into_iter()
                .all(|typed| verify(typed).is_err())
        );
    }

    #[test]
    fn what_would_exhaust_memory_or_the_system_is_refused() {
        let tasks: String = (0..300)
            .map(|at| format!("- {{id: t{at}, title: T}}\n"))
            .collect();
        let long = "x".repeat(250_000);
        assert!(
            mistakes(&format!(
                "defaults: {{description: {long}}}\ntasks:\n{tasks}"
            ))
            .contains("64 MiB")
        );
        assert!(mistakes(&format!("- {{id: a, title: T, run: {long}}}")).contains("100 KiB"));
        assert!(
            mistakes(&format!(
                "- {{id: a, title: T, files: '{}'}}",
                long.replace('x', "*")
            ))
            .contains("4096 bytes")
        );
    }

    #[test]
    fn a_plan_may_hold_other_fields() {
        let graph = Graph::parse(
            "p",
            "small_version: '1.0.0'\ntasks: [{id: a, title: T, assignee: me, verfy: x}]",
        )
        .unwrap();
        assert_eq!(graph.warnings.len(), 1);
    }

    #[test]
    fn fingerprints_never_change() {
        let graph = Graph::parse("g", "- {id: a, title: T, verify: make, attempts: 9}").unwrap();
        assert_eq!(
            graph.tasks[0].fingerprint(),
            crate::naming::digest(r#"["T",null,[],[],[],null,["make"]]"#)[..16]
        );
    }

    #[test]
    fn the_schema_lists_every_field() {
        let schema: serde_json::Value = serde_json::from_str(super::super::SCHEMA).unwrap();
        for (known, listed) in [
            (TASK_FIELDS, &schema["$defs"]["task"]["properties"]),
            (GRAPH_FIELDS, &schema["properties"]),
        ] {
            assert_eq!(
                listed.as_object().unwrap().keys().collect::<Vec<_>>(),
                known
            );
        }
    }

    #[test]
    fn the_longest_path_is_weighed_from_each_task() {
        let graph = Graph::parse(
            "g",
            "- {id: a, title: T}\n- {id: b, title: T, needs: a}\n- {id: c, title: T, needs: a}",
        )
        .unwrap();
        assert_eq!(graph.remaining(|task| [1, 5, 2][task]), [6, 5, 2]);
        assert_eq!(graph.select(&[2]), [true, false, true]);
    }
}
