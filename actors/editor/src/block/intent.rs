//! What a task, or a reply's own words, plainly say should go.

use regex::Regex;
use smallcode_protocol::words::mentions;
use std::sync::LazyLock;

const KINDS: &str = "functions?|methods?|class(?:es)?|helpers?|constants?|structs?|types?";
const FILLERS: &str = "the|its|old|unused|dead|deprecated|obsolete|now|private";
/// As in "from the body of main".
const PLACE_WORDS: usize = 4;
const NAME: &str = r"`?[\w.:]*\w(?:\(\))?`?";

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static REMOVAL: LazyLock<Regex> = LazyLock::new(|| {
    let verb = r"(?<negation>(?:not|never|n't) )?\b(?:remove[sd]?|delete[sd]?|drop(?:s|ped)?):?";
    let names = format!(r"(?<names>{NAME}(?:(?:, and |, | and ){NAME})*)");
    pattern(&format!(
        r"(?im){verb}(?: (?:{FILLERS}))*(?<before> (?:{KINDS}))? {names}(?<after> (?:{KINDS}))?(?<next>'s| \w+)?"
    ))
});
static RENAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?i)\brename[sd]?(?: (?:{FILLERS}|{KINDS}))* ({NAME})(?: (?:{KINDS}))? (?:to|as) ({NAME})"
    ))
});
static ABOUT_NOTES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(doc|docs|docstrings?|comments?|javadoc|jsdoc|documentation)\b")
});
static DROPPING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(remove|delete|drop|strip|replace|stop)\b[^.\n]*"));

fn bare(name: &str) -> &str {
    name.trim_matches(['`', '(', ')'])
        .rsplit(['.', ':'])
        .next()
        .unwrap_or_default()
}

/// What may be dropped from a file.
pub(super) struct Intent<'a> {
    task: &'a str,
    pub(super) removed: Vec<&'a str>,
    /// Each old name with its new one.
    pub(super) renamed: Vec<(&'a str, &'a str)>,
    /// The task is about comments, so that the reply's replace the file's.
    pub(super) edits_notes: bool,
    /// The task's clauses that tell to take something away.
    dropping: Vec<&'a str>,
}

impl<'a> Intent<'a> {
    pub(super) fn new(task: &'a str, reply: &'a str, is_function: impl Fn(&str) -> bool) -> Self {
        let mut removed = Vec::new();
        let mut renamed = Vec::new();
        for text in [task, reply] {
            for found in REMOVAL
                .captures_iter(text)
                .filter(|found| found.name("negation").is_none())
            {
                let has_kind = found.name("before").is_some() || found.name("after").is_some();
                let next = found.name("next").map_or("", |next| next.as_str().trim());
                // "Remove `parse` calls" is about something else.
                let is_object = [
                    "", "from", "in", "as", "since", "because", "which", "and", "entirely",
                ]
                .contains(&next);
                // So is "Remove `parse` from main()".
                let rest = text[found.get_match().end()..].split_whitespace();
                let mut place = rest
                    .take(PLACE_WORDS)
                    .take_while(|word| *word != "and")
                    .map(|word| bare(word.trim_end_matches(['.', ',', ';'])));
                if matches!(next, "from" | "in") && place.any(&is_function) {
                    continue;
                }
                let mut names = found
                    .name("names")
                    .map_or("", |names| names.as_str())
                    .split([' ', ',']);
                if !is_object {
                    names.next_back();
                }
                let is_code = |name: &&str| {
                    has_kind
                        || name.contains(['`', '_', '(', '.'])
                        || name.contains(char::is_uppercase)
                };
                removed.extend(
                    names
                        .filter(|name| !name.is_empty())
                        .filter(is_code)
                        .map(bare),
                );
            }
            renamed.extend(
                RENAME
                    .captures_iter(text)
                    .map(|found| found.extract().1)
                    .map(|[old, new]| (bare(old), bare(new))),
            );
        }
        let dropping = DROPPING
            .find_iter(task)
            .map(|clause| clause.as_str())
            .collect();
        Self {
            task,
            removed,
            renamed,
            edits_notes: ABOUT_NOTES.is_match(task),
            dropping,
        }
    }

    pub(super) fn drops_notes(&self) -> bool {
        self.dropping
            .iter()
            .any(|clause| ABOUT_NOTES.is_match(clause))
    }

    /// Whether the task tells to take away something that is called this, such as an attribute.
    pub(super) fn drops(&self, word: &str) -> bool {
        self.dropping.iter().any(|clause| mentions(clause, word))
    }

    /// Whether the task has this very name in it.
    pub(super) fn names(&self, name: &str) -> bool {
        mentions(self.task, name)
    }

    /// Whether it has the member behind its owner, as in `Writer.close`.
    pub(super) fn names_member(&self, owner: &str, name: &str) -> bool {
        [".", "::", "#"]
            .iter()
            .any(|sign| self.names(&format!("{owner}{sign}{name}")))
    }

    pub(super) fn lets_go(&self, name: &str) -> bool {
        self.removed.contains(&name) || self.renamed.iter().any(|(old, _)| *old == name)
    }
}
