//! From source text to a typed program, with every mistake reported at once.

mod declarations;
mod diagnostics;
mod lexer;
mod parser;
mod policy;
mod prompt;
mod values;

use crate::program::{Listed, Program};
use diagnostics::Diagnostics;
use values::Checker;

/// A program, and the warnings that compiling it gave.
#[derive(Debug)]
pub struct Compiled {
    pub program: Program,
    /// One for each construct that is accepted and has no effect here.
    pub warnings: Vec<String>,
}

/// Compiles a file over the built-in declarations. The error holds every diagnostic, ready to print.
pub fn compile(
    file: &str,
    source: &str,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<Compiled, String> {
    let built_in = extend(
        Program::default(),
        "built-in",
        include_str!("../builtin.marrow"),
        variable,
    )?;
    extend(built_in.program, file, source, variable)
}

fn extend(
    base: Program,
    file: &str,
    source: &str,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Result<Compiled, String> {
    let mut diagnostics = Diagnostics::default();
    let tokens = lexer::lex(source, &mut diagnostics);
    let declarations = parser::parse(&tokens, source, &mut diagnostics);
    let mut checker = Checker {
        diagnostics,
        variable,
        declarations: &declarations,
        base: &base,
    };
    let mut program = base.clone();
    let mut listed = std::collections::HashSet::new();
    for declaration in &declarations {
        let keyword = declaration.keyword;
        let name = &declaration.name;
        match keyword {
            "model" => replace(&mut program.models, checker.model(declaration), |model| {
                &model.label
            }),
            "router" => replace(
                &mut program.routers,
                checker.router(declaration),
                |router| &router.name,
            ),
            "prompt" => replace(
                &mut program.prompts,
                checker.prompt(declaration),
                |prompt| &prompt.name,
            ),
            _ => replace(
                &mut program.policies,
                checker.policy(declaration),
                |policy| &policy.name,
            ),
        }
        let key = format!("{keyword} {}", name.text);
        if !listed.insert(key.clone()) {
            checker.diagnostics.error(
                &name.span,
                format!("`{key}` is declared twice; rename or remove one"),
            );
        }
        let text = source[declaration.span.clone()].to_owned();
        replace(
            &mut program.listing,
            Listed {
                key,
                file: file.into(),
                text,
            },
            |listed| &listed.key,
        );
    }
    let warnings = checker.diagnostics.render(file, source)?;
    Ok(Compiled { program, warnings })
}

fn replace<T>(items: &mut Vec<T>, item: T, name: impl Fn(&T) -> &String) {
    items.retain(|other| name(other) != name(&item));
    items.push(item);
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    fn compiled(source: &str) -> Result<Compiled, String> {
        compile("a.marrow", source, &|name| {
            (name == "HOST").then(|| "box:81".into())
        })
    }

    #[test]
    fn the_built_in_file_has_nothing_to_warn_of() {
        assert_eq!(
            compiled(include_str!("../builtin.marrow"))
                .unwrap()
                .warnings,
            [""; 0]
        );
    }

    #[test]
    fn every_mistake_is_pointed_at() {
        let errors = compiled(
            "modle A { }\nprompt p(text: strng) {\n  model: TinyClasifier\n  timeout: :\n  template: \"{{txet}}\"\n}",
        )
        .unwrap_err();
        let heads: Vec<_> = errors
            .lines()
            .filter(|line| line.starts_with("a.marrow"))
            .collect();
        assert_eq!(
            heads,
            [
                "a.marrow:1:1: error: expected model, router, prompt or policy; did you mean `model`?",
                "a.marrow:2:16: error: expected one of string, int, uint, float, bool, json, tool_calls; did you mean `string`?",
                "a.marrow:3:10: error: no model is named `TinyClasifier`; did you mean `TinyClassifier`?",
                "a.marrow:4:12: error: expected a value",
                "a.marrow:5:13: error: the prompt has no parameter `txet`; did you mean `text`?",
            ]
        );
        assert!(errors.contains("  model: TinyClasifier\n") && errors.contains("^^^^^^^^^^^^^"));
    }

    #[test]
    fn variables_are_filled_in() {
        let program =
            compiled(r#"system S { Model M { Endpoint: "${HOST}" name: "${NOPE:-small}" } }"#)
                .unwrap()
                .program;
        let model = program.model("M").unwrap();
        assert_eq!(
            (model.endpoint.as_deref(), model.name.as_deref()),
            (Some("http://box:81/v1"), Some("small"))
        );
    }

    #[test]
    fn what_does_not_run_is_named() {
        let warnings = compiled("entity E { owns: [a: string] }\nmodel M { cost_class: tiny }")
            .unwrap()
            .warnings;
        assert!(
            warnings[0].contains("`entity`") && warnings[1].contains("`cost_class`"),
            "{warnings:?}"
        );
    }

    #[test]
    fn an_override_keeps_the_text_and_may_not_invent_parameters() {
        let program = compiled("prompt classify_task_type(user_message: string) { timeout: 3s }")
            .unwrap()
            .program;
        assert!(
            program
                .prompt("classify_task_type")
                .unwrap()
                .template
                .is_some()
        );
        assert!(
            compiled("prompt brainstorm(mood: string) { }")
                .unwrap_err()
                .contains("is never given `mood`")
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_file_compiles_or_is_pointed_at(at in 0..4000usize, cut in 0..40usize, junk in r#"[{}\[\]():,."$\\é\n0a<>/*-]{0,6}"#) {
            let mut source = include_str!("../builtin.marrow").to_owned();
            source.replace_range(at..at + cut, &junk);
            if let Err(errors) = compiled(&source) {
                prop_assert!(errors.starts_with("a.marrow:"));
            }
        }
    }
}
