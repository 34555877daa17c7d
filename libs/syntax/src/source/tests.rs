use super::*;
use smallcode_languages::language_of;

fn parse(path: &str, text: &str) -> Source {
    Source::parse(language_of(path).unwrap(), text.into()).unwrap()
}

#[test]
fn a_method_has_its_owner_its_comment_and_its_attribute_in_every_language() {
    for (path, text, attribute) in [
        (
            "a.py",
            "class A:\n    # note\n    @cached\n    def f(self, x):\n        return x\n",
            Some("@cached"),
        ),
        (
            "a.rs",
            "impl<T> B for A<T> {\n    /// note\n    #[inline]\n    fn f(&self, x: u8) {}\n}\n",
            Some("#[inline]"),
        ),
        (
            "a.go",
            "package a\n\n// note\nfunc (a *A) f(x int) {}\n",
            None,
        ),
        (
            "A.java",
            "class A {\n  // note\n  @Override\n  public void f(int x) {}\n}\n",
            Some("@Override"),
        ),
        (
            "a.ts",
            "export class A {\n  /** note */\n  @bound\n  f(x: number) {}\n}\n",
            Some("@bound"),
        ),
        ("a.js", "// note\nA.prototype.f = function (x) {};\n", None),
        ("a.cpp", "// note\nint A::f(int x) { return x; }\n", None),
    ] {
        let source = parse(path, text);
        let item = source
            .items
            .iter()
            .find(|item| item.name == "f")
            .expect(path);
        assert_eq!(
            (item.kind, item.owner.as_deref()),
            (Kind::Function, Some("A")),
            "{path}"
        );
        assert!(source.slice(&item.comments[0]).contains("note"), "{path}");
        assert_eq!(
            item.attributes.first().map(|range| source.slice(range)),
            attribute,
            "{path}"
        );
        assert!(source.parameters(item).any(|name| name == "x"), "{path}");
    }
}

#[test]
fn imports_give_their_names_and_can_be_narrowed() {
    for (path, text, narrowed) in [
        (
            "a.py",
            "from m import (\n    a,  # why\n    c as b,\n)\n",
            "from m import c as b",
        ),
        ("a.py", "import a.x, b\n", "import b"),
        (
            "a.js",
            "import { a, b } from 'm';\n",
            "import { b } from 'm';",
        ),
        (
            "a.js",
            "const { a, b } = require('m');\n",
            "const { b } = require('m');",
        ),
        ("a.rs", "use m::{a, n::b};\n", "use m::{n::b};"),
        (
            "a.go",
            "package p\nimport (\n\t\"a\"\n\t\"x/b\"\n)\n",
            "import \"x/b\"",
        ),
    ] {
        let source = parse(path, text);
        assert_eq!(
            source.imports[0].names().collect::<Vec<_>>(),
            ["a", "b"],
            "{text}"
        );
        assert_eq!(source.imports[0].only(|name| name == "b"), [narrowed]);
    }
}

#[test]
fn only_names_that_nothing_binds_are_unknown() {
    let python = "import os\nLIMIT = 3\n\ndef other(local):\n    pass\n\ndef f(a, *rest, b=LIMIT):\n    \
                  with open(a) as c:\n        d, e = [g for g in rest if (h := g)], lambda i: i\n    \
                  return os.sep, other(key=b), c.read(), d, e, h, local, math.pi\n";
    let source = parse("a.py", python);
    let last = source.members(None).next_back().unwrap();
    assert_eq!(source.unknown_names(last), ["local", "math"]);
    assert_eq!(source.missing_imports(last), ["import math"]);

    let script = "import x from 'x';\nfunction f({ a, b: c }, [d], e = 1) {\n  for (const g of d) try { x(g); } \
                  catch (h) { console.log(h); }\n  return { a, c, e: Math.abs(e), k: (i) => i + gone };\n}\n";
    assert_eq!(parse("a.js", script).unknown_names(0), ["gone"]);
}
