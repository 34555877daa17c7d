//! Carries each tool call to the actor that owns its subject, and holds the model to the retrieval ladder.

use crate::Crew;
use crate::attempt::{Attempt, unless_ending};
use crate::guards::Effect;
use crate::judge::Judge;
use crate::stop::{Step, Stop};
use crate::workbench::Workbench;
use anyhow::Context;
use ractor::{Actor, ActorCell};
use smallcode_editor::{Answer, Editor, EditorActor, Order};
use smallcode_marrow::program::Way;
use smallcode_marrow::reply::unfenced;
use smallcode_marrow::semconv;
use smallcode_marrow::wire::{self, Endpoint};
use smallcode_protocol::attempt::Call;
use smallcode_protocol::text::clip;
use smallcode_shell::{Shell, ShellActor, Site};
use std::{collections::BTreeSet, time::Instant};
use tracing::Instrument;

const MAX_RESULT_BYTES: usize = 16_000;
const SNIPPETS: usize = 5;

pub(crate) struct Tools {
    pub(crate) editor: Editor,
    pub(crate) shell: Shell,
    has_searched: bool,
    has_read: bool,
    /// Files that are new, and so not protected.
    pub(crate) created: BTreeSet<String>,
}

/// About a fifth of the window, in bytes.
pub(crate) fn result_limit(endpoint: &Endpoint) -> usize {
    (endpoint.window * 3 / 5).min(MAX_RESULT_BYTES)
}

impl Tools {
    pub(crate) async fn start(crew: &Crew, site: &Site, worker: ActorCell) -> Step<Self> {
        let tools = Self {
            editor: Editor::default(),
            shell: Shell::default(),
            has_searched: false,
            has_read: false,
            created: BTreeSet::new(),
        };
        let editor = EditorActor { handle: tools.editor.clone(), worktree: site.worktree.clone() };
        let shell = ShellActor {
            handle: tools.shell.clone(),
            sandbox: crew.sandbox.clone(),
            site: site.clone(),
            settings: crew.shell,
        };
        Actor::spawn_linked(None, editor, (), worker.clone()).await.context("cannot start an editor")?;
        Actor::spawn_linked(None, shell, (), worker).await.context("cannot start a shell")?;
        Ok(tools)
    }

    pub(crate) async fn perform(
        &mut self,
        attempt: &mut Attempt,
        bench: &Workbench,
        judge: &Judge,
        call: &Call,
        endpoint: &Endpoint,
    ) -> Step<(String, Effect)> {
        let limit = result_limit(endpoint);
        let (text, effect) = if matches!(call.name.as_str(), "patch" | "write_file") {
            self.edit(attempt, judge, call, endpoint).await?
        } else {
            let started = Instant::now();
            let looking = tokio::time::timeout(attempt.voice.time_left, self.look(&attempt.crew, bench, call, limit));
            let text = looking.await.map_err(|_| wire::Failure::TimedOut { had_begun: true })??;
            attempt.voice.spend(started.elapsed());
            (text, Effect::Looked)
        };
        // The editor keeps to the limit itself, and adds a line on how to read on.
        Ok((clip(&text, limit + 300), effect))
    }

    async fn look(&mut self, crew: &Crew, bench: &Workbench, call: &Call, limit: usize) -> Step<String> {
        match call.name.as_str() {
            "bash" => Ok(self.shell.run(call.text("command")).await?),
            "read_file" => {
                let lines = (call.number("start_line"), call.number("end_line"));
                let answer = self.editor.ask(Order::Read { path: call.text("path").into(), lines, limit }).await?;
                self.has_read |= matches!(answer, Answer::Text(_));
                Ok(told(answer))
            }
            "read_repo" if !(self.has_searched && self.has_read) => {
                Ok("read_repo is the last resort. First use search or graph_search, then read_file.".into())
            }
            source => self.retrieve(crew, bench, call, limit).instrument(semconv::retrieval(source)).await,
        }
    }

    /// The retriever sees the worktree as it is now, and nothing of any other.
    async fn retrieve(&mut self, crew: &Crew, bench: &Workbench, call: &Call, limit: usize) -> Step<String> {
        let (retriever, query) = (&crew.retriever, call.text("query"));
        let or = |found: Vec<String>, nothing: &str| if found.is_empty() { nothing.into() } else { found.join("\n\n") };
        let own_files = async || Ok::<_, Stop>(bench.snapshot().await?.commit);
        self.has_searched |= call.name.ends_with("search");
        let found = match call.name.as_str() {
            "memory_load" => retriever.recall(query).await.map(|notes| or(notes, "Nothing is remembered about that.")),
            "memory_remember" => retriever.remember(call.text("kind"), call.text("text")).await,
            "graph_search" => retriever.graph_search(&own_files().await?, call.text("symbol")).await,
            "read_repo" => retriever.map(&own_files().await?, limit).await,
            _ => retriever.search(&own_files().await?, query, 4 * SNIPPETS).await.map(|hits| {
                let shown = hits
                    .iter()
                    .take(SNIPPETS)
                    .map(|hit| clip(&hit.to_string(), limit / hits.len().min(SNIPPETS) * 4 / 5));
                let more: Vec<_> =
                    hits.iter().skip(SNIPPETS).map(|hit| format!("{}:{}", hit.path, hit.start_line)).collect();
                or(
                    shown.chain((!more.is_empty()).then(|| format!("Also: {}", more.join(", ")))).collect(),
                    "Nothing matches.",
                )
            }),
        };
        Ok(found.unwrap_or_else(|error| format!("{} failed: {error:#}", call.name)))
    }

    async fn edit(
        &mut self,
        attempt: &mut Attempt,
        judge: &Judge,
        call: &Call,
        endpoint: &Endpoint,
    ) -> Step<(String, Effect)> {
        let [path, old, new, content] =
            ["path", "old_str", "new_str", "content"].map(|name| call.text(name).to_owned());
        // A model without tools could never undo it.
        if let Some(why) = judge.fence.objection(&path, false).filter(|_| endpoint.way == Way::Blocks) {
            return Ok((format!("{path} {why}, and was not written."), Effect::FailedToEdit));
        }
        let order = match call.name.as_str() {
            "patch" => Order::Patch { path: path.clone(), old: old.clone(), new: new.clone() },
            _ => Order::Write { path: path.clone(), content },
        };
        let mut answer = self.editor.ask(order).await?;
        // The model must both see the whole file and have room to write it out.
        let fits = |file: &str| {
            let tokens = (file.len() + old.len() + new.len()) / 3 + 100;
            2 * tokens < endpoint.window && endpoint.max_output.is_none_or(|most| file.len() / 3 < most)
        };
        if let Answer::Stale { message, file: Some(file) } = &answer
            && fits(file)
        {
            let arguments = [("path", &path), ("file", file), ("old_str", &old), ("new_str", &new)]
                .map(|(name, text)| (name, text.as_str().into()));
            let reply = unless_ending(attempt.ask("semantic_merge", &arguments).await)?;
            answer = Answer::Refused(message.clone());
            for rewrite in reply.as_ref().and_then(|reply| reply.as_str()).map(unfenced).unwrap_or_default() {
                let order = Order::Merge { path: path.clone(), old: old.clone(), new: new.clone(), rewrite };
                if let merged @ Answer::Changed { .. } = self.editor.ask(order).await? {
                    answer = merged;
                    break;
                }
            }
        }
        let Answer::Changed { path, created, message } = answer else {
            return Ok((told(answer), Effect::FailedToEdit));
        };
        let warning = judge.fence.objection(&path, !created && !self.created.contains(&path));
        let warning = warning
            .map_or(String::new(), |why| format!(" But {path} {why}: the work cannot land until you undo this."));
        if created {
            self.created.insert(path);
        }
        Ok((message + &warning, Effect::Edited))
    }
}

fn told(answer: Answer) -> String {
    let (Answer::Text(text)
    | Answer::Refused(text)
    | Answer::Stale { message: text, .. }
    | Answer::Changed { message: text, .. }) = answer;
    if text.is_empty() { "(empty)".into() } else { text }
}
