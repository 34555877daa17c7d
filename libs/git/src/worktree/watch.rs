//! Hears from the kernel which paths were touched, so that a large worktree need not be walked to find out.
//!
//! One inotify instance serves all worktrees, and takes at most half of the user's watches. It is deaf to a write
//! through a hard link, of which it reports only the name that was used.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

const MAX_TOUCHED: usize = 100_000;

/// The folders that are watched, and the paths touched in them.
#[derive(Default)]
pub(crate) struct Watcher {
    /// Opened on first need. The inner `None` is a system that has none to give.
    kernel: Option<Option<kernel::Inotify>>,
    folders: HashMap<i32, PathBuf>,
    touched: BTreeSet<PathBuf>,
    /// How often news was lost.
    gaps: u64,
}

// Only Linux has news.
/// One thing that the kernel reports.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
enum News<'a> {
    /// An entry of a watched folder or, without a name, the folder itself.
    Touched(i32, Option<&'a Path>),
    Unwatched(i32),
    Lost,
}

impl Watcher {
    /// Whether changes to the folder's entries will be heard of from now on.
    pub(crate) fn watch(&mut self, folder: &Path) -> bool {
        let kernel = self
            .kernel
            .get_or_insert_with(kernel::Inotify::open)
            .as_ref();
        let watch = kernel.and_then(|kernel| kernel.watch(folder, self.folders.len()));
        watch
            .map(|watch| self.folders.insert(watch, folder.into()))
            .is_some()
    }

    /// What was touched under `root` since the last call, and a number that changes when that list is incomplete.
    pub(crate) fn take(&mut self, root: &Path) -> (Vec<PathBuf>, u64) {
        let Self {
            kernel: Some(Some(kernel)),
            folders,
            touched,
            gaps,
        } = self
        else {
            return (Vec::new(), 0);
        };
        kernel.drain(&mut |news| match news {
            News::Touched(watch, name) if touched.len() < MAX_TOUCHED => {
                touched.extend(
                    folders
                        .get(&watch)
                        .map(|folder| name.map_or(folder.clone(), |name| folder.join(name))),
                );
            }
            News::Unwatched(watch) => touched.extend(folders.remove(&watch)),
            News::Touched(..) | News::Lost => {
                touched.clear();
                *gaps += 1;
            }
        });
        let under = touched
            .range(root.to_path_buf()..)
            .map_while(|path| path.strip_prefix(root).ok());
        let under: Vec<_> = under.map(Path::to_path_buf).collect();
        under
            .iter()
            .for_each(|path| _ = touched.remove(&root.join(path)));
        (under, *gaps)
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use super::News;
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;
    use std::os::{fd::OwnedFd, unix::ffi::OsStrExt};
    use std::{ffi::OsStr, mem::MaybeUninit, path::Path};

    /// A command that never stops writing must not keep the reader here.
    const MAX_EVENTS_AT_ONCE: usize = 100_000;

    pub(super) struct Inotify {
        descriptor: OwnedFd,
        most_watches: usize,
    }

    impl Inotify {
        pub(super) fn open() -> Option<Self> {
            let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?;
            let descriptor = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok()?;
            Some(Self {
                descriptor,
                most_watches: limit.trim().parse::<usize>().ok()? / 2,
            })
        }

        pub(super) fn watch(&self, folder: &Path, taken: usize) -> Option<i32> {
            // A write through a mapping shows only when the file is closed.
            let reads = WatchFlags::ACCESS | WatchFlags::OPEN | WatchFlags::CLOSE_NOWRITE;
            let flags =
                (WatchFlags::ALL_EVENTS - reads) | WatchFlags::DONT_FOLLOW | WatchFlags::ONLYDIR;
            (taken < self.most_watches)
                .then(|| inotify::add_watch(&self.descriptor, folder, flags).ok())?
        }

        pub(super) fn drain(&self, hear: &mut dyn FnMut(News)) {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut reader = inotify::Reader::new(&self.descriptor, &mut buffer);
            for _ in 0..MAX_EVENTS_AT_ONCE {
                match reader.next() {
                    Err(Errno::WOULDBLOCK) => return,
                    Err(_) => break,
                    Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => {
                        hear(News::Lost)
                    }
                    Ok(event) if event.events().contains(ReadFlags::IGNORED) => {
                        hear(News::Unwatched(event.wd()))
                    }
                    Ok(event) => {
                        let name = event
                            .file_name()
                            .map(|name| Path::new(OsStr::from_bytes(name.to_bytes())));
                        hear(News::Touched(event.wd(), name));
                    }
                }
            }
            hear(News::Lost);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub(super) enum Inotify {}

    impl Inotify {
        pub(super) fn open() -> Option<Self> {
            None
        }

        pub(super) fn watch(&self, _: &std::path::Path, _: usize) -> Option<i32> {
            match *self {}
        }

        pub(super) fn drain(&self, _: &mut dyn FnMut(super::News)) {
            match *self {}
        }
    }
}
