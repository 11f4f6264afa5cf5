//! Undoes gzip, and recognises the archives that a user has to unpack.

use std::{
    cell::Cell,
    io::{self, Cursor, Read},
    rc::Rc,
};

use flate2::read::MultiGzDecoder;

/// tar's unit.
pub const BLOCK_BYTES: u64 = 512;
pub const ARCHIVE: &str = "it is an archive, or compressed with something other than gzip; unpack it";

const GZIP: &[u8] = b"\x1f\x8b";
/// gzip, zip, xz, bzip2, zstd, 7z, lz4 and rar.
const SIGNATURES: [&[u8]; 8] =
    [GZIP, b"PK\x03\x04", b"\xfd7zXZ\0", b"BZh", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"\x04\x22\x4d\x18", b"Rar!\x1a"];

pub struct Unpacked {
    /// The first block of `bytes`.
    pub start: Vec<u8>,
    pub bytes: Box<dyn Read>,
    /// How much of the file has been read, before decompression.
    pub stored_bytes: Rc<Cell<u64>>,
}

pub fn unpack(file: impl Read + 'static) -> io::Result<Unpacked> {
    let stored_bytes = Rc::<Cell<u64>>::default();
    let (mut start, mut bytes) = look_ahead(Counted { file, count: stored_bytes.clone() })?;
    if start.starts_with(GZIP) {
        (start, bytes) = look_ahead(Gunzipped(MultiGzDecoder::new(bytes)))?;
    }
    Ok(Unpacked { start, bytes, stored_bytes })
}

pub fn is_compressed(start: &[u8]) -> bool {
    SIGNATURES.iter().any(|signature| start.starts_with(signature))
}

pub fn is_tar_header(block: &[u8]) -> bool {
    matches!(block.get(257..265), Some(b"ustar\x0000" | b"ustar  \0"))
}

/// The first block, and a reader that still begins with it.
fn look_ahead(mut reader: impl Read + 'static) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut start = Vec::new();
    reader.by_ref().take(BLOCK_BYTES).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(reader))))
}

struct Counted<R> {
    file: R,
    count: Rc<Cell<u64>>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.count.update(|bytes| bytes + length as u64);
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
