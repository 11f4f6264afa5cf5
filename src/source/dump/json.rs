//! Cuts JSON into parts as it streams by.
//!
//! `framing::Splitter` is faster, but trusts its input as only an API server's deserves: it neither
//! finds the line of a fault nor takes a bare array.

use std::fmt;

use anyhow::{Result, anyhow, bail};
use serde::{
    Deserializer,
    de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{error::Category, value::RawValue};

use super::{
    Emit, Limits, Part,
    text::{Meter, TextReader},
};

pub fn split(mut text: TextReader<'_>, limits: Limits, emit: Emit<'_>) -> Result<()> {
    let meter = text.meter();
    let mut output = Output { emit, meter: &meter, limits, failure: None };
    loop {
        match text.peek().map_err(|error| anyhow!("line {}: {error}", meter.line()))? {
            None => return Ok(()),
            // Scripts put `---` between documents, and `cat` leaves each file's byte-order mark.
            Some(b' ' | b'\t' | b'\r' | b'\n' | b'-' | 0xef | 0xbb | 0xbf) => drop(text.next_byte()?),
            Some(b'{' | b'[') => {
                let lines_before = meter.line() - 1;
                let mut deserializer = serde_json::Deserializer::from_reader(&mut text);
                if let Err(error) = Documents(&mut output).deserialize(&mut deserializer) {
                    // An error at column 0 is about the line break before it.
                    let within = (error.line() as u64).saturating_sub(u64::from(error.column() == 0));
                    let line = if error.is_io() { meter.line() } else { lines_before + within };
                    return Err(output.failure.unwrap_or_else(|| anyhow!("line {line}: {}", explain(&error))));
                }
            }
            Some(_) => bail!("line {}: expected a JSON object", meter.line()),
        }
    }
}

fn explain(error: &serde_json::Error) -> String {
    match error.classify() {
        Category::Eof => "the input ends in the middle of an object".to_owned(),
        // serde's message would quote the value.
        Category::Data => "expected an object or a list of them".to_owned(),
        Category::Syntax | Category::Io => error.to_string().split(" at line ").take(1).collect(),
    }
}

struct Output<'a> {
    emit: Emit<'a>,
    meter: &'a Meter,
    limits: Limits,
    /// Carries an error of ours past serde.
    failure: Option<anyhow::Error>,
}

impl Output<'_> {
    fn send<E: Error>(&mut self, part: Part<'_>, line: u64) -> Result<(), E> {
        self.meter.part_ended();
        (self.emit)(part, line).map_err(|failure| self.fail(failure))
    }

    fn fail<E: Error>(&mut self, failure: anyhow::Error) -> E {
        self.failure = Some(failure);
        E::custom("")
    }
}

/// A document, or an array of them.
struct Documents<'a, 'b>(&'a mut Output<'b>);

impl<'de> DeserializeSeed<'de> for Documents<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Documents<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut documents: A) -> Result<(), A::Error> {
        while documents.next_element_seed(Documents(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let Self(output) = self;
        let line = output.meter.line();
        let mut document = b"{".to_vec();
        while let Some(key) = fields.next_key::<String>()? {
            let value = if key == "items" {
                output.send(Part::Opening(&[&document[..], b"}"].concat()), line)?;
                fields.next_value_seed(Items(output))?;
                None
            } else {
                Some(fields.next_value::<Box<RawValue>>()?)
            };
            if document.len() > 1 {
                document.push(b',');
            }
            serde_json::to_writer(&mut document, &key).map_err(A::Error::custom)?;
            document.push(b':');
            document.extend_from_slice(value.as_deref().map_or("[]", RawValue::get).as_bytes());
            if document.len() > output.limits.object_bytes {
                return Err(output.fail(anyhow!("line {line}: {}", output.limits.object_too_large())));
            }
        }
        document.push(b'}');
        output.send(Part::Document(&document), line)
    }
}

struct Items<'a, 'b>(&'a mut Output<'b>);

impl<'de> DeserializeSeed<'de> for Items<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, items: D) -> Result<(), D::Error> {
        items.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Items<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            let json = item.get().as_bytes();
            let line = self.0.meter.line().saturating_sub(memchr::memchr_iter(b'\n', json).count() as u64);
            self.0.send(Part::Item(json), line)?;
        }
        Ok(())
    }

    /// Go writes an empty list as null.
    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    /// Some other kind's field of the same name.
    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<(), A::Error> {
        IgnoredAny.visit_map(fields).map(drop)
    }
}
