//! Java.

use crate::language::{BRACED, Language, Methods, home};
use crate::toolchain::{EMPTY, Names, Setup, Toolchain, cache, recipe};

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
};

const JAVA: Language = Language {
    tag: "java",
    family: "java",
    extensions: &["java"],
    grammar: || tree_sitter_java::LANGUAGE.into(),
    methods: Methods::AreAllFunctions,
    standard_import: |name, _| home(JAVA_NAMES, name).map(|package| format!("import {package}.{name};")),
    asserts_message_first: true,
    directives: &["SuppressWarnings", "SuppressFBWarnings", "NOPMD", "NOSONAR", "CHECKSTYLE", "@Disabled", "@Ignore"],
    failure: r#"if (true) throw new Error("planted\040failure");"#,
    has_overloads: true,
    ..BRACED
};

const GRADLE_PROJECT: Names =
    &["gradlew", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
const JAVA_NAMES: &[(&str, &str)] = &[
    (
        "java.util",
        "ArrayDeque ArrayList Arrays Collections HashMap HashSet LinkedHashMap List Map Objects Optional Set",
    ),
    ("java.util.stream", "Collectors IntStream"),
];
