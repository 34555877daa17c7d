//! Actors and the whole process die, and nothing is lost or landed twice.

use crate::project::{Project, task, wait_until};
use crate::server::{Reply, Request, Server, bash, write};

fn chain() -> Project {
    Project::new(
        &[
            task("a", "attempts: 1"),
            task("b", "attempts: 1, needs: a"),
            task("c", "attempts: 1"),
        ]
        .concat(),
    )
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "release builds have no fault points")]
fn each_kind_of_actor_is_restarted_after_a_panic() {
    for (actor, visit) in [
        ("ledger", 12),
        ("pool", 9),
        ("retriever", 2),
        ("integrator", 8),
        ("scheduler", 3),
        ("worker", 2),
        ("editor", 4),
        ("shell", 2),
    ] {
        let project = chain().with("SMALLCODE_FAULT", &format!("{actor}:{visit}"));
        let server =
            Server::new(|request| request.follow(&[bash("true"), write(&request.task, "done\n")]));
        project.up(&server, &[]).exits(0).says("was restarted");
        assert_eq!(project.landed(), ["a", "b", "c"], "{actor}");
        assert!(
            project
                .events("restarted")
                .iter()
                .any(|event| event["reason"].as_str().unwrap().contains(actor)),
            "{actor}"
        );
        assert!(server.asked("decompose_task").is_empty(), "{actor}");
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "release builds have no fault points")]
fn a_restarted_escalation_actor_still_grants() {
    let cloud = Server::new(|request| {
        if request.last_message().contains("take over") {
            write("a", "")
        } else {
            request.follow(&[])
        }
    });
    let project = Project::new(&task("a", "attempts: 1")).with("SMALLCODE_FAULT", "escalation:1");
    let project = project
        .with("OPENAI_API_KEY", "a-cloud-key")
        .with("OPENAI_BASE_URL", &format!("http://{}/v1", cloud.address));
    project
        .up(&Server::new(|request| request.follow(&[])), &["--escalate"])
        .exits(0)
        .says("the escalation was restarted");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "release builds have no fault points")]
fn an_actor_that_keeps_failing_ends_the_run() {
    chain()
        .with("SMALLCODE_FAULT", "scheduler:%1")
        .up(&Server::new(Request::comply), &[])
        .exits(2)
        .says("the scheduler keeps failing");
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "release builds have no fault points")]
fn death_at_each_step_of_landing_loses_nothing_and_lands_nothing_twice() {
    for step in ["checked", "moved", "recorded"] {
        let (mut project, server) = (
            chain().with("SMALLCODE_FAULT", &format!("{step}:abort")),
            Server::new(Request::comply),
        );
        assert_eq!(project.up(&server, &[]).code, None);
        assert_eq!(project.landed().is_empty(), step == "checked");
        project.variables.clear();
        project.up(&server, &[]).exits(0);
        assert_eq!(project.landed(), ["a", "b", "c"], "{step}");
        assert_eq!(
            project.events("landed").len() + project.events("adopted").len(),
            3,
            "{step}"
        );
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "release builds have no fault points")]
fn an_audit_that_outlasts_each_life_of_the_ledger_still_ends() {
    let tasks =
        (0..40).map(|n| format!("- {{id: t{n}, title: T, status: completed, verify: test {n}}}\n"));
    let mut project = Project::new(&tasks.collect::<String>());
    project.run(&["up"]).exits(0);
    project
        .variables
        .push(("SMALLCODE_FAULT", "ledger:%15".into()));
    project.run(&["up"]).exits(0).says("was restarted");
}

#[test]
fn a_signal_leaves_a_handoff_and_meanwhile_a_second_up_is_turned_away() {
    for signal in ["INT", "TERM"] {
        let project = chain();
        let server = Server::new(|request| {
            if request.task == "b" && request.attempt == 1 {
                Reply::Silence
            } else {
                request.comply()
            }
        });
        let running = project.start(&["up", &server.flag]);
        wait_until(|| server.requests().iter().any(|request| request.task == "b"));
        project
            .run(&["up", &server.flag])
            .exits(2)
            .says(&running.child.id().to_string());
        running.signal(signal);
        running.end().exits(130).prints("Interrupted");
        assert!(project.read(".small/handoff.small.yml").contains("Write b"));
        project.up(&server, &[]).exits(0);
    }
}

#[test]
fn a_full_disk_stops_the_run_and_the_next_one_resumes() {
    let (project, server) = (chain(), Server::new(Request::comply));
    let limited = [
        "-c",
        r#"ulimit -f 6; exec "$@""#,
        "-",
        env!("CARGO_BIN_EXE_smallcode-orch"),
        "up",
        &server.flag,
    ];
    let output = project.command("bash").args(limited).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("the ledger cannot write"));
    project.up(&server, &[]).exits(0);
    assert_eq!(project.landed(), ["a", "b", "c"]);
}

#[test]
fn a_workspace_that_is_stashed_mid_run_loses_no_entry() {
    let (project, server) = (Project::new(&task("a", "")), Server::new(Request::comply));
    project.up(&server, &[]).exits(0);
    project.git(&["add", ".small"]);
    project.commit(&[(
        "tasks.yml",
        &[task("a", ""), task("b", ""), task("c", "needs: b")].concat(),
    )]);
    let (progress, committed) = (
        project.root.join(".small/progress.small.yml"),
        project.read(".small/progress.small.yml"),
    );
    let stashing = Server::new(move |request| {
        if request.task == "c" && request.turn == 0 {
            std::fs::write(&progress, &committed).unwrap();
        }
        request.comply()
    });
    project.up(&stashing, &[]).exits(0);
    assert_eq!(project.events("landed").len(), 3);
    project.run(&["verify", "--history"]).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn not_even_a_daemon_survives_sigkill() {
    let project = Project::new(&task("a", ""));
    let mark = format!("600.{}", std::process::id());
    let command = format!("(setsid sleep {mark} >/dev/null 2>&1 &)");
    let server = Server::new(move |request| request.follow(&[bash(&command), Reply::Silence]));
    let is_alive = || {
        let mut commands = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|process| std::fs::read_to_string(process.path().join("cmdline")).ok());
        commands.any(|command| command.contains(&mark))
    };
    let running = project.start(&["up", &server.flag]);
    wait_until(is_alive);
    running.signal("KILL");
    wait_until(|| !is_alive());
}
