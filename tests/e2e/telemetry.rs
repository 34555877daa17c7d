//! What reaches an OTLP receiver.

use crate::project::{Project, task, wait_until};
use crate::server::{Reply, Server, write};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

/// Its address, and all that it was sent.
fn receiver() -> (String, Arc<Mutex<String>>) {
    let (listener, received) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        Arc::new(Mutex::new(String::new())),
    );
    let (address, log) = (listener.local_addr().unwrap().to_string(), received.clone());
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten().map(BufReader::new) {
            let head: Vec<_> = socket
                .by_ref()
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let mut body = vec![
                0;
                head.iter()
                    .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())
                    .unwrap()
            ];
            socket.read_exact(&mut body).unwrap();
            log.lock()
                .unwrap()
                .push_str(&String::from_utf8_lossy(&body));
            socket
                .get_mut()
                .write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
                .unwrap();
        }
    });
    (address, received)
}

#[test]
fn every_open_span_is_flushed_on_ctrl_c_and_code_only_on_request() {
    for captures in ["false", "true"] {
        let (address, received) = receiver();
        let project = Project::new(&task("a", "")).with("OTEL_EXPORTER_OTLP_ENDPOINT", &address);
        let project = project.with(
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT",
            captures,
        );
        let server =
            Server::new(|request| request.follow(&[write("a", "trade secret"), Reply::Silence]));
        let running = project.start(&["up", &server.flag]);
        wait_until(|| server.requests().len() == 2);
        running.signal("INT");
        running.end().exits(130);
        let received = received.lock().unwrap();
        for name in [
            "invoke_workflow work",
            "task a",
            "invoke_agent worker",
            "execute_tool write_file",
            "gen_ai.client.token.usage",
        ] {
            assert!(received.contains(name), "{name}");
        }
        assert_eq!(
            (
                received.matches("chat coder").count(),
                received.contains("trade secret")
            ),
            (2, captures == "true")
        );
    }
}

#[test]
fn a_collector_that_never_answers_costs_one_warning() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for protocol in ["http/protobuf", "grpc"] {
        let project =
            Project::new(&task("a", "run: touch a")).with("OTEL_EXPORTER_OTLP_PROTOCOL", protocol);
        let ran = project
            .with(
                "OTEL_EXPORTER_OTLP_ENDPOINT",
                &silent.local_addr().unwrap().to_string(),
            )
            .run(&["up"])
            .exits(0);
        assert_eq!(
            ran.says("the collector did not take")
                .stderr
                .matches("warning")
                .count(),
            1
        );
    }
}
