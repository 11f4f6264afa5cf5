//! Keeps retries under one request a second in total, however many resources are failing.
//! The backoff crates pace one caller each, and cannot be woken early.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use http::StatusCode;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use super::api::Failure;

const FIRST_DELAY: Duration = Duration::from_millis(500);
/// The longest delay until a fault is lasting, so that the end of a restart is soon noticed.
pub const SHORT_DELAY: Duration = Duration::from_secs(3);
const LONGEST_DELAY: Duration = Duration::from_secs(20);
/// Watchers that have been failing for this long take turns.
const LASTING: Duration = Duration::from_secs(30);
/// A retry can be a list and a watch, and discovery needs its share too.
const TURN: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    /// Doubles up to `cap`, less up to half as jitter.
    pub fn next(&mut self, cap: Duration) -> Duration {
        let delay = FIRST_DELAY.saturating_mul(2_u32.saturating_pow(self.failures)).min(cap);
        self.failures = self.failures.saturating_add(1);
        delay.mul_f64(1.0 - fastrand::f64() / 2.0)
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }
}

/// One watcher's run of failures.
#[derive(Default)]
pub struct Retries {
    backoff: Backoff,
    since: Option<Instant>,
    statuses: Vec<Option<StatusCode>>,
}

impl Retries {
    /// A server that comes back goes from no answer to 429 to 410, so a new status starts the delays
    /// afresh. Each does so only once, or two that alternate would never be slowed.
    fn next(&mut self, status: Option<StatusCode>, now: Instant) -> Duration {
        if !self.statuses.contains(&status) {
            self.statuses.push(status);
            self.backoff.reset();
            self.since = Some(now);
        }
        self.backoff.next(if self.is_lasting(now) { LONGEST_DELAY } else { SHORT_DELAY })
    }

    fn is_lasting(&self, now: Instant) -> bool {
        self.since.is_some_and(|since| now - since > LASTING)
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
    /// Never returns before the failure's `Retry-After`.
    pub async fn wait(&self, retries: &mut Retries, failure: &Failure) {
        let _counted = Waiting::enter(&self.waiting);
        let retry_after = failure.retry_after();
        let delay = retries.next(failure.code(), Instant::now()).max(retry_after);
        let in_turn = async {
            sleep(delay).await;
            if retries.is_lasting(Instant::now()) {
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

#[cfg(test)]
mod tests {
    use super::*;

    const THROTTLED: Option<StatusCode> = Some(StatusCode::TOO_MANY_REQUESTS);

    /// Fails with each status in turn for that many seconds, and returns the delays.
    fn fail(retries: &mut Retries, now: &mut Instant, statuses: &[Option<StatusCode>], seconds: u64) -> Vec<Duration> {
        let end = *now + Duration::from_secs(seconds);
        let retry = |status: &Option<StatusCode>| {
            let delay = (*now < end).then(|| retries.next(*status, *now))?;
            *now += delay;
            Some(delay)
        };
        statuses.iter().cycle().map_while(retry).collect()
    }

    #[test]
    fn delays_are_short_for_half_a_minute_and_then_long() {
        let (mut retries, mut now) = (Retries::default(), Instant::now());
        assert!(fail(&mut retries, &mut now, &[None], 30).iter().all(|delay| delay.as_secs_f64() <= 3.0));
        assert!(fail(&mut retries, &mut now, &[None], 300).iter().all(|delay| (10..=20).contains(&delay.as_secs())));
    }

    #[test]
    fn each_step_of_a_recovery_starts_afresh() {
        let (mut retries, mut now) = (Retries::default(), Instant::now());
        fail(&mut retries, &mut now, &[None], 300);
        for status in [THROTTLED, Some(StatusCode::GONE)] {
            let delays = fail(&mut retries, &mut now, &[status], 5);
            assert!(delays[0] <= FIRST_DELAY && !retries.is_lasting(now), "{delays:?}");
        }
    }

    #[test]
    fn failures_that_alternate_are_slowed_all_the_same() {
        let (mut retries, mut now) = (Retries::default(), Instant::now());
        fail(&mut retries, &mut now, &[None, THROTTLED], 31);
        assert!(fail(&mut retries, &mut now, &[None, THROTTLED], 300).iter().all(|delay| delay.as_secs() >= 10));
    }
}
