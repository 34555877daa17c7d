//! A command's own home folder, with what its tools need from the user's.

use regex::Regex;
use smallcode_languages::{Kept, KeptKind, TOOLCHAINS};
use smallcode_protocol::files;
use smallcode_protocol::redact::{is_secret_name, redact};
use smallcode_protocol::words::names;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

/// Maven's credentials, and the login in an address.
static LOGINS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)<servers>.*</servers>|<pass(?:word|phrase)>.*?</pass(?:word|phrase)>|(://)[^/\s"'<]+@"#)
        .expect("the pattern is a constant")
});
const SECRET_PARTS: [&str; 7] = [
    "pass",
    "pwd",
    "token",
    "secret",
    "credential",
    "auth",
    "key",
];

fn kept(kind: KeptKind) -> impl Iterator<Item = &'static Kept> {
    TOOLCHAINS
        .iter()
        .flat_map(|toolchain| toolchain.kept)
        .filter(move |kept| kept.kind == kind)
}

fn without_secrets(settings: &str) -> String {
    let is_clean = |line: &&str| {
        let name = line
            .split(['=', '>'])
            .next()
            .unwrap_or(line)
            .split("://")
            .next()
            .unwrap_or(line)
            .to_lowercase();
        !SECRET_PARTS.iter().any(|part| name.contains(part))
            && !names(line).any(is_secret_name)
            && redact(line) == *line
    };
    LOGINS
        .replace_all(settings, "$1")
        .split_inclusive('\n')
        .filter(is_clean)
        .collect()
}

/// Each file of settings: the user's, and its place in a home folder.
pub(crate) fn settings_files(users: &Path) -> Vec<(PathBuf, PathBuf)> {
    let mut found = Vec::new();
    for kept in kept(KeptKind::Settings) {
        let place = kept.place(users);
        let inner = fs::read_dir(&place).into_iter().flatten().flatten();
        found.extend(inner.map(|entry| {
            (
                entry.path(),
                Path::new(kept.default).join(entry.file_name()),
            )
        }));
        found.push((place, kept.default.into()));
    }
    found.retain(|(file, _)| file.is_file());
    found
}

/// Copies the user's settings in, less their secrets.
pub(crate) fn fill(own: &Path, settings: &[(PathBuf, PathBuf)]) -> io::Result<()> {
    fs::create_dir_all(own)?;
    for (users, place) in settings {
        let copy = room_for(own, place)?;
        fs::write(
            copy,
            without_secrets(&String::from_utf8_lossy(&fs::read(users)?)),
        )?;
    }
    Ok(())
}

/// For a home folder at another path than the user's, where tools would not find their programs.
pub(crate) fn link_programs(own: &Path, users: &Path) -> io::Result<()> {
    for kept in kept(KeptKind::Programs).filter(|kept| kept.place(users).exists()) {
        symlink(kept.place(users), room_for(own, Path::new(kept.default))?)?;
    }
    Ok(())
}

/// A command may have left a link on the way, through which nothing may be written.
fn room_for(home: &Path, place: &Path) -> io::Result<PathBuf> {
    let mut path = home.to_owned();
    for part in place {
        fs::create_dir_all(&path)?;
        path.push(part);
        if path.is_symlink() || path.is_file() {
            files::remove(&path)?;
        }
    }
    files::remove(&path)?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    #[test]
    fn settings_keep_their_mirrors_and_lose_their_secrets() {
        let npm = "registry=https://mirror.example\n//mirror.example/:_authToken=abc\nnexusPass=abc\nproxy=http://abc@proxy\n";
        assert_eq!(
            super::without_secrets(npm),
            "registry=https://mirror.example\nproxy=http://proxy\n"
        );
        let maven = "<settings><servers><value>abc</value></servers><password>\nabc</password><mirrors/></settings>";
        assert_eq!(
            super::without_secrets(maven),
            "<settings><mirrors/></settings>"
        );
    }
}
