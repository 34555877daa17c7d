//! A project's language, and the commands that set it up and test it, judged by the files at its root.

use std::path::Path;

#[derive(Debug, PartialEq)]
pub(crate) struct Toolchain {
    pub(crate) language: &'static str,
    pub(crate) setup: Option<String>,
    pub(crate) test: String,
}

pub(crate) fn toolchain(root: &Path) -> Option<Toolchain> {
    let has = |name: &str| root.join(name).exists();
    let (language, setup, test) = if has("Cargo.toml") {
        ("Rust", None, "cargo test")
    } else if has("go.mod") {
        ("Go", None, "go test ./...")
    } else if has("pnpm-lock.yaml") {
        ("JavaScript", Some("pnpm install --frozen-lockfile"), "pnpm test")
    } else if has("yarn.lock") {
        ("JavaScript", Some("yarn install --frozen-lockfile"), "yarn test")
    } else if has("package.json") {
        (
            "JavaScript",
            Some(if has("package-lock.json") { "npm ci" } else { "npm install --no-package-lock" }),
            "npm test",
        )
    } else if has("uv.lock") {
        ("Python", Some("uv sync --frozen"), "uv run --frozen pytest -q")
    } else if ["pyproject.toml", "setup.py", "requirements.txt"].into_iter().any(has) {
        let package = if has("pyproject.toml") || has("setup.py") { " -e ." } else { "" };
        let lists =
            ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"].into_iter().filter(|list| has(list));
        let lists: String = lists.map(|list| format!(" -r {list}")).collect();
        let setup = format!("python3 -m venv .venv && .venv/bin/pip install -q pytest{package}{lists}");
        return Some(Toolchain {
            language: "Python",
            setup: Some(setup),
            test: ".venv/bin/python -m pytest -q".into(),
        });
    } else if has("pom.xml") {
        ("Java", None, "mvn -q test")
    } else if has("gradlew") {
        ("Java", None, "./gradlew test")
    } else if has("Gemfile") {
        ("Ruby", Some("bundle install"), "bundle exec rake test")
    } else if has("CMakeLists.txt") {
        ("C or C++", None, "cmake -B build && cmake --build build && ctest --test-dir build")
    } else if has("Makefile") {
        ("Make", None, "make test")
    } else {
        return None;
    };
    Some(Toolchain { language, setup: setup.map(Into::into), test: test.into() })
}
