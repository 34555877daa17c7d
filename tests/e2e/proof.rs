//! A check that proves nothing is not green.

use crate::project::Project;
use crate::server::{Reply, Server, write};
use crate::trust::doing;

fn chore(fields: &str) -> Project {
    let project = Project::new(&format!(
        "- {{id: c, title: 'Renew {{item}}', attempts: 1, {fields}}}"
    ));
    project.commit(&[("src/a", "old\n"), ("src/café", "old\n")]);
    project
}

#[test]
fn what_a_check_repairs_is_the_work_and_needs_no_model() {
    let project = chore("each: src/*, verify: 'echo new > {item}'");
    let server = doing("false");
    project.up(&server, &[]).exits(0);
    assert_eq!(
        (project.on_branch("src/a"), server.requests().len()),
        ("new\n".into(), 0)
    );
}

#[test]
fn a_lock_file_lands_as_the_graphs_check_leaves_it() {
    let project = Project::new(
        "check: cp Cargo.toml Cargo.lock\ntasks:\n- {id: a, title: A, files: Cargo.toml, run: echo '# 2' > Cargo.toml}",
    );
    project.commit(&[("Cargo.toml", "# 1\n"), ("Cargo.lock", "# 1\n")]);
    project.run(&["up"]).exits(0);
    assert_eq!(project.on_branch("Cargo.lock"), "# 2\n");
}

#[test]
fn a_missing_checker_is_not_taken_for_a_content_one() {
    chore("each: src/*, run: 'true', verify: '! no-such-checker 2>&1 | grep {item}'")
        .run(&["up"])
        .exits(1)
        .prints("no-such-checker");
}

#[test]
fn a_listing_is_read_as_git_prints_it_and_stops_where_it_fails() {
    let project = chore(
        "each: {run: git grep -l old -- src}, run: 'echo new > {item}', verify: '! grep old {item}'",
    );
    project.run(&["up"]).exits(0);
    assert_eq!(project.on_branch("src/café"), "new\n");
    for listing in ["grep -rl old scr | sort", "find src scr -type f | sort"] {
        chore(&format!("each: {{run: {listing}}}, run: 'true'"))
            .run(&["up"])
            .exits(1)
            .prints("No such file");
    }
}

#[test]
fn a_chore_that_leaves_a_file_out_does_the_rest_and_is_blocked() {
    let project = chore("each: src/*, run: 'echo new > {item}'");
    project.commit(&[("src/a\tb", "old\n")]);
    project.run(&["up"]).exits(1).prints("it leaves out");
    assert_eq!(project.on_branch("src/a"), "new\n");
}

#[test]
fn a_second_night_takes_up_an_item_that_has_gone_wrong() {
    let project = chore("each: src/*, run: 'echo new > {item}', verify: 'grep -q new {item}'");
    project.run(&["up"]).exits(0);
    project.run(&["accept"]).exits(0);
    project.commit(&[("src/a", "old again\n")]);
    project.run(&["up"]).exits(0);
    assert_eq!(project.on_branch("src/a"), "new\n");
}

#[test]
fn brackets_in_a_glob_also_mean_themselves() {
    let project = Project::new(
        "- {id: a, title: A, attempts: 1, protect: 'app/[user-id]/**', run: 'echo new > app/*/page'}",
    );
    project.commit(&[("app/[user-id]/page", "old\n")]);
    project.run(&["up"]).exits(1).prints("is protected");
}

#[test]
fn a_model_hears_what_fix_has_changed() {
    let project = Project::new(
        "- {id: a, title: T, attempts: 1, fix: 'sed -i s/rough/smooth/ {changed}', verify: grep -q other a}",
    );
    let server = Server::new(|request| request.follow(&[write("a", "rough\n")]));
    project.up(&server, &[]).exits(1);
    assert!(
        server
            .requests()
            .iter()
            .any(|request| request.last_message().contains("+smooth"))
    );
}

#[test]
fn a_model_without_tools_deletes_and_renames_files() {
    let project = Project::new(
        "- {id: a, title: Drop old and move notes.txt, verify: test ! -e old -a -f docs/notes.txt}",
    );
    project.commit(&[("old", "Stale.\n")]);
    let diff = "```diff\n--- a/old\n+++ /dev/null\n--- a/notes.txt\n+++ b/docs/notes.txt\n```";
    let server = Server::new(move |_| Reply::Text(diff.into()));
    project.commit(&[(
        "smallcode.marrow",
        &format!(
            "model M {{ endpoint: \"{}\", tools: blocks }}",
            server.address
        ),
    )]);
    project.run(&["up"]).exits(0);
}

#[test]
fn a_check_that_changes_nothing_runs_once_on_the_work() {
    let project = Project::new(
        "- {id: a, title: A, run: echo more >> notes.txt, verify: grep -q more notes.txt}",
    );
    project.run(&["up"]).exits(0);
    assert_eq!(
        project
            .events("checked")
            .iter()
            .filter(|check| check["phase"] == "attempt")
            .count(),
        1
    );
}
