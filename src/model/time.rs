use std::{fmt, num::NonZeroU32, str::FromStr, time::Duration};

/// A moment, in whole seconds as Kubernetes records it. Four bytes even when optional, since every
/// target holds several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(NonZeroU32);

impl Time {
    pub const MIN: Self = Self(NonZeroU32::MIN);
    pub const MAX: Self = Self(NonZeroU32::MAX);

    pub fn now() -> Self {
        jiff::Timestamp::now().into()
    }

    /// `None` up to 1970, where Go's zero time and other placeholders lie.
    pub fn from_unix(seconds: i64) -> Option<Self> {
        NonZeroU32::new(u32::try_from(seconds.max(0)).unwrap_or(u32::MAX)).map(Self)
    }

    pub fn unix(self) -> i64 {
        self.0.get().into()
    }

    #[must_use]
    pub fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(whole_seconds(duration)))
    }

    #[must_use]
    pub fn minus(self, duration: Duration) -> Self {
        NonZeroU32::new(self.0.get().saturating_sub(whole_seconds(duration))).map_or(Self::MIN, Self)
    }

    /// Zero when `earlier` is in fact later, so that no age is negative.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_secs(self.0.get().saturating_sub(earlier.0.get()).into())
    }

    /// What this moment is called after the clock has stepped from one time to another.
    #[must_use]
    pub fn stepped(self, from: Self, to: Self) -> Self {
        self.plus(to.since(from)).minus(from.since(to))
    }

    /// Unlike `Option::min`, which takes `None` for the earliest of all.
    pub fn earliest(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        one.into_iter().chain(other).min()
    }

    pub fn timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_second(self.unix()).unwrap_or(jiff::Timestamp::MAX)
    }
}

impl From<jiff::Timestamp> for Time {
    fn from(timestamp: jiff::Timestamp) -> Self {
        Self::from_unix(timestamp.as_second()).unwrap_or(Self::MIN)
    }
}

fn whole_seconds(duration: Duration) -> u32 {
    u32::try_from(duration.as_secs()).unwrap_or(u32::MAX)
}

impl FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let timestamp = text.parse::<jiff::Timestamp>().ok();
        timestamp
            .and_then(|timestamp| Self::from_unix(timestamp.as_second()))
            .ok_or("expected an RFC 3339 time after 1970, such as 2026-01-31T09:30:00Z")
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Time {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_placeholders_and_the_far_future() {
        assert_eq!("2026-01-01T02:00:00+02:00".parse::<Time>().unwrap().unix(), 1_767_225_600);
        assert!("0001-01-01T00:00:00Z".parse::<Time>().is_err());
        assert_eq!("9999-01-01T00:00:00Z".parse(), Ok(Time::MAX));
    }

    #[test]
    fn arithmetic_saturates() {
        assert_eq!(Time::MIN.plus(Duration::MAX), Time::MAX);
        assert_eq!(Time::MAX.minus(Duration::MAX), Time::MIN);
        assert_eq!(Time::MIN.since(Time::MAX), Duration::ZERO);
    }
}
