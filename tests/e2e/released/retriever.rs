use super::any;
use serde::Serialize;
use smallcode_protocol::layout;
use smallcode_retriever as released;
use std::collections::HashMap;
use std::fmt::Debug;
use std::fmt::Display;
use std::time::Duration;

async fn root(argument_0: impl IntoIterator<Item = &'static str>) {
    let _ = released::Hit {
        path: any::<String>(),
        start_line: any::<usize>(),
        end_line: any::<usize>(),
        score: any::<f32>(),
        text: any::<String>(),
        relevant: any::<bool>(),
    };
    implements!(released::Hit: Clone + Debug + Display + Send + Serialize + Sync);
    let _: anyhow::Result<Vec<released::Hit>> =
        released::search_folder(any::<&layout::Layout>(), any::<&str>(), any::<usize>(), any::<&[String]>());
    let _: [&str; 6] = released::SIGNALS;
    let _: anyhow::Result<HashMap<String, String>> = released::load_skills(any::<&layout::Layout>(), argument_0);
    let _: anyhow::Result<Vec<released::Hit>> =
        released::Retriever::search(any::<&released::Retriever>(), any::<&str>(), any::<&str>(), any::<usize>()).await;
    let _: anyhow::Result<Vec<released::Hit>> =
        released::Retriever::suggest(any::<&released::Retriever>(), any::<&str>(), any::<&str>(), any::<usize>()).await;
    let _: anyhow::Result<String> =
        released::Retriever::graph_search(any::<&released::Retriever>(), any::<&str>(), any::<&str>()).await;
    let _: anyhow::Result<String> =
        released::Retriever::map(any::<&released::Retriever>(), any::<&str>(), any::<usize>()).await;
    let _: anyhow::Result<Vec<String>> =
        released::Retriever::recall(any::<&released::Retriever>(), any::<&str>()).await;
    let _: anyhow::Result<String> =
        released::Retriever::remember(any::<&released::Retriever>(), any::<&str>(), any::<&str>()).await;
    implements!(released::Retriever: Clone + Default + Send + Sync);
    let _ = released::Message::Search {
        commit: any::<String>(),
        query: any::<String>(),
        limit: any::<usize>(),
        scan_for: any::<Duration>(),
        reply: any::<smallcode_mailbox::Reply<anyhow::Result<Vec<released::Hit>>>>(),
    };
    let _ = released::Message::Graph {
        commit: any::<String>(),
        symbol: any::<String>(),
        reply: any::<smallcode_mailbox::Reply<anyhow::Result<String>>>(),
    };
    let _ = released::Message::Map {
        commit: any::<String>(),
        bytes: any::<usize>(),
        reply: any::<smallcode_mailbox::Reply<anyhow::Result<String>>>(),
    };
    let _ = released::Message::Recall {
        query: any::<String>(),
        reply: any::<smallcode_mailbox::Reply<anyhow::Result<Vec<String>>>>(),
    };
    let _ = released::Message::Remember {
        kind: any::<String>(),
        text: any::<String>(),
        reply: any::<smallcode_mailbox::Reply<anyhow::Result<String>>>(),
    };
    match any::<released::Message>() {
        released::Message::Search { .. }
        | released::Message::Graph { .. }
        | released::Message::Map { .. }
        | released::Message::Recall { .. }
        | released::Message::Remember { .. } => {}
    }
    implements!(released::Message: Send + Sync);
    let _ = released::RetrieverActor { handle: any::<released::Retriever>(), layout: any::<layout::Layout>() };
    let _: released::Message = any::<<released::RetrieverActor as ractor::Actor>::Msg>();
    implements!(released::RetrieverActor: Clone + Send + Sync);
    implements!(released::State: Send + Sync);
}
