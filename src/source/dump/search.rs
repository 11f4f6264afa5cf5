//! Searches a file that is not read as a dump for objects that the exporter would have wanted.
//!
//! No parser would take these files, so it goes by shape: `apiVersion`, `kind` and `metadata` side by
//! side. A log line or an owner reference that only names a kind does not have it.

use std::{
    fs::File,
    io::{BufReader, Read},
    path::Path,
};

use anyhow::{Result, ensure};

use super::{
    Limits,
    catalog::{Catalog, Type},
    compression::{self, BLOCK_BYTES, Unpacked},
    shown,
};
use crate::wire::Text;

/// More than a key and an API group need.
const FIELD_BYTES: usize = 512;
/// Audit logs are gigabytes of requests, with copies of objects as they once were.
const AUDIT_EVENT: &[u8] = br#"{"kind":"Event","apiVersion":"audit.k8s.io/"#;

/// Warns if the file may hold wanted objects, and keeps their rollouts from being complete.
pub fn account_for(path: &Path, catalog: &mut Catalog<'_>, limits: Limits) {
    let file = shown(path);
    match wanted_types(path, catalog, limits) {
        Ok(types) if types.is_empty() => tracing::debug!(file, "skipped a file that has no object to judge"),
        Ok(types) => {
            let kinds = types.iter().map(|found| &*found.kind).collect::<Vec<_>>().join(",");
            tracing::warn!(file, kinds, "skipped a file that seems to hold objects; save them as plain YAML or JSON");
            catalog.note_unread(path, |resource| types.iter().any(|found| found.may_be(resource)));
        }
        Err(error) => {
            tracing::warn!(file, %error, "skipped a file that may hold objects");
            catalog.note_unread(path, |_| true);
        }
    }
}

fn wanted_types(path: &Path, catalog: &Catalog<'_>, limits: Limits) -> Result<Vec<Type>> {
    let Unpacked { start, bytes, stored_bytes } = compression::unpack(File::open(path)?)?;
    if start.starts_with(AUDIT_EVENT) {
        return Ok(Vec::new());
    }
    let mut search = Search { catalog, field: Vec::new(), depth: None, mappings: Vec::new(), found: Vec::new() };
    let (mut bytes, mut block) = (BufReader::with_capacity(64 << 10, bytes), Vec::new());
    let (mut total_bytes, mut starts_file) = (0, true);
    while bytes.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)? > 0 {
        total_bytes += block.len() as u64;
        limits.check_size(stored_bytes.get(), total_bytes)?;
        ensure!(!(starts_file && compression::is_compressed(&block)), compression::ARCHIVE);
        starts_file = compression::is_tar_header(&block);
        if starts_file {
            search.take(b'\n');
        } else {
            block.iter().for_each(|byte| search.take(*byte));
        }
        block.clear();
    }
    search.take(b'\n');
    Ok(search.found)
}

struct Search<'a, 'engine> {
    catalog: &'a Catalog<'engine>,
    /// The line so far, or in a line of JSON, what follows the last comma or brace.
    field: Vec<u8>,
    /// How many braces are open, in a line of JSON.
    depth: Option<usize>,
    /// Those that have not ended, outermost first.
    mappings: Vec<Mapping>,
    found: Vec<Type>,
}

#[derive(Default)]
struct Mapping {
    indent: usize,
    stated: Type,
    has_metadata: bool,
}

impl Search<'_, '_> {
    #[inline]
    fn take(&mut self, byte: u8) {
        match (byte, self.depth) {
            // Without these, UTF-16 and byte-order marks need no decoder, even within a tar archive.
            (0 | 0x80.., _) => {}
            (b'\n' | b'\r', _) => {
                self.end_field();
                self.depth = None;
            }
            (b'{', None) if self.field.len() < FIELD_BYTES && self.field.iter().all(|byte| b" \t-[".contains(byte)) => {
                self.field.clear();
                self.depth = Some(1);
            }
            (b'{' | b'}' | b',', Some(depth)) => {
                self.end_field();
                let depth = (depth + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'));
                self.mappings.retain(|mapping| mapping.indent <= FIELD_BYTES + depth);
                self.depth = Some(depth.min(FIELD_BYTES));
            }
            _ if self.field.len() < FIELD_BYTES => self.field.push(byte),
            _ => {}
        }
    }

    fn end_field(&mut self) {
        let field = std::mem::take(&mut self.field);
        // `>` is how mail quotes.
        if let Some(column) = field.iter().position(|byte| !b" \t->".contains(byte)) {
            // A line of JSON lies deeper than any indented one.
            let indent = self.depth.map_or(column, |depth| FIELD_BYTES + depth);
            let starts_item = field[..column].contains(&b'-');
            self.mappings.retain(|mapping| mapping.indent + usize::from(starts_item) <= indent);
            self.note(indent, &field[column..]);
        }
        self.field = field;
        self.field.clear();
    }

    fn note(&mut self, indent: usize, field: &[u8]) {
        let Some(colon) = memchr::memchr(b':', field) else { return };
        let key = bare(&field[..colon]);
        if !matches!(key, "apiVersion" | "kind" | "metadata") {
            return;
        }
        let mut mapping = self.mappings.pop_if(|mapping| mapping.indent == indent).unwrap_or_default();
        let value = Text(bare(&field[colon + 1..]).into());
        match key {
            "apiVersion" => mapping.stated.api_version = value,
            "kind" => mapping.stated.kind = value,
            _ => mapping.has_metadata = true,
        }
        let object = mapping.stated.of_items();
        let is_object = object.is_whole() && (mapping.has_metadata || mapping.stated.kind.ends_with("List"));
        if is_object && self.catalog.may_want(&object) && !self.found.iter().any(|found| found.is_same_kind(&object)) {
            self.found.push(object);
        }
        self.mappings.push(Mapping { indent, ..mapping });
    }
}

/// The first word, without quotes.
fn bare(text: &[u8]) -> &str {
    let mut words = text.split(|byte| b" \t\"',".contains(byte));
    words.find(|word| !word.is_empty()).and_then(|word| str::from_utf8(word).ok()).unwrap_or_default()
}
