//! Where a command's models come from: flags, variables, `smallcode.marrow`, local servers, or the embedded model.

use crate::{output, settings::Settings};
use anyhow::{Context, Result, anyhow, bail};
use ractor::Actor;
use smallcode_llm::{CallError, Key, base_url, server_name};
use smallcode_marrow::program::{Model, Program};
use smallcode_marrow::{Runtime, compile};
use smallcode_pool::{Examined, ModelCatalog, Pool, PoolActor, Routing, discover};
use smallcode_protocol::event::{Event, ModelCall, ServerState};
use smallcode_protocol::layout::{Layout, user_config};
use smallcode_protocol::typed::read_typed;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MARROW_FILE: &str = "smallcode.marrow";
const EMBEDDED: &str = "embedded";
const WORK_MODEL: &str = "Qwen/Qwen2.5-Coder-7B-Instruct-GGUF/qwen2.5-coder-7b-instruct-q4_k_m.gguf";
const DEMO_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
pub(crate) const HOW_TO_NAME_ONE: &str = "start Ollama, LM Studio, llama-server or vLLM, or pass --model NAME@URL";

/// What serves when no server is named or found.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LastResort {
    WorkModel,
    DemoModel,
    /// For commands that must download and start nothing.
    Nothing,
}

pub(crate) fn compile_file(path: &Path, settings: &Settings) -> Result<Program> {
    let source = read_typed(path).with_context(|| format!("cannot read {}", path.display()))?;
    let here = std::env::current_dir().unwrap_or_default();
    let file = path.strip_prefix(here).unwrap_or(path).display().to_string();
    let compiled = compile(&file, &source, &|name| settings.text(name))
        .map_err(|diagnostics| anyhow!("{file} does not compile\n{diagnostics}"))?;
    compiled.warnings.iter().for_each(|warning| say!("{warning}"));
    Ok(compiled.program)
}

fn marrow_file(root: &Path) -> Option<PathBuf> {
    [Some(root.into()), user_config()]
        .into_iter()
        .flatten()
        .map(|folder| folder.join(MARROW_FILE))
        .find(|path| path.exists())
}

/// The built-in declarations, under the user's.
pub(crate) fn program(root: &Path, settings: &Settings) -> Result<Program> {
    match marrow_file(root) {
        Some(path) => compile_file(&path, settings),
        None => Ok(compile("", "", &|_| None).map_err(anyhow::Error::msg)?.program),
    }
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
                && model.endpoint.as_deref().is_some_and(|known| server_name(known) == server_name(&base))
        };
        let declared = self.program.models.iter().find(is_same).cloned();
        let model = declared.unwrap_or_else(|| Model {
            label: name.map_or(server_name(&base), Into::into),
            name: name.map(Into::into),
            ..Model::default()
        });
        Ok(Model {
            endpoint: Some(base),
            api_key: model.api_key.or(self.settings.text("SMALLCODE_API_KEY").map(Key::new)),
            ..model
        })
    }

    async fn local(&self) -> Result<Vec<Model>> {
        let ports = |text: &str| {
            text.split(',').map(str::trim).filter(|port| *port != "none").map(|port| port.parse().ok()).collect()
        };
        Ok(discover(self.settings.read("SMALLCODE_LOCAL_PORTS", "ports with commas between, or none", ports)?).await)
    }

    async fn named(&self, name: Option<&str>, address: Option<&str>) -> Result<Vec<Model>> {
        let name = match (name, address) {
            (_, Some(EMBEDDED)) => return self.embedded(name.unwrap_or(WORK_MODEL), name.is_some()).await,
            (_, Some(address)) => return Ok(vec![self.at(name, address)?]),
            (name, None) => name.unwrap_or_default(),
        };
        let declared =
            self.program.models.iter().filter(|model| {
                model.endpoint.is_some() && (model.label == name || model.name.as_deref() == Some(name))
            });
        if let declared @ [_, ..] = &declared.cloned().collect::<Vec<_>>()[..] {
            return Ok(declared.into());
        }
        let mut refusals = String::new();
        for base in self.local().await?.into_iter().filter_map(|found| found.endpoint) {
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
        let consent = |size: &str| is_chosen || agrees(&format!("Download {name} ({size})?"));
        let remedy = || {
            format!(
                "cannot get the embedded model {name} ({HOW_TO_NAME_ONE}; --model NAME@embedded agrees to a download)"
            )
        };
        let path = smallcode_embedded::obtain(name, &consent, &output::message).await.with_context(remedy)?;
        let port = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let name = name.trim_end_matches('/').rsplit('/').next().unwrap_or(name).trim_end_matches(".gguf");
        let [binary, path] = [std::env::current_exe()?, path].map(|path| shell_word(&path.to_string_lossy()));
        // Its threads spin while they wait for each other, so one that shares its core with a check stalls them all.
        let threads = (std::thread::available_parallelism()?.get() / 2).max(1);
        let serve = format!("exec {binary} __serve {path} {} {port}", shell_word(name));
        let command = Some(format!("RAYON_NUM_THREADS=${{RAYON_NUM_THREADS:-{threads}}} {serve}"));
        Ok(vec![Model { command, api_key: None, ..self.at(Some(name), &format!("127.0.0.1:{port}"))? }])
    }

    #[cfg(not(feature = "embedded"))]
    async fn embedded(&self, _: &str, _: bool) -> Result<Vec<Model>> {
        anyhow::ensure!(self.last_resort == LastResort::Nothing, "this build has no embedded model; {HOW_TO_NAME_ONE}");
        Ok(Vec::new())
    }

    async fn choose(&self, flags: &[String]) -> Result<Vec<Model>> {
        let (name, address) = (self.settings.text("SMALLCODE_MODEL"), self.settings.text("SMALLCODE_BASE_URL"));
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
        models.extend(self.program.models.iter().filter(|model| model.endpoint.is_some()).cloned());
        if models.iter().all(|model| model.label == smallcode_pool::CLASSIFIER) {
            models.extend(self.local().await?);
        }
        if models.is_empty() && self.last_resort != LastResort::Nothing {
            say!("No model server is named or running here, so the embedded model serves.");
            let is_demo = self.last_resort == LastResort::DemoModel;
            return self.embedded(if is_demo { DEMO_MODEL } else { WORK_MODEL }, is_demo).await;
        }
        Ok(models)
    }
}

#[cfg(feature = "embedded")]
fn agrees(question: &str) -> bool {
    let mut answer = String::new();
    output::is_attended() && {
        say!("{question} [y/N]");
        std::io::stdin().read_line(&mut answer).is_ok() && answer.trim().to_lowercase().starts_with('y')
    }
}

pub(crate) async fn roster(
    flags: &[String],
    settings: &Settings,
    program: &Program,
    last_resort: LastResort,
) -> Result<ModelCatalog> {
    ModelCatalog::new(Sources { settings, program, last_resort }.choose(flags).await?)
}

/// A wrong name or key fails at once. A server that is down may yet come up, and is `None`.
pub(crate) async fn survey(roster: &ModelCatalog) -> Result<Vec<Option<Examined>>> {
    let usable = |examined| match examined {
        Err(CallError::Refused(why)) => bail!("{why}"),
        other => Ok(other.ok()),
    };
    roster.examine_all().await.into_iter().map(usable).collect()
}

pub(crate) fn runtime(
    program: Program,
    settings: &Settings,
    observer: impl Fn(ModelCall) + Send + Sync + 'static,
) -> Result<Arc<Runtime>> {
    let captures = settings.text("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
    let captures =
        captures.is_some_and(|value| matches!(value.to_lowercase().as_str(), "true" | "span_only" | "span_and_event"));
    Ok(Arc::new(Runtime::new(program, settings.seconds("SMALLCODE_MODEL_TIMEOUT", 300)?, captures, observer)))
}

/// How long a request waits for a server that is away.
pub(crate) fn wait(settings: &Settings) -> Result<std::time::Duration> {
    settings.seconds("SMALLCODE_MODEL_WAIT", 300)
}

pub(crate) fn pool(
    routing: Routing,
    runtime: Arc<Runtime>,
    settings: &Settings,
    report: impl Fn(Event) + Send + Sync + 'static,
) -> Result<Pool> {
    Ok(Pool::new(routing, runtime, wait(settings)?, report))
}

/// A running pool for a command that asks a model outside a run, and what its servers said.
pub(crate) async fn pool_alone(
    layout: &Layout,
    settings: &Settings,
    program: Program,
    flags: &[String],
) -> Result<(Pool, Vec<Option<Examined>>)> {
    let routing = Routing::new(roster(flags, settings, &program, LastResort::WorkModel).await?, &program);
    let examined = survey(&routing.roster).await?;
    let logs = crate::views::cognition::is_wanted(settings)?;
    let runtime = runtime(program, settings, move |call| {
        if logs {
            output::styled(&crate::views::cognition::line(&call));
        }
    })?;
    let pool = pool(routing, runtime, settings, |event| {
        if let Event::Server { server, state: ServerState::Down | ServerState::Busy, detail } = event {
            output::warning(&format!("waiting for {server}: {detail}"));
        }
    })?;
    Actor::spawn(None, PoolActor { handle: pool.clone(), layout: layout.clone() }, Default::default()).await?;
    Ok((pool, examined))
}
