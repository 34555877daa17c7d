//! What Ollama says of its models.

use super::offer::{LoadedModel, Offer, Survey};
use super::pages::Pages;
use crate::json::{list_at, size_at, text_at};
use crate::profile::Software;
use crate::{Api, CallError, Endpoint};
use serde_json::{Value, json};

/// Ollama's default can be 4,096, which is too tight. A model's trained window can take tens of gigabytes.
const LEAST_WINDOW: usize = 16_384;
const MAX_DETAILED: usize = 64;
/// For a model that ships no temperature and does not think. Ollama's own 0.8 is meant for conversation.
const CODING_TEMPERATURE: f64 = 0.2;

pub(super) async fn survey(pages: &Pages<'_>, tags: &[Value]) -> Result<Survey, CallError> {
    if tags.is_empty() {
        return Err(CallError::Refused(
            "this Ollama has no models; `ollama pull` one".into(),
        ));
    }
    let running = pages.optional("/api/ps", None).await;
    let mut offers = Vec::new();
    for (index, tag) in tags.iter().enumerate() {
        let asked = json!({"model": tag["name"]});
        let shown = if index < MAX_DETAILED {
            pages.optional("/api/show", Some(asked)).await
        } else {
            Value::Null
        };
        offers.push(offer(tag, &shown, &running));
    }
    Ok(Survey {
        kind: "Ollama",
        api: Api::Ollama,
        slots: None,
        offers,
    })
}

fn served_window(running: &Value, name: &str) -> Option<usize> {
    size_at(
        list_at(running, "/models")
            .iter()
            .find(|model| model["name"] == name)?,
        "/context_length",
    )
}

fn parameter<T: std::str::FromStr>(shown: &Value, name: &str) -> Option<T> {
    text_at(shown, "/parameters")
        .lines()
        .find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
}

pub(crate) fn offer(tag: &Value, shown: &Value, running: &Value) -> Offer {
    let mut offer = Offer::named(text_at(tag, "/name"));
    let can = |what: &str| {
        shown["capabilities"]
            .as_array()
            .map(|all| all.iter().any(|one| one == what))
    };
    let info = &shown["model_info"];
    let family = text_at(info, "/general.architecture");
    let trained = size_at(info, &format!("/{family}.context_length"));
    let least = trained.unwrap_or(usize::MAX).min(LEAST_WINDOW);
    let configured = parameter(shown, "num_ctx");
    let served = served_window(running, &offer.name);
    offer.window = configured.or(served.max(Some(least)));
    offer.tools = can("tools");
    offer.local_chat &= can("completion") != Some(false) && tag.get("remote_host").is_none();
    offer.parameters = size_at(info, "/general.parameter_count").map(|count| count as u64);
    offer.temperature = parameter(shown, "temperature")
        .or((can("thinking") != Some(true)).then_some(CODING_TEMPERATURE));
    offer.profile.software = Software::Ollama;
    offer.profile.always_thinks |= matches!(family, "gptoss" | "gpt-oss");
    offer.profile.needs_thought_when_begun = family.starts_with("qwen35");
    offer.profile.is_unloaded = configured.is_none() && served.is_none() && trained != Some(least);
    offer.profile.is_confirmed = true;
    offer
}

/// A request without messages loads the model with the server's own window.
pub(super) async fn load(pages: &Pages<'_>, endpoint: &Endpoint) -> Result<LoadedModel, CallError> {
    // Another `shift` than our requests have would make it load the model again.
    pages
        .own(
            "/api/chat",
            Some(json!({"model": endpoint.model, "messages": [], "shift": false})),
        )
        .await?;
    let served = served_window(&pages.own("/api/ps", None).await?, &endpoint.model);
    Ok(LoadedModel {
        window: served.max(Some(endpoint.window)),
        ..LoadedModel::default()
    })
}
