//! Reads dumps: what kubectl, a must-gather or a script saved.
//!
//! `text` undoes compression and encodings, and `terminal` blanks the prompts of a pasted dump. `json`
//! and `yaml` cut the text into [`Part`]s, `pass` finds the objects in those, and `catalog` hands the
//! newest copy of each to the engine. `search` looks through the files that none of them can read.
//! No list is held whole, nothing is written to disk, and no message quotes the input, since specs
//! hold secrets.

mod catalog;
mod compression;
mod folder;
mod held;
mod json;
mod pass;
mod search;
mod terminal;
mod text;
mod yaml;

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use self::{
    catalog::Catalog,
    pass::{Kindless, Pass},
    text::{Format, TextReader},
};
use super::framing::MAX_OBJECT_BYTES;
use crate::{
    engine::Engine,
    model::{Resource, Time, printable},
};

/// Each is far above what real dumps reach.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Also bounds the anchors of one YAML document.
    pub object_bytes: usize,
    pub nesting: usize,
    /// After decompression.
    pub file_bytes: u64,
    /// How many times its own size a file may grow to, through gzip or through aliases.
    pub expansion: u64,
    /// The compressed items of a piped list that names their kind only after them.
    pub held_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            object_bytes: MAX_OBJECT_BYTES,
            nesting: 1000,
            file_bytes: 64 << 30,
            expansion: 500,
            held_bytes: 128 << 20,
        }
    }
}

impl Limits {
    fn allows_expansion(&self, from: u64, to: u64) -> bool {
        to <= from.saturating_mul(self.expansion).saturating_add(self.object_bytes as u64)
    }

    fn check_size(&self, stored_bytes: u64, unpacked_bytes: u64) -> io::Result<()> {
        if unpacked_bytes > self.file_bytes {
            return Err(io::Error::other(self.file_too_large()));
        }
        if !self.allows_expansion(stored_bytes, unpacked_bytes) {
            return Err(io::Error::other(format!("it unpacks to more than {} times its size", self.expansion)));
        }
        Ok(())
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

/// Each path is a file, a folder, or `-` for standard input.
pub fn load(engine: &mut Engine, paths: &[PathBuf], now: Time) -> Result<()> {
    load_within(Limits::default(), engine, paths, now)
}

pub fn load_within(limits: Limits, engine: &mut Engine, paths: &[PathBuf], now: Time) -> Result<()> {
    let mut catalog = Catalog::new(engine, now);
    let mut fruitless = Vec::new();
    for path in paths {
        let before = catalog.sightings();
        if path != Path::new("-") && path.is_dir() {
            folder::read(path, &mut catalog, limits)?;
        } else {
            read_file(path, &mut catalog, limits).with_context(|| cannot_read(path))?;
        }
        if catalog.sightings() == before {
            fruitless.push(shown(path));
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
    catalog.finish();
    Ok(())
}

fn shown(path: &Path) -> String {
    if path == Path::new("-") { "standard input".to_owned() } else { printable(&path.to_string_lossy()) }
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", shown(path))
}

fn read_file(path: &Path, catalog: &mut Catalog<'_>, limits: Limits) -> Result<()> {
    let metadata = if path == Path::new("-") { None } else { Some(fs::metadata(path)?) };
    let Some(file) = metadata.filter(fs::Metadata::is_file) else {
        return read_once(path, catalog, Kindless::Hold(None), limits).map(drop);
    };
    ensure!(file.len() <= limits.file_bytes, limits.file_too_large());
    let before = catalog.objects_of_any_kind();
    if let Kindless::Note(lists) = read_once(path, catalog, Kindless::Note(Default::default()), limits)?
        && !lists.is_empty()
    {
        read_once(path, catalog, Kindless::Collect(lists), limits)?;
    }
    // Something else may be wrapped around them, such as watch events or a script's report.
    if catalog.objects_of_any_kind() == before {
        search::account_for(path, catalog, limits);
    }
    Ok(())
}

fn read_once(path: &Path, catalog: &mut Catalog<'_>, kindless: Kindless, limits: Limits) -> Result<Kindless> {
    let is_stdin = path == Path::new("-");
    let text =
        if is_stdin { TextReader::open(io::stdin(), limits) } else { TextReader::open(File::open(path)?, limits) }?;
    let (format, findings) = (text.format(), text.findings());
    let is_first_reading = !matches!(kindless, Kindless::Collect(_));
    let mut pass = Pass::new(catalog, path, format, kindless, limits);
    let mut emit = |part: Part<'_>, line| pass.take(part, line);
    let outcome = match format {
        Format::Json => json::split(text, limits, &mut emit),
        Format::Yaml => yaml::split(text, limits, &mut emit),
    };
    let (kindless, findings) = (pass.finish(), findings.take());
    if is_first_reading {
        findings.failures.iter().for_each(|(plural, line)| note_failure(path, *line, plural.as_deref(), catalog));
    }
    if let Some(refusal) = findings.refusal {
        bail!(refusal);
    }
    outcome.map(|()| kindless)
}

/// A failure that names no resource may have cost objects of any.
fn note_failure(path: &Path, line: u64, plural: Option<&str>, catalog: &mut Catalog<'_>) {
    let concerns = |resource: &Resource| plural.is_none_or(|plural| plural == resource.plural);
    if catalog.resources().any(concerns) {
        tracing::warn!(file = shown(path), line, "kubectl reported an error, so objects may be missing");
        catalog.note_unread(path, concerns);
    }
}
