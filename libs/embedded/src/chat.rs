//! From messages to tokens, by the model's own chat template and tokenizer.

use crate::weights::{Weights, read_json};
use anyhow::{Context, Result, anyhow};
use minijinja::{Environment, ErrorKind, context};
use serde_json::Value;
use std::path::Path;
use tokenizers::Tokenizer;

const TURN_ENDS: [&str; 4] = ["<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|endoftext|>"];
const NO_TEMPLATE: &str = "it has no chat template; choose an instruction-tuned model";

/// A model's tokenizer and chat template.
pub(crate) struct Chat {
    pub(crate) tokenizer: Tokenizer,
    pub(crate) ends: Vec<u32>,
    template: String,
    bos: String,
    eos: String,
}

impl Chat {
    pub(crate) fn load(path: &Path, weights: &Weights) -> Result<Self> {
        let (tokenizer, template, [bos, eos]) = match weights {
            Weights::Gguf { content, .. } => {
                let tokenizer = crate::vocabulary::from_gguf(content)?;
                let token = |name: &str| {
                    tokenizer.id_to_token(
                        content
                            .metadata
                            .get(&format!("tokenizer.ggml.{name}_token_id"))?
                            .to_u32()
                            .ok()?,
                    )
                };
                let tokens = ["bos", "eos"].map(token);
                (
                    tokenizer,
                    content
                        .metadata
                        .get("tokenizer.chat_template")
                        .context(NO_TEMPLATE)?
                        .to_string()?
                        .clone(),
                    tokens,
                )
            }
            Weights::Safetensors { .. } => {
                let config = read_json(&path.join("tokenizer_config.json"))?;
                let text = |value: &Value| {
                    value
                        .as_str()
                        .or(value["content"].as_str())
                        .or(value[0]["template"].as_str())
                        .map(String::from)
                };
                let template = std::fs::read_to_string(path.join("chat_template.jinja"))
                    .ok()
                    .or(text(&config["chat_template"]));
                let tokenizer = Tokenizer::from_file(path.join("tokenizer.json"))
                    .map_err(|error| anyhow!("cannot read tokenizer.json: {error}"))?;
                (
                    tokenizer,
                    template.context(NO_TEMPLATE)?,
                    ["bos_token", "eos_token"].map(|name| text(&config[name])),
                )
            }
        };
        let bos = bos.unwrap_or_default();
        let eos = eos.unwrap_or_default();
        let ends = TURN_ENDS
            .into_iter()
            .chain([eos.as_str()])
            .filter_map(|token| tokenizer.token_to_id(token))
            .collect();
        Ok(Self {
            tokenizer,
            ends,
            template,
            bos,
            eos,
        })
    }

    pub(crate) fn takes_tools(&self) -> bool {
        self.template.contains("tools")
    }

    /// The model goes on from a last message that is its own.
    pub(crate) fn encode(
        &self,
        mut messages: Vec<Value>,
        tools: Option<Value>,
    ) -> Result<Vec<u32>> {
        let begun = messages
            .pop_if(|last| last["role"] == "assistant")
            .unwrap_or_default();
        // Templates expect a call's arguments as an object, and content as text.
        for message in messages.iter_mut().filter_map(Value::as_object_mut) {
            for call in message
                .get_mut("tool_calls")
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten()
            {
                if let Some(arguments) = call.pointer_mut("/function/arguments") {
                    *arguments = serde_json::from_str(arguments.as_str().unwrap_or("{}"))?;
                }
            }
            if message.get("content").is_none_or(Value::is_null) {
                message.insert("content".into(), "".into());
            }
        }
        let mut jinja = Environment::new();
        jinja.set_trim_blocks(true);
        jinja.set_lstrip_blocks(true);
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |why: String| {
            Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, why))
        });
        jinja.add_function("strftime_now", |format: String| {
            jiff::fmt::strtime::format(format, jiff::Timestamp::now()).unwrap_or_default()
        });
        // These tags only mark what is trained on.
        let template = self
            .template
            .replace("endgeneration", "endif")
            .replace("% generation", "% if true")
            .replace("%- generation", "%- if true");
        // The built-in filter escapes for HTML, which is not what models were trained on.
        jinja.add_filter(
            "tojson",
            |value: minijinja::Value, _: minijinja::value::Rest<minijinja::Value>| {
                serde_json::json!(value).to_string()
            },
        );
        let given = context! { messages, tools, add_generation_prompt => true, enable_thinking => false, bos_token => self.bos, eos_token => self.eos };
        let prompt = jinja
            .render_str(&template, given)
            .context("the chat template refuses these messages")?;
        let prompt = prompt + begun["content"].as_str().unwrap_or_default();
        Ok(self
            .tokenizer
            .encode(prompt, false)
            .map_err(|error| anyhow!("{error}"))?
            .get_ids()
            .into())
    }
}
