//! Confines with namespaces: the command's file system holds only the policy's places, and it sees only its own processes.

use crate::policy::{Access, DEVICES, Network, Place, Policy};
use rustix::io::retry_on_intr;
use rustix::mount::{
    MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind_recursive, mount_change,
    unmount,
};
use rustix::process::{self, WaitOptions};
use rustix::thread::{self, CapabilitiesSecureBits, CapabilitySet, CapabilitySets, UnshareFlags};
use std::ffi::CString;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::{ffi::OsStrExt, fs::symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Where the real file system is while the new one is built.
const OLD_ROOT: &str = "/.old";

/// Returns in a child, which is the first process of the new namespaces. The caller only waits, and exits as that does.
/// The process must have one thread.
pub(crate) fn enter(policy: &Policy) -> io::Result<()> {
    let user = process::geteuid().as_raw();
    let group = process::getegid().as_raw();
    let mut flags = UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWPID;
    flags.set(UnshareFlags::NEWNET, policy.network != Network::Open);
    // SAFETY: the table of descriptors is not unshared, which is all that the call asks.
    unsafe { thread::unshare_unsafe(flags) }?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;

    // SAFETY: there is one thread, so the child finds no lock taken.
    match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => {}
        _ => {
            let ended = retry_on_intr(|| process::wait(WaitOptions::empty()))?;
            std::process::exit(
                ended
                    .and_then(|(_, status)| status.exit_status())
                    .unwrap_or(128 + libc::SIGKILL),
            );
        }
    }
    build_root(policy)?;
    if policy.network != Network::Open {
        raise_loopback()?;
    }
    std::env::set_current_dir(&policy.folder)?;
    drop_rights()
}

fn old(path: &Path) -> PathBuf {
    Path::new(OLD_ROOT)
        .iter()
        .chain(path.iter().skip(1))
        .collect()
}

fn mount_memory(at: &Path) -> io::Result<()> {
    Ok(mount(
        "tmpfs",
        at,
        "tmpfs",
        MountFlags::NOSUID,
        c"mode=0755",
    )?)
}

fn build_root(policy: &Policy) -> io::Result<()> {
    mount_change(
        "/",
        MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
    )?;
    // Any folder will do. Once the root has moved, no link that a command has left can lead to the real files.
    let start = std::env::current_dir()?;
    mount_memory(&start)?;
    std::env::set_current_dir(&start)?;
    fs::create_dir(&OLD_ROOT[1..])?;
    process::pivot_root(".", &OLD_ROOT[1..])?;
    std::env::set_current_dir("/")?;

    add_devices()?;
    let covers = policy.covered.iter().map(|path| (path, None));
    let mut steps: Vec<_> = covers
        .chain(policy.places.iter().map(|place| (&place.at, Some(place))))
        .collect();
    steps.sort_by_key(|(at, _)| at.components().count());
    for (at, place) in steps {
        let done = place.map_or_else(|| cover(at), attach);
        done.map_err(|error| io::Error::other(format!("cannot mount {}: {error}", at.display())))?;
    }
    unmount(OLD_ROOT, UnmountFlags::DETACH)?;
    fs::remove_dir(OLD_ROOT)
}

fn add_devices() -> io::Result<()> {
    ["/proc", "/dev", "/dev/pts", "/dev/shm"]
        .into_iter()
        .try_for_each(fs::create_dir)?;
    mount(
        "proc",
        "/proc",
        "proc",
        MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC,
        None,
    )?;
    mount(
        "devpts",
        "/dev/pts",
        "devpts",
        MountFlags::NOSUID,
        c"newinstance,ptmxmode=0666",
    )?;
    for device in DEVICES
        .map(Path::new)
        .into_iter()
        .filter(|device| old(device).exists())
    {
        attach(&Place {
            source: device.into(),
            at: device.into(),
            access: Access::Read,
        })?;
    }
    let links = [
        ("fd", "/proc/self/fd"),
        ("stdin", "fd/0"),
        ("stdout", "fd/1"),
        ("stderr", "fd/2"),
        ("ptmx", "pts/ptmx"),
    ];
    links
        .into_iter()
        .try_for_each(|(name, target)| symlink(target, Path::new("/dev").join(name)))
}

fn cover(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => mount_memory(path),
        Ok(_) => Ok(mount_bind_recursive("/dev/null", path)?),
        Err(_) => Ok(()),
    }
}

fn attach(Place { source, at, access }: &Place) -> io::Result<()> {
    if *access == Access::Link {
        fs::create_dir_all(at.parent().unwrap_or(at))?;
        return if at.symlink_metadata().is_ok() {
            Ok(())
        } else {
            symlink(source, at)
        };
    }
    let source = old(source);
    // It may have gone since the run began.
    let Ok(found) = fs::metadata(&source) else {
        return Ok(());
    };
    if !at.exists() {
        if at.is_symlink() {
            fs::remove_file(at)?;
        }
        fs::create_dir_all(at.parent().filter(|_| !found.is_dir()).unwrap_or(at))?;
        if !found.is_dir() {
            fs::File::create(at)?;
        }
    }
    if let Access::Layered {
        upper,
        work,
        between,
    } = access
    {
        return mount_layers(
            at,
            between.iter().map(|layer| old(layer)).chain([source]),
            &old(upper),
            &old(work),
        );
    }
    mount_bind_recursive(&source, at)?;
    if *access == Access::Read {
        make_read_only(at)
    } else {
        Ok(())
    }
}

fn mount_layers(
    at: &Path,
    lower: impl Iterator<Item = PathBuf>,
    upper: &Path,
    work: &Path,
) -> io::Result<()> {
    let escaped = |path: &Path| {
        path.to_string_lossy()
            .replace('\\', "\\\\")
            .replace(',', "\\,")
            .replace(':', "\\:")
    };
    let lower: Vec<_> = lower.map(|path| escaped(&path)).collect();
    // Without `volatile`, the end of each command would sync the whole disk.
    let options = format!(
        "userxattr,volatile,lowerdir={},upperdir={},workdir={}",
        lower.join(":"),
        escaped(upper),
        escaped(work)
    );
    Ok(mount(
        "overlay",
        at,
        "overlay",
        MountFlags::empty(),
        &*CString::new(options)?,
    )?)
}

/// With all that is mounted below it. rustix has no `mount_setattr`.
fn make_read_only(path: &Path) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let change = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    // SAFETY: both pointers outlive the call, which only reads them.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            &change,
            size_of_val(&change),
        )
    };
    if result < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

fn raise_loopback() -> io::Result<()> {
    // SAFETY: a zeroed `ifreq` is valid, the descriptor is checked before it is owned, and the request outlives the call.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
        let socket = libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0);
        if socket < 0
            || libc::ioctl(
                OwnedFd::from_raw_fd(socket).as_raw_fd(),
                libc::SIOCSIFFLAGS as _,
                &request,
            ) < 0
        {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// Otherwise a command that root runs could undo the mounts.
fn drop_rights() -> io::Result<()> {
    thread::set_capabilities_secure_bits(
        CapabilitiesSecureBits::NO_ROOT | CapabilitiesSecureBits::NO_ROOT_LOCKED,
    )?;
    thread::set_no_new_privs(true)?;
    let none = CapabilitySet::empty();
    Ok(thread::set_capabilities(
        None,
        CapabilitySets {
            effective: none,
            permitted: none,
            inheritable: none,
        },
    )?)
}
