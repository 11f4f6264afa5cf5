use std::sync::Arc;

const MAX_CHARS: usize = 300;

/// Upstream's own words about a failure, cut short and safe to print. Never a metric label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message(Arc<str>);

impl Message {
    /// `None` when there is nothing to say.
    pub fn new(text: &str) -> Option<Self> {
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
    fn escapes_go_and_long_text_is_cut_between_characters() {
        assert_eq!(Message::new("a\u{1b}[2J\nb\u{9b}c\u{202e}d").unwrap().as_str(), "a [2J b c d");
        assert_eq!(Message::new(&"é".repeat(400)).unwrap().as_str(), "é".repeat(300) + "…");
        assert_eq!(Message::new(" \n"), None);
    }
}
