//! Whether the time since the last event is out of keeping with a ledger's own history.

use std::collections::BTreeMap;

use super::tally::Hour;

/// In hours. A long weekend is never a silence.
const SHORTEST: i64 = 4 * 24;
/// How many times its longest earlier gap a silence must last.
const STRETCH: f64 = 1.25;
/// It must also be this unlikely, were events to go on at random. That spares a detector with few firings.
const CHANCE: f64 = 0.01;

const FEW: usize = 10;

/// Times and lengths are in hours.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Silence {
    pub last: i64,
    /// At least a day, since a burst says nothing about the nights.
    pub longest_before: i64,
}

/// `events` picks what is counted of each hour.
pub(super) fn find(hours: &BTreeMap<i64, Hour>, events: impl Fn(&Hour) -> usize, now: i64) -> Option<Silence> {
    let active = hours.iter().filter(|(_, hour)| events(hour) > 0).map(|(at, _)| *at);
    let gaps = hours.values().map(&events).sum::<usize>().min(10_000);
    // Where there are few gaps to go by, the wait for the first event is one too.
    let marks: Vec<_> = hours.keys().copied().take(usize::from(gaps < FEW)).chain(active).collect();
    let longest = marks.windows(2).map(|pair| pair[1] - pair[0]).fold(24, i64::max);
    let last = *marks.last().filter(|_| gaps > 0)?;
    let stretch = (now - last) as f64 / longest as f64;
    // The chance that one more exponential gap is `stretch` times the longest of n is the product of i / (i + stretch).
    let chance: f64 = (1..=gaps).map(|gap| gap as f64 / (gap as f64 + stretch)).product();
    (now - last > SHORTEST && stretch >= STRETCH && chance < CHANCE)
        .then_some(Silence { last, longest_before: longest })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_silent(days: impl IntoIterator<Item = i64>, today: i64) -> bool {
        let hours = days.into_iter().map(|day| (day * 24, Hour { rows: 1, fired: 1 })).collect();
        find(&hours, |hour| hour.fired, today * 24).is_some()
    }

    #[test]
    fn a_gap_is_judged_by_the_gaps_before_it() {
        let weekdays = || (0..61).filter(|day| day % 7 < 5);
        assert!(is_silent(weekdays(), 60 + 22));
        assert!(!is_silent(weekdays(), 60 + 4), "a long weekend");
        assert!(!is_silent([0, 25, 60, 80], 80 + 22), "a rare detector");
        assert!(!is_silent([0, 10], 10 + 22), "too little history to call 22 days long");
        assert!(is_silent([0, 10], 10 + 400));
        assert!(!is_silent(weekdays().filter(|day| !(20..40).contains(day)), 60 + 22), "it has paused so before");
        assert!(!is_silent([], 100) && !is_silent([0], 5));
        let hours = [(-200, 0)]
            .into_iter()
            .chain((0..30).map(|day| (day, 5)))
            .map(|(day, fired)| (day * 24, Hour { rows: 5, fired }));
        assert!(find(&hours.collect(), |hour| hour.fired, 52 * 24).is_some(), "an old row is no earlier pause");
    }
}
