//! `marrow check`, `marrow show` and `marrow run`.

use crate::cli::Marrow;
use crate::marrow_file;
use crate::model_pool;
use crate::output;
use crate::settings::Settings;
use crate::telemetry::Telemetry;
use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;
use smallcode_llm::CallError;
use smallcode_marrow::Caller;
use smallcode_marrow::program::{Program, Target};
use smallcode_protocol::event::Exit;
use smallcode_protocol::layout::Layout;
use smallcode_protocol::redact::redact;
use smallcode_protocol::wording::{did_you_mean, some_of};

pub(super) async fn marrow(command: Marrow) -> Result<u8> {
    let layout = Layout::new(crate::project::root()?);
    let settings = Settings::load(&layout.root)?;
    match command {
        Marrow::Check { file } => marrow_file::compile_file(&file, &settings)
            .map(|_| out!("{} compiles.", file.display()))?,
        Marrow::Show => {
            for listed in marrow_file::program(&layout.root, &settings)?.listing {
                out!("// {}\n{}\n", listed.file, redact(&listed.text));
            }
        }
        Marrow::Run {
            prompt,
            arguments,
            models,
        } => {
            let program = marrow_file::program(&layout.root, &settings)?;
            let arguments = typed_arguments(&program, &prompt, &arguments)?;
            let telemetry = Telemetry::start()?;
            let (pool, _) =
                model_pool::pool_alone(&layout, &settings, program, &models.flags).await?;
            let value = pool
                .runtime
                .ask(
                    &prompt,
                    &arguments,
                    &Target::Any,
                    &mut pool.session(Caller::default(), 0),
                )
                .await;
            telemetry.finish().await;
            match value {
                Ok(Value::String(text)) => out!("{text}"),
                Ok(value) => out!("{}", output::json_line(&value)),
                Err(failure) => return Ok(report_failure(&failure)),
            }
        }
    }
    Ok(0)
}

/// Says why a model gave no value, and returns the exit code that `up` would.
pub(super) fn report_failure(failure: &CallError) -> u8 {
    let (exit, preface) = match failure {
        CallError::Away(_) => (Exit::ModelsAway, "no model came back in time: "),
        CallError::Refused(_) => (Exit::BadInput, ""),
        _ => (Exit::Blocked, ""),
    };
    output::error(&format!("{preface}{failure}"));
    exit.code()
}

fn typed_arguments<'a>(
    program: &Program,
    name: &str,
    given: &'a [String],
) -> Result<Vec<(&'a str, Value)>> {
    let unknown = |what: &str, typed: &str, known: Vec<&str>| {
        anyhow!(
            "there is no {what} `{typed}`; there are {}{}",
            some_of(&known, 12),
            did_you_mean(typed, known.clone())
        )
    };
    let prompt = program.prompt(name).ok_or_else(|| {
        unknown(
            "prompt",
            name,
            program
                .prompts
                .iter()
                .map(|prompt| prompt.name.as_str())
                .collect(),
        )
    })?;
    let names: Vec<_> = prompt
        .parameters
        .iter()
        .map(|(name, _)| name.as_str())
        .collect();
    let mut arguments = Vec::new();
    for argument in given {
        let (name, text) = argument
            .split_once('=')
            .with_context(|| format!("write `--arg {argument}` as --arg NAME=VALUE"))?;
        let (_, kind) = prompt
            .parameters
            .iter()
            .find(|(known, _)| known == name)
            .ok_or_else(|| unknown("parameter", name, names.clone()))?;
        arguments.push((
            name,
            kind.read(text)
                .map_err(|why| anyhow!("--arg {name}: {why}"))?,
        ));
    }
    if let Some(missing) = names
        .iter()
        .find(|name| arguments.iter().all(|(given, _)| given != *name))
    {
        bail!("{name} needs --arg {missing}=VALUE");
    }
    Ok(arguments)
}
