//! Keeps glibc's allocator from holding freed memory through a night.

use std::time::Duration;

const TRIM_PAUSE: Duration = Duration::from_secs(5);

/// Before any other thread exists. glibc otherwise keeps the large buffers of each of many short-lived threads.
pub(crate) fn tune() {
    // SAFETY: no other thread is allocating.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 4);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
    }
}

/// By itself glibc gives back only the top of a heap, and each task's record pins the free pages below it.
pub(crate) async fn keep_trimmed() {
    loop {
        tokio::time::sleep(TRIM_PAUSE).await;
        trim();
    }
}

pub(crate) fn trim() {
    // SAFETY: it takes the allocator's own locks, and touches only free memory.
    unsafe { libc::malloc_trim(0) };
}
