//! Parses a file, and gives each mistake its line.
//!
//! serde stops at the first mistake. So the YAML is held as a tree, and whatever serde refuses is noted
//! and cut out until the rest is accepted.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_path_to_error::Segment;
use serde_saphyr::Spanned;

use super::format::{Entry, File, VERSION};
use crate::settings_file;

/// Each costs a pass over the file.
const MOST_CUTS: usize = 200;

/// A mistake's line, and what is wrong there.
pub type Note = (Option<u64>, String);

/// A mistake's place, as keys and indexes joined by slashes, and what is wrong there.
pub type Finding = (String, String);

/// The entries count only if there are no notes. `check` finds what their types cannot.
pub fn parse(text: &str, check: impl FnOnce(&File) -> Vec<Finding>) -> (Vec<Entry>, Vec<Note>) {
    let mut root = match tree(text).and_then(with_known_version) {
        Ok(root) => root,
        Err(note) => return (Vec::new(), vec![note]),
    };
    let mut notes = Vec::new();
    let mut entries = Vec::new();
    if let Some(file) = accepted_part(&mut root, &mut notes) {
        for (place, text) in check(&file) {
            notes.extend(root.note(&place.split('/').map(str::to_owned).collect::<Vec<_>>(), &text));
        }
        entries = file.kinds;
    }
    notes.sort();
    (entries, notes)
}

fn tree(text: &str) -> Result<Node, Note> {
    // YAML 1.1 would read the deadline `off` as false.
    let content = settings_file::parse_yaml(text, serde_saphyr::options! { strict_booleans: true })?;
    Ok(Node { key: String::new(), line: 1, is_cut: false, content })
}

/// Nothing else can be said about a file in another version of the format.
fn with_known_version(root: Node) -> Result<Node, Note> {
    match root.child("version") {
        Some(version) if version.value() == VERSION => Ok(root),
        Some(version) => {
            Err((Some(version.line), format!("version: this release reads {VERSION}, not {}", version.value())))
        }
        None => Err((Some(root.line), format!("expected a map with version: {VERSION} and a list of kinds"))),
    }
}

fn accepted_part(root: &mut Node, notes: &mut Vec<Note>) -> Option<File> {
    for _ in 0..MOST_CUTS {
        let error = match serde_path_to_error::deserialize(root.value()) {
            Ok(file) => return Some(file),
            Err(error) => error,
        };
        let name = |segment: &Segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            _ => None,
        };
        let place: Vec<_> = error.path().iter().map_while(name).collect();
        notes.extend(root.note(&place, &error.inner().to_string().replace("unknown field", "unknown key")));
        root.cut(&place)?;
    }
    None
}

struct Node {
    /// Empty in a list.
    key: String,
    line: u64,
    /// Something under it was cut out, so what it now lacks is no new mistake.
    is_cut: bool,
    content: Content,
}

enum Content {
    Scalar(Value),
    List(Vec<Node>),
    Map(Vec<Node>),
}

impl Node {
    fn value(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::value).collect(),
            Content::Map(members) => members.iter().map(|member| (member.key.clone(), member.value())).collect(),
        }
    }

    fn position(&self, name: &str) -> Option<usize> {
        match &self.content {
            Content::Scalar(_) => None,
            Content::List(items) => name.parse().ok().filter(|index| *index < items.len()),
            Content::Map(members) => members.iter().position(|member| member.key == name),
        }
    }

    fn child(&self, name: &str) -> Option<&Self> {
        let (Content::List(children) | Content::Map(children)) = &self.content else { return None };
        children.get(self.position(name)?)
    }

    fn note(&self, place: &[String], text: &str) -> Option<Note> {
        match place.split_first().and_then(|(name, rest)| Some((self.child(name)?, rest))) {
            Some((child, rest)) => child.note(rest, text),
            None if self.is_cut => None,
            None if self.key.is_empty() || text.starts_with("unknown key") => Some((Some(self.line), text.to_owned())),
            None => Some((Some(self.line), format!("{}: {text}", self.key))),
        }
    }

    /// `None` when nothing lies there, or the place is the whole file.
    fn cut(&mut self, place: &[String]) -> Option<()> {
        let (name, rest) = place.split_first()?;
        let position = self.position(name)?;
        let (Content::List(children) | Content::Map(children)) = &mut self.content else { return None };
        self.is_cut = true;
        if children[position].cut(rest).is_none() {
            children.remove(position);
        }
        Some(())
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyContent)
    }
}

struct AnyContent;

macro_rules! scalars {
    ($($method:ident($scalar:ty)),*) => {$(
        fn $method<E: Error>(self, scalar: $scalar) -> Result<Content, E> {
            Ok(Content::Scalar(scalar.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for AnyContent {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a scalar, a list or a map")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_unit<E: Error>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Value::Null))
    }

    fn visit_none<E: Error>(self) -> Result<Content, E> {
        self.visit_unit()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Content, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element::<Spanned<Content>>()? {
            items.push(Node { key: String::new(), line: item.referenced.line(), is_cut: false, content: item.value });
        }
        Ok(Content::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Content, A::Error> {
        let mut members = Vec::new();
        while let Some((key, content)) = map.next_entry::<Spanned<String>, Content>()? {
            members.push(Node { line: key.referenced.line(), key: key.value, is_cut: false, content });
        }
        Ok(Content::Map(members))
    }
}
