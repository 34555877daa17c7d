//! Tells which program a server is, and asks it in that program's way.

use super::lm_studio::Listings;
use super::offer::{LLAMA_SWAP, LoadedModel, Offer, Survey};
use super::pages::{PATIENCE, Pages};
use super::{llama_server, ollama};
use crate::json::{list_at, size_at, text_at};
use crate::profile::{ModelProfile, Software};
use crate::{Api, CallError, Endpoint, Key};
use serde_json::Value;
use std::time::Duration;

/// It loads no model.
pub async fn survey(base: &str, key: Option<&Key>) -> Result<Survey, CallError> {
    let pages = Pages {
        base,
        key,
        patience: PATIENCE,
    };
    let listing = pages.at(&format!("{base}/models"), None).await?;
    let mut survey = listed(&listing);
    match text_at(&listing, "/data/0/owned_by") {
        "llamacpp" | "smallcode" => {
            llama_server::add_props(&mut survey, &pages.own("/props", None).await?)
        }
        "llama-swap" => llama_server::mark_on_demand(&mut survey, LLAMA_SWAP),
        "vllm" => mark(&mut survey, "vLLM", Software::Vllm),
        // It imitates Ollama's pages too, and drops tools there.
        "sglang" => mark(&mut survey, "SGLang", Software::Sglang),
        _ => match pages.optional("/api/tags", None).await["models"].as_array() {
            Some(tags) => return ollama::survey(&pages, tags).await,
            None => Listings::read(&pages).await.add_to(&mut survey),
        },
    }
    Ok(survey)
}

/// Has the model loaded, unless only a chat request can do that, and asks what it then is.
pub async fn load(
    endpoint: &Endpoint,
    profile: ModelProfile,
    patience: Duration,
) -> Result<LoadedModel, CallError> {
    let pages = Pages {
        base: &endpoint.base,
        key: endpoint.key.as_ref(),
        patience,
    };
    match profile.software {
        Software::Ollama => ollama::load(&pages, endpoint).await,
        Software::LlamaServer => llama_server::load(&pages, &endpoint.model).await,
        Software::LmStudio => Ok(Listings::read(&pages).await.described(&endpoint.model)),
        Software::Unknown | Software::Vllm | Software::Sglang => Ok(LoadedModel::default()),
    }
}

fn mark(survey: &mut Survey, kind: &'static str, software: Software) {
    survey.kind = kind;
    survey
        .offers
        .iter_mut()
        .for_each(|offer| offer.profile.software = software);
}

pub(crate) fn listed(listing: &Value) -> Survey {
    let offer = |model: &Value| {
        let mut offer = Offer::named(text_at(model, "/id"));
        let aliases = list_at(model, "/aliases")
            .iter()
            .chain(list_at(model, "/meta/llamaswap/aliases"));
        offer.aliases = aliases
            .filter_map(Value::as_str)
            .map(String::from)
            .collect();
        offer.window = size_at(model, "/max_model_len").or(size_at(model, "/meta/n_ctx"));
        offer.parameters = size_at(model, "/meta/n_params").map(|count| count as u64);
        offer.profile.is_confirmed = true;
        offer
    };
    let offers = list_at(listing, "/data").iter().map(offer).collect();
    Survey {
        kind: "OpenAI-compatible",
        api: Api::Compatible,
        slots: None,
        offers,
    }
}
