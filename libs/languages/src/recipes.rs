//! The commands that set a project up and test it, from what its files declare.

use crate::table::TOOLCHAINS;
use crate::toolchain::Setup;
use smallcode_protocol::wording::shell_word;
use std::path::Path;
use toml::de::{DeTable, DeValue};

/// The names under which projects list what their tests need, the narrowest first.
const TEST_LISTS: [&str; 5] = ["test", "tests", "testing", "dev", "develop"];

#[derive(Debug, PartialEq)]
pub struct ProjectCommands {
    pub language: &'static str,
    /// `None` where the checkout has its dependencies installed, or needs none.
    pub setup: Option<String>,
    pub test: String,
}

/// Judges a project by the files at its root.
pub fn project_commands(root: &Path) -> Option<ProjectCommands> {
    let has = |name: &&str| root.join(name).exists();
    let (toolchain, recipe) = TOOLCHAINS.iter().find_map(|toolchain| {
        Some((
            toolchain,
            toolchain
                .recipes
                .iter()
                .find(|recipe| recipe.markers.iter().any(has))?,
        ))
    })?;
    let is_installed = toolchain.build_caches.iter().any(has);
    let (setup, test) = match recipe.setup {
        Setup::Nothing => (None, recipe.test.into()),
        Setup::Command(command) => ((!is_installed).then(|| command.into()), recipe.test.into()),
        Setup::Virtualenv => match python_with_pytest(root) {
            Some(python) => (None, recipe.test.replace(".venv/bin/python", &python)),
            None => (Some(virtualenv_setup(root)), recipe.test.into()),
        },
    };
    Some(ProjectCommands {
        language: toolchain.name,
        setup,
        test,
    })
}

/// That of an environment in the checkout, or of the active one.
fn python_with_pytest(root: &Path) -> Option<String> {
    let own = [".venv", "venv", "env"]
        .into_iter()
        .find(|name| root.join(name).join("bin/pytest").exists());
    let is_active = |variable: &str| {
        std::env::var_os(variable)
            .is_some_and(|folder| Path::new(&folder).join("bin/pytest").exists())
    };
    let has_active = is_active("VIRTUAL_ENV") || is_active("CONDA_PREFIX");
    own.map(|name| format!("{name}/bin/python"))
        .or(has_active.then(|| "python".into()))
}

fn virtualenv_setup(root: &Path) -> String {
    let has = |name: &str| root.join(name).exists();
    let mut words = vec!["python3 -m venv .venv && .venv/bin/pip install -q pytest".to_owned()];
    // A manifest that cannot be read declares nothing here, and pip will say why.
    let manifest = std::fs::read_to_string(root.join("pyproject.toml")).unwrap_or_default();
    let manifest = DeTable::parse(&manifest)
        .map(|table| DeValue::Table(table.into_inner()))
        .ok();
    let section = |keys: &[&str]| {
        keys.iter().try_fold(manifest.as_ref()?, |value, key| {
            Some(value.get(*key)?.get_ref())
        })
    };
    if has("pyproject.toml") || has("setup.py") {
        let extra = TEST_LISTS
            .into_iter()
            .find(|name| section(&["project", "optional-dependencies", name]).is_some());
        words.push(extra.map_or("-e .".into(), |name| format!("-e '.[{name}]'")));
    }
    // Older versions of pip cannot read a group themselves.
    let group = TEST_LISTS
        .into_iter()
        .find_map(|name| section(&["dependency-groups", name])?.as_array());
    words.extend(
        group
            .into_iter()
            .flatten()
            .filter_map(|entry| entry.get_ref().as_str())
            .map(shell_word),
    );

    let forms = |name: &str| {
        [
            format!("requirements-{name}.txt"),
            format!("requirements_{name}.txt"),
            format!("{name}-requirements.txt"),
            format!("requirements/{name}.txt"),
            format!("{name}/requirements.txt"),
        ]
    };
    let for_tests = TEST_LISTS
        .into_iter()
        .flat_map(forms)
        .find(|list| has(list));
    let lists = has("requirements.txt")
        .then(|| "requirements.txt".to_owned())
        .into_iter()
        .chain(for_tests);
    words.extend(lists.map(|list| format!("-r {list}")));
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(files: &[(&str, &str)]) -> ProjectCommands {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), text).unwrap();
        }
        project_commands(root.path()).unwrap()
    }

    #[test]
    fn setup_installs_what_the_tests_are_declared_to_need() {
        let manifest = "[project.optional-dependencies]\ndocs = []\ntests = []\n[dependency-groups]\ntest = ['freezegun>1']\n";
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("pyproject.toml"), manifest).unwrap();
        std::fs::write(root.path().join("dev-requirements.txt"), "").unwrap();
        assert!(
            virtualenv_setup(root.path())
                .ends_with("pytest -e '.[tests]' 'freezegun>1' -r dev-requirements.txt")
        );
    }

    #[test]
    fn what_is_installed_already_needs_no_setup() {
        let python = commands(&[("setup.py", ""), ("venv/bin/pytest", "")]);
        assert_eq!(
            (python.setup, &*python.test),
            (None, "venv/bin/python -m pytest -q")
        );
        assert_eq!(
            commands(&[("pnpm-lock.yaml", ""), ("node_modules/a", "")]).setup,
            None
        );
        assert!(commands(&[("pnpm-lock.yaml", "")]).setup.is_some());
    }

    #[test]
    fn the_most_particular_marker_chooses_the_commands() {
        let folder = tempfile::tempdir().unwrap();
        let setup_after = |name: &str| {
            std::fs::write(folder.path().join(name), "").unwrap();
            project_commands(folder.path()).unwrap().setup.unwrap()
        };
        assert!(setup_after("requirements.txt").ends_with("pytest -r requirements.txt"));
        assert_eq!(setup_after("package.json"), "npm install --no-package-lock");
        assert_eq!(setup_after("package-lock.json"), "npm ci");
    }
}
