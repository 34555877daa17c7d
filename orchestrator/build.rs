//! Packs the binary's relocations where glibc can read them so. Each command's keeper starts the binary anew, and
//! would otherwise read megabytes of them.

use std::{env, process::Command};

const FIRST_GLIBC: (u32, u32) = (2, 36);

fn host_glibc() -> Option<(u32, u32)> {
    let printed = Command::new("getconf")
        .arg("GNU_LIBC_VERSION")
        .output()
        .ok()?
        .stdout;
    let mut numbers = str::from_utf8(&printed)
        .ok()?
        .trim()
        .strip_prefix("glibc ")?
        .split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_native = env::var_os("HOST") == env::var_os("TARGET");
    if is_native && host_glibc().is_some_and(|version| version >= FIRST_GLIBC) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
