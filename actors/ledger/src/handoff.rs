//! The handoff and the pin: where the run stands, and which run it is.

use serde_json::{Value, json};
use smallcode_protocol::small::{Artifact, Status, acceptable};
use smallcode_protocol::text::one_line;
use smallcode_protocol::wording::shell_word;
use smallcode_protocol::{board::Board, graph::Graph, yaml::flow};

const STEPS_LISTED: usize = 20;

pub(crate) fn document(artifact: Artifact, fields: &Value) -> String {
    let own = fields
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, value)| !value.is_null() && *key != "small_version" && *key != "owner");
    own.fold(artifact.header().to_owned(), |text, (key, value)| {
        format!("{text}{key}: {}\n", flow(value))
    })
}

/// `earlier` is the handoff that this one replaces; its links are someone else's, and stay.
pub(crate) fn handoff(
    earlier: &Value,
    replay_id: &str,
    graph_file: &str,
    graph: &Graph,
    statuses: &[Status],
    board: &Board,
) -> String {
    let with = |wanted| {
        graph
            .tasks
            .iter()
            .zip(statuses)
            .filter(move |(_, status)| **status == wanted)
            .map(|(task, _)| task)
    };
    let count = |status| with(status).count();
    let summary = format!(
        "{} of {} tasks completed on {}, {} blocked.",
        count(Status::Completed),
        statuses.len(),
        graph.branch(),
        count(Status::Blocked)
    );
    let open = || {
        [Status::InProgress, Status::Blocked, Status::Pending]
            .into_iter()
            .flat_map(with)
    };
    let steps = open()
        .take(STEPS_LISTED)
        .map(|task| match board.tasks.get(&task.id) {
            Some(record) if record.question.is_some() => {
                format!(
                    "Answer {}: smallcode-orch answer {} TEXT",
                    task.id,
                    shell_word(&task.id)
                )
            }
            Some(record) if record.is_held() => {
                format!(
                    "Keep or reject the held work of {}: smallcode-orch diff {}",
                    task.id,
                    shell_word(&task.id)
                )
            }
            Some(record) if record.status == Status::Blocked => {
                format!(
                    "Unblock {}: {}",
                    task.id,
                    record.reason.as_deref().unwrap_or_default()
                )
            }
            _ => format!("Finish {}: {}", task.id, task.title),
        });
    let last = match open().next() {
        Some(_) => format!("Resume with: smallcode-orch up {}", shell_word(graph_file)),
        None => "Review with smallcode-orch review, then merge with smallcode-orch accept".into(),
    };
    let steps: Vec<_> = steps
        .chain([last])
        .map(|step| acceptable(&one_line(&step, 300), Artifact::Handoff))
        .collect();
    let same_run = earlier["replayId"]["value"] == replay_id;
    let previous = earlier["replayId"]["value"]
        .as_str()
        .map(|previous| json!({"previous_replay_id": previous, "transition_reason": "reset"}));
    let fields = json!({
        "summary": summary,
        "resume": {"current_task_id": open().next().map(|task| &task.id), "next_steps": steps},
        "links": earlier["links"].as_array().cloned().unwrap_or_default(),
        "replayId": if same_run { earlier["replayId"].clone() } else { json!({"value": replay_id, "source": "auto"}) },
        "run": if same_run { earlier["run"].clone() } else { previous.into() },
    });
    document(Artifact::Handoff, &fields)
}

/// The workspace file with its pin set, and all else as it was.
pub(crate) fn pinned(earlier: &Value, replay_id: &str) -> String {
    let mut fields = if earlier.is_object() {
        earlier.clone()
    } else {
        json!({"kind": "repo-root"})
    };
    if !fields["run"].is_object() {
        fields["run"] = json!({});
    }
    fields["run"]["replay_id"] = replay_id.into();
    document(Artifact::Workspace, &fields)
}
