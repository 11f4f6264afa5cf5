//! What the API server wraps around objects: a list's cursor, a watch's events, and its refusals.

use std::time::Duration;

use http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::api::Failure;
use crate::wire::Text;

/// The metadata of a list or a bookmark.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cursor {
    pub resource_version: Text,
    #[serde(default)]
    pub r#continue: Text,
}

impl Cursor {
    pub fn of(json: &[u8]) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        struct Document {
            metadata: Cursor,
        }
        Ok(serde_json::from_slice::<Document>(json)?.metadata)
    }
}

/// An event's type and its object.
pub fn split_event(line: &[u8]) -> Result<(&[u8], &[u8]), Failure> {
    #[derive(Deserialize)]
    struct Event<'a> {
        r#type: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    // The API server always writes this form, and recognising it saves a pass over the object.
    let usual = || {
        let rest = line.strip_prefix(br#"{"type":""#)?;
        let (event_type, rest) = rest.split_at(memchr::memchr(b'"', rest)?);
        Some((event_type, rest.strip_prefix(br#"","object":"#)?.strip_suffix(b"}")?))
    };
    if let Some(parts) = usual() {
        return Ok(parts);
    }
    let event: Event<'_> = serde_json::from_slice(line)?;
    Ok((event.r#type.as_bytes(), event.object.get().as_bytes()))
}

/// The failure that a `Status` inside a watch stands for.
pub fn refusal(json: &[u8]) -> Failure {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        code: u16,
        details: Details,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Details {
        retry_after_seconds: u64,
    }
    let status: Status = serde_json::from_slice(json).unwrap_or_default();
    Failure::Refused {
        code: StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
        retry_after: Duration::from_secs(status.details.retry_after_seconds),
    }
}
