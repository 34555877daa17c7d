//! Works out what each command may touch, and starts it so.

use crate::backend::Backend;
use crate::borrowed::Borrowed;
use crate::policy::{Access, Mechanism, Network, Place, Policy};
use crate::python::Modules;
use crate::variables::{self, Variables};
use crate::{denial, home, toolchains};
use dashmap::DashSet;
use smallcode_languages::{KeptKind, TOOLCHAINS};
use smallcode_protocol::layout::{self, WorkDirs};
use smallcode_protocol::naming::digest;
use smallcode_protocol::{files, graph};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};
use tokio::process::Command;

/// Only root could read these, but it may be root who runs the graph.
const ROOTS_SECRETS: [&str; 4] = [
    "/etc/shadow",
    "/etc/gshadow",
    "/etc/ssh",
    "/etc/ssl/private",
];

/// The repository for which commands run.
#[derive(Default)]
pub struct Checkout {
    pub root: PathBuf,
    /// HEAD's files. Where they are not known, any toolchain may be in use.
    pub tracked: Option<Vec<String>>,
    /// What git ignores and commands might need, from the root.
    pub ignored: Vec<PathBuf>,
    pub git_folder: PathBuf,
    /// The parts of that which a worktree's own `.git` leans on.
    pub git_parts: Vec<PathBuf>,
    /// Object stores elsewhere that it borrows from.
    pub alternates: Vec<PathBuf>,
    /// The graph's own commands, which may name programs that are not on the PATH.
    pub commands: Vec<String>,
}

/// Who a command is run for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A `setup` that installs dependencies of its own, and must not find the checkout's in their place.
    Install,
    Check,
    /// A model. No check sees what it writes to its home folder or to a cache.
    Shell,
}

/// The limits under which commands run.
#[derive(Debug)]
pub struct Sandbox {
    mechanism: Option<Mechanism>,
    network: Option<bool>,
    checkout: PathBuf,
    home: PathBuf,
    /// The same for every command.
    places: Vec<Place>,
    covered: Vec<PathBuf>,
    caches: Vec<PathBuf>,
    settings: Vec<(PathBuf, PathBuf)>,
    git_folder: PathBuf,
    git_parts: Vec<PathBuf>,
    borrowed: Borrowed,
    modules: Modules,
    variables: Variables,
    /// The home folders that have had the user's settings in this run.
    filled: DashSet<PathBuf>,
}

/// A path as the graph gives it.
fn resolved(typed: &str, home: &Path, checkout: &Path) -> PathBuf {
    let path = typed.strip_prefix('~').map_or_else(
        || checkout.join(typed),
        |rest| home.join(rest.trim_start_matches('/')),
    );
    path.components().collect()
}

impl Sandbox {
    /// `covered` stays out of reach even where it lies in a folder of the system.
    pub fn new(
        rules: &graph::Sandbox,
        backend: &Backend,
        checkout: Checkout,
        mut covered: Vec<PathBuf>,
    ) -> io::Result<Self> {
        let Checkout {
            root,
            tracked,
            ignored,
            git_folder,
            git_parts,
            alternates,
            commands,
        } = checkout;
        let home = layout::home().unwrap_or("/home/nobody".into());
        let mut opened = Vec::new();
        let mut lent = Vec::new();
        for typed in &rules.readable {
            let path = resolved(typed, &home, &root);
            let path = if path.iter().any(|part| part == "..") {
                path.canonicalize().unwrap_or(path)
            } else {
                path
            };
            if !path.exists() {
                return Err(io::Error::other(format!(
                    "sandbox.readable: there is no {typed}; mend the path"
                )));
            }
            match path.strip_prefix(&root) {
                Ok(inside) => lent.push(inside.to_owned()),
                Err(_) => opened.extend(Place::in_situ(&path, Access::Read)),
            }
        }
        for typed in &rules.writable {
            let path = resolved(typed, &home, &root);
            if !path.exists() {
                fs::create_dir_all(&path).map_err(|error| {
                    io::Error::other(format!("sandbox.writable: cannot create {typed}: {error}"))
                })?;
            }
            let path = if path.iter().any(|part| part == "..") {
                path.canonicalize()?
            } else {
                path
            };
            opened.extend(Place::in_situ(&path, Access::Write));
        }

        let files = tracked.as_deref().unwrap_or_default();
        let borrowed = Borrowed::find(&root, files, &ignored, &lent);
        let environments = borrowed.environments();
        let mut places = toolchains::system();
        places.extend(toolchains::programs(&home, &root, &environments, &commands));
        places.extend(
            alternates
                .iter()
                .flat_map(|store| Place::in_situ(store, Access::Read)),
        );
        covered.extend([home.clone(), root.clone()]);
        covered.extend(
            ROOTS_SECRETS
                .iter()
                .filter(|_| rustix::process::geteuid().is_root())
                .map(PathBuf::from),
        );
        let mut covered: Vec<_> = covered
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        covered.retain(|path| {
            places
                .iter()
                .any(|place| path.starts_with(&place.source) && *path != place.source)
        });
        places.extend(opened);
        let aliases = toolchains::other_names_of(&root, &environments).into_iter();
        places.extend(
            aliases
                .filter_map(|alias| Place::new(&root, &alias, Access::Link))
                .filter(|_| backend.mechanism == Some(Mechanism::Namespaces)),
        );

        let in_use = TOOLCHAINS.iter().filter(|toolchain| {
            tracked.is_none() || files.iter().any(|path| toolchain.builds(path))
        });
        let caches = in_use
            .flat_map(|toolchain| toolchain.kept)
            .filter(|kept| kept.kind == KeptKind::Cache);
        let is_opened = |cache: &PathBuf| {
            places
                .iter()
                .any(|place| place.access == Access::Write && cache.starts_with(&place.at))
        };
        Ok(Self {
            mechanism: backend.mechanism,
            network: rules.network,
            caches: caches
                .map(|kept| kept.place(&home))
                .filter(|cache| !is_opened(cache))
                .collect(),
            settings: home::settings_files(&home),
            modules: Modules::find(files, &home, &environments),
            variables: Variables::new(&rules.env),
            filled: DashSet::new(),
            checkout: root,
            home,
            places,
            covered,
            git_folder,
            git_parts,
            borrowed,
        })
    }

    /// Whether commands find the worktree at the checkout's path. A home folder that is the checkout has its own stand-in.
    fn moves_worktree(&self) -> bool {
        self.mechanism == Some(Mechanism::Namespaces) && !self.home.starts_with(&self.checkout)
    }

    /// The worktree's path, as its commands know it.
    pub fn root_for<'a>(&'a self, dirs: &'a WorkDirs) -> &'a Path {
        if self.moves_worktree() {
            &self.checkout
        } else {
            &dirs.worktree
        }
    }

    /// The variables that look secret, and that commands therefore do not get.
    pub fn withheld(&self) -> &[String] {
        &self.variables.withheld
    }

    fn network_for(&self, role: Role) -> Network {
        match (self.network, role) {
            (Some(false), _) => Network::Forbidden,
            (None, Role::Shell) => Network::Unwanted,
            _ => Network::Open,
        }
    }

    fn private(dirs: &WorkDirs, role: Role) -> PathBuf {
        dirs.private().join(if role == Role::Shell {
            "shell"
        } else {
            "checks"
        })
    }

    /// Does the work while the worktree is without the checkout's files, which a changed `.gitignore` would let into a commit.
    pub fn without_lent_files<T>(
        &self,
        dirs: &WorkDirs,
        work: impl FnOnce() -> T,
    ) -> io::Result<T> {
        let had_some = self.borrowed.take_back_files(&dirs.worktree)?;
        let done = work();
        if had_some {
            self.borrowed.lend_files(&dirs.worktree)?;
        }
        Ok(done)
    }

    /// Throws away what an earlier attempt's shell wrote outside the worktree.
    pub(crate) fn forget_shell(&self, dirs: &WorkDirs) -> io::Result<()> {
        files::remove(&Self::private(dirs, Role::Shell))
    }

    /// Readies the worktree for a command, and returns the policy for that, unless nothing confines it.
    pub(crate) fn ready(&self, dirs: &WorkDirs, role: Role) -> io::Result<Option<Policy>> {
        fs::create_dir_all(dirs.temporary())?;
        let has_layers = self.mechanism == Some(Mechanism::Namespaces);
        self.borrowed.lend_files(&dirs.worktree)?;
        let lent = if role == Role::Install {
            self.borrowed.take_back(&dirs.worktree)?;
            Vec::new()
        } else {
            self.borrowed.lend_folders(&dirs.worktree, !has_layers)?
        };
        let Some(mechanism) = self.mechanism else {
            return Ok(None);
        };

        let root = self.root_for(dirs);
        let mut places = Vec::new();
        for folder in [&dirs.worktree, &dirs.scratch, &dirs.temporary()] {
            places.extend(Place::new(folder, folder, Access::Write));
        }
        places.extend(self.git_parts.iter().filter_map(|part| {
            Place::new(
                &self.git_folder.join(part),
                &dirs.git_link().join(part),
                Access::Read,
            )
        }));
        if has_layers {
            places.extend(
                Place::new(&dirs.worktree, root, Access::Write).filter(|_| self.moves_worktree()),
            );
            places.extend(self.layered_home(dirs, role)?);
            for path in lent {
                places.extend(layered(
                    dirs,
                    role,
                    &dirs.borrowed_layers(),
                    &self.checkout.join(path),
                    &root.join(path),
                )?);
            }
        } else {
            let home = self.own_home(dirs, role)?;
            places.extend(Place::new(&home, &home, Access::Write));
            places.extend(
                lent.into_iter()
                    .flat_map(|path| Place::in_situ(&self.checkout.join(path), Access::Read)),
            );
        }
        // Of two at one path, the later counts, and the graph's own come last.
        places.extend(
            self.places
                .iter()
                .filter(|place| !self.caches.contains(&place.at))
                .cloned(),
        );
        Ok(Some(Policy {
            mechanism,
            places,
            covered: self.covered.clone(),
            network: self.network_for(role),
            folder: root.into(),
        }))
    }

    fn own_home(&self, dirs: &WorkDirs, role: Role) -> io::Result<PathBuf> {
        let own = Self::private(dirs, role).join("home");
        if self.filled.insert(own.clone()) || !own.exists() {
            home::fill(&own, &self.settings)?;
            if self.mechanism != Some(Mechanism::Namespaces) {
                home::link_programs(&own, &self.home)?;
            }
        }
        Ok(own)
    }

    /// A home folder and a `/tmp` at the usual paths, and the user's caches under layers.
    fn layered_home(&self, dirs: &WorkDirs, role: Role) -> io::Result<Vec<Place>> {
        let layers = Self::private(dirs, Role::Check);
        let home = self.own_home(dirs, Role::Check)?;
        let temporary = dirs.private_tmp();
        fs::create_dir_all(&temporary)?;
        let mut places = Vec::from_iter(Place::new(&temporary, Path::new("/tmp"), Access::Write));
        places.extend(match role {
            Role::Shell => layered(dirs, role, &layers, &home, &self.home)?,
            _ => Place::new(&home, &self.home, Access::Write),
        });
        for (users, place) in self
            .settings
            .iter()
            .filter(|(users, place)| *users != self.home.join(place))
        {
            places.extend(Place::new(&home.join(place), users, Access::Read));
        }
        for cache in self
            .caches
            .iter()
            .filter(|cache| cache.is_dir() || !cache.starts_with(&self.home))
        {
            // One that a variable has moved would otherwise be in memory, and end with the command.
            let source = if cache.is_dir() {
                cache.clone()
            } else {
                layers.join("nothing")
            };
            fs::create_dir_all(&source)?;
            places.extend(layered(dirs, role, &layers, &source, cache)?);
        }
        Ok(places)
    }

    pub(crate) fn set_variables(&self, command: &mut Command, dirs: &WorkDirs, role: Role) {
        let root = self.root_for(dirs);
        let mut redirected = if self.moves_worktree() {
            Vec::new()
        } else {
            variables::redirected(&self.checkout, root)
        };
        let first = self
            .modules
            .first_folders(&dirs.worktree, self.moves_worktree());
        if !first.is_empty() {
            let users = redirected
                .iter()
                .find(|(name, _)| name == "PYTHONPATH")
                .map(|(_, value)| value.clone())
                .or(env::var_os("PYTHONPATH"));
            let paths = first
                .into_iter()
                .map(|folder| root.join(folder))
                .chain(users.iter().flat_map(env::split_paths));
            redirected
                .extend(env::join_paths(paths).map(|paths| (OsString::from("PYTHONPATH"), paths)));
        }
        command
            .envs(redirected)
            .current_dir(&dirs.worktree)
            .env("PWD", root);
        self.variables.set(
            command,
            &dirs.temporary(),
            self.mechanism.is_none() || self.network_for(role) == Network::Open,
        );
        if self
            .mechanism
            .is_some_and(|mechanism| mechanism != Mechanism::Namespaces)
        {
            variables::move_home(
                command,
                &Self::private(dirs, role).join("home"),
                &dirs.temporary(),
            );
        }
    }

    /// If a failure looks like the sandbox's doing, the setting that lifts it.
    pub(crate) fn explain(
        &self,
        policy: Option<&Policy>,
        dirs: &WorkDirs,
        command: &str,
        output: &str,
    ) -> Option<String> {
        let is_wanted = |name: &&String| output.contains(*name) || command.contains(*name);
        let withheld = self.withheld().iter().find(is_wanted);
        let withheld = withheld.map(|name| {
            format!("[{name} looks secret, so it is withheld. `sandbox.env: [{name}]` in the graph passes it on.]")
        });
        withheld.or_else(|| denial::explain(policy?, &self.checkout, &dirs.worktree, output))
    }
}

/// The source at `at`, with the checks' layer in `layers`. A shell has a layer of its own above that.
fn layered(
    dirs: &WorkDirs,
    role: Role,
    layers: &Path,
    source: &Path,
    at: &Path,
) -> io::Result<Option<Place>> {
    let name = &digest(at.as_os_str().as_encoded_bytes())[..12];
    let checks = layers.join(name);
    let own = if role == Role::Shell {
        Sandbox::private(dirs, role).join(name)
    } else {
        checks.clone()
    };
    let work = own.with_extension("work");
    // The kernel leaves a mark there, which forbids a second mount.
    files::remove(&work)?;
    [&checks, &own, &work]
        .into_iter()
        .try_for_each(fs::create_dir_all)?;
    let between = (role == Role::Shell).then_some(checks);
    Ok(Place::new(
        source,
        at,
        Access::Layered {
            upper: own,
            work,
            between,
        },
    ))
}
