//! Python.

use crate::language::{
    BRACED, Blocks, ImportList, Language, Methods, Parameters, home, import_words, lists,
};
use crate::toolchain::{Names, Setup, Toolchain, cache, programs, recipe, settings};

pub(super) const TOOLCHAIN: Toolchain = Toolchain {
    name: "Python",
    languages: &[PYTHON],
    test_files: &["test_*", "*_test.py", "tests.py", "conftest.py"],
    test_folders: &["tests"],
    manifests: &[
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "Pipfile",
        "requirements*.txt",
    ],
    recipes: &[
        recipe(
            &["uv.lock"],
            Setup::Command("uv sync --frozen"),
            "uv run --frozen pytest -q",
        ),
        recipe(
            &["poetry.lock"],
            Setup::Command("poetry install"),
            "poetry run pytest -q",
        ),
        recipe(
            PYTHON_PROJECT,
            Setup::Virtualenv,
            ".venv/bin/python -m pytest -q",
        ),
    ],
    build_caches: &[".venv"],
    litter: &[
        ".venv",
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
    ],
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
    kept: &[
        cache(".cache/pip", &[("PIP_CACHE_DIR", "")]),
        cache(".cache/uv", &[("UV_CACHE_DIR", "")]),
        cache(".cache/pypoetry", &[("POETRY_CACHE_DIR", "")]),
        cache(".cache/pre-commit", &[("PRE_COMMIT_HOME", "")]),
        programs(".local/lib", &[("PYTHONUSERBASE", "lib")]),
        programs(".local/share/uv/python", &[("UV_PYTHON_INSTALL_DIR", "")]),
        programs(".local/share/virtualenvs", &[("WORKON_HOME", "")]),
        programs(".pyenv", &[("PYENV_ROOT", "")]),
        settings(".config/pip/pip.conf", &[("PIP_CONFIG_FILE", "")]),
        settings(".pip/pip.conf", &[]),
        settings(".config/uv/uv.toml", &[]),
        settings(".config/pypoetry/config.toml", &[]),
    ],
    offline: &[("UV_OFFLINE", "1")],
    search_paths: &[
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "PYTHONPATH",
        "PIP_CERT",
        "PIP_FIND_LINKS",
        "REQUESTS_CA_BUNDLE",
    ],
    dependencies: &["*.egg-info"],
    variables: &[
        // Bytecode is matched by size and whole seconds, so a quick edit could be tested in its old form.
        ("PYTHONDONTWRITEBYTECODE", "1"),
    ],
};

const PYTHON: Language = Language {
    tag: "python",
    family: "python",
    extensions: &["py", "pyi"],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    blocks: Blocks::Indentation,
    methods: Methods::NameReceiver,
    gap: "\n\n\n",
    runs_top_level: true,
    hollow_body: Some("return None"),
    import_list: ImportList::AfterKeyword,
    imported_name,
    binds_every_name: true,
    standard_import,
    may_provide,
    traces_outermost_first: true,
    annotations: &["type"],
    any_type: Some("Any"),
    directives: &[
        "noqa",
        "type: ignore",
        "type:ignore",
        "pyright:",
        "mypy:",
        "pylint:",
        "ruff:",
        "ty: ignore",
        "nosec",
        "pragma: no",
        "fmt: off",
        "fmt: skip",
        "isort:",
        "no_type_check",
    ],
    failure: r#"raise RuntimeError("planted\x20failure")"#,
    mark: Some(mark),
    not: "not ",
    has_exact_grammar: true,
    parameters: Parameters {
        before_type: Some(": "),
        has_keywords: true,
        types: ["bool", "int", "float", "str"],
        constants: ["True", "False", "None"],
        ..BRACED.parameters
    },
    ..BRACED
};

const PYTHON_PROJECT: Names = &["pyproject.toml", "setup.py", "requirements.txt"];
const PYTHON_BUILTINS: &str = "abs aiter all anext any ascii bin bool breakpoint bytearray bytes callable chr \
    classmethod compile complex delattr dict dir divmod enumerate eval exec exit filter float format frozenset getattr \
    globals hasattr hash help hex id input int isinstance issubclass iter len list locals map max memoryview min next \
    object oct open ord pow print property quit range repr reversed round set setattr slice sorted staticmethod str sum \
    super tuple type vars zip Ellipsis NotImplemented BaseException BaseExceptionGroup Exception ExceptionGroup \
    GeneratorExit KeyboardInterrupt StopAsyncIteration StopIteration SystemExit";
const PYTHON_MODULES: &str = "abc argparse ast asyncio base64 bisect collections contextlib copy csv dataclasses \
    datetime decimal enum fractions functools glob hashlib heapq inspect io itertools json logging math operator os \
    pathlib pickle random re shutil statistics string struct subprocess sys tempfile textwrap threading time typing \
    unicodedata uuid warnings";
/// Each module, with those of its names that mean nothing else.
const PYTHON_NAMES: &[(&str, &str)] = &[
    (
        "collections",
        "ChainMap Counter OrderedDict defaultdict deque namedtuple",
    ),
    ("functools", "cmp_to_key lru_cache partial reduce wraps"),
    (
        "heapq",
        "heapify heappop heappush heapreplace nlargest nsmallest",
    ),
    (
        "itertools",
        "accumulate chain combinations compress cycle dropwhile filterfalse groupby islice permutations",
    ),
    (
        "itertools",
        "product repeat starmap takewhile tee zip_longest",
    ),
    ("math", "ceil floor gcd isqrt sqrt"),
    ("operator", "attrgetter itemgetter methodcaller"),
    ("pathlib", "Path"),
    (
        "typing",
        "Any Callable Dict Iterable Iterator List Optional Sequence Set Tuple Union",
    ),
];

fn imported_name(entry: &str) -> Option<&str> {
    if entry.contains(" as ") {
        import_words(entry).next_back()
    } else {
        import_words(entry).next()
    }
}

fn standard_import(name: &str, is_qualifier: bool) -> Option<String> {
    if is_qualifier && lists(PYTHON_MODULES, name) {
        return Some(format!("import {name}"));
    }
    home(PYTHON_NAMES, name).map(|module| format!("from {module} import {name}"))
}

fn may_provide(name: &str) -> bool {
    lists(PYTHON_BUILTINS, name)
        || ["Error", "Warning", "__"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// It writes once for each test, since the line may be in a hot loop.
fn mark(folder: &str, number: usize) -> String {
    let write = format!(
        r#"__import__("pathlib").Path({folder}, "%d-%d" % (os.getpid(), len(seen))).write_bytes(mark)"#
    );
    let test = r#"__import__("os").environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]"#;
    format!(
        r#"(lambda os, seen, mark: mark in seen or seen.add(mark) or {write})(__import__("os"), __import__("sys").__dict__.setdefault("smallcode_marks", {{b""}}), ("{number} " + {test}).encode())"#
    )
}
