//! Any schedule is parsed or refused, and its hits lie on the right side of the time asked about.
#![no_main]

use rollout_exporter::systems::cron::Schedule;

libfuzzer_sys::fuzz_target!(|input: (u32, &str)| {
    let (time, text) = (i64::from(input.0), input.1);
    if let Ok(schedule) = Schedule::parse(text) {
        assert!(schedule.next_after(time).is_none_or(|next| next > time));
        assert!(schedule.last_until(time).is_none_or(|last| last <= time));
    }
});
