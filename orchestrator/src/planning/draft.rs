//! Tasks as a model wrote them, and the rules that they must meet beyond those of any graph.

use crate::operations::add::{fields_of, free_id};
use serde::Deserialize;
use serde_json::json;
use smallcode_languages::is_test;
use smallcode_protocol::graph::{Graph, edit::Fields};
use smallcode_protocol::pattern::Pattern;
use std::collections::HashMap;

const ITEM: &str = "{item}";

/// The tasks that a model proposes for one goal.
#[derive(Deserialize)]
pub(super) struct Draft {
    tasks: Vec<DraftTask>,
}

/// One task of a draft.
#[derive(Deserialize)]
struct DraftTask {
    id: String,
    title: String,
    description: String,
    needs: Vec<String>,
    files: Vec<String>,
    verify: String,
    #[serde(default)]
    each: Option<String>,
}

/// What a draft is held to.
pub(super) struct Setting<'a> {
    pub(super) goal: &'a str,
    /// The repository's files.
    pub(super) paths: &'a [String],
    /// The ids that other tasks have.
    pub(super) taken: &'a [String],
}

impl Draft {
    /// The tasks' fields, or what is wrong with them.
    pub(super) fn finish(mut self, setting: &Setting) -> Result<Vec<Fields>, String> {
        self.tasks.iter_mut().for_each(DraftTask::spread);
        self.parse()?;
        self.join_tests_to_their_code();
        let mistakes: Vec<_> = self
            .tasks
            .iter()
            .flat_map(|task| task.mistakes(setting, &self.tasks))
            .collect();
        if !mistakes.is_empty() {
            return Err(mistakes.join("\n"));
        }
        self.parse()?;
        self.avoid(setting.taken);
        Ok(self.fields())
    }

    fn parse(&self) -> Result<Graph, String> {
        Graph::parse("the plan", &json!(self.fields()).to_string())
            .map_err(|mistakes| mistakes.to_string())
    }

    fn fields(&self) -> Vec<Fields> {
        let fields = |DraftTask {
                          id,
                          title,
                          description,
                          needs,
                          files,
                          verify,
                          each,
                      }: &DraftTask| {
            fields_of(
                json!({"id": id, "title": title, "description": description, "each": each, "needs": needs, "files": files, "verify": verify}),
            )
        };
        self.tasks.iter().map(fields).collect()
    }

    /// A test that landed without the code that it tests would leave the branch red.
    fn join_tests_to_their_code(&mut self) {
        let is_plain = |task: &DraftTask| task.each.is_none();
        let writes_tests = |task: &DraftTask| {
            is_plain(task) && !task.files.is_empty() && task.files.iter().all(|file| is_test(file))
        };
        loop {
            let users = |test: &DraftTask| -> Vec<_> {
                let is_user = |task: &&DraftTask| {
                    is_plain(task) && !writes_tests(task) && task.needs.contains(&test.id)
                };
                self.tasks
                    .iter()
                    .filter(is_user)
                    .map(|task| task.id.clone())
                    .collect()
            };
            let mut pairs = self
                .tasks
                .iter()
                .filter(|task| writes_tests(task))
                .map(|test| (test.id.clone(), users(test)));
            let Some((test, users)) = pairs.find(|(_, users)| !users.is_empty()) else {
                return;
            };
            self.join(&users[0], &test);
            users[1..]
                .iter()
                .for_each(|other| self.join(&users[0], other));
        }
    }

    fn join(&mut self, kept: &str, gone: &str) {
        let Some(other) = self.tasks.extract_if(.., |task| task.id == gone).next() else {
            return;
        };
        for task in &mut self.tasks {
            if task.id == kept {
                task.description = format!(
                    "{}\nAlso: {}. {}",
                    task.description,
                    other.title.trim_end_matches('.'),
                    other.description
                )
                .trim()
                .into();
                task.needs.extend(other.needs.clone());
                task.files.extend(
                    other
                        .files
                        .iter()
                        .filter(|file| !task.files.contains(file))
                        .cloned()
                        .collect::<Vec<_>>(),
                );
                if other.files.iter().any(|file| !is_test(file)) && other.verify != task.verify {
                    task.verify = format!("{}\n{}", task.verify, other.verify);
                }
            }
            task.needs
                .iter_mut()
                .filter(|need| *need == gone)
                .for_each(|need| *need = kept.into());
            task.needs.retain(|need| *need != task.id);
            task.needs.sort();
            task.needs.dedup();
        }
    }

    /// Each goal is planned alone, so a model gives many tasks the same id.
    fn avoid(&mut self, taken: &[String]) {
        let mut used: Vec<_> = taken
            .iter()
            .chain(self.tasks.iter().map(|task| &task.id))
            .cloned()
            .collect();
        let mut renamed = HashMap::new();
        for task in self.tasks.iter().filter(|task| taken.contains(&task.id)) {
            let id = free_id(&task.title, |id| used.iter().any(|used| used == id));
            used.push(id.clone());
            renamed.insert(task.id.clone(), id);
        }
        for id in self
            .tasks
            .iter_mut()
            .flat_map(|task| task.needs.iter_mut().chain([&mut task.id]))
        {
            *id = renamed.get(id).unwrap_or(id).clone();
        }
    }
}

impl DraftTask {
    /// A task that speaks of `{item}` is one for each file of its glob.
    fn spread(&mut self) {
        let is_chore = self.title.contains(ITEM) || self.verify.contains(ITEM);
        self.each
            .take_if(|glob| glob.trim().is_empty() || !is_chore);
        if let Some(glob) = self
            .files
            .iter_mut()
            .find(|file| is_chore && file.contains('*'))
        {
            self.each
                .get_or_insert(std::mem::replace(glob, ITEM.into()));
        }
    }

    fn mistakes(&self, setting: &Setting, all: &[Self]) -> Vec<String> {
        let Self { id, verify, .. } = self;
        let mut mistakes = Vec::new();
        if self.files.is_empty() {
            mistakes.push(format!("`{id}` has no file that it may change"));
        }
        let only_prints = verify.starts_with("echo ") && !verify.contains(['|', '&', ';']);
        if matches!(verify.trim(), "" | "true" | ":" | "exit 0") || only_prints {
            mistakes.push(format!(
                "`{id}` needs a `verify` that fails until it is done"
            ));
        }
        if self.each.is_none() && (self.title.contains(ITEM) || verify.contains(ITEM)) {
            mistakes.push(format!(
                "`{id}` speaks of {ITEM}, so its `files` must be one glob with a `*`"
            ));
        }
        let globs = self
            .files
            .iter()
            .chain(&self.each)
            .filter(|glob| !glob.contains('{'));
        mistakes.extend(
            globs
                .filter_map(|glob| self.unknown_path(glob, setting))
                .map(|why| format!("`{id}`: {why}")),
        );
        let is_known = |path: &str| {
            let mut planned = all
                .iter()
                .flat_map(|task| &task.files)
                .filter_map(|glob| Pattern::new(glob).ok());
            setting.paths.iter().any(|known| known.ends_with(path))
                || planned.any(|glob| glob.covers(path))
        };
        let words = verify
            .split([' ', '\n', '"', '\''])
            .filter_map(|word| word.trim_start_matches("./").split("::").next());
        let tests = words.filter(|word| is_test(word) && is_file_name(word) && !is_known(word));
        mistakes.extend(tests.map(|test| {
            format!("`{id}` runs {test}, which is not there; add it to the task's `files`, to have it written")
        }));
        mistakes
    }

    /// A new file is plausible in a folder that is there, as a test, or where the goal asks for it.
    fn unknown_path(&self, glob: &str, Setting { goal, paths, .. }: &Setting) -> Option<String> {
        let pattern = Pattern::new(glob).ok()?;
        if paths.iter().any(|path| pattern.covers(path))
            || (goal.contains(glob) && self.each.is_none())
        {
            return None;
        }
        let Some(path) = pattern.literal() else {
            return Some(format!("{glob} matches no file"));
        };
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let namesakes: Vec<_> = paths
            .iter()
            .filter(|known| known.rsplit('/').next() == Some(name))
            .collect();
        let has_folder = folder.is_empty()
            || paths
                .iter()
                .any(|known| known.starts_with(&format!("{folder}/")));
        let is_announced = [&self.title, &self.description]
            .iter()
            .any(|text| text.contains(path));
        match namesakes[..] {
            [namesake] if !is_announced || !has_folder => {
                Some(format!("there is no {path}; did you mean {namesake}?"))
            }
            _ if has_folder || is_announced || is_test(path) => None,
            _ => Some(format!(
                "there is no {path}, nor its folder; name a file that is there, or say in the description that it is new"
            )),
        }
    }
}

fn is_file_name(word: &str) -> bool {
    let has_extension = word.rsplit_once('.').is_some_and(|(_, end)| {
        (1..=4).contains(&end.len()) && end.chars().all(char::is_alphabetic)
    });
    has_extension && word.contains('/') && !word.contains(['*', '{', '$', '='])
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    fn finish(tasks: &[(&str, &[&str], &[&str], &str)]) -> Result<Value, String> {
        let task = |(id, needs, files, verify): &(_, _, _, _)| json!({"id": id, "title": "Do it", "description": "", "needs": needs, "files": files, "verify": verify});
        let draft: Draft =
            serde_json::from_value(json!({"tasks": tasks.iter().map(task).collect::<Vec<_>>()}))
                .unwrap();
        let paths = ["pkg/a.py".into(), "pkg/b.py".into()];
        draft
            .finish(&Setting {
                goal: "",
                paths: &paths,
                taken: &["old".into()],
            })
            .map(|tasks| json!(tasks))
    }

    #[test]
    fn a_new_test_and_its_fix_become_one_task_with_a_free_id() {
        let tasks = finish(&[
            ("spec", &[], &["tests/test_a.py"], "test -f tests/test_a.py"),
            ("old", &["spec"], &["pkg/a.py"], "pytest tests/test_a.py"),
            (
                "later",
                &["spec", "old"],
                &["tests/test_b.py"],
                "pytest tests/test_b.py",
            ),
        ]);
        let tasks = tasks.unwrap();
        assert_eq!(
            (&tasks[0]["id"], &tasks[0]["files"]),
            (&json!("do-it"), &json!(["pkg/a.py", "tests/test_a.py"]))
        );
        assert_eq!(
            (&tasks[0]["verify"], &tasks[1]["needs"]),
            (&json!("pytest tests/test_a.py"), &json!(["do-it"]))
        );
    }

    #[test]
    fn paths_must_be_there_and_an_item_makes_a_chore() {
        assert!(
            finish(&[("a", &[], &["src/a.py"], "make")])
                .unwrap_err()
                .contains("did you mean pkg/a.py")
        );
        assert!(
            finish(&[("a", &[], &["pkg/a.py"], "pytest tests/test_a.py::one")])
                .unwrap_err()
                .contains("not there")
        );
        let chore = &finish(&[("a", &[], &["pkg/*.py"], "lint {item}")]).unwrap()[0];
        assert_eq!(
            (&chore["each"], &chore["files"]),
            (&json!("pkg/*.py"), &json!(["{item}"]))
        );
    }
}
