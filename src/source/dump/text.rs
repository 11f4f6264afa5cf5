//! Turns a file's bytes into UTF-8, whatever its encoding, and hands it to the parser of its format.

use std::{
    cell::{Cell, RefCell},
    io::{self, BufReader, Read},
    rc::Rc,
};

use anyhow::{Result, bail};

use super::{
    Emit,
    archive::Sizes,
    json,
    terminal::{Filter, Findings},
    yaml,
};
use crate::encoding;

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
pub struct TextReader<'a> {
    source: Box<dyn Read + 'a>,
    chunk: Vec<u8>,
    position: usize,
    findings: Rc<RefCell<Findings>>,
    meter: Rc<Meter>,
    sizes: &'a Sizes,
}

impl<'a> TextReader<'a> {
    pub fn open(bytes: impl Read + 'a, sizes: &'a Sizes) -> io::Result<Self> {
        let findings = Rc::<RefCell<Findings>>::default();
        let source = Box::new(Filter::new(BufReader::new(encoding::decode(bytes)), findings.clone()));
        let mut text = Self { source, chunk: Vec::new(), position: 0, findings, meter: Rc::default(), sizes };
        text.refill()?;
        Ok(text)
    }

    pub fn split(self, emit: Emit<'_>) -> Result<()> {
        let (findings, sizes, limits) = (self.findings(), self.sizes, self.sizes.limits);
        let emit: Emit<'_> = &mut |part, line| {
            sizes.count_part()?;
            emit(part, line)
        };
        let outcome = match self.format() {
            Format::Json => json::split(self, limits, emit),
            Format::Yaml => yaml::split(self, limits, emit),
        };
        let refusal = findings.borrow_mut().refusal.take();
        refusal.map_or(outcome, |refusal| bail!(refusal))
    }

    pub fn meter(&self) -> Rc<Meter> {
        self.meter.clone()
    }

    /// The first 64 KiB, until some of the text is read.
    pub fn head(&self) -> &[u8] {
        &self.chunk
    }

    /// They grow as the text is read.
    pub fn findings(&self) -> Rc<RefCell<Findings>> {
        self.findings.clone()
    }

    pub fn format(&self) -> Format {
        let head = self.head().trim_ascii_start();
        // YAML may open with a bracket too, but then its first key has no quotes.
        let first_content = head.iter().find(|byte| !byte.is_ascii_whitespace() && !b"{}[],".contains(byte));
        let is_json = matches!(head.first(), Some(b'{' | b'[')) && matches!(first_content, None | Some(b'"'));
        if is_json { Format::Json } else { Format::Yaml }
    }

    fn refill(&mut self) -> io::Result<()> {
        let (meter, limits) = (&self.meter, self.sizes.limits);
        if meter.since_part.get() > limits.object_bytes {
            return Err(io::Error::other(limits.object_too_large()));
        }
        self.chunk.clear();
        self.position = 0;
        let length = self.source.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.chunk)?;
        meter.since_part.update(|bytes| bytes + length);
        meter.stored_bytes.set(self.sizes.stored_bytes());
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
            Some(0) => Err(io::Error::other(encoding::NOT_TEXT)),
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
impl Read for TextReader<'_> {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(slot) = buffer.first_mut() else { return Ok(0) };
        Ok(self.next_byte()?.map_or(0, |byte| {
            *slot = byte;
            1
        }))
    }
}
