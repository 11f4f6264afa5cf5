//! The schedules of Karpenter's budgets and Argo CD's sync windows, read as robfig/cron v3 reads them, in UTC.
//!
//! No crate agrees with it on what is an error or on how the two day fields combine, and a schedule
//! that Karpenter refuses stops every replacement. Times are Unix seconds, since a long window can
//! begin before 1970.

use std::iter;

use jiff::{Timestamp, civil::Date, tz::Offset};

use crate::wire::parse_go_duration;

/// robfig gives up when this many further calendar years hold no hit.
const SEARCH_YEARS: i16 = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    Calendar(Calendar),
    /// `@every`: this many seconds after whatever time is asked about.
    Every(i64),
}

/// One bit for each value that matches.
#[derive(Clone, Debug, PartialEq)]
pub struct Calendar {
    minutes: u64,
    hours: u64,
    days: u64,
    months: u64,
    weekdays: u64,
}

/// Names the part of a schedule that is wrong.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("the schedule's {0} cannot be parsed")]
pub struct InvalidSchedule(&'static str);

impl Schedule {
    pub fn parse(text: &str) -> Result<Self, InvalidSchedule> {
        let fields = match text.trim() {
            "@yearly" | "@annually" => "0 0 1 1 *",
            "@monthly" => "0 0 1 * *",
            "@weekly" => "0 0 * * 0",
            "@daily" | "@midnight" => "0 0 * * *",
            "@hourly" => "0 * * * *",
            descriptor if descriptor.starts_with('@') => {
                let interval = descriptor.strip_prefix("@every ").and_then(parse_go_duration);
                let nanoseconds = interval.ok_or(InvalidSchedule("descriptor"))?;
                return Ok(Self::Every((nanoseconds / 1_000_000_000).max(1)));
            }
            fields => fields,
        };
        let fields: Vec<_> = fields.split_whitespace().take(6).collect();
        let [minutes, hours, days, months, weekdays] = fields[..] else {
            return Err(InvalidSchedule("fields: it takes five, and no time zone"));
        };
        Ok(Self::Calendar(Calendar {
            minutes: MINUTE.parse(minutes)?,
            hours: HOUR.parse(hours)?,
            days: DAY_OF_MONTH.parse(days)?,
            months: MONTH.parse(months)?,
            weekdays: DAY_OF_WEEK.parse(weekdays)?,
        }))
    }

    /// The first hit after `time`, unless five years pass without one.
    pub fn next_after(&self, time: i64) -> Option<i64> {
        match self {
            Self::Every(seconds) => time.checked_add(*seconds),
            Self::Calendar(calendar) => {
                let from = time.checked_add(1)?;
                let mut days = calendar.days_from(from, |date| date.tomorrow().ok());
                days.find_map(|midnight| calendar.hits_on(midnight).find(|hit| *hit >= from))
            }
        }
    }

    /// The last hit at or before `time`, within five years. An interval has no fixed hits.
    pub fn last_until(&self, time: i64) -> Option<i64> {
        let Self::Calendar(calendar) = self else { return None };
        let mut days = calendar.days_from(time, |date| date.yesterday().ok());
        days.find_map(|midnight| calendar.hits_on(midnight).rfind(|hit| *hit <= time))
    }
}

impl Calendar {
    /// The midnights of the matching days, from the day of `time` onwards or backwards.
    fn days_from(&self, time: i64, step: fn(&Date) -> Option<Date>) -> impl Iterator<Item = i64> {
        // A field of commas alone parses, and matches nothing.
        let can_fire = self.minutes != 0 && self.hours != 0;
        let first = Timestamp::from_second(time).ok().filter(|_| can_fire).map(|at| Offset::UTC.to_datetime(at).date());
        iter::successors(first, step)
            .take_while(move |date| first.is_some_and(|first| (date.year() - first.year()).abs() <= SEARCH_YEARS))
            .filter(|date| self.matches(*date))
            .map(|date| date.duration_since(Date::constant(1970, 1, 1)).as_secs())
    }

    fn matches(&self, date: Date) -> bool {
        let has = |bits: u64, value: i8| bits >> value & 1 == 1;
        let day = has(self.days, date.day());
        let weekday = || has(self.weekdays, date.weekday().to_sunday_zero_offset());
        has(self.months, date.month())
            && if (self.days | self.weekdays) & STAR == 0 { day || weekday() } else { day && weekday() }
    }

    fn hits_on(&self, midnight: i64) -> impl DoubleEndedIterator<Item = i64> {
        let hours = (0..24).filter(|hour| self.hours >> hour & 1 == 1).map(move |hour| midnight + hour * 3600);
        hours.flat_map(|hour| {
            (0..60).filter(|minute| self.minutes >> minute & 1 == 1).map(move |minute| hour + minute * 60)
        })
    }
}

/// Marks a field that was written `*` or `?`, with no step above 1.
const STAR: u64 = 1 << 63;

struct Field {
    title: &'static str,
    first: u64,
    last: u64,
    /// Of the values from `first` on.
    names: &'static [&'static str],
}

const MINUTE: Field = Field { title: "minute (0-59)", first: 0, last: 59, names: &[] };
const HOUR: Field = Field { title: "hour (0-23)", first: 0, last: 23, names: &[] };
const DAY_OF_MONTH: Field = Field { title: "day of month (1-31)", first: 1, last: 31, names: &[] };
const MONTH: Field = Field {
    title: "month (1-12, jan-dec)",
    first: 1,
    last: 12,
    names: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
};
const DAY_OF_WEEK: Field = Field {
    title: "day of week (0-6, sun-sat)",
    first: 0,
    last: 6,
    names: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"],
};

impl Field {
    fn parse(&self, text: &str) -> Result<u64, InvalidSchedule> {
        let mut ranges = text.split(',').filter(|range| !range.is_empty());
        ranges.try_fold(0, |bits, range| Some(bits | self.range(range)?)).ok_or(InvalidSchedule(self.title))
    }

    fn range(&self, text: &str) -> Option<u64> {
        let (span, step) = match text.split_once('/') {
            Some((span, step)) => (span, Some(number(step).filter(|step| *step > 0)?)),
            None => (text, None),
        };
        let (low, high) = span.split_once('-').map_or((span, None), |(low, high)| (low, Some(high)));
        let is_star = matches!(low, "*" | "?");
        let (start, end) = match high {
            _ if is_star => (self.first, self.last),
            Some(high) => (self.value(low)?, self.value(high)?),
            None if step.is_some() => (self.value(low)?, self.last),
            None => (self.value(low)?, self.value(low)?),
        };
        let step = usize::try_from(step.unwrap_or(1)).unwrap_or(usize::MAX);
        let star = if is_star && step == 1 { STAR } else { 0 };
        (start <= end).then(|| (start..=end).step_by(step).fold(star, |bits, value| bits | 1 << value))
    }

    fn value(&self, text: &str) -> Option<u64> {
        let named = self.names.iter().zip(self.first..).find(|(name, _)| name.eq_ignore_ascii_case(text));
        let value = named.map(|(_, value)| value).or_else(|| number(text).filter(|_| !text.contains('-')))?;
        (self.first..=self.last).contains(&value).then_some(value)
    }
}

fn number(text: &str) -> Option<u64> {
    text.parse::<i64>().ok()?.try_into().ok()
}
