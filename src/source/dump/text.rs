//! Turns a file's bytes into UTF-8, whatever its compression and encoding, and keeps it within the limits.

use std::{
    cell::Cell,
    io::{self, Cursor, Read},
    rc::Rc,
};

use anyhow::{Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::Limits;

const CHUNK_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Yaml,
}

/// How far the text has been read. A parser owns the text, so its caller looks here.
#[derive(Default)]
pub struct Meter {
    line_breaks: Cell<u64>,
    since_part: Cell<usize>,
    stored_bytes: Cell<u64>,
}

impl Meter {
    pub fn line(&self) -> u64 {
        self.line_breaks.get() + 1
    }

    /// Before decompression.
    pub fn stored_bytes(&self) -> u64 {
        self.stored_bytes.get()
    }

    /// Starts the allowance for one object afresh.
    pub fn part_ended(&self) {
        self.since_part.set(0);
    }
}

/// Valid UTF-8: a byte that is not becomes U+FFFD, which can only touch free text, as names are ASCII.
pub struct TextReader {
    source: Box<dyn Read>,
    chunk: Vec<u8>,
    position: usize,
    total_bytes: u64,
    is_archive: bool,
    meter: Rc<Meter>,
    limits: Limits,
}

impl TextReader {
    pub fn open(file: impl Read + 'static, limits: Limits) -> io::Result<Self> {
        let meter = Rc::<Meter>::default();
        let (mut start, mut bytes) = look_ahead(Counted { file, meter: meter.clone() })?;
        if start.starts_with(b"\x1f\x8b") {
            (start, bytes) = look_ahead(Gunzipped(MultiGzDecoder::new(bytes)))?;
        }
        let is_archive = start.starts_with(b"PK\x03\x04") || start.get(257..262) == Some(b"ustar");
        // The decoder goes by the byte-order mark, so a file that lacks one is given one.
        let mark: &[u8] = match start[..] {
            [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => b"",
            [1..=255, 0, 1..=255, 0, ..] => b"\xff\xfe",
            [0, 1..=255, 0, 1..=255, ..] => b"\xfe\xff",
            _ => b"\xef\xbb\xbf",
        };
        let source = Box::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(mark.chain(bytes)));
        let mut text = Self { source, chunk: Vec::new(), position: 0, total_bytes: 0, is_archive, meter, limits };
        text.refill()?;
        Ok(text)
    }

    pub fn meter(&self) -> Rc<Meter> {
        self.meter.clone()
    }

    /// The first 64 KiB, until some of the text is read.
    pub fn head(&self) -> &[u8] {
        &self.chunk
    }

    pub fn is_archive(&self) -> bool {
        self.is_archive
    }

    pub fn format(&self) -> Result<Format> {
        ensure!(!self.is_archive, "it is an archive; unpack it and name the folder");
        let head = self.head().trim_ascii_start();
        ensure!(!head.starts_with(b"```"), "line 1: remove the Markdown code fence around it");
        // YAML may open with a bracket too, but then its first key has no quotes.
        let first_content = head.iter().find(|byte| !byte.is_ascii_whitespace() && !b"{}[],".contains(byte));
        let is_json = matches!(head.first(), Some(b'{' | b'[')) && matches!(first_content, None | Some(b'"'));
        Ok(if is_json { Format::Json } else { Format::Yaml })
    }

    fn refill(&mut self) -> io::Result<()> {
        let Self { meter, limits, .. } = self;
        if meter.since_part.get() > limits.object_bytes {
            return Err(io::Error::other(limits.object_too_large()));
        }
        self.chunk.clear();
        self.position = 0;
        let length = self.source.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.chunk)?;
        meter.since_part.update(|bytes| bytes + length);
        self.total_bytes += length as u64;
        if self.total_bytes > limits.file_bytes {
            return Err(io::Error::other(limits.file_too_large()));
        }
        if !limits.allows_expansion(meter.stored_bytes(), self.total_bytes) {
            let message = format!("it unpacks to more than {} times its size", limits.expansion);
            return Err(io::Error::other(message));
        }
        Ok(())
    }

    #[inline]
    pub fn peek(&mut self) -> io::Result<Option<u8>> {
        if self.position == self.chunk.len() {
            self.refill()?;
        }
        Ok(self.chunk.get(self.position).copied())
    }

    #[inline]
    pub fn next_byte(&mut self) -> io::Result<Option<u8>> {
        let byte = self.peek()?;
        self.position += usize::from(byte.is_some());
        if byte == Some(b'\n') {
            self.meter.line_breaks.update(|count| count + 1);
        }
        Ok(byte)
    }

    #[inline]
    pub fn next_char(&mut self) -> io::Result<Option<char>> {
        match self.next_byte()? {
            None => Ok(None),
            Some(0) => Err(io::Error::other("it is not text")),
            Some(byte @ ..0x80) => Ok(Some(byte.into())),
            Some(lead) => {
                let length = lead.leading_ones().min(4);
                let mut code = u32::from(lead & (0x7f >> length));
                for _ in 1..length {
                    code = code << 6 | u32::from(self.next_byte()?.unwrap_or_default() & 0x3f);
                }
                Ok(Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)))
            }
        }
    }
}

/// A byte at a time, which is how serde_json asks, and keeps the line count exact.
impl Read for TextReader {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(slot) = buffer.first_mut() else { return Ok(0) };
        Ok(self.next_byte()?.map_or(0, |byte| {
            *slot = byte;
            1
        }))
    }
}

/// The first bytes, and a reader that still begins with them.
fn look_ahead(mut reader: impl Read + 'static) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut start = Vec::new();
    reader.by_ref().take(512).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(reader))))
}

struct Counted<R> {
    file: R,
    meter: Rc<Meter>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.meter.stored_bytes.update(|bytes| bytes + length as u64);
        Ok(length)
    }
}

/// Says that an error is gzip's, as flate2's own messages do not.
struct Gunzipped<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gunzipped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let explain = |error: io::Error| format!("the gzip data is damaged or cut short ({error})");
        self.0.read(buffer).map_err(|error| io::Error::new(error.kind(), explain(error)))
    }
}
