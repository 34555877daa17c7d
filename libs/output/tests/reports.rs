//! What real checkers print as JSON, each about one small file.

use smallcode_output::all_diagnostics;

#[test]
fn each_report_gives_the_place_the_rule_and_the_tools_own_fix() {
    let reports = [
        (include_str!("reports/ruff.json"), "a.py", 1, "F401", true),
        (include_str!("reports/ruff.sarif"), "a.py", 1, "F401", true),
        (
            include_str!("reports/mypy.json"),
            "a.py",
            2,
            "assignment",
            false,
        ),
        (
            include_str!("reports/pyright.json"),
            "a.py",
            2,
            "reportAssignmentType",
            false,
        ),
        (
            include_str!("reports/eslint.json"),
            "a.js",
            1,
            "prefer-const",
            true,
        ),
        (
            include_str!("reports/cargo.json"),
            "a.rs",
            2,
            "unused_mut",
            true,
        ),
    ];
    for (report, path, line, rule, has_fix) in reports {
        let found = all_diagnostics(report);
        let one = found.iter().find(|one| one.rule == rule).expect(rule);
        assert!(one.path.ends_with(path), "{}", one.path);
        assert_eq!((one.line, !one.fixes.is_empty()), (line, has_fix), "{rule}");
    }
}
