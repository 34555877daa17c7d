//! Carries out requests on a worktree's files.

use crate::encoding::{Decoded, Encoding};
use crate::patch::{self, Refusal};
use crate::seen::SeenLines;
use crate::{effect, elision, merge, paths, view::view};
use cap_std::fs::Dir;
use smallcode_protocol::layout::if_found;
use smallcode_syntax::notebook::Notebook;
use std::{io, path::Path, path::PathBuf};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// What an editor is asked to do.
pub enum FileRequest {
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
    /// Without `to`, it deletes the file.
    Move {
        from: String,
        to: Option<String>,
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

/// What came of a request. Its texts are for the model.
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

/// A worktree's folder, and what the model has seen of it.
pub(crate) struct Files {
    root: PathBuf,
    /// Every access goes through this, so that a link swapped in after the check still cannot lead outside.
    folder: Dir,
    seen: SeenLines,
}

impl Files {
    pub(crate) fn open(root: &Path) -> io::Result<Self> {
        Ok(Self {
            root: root.canonicalize()?,
            folder: Dir::open_ambient_dir(root, cap_std::ambient_authority())?,
            seen: SeenLines::default(),
        })
    }

    pub(crate) fn perform(&mut self, request: FileRequest) -> Answer {
        match request {
            FileRequest::Read { path, lines, limit } => self.read(&path, lines, limit),
            FileRequest::Show { path, limit } => self.show(&path, limit),
            FileRequest::Write { path, content } => self.write(&path, &content),
            FileRequest::Patch { path, old, new } => self.patch(&path, &old, &new),
            FileRequest::Merge {
                path,
                old,
                new,
                rewrite,
            } => self.merge(&path, &old, &new, &rewrite),
            FileRequest::Move { from, to } => self.relocate(&from, to.as_deref()),
            FileRequest::Forget => {
                self.seen = SeenLines::default();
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

    fn load_text(&self, written: &str) -> Result<(String, String), String> {
        let (path, bytes) = self.load_existing(written)?;
        let file = Decoded::new(&bytes)
            .ok_or_else(|| format!("{path} is binary, and cannot be shown."))?;
        Ok((path, file.text))
    }

    fn read(
        &mut self,
        written: &str,
        lines: (Option<usize>, Option<usize>),
        limit: usize,
    ) -> Result<Answer, String> {
        let (path, text) = self.load_text(written)?;
        let text = Notebook::parse(&path, &text).map_or(text, |notebook| notebook.view());
        let shown = view(&path, &text, lines, limit);
        self.seen.add(&path, &shown);
        Ok(Answer::Text(shown))
    }

    fn show(&mut self, written: &str, limit: usize) -> Result<Answer, String> {
        let (path, text) = self.load_text(written)?;
        if text.len() > limit {
            return Err("it does not fit".into());
        }
        self.seen.add(&path, &text);
        Ok(Answer::Text(text))
    }

    fn write(&mut self, written: &str, content: &str) -> Result<Answer, String> {
        let (path, before) = self.load(written)?;
        if written.trim_end().ends_with('/') {
            return Err(format!(
                "{written} names a folder. Folders are made as files are written into them."
            ));
        }
        let old = Decoded::new(before.as_deref().unwrap_or_default()).ok_or_else(|| {
            format!("{path} is binary. To replace it with text, remove it first.")
        })?;
        self.seen.permit(&path, &old.text, content)?;
        if let Some(line) = elision::placeholder(&old.text, content) {
            return Err(format!(
                "`{line}` would replace real code. Write the whole file out."
            ));
        }
        let after = encoded(&path, &old, &old.with_own_line_ends(content))?;
        self.seen.add(&path, content);
        self.save(path, before.as_deref(), &after, "Wrote")
    }

    fn patch(&mut self, written: &str, old: &str, new: &str) -> Result<Answer, String> {
        let (path, before) = self.load_existing(written)?;
        let file = Decoded::new(&before).unwrap_or_default();
        // The model saw these as cells, or as letters, and so does not quote their bytes.
        let in_cell = Notebook::parse(&path, &file.text)
            .and_then(|notebook| patch::apply_to_cell(notebook, old, new));
        let patched = match in_cell {
            Some(patched) => patched,
            None if file.encoding == Encoding::Legacy && !old.is_ascii() => {
                match patch::apply(file.text.as_bytes(), old, new) {
                    Ok(text) => Ok(encoded(&path, &file, &String::from_utf8_lossy(&text))?),
                    refused => refused,
                }
            }
            None => patch::apply(&before, old, new),
        };
        match patched {
            Ok(after) => {
                self.seen.add(&path, new);
                self.save(path, Some(&before), &after, "Patched")
            }
            Err(Refusal::Other(why)) => Err(why),
            Err(Refusal::NoMatch(nearest)) => Ok(Answer::Stale {
                message: format!("old_str is not in {path}. {nearest}"),
                file: String::from_utf8(before)
                    .ok()
                    .filter(|_| !path.ends_with(".ipynb")),
            }),
        }
    }

    fn merge(
        &mut self,
        written: &str,
        old: &str,
        new: &str,
        rewrite: &str,
    ) -> Result<Answer, String> {
        let (path, bytes) = self.load_existing(written)?;
        let before = String::from_utf8_lossy(&bytes);
        let after = merge::confine(&before, rewrite, old, new)?;
        let diff = similar::TextDiff::from_lines(&*before, &after)
            .unified_diff()
            .context_radius(1)
            .to_string();
        let verb = format!("old_str did not match, so the change was merged:\n{diff}Patched");
        self.save(path, Some(&bytes), after.as_bytes(), &verb)
    }

    fn relocate(&self, from: &str, to: Option<&str>) -> Result<Answer, String> {
        let (from, _) = self.load_existing(from)?;
        let Some(to) = to else {
            self.folder
                .remove_file(&from)
                .map_err(|error| format!("{from} cannot be deleted: {error}."))?;
            return Ok(Answer::Changed {
                message: format!("Deleted {from}."),
                path: from,
                created: false,
            });
        };
        let (to, None) = self.load(to)? else {
            return Err(format!("{to} exists already."));
        };
        let parent = to
            .rsplit_once('/')
            .map_or(Ok(()), |(parent, _)| self.folder.create_dir_all(parent));
        parent
            .and_then(|()| self.folder.rename(&from, &self.folder, &to))
            .map_err(|error| format!("{from} cannot be renamed: {error}."))?;
        Ok(Answer::Changed {
            message: format!("Renamed {from} to {to}."),
            path: to,
            created: true,
        })
    }

    fn save(
        &self,
        path: String,
        before: Option<&[u8]>,
        after: &[u8],
        verb: &str,
    ) -> Result<Answer, String> {
        if elision::blanks_a_secret(before.unwrap_or_default(), after) {
            return Err(format!(
                "[redacted] only hides a secret of {path} from you. Patch around those lines."
            ));
        }
        let parent = path
            .rsplit_once('/')
            .map_or(Ok(()), |(parent, _)| self.folder.create_dir_all(parent));
        // Writing in place keeps the file's mode.
        parent
            .and_then(|()| self.folder.write(&path, after))
            .map_err(|error| format!("{path} cannot be written: {error}."))?;
        let [old, new] = [before.unwrap_or_default(), after]
            .map(|bytes| Decoded::new(bytes).unwrap_or_default().text);
        let message = match effect::warning(&path, &old, &new) {
            Some(warning) => format!("{verb} {path}. {warning}"),
            None => format!("{verb} {path}."),
        };
        Ok(Answer::Changed {
            path,
            created: before.is_none(),
            message,
        })
    }
}

fn encoded(path: &str, file: &Decoded, text: &str) -> Result<Vec<u8>, String> {
    file.encode(text).map_err(|foreign| {
        format!("{path} is not UTF-8, and cannot hold `{foreign}`. Use ASCII, or patch around the other letters.")
    })
}

#[cfg(test)]
mod tests;
