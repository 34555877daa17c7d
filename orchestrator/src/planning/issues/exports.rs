//! The JSON of GitHub, GitLab and Jira, and tables of issues.

use anyhow::{Context, Result, bail};
use serde_json::Value;

/// An export may begin with its own title and date.
const ROWS_ABOVE_HEADER: usize = 10;
const CLOSED: [&str; 6] = [
    "closed",
    "done",
    "resolved",
    "merged",
    "cancelled",
    "canceled",
];

fn is_closed(state: &str) -> bool {
    CLOSED.contains(&state.trim().to_lowercase().as_str())
}

fn goal(title: &str, body: &str) -> String {
    format!("{}\n{}", title.trim(), body.replace("\r\n", "\n"))
        .trim()
        .into()
}

/// Pages follow each other with nothing between them.
pub(super) fn from_json(text: &str) -> Result<Vec<String>> {
    let mut issues = Vec::new();
    for page in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        collect(
            &page.context("it starts like JSON, and is none")?,
            &mut issues,
        )?;
    }
    Ok(issues)
}

fn collect(value: &Value, issues: &mut Vec<String>) -> Result<()> {
    if let Some(list) = [value, &value["issues"], &value["items"]]
        .into_iter()
        .find_map(Value::as_array)
    {
        return list.iter().try_for_each(|entry| collect(entry, issues));
    }
    let fields = value.get("fields").unwrap_or(value);
    let Some(title) = fields["title"]
        .as_str()
        .or(fields["summary"].as_str())
        .or(value.as_str())
    else {
        bail!(
            "an entry of its JSON has no `title` and no `fields.summary`; export the issues with their titles"
        );
    };
    let states = [
        &fields["state"],
        &fields["status"]["name"],
        &fields["status"]["statusCategory"]["key"],
    ];
    let is_change = ["pull_request", "source_branch", "headRefName"]
        .iter()
        .any(|key| !fields[key].is_null());
    if !is_change
        && fields["closed"] != true
        && !states.into_iter().filter_map(Value::as_str).any(is_closed)
    {
        issues.push(goal(
            title,
            &words(fields.get("body").unwrap_or(&fields["description"])),
        ));
    }
    Ok(())
}

/// Jira's description may be a tree of paragraphs.
fn words(value: &Value) -> String {
    match (
        value.as_str().or(value["text"].as_str()),
        value["content"].as_array(),
    ) {
        (Some(text), _) => text.into(),
        (None, Some(parts)) => parts.iter().map(words).collect::<String>() + "\n",
        (None, None) => if value["type"] == "hardBreak" {
            "\n"
        } else {
            ""
        }
        .into(),
    }
}

/// `None` unless one of the first lines is a header with a column of titles.
pub(super) fn from_csv(text: &str) -> Option<Result<Vec<String>>> {
    [b',', b';', b'\t'].into_iter().find_map(|delimiter| {
let mut reader = csv::ReaderBuilder::new();
reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
let cells = |row: &csv::StringRecord| row.iter().map(str::to_owned).collect::<Vec<_>>();
let mut records = reader.from_reader(text.as_bytes()).into_records();
let is_header = |row: &Vec<String>| row.len() > 1 && column(row, &["title", "summary"]).is_some();
let header = records.by_ref().take(ROWS_ABOVE_HEADER).map_while(Result::ok).map(|row| cells(&row)).find(is_header)?;
let row = |record: csv::Result<csv::StringRecord>| {
let record = record?;
let line = record.position().map_or(0, csv::Position::line);
let fits = record.len() == header.len() || record.iter().all(str::is_empty);
anyhow::ensure!(fits, "it starts like CSV, and line {line} does not fit its header; put quotes around a field that has a `{}`", delimiter as char);
Ok(cells(&record))
};
Some(records.map(row).collect::<Result<Vec<_>>>().and_then(|rows| from_table(&header, &rows)))
})
}

fn column(header: &[String], names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| {
        header
            .iter()
            .position(|cell| cell.trim().eq_ignore_ascii_case(name))
    })
}

pub(super) fn from_table(header: &[String], rows: &[Vec<String>]) -> Result<Vec<String>> {
    let title = column(header, &["title", "summary", "issue", "task"])
        .context("its table has no column that is called Title or Summary")?;
    let body = column(header, &["description", "body"]);
    let states = ["state", "status", "status category"].map(|name| column(header, &[name]));
    let cell = |row: &[String], at: Option<usize>| {
        at.and_then(|at| row.get(at)).cloned().unwrap_or_default()
    };
    let open = rows
        .iter()
        .filter(|row| !states.iter().any(|at| is_closed(&cell(row, *at))));
    Ok(open
        .map(|row| goal(&cell(row, Some(title)), &cell(row, body)))
        .filter(|goal| !goal.is_empty())
        .collect())
}
