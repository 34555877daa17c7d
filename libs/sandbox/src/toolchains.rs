//! What commands may read: the system, and the programs that the user's variables lead to.

use crate::policy::{Access, Place};
use smallcode_bash::Script;
use smallcode_languages::{KeptKind, TOOLCHAINS};
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{env, fs};

#[cfg(not(target_os = "macos"))]
const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/opt",
    "/sys",
    "/nix",
    "/gnu",
    "/snap",
    "/home/linuxbrew",
];
#[cfg(target_os = "macos")]
const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/etc",
    "/opt",
    "/nix",
    "/System",
    "/Library",
    "/Applications",
    "/var/db",
    "/var/select",
];
const SEARCH_PATHS: [&str; 6] = [
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
];
/// A folder that has `bin` and one of these is one program's installation, and not a home or a project.
const INSTALLATION_MARKS: [&str; 8] = [
    "pyvenv.cfg",
    "conda-meta",
    "release",
    "go.env",
    "include",
    "libexec",
    "installs",
    "boot",
];

const SCRIPTS_READ: usize = 30;

pub(crate) fn system() -> Vec<Place> {
    let mut places: Vec<_> = SYSTEM
        .iter()
        .map(Path::new)
        .filter_map(|path| Place::new(path, path, Access::Read))
        .collect();
    // It often leads into `/run`, which also holds the sockets of services.
    let resolver = Path::new("/etc/resolv.conf")
        .canonicalize()
        .ok()
        .filter(|path| !path.starts_with("/etc"));
    places.extend(resolver.and_then(|path| Place::new(&path, &path, Access::Read)));
    places
}

pub(crate) fn paths_in(variable: &str) -> Vec<PathBuf> {
    let value = env::var_os(variable).unwrap_or_default();
    env::split_paths(&value)
        .filter(|path| path.is_absolute())
        .collect()
}

/// The search for what the user's programs consist of.
struct Search<'a> {
    home: &'a Path,
    checkout: &'a Path,
    found: BTreeSet<PathBuf>,
    seen: BTreeSet<PathBuf>,
}

/// `environments` are Python's in the checkout, each of which leans on a Python elsewhere.
pub(crate) fn programs(
    home: &Path,
    checkout: &Path,
    environments: &[PathBuf],
    commands: &[String],
) -> Vec<Place> {
    let mut search = Search {
        home,
        checkout,
        found: BTreeSet::new(),
        seen: BTreeSet::new(),
    };
    let of_environments = environments
        .iter()
        .filter_map(|environment| environment.join("bin").canonicalize().ok());
    let folders = paths_in("PATH")
        .into_iter()
        .chain(of_environments)
        .chain(folders_named_in(commands, home));
    for folder in folders {
        search.add_programs(&folder);
        search.follow_links(&folder);
    }
    let variables = TOOLCHAINS
        .iter()
        .flat_map(|toolchain| toolchain.search_paths)
        .chain(&SEARCH_PATHS);
    variables
        .flat_map(|variable| paths_in(variable))
        .for_each(|path| search.add(path));
    let kept = TOOLCHAINS
        .iter()
        .flat_map(|toolchain| toolchain.kept)
        .filter(|kept| kept.kind == KeptKind::Programs);
    kept.for_each(|kept| search.add(kept.place(home)));

    let is_outermost = |path: &&PathBuf| {
        !path
            .ancestors()
            .skip(1)
            .any(|outer| search.found.contains(outer))
    };
    let places = search
        .found
        .iter()
        .filter(is_outermost)
        .flat_map(|path| Place::in_situ(path, Access::Read));
    places
        .filter(|place| !search.is_system(&place.at))
        .collect()
}

/// The `bin` folders of programs that are called by their path, as in `~/.venvs/app/bin/python -m pytest`.
fn folders_named_in(commands: &[String], home: &Path) -> BTreeSet<PathBuf> {
    // A graph may have many thousands of commands, and few that name such a folder.
    let mut scripts: Vec<_> = commands
        .iter()
        .filter(|command| command.contains("/bin/"))
        .cloned()
        .collect();
    let mut words = BTreeSet::new();
    while let Some(script) = scripts.pop() {
        for command in Script::parse(&script).commands() {
            scripts.extend(
                command
                    .inner_script()
                    .and_then(|word| word.value.clone())
                    .filter(|inner| inner.len() < script.len()),
            );
            words.extend(
                command
                    .words
                    .iter()
                    .map(|word| word.text().replace('"', "")),
            );
            words.extend(
                command
                    .assignments
                    .iter()
                    .filter_map(|one| Some(one.split_once('=')?.1.replace(['"', '\''], ""))),
            );
        }
    }
    let folder_of = |word: &str| {
        let in_home = word.strip_prefix("~/").or(word.strip_prefix("$HOME/"));
        let program = in_home.map_or_else(|| word.into(), |rest| home.join(rest));
        let folder = program
            .parent()
            .filter(|folder| folder.is_absolute() && folder.ends_with("bin"))?;
        let is_program =
            program.is_file() && rustix::fs::access(&program, rustix::fs::Access::EXEC_OK).is_ok();
        is_program.then(|| folder.to_owned())
    };
    words
        .iter()
        .map(String::as_str)
        .filter_map(folder_of)
        .collect()
}

/// The paths by which the user reaches the checkout through a link, and which scripts may have in their first line.
pub(crate) fn other_names_of(checkout: &Path, environments: &[PathBuf]) -> BTreeSet<PathBuf> {
    let scripts = environments.iter().flat_map(|environment| {
        fs::read_dir(environment.join("bin"))
            .into_iter()
            .flatten()
            .flatten()
            .take(SCRIPTS_READ)
    });
    let interpreter = |script: fs::DirEntry| {
        let mut start = Vec::new();
        fs::File::open(script.path())
            .ok()?
            .take(1024)
            .read_to_end(&mut start)
            .ok()?;
        Some(PathBuf::from(
            String::from_utf8_lossy(&start)
                .lines()
                .next()?
                .strip_prefix("#!")?,
        ))
    };
    let paths: Vec<_> = paths_in("PATH")
        .into_iter()
        .chain(paths_in("PWD"))
        .chain(scripts.filter_map(interpreter))
        .collect();
    let is_alias = |path: &&Path| {
        *path != checkout
            && path.is_absolute()
            && path.canonicalize().is_ok_and(|real| real == checkout)
    };
    paths
        .iter()
        .filter_map(|path| path.ancestors().find(is_alias))
        .map(Into::into)
        .collect()
}

fn is_installation(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).exists();
    // A clone is somebody's project, unless it is a version manager such as pyenv.
    let is_project = has(".git") && !has("shims");
    INSTALLATION_MARKS.into_iter().any(has) && !is_project
}

impl Search<'_> {
    fn is_system(&self, path: &Path) -> bool {
        SYSTEM.iter().any(|system| path.starts_with(system)) && !path.starts_with(self.home)
    }

    /// Such a folder holds much else.
    fn is_too_wide(&self, path: &Path) -> bool {
        [self.home, self.checkout]
            .iter()
            .any(|inner| inner.starts_with(path))
            || path == self.home.join(".local")
    }

    fn add(&mut self, path: PathBuf) {
        let Ok(real) = path.canonicalize() else {
            return;
        };
        if !self.is_too_wide(&path)
            && !self.is_too_wide(&real)
            && !real.starts_with(self.checkout)
            && !path.starts_with(self.checkout)
        {
            self.found.insert(path);
        }
    }

    /// A folder of programs, with the installation that it is a part of.
    fn add_programs(&mut self, folder: &Path) {
        if self.is_system(folder) || !self.seen.insert(folder.into()) {
            return;
        }
        self.add(folder.into());
        let Some(parent) = folder.parent() else {
            return;
        };
        let packages = folder
            .ancestors()
            .filter(|outer| outer.ends_with("node_modules"))
            .last();
        if let Some(packages) = packages {
            self.add(packages.into());
        } else if is_installation(parent) && !self.is_too_wide(parent) {
            self.add(parent.into());
        } else {
            self.add(parent.join("lib"));
        }
        let settings = fs::read_to_string(parent.join("pyvenv.cfg")).unwrap_or_default();
        if let Some(python) = settings
            .lines()
            .find_map(|line| line.strip_prefix("home = "))
        {
            self.add_programs(Path::new(python));
        }
    }

    /// Installers such as pipx leave only a link on the PATH.
    fn follow_links(&mut self, folder: &Path) {
        // A distribution's thousands of links stay within the system.
        if ["/usr/bin", "/usr/sbin", "/bin", "/sbin"]
            .iter()
            .any(|own| folder == Path::new(own))
        {
            return;
        }
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let link = entry.path();
            let next = link.read_link().ok().filter(|target| target.is_absolute());
            for target in next.into_iter().chain(
                link.is_symlink()
                    .then(|| link.canonicalize().ok())
                    .flatten(),
            ) {
                match target.parent() {
                    Some(folder)
                        if folder.ends_with("bin")
                            || folder.iter().any(|part| part == "node_modules") =>
                    {
                        self.add_programs(folder)
                    }
                    _ => self.add(target),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_clones_only_a_version_manager_is_an_installation() {
        let judge = |parts: &[&str]| {
            let folder = tempfile::tempdir().unwrap();
            for part in parts {
                fs::create_dir(folder.path().join(part)).unwrap();
            }
            is_installation(folder.path())
        };
        assert!(judge(&["bin", "include"]));
        assert!(judge(&[".git", "libexec", "shims"]));
        assert!(!judge(&[".git", "bin", "include"]));
        assert!(!judge(&["bin"]));
    }
}
