//! The `blocks` way of asking: a code block for each file.

use super::{Reading, without_thinking};
use crate::Reply;
use serde_json::Map;
use smallcode_languages::is_test;
use smallcode_protocol::attempt::Call;
use smallcode_protocol::words::words;

/// The text between two fences.
struct Block<'a> {
    /// The last line before the fence that was not blank.
    heading: &'a str,
    info: &'a str,
    content: String,
    closed: bool,
}

/// Its backticks or tildes, and the words after them.
fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let info = line.trim_start_matches(line.chars().next().filter(|mark| "`~".contains(*mark))?);
    Some((&line[..line.len() - info.len()], info.trim()))
        .filter(|(marks, info)| marks.len() >= 3 && !info.contains('`'))
}

/// All between the first fence and the last, for a file that may have fences of its own.
fn outermost(text: &str) -> Option<String> {
    let lines: Vec<_> = text.lines().collect();
    let first = lines.iter().position(|line| fence(line).is_some())?;
    let last = lines
        .iter()
        .rposition(|line| fence(line).is_some_and(|(_, info)| info.is_empty()))?;
    Some(
        lines
            .get(first + 1..last)?
            .iter()
            .flat_map(|line| [*line, "\n"])
            .collect(),
    )
}

fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut found = Vec::new();
    let mut heading = "";
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let Some((marks, info)) = fence(line) else {
            heading = if line.trim().is_empty() {
                heading
            } else {
                line
            };
            continue;
        };
        let indent = &line[..line.len() - line.trim_start().len()];
        let mut block = Block {
            heading: std::mem::take(&mut heading),
            info,
            content: String::new(),
            closed: false,
        };
        let mut inner = 0;
        for line in lines.by_ref() {
            // A fence with a language opens a block inside this one, as in a README.
            match fence(line).filter(|(other, _)| other.starts_with(marks)) {
                Some((_, "")) if inner == 0 => block.closed = true,
                Some((_, "")) => inner -= 1,
                Some(_) => inner += 1,
                None => {}
            }
            if block.closed {
                break;
            }
            let line = line.strip_prefix(indent).unwrap_or(line);
            // Some models close the fence on the last line of code.
            let last = line.strip_suffix(marks).filter(|code| {
                inner == 0 && !code.trim().is_empty() && !code.contains(['`', '~', '"'])
            });
            block.content.extend([last.unwrap_or(line), "\n"]);
            if last.is_some() {
                block.closed = true;
                break;
            }
        }
        found.extend(by_file(block));
    }
    found
}

/// A diff of several files is a block for each.
fn by_file(block: Block<'_>) -> Vec<Block<'_>> {
    let text = &block.content;
    let opens_file = |at: &usize| {
        let mut lines = text[*at..].lines();
        match text.starts_with("diff --git ") {
            true => lines
                .next()
                .is_some_and(|line| line.starts_with("diff --git ")),
            false => {
                lines.next().is_some_and(|line| line.starts_with("--- "))
                    && lines.next().is_some_and(|line| line.starts_with("+++ "))
            }
        }
    };
    let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let starts: Vec<_> = line_starts.filter(opens_file).chain([text.len()]).collect();
    if starts.len() < 3 || starts[0] != 0 {
        return vec![block];
    }
    starts
        .windows(2)
        .map(|part| Block {
            content: text[part[0]..part[1]].into(),
            ..block
        })
        .collect()
}

/// Search-and-replace blocks have markers of their own, and often come without a fence.
fn unfenced_edits(text: &str) -> Option<Block<'_>> {
    let start = text[..text.find("<<< SEARCH")?].trim_end_matches('<').len();
    let heading = text[..start]
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or_default();
    Some(Block {
        heading,
        info: "",
        content: format!("{}\n", &text[start..]),
        closed: true,
    })
}

impl Block<'_> {
    /// The path that the fence, or the line above it, gives. In a sentence only a declared file counts.
    fn path(&self, declared: &[String]) -> Option<String> {
        fn words(line: &str) -> Vec<&str> {
            let apart = |c: char| c.is_whitespace() || "`*\"':=#,".contains(c);
            line.split(apart)
                .map(|word| word.trim_end_matches('.').trim_start_matches("./"))
                .filter(|word| !word.is_empty())
                .collect()
        }
        let is_path = |word: &&str| {
            word.contains(['.', '/']) && word.contains(char::is_alphabetic) && !word.contains('(')
        };
        let (info, heading) = (words(self.info), words(self.heading));
        let comment = self
            .content
            .lines()
            .next()
            .filter(|line| line.starts_with(['#', '/']))
            .map(words)
            .unwrap_or_default();
        let known = info
            .iter()
            .chain(heading.iter().rev())
            .chain(&comment)
            .copied()
            .find(|word| declared.iter().any(|path| path == word));
        let short = heading.last().copied().filter(|_| heading.len() <= 2);
        let header = |start: &str, side: &str| {
            let path = self
                .content
                .lines()
                .take(8)
                .find_map(|line| line.strip_prefix(start)?.split('\t').next())?
                .trim();
            Some(path.strip_prefix(side).unwrap_or(path))
        };
        let in_diff = match header("+++ ", "b/") {
            Some("/dev/null") => header("--- ", "a/"),
            new => new.or(header("rename to ", "./")),
        };
        let above_search = self
            .content
            .split_once("\n<<<<")
            .map(|(first, _)| first.trim())
            .filter(|first| !first.contains(char::is_whitespace));
        in_diff
            .or(above_search.filter(is_path))
            .or(known)
            .or(info.last().copied().filter(is_path))
            .or(short.filter(is_path))
            .map(str::to_owned)
    }

    /// Whether it is a diff, or holds search-and-replace blocks. A reply may have several for one file.
    fn is_edit(&self) -> bool {
        matches!(self.info, "diff" | "patch") || self.content.contains("<<< SEARCH")
    }

    /// A reply may show the code as it was, and then as it should be.
    fn is_announced(&self) -> bool {
        let heading = self.heading.to_lowercase();
        [
            "fixed",
            "corrected",
            "updated",
            "revised",
            "final",
            "after:",
        ]
        .iter()
        .any(|word| heading.contains(word))
    }

    /// Whether its language could be that of the file; a `bash` block beside a Python file is a usage hint.
    fn suits(&self, path: &str) -> bool {
        let language = self.info.to_lowercase();
        let extension = path.rsplit('.').next().unwrap_or_default();
        matches!(language.as_str(), "bash" | "sh" | "shell" | "console")
            == matches!(extension, "sh" | "bash")
    }
}

/// A `write_file` call for each file in the reply. `declared` are the task's files that are plain paths.
pub fn read_blocks(reply: &Reply, declared: &[String], only_one: bool) -> Reading {
    let text = without_thinking(&reply.text);
    let mut found = blocks(text);
    if found.is_empty() {
        found.extend(unfenced_edits(text));
    }
    let cut = found
        .pop_if(|last| !last.closed && reply.is_cut())
        .is_some();
    if only_one
        && found.len() > 1
        && !reply.is_cut()
        && declared.iter().all(|path| path.ends_with(".md"))
    {
        found.truncate(1);
        found[0].content = outermost(text).unwrap_or_default();
    }
    let mut files: Vec<(String, &str)> = Vec::new();
    if let ([path], true) = (declared, only_one) {
        let is_another = |block: &Block| {
            let is_tests = words(&block.heading.to_lowercase())
                .any(|word| matches!(word, "test" | "tests"))
                && !is_test(path);
            block.path(declared).map_or(is_tests, |named| {
                !named.ends_with(path) && !path.ends_with(&named)
            })
        };
        let named = found
            .iter()
            .find(|block| block.path(declared).as_ref() == Some(path) && block.suits(path));
        let chosen = found
            .iter()
            .rfind(|block| block.is_announced() && block.suits(path) && !is_another(block))
            .or(named)
            .or(found.iter().find(|block| block.suits(path)))
            .or(found.first().filter(|_| found.len() == 1 && !cut));
        let edits: Vec<_> = found
            .iter()
            .filter(|block| block.is_edit() && !is_another(block))
            .collect();
        let chosen = if edits.is_empty() {
            Vec::from_iter(chosen)
        } else {
            edits
        };
        files.extend(
            chosen
                .into_iter()
                .map(|block| (path.clone(), block.content.as_str())),
        );
    } else if !reply.is_cut() {
        files.extend(
            found
                .iter()
                .take(super::reading::MAX_CALLS)
                .filter_map(|block| Some((block.path(declared)?, block.content.as_str()))),
        );
    }
    let problem = match (files.is_empty(), reply.is_cut()) {
        (false, _) => None,
        (true, true) => Some("The reply was cut off. Reply with shorter code, and nothing else."),
        (true, false) if only_one => Some("Reply with the code in one code block."),
        (true, false) => {
            Some("Reply with each file's path on its own line, then its code in a code block.")
        }
    };
    let call = |(path, content): (String, &str)| {
        let arguments = Map::from_iter([
            ("path".into(), path.into()),
            ("content".into(), content.into()),
        ]);
        Call {
            id: String::new(),
            name: "write_file".into(),
            arguments,
        }
    };
    Reading {
        calls: files.into_iter().map(call).collect(),
        prose: text.trim().into(),
        problems: problem.map(Into::into).into_iter().collect(),
    }
}

/// What may be the whole file, in a reply that is the file or holds it in a code block.
pub fn unfenced(text: &str) -> Vec<String> {
    outermost(text)
        .into_iter()
        .chain([text.to_owned()])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(text: &str, finish: &str, declared: &[&str]) -> Vec<(String, String)> {
        let reply = Reply {
            text: text.into(),
            finish: Some(finish.into()),
            ..Reply::default()
        };
        let declared: Vec<_> = declared.iter().map(|path| path.to_string()).collect();
        let calls = read_blocks(&reply, &declared, declared.len() == 1).calls;
        calls
            .iter()
            .map(|call| (call.text("path").into(), call.text("content").into()))
            .collect()
    }

    #[test]
    fn one_declared_file_takes_the_code_and_not_the_usage_hint() {
        let text = "```bash\npip install x\n```\n```python\nx = 1\n```\nUse it:\n```python\nprint(";
        assert_eq!(
            files(text, "length", &["a.py"]),
            [("a.py".into(), "x = 1\n".into())]
        );
        assert_eq!(files("```python\nx = ", "length", &["a.py"]), []);
    }

    #[test]
    fn a_later_block_replaces_the_file_unless_it_is_of_something_else() {
        let reply =
            |heading| format!("a.py\n```python\nfirst\n```\n{heading}\n```python\nsecond\n```");
        for (heading, taken) in [
            ("Fixed:", "second\n"),
            ("Updated tests:", "first\n"),
            ("Updated b.py", "first\n"),
        ] {
            assert_eq!(
                files(&reply(heading), "stop", &["a.py"]),
                [("a.py".into(), taken.into())],
                "{heading}"
            );
        }
    }

    #[test]
    fn several_files_need_their_names() {
        let text = "**src/a.py**\n```python\na\n```\nNow for b.md, as asked:\n```md\n```sh\nls\n```\n```\nThen call os.exit:\n```\nc\n```";
        let expected = [
            ("src/a.py".into(), "a\n".into()),
            ("b.md".into(), "```sh\nls\n```\n".into()),
        ];
        assert_eq!(files(text, "stop", &["b.md", "c.py"]), expected);
    }
}
