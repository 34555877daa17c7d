//! Splits a list of issues into one goal each, as people export or type it.

mod exports;
mod markdown;

use anyhow::Result;

/// The open issues, each as its title and then its body.
pub(crate) fn split(text: &str) -> Result<Vec<String>> {
    let text = console::strip_ansi_codes(text)
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ");
    let text = unfenced(&text);
    let start = text.trim_start();
    let is_json = start.starts_with('{')
        || start.strip_prefix('[').is_some_and(|rest| {
            rest.trim_start().starts_with(['{', '[', '"']) || rest.trim() == "]"
        });
    if is_json {
        return exports::from_json(start);
    }
    exports::from_csv(start).unwrap_or_else(|| markdown::issues(text))
}

/// A list that was copied from a chat may be one code block.
fn unfenced(text: &str) -> &str {
    let block = text
        .trim()
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"));
    let inside = block
        .and_then(|block| block.split_once('\n'))
        .map(|(_, inside)| inside);
    inside
        .filter(|inside| !inside.contains("```"))
        .unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn lists_are_split_as_people_write_and_export_them() {
        let lists = [
            "# Bugs\n\nSome words.\n\n1. One\n2) Two\n",
            "## Open\n- [ ] One\n- [x] Done\n\n## Later\n* Two",
            "## Open\nThese matter.\n- [ ] One\n- [ ] Two\n## Done\n- [x] Old\n",
            " - [ ] One\n - [x] Old\n - [ ] Two\n",
            "- [x] Old\n  - [ ] One\n- Two\n<!--\n- [ ] Hidden\n-->\n",
            "[ ] One\r\n[x] Old\r\n[ ] Two\r\n",
            "• One\n• Two\n",
            "One\nTwo\n",
            "## Open\n- One\n- ~~Old~~\n- Two\n## Done\n- Old\n",
            "| Title |\n|---|\n| One |\n\n- Two\n",
            "# Bugs\n\nOne\n\nTwo",
            "| Title | State |\n|---|---|\n| One | open |\n| Old | closed |\n| Two | open |\n",
            r#"[{"title": "One", "body": null}, {"title": "PR", "pull_request": {}}][{"title": "Two"}, {"title": "Old", "state": "CLOSED"}]"#,
            r#"[[{"title": "One"}], [{"title": "Two"}]]"#,
            "{\n \"issues\": [{\"fields\": {\"summary\": \"One\"}}, {\"fields\": {\"summary\": \"Two\"}},\n {\"fields\": {\"summary\": \"Old\", \"status\": {\"statusCategory\": {\"key\": \"done\"}}}}]}",
            "Summary,Issue key,Status\nOne,A-1,To Do\nOld,A-2,Done\n\"Two\",A-3,Open\n",
            "```csv\nTitle,State\nOne,Open\nTwo,Open\n```\n",
            "Title;State\nOne;Open\nTwo;Open\n",
            "sep=,\nA report,\nTitle, State\nOne, Open\n  \nTwo, Open\n",
            "-\u{a0}[\u{a0}]\u{a0}One\n- [ ] Two",
        ];
        for list in lists {
            assert_eq!(split(list).unwrap(), ["One", "Two"], "{list}");
        }
    }

    #[test]
    fn an_issue_keeps_its_whole_report() {
        for (list, first) in [
            (
                "# Bugs\n## One\nSteps:\n- run\n~~~\n## no heading\n~~~\n## Two\nIt hangs.",
                "One\nSteps:\n- run\n~~~\n## no heading\n~~~",
            ),
            (
                "## One\nIt dies.\n- [x] I searched\n## Two\n- run it",
                "One\nIt dies.\n- [x] I searched",
            ),
            ("- One\n- Sort by date, title, author\n- Add a, b, c", "One"),
            ("- One\n  - detail\n- Two", "One\n  - detail"),
            (
                r#"[{"title": "One", "description": "It hangs."}]"#,
                "One\nIt hangs.",
            ),
            (
                r#"{"fields": {"summary": "One", "description": {"content": [{"content": [{"text": "It "}, {"text": "hangs."}]}]}}}"#,
                "One\nIt hangs.",
            ),
            ("Summary,Description\nOne,\"a, b\nc\"\n", "One\na, b\nc"),
        ] {
            assert_eq!(split(list).unwrap()[0], first);
        }
    }

    #[test]
    fn what_cannot_be_read_is_refused_with_the_cause() {
        for (list, cause) in [
            ("[{\"title\": \"One\"},", "line 1"),
            ("{\n\"message\": \"Not Found\"\n}", "title"),
            ("Id,Name\n1,One\n2,Two\n", "no column"),
            ("Title,State\nOne,open,extra\n", "line 2"),
            ("| a | b |\n|-|-|\n| c | d |", "Title"),
        ] {
            assert!(
                format!("{:#}", split(list).unwrap_err()).contains(cause),
                "{list}"
            );
        }
    }
}
