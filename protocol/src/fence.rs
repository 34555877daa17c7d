//! Which paths a task may change.

#[doc(hidden)]
pub use crate::released::{configures_tests, is_test};

use crate::{graph::Task, small::ProjectRules};
use globset::{GlobBuilder, GlobMatcher};

const MAX_PATTERN_BYTES: usize = 4096;
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A glob over paths from the repository's root. A folder covers its contents.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    glob: Option<GlobMatcher>,
}

impl Pattern {
    pub fn new(typed: &str) -> Result<Self, String> {
        let text = typed.trim().replace('\\', "/");
        if text.len() > MAX_PATTERN_BYTES {
            return Err(format!(
                "a path or glob may have {MAX_PATTERN_BYTES} bytes, and this has {}; split it",
                text.len()
            ));
        }
        if text.starts_with(['/', '~'])
            || text.get(1..3) == Some(":/")
            || text.split(['/', ',', '{', '}']).any(|part| part == "..")
        {
            return Err(format!("`{typed}` leaves the repository; give a path from its root"));
        }
        if text.is_empty() || text.starts_with('!') {
            return Err(format!("`{typed}` is not a path or a glob; to keep files out, list them under `protect`"));
        }
        let text = text.split('/').filter(|part| !part.is_empty() && *part != ".").collect::<Vec<_>>().join("/");
        let text = if text.is_empty() { "**".to_owned() } else { text };
        if let Some(path) = unescaped(&text) {
            return Ok(Self { glob: None, text: path });
        }
        let glob = GlobBuilder::new(&text).literal_separator(true).build();
        let glob = glob.map_err(|error| format!("`{typed}` is not a glob: {}", error.kind()))?;
        Ok(Self { glob: Some(glob.compile_matcher()), text })
    }

    /// The path, when the pattern has no wildcard.
    pub fn literal(&self) -> Option<&str> {
        self.glob.is_none().then_some(&self.text)
    }

    pub fn covers(&self, path: &str) -> bool {
        // Comparing the text too lets `app/[id]/page.tsx` mean itself.
        let is = |path: &str| path == self.text || self.glob.as_ref().is_some_and(|glob| glob.is_match(path));
        is(path) || path.match_indices('/').any(|(at, _)| is(&path[..at]))
    }

    /// Whether some path might match both. It errs towards yes.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self.literal(), other.literal()) {
            (Some(ours), Some(theirs)) => self.covers(theirs) || other.covers(ours),
            (Some(path), None) => {
                let may_be_folder = !path.rsplit('/').next().is_some_and(|name| name.contains('.'));
                let reaches = other.text.contains("**") && path.starts_with(other.head());
                other.covers(path) || other.head().starts_with(&format!("{path}/")) || (may_be_folder && reaches)
            }
            (None, Some(_)) => other.overlaps(self),
            (None, None) => {
                (self.head().starts_with(other.head()) || other.head().starts_with(self.head()))
                    && (self.tail().ends_with(other.tail()) || other.tail().ends_with(self.tail()))
            }
        }
    }

    fn head(&self) -> &str {
        self.text.split(WILDCARDS).next().unwrap_or_default()
    }

    fn tail(&self) -> &str {
        self.text.rsplit(['*', '?', ']', '}']).next().unwrap_or_default()
    }
}

/// The one path that a glob stands for, if each of its wildcards is escaped, as in `app/[[]id]/page.tsx`.
fn unescaped(mut glob: &str) -> Option<String> {
    let mut path = String::new();
    while let Some(at) = glob.find(WILDCARDS) {
        let &[b'[', escaped @ (b'*' | b'?' | b'[' | b'{' | b'}'), b']', ..] = &glob.as_bytes()[at..] else {
            return None;
        };
        path.push_str(&glob[..at]);
        path.push(escaped.into());
        glob = &glob[at + 3..];
    }
    Some(path + glob)
}

pub fn patterns(typed: &[String]) -> Result<Vec<Pattern>, String> {
    typed.iter().map(|text| Pattern::new(text)).collect()
}

/// Patterns that forbid are read broadly: in any letter case and, like `*.snap`, at any depth.
fn forbidding(typed: &[String]) -> Result<Vec<Pattern>, String> {
    let anywhere = |text: &str| if text.contains('*') && !text.contains('/') { "**/" } else { "" };
    typed.iter().map(|text| Pattern::new(&format!("{}{}", anywhere(text), text.to_lowercase()))).collect()
}

/// The limits on one task's changes.
#[derive(Debug)]
pub struct Fence {
    files: Option<Vec<Pattern>>,
    protect: Vec<Pattern>,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
    graph: String,
}

impl Fence {
    /// `graph` is the graph file's path from the root.
    pub fn new(task: &Task, mandate: &ProjectRules, graph: &str) -> Result<Self, String> {
        Ok(Self {
            files: task.files.as_deref().map(patterns).transpose()?,
            protect: forbidding(&task.protect)?,
            include: patterns(&mandate.include)?,
            exclude: forbidding(&mandate.exclude)?,
            graph: graph.to_lowercase(),
        })
    }

    /// Whether the path lies under the task's `protect`.
    pub fn protects(&self, path: &str) -> bool {
        self.protect.iter().any(|pattern| pattern.covers(&path.to_lowercase()))
    }

    /// Why a change to the path cannot land, if it cannot.
    pub fn objection(&self, path: &str, existed: bool) -> Option<&'static str> {
        let any = |patterns: &[Pattern], path: &str| patterns.iter().any(|pattern| pattern.covers(path));
        let lower = path.to_lowercase();
        if lower.starts_with(".small") || lower == "smallcode.marrow" || lower == self.graph {
            Some("belongs to the orchestrator")
        } else if lower == ".env" && !self.files.iter().flatten().any(|file| file.literal() == Some(path)) {
            Some("holds the orchestrator's settings, and the task's `files` do not name it")
        } else if existed && self.protects(path) {
            Some("is protected")
        } else if self.files.as_ref().is_some_and(|files| !any(files, path)) {
            Some("is not among the task's files")
        } else if any(&self.exclude, &lower) || !(self.include.is_empty() || any(&self.include, path)) {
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
            assert_eq!((a.overlaps(&b), b.overlaps(&a)), (expected, expected), "{one} and {other}");
        }
    }

    #[test]
    fn each_fence_objects() {
        let task = Task { protect: vec!["*.snap".into()], ..Task::default() };
        let mandate = ProjectRules { exclude: vec!["vendor/".into()], ..ProjectRules::default() };
        let fence = Fence::new(&task, &mandate, "plans/tasks.yml").unwrap();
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
        assert_eq!((fence.objection("a/new.snap", false), fence.objection("vendored.rs", true)), (None, None));
    }
}
