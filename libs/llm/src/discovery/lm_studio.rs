//! What LM Studio says of its models.

use super::offer::{LoadedModel, Survey};
use super::pages::Pages;
use crate::json::{list_at, size_at};
use crate::profile::Software;
use serde_json::Value;

/// What a model is loaded with, unless it has saved settings.
const DEFAULT_WINDOW: usize = 4096;

/// Its two listings. Only the newer has slots.
pub(crate) struct Listings {
    pub(crate) older: Value,
    pub(crate) newer: Value,
}

impl Listings {
    pub(super) async fn read(pages: &Pages<'_>) -> Self {
        Self {
            older: pages.optional("/api/v0/models", None).await,
            newer: pages.optional("/api/v1/models", None).await,
        }
    }

    fn entry(&self, name: &str) -> Option<&Value> {
        list_at(&self.older, "/data")
            .iter()
            .find(|model| model["id"] == name && model.get("state").is_some())
    }

    fn newer_entry(&self, name: &str) -> Option<&Value> {
        let is_named = |model: &&Value| {
            model["key"] == name
                || list_at(model, "/loaded_instances")
                    .iter()
                    .any(|instance| instance["id"] == name)
        };
        list_at(&self.newer, "/models").iter().find(is_named)
    }

    pub(super) fn described(&self, name: &str) -> LoadedModel {
        let older = self.entry(name).unwrap_or(&Value::Null);
        let newer = self.newer_entry(name).unwrap_or(&Value::Null);
        let has_tools = list_at(older, "/capabilities")
            .iter()
            .any(|one| one == "tool_use")
            || newer["capabilities"]["trained_for_tool_use"] == true;
        LoadedModel {
            window: size_at(older, "/loaded_context_length")
                .or(size_at(newer, "/loaded_instances/0/config/context_length")),
            slots: size_at(newer, "/loaded_instances/0/config/parallel"),
            tools: has_tools.then_some(true),
            temperature: None,
        }
    }

    pub(crate) fn add_to(&self, survey: &mut Survey) {
        for offer in &mut survey.offers {
            let Some(entry) = self.entry(&offer.name).or(self.newer_entry(&offer.name)) else {
                continue;
            };
            let loaded = self.described(&offer.name);
            survey.kind = "LM Studio";
            survey.slots = survey.slots.into_iter().chain(loaded.slots).min();
            offer.window = Some(DEFAULT_WINDOW);
            offer.learn(loaded);
            offer.local_chat &= entry["type"] != "embeddings" && entry["type"] != "embedding";
            offer.profile.software = Software::LmStudio;
        }
    }
}
