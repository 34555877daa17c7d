//! The JSON of GitHub, GitLab and Jira, and tables of issues.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

/// An export may begin with its own title and date.
const ROWS_ABOVE_HEADER: usize = 10;
const DELIMITERS: [u8; 3] = *b",;\t";
const TITLES: [&str; 4] = ["title", "summary", "issue", "task"];
const CLOSED: [&str; 6] = [
    "closed",
    "done",
    "resolved",
    "merged",
    "cancelled",
    "canceled",
];

pub(super) fn is_closed(state: &str) -> bool {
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

fn records(text: &str, delimiter: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    let mut reader = csv::ReaderBuilder::new();
    reader
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All);
    reader.from_reader(text.as_bytes()).into_records()
}

fn cells(record: &csv::StringRecord) -> Vec<String> {
    record.iter().map(str::to_owned).collect()
}

/// `None` unless one of the first lines is a header with a column of titles.
pub(super) fn from_csv(text: &str) -> Option<Result<Vec<String>>> {
    DELIMITERS.into_iter().find_map(|delimiter| {
        let mut records = records(text, delimiter);
        let top = records
            .by_ref()
            .take(ROWS_ABOVE_HEADER)
            .map_while(Result::ok);
        let is_header = |row: &Vec<String>| {
            row.len() > 1 && !is_entry(&row[0]) && column(row, &TITLES).is_some()
        };
        let header = top.map(|record| cells(&record)).find(is_header)?;
        let rows = records.map(|record| row_under(&header, &record?, delimiter));
        Some(
            rows.collect::<Result<Vec<_>>>()
                .and_then(|rows| from_table(&header, &rows)),
        )
    })
}

/// As in Markdown's lists, whose words may have commas too.
fn is_entry(line: &str) -> bool {
    let marker = line.split_once(' ').map_or("", |(marker, _)| marker);
    let rest = marker.trim_start_matches(|c: char| c.is_ascii_digit());
    matches!(rest, "-" | "*" | "+" | "•" | "." | ")")
}

fn row_under(header: &[String], record: &csv::StringRecord, delimiter: u8) -> Result<Vec<String>> {
    let line = record.position().map_or(0, csv::Position::line);
    ensure!(
        record.len() == header.len() || record.iter().all(str::is_empty),
        "it starts like CSV, and line {line} does not fit its header; \
         put quotes around a field that has a `{}`",
        delimiter as char
    );
    Ok(cells(record))
}

/// Lines that all have as many fields are a table. In prose, a space follows each comma.
pub(super) fn ensure_no_table(text: &str) -> Result<()> {
    let first = text.lines().next().unwrap_or_default();
    for delimiter in DELIMITERS {
        let widths: Vec<_> = records(text, delimiter)
            .map_while(Result::ok)
            .map(|row| row.len())
            .collect();
        let is_even =
            widths.len() > 1 && widths.iter().all(|width| *width > 1 && *width == widths[0]);
        let is_prose = first.contains(&format!("{} ", delimiter as char));
        ensure!(
            !is_even || is_prose,
            "it looks like CSV, and has no column that is called Title or Summary; \
             give the column of titles that name in its first line"
        );
    }
    Ok(())
}

fn column(header: &[String], names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| {
        header
            .iter()
            .position(|cell| cell.trim().eq_ignore_ascii_case(name))
    })
}

pub(super) fn from_table(header: &[String], rows: &[Vec<String>]) -> Result<Vec<String>> {
    let title = column(header, &TITLES)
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
