//! Turns YAML into JSON as it streams by, so that one decoder serves both and no list is held whole.

use std::io::BufRead;

use anyhow::{Result, anyhow, bail};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

const FLUSH_BYTES: usize = 16 << 10;

struct Open {
    is_mapping: bool,
    /// Keys and values so far.
    nodes: usize,
}

pub fn to_json(input: impl BufRead, mut emit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let lines = input.lines().map_while(std::io::Result::ok);
    let characters = lines.flat_map(|line| line.chars().chain(['\n']).collect::<Vec<_>>());
    let mut json = Vec::new();
    let mut open: Vec<Open> = Vec::new();
    for event in Parser::new_from_iter(characters) {
        let (event, span) = event.map_err(|error| anyhow!("line {}: {}", error.marker().line(), error.info()))?;
        match event {
            Event::Scalar(..) if open.is_empty() => {}
            Event::Scalar(text, style, ..) => {
                let is_key = separate(&mut open, &mut json);
                match &*text {
                    _ if is_key || style != ScalarStyle::Plain => serde_json::to_writer(&mut json, &text)?,
                    "" | "~" | "null" => json.extend_from_slice(b"null"),
                    "true" | "false" => json.extend_from_slice(text.as_bytes()),
                    _ if text.parse::<serde_json::Number>().is_ok() => json.extend_from_slice(text.as_bytes()),
                    _ => serde_json::to_writer(&mut json, &text)?,
                }
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                let is_mapping = matches!(event, Event::MappingStart(..));
                separate(&mut open, &mut json);
                json.push(if is_mapping { b'{' } else { b'[' });
                open.push(Open { is_mapping, nodes: 0 });
            }
            Event::MappingEnd | Event::SequenceEnd => {
                json.extend(open.pop().map(|open| if open.is_mapping { b'}' } else { b']' }))
            }
            Event::Alias(_) => bail!("line {}: aliases are not supported", span.start.line()),
            _ => {}
        }
        if json.len() >= FLUSH_BYTES || open.is_empty() {
            emit(&json)?;
            json.clear();
        }
    }
    Ok(())
}

/// Writes what goes before the next node, and returns whether that node is a key.
fn separate(open: &mut [Open], json: &mut Vec<u8>) -> bool {
    let Some(parent) = open.last_mut() else { return false };
    let is_value = parent.is_mapping && parent.nodes % 2 == 1;
    if parent.nodes > 0 {
        json.push(if is_value { b':' } else { b',' });
    }
    parent.nodes += 1;
    parent.is_mapping && !is_value
}
