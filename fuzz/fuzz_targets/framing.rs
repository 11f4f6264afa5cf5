//! The pieces of a stream do not depend on how it was chunked, and a valid object is never refused
//! unless its `items` hold something other than objects.
#![no_main]

use rollout_exporter::source::framing::{FramingError, Lines, Piece, Splitter};
use serde_json::Value;

fn pieces(input: &[u8], chunk_bytes: usize) -> Result<Vec<Vec<u8>>, FramingError> {
    let (mut splitter, mut lines) = (Splitter::default(), Lines::default());
    let (mut objects, mut events) = (Vec::new(), Vec::new());
    for chunk in input.chunks(chunk_bytes) {
        splitter.feed(chunk, |(Piece::Item(json) | Piece::Document(json))| keep(&mut objects, json))?;
        lines.feed(chunk, |line| keep(&mut events, line))?;
    }
    splitter.finish().map(|()| [objects, events].concat())
}

fn keep(kept: &mut Vec<Vec<u8>>, piece: &[u8]) -> Result<(), FramingError> {
    kept.push(piece.to_vec());
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: (u8, &[u8])| {
    let (chunk_bytes, bytes) = (usize::from(input.0) + 1, input.1);
    assert_eq!(pieces(bytes, chunk_bytes), pieces(bytes, usize::MAX));
    if let Ok(object @ Value::Object(_)) = serde_json::from_slice(bytes) {
        let only_objects = object["items"].as_array().is_none_or(|items| items.iter().all(Value::is_object));
        assert_eq!(pieces(object.to_string().as_bytes(), chunk_bytes).is_ok(), only_objects);
    }
});
