//! Work in doubt waits beside the branch for a person.

use crate::project::{BRANCH, Project, wait_until};
use crate::server::{Server, bash};
use crate::trust::{MEND, doing, sums};
use serde_json::json;

const WEAKEN: &str = "sed -i s/42/21/ test_sums.py";

fn held() -> Project {
    let project = sums("");
    project
        .up(&doing(WEAKEN), &[])
        .exits(3)
        .prints("Held:")
        .prints("keep a");
    project
}

fn held_refs(project: &Project) -> usize {
    project
        .git(&["for-each-ref", "refs/smallcode"])
        .lines()
        .count()
}

fn with_task(project: &Project, task: &str) {
    project.write(
        "tasks.yml",
        format!("{}\n{task}", project.read("tasks.yml")),
    );
}

#[test]
fn held_work_outlasts_clearing_up_and_lands_when_it_is_kept() {
    let project = held();
    let status = project.status("a");
    assert_eq!(
        (&status["status"], &status["doubts"]),
        (&json!("blocked"), &json!(["edited_tests"]))
    );
    assert!(status["held"].is_string() && project.landed().is_empty());
    project.run(&["clean", "--logs"]).exits(0);
    project.git(&["gc", "-q", "--prune=now"]);

    with_task(&project, "- {id: b, title: B, needs: a, run: touch b}");
    let server = doing(MEND);
    project.up(&server, &[]).exits(3);
    assert!(server.requests().is_empty());
    project
        .run(&["diff", "a"])
        .prints("+        self.assertEqual(double(21), 21)");
    project.run(&["keep", "b"]).exits(2).says("no held work");
    project
        .run(&["keep", "--doubt", "stub"])
        .exits(2)
        .says("no work is held for stub");
    project
        .run(&["keep", "--doubt", "edited-tests"])
        .exits(0)
        .says("Kept a");
    project.up(&server, &[]).exits(0);
    assert_eq!(
        (project.landed(), held_refs(&project)),
        (vec!["a".into(), "b".into()], 0)
    );
    assert!(
        project
            .git(&["log", BRANCH])
            .contains("Smallcode-Doubt: edited_tests")
    );
    project.assert_valid();
}

#[test]
fn kept_work_must_pass_the_checks_of_what_has_landed_since() {
    let project = held();
    with_task(
        &project,
        "- {id: b, title: B, run: touch b, verify: [test -f b, grep -q 42 test_sums.py]}",
    );
    project.run(&["up"]).exits(3);
    project
        .run(&["keep", "a"])
        .exits(2)
        .says("a stays held")
        .says("--redo a");
    assert_eq!(project.landed(), ["b"]);
}

#[test]
fn a_run_that_waits_takes_a_keep_and_goes_on() {
    let project = sums("");
    with_task(&project, "- {id: b, title: B, needs: a, run: touch b}");
    let server = doing(WEAKEN);
    let running = project.start(&["up", "--ui", &server.flag]);
    wait_until(|| running.stderr().contains("waits 10"));
    project.run(&["keep", "a"]).exits(0);
    running.end().exits(0);
    assert_eq!(project.landed(), ["a", "b"]);
}

#[test]
fn later_attempts_look_for_clean_work_and_nothing_is_decomposed() {
    for (second, code) in [(MEND, 0), (WEAKEN, 3)] {
        let project = sums("");
        project.write(
            "tasks.yml",
            project
                .read("tasks.yml")
                .replace("attempts: 1", "attempts: 2"),
        );
        let server = Server::new(move |request| {
            request.follow(&[bash(if request.attempt == 1 { WEAKEN } else { second })])
        });
        project.up(&server, &[]).exits(code);
        assert_eq!(
            (&project.status("a")["attempts"], held_refs(&project)),
            (&json!(2), usize::from(code == 3))
        );
    }
}

#[test]
fn held_work_lands_once_the_graph_expects_its_doubt() {
    let project = held();
    project.write(
        "tasks.yml",
        project
            .read("tasks.yml")
            .replace("attempts: 1", "expect: edited_tests"),
    );
    let server = doing(MEND);
    project.up(&server, &[]).exits(0);
    assert!(server.requests().is_empty() && project.on_branch("test_sums.py").contains("21), 21"));
}

#[test]
fn held_work_can_be_rejected() {
    let project = held();
    project.run(&["reject", "a"]).exits(0);
    assert_eq!(
        (&project.status("a")["status"], held_refs(&project)),
        (&json!("cancelled"), 0)
    );
    project.run(&["keep", "a"]).exits(2);
    project.assert_valid();
}

#[test]
fn a_revision_starts_from_the_held_work() {
    let project = sums("");
    project
        .up(&doing(format!("{MEND}; sed -i '3,$d' sums.py")), &[])
        .exits(3);
    project.run(&["revise", "a", "Leave half alone"]).exits(0);
    let server = doing("printf '\\n\\ndef half(n):\\n    return n / 2\\n' >> sums.py");
    project.up(&server, &[]).exits(0);
    assert!(
        server.requests()[0].text().contains("Leave half alone")
            && project.on_branch("sums.py").contains("* 2")
    );
}
