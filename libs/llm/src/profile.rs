//! What a model and its server do beyond the common protocol, and how thinking is limited there.

use serde_json::{Map, Value, json};

/// A reply with fewer tokens than this has no room for thought.
const LEAST_OUTPUT_TO_THINK: usize = 2048;
/// Extra tokens for a model that should not think, and cannot be stopped.
const ROOM_FOR_THOUGHT: usize = 4096;

/// The program that serves a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Software {
    #[default]
    Unknown,
    /// Also as a router, and behind llama-swap.
    LlamaServer,
    Ollama,
    LmStudio,
    Vllm,
    Sglang,
}

/// What a server has said of one model, beyond its window and its tools.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ModelProfile {
    pub(crate) software: Software,
    /// It takes levels of effort, and has no way to stop thinking: gpt-oss.
    pub(crate) always_thinks: bool,
    /// Its window is a guess until the server has loaded it.
    pub(crate) is_unloaded: bool,
    /// The server has listed it or answered for it, so its name and address are right.
    pub(crate) is_confirmed: bool,
}

/// What a request says about thinking.
#[derive(Debug, PartialEq)]
pub(crate) struct ThinkingLimit {
    pub(crate) fields: Map<String, Value>,
    pub(crate) extra_tokens: usize,
}

impl ModelProfile {
    pub fn is_unloaded(self) -> bool {
        self.is_unloaded
    }

    pub fn is_confirmed(self) -> bool {
        self.is_confirmed
    }

    pub fn loaded(self) -> Self {
        Self {
            is_unloaded: false,
            ..self
        }
    }

    pub fn confirmed(self) -> Self {
        Self {
            is_confirmed: true,
            ..self
        }
    }

    /// Whether only a chat request makes the server load it.
    pub fn loads_by_chat(self) -> bool {
        self.software == Software::LmStudio
    }

    /// The option that a server which refuses tools was started without. `None` if the model itself takes none.
    pub fn tools_option(self) -> Option<&'static str> {
        match self.software {
            Software::Vllm => Some("--enable-auto-tool-choice and --tool-call-parser"),
            Software::Sglang => Some("--tool-call-parser"),
            Software::LlamaServer => Some("--jinja"),
            Software::Unknown | Software::Ollama | Software::LmStudio => None,
        }
    }

    /// `overruns` counts the replies to this request that ended inside their thought.
    pub(crate) fn thinking_limit(
        self,
        max_output: usize,
        is_begun: bool,
        overruns: u32,
    ) -> ThinkingLimit {
        let is_tight = is_begun || max_output < LEAST_OUTPUT_TO_THINK;
        if !is_tight && overruns == 0 {
            return ThinkingLimit {
                fields: self.bounded(max_output / 2),
                extra_tokens: 0,
            };
        }
        let has_ignored_us = overruns > u32::from(!is_tight);
        let extra_tokens = if self.always_thinks || has_ignored_us {
            ROOM_FOR_THOUGHT
        } else {
            0
        };
        ThinkingLimit {
            fields: self.brief(),
            extra_tokens,
        }
    }

    fn bounded(self, tokens: usize) -> Map<String, Value> {
        match self.software {
            // Older builds know only the second name.
            Software::LlamaServer => {
                fields(json!({"reasoning_budget_tokens": tokens, "thinking_budget_tokens": tokens}))
            }
            _ => Map::new(),
        }
    }

    /// An unknown server gets no such field, since a strict one would refuse the request.
    fn brief(self) -> Map<String, Value> {
        fields(match (self.software, self.always_thinks) {
            (Software::Ollama, false) => json!({"think": false}),
            (Software::Ollama, true) => json!({"think": "low"}),
            (Software::LlamaServer, true) => {
                json!({"chat_template_kwargs": {"reasoning_effort": "low"}})
            }
            (Software::LlamaServer | Software::Vllm | Software::Sglang, false) => {
                json!({"chat_template_kwargs": {"enable_thinking": false}})
            }
            (_, true) => json!({"reasoning_effort": "low"}),
            (Software::LmStudio | Software::Unknown, false) => json!({}),
        })
    }
}

fn fields(object: Value) -> Map<String, Value> {
    object.as_object().cloned().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(
        software: Software,
        always_thinks: bool,
        max_output: usize,
        overruns: u32,
    ) -> (Value, usize) {
        let profile = ModelProfile {
            software,
            always_thinks,
            ..ModelProfile::default()
        };
        let limit = profile.thinking_limit(max_output, false, overruns);
        (limit.fields.into(), limit.extra_tokens)
    }

    #[test]
    fn thought_is_bounded_then_turned_off_then_given_room() {
        let off = json!({"chat_template_kwargs": {"enable_thinking": false}});
        assert_eq!(
            limit(Software::LlamaServer, false, 8192, 0).0["reasoning_budget_tokens"],
            4096
        );
        assert_eq!(
            limit(Software::LlamaServer, false, 8192, 1),
            (off.clone(), 0)
        );
        assert_eq!(
            limit(Software::LlamaServer, false, 8192, 2),
            (off, ROOM_FOR_THOUGHT)
        );
    }

    #[test]
    fn a_short_reply_has_no_thought_or_room_for_it() {
        assert_eq!(
            limit(Software::Ollama, false, 16, 0),
            (json!({"think": false}), 0)
        );
        assert_eq!(
            limit(Software::Ollama, true, 16, 0),
            (json!({"think": "low"}), ROOM_FOR_THOUGHT)
        );
        assert_eq!(
            limit(Software::Unknown, false, 16, 1),
            (json!({}), ROOM_FOR_THOUGHT)
        );
    }
}
