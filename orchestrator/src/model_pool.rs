//! Makes the pool through which a command asks its models.

use crate::models::{LastResort, catalog, survey};
use crate::{output, settings::Settings};
use anyhow::Result;
use ractor::Actor;
use smallcode_marrow::{Runtime, program::Program};
use smallcode_pool::{Examined, Pool, PoolActor, Routing};
use smallcode_protocol::event::{Event, ModelCall, ServerState};
use smallcode_protocol::layout::Layout;
use std::sync::Arc;

pub(crate) fn runtime(
    program: Program,
    settings: &Settings,
    observer: impl Fn(ModelCall) + Send + Sync + 'static,
) -> Result<Arc<Runtime>> {
    let captures = settings.text("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
    let captures = captures.is_some_and(|value| {
        matches!(
            value.to_lowercase().as_str(),
            "true" | "span_only" | "span_and_event"
        )
    });
    Ok(Arc::new(Runtime::new(
        program,
        settings.seconds("SMALLCODE_MODEL_TIMEOUT", 300)?,
        captures,
        observer,
    )))
}

/// How long a request waits for a server that is away.
pub(crate) fn wait(settings: &Settings) -> Result<std::time::Duration> {
    settings.seconds("SMALLCODE_MODEL_WAIT", 300)
}

pub(crate) fn pool(
    routing: Routing,
    runtime: Arc<Runtime>,
    settings: &Settings,
    report: impl Fn(Event) + Send + Sync + 'static,
) -> Result<Pool> {
    Ok(Pool::new(routing, runtime, wait(settings)?, report))
}

/// A running pool for a command that asks a model outside a run, and what its servers said.
pub(crate) async fn pool_alone(
    layout: &Layout,
    settings: &Settings,
    program: Program,
    flags: &[String],
) -> Result<(Pool, Vec<Option<Examined>>)> {
    let routing = Routing::new(
        catalog(flags, settings, &program, LastResort::WorkModel).await?,
        &program,
    );
    let examined = survey(&routing.catalog).await?;
    let logs = crate::views::cognition::is_wanted(settings)?;
    let runtime = runtime(program, settings, move |call| {
        if logs {
            output::styled(&crate::views::cognition::line(&call));
        }
    })?;
    let pool = pool(routing, runtime, settings, |event| {
        if let Event::Server {
            server,
            state: ServerState::Down | ServerState::Busy,
            detail,
        } = event
        {
            output::warning(&format!("waiting for {server}: {detail}"));
        }
    })?;
    Actor::spawn(
        None,
        PoolActor {
            handle: pool.clone(),
            layout: layout.clone(),
        },
        Default::default(),
    )
    .await?;
    Ok((pool, examined))
}
