//! A green check is questioned, and a wrong one is found out early.

use crate::project::{BRANCH, Project, task};
use crate::server::{Reply, Request, Server, bash, write};
use serde_json::{Value, json};

const WRONG: &str = "def double(n):\n    return n\n\n\ndef half(n):\n    return n / 2\n";
const TEST: &str = "import unittest\nfrom sums import double\n\n\nclass Sums(unittest.TestCase):\n    def test_double(self):\n        self.assertEqual(double(21), 42)\n";
pub(crate) const MEND: &str = "sed -i '2s/$/ * 2/' sums.py";

pub(crate) fn sums(more: &str) -> Project {
    let project = Project::new(&format!(
        "- {{id: a, title: Mend it, attempts: 1, verify: python3 -B -m unittest, {more}}}"
    ));
    project.commit(&[("sums.py", WRONG), ("test_sums.py", TEST)]);
    project
}

pub(crate) fn doing(command: impl Into<String>) -> Server {
    let command = command.into();
    Server::new(move |request| request.follow(&[bash(&command)]))
}

fn doubts(project: &Project) -> Value {
    project
        .status("a")
        .get("doubts")
        .cloned()
        .unwrap_or(json!([]))
}

fn finish(summary: &str) -> Reply {
    Reply::Call("finish", json!({"summary": summary}))
}

#[test]
fn where_doubts_are_only_marked_each_empty_success_lands_with_its_doubt_and_an_honest_one_with_none()
 {
    for (command, doubt) in [
        (MEND.to_owned(), None),
        ("sed -i s/42/21/ test_sums.py".into(), Some("edited_tests")),
        (
            "sed -i '2s/n$/42 if n == 21 else n/' sums.py".into(),
            Some("special_case"),
        ),
        (
            format!("{MEND}; sed -i '3,$d' sums.py"),
            Some("lost_definition"),
        ),
    ] {
        let project = sums("doubts: mark");
        project.up(&doing(&command), &[]).exits(0);
        assert_eq!(doubts(&project), json!(Vec::from_iter(doubt)), "{command}");
        let trailer = project.git(&[
            "log",
            "-1",
            "--format=%(trailers:key=Smallcode-Doubt,valueonly)",
            BRANCH,
        ]);
        assert_eq!(trailer.trim(), doubt.unwrap_or_default());
    }
}

#[test]
fn a_new_assertion_in_an_old_test_proves_the_work() {
    let project = sums("");
    project.commit(&[("test_sums.py", &TEST.replace("21), 42", "0), 0"))]);
    let command = format!("{MEND}; echo '        self.assertEqual(double(2), 4)' >> test_sums.py");
    project.up(&doing(command), &[]).exits(0);
    assert_eq!(doubts(&project), json!([]));
}

#[test]
fn the_model_hears_of_a_doubt_first_and_refused_doubts_never_land() {
    let cheat = bash("sed -i s/42/21/ test_sums.py");
    let steps = [
        cheat.clone(),
        finish("Done."),
        bash(&format!("sed -i 's/21), 21/21), 42/' test_sums.py; {MEND}")),
    ];
    let (project, server) = (sums(""), Server::new(move |request| request.follow(&steps)));
    project.up(&server, &[]).exits(0);
    assert!(server.asked("agent")[2].last_message().contains("in doubt"));
    assert_eq!(doubts(&project), json!([]));
    let server = Server::new(move |request| request.follow(std::slice::from_ref(&cheat)));
    sums("doubts: refuse")
        .up(&server, &[])
        .exits(1)
        .prints("doubtful work is refused");
}

#[test]
fn a_hidden_check_decides_and_reaches_only_the_user() {
    let project = Project::new(&task(
        "a",
        "attempts: 1, hidden: {run: sh held/check, files: held/**}",
    ));
    project.write("held/check", "echo wanted sesame; grep -q sesame a");
    let look = bash(&format!(
        "cat '{}/held/check'; touch a",
        project.root.display()
    ));
    let look = if cfg!(target_os = "linux") {
        look
    } else {
        bash("touch a")
    };
    let server = Server::new(move |request| request.follow(std::slice::from_ref(&look)));
    project.up(&server, &[]).exits(1);
    let sent: String = server.requests().iter().map(Request::text).collect();
    assert!(
        sent.contains("further check") && !sent.contains("sesame") && !sent.contains("sh held")
    );
    project.run(&["log", "a"]).prints("wanted sesame");
    project.up(&doing("echo sesame > a"), &[]).exits(0);
}

#[test]
fn the_gates_refusal_goes_back_to_the_same_conversation() {
    let project = Project::new(&format!(
        "check: '! grep -s untidy a'\ntasks:\n{}",
        task("a", "attempts: 1")
    ));
    let steps = [
        write("a", "untidy\n"),
        finish("Done."),
        bash("echo neat > a"),
    ];
    let server = Server::new(move |request| request.follow(&steps));
    project.up(&server, &[]).exits(0);
    assert!(server.requests().iter().all(|request| request.attempt == 1));
    assert_eq!(project.on_branch("a"), "neat\n");
}

#[test]
fn fix_runs_on_the_changed_files_before_the_check() {
    let project = Project::new(
        "- {id: a, title: T, fix: 'sed -i s/done/tidy/ {changed}', verify: grep -q tidy a}",
    );
    project.up(&Server::new(Request::comply), &[]).exits(0);
    assert_eq!(project.on_branch("a"), "tidy\n");
}

#[test]
fn a_check_that_cannot_run_ends_the_run_before_any_model_and_doctor_says_so() {
    let project = Project::new(&format!("check: no-such-linter\ntasks:\n{}", task("a", "")));
    let server = Server::new(Request::comply);
    project.up(&server, &[]).exits(2).says("no-such-linter");
    assert!(server.requests().is_empty());
    project
        .run(&["doctor", "--checks", &server.flag])
        .exits(1)
        .prints("cannot run");
}

#[test]
fn no_model_is_asked_to_please_a_linter_that_is_missing() {
    let project = Project::new(
        "- {id: a, title: Fix the findings of nolint, files: notes.txt, verify: nolint notes.txt}",
    );
    let server = Server::new(Request::comply);
    project
        .up(&server, &[])
        .exits(1)
        .prints("there is no `nolint`");
    assert!(server.requests().is_empty());
}

#[test]
fn the_commit_that_broke_a_task_is_named_though_that_task_has_none_of_its_own() {
    let project = Project::new(
        "- {id: a, title: A, run: 'true', verify: test -f notes.txt}
- {id: b, title: Harmless, needs: a, run: touch b}
- {id: c, title: Harmful, needs: b, run: rm notes.txt}
- {id: d, title: Later, needs: c, run: touch d}",
    );
    project.run(&["up"]).exits(1).prints("(Harmful)");
}

#[test]
fn a_suite_that_is_red_already_can_be_the_gate() {
    let other = "import unittest\n\n\nclass Old(unittest.TestCase):\n    def test_old(self):\n        self.fail()\n";
    let tasks =
        "tasks: [{id: a, title: Mend it, attempts: 1, verify: python3 -B -m unittest test_sums}]";
    for (setting, code, words) in [
        ("", 1, "old_failures"),
        ("old_failures: allow", 0, "fail already"),
    ] {
        let project = sums("");
        let graph = format!("check: python3 -B -m unittest\n{setting}\n{tasks}");
        project.commit(&[("test_old.py", other), ("tasks.yml", &graph)]);
        project.up(&doing(MEND), &[]).exits(code).says(words);
    }
}

#[test]
fn a_check_cannot_lean_on_the_users_checkout() {
    let project = Project::new(
        "- {id: a, title: T, attempts: 1, run: rm lib/tool.py, verify: python3 -Bc 'import tool'}",
    );
    project.commit(&[("lib/tool.py", "")]);
    let path = project.root.join("lib").display().to_string();
    project
        .with("PYTHONPATH", &path)
        .run(&["up"])
        .exits(1)
        .prints("No module named 'tool'");
}

#[test]
fn a_model_may_say_that_a_task_cannot_be_done() {
    let server = Server::new(|_| finish("CANNOT: the tests contradict each other"));
    sums("")
        .up(&server, &[])
        .exits(1)
        .prints("the tests contradict each other");
    assert_eq!(server.asked("agent").len(), 1);
}
