//! Notices that the process was frozen, or that its machine slept.

use std::{
    convert::Infallible,
    time::{Duration, Instant, SystemTime},
};

use tokio::{sync::watch, time::sleep};

use super::ServerClock;
use crate::engine::SharedEngine;

/// Wakes the watchers of quiet resources, which would otherwise learn of it only when their watches end.
pub(super) async fn announce(engine: &SharedEngine, clock: &ServerClock, watchers: &watch::Sender<u64>) -> Infallible {
    loop {
        let (monotonic, wall) = (Instant::now(), SystemTime::now());
        sleep(Duration::from_secs(1)).await;
        let mut engine = engine.lock();
        // The monotonic clock stands still while a machine sleeps, so only the wall clock shows that.
        if wall.elapsed().unwrap_or_default().saturating_sub(monotonic.elapsed()) > engine.settings().longest_idle {
            engine.note_suspension();
        }
        let count = engine.suspensions(clock.now());
        watchers.send_if_modified(|announced| std::mem::replace(announced, count) != count);
    }
}
