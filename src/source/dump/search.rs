//! Searches a file for objects that the exporter would have wanted, in case it cannot be read as a dump.
//!
//! No parser would take these files, so it goes by shape: `apiVersion`, `kind` and `metadata` side by
//! side. A log line or an owner reference that only names a kind does not have it.

use std::{
    cell::Cell,
    io::{self, Read},
};

use super::catalog::Type;
use crate::{model::Resource, wire::Text};

/// More than a key and an API group need.
const FIELD_BYTES: usize = 512;

/// Looks at the bytes on their way to a parser, since an archive cannot be read again once that fails.
pub struct Search<'a> {
    bytes: &'a mut dyn Read,
    wanted: Vec<&'static Resource>,
    /// Its owner clears this once the result can no longer matter, since searching is slow.
    is_needed: &'a Cell<bool>,
    /// A parser that met it has left the rest unread, and a decoder need not report it twice.
    failure: Option<String>,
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

impl Read for Search<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.bytes.read(buffer).inspect_err(|error| self.failure = Some(error.to_string()))?;
        if self.is_needed.get() {
            buffer[..length].iter().for_each(|byte| self.look_at(*byte));
        }
        Ok(length)
    }
}

impl<'a> Search<'a> {
    pub fn new(bytes: &'a mut dyn Read, wanted: Vec<&'static Resource>, is_needed: &'a Cell<bool>) -> Self {
        Self {
            bytes,
            wanted,
            is_needed,
            failure: None,
            field: Vec::new(),
            depth: None,
            mappings: Vec::new(),
            found: Vec::new(),
        }
    }

    /// Searches the rest, and returns the wanted types that the file seems to hold.
    pub fn finish(mut self, is_broken: bool) -> io::Result<Vec<Type>> {
        self.failure.take().map_or(Ok(()), |failure| Err(io::Error::other(failure)))?;
        io::copy(&mut self, &mut io::sink())?;
        self.look_at(b'\n');
        // What is cut short before its `kind` may be any kind of its group.
        let mut unfinished = self.mappings.iter().map(|mapping| &mapping.stated).filter(|it| it.kind.is_empty());
        let group = unfinished.find(|it| is_broken && it.api_version.contains('/') && self.wants(it)).cloned();
        Ok(self.found.into_iter().chain(group).collect())
    }

    fn wants(&self, object: &Type) -> bool {
        self.wanted.iter().any(|resource| object.may_be(resource))
    }

    #[inline]
    fn look_at(&mut self, byte: u8) {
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
        if field.starts_with(b"---") {
            self.mappings.clear();
        }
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
        if is_object && self.wants(&object) && !self.found.iter().any(|found| found.is_same_kind(&object)) {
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
