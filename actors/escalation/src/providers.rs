//! Which cloud provider an escalation goes to.

use smallcode_llm::CallFormat;
use smallcode_llm::{Api, Endpoint, Key, base_url};

/// In order of preference: the API, its variables' prefix, its address, its model and that model's window.
const PROVIDERS: [(Api, &str, &str, &str, usize); 3] = [
    (
        Api::Anthropic,
        "ANTHROPIC",
        "https://api.anthropic.com",
        "claude-sonnet-4-6",
        200_000,
    ),
    (
        Api::OpenAi,
        "OPENAI",
        "https://api.openai.com/v1",
        "gpt-5.1",
        200_000,
    ),
    (
        Api::DeepSeek,
        "DEEPSEEK",
        "https://api.deepseek.com/v1",
        "deepseek-v4-pro",
        128_000,
    ),
];

/// Families whose limit on output leaves room for thought. Older ones refuse so high a limit.
const LONG_OUTPUT_FAMILIES: [&str; 6] = [
    "claude-sonnet-",
    "claude-opus-",
    "claude-haiku-",
    "gpt-5",
    "gpt-6",
    "deepseek-v",
];
const LONG_OUTPUT: usize = 32_000;

/// The first provider that has a key. Having one is not consent to use it.
pub fn provider(variable: &dyn Fn(&str) -> Option<String>) -> Result<Option<Endpoint>, String> {
    let given = |name: &str| variable(name).filter(|value| !value.trim().is_empty());
    for (api, prefix, address, model, window) in PROVIDERS {
        let Some(key) = given(&format!("{prefix}_API_KEY")) else {
            continue;
        };
        let redirect = format!("{prefix}_BASE_URL");
        let base = base_url(given(&redirect).as_deref().unwrap_or(address))
            .map_err(|why| format!("{redirect}: {why}"))?;
        let model = given("SMALLCODE_ESCALATION_MODEL").unwrap_or(model.into());
        let key = Some(Key::new(key));
        let max_output = LONG_OUTPUT_FAMILIES
            .iter()
            .any(|family| model.starts_with(family))
            .then_some(LONG_OUTPUT);
        return Ok(Some(Endpoint {
            api,
            base,
            key,
            model,
            window,
            max_output,
            temperature: None,
            format: CallFormat::Native,
        }));
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_key_that_is_not_blank_decides() {
        let chosen = |keys: &[(&str, &str)]| {
            let variable = |name: &str| {
                keys.iter()
                    .find(|(key, _)| *key == name)
                    .map(|(_, value)| value.to_string())
            };
            provider(&variable).unwrap().map(|endpoint| endpoint.api)
        };
        assert_eq!(chosen(&[]), None);
        assert_eq!(
            chosen(&[("DEEPSEEK_API_KEY", "d"), ("ANTHROPIC_API_KEY", "a")]),
            Some(Api::Anthropic)
        );
        assert_eq!(
            chosen(&[
                ("DEEPSEEK_API_KEY", "d"),
                ("OPENAI_API_KEY", "o"),
                ("ANTHROPIC_API_KEY", " ")
            ]),
            Some(Api::OpenAi)
        );
    }
}
