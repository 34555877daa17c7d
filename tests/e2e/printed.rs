//! What the commands print. `INSTA_UPDATE=always cargo test --test e2e printed` takes a change in.

use crate::project::{Project, Ran};
use crate::server::{Server, write};
use regex::Regex;

const GRAPH: &str = "\
- {id: greet, title: Write a greeting, verify: grep -sq hello greeting}
- {id: sign, title: Sign it, needs: greet, run: echo me >> greeting}
- {id: hard, title: Do what cannot be done, needs: sign, attempts: 1, verify: 'echo no; false'}
- {id: after, title: Go on from there, needs: hard, run: 'true'}
";

/// Both streams, each named, without what differs from run to run.
fn printed(
    Ran {
        code,
        stdout,
        stderr,
    }: Ran,
) -> String {
    let varying = [
        (r"\b[0-9a-f]{7,40}\b", "COMMIT"),
        (r"127\.0\.0\.1:\d+", "ADDRESS"),
        (r"\b[\d.]+ m?s\b", "TIME"),
    ];
    let text = format!("exit {code:?}\n--- stderr\n{stderr}--- stdout\n{stdout}");
    varying.iter().fold(text, |text, (pattern, name)| {
        Regex::new(pattern)
            .unwrap()
            .replace_all(&text, *name)
            .into()
    })
}

#[test]
fn a_night_and_its_morning() {
    let project = Project::new(GRAPH);
    let server = Server::new(|request| {
        request.follow(&[write(
            if request.task == "greet" {
                "greeting"
            } else {
                "try"
            },
            "hello\n",
        )])
    });
    insta::assert_snapshot!("dry_run", printed(project.up(&server, &["--dry-run"])));
    insta::assert_snapshot!("up", printed(project.up(&server, &[])));
    for command in [
        "status",
        "status --json",
        "diff",
        "report --markdown",
        "reject greet",
        "accept",
    ] {
        let ran = project.run(&command.split(' ').collect::<Vec<_>>());
        insta::assert_snapshot!(command.replace(" --", "_").replace(' ', "_"), printed(ran));
    }
}

#[test]
fn help_and_mistakes() {
    let project = Project::new("- {id: a, title: A, fils: x, needs: b}");
    insta::assert_snapshot!("help", printed(project.run(&["--help"])));
    insta::assert_snapshot!("bad_graph", printed(project.run(&["up"])));
}
