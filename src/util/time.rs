//! Times as programs write them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::util::text;

/// How far a clock may be ahead before a time counts as lying in the future.
pub(crate) const SKEW: jiff::SignedDuration = jiff::SignedDuration::from_mins(5);

/// RFC 3339, local ISO with a `T` or a space, epoch seconds or milliseconds, and what .NET writes.
pub(crate) fn parse(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    if let Ok(time) = text.parse() {
        return Some(time);
    }
    if let Some(inner) = text.strip_prefix("/Date(") {
        return Timestamp::from_millisecond(inner.split(['+', '-', ')']).next()?.parse().ok()?).ok();
    }
    // Nine digits keep a date such as 20270102 out, and 10^11 seconds would be the year 5138.
    if let Some(number) = text.parse::<f64>().ok().filter(|number| *number >= 1e8) {
        let per_second = [1.0, 1e3, 1e6, 1e9].into_iter().find(|scale| number / scale < 1e11)?;
        return Timestamp::from_microsecond((number * (1e6 / per_second)).round() as i64).ok();
    }
    let invariant = ["%m/%d/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"];
    let local = text.parse().ok().or_else(|| invariant.iter().find_map(|format| DateTime::strptime(format, text).ok()));
    match local {
        Some(local) => TimeZone::system().to_timestamp(local).ok(),
        None => jiff::fmt::rfc2822::parse(text).ok().map(|zoned| zoned.timestamp()),
    }
}

/// A length of time in its largest sensible unit.
pub(crate) fn span(from: Timestamp, to: Timestamp) -> String {
    let seconds = to.duration_since(from).as_secs().unsigned_abs() as usize;
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= 2 * size).unwrap_or((1, "second"));
    text::count(seconds / size, unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_instant_is_that_instant() {
        let instant: Timestamp = "2027-01-02T06:45:24Z".parse().unwrap();
        let local = TimeZone::system().to_datetime(instant);
        let spellings = [
            "2027-01-02T00:45:24.0000000-06:00",
            "2027-01-02 06:45:24Z",
            "1798872324",
            "1798872324.0",
            "1798872324000",
            "/Date(1798872324000+0100)/",
            "Sat, 02 Jan 2027 06:45:24 GMT",
            &local.strftime("%F %T").to_string(),
            &local.strftime("%m/%d/%Y %T").to_string(),
        ];
        for text in spellings {
            assert_eq!(parse(text), Some(instant), "{text}");
        }
        assert_eq!([parse(""), parse("soon"), parse("12")], [None; 3]);
    }
}
