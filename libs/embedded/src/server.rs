//! As much of llama-server's API as the pool uses, with one slot, on loopback.

use crate::generate::{Generation, generate};
use crate::{chat::Chat, model::Model, weights::Weights};
use anyhow::{Context, Result, anyhow};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::sync::{Mutex, mpsc};

const TEMPERATURE: f32 = 0.2;

/// The model that the server answers with.
struct Served {
    model: Mutex<Model>,
    chat: Chat,
    window: usize,
}

/// The body of a chat request.
#[derive(Deserialize)]
struct Completion {
    messages: Vec<Value>,
    tools: Option<Value>,
    max_tokens: Option<usize>,
    temperature: Option<f32>,
    seed: Option<u64>,
    #[serde(default)]
    stop: Vec<String>,
}

fn write_reply(
    served: &Served,
    generation: &Generation,
    chunks: &mpsc::Sender<String>,
) -> Result<()> {
    let send = |chunk: String| {
        chunks
            .blocking_send(chunk)
            .map_err(|_| anyhow!("the client hung up"))
    };
    let emit = |text: &str| match text {
        // As llama-server says it, so that a long prompt is not taken for silence.
        "" => send(json!({"choices": [], "prompt_progress": {}}).to_string()),
        _ => send(json!({"choices": [{"index": 0, "delta": {"content": text}}]}).to_string()),
    };
    let written = match generate(
        &mut served.model.blocking_lock(),
        &served.chat,
        generation,
        &emit,
    ) {
        Ok(written) => written,
        Err(error) => return send(json!({"error": {"message": format!("{error:#}")}}).to_string()),
    };
    let usage = json!({"prompt_tokens": generation.prompt.len(), "completion_tokens": written.tokens, "prompt_tokens_details": {"cached_tokens": written.cached}});
    let finish = if written.is_whole { "stop" } else { "length" };
    send(
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage})
            .to_string(),
    )?;
    send("[DONE]".into())
}

async fn complete(State(served): State<Arc<Served>>, Json(asked): Json<Completion>) -> Response {
    let refuse = |why: String| {
        (
            StatusCode::BAD_REQUEST,
            Json(json!({"error": {"message": why}})),
        )
            .into_response()
    };
    let prompt = match served.chat.encode(asked.messages, asked.tools) {
        Ok(prompt) if prompt.len() >= served.window => {
            return refuse("the request exceeds the context size".into());
        }
        Ok(prompt) => prompt,
        Err(error) => return refuse(format!("{error:#}")),
    };
    let generation = Generation {
        prompt,
        max_tokens: asked.max_tokens.unwrap_or(served.window),
        temperature: asked.temperature.unwrap_or(TEMPERATURE),
        seed: asked.seed.unwrap_or_else(|| fastrand::u64(..)),
        stops: asked.stop,
    };
    let (chunks, mut written) = mpsc::channel(16);
    // Its only error is that the client has gone.
    tokio::task::spawn_blocking(move || write_reply(&served, &generation, &chunks));
    let events = futures_util::stream::poll_fn(move |context| {
        written
            .poll_recv(context)
            .map(|chunk| Some(Ok::<_, Infallible>(Event::default().data(chunk?))))
    });
    Sse::new(events).into_response()
}

/// Loads the model in a folder or a GGUF file, then serves it until the process ends.
pub async fn serve(path: PathBuf, name: String, port: u16) -> Result<()> {
    let load = || {
        let mut weights = Weights::open(&path)?;
        anyhow::Ok((Model::load(&mut weights)?, Chat::load(&path, &weights)?))
    };
    let (model, chat) = load().with_context(|| format!("cannot load {}", path.display()))?;
    let models = Json(
        json!({"data": [{"id": name, "owned_by": "smallcode", "meta": {"n_params": model.parameters}}]}),
    );
    let props = Json(json!({
        "embedded": true, "total_slots": 1, "default_generation_settings": {"n_ctx": model.window(), "params": {"temperature": TEMPERATURE}},
        "chat_template_caps": {"supports_tools": chat.takes_tools()},
    }));
    let served = Arc::new(Served {
        window: model.window(),
        model: Mutex::new(model),
        chat,
    });
    let routes = Router::new()
        .route("/v1/models", get(models))
        .route("/props", get(props))
        .route("/v1/chat/completions", post(complete));
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port))
        .await
        .with_context(|| format!("cannot listen on port {port}"))?;
    Ok(axum::serve(listener, routes.with_state(served)).await?)
}
