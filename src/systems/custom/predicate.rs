//! The tests in a file: how they are written, and whether they hold.

use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::Value;

use super::{
    fields::Fields,
    hash,
    path::{Path, Whose},
    value::{Field, Purpose},
};
use crate::model::Message;

pub enum Test {
    /// Holds when the comparison comes out as `expected`.
    Field {
        path: Path,
        comparison: Comparison,
        expected: bool,
    },
    AllOf(Vec<Test>),
    AnyOf(Vec<Test>),
}

pub enum Comparison {
    Exists,
    OneOf(Vec<Literal>),
    Equals(Path),
    Among(Path),
    SameVersion(Path),
}

impl Test {
    /// The last argument says that the test expects the field, and does not merely allow for it.
    pub fn each_path<'a>(&'a self, is_expected: bool, action: &mut impl FnMut(&'a Path, Purpose, bool)) {
        match self {
            Self::Field { path, comparison, .. } => {
                let (purpose, other) = match comparison {
                    Comparison::Exists => return action(path, Purpose::Compare, false),
                    Comparison::OneOf(_) => (Purpose::Compare, None),
                    Comparison::Equals(other) => (Purpose::Compare, Some((other, Purpose::Compare))),
                    Comparison::Among(other) => (Purpose::Compare, Some((other, Purpose::Values))),
                    Comparison::SameVersion(other) => (Purpose::Version, Some((other, Purpose::Version))),
                };
                other.into_iter().chain([(path, purpose)]).for_each(|(path, why)| action(path, why, is_expected));
            }
            Self::AllOf(tests) => tests.iter().for_each(|test| test.each_path(is_expected, action)),
            Self::AnyOf(tests) => tests.iter().for_each(|test| test.each_path(false, action)),
        }
    }
}

/// One object's fields, as its entry says to take them.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub own: &'a Fields,
    pub parent: &'a Fields,
    pub owner: Option<&'a Fields>,
    /// The rollout's.
    pub name: &'a str,
    pub absent_means_zero: bool,
}

impl<'a> View<'a> {
    /// `None` when it is missing or null.
    pub fn field(self, path: &Path) -> Option<&'a Field> {
        match path.whose {
            Whose::Own => self.own.get(path),
            Whose::Parents => self.parent.get(path),
            Whose::Owners => self.owner?.get(path),
        }
    }

    pub fn hash(self, path: &Path) -> Option<u64> {
        match self.field(path)? {
            Field::Hash(hash) => Some(*hash),
            Field::Hashes(by_name) => by_name.get(&hash::of_text(self.name)).copied(),
            _ => None,
        }
    }

    pub fn number(self, path: &Path) -> Option<i64> {
        match self.field(path) {
            Some(Field::Number(number)) => Some(*number),
            _ => self.absent_means_zero.then_some(0),
        }
    }

    pub fn count(self, path: &Path) -> Option<u32> {
        self.number(path)?.try_into().ok()
    }

    pub fn text(self, path: &Option<Path>) -> Option<&'a Message> {
        self.field(path.as_ref()?)?.text()
    }

    /// A missing owner leaves a test open, and must not make a target go unnoticed.
    pub fn passes(self, filter: &Option<Test>) -> bool {
        filter.as_ref().is_none_or(|test| Self { absent_means_zero: true, ..self }.holds(test) != Some(false))
    }

    /// For flags and conditions, which Kubernetes leaves out until they are raised.
    pub fn raises(self, test: &Test) -> bool {
        Self { absent_means_zero: true, ..self }.holds(test) == Some(true)
    }

    /// `None` when a missing field leaves it open.
    pub fn holds(self, test: &Test) -> Option<bool> {
        let (tests, decisive) = match test {
            Test::Field { path, comparison, expected } => return Some(self.compare(path, comparison)? == *expected),
            Test::AllOf(tests) => (tests, false),
            Test::AnyOf(tests) => (tests, true),
        };
        let mut verdict = Some(!decisive);
        for test in tests {
            match self.holds(test) {
                Some(outcome) if outcome == decisive => return Some(decisive),
                Some(_) => {}
                None => verdict = None,
            }
        }
        verdict
    }

    fn compare(self, path: &Path, comparison: &Comparison) -> Option<bool> {
        // Kubernetes reads a condition that is missing as `Unknown`, which is not its zero.
        let value = |path: &Path| {
            let is_unknown = || self.absent_means_zero && path.is_status_of_a_condition();
            self.hash(path).or_else(|| is_unknown().then(|| hash::of_text("Unknown")))
        };
        // An owner that cannot be found says nothing about its fields, not even that they are zero.
        let is_in_sight = |path: &Path| (path.whose != Whose::Owners || self.owner.is_some()).then_some(());
        let own = is_in_sight(path).map(|()| value(path))?;
        let equals = |other: Option<u64>| match (own, other) {
            (Some(own), Some(other)) => Some(own == other),
            _ => self.absent_means_zero.then(|| own.or(other).is_none_or(hash::is_zero)),
        };
        match comparison {
            Comparison::Exists => Some(self.hash(path).is_some()),
            Comparison::OneOf(literals) => {
                literals.iter().try_fold(false, |found, literal| Some(found | equals(Some(literal.0))?))
            }
            Comparison::Equals(other) | Comparison::SameVersion(other) => is_in_sight(other).and(equals(value(other))),
            Comparison::Among(list) => is_in_sight(list).and(match (own, self.field(list)) {
                (Some(own), Some(Field::Hashes(values))) => Some(values.contains_key(&own)),
                _ => self.absent_means_zero.then_some(false),
            }),
        }
    }
}

/// The hash of a value in the file.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Literal(u64);

impl TryFrom<Value> for Literal {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(hash::of_text(&text))),
            Value::Number(number) if number.is_f64() => Err("quote it, since YAML reads 1.10 as 1.1"),
            Value::Bool(_) | Value::Number(_) => Ok(Self(hash::of_text(&value.to_string()))),
            _ => Err("expected a string, a whole number, true or false"),
        }
    }
}

/// A path with one comparison, or allOf, or anyOf.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "TestMap")]
struct Written {
    path: Option<Path>,
    equals: Option<Literal>,
    not_equals: Option<Literal>,
    r#in: Option<Vec<Literal>>,
    not_in: Option<Vec<Literal>>,
    exists: Option<bool>,
    /// Another field of the same object.
    equals_field: Option<Path>,
    /// Another field of the same object.
    not_equals_field: Option<Path>,
    /// A field of the child's parent.
    equals_parent: Option<Path>,
    /// A field of the child's parent.
    not_equals_parent: Option<Path>,
    /// A list of values.
    in_field: Option<Path>,
    /// A field that is equal once + and _ are written as -, which labels and image tags call for.
    same_version_as: Option<Path>,
    all_of: Option<Vec<Test>>,
    any_of: Option<Vec<Test>>,
}

impl TryFrom<Written> for Test {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let of_parent = |path| Comparison::Equals(Path { whose: Whose::Parents, ..path });
        let comparisons = [
            written.equals.map(|literal| (Comparison::OneOf(vec![literal]), true)),
            written.not_equals.map(|literal| (Comparison::OneOf(vec![literal]), false)),
            written.r#in.map(|literals| (Comparison::OneOf(literals), true)),
            written.not_in.map(|literals| (Comparison::OneOf(literals), false)),
            written.exists.map(|expected| (Comparison::Exists, expected)),
            written.equals_field.map(|path| (Comparison::Equals(path), true)),
            written.not_equals_field.map(|path| (Comparison::Equals(path), false)),
            written.equals_parent.map(|path| (of_parent(path), true)),
            written.not_equals_parent.map(|path| (of_parent(path), false)),
            written.in_field.map(|path| (Comparison::Among(path), true)),
            written.same_version_as.map(|path| (Comparison::SameVersion(path), true)),
        ];
        let mut comparisons = comparisons.into_iter().flatten();
        let is_empty = |tests: &Option<Vec<Self>>| tests.as_ref().is_some_and(Vec::is_empty);
        if is_empty(&written.all_of) || is_empty(&written.any_of) {
            return Err("the list of tests is empty");
        }
        match (written.path, comparisons.next(), comparisons.next(), written.all_of, written.any_of) {
            (_, Some((Comparison::OneOf(literals), _)), ..) if literals.is_empty() => {
                Err("the list of values is empty")
            }
            (Some(path), Some((comparison, expected)), None, None, None) => {
                Ok(Self::Field { path, comparison, expected })
            }
            (None, None, None, Some(tests), None) => Ok(Self::AllOf(tests)),
            (None, None, None, None, Some(tests)) => Ok(Self::AnyOf(tests)),
            _ => Err("a test has a path and exactly one comparison, such as equals; or only allOf; or only anyOf"),
        }
    }
}

impl<'de> Deserialize<'de> for Test {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct PathOrMap;

        impl<'de> Visitor<'de> for PathOrMap {
            type Value = Test;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("the path of a flag, or a map such as {path: status.phase, equals: Done}")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Test, E> {
                let path = text.to_owned().try_into().map_err(E::custom)?;
                let comparison = Comparison::OneOf(vec![Literal(hash::of_text("true"))]);
                Ok(Test::Field { path, comparison, expected: true })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Test, A::Error> {
                Written::deserialize(MapAccessDeserializer::new(map))?.try_into().map_err(A::Error::custom)
            }
        }

        deserializer.deserialize_any(PathOrMap)
    }
}

impl JsonSchema for Test {
    fn schema_name() -> Cow<'static, str> {
        "Test".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "The path of a field that must be true, or a comparison.",
            "anyOf": [generator.subschema_for::<Path>(), generator.subschema_for::<Written>()],
        })
    }
}

impl JsonSchema for Literal {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "integer", "boolean"]})
    }
}
