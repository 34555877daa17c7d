//! One row for each language: its manifests, commands, caches, litter and test settings.

use crate::layout::user_cache;
use std::path::{Path, PathBuf};

/// File names, in which `*` stands for any text.
type Names = &'static [&'static str];

/// What is known of one language's tools.
#[non_exhaustive]
pub struct Toolchain {
    pub(super) language: &'static str,
    pub(super) manifests: Names,
    /// The first whose marker is there counts.
    pub(super) recipes: &'static [Recipe],
    pub(super) build_caches: Names,
    pub(super) litter: Names,
    pub(super) test_settings: Names,
    pub package_caches: &'static [PackageCache],
    /// Variables that keep its tools inside the worktree.
    pub variables: &'static [(&'static str, &'static str)],
}

/// The commands for a project that has one of the marker files.
pub(super) struct Recipe {
    pub(super) markers: Names,
    pub(super) setup: Setup,
    pub(super) test: &'static str,
}

/// How a project's dependencies are installed.
pub(super) enum Setup {
    Nothing,
    Command(&'static str),
    /// With pip, from whichever lists the project has.
    Virtualenv,
}

/// A folder of downloads that sandboxed commands may write to. Never a tool's programs or settings, which run later,
/// outside any sandbox.
#[non_exhaustive]
pub struct PackageCache {
    /// Variables that move it, each with its place below that one's value. The first that is set counts.
    moved_by: &'static [(&'static str, &'static str)],
    /// From the home folder after `~/`, and otherwise from the user's cache folder. `{uid}` is the user's number.
    default: &'static str,
    /// The manifests whose tools use it.
    pub created_for: Names,
}

impl PackageCache {
    pub fn folder(&self, home: &Path) -> PathBuf {
        for (variable, below) in self.moved_by {
            if let Some(value) = std::env::var_os(variable) {
                return Path::new(&value).iter().chain(Path::new(below)).collect();
            }
        }
        let default = self.default.replace("{uid}", &rustix::process::geteuid().as_raw().to_string());
        match default.strip_prefix("~/") {
            Some(below) => home.join(below),
            None => user_cache().unwrap_or_default().join(default),
        }
    }
}

const fn recipe(markers: Names, setup: Setup, test: &'static str) -> Recipe {
    Recipe { markers, setup, test }
}

const fn cache(default: &'static str, moved_by: &'static [(&str, &str)], created_for: Names) -> PackageCache {
    PackageCache { moved_by, default, created_for }
}

const EMPTY: Toolchain = Toolchain {
    language: "",
    manifests: &[],
    recipes: &[],
    build_caches: &[],
    litter: &[],
    test_settings: &[],
    package_caches: &[],
    variables: &[],
};
const GRADLE_PROJECT: Names =
    &["gradlew", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
const PYTHON_PROJECT: Names = &["pyproject.toml", "setup.py", "requirements.txt"];

/// In the order in which a project's language is guessed.
pub const TOOLCHAINS: &[Toolchain] = &[
    Toolchain {
        language: "Rust",
        manifests: &["Cargo.toml"],
        recipes: &[recipe(&["Cargo.toml"], Setup::Nothing, "cargo test")],
        build_caches: &["target"],
        test_settings: &["nextest.toml", "clippy.toml", ".clippy.toml"],
        package_caches: &[
            cache("~/.cargo/registry", &[("CARGO_HOME", "registry")], &["Cargo.toml"]),
            cache("~/.cargo/git", &[("CARGO_HOME", "git")], &["Cargo.toml"]),
            cache("~/.cargo/.package-cache", &[("CARGO_HOME", ".package-cache")], &[]),
            cache("~/.cargo/.package-cache-mutate", &[("CARGO_HOME", ".package-cache-mutate")], &[]),
        ],
        ..EMPTY
    },
    Toolchain {
        language: "Go",
        manifests: &["go.mod", "go.sum"],
        recipes: &[recipe(&["go.mod"], Setup::Nothing, "go test ./...")],
        test_settings: &[".golangci*"],
        package_caches: &[
            cache("go-build", &[("GOCACHE", "")], &["go.mod"]),
            cache("~/go/pkg", &[("GOMODCACHE", ""), ("GOPATH", "pkg")], &["go.mod"]),
        ],
        ..EMPTY
    },
    Toolchain {
        language: "JavaScript",
        manifests: &["package.json", "package-lock.json", "pnpm-lock.yaml"],
        recipes: &[
            recipe(&["pnpm-lock.yaml"], Setup::Command("pnpm install --frozen-lockfile"), "pnpm test"),
            recipe(&["yarn.lock"], Setup::Command("yarn install --frozen-lockfile"), "yarn test"),
            recipe(&["package-lock.json"], Setup::Command("npm ci"), "npm test"),
            recipe(&["package.json"], Setup::Command("npm install --no-package-lock"), "npm test"),
        ],
        build_caches: &["node_modules"],
        litter: &["node_modules"],
        test_settings: &[
            "package.json",
            "jest.config*",
            "vitest.config*",
            ".mocharc*",
            "jest.setup*",
            ".eslintrc*",
            ".eslintignore",
            "eslint.config*",
            "tsconfig*.json",
        ],
        package_caches: &[
            cache("~/.npm", &[("npm_config_cache", "")], &["package.json"]),
            cache("node-gyp", &[], &[]),
            cache("yarn", &[], &["yarn.lock"]),
            cache("~/.yarn/berry", &[], &[".yarnrc.yml"]),
            cache("pnpm", &[], &["pnpm-lock.yaml"]),
            cache("~/.local/share/pnpm/store", &[], &["pnpm-lock.yaml"]),
            cache("~/.local/share/pnpm/.tools", &[], &["pnpm-lock.yaml"]),
            cache("~/.local/state/pnpm", &[], &["pnpm-lock.yaml"]),
            // pnpm 12 ignores `TMPDIR` for its locks.
            cache("/tmp/pnpm-store-operation-locks-{uid}", &[], &["pnpm-lock.yaml"]),
            cache("/tmp/pnpm-dir-locks-{uid}", &[], &["pnpm-lock.yaml"]),
            cache("node/corepack", &[("COREPACK_HOME", "")], &["pnpm-lock.yaml", "yarn.lock"]),
            cache("~/.bun/install/cache", &[], &["bun.lock"]),
        ],
        variables: &[],
    },
    Toolchain {
        language: "Python",
        manifests: &["pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements*.txt"],
        recipes: &[
            recipe(&["uv.lock"], Setup::Command("uv sync --frozen"), "uv run --frozen pytest -q"),
            recipe(&["poetry.lock"], Setup::Command("poetry install"), "poetry run pytest -q"),
            recipe(PYTHON_PROJECT, Setup::Virtualenv, ".venv/bin/python -m pytest -q"),
        ],
        build_caches: &[".venv"],
        litter: &[".venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"],
        test_settings: &[
            "pytest.ini",
            "tox.ini",
            "setup.cfg",
            "pyproject.toml",
            "sitecustomize.py",
            "ruff.toml",
            ".ruff.toml",
            ".flake8",
            "mypy.ini",
            ".pylintrc",
            ".coveragerc",
        ],
        package_caches: &[
            cache("pip", &[("PIP_CACHE_DIR", "")], PYTHON_PROJECT),
            cache("uv", &[("UV_CACHE_DIR", "")], PYTHON_PROJECT),
            cache("pypoetry", &[("POETRY_CACHE_DIR", "")], &["poetry.lock"]),
            cache("~/.local/share/virtualenv", &[], &["poetry.lock", "tox.ini"]),
            cache("virtualenv", &[], &["poetry.lock", "tox.ini"]),
            cache("pre-commit", &[("PRE_COMMIT_HOME", "")], &[".pre-commit-config.yaml"]),
        ],
        variables: &[
            // Bytecode is matched by size and whole seconds, so a quick edit could be tested in its old form.
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("POETRY_VIRTUALENVS_IN_PROJECT", "true"),
        ],
    },
    Toolchain {
        language: "Java",
        manifests: &["pom.xml", "build.gradle", "build.gradle.kts"],
        recipes: &[
            recipe(&["mvnw"], Setup::Nothing, "./mvnw -q test"),
            recipe(&["pom.xml"], Setup::Nothing, "mvn -q test"),
            recipe(&["gradlew"], Setup::Nothing, "./gradlew test"),
            recipe(GRADLE_PROJECT, Setup::Nothing, "gradle test"),
        ],
        build_caches: &[".gradle"],
        litter: &[".gradle"],
        package_caches: &[
            cache("~/.m2/repository", &[], &["pom.xml"]),
            cache("~/.m2/wrapper", &[("MAVEN_USER_HOME", "wrapper")], &["mvnw"]),
            cache("~/.gradle/caches", &[("GRADLE_USER_HOME", "caches")], GRADLE_PROJECT),
            cache("~/.gradle/wrapper", &[("GRADLE_USER_HOME", "wrapper")], GRADLE_PROJECT),
            cache("~/.gradle/native", &[("GRADLE_USER_HOME", "native")], GRADLE_PROJECT),
            cache("~/.gradle/daemon", &[("GRADLE_USER_HOME", "daemon")], GRADLE_PROJECT),
            cache("~/.gradle/workers", &[("GRADLE_USER_HOME", "workers")], GRADLE_PROJECT),
            cache("~/.gradle/jdks", &[("GRADLE_USER_HOME", "jdks")], GRADLE_PROJECT),
            cache("~/.gradle/notifications", &[("GRADLE_USER_HOME", "notifications")], GRADLE_PROJECT),
            cache("~/.gradle/.tmp", &[("GRADLE_USER_HOME", ".tmp")], GRADLE_PROJECT),
        ],
        ..EMPTY
    },
    Toolchain {
        language: "Ruby",
        manifests: &["Gemfile"],
        recipes: &[recipe(&["Gemfile"], Setup::Command("bundle install"), "bundle exec rake test")],
        ..EMPTY
    },
    Toolchain { language: "PHP", manifests: &["composer.json"], test_settings: &["phpunit.xml*"], ..EMPTY },
    Toolchain { language: "Elixir", manifests: &["mix.exs"], ..EMPTY },
    Toolchain {
        language: "C or C++",
        recipes: &[recipe(
            &["CMakeLists.txt"],
            Setup::Nothing,
            "cmake -B build && cmake --build build && ctest --test-dir build",
        )],
        package_caches: &[cache("ccache", &[], &[])],
        ..EMPTY
    },
    Toolchain {
        language: "Make",
        recipes: &[recipe(&["Makefile"], Setup::Nothing, "make test")],
        test_settings: &["Makefile"],
        ..EMPTY
    },
];
