use std::{
    fs,
    path::{Path, PathBuf},
};

pub fn project_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Recordings belong to others, so they lie in `../shared`. A test that reads one is `#[ignore]`d, and `tests/run`
/// includes it where that folder exists.
#[track_caller]
pub fn recording_path(relative: &str) -> PathBuf {
    let path = project_path("../shared/recordings").join(relative);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// Upstream's CRDs belong to others, so they lie in `../shared` and may be missing.
pub fn shared_path(relative: &str) -> Option<PathBuf> {
    let shared = project_path("../shared");
    if !shared.is_dir() {
        eprintln!("no ../shared beside the project, so {relative} is not checked");
        return None;
    }
    Some(shared.join(relative))
}

/// Fails when a generated file is out of date. `UPDATE_GENERATED=1` rewrites it.
#[track_caller]
pub fn assert_current(relative: &str, expected: &str) {
    let path = project_path(relative);
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(&path, expected).unwrap();
    }
    let is_current = fs::read_to_string(&path).is_ok_and(|found| found == expected);
    assert!(is_current, "{relative} is out of date; run the tests with UPDATE_GENERATED=1");
}
