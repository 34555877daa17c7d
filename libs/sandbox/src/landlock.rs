//! Confines with Landlock, which allows the policy's places where they are.

use crate::policy::{Access, DEVICES, Network, Policy};
use landlock::{
    ABI, Access as _, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    Scope, path_beneath_rules,
};
use std::path::{Path, PathBuf};
use std::{fs, io};

const LEVEL: ABI = ABI::V3;
/// Version 1 forbids moving a file between folders, which every build does.
const LEAST_VERSION: i64 = 2;
const VERSION_WITH_TCP: i64 = 4;

fn version() -> i64 {
    // SAFETY: with this flag the call only reports the version, and reads no memory.
    unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            std::ptr::null::<u8>(),
            0usize,
            1u32,
        )
    }
}

pub(crate) fn check_support(policy: &Policy) -> io::Result<()> {
    match version() {
        ..LEAST_VERSION => Err(io::Error::other(
            "it needs Linux 5.19 or later, with Landlock turned on",
        )),
        ..VERSION_WITH_TCP if policy.network == Network::Forbidden => Err(io::Error::other(
            "`sandbox.network: false` needs user namespaces, or Linux 6.7 or later",
        )),
        _ => Ok(()),
    }
}

/// Applies to the calling process.
pub(crate) fn confine(policy: &Policy) -> io::Result<()> {
    let mut readable = vec![PathBuf::from("/proc")];
    let mut writable: Vec<PathBuf> = DEVICES
        .iter()
        .chain(&["/dev/ptmx", "/dev/pts", "/dev/shm"])
        .map(Into::into)
        .collect();
    for place in &policy.places {
        match place.access {
            Access::Write => writable.push(place.source.clone()),
            _ => all_but(&place.source, &policy.covered, &mut readable),
        }
    }
    let restrict = || {
        let mut ruleset = Ruleset::default()
            .handle_access(AccessFs::from_all(LEVEL))?
            .scope(Scope::Signal)?;
        if policy.network != Network::Open {
            ruleset = ruleset
                .handle_access(AccessNet::ConnectTcp)?
                .scope(Scope::AbstractUnixSocket)?;
        }
        ruleset
            .create()?
            // Many tools list each folder above their own.
            .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(&readable, AccessFs::from_read(LEVEL)))?
            .add_rules(path_beneath_rules(
                &writable,
                AccessFs::from_all(LEVEL) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
            ))?
            .restrict_self()
    };
    match restrict()
        .map_err(|error: landlock::RulesetError| io::Error::other(error))?
        .ruleset
    {
        RulesetStatus::NotEnforced => Err(io::ErrorKind::Unsupported.into()),
        _ => Ok(()),
    }
}

/// Landlock can only allow, so to cover a path is to allow each sibling on the way down to it.
fn all_but(path: &Path, covered: &[PathBuf], allowed: &mut Vec<PathBuf>) {
    if !covered.iter().any(|secret| secret.starts_with(path)) {
        allowed.push(path.into());
    } else if !covered.iter().any(|secret| secret == path) {
        // A link's target is judged where it lies.
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        plain.for_each(|entry| all_but(&entry.path(), covered, allowed));
    }
}
