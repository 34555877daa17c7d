//! JavaScript and TypeScript.

use crate::language::{BRACED, Language, Methods, Parameters, import_words, lists};
use crate::toolchain::{Setup, Toolchain, cache, programs, recipe, settings};

pub(super) const TOOLCHAIN: Toolchain = Toolchain {
    name: "JavaScript",
    languages: &[JAVASCRIPT, TYPESCRIPT, TSX],
    test_files: &[
        "*.test.*",
        "*.spec.*",
        "*-test.*",
        "test-*.js",
        "test.js",
        "*.snap",
    ],
    test_folders: &["test", "__tests__", "__snapshots__", "__mocks__"],
    manifests: &["package.json", "package-lock.json", "pnpm-lock.yaml"],
    recipes: &[
        recipe(
            &["pnpm-lock.yaml"],
            Setup::Command("pnpm install --frozen-lockfile"),
            "pnpm test",
        ),
        recipe(
            &["yarn.lock"],
            Setup::Command("yarn install --frozen-lockfile"),
            "yarn test",
        ),
        recipe(&["package-lock.json"], Setup::Command("npm ci"), "npm test"),
        recipe(
            &["package.json"],
            Setup::Command("npm install --no-package-lock"),
            "npm test",
        ),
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
    kept: &[
        cache(".npm", &[("npm_config_cache", "")]),
        cache(".cache/node", &[]),
        cache(".cache/yarn", &[]),
        cache(".yarn/berry", &[]),
        cache(".cache/pnpm", &[]),
        cache(".local/share/pnpm", &[("PNPM_HOME", "")]),
        cache(".bun/install/cache", &[]),
        programs(".cache/ms-playwright", &[("PLAYWRIGHT_BROWSERS_PATH", "")]),
        programs(".volta", &[("VOLTA_HOME", "")]),
        settings(".npmrc", &[]),
        settings(".yarnrc", &[]),
        settings(".yarnrc.yml", &[]),
        settings(".config/pnpm", &[]),
    ],
    offline: &[],
    search_paths: &["NODE_PATH", "NODE_EXTRA_CA_CERTS"],
    dependencies: &["node_modules", ".yarn", ".pnp.*"],
    variables: &[],
};

const JAVASCRIPT: Language = Language {
    tag: "javascript",
    family: "javascript",
    extensions: &["js", "jsx", "mjs", "cjs"],
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    methods: Methods::NeedClass,
    runs_top_level: true,
    hollow_body: Some("{}"),
    imported_name,
    may_provide: |name| lists(SCRIPT_GLOBALS, name) || !name.starts_with(char::is_lowercase),
    catches_everything: true,
    annotations: &[
        "type_annotation",
        "type_arguments",
        "type_parameters",
        "accessibility_modifier",
        "override_modifier",
    ],
    any_type: Some("any"),
    directives: &[
        "eslint-disable",
        "oxlint-disable",
        "biome-ignore",
        "tslint:disable",
        "deno-lint-ignore",
        "@ts-ignore",
        "@ts-expect-error",
        "@ts-nocheck",
        "prettier-ignore",
        "istanbul ignore",
        "c8 ignore",
    ],
    failure: r#"if (Date.now()) throw new Error("planted\x20failure");"#,
    // Inside a string it passes any type checker, and needs no import in either kind of module.
    mark: Some(|folder, number| {
        format!(
            r#"Function("folder", "process.getBuiltinModule('fs').writeFileSync(folder + '/{number}', '{number} ')")({folder});"#
        )
    }),
    ..BRACED
};

const TYPESCRIPT: Language = Language {
    tag: "typescript",
    parameters: Parameters {
        before_type: Some(": "),
        ..BRACED.parameters
    },
    extensions: &["ts", "mts", "cts"],
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    ..JAVASCRIPT
};

const TSX: Language = Language {
    tag: "tsx",
    extensions: &["tsx"],
    grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    ..TYPESCRIPT
};

/// Those with a capital letter are too many to list, and are all taken to exist.
const SCRIPT_GLOBALS: &str = "arguments atob btoa clearImmediate clearInterval clearTimeout console crypto decodeURI \
    decodeURIComponent document encodeURI encodeURIComponent escape eval exports fetch global globalThis history \
    isFinite isNaN localStorage location module navigator parseFloat parseInt performance process queueMicrotask \
    requestAnimationFrame require self sessionStorage setImmediate setInterval setTimeout structuredClone undefined \
    unescape window";

fn imported_name(entry: &str) -> Option<&str> {
    let bound = entry
        .split_once(" from ")
        .or(entry.split_once('='))
        .map_or(entry, |(bound, _)| bound);
    import_words(bound).next_back()
}
