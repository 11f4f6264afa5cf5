//! A path to one field. JSONPath crates search a value tree, which costs eight times as much to build
//! as it does to skip to the field.

use std::{borrow::Cow, sync::OnceLock};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::{hash, tree::Step};

/// Reading recurses once for each step.
const MAX_STEPS: usize = 32;

#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Path {
    pub text: String,
    pub whose: Whose,
    pub steps: Vec<Step>,
    /// The steps lead to a map, and the field's key is this followed by the rollout's name.
    pub key_prefix: Option<String>,
    /// Its place among an object's fields, once a plan has taken it in.
    pub slot: OnceLock<usize>,
}

/// The object that a path starts from.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Whose {
    #[default]
    Own,
    Parents,
    Owners,
}

impl Path {
    pub fn of_keys(keys: &[&str]) -> Self {
        let steps = keys.iter().map(|key| Step::Key((*key).to_owned())).collect();
        Self { text: keys.join("."), steps, ..Self::default() }
    }

    /// Such as `status.conditions[type=Ready].status`.
    pub fn is_status_of_a_condition(&self) -> bool {
        matches!(&self.steps[..], [.., Step::Where { key, .. }, Step::Key(last)] if key == "type" && last == "status")
    }

    pub fn is_under(&self, key: &str) -> bool {
        matches!(self.steps.first(), Some(Step::Key(first)) if first == key)
    }
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let roots = [("$parent.", Whose::Parents), ("$owner.", Whose::Owners), (".", Whose::Own)];
        let rooted = roots.into_iter().find_map(|(root, whose)| Some((text.strip_prefix(root)?, whose)));
        let (rest, whose) = rooted.unwrap_or((&text, Whose::Own));
        let (rest, key_prefix) = with_key_prefix(rest).map_or((rest, None), |(map, key)| (map, Some(key.to_owned())));
        match steps(rest) {
            Ok(steps) => Ok(Self { text, whose, steps, key_prefix, slot: OnceLock::new() }),
            Err(fault) => Err(format!("{text:?} is not a path: {fault}")),
        }
    }
}

/// Splits `labels['example.com/' + $name]` into the map and the start of the key.
fn with_key_prefix(text: &str) -> Option<(&str, &str)> {
    let (map, key) = text.strip_suffix("$name]")?.trim_end().strip_suffix('+')?.trim_end().rsplit_once('[')?;
    quoted(key).filter(|(_, rest)| rest.is_empty()).map(|(prefix, _)| (map, prefix))
}

fn steps(text: &str) -> Result<Vec<Step>, &'static str> {
    let (first, mut rest) = name(text)?;
    let mut steps = vec![Step::Key(first.to_owned())];
    while !rest.is_empty() {
        let (step, after) = match rest.split_at_checked(1) {
            Some((".", after)) => name(after).map(|(key, after)| (Step::Key(key.to_owned()), after))?,
            Some(("[", after)) => bracket(after)?,
            _ => return Err("expected . or [ after a name; write other keys as ['a.b/c']"),
        };
        steps.push(step);
        rest = after;
    }
    if steps.len() > MAX_STEPS { Err("it has more than 32 steps") } else { Ok(steps) }
}

fn name(text: &str) -> Result<(&str, &str), &'static str> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').unwrap_or(text.len());
    if end == 0 { Err("expected a field's name, as in status.replicas") } else { Ok(text.split_at(end)) }
}

/// What follows an opening bracket.
fn bracket(text: &str) -> Result<(Step, &str), &'static str> {
    const EXPECTED: &str = "brackets hold [type=Ready], [0], ['a.b/c'] or, at the end, ['a.b/' + $name]";
    let (step, rest) = if let Some((key, rest)) = quoted(text) {
        (Step::Key(key.to_owned()), rest)
    } else {
        let (word, rest) = bare(text).filter(|(word, _)| word.split('.').count() <= MAX_STEPS).ok_or(EXPECTED)?;
        match rest.strip_prefix('=') {
            Some(rest) => {
                let (value, rest) = quoted(rest).or_else(|| bare(rest)).ok_or(EXPECTED)?;
                (Step::Where { key: word.to_owned(), value: hash::of_text(value) }, rest)
            }
            None => (Step::Index(word.parse().map_err(|_| EXPECTED)?), rest),
        }
    };
    Ok((step, rest.strip_prefix(']').ok_or(EXPECTED)?))
}

fn quoted(text: &str) -> Option<(&str, &str)> {
    ['\'', '"'].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote))
}

fn bare(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_./:".contains(c))?;
    (end > 0).then(|| text.split_at(end))
}

impl JsonSchema for Path {
    fn schema_name() -> Cow<'static, str> {
        "Path".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "A path to one field of the object.",
            "type": "string",
            "minLength": 1,
            "examples": ["status.replicas", "status.conditions[type=Ready].status", "metadata.labels['example.com/hash']"],
        })
    }
}
