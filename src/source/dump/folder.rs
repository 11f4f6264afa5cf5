//! Finds the dumps in a folder tree, among logs and whatever else a must-gather holds.

use std::{collections::HashSet, fs::File, os::unix::fs::MetadataExt, path::Path};

use anyhow::{Context, Result, anyhow};
use walkdir::{DirEntry, WalkDir};

use super::{Limits, cannot_read, catalog::Catalog, note_failure, read_file, search, shown, text::TextReader};
use crate::model::Resource;

pub fn read(root: &Path, catalog: &mut Catalog<'_>, limits: Limits) -> Result<()> {
    // Links can lead to one folder by more paths than could ever be walked.
    let mut visited = HashSet::new();
    let is_new = |entry: &DirEntry| {
        !entry.file_type().is_dir()
            || entry.metadata().map_or(true, |folder| visited.insert((folder.dev(), folder.ino())))
    };
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_new) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                read_if_dump(entry.path(), catalog, limits).with_context(|| cannot_read(entry.path()))?;
            }
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(root);
                let leads_nowhere = path.is_symlink() && !path.exists() && !is_named_as_data(path);
                // A loop has no I/O error, and leads only to what is being walked already.
                if let Some(cause) = error.io_error().filter(|_| !leads_nowhere) {
                    return Err(anyhow!("{}: {cause}", cannot_read(path)));
                }
            }
        }
    }
    Ok(())
}

/// In lower case, and beneath any `.gz`.
fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').map(|(_, extension)| extension.to_owned()).unwrap_or_default()
}

fn is_named_as_data(path: &Path) -> bool {
    matches!(&*extension(path), "yaml" | "yml" | "json" | "jsonl" | "ndjson")
}

fn read_if_dump(file: &Path, catalog: &mut Catalog<'_>, limits: Limits) -> Result<()> {
    let text = match File::open(file).and_then(|file| TextReader::open(file, limits)) {
        Err(error) if is_named_as_data(file) => return Err(error.into()),
        // A log holds objects as they once were, if at all.
        opened => opened.ok().filter(|_| extension(file) != "log"),
    };
    let head = Head::of(text.as_ref().map_or(&[], TextReader::head));
    if !is_named_as_data(file) && !head.opens_an_object() {
        // kubectl's error may be all that is left of a dump. One that names no resource could be about anything.
        let failures = text.map(|text| text.findings().take().failures).unwrap_or_default();
        for (plural, line) in failures.iter().filter(|(plural, _)| plural.is_some()) {
            note_failure(file, *line, plural.as_deref(), catalog);
        }
        search::account_for(file, catalog, limits);
        return Ok(());
    }
    let before = catalog.sightings();
    let Err(error) = read_file(file, catalog, limits) else { return Ok(()) };
    if catalog.sightings() > before || catalog.resources().any(|resource| head.mentions(resource)) {
        return Err(error);
    }
    let error = format!("{error:#}");
    if head.has_an_api_version() {
        tracing::warn!(file = shown(file), error, "skipped a broken file that starts with objects of other kinds");
    } else {
        tracing::debug!(file = shown(file), error, "skipped a file that is not a dump");
    }
    search::account_for(file, catalog, limits);
    Ok(())
}

/// The start of a file without blanks and quotes, so that YAML and JSON read alike even when broken.
struct Head(String);

impl Head {
    fn of(text: &[u8]) -> Self {
        Self(String::from_utf8_lossy(text).replace([' ', '\t', '\r', '"', '\''], ""))
    }

    fn has_an_api_version(&self) -> bool {
        self.0.contains("apiVersion:")
    }

    fn opens_an_object(&self) -> bool {
        let mut lines = self.0.lines().map(|line| line.trim_start_matches(['-', '[', '{']));
        let first = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
        ["apiVersion:", "kind:", "items:", "metadata:"].iter().any(|key| first.starts_with(key))
    }

    fn mentions(&self, resource: &Resource) -> bool {
        match resource.group {
            "" => self.has_an_api_version() && self.0.contains(&format!("kind:{}", resource.kind)),
            group => self.0.contains(&format!("apiVersion:{group}/")),
        }
    }
}
