//! Makes text from objects safe to show. It is done where the text enters, so no output has to.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64;

/// The longest name that Kubernetes allows.
const MAX_NAME_CHARS: usize = 253;
/// A `~` and eight hexadecimal digits.
const SUFFIX_CHARS: usize = 9;

/// The text, with a space for each character that is invisible or that a terminal would act on.
pub fn printable(text: &str) -> String {
    text.replace(is_unprintable, " ")
}

/// A name, version or label value that is printable and no longer than a Kubernetes name.
///
/// One that had to be changed ends in a hash of the original, so that two never become one series.
pub fn clean_name(text: &str) -> Cow<'_, str> {
    let is_plain = text.len() <= MAX_NAME_CHARS && text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_plain || (text.chars().nth(MAX_NAME_CHARS).is_none() && !text.contains(is_unprintable)) {
        return text.into();
    }
    let start: String = text.chars().take(MAX_NAME_CHARS - SUFFIX_CHARS).collect();
    format!("{}~{:08x}", printable(&start), xxh3_64(text.as_bytes()) as u32).into()
}

/// Controls, line and paragraph separators, and the format characters that reorder or hide text.
fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{ad}'
                | '\u{61c}'
                | '\u{180e}'
                | '\u{200b}'..='\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}'
                | '\u{feff}'
                | '\u{fff9}'..='\u{fffb}'
                | '\u{e0000}'..='\u{e007f}'
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_real_name_is_left_alone() {
        for name in ["", "edge-01", "4.16.0-rc.1+build", "grüß 世界", &"a".repeat(253), &"é".repeat(253)] {
            assert_eq!(clean_name(name), name);
        }
    }

    #[test]
    fn changed_names_stay_apart_and_are_not_changed_again() {
        let long = "a".repeat(20_000);
        let names = ["a\u{1b}b", "a\rb", "a\u{200f}b", "a\u{2028}b", &long, &format!("{long}b")];
        let cleaned = std::collections::BTreeSet::from(names.map(clean_name));
        assert_eq!(cleaned.len(), names.len());
        for name in &cleaned {
            assert!(name.is_ascii() && name.len() <= 253 && !name.contains(char::is_control), "{name:?}");
            assert_eq!(&clean_name(name), name);
        }
    }
}
