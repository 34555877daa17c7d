//! Asks a server what it offers: models, context size, slots and tool support.

use crate::{Api, CallError, Key, address::root, http, json::count_at, json::list_at, json::text_at};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(5);
/// Ollama allocates the whole window up front, and a model's trained one can take tens of gigabytes.
const OLLAMA_WINDOW: usize = 16_384;
const MAX_DETAILED: usize = 64;

/// What a server says of itself.
#[derive(Clone, Debug)]
pub struct Survey {
    pub kind: &'static str,
    pub api: Api,
    pub slots: Option<usize>,
    pub offers: Vec<Offer>,
}

/// A model that a server offers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offer {
    pub name: String,
    pub window: Option<usize>,
    pub tools: Option<bool>,
    /// It writes text, and does so on this server: not an embedding model, and not a door to a cloud.
    pub(crate) local_chat: bool,
    pub parameters: Option<u64>,
}

impl Survey {
    /// The offer that answers to a name.
    pub fn find(&self, name: &str) -> Option<Offer> {
        let answers =
            |offer: &&Offer| offer.name.eq_ignore_ascii_case(name) || offer.name.strip_suffix(":latest") == Some(name);
        match &self.offers[..] {
            [] => Some(Offer { name: name.into(), ..Offer::default() }),
            // Without an alias, llama-server names its one model after the file, and answers to anything.
            [only] if only.name.ends_with(".gguf") => Some(Offer { name: name.into(), ..only.clone() }),
            offers => offers.iter().find(answers).cloned(),
        }
    }

    /// The likeliest coding model: one named for code, with tool support, and large.
    pub fn best(&self) -> Option<Offer> {
        let codes = |name: &str| ["code", "devstral", "gpt-oss"].iter().any(|word| name.to_lowercase().contains(word));
        let rank = |offer: &&Offer| (offer.tools != Some(false), codes(&offer.name), offer.parameters);
        self.offers.iter().rev().filter(|offer| offer.local_chat).max_by_key(rank).cloned()
    }
}

/// The server that is being asked.
struct Server<'a> {
    base: &'a str,
    key: Option<&'a Key>,
}

impl Server<'_> {
    /// A JSON page, or null where this kind of server has none.
    async fn page(&self, url: String, post: Option<Value>) -> Result<Value, CallError> {
        let request = http::request(if post.is_some() { Method::POST } else { Method::GET }, &url, self.key)?;
        let request = post.iter().fold(request, |request, body| request.json(body));
        let response = http::respond(request, PATIENCE).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(Value::Null);
        }
        match http::successful(response, PATIENCE).await {
            Ok(response) => Ok(serde_json::from_str(&http::whole_body(response, PATIENCE).await?).unwrap_or_default()),
            Err(CallError::Rejected(_)) => Ok(Value::Null),
            Err(failure) => Err(failure),
        }
    }

    /// A page that only some servers have. Others answer in any way at all, and that says no more than a 404.
    async fn optional(&self, path: &str, post: Option<Value>) -> Value {
        self.page(format!("{}{path}", root(self.base)), post).await.unwrap_or_default()
    }
}

pub async fn survey(base: &str, key: Option<&Key>) -> Result<Survey, CallError> {
    let server = Server { base, key };
    let listing = server.page(format!("{base}/models"), None).await?;
    let mut survey = listed(&listing);
    match text_at(&listing, "/data/0/owned_by") {
        "llamacpp" | "smallcode" => add_props(&mut survey, &server.page(format!("{}/props", root(base)), None).await?),
        "vllm" => survey.kind = "vLLM",
        _ => match server.optional("/api/tags", None).await["models"].as_array() {
            Some(tags) => {
                let loaded = server.optional("/api/ps", None).await;
                survey = Survey { kind: "Ollama", api: Api::Ollama, slots: None, offers: Vec::new() };
                for (index, tag) in tags.iter().enumerate() {
                    let asked = json!({"model": tag["name"]});
                    let shown = if index < MAX_DETAILED {
                        server.optional("/api/show", Some(asked)).await
                    } else {
                        Value::Null
                    };
                    survey.offers.push(ollama_offer(tag, &shown, &loaded));
                }
                if tags.is_empty() {
                    return Err(CallError::Refused("this Ollama has no models; `ollama pull` one".into()));
                }
            }
            None => add_lm_studio(&mut survey, &server.optional("/api/v0/models", None).await),
        },
    }
    Ok(survey)
}

fn size_at(value: &Value, pointer: &str) -> Option<usize> {
    count_at(value, pointer).filter(|size| *size > 0).map(|size| size as usize)
}

fn named_like_local_chat(name: &str) -> bool {
    let name = name.to_lowercase();
    !name.ends_with("cloud") && !["embed", "rerank", "whisper", "bge-", "minilm"].iter().any(|word| name.contains(word))
}

pub(crate) fn listed(listing: &Value) -> Survey {
    let offer = |model: &Value| Offer {
        name: text_at(model, "/id").into(),
        window: size_at(model, "/max_model_len").or(size_at(model, "/meta/n_ctx")),
        tools: None,
        local_chat: named_like_local_chat(text_at(model, "/id")),
        parameters: count_at(model, "/meta/n_params"),
    };
    Survey {
        kind: "OpenAI-compatible",
        api: Api::Compatible,
        slots: None,
        offers: list_at(listing, "/data").iter().map(offer).collect(),
    }
}

pub(crate) fn add_props(survey: &mut Survey, props: &Value) {
    survey.kind = if props["embedded"] == true { "embedded" } else { "llama-server" };
    survey.slots = size_at(props, "/total_slots");
    for offer in &mut survey.offers {
        offer.window = size_at(props, "/default_generation_settings/n_ctx").or(offer.window);
        offer.tools = props["chat_template_caps"]["supports_tools"].as_bool();
    }
}

pub(crate) fn ollama_offer(tag: &Value, shown: &Value, loaded: &Value) -> Offer {
    let name = text_at(tag, "/name");
    let can = |what: &str| shown["capabilities"].as_array().map(|all| all.iter().any(|one| one == what));
    let info = &shown["model_info"];
    let trained =
        info[format!("{}.context_length", text_at(info, "/general.architecture"))].as_u64().map(|size| size as usize);
    let served = list_at(loaded, "/models")
        .iter()
        .find(|model| model["name"] == name)
        .and_then(|model| size_at(model, "/context_length"));
    let configured =
        text_at(shown, "/parameters").lines().find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok());
    Offer {
        name: name.into(),
        window: configured.or(served.max(Some(trained.unwrap_or(usize::MAX).min(OLLAMA_WINDOW)))),
        tools: can("tools"),
        local_chat: named_like_local_chat(name) && can("completion") != Some(false) && tag.get("remote_host").is_none(),
        parameters: count_at(info, "/general.parameter_count"),
    }
}

pub(crate) fn add_lm_studio(survey: &mut Survey, details: &Value) {
    for model in list_at(details, "/data").iter().filter(|model| model.get("state").is_some()) {
        survey.kind = "LM Studio";
        if let Some(offer) = survey.offers.iter_mut().find(|offer| model["id"] == offer.name) {
            // A model that is loaded on demand gets 4,096 tokens, whatever its maximum.
            offer.window = size_at(model, "/loaded_context_length").or(Some(4096));
            offer.tools = list_at(model, "/capabilities").iter().any(|one| one == "tool_use").then_some(true);
            offer.local_chat &= model["type"] != "embeddings";
        }
    }
}
