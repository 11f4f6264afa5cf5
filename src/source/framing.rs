//! Cuts a stream of bytes into single objects, so that no list is ever held whole.
//!
//! serde_json can stream from a reader, but at four times the cost of parsing a slice, and it cannot
//! go on after one bad object.

/// Far above etcd's 1.5 MiB, since indentation and escapes inflate an object in a dump.
pub const MAX_OBJECT_BYTES: usize = 32 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FramingError {
    #[error("an object is larger than {} MiB", MAX_OBJECT_BYTES >> 20)]
    TooLarge,
    #[error("expected a JSON object")]
    NotAnObject,
    #[error("the input ends in the middle of an object")]
    Truncated,
}

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    /// One element of a top-level object's `items`.
    Item(&'a [u8]),
    /// A top-level object, with its `items` emptied. It comes after them.
    Document(&'a [u8]),
}

/// Splits a sequence of JSON objects. It follows only strings and brackets, and leaves it to the
/// parser to find other faults in each piece.
#[derive(Default)]
pub struct Splitter {
    document: Vec<u8>,
    item: Vec<u8>,
    depth: usize,
    in_items: bool,
    in_string: bool,
    after_backslash: bool,
}

/// The depth just inside the `items` array.
const ITEMS_DEPTH: usize = 2;

impl Splitter {
    pub fn feed<E: From<FramingError>>(
        &mut self,
        mut input: &[u8],
        mut emit: impl FnMut(Piece<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        while let Some(&byte) = input.first() {
            let between_items = self.in_items && self.depth == ITEMS_DEPTH;
            if (between_items || self.depth == 0) && byte != b'{' {
                match byte {
                    b' ' | b'\t' | b'\r' | b'\n' => {}
                    b',' if between_items => {}
                    b']' if between_items => {
                        self.document.push(byte);
                        self.in_items = false;
                        self.depth -= 1;
                    }
                    _ => return Err(FramingError::NotAnObject.into()),
                }
                input = &input[1..];
                continue;
            }
            let (taken, rest) = input.split_at(self.scan(input));
            input = rest;
            if self.in_items {
                append(&mut self.item, taken)?;
                if self.depth == ITEMS_DEPTH {
                    emit(Piece::Item(&self.item))?;
                    self.item.clear();
                }
            } else {
                append(&mut self.document, taken)?;
                self.in_items = self.depth == ITEMS_DEPTH && !self.in_string && opens_items(&self.document);
                if self.depth == 0 {
                    emit(Piece::Document(&self.document))?;
                    self.document.clear();
                }
            }
        }
        Ok(())
    }

    /// Advances to the end of the input or of the present piece, or just into a top-level field's array.
    fn scan(&mut self, input: &[u8]) -> usize {
        let floor = if self.in_items { ITEMS_DEPTH } else { 0 };
        let mut position = if self.in_string { self.skip_string(input, 0) } else { 0 };
        while let Some(&byte) = input.get(position) {
            position += 1;
            match byte {
                b'"' => position = self.skip_string(input, position),
                b'{' | b'[' => {
                    self.depth += 1;
                    if byte == b'[' && self.depth == ITEMS_DEPTH {
                        break;
                    }
                }
                b'}' | b']' => {
                    self.depth -= 1;
                    if self.depth == floor {
                        break;
                    }
                }
                _ => {}
            }
        }
        position
    }

    /// Advances past the closing quote, or to the end of the input.
    #[inline]
    fn skip_string(&mut self, input: &[u8], mut position: usize) -> usize {
        position += usize::from(std::mem::take(&mut self.after_backslash));
        loop {
            let rest = &input[position..];
            let quote = find_quote(rest);
            let before = &rest[..quote.unwrap_or(rest.len())];
            let is_escaped = before.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
            let Some(quote) = quote else {
                (self.in_string, self.after_backslash) = (true, is_escaped);
                return input.len();
            };
            position += quote + 1;
            if !is_escaped {
                self.in_string = false;
                return position;
            }
        }
    }

    pub fn finish(&self) -> Result<(), FramingError> {
        if self.depth == 0 { Ok(()) } else { Err(FramingError::Truncated) }
    }
}

/// Most strings are short keys, for which a call to memchr costs more than its search. So the first
/// sixteen bytes are tested at once, as one integer.
#[inline]
fn find_quote(text: &[u8]) -> Option<usize> {
    const ONES: u128 = u128::MAX / 255;
    let Some((head, tail)) = text.split_first_chunk::<16>() else { return memchr::memchr(b'"', text) };
    let quotes_zeroed = u128::from_le_bytes(*head) ^ (ONES * u128::from(b'"'));
    match quotes_zeroed.wrapping_sub(ONES) & !quotes_zeroed & (ONES << 7) {
        0 => memchr::memchr(b'"', tail).map(|index| head.len() + index),
        zero_bytes => Some(zero_bytes.trailing_zeros() as usize / 8),
    }
}

fn opens_items(document: &[u8]) -> bool {
    let before = |text: &'_ [u8], suffix: &[u8]| text.trim_ascii_end().strip_suffix(suffix).map(<[u8]>::len);
    let key_start = before(document, b"[")
        .and_then(|end| before(&document[..end], b":"))
        .and_then(|end| before(&document[..end], b"\"items\""));
    key_start.is_some_and(|start| !document[..start].ends_with(b"\\"))
}

fn append(buffer: &mut Vec<u8>, bytes: &[u8]) -> Result<(), FramingError> {
    if buffer.len() + bytes.len() > MAX_OBJECT_BYTES {
        return Err(FramingError::TooLarge);
    }
    buffer.extend_from_slice(bytes);
    Ok(())
}

/// Splits a watch, which has one event on each line.
#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
}

impl Lines {
    pub fn feed<E: From<FramingError>>(
        &mut self,
        mut input: &[u8],
        mut emit: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        while let Some(end) = memchr::memchr(b'\n', input) {
            if self.partial.is_empty() {
                emit(&input[..end])?;
            } else {
                append(&mut self.partial, &input[..end])?;
                emit(&std::mem::take(&mut self.partial))?;
            }
            input = &input[end + 1..];
        }
        Ok(append(&mut self.partial, input)?)
    }

    pub fn finish(&self) -> Result<(), FramingError> {
        if self.partial.is_empty() { Ok(()) } else { Err(FramingError::Truncated) }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::{Value, json};

    use super::*;

    fn random_value(rng: &mut Rng, depth: u8) -> Value {
        let text = |rng: &mut Rng| {
            rng.choice(["items", "\"items", "a\\", "\\\"", "]}", "{[", "é\n", "", "#!# longer than sixteen bytes \\"])
                .unwrap()
                .to_owned()
        };
        match rng.u8(..if depth == 0 { 2 } else { 4 }) {
            0 => rng.i32(..).into(),
            1 => text(rng).into(),
            2 => (0..rng.u8(..4)).map(|_| random_value(rng, depth - 1)).collect(),
            _ => (0..rng.u8(..4)).map(|_| (text(rng), random_value(rng, depth - 1))).collect(),
        }
    }

    fn in_random_chunks<'a>(rng: &mut Rng, mut input: &'a [u8]) -> Vec<&'a [u8]> {
        let next = || input.split_off(..rng.usize(1..=40).min(input.len())).filter(|chunk| !chunk.is_empty());
        std::iter::from_fn(next).collect()
    }

    fn split(chunks: &[&[u8]]) -> Result<Vec<Vec<u8>>, FramingError> {
        let (mut splitter, mut pieces) = (Splitter::default(), Vec::new());
        for chunk in chunks {
            splitter.feed(chunk, |(Piece::Item(json) | Piece::Document(json))| {
                pieces.push(json.to_vec());
                Ok::<_, FramingError>(())
            })?;
        }
        splitter.finish().map(|()| pieces)
    }

    #[test]
    fn a_list_splits_into_what_a_full_parser_finds_however_it_is_chunked() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..500 {
            let mut expected: Vec<_> = (0..rng.u8(..4)).map(|_| json!({"spec": random_value(&mut rng, 3)})).collect();
            let mut list =
                json!({"\"items": [random_value(&mut rng, 2)], "items": expected, "z": random_value(&mut rng, 3)});
            let text = if rng.bool() { format!("{list:#}") } else { list.to_string() };
            list["items"] = json!([]);
            expected.push(list);
            let pieces = split(&in_random_chunks(&mut rng, text.as_bytes())).unwrap();
            assert_eq!(
                pieces.iter().map(|piece| serde_json::from_slice(piece).unwrap()).collect::<Vec<Value>>(),
                expected
            );
            assert_eq!(split(&[&text.as_bytes()[..rng.usize(1..text.len())]]), Err(FramingError::Truncated));
        }
    }

    #[test]
    fn garbage_gives_the_same_outcome_however_it_is_chunked() {
        let mut rng = Rng::with_seed(2);
        for _ in 0..5000 {
            let tokens = ["{", "{", "}", "[", "]", "\"", "\\", ",", "\"items\":", "{\"items\":["];
            let text: String = (0..rng.u8(..12)).map(|_| rng.choice(tokens).unwrap()).collect();
            let bytes: Vec<_> = text.as_bytes().chunks(1).collect();
            assert_eq!(split(&bytes), split(&[text.as_bytes()]), "{text}");
        }
    }

    #[test]
    fn lines_do_not_depend_on_chunks() {
        let mut rng = Rng::with_seed(3);
        let expected: Vec<_> = (0..200).map(|_| random_value(&mut rng, 3).to_string()).collect();
        let (text, mut lines, mut found) = (expected.join("\n") + "\n", Lines::default(), Vec::new());
        for chunk in in_random_chunks(&mut rng, text.as_bytes()) {
            let collect = |line: &[u8]| {
                found.push(String::from_utf8(line.to_vec()).unwrap());
                Ok::<_, FramingError>(())
            };
            lines.feed(chunk, collect).unwrap();
        }
        assert_eq!((found, lines.finish()), (expected, Ok(())));
    }

    #[test]
    fn an_endless_object_is_refused() {
        let filler = vec![b'a'; MAX_OBJECT_BYTES];
        assert_eq!(split(&[b"{\"items\":[{\"", &filler]), Err(FramingError::TooLarge));
        let mut lines = Lines::default();
        assert_eq!(
            [&filler[..], b"a"].map(|chunk| lines.feed(chunk, |_| Ok(()))),
            [Ok(()), Err(FramingError::TooLarge)]
        );
    }
}
