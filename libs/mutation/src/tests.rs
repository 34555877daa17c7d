use crate::{Fault, Statement};
use smallcode_languages::language_of;
use smallcode_syntax::Source;

/// Each has one statement with a comparison, a number and a call of two arguments.
const FUNCTIONS: [(&str, &str); 9] = [
    (
        "a.py",
        "def f(a, b):\n    if g(a, b) >= 10:\n        return 1\n",
    ),
    (
        "a.js",
        "function f(a, b) {\n  if (g(a, b) >= 10) return;\n}\n",
    ),
    (
        "a.ts",
        "function f(a: number, b: number) {\n  if (g(a, b) >= 10) return;\n}\n",
    ),
    (
        "a.tsx",
        "const f = (a: number, b: number) => {\n  if (g(a, b) >= 10) return <p />;\n};\n",
    ),
    (
        "a.go",
        "package a\n\nfunc f(a, b int) {\n\tif g(a, b) >= 10 {\n\t\treturn\n\t}\n}\n",
    ),
    (
        "a.rs",
        "fn f(a: u8, b: u8) {\n    if g(a, b) >= 10 {\n        h();\n    }\n}\n",
    ),
    (
        "A.java",
        "class A {\n  void f(int a, int b) {\n    if (g(a, b) >= 10) return;\n  }\n}\n",
    ),
    (
        "a.c",
        "void f(int a, int b) {\n  if (g(a, b) >= 10) return;\n}\n",
    ),
    (
        "a.cpp",
        "void f(int a, int b) {\n  if (g(a, b) >= 10) return;\n}\n",
    ),
];

fn parse(path: &str, text: &str) -> Source {
    Source::parse(language_of(path).unwrap(), text.into()).unwrap()
}

fn statement<'a>(source: &'a Source, words: &str) -> Statement<'a> {
    Statement::at(
        source,
        source.text.find(words).unwrap(),
        &source.items.last().unwrap().code,
    )
    .unwrap()
}

#[test]
fn every_language_gets_each_fault_and_still_parses() {
    for (path, text) in FUNCTIONS {
        let source = parse(path, text);
        let statement = statement(&source, ">=");
        let mutations: Vec<_> = statement
            .plant()
            .into_iter()
            .chain(statement.mutations())
            .collect();
        let faults: Vec<_> = mutations.iter().map(|mutation| mutation.fault).collect();
        assert_eq!(
            faults,
            [
                Fault::Planted,
                Fault::NegatedCondition,
                Fault::SwappedArguments,
                Fault::Operator,
                Fault::Constant
            ],
            "{path}"
        );
        let texts: Vec<_> = mutations
            .iter()
            .map(|mutation| mutation.apply(&source))
            .collect();
        assert!(
            texts[0].find("planted") < texts[0].find("g(a, b)")
                && !texts[0].contains(crate::PLANTED),
            "{}",
            texts[0]
        );
        assert_eq!(
            texts[2..],
            [
                text.replace("g(a, b)", "g(b, a)"),
                text.replace(">=", ">"),
                text.replace("10", "11")
            ]
        );
        assert!(
            texts
                .iter()
                .all(|text| parse(path, text).first_error.is_none()),
            "{texts:#?}"
        );
    }
}

#[test]
fn a_message_and_an_annotation_are_left_alone() {
    let source = parse(
        "a.py",
        "def f(a: Literal[3] = 4):\n    raise ValueError('no')\n",
    );
    assert!(statement(&source, "raise").mutations().is_empty());
    let described: Vec<_> = statement(&source, "4")
        .mutations()
        .iter()
        .map(|one| one.describe(&source))
        .collect();
    assert_eq!(described, ["`5` in place of `4`"]);
}

#[test]
fn a_string_is_changed_within_its_quotes() {
    for (written, mutated) in [
        ("''", "'X'"),
        (r#""""#, r#""X""#),
        (r#"f"""a""""#, r#"f"""Xa""""#),
    ] {
        let source = parse("a.py", &format!("def f():\n    return {written}\n"));
        assert_eq!(
            statement(&source, "return").mutations()[0].replacement,
            mutated
        );
    }
}

#[test]
fn each_side_of_a_logical_operator_is_ignored_in_turn() {
    for (path, text) in FUNCTIONS {
        let [and, or, yes, no] = match path {
            "a.py" => ["and", "or", "True", "False"],
            _ => ["&&", "||", "true", "false"],
        };
        for (operator, neutral) in [(and, yes), (or, no)] {
            let text = text.replace("10", &format!("10 {operator} h(a)"));
            let source = parse(path, &text);
            let faults = statement(&source, ">=").ignored_operands();
            let texts: Vec<_> = faults.iter().map(|one| one.apply(&source)).collect();
            let expected = ["g(a, b) >= 10", "h(a)"].map(|side| text.replace(side, neutral));
            assert_eq!(texts, expected);
        }
    }
}
