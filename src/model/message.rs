use std::sync::Arc;

const MAX_CHARS: usize = 300;

/// Upstream's own words about a failure, cut short and safe to print. Never a metric label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message(Arc<str>);

impl Message {
    /// `None` when there is nothing to say.
    pub fn new(text: &str) -> Option<Self> {
        let text = without_url_credentials(text);
        let mut chars = text.trim().chars().map(defuse);
        let mut short: String = chars.by_ref().take(MAX_CHARS).collect();
        if chars.next().is_some() {
            short.push('…');
        }
        (!short.is_empty()).then(|| Self(short.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Helm's errors quote the repository's URL, which can hold a password.
fn without_url_credentials(text: &str) -> String {
    let mut parts = text.split("://");
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(|character: char| character == '/' || character.is_whitespace()).next();
        let host_start = authority.and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
        kept.extend(["://", &part[host_start..]]);
    }
    kept
}

/// Text from an object, without the characters that a terminal would act on.
pub fn printable(text: &str) -> String {
    text.chars().map(defuse).collect()
}

fn defuse(character: char) -> char {
    let reorders_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if character.is_control() || reorders_text { ' ' } else { character }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_their_credentials() {
        let message =
            Message::new("get https://me:p@ss@example.com/a@b: oci://example.com says me@example.com").unwrap();
        assert_eq!(message.as_str(), "get https://example.com/a@b: oci://example.com says me@example.com");
    }

    #[test]
    fn escapes_go_and_long_text_is_cut_between_characters() {
        assert_eq!(Message::new("a\u{1b}[2J\nb\u{9b}c\u{202e}d").unwrap().as_str(), "a [2J b c d");
        assert_eq!(Message::new(&"é".repeat(400)).unwrap().as_str(), "é".repeat(300) + "…");
        assert_eq!(Message::new(" \n"), None);
    }
}
