//! Reads each file of a dump, and decides what a broken one costs.

use std::{
    cell::Cell,
    collections::HashSet,
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::Path,
};

use anyhow::{Result, ensure};
use walkdir::{DirEntry, WalkDir};

use super::{
    Limits,
    archive::{self, Entry, Sizes, Visitor},
    catalog::{Catalog, Type},
    collectors,
    pass::{Kindless, Pass},
    search::Search,
    shown,
    text::TextReader,
};
use crate::{
    engine::Dating,
    model::{Resource, Time},
};

/// Audit logs are gigabytes of requests, with copies of objects as they once were.
const AUDIT_EVENT: &[u8] = br#"{"kind":"Event","apiVersion":"audit.k8s.io/"#;
const START_BYTES: u64 = 4096;

/// Those of one `--from-file`.
pub struct Files<'a, 'engine> {
    catalog: &'a mut Catalog<'engine>,
    limits: Limits,
    is_folder: bool,
    /// For the present file on disk, which can be read twice.
    kindless: Option<Kindless>,
    collected: Option<Time>,
    /// Of the newest file that had a wanted object.
    modified: Option<Time>,
}

/// Returns when it was saved, if that is known.
pub fn read(path: &Path, catalog: &mut Catalog<'_>, limits: Limits) -> Result<Option<(Time, Dating)>> {
    let is_folder = path != Path::new("-") && path.is_dir();
    let mut files = Files { catalog, limits, is_folder, kindless: None, collected: None, modified: None };
    if is_folder {
        files.walk(path)?;
    } else {
        files.open(path)?;
    }
    let modified = files.modified.map(|time| (time, Dating::Modified));
    Ok(files.collected.map(|time| (time, Dating::Collected)).or(modified))
}

impl Files<'_, '_> {
    fn walk(&mut self, root: &Path) -> Result<()> {
        // Links can lead to one folder by more paths than could ever be walked.
        let mut visited = HashSet::new();
        let is_new = |entry: &DirEntry| {
            !entry.file_type().is_dir()
                || entry.metadata().map_or(true, |folder| visited.insert((folder.dev(), folder.ino())))
        };
        for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_new) {
            match entry {
                Ok(entry) if entry.file_type().is_file() && !collectors::holds_no_objects(entry.path()) => {
                    self.open(entry.path()).unwrap_or_else(|error| self.unreadable(entry.path(), &error));
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    let leads_nowhere = path.is_symlink() && !path.exists() && !is_named_as_data(&path);
                    // A loop has no I/O error, and leads only to what is being walked already.
                    match error.into_io_error().filter(|_| !leads_nowhere) {
                        Some(cause) if path == root => return Err(cause.into()),
                        Some(cause) => self.unreadable(&path, &cause.into()),
                        None => {}
                    }
                }
            }
        }
        Ok(())
    }

    fn open(&mut self, path: &Path) -> Result<()> {
        let metadata = if path == Path::new("-") { None } else { Some(fs::metadata(path)?) };
        let Some(file) = metadata.filter(fs::Metadata::is_file) else {
            let pipe: &mut dyn Read = if path == Path::new("-") { &mut io::stdin() } else { &mut File::open(path)? };
            let sizes = Sizes::new(self.limits, None);
            return archive::open(&Entry::new(path, None), &mut sizes.stored(pipe), &sizes, self);
        };
        ensure!(file.len() <= self.limits.file_bytes, self.limits.file_too_large());
        let entry = Entry::new(path, Time::from_unix(file.mtime()));
        let mut read = |kindless| {
            self.kindless = Some(kindless);
            archive::open_file(&entry, File::open(path)?, &Sizes::new(self.limits, Some(file.len())), self)
                .map(|()| self.kindless.take())
        };
        match read(Kindless::Note(Default::default()))? {
            Some(Kindless::Note(lists)) if !lists.is_empty() => read(Kindless::Collect(lists)).map(drop),
            _ => Ok(()),
        }
    }

    fn is_named_by_user(&self, entry: &Entry) -> bool {
        !self.is_folder && !entry.is_packed
    }

    /// Returns whether it held any Kubernetes object.
    fn parse(&mut self, entry: &Entry, text: TextReader<'_>, needs_search: &Cell<bool>) -> Result<bool> {
        let (path, is_named_by_user, findings) = (&entry.path, self.is_named_by_user(entry), text.findings());
        let kindless = self.kindless.take().filter(|_| !entry.is_packed).unwrap_or(Kindless::Hold(None));
        let (is_second_reading, before) =
            (matches!(kindless, Kindless::Collect(_)), self.catalog.objects_of_any_kind());
        // A log holds objects as they once were, if at all.
        let is_dump = is_named_by_user
            || is_named_as_data(path)
            || extension(path) != "log" && opens_an_object(&String::from_utf8_lossy(text.head()));
        let mut pass = Pass::new(self.catalog, entry, text.format(), kindless, self.limits);
        let outcome = is_dump.then_some(text).map_or(Ok(()), |text| {
            text.split(&mut |part, line| {
                // A fault in a named file ends the run, so its first object shows that no search is needed.
                needs_search.set(!is_named_by_user || pass.objects_of_any_kind() == before);
                pass.take(part, line)
            })
        });
        self.kindless = Some(pass.finish());
        // kubectl's error may be all that is left of a dump. Elsewhere, one that names no resource could be about anything.
        for (plural, line) in findings.take().failures.iter().filter(|(plural, _)| is_dump || plural.is_some()) {
            (!is_second_reading).then(|| self.note_failure(path, *line, plural.as_deref()));
        }
        outcome.map(|()| is_second_reading || self.catalog.objects_of_any_kind() > before)
    }

    /// `types` are those that the file seems to hold.
    fn note_skipped(&mut self, path: &Path, types: &[Type], error: Option<String>, has_objects: bool) {
        let names = types.iter().map(|it| if it.kind.is_empty() { &*it.api_version } else { &it.kind });
        let (file, kinds) = (shown(path), Some(Vec::from_iter(names).join(",")).filter(|kinds| !kinds.is_empty()));
        if error.is_some() && (has_objects || !types.is_empty()) {
            tracing::warn!(file, error, kinds, "skipped the rest of a broken file");
        } else if types.is_empty() {
            tracing::debug!(file, error, "skipped a file that has no object to judge");
        } else {
            tracing::warn!(file, kinds, "skipped a file that seems to hold objects; save them as plain YAML or JSON");
        }
        self.catalog.note_unread(path, |resource| types.iter().any(|found| found.may_be(resource)));
    }

    /// A failure that names no resource may have cost objects of any.
    fn note_failure(&mut self, path: &Path, line: u64, plural: Option<&str>) {
        let concerns = |resource: &Resource| plural.is_none_or(|plural| plural == resource.plural);
        if self.catalog.resources().any(concerns) {
            tracing::warn!(file = shown(path), line, "kubectl reported an error, so objects may be missing");
            self.catalog.note_unread(path, concerns);
        }
    }
}

impl Visitor for Files<'_, '_> {
    fn file(&mut self, entry: &Entry, bytes: &mut dyn Read, sizes: &Sizes) -> Result<()> {
        let (path, mut start) = (&entry.path, Vec::new());
        bytes.take(START_BYTES).read_to_end(&mut start)?;
        if !self.is_named_by_user(entry) && start.starts_with(AUDIT_EVENT) {
            return Ok(());
        }
        self.collected = self.collected.max(collectors::recorded_time(path, &String::from_utf8_lossy(&start)));
        let (mut bytes, needs_search) = (start.chain(bytes), Cell::new(true));
        let mut search = Search::new(&mut bytes, self.catalog.resources().collect(), &needs_search);
        let text = TextReader::open(&mut search, sizes)?;
        let has_objects = memchr::memmem::find(text.head(), b"apiVersion").is_some();

        let sightings = self.catalog.sightings();
        let outcome = self.parse(entry, text, &needs_search);
        let had_wanted = self.catalog.sightings() > sightings;
        self.modified = self.modified.max(entry.modified.filter(|_| had_wanted));
        let error = match outcome {
            Ok(true) => return Ok(()),
            Err(error) if self.is_named_by_user(entry) => return Err(error),
            // Something else may be wrapped around the objects, such as watch events or a script's report.
            outcome => outcome.err().map(|error| format!("{error:#}")),
        };
        let mut types = search.finish(error.is_some())?;
        types.extend(Some(collectors::implied_type(path)).filter(Type::is_whole));
        // It had wanted objects in a shape that the search misses, so the rest could be anything.
        types.extend((types.is_empty() && had_wanted).then(Type::default));
        self.note_skipped(path, &types, error, has_objects);
        Ok(())
    }

    fn unreadable(&mut self, path: &Path, error: &anyhow::Error) {
        tracing::warn!(file = shown(path), error = format!("{error:#}"), "skipped a file that may hold objects");
        self.catalog.note_unread(path, |_| true);
    }
}

/// In lower case, and beneath any `.gz`.
fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').map(|(_, extension)| extension.to_owned()).unwrap_or_default()
}

/// macOS adds a `._` file of attributes for each file that it packs.
fn is_named_as_data(path: &Path) -> bool {
    let is_attributes = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
    !is_attributes && matches!(&*extension(path), "yaml" | "yml" | "json" | "jsonl" | "ndjson")
}

fn opens_an_object(head: &str) -> bool {
    let mut lines = head.lines().map(|line| line.trim_start_matches([' ', '\t', '\r', '"', '\'', '-', '[', '{']));
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let key = first.split_once(':').map(|(key, _)| key.trim_end_matches([' ', '"', '\'']));
    matches!(key, Some("apiVersion" | "kind" | "items" | "metadata"))
}
