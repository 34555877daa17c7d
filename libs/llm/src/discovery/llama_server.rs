//! What llama-server says of itself, alone, as a router, or behind llama-swap.

use super::offer::{LoadedModel, Survey};
use super::pages::Pages;
use crate::CallError;
use crate::json::size_at;
use crate::profile::Software;
use serde_json::Value;

fn described(props: &Value) -> LoadedModel {
    // It is stored in single precision, and so printed as 0.6000000238418579.
    let rounded = |temperature: f64| (temperature * 100.0).round() / 100.0;
    let can = |name: &str| props["chat_template_caps"][name].as_bool();
    LoadedModel {
        window: size_at(props, "/default_generation_settings/n_ctx"),
        slots: size_at(props, "/total_slots"),
        // A template may offer tools, and yet drop the calls from the history.
        tools: can("supports_tools")
            .map(|offers| offers && can("supports_tool_calls") != Some(false)),
        temperature: props["default_generation_settings"]["params"]["temperature"]
            .as_f64()
            .map(rounded),
    }
}

pub(crate) fn add_props(survey: &mut Survey, props: &Value) {
    if props["role"] == "router" {
        return mark_on_demand(survey, "llama-server router");
    }
    let is_embedded = props["embedded"] == true;
    let loaded = described(props);
    survey.kind = if is_embedded {
        "embedded"
    } else {
        "llama-server"
    };
    survey.slots = loaded.slots;
    for offer in &mut survey.offers {
        offer.learn(loaded);
        offer.profile.software = if is_embedded {
            Software::Unknown
        } else {
            Software::LlamaServer
        };
        offer.profile.is_unloaded = false;
        // gpt-oss's template, whatever the file is called.
        offer.profile.always_thinks |= props["chat_template"]
            .as_str()
            .is_some_and(|text| text.contains("<|channel|>"));
    }
}

pub(super) fn mark_on_demand(survey: &mut Survey, kind: &'static str) {
    survey.kind = kind;
    for offer in &mut survey.offers {
        offer.profile.software = Software::LlamaServer;
        offer.profile.is_unloaded = true;
    }
}

/// Asking by name loads the model.
pub(super) async fn load(pages: &Pages<'_>, model: &str) -> Result<LoadedModel, CallError> {
    let query = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("model", model)
        .finish();
    Ok(described(
        &pages.own(&format!("/props?{query}"), None).await?,
    ))
}
