//! A model server whose every reply comes from a function of the request.

use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) headers: HashMap<String, String>,
    pub(crate) body: Value,
    pub(crate) task: String,
    pub(crate) prompt: String,
    pub(crate) attempt: u32,
    /// How often the model has replied in this conversation.
    pub(crate) turn: usize,
}

#[derive(Clone)]
pub(crate) enum Reply {
    Text(String),
    Call(&'static str, Value),
    Status(u16),
    Error(u16, &'static str),
    /// A reply after this thought. Without one, the token limit ends it there.
    Thought(&'static str, Option<Box<Reply>>),
    /// A stream that ends without a finish reason.
    Cut,
    /// Nothing, until the client hangs up.
    Silence,
}

pub(crate) struct Server {
    pub(crate) address: String,
    pub(crate) flag: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

pub(crate) fn write(path: &str, content: &str) -> Reply {
    Reply::Call("write_file", json!({"path": path, "content": content}))
}

pub(crate) fn bash(command: &str) -> Reply {
    Reply::Call("bash", json!({"command": command}))
}

impl Request {
    /// The steps in turn, and then `finish`.
    pub(crate) fn follow(&self, steps: &[Reply]) -> Reply {
        match self.prompt.as_str() {
            "quick" | "operations" => Reply::Text("I must look around.".into()),
            "decompose_task" => Reply::Text(r#"{"steps": ["Begin.", "End."]}"#.into()),
            _ => steps
                .get(self.turn)
                .cloned()
                .unwrap_or(Reply::Call("finish", json!({"summary": "Done."}))),
        }
    }

    /// Writes the file that is named like the task.
    pub(crate) fn comply(&self) -> Reply {
        self.follow(&[write(&self.task, "done\n")])
    }

    pub(crate) fn text(&self) -> String {
        self.body["messages"].to_string()
    }

    pub(crate) fn last_message(&self) -> String {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"]
            .as_str()
            .unwrap()
            .into()
    }
}

fn stream(delta: Value, finish: Option<&str>) -> String {
    let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}});
    format!(
        "data: {chunk}\n\n{}",
        finish.map_or("", |_| "data: [DONE]\n\n")
    )
}

fn response(reply: Reply) -> (u16, String) {
    match reply {
        Reply::Text(text) => (200, stream(json!({"content": text}), Some("stop"))),
        Reply::Call(name, arguments) => {
            let call = json!({"index": 0, "id": "1", "function": {"name": name, "arguments": arguments.to_string()}});
            (
                200,
                stream(json!({"tool_calls": [call]}), Some("tool_calls")),
            )
        }
        Reply::Status(status) => response(Reply::Error(status, "no")),
        Reply::Error(status, message) => {
            (status, json!({"error": {"message": message}}).to_string())
        }
        Reply::Thought(thought, None) => (
            200,
            stream(json!({"reasoning_content": thought}), Some("length")),
        ),
        Reply::Thought(thought, Some(then)) => (
            200,
            stream(json!({"reasoning_content": thought}), None) + &response(*then).1,
        ),
        Reply::Cut | Reply::Silence => (200, stream(json!({"content": "I will"}), None)),
    }
}

fn converse(mut socket: TcpStream, name: &str, answer: &dyn Fn(Request) -> Reply) -> Option<()> {
    let mut reader = BufReader::new(socket.try_clone().ok()?);
    let head: Vec<_> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let headers: HashMap<_, _> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let header = |name: &str| headers.get(name).cloned().unwrap_or_default();
    let (status, text) = match head.first()?.split(' ').nth(1)? {
        "/v1/models" => (
            200,
            json!({"data": [{"id": name, "owned_by": "llamacpp"}]}).to_string(),
        ),
        "/props" => (
            200,
            json!({"total_slots": 4, "default_generation_settings": {"n_ctx": 16384}}).to_string(),
        ),
        "/v1/chat/completions" => {
            let body: Value = serde_json::from_reader(
                reader.by_ref().take(header("content-length").parse().ok()?),
            )
            .ok()?;
            let turn = body["messages"]
                .as_array()?
                .iter()
                .filter(|message| message["role"] == "assistant")
                .count();
            let (task, prompt, attempt) = (
                header("x-smallcode-task"),
                header("x-smallcode-prompt"),
                header("x-smallcode-attempt").parse().unwrap_or(0),
            );
            let request = Request {
                headers: headers.clone(),
                body,
                task,
                prompt,
                attempt,
                turn,
            };
            match answer(request) {
                Reply::Silence => return reader.read(&mut [0]).ok().map(drop),
                reply => response(reply),
            }
        }
        _ => (404, String::new()),
    };
    let kind = if text.starts_with("data:") {
        "text/event-stream"
    } else {
        "application/json"
    };
    write!(
        socket,
        "HTTP/1.1 {status} -\r\ncontent-type: {kind}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{text}",
        text.len()
    )
    .ok()
}

impl Server {
    pub(crate) fn new(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::named("coder", script)
    }

    pub(crate) fn named(
        name: &'static str,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, requests) = (
            listener.local_addr().unwrap().to_string(),
            Arc::new(Mutex::new(Vec::new())),
        );
        let log = requests.clone();
        let answer = Arc::new(move |request: Request| {
            log.lock().unwrap().push(request.clone());
            script(&request)
        });
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let answer = answer.clone();
                thread::spawn(move || converse(socket, name, &*answer));
            }
        });
        Self {
            flag: format!("--model={name}@{address}"),
            address,
            requests,
        }
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub(crate) fn asked(&self, prompt: &str) -> Vec<Request> {
        self.requests()
            .into_iter()
            .filter(|request| request.prompt == prompt)
            .collect()
    }
}
