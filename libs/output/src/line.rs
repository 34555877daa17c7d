//! What one line of output says about a failure.

use regex::Regex;
use std::sync::LazyLock;

pub(crate) const LONGEST_LINE: usize = 300;

static PASS: LazyLock<Regex> = LazyLock::new(|| {
    let starts = r"^\s*(=== (RUN|PAUSE|CONT|NAME)|--- (PASS|SKIP)|PASS\b|ok\s|✔|✓|√|# Subtest|Compiling |Downloaded )";
    Regex::new(&format!(r"{starts}|\.\.\. ok$|\bPASSED\b")).expect("the pattern is valid")
});
static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
    let causes = [
        r"^(E|>) {2,}\S",
        r"(?i)^\s*(fatal|panic|error)(\[\w+\]| \w+)?:",
        r"(?i): (fatal )?error\b",
        r"\w(Error|Exception)( \[\w+\])?(:|$)",
        r"panicked at|[Aa]ssertion.* failed|^\[The sandbox",
        r"^\[ERROR\] .*\w",
        r"^\s*\S+\.go:\d+(:\d+)?: ",
        r"^\s*(left|right|[Ee]xpected|[Aa]ctual|Received)\s*:",
    ];
    Regex::new(&causes.join("|")).expect("the pattern is valid")
});
/// What Maven adds to every failure.
static ADVICE: LazyLock<Regex> = LazyLock::new(|| {
    let advice = r"^\[ERROR\] +(\[Help|-> \[Help|To see the full|Re-run Maven|For more information|Please refer|Failures:|Errors:)";
    Regex::new(advice).expect("the pattern is valid")
});
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(FAIL(ED|URE)?|ERROR|[Ff]ailed|failing|Traceback)\b|^\s*(not ok|✖|✗|×|●|\d+\) )|^_{3,} .* _{3,}$")
        .expect("the pattern is valid")
});

/// What a line of output says about a failure, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LineKind {
    /// What went wrong: an error, an assertion, a value.
    Cause,
    /// That something did, such as a test's name.
    Failure,
    Other,
    /// Something that went well.
    Pass,
}

impl LineKind {
    pub fn of(line: &str) -> Self {
        let line = &line[..line.floor_char_boundary(LONGEST_LINE)];
        if PASS.is_match(line) {
            Self::Pass
        } else if ADVICE.is_match(line) {
            Self::Other
        } else if CAUSE.is_match(line) {
            Self::Cause
        } else if FAILURE.is_match(line) && !line.contains(" 0 failed") {
            Self::Failure
        } else {
            Self::Other
        }
    }
}

/// Classes of ASCII alone compile much faster.
pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace(r"\w", "[0-9A-Za-z_]")).expect("the pattern is valid")
}

/// Without those that hold data, and no message.
pub(crate) fn short_lines(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter(|line| line.len() <= 1000)
}
