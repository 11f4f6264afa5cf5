//! Cuts YAML into parts of JSON as it streams by, so that one decoder serves both.
//!
//! It works on the parser's events, since serde-saphyr's own errors quote the input and its budgets
//! count a whole list as one document.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::value::RawValue;
use serde_saphyr::granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, Tag};

use super::{
    Emit, Limits, Part,
    text::{Meter, TextReader},
};

/// Roughly what the parser's table of anchors and ours spend on an entry.
const ANCHOR_OVERHEAD_BYTES: usize = 128;

pub fn split(mut text: TextReader<'_>, limits: Limits, emit: Emit<'_>) -> Result<()> {
    let meter = text.meter();
    let mut options = Options::default();
    options.set_emit_comments(false);
    options.emit_anchor_events = true;
    // One more, so that the refusal is ours and names the limit.
    (options.flow_nesting_limit, options.block_nesting_limit) = (limits.nesting + 1, limits.nesting + 1);
    let characters =
        std::iter::from_fn(move || text.next_char().map_err(|error| ErrorKind::Custom(error.to_string())).transpose());
    let mut converter = Converter {
        emit,
        meter,
        limits,
        json: Vec::new(),
        open: Vec::new(),
        anchors: HashMap::new(),
        anchor_bytes: 0,
        copied_bytes: 0,
        line: 1,
    };
    for event in Parser::new_from_fallible_iter_with_options(characters, options) {
        let (event, span) = event.map_err(|error| explain(&error, limits))?;
        converter.line = span.start.line() as u64;
        converter.take(event)?;
    }
    Ok(())
}

fn explain(error: &ScanError, limits: Limits) -> anyhow::Error {
    let message = match error.kind() {
        // The parser's message would quote it.
        ErrorKind::UnexpectedCharacter { .. } => "unexpected character".to_owned(),
        ErrorKind::RecursionLimitExceeded => limits.too_deep(),
        _ => error.info(),
    };
    anyhow!("line {}: {message}", error.marker().line())
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A sequence at the root.
    Documents,
    Document,
    /// A document's `items`.
    Items,
    Mapping,
    Sequence,
}

/// A collection that has not ended yet.
struct Open {
    role: Role,
    /// Where its JSON begins.
    start: usize,
    line: u64,
    /// Zero for none.
    anchor: usize,
    /// Keys and values so far.
    nodes: usize,
    merges: bool,
    /// Of a document: whether its latest key is `items`, and whether it has had `apiVersion` and `kind`.
    at_items: bool,
    has_type: [bool; 2],
}

impl Open {
    fn new(role: Role, start: usize, line: u64, anchor: usize) -> Self {
        Self { role, start, line, anchor, nodes: 0, merges: false, at_items: false, has_type: [false; 2] }
    }

    fn is_mapping(&self) -> bool {
        matches!(self.role, Role::Document | Role::Mapping)
    }

    fn expects_key(&self) -> bool {
        self.is_mapping() && self.nodes.is_multiple_of(2)
    }
}

struct Converter<'a> {
    emit: Emit<'a>,
    meter: Rc<Meter>,
    limits: Limits,
    /// The open collections so far. A part is cut off the end once it has been sent.
    json: Vec<u8>,
    open: Vec<Open>,
    anchors: HashMap<usize, Vec<u8>>,
    anchor_bytes: usize,
    /// By aliases and merges.
    copied_bytes: u64,
    line: u64,
}

impl Converter<'_> {
    fn take(&mut self, event: Event<'_>) -> Result<()> {
        let expects_key = self.open.last().is_some_and(Open::expects_key);
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                if expects_key {
                    self.note_key(&text, style)?;
                }
                let start = self.begin_node();
                match literal(&text, style, tag.as_deref()).filter(|_| !expects_key) {
                    Some(literal) => self.json.extend_from_slice(literal.as_bytes()),
                    None => serde_json::to_writer(&mut self.json, &text)?,
                }
                self.end_node(start, anchor, self.line)
            }
            Event::Alias(anchor) => {
                let start = self.begin_node();
                let Some(json) = self.anchors.get(&anchor) else { bail!("line {}: an alias holds itself", self.line) };
                ensure!(!expects_key || json.starts_with(b"\""), "line {}: a key is not a string", self.line);
                self.json.extend_from_slice(json);
                self.count_copy(start)?;
                self.end_node(start, 0, self.line)
            }
            Event::MappingStart(..) | Event::SequenceStart(..) if expects_key => {
                bail!("line {}: a key is not a string", self.line)
            }
            Event::MappingStart(_, anchor, _) => {
                let is_document = self.open.last().is_none_or(|parent| parent.role == Role::Documents);
                self.begin(if is_document { Role::Document } else { Role::Mapping }, anchor)
            }
            Event::SequenceStart(_, anchor, _) => match self.open.last() {
                None => self.begin(Role::Documents, anchor),
                Some(&Open { at_items: true, start, line, .. }) => {
                    (self.emit)(Part::Opening(&[&self.json[start..], b":[]}"].concat()), line)?;
                    self.begin(Role::Items, anchor)
                }
                Some(_) => self.begin(Role::Sequence, anchor),
            },
            Event::MappingEnd | Event::SequenceEnd => self.end(),
            Event::Anchor(_, name) => self.count_anchor(name.len() + ANCHOR_OVERHEAD_BYTES),
            Event::DocumentEnd => {
                self.anchors.clear();
                self.anchor_bytes = 0;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn note_key(&mut self, key: &str, style: ScalarStyle) -> Result<()> {
        let Some(parent) = self.open.last_mut() else { return Ok(()) };
        parent.merges |= key == "<<" && style == ScalarStyle::Plain;
        if parent.role != Role::Document {
            return Ok(());
        }
        parent.at_items = key == "items";
        let Some(index) = ["apiVersion", "kind"].iter().position(|name| *name == key) else { return Ok(()) };
        if std::mem::replace(&mut parent.has_type[index], true) {
            // `kubectl get -o yaml >> dump.yaml` puts no `---` between documents.
            self.end()?;
            self.begin(Role::Document, 0)?;
            return self.note_key(key, style);
        }
        Ok(())
    }

    fn begin(&mut self, role: Role, anchor: usize) -> Result<()> {
        ensure!(self.open.len() < self.limits.nesting, "line {}: {}", self.line, self.limits.too_deep());
        let open = Open::new(role, self.begin_node(), self.line, anchor);
        self.json.push(if open.is_mapping() { b'{' } else { b'[' });
        self.open.push(open);
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        self.json.push(if open.is_mapping() { b'}' } else { b']' });
        if open.merges {
            let merged = merge(&self.json[open.start..]);
            let merged =
                merged.with_context(|| format!("line {}: `<<` takes a mapping or a list of them", open.line))?;
            self.json.splice(open.start.., merged);
            self.count_copy(open.start)?;
        }
        self.end_node(open.start, open.anchor, open.line)
    }

    /// Writes what goes before the next node, and returns where that node begins.
    fn begin_node(&mut self) -> usize {
        if let Some(parent) = self.open.last_mut().filter(|open| !matches!(open.role, Role::Documents | Role::Items)) {
            if parent.nodes > 0 {
                self.json.push(if parent.is_mapping() && !parent.expects_key() { b':' } else { b',' });
            }
            parent.nodes += 1;
        }
        self.json.len()
    }

    fn end_node(&mut self, start: usize, anchor: usize, line: u64) -> Result<()> {
        ensure!(self.json.len() <= self.limits.object_bytes, "line {}: {}", self.line, self.limits.object_too_large());
        if anchor != 0 {
            self.count_anchor(self.json.len() - start)?;
            self.anchors.insert(anchor, self.json[start..].to_vec());
        }
        let json = &self.json[start..];
        match self.open.last().map(|parent| parent.role) {
            None | Some(Role::Documents) => (self.emit)(Part::Document(json), line)?,
            Some(Role::Items) => (self.emit)(Part::Item(json), line)?,
            Some(_) => return Ok(()),
        }
        self.meter.part_ended();
        self.json.truncate(start);
        Ok(())
    }

    fn count_anchor(&mut self, bytes: usize) -> Result<()> {
        self.anchor_bytes += bytes;
        let limit = self.limits.object_bytes;
        ensure!(self.anchor_bytes <= limit, "line {}: the anchors hold more than {} MiB", self.line, limit >> 20);
        Ok(())
    }

    fn count_copy(&mut self, start: usize) -> Result<()> {
        self.copied_bytes += (self.json.len() - start) as u64;
        ensure!(
            self.limits.allows_expansion(self.meter.stored_bytes(), self.copied_bytes),
            "line {}: aliases expand it to more than {} times its size",
            self.line,
            self.limits.expansion
        );
        Ok(())
    }
}

/// The JSON of a scalar that is not a string. `yes` and `on` are strings, as in YAML 1.2.
fn literal<'a>(text: &'a str, style: ScalarStyle, tag: Option<&Tag>) -> Option<&'a str> {
    let is_typed = match tag {
        Some(tag) => matches!(tag.core_suffix(), Some("null" | "bool" | "int" | "float")),
        None => style == ScalarStyle::Plain,
    };
    match text {
        _ if !is_typed => None,
        "" | "~" | "null" | "Null" | "NULL" => Some("null"),
        "true" | "True" | "TRUE" => Some("true"),
        "false" | "False" | "FALSE" => Some("false"),
        _ if text.starts_with(|first: char| first == '-' || first.is_ascii_digit()) => {
            text.parse::<serde_json::Number>().is_ok().then_some(text)
        }
        _ => None,
    }
}

/// Resolves a mapping's `<<`. Its own keys win, and then the earlier of the merged ones.
fn merge(mapping: &[u8]) -> Option<Vec<u8>> {
    type Fields<'a> = BTreeMap<String, &'a RawValue>;
    let mut fields: Fields<'_> = serde_json::from_slice(mapping).ok()?;
    let merged = fields.remove("<<")?.get();
    let sources = serde_json::from_str::<Vec<Fields<'_>>>(merged);
    for (key, value) in
        sources.or_else(|_| serde_json::from_str(merged).map(|one| vec![one])).ok()?.into_iter().flatten()
    {
        fields.entry(key).or_insert(value);
    }
    serde_json::to_vec(&fields).ok()
}
