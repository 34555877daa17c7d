use super::*;
use std::fs;
use std::os::unix::fs::PermissionsExt;

/// An editor on a folder with one file.
struct OneFile {
    folder: tempfile::TempDir,
    files: Files,
    path: String,
}

impl OneFile {
    fn new(path: &str, bytes: impl AsRef<[u8]>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(path), bytes).unwrap();
        Self {
            files: Files::open(folder.path()).unwrap(),
            folder,
            path: path.into(),
        }
    }

    fn read(&mut self, lines: (Option<usize>, Option<usize>)) -> String {
        match self.files.perform(FileRequest::Read {
            path: self.path.clone(),
            lines,
            limit: 100_000,
        }) {
            Answer::Text(text) => text,
            other => panic!("{other:?}"),
        }
    }

    fn write(&mut self, content: &str) -> Answer {
        self.files.perform(FileRequest::Write {
            path: self.path.clone(),
            content: content.into(),
        })
    }

    fn patch(&mut self, old: &str, new: &str) -> Answer {
        self.files.perform(FileRequest::Patch {
            path: self.path.clone(),
            old: old.into(),
            new: new.into(),
        })
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(self.folder.path().join(&self.path)).unwrap()
    }
}

#[test]
fn an_unread_file_is_overwritten_at_the_second_try_and_broken_syntax_is_placed() {
    let mut file = OneFile::new("a.py", "x = 1\r\nz = 3\r\n");
    assert!(
        matches!(file.write("x = 1\ny = = 2\n"), Answer::Refused(why) if why.ends_with("lines:\nz = 3"))
    );
    assert!(
        matches!(file.write("x = 1\ny = = 2\n"), Answer::Changed { message, .. } if message.ends_with("line 2: y = = 2"))
    );
    assert_eq!(file.bytes(), b"x = 1\r\ny = = 2\r\n");
}

#[test]
fn a_long_file_is_overwritten_only_once_every_range_was_read() {
    let mut file = OneFile::new(
        "a.txt",
        (0..900)
            .map(|at| format!("line {at}\n"))
            .collect::<String>(),
    );
    file.read((Some(1), Some(21)));
    for _ in 0..3 {
        assert!(matches!(file.write("new\n"), Answer::Refused(why) if why.contains("879 lines")));
    }
    file.read((Some(22), None));
    assert!(matches!(file.write("new\n"), Answer::Changed { .. }));
}

#[test]
fn a_whole_write_keeps_the_encoding_the_mark_and_the_mode() {
    for (before, after) in [
        (
            &b"\xef\xbb\xbf\xc3\xa91\n"[..],
            &b"\xef\xbb\xbf\xc3\xa92\n"[..],
        ),
        (b"\xe91\n", b"\xe92\n"),
        (
            b"\xff\xfe\xe9\x001\x00\r\x00\n\x00",
            b"\xff\xfe\xe9\x002\x00\r\x00\n\x00",
        ),
    ] {
        let mut file = OneFile::new("a.txt", before);
        let path = file.folder.path().join("a.txt");
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        assert_eq!(file.read((None, None)).trim_end(), "é1");
        file.write("é2\n");
        assert_eq!(
            (
                &file.bytes()[..],
                path.metadata().unwrap().permissions().mode() & 0o777
            ),
            (after, 0o755)
        );
    }
}

#[test]
fn a_legacy_file_takes_its_own_letters_and_no_others() {
    let mut file = OneFile::new("menu.txt", b"Caf\xe9 1\n");
    assert!(
        matches!(file.patch("Café 1", "Caf\u{fffd} 2"), Answer::Refused(why) if why.contains("not UTF-8"))
    );
    file.patch("Café 1", "Café 2");
    assert_eq!(file.bytes(), b"Caf\xe9 2\n");
}

#[test]
fn a_notebook_is_read_and_patched_as_cells_and_keeps_its_images() {
    let notebook = |name: &str| {
        let image = serde_json::json!({"data": {"image/png": "iVBOR".repeat(900)}});
        let cell = serde_json::json!({"cell_type": "code", "outputs": [image], "source": ["x = 1\n", format!("plot(\"{name}\")")]});
        serde_json::to_string_pretty(&serde_json::json!({"cells": [cell]})).unwrap() + "\n"
    };
    let mut file = OneFile::new("a.ipynb", notebook("old"));
    assert_eq!(
        file.read((None, None)),
        "# %% cell 1, code\nx = 1\nplot(\"old\")\n#> [an image]\n"
    );
    assert!(matches!(file.write("x = 2"), Answer::Refused(_)));
    file.patch("x = 1\nplot(\"old\")", "x = 1\nplot(\"new\")");
    assert_eq!(file.bytes(), notebook("new").as_bytes());
}
