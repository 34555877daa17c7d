//! Checks `model` and `router`.

use super::parser::{Declaration, Form};
use super::values::Checker;
use crate::program::{Model, Router, Tier};
use smallcode_llm::CallFormat;
use smallcode_llm::{Key, base_url};

const MODEL_FIELDS: &[&str] = &[
    "provider",
    "endpoint",
    "name",
    "api_key",
    "command",
    "context_window",
    "max_output",
    "temperature",
    "slots",
    "tools",
];

impl Checker<'_> {
    pub(super) fn model(&mut self, declaration: &Declaration) -> Model {
        let mut model = Model {
            label: declaration.name.text.clone(),
            ..Model::default()
        };
        for (name, value) in self.fields(
            &declaration.fields,
            MODEL_FIELDS,
            &["cost_class", "latency_class"],
        ) {
            match name {
                // The kind of server is discovered, so every local provider is asked alike.
                "provider" => drop(self.choice(value, &["openai_compat", "ollama", "llamacpp"])),
                "endpoint" => {
                    let url = self.text(value).map(|typed| base_url(&typed));
                    model.endpoint = url
                        .and_then(|url| url.map_or_else(|why| self.wrong(&value.span, why), Some));
                }
                "name" => model.name = self.text(value),
                "api_key" => model.api_key = self.text(value).map(Key::new),
                "command" => model.command = self.text(value),
                "context_window" => model.context_window = self.count(value, 100_000_000),
                "max_output" => model.max_output = self.count(value, 100_000_000),
                "temperature" => model.temperature = self.number(value, 0.0..=2.0),
                "slots" => model.slots = self.count(value, 1024),
                _ => {
                    let formats = [CallFormat::Native, CallFormat::Schema, CallFormat::Blocks];
                    let chosen = self.choice(value, &formats.map(CallFormat::name));
                    model.tools = formats
                        .into_iter()
                        .find(|format| Some(format.name()) == chosen);
                }
            }
        }
        if model.command.is_some() && model.endpoint.is_none() {
            self.diagnostics.error(
                &declaration.name.span,
                "a model with a `command` needs the `endpoint` that it listens on",
            );
        }
        model
    }

    pub(super) fn router(&mut self, declaration: &Declaration) -> Router {
        let mut router = Router {
            name: declaration.name.text.clone(),
            by: "complexity".into(),
            ..Router::default()
        };
        let inert = ["on_low_confidence", "confidence_threshold"];
        for (name, value) in self.fields(&declaration.fields, &["by", "tier", "fallback"], &inert) {
            match (name, &value.form) {
                ("fallback", _) => router.fallback = self.named("model", value),
                ("by", Form::Path(path)) => {
                    router.by = path.trim_start_matches("input.").to_owned()
                }
                ("by", _) => self.diagnostics.error(
                    &value.span,
                    "expected a parameter, such as `input.complexity`",
                ),
                (
                    _,
                    Form::Tier {
                        name,
                        fields,
                        model,
                    },
                ) => {
                    let max = self
                        .fields(fields, &["max"], &[])
                        .first()
                        .and_then(|(_, max)| self.number(max, 0.0..=1e12));
                    if router.tiers.iter().any(|tier| tier.name == name.text) {
                        self.diagnostics
                            .error(&name.span, "another tier has this name");
                    } else if router.tiers.last().is_some_and(|last| {
                        last.max.is_none_or(|low| max.is_some_and(|max| max <= low))
                    }) {
                        self.diagnostics.error(
                            &name.span,
                            "this tier is never reached; list tiers by rising `max`",
                        );
                    }
                    let model = self
                        .reference("model", &model.text, &model.span)
                        .unwrap_or_default();
                    router.tiers.push(Tier {
                        name: name.text.clone(),
                        max,
                        model,
                    });
                }
                _ => self.diagnostics.error(
                    &value.span,
                    "write a tier as `tier simple { max: 0.5 -> Model }`",
                ),
            }
        }
        if router.tiers.is_empty() {
            self.diagnostics.error(
                &declaration.name.span,
                "a router needs a tier, such as `tier all { -> Model }`",
            );
        }
        router
    }
}
