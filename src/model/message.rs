use std::sync::Arc;

use super::{printable, redact};

const MAX_CHARS: usize = 300;

/// Words about a failure, cut short and safe to print. Never a metric label, and never logged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    text: Arc<str>,
    is_upstream: bool,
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

    fn new(text: &str, is_upstream: bool) -> Option<Self> {
        let text = text.trim();
        let short = match text.char_indices().nth(MAX_CHARS) {
            Some((end, _)) => printable(&text[..end]) + "…",
            None => printable(text),
        };
        (!short.is_empty()).then(|| Self { text: short.into(), is_upstream })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// It may quote a secret in a form that [`redact`] does not know.
    pub fn is_upstream(&self) -> bool {
        self.is_upstream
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
    fn escapes_go_and_long_text_is_cut_between_characters() {
        assert_eq!(Message::upstream("a\u{1b}[2J\nb\u{9b}c\u{202e}d").unwrap().as_str(), "a [2J b c d");
        assert_eq!(Message::upstream(&"é".repeat(400)).unwrap().as_str(), "é".repeat(300) + "…");
        assert_eq!(Message::upstream(" \n"), None);
    }
}
