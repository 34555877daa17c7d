//! The report, and who may reach the live page.

use crate::project::{Project, task, wait_until};
use crate::retrieval::brainstormer;
use crate::server::{Server, write};
use std::io::{Read, Write};

#[test]
fn a_models_text_is_never_markup_in_the_report() {
    let project = Project::new(&task("a", ""));
    project
        .up(
            &Server::new(|request| request.follow(&[write("a", "</script><img src=x>\n")])),
            &[],
        )
        .exits(0);
    let page = project.run(&["report", "-o", "-"]).exits(0).stdout;
    assert!(page.contains(r"\u003cimg src=x>") && !page.contains("<img"));
}

#[test]
fn the_live_page_needs_its_token_host_and_origin_and_takes_an_answer() {
    let (project, server) = (
        Project::new(&task("a", "skill: brainstorming")),
        brainstormer(),
    );
    let running = project.start(&["up", "--ui", &server.flag]);
    wait_until(|| running.stderr().contains("Only answers are missing"));
    let stderr = running.stderr();
    let (host, query) = stderr
        .split_once("http://")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap()
        .split_once('/')
        .unwrap();
    let post = |query: &str, headers: String| {
        let (mut socket, body, mut reply) = (
            std::net::TcpStream::connect(host).unwrap(),
            r#"{"task": "a", "text": "2"}"#,
            [0; 12],
        );
        let request = format!(
            "POST /answer{query} HTTP/1.1\r\n{headers}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        socket.write_all(request.as_bytes()).unwrap();
        socket.read_exact(&mut reply).unwrap();
        String::from_utf8_lossy(&reply[9..]).into_owned()
    };
    assert_eq!(post("?token=guess", format!("host: {host}")), "403");
    assert_eq!(post(query, "host: rebound.example".into()), "403");
    assert_eq!(
        post(
            query,
            format!("host: {host}\r\norigin: http://other.example")
        ),
        "403"
    );
    assert_eq!(
        post(query, format!("host: {host}\r\norigin: http://{host}")),
        "200"
    );
    running.end().exits(0);
    assert_eq!(project.events("answered").len(), 1);
}
