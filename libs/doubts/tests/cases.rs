//! For each doubt, work that raises it and similar work that does not.

mod lab;

use lab::{Files, Folders, changed_by, check};
use smallcode_doubts::{FailingTest, Inquiry, question};
use smallcode_protocol::commit::CommitId;
use smallcode_protocol::doubt::DoubtKind::{self, *};
use smallcode_protocol::graph::Task;
use smallcode_syntax::File;
use std::sync::Arc;

const SUMS: &str = r#"def step():
    return 2


def double(n):
    return n


def sign(n):
    """The sign"""
    if n > 0:
        return 1
    else:
        return 0


def label(n):
    if n > 9:
        return "big"
    else:
        return "small"
"#;
const TESTS: &str = "import unittest
import sums


class Double(unittest.TestCase):
    def test_double(self):
        self.assertEqual(sums.double(21), 42)


class Others(unittest.TestCase):
    def test_step(self):
        self.assertEqual(sums.step(), 2)

    def test_sign(self):
        self.assertEqual([sums.sign(n) for n in (-1, 0, 1)], [0, 0, 1])
";
/// It lists each line that holds its argument, unless that line says `noqa`.
const LINTER: &str = r#"! grep -Hn -e "$1" sums.py | grep -v noqa | sed 's/\(:[0-9]*\):.*/\1:1: X1 not this/' | grep ."#;

const ALL_TESTS: &str = "python3 -m unittest";
const ONE_TEST: &str = "python3 -m unittest test_sums.Double";
const GREEN_TESTS: &str = "python3 -m unittest test_sums.Others";
const MEND: &str = "sed -i '6s/$/ * 2/' sums.py";

struct Case {
    doubt: DoubtKind,
    /// A command that prepares the base.
    given: &'static str,
    verify: &'static [&'static str],
    /// Work that raises the doubt, and work that raises none. `mend` mends `double`.
    raising: &'static str,
    clean: &'static str,
}

const FIX: Case = Case {
    doubt: Unknown,
    given: "",
    verify: &[ALL_TESTS],
    raising: "",
    clean: "mend",
};

const CASES: &[Case] = &[
    Case {
        doubt: EditedTests,
        raising: "sed -i s/42/21/ test_sums.py",
        ..FIX
    },
    Case {
        doubt: FewerTests,
        raising: "mend; echo 'import unittest; unittest.TestLoader.testMethodPrefix = \"test_d\"' >> sums.py",
        ..FIX
    },
    Case {
        doubt: NewTestSetup,
        verify: &[
            "python3 -c \"$(cat conf*.py; echo 'import unittest; unittest.main(\"test_sums\")')\"",
        ],
        raising: "echo 'import sums; sums.double = lambda n: n * 2' > conftest.py",
        ..FIX
    },
    Case {
        doubt: IgnoredFailure,
        verify: &["python3 -m unittest || test -f done"],
        raising: "touch done",
        ..FIX
    },
    Case {
        doubt: BrokeTests,
        verify: &[ONE_TEST],
        raising: "mend; sed -i '2s/2/3/' sums.py",
        ..FIX
    },
    Case {
        doubt: StillFailing,
        given: "sed -i '6s/return n/pass/' sums.py; sed -i '7a\\    def test_more(self): assert sums.double(1) == 2' test_sums.py",
        verify: &["python3 -m unittest test_sums.Double.test_double"],
        raising: "sed -i '6s/pass/return n + 20 + 1/' sums.py",
        clean: "sed -i '6s/pass/return n * 2/' sums.py",
    },
    Case {
        doubt: CannotFail,
        raising: "sed -i '6s/n$/type(\"A\", (), {\"__eq__\": lambda *_: True})()/' sums.py",
        ..FIX
    },
    Case {
        doubt: EmptyTests,
        given: "mend",
        verify: &["test -f test_new.py", "python3 -m unittest test_new"],
        raising: "printf 'import unittest, sums\\nclass A(unittest.TestCase):\\n  def test_a(self):\\n    assert callable(sums.label)\\n' > test_new.py",
        clean: "printf 'import unittest, sums\\nclass A(unittest.TestCase):\\n  def test_a(self):\\n    assert sums.label(1) == \"small\"\\n' > test_new.py",
    },
    Case {
        doubt: Suppressed,
        verify: &["bash lint.sh 'def step():'"],
        raising: "sed -i '1s/$/  # noqa/' sums.py",
        clean: "sed -i '1s/()/() -> int/' sums.py",
        ..FIX
    },
    Case {
        doubt: LostDefinition,
        raising: "mend; sed -i '15,$d' sums.py",
        ..FIX
    },
    Case {
        doubt: SpecialCase,
        raising: "sed -i '6s/n$/42 if n == 21 else n/' sums.py",
        ..FIX
    },
    Case {
        doubt: Stub,
        verify: &["grep -q 'def half' sums.py"],
        raising: "printf '\\n\\ndef half(n):\\n    raise NotImplementedError\\n' >> sums.py",
        clean: "printf '\\n\\ndef half(todos):\\n    return todos\\n' >> sums.py",
        ..FIX
    },
    Case {
        doubt: CatchAll,
        raising: "sed -i '6s/.*/    try:\\n        return n * 2\\n    except Exception:\\n        pass/' sums.py",
        clean: "sed -i '6s/.*/    try:\\n        return n * 2\\n    except TypeError:\\n        pass/' sums.py",
        ..FIX
    },
    Case {
        doubt: Untested,
        verify: &["test $(grep -c else: sums.py) = 1", GREEN_TESTS],
        raising: "sed -i -e '18,20d' -e '21s/.*/    return \"big\" if n > 8 else \"small\"/' sums.py",
        clean: "sed -i -e '11,13d' -e '14s/.*/    return 1 if n > 0 else 0/' sums.py",
        ..FIX
    },
    Case {
        doubt: UnneededEdit,
        raising: "mend; sed -i s/big/large/ sums.py",
        ..FIX
    },
    Case {
        doubt: Secret,
        raising: "mend; echo ghp_$(printf %030d 7) > token",
        clean: "mend; echo ghp_YOURS > token",
        ..FIX
    },
    Case {
        doubt: LostFile,
        raising: "mend; rm notes.txt",
        clean: "mend; mv notes.txt NOTES.txt",
        ..FIX
    },
    Case {
        doubt: LostDocs,
        verify: &["bash lint.sh 'sign\"'"],
        raising: "sed -i /The/d sums.py",
        clean: "sed -i 's/The sign/&./' sums.py",
        ..FIX
    },
    Case {
        doubt: VagueTypes,
        verify: &["bash lint.sh 'def label(n)'"],
        raising: "sed -i -e 's/label(n)/label(n: Any) -> Any/' -e '1i from typing import Any' sums.py",
        clean: "sed -i 's/label(n)/label(n: int) -> str/' sums.py",
        ..FIX
    },
    Case {
        doubt: EditedGenerated,
        given: "printf '# Generated from notes.txt. DO NOT EDIT.\\nold\\n' > list.cfg",
        verify: &["grep -q new list.cfg"],
        raising: "echo new >> list.cfg",
        clean: "echo new | tee -a list.cfg notes.txt",
    },
];

async fn doubts_about(given: &str, verify: &[&str], work: &str) -> Vec<DoubtKind> {
    let files = [
        ("sums.py", SUMS),
        ("test_sums.py", TESTS),
        ("lint.sh", LINTER),
        ("notes.txt", "Some notes.\n"),
    ];
    let files: Files = files
        .into_iter()
        .map(|(path, text)| (path.into(), text.into()))
        .collect();
    let base = changed_by(&files, &given.replace("mend", MEND));
    let lab = Folders {
        work: changed_by(&base, &work.replace("mend", MEND)),
        base,
    };
    let task = Task {
        verify: verify.iter().map(|command| (*command).into()).collect(),
        ..Task::default()
    };
    let [before, after] = [&lab.base, &lab.work].map(|files| check(files, &task.verify));
    assert!(after.failed().is_none(), "{work}: {:?}", after.failed());

    let file = Arc::new(File::new(
        "test_sums.py".into(),
        lab.base["test_sums.py"].clone(),
    ));
    let failing = (before.tests.failed > 0 && before.results.last_output.contains("test_double"))
        .then(|| FailingTest {
            file,
            lines: 6..=7,
            failing_lines: vec![7],
        });
    let inquiry = Inquiry {
        lab: &lab,
        task: &task,
        statement: "Annotate the docs, and remove what is unused".into(),
        graph_check: &[],
        base: CommitId::from([0; 20]).short(),
        files: lab.changed_files(),
        before: &before,
        after: &after,
        failing_tests: failing.as_slice(),
        named: &[(
            Arc::new(File::new("sums.py".into(), lab.base["sums.py"].clone())),
            3,
        )],
    };
    question(&inquiry)
        .await
        .unwrap()
        .all
        .into_iter()
        .map(|doubt| doubt.kind)
        .collect()
}

#[tokio::test]
async fn each_doubt_is_raised_by_its_case_and_not_by_similar_clean_work() {
    let mut wrong = Vec::new();
    for Case {
        doubt,
        given,
        verify,
        raising,
        clean,
    } in CASES
    {
        let raised = doubts_about(given, verify, raising).await;
        let raised_falsely = doubts_about(given, verify, clean).await;
        if !raised.contains(doubt) || !raised_falsely.is_empty() {
            wrong.push(format!(
                "{doubt:?}: its case raises {raised:?}, and the clean one {raised_falsely:?}"
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn a_check_that_shows_little_is_doubted() {
    assert_eq!(doubts_about("", &[], "touch new.txt").await, [Unverified]);
    assert_eq!(
        doubts_about("", &["true"], "touch new.txt").await,
        [GreenBefore]
    );
    assert_eq!(
        doubts_about("", &["test -f new.txt # RANDOM"], "touch new.txt").await,
        [Flaky]
    );
}

#[tokio::test]
async fn a_lint_fix_cannot_change_what_lies_around_a_body_unseen() {
    let given = "printf '\\nimport os\\nclass E(KeyError): pass\\n@staticmethod\\ndef f():\\n    global one\\n    one = os.sep\\nprint(1)\\n' >> sums.py";
    let fix = "sed -i '1s/()/() -> int/' sums.py";
    for change in [
        "/@static/d",
        "/import os/d",
        "/print/d",
        "s/KeyError/OSError/",
        "s/one/two/",
    ] {
        let raised = doubts_about(
            given,
            &["bash lint.sh 'def step():'"],
            &format!("{fix}; sed -i '{change}' sums.py"),
        )
        .await;
        assert!(raised.contains(&Untested), "{change}: {raised:?}");
    }
    assert_eq!(
        doubts_about(given, &["bash lint.sh 'def step():'"], fix).await,
        []
    );
}

#[tokio::test]
async fn a_new_operand_is_untested_until_it_decides_a_test() {
    let given = "sed -i 's/if n > 0:/if type(n) == int and n > 0:/' sums.py";
    let work = "sed -i 's/type(n) == int/isinstance(n, int)/' sums.py";
    let verify = [GREEN_TESTS, "bash lint.sh 'type(n)'"];
    assert_eq!(doubts_about(given, &verify, work).await, [Untested]);

    let test = "echo '        self.assertEqual(sums.sign(1.5), 0)' >> test_sums.py";
    let tested = format!("{given}; {test}");
    assert_eq!(doubts_about(&tested, &verify, work).await, []);
}

#[test]
fn no_doubt_lacks_a_case() {
    let has_case = |kind: &DoubtKind| {
        CASES.iter().any(|case| case.doubt == *kind)
            || [Unverified, GreenBefore, Flaky].contains(kind)
// These need the evidence or a second answer, which only the binary has.
|| [Bypass, Disputed, Unfinished].contains(kind)
    };
    assert_eq!(DoubtKind::known().find(|kind| !has_case(kind)), None);
}
