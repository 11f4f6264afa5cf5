//! Picks the names of objects out of upstream's sentences. Unlike the sentences, the names may be shown to anyone.

use crate::model::{Message, is_object_name};

const MOST_NAMES: usize = 5;

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '\n', '"', '=', ',', ':', ';', '(', ')', '[', ']']).filter(|word| !word.is_empty())
}

pub fn namespaced_names(text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(|word| is_namespaced_name(word))
}

/// A namespace has no dot, which tells such a name from the key of an annotation.
pub fn is_namespaced_name(word: &str) -> bool {
    word.split_once('/')
        .is_some_and(|(namespace, name)| is_object_name(namespace) && !namespace.contains('.') && is_object_name(name))
}

/// A word such as `BeforeClusterUpgrade`.
pub fn is_identifier(word: &str) -> bool {
    (1..=63).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// Such as `pod shop/a, shop/b`, with each name once. `None` without any.
pub fn named(kind: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<Message> {
    let mut shown: Vec<String> = Vec::new();
    for name in names {
        if shown.iter().all(|earlier| earlier != name.as_ref()) {
            shown.push(if shown.len() == MOST_NAMES { "…" } else { name.as_ref() }.to_owned());
        }
        if shown.len() > MOST_NAMES {
            break;
        }
    }
    Message::own(&format!("{kind} {}", shown.join(", "))).filter(|_| !shown.is_empty())
}
