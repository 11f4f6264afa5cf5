//! Turns the bytes of any file that a user gives us into text.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// What to say of text that holds a NUL.
pub const NOT_TEXT: &str = "it is not text, or is UTF-16 without a byte-order mark; save it as UTF-8";

/// Reads UTF-8 unless a byte-order mark says otherwise. A byte that does not fit becomes U+FFFD.
pub fn decode(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(bytes)
}
