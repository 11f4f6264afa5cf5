//! Any text is parsed or refused, and a duration reads the same in nanoseconds.
#![no_main]

use rollout_exporter::wire::parse_go_duration;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(nanoseconds) = parse_go_duration(text) {
        assert_eq!(parse_go_duration(&format!("{nanoseconds}ns")), Some(nanoseconds));
    }
});
