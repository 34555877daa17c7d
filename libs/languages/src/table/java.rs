//! Java.

use crate::language::{BRACED, Language, Methods, home};
use crate::toolchain::{EMPTY, Names, Setup, Toolchain, cache, programs, recipe, settings};

pub(super) const TOOLCHAIN: Toolchain = Toolchain {
    name: "Java",
    languages: &[JAVA],
    test_files: &["*Test.java", "*Tests.java", "*TestCase.java"],
    test_folders: &["test"],
    manifests: &["pom.xml", "build.gradle", "build.gradle.kts"],
    recipes: &[
        recipe(&["mvnw"], Setup::Nothing, "./mvnw -q test"),
        recipe(&["pom.xml"], Setup::Nothing, "mvn -q test"),
        recipe(&["gradlew"], Setup::Nothing, "./gradlew test"),
        recipe(GRADLE_PROJECT, Setup::Nothing, "gradle test"),
    ],
    build_caches: &[".gradle"],
    litter: &[".gradle"],
    kept: &[
        cache(".m2/repository", &[]),
        cache(".m2/wrapper", &[("MAVEN_USER_HOME", "wrapper")]),
        settings(".m2/settings.xml", &[]),
        settings(".m2/toolchains.xml", &[]),
        cache(".gradle/caches", &[("GRADLE_USER_HOME", "caches")]),
        cache(".gradle/wrapper", &[("GRADLE_USER_HOME", "wrapper")]),
        cache(".gradle/jdks", &[("GRADLE_USER_HOME", "jdks")]),
        settings(
            ".gradle/gradle.properties",
            &[("GRADLE_USER_HOME", "gradle.properties")],
        ),
        settings(
            ".gradle/init.gradle",
            &[("GRADLE_USER_HOME", "init.gradle")],
        ),
        settings(".gradle/init.d", &[("GRADLE_USER_HOME", "init.d")]),
        programs(".sdkman/candidates", &[("SDKMAN_CANDIDATES_DIR", "")]),
    ],
    search_paths: &["JAVA_HOME", "CLASSPATH", "ANDROID_HOME"],
    ..EMPTY
};

const JAVA: Language = Language {
    tag: "java",
    family: "java",
    extensions: &["java"],
    grammar: || tree_sitter_java::LANGUAGE.into(),
    methods: Methods::AreAllFunctions,
    standard_import: |name, _| {
        home(JAVA_NAMES, name).map(|package| format!("import {package}.{name};"))
    },
    asserts_message_first: true,
    directives: &[
        "SuppressWarnings",
        "SuppressFBWarnings",
        "NOPMD",
        "NOSONAR",
        "CHECKSTYLE",
        "@Disabled",
        "@Ignore",
    ],
    failure: r#"if (true) throw new Error("planted\040failure");"#,
    has_overloads: true,
    ..BRACED
};

const GRADLE_PROJECT: Names = &[
    "gradlew",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
];
const JAVA_NAMES: &[(&str, &str)] = &[
    (
        "java.util",
        "ArrayDeque ArrayList Arrays Collections HashMap HashSet LinkedHashMap List Map Objects Optional Set",
    ),
    ("java.util.stream", "Collectors IntStream"),
];
