//! From a prompt's declaration to a request for one model.

use super::Runtime;
use super::arguments::{Arguments, argument};
use crate::program::{Piece, Prompt, Rule, Type};
use serde_json::Value;
use smallcode_llm::CallFormat;
use smallcode_llm::tools;
use smallcode_llm::{CallError, Chat, Endpoint};

const MAX_OUTPUT: usize = 8192;

impl Prompt {
    pub fn render(&self, arguments: &Arguments) -> String {
        let value = |name: &str| match argument(arguments, name) {
            Some(Value::String(text)) => text.clone(),
            other => other.map(Value::to_string).unwrap_or_default(),
        };
        let text: String = match &self.template {
            Some(pieces) => {
                let piece = |piece: &Piece| match piece {
                    Piece::Text(text) => text.clone(),
                    Piece::Parameter(name) => value(name),
                };
                pieces.iter().map(piece).collect()
            }
            None => {
                let given = self
                    .parameters
                    .iter()
                    .map(|(name, _)| format!("{name}: {}\n", value(name)));
                let choices =
                    self.constraints
                        .iter()
                        .filter_map(|constraint| match &constraint.rule {
                            Rule::OneOf { words, .. } => {
                                Some(format!("\nReply with one of: {}.", words.join(", ")))
                            }
                            Rule::Compare { .. } => None,
                        });
                std::iter::once(format!("Task: {}\n\n", self.name.replace('_', " ")))
                    .chain(given)
                    .chain(choices)
                    .collect()
            }
        };
        text.trim().to_owned()
    }
}

impl Runtime {
    /// The prompt's request for this model, complete but for its messages.
    pub fn chat(&self, name: &str, endpoint: &Endpoint) -> Result<Chat, CallError> {
        let prompt = self.declared(name)?;
        let model = prompt
            .model
            .as_ref()
            .and_then(|label| self.program.model(label));
        let limits = [
            prompt.max_output,
            model.and_then(|model| model.max_output),
            endpoint.max_output,
        ];
        let mut chat = Chat::for_prompt(&prompt.name);
        chat.system = prompt.system[endpoint.format as usize]
            .clone()
            .or(prompt.system[0].clone())
            .unwrap_or_default();
        match (&prompt.returns, endpoint.format) {
            (Type::ToolCalls, CallFormat::Native) => chat.offer_tools(),
            (Type::ToolCalls, CallFormat::Schema) => {
                chat.system += &format!("\n\nTools:\n{}", tools::listing());
                chat.constrain(tools::call_schema());
            }
            (Type::Object(_), _) if !prompt.unvalidated => chat.constrain(prompt.returns.schema()),
            _ => {}
        }
        let declared = prompt
            .temperature
            .or(model.and_then(|model| model.temperature));
        chat.temperature = declared.or(endpoint.temperature);
        chat.max_output = limits.into_iter().flatten().min().unwrap_or(MAX_OUTPUT);
        chat.timeout = prompt.timeout;
        Ok(chat)
    }
}
