//! Reads search-and-replace blocks and diffs.

/// Text to find, and the text that takes its place.
#[derive(Debug, Default)]
pub(super) struct Hunk {
    pub(super) old: String,
    pub(super) new: String,
}

/// A diff whose headers delete a file or rename it.
#[derive(Debug, PartialEq)]
pub struct Relocation<'a> {
    pub from: &'a str,
    /// `None` deletes it.
    pub to: Option<&'a str>,
}

impl<'a> Relocation<'a> {
    pub fn read(block: &'a str) -> Option<Self> {
        let header = |start: &str, side: &str| {
            let mut headers = block
                .lines()
                .take_while(|line| !line.starts_with("@@"))
                .take(8);
            let path = headers
                .find_map(|line| line.strip_prefix(start))?
                .split('\t')
                .next()?
                .trim();
            Some(path.strip_prefix(side).unwrap_or(path))
        };
        let renamed = header("rename from ", "./").zip(header("rename to ", "./"));
        match renamed.or(header("--- ", "a/").zip(header("+++ ", "b/")))? {
            ("/dev/null", _) => None,
            (from, "/dev/null") => Some(Self { from, to: None }),
            (from, to) => (from != to).then_some(Self { from, to: Some(to) }),
        }
    }
}

fn is_marker(line: &str, mark: char, word: &str) -> bool {
    let rest = line.trim().trim_start_matches(mark);
    line.trim().len() - rest.len() >= 4 && rest.trim().eq_ignore_ascii_case(word)
}

/// `None` for a block that is plain code.
pub(super) fn read(block: &str) -> Option<Result<Vec<Hunk>, &'static str>> {
    if block.lines().any(|line| is_marker(line, '<', "search")) {
        return Some(
            replacements(block)
                .ok_or("a SEARCH block needs its ======= and its >>>>>>> REPLACE line"),
        );
    }
    let lines: Vec<_> = block.lines().collect();
    let has_header = lines
        .windows(2)
        .any(|pair| pair[0].starts_with("--- ") && pair[1].starts_with("+++ "));
    if !has_header && Relocation::read(block).is_some() {
        return Some(Ok(Vec::new()));
    }
    let has_hunk = lines
        .iter()
        .any(|line| line.starts_with("@@ ") || *line == "@@");
    let signed = |sign: char| lines.iter().any(|line| line.starts_with(sign));
    let is_bare_diff = signed('+')
        && signed('-')
        && lines
            .iter()
            .all(|line| line.is_empty() || line.starts_with([' ', '+', '-']));
    (has_header || has_hunk || is_bare_diff).then(|| Ok(diff(&lines)))
}

fn replacements(block: &str) -> Option<Vec<Hunk>> {
    let mut hunks = Vec::new();
    let mut lines = block.split_inclusive('\n');
    while lines.any(|line| is_marker(line, '<', "search")) {
        let mut until = |mark: char, word: &str| {
            let mut text = String::new();
            loop {
                match lines.next()? {
                    line if is_marker(line, mark, word) => return Some(text),
                    line => text.push_str(line),
                }
            }
        };
        hunks.push(Hunk {
            old: until('=', "")?,
            new: until('>', "replace")?,
        });
    }
    Some(hunks)
}

/// Line numbers are passed over, since models get them wrong.
fn diff(lines: &[&str]) -> Vec<Hunk> {
    let is_hunk_header = |line: &&str| line.starts_with("@@");
    let after_header = lines
        .iter()
        .position(|line| line.starts_with("+++ "))
        .map(|at| at + 1);
    let start = lines
        .iter()
        .position(is_hunk_header)
        .or(after_header)
        .unwrap_or(0);
    let hunk = |lines: &[&str]| {
        let mut hunk = Hunk::default();
        let end = lines
            .iter()
            .rposition(|line| !line.trim().is_empty())
            .map_or(0, |at| at + 1);
        for line in lines[..end]
            .iter()
            .filter(|line| !line.starts_with("\\ No newline"))
        {
            let text = line.strip_prefix([' ', '+', '-']).unwrap_or(line);
            if !line.starts_with('+') {
                hunk.old.extend([text, "\n"]);
            }
            if !line.starts_with('-') {
                hunk.new.extend([text, "\n"]);
            }
        }
        hunk
    };
    lines[start..]
        .split(is_hunk_header)
        .map(hunk)
        .filter(|hunk| hunk.old != hunk.new)
        .collect()
}
