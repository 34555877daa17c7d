//! Where a command's models come from: flags, variables, `smallcode.marrow`, local servers, or the embedded model.

use crate::settings::Settings;
use anyhow::{Context, Result, bail};
use smallcode_llm::{CallError, Key, base_url, server_name};
use smallcode_marrow::program::{Model, Program};
use smallcode_pool::{Examined, ModelCatalog, discover};

const EMBEDDED: &str = "embedded";
const WORK_MODEL: &str =
    "Qwen/Qwen2.5-Coder-7B-Instruct-GGUF/qwen2.5-coder-7b-instruct-q4_k_m.gguf";
const SMALL_WORK_MODEL: &str = "ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf";
/// With less, the larger model leaves too little for the checks.
const MEMORY_FOR_WORK_MODEL: u64 = 15 << 30;
const DEMO_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
pub(crate) const HOW_TO_NAME_ONE: &str =
    "start Ollama, LM Studio, llama-server or vLLM, or pass --model NAME@URL";

fn work_model() -> &'static str {
    // SAFETY: `sysconf` only reads a setting.
    let [pages, size] = [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE]
        .map(|name| unsafe { libc::sysconf(name) }.max(0) as u64);
    if pages.saturating_mul(size) >= MEMORY_FOR_WORK_MODEL {
        WORK_MODEL
    } else {
        SMALL_WORK_MODEL
    }
}

/// What serves when no server is named or found.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LastResort {
    WorkModel,
    DemoModel,
    /// For commands that must download and start nothing.
    Nothing,
}

/// The places in which a run's models may be named.
struct Sources<'a> {
    settings: &'a Settings,
    program: &'a Program,
    last_resort: LastResort,
}

impl Sources<'_> {
    /// A declaration of the same model on the same server still says what it knows.
    fn at(&self, name: Option<&str>, address: &str) -> Result<Model> {
        let base = base_url(address).map_err(anyhow::Error::msg)?;
        let is_same = |model: &&Model| {
            model.name.as_deref() == name
                && model
                    .endpoint
                    .as_deref()
                    .is_some_and(|known| server_name(known) == server_name(&base))
        };
        let declared = self.program.models.iter().find(is_same).cloned();
        let model = declared.unwrap_or_else(|| Model {
            label: name.map_or(server_name(&base), Into::into),
            name: name.map(Into::into),
            ..Model::default()
        });
        Ok(Model {
            endpoint: Some(base),
            api_key: model
                .api_key
                .or(self.settings.key_for(address).map(Key::new)),
            ..model
        })
    }

    async fn local(&self) -> Result<Vec<Model>> {
        let ports = |text: &str| {
            text.split(',')
                .map(str::trim)
                .filter(|port| *port != "none")
                .map(|port| port.parse().ok())
                .collect()
        };
        Ok(discover(self.settings.read(
            "SMALLCODE_LOCAL_PORTS",
            "ports with commas between, or none",
            ports,
        )?)
        .await)
    }

    async fn named(&self, name: Option<&str>, address: Option<&str>) -> Result<Vec<Model>> {
        let name = match (name, address) {
            (_, Some(EMBEDDED)) => {
                return self
                    .embedded(name.unwrap_or(work_model()), name.is_some())
                    .await;
            }
            (_, Some(address)) => return Ok(vec![self.at(name, address)?]),
            (name, None) => name.unwrap_or_default(),
        };
        let declared = self.program.models.iter().filter(|model| {
            model.endpoint.is_some() && (model.label == name || model.name.as_deref() == Some(name))
        });
        if let declared @ [_, ..] = &declared.cloned().collect::<Vec<_>>()[..] {
            return Ok(declared.into());
        }
        let mut refusals = String::new();
        for base in self
            .local()
            .await?
            .into_iter()
            .filter_map(|found| found.endpoint)
        {
            let model = self.at(Some(name), &base)?;
            match ModelCatalog::new([model.clone()])?.examine(0).await {
                Ok(_) => return Ok(vec![model]),
                Err(failure) => refusals += &format!("\n  {failure}"),
            }
        }
        bail!(
            "no local server offers `{name}`; give its address, as in --model {name}@http://127.0.0.1:8080, or set SMALLCODE_BASE_URL{refusals}"
        )
    }

    #[cfg(feature = "embedded")]
    async fn embedded(&self, name: &str, is_chosen: bool) -> Result<Vec<Model>> {
        use smallcode_protocol::wording::shell_word;
        if self.last_resort == LastResort::Nothing {
            return Ok(Vec::new());
        }
        let consent =
            |size: &str| is_chosen || crate::output::agrees(&format!("Download {name} ({size})?"));
        let remedy = || {
            format!(
                "cannot get the embedded model {name} ({HOW_TO_NAME_ONE}; --model NAME@embedded agrees to a download)"
            )
        };
        let path = smallcode_embedded::obtain(name, &consent, &crate::output::message)
            .await
            .with_context(remedy)?;
        let port = std::net::TcpListener::bind("127.0.0.1:0")?
            .local_addr()?
            .port();
        let name = name
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .unwrap_or(name)
            .trim_end_matches(".gguf");
        let [binary, path] =
            [std::env::current_exe()?, path].map(|path| shell_word(&path.to_string_lossy()));
        // Its threads spin while they wait for each other, so one that shares its core with a check stalls them all.
        let threads = (std::thread::available_parallelism()?.get() / 2).max(1);
        let serve = format!("exec {binary} __serve {path} {} {port}", shell_word(name));
        let command = Some(format!(
            "RAYON_NUM_THREADS=${{RAYON_NUM_THREADS:-{threads}}} {serve}"
        ));
        Ok(vec![Model {
            command,
            api_key: None,
            ..self.at(Some(name), &format!("127.0.0.1:{port}"))?
        }])
    }

    #[cfg(not(feature = "embedded"))]
    async fn embedded(&self, _: &str, _: bool) -> Result<Vec<Model>> {
        anyhow::ensure!(
            self.last_resort == LastResort::Nothing,
            "this build has no embedded model; {HOW_TO_NAME_ONE}"
        );
        Ok(Vec::new())
    }

    async fn choose(&self, flags: &[String]) -> Result<Vec<Model>> {
        let (name, address) = (
            self.settings.text("SMALLCODE_MODEL"),
            self.settings.text("SMALLCODE_BASE_URL"),
        );
        let mut models = Vec::new();
        for flag in flags.iter().map(|flag| flag.trim()) {
            // A model's name may have an @ of its own, as in `coder@q4`.
            let (name, address) = match flag.rsplit_once('@') {
                Some((name, address)) => (name, Some(address)),
                None if flag.contains("://") => ("", Some(flag)),
                None => (flag, address.as_deref()),
            };
            models.extend(
                self.named(Some(name).filter(|name| !name.is_empty()), address)
                    .await
                    .with_context(|| format!("--model {flag}"))?,
            );
        }
        if !flags.is_empty() {
            return Ok(models);
        }
        if name.is_some() || address.is_some() {
            return self
                .named(name.as_deref(), address.as_deref())
                .await
                .context("SMALLCODE_MODEL and SMALLCODE_BASE_URL");
        }
        models.extend(
            self.program
                .models
                .iter()
                .filter(|model| model.endpoint.is_some())
                .cloned(),
        );
        let lacks_worker = |models: &[Model]| {
            models
                .iter()
                .all(|model| model.label == smallcode_pool::CLASSIFIER)
        };
        if lacks_worker(&models) {
            models.extend(self.local().await?);
        }
        if lacks_worker(&models) && self.last_resort != LastResort::Nothing {
            say!("No model server is named or running here, so the embedded model is tried.");
            let is_demo = self.last_resort == LastResort::DemoModel;
            models.extend(
                self.embedded(if is_demo { DEMO_MODEL } else { work_model() }, is_demo)
                    .await?,
            );
        }
        Ok(models)
    }
}

pub(crate) async fn catalog(
    flags: &[String],
    settings: &Settings,
    program: &Program,
    last_resort: LastResort,
) -> Result<ModelCatalog> {
    ModelCatalog::new(
        Sources {
            settings,
            program,
            last_resort,
        }
        .choose(flags)
        .await?,
    )
}

/// A wrong name or key fails at once. A server that is down may yet come up, and is `None`.
pub(crate) async fn survey(catalog: &ModelCatalog) -> Result<Vec<Option<Examined>>> {
    let usable = |examined| match examined {
        Err(CallError::Refused(why)) => bail!("{why}"),
        other => Ok(other.ok()),
    };
    catalog
        .examine_all()
        .await
        .into_iter()
        .map(usable)
        .collect()
}
