//! The names in a file. They reach label values and request paths, so each has a fixed alphabet.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::model::Deadline;

const MAX_LENGTH: usize = 317;

macro_rules! word {
    ($name:ident, $pattern:literal, $is_valid:expr, $expected:literal) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(try_from = "String")]
        #[schemars(inline, extend("pattern" = $pattern, "maxLength" = MAX_LENGTH))]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if text.len() <= MAX_LENGTH && is_valid(&text) {
                    Ok(Self(text))
                } else {
                    Err(format!("expected {}, not {text:?}", $expected))
                }
            }
        }

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }
    };
}

fn is_spelt(text: &str, first: fn(char) -> bool, rest: fn(char) -> bool) -> bool {
    text.starts_with(first) && text.chars().all(rest)
}

fn is_lower(character: char) -> bool {
    character.is_ascii_lowercase() || character.is_ascii_digit()
}

word!(
    Slug,
    "^[a-z][a-z0-9-]*$",
    |text| is_spelt(text, |c| c.is_ascii_lowercase(), |c| is_lower(c) || c == '-'),
    "lower-case letters, digits and hyphens"
);
word!(
    Camel,
    "^[A-Z][A-Za-z0-9]*$",
    |text| is_spelt(text, |c| c.is_ascii_uppercase(), |c| c.is_ascii_alphanumeric()),
    "a CamelCase name"
);
word!(
    Group,
    "^([a-z0-9][a-z0-9.-]*)?$",
    |text| text.is_empty() || is_spelt(text, is_lower, |c| is_lower(c) || "-.".contains(c)),
    "an API group with no version, such as apps or example.com, or \"\" for the core group"
);
word!(
    LabelKey,
    "^[A-Za-z0-9][A-Za-z0-9./_-]*$",
    |text| is_spelt(text, |c| c.is_ascii_alphanumeric(), |c| c.is_ascii_alphanumeric() || "-._/".contains(c)),
    "the key of a label, such as example.com/release"
);
word!(
    Pattern,
    "\\{name\\}",
    |text| text.contains("{name}") && is_word(&text.replace("{name}", "a").replace("{namespace}", "a")),
    "{name} among letters and punctuation, such as \"{namespace}.{name}\""
);

/// Whether a value has the shape of a name or a version. No other is kept: it could be a URL or a document with a secret.
pub fn is_word(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._+:@/".contains(c);
    (1..=MAX_LENGTH).contains(&text.len()) && text.chars().all(is_allowed) && !text.contains("://")
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct DeadlineText(pub Deadline);

impl TryFrom<String> for DeadlineText {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

impl JsonSchema for DeadlineText {
    fn schema_name() -> Cow<'static, str> {
        "Deadline".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "examples": ["45m", "2h", "off"]})
    }
}
