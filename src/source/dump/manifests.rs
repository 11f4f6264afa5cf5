//! Reads the files that `kubectl apply --filename` would.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use serde_json::Value;
use walkdir::WalkDir;

use super::{Limits, Part, archive::Sizes, cannot_read, text::TextReader};

/// A folder is read with its subfolders, so that no rollout of a recursive apply is missed.
pub fn each_manifest(paths: &[PathBuf], take: &mut dyn FnMut(Value) -> Result<()>) -> Result<()> {
    for path in paths {
        if path == Path::new("-") || !path.is_dir() {
            read(path, take).with_context(|| cannot_read(path))?;
            continue;
        }
        let is_visible =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
        for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_visible) {
            let file = entry.with_context(|| cannot_read(path))?.into_path();
            let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
            if file.is_file() && ["yaml", "yml", "json"].iter().any(|known| extension == *known) {
                read(&file, take).with_context(|| cannot_read(&file))?;
            }
        }
    }
    Ok(())
}

fn read(path: &Path, take: &mut dyn FnMut(Value) -> Result<()>) -> Result<()> {
    let sizes = Sizes::new(Limits::default(), None);
    let bytes: &mut dyn io::Read = if path == Path::new("-") { &mut io::stdin() } else { &mut File::open(path)? };
    let text = TextReader::open(sizes.stored(bytes), &sizes)?;
    let findings = text.findings();
    let mut emit = |part: Part<'_>, line| {
        let (Part::Item(json) | Part::Document(json)) = part else { return Ok(()) };
        // serde's own message could quote a value.
        let object =
            serde_json::from_slice(json).ok().with_context(|| format!("line {line}: it is nested too deeply"))?;
        take(object).with_context(|| format!("line {line}"))
    };
    let outcome = text.split(&mut emit);
    if let Some(line) = findings.take().failures.values().min() {
        bail!("line {line}: kubectl reported an error, so objects may be missing");
    }
    outcome
}
