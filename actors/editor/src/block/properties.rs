//! After any block, each definition that it did not name is there, byte for byte.

use super::BlockEdit;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// Definitions that share names, in one language.
struct Specimen {
    path: &'static str,
    /// Each with the header of the type around it, if any. `§` is a number, by which a body is known.
    definitions: &'static [(&'static str, &'static str)],
    top: &'static str,
    /// What ends a type.
    close: &'static str,
    example: &'static str,
}

const SPECIMENS: &[Specimen] = &[
    Specimen {
        path: "a.py",
        top: "import sys\n",
        close: "",
        example: "count = 3\nprint(size(count))",
        definitions: &[
            ("", "count = int(sys.argv[§])"),
            ("", "def size(a):\n    return §"),
            ("", "@show.register(int)\ndef _(a):\n    return §"),
            ("", "@show.register(str)\ndef _(a):\n    return §"),
            (
                "class Box(Base):",
                "@property\ndef size(self):\n    return §",
            ),
            (
                "class Box(Base):",
                "@size.setter\ndef size(self, value):\n    self.n = §",
            ),
            ("class Bag:", "def size(self):\n    return §"),
        ],
    },
    Specimen {
        path: "a.js",
        top: "",
        close: "}",
        example: "console.log(size(2));",
        definitions: SCRIPT,
    },
    Specimen {
        path: "a.ts",
        top: "",
        close: "}",
        example: "console.log(size(2));",
        definitions: SCRIPT,
    },
    Specimen {
        path: "a.tsx",
        top: "",
        close: "}",
        example: "console.log(size(2));",
        definitions: SCRIPT,
    },
    Specimen {
        path: "a.rs",
        top: "use std::{fmt, io};\n",
        close: "}",
        example: "",
        definitions: &[
            ("", "#[cfg(unix)]\nfn size() -> u32 {\n    §\n}"),
            ("", "#[cfg(windows)]\nfn size() -> u32 {\n    §\n}"),
            ("impl E {", "pub fn size(&self) -> u32 {\n    §\n}"),
            (
                "impl From<io::Error> for E {",
                "fn from(_: io::Error) -> E {\n    E(§)\n}",
            ),
            (
                "impl From<fmt::Error> for E {",
                "fn from(_: fmt::Error) -> E {\n    E(§)\n}",
            ),
        ],
    },
    Specimen {
        path: "a.go",
        top: "package a\n",
        close: "",
        example: "",
        definitions: &[
            ("", "var _ Sizer = Box{§}"),
            ("", "var _ Sizer = Bag{§}"),
            ("", "func Size() int {\n\treturn §\n}"),
            ("", "func (b Box) Size() int {\n\treturn §\n}"),
            ("", "func (b *Bag) Size() int {\n\treturn §\n}"),
        ],
    },
    Specimen {
        path: "A.java",
        top: "",
        close: "}",
        example: "",
        definitions: &[
            ("class Box {", "Box(int a) {\n    n = §;\n}"),
            ("class Box {", "Box(long a) {\n    n = §;\n}"),
            ("class Box {", "int size(int a) {\n    return §;\n}"),
            ("class Box {", "int size(int[] a) {\n    return §;\n}"),
            ("class Box {", "int size(int a, int b) {\n    return §;\n}"),
            (
                "interface Bag {",
                "default int size(int a) {\n    return §;\n}",
            ),
            ("interface Bag {", "default int last() {\n    return §;\n}"),
        ],
    },
    Specimen {
        path: "a.c",
        top: "#include <stdio.h>\n",
        close: "",
        example: "",
        definitions: &[
            ("", "#define LIMIT §"),
            ("", "int size(int a)\n{\n    return §;\n}"),
            ("", "static int last(void)\n{\n    return §;\n}"),
        ],
    },
    Specimen {
        path: "a.cpp",
        top: "#include <string>\n",
        close: "};",
        example: "",
        definitions: &[
            ("", "int size(int a) {\n    return §;\n}"),
            ("", "int size(const char *a) {\n    return §;\n}"),
            ("struct Row {", "int size(int a) {\n    return §;\n}"),
            ("struct Row {", "int last() {\n    return §;\n}"),
            ("class Box {", "int size(long a) {\n    return §;\n}"),
        ],
    },
];
const SCRIPT: &[(&str, &str)] = &[
    ("", "export function size(a) {\n    return §;\n}"),
    (
        "class Box extends Base {",
        "get size() {\n    return this.n + §;\n}",
    ),
    (
        "class Box extends Base {",
        "set size(a) {\n    this.n = §;\n}",
    ),
    ("class Bag {", "size(a) {\n    return this.n + §;\n}"),
];

impl Specimen {
    fn definition(&self, at: usize, base: usize) -> String {
        let (owner, code) = self.definitions[at];
        let code = code.replace('§', &(base + at).to_string());
        if owner.is_empty() {
            code
        } else {
            format!("    {}", code.replace('\n', "\n    "))
        }
    }

    fn text(&self, chosen: &[usize], base: usize) -> String {
        let owner = |at: &usize| self.definitions[*at].0;
        let group = |group: &[usize]| {
            let code = group
                .iter()
                .map(|at| self.definition(*at, base))
                .collect::<Vec<_>>()
                .join("\n\n");
            match owner(&group[0]) {
                "" => format!("{code}\n\n"),
                owner => format!("{owner}\n{code}\n{}\n\n", self.close),
            }
        };
        chosen
            .chunk_by(|one, other| owner(one) == owner(other))
            .map(group)
            .collect()
    }
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_a_block_does_not_name_stays(language in 0..SPECIMENS.len(), in_file: u8, in_block: u8, was_shown: bool, has_example: bool) {
        let specimen = &SPECIMENS[language];
        let chosen = |bits: u8| (0..specimen.definitions.len()).filter(|at| bits & (1 << at) != 0).collect::<Vec<_>>();
        let (in_file, in_block) = (chosen(in_file), chosen(in_block));
        let file = format!("{}\n{}", specimen.top, specimen.text(&in_file, 100));
        let defines_function = in_block.iter().any(|at| *at > 0);
        let example = if has_example && defines_function && !in_block.contains(&0) { specimen.example } else { "" };
        let block = format!("{}{example}\n", specimen.text(&in_block, 700));
        prop_assume!(!in_file.is_empty() && !in_block.is_empty());

        let edit = BlockEdit { was_shown, ..BlockEdit::new(specimen.path, &file, "") };
        let Ok(edited) = edit.apply(&block) else { return Ok(()) };
        for at in in_file.iter().filter(|at| !in_block.contains(at)) {
            prop_assert!(edited.text.contains(&specimen.definition(*at, 100)), "{file}\n--- and\n{block}\n--- gave\n{}", edited.text);
        }
        for at in &in_block {
            prop_assert!(edited.text.contains(&(700 + at).to_string()) || *at == 0, "{file}\n--- and\n{block}\n--- gave\n{}", edited.text);
        }
    }
}
