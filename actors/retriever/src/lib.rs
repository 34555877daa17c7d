//! Finds the lines that matter: hybrid search, the symbol graph, a map of the repository, and memory.
//!
//! One index serves every worker. Each question names a commit, and sees that commit's files alone.

mod chunk;
mod disk;
mod engine;
mod exact;
mod file_weight;
mod graph;
mod index;
mod map;
mod memory;
mod rank;
mod skills;
mod terms;
mod vector;
mod view;

pub use engine::{Hit, search_folder};
pub use graph::Places;
pub use rank::SIGNALS;
pub use skills::load_skills;
pub use terms::is_generic;

use anyhow::Result;
use engine::Engine;
use memory::Memory;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use smallcode_blocking::blocking;
use smallcode_mailbox::{Handle, Jobs, Reply, fault};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::layout::Layout;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Mutex;

/// Every worker waits while one search reads files.
const LONGEST_SCAN: Duration = Duration::from_secs(5);

/// The handle of the retriever.
#[derive(Clone, Default)]
pub struct Retriever(Handle<Message>);

/// A question for the retriever.
pub enum Message {
    Search {
        commit: CommitId,
        query: String,
        limit: usize,
        scan_for: Duration,
        reply: Reply<Result<Vec<Hit>>>,
    },
    Graph {
        commit: CommitId,
        symbol: String,
        reply: Reply<Result<Places>>,
    },
    Map {
        commit: CommitId,
        bytes: usize,
        reply: Reply<Result<String>>,
    },
    Recall {
        query: String,
        reply: Reply<Result<Vec<String>>>,
    },
    Remember {
        kind: String,
        text: String,
        reply: Reply<Result<String>>,
    },
}

impl Retriever {
    pub async fn search(&self, commit: CommitId, query: &str, limit: usize) -> Result<Vec<Hit>> {
        self.find(commit, query, limit, LONGEST_SCAN).await
    }

    /// A search that nobody asked for, and so one that the index alone must answer.
    pub async fn suggest(&self, commit: CommitId, query: &str, limit: usize) -> Result<Vec<Hit>> {
        self.find(commit, query, limit, Duration::ZERO).await
    }

    async fn find(
        &self,
        commit: CommitId,
        query: &str,
        limit: usize,
        scan_for: Duration,
    ) -> Result<Vec<Hit>> {
        let query = query.into();
        self.0
            .ask(|reply| Message::Search {
                commit,
                query,
                limit,
                scan_for,
                reply,
            })
            .await?
    }

    pub async fn graph_search(&self, commit: CommitId, symbol: &str) -> Result<Places> {
        self.0
            .ask(|reply| Message::Graph {
                commit,
                symbol: symbol.into(),
                reply,
            })
            .await?
    }

    pub async fn map(&self, commit: CommitId, bytes: usize) -> Result<String> {
        self.0
            .ask(|reply| Message::Map {
                commit,
                bytes,
                reply,
            })
            .await?
    }

    pub async fn recall(&self, query: &str) -> Result<Vec<String>> {
        self.0
            .ask(|reply| Message::Recall {
                query: query.into(),
                reply,
            })
            .await?
    }

    pub async fn remember(&self, kind: &str, text: &str) -> Result<String> {
        self.0
            .ask(|reply| Message::Remember {
                kind: kind.into(),
                text: text.into(),
                reply,
            })
            .await?
    }
}

/// The owner of the index and of memory.
#[derive(Clone)]
pub struct RetrieverActor {
    pub handle: Retriever,
    pub layout: Layout,
}

/// The search engine and the notes.
pub struct State {
    engine: Arc<Mutex<Engine>>,
    /// Apart from the engine, so that it answers while the index is built.
    memory: Arc<Mutex<Memory>>,
    jobs: Jobs,
}

fn in_turn<S: Send + 'static, T: Send + 'static>(
    jobs: &mut Jobs,
    subject: &Arc<Mutex<S>>,
    reply: Reply<T>,
    work: impl FnOnce(&mut S) -> T + Send + 'static,
) {
    let subject = subject.clone();
    jobs.spawn(async move {
        let mut subject = subject.lock_owned().await;
        if !reply.is_abandoned() {
            reply.send(blocking(move || work(&mut subject)).await);
        }
    });
}

impl Actor for RetrieverActor {
    type Msg = Message;
    type State = State;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Message>,
        (): (),
    ) -> Result<State, ActorProcessingErr> {
        self.handle.0.point_to(myself.clone());
        Ok(State {
            engine: Arc::new(Engine::of_repository(&self.layout)?.into()),
            memory: Arc::new(Memory::new(self.layout.clone()).into()),
            jobs: Jobs::new(myself.get_cell()),
        })
    }

    async fn handle(
        &self,
        _: ActorRef<Message>,
        message: Message,
        state: &mut State,
    ) -> Result<(), ActorProcessingErr> {
        fault::point("retriever");
        let State {
            engine,
            memory,
            jobs,
        } = state;
        match message {
            Message::Search {
                commit,
                query,
                limit,
                scan_for,
                reply,
            } => in_turn(jobs, engine, reply, move |engine| {
                engine.look_at(commit)?;
                engine.search(&query, limit, scan_for, &[])
            }),
            Message::Graph {
                commit,
                symbol,
                reply,
            } => in_turn(jobs, engine, reply, move |engine| {
                engine.look_at(commit)?;
                engine.graph_search(&symbol)
            }),
            Message::Map {
                commit,
                bytes,
                reply,
            } => in_turn(jobs, engine, reply, move |engine| {
                engine
                    .look_at(commit)
                    .map(|()| map::map(&engine.view, bytes))
            }),
            Message::Recall { query, reply } => {
                in_turn(jobs, memory, reply, move |memory| memory.load(&query))
            }
            Message::Remember { kind, text, reply } => {
                in_turn(jobs, memory, reply, move |memory| {
                    memory.remember(&kind, &text)
                })
            }
        }
        Ok(())
    }
}
