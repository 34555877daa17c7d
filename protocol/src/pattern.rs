//! Globs over the paths of a repository.

use globset::{ErrorKind, GlobBuilder, GlobMatcher};

const MAX_PATTERN_BYTES: usize = 4096;
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A glob over paths from the repository's root. A folder covers its contents.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    /// Each way to read it. A plain path has none.
    globs: Vec<GlobMatcher>,
}

impl Pattern {
    pub fn new(typed: &str) -> Result<Self, String> {
        let text = typed.trim().replace('\\', "/");
        if text.len() > MAX_PATTERN_BYTES {
            return Err(format!(
                "a path or glob may have {MAX_PATTERN_BYTES} bytes, and this has {}; split it",
                text.len()
            ));
        }
        if text.starts_with(['/', '~'])
            || text.get(1..3) == Some(":/")
            || text.split(['/', ',', '{', '}']).any(|part| part == "..")
        {
            return Err(format!(
                "`{typed}` leaves the repository; give a path from its root"
            ));
        }
        if text.is_empty() || text.starts_with('!') {
            return Err(format!(
                "`{typed}` is not a path or a glob; to keep files out, list them under `protect`"
            ));
        }
        let text = text
            .split('/')
            .filter(|part| !part.is_empty() && *part != ".")
            .collect::<Vec<_>>()
            .join("/");
        let text = if text.is_empty() {
            "**".to_owned()
        } else {
            text
        };
        if let Some(path) = unescaped(&text) {
            return Ok(Self {
                globs: Vec::new(),
                text: path,
            });
        }
        let globs = readings(&text)
            .map_err(|error| format!("`{typed}` is not a glob: {}", error.kind()))?;
        Ok(Self { globs, text })
    }

    /// The path, when the pattern has no wildcard.
    pub fn literal(&self) -> Option<&str> {
        self.globs.is_empty().then_some(&self.text)
    }

    pub fn covers(&self, path: &str) -> bool {
        let is =
            |path: &str| path == self.text || self.globs.iter().any(|glob| glob.is_match(path));
        is(path) || path.match_indices('/').any(|(at, _)| is(&path[..at]))
    }

    /// Whether some path might match both. It errs towards yes.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self.literal(), other.literal()) {
            (Some(ours), Some(theirs)) => self.covers(theirs) || other.covers(ours),
            (Some(path), None) => {
                let may_be_folder = !path
                    .rsplit('/')
                    .next()
                    .is_some_and(|name| name.contains('.'));
                let reaches = other.text.contains("**") && path.starts_with(other.head());
                other.covers(path)
                    || other.head().starts_with(&format!("{path}/"))
                    || (may_be_folder && reaches)
            }
            (None, Some(_)) => other.overlaps(self),
            (None, None) => {
                (self.head().starts_with(other.head()) || other.head().starts_with(self.head()))
                    && (self.tail().ends_with(other.tail()) || other.tail().ends_with(self.tail()))
            }
        }
    }

    fn head(&self) -> &str {
        self.text.split(WILDCARDS).next().unwrap_or_default()
    }

    fn tail(&self) -> &str {
        self.text
            .rsplit(['*', '?', ']', '}'])
            .next()
            .unwrap_or_default()
    }
}

/// Brackets are a class of characters, and also themselves, as in the folder `app/[id]`.
fn readings(text: &str) -> Result<Vec<GlobMatcher>, globset::Error> {
    let compile = |glob: &str| {
        Ok(GlobBuilder::new(glob)
            .literal_separator(true)
            .build()?
            .compile_matcher())
    };
    let as_class: Result<_, globset::Error> = compile(text);
    if !text.contains('[') {
        return Ok(vec![as_class?]);
    }
    let as_written = compile(&text.replace('[', "[[]"));
    match as_class {
        Ok(as_class) => Ok(std::iter::once(as_class).chain(as_written).collect()),
        Err(error) if matches!(error.kind(), ErrorKind::InvalidRange(..)) => Ok(vec![as_written?]),
        Err(error) => Err(error),
    }
}

/// The one path that a glob stands for, if each of its wildcards is escaped, as in `app/[[]id]/page.tsx`.
fn unescaped(mut glob: &str) -> Option<String> {
    let mut path = String::new();
    while let Some(at) = glob.find(WILDCARDS) {
        let &[b'[', escaped @ (b'*' | b'?' | b'[' | b'{' | b'}'), b']', ..] =
            &glob.as_bytes()[at..]
        else {
            return None;
        };
        path.push_str(&glob[..at]);
        path.push(escaped.into());
        glob = &glob[at + 3..];
    }
    Some(path + glob)
}

pub fn patterns(typed: &[String]) -> Result<Vec<Pattern>, String> {
    typed.iter().map(|text| Pattern::new(text)).collect()
}
