//! `demo`: the example project in a new repository, and a real run on it.

use crate::cli::{Models, RunFlags};
use crate::models::LastResort;
use crate::project::Project;
use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use smallcode_protocol::event::Exit;
use smallcode_protocol::wording::shell_word;

static EXAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/demo");

pub(super) async fn demo(models: Models, ui: bool) -> Result<u8> {
    super::doctor::version_of("python3").context("the example's tests are in Python")?;
    let folder = tempfile::Builder::new()
        .prefix("smallcode-demo-")
        .tempdir()
        .context("cannot create a temporary folder")?
        .keep();
    EXAMPLE
        .extract(&folder)
        .context("cannot copy the example")?;
    let commit = [
        "-c",
        "user.name=smallcode-orch",
        "-c",
        "user.email=smallcode-orch@localhost",
        "commit",
        "-qm",
        "Add the example",
    ];
    for arguments in [&["init", "-qb", "main"][..], &["add", "."], &commit] {
        let mut git = std::process::Command::new("git");
        // The user's hooks and signing key have no business here.
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env_remove("GIT_DIR")
            .env_remove("GIT_INDEX_FILE")
            .env_remove("GIT_WORK_TREE");
        let ran = git
            .args(arguments)
            .current_dir(&folder)
            .output()
            .context("git is not on the PATH; install it")?;
        ensure!(
            ran.status.success(),
            "git cannot set up the example: {}",
            String::from_utf8_lossy(&ran.stderr)
        );
    }
    say!("The example is in {}, and stays there.", folder.display());
    let code = super::up::up(
        Project::at(&folder)?,
        None,
        RunFlags {
            models,
            ui,
            // One file after another, so that the later ones get the pattern that the first has taught.
            workers: Some(1),
            needs_model: true,
            ..RunFlags::default()
        },
        LastResort::DemoModel,
    )
    .await?;
    say!(
        "Run those in the example: cd {}",
        shell_word(&folder.to_string_lossy())
    );
    // The example is meant to end with a fix that is held.
    Ok(if code == Exit::Waiting.code() {
        0
    } else {
        code
    })
}
