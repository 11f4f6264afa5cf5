//! Any bytes are parsed or refused, and a spec's fingerprint does not depend on its layout.
#![no_main]

use rollout_exporter::systems::sveltos::ProfileSpec;
use serde_json::Value;

fn fingerprint(json: &[u8]) -> Option<impl PartialEq + std::fmt::Debug + use<>> {
    serde_json::from_slice::<ProfileSpec>(json).ok().map(|spec| spec.fingerprint(false))
}

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    if fingerprint(json).is_some()
        && let Ok(spec) = serde_json::from_slice::<Value>(json)
    {
        assert_eq!(fingerprint(spec.to_string().as_bytes()), fingerprint(format!("{spec:#}").as_bytes()));
    }
});
