//! Dispatches calls, and holds the model to the retrieval ladder.

use super::edit::Edits;
use super::result::{Effect, told};
use super::search::retrieve;
use crate::context::Context;
use crate::stop::Stop;
use smallcode_blocking::awake;
use smallcode_editor::{Answer, FileRequest};
use smallcode_llm::{CallError, Endpoint};
use smallcode_output::shorten;
use smallcode_protocol::{attempt::Call, text::clip};
use smallcode_spans as spans;
use std::path::Path;
use tracing::Instrument;

/// What an attempt's tool calls have done so far.
#[derive(Default)]
pub(crate) struct Toolbox {
    pub(crate) edits: Edits,
    has_searched: bool,
    has_read: bool,
}

impl Toolbox {
    /// `reply` is all that the model said with the call.
    pub(crate) async fn perform(
        &mut self,
        cx: &mut Context<'_>,
        call: &Call,
        reply: &str,
        endpoint: &Endpoint,
    ) -> Result<(String, Effect), Stop> {
        let limit = cx.limits.shown.tool_result;
        let call = &from_root(call, &cx.base.workspace.seen_root()?);
        let (text, effect) = if matches!(call.name.as_str(), "patch" | "write_file") {
            self.edits.perform(cx, call, reply, endpoint).await?
        } else if call.name == "refactor" {
            match crate::operating::operate(cx, call.text("operations")).await? {
                Ok(done) => (done, Effect::Edited),
                Err(why) => (why, Effect::FailedToEdit),
            }
        } else {
            let started = awake::Instant::now();
            let looking = awake::timeout(cx.attempt.models.time_left, self.look(cx, call, limit));
            let text = looking
                .await
                .map_err(|_| CallError::TimedOut { had_begun: true })??;
            cx.attempt.models.spend(started.elapsed());
            (cx.attempt.job.project.concealed(text), Effect::Looked)
        };
        // The editor keeps to the limit itself, and adds a line on how to read on.
        Ok((clip(&text, limit + 300), effect))
    }

    async fn look(&mut self, cx: &Context<'_>, call: &Call, limit: usize) -> Result<String, Stop> {
        match call.name.as_str() {
            "bash" => Ok(shorten(&cx.shell.run(call.text("command")).await?, limit)),
            "read_file" => {
                let lines = (call.number("start_line"), call.number("end_line"));
                let answer = cx
                    .editor
                    .ask(FileRequest::Read {
                        path: call.text("path").into(),
                        lines,
                        limit,
                    })
                    .await?;
                self.has_read |= matches!(answer, Answer::Text(_));
                Ok(told(answer))
            }
            "read_repo" if !(self.has_searched && self.has_read) => Ok(
                "read_repo is the last resort. First use search or graph_search, then read_file."
                    .into(),
            ),
            source => {
                self.has_searched |= source.ends_with("search");
                retrieve(cx, call, limit)
                    .instrument(spans::retrieval(source))
                    .await
            }
        }
    }
}

/// A model may give a path as its shell shows it.
fn from_root(call: &Call, root: &Path) -> Call {
    let mut call = call.clone();
    if let Ok(inside) = Path::new(call.text("path"))
        .strip_prefix(root)
        .map(|inside| inside.to_string_lossy().into_owned())
    {
        call.arguments.insert("path".into(), inside.into());
    }
    call
}
