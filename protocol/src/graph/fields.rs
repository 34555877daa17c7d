//! Reads single fields as people type them, and collects the mistakes.

use super::placeholders::has_placeholder;
use super::{HiddenCheck, ItemSource, Mistake, Task};
use crate::doubt::{DoubtKind, DoubtPolicy};
use crate::pattern::Pattern;
use crate::small::Status;
use crate::wording::did_you_mean;
use crate::yaml::Node;
use smallcode_bash::Script;
use std::{sync::Arc, time::Duration};

/// Linux takes an argument of 128 KiB at most.
const MAX_COMMAND_BYTES: usize = 100 << 10;
pub(super) const TASK_FIELDS: &[&str] = &[
    "id",
    "title",
    "description",
    "steps",
    "acceptance",
    "dependencies",
    "depends_on",
    "needs",
    "each",
    "mend",
    "cover",
    "autofix",
    "if_green",
    "files",
    "protect",
    "read",
    "verify",
    "hidden",
    "fix",
    "doubts",
    "expect",
    "run",
    "model",
    "tier",
    "skill",
    "exclusive",
    "race",
    "attempts",
    "timeout",
    "recheck",
    "status",
];
const LONGEST_TIMEOUT: Duration = Duration::from_secs(7 * 24 * 3600);

/// The mistakes and warnings in a graph so far.
#[derive(Default)]
pub(super) struct Reader {
    pub(super) mistakes: Vec<Mistake>,
    pub(super) warnings: Vec<Mistake>,
    /// SMALL lets a plan's tasks hold any key and any status.
    pub(super) is_plan: bool,
}

impl Reader {
    pub(super) fn wrong(&mut self, node: &Node, message: impl Into<String>) {
        self.mistakes.push(Mistake {
            line: node.line,
            message: message.into(),
        });
    }

    fn unknown(&mut self, node: &Node, message: String) {
        let list = if self.is_plan {
            &mut self.warnings
        } else {
            &mut self.mistakes
        };
        list.push(Mistake {
            line: node.line,
            message,
        });
    }

    /// The known fields that have a value, under their proper names.
    pub(super) fn fields<'a>(
        &mut self,
        node: &'a Node,
        what: &str,
        known: &[&'static str],
    ) -> Vec<(&'static str, &'a Node)> {
        let Some(pairs) = node.pairs() else {
            self.wrong(
                node,
                format!(
                    "{what} must be a mapping of fields, such as `{}: ...`",
                    known[0]
                ),
            );
            return Vec::new();
        };
        let bare = |name: &str| name.trim().to_lowercase().replace(['-', '_', ' '], "");
        let mut fields: Vec<(&str, &Node)> = Vec::new();
        for (key, value) in pairs {
            let typed = key.text().unwrap_or_default();
            let proper = known
                .iter()
                .find(|name| **name == typed)
                .or_else(|| known.iter().find(|name| bare(name) == bare(typed)));
            let proper = proper.map(|name| {
                if matches!(*name, "depends_on" | "needs") {
                    "dependencies"
                } else {
                    name
                }
            });
            match proper {
                _ if typed.to_lowercase().starts_with("x-") => {}
                Some(_) if value.is_null() => {}
                // A task's own keys come before those of `<<`, so the first one wins.
                Some(name) if fields.iter().any(|(taken, first)| *taken == name && first.line > value.line) => {}
                Some(name) if fields.iter().any(|(taken, _)| *taken == name) => {
                    self.wrong(key, format!("`{typed}` gives `{name}` a second time; keep one"));
                }
                Some(name) => fields.push((name, value)),
                None => match did_you_mean(typed, known.iter().copied()) {
                    hint if !hint.is_empty() => self.unknown(key, format!("{what} has no field `{typed}`{hint}")),
                    _ if self.is_plan => {}
                    _ => self.wrong(
                        key,
                        format!(
                            "{what} has no field `{typed}`; use one of {}, or `x-{typed}` for your own",
                            known.join(", ")
                        ),
                    ),
                },
            }
        }
        fields
    }

    pub(super) fn text(&mut self, name: &str, node: &Node) -> Option<String> {
        if node.text().is_none() {
            self.wrong(
                node,
                format!(
                    "`{name}` must be text; quote it if it holds `: ` or starts with a bracket"
                ),
            );
        }
        node.text()
            .map(|text| text.trim().to_owned())
            .filter(|text| !text.is_empty())
    }

    /// A list, or one value in place of a list.
    pub(super) fn list(&mut self, name: &str, node: &Node) -> Vec<String> {
        let texts = one_or_many(node).filter_map(|item| self.text(name, item));
        let mut list: Vec<_> = texts.collect();
        // A graph may have several lists of one text for each of many thousands of tasks.
        list.shrink_to_fit();
        list
    }

    pub(super) fn commands(&mut self, name: &str, node: &Node) -> Vec<String> {
        // Unquoted, `[ -f x ]` is a list that holds `-f x`.
        if node.is_flow()
            && node.items().is_some_and(|items| {
                items
                    .iter()
                    .any(|item| item.text().is_some_and(|text| text.starts_with('-')))
            })
        {
            self.wrong(
                node,
                format!("YAML reads this `{name}` as a list; put the whole command in quotes"),
            );
        }
        let commands = self.list(name, node);
        if commands
            .iter()
            .any(|command| command.len() > MAX_COMMAND_BYTES)
        {
            self.wrong(
                node,
                format!("a command in `{name}` is over the limit of 100 KiB; put it in a script"),
            );
        }
        commands
    }

    /// Commands whose failure must not go unnoticed.
    pub(super) fn checks(&mut self, name: &str, node: &Node) -> Vec<String> {
        for item in one_or_many(node) {
            // Most commands negate nothing, and a graph may have many thousands.
            let script = item
                .text()
                .filter(|text| text.contains('!'))
                .map(Script::parse);
            if let Some((line, negated)) = script.as_ref().and_then(Script::ignored_negation) {
                let message = format!(
                    "`bash -e` ignores a failure of `{negated}` when more follows it; add `|| exit 1` to it, or make `{name}` a list"
                );
                let is_block = item.text().is_some_and(|text| text.ends_with('\n'));
                self.mistakes.push(Mistake {
                    line: item.line + if is_block { line + 1 } else { 0 },
                    message,
                });
            }
        }
        self.commands(name, node)
    }

    /// Which of two words the value is.
    pub(super) fn is_second_of(
        &mut self,
        name: &str,
        node: &Node,
        [first, second]: [&str; 2],
    ) -> bool {
        let is = |word: &str| {
            node.text()
                .is_some_and(|text| text.trim().eq_ignore_ascii_case(word))
        };
        if !is(first) && !is(second) {
            self.wrong(node, format!("`{name}` must be `{first}` or `{second}`"));
        }
        is(second)
    }

    fn doubt_policy(&mut self, node: &Node) -> DoubtPolicy {
        match node
            .text()
            .map(|text| text.trim().to_lowercase())
            .as_deref()
        {
            Some("refuse") => return DoubtPolicy::Refuse,
            Some("mark") => return DoubtPolicy::Mark,
            Some("hold") => {}
            _ => self.wrong(node, "`doubts` must be `hold`, `refuse` or `mark`"),
        }
        DoubtPolicy::Hold
    }

    /// No doubt has a comma in its name, so `a, b` is a list too.
    fn doubt_kinds(&mut self, node: &Node) -> Vec<DoubtKind> {
        let mut kinds = Vec::new();
        for typed in self
            .list("expect", node)
            .iter()
            .flat_map(|typed| typed.split(','))
        {
            match DoubtKind::parse(typed) {
                Ok(kind) => kinds.push(kind),
                Err(why) => self.wrong(node, why),
            }
        }
        kinds
    }

    /// A mapping, or only its commands.
    fn hidden(&mut self, node: &Node) -> HiddenCheck {
        let mut hidden = HiddenCheck::default();
        let fields = if node.pairs().is_some() {
            self.fields(node, "`hidden`", &["run", "files"])
        } else {
            vec![("run", node)]
        };
        for (name, node) in fields {
            match name {
                "run" => hidden.run = self.checks(name, node),
                _ => hidden.files = self.globs(name, node),
            }
        }
        if hidden.run.is_empty() {
            self.wrong(node, "`hidden` needs a command under `run`");
        }
        hidden
    }

    fn item_source(&mut self, node: &Node) -> Option<ItemSource> {
        if self.is_plan {
            self.unknown(
                node,
                "`each` has no effect in a SMALL plan; move the tasks to tasks.yml".into(),
            );
            return None;
        }
        if node.pairs().is_some() {
            let fields = self.fields(node, "`each`", &["run"]);
            let commands: Vec<_> = fields
                .into_iter()
                .flat_map(|(name, node)| self.commands(name, node))
                .collect();
            if commands.is_empty() {
                self.wrong(
                    node,
                    "`each` needs a glob, a list, or a command under `run`",
                );
            }
            return Some(ItemSource::Commands(commands));
        }
        let Some(items) = node.items() else {
            return self.globs("each", node).pop().map(ItemSource::Glob);
        };
        for glob in items
            .iter()
            .filter(|item| item.text().is_some_and(|text| text.contains('*')))
        {
            self.globs("each", glob);
        }
        Some(ItemSource::List(self.list("each", node)))
    }

    fn checker(&mut self, node: &Node) -> Option<String> {
        if self.is_plan {
            self.unknown(
                node,
                "`mend` has no effect in a SMALL plan; move the tasks to tasks.yml".into(),
            );
            return None;
        }
        let mut commands = self.commands("mend", node);
        if commands.len() != 1 {
            self.wrong(node, "`mend` takes one command, such as `ruff check src`; give each checker a task of its own");
        } else if has_placeholder(&commands[0]) {
            self.wrong(node, "`mend` runs once for all files, so it takes no `{item}`; name the folder, and narrow it with `files`");
        }
        commands.pop()
    }

    /// A task with `mend` is a chore, and needs no title.
    pub(super) fn settle_mend(&mut self, node: &Node, task: &mut Task) {
        let Some(checker) = &task.mend else {
            if !task.autofix.is_empty() {
                self.wrong(node, "`autofix` needs `mend`; for a command that runs after a model's change, use `fix`");
            }
            return;
        };
        if task.each.is_some() || !task.run.is_empty() {
            self.wrong(node, "a task with `mend` finds its own files and fixes, so it takes no `each` and no `run`");
        }
        if task.title.is_empty() {
            task.title = "Mend the diagnostics".into();
        }
        task.each = Some(Arc::new(ItemSource::Diagnostics(checker.clone())));
    }

    /// So is a task with `cover`.
    pub(super) fn settle_cover(&mut self, node: &Node, task: &mut Task) {
        if task.cover.is_empty() {
            return;
        }
        if task.each.is_some() || !task.run.is_empty() || !task.verify.is_empty() {
            self.wrong(node, "a task with `cover` finds its own files, and the graph's `check` runs its tests, so it takes no `each`, `mend`, `run` or `verify`");
        }
        if task.title.is_empty() {
            task.title = "Add tests".into();
        }
        task.each = Some(Arc::new(ItemSource::Sources(task.cover.clone())));
    }

    pub(super) fn globs(&mut self, name: &str, node: &Node) -> Vec<String> {
        for item in one_or_many(node) {
            match item.text().map(|text| (text, Pattern::new(text))) {
                Some((_, Err(why))) => self.wrong(item, why),
                Some((text, _)) if text.contains(", ") && !text.contains('{') => {
                    self.wrong(
                        item,
                        format!("`{text}` would be one path; write a list: `[{text}]`"),
                    );
                }
                _ => {}
            }
        }
        self.list(name, node)
            .into_iter()
            .map(|glob| glob.replace('\\', "/"))
            .collect()
    }

    pub(super) fn flag(&mut self, name: &str, node: &Node) -> Option<bool> {
        let flag = node.text().and_then(crate::typed::parse_flag);
        if flag.is_none() {
            self.wrong(node, format!("`{name}` must be true or false"));
        }
        flag
    }

    fn count(&mut self, name: &str, node: &Node, most: u32) -> Option<u32> {
        let count = node
            .text()
            .and_then(|text| text.trim().trim_end_matches(".0").parse().ok())
            .filter(|n| (1..=most).contains(n));
        if count.is_none() {
            self.wrong(
                node,
                format!("`{name}` must be a whole number from 1 to {most}"),
            );
        }
        count
    }

    fn duration(&mut self, node: &Node) -> Option<Duration> {
        let duration = node
            .text()
            .and_then(crate::typed::parse_duration)
            .filter(|d| !d.is_zero() && *d <= LONGEST_TIMEOUT);
        if duration.is_none() {
            self.wrong(
                node,
                "`timeout` must be a duration of up to 7 days, such as 90s, 20m or 1h",
            );
        }
        duration
    }

    /// Sets the mapping's fields on a task that already holds the defaults.
    pub(super) fn task(&mut self, fields: &[(&str, &Node)], task: &mut Task) {
        let given = |name| fields.iter().find(|field| field.0 == name);
        match (given("model"), given("tier")) {
            (Some(_), Some((_, tier))) => self.wrong(tier, "give `model` or `tier`, not both"),
            (None, None) => {}
            _ => (task.model, task.tier) = (None, None),
        }
        for &(name, node) in fields {
            match name {
                "id" => task.id = self.text(name, node).unwrap_or_default(),
                "title" => task.title = self.text(name, node).unwrap_or_default(),
                "description" => task.description = self.text(name, node),
                "steps" => task.steps = self.list(name, node),
                "acceptance" => task.acceptance = self.list(name, node),
                "dependencies" => task.dependencies = self.list(name, node),
                "files" => task.files = Some(self.globs(name, node)),
                "each" => task.each = self.item_source(node).map(Arc::new),
                "mend" => task.mend = self.checker(node),
                "cover" => task.cover = self.globs("cover", node),
                "autofix" => task.autofix = self.commands(name, node),
                "if_green" => {
                    task.skips_if_green = Some(self.is_second_of(name, node, ["run", "skip"]))
                }
                "read" => task.read = self.globs(name, node),
                "fix" => task.fix = self.commands(name, node),
                "hidden" => task.hidden = Some(self.hidden(node)),
                "doubts" => task.doubts = self.doubt_policy(node),
                "expect" => task.expect = self.doubt_kinds(node),
                "protect" => task.protect = self.globs(name, node),
                "verify" => task.verify = self.checks(name, node),
                "run" => task.run = self.commands(name, node),
                "model" => task.model = self.text(name, node),
                "tier" => task.tier = self.text(name, node),
                "skill" => task.skill = self.text(name, node).map(|skill| skill.to_lowercase()),
                "exclusive" => task.exclusive = self.list(name, node),
                "race" => task.race = self.count(name, node, 64),
                "attempts" => task.attempts = self.count(name, node, 1000).unwrap_or(task.attempts),
                "timeout" => task.timeout = self.duration(node).unwrap_or(task.timeout),
                "recheck" => task.recheck = self.flag(name, node).unwrap_or(task.recheck),
                _ => match node.text().and_then(Status::parse) {
                    Some(status) => task.status = status,
                    None => self.unknown(
                        node,
                        format!("`status` must be one of {}", Status::NAMES.join(", ")),
                    ),
                },
            }
        }
    }
}

pub(super) fn one_or_many(node: &Node) -> impl Iterator<Item = &Node> {
    node.items()
        .unwrap_or(std::slice::from_ref(node))
        .iter()
        .filter(|item| !item.is_null())
}
