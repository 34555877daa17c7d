//! Rust.

use crate::language::{BRACED, Language, Parameters, home};
use crate::toolchain::{EMPTY, Setup, Toolchain, cache, programs, recipe, settings};

pub(super) const TOOLCHAIN: Toolchain = Toolchain {
    name: "Rust",
    languages: &[RUST],
    test_files: &["tests.rs", "*.snap"],
    test_folders: &["tests"],
    manifests: &["Cargo.toml"],
    recipes: &[recipe(&["Cargo.toml"], Setup::Nothing, "cargo test")],
    build_caches: &["target"],
    test_settings: &["nextest.toml", "clippy.toml", ".clippy.toml"],
    kept: &[
        cache(".cargo/registry", &[("CARGO_HOME", "registry")]),
        cache(".cargo/git", &[("CARGO_HOME", "git")]),
        settings(".cargo/config.toml", &[("CARGO_HOME", "config.toml")]),
        programs(".rustup", &[("RUSTUP_HOME", "")]),
    ],
    offline: &[("CARGO_NET_OFFLINE", "true")],
    ..EMPTY
};

const RUST: Language = Language {
    tag: "rust",
    family: "rust",
    extensions: &["rs"],
    grammar: || tree_sitter_rust::LANGUAGE.into(),
    needs_return: false,
    parameters: Parameters {
        before_type: Some(": "),
        needs_type: true,
        has_defaults: false,
        has_keywords: false,
        types: ["bool", "i64", "f64", "&str"],
        constants: ["true", "false", "None"],
    },
    hollow_body: Some("{ Default::default() }"),
    has_unnamed_imports: true,
    standard_import: |name, _| {
        home(RUST_NAMES, name).map(|module| format!("use {module}::{name};"))
    },
    directives: &["allow(", "expect(", "ignore]", "ignore =", "rustfmt::skip"],
    failure: r#"if true { panic!("planted\x20failure") }"#,
    mark: Some(mark),
    ..BRACED
};

const RUST_NAMES: &[(&str, &str)] = &[
    (
        "std::collections",
        "BTreeMap BTreeSet BinaryHeap HashMap HashSet VecDeque",
    ),
    ("std::cmp", "Reverse"),
    ("std::borrow", "Cow"),
];

/// Each test runs on a thread that has its name.
fn mark(folder: &str, number: usize) -> String {
    let thread = "::std::thread::current()";
    format!(
        r#"let _ = ::std::fs::write(::std::format!("{{}}/{number}-{{}}-{{:?}}", {folder}, ::std::process::id(), {thread}.id()), ::std::format!("{number} {{}}", {thread}.name().unwrap_or("")));"#
    )
}
