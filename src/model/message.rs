use std::borrow::Cow;

use internment::ArcIntern;

use super::{printable, redact};

const MAX_BYTES: usize = 4096;

/// Words about a failure, safe to print, and stored once however many targets have them. Never a metric
/// label, and never logged.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Message(ArcIntern<Content>);

#[derive(Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Content {
    text: Box<str>,
    is_upstream: bool,
}

/// At most `most` bytes. It drops the middle, since a wrapped Go error has its context first and its cause last.
pub fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    const GAP: &str = " … ";
    if text.len() <= most {
        return text.into();
    }
    let kept = most.saturating_sub(GAP.len());
    let (head, tail) = (text.floor_char_boundary(kept / 3), text.ceil_char_boundary(text.len() - (kept - kept / 3)));
    format!("{}{GAP}{}", &text[..head], &text[tail..]).into()
}

impl Message {
    /// A controller's own text, less the payloads that it is known to quote. `None` when it is empty.
    pub fn upstream(text: &str) -> Option<Self> {
        Self::new(&redact(text), true)
    }

    /// Text that is made of our own words and of names, which anyone may read.
    pub fn own(text: &str) -> Option<Self> {
        Self::new(text, false)
    }

    /// Each distinct message once.
    pub fn joined<'a>(messages: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        let (mut texts, mut is_upstream) = (Vec::new(), false);
        for message in messages {
            is_upstream |= message.is_upstream();
            if !texts.contains(&message.as_str()) {
                texts.push(message.as_str());
            }
        }
        Self::new(&texts.join("; "), is_upstream)
    }

    /// Marks an error that is about an earlier spec.
    #[must_use]
    pub fn outdated(&self) -> Self {
        Self::new(&format!("before the latest edit: {}", self.as_str()), self.is_upstream())
            .unwrap_or_else(|| self.clone())
    }

    fn new(text: &str, is_upstream: bool) -> Option<Self> {
        let text = printable(&shorten(text.trim(), MAX_BYTES));
        (!text.is_empty()).then(|| Self(ArcIntern::new(Content { text: text.into(), is_upstream })))
    }

    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    /// It may quote a secret in a form that [`redact`] does not know.
    pub fn is_upstream(&self) -> bool {
        self.0.is_upstream
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_their_credentials() {
        let message =
            Message::upstream("get https://me:p@ss@example.com/a@b: oci://example.com says me@example.com").unwrap();
        assert_eq!(message.as_str(), "get https://example.com/a@b: oci://example.com says me@example.com");
    }

    #[test]
    fn equal_text_is_stored_once() {
        let [one, other] = ["chart not found", " chart not found\n"].map(|text| Message::upstream(text).unwrap());
        assert_eq!(one.as_str().as_ptr(), other.as_str().as_ptr());
    }

    #[test]
    fn escapes_go_and_long_text_is_cut_between_characters() {
        assert_eq!(Message::upstream("a\u{1b}[2J\nb\u{9b}c\u{202e}d").unwrap().as_str(), "a [2J b c d");
        let long = Message::upstream(&format!("deploy: {}: no such chart", "é".repeat(4000))).unwrap();
        assert!((4090..=4096).contains(&long.as_str().len()));
        assert!(long.as_str().starts_with("deploy: é") && long.as_str().ends_with("é: no such chart"));
        assert_eq!(Message::upstream(" \n"), None);
    }
}
