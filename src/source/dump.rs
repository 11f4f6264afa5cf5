//! Reads dumps: what kubectl, a must-gather or a script saved.
//!
//! `files` walks a folder and `archive` unpacks what is packed. `text` decodes each file, and `terminal`
//! blanks the prompts of a pasted dump. `json` and `yaml` cut the text into [`Part`]s, `pass` finds the
//! objects in those, and `catalog` hands the newest copy of each to the engine. `search` says what a file
//! that cannot be read may have held. No list is held whole, nothing is written to disk, and no message
//! quotes the input, since specs hold secrets.

mod archive;
mod catalog;
mod collectors;
mod files;
mod held;
mod json;
mod manifests;
mod pass;
mod search;
mod terminal;
mod text;
mod yaml;

use std::{
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

pub use manifests::each_manifest;

use self::catalog::Catalog;
use super::framing::MAX_OBJECT_BYTES;
use crate::{
    engine::{Dating, Engine},
    model::{Time, printable},
};

/// Each is far above what real dumps reach.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Also bounds the anchors of one YAML document.
    pub object_bytes: usize,
    pub nesting: usize,
    /// After decompression.
    pub file_bytes: u64,
    /// How many times its own size a file may grow to, by unpacking or through aliases.
    pub expansion: u64,
    /// The compressed items of a piped or packed list that names their kind only after them.
    pub held_bytes: usize,
    /// Zip archives that come through a pipe or another archive, and so must be held whole.
    pub zip_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            object_bytes: MAX_OBJECT_BYTES,
            nesting: 1000,
            file_bytes: 64 << 30,
            expansion: 500,
            held_bytes: 128 << 20,
            zip_bytes: 48 << 20,
        }
    }
}

impl Limits {
    fn allows_expansion(&self, from: u64, to: u64) -> bool {
        to <= from.saturating_mul(self.expansion).saturating_add(self.object_bytes as u64)
    }

    fn check_size(&self, stored_bytes: u64, unpacked_bytes: u64) -> io::Result<()> {
        let refusal = if unpacked_bytes > self.file_bytes {
            self.file_too_large()
        } else if !self.allows_expansion(stored_bytes, unpacked_bytes) {
            format!("it unpacks to more than {} times its size", self.expansion)
        } else {
            return Ok(());
        };
        Err(io::Error::new(io::ErrorKind::FileTooLarge, refusal))
    }

    fn object_too_large(&self) -> String {
        format!("an object is larger than {} MiB", self.object_bytes >> 20)
    }

    fn file_too_large(&self) -> String {
        match self.file_bytes >> 30 {
            0 => format!("it is larger than {} MiB; split it", self.file_bytes >> 20),
            gibibytes => format!("it is larger than {gibibytes} GiB; split it"),
        }
    }

    fn too_deep(&self) -> String {
        format!("an object is nested more than {} deep", self.nesting)
    }
}

/// A part of a document, as JSON.
#[derive(Clone, Copy)]
enum Part<'a> {
    /// The fields that come before `items`.
    Opening(&'a [u8]),
    /// One element of `items`.
    Item(&'a [u8]),
    /// The document with its `items` emptied. It comes after them.
    Document(&'a [u8]),
}

/// Takes each part, with the line on which it starts.
type Emit<'a> = &'a mut dyn FnMut(Part<'_>, u64) -> Result<()>;

/// Each path is a file, an archive, a folder, or `-` for standard input. Returns the time to judge it at.
pub fn load(engine: &mut Engine, paths: &[PathBuf], at: Option<Time>) -> Result<Time> {
    load_within(Limits::default(), engine, paths, at)
}

pub fn load_within(limits: Limits, engine: &mut Engine, paths: &[PathBuf], at: Option<Time>) -> Result<Time> {
    let mut catalog = Catalog::new(engine);
    let (mut fruitless, mut latest) = (Vec::new(), None);
    for path in paths {
        let before = catalog.sightings();
        let saved = files::read(path, &mut catalog, limits).with_context(|| cannot_read(path))?;
        if catalog.sightings() == before {
            fruitless.push(shown(path));
        } else {
            latest = latest.max(saved.or(Some((Time::now(), Dating::Now))));
        }
    }
    ensure!(
        catalog.sightings() > 0,
        "found no object to judge in {}; expected the YAML or JSON of {}",
        fruitless.join(", "),
        catalog.expected()
    );
    for file in fruitless {
        tracing::warn!(file, "found no object to judge");
    }
    let (time, dating) = at.map(|at| (at, Dating::Given)).or(latest).unwrap_or((Time::now(), Dating::Now));
    catalog.finish(time, dating);
    Ok(time)
}

fn shown(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { printable(&path.to_string_lossy()) }
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", shown(path))
}
