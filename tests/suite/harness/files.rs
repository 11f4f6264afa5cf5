use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Once,
};

use rollout_exporter::model::Resource;
use serde_json::Value;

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

/// Upstream's own CRD, or `None` where there is no `../shared`. One that the folder lacks fails the test.
#[track_caller]
pub fn upstream_crd(resource: &Resource) -> Option<Value> {
    static NOTICE: Once = Once::new();
    let shared = project_path("../shared");
    if !shared.is_dir() {
        #[allow(clippy::explicit_write, reason = "eprintln would be captured, and shown only if the test failed")]
        NOTICE.call_once(|| writeln!(io::stderr(), "no ../shared: stub CRDs stand in, and check no fixture").unwrap());
        return None;
    }
    let path = shared.join(format!("crds/{}_{}.yaml", resource.group, resource.plural));
    let yaml = fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    Some(serde_saphyr::from_str(&yaml).unwrap())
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
