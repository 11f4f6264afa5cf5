//! Budget schedules, as robfig/cron reads them.

use fastrand::Rng;
use jiff::{Timestamp, tz::Offset};
use rollout_exporter::systems::cron::Schedule;

/// `2026-06-01 12:00`, in UTC.
fn unix(text: &str) -> i64 {
    format!("{text}:00Z").parse::<Timestamp>().unwrap().as_second()
}

#[test]
fn the_next_hit_after_a_monday_noon() {
    for (schedule, next) in [
        ("* * * * *", "2026-06-01 12:01"),
        ("@hourly", "2026-06-01 13:00"),
        ("@daily", "2026-06-02 00:00"),
        ("@midnight", "2026-06-02 00:00"),
        ("@weekly", "2026-06-07 00:00"),
        ("@monthly", "2026-07-01 00:00"),
        ("@yearly", "2027-01-01 00:00"),
        ("@annually", "2027-01-01 00:00"),
        ("@every 90m   ", "2026-06-01 13:30"),
        ("5/10 * * * *", "2026-06-01 12:05"),
        ("0 1/12 * * *", "2026-06-01 13:00"),
        (" 7,,+3\t9-17/4  ? * * ", "2026-06-01 13:03"),
        ("*-5 * * * *", "2026-06-01 12:01"),
        ("0 9 * * Sat,SUN", "2026-06-06 09:00"),
        ("0 0 1 sep-dec *", "2026-09-01 00:00"),
        ("0 0 29 2 *", "2028-02-29 00:00"),
        // Either day field may match, unless one is a star with no step above 1.
        ("0 0 20 * fri", "2026-06-05 00:00"),
        ("0 0 */1 * fri", "2026-06-05 00:00"),
        ("0 0 */2 * fri", "2026-06-03 00:00"),
        ("0 0 1-31 * fri", "2026-06-02 00:00"),
        ("0 0 20 * ?", "2026-06-20 00:00"),
    ] {
        assert_eq!(
            Schedule::parse(schedule).unwrap().next_after(unix("2026-06-01 12:00")),
            Some(unix(next)),
            "{schedule}"
        );
    }
}

#[test]
fn the_search_ends_after_five_years() {
    let next = |schedule, from| Schedule::parse(schedule).unwrap().next_after(unix(from));
    assert_eq!(next("0 0 30 2 *", "2026-06-01 12:00"), None);
    assert_eq!(next(", * * * *", "2026-06-01 12:00"), None);
    assert_eq!(next("0 0 29 2 *", "2098-12-31 12:00"), None);
    assert_eq!(next("0 0 29 2 *", "2099-01-01 12:00"), Some(unix("2104-02-29 00:00")));
}

#[test]
fn what_karpenter_refuses_is_refused() {
    for schedule in [
        "",
        "* * * *",
        "0 * * * * *",
        "0 9 * * 7",
        "0 9 * * sat-sun",
        "0 0 L * *",
        "0 0 * * 5#2",
        "0 0 * * monday",
        "TZ=UTC 0 0 * * *",
        "CRON_TZ=Europe/Paris 0 0 * * *",
        "60 * * * *",
        "0 24 * * *",
        "0 0 0 * *",
        "0 0 1 13 *",
        "*/0 * * * *",
        "*/-1 * * * *",
        "1/2/3 * * * *",
        "1-2-3 * * * *",
        "0--0 * * * *",
        "-1 * * * *",
        "5- * * * *",
        "*/99999999999999999999 * * * *",
        "@Daily",
        "@daily *",
        "@reboot",
        "@every",
        "@every 1d",
    ] {
        assert!(Schedule::parse(schedule).is_err(), "{schedule}");
    }
}

/// The text of a field, and the values that it stands for.
fn field(rng: &mut Rng, first: i8, last: i8) -> (String, Vec<i8>) {
    let low = rng.i8(first..=last);
    let (high, step) = (rng.i8(low..=last), rng.usize(2..9));
    match rng.u8(..6) {
        0 => (format!("{low},{high}"), vec![low, high]),
        1 => (format!("{low}-{high}/{step}"), (low..=high).step_by(step).collect()),
        2 => (format!("{low}/{step}"), (low..=last).step_by(step).collect()),
        3 => (format!("*/{step}"), (first..=last).step_by(step).collect()),
        _ => ("*".to_owned(), (first..=last).collect()),
    }
}

#[test]
fn hits_agree_with_a_walk_over_every_minute() {
    const HORIZON: i64 = 2 * 24 * 60;
    let mut rng = Rng::with_seed(1);
    let mut hits_in_reach = 0;
    for _ in 0..300 {
        let fields = [(0, 59), (0, 23), (1, 31), (1, 12), (0, 6)].map(|(first, last)| field(&mut rng, first, last));
        let text = fields.each_ref().map(|(text, _)| text.as_str()).join(" ");
        let fires = |time: &i64| {
            let at = Offset::UTC.to_datetime(Timestamp::from_second(*time).unwrap());
            let has = |index: usize, value| fields[index].1.contains(&value);
            let (day, weekday) = (has(2, at.day()), has(4, at.weekday().to_sunday_zero_offset()));
            let days = if fields[2].0 == "*" || fields[4].0 == "*" { day && weekday } else { day || weekday };
            days && has(3, at.month()) && has(1, at.hour()) && has(0, at.minute())
        };
        let schedule = Schedule::parse(&text).unwrap();
        let time = rng.i64(-4_000_000_000..4_000_000_000);
        let minute = time.div_euclid(60);
        let (next, last) = (schedule.next_after(time), schedule.last_until(time));
        let in_reach = |hit: &i64| (hit / 60 - minute).abs() <= HORIZON;
        assert_eq!(next.filter(in_reach), (1..=HORIZON).map(|n| (minute + n) * 60).find(fires), "{text} at {time}");
        assert_eq!(last.filter(in_reach), (0..=HORIZON).map(|n| (minute - n) * 60).find(fires), "{text} at {time}");
        assert!(next.iter().chain(&last).all(fires), "{text} at {time}");
        assert!(next.is_none_or(|next| last.is_none() || schedule.last_until(next - 1) == last), "{text} at {time}");
        hits_in_reach += usize::from(next.is_some_and(|next| in_reach(&next)));
    }
    assert!(hits_in_reach > 50, "{hits_in_reach}");
}

#[test]
fn no_text_and_no_time_causes_a_panic() {
    let pieces =
        ["*", "?", "/", "-", ",", "+", "0", "1", "31", "63", "64", "9223372036854775807", "feb", "é", "@every ", "h"];
    let mut rng = Rng::with_seed(2);
    let mut parsed = 0;
    for _ in 0..3000 {
        let mut fields = ["*"; 5].map(str::to_owned);
        fields[rng.usize(..5)] = (0..rng.usize(1..5)).map(|_| rng.choice(pieces).unwrap()).collect();
        let Ok(schedule) = Schedule::parse(&fields.join(" ")) else { continue };
        parsed += 1;
        for time in [i64::MIN, -377_705_023_201, -1, 253_402_207_200, i64::MAX] {
            assert!(schedule.next_after(time).is_none_or(|next| next > time));
            assert!(schedule.last_until(time).is_none_or(|last| last <= time));
        }
    }
    assert!(parsed > 100, "{parsed}");
}
