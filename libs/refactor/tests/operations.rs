//! Operations on small projects in each language: what they touch, what they refuse, and that each can be undone.

use smallcode_refactor::{Project, apply, are_evident, grounded, read_operations};
use std::collections::BTreeMap;
use std::process::Command;

type Texts = BTreeMap<String, String>;

struct Sample {
    files: &'static [(&'static str, &'static str)],
    /// The file that defines `price`, and another that it can move to.
    homes: [&'static str; 2],
    compiler: &'static [&'static str],
}

const SAMPLES: [Sample; 4] = [
    Sample {
        files: &[
            (
                "shop/__init__.py",
                "from .cart import price\n\n__all__ = [\"price\"]\n",
            ),
            (
                "shop/cart.py",
                "def total(items):\n    return len(items)\n\n\ndef price(count, each):\n    return count * each\n",
            ),
            (
                "shop/tax.py",
                "def rate():\n    price = 1\n    return price\n",
            ),
            (
                "main.py",
                "from shop.cart import price, total\n\nassert price(2, 3) + total([]) == 6\n",
            ),
        ],
        homes: ["shop/cart.py", "shop/tax.py"],
        compiler: &["python3", "-B", "main.py"],
    },
    Sample {
        files: &[
            (
                "cart.mjs",
                "export function total(items) {\n  return items.length;\n}\n\nexport function price(count, each) {\n  return count * each;\n}\n",
            ),
            (
                "tax.mjs",
                "export function rate() {\n  const price = 1;\n  return price;\n}\n",
            ),
            (
                "main.mjs",
                "import { price, total } from \"./cart.mjs\";\n\nif (price(2, 3) + total([]) !== 6) process.exit(1);\n",
            ),
        ],
        homes: ["cart.mjs", "tax.mjs"],
        compiler: &["node", "main.mjs"],
    },
    Sample {
        files: &[
            ("go.mod", "module shop\n\ngo 1.19\n"),
            (
                "cart.go",
                "package shop\n\nfunc total(items []int) int {\n\treturn len(items)\n}\n\nfunc price(count int, each int) int {\n\treturn count * each\n}\n",
            ),
            (
                "tax.go",
                "package shop\n\nfunc rate() int {\n\tprice := 1\n\treturn price\n}\n",
            ),
            (
                "use.go",
                "package shop\n\nvar Sum = price(2, 3) + total(nil)\n",
            ),
        ],
        homes: ["cart.go", "tax.go"],
        compiler: &["go", "build", "."],
    },
    Sample {
        files: &[
            ("Cargo.toml", "[package]\nname = \"shop\"\n"),
            (
                "src/cart.rs",
                "pub fn total(items: &[i64]) -> i64 {\n    items.len() as i64\n}\n\npub fn price(count: i64, each: i64) -> i64 {\n    count * each\n}\n",
            ),
            (
                "src/tax.rs",
                "pub fn rate() -> i64 {\n    let price = 1;\n    price\n}\n",
            ),
            (
                "src/lib.rs",
                "pub mod cart;\npub mod tax;\n\nuse crate::cart::{price, total};\n\npub fn sum() -> i64 {\n    price(2, 3) + total(&[])\n}\n",
            ),
        ],
        homes: ["src/cart.rs", "src/tax.rs"],
        compiler: &[
            "rustc",
            "--edition=2021",
            "--crate-type=lib",
            "--emit=metadata",
            "src/lib.rs",
        ],
    },
];

fn texts(files: &[(&str, &str)]) -> Texts {
    files
        .iter()
        .map(|(path, text)| (path.to_string(), text.to_string()))
        .collect()
}

fn after(before: &Texts, operations: &str) -> Result<Texts, String> {
    let outcome = apply(
        &mut Project::new(before.clone()),
        &read_operations(operations)?,
    )?;
    let mut texts = before.clone();
    for (path, text) in outcome.files {
        match text {
            Some(text) => texts.insert(path, text),
            None => texts.remove(&path),
        };
    }
    Ok(texts)
}

/// `None` where the language is not installed.
fn complaint(texts: &Texts, compiler: &[&str]) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in texts {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let mut command = Command::new(compiler[0]);
    command
        .args(&compiler[1..])
        .current_dir(&folder)
        .env("GOCACHE", folder.path().join(".cache"));
    let ran = command.output().ok()?;
    Some(if ran.status.success() {
        String::new()
    } else {
        String::from_utf8_lossy(&ran.stderr).into()
    })
}

/// An import may come back in another place.
fn words(texts: &Texts) -> Vec<(&String, Vec<&str>)> {
    fn sorted(text: &str) -> Vec<&str> {
        let mut words: Vec<_> = smallcode_protocol::words::names(text).collect();
        words.sort_unstable();
        words
    }
    texts
        .iter()
        .map(|(path, text)| (path, sorted(text)))
        .collect()
}

#[test]
fn operations_and_their_inverses_give_the_same_tree_and_it_compiles_in_between() {
    let mut random = fastrand::Rng::with_seed(29);
    for sample in SAMPLES {
        let start = texts(sample.files);
        let is_installed = complaint(&start, sample.compiler).is_some_and(|said| said.is_empty());
        let [home, other] = sample.homes;
        let renamed = home.replace("cart", "basket");
        for _ in 0..3 {
            let name: String = (0..8).map(|_| random.lowercase()).collect();
            let mut pairs = [
                (
                    r#"rename("total", "NAME_sum")"#.to_owned(),
                    r#"rename("NAME_sum", "total")"#.to_owned(),
                ),
                (
                    r#"add_parameter("price", "NAME", type="TYPE", callers_pass=7)"#.into(),
                    r#"remove_parameter("price", "NAME")"#.into(),
                ),
                (
                    r#"rename_parameter("price", "each", "NAME_each")"#.into(),
                    r#"rename_parameter("price", "NAME_each", "each")"#.into(),
                ),
                (
                    format!(r#"move(["price"], "{other}")"#),
                    r#"move(["price"], "HOME")"#.into(),
                ),
                (
                    format!(r#"rename("{home}", "{renamed}")"#),
                    format!(r#"rename("{renamed}", "{home}")"#),
                ),
            ];
            random.shuffle(&mut pairs);
            let mut now = start.clone();
            let inverses = pairs.iter().rev().map(|(_, inverse)| inverse);
            for (step, operation) in pairs
                .iter()
                .map(|(operation, _)| operation)
                .chain(inverses)
                .enumerate()
            {
                let home = if now.contains_key(home) {
                    home
                } else {
                    &renamed
                };
                let kind = if home.ends_with(".rs") { "i64" } else { "int" };
                let operation = operation
                    .replace("NAME", &name)
                    .replace("HOME", home)
                    .replace("TYPE", kind);
                now = after(&now, &operation)
                    .unwrap_or_else(|why| panic!("{operation}: {why} in {now:#?}"));
                if is_installed && step + 1 == pairs.len() {
                    assert_eq!(complaint(&now, sample.compiler).unwrap(), "", "{now:#?}");
                }
            }
            assert_eq!(words(&now), words(&start), "{now:#?}");
        }
    }
}

#[test]
fn a_rename_leaves_a_local_of_the_same_name_and_comes_back_to_the_letter() {
    for sample in SAMPLES {
        let start = texts(sample.files);
        let renamed = after(&start, r#"rename("price", "cost")"#).unwrap();
        let with_old: Vec<_> = renamed
            .iter()
            .filter(|(_, text)| text.contains("price"))
            .map(|(path, _)| path)
            .collect();
        assert_eq!(with_old, [sample.homes[1]]);
        assert_eq!(
            after(&renamed, r#"rename("cost", "price")"#).unwrap(),
            start
        );
    }
}

#[test]
fn a_method_of_another_class_stays_and_a_mocks_target_and_the_docs_follow() {
    let start = texts(&[
        (
            "a.py",
            "class A:\n    def run(self): pass\nclass B:\n    def run(self): pass\ndef load_all(): pass\nA().run()\nB().run()\n",
        ),
        ("test_a.py", "patch(\"a.load_all\")\n"),
        ("README.md", "Call `load_all`.\n"),
    ]);
    let now = after(
        &start,
        "rename(\"A.run\", \"go\")\nrename(\"load_all\", \"read_all\")",
    )
    .unwrap();
    assert_eq!(
        now["a.py"],
        "class A:\n    def go(self): pass\nclass B:\n    def run(self): pass\ndef read_all(): pass\nA().go()\nB().run()\n"
    );
    assert_eq!(
        (&*now["test_a.py"], &*now["README.md"]),
        ("patch(\"a.read_all\")\n", "Call `read_all`.\n")
    );
}

#[test]
fn a_clash_and_a_circle_are_refused_with_the_cause() {
    let start = texts(SAMPLES[0].files);
    assert!(
        after(&start, r#"rename("price", "total")"#)
            .unwrap_err()
            .contains("total")
    );
    let start = texts(&[("a.py", "X = 1\nY = X\nZ = Y\n")]);
    assert!(
        after(&start, r#"move(["Y"], "b.py")"#)
            .unwrap_err()
            .contains("circle")
    );
}

#[test]
fn only_what_the_task_names_is_done() {
    let project = Project::new(texts(SAMPLES[0].files));
    let kept = |task, answer| {
        grounded(&project, task, read_operations(answer).unwrap()).map(|kept| kept.len())
    };
    assert_eq!(
        kept(
            "Call price unit cost",
            "rename(\"price\", \"unit_cost\")\nadd_import(\"price\", \"smtplib\")"
        ),
        Ok(1)
    );
    assert!(
        kept(
            "Give price_of_all a flag",
            r#"rename("price_of_all", "price_of")"#
        )
        .is_err()
    );
    assert!(
        kept(
            "Give price a flag; callers pass false",
            r#"add_parameter("price", "flag", callers_pass=True)"#
        )
        .is_err()
    );
}

#[test]
fn operations_that_pass_over_a_name_of_the_task_are_not_evident() {
    let project = Project::new(texts(&[("jar.py", "def get_one(): pass\n")]));
    let rename = read_operations(r#"rename("jar.py", "JarTools.py")"#).unwrap();
    assert!(are_evident(
        &project,
        "Rename jar.py to JarTools.py",
        &rename
    ));
    assert!(!are_evident(
        &project,
        "Put get_one of jar.py into a class JarTools",
        &rename
    ));
}
