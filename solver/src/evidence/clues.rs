//! Reads places and names out of a task's words, its commands and their output.

use regex::Regex;
use smallcode_protocol::output::LineKind;
use std::collections::HashSet;
use std::sync::LazyLock;

const MAX_CLUES: usize = 40;
const LONGEST_LINE: usize = 1000;

fn pattern(text: &str) -> Regex {
    // Classes of ASCII alone compile much faster.
    Regex::new(&text.replace(r"\w", "[0-9A-Za-z_]")).expect("the pattern is valid")
}

const PATH: &str = r"(?:\w|[./@+-])*\w\.[a-z]\w{0,5}";
static FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r#"({PATH})(?::\[?|", line |\(| line )([0-9]+)"#)));
static FILE: LazyLock<Regex> = LazyLock::new(|| pattern(PATH));
static CODE_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(`)?((?:\w|\$)+(?:(?:\.|::|#)(?:\w|\$)+)*)(\(|!\(|`)?"));
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"^(?:FAILED|ERROR) (\S+::\w+)",
        r"^(?:FAIL|ERROR): (\w+) \(",
        r"--- FAIL: (\w+)",
        r"^test (\S+) \.\.\. FAILED",
        r"^(?:not ok [0-9]+ -?|✖|✗|×|●|[0-9]+\)) (?:.* [›>] )?(.+?):?(?: \([0-9.]+ ?m?s\))?$",
        r"^\[ERROR\] +((?:\w|\.)+)(?::[0-9]+| --)",
        r"^(\w+ > \w+)(?:\(\))? FAILED",
    ];
    pattern(&forms.join("|"))
});
static SELECTED_TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"((?:\w|[./-])+(?:::\w+)+)|(?:-run|-k|unittest|cargo test)[ =]['"^(]*((?:\w|\.)+)|(?:-t|-g|--grep|--test-name-pattern)[ =]['"](.+?)['"]"#,
    )
});
static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?:has no attribute|cannot import name|export named|exported member|undefined reference to|declaration of function) ['`‘](\w+)",
        r"(\w+)'? is not (?:defined|a function)",
        r"undefined: (?:\w+\.)?(\w+)|has no field or method (\w+)",
        r"(?:cannot find function|no method named|no function or associated item named) `(\w+)",
        r"symbol: +method (\w+)",
    ];
    pattern(&forms.join("|"))
});

/// A line of a file, as some output names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub(super) path: String,
    pub(super) line: usize,
}

/// A name as it is written, such as `Purse.tithe` or `tests/a.py::Dues::test_year`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Mention {
    pub(super) path: Option<String>,
    pub(super) owner: Option<String>,
    pub(super) name: String,
}

impl Mention {
    fn new(written: &str) -> Self {
        if written.contains(' ') && !written.contains(" > ") {
            return Self { name: written.into(), ..Self::default() };
        }
        let file = written.split_once("::").filter(|(first, _)| first.contains('.'));
        let mut parts =
            file.map_or(written, |(_, rest)| rest).rsplit(['.', ':', '#', ' ', '>']).filter(|part| !part.is_empty());
        let name = parts.next().unwrap_or_default().into();
        Self { path: file.map(|(path, _)| path.into()), owner: parts.next().map(Into::into), name }
    }
}

fn distinct<T: Clone + Eq + std::hash::Hash>(all: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    all.filter(|one| seen.insert(one.clone())).take(MAX_CLUES).collect()
}

/// What the one group that matched holds, for each match.
fn captured<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    pattern.captures_iter(text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
}

fn short_lines(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter(|line| line.len() <= LONGEST_LINE).map(str::trim)
}

/// The places that are not those of passes or of other people's code. Those of warnings count only if there are no others.
pub(super) fn frames(output: &str) -> Vec<Frame> {
    let mut errors = Vec::new();
    let mut warnings = Vec::new();
    let mut in_warning = false;
    for line in short_lines(output) {
        in_warning = line.starts_with("warning") || (in_warning && !line.is_empty() && !line.starts_with("error"));
        let is_warning = in_warning || line.contains("Warning:") || line.contains(": warning");
        for (_, [path, number]) in FRAME.captures_iter(line).map(|found| found.extract()) {
            let path = path.strip_prefix("//").unwrap_or(path).trim_start_matches("./");
            let is_foreign =
                path.starts_with('/') || ["node_modules/", "site-packages/"].iter().any(|part| path.contains(part));
            if let (Ok(line), false) = (number.parse(), is_foreign || LineKind::of(line) == LineKind::Pass) {
                if is_warning { &mut warnings } else { &mut errors }.push(Frame { path: path.into(), line });
            }
        }
    }
    distinct(if errors.is_empty() { warnings } else { errors }.into_iter())
}

/// The tests that the output calls failed, and then those that the commands select.
pub(super) fn failing_tests(output: &str, commands: &str) -> Vec<Mention> {
    let reported = short_lines(output).flat_map(|line| captured(&TEST, line));
    distinct(reported.chain(captured(&SELECTED_TEST, commands)).map(Mention::new))
}

/// Words that may be files.
pub(super) fn paths(text: &str) -> Vec<String> {
    distinct(FILE.find_iter(text).map(|found| found.as_str().trim_start_matches("./").to_owned()))
}

/// Words that can only be code: quoted, called, dotted, or in snake or camel case.
pub(super) fn code_names(text: &str) -> Vec<Mention> {
    let mentions = CODE_NAME.captures_iter(text).filter_map(|found| {
        let written = found.get(2)?.as_str();
        let is_marked = found.get(1).is_some() || found.get(3).is_some();
        let is_compound = written.contains(['_', '.', ':', '#']) || written.chars().skip(1).any(char::is_uppercase);
        let is_file = smallcode_syntax::Language::of(written).is_some();
        ((is_marked || is_compound) && !is_file && written.starts_with(|c: char| !c.is_numeric()))
            .then(|| Mention::new(written))
    });
    distinct(mentions)
}

/// The names of which the output says that nothing has them.
pub(super) fn undefined_names(output: &str) -> Vec<String> {
    distinct(short_lines(output).flat_map(|line| captured(&UNDEFINED, line)).map(str::to_owned))
}

/// The words of a text or a name, in small letters and without a plural's `s`.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_small = false;
    for c in text.chars() {
        if c.is_uppercase() && after_small {
            spaced.push(' ');
        }
        after_small = c.is_lowercase();
        spaced.extend(c.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(word).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_toolchain_gives_its_frames() {
        for (output, path) in [
            ("  File \"pkg/a.py\", line 12, in f\n  File \"/usr/lib/b.py\", line 3", "pkg/a.py"),
            ("pkg/a.py:12: TypeError\npkg/b.py:9: DeprecationWarning: old", "pkg/a.py"),
            ("at f (file://src/a.mjs:12:3)\nat node_modules/x/b.js:1:1", "src/a.mjs"),
            ("src/a.ts(12,5): error TS2322", "src/a.ts"),
            ("    ./a_test.go:12: got 1", "a_test.go"),
            ("warning: unused\n --> src/b.rs:3:1\n\nerror[E0308]: types\n --> src/a.rs:12:9", "src/a.rs"),
            ("\tat org.x.A.f(A.java:12)", "A.java"),
        ] {
            assert_eq!(frames(output), [Frame { path: path.into(), line: 12 }], "{output}");
        }
    }

    #[test]
    fn each_runner_gives_its_failing_test() {
        for (output, commands, name) in [
            ("FAILED t/a.py::Dues::test_year[3] - assert", "", "test_year"),
            ("FAIL: test_year (a.Dues.test_year)", "", "test_year"),
            ("    --- FAIL: TestYear/leap (0.00s)", "", "TestYear"),
            ("test a::tests::year ... FAILED", "", "year"),
            ("✖ a leap year (1.5ms)", "", "a leap year"),
            ("  ● dues › a leap year", "", "a leap year"),
            ("[ERROR]   DuesTest.year:12 expected", "", "year"),
            ("", "pytest -q t/a.py::test_year", "test_year"),
            ("", "go test -run '^TestYear$' .", "TestYear"),
        ] {
            assert_eq!(failing_tests(output, commands)[0].name, name);
        }
    }

    #[test]
    fn only_words_that_look_like_code_are_names() {
        let names = code_names("Make Purse.tithe, `total` and roundDown() in money.py agree, as 2.5 does");
        let names: Vec<_> = names.iter().map(|found| (found.owner.as_deref(), found.name.as_str())).collect();
        assert_eq!(names, [(Some("Purse"), "tithe"), (None, "total"), (None, "roundDown")]);
    }
}
