//! Text as people save it: UTF-8 or UTF-16, with or without a byte order mark, with any line ending.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// For what people write: settings, tasks and prompts.
const MAX_BYTES: u64 = 4 << 20;

/// The whole file, with `\n` after each line.
pub fn read(path: &Path) -> Result<String> {
    read_up_to(MAX_BYTES, path)
}

pub fn read_up_to(max_bytes: u64, path: &Path) -> Result<String> {
    let text = || lines_up_to(max_bytes, File::open(path)?).map(|line| Ok(line? + "\n")).collect::<Result<String>>();
    text().with_context(|| format!("cannot read {}", path.display()))
}

/// As [`read`], for a file that need not exist.
pub fn read_if_present(path: &Path) -> Result<String> {
    if path.is_file() { read(path) } else { Ok(String::new()) }
}

/// Each line as soon as it is complete, so that a pipe can be read while it is written.
pub fn lines(source: impl Read) -> impl Iterator<Item = Result<String>> {
    lines_up_to(MAX_BYTES, source)
}

fn lines_up_to(max_bytes: u64, source: impl Read) -> impl Iterator<Item = Result<String>> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut reader = BufReader::new(decoded.take(max_bytes + 1));
    let mut number = 0;
    let next_line = std::iter::from_fn(move || {
        number += 1;
        read_line(&mut reader, number, max_bytes).transpose()
    });
    next_line.flat_map(|line| match line {
        Ok(line) => line.split('\r').map(|part| Ok(part.to_owned())).collect(),
        Err(error) => vec![Err(error)],
    })
}

fn read_line(reader: &mut BufReader<io::Take<impl Read>>, number: usize, max_bytes: u64) -> Result<Option<String>> {
    let mut line = Vec::new();
    if reader.read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    ensure!(reader.get_ref().limit() > 0, "it is over the limit of {} MiB", max_bytes >> 20);
    let text = str::from_utf8(&line).ok().filter(|text| !text.contains('\0'));
    let text = text.with_context(|| format!("line {number} is not UTF-8 text. Save the file as UTF-8"))?;
    Ok(Some(text.trim_end_matches(['\r', '\n']).to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(bytes: &[u8]) -> Result<Vec<String>> {
        lines(bytes).collect()
    }

    #[test]
    fn every_usual_way_of_saving_reads_alike() {
        let utf16 = |to_bytes: fn(u16) -> [u8; 2]| "\u{feff}café\r\nexit".encode_utf16().flat_map(to_bytes).collect();
        let saved: [Vec<u8>; 6] = [
            "café\nexit\n".into(),
            "café\r\nexit\r\n".into(),
            "café\rexit\r".into(),
            "\u{feff}café\nexit".into(),
            utf16(u16::to_le_bytes),
            utf16(u16::to_be_bytes),
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes).unwrap(), ["café", "exit"], "{bytes:?}");
        }
    }

    #[test]
    fn an_unmarked_encoding_is_refused_with_its_line() {
        assert!(decode(b"one\ncaf\xe9\n").unwrap_err().to_string().starts_with("line 2 is not UTF-8"));
        assert!(decode(b"h\0i\0").unwrap_err().to_string().starts_with("line 1 is not UTF-8"));
    }
}
