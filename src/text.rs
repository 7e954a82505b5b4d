//! Text files as editors and Windows save them.

use std::borrow::Cow;
use std::path::Path;

use crate::error::{Error, Fault};

/// UTF-8 with no byte-order mark, from UTF-8 or UTF-16. Line ends stay as they are.
pub fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => rest.into(),
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        [1..=0x7e, 0, 1..=0x7e, 0, ..] => from_utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7e, 0, 1..=0x7e, ..] => from_utf16(bytes, u16::from_be_bytes),
        _ => bytes.into(),
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Cow<'static, [u8]> {
    char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit))
        .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect::<String>()
        .into_bytes()
        .into()
}

/// The text with `\n` for line ends. Bytes that are not UTF-8 are read as Latin-1, which is what
/// an old Windows editor most likely meant.
pub fn decode(bytes: &[u8]) -> String {
    String::from_utf8(to_utf8(bytes).into_owned())
        .unwrap_or_else(|error| error.as_bytes().iter().copied().map(char::from).collect())
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

/// Reads a file that a person wrote, such as a query or a budget. `-` is standard input.
pub fn read(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let outcome = match path.to_str() {
        Some("-") => std::io::Read::read_to_end(&mut std::io::stdin(), &mut bytes).map(|_| bytes),
        _ => std::fs::read(path),
    };
    outcome
        .map(|bytes| decode(&bytes))
        .map_err(|error| Error::Input {
            path: path.display().to_string(),
            message: Fault::from(error).message,
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_save_a_file_reads_the_same() {
        let windows = "-- é\r\nselect 1";
        let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(bytes).collect()
        };
        let marked = format!("\u{feff}{windows}");
        for saved in [
            marked.clone().into_bytes(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(windows, u16::to_le_bytes),
            b"-- \xe9\rselect 1".to_vec(),
        ] {
            assert_eq!(decode(&saved), "-- é\nselect 1");
        }
    }
}
