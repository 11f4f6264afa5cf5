//! Items that wait for their list to name their kind. A pipe cannot be read twice and a temporary
//! file would put secrets on disk, so they wait in memory, compressed.

use std::io::{self, BufRead, BufReader, Read, Write};

use anyhow::{Result, bail};
use flate2::{Compression, bufread::DeflateDecoder, write::DeflateEncoder};

pub struct Held {
    /// `None` past the limit, which matters only if the items turn out to be wanted.
    encoder: Option<DeflateEncoder<Vec<u8>>>,
    limit: usize,
}

impl Held {
    pub fn new(limit: usize) -> Self {
        Self { encoder: Some(DeflateEncoder::new(Vec::new(), Compression::new(2))), limit }
    }

    pub fn push(&mut self, json: &[u8], line: u64) -> io::Result<()> {
        if let Some(encoder) = &mut self.encoder {
            // No JSON has a NUL.
            for part in [&line.to_le_bytes(), json, b"\0"] {
                encoder.write_all(part)?;
            }
        }
        self.encoder.take_if(|encoder| encoder.get_ref().len() > self.limit);
        Ok(())
    }

    pub fn release(self, list_line: u64, mut take: impl FnMut(&[u8], u64) -> Result<()>) -> Result<()> {
        let Some(encoder) = self.encoder else {
            bail!(
                "line {list_line}: this list names its kind after more than {} MiB of compressed items; save it to a file",
                self.limit >> 20
            )
        };
        let compressed = encoder.finish()?;
        let mut items = BufReader::new(DeflateDecoder::new(&compressed[..]));
        let (mut line, mut json) = ([0; 8], Vec::new());
        while !items.fill_buf()?.is_empty() {
            items.read_exact(&mut line)?;
            json.clear();
            items.read_until(0, &mut json)?;
            json.pop();
            take(&json, u64::from_le_bytes(line))?;
        }
        Ok(())
    }
}
