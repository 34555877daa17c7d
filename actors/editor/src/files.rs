//! The editor's orders, and the read-before-write guard.

use crate::patch::{self, Refusal};
use crate::{merge, paths, view::view};
use cap_std::fs::Dir;
use smallcode_protocol::layout::if_found;
use std::collections::HashSet;
use std::{io, path::Path, path::PathBuf};

const MAX_FILE_BYTES: u64 = 16 << 20;

pub enum Order {
    Read {
        path: String,
        lines: (Option<usize>, Option<usize>),
        limit: usize,
    },
    /// The whole file if it exists and fits, for a first message. It then counts as read.
    Show {
        path: String,
        limit: usize,
    },
    Write {
        path: String,
        content: String,
    },
    Patch {
        path: String,
        old: String,
        new: String,
    },
    /// Applies a model's rewrite of the whole file, if it is confined to the patch that found no match.
    Merge {
        path: String,
        old: String,
        new: String,
        rewrite: String,
    },
    /// A new conversation has read nothing.
    Forget,
}

#[derive(Debug, PartialEq)]
pub enum Answer {
    Text(String),
    Changed {
        path: String,
        created: bool,
        message: String,
    },
    Refused(String),
    /// The patch found no match. `file` is there if a model could merge the change into it.
    Stale {
        message: String,
        file: Option<String>,
    },
}

pub(crate) struct Files {
    root: PathBuf,
    /// Every access goes through this, so that a link swapped in after the check still cannot lead outside.
    folder: Dir,
    /// Files that may be overwritten: read, written or refused once.
    known: HashSet<String>,
}

impl Files {
    pub(crate) fn open(root: &Path) -> io::Result<Self> {
        Ok(Self {
            root: root.canonicalize()?,
            folder: Dir::open_ambient_dir(root, cap_std::ambient_authority())?,
            known: HashSet::new(),
        })
    }

    pub(crate) fn obey(&mut self, order: Order) -> Answer {
        match order {
            Order::Read { path, lines, limit } => self.read(&path, lines, limit),
            Order::Show { path, limit } => self.show(&path, limit),
            Order::Write { path, content } => self.write(&path, &content),
            Order::Patch { path, old, new } => self.patch(&path, &old, &new),
            Order::Merge { path, old, new, rewrite } => self.merge(&path, &old, &new, &rewrite),
            Order::Forget => {
                self.known.clear();
                Ok(Answer::Text(String::new()))
            }
        }
        .unwrap_or_else(Answer::Refused)
    }

    fn load(&self, written: &str) -> Result<(String, Option<Vec<u8>>), String> {
        let path = paths::resolve(&self.root, written)?;
        let failed = |error: io::Error| format!("{written} cannot be read: {error}.");
        let within = if path.is_empty() { "." } else { &path };
        let bytes = match if_found(self.folder.metadata(within)).map_err(failed)? {
            None => None,
            Some(found) if found.is_dir() => {
                let entries = self.folder.read_dir(within).map_err(failed)?.flatten();
                let mut names: Vec<_> = entries
                    .map(|entry| entry.file_name().to_string_lossy().into_owned())
                    .filter(|name| name != ".git")
                    .collect();
                names.sort();
                return Err(format!(
                    "{written} is a folder. It holds {}.",
                    smallcode_protocol::wording::some_of(&names, 40)
                ));
            }
            Some(found) if !found.is_file() || found.len() > MAX_FILE_BYTES => {
                return Err(format!("{written} is not a plain file of up to 16 MiB."));
            }
            Some(_) => Some(self.folder.read(within).map_err(failed)?),
        };
        Ok((path, bytes))
    }

    fn load_existing(&self, written: &str) -> Result<(String, Vec<u8>), String> {
        let (path, bytes) = self.load(written)?;
        Ok((
            path,
            bytes.ok_or_else(|| {
                format!("{written} does not exist. Find files with search, or create it with write_file.")
            })?,
        ))
    }

    fn read(&mut self, written: &str, lines: (Option<usize>, Option<usize>), limit: usize) -> Result<Answer, String> {
        let (path, bytes) = self.load_existing(written)?;
        if bytes.contains(&0) {
            return Err(format!("{path} is binary or UTF-16, and cannot be shown."));
        }
        // An outline is not the file.
        if bytes.len() <= limit || lines != (None, None) {
            self.known.insert(path.clone());
        }
        Ok(Answer::Text(view(&path, &String::from_utf8_lossy(&bytes), lines, limit)))
    }

    fn show(&mut self, written: &str, limit: usize) -> Result<Answer, String> {
        let (path, bytes) = self.load_existing(written)?;
        let text = String::from_utf8(bytes)
            .ok()
            .filter(|text| text.len() <= limit && !text.contains('\0'))
            .ok_or("it does not fit")?;
        self.known.insert(path);
        Ok(Answer::Text(text))
    }

    fn write(&mut self, written: &str, content: &str) -> Result<Answer, String> {
        let (path, before) = self.load(written)?;
        if written.trim_end().ends_with('/') {
            return Err(format!("{written} names a folder. Folders are made as files are written into them."));
        }
        let was_known = !self.known.insert(path.clone());
        let mut content = content.to_owned();
        if let Some(old) = before.as_deref().map(String::from_utf8_lossy) {
            if !was_known && !old.is_empty() {
                return Err(format!(
                    "{path} exists, and you have not read it. Read it and use patch, or repeat this call to replace it whole."
                ));
            }
            if let Some(line) = crate::elision::placeholder(&old, &content) {
                return Err(format!("`{line}` would replace real code. Write the whole file out."));
            }
            // Models write LF, and a changed ending on every line would bury the real change.
            if old.contains("\r\n")
                && old.matches("\r\n").count() == old.matches('\n').count()
                && !content.contains('\r')
            {
                content = content.replace('\n', "\r\n");
            }
        }
        self.save(path, before.as_deref(), content.as_bytes(), "Wrote")
    }

    fn patch(&mut self, written: &str, old: &str, new: &str) -> Result<Answer, String> {
        let (path, before) = self.load_existing(written)?;
        match patch::apply(&before, old, new) {
            Ok(after) => self.save(path, Some(&before), &after, "Patched"),
            Err(Refusal::Other(why)) => Err(why),
            Err(Refusal::NoMatch(nearest)) => Ok(Answer::Stale {
                message: format!("old_str is not in {path}. {nearest}"),
                file: String::from_utf8(before).ok(),
            }),
        }
    }

    fn merge(&mut self, written: &str, old: &str, new: &str, rewrite: &str) -> Result<Answer, String> {
        let (path, before) = self.load_existing(written)?;
        let after = merge::confine(&String::from_utf8_lossy(&before), rewrite, old, new)?;
        let diff = similar::TextDiff::from_lines(&*String::from_utf8_lossy(&before), &after)
            .unified_diff()
            .context_radius(1)
            .to_string();
        self.save(
            path,
            Some(&before),
            after.as_bytes(),
            &format!("old_str did not match, so the change was merged:\n{diff}Patched"),
        )
    }

    fn save(&self, path: String, before: Option<&[u8]>, after: &[u8], verb: &str) -> Result<Answer, String> {
        if crate::elision::blanks_a_secret(before.unwrap_or_default(), after) {
            return Err(format!("[redacted] only hides a secret of {path} from you. Patch around those lines."));
        }
        let parent = path.rsplit_once('/').map_or(Ok(()), |(parent, _)| self.folder.create_dir_all(parent));
        parent
            .and_then(|()| self.folder.write(&path, after))
            .map_err(|error| format!("{path} cannot be written: {error}."))?;
        let mut message = format!("{verb} {path}.");
        let was_sound =
            || before.is_none_or(|before| before.is_empty() || smallcode_syntax::first_error(&path, before).is_none());
        if let Some(line) = smallcode_syntax::first_error(&path, after).filter(|_| was_sound()) {
            let text = String::from_utf8_lossy(after);
            let shown = smallcode_protocol::text::one_line(text.lines().nth(line - 1).unwrap_or_default(), 160);
            message += &format!(" Its syntax is now broken at line {line}: {shown}");
        }
        Ok(Answer::Changed { path, created: before.is_none(), message })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unread_file_is_overwritten_at_the_second_try_and_broken_syntax_is_placed() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.py"), "x = 1\r\n").unwrap();
        let mut files = Files::open(folder.path()).unwrap();
        let mut write = || files.obey(Order::Write { path: "a.py".into(), content: "x = 1\ny = = 2\n".into() });
        assert!(matches!(write(), Answer::Refused(why) if why.contains("have not read")));
        assert!(matches!(write(), Answer::Changed { message, .. } if message.ends_with("line 2: y = = 2")));
        assert_eq!(std::fs::read_to_string(folder.path().join("a.py")).unwrap(), "x = 1\r\ny = = 2\r\n");
    }
}
