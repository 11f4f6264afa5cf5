//! One reading of one file: works out the type of each object, which an item may owe to its list.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Limits, Part,
    archive::Entry,
    catalog::{Catalog, Type, lenient},
    collectors,
    held::Held,
    shown,
    text::Format,
};
use crate::{model::Time, wire::Text};

/// Lists within lists are held whole, and no tool writes more than two levels.
const MAX_LIST_NESTING: usize = 8;

/// What to do with items that have no kind, when their list names it only after them. Sorted keys
/// put `items` before `kind`.
pub enum Kindless {
    /// In a pipe or an archive: keep those of the present list.
    Hold(Option<Held>),
    /// In a file: note the type of each such list that is wanted, by its number among the documents.
    Note(HashMap<u64, Type>),
    /// On the file's second reading: take the items of the noted lists, and nothing else.
    Collect(HashMap<u64, Type>),
}

pub struct Pass<'a, 'engine> {
    catalog: &'a mut Catalog<'engine>,
    file: &'a Entry,
    format: Format,
    kindless: Kindless,
    /// What the file's place says of its documents' type.
    implied: Type,
    limits: Limits,
    documents: u64,
    /// What the present list has said of its items' type so far.
    list: Option<Type>,
    /// The line of its first item that is still without a type.
    untyped: Option<u64>,
}

/// Any value fits each field, since other kinds may use these names as they like.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Envelope<'a> {
    #[serde(borrow)]
    api_version: Option<&'a RawValue>,
    kind: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
    items: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListMeta {
    r#continue: Text,
}

impl<'a> Envelope<'a> {
    fn of(json: &'a [u8], line: u64) -> Result<Self> {
        if !json.starts_with(b"{") {
            return Ok(Self::default());
        }
        let envelope = serde_json::from_slice(json).ok();
        envelope.with_context(|| format!("line {line}: this object has apiVersion, kind, metadata or items twice"))
    }

    fn stated_type(&self) -> Type {
        Type { api_version: lenient(self.api_version), kind: lenient(self.kind) }
    }
}

impl<'a, 'engine> Pass<'a, 'engine> {
    pub fn new(
        catalog: &'a mut Catalog<'engine>,
        file: &'a Entry,
        format: Format,
        kindless: Kindless,
        limits: Limits,
    ) -> Self {
        let implied = collectors::implied_type(&file.path);
        Self { catalog, file, format, kindless, implied, limits, documents: 0, list: None, untyped: None }
    }

    pub fn objects_of_any_kind(&self) -> u64 {
        self.catalog.objects_of_any_kind()
    }

    pub fn finish(self) -> Kindless {
        self.kindless
    }

    pub fn take(&mut self, part: Part<'_>, line: u64) -> Result<()> {
        let (Part::Opening(json) | Part::Item(json) | Part::Document(json)) = part;
        ensure!(json.len() <= self.limits.object_bytes, "line {line}: {}", self.limits.object_too_large());
        ensure!(!nests_deeper(json, self.limits.nesting), "line {line}: {}", self.limits.too_deep());
        let envelope = Envelope::of(json, line)?;
        match (part, &self.kindless) {
            (Part::Item(_), Kindless::Collect(lists)) => match lists.get(&self.documents) {
                Some(list) if !envelope.stated_type().is_whole() => {
                    self.object(json, &envelope, &list.clone(), line, 0)?
                }
                _ => {}
            },
            (_, Kindless::Collect(_)) => {}
            (Part::Opening(_), _) => self.list = Some(envelope.stated_type().of_items()),
            (Part::Item(_), _) => self.item(json, &envelope, line)?,
            (Part::Document(_), _) => self.document(json, &envelope, line)?,
        }
        self.documents += u64::from(matches!(part, Part::Document(_)));
        Ok(())
    }

    fn item(&mut self, json: &[u8], envelope: &Envelope<'_>, line: u64) -> Result<()> {
        let list = self.list.clone().unwrap_or_default();
        let known = envelope.stated_type().or(&list);
        if known.is_whole() || envelope.metadata.is_none() {
            return self.object(json, envelope, &list, line, 0);
        }
        if self.catalog.may_want(&known) {
            self.untyped.get_or_insert(line);
            if let Kindless::Hold(held) = &mut self.kindless {
                held.get_or_insert_with(|| Held::new(self.limits.held_bytes)).push(json, line)?;
            }
        }
        Ok(())
    }

    fn document(&mut self, json: &[u8], envelope: &Envelope<'_>, line: u64) -> Result<()> {
        let stated = envelope.stated_type();
        // YAML that is cut off between two lines is still valid, but kubectl writes `kind` after `items`.
        let is_cut_short = self.list.take().is_some() && stated.kind.is_empty() && !stated.api_version.is_empty();
        ensure!(
            !is_cut_short || self.format == Format::Json,
            "line {line}: the list that starts here ends without its `kind`, so it seems to be cut short"
        );
        if let Some(item_line) = self.untyped.take() {
            let list = stated.of_items();
            ensure!(list.is_whole(), "line {item_line}: neither this item nor its list gives its apiVersion and kind");
            let is_wanted = self.catalog.may_want(&list);
            match &mut self.kindless {
                Kindless::Note(lists) if is_wanted => drop(lists.insert(self.documents, list)),
                Kindless::Hold(held) => {
                    if let Some(held) = held.take().filter(|_| is_wanted) {
                        held.release(line, |json, line| self.object(json, &Envelope::of(json, line)?, &list, line, 0))?;
                    }
                }
                _ => {}
            }
        }
        self.object(json, envelope, &self.implied.clone(), line, 0)
    }

    /// Takes an object or a list that is in memory whole.
    fn object(&mut self, json: &[u8], envelope: &Envelope<'_>, list: &Type, line: u64, depth: usize) -> Result<()> {
        let own = envelope.stated_type().or(list);
        if !json.starts_with(b"{") {
            return Ok(());
        }
        if own.is_whole() {
            self.catalog.count_object();
        }
        if !own.is_whole() {
            let could_be_ours = own != Type::default() && envelope.metadata.is_some() && envelope.items.is_none();
            let missing = if own.kind.is_empty() { "kind" } else { "apiVersion" };
            ensure!(!(could_be_ours && self.catalog.may_want(&own)), "line {line}: this object has no {missing}");
        } else if self.catalog.may_want(&own) {
            if !self.catalog.add(&own, json, envelope.metadata, self.file.modified.unwrap_or_else(Time::now)) {
                let (file, kind) = (shown(&self.file.path), &*own.kind);
                tracing::warn!(file, line, kind, "skipped an object whose name cannot be read");
                self.catalog.note_unread(&self.file.path, |resource| own.may_be(resource));
            }
        } else if own.kind.ends_with("List") {
            ensure!(depth < MAX_LIST_NESTING, "line {line}: lists are nested more than {MAX_LIST_NESTING} deep");
            let list = own.of_items();
            self.catalog.add_list(&list, !lenient::<ListMeta>(envelope.metadata).r#continue.is_empty());
            for item in lenient::<Vec<&RawValue>>(envelope.items) {
                let json = item.get().as_bytes();
                self.object(json, &Envelope::of(json, line)?, &list, line, depth + 1)?;
            }
        }
        Ok(())
    }
}

fn nests_deeper(json: &[u8], limit: usize) -> bool {
    if memchr::memchr2_iter(b'{', b'[', json).nth(limit).is_none() {
        return false;
    }
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next()
        && depth <= limit
    {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > limit
}
