//! Which paths a task may change.

use crate::pattern::{Pattern, patterns};
use crate::{graph::Task, small::ProjectRules};

/// Patterns that forbid are read broadly: in any letter case and, like `*.snap`, at any depth.
fn forbidding(typed: &[String]) -> Result<Vec<Pattern>, String> {
    let anywhere = |text: &str| {
        if text.contains('*') && !text.contains('/') {
            "**/"
        } else {
            ""
        }
    };
    typed
        .iter()
        .map(|text| Pattern::new(&format!("{}{}", anywhere(text), text.to_lowercase())))
        .collect()
}

/// The limits on one task's changes.
#[derive(Clone, Debug)]
pub struct Fence {
    files: Option<Vec<Pattern>>,
    protect: Vec<Pattern>,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
    graph: String,
}

impl Fence {
    /// `graph` is the graph file's path from the root.
    pub fn new(task: &Task, rules: &ProjectRules, graph: &str) -> Result<Self, String> {
        Ok(Self {
            files: task.files.as_deref().map(patterns).transpose()?,
            protect: forbidding(&task.protect)?,
            include: patterns(&rules.include)?,
            exclude: forbidding(&rules.exclude)?,
            graph: graph.to_lowercase(),
        })
    }

    /// Whether the path lies under the task's `protect`.
    pub fn protects(&self, path: &str) -> bool {
        self.protect
            .iter()
            .any(|pattern| pattern.covers(&path.to_lowercase()))
    }

    /// The same fence, less the task's `files`.
    pub fn without_files(&self) -> Self {
        Self {
            files: None,
            ..self.clone()
        }
    }

    /// Why a change to the path cannot land, if it cannot.
    pub fn objection(&self, path: &str, existed: bool) -> Option<&'static str> {
        let any =
            |patterns: &[Pattern], path: &str| patterns.iter().any(|pattern| pattern.covers(path));
        let lower = path.to_lowercase();
        if lower.starts_with(".small") || lower == "smallcode.marrow" || lower == self.graph {
            Some("belongs to the orchestrator")
        } else if lower == ".env"
            && !self
                .files
                .iter()
                .flatten()
                .any(|file| file.literal() == Some(path))
        {
            Some("holds the orchestrator's settings, and the task's `files` do not name it")
        } else if existed && self.protects(path) {
            Some("is protected")
        } else if self.files.as_ref().is_some_and(|files| !any(files, path)) {
            Some("is not among the task's files")
        } else if any(&self.exclude, &lower)
            || !(self.include.is_empty() || any(&self.include, path))
        {
            Some("is outside the intent's scope")
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlap_is_symmetric_and_errs_towards_yes() {
        let cases = [
            ("src/**", "src/log", true),
            ("src/", "src/a/b.rs", true),
            ("src", "src/*.rs", true),
            ("docs", "**/*.md", true),
            ("src/a.rs", "src/ab.rs", false),
            ("src/*.rs", "src/*.py", false),
            ("src/**", "docs/**", false),
            ("a.py", "**/*.md", false),
            ("app/[[]id]/page.tsx", "app/[[]name]/page.tsx", false),
            ("app/[[]id]/page.tsx", "app/*/page.tsx", true),
        ];
        for (one, other, expected) in cases {
            let (a, b) = (Pattern::new(one).unwrap(), Pattern::new(other).unwrap());
            assert_eq!(
                (a.overlaps(&b), b.overlaps(&a)),
                (expected, expected),
                "{one} and {other}"
            );
        }
    }

    #[test]
    fn each_fence_objects() {
        let task = Task {
            protect: vec!["*.snap".into()],
            ..Task::default()
        };
        let rules = ProjectRules {
            exclude: vec!["vendor/".into()],
            ..ProjectRules::default()
        };
        let fence = Fence::new(&task, &rules, "plans/tasks.yml").unwrap();
        for path in [
            ".small/plan.small.yml",
            ".Smallcode/x",
            "plans/tasks.yml",
            "smallcode.marrow",
            ".env",
            "vendor/a",
            "a/b.SNAP",
        ] {
            assert!(fence.objection(path, true).is_some(), "{path}");
        }
        assert_eq!(
            (
                fence.objection("a/new.snap", false),
                fence.objection("vendored.rs", true)
            ),
            (None, None)
        );
    }
}
