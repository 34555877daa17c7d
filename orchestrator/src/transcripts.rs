//! Reads attempts' conversations back, and puts them into words.

use anyhow::{Context, Result};
use smallcode_protocol::attempt::Message;
use smallcode_protocol::layout::{Layout, if_found};

/// The attempts that still have a transcript.
pub(crate) fn read_transcripts(
    layout: &Layout,
    task: &str,
    attempts: impl Iterator<Item = u32>,
) -> Result<Vec<(u32, Vec<Message>)>> {
    let mut transcripts = Vec::new();
    for attempt in attempts {
        let path = layout.transcript(task, attempt);
        if let Some(bytes) = if_found(std::fs::read(&path))
            .with_context(|| format!("cannot read {}", path.display()))?
        {
            // The last line may be still being written, or cut short by a kill.
            transcripts.push((
                attempt,
                bytes
                    .split(|byte| *byte == b'\n')
                    .filter_map(|line| serde_json::from_slice(line).ok())
                    .collect(),
            ));
        }
    }
    Ok(transcripts)
}

/// Who spoke, and what they said.
pub(crate) fn render_message(message: &Message) -> (&str, String) {
    match message {
        Message::User { text } => ("orchestrator", text.clone()),
        Message::Tool { name, text, .. } => (name, text.clone()),
        Message::Assistant { text, calls, .. } => {
            let calls = calls.iter().map(|call| {
                let argument = |(name, value): (&String, &serde_json::Value)| match value.as_str() {
                    Some(value) if value.contains('\n') && text.contains(value.trim()) => {
                        format!("\n  {name}: (as above)")
                    }
                    Some(value) if value.contains('\n') => {
                        format!(
                            "\n  {name}:\n    {}",
                            value.trim_end().replace('\n', "\n    ")
                        )
                    }
                    Some(value) => format!("\n  {name}: {value}"),
                    None => format!("\n  {name}: {value}"),
                };
                format!(
                    "→ {}{}",
                    call.name,
                    call.arguments.iter().map(argument).collect::<String>()
                )
            });
            (
                "model",
                std::iter::once(text.clone())
                    .chain(calls)
                    .collect::<Vec<_>>()
                    .join("\n")
                    .trim()
                    .into(),
            )
        }
    }
}
