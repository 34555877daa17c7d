//! Changes across files, which a model only names.

use crate::project::Project;
use crate::server::{Reply, Request, Server, write};
use serde_json::json;

fn shop(title: &str) -> Project {
    let project = Project::new(&format!(
        "check: python3 -B main.py\ntasks:\n- {{id: a, title: '{title}', attempts: 1}}"
    ));
    project.commit(&[
        ("cart.py", "def unit_price(count):\n    return count\n"),
        (
            "main.py",
            "from cart import unit_price\n\nassert unit_price(2) == 2\n",
        ),
    ]);
    project
}

/// It names the kind, and then goes on from the word that its reply was begun with.
fn naming(kind: &'static str, rest: &'static str, otherwise: fn(&Request) -> Reply) -> Server {
    Server::new(move |request| match request.prompt.as_str() {
        "operations" if request.last_message() == "Kind:" => Reply::Text(kind.into()),
        "operations" => Reply::Text(rest.into()),
        _ => otherwise(request),
    })
}

#[test]
fn a_rename_lands_from_two_short_questions_with_no_doubt() {
    let project = shop("Call unit_price cost");
    let server = naming(" rename", r#"("unit_price", "cost")"#, Request::comply);
    project.up(&server, &[]).exits(0);
    assert_eq!(
        project.on_branch("main.py"),
        "from cart import cost\n\nassert cost(2) == 2\n"
    );
    assert_eq!(
        (server.requests().len(), &project.status("a")["doubts"]),
        (2, &json!([]))
    );
    let summary = project.events("landed")[0]["summary"].to_string();
    assert!(
        summary.contains("Renamed `unit_price` to `cost`") && summary.contains("2 files"),
        "{summary}"
    );
}

#[test]
fn operations_that_leave_a_part_undone_are_held_with_what_is_left() {
    let project = shop("Call unit_price cost, and add bulk_price");
    let server = naming(" rename", r#"("unit_price", "cost")"#, |request| {
        request.follow(&[])
    });
    project
        .up(&server, &[])
        .exits(3)
        .prints("nothing is called `bulk_price` yet");
    assert_eq!(project.status("a")["doubts"], json!(["unfinished"]));
    assert!(
        server.asked("agent")[0]
            .text()
            .contains("This much is done already")
    );
}

#[test]
fn a_rename_that_the_task_only_seems_to_name_is_not_made() {
    let project = shop("unit_price should also round");
    let server = naming(" rename", r#"("unit_price", "round")"#, |request| {
        request.follow(&[])
    });
    project.up(&server, &[]).exits(1);
    assert!(
        server.asked("operations")[2]
            .text()
            .contains("this very change")
    );
}

#[test]
fn a_conversation_has_them_as_a_tool() {
    let project = shop("Tidy up");
    let call = Reply::Call(
        "refactor",
        json!({"operations": r#"move(["unit_price"], "prices.py")"#}),
    );
    project
        .up(
            &Server::new(move |request| request.follow(&[call.clone(), write("done", "")])),
            &[],
        )
        .exits(0);
    assert!(
        project
            .on_branch("main.py")
            .starts_with("from prices import unit_price\n")
    );
}
