//! Work that nearly passes is saved, and is gone on from.

use crate::project::Project;
use crate::server::{Server, bash};

const CODE: &str = "def one():\n    return 0\n\n\ndef two():\n    return 0\n";
const TESTS: &str = "import unittest\nfrom sums import one, two\n\n\nclass Sums(unittest.TestCase):\n    \
def test_one(self):\n        self.assertEqual(one(), 1)\n\n    def test_two(self):\n        self.assertEqual(two(), 2)\n";

#[test]
fn a_second_night_goes_on_from_what_the_first_has_mended() {
    let project = Project::new(
        "- {id: a, title: Mend the sums, attempts: 1, verify: python3 -B -m unittest -v}",
    );
    project.commit(&[("sums.py", CODE), ("test_sums.py", TESTS)]);
    let mending = |edit: &'static str| Server::new(move |request| request.follow(&[bash(edit)]));
    project
        .up(&mending("sed -i 2s/0/1/ sums.py"), &[])
        .exits(1)
        .prints("its saved work mends 1 failing test");
    assert_eq!(project.status("a")["saved"]["left"], 1);
    project.run(&["keep", "a"]).exits(2);
    project.run(&["diff", "a"]).prints("+    return 1");

    let server = mending("sed -i 6s/0/2/ sums.py");
    project.up(&server, &[]).exits(0);
    assert_eq!(
        project.on_branch("sums.py"),
        CODE.replacen('0', "1", 1).replace('0', "2")
    );
    assert_eq!(server.requests()[0].prompt, "quick");
    assert!(!server.requests()[0].text().contains("FAIL: test_one"));
}
