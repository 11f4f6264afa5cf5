//! Keeps retries under one request a second in total, however many resources are failing.
//! The backoff crates pace one caller each, and cannot be woken early.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(20);
/// Watchers that have been failing for this long take turns.
const LASTING: Duration = Duration::from_secs(30);
/// A retry can be a list and a watch, and discovery needs its share too.
const TURN: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Backoff {
    failures: u32,
    first_failure: Option<Instant>,
}

impl Backoff {
    /// Doubles up to `cap`, less up to half as jitter.
    pub fn next(&mut self, cap: Duration) -> Duration {
        let delay = FIRST_DELAY.saturating_mul(2_u32.saturating_pow(self.failures)).min(cap);
        self.failures = self.failures.saturating_add(1);
        self.first_failure.get_or_insert_with(Instant::now);
        delay.mul_f64(1.0 - fastrand::f64() / 2.0)
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }
}

/// Shared by all watchers. In a lasting fault they retry in turn, and one recovery wakes the rest.
#[derive(Default)]
pub struct Pacing {
    waiting: AtomicU32,
    turn: tokio::sync::Mutex<()>,
    recovery: Notify,
    next_wake: Mutex<Option<Instant>>,
}

impl Pacing {
    /// Never returns before `retry_after`.
    pub async fn wait(&self, backoff: &mut Backoff, retry_after: Duration) {
        let _counted = Waiting::enter(&self.waiting);
        let delay = backoff.next(LONGEST_DELAY).max(retry_after);
        let in_turn = async {
            sleep(delay).await;
            if backoff.first_failure.is_some_and(|first| first.elapsed() > LASTING) {
                let _turn = self.turn.lock().await;
                sleep(TURN).await;
            }
        };
        let woken = async {
            self.recovery.notified().await;
            sleep(FIRST_DELAY.mul_f64(fastrand::f64())).await;
        };
        let backed_off = async {
            tokio::select! {
                () = in_turn => {}
                () = woken => {}
            }
        };
        tokio::join!(sleep(retry_after), backed_off);
    }

    /// Does nothing if it was done recently, so that a flapping resource cannot drive the others.
    pub fn wake_all(&self) {
        let mut next_wake = self.next_wake.lock();
        let now = Instant::now();
        let waiting = self.waiting.load(Ordering::Relaxed);
        if waiting > 0 && next_wake.is_none_or(|next| next <= now) {
            *next_wake = Some(now + (TURN * waiting).max(LONGEST_DELAY));
            self.recovery.notify_waiters();
        }
    }
}

/// Counts a waiting watcher, also one that is aborted meanwhile.
struct Waiting<'a>(&'a AtomicU32);

impl<'a> Waiting<'a> {
    fn enter(count: &'a AtomicU32) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
