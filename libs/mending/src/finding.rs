//! A diagnostic, placed in the text that it is about.

use smallcode_output::{Diagnostic, Position, Span, Unit};
use smallcode_syntax::edit::{Edit, collide};
use std::ops::Range;

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Debug)]
pub struct Finding {
    pub diagnostic: Diagnostic,
    pub identity: String,
    pub range: Range<usize>,
    /// The words of its line, which tell it from others of its identity wherever that line moves.
    pub line_text: String,
    /// The tool's fixes, each with whether it is safe.
    pub(crate) offers: Vec<(bool, Vec<Edit>)>,
}

/// Turns a tool's positions into bytes.
struct Places<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
    is_ascii: bool,
}

impl<'a> Places<'a> {
    fn new(text: &'a str) -> Self {
        // Tools count from after the mark.
        let first = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
        let later = text.match_indices('\n').map(|(at, _)| at + 1);
        Self {
            text,
            line_starts: std::iter::once(first).chain(later).collect(),
            is_ascii: text.is_ascii(),
        }
    }

    /// Without its ending. The line after the last is empty.
    fn line(&self, line: usize) -> Range<usize> {
        let start = self
            .line_starts
            .get(line.saturating_sub(1))
            .copied()
            .unwrap_or(self.text.len());
        start..start + self.text[start..].lines().next().map_or(0, str::len)
    }

    fn byte(&self, position: Position) -> usize {
        let (within, count, unit) = match position {
            Position::Offset(count, Unit::Bytes) => (0..self.text.len(), count, Unit::Bytes),
            Position::Offset(count, unit) => (self.line_starts[0]..self.text.len(), count, unit),
            Position::Column(line, count, unit) => (self.line(line), count, unit),
        };
        let text = &self.text[within.clone()];
        if self.is_ascii || unit == Unit::Bytes {
            return within.start + text.floor_char_boundary(count);
        }
        let mut counted = 0;
        for (at, letter) in text.char_indices() {
            if counted >= count {
                return within.start + at;
            }
            counted += if unit == Unit::Utf16 {
                letter.len_utf16()
            } else {
                1
            };
        }
        within.end
    }

    fn range(&self, [start, end]: Span) -> Range<usize> {
        let start = self.byte(start);
        start..self.byte(end).max(start)
    }
}

/// `diagnostics` are those of the file that has this text.
pub fn findings(diagnostics: &[Diagnostic], text: &str) -> Vec<Finding> {
    let places = Places::new(text);
    let finding = |diagnostic: &Diagnostic| {
        let line = places.line(diagnostic.line);
        let edits = |edits: &[(Span, String)]| -> Vec<_> {
            let edit = |(span, text): &(Span, String)| Edit {
                range: places.range(*span),
                text: text.clone(),
            };
            joined(edits.iter().map(edit).collect())
        };
        let mut offers: Vec<_> = diagnostic
            .fixes
            .iter()
            .map(|fix| (fix.is_safe, edits(&fix.edits)))
            .collect();
        offers.retain(|(_, edits)| {
            !edits.is_empty() && edits.is_sorted_by(|one, next| !collide(&one.range, &next.range))
        });
        Finding {
            identity: diagnostic.identity(),
            range: diagnostic
                .span
                .map_or(line.clone(), |span| places.range(span)),
            line_text: text[line].trim().into(),
            offers,
            diagnostic: Diagnostic {
                fixes: Vec::new(),
                ..diagnostic.clone()
            },
        }
    };
    diagnostics.iter().map(finding).collect()
}

/// In the order of the text, with those that follow each other directly as one.
fn joined(mut edits: Vec<Edit>) -> Vec<Edit> {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    edits.dedup_by(|next, first| {
        let follows = first.range.end == next.range.start;
        if follows {
            first.range.end = next.range.end;
            first.text.push_str(&next.text);
        }
        follows
    });
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_way_of_counting_finds_the_same_byte() {
        let text = "\u{feff}a\r\né😀x\r\n";
        let places = Places::new(text);
        for position in [
            Position::Column(2, 2, Unit::Characters),
            Position::Column(2, 3, Unit::Utf16),
            Position::Column(2, 6, Unit::Bytes),
            Position::Offset(6, Unit::Utf16),
            Position::Offset(12, Unit::Bytes),
        ] {
            assert_eq!(Some(places.byte(position)), text.find('x'), "{position:?}");
        }
        assert_eq!(
            places.byte(Position::Column(99, 99, Unit::Bytes)),
            text.len()
        );
    }
}
