//! Applies a sandbox policy to the calling process, with Landlock.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What one confined process may touch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Policy {
    pub(crate) writable: Vec<PathBuf>,
    /// Canonical paths that may not be read.
    pub(crate) hidden: Vec<PathBuf>,
    /// Folders that may be read although they lie in a hidden one.
    pub(crate) shown: Vec<PathBuf>,
    pub(crate) network: bool,
}

/// What a confined process has of the network.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Network {
    Open,
    /// A namespace with only its own loopback.
    Own,
    NoTcp,
}

#[cfg(target_os = "linux")]
pub(crate) use linux::confine;
#[cfg(target_os = "linux")]
pub use linux::sandbox_works;

#[cfg(not(target_os = "linux"))]
pub fn sandbox_works() -> bool {
    false
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn confine(_: &Policy, _: Network) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[cfg(target_os = "linux")]
mod linux {
    use crate::confine::{Network, Policy};
    use landlock::{
        ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
        path_beneath_rules,
    };
    use rustix::thread::{UnshareFlags, unshare_unsafe};
    use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
    use std::{fs, io, path::Path, path::PathBuf};

    const LEVEL: ABI = ABI::V3;

    fn landlock_version() -> i64 {
        // SAFETY: with this flag the call only reports the version, and reads no memory.
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, 1u32) }
    }

    /// Version 1 forbids moving a file between folders, which every build does.
    pub fn sandbox_works() -> bool {
        landlock_version() >= 2
    }

    pub(crate) fn confine(policy: &Policy, network: Network) -> io::Result<()> {
        if network == Network::Own {
            leave_network()?;
        }
        let deny_tcp = network == Network::NoTcp;
        if deny_tcp && landlock_version() < 4 {
            eprintln!("`sandbox.network: false` needs user namespaces, or Linux 6.7 or later");
            return Err(io::ErrorKind::Unsupported.into());
        }
        let mut readable = policy.shown.clone();
        all_but(Path::new("/"), &policy.hidden, &mut readable);
        let restrict = || {
            let ruleset = Ruleset::default().handle_access(AccessFs::from_all(LEVEL))?.scope(Scope::Signal)?;
            let ruleset = if deny_tcp { ruleset.handle_access(AccessNet::from_all(ABI::V4))? } else { ruleset };
            ruleset
                .create()?
                .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
                .add_rules(path_beneath_rules(&readable, AccessFs::from_read(LEVEL)))?
                .add_rules(path_beneath_rules(
                    &policy.writable,
                    AccessFs::from_all(LEVEL) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
                ))?
                .restrict_self()
        };
        match restrict().map_err(|error: landlock::RulesetError| io::Error::other(error))?.ruleset {
            RulesetStatus::NotEnforced => Err(io::ErrorKind::Unsupported.into()),
            _ => Ok(()),
        }
    }

    /// Landlock can only allow, so hiding a path means allowing each sibling on the way down to it.
    fn all_but(path: &Path, hidden: &[PathBuf], allowed: &mut Vec<PathBuf>) {
        if !hidden.iter().any(|secret| secret.starts_with(path)) {
            allowed.push(path.into());
        } else if !hidden.iter().any(|secret| secret == path) {
            // A link's target is judged where it lies.
            let entries = fs::read_dir(path).into_iter().flatten().flatten();
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
                .for_each(|entry| all_but(&entry.path(), hidden, allowed));
        }
    }

    /// Moves into a network that has only its own loopback.
    fn leave_network() -> io::Result<()> {
        let user = rustix::process::getuid().as_raw();
        let group = rustix::process::getgid().as_raw();
        // SAFETY: the table of descriptors is not unshared, which is all that the call asks.
        unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNET) }?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
        // SAFETY: a zeroed `ifreq` is valid, the descriptor is checked before it is owned, and the request outlives the call.
        unsafe {
            let mut request: libc::ifreq = std::mem::zeroed();
            request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
            request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
            let socket = libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0);
            if socket < 0
                || libc::ioctl(OwnedFd::from_raw_fd(socket).as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) < 0
            {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    }
}
