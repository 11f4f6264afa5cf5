//! The API server's time. Objects are dated by the cluster, so the local clock may not judge their age.

use std::time::{Duration, Instant};

use http::HeaderValue;
use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};
use parking_lot::Mutex;

use crate::{engine::SharedEngine, model::Time};

/// A `Date` has whole seconds, and the servers of one cluster differ a little.
const TOLERANCE: SignedDuration = SignedDuration::from_secs(2);
/// How long every reply must disagree before it is believed. One server of several may have a wrong clock.
const CONFIRMATION: Duration = Duration::from_mins(1);

/// Set by the `Date` header of replies, and carried on the monotonic clock in between.
pub struct ServerClock {
    state: Mutex<State>,
    /// Is told of each step, so that no step makes or erases a stall.
    engine: SharedEngine,
}

struct State {
    /// One moment on both clocks. Until a reply has a `Date`, the time is the local clock's at the start.
    anchor: (Instant, Timestamp),
    is_set: bool,
    disagrees_since: Option<Instant>,
}

impl ServerClock {
    pub fn new(engine: SharedEngine) -> Self {
        let state = State { anchor: (Instant::now(), Timestamp::now()), is_set: false, disagrees_since: None };
        Self { state: state.into(), engine }
    }

    pub fn now(&self) -> Time {
        self.state.lock().at(Instant::now()).into()
    }

    /// How far the local clock is ahead of the server's. `None` until the server has given its time.
    pub fn skew(&self) -> Option<SignedDuration> {
        let state = self.state.lock();
        state.is_set.then(|| Timestamp::now().duration_since(state.at(Instant::now())))
    }

    /// Takes the `Date` of a reply that has just come to a request sent at `sent`.
    pub(super) fn observe(&self, date: &HeaderValue, sent: Instant) {
        let Ok(date) = DateTimeParser::new().parse_timestamp(date) else { return };
        let step = self.state.lock().observe(date, sent, Instant::now(), Timestamp::now());
        if let Some((from, to)) = step {
            tracing::info!(seconds = to.duration_since(from).as_secs(), "following the API server's clock");
            self.engine.lock().step_clock(from.into(), to.into());
        }
    }
}

impl State {
    fn at(&self, instant: Instant) -> Timestamp {
        plus(self.anchor.1, instant.saturating_duration_since(self.anchor.0))
    }

    /// Returns the times before and after, if the clock steps.
    fn observe(
        &mut self,
        date: Timestamp,
        sent: Instant,
        now: Instant,
        local: Timestamp,
    ) -> Option<(Timestamp, Timestamp)> {
        let latest = plus(date, now.saturating_duration_since(sent) + Duration::from_secs(1));
        let agrees = |time: Timestamp| time.duration_since(time.clamp(date, latest)).abs() <= TOLERANCE;
        let before = self.at(now);
        if agrees(before) {
            *self = Self { anchor: (now, before.max(date)), is_set: true, disagrees_since: None };
            return None;
        }
        // The local clock is a second witness, as after a sleep, during which the monotonic clock stands still.
        let has_lasted = now.saturating_duration_since(*self.disagrees_since.get_or_insert(now)) >= CONFIRMATION;
        if self.is_set && !has_lasted && !agrees(local) {
            return None;
        }
        // A wrong local clock says nothing of how slow the reply was, and an early time makes no stall.
        let after = if agrees(local) { local } else { date };
        *self = Self { anchor: (now, after), is_set: true, disagrees_since: None };
        Some((before, after))
    }
}

fn plus(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each reply is the seconds since the start, and by how much the server and the local clock are then off.
    /// Returns by how much our clock is off after each.
    fn errors(local_at_start: i64, replies: &[(u64, i64, i64)]) -> Vec<i64> {
        let start = Instant::now();
        let time = |second: u64, off: i64| Timestamp::from_second(1_800_000_000 + second as i64 + off).unwrap();
        let mut state = State { anchor: (start, time(0, local_at_start)), is_set: false, disagrees_since: None };
        let error = |&(second, server, local): &(u64, i64, i64)| {
            let now = start + Duration::from_secs(second);
            state.observe(time(second, server), now, now, time(second, local));
            state.at(now).duration_since(time(second, 0)).as_secs()
        };
        replies.iter().map(error).collect()
    }

    #[test]
    fn a_wrong_local_clock_and_its_steps_count_for_nothing() {
        assert_eq!(errors(3600, &[(1, 0, 3600), (30, 0, -7200), (200, 0, 0)]), [0, 0, 0]);
    }

    #[test]
    fn one_server_of_several_does_not_move_it() {
        let replies = [(0, 0, 0), (30, 900, 0), (60, 0, 0), (100, 900, 0), (130, 900, 0), (150, 0, 0)];
        assert_eq!(errors(0, &replies), [0; 6]);
    }

    #[test]
    fn a_lasting_change_is_followed_and_so_is_one_that_the_local_clock_confirms() {
        assert_eq!(errors(0, &[(0, 0, 0), (30, -900, 0), (60, -900, 0), (90, -900, 0)]), [0, 0, 0, -900]);
        assert_eq!(errors(0, &[(0, 0, 0), (30, 7200, 7200)]), [0, 7200]);
    }
}
