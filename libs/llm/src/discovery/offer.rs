//! What a server offers, and which offer to take.

use crate::Api;
use crate::profile::ModelProfile;

/// A model that is named for code is preferred to a general one of up to this many times its size.
const CODE_BONUS: f64 = 1.5;
const ASSUMED_PARAMETERS: f64 = 8e9;
/// It serves models that it does not list.
pub(super) const LLAMA_SWAP: &str = "llama-swap";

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
    pub(crate) aliases: Vec<String>,
    pub(crate) temperature: Option<f64>,
    pub(crate) profile: ModelProfile,
}

/// What a server says of a model once it has loaded it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LoadedModel {
    pub window: Option<usize>,
    pub slots: Option<usize>,
    pub tools: Option<bool>,
    pub temperature: Option<f64>,
}

impl Offer {
    /// As far as its name tells.
    pub(super) fn named(name: &str) -> Self {
        let lower = name.to_lowercase();
        let is_other = ["embed", "rerank", "whisper", "bge-", "minilm"]
            .iter()
            .any(|word| lower.contains(word));
        let profile = ModelProfile {
            always_thinks: lower.contains("gpt-oss"),
            ..ModelProfile::default()
        };
        Self {
            name: name.into(),
            local_chat: !is_other && !lower.ends_with("cloud"),
            profile,
            ..Self::default()
        }
    }

    /// The temperature to start from, if the server has told enough.
    pub fn temperature(&self) -> Option<f64> {
        self.temperature
    }

    pub fn profile(&self) -> ModelProfile {
        self.profile
    }

    pub(super) fn learn(&mut self, loaded: LoadedModel) {
        self.window = loaded.window.or(self.window);
        self.tools = loaded.tools.or(self.tools);
        self.temperature = loaded.temperature.or(self.temperature);
        self.profile.is_unloaded = loaded.window.is_none();
    }

    fn merit(&self) -> f64 {
        let name = self.name.to_lowercase();
        let in_name = |word: &str| {
            word.strip_suffix('b')?
                .parse::<f64>()
                .ok()
                .map(|billions| billions * 1e9)
        };
        let named = name
            .split(|c: char| !c.is_alphanumeric() && c != '.')
            .find_map(in_name);
        let size = self
            .parameters
            .map(|count| count as f64)
            .or(named)
            .unwrap_or(ASSUMED_PARAMETERS);
        let codes = ["code", "devstral", "gpt-oss"]
            .iter()
            .any(|word| name.contains(word));
        if codes { size * CODE_BONUS } else { size }
    }
}

impl Survey {
    /// The offer that answers to a name.
    pub fn find(&self, name: &str) -> Option<Offer> {
        let is_named = |offer: &&Offer| {
            offer.name.eq_ignore_ascii_case(name)
                || offer.name.strip_suffix(":latest") == Some(name)
        };
        if let Some(offer) = self.offers.iter().find(is_named) {
            return Some(offer.clone());
        }
        // An alias may stand for other settings, so it is sent as it was typed.
        let renamed = |offer: &Offer| Offer {
            name: name.into(),
            ..offer.clone()
        };
        if let Some(offer) = self
            .offers
            .iter()
            .find(|offer| offer.aliases.iter().any(|alias| alias == name))
        {
            return Some(renamed(offer));
        }
        match &self.offers[..] {
            [] => Some(Offer::named(name)),
            [listed, ..] if self.kind == LLAMA_SWAP => {
                let unlisted = Offer::named(name);
                let profile = ModelProfile {
                    software: listed.profile.software,
                    is_unloaded: true,
                    ..unlisted.profile
                };
                Some(Offer {
                    profile,
                    ..unlisted
                })
            }
            // Without an alias, llama-server names its one model after the file, and answers to anything.
            [only] if only.name.ends_with(".gguf") => Some(renamed(only)),
            _ => None,
        }
    }

    /// The likeliest coding model: one with tool support, large, and named for code.
    pub fn best(&self) -> Option<Offer> {
        let rank = |offer: &&Offer| (offer.tools != Some(false), offer.merit() as u64);
        self.offers
            .iter()
            .rev()
            .filter(|offer| offer.local_chat)
            .max_by_key(rank)
            .cloned()
    }
}
