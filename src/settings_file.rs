//! Reading a file of settings whole, and saying what is wrong with its YAML.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, MessageFormatter, Options, UserMessageFormatter};

use crate::encoding;

/// The limit keeps a wrong path, such as a device or a dump, from filling the memory.
pub fn read(path: &Path, max_mebibytes: u64) -> io::Result<String> {
    let max_bytes = max_mebibytes << 20;
    let mut bytes = Vec::new();
    File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::other(format!("it is larger than {max_mebibytes} MiB")));
    }
    let text = io::read_to_string(encoding::decode(&bytes[..]))?;
    if text.contains('\0') {
        return Err(io::Error::other(encoding::NOT_TEXT));
    }
    // A replaced character would change a user's name, or a value to compare with.
    if let Some(index) = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER))
        && text.as_bytes() != bytes
    {
        return Err(io::Error::other(format!("line {} is not UTF-8 text; save it as UTF-8", index + 1)));
    }
    Ok(text)
}

/// A refusal has its line, if one is known, and quotes no value, since that may be a key or a password.
pub fn parse_yaml<T: DeserializeOwned>(text: &str, options: Options) -> Result<T, (Option<u64>, String)> {
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| (error.location().map(|place| place.line()), explain(&error)))
}

/// Only some of serde-saphyr's messages pass. The others name Rust's types or quote the input.
fn explain(error: &Error) -> String {
    match error {
        Error::WithSnippet { error, .. } | Error::AliasError { error, .. } => explain(error),
        Error::Budget { .. }
        | Error::AliasReplayCounterOverflow { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => {
            "it is nested too deeply, or has too many values, anchors or aliases".to_owned()
        }
        Error::NullIntoString { .. } => "a key or a value is empty; fill it in or remove the line".to_owned(),
        Error::MultipleDocuments { .. } => "a second YAML document starts here; a file holds one".to_owned(),
        Error::UnknownAnchor { .. } => "this alias has no anchor; quote a value that starts with *".to_owned(),
        Error::RecursiveReferencesRequireWeakTypes { .. } => "an alias holds itself".to_owned(),
        Error::InvalidBooleanStrict { .. } | Error::InvalidScalar { ty: "boolean", .. } => {
            "expected true or false".to_owned()
        }
        Error::Unexpected { expected, .. } if expected.contains("mapping") => "expected a map".to_owned(),
        Error::Unexpected { expected, .. } if expected.contains("scalar") => "expected a single value".to_owned(),
        Error::DuplicateMappingKey { key, .. } => format!("duplicate key{}", quoted(key.as_deref().unwrap_or(""))),
        Error::SerdeUnknownField { field, expected, .. } => {
            format!("unknown key{}, expected one of {}", quoted(field), expected.join(", "))
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            let choices: Vec<_> = expected.iter().copied().filter(|choice| !choice.is_empty()).collect();
            format!("unknown choice{}, expected one of {}", quoted(variant), choices.join(", "))
        }
        Error::ExternalMessage { .. }
        | Error::Eof { .. }
        | Error::MergeValueNotMapOrSeqOfMaps { .. }
        | Error::FoldedBlockScalarMustIndentContent { .. } => UserMessageFormatter.format_message(error).into_owned(),
        _ => "this kind of value is not allowed here".to_owned(),
    }
}

/// Nothing unless it is a name: without a space after the colon, `alice:$2y$...` is all one key.
fn quoted(word: &str) -> String {
    let is_name = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_name && (1..=40).contains(&word.len()) { format!(" `{word}`") } else { String::new() }
}
