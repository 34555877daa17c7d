//! The table. A language that has a grammar here has a file of its own.

mod c;
mod go;
mod java;
mod javascript;
mod python;
mod rust;

use crate::toolchain::{EMPTY, Setup, Toolchain, recipe};

/// In the order in which a project's language is guessed.
pub static TOOLCHAINS: &[Toolchain] = &[
    rust::TOOLCHAIN,
    go::TOOLCHAIN,
    javascript::TOOLCHAIN,
    python::TOOLCHAIN,
    java::TOOLCHAIN,
    Toolchain {
        name: "Ruby",
        test_files: &["*_spec.rb", "*_test.rb"],
        test_folders: &["spec"],
        manifests: &["Gemfile"],
        recipes: &[recipe(
            &["Gemfile"],
            Setup::Command("bundle install"),
            "bundle exec rake test",
        )],
        ..EMPTY
    },
    Toolchain {
        name: "PHP",
        test_files: &["*Test.php"],
        manifests: &["composer.json"],
        dependencies: &["vendor"],
        test_settings: &["phpunit.xml*"],
        ..EMPTY
    },
    Toolchain {
        name: "Elixir",
        manifests: &["mix.exs"],
        dependencies: &["deps"],
        ..EMPTY
    },
    c::TOOLCHAIN,
    Toolchain {
        name: "Make",
        recipes: &[recipe(&["Makefile"], Setup::Nothing, "make test")],
        test_settings: &["Makefile"],
        ..EMPTY
    },
];
