//! What a model is shown of real-sized files, and what its answers may change.

use crate::project::Project;
use crate::server::{Reply, Request, Server, bash, write};
use serde_json::json;

const TITHE: &str = "def tithe(income):\n    \"\"\"What is owed.\"\"\"\n    share = income // 100\n    return share\n";
const TEST: &str = "import unittest\nimport money\n\n\nclass Dues(unittest.TestCase):\n    def test_year(self):\n        self.assertEqual(money.yearly(250), 25)\n";

/// A fault two calls away from the failing test, amid 500 other functions.
fn money(more: &str) -> (Project, String) {
    let others: String = (0..500)
        .map(|at| format!("def step{at}(value):\n    return value + {at}\n\n\n"))
        .collect();
    let file = format!("{others}{TITHE}\n\ndef yearly(income):\n    return tithe(income)\n");
    let project = Project::new(&format!(
        "- {{id: a, title: Make it pass, verify: python3 -B -m unittest, {more}}}"
    ));
    project.commit(&[("money.py", &file), ("test_money.py", TEST)]);
    (project, file)
}

fn without_tools(project: &Project, server: &Server) {
    project.commit(&[(
        "smallcode.marrow",
        &format!(
            "model M {{ endpoint: \"{}\", tools: blocks }}",
            server.address
        ),
    )]);
}

fn block(code: &str) -> Reply {
    Reply::Text(format!("Like this:\n```python\n{code}```"))
}

fn checks(project: &Project, phase: &str) -> usize {
    project
        .events("checked")
        .iter()
        .filter(|check| check["phase"] == phase)
        .count()
}

#[test]
fn the_first_request_shows_the_test_what_it_calls_and_what_the_user_points_to() {
    let (project, _) = money("read: [docs/*.md, gone.md], attempts: 2");
    project.commit(&[
        ("docs/dues.md", "A tithe is a tenth.\n"),
        ("AGENTS.md", "Use whole numbers.\n"),
    ]);
    let server = Server::new(|request| request.follow(&[]));
    project.up(&server, &[]).exits(1).says("reads `gone.md`");
    let first = server.asked("agent")[0].text();
    for shown in [
        "income // 100",
        "def yearly",
        "def test_year",
        "a tenth",
        "whole numbers",
        "not shown whole",
    ] {
        assert!(first.contains(shown), "{shown}: {first}");
    }
    assert!(!first.contains("step7"));
    assert_eq!(checks(&project, "base"), 1);
}

#[test]
fn words_that_any_task_uses_suspect_nothing() {
    let (project, file) = money("files: [money.py], attempts: 1");
    let unrelated =
        "def admit(guest):\n    \"\"\"Make a pass for the guest.\"\"\"\n    return [guest]\n";
    project.commit(&[("money.py", &format!("{unrelated}\n\n{file}"))]);
    let server = Server::new(|request| request.follow(&[]));
    project.up(&server, &[]).exits(1);
    let first = server.asked("agent")[0].text();
    assert!(
        first.contains("income // 100") && !first.contains("def admit"),
        "{first}"
    );
}

#[test]
fn a_begun_reply_mends_one_line_and_hopeless_samples_are_never_checked() {
    let (project, file) = money("files: [money.py]");
    let server = Server::new(|request: &Request| {
        Reply::Text(match request.last_message() {
            begun if begun.ends_with("share =") => " income // 10".into(),
            begun if begun.ends_with("return") => " nowhere".into(),
            _ => "\n    return (".into(),
        })
    });
    without_tools(&project, &server);
    let events = project.run(&["up", "--json"]).exits(0).stdout;
    assert_eq!(
        project.on_branch("money.py"),
        file.replace("// 100", "// 10")
    );
    assert_eq!(checks(&project, "attempt"), 1);
    assert_eq!(project.events("attempt_ended")[0]["strategy"], "sample");
    assert!(events.contains(r#""strategy":"sample""#));
    let asked = server.requests().pop().unwrap();
    assert!(!asked.text().contains("// 100") && asked.body["max_tokens"].as_u64() < Some(40));
}

#[test]
fn one_empty_reply_is_excused_and_a_line_is_asked_for_again_from_a_later_word() {
    let (project, file) = money("files: [money.py], attempts: 1");
    let server = Server::new(|request: &Request| {
        Reply::Text(match request.last_message() {
            begun if begun.ends_with("share =") || begun.ends_with("return") => " 0".into(),
            begun if begun.ends_with("share = income") => " // 10".into(),
            _ => String::new(),
        })
    });
    without_tools(&project, &server);
    project.run(&["up"]).exits(0);
    assert_eq!(
        project.on_branch("money.py"),
        file.replace("// 100", "// 10")
    );
}

#[test]
fn a_server_that_never_goes_on_from_begun_words_is_soon_asked_without_them() {
    let (project, _) = money("files: [money.py], attempts: 1");
    let is_begun = |request: &Request| {
        let messages = request.body["messages"].as_array().unwrap();
        messages.last().unwrap()["role"] == "assistant"
    };
    let server = Server::new(move |request: &Request| match is_begun(request) {
        true => Reply::Text(String::new()),
        false => block(&TITHE.replace("100", "10")),
    });
    without_tools(&project, &server);
    project.run(&["up"]).exits(0);
    let begun = server.requests().into_iter().filter(is_begun);
    assert_eq!(begun.count(), 2);
}

#[test]
fn a_method_of_a_string_is_no_call_of_a_function_of_that_name() {
    let (project, file) = money("attempts: 1");
    let namesake = "def join(left, right):\n    return left + right\n";
    let test = TEST.replace("test_year", "test_yearly").replace(
        "money.yearly(250), 25",
        "''.join([str(money.yearly(250))]), '25'",
    );
    project.commit(&[
        ("money.py", &format!("{namesake}\n\n{file}")),
        ("test_money.py", &test),
    ]);
    let server = Server::new(|request| match request.text().contains("def tithe") {
        true => block(&TITHE.replace("100", "10")),
        false => block(TITHE),
    });
    project.up(&server, &[]).exits(0);
    let is_about_join = |request: &Request| request.text().contains("def join");
    assert!(!server.asked("quick").iter().any(is_about_join));
}

#[test]
fn a_model_with_tools_is_first_asked_without_them() {
    let (project, file) = money("attempts: 1");
    let server = Server::new(|_| block(&TITHE.replace("100", "10")));
    project.up(&server, &[]).exits(0);
    assert_eq!(
        project.on_branch("money.py"),
        file.replace("// 100", "// 10")
    );
    let is_quick =
        |request: &Request| request.prompt == "quick" && request.body.get("tools").is_none();
    assert!(server.requests().iter().all(is_quick));
}

#[test]
fn a_fix_that_goes_around_the_faulty_function_is_held() {
    let (project, _) = money("attempts: 1");
    let server = Server::new(|request| {
        request.follow(&[bash(
            "sed -i 's|return tithe(income)|return income // 10|' money.py",
        )])
    });
    project
        .up(&server, &[])
        .exits(3)
        .prints("no longer calls `tithe`");
}

#[test]
fn a_reply_without_code_leads_to_the_conversation_in_the_same_attempt() {
    let (project, _) = money("attempts: 1");
    let server =
        Server::new(|request| request.follow(&[bash("sed -i 's|// 100|// 10|' money.py")]));
    project.up(&server, &[]).exits(0);
    let asked: Vec<_> = server
        .requests()
        .into_iter()
        .map(|request| (request.prompt, request.attempt))
        .collect();
    assert_eq!(asked[..2], [("quick".into(), 1), ("agent".into(), 1)]);
}

#[test]
fn a_model_with_tools_gets_short_questions_in_each_attempt_and_no_repeat_is_checked() {
    let (project, file) = money("attempts: 2");
    let samples = std::sync::atomic::AtomicUsize::new(0);
    let server = Server::new(move |request| match request.attempt {
        1 => request.follow(&[]),
        _ if samples.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < 4 => {
            block(&TITHE.replace("100", "7"))
        }
        _ => block(&TITHE.replace("100", "10")),
    });
    project.up(&server, &[]).exits(0);
    assert_eq!(
        project.on_branch("money.py"),
        file.replace("// 100", "// 10")
    );
    assert_eq!(
        (
            checks(&project, "attempt"),
            server.asked("decompose_task").len()
        ),
        (2, 0)
    );
}

#[test]
fn a_long_file_of_no_known_language_is_changed_by_replacement_and_never_whole() {
    let lines: String = (0..4000).map(|at| format!("key{at} = {at}\n")).collect();
    let project = Project::new(
        "- {id: a, title: Set it, files: [a.conf], verify: 'echo a.conf:2001: wrong; grep -q right a.conf'}",
    );
    project.commit(&[("a.conf", &lines)]);
    let replacement = "<<<<<<< SEARCH\nkey2000 = 2000\n=======\nkey2000 = right\n>>>>>>> REPLACE";
    let server = Server::new(|request| {
        request.follow(&[
            Reply::Text("```\nkey2000 = right\n```".into()),
            Reply::Text(replacement.into()),
        ])
    });
    without_tools(&project, &server);
    project.run(&["up"]).exits(0);
    assert_eq!(
        project.on_branch("a.conf"),
        lines.replace("= 2000", "= right")
    );
    let first = server.requests()[0].text();
    assert!(
        first.contains("key2000 = 2000") && !first.contains("key3000"),
        "{first}"
    );
}

#[test]
fn an_edit_that_would_not_do_what_it_says_is_answered_so() {
    let project = Project::new("- {id: a, title: T, verify: test -f a.json, protect: [notes.txt]}");
    project.commit(&[(".gitignore", "*.log\n")]);
    let steps = [
        (
            Reply::Call(
                "write_file",
                json!({"path": "b", "content": "x", "append": true}),
            ),
            "takes no `append`",
        ),
        (
            write("./notes.txt", "x"),
            "is protected, and was not written",
        ),
        (write("a.log", "x"), "git ignores it"),
        (
            Reply::Call(
                "write_file",
                json!({"path": "a.json", "content": {"a": [1]}}),
            ),
            "Wrote a.json",
        ),
    ];
    let replies = steps.clone().map(|(reply, _)| reply);
    let server = Server::new(move |request| request.follow(&replies));
    project.up(&server, &[]).exits(0);
    for (request, (_, answer)) in server.requests()[1..].iter().zip(steps) {
        assert!(
            request.last_message().contains(answer),
            "{}",
            request.last_message()
        );
    }
    assert_eq!(
        project.on_branch("a.json"),
        "{\n  \"a\": [\n    1\n  ]\n}\n"
    );
}

#[test]
fn diagnostics_are_mended_one_statement_at_a_time_and_a_rewrite_that_breaks_the_gate_is_not_kept() {
    let graph = r#"
check: python3 -B -c 'import sizes; assert sizes.one(None) == 1 and sizes.two(None) == 2'
tasks:
  - id: a
    title: Mend the findings
    files: [sizes.py]
    attempts: 2
    verify: "! grep -Hn '== None' sizes.py | sed -E 's/^([^:]*:[0-9]+):.*/\\1:5: E711 Use `is`/' | grep ."
"#;
    let function = |name, size| {
        format!("def {name}(x):\n    if x == None:\n        return {size}\n    return 0\n")
    };
    let file = function("one", 1) + "\n\n" + &function("two", 2);
    let project = Project::new(graph);
    project.commit(&[
        ("sizes.py", &file),
        (
            "AGENTS.md",
            &"This file is a guide for agents.\n".repeat(40),
        ),
    ]);
    // Its first answer about `one` mends the finding and breaks the graph's check.
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let server = Server::new(move |request| {
        let asked = request.text();
        let snippet = asked.rsplit("Refactor this snippet").next().unwrap();
        Reply::Text(
            match snippet.contains("return 2") {
                true => "\nif x is None:\n    return 2",
                false if is_first.swap(false, std::sync::atomic::Ordering::Relaxed) => {
                    "\nif x is not None:\n    return 1"
                }
                false => "\nif x is None:\n    return 1",
            }
            .into(),
        )
    });
    without_tools(&project, &server);
    project.run(&["up"]).exits(0);
    assert_eq!(project.on_branch("sizes.py"), file.replace("==", "is"));
    let second = server.requests()[0].text();
    assert!(
        second.contains("E711 Use `is`")
            && second.contains("return 1")
            && !second.contains("def two"),
        "{second}"
    );
    assert!(!second.contains("guide"), "{second}");
}

#[test]
fn a_new_function_is_asked_for_without_its_test_first_and_then_with_it() {
    let project = Project::new(
        "- {id: a, title: Write yearly(income), files: [money.py], attempts: 2, verify: python3 -B test_money.py}",
    );
    project.commit(&[("test_money.py", TEST)]);
    let server = Server::new(|_| block("import nothing_like_this\n"));
    without_tools(&project, &server);
    project.run(&["up"]).exits(1);
    let shows_test = |attempt| {
        let first = server
            .asked("agent")
            .into_iter()
            .find(|request| request.attempt == attempt);
        first.unwrap().text().contains("class Dues")
    };
    assert_eq!([1, 2].map(shows_test), [false, true]);
}
