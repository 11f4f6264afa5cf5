//! Go's `time.ParseDuration`. humantime differs from it: it refuses signs, and `1M` is a month.

/// The duration in nanoseconds, or `None` where Go reports an error.
pub fn parse_go_duration(text: &str) -> Option<i64> {
    let negative = text.starts_with('-');
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0_i128;
    loop {
        let (number, after) = rest.split_at(rest.find(|c: char| c != '.' && !c.is_ascii_digit())?);
        let unit_end = after.find(|c: char| c == '.' || c.is_ascii_digit()).unwrap_or(after.len());
        let (unit, after) = after.split_at(unit_end);
        total = total.checked_add(scale(number, nanoseconds_in(unit)?)?)?;
        rest = after;
        if rest.is_empty() {
            return i64::try_from(if negative { -total } else { total }).ok();
        }
    }
}

fn nanoseconds_in(unit: &str) -> Option<i128> {
    Some(match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    })
}

fn scale(number: &str, unit: i128) -> Option<i128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return None;
    }
    let digits = |text: &str| if text.is_empty() { Some(0) } else { text.parse::<i128>().ok() };
    // Later digits are worth less than a nanosecond.
    let places = fraction.len().min(18);
    let part = digits(&fraction[..places])? * unit / 10_i128.pow(places as u32);
    digits(whole)?.checked_mul(unit)?.checked_add(part)
}

#[cfg(test)]
mod tests {
    use super::parse_go_duration;

    const SECOND: i64 = 1_000_000_000;

    #[test]
    fn accepts_what_go_accepts() {
        for (text, nanoseconds) in [
            ("0", 0),
            ("5m", 300 * SECOND),
            ("12h00m0s", 43_200 * SECOND),
            ("-1.5h", -5_400 * SECOND),
            ("+.5s", SECOND / 2),
            ("1.s", SECOND),
            ("3µs", 3_000),
            ("-9223372036854775808ns", i64::MIN),
        ] {
            assert_eq!(parse_go_duration(text), Some(nanoseconds), "{text}");
        }
    }

    #[test]
    fn refuses_what_go_refuses() {
        for text in ["", "-", "5", "s", ".s", "1d", "1M", "1 h", "1.2.3s", "1h5", "9223372036854775808ns"] {
            assert_eq!(parse_go_duration(text), None, "{text}");
        }
    }

    #[test]
    fn parts_add_up_and_no_text_panics() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let [hours, minutes, seconds] = [(); 3].map(|()| rng.i64(0..100_000));
            let expected = (hours * 3600 + minutes * 60 + seconds) * SECOND;
            assert_eq!(parse_go_duration(&format!("{hours}h{minutes}m{seconds}s")), Some(expected));
            let tokens = ["-", ".", "0", "99999999999999999999", "h", "µ", "s"];
            let text: String = (0..rng.u8(..8)).map(|_| rng.choice(tokens).unwrap()).collect();
            assert_eq!(parse_go_duration(&(text + "x")), None);
        }
    }
}
