use super::*;
use crate::finding::findings;
use smallcode_output::Diagnostic;

const FILE: &str = "import os\r\ndef f(a):\r\n    if a:\r\n        if a.b:\r\n            print('two words', 3)  # why\r\n";

/// What is asked for, and the file with `code` in its place.
fn rewritten(line: usize, message: &str, code: &str) -> (String, Result<String, String>) {
    let source = Source::parse(
        smallcode_languages::language_of("a.py").unwrap(),
        FILE.into(),
    );
    let found = findings(&[Diagnostic::new("a.py", line, "R", message)], FILE);
    let snippet = Snippet::new(&found[0], FILE, source.as_ref(), Reach::Narrow);
    (
        snippet.text(),
        snippet.fix(code, "").map(|fix| applied(FILE, &fix.edits)),
    )
}

#[test]
fn a_rewrite_follows_the_files_indentation_and_line_endings() {
    let (asked, text) = rewritten(
        3,
        "Use one `if`",
        "\nif a and a.b:\n    print('two words', 3)  # why\n",
    );
    assert_eq!(
        asked,
        "if a:\n    if a.b:\n        print('two words', 3)  # why\n"
    );
    assert_eq!(
        text.unwrap(),
        "import os\r\ndef f(a):\r\n    if a and a.b:\r\n        print('two words', 3)  # why\r\n"
    );
}

#[test]
fn lines_that_only_repeat_what_was_shown_before_the_snippet_are_left_out() {
    let (_, text) = rewritten(
        5,
        "Print four",
        "if a:\n    if a.b:\n        print('two words', 3, 4)  # why",
    );
    assert_eq!(text.unwrap(), FILE.replace("3)", "3, 4)"));
}

#[test]
fn a_function_is_asked_for_by_its_header_and_gets_its_imports() {
    let (asked, text) = rewritten(2, "Annotate it", "def f(a: Path) -> None:\n    pass\n");
    assert_eq!(asked, "def f(a):\n");
    assert_eq!(
        text.unwrap(),
        FILE.replace(
            "def f(a)",
            "from pathlib import Path\r\ndef f(a: Path) -> None"
        )
    );
}

#[test]
fn only_what_the_diagnostic_names_may_go() {
    assert_eq!(
        rewritten(1, "`os` is unused", "").1.unwrap(),
        FILE.replace("import os\r\n", "")
    );
    for (code, why) in [
        ("if a.b:\n    print('two', 3)  # why", "it loses `words`"),
        ("if a.c:\n    print('two words', 3)  # why", "it loses `b`"),
        (
            "if a.b:\n    print('two words', 3  # why",
            "it does not parse",
        ),
        (
            "if c.b:\n    print('two words', 3, a)  # why",
            "it uses `c`, which exists nowhere",
        ),
    ] {
        let source = Source::parse(
            smallcode_languages::language_of("a.py").unwrap(),
            FILE.into(),
        );
        let found = findings(&[Diagnostic::new("a.py", 3, "R", "Use one `if`")], FILE);
        let snippet = Snippet::new(&found[0], FILE, source.as_ref(), Reach::Narrow);
        assert_eq!(
            snippet.fix_with(&snippet.fitted(code), "").unwrap_err(),
            why
        );
    }
}

#[test]
fn a_dropped_comment_returns_to_its_line_and_an_import_goes_to_the_top() {
    let (_, text) = rewritten(
        3,
        "Use one `if`",
        "import math\nif a and a.b:\n    print('two words', 3, math.pi)",
    );
    let body = "    if a and a.b:\r\n        print('two words', 3, math.pi)  # why\r\n";
    assert_eq!(
        text.unwrap(),
        format!("import os\r\nimport math\r\ndef f(a):\r\n{body}")
    );
}

#[test]
fn a_string_that_loses_its_f_is_put_back() {
    let file = "def f(k):\n    raise OSError(f'no {k}')\n";
    let source = Source::parse(
        smallcode_languages::language_of("a.py").unwrap(),
        file.into(),
    );
    let found = findings(&[Diagnostic::new("a.py", 2, "R", "Chain it")], file);
    let snippet = Snippet::new(&found[0], file, source.as_ref(), Reach::Narrow);
    let fix = snippet
        .fix("raise OSError('no {k}') from None", "")
        .unwrap();
    assert_eq!(
        applied(file, &fix.edits),
        file.replace("')", "') from None")
    );
}

#[test]
fn a_rules_example_widens_the_snippet_and_only_what_the_answer_adds_is_taken() {
    let python = smallcode_languages::language_of("a.py").unwrap();
    let file =
        "def f(k):\n    try:\n        f(k)\n    except KeyError:\n        raise OSError(k)\n";
    let wrong = "try:\n    pass\nexcept A:\n    raise B\n";
    let reach = Reach::of_example(python, wrong, &wrong.replace("A:", "A as e:"));
    let source = Source::parse(python, file.into());
    let found = findings(&[Diagnostic::new("a.py", 5, "R", "Chain it")], file);

    let snippet = Snippet::new(&found[0], file, source.as_ref(), reach);
    assert_eq!(snippet.text(), "except KeyError:\n    raise OSError(k)\n");
    let answer = "except KeyError as e:\n    raise OSError('no') from e  # chained";
    let mended = file
        .replace("Error:", "Error as e:")
        .replace("Error(k)", "Error(k) from e");
    assert_eq!(
        applied(file, &snippet.fix(answer, "").unwrap().edits),
        mended
    );
}

#[test]
fn a_block_that_the_rules_example_does_away_with_must_go() {
    let python = smallcode_languages::language_of("a.py").unwrap();
    let file = "from x import quiet\ndef f(k):\n    try:\n        f(k)\n    except KeyError:\n        pass\n";
    let wrong = "try:\n    g()\nexcept A:\n    pass\n";
    let reach = Reach::of_example(python, wrong, "with quiet(A):\n    g()\n");
    let source = Source::parse(python, file.into());
    let found = findings(&[Diagnostic::new("a.py", 3, "R", "Use `quiet`")], file);

    let snippet = Snippet::new(&found[0], file, source.as_ref(), reach);
    let hidden = snippet.fix("try:\n    f(k)\nexcept quiet(KeyError):\n    pass", "");
    assert!(hidden.is_err_and(|why| why.contains("`try:` must go")));
    assert!(snippet.fix("with quiet(KeyError):\n    f(k)", "").is_ok());
}

#[test]
fn one_row_of_a_long_table_is_asked_for_alone() {
    let rows: String = (0..99)
        .map(|row| format!("    'k{row}': {row},\n"))
        .collect();
    let file = format!("TABLE = {{\n{rows}}}\n");
    let source = Source::parse(
        smallcode_languages::language_of("a.py").unwrap(),
        file.clone(),
    );
    let found = findings(&[Diagnostic::new("a.py", 9, "R", "Quote it")], &file);
    let snippet = Snippet::new(&found[0], &file, source.as_ref(), Reach::Narrow);
    assert_eq!(snippet.text(), "'k7': 7,\n");
    let fix = snippet.fix("'k7': '7',", "").unwrap();
    assert_eq!(applied(&file, &fix.edits), file.replace(": 7,", ": '7',"));
}

/// The file with `code` in place of the statement on its second line.
fn with_second_statement(file: &str, code: &str) -> Result<String, String> {
    let python = smallcode_languages::language_of("a.py").unwrap();
    let source = Source::parse(python, file.into());
    let found = findings(&[Diagnostic::new("a.py", 2, "R", "Simplify")], file);
    let snippet = Snippet::new(&found[0], file, source.as_ref(), Reach::Narrow);
    snippet.fix(code, "").map(|fix| applied(file, &fix.edits))
}

#[test]
fn a_comment_stays_above_its_line_or_above_the_lines_that_were_merged() {
    let file = "def f(a):\n    if a:  # mostly\n        f(0)\n        # last\n        f(a - 1)\n";
    assert_eq!(
        with_second_statement(
            file,
            "while a is not None and a > 0:\n    f(0)\n    f(a - 1)"
        )
        .unwrap(),
        "def f(a):\n    # mostly\n    while a is not None and a > 0:\n        f(0)\n        # last\n        f(a - 1)\n"
    );
}

#[test]
fn a_comment_never_returns_into_a_string() {
    let file = "def f(a):\n    print(a, 'first')  # why\n";
    let text = with_second_statement(file, "print(a, \'\'\'first\n\'\'\')").unwrap();
    assert!(
        text.starts_with("def f(a):\n    # why\n    print("),
        "{text}"
    );
}

#[test]
fn a_fix_that_strands_the_next_statement_is_refused() {
    let file = "def f(a):\n    if not a:\n        return False\n    return True\n";
    let refusal = with_second_statement(file, "return False if not a else a").unwrap_err();
    assert_eq!(refusal, "it leaves code after it that can never run");
}
