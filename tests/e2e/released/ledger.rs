use super::any;
use serde::Serialize;
use smallcode_ledger as released;
use smallcode_ledger::inbox;
use smallcode_protocol::board;
use smallcode_protocol::event;
use smallcode_protocol::graph;
use smallcode_protocol::layout;
use smallcode_protocol::small;
use std::fmt::Debug;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;

async fn inbox() {
    let _: event::Event = inbox::Answer::event(any::<inbox::Answer>(), any::<&board::Board>());
    implements!(inbox::Answer: Send + Serialize + Sync);
    let _: anyhow::Result<()> = inbox::post(any::<&layout::Layout>(), any::<&str>(), any::<&str>());
    let _: anyhow::Result<Vec<(PathBuf, serde_json::error::Result<inbox::Answer>)>> =
        inbox::waiting(any::<&layout::Layout>());
}

async fn root(argument_0: impl Fn(&event::Event) + Send + Sync + 'static) {
    let _: anyhow::Result<bool> = released::Lock::is_held(any::<&layout::Layout>());
    let _: anyhow::Result<released::Lock> = released::Lock::acquire(any::<&layout::Layout>());
    implements!(released::Lock: Send + Sync);
    let _ = released::Charter {
        layout: any::<layout::Layout>(),
        graph: any::<Arc<graph::Graph>>(),
        graph_file: any::<String>(),
        lock: any::<Arc<released::Lock>>(),
    };
    implements!(released::Charter: Clone + Send + Sync);
    let _ = released::Snapshot { board: any::<board::Board>(), mandate: any::<small::Mandate>(), run: any::<String>() };
    implements!(released::Snapshot: Clone + Send + Sync);
    let _: anyhow::Result<()> = released::create_workspace(any::<released::Charter>());
    let _: Result<(), smallcode_mailbox::Gone> =
        released::Ledger::record(any::<&released::Ledger>(), any::<event::Event>()).await;
    released::Ledger::note(any::<&released::Ledger>(), any::<event::Event>());
    let _: Result<released::Snapshot, smallcode_mailbox::Gone> =
        released::Ledger::snapshot(any::<&released::Ledger>()).await;
    let _: Result<u32, smallcode_mailbox::Gone> = released::Ledger::escalations(any::<&released::Ledger>()).await;
    let _: Result<released::Snapshot, smallcode_mailbox::Gone> =
        released::Ledger::follow(any::<&released::Ledger>(), argument_0).await;
    let _: Result<released::Snapshot, smallcode_mailbox::Gone> =
        released::Ledger::close(any::<&released::Ledger>()).await;
    implements!(released::Ledger: Clone + Default + Send + Sync);
    let _ = released::Message::Record(any::<Box<event::Event>>(), any::<Option<smallcode_mailbox::Reply<()>>>());
    let _ = released::Message::Snapshot(
        any::<Option<Box<dyn Fn(&event::Event) + Send + Sync>>>(),
        any::<smallcode_mailbox::Reply<released::Snapshot>>(),
    );
    let _ = released::Message::Escalations(any::<smallcode_mailbox::Reply<u32>>());
    let _ = released::Message::Close(any::<smallcode_mailbox::Reply<released::Snapshot>>());
    match any::<released::Message>() {
        released::Message::Record(..)
        | released::Message::Snapshot(..)
        | released::Message::Escalations(..)
        | released::Message::Close(..)
        | released::Message::Flush
        | released::Message::Tick => {}
    }
    implements!(released::Message: Send + Sync);
    implements!(released::CannotWrite: Debug + Display + Send + Sync);
    let _ = released::LedgerActor {
        handle: any::<released::Ledger>(),
        charter: any::<released::Charter>(),
        events: any::<smallcode_mailbox::Events>(),
    };
    let _: released::Message = any::<<released::LedgerActor as ractor::Actor>::Msg>();
    implements!(released::LedgerActor: Clone + Send + Sync);
    implements!(released::State: Send + Sync);
}
