//! What a model and its server do beyond the common protocol, and how thinking is limited there.

use serde_json::{Map, Value, json};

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
    /// Ollama writes Qwen3.5's empty thought before a begun reply only while thinking is on.
    pub(crate) needs_thought_when_begun: bool,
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
    /// A thought that runs past this many tokens is broken off by us, since most servers cannot.
    pub(crate) cap: Option<usize>,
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

    /// `thought` is the cap that the request wants, if it may think. `overruns` counts the replies to it that ended
    /// inside their thought.
    pub(crate) fn thinking_limit(
        self,
        thought: Option<usize>,
        is_begun: bool,
        overruns: u32,
    ) -> ThinkingLimit {
        if let (Some(tokens), 0) = (thought, overruns) {
            return ThinkingLimit {
                fields: self.bounded(tokens),
                extra_tokens: 0,
                cap: thought,
            };
        }
        let has_ignored_us = overruns > u32::from(thought.is_some());
        let extra_tokens = if self.always_thinks || has_ignored_us {
            ROOM_FOR_THOUGHT
        } else {
            0
        };
        let fields = if is_begun && self.needs_thought_when_begun {
            Map::new()
        } else {
            self.brief()
        };
        ThinkingLimit {
            fields,
            extra_tokens,
            cap: None,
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
            (Software::LmStudio, false) => json!({"reasoning_effort": "none"}),
            (Software::Unknown, false) => json!({}),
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
        thought: Option<usize>,
        overruns: u32,
    ) -> (Value, usize) {
        let profile = ModelProfile {
            software,
            always_thinks,
            ..ModelProfile::default()
        };
        let limit = profile.thinking_limit(thought, false, overruns);
        (limit.fields.into(), limit.extra_tokens)
    }

    #[test]
    fn thought_is_bounded_then_turned_off_then_given_room() {
        let off = json!({"chat_template_kwargs": {"enable_thinking": false}});
        assert_eq!(
            limit(Software::LlamaServer, false, Some(4096), 0).0["reasoning_budget_tokens"],
            4096
        );
        assert_eq!(
            limit(Software::LlamaServer, false, Some(4096), 1),
            (off.clone(), 0)
        );
        assert_eq!(
            limit(Software::LlamaServer, false, Some(4096), 2),
            (off, ROOM_FOR_THOUGHT)
        );
    }

    #[test]
    fn thinking_is_turned_off_as_each_server_wants() {
        assert_eq!(
            limit(Software::LmStudio, false, None, 0).0,
            json!({"reasoning_effort": "none"})
        );
        let qwen = ModelProfile {
            software: Software::Ollama,
            needs_thought_when_begun: true,
            ..ModelProfile::default()
        };
        assert!(qwen.thinking_limit(None, true, 0).fields.is_empty());
        assert_eq!(qwen.thinking_limit(None, false, 0).fields["think"], false);
    }

    #[test]
    fn a_short_reply_has_no_thought_or_room_for_it() {
        assert_eq!(
            limit(Software::Ollama, false, None, 0),
            (json!({"think": false}), 0)
        );
        assert_eq!(
            limit(Software::Ollama, true, None, 0),
            (json!({"think": "low"}), ROOM_FOR_THOUGHT)
        );
        assert_eq!(
            limit(Software::Unknown, false, None, 1),
            (json!({}), ROOM_FOR_THOUGHT)
        );
    }
}
