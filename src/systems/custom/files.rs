//! From the files that `--config` names to definitions.

use std::{fmt, path::PathBuf};

use super::{Definition, check, document, format};
use crate::settings_file;

/// As much as a ConfigMap holds.
const MAX_FILE_MEBIBYTES: u64 = 1;

#[derive(Debug)]
pub struct Mistake {
    pub file: PathBuf,
    pub line: Option<u64>,
    pub text: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file.display(), self.text),
            None => write!(f, "{}: {}", self.file.display(), self.text),
        }
    }
}

/// The kinds in the files, or every mistake in them. What is returned is never freed, since the
/// engine holds kinds for as long as the process lives.
pub fn load(files: &[PathBuf]) -> Result<Vec<&'static Definition>, Vec<Mistake>> {
    let mut names = check::Names::default();
    let (mut entries, mut mistakes) = (Vec::new(), Vec::new());
    for file in files {
        let (found, notes) = match settings_file::read(file, MAX_FILE_MEBIBYTES) {
            Ok(text) => document::parse(&text, |parsed| check::check(parsed, &mut names)),
            Err(error) => (Vec::new(), vec![(None, format!("cannot read it: {error}"))]),
        };
        entries.extend(found);
        mistakes.extend(notes.into_iter().map(|(line, text)| Mistake { file: file.clone(), line, text }));
    }
    if mistakes.is_empty() { Ok(entries.into_iter().map(Definition::compile).collect()) } else { Err(mistakes) }
}

/// The file's JSON Schema.
pub fn schema() -> schemars::Schema {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<format::File>()
}
