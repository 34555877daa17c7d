//! Go.

use crate::language::{BRACED, ImportList, Language, Methods, Parameters, import_words};
use crate::toolchain::{EMPTY, Setup, Toolchain, cache, recipe, settings};

pub(super) const TOOLCHAIN: Toolchain = Toolchain {
    name: "Go",
    languages: &[GO],
    test_files: &["*_test.go", "*.golden"],
    test_folders: &["testdata"],
    manifests: &["go.mod", "go.sum"],
    recipes: &[recipe(&["go.mod"], Setup::Nothing, "go test ./...")],
    test_settings: &[".golangci*"],
    kept: &[
        cache(".cache/go-build", &[("GOCACHE", "")]),
        cache("go/pkg/mod", &[("GOMODCACHE", ""), ("GOPATH", "pkg/mod")]),
        settings(".config/go/env", &[("GOENV", "")]),
    ],
    search_paths: &["GOROOT"],
    ..EMPTY
};

const GO: Language = Language {
    tag: "go",
    family: "go",
    extensions: &["go"],
    grammar: || tree_sitter_go::LANGUAGE.into(),
    methods: Methods::NameReceiver,
    parameters: Parameters {
        before_type: Some(" "),
        needs_type: true,
        has_defaults: false,
        has_keywords: false,
        types: ["bool", "int", "float64", "string"],
        constants: ["true", "false", "nil"],
    },
    import_list: ImportList::AfterKeyword,
    imported_name,
    standard_import,
    directives: &[
        "nolint",
        "lint:ignore",
        "lint:file-ignore",
        "#nosec",
        "go:build ignore",
        "revive:disable",
    ],
    failure: r#"if true { panic("planted\x20failure") };"#,
    mark: Some(|folder, number| {
        format!(r#"_ = smallcodeos.WriteFile({folder}+"/{number}", []byte("{number} "), 0o600);"#)
    }),
    mark_import: "\nimport smallcodeos \"os\"\n",
    ..BRACED
};

const GO_PACKAGES: &str = "bufio bytes context encoding/hex encoding/json errors fmt io maps math math/bits os \
    path/filepath reflect regexp slices sort strconv strings sync time unicode unicode/utf8";

fn imported_name(entry: &str) -> Option<&str> {
    let has_alias = !entry.starts_with('"');
    if has_alias {
        import_words(entry).next()
    } else {
        import_words(entry).next_back()
    }
}

fn standard_import(name: &str, is_qualifier: bool) -> Option<String> {
    let package = GO_PACKAGES
        .split(' ')
        .find(|package| package.rsplit('/').next() == Some(name))?;
    is_qualifier.then(|| format!("import \"{package}\""))
}
