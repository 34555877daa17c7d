//! The settings for checks on other machines, as `up`, `node` and `doctor` share them.

use crate::output::warning;
use crate::project::Project;
use crate::settings::Settings;
use anyhow::{Context, Result};
use smallcode_checks::NodeChecks;

use smallcode_nodes::{Address, Broker, Dispatcher};
use smallcode_protocol::layout::home;
use smallcode_protocol::wording::{counted, some_of};
use smallcode_protocol::{graph::Graph, text::one_line};
use std::env::consts::{ARCH, OS};
use std::{path::PathBuf, sync::Arc};

/// A setting that names a file. Nothing expands `~` in `.env`.
fn file(settings: &Settings, name: &str) -> Option<PathBuf> {
    let typed = settings.text(name)?;
    Some(
        typed
            .strip_prefix("~/")
            .and_then(|rest| Some(home()?.join(rest)))
            .unwrap_or(typed.into()),
    )
}

pub(crate) fn credentials(settings: &Settings) -> Option<PathBuf> {
    file(settings, "SMALLCODE_NATS_CREDS")
}

/// `None` when neither the flag nor the setting names a broker.
pub(crate) fn address(flag: Option<&str>, settings: &Settings) -> Result<Option<Address>> {
    let typed = flag
        .map(Into::into)
        .or_else(|| settings.text("SMALLCODE_NATS_URL"));
    let read = |typed: String| {
        Address::new(
            &typed,
            credentials(settings).as_deref(),
            file(settings, "SMALLCODE_NATS_CA"),
        )
    };
    typed.map(read).transpose()
}

/// The kind of machine on which checks may run.
pub(crate) fn pool(settings: &Settings) -> String {
    settings
        .text("SMALLCODE_NATS_POOL")
        .unwrap_or_else(|| format!("{OS}-{ARCH}"))
}

pub(crate) fn machine_name() -> Result<String> {
    let said = std::process::Command::new("uname")
        .arg("-n")
        .output()
        .context("cannot run `uname -n`")?;
    Ok(one_line(&String::from_utf8_lossy(&said.stdout), 50))
}

pub(crate) fn warn_if_open(broker: &Broker) {
    if broker.is_open() {
        warning(
            "the broker asks for no credentials, so any program on this machine can run commands through it",
        );
    }
}

/// `3 nodes with 12 slots: a, b, c`
pub(crate) fn describe_nodes(dispatcher: &Dispatcher) -> Option<String> {
    let mut names: Vec<_> = dispatcher
        .nodes()
        .into_iter()
        .map(|node| node.name)
        .collect();
    names.sort();
    let (nodes, slots) = (
        counted(names.len(), "node"),
        counted(dispatcher.slots(), "slot"),
    );
    (!names.is_empty()).then(|| format!("{nodes} with {slots}: {}", some_of(&names, 8)))
}

/// Why the project's checks can run on no node, if that is so.
pub(crate) fn obstacle(project: &Project) -> Result<Option<String>> {
    let beyond = project
        .repository
        .beyond_packs(project.repository.open()?.head()?)?;
    Ok(beyond.map(|what| {
        format!("this repository has {what}, which do not travel to nodes, so all checks run here")
    }))
}

/// The run's dispatcher, if it has a broker and its code can travel.
pub(crate) async fn dispatcher(
    project: &Project,
    flag: Option<&str>,
) -> Result<Option<Arc<Dispatcher>>> {
    let Some(address) = address(flag, &project.settings)? else {
        return Ok(None);
    };
    if let Some(why) = obstacle(project)? {
        warning(&why);
        return Ok(None);
    }
    let dispatcher = Dispatcher::start(address, pool(&project.settings)).await?;
    dispatcher.broker().into_iter().for_each(warn_if_open);
    if let Some(nodes) = describe_nodes(&dispatcher) {
        say!("Checks run on {nodes}.");
    }
    Ok(Some(dispatcher))
}

pub(crate) fn node_checks(
    project: &Project,
    dispatcher: Arc<Dispatcher>,
    graph: &Graph,
) -> Result<NodeChecks> {
    let sends_hidden = project.settings.flag("SMALLCODE_NATS_HIDDEN", false)?;
    Ok(NodeChecks::new(
        dispatcher,
        (&project.repository, &machine_name()?),
        graph,
        sends_hidden,
    ))
}
