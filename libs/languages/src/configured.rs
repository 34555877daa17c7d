//! The formatters and checkers that a project has configured.

use crate::language::extension;
use smallcode_protocol::wording::shell_word;
use std::path::Path;

/// A file that shows a tool is in use, and a text that it must hold.
type Signs = &'static [(&'static str, &'static str)];

const RUFF: Signs = &[
    ("ruff.toml", ""),
    (".ruff.toml", ""),
    ("pyproject.toml", "[tool.ruff"),
    (".pre-commit-config.yaml", "ruff"),
];
const SCRIPTS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

/// A command that formats its input as the file `{}`.
struct Formatter {
    extensions: &'static [&'static str],
    signs: Signs,
    command: &'static str,
}

const FORMATTERS: &[Formatter] = &[
    Formatter {
        extensions: &["py", "pyi"],
        signs: &[
            ("pyproject.toml", "[tool.black"),
            (".pre-commit-config.yaml", "black"),
        ],
        command: "black -q --stdin-filename {} -",
    },
    Formatter {
        extensions: &["py", "pyi"],
        signs: RUFF,
        command: "ruff format -q --no-cache --stdin-filename {}",
    },
    Formatter {
        extensions: &["go"],
        signs: &[("go.mod", "")],
        command: "gofmt",
    },
    Formatter {
        extensions: &["rs"],
        signs: &[("Cargo.toml", "edition = \"2024\"")],
        command: "rustfmt --edition 2024",
    },
    Formatter {
        extensions: &["rs"],
        signs: &[("Cargo.toml", "")],
        command: "rustfmt --edition 2021",
    },
    Formatter {
        extensions: SCRIPTS,
        signs: &[("biome.json", ""), ("biome.jsonc", "")],
        command: "biome format --stdin-file-path {}",
    },
    Formatter {
        extensions: SCRIPTS,
        signs: &[("package.json", "\"prettier\"")],
        command: "prettier --stdin-filepath {}",
    },
    Formatter {
        extensions: &["c", "h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"],
        signs: &[(".clang-format", "")],
        command: "clang-format --assume-filename {}",
    },
];

const CHECKERS: &[(Signs, &str)] = &[
    (RUFF, "ruff check ."),
    (
        &[
            ("mypy.ini", ""),
            (".mypy.ini", ""),
            ("pyproject.toml", "[tool.mypy"),
            ("setup.cfg", "[mypy"),
        ],
        "mypy .",
    ),
    (
        &[
            ("pyrightconfig.json", ""),
            ("pyproject.toml", "[tool.pyright"),
        ],
        "pyright",
    ),
    (
        &[
            (".flake8", ""),
            ("setup.cfg", "[flake8"),
            ("tox.ini", "[flake8"),
        ],
        "flake8",
    ),
    (&[("package.json", "\"eslint\"")], "npx eslint ."),
    (&[("tsconfig.json", "")], "npx tsc --noEmit"),
    (
        &[
            (".golangci.yml", ""),
            (".golangci.yaml", ""),
            (".golangci.toml", ""),
        ],
        "golangci-lint run",
    ),
    (&[("go.mod", "")], "go vet ./..."),
    (&[("Cargo.toml", "")], "cargo clippy --all-targets"),
];

/// A file that cannot be read shows nothing.
fn is_shown(folder: &Path, signs: Signs) -> bool {
    signs.iter().any(|(file, words)| {
        std::fs::read_to_string(folder.join(file)).is_ok_and(|text| text.contains(words))
    })
}

/// The command that formats its input as the file at `path`, by the settings in or above that file's folder.
pub fn formatter_for(root: &Path, path: &str) -> Option<String> {
    let fitting = || {
        FORMATTERS
            .iter()
            .filter(|one| one.extensions.contains(&extension(path)))
    };
    // A workspace's root may hold what its members inherit, so each formatter looks in every folder.
    let formatter = fitting().find(|one| {
        let mut folders = Path::new(path).ancestors().skip(1);
        folders.any(|folder| is_shown(&root.join(folder), one.signs))
    })?;
    Some(
        formatter
            .command
            .replace("{}", &shell_word(&format!("./{path}"))),
    )
}

/// The commands of the linters and type checkers that the project's root has settings for.
pub fn configured_checkers(root: &Path) -> Vec<&'static str> {
    let configured = CHECKERS.iter().filter(|(signs, _)| is_shown(root, signs));
    configured.map(|(_, command)| *command).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tools_with_settings_count() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("api")).unwrap();
        std::fs::write(root.path().join("pyproject.toml"), "[tool.mypy]\n").unwrap();
        std::fs::write(root.path().join("api/ruff.toml"), "").unwrap();
        assert_eq!(formatter_for(root.path(), "a.py"), None);
        assert_eq!(
            formatter_for(root.path(), "api/x/a b.py").unwrap(),
            "ruff format -q --no-cache --stdin-filename './api/x/a b.py'"
        );
        assert_eq!(configured_checkers(root.path()), ["mypy ."]);
    }
}
