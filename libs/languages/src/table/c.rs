//! C and C++.

use crate::language::{BRACED, Language};
use crate::toolchain::{EMPTY, Setup, Toolchain, recipe};

pub(super) const TOOLCHAIN: Toolchain = Toolchain {
    name: "C or C++",
    languages: &[C, CPP],
    test_files: &["*_test.*", "*_unittest.*"],
    test_folders: &[],
    recipes: &[recipe(
        &["CMakeLists.txt"],
        Setup::Nothing,
        "cmake -B build && cmake --build build && ctest --test-dir build",
    )],
    search_paths: &[
        "CPATH",
        "LIBRARY_PATH",
        "PKG_CONFIG_PATH",
        "CMAKE_PREFIX_PATH",
    ],
    ..EMPTY
};

const C: Language = Language {
    tag: "c",
    family: "c",
    extensions: &["c"],
    grammar: || tree_sitter_c::LANGUAGE.into(),
    imported_name: |entry| entry.split_whitespace().next_back(),
    has_unnamed_imports: true,
    directives: &["NOLINT", "cppcheck-suppress", "clang-format off"],
    failure: r#"{ __builtin_puts("planted\040failure"); __builtin_exit(1); }"#,
    ..BRACED
};

const CPP: Language = Language {
    tag: "cpp",
    has_overloads: true,
    extensions: &["h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"],
    grammar: || tree_sitter_cpp::LANGUAGE.into(),
    ..C
};
