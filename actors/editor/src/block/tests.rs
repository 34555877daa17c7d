use super::BlockEdit;

fn edited(path: &str, file: &str, task: &str, block: &str) -> Result<String, String> {
    let mut edit = BlockEdit::new(path, file, task);
    edit.was_shown = true;
    edit.apply(block).map(|edited| edited.text)
}

/// The block changes `old` to `new`, and no other byte.
#[track_caller]
fn changes(path: &str, file: &str, block: &str, old: &str, new: &str) {
    assert_eq!(file.matches(old).count(), 1, "{old}");
    assert_eq!(edited(path, file, "", block), Ok(file.replace(old, new)));
}

const PURSE: &str = "\
\"\"\"Money.\"\"\"

import os

RATE = 3


class Purse(Base):
    \"\"\"Holds coins.\"\"\"

    # Asked often.
    @cached(size=3)
    def tithe(self, income):
        \"\"\"What is owed.

        It is rounded down.
        \"\"\"
        # A tenth.
        share = income // 100
        return share  # never negative

    def other(self):
        return os.sep


def tithe(income):
    return 0


if __name__ == \"__main__\":
    print(tithe(1))
";

#[test]
fn a_method_takes_its_place_and_keeps_its_notes_however_it_is_given() {
    for block in [
        "def tithe(self, income):\n  share = income // 10\n  return share\n",
        "    def tithe(self, income):\n        \"\"\"What is owed.\"\"\"\n        share = income // 10\n        return share\n",
        "def tithe(self, income):\n  'What is'\n  'owed.' + 'It is rounded.'\n  share = income // 10\n  return share\n",
        "class Purse:\n\t# ... other methods unchanged ...\n\n\tdef tithe(self, income):\n\t\tshare = income // 10\n\t\treturn share\n\npurse = Purse()\nprint(purse.tithe(5))\n",
    ] {
        changes("a.py", PURSE, block, "// 100", "// 10");
        changes(
            "a.py",
            &PURSE.replace('\n', "\r\n"),
            block,
            "// 100",
            "// 10",
        );
    }
    changes(
        "a.py",
        PURSE,
        "def tithe(income):\n    return income\n",
        "return 0",
        "return income",
    );
}

#[test]
fn spaces_at_the_end_of_a_line_stay_only_in_strings_and_where_the_file_has_them() {
    let file = "function f(n) {\n  n++; \n  return n;\n}\n";
    let block = "function f(n) { \n  n++; \n  return `a \n${n}`; \n}\n";
    changes("a.js", file, block, "return n;", "return `a \n${n}`;");
}

#[test]
fn new_definitions_come_with_the_imports_that_they_use() {
    let block = "import os, re, sys\nLIMIT = 9\n\ndef clean(text):\n    return re.sub(os.sep, '', text)[:math.floor(LIMIT)]\n";
    let expected = PURSE
        .replace("import os\n", "import os\nimport re\nimport math\n")
        .replace("RATE = 3\n", "RATE = 3\nLIMIT = 9\n")
        .replace(
            "return 0\n",
            "return 0\n\n\ndef clean(text):\n    return re.sub(os.sep, '', text)[:math.floor(LIMIT)]\n",
        );
    assert_eq!(edited("a.py", PURSE, "", block), Ok(expected));
    changes(
        "a.py",
        PURSE,
        "def size(self):\n    return 1\n",
        "os.sep\n",
        "os.sep\n\n    def size(self):\n        return 1\n",
    );
}

#[test]
fn each_language_keeps_its_attributes_and_its_indentation() {
    let rust = "struct A;\n\nimpl A {\n    /// Says it.\n    #[must_use]\n    pub fn fmt(&self) -> u8 {\n        1\n    }\n}\n\nimpl Show for A {\n    fn fmt(&self) -> u8 {\n        2\n    }\n}\n";
    changes(
        "a.rs",
        rust,
        "impl A {\n  fn fmt(&self) -> u8 {\n    7\n  }\n}\n",
        "1",
        "7",
    );
    changes(
        "a.rs",
        rust,
        "impl Show for A {\n    fn fmt(&self) -> u8 {\n        7\n    }\n}\n",
        "2",
        "7",
    );
    let go = "package a\n\nimport (\n\t\"fmt\"\n)\n\n// Name says it.\nfunc (a *A) Name() string {\n\treturn fmt.Sprint(1)\n}\n\nfunc (b B) Name() string {\n\treturn \"\"\n}\n";
    let expected = go
        .replace("\"fmt\"\n", "\"fmt\"\n\t\"strconv\"\n")
        .replace("fmt.Sprint", "strconv.Itoa");
    assert_eq!(
        edited(
            "a.go",
            go,
            "",
            "func (a *A) Name() string {\n    return strconv.Itoa(1)\n}\n"
        ),
        Ok(expected)
    );
    let script = "/** Adds. */\nexport function add(a) {\n  return a - 1;\n}\n\nclass B {\n  size(n) {\n    return 3;\n  }\n}\n";
    changes(
        "a.js",
        script,
        "function add(a) {\n    return a + 1;\n}\n",
        "a - 1",
        "a + 1",
    );
    changes(
        "a.ts",
        script,
        "size(n) {\n  return n;\n}\n",
        "return 3",
        "return n",
    );
    let java = "class A {\n  @Override\n  public int f(int x) {\n    return 1;\n  }\n\n  public int f(int x, int y) {\n    return 2;\n  }\n}\n";
    changes(
        "A.java",
        java,
        "public int f(int x) {\n    return x;\n}\n",
        "return 1",
        "return x",
    );
    let c = "#include <stdio.h>\n\nint f(int x);\n\n/* One. */\nint f(int x)\n{\n\treturn 1;\n}\n";
    changes(
        "a.c",
        c,
        "int f(int x)\n{\n    return x;\n}\n",
        "return 1",
        "return x",
    );
}

#[test]
fn the_lines_of_a_long_string_are_not_indented() {
    let file = "class A:\n    def f(self):\n        return 1\n";
    changes(
        "a.py",
        file,
        "def f(self):\n    return \"\"\"a\nb\"\"\"\n",
        "1",
        "\"\"\"a\nb\"\"\"",
    );
}

#[test]
fn a_removal_costs_no_other_edit() {
    let file =
        "def one():\n    return 1\n\n\ndef two():\n    return 2\n\n\ndef main():\n    return 3\n";
    let block = "def main():\n    return 4\n";
    assert_eq!(
        edited("a.py", file, "Remove `one`. Remove `two`.", block),
        Ok(block.into())
    );
    let file = "function old() {}\n\nmodule.exports = {};\n";
    let text = edited("a.js", file, "Remove `old`", "function fresh() {}\n");
    assert_eq!(text, Ok(file.replace("old", "fresh")));
}

#[test]
fn a_definition_goes_only_when_that_is_plainly_said() {
    let file = "def old_way():\n    return 1\n\n\ndef duplicates():\n    return 2\n\n\ndef main():\n    return 3\n";
    let block = "def main():\n    return 4\n";
    let has = |task: &str, name: &str| edited("a.py", file, task, block).unwrap().contains(name);
    assert!(
        !has("Remove old_way and tidy up", "old_way")
            && !has("Delete the `duplicates` function.", "duplicates")
    );
    assert!(
        has("Remove duplicates from the list", "duplicates")
            && has("Do not remove old_way", "old_way")
    );
    assert!(has("Remove old_way's cache", "old_way") && has("Remove `old_way` calls", "old_way"));
    let renamed = edited(
        "a.py",
        file,
        "Rename old_way to new_way",
        "def new_way():\n    return 1\n",
    );
    assert_eq!(renamed, Ok(file.replace("old_way", "new_way")));
}

#[test]
fn replacements_and_diffs_are_applied_and_never_become_the_file() {
    for block in [
        "<<<<<<< SEARCH\nRATE = 3\n=======\nRATE = 4\n>>>>>>> REPLACE\n",
        "--- a/a.py\n+++ b/a.py\n@@ -90,3 +90,3 @@\n import os\n\n-RATE = 3\n+RATE = 4\n",
        "-RATE = 3\n+RATE = 4\n",
    ] {
        changes("a.py", PURSE, block, "RATE = 3", "RATE = 4");
        assert!(
            edited("a.txt", "other\n", "", block)
                .unwrap_err()
                .contains("not in the file")
        );
    }
    assert!(edited("a.txt", "a\n", "", "<<<<<<< SEARCH\na\n=======\nb\n").is_err());
}

#[test]
fn a_block_is_the_whole_file_only_if_that_was_shown_and_nothing_is_left_out() {
    let file = "# Licence\n\ndef f():\n    \"\"\"One.\"\"\"\n    return 1\n\n\nprint(f())\n";
    changes(
        "a.py",
        file,
        "def f():\n    return 1\n\n\nprint(f() + 1)\n",
        "f())",
        "f() + 1)",
    );
    assert_eq!(
        edited("a.py", "x = 1\nprint(x)\n", "", "print(2)\n"),
        Ok("print(2)\n".into())
    );
    assert!(
        BlockEdit::new("a.txt", "one\ntwo\n", "")
            .apply("one\n")
            .unwrap_err()
            .contains("not seen")
    );
    assert!(
        edited(
            "a.rb",
            "def a\nend\ndef bee\nend\n",
            "",
            "def a\n  1\nend\n"
        )
        .unwrap_err()
        .contains("bee")
    );
}

#[test]
fn a_block_that_could_only_do_harm_is_refused_or_marked() {
    assert!(
        edited("a.py", PURSE, "", "def tithe(income):\n    return (\n")
            .unwrap_err()
            .contains("syntax")
    );
    assert!(
        edited(
            "a.py",
            PURSE,
            "",
            "def tithe(self, income):\n    x = 1\n    # ... rest unchanged\n"
        )
        .is_err()
    );
    let marked = BlockEdit::new("a.py", PURSE, "")
        .apply("def tithe(income):\n    return nowhere\n")
        .unwrap();
    assert_eq!(
        (marked.unknown_names, marked.ignores_parameter),
        (vec!["nowhere".to_owned()], true)
    );
}

#[test]
fn what_a_restated_definition_leaves_out_stays() {
    for (path, file, block) in [
        (
            "a.py",
            "class A:\n    def a(self):\n        return 1\n\n    def b(self):\n        return 2\n",
            "class A:\n    def a(self):\n        return 7\n\n    def b(self):\n        pass\n",
        ),
        (
            "a.py",
            "@route('/')\n@route('/home')\ndef a():\n    return 1\n",
            "@route('/home')\ndef a():\n    return 7\n",
        ),
        (
            "a.py",
            "class A(Model):\n    def a(self):\n        return 1\n",
            "class A(object):\n    def a(self):\n        return 7\n",
        ),
        (
            "a.py",
            "async def a():\n    return 1\n",
            "def a():\n    return 7\n",
        ),
        (
            "a.py",
            "LIMIT = 1\nNAME = 'a'\n",
            "LIMIT = 7\nprint(LIMIT)\n",
        ),
        (
            "a.py",
            "import sys\n\ndef a():\n    return 1\n\nif __name__ == '__main__':\n    sys.exit(a())\n",
            "def a():\n    return 7\n\nif __name__ == '__main__':\n    print('Got', a(), 'back')\n",
        ),
        (
            "a.rs",
            "#[derive(Debug, Clone)]\npub struct A([u8; 1]);\n",
            "#[derive(Debug)]\nstruct A([u8; 7]);\n",
        ),
        (
            "A.java",
            "class A {\n    private static synchronized int a() throws E {\n        return 1;\n    }\n}\n",
            "static int a() {\n    return 7;\n}\n",
        ),
        (
            "a.ts",
            "class A {\n  private static async a() {\n    return 1;\n  }\n}\n",
            "a() {\n  return 7;\n}\n",
        ),
        (
            "a.cpp",
            "template <class T>\nT a(T b) {\n  return 1;\n}\n",
            "T a(T b) {\n  return 7;\n}\n",
        ),
        (
            "a.cpp",
            "struct A {\n  int a() const { return 1; }\n  int b;\n};\n",
            "struct A {\n  int a() { return 7; }\n};\n",
        ),
        (
            "a.c",
            "int a(va_list b) {\n  return f(va_arg(b, const char *), 1);\n}\n",
            "int a(va_list b) {\n  return f(va_arg(b, const char *), 7);\n}\n",
        ),
    ] {
        changes(path, file, block, "1", "7");
    }
    let refusal = edited(
        "a.rs",
        "struct A {\n    a: u8,\n    b: u8,\n}\n",
        "",
        "struct A {\n    a: u16,\n}\n",
    );
    assert!(refusal.unwrap_err().contains("leaves out b"));
    assert!(
        edited("a.md", &"An entry.\n".repeat(60), "", "A new one.\n")
            .unwrap_err()
            .contains("shorter")
    );
}

#[test]
fn the_task_says_whose_a_bare_definition_is() {
    let file = "class Reader:\n    def close(self):\n        return 1\n\n\nclass Writer:\n    def write(self):\n        return 2\n";
    let block = "def close(self):\n    return 7\n";
    let added = format!("{file}\n    def close(self):\n        return 7\n");
    assert_eq!(
        edited("a.py", file, "Add Writer.close(), like Reader's", block),
        Ok(added)
    );
    assert_eq!(
        edited("a.py", file, "Mend close()", block),
        Ok(file.replace('1', "7"))
    );

    let file = "def log(n):\n    print(n)\n\n\ndef work(n):\n    log(n)\n    return n\n";
    let text = edited(
        "a.py",
        file,
        "Remove `log` from work()",
        "def work(n):\n    return n\n",
    );
    assert_eq!(text, Ok(file.replace("    log(n)\n", "")));
}

#[test]
fn what_a_whole_file_plainly_changes_is_taken() {
    for (file, block) in [
        (
            "from math import floor as cut\n\n\ndef f(a):\n    return cut(a)\n",
            "from math import ceil as cut\n\n\ndef f(a):\n    return cut(a)\n",
        ),
        (
            "def f():\n    return 1\n",
            "\"\"\"Sums.\"\"\"\n\n\ndef f():\n    return 1\n",
        ),
        (
            "class A:\n    @staticmethod\n    def f(a):\n        return a\n",
            "class A:\n    def f(self, a):\n        return a\n",
        ),
        (
            "@lru_cache(maxsize=None)\ndef f():\n    return 1\n",
            "@cache\ndef f():\n    return 1\n",
        ),
        (
            "class E(BaseException):\n    code = 1\n",
            "class E(Exception):\n    code = 1\n",
        ),
    ] {
        assert_eq!(edited("a.py", file, "", block), Ok(block.into()));
    }
}
