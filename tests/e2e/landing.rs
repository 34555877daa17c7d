//! Only checked work lands.

use crate::project::{Project, Ran, task, wait_until};
use crate::server::{Reply, Request, Server, bash, write};
use serde_json::json;
use std::sync::Barrier;

#[test]
fn dependent_tasks_land_one_commit_each_and_the_checkout_is_untouched() {
    let project =
        Project::new(&[task("a", ""), task("b", "needs: a"), task("c", "needs: a")].concat());
    project.write("notes.txt", "unsaved thoughts\n");
    let server = Server::new(Request::comply);
    project
        .up(&server, &[])
        .exits(0)
        .prints("3 of 3 tasks completed")
        .says("notes.txt")
        .prints("smallcode-orch accept");
    assert_eq!(project.landed(), ["a", "b", "c"]);
    assert_eq!(
        project.git(&["status", "--porcelain"]),
        " M notes.txt\n?? .small/\n"
    );
    assert!(
        server
            .requests()
            .iter()
            .any(|request| request.task == "b" && request.text().contains("Write a (a): Done."))
    );
}

#[test]
fn a_gate_of_several_worktrees_finds_the_one_culprit_among_many() {
    let project = Project::empty();
    let tasks: String = (0..24)
        .map(|at| task(&format!("t{at}"), "attempts: 1"))
        .collect();
    project.commit(&[(
        "tasks.yml",
        &format!(
            "check: {}; test ! -f t17\ntasks:\n{tasks}",
            held_gate(&project)
        ),
    )]);
    release_gate_after(&project, 24)
        .exits(1)
        .prints("23 of 24 tasks completed");
    assert_eq!(project.status("t17")["status"], "blocked");
    assert!(project.git(&["worktree", "list"]).contains("gate2"));
}

#[test]
fn checks_that_trip_each_other_up_at_the_gate_block_no_task() {
    let project = Project::empty();
    let lock = project.beside("shared").display().to_string();
    // A check in the gate's second worktree always trips, and the first waits until one has.
    // Namespaces show every worktree at the checkout's path, so there only the mounts tell them apart.
    let place = "$PWD$(cat /proc/self/mountinfo 2>/dev/null)";
    let trip = format!("if [[ {place} = */gate2/* ]]; then touch {lock}/tripped; exit 1; fi");
    let wait = format!(
        "until [[ {place} != */gate1/* || $(ls | wc -l) -lt 12 || -e {lock}/tripped ]]; do sleep 0.05; done"
    );
    let tasks = (0..12).map(|at| {
        format!("- {{id: t{at}, title: T, attempts: 1, verify: '{trip}; {wait} # {at}'}}\n")
    });
    let signals = project.signals().0;
    let settings = format!(
        "check: {}\nsandbox: {{writable: {lock}, readable: {}}}",
        held_gate(&project),
        signals.display()
    );
    project.commit(&[(
        "tasks.yml",
        &format!("{settings}\ntasks:\n{}", tasks.collect::<String>()),
    )]);
    release_gate_after(&project, 12).exits(0);
    assert!(
        project
            .events("checked")
            .iter()
            .any(|check| check["exit_code"] == 1)
    );
    assert!(project.events("bounced").is_empty());
}

#[test]
fn a_watched_worktree_loses_no_change_and_keeps_no_leftover() {
    let verify = "test ! -e src/1/left -a -f src/2/2 && touch src/1/left && rm -r src/2";
    let tasks = (0..3).map(|at| {
        format!("- {{id: t{at}, title: T, verify: '{verify}', run: 'echo t{at} >> src/3/3; rm src/{at}/1{at}'}}\n")
    });
    let project = Project::new(&tasks.collect::<String>());
    let paths: Vec<_> = (0..300).map(|at| format!("src/{}/{at}", at % 10)).collect();
    project.commit(
        &paths
            .iter()
            .map(|path| (path.as_str(), ""))
            .collect::<Vec<_>>(),
    );
    project.run(&["up", "--workers=1"]).exits(0);
    let changed = project.git(&["diff", "--name-status", "HEAD", "smallcode/work"]);
    assert_eq!(
        changed,
        "D\tsrc/0/10\nD\tsrc/1/11\nD\tsrc/2/12\nM\tsrc/3/3\n"
    );
}

#[test]
fn a_claim_of_success_is_checked_and_the_best_diff_is_kept() {
    let project = Project::new(&[task("a", "attempts: 2"), task("b", "needs: a")].concat());
    let server = Server::new(|request| request.follow(&[write("elsewhere", "near miss\n")]));
    project
        .up(&server, &[])
        .exits(1)
        .prints("`test -f a` exited with 1");
    assert!(project.landed().is_empty());
    assert_eq!(
        [
            &project.status("a")["status"],
            &project.status("b")["status"]
        ],
        ["blocked", "pending"]
    );
    assert_eq!(
        project
            .events("attempt_started")
            .iter()
            .map(|event| &event["stage"])
            .collect::<Vec<_>>(),
        ["direct", "direct", "decomposed"]
    );
    project.run(&["diff", "a"]).exits(0).prints("+near miss");
}

#[test]
fn a_change_outside_the_fence_lands_only_once_it_is_undone() {
    let project = Project::new(&task("a", "files: a, attempts: 1"));
    let finish = Reply::Call("finish", json!({"summary": "Done."}));
    let steps = [
        bash("touch a; echo three >> notes.txt"),
        finish,
        bash("git show HEAD:notes.txt > notes.txt"),
    ];
    let server = Server::new(move |request| request.follow(&steps));
    project.up(&server, &[]).exits(0);
    assert!(
        server.requests()[2]
            .last_message()
            .contains("notes.txt is not among the task's files")
    );
    assert_eq!(project.on_branch("notes.txt"), "one\ntwo\n");
}

/// A command that keeps the first work at the gate, so that the rest must form a batch.
fn held_gate(project: &Project) -> String {
    format!(
        "until test $(ls | wc -l) = 1 -o -e {}; do sleep 0.05; done",
        project.signals().0.join("go").display()
    )
}

fn release_gate_after(project: &Project, attempts: usize) -> Ran {
    if !project.read("tasks.yml").contains("sandbox:") {
        project.write(
            "tasks.yml",
            project.signals().1 + &project.read("tasks.yml"),
        );
    }
    let server = Server::new(Request::comply);
    let running = project.start(&["up", &server.flag]);
    let progress = || {
        std::fs::read_to_string(project.root.join(".small/progress.small.yml")).unwrap_or_default()
    };
    wait_until(|| progress().matches(r#""event":"attempt_ended""#).count() >= attempts);
    std::fs::create_dir(project.signals().0.join("go")).unwrap();
    running.end()
}

#[test]
fn a_failing_batch_is_split_and_only_the_culprit_is_blocked() {
    let project = Project::empty();
    let tasks: String = ["a", "b", "bad", "c", "d"]
        .map(|id| task(id, "attempts: 1"))
        .concat();
    project.commit(&[(
        "tasks.yml",
        &format!(
            "check: {}; ls -m; test ! -f bad\ntasks:\n{tasks}",
            held_gate(&project)
        ),
    )]);
    release_gate_after(&project, 5).exits(1);
    assert_eq!(project.landed(), ["a", "b", "c", "d"]);
    let files_seen = |check: &serde_json::Value| {
        check["output"]
            .as_str()
            .unwrap_or_default()
            .split(',')
            .count()
    };
    assert!(
        project
            .events("checked")
            .iter()
            .any(|check| check["exit_code"] == 1 && files_seen(check) >= 4)
    );
}

#[test]
fn the_loser_of_a_textual_race_is_redone_for_free_with_its_diff_as_a_hint() {
    let graph = ["x", "y"]
        .map(|id| {
            format!("- {{id: {id}, title: T, attempts: 1, verify: grep -q {id} notes.txt}}\n")
        })
        .concat();
    let (project, both_started) = (Project::new(&graph), Barrier::new(2));
    let server = Server::new(move |request| {
        if (request.attempt, request.turn) == (1, 0) {
            both_started.wait();
        }
        request.follow(&[bash(&format!("echo {} >> notes.txt", request.task))])
    });
    project.up(&server, &[]).exits(0);
    assert_eq!(project.on_branch("notes.txt").lines().count(), 4);
    assert!(
        server
            .requests()
            .iter()
            .any(|request| request.attempt == 2 && request.text().contains("could not land"))
    );
}

#[test]
fn the_final_tip_is_audited_and_a_later_run_mends_it() {
    let project = Project::new(&format!(
        "{}- {{id: b, title: T, needs: a, run: rm a}}",
        task("a", "")
    ));
    let server = Server::new(Request::comply);
    let ran = project.up(&server, &[]).exits(1);
    ran.prints(&project.status("b")["commit"].as_str().unwrap()[..7]);
    project.up(&server, &[]).exits(0);
    assert_eq!(project.on_branch("a"), "done\n");
}

#[test]
fn a_check_is_run_whole_and_never_on_what_another_left() {
    for (verify, code) in [
        ("[cp a built, grep -q good built]", 1),
        ("[test ! -e built]", 0),
        ("['test -f built || grep -q good a']", 1),
    ] {
        let a = format!("- {{id: a, title: T, run: echo good > a, verify: {verify}}}\n");
        let b = "- {id: b, title: T, needs: a, run: echo bad > a; echo good > b, verify: [cp b built, grep -q good built]}";
        let project = Project::new(&(a + b));
        project.commit(&[(".gitignore", "built\n")]);
        project.run(&["up"]).exits(code);
    }
}

#[test]
fn work_that_leans_on_the_models_own_worktree_does_not_land() {
    let link = r#"touch built; ln -sf "$PWD/built" a"#;
    let script = r#"echo true > built; echo ". '$PWD/built'" > a"#;
    for command in [Some(link), cfg!(target_os = "linux").then_some(script)]
        .into_iter()
        .flatten()
    {
        let project = Project::new("- {id: a, title: T, attempts: 1, verify: sh a}");
        project.commit(&[(".gitignore", "built\n")]);
        project
            .up(
                &Server::new(move |request| request.follow(&[bash(command)])),
                &[],
            )
            .exits(1);
    }
}

#[test]
fn setup_keeps_what_it_made_and_claims_nothing_of_a_tasks() {
    let task =
        "- {id: a, title: T, attempts: 1, verify: [test -d empty, grep -q good package.json]}";
    let project = Project::new(&format!(
        "setup: mkdir -p empty gen; touch gen/tool\ntasks:\n{task}"
    ));
    for (word, code) in [("bad", 1), ("good", 0)] {
        let command = format!("echo {word} | tee package.json > gen/mine");
        project
            .up(
                &Server::new(move |request| request.follow(&[bash(&command)])),
                &[],
            )
            .exits(code);
    }
    assert_eq!(
        project.git(&["diff", "--name-only", "main", "smallcode/work"]),
        "gen/mine\npackage.json\n"
    );
}

#[test]
fn a_task_behind_a_cancelled_one_is_not_success() {
    Project::new(
        &[
            task("a", "status: cancelled"),
            task("b", "needs: a, run: touch b"),
        ]
        .concat(),
    )
    .run(&["up"])
    .exits(1)
    .says("cancelled");
}

#[test]
fn doubtful_work_is_marked() {
    let project = Project::new("- {id: a, title: T}\n- {id: b, title: T, verify: 'true'}");
    project
        .up(&Server::new(Request::comply), &[])
        .exits(0)
        .prints("Worth a look");
    assert_eq!(
        [
            project.status("a")["doubts"].clone(),
            project.status("b")["doubts"].clone()
        ],
        [json!(["unverified"]), json!(["green_before"])]
    );
}

#[test]
fn the_first_racer_to_pass_cancels_the_others_which_differ_from_it() {
    let (project, all_asked) = (Project::new(&task("a", "")), Barrier::new(3));
    let server = Server::new(move |request| {
        if request.turn == 0 {
            all_asked.wait();
        }
        if request.attempt == 3 {
            request.comply()
        } else {
            Reply::Silence
        }
    });
    project.up(&server, &["--race=3"]).exits(0);
    let settings = server
        .requests()
        .into_iter()
        .map(|request| format!("{} {}", request.body["temperature"], request.body["seed"]));
    assert_eq!(
        Vec::from_iter(settings.collect::<std::collections::BTreeSet<_>>()),
        ["0.8 2", "1.0 3", "null 1"]
    );
}

#[test]
fn an_attempt_that_outlasts_its_timeout_fails() {
    let project = Project::new(&task("a", "timeout: 10s, attempts: 2"));
    let server = Server::new(|request| {
        if request.attempt == 1 {
            bash("sleep 600")
        } else {
            request.comply()
        }
    });
    project.up(&server, &[]).exits(0).says("ran out of time");
}

#[test]
fn a_model_that_wrecks_its_worktree_costs_only_its_attempt() {
    for wreck in [
        "rm -rf .git ./*",
        "git init -q inner; touch inner/x; mkfifo pipe",
        "rm -f .git; git init -q; chmod 000 notes.txt",
    ] {
        let project = Project::new(&task("a", "attempts: 2"));
        let server = Server::new(move |request| {
            if request.attempt == 1 {
                request.follow(&[bash(wreck)])
            } else {
                request.comply()
            }
        });
        project.up(&server, &[]).exits(0);
        assert_eq!(
            project.git(&["diff", "--name-only", "main", "smallcode/work"]),
            "a\n",
            "{wreck}"
        );
    }
}

#[test]
fn a_hint_reopens_a_blocked_task_in_the_running_up() {
    let project = Project::new(&[task("a", "attempts: 1"), task("slow", "")].concat());
    let progress = project.root.join(".small/progress.small.yml");
    let server = Server::new(move |request| {
        if request.task == "slow" {
            wait_until(|| {
                std::fs::read_to_string(&progress)
                    .unwrap()
                    .contains(r#""landed""#)
            });
        }
        if request.task == "slow" || request.text().contains("just write it") {
            request.comply()
        } else {
            request.follow(&[])
        }
    });
    let running = project.start(&["up", &server.flag]);
    wait_until(|| running.stderr().contains("blocked"));
    project.run(&["answer", "a", "just write it"]).exits(0);
    running.end().exits(0);
}

#[test]
fn a_setup_that_fails_stops_the_run_and_blocks_nothing() {
    let project = Project::new(&format!(
        "setup: echo no registry; exit 7\ntasks:\n{}",
        task("a", "")
    ));
    project
        .up(&Server::new(Request::comply), &[])
        .exits(2)
        .says("no registry");
    assert_eq!(project.status("a")["status"], "pending");
}
