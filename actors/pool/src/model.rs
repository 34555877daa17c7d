//! What the pool knows of one model, and the way in which it is asked.

use smallcode_llm::{CallFormat, Endpoint, LoadedModel, ModelProfile};
use smallcode_marrow::program::Model;

/// What is known of one model.
#[derive(Default)]
pub(crate) struct ModelState {
    pub(crate) endpoint: Option<Endpoint>,
    pub(crate) profile: ModelProfile,
    /// Seconds per call.
    pub(crate) pace: Option<f64>,
    pub(crate) pass_rate: f64,
    /// The most demanding way in which it has acted.
    pub(crate) proven: Option<CallFormat>,
}

impl ModelState {
    /// The way to ask from now on, after a conversation in `way`. A way that has worked once is never left.
    pub(crate) fn format_after(&mut self, format: CallFormat, usable: bool) -> Option<CallFormat> {
        let current = self.endpoint.as_ref()?.format;
        if usable {
            self.proven = Some(self.proven.map_or(format, |proven| proven.min(format)));
            return (format < current).then_some(format);
        }
        // Attempts that ran side by side report the same thing, which is one step.
        format
            .lower()
            .filter(|_| format == current && self.proven != Some(format))
    }

    /// Takes what the server says of the loaded model, where the user has declared nothing.
    pub(crate) fn learn(&mut self, facts: LoadedModel, declared: &Model) {
        self.profile = self.profile.loaded();
        let Some(endpoint) = &mut self.endpoint else {
            return;
        };
        endpoint.window = declared
            .context_window
            .or(facts.window)
            .unwrap_or(endpoint.window);
        endpoint.temperature = endpoint.temperature.or(facts.temperature);
        if facts.tools == Some(false) {
            endpoint.format = declared.tools.unwrap_or(CallFormat::Blocks);
        }
    }

    /// `coder (8192 tokens, native)`
    pub(crate) fn describe(&self) -> Option<String> {
        let Endpoint {
            model,
            window,
            format,
            ..
        } = self.endpoint.as_ref()?;
        Some(match self.profile.is_unloaded() {
            true => format!("{model} (loaded on demand)"),
            false => format!("{model} ({window} tokens, {})", format.name()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use smallcode_llm::Api;
    use smallcode_llm::CallFormat::{Native, Schema};

    fn asked_by(format: CallFormat) -> ModelState {
        let api = Api::Compatible;
        let endpoint = Endpoint {
            api,
            base: Default::default(),
            key: None,
            model: Default::default(),
            window: 1,
            max_output: None,
            temperature: None,
            format,
        };
        ModelState {
            endpoint: Some(endpoint),
            ..ModelState::default()
        }
    }

    #[test]
    fn only_a_model_that_has_never_used_tools_loses_them() {
        assert_eq!(asked_by(Native).format_after(Native, false), Some(Schema));
        assert_eq!(asked_by(Schema).format_after(Native, false), None);
        assert_eq!(asked_by(Schema).format_after(Native, true), Some(Native));
        let mut able = asked_by(Native);
        able.format_after(Native, true);
        assert!((0..9).all(|_| able.format_after(Native, false).is_none()));
    }
}
