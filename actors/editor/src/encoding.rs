//! How a file stores its text, so that a write can store it the same way.

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};

/// The encoding of a text file, with its byte order mark.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Encoding {
    #[default]
    Utf8,
    Utf8WithMark,
    Utf16Le,
    Utf16Be,
    /// Any other. It is read as Windows-1252, which gives every byte a character of its own.
    Legacy,
}

/// A text file.
#[derive(Default)]
pub(crate) struct Decoded {
    pub(crate) text: String,
    pub(crate) encoding: Encoding,
}

/// A file's text as an editor shows it. `None` for a binary file.
pub fn decode(bytes: &[u8]) -> Option<String> {
    Decoded::new(bytes).map(|file| file.text)
}

impl Decoded {
    /// `None` for a binary file.
    pub(crate) fn new(bytes: &[u8]) -> Option<Self> {
        let marked = encoding_rs::Encoding::for_bom(bytes);
        let (encoding, decoder, bytes) = match marked {
            Some((decoder, mark)) if decoder == UTF_16LE => {
                (Encoding::Utf16Le, decoder, &bytes[mark..])
            }
            Some((decoder, mark)) if decoder == UTF_16BE => {
                (Encoding::Utf16Be, decoder, &bytes[mark..])
            }
            _ if str::from_utf8(bytes).is_err() => (Encoding::Legacy, WINDOWS_1252, bytes),
            Some((decoder, mark)) => (Encoding::Utf8WithMark, decoder, &bytes[mark..]),
            None => (Encoding::Utf8, encoding_rs::UTF_8, bytes),
        };
        let text = decoder.decode_without_bom_handling_and_without_replacement(bytes)?;
        (!text.contains('\0')).then(|| Self {
            text: text.into_owned(),
            encoding,
        })
    }

    /// The bytes of this file with another text, or a character that it cannot hold.
    pub(crate) fn encode(&self, text: &str) -> Result<Vec<u8>, char> {
        let marked = || format!("\u{feff}{}", text.trim_start_matches('\u{feff}'));
        Ok(match self.encoding {
            Encoding::Utf8 => text.into(),
            Encoding::Utf8WithMark => marked().into(),
            Encoding::Utf16Le => marked().encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => marked().encode_utf16().flat_map(u16::to_be_bytes).collect(),
            // The true encoding is not known, so only the characters that the file has are sure to mean the same.
            Encoding::Legacy => match text
                .chars()
                .find(|c| !c.is_ascii() && !self.text.contains(*c))
            {
                Some(foreign) => return Err(foreign),
                None => WINDOWS_1252.encode(text).0.into_owned(),
            },
        })
    }

    /// Models write LF, and a changed ending on every line would bury the real change.
    pub(crate) fn with_own_line_ends(&self, text: &str) -> String {
        let crlf = self.text.matches("\r\n").count();
        if crlf == 0 || text.contains('\r') {
            return text.into();
        }
        let is_mostly_crlf = 2 * crlf > self.text.matches('\n').count();
        let own: std::collections::HashSet<_> = self.text.split_inclusive('\n').collect();
        let ended = |line: &str| {
            let with_crlf = line.replace('\n', "\r\n");
            // In a file of mixed endings, each line keeps its own.
            match (own.contains(line), own.contains(&*with_crlf)) {
                (false, true) => with_crlf,
                (true, false) => line.into(),
                _ if is_mostly_crlf => with_crlf,
                _ => line.into(),
            }
        };
        text.split_inclusive('\n').map(ended).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

        #[test]
        fn text_that_is_written_back_gives_the_same_bytes(mark in 0..4usize, rest in prop::collection::vec(1..=255u8, 0..12)) {
            let bytes = [[&[][..], &[0xff, 0xfe], &[0xfe, 0xff], &[0xef, 0xbb, 0xbf]][mark], &rest].concat();
            if let Some(file) = Decoded::new(&bytes) {
                prop_assert_eq!(file.encode(&file.text), Ok(bytes));
            }
        }
    }
}
