//! Opens gzip, tar and zip, one within another, as they stream by, and keeps their growth within the limits.

use std::{
    cell::Cell,
    fs::File,
    io::{self, BufReader, Cursor, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use flate2::read::MultiGzDecoder;
use infer::archive::{is_7z, is_bz2, is_gz, is_lz4, is_rar, is_tar, is_xz, is_zip, is_zst};
use zip::{ExtraField, ZipArchive};

use super::{Limits, collectors};
use crate::model::Time;

/// tar's header, which is the longest that tells a format.
const SIGNATURE_BYTES: u64 = 512;
const MOST_LAYERS: usize = 8;
/// A real object does not compress to less, since it has a name and a uid of its own.
const BYTES_PER_PART: u64 = 8;
const FREE_PARTS: u64 = 20_000;
/// For one entry's headers, since the tar crate holds a long name whole.
const HEADER_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Entry {
    /// Within an archive, as if that were a folder.
    pub path: PathBuf,
    /// `None` for a pipe.
    pub modified: Option<Time>,
    pub is_packed: bool,
    layers: usize,
    /// By the zip archives around it.
    held_bytes: u64,
}

impl Entry {
    pub fn new(path: &Path, modified: Option<Time>) -> Self {
        Self { path: path.into(), modified, is_packed: false, layers: 0, held_bytes: 0 }
    }

    fn member(&self, name: &str, modified: Option<i64>) -> Self {
        let path = self.path.join(name.trim_start_matches("./").trim_start_matches('/'));
        Self { path, modified: modified.and_then(Time::from_unix).or(self.modified), is_packed: true, ..*self }
    }
}

pub trait Visitor {
    fn file(&mut self, entry: &Entry, bytes: &mut dyn Read, sizes: &Sizes) -> Result<()>;
    /// The rest of its archive can still be read.
    fn unreadable(&mut self, path: &Path, error: &anyhow::Error);
}

/// Of one file on disk, or one pipe, with all that is in it.
pub struct Sizes {
    pub limits: Limits,
    /// A zip archive can have the same bytes read many times.
    length: u64,
    read: Cell<u64>,
    unpacked: Cell<u64>,
    /// Files, documents and items, each of which costs far more than its bytes.
    parts: Cell<u64>,
}

impl Sizes {
    pub fn new(limits: Limits, length: Option<u64>) -> Self {
        Self {
            limits,
            length: length.unwrap_or(u64::MAX),
            read: Cell::new(0),
            unpacked: Cell::new(0),
            parts: Cell::new(0),
        }
    }

    pub fn stored_bytes(&self) -> u64 {
        self.read.get().min(self.length)
    }

    pub fn stored<R>(&self, bytes: R) -> Counted<'_, R> {
        Counted { bytes, count: &self.read, sizes: self, format: None }
    }

    fn unpacked<R>(&self, format: &'static str, bytes: R) -> Counted<'_, R> {
        Counted { bytes, count: &self.unpacked, sizes: self, format: Some(format) }
    }

    pub fn count_part(&self) -> io::Result<()> {
        self.parts.update(|parts| parts + 1);
        self.check()
    }

    fn check(&self) -> io::Result<()> {
        if self.unpacked.get() > 0 && self.parts.get() > FREE_PARTS + self.stored_bytes() / BYTES_PER_PART {
            let refusal = format!("it unpacks to more than one file or object for every {BYTES_PER_PART} of its bytes");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, refusal));
        }
        self.limits.check_size(self.stored_bytes(), self.unpacked.get().max(self.stored_bytes()))
    }
}

/// A zip archive has its index at the end, so one on disk is read in place.
pub fn open_file(entry: &Entry, mut file: File, sizes: &Sizes, visitor: &mut dyn Visitor) -> Result<()> {
    let start = signature(&mut file)?;
    file.rewind()?;
    if is_zip(&start) {
        return open_zip(entry, sizes.stored(BufReader::new(file)), sizes, visitor);
    }
    open(entry, &mut sizes.stored(file), sizes, visitor)
}

pub fn open(entry: &Entry, bytes: &mut dyn Read, sizes: &Sizes, visitor: &mut dyn Visitor) -> Result<()> {
    ensure!(entry.layers <= MOST_LAYERS, "it is packed more than {MOST_LAYERS} times over");
    let entry = Entry { layers: entry.layers + 1, ..entry.clone() };
    let start = signature(bytes)?;
    let mut bytes = start.chain(bytes);
    if is_gz(&start) {
        open(&entry, &mut sizes.unpacked("gzip", MultiGzDecoder::new(bytes)), sizes, visitor)
    } else if is_tar(&start) {
        open_tar(&entry, &mut bytes, sizes, visitor)
    } else if is_zip(&start) {
        let (mut whole, limit) = (Vec::new(), sizes.limits.zip_bytes);
        let held_bytes = entry.held_bytes + bytes.take(limit - entry.held_bytes + 1).read_to_end(&mut whole)? as u64;
        ensure!(held_bytes <= limit, "a zip archive over {} MiB must be a file of its own; unpack it", limit >> 20);
        open_zip(&Entry { held_bytes, ..entry }, Cursor::new(whole), sizes, visitor)
    } else if [is_xz, is_bz2, is_zst, is_7z, is_lz4, is_rar].iter().any(|is| is(&start)) {
        bail!("it is packed with something other than gzip, tar or zip; unpack it")
    } else {
        visitor.file(&entry, &mut bytes, sizes)
    }
}

fn signature(bytes: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    bytes.take(SIGNATURE_BYTES).read_to_end(&mut start).map(|_| start)
}

fn open_tar(entry: &Entry, bytes: &mut dyn Read, sizes: &Sizes, visitor: &mut dyn Visitor) -> Result<()> {
    let allowance = Cell::new(HEADER_BYTES);
    let mut archive = tar::Archive::new(Allowed(bytes, &allowance));
    for member in archive.entries()? {
        let mut member = member.map_err(|error| damaged("tar", error))?;
        allowance.set(member.size().saturating_add(HEADER_BYTES));
        let modified = member.header().mtime().ok().and_then(|seconds| seconds.try_into().ok());
        let inner = entry.member(&String::from_utf8_lossy(&member.path_bytes()), modified);
        // A link leads to a file that is in the archive too, or to none.
        if member.header().entry_type().is_file() {
            open_member(&inner, &mut member, sizes, visitor)?;
        } else if member.header().entry_type().is_gnu_sparse() {
            open_member(&inner, &mut sizes.unpacked("tar", &mut member), sizes, visitor)?;
        }
    }
    // The crate takes the end of the input for the end of the archive, and gzip checks its sum last.
    ensure!(io::copy(&mut archive.into_inner(), &mut io::sink())? > 0, "the tar data is cut short");
    Ok(())
}

fn open_zip(entry: &Entry, bytes: impl Read + Seek, sizes: &Sizes, visitor: &mut dyn Visitor) -> Result<()> {
    let mut archive = ZipArchive::new(bytes).map_err(|error| damaged("zip", io::Error::other(error)))?;
    for index in 0..archive.len() {
        let name = archive.name_for_index(index).and_then(Result::ok).unwrap_or_default().replace('\\', "/");
        match archive.by_index(index) {
            Ok(member) if member.is_file() => {
                // The plain date of an entry has no time zone.
                let modified = member.extra_data_fields().find_map(|field| match field {
                    ExtraField::ExtendedTimestamp(times) => times.mod_time().map(i64::from),
                    _ => None,
                });
                open_member(&entry.member(&name, modified), &mut sizes.unpacked("zip", member), sizes, visitor)?;
            }
            Ok(_) => {}
            Err(error) => visitor.unreadable(&entry.member(&name, None).path, &error.into()),
        }
    }
    Ok(())
}

fn open_member(entry: &Entry, bytes: &mut dyn Read, sizes: &Sizes, visitor: &mut dyn Visitor) -> Result<()> {
    let outcome = if collectors::holds_no_objects(&entry.path) { Ok(()) } else { open(entry, bytes, sizes, visitor) };
    sizes.count_part()?;
    outcome.unwrap_or_else(|error| visitor.unreadable(&entry.path, &error));
    Ok(())
}

/// Names the format, as the crates' messages do not, and drops those, as tar's quote the input.
fn damaged(format: &str, error: io::Error) -> io::Error {
    if error.kind() == io::ErrorKind::FileTooLarge {
        return error;
    }
    io::Error::other(format!("the {format} data is damaged or cut short"))
}

pub struct Counted<'a, R> {
    bytes: R,
    count: &'a Cell<u64>,
    sizes: &'a Sizes,
    format: Option<&'static str>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = match (self.bytes.read(buffer), self.format) {
            (Err(error), Some(format)) => Err(damaged(format, error)),
            (outcome, _) => outcome,
        }?;
        self.count.update(|bytes| bytes + length as u64);
        self.sizes.check().map(|()| length)
    }
}

impl<R: Seek> Seek for Counted<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(position)
    }
}

/// As `Take`, but its limit can be raised while the tar crate owns it.
struct Allowed<'a>(&'a mut dyn Read, &'a Cell<u64>);

impl Read for Allowed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.take(self.1.get()).read(buffer)?;
        self.1.update(|bytes| bytes - length as u64);
        Ok(length)
    }
}
