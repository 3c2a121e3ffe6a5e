//! A ledger's runs and firings over time. Each has a lane and a scale of its own, so that rare firings still show.

use jiff::civil::Date;
use serde::Serialize;

use crate::report::Day;
use crate::util::text::count;

const MOST_BARS: usize = 150;

/// Places and sizes are in percent of the plot.
#[derive(Serialize)]
pub(super) struct Plot {
    from: String,
    to: String,
    /// What one bar covers.
    step: String,
    width: f64,
    lanes: [Lane; 2],
}

#[derive(Serialize)]
struct Lane {
    name: &'static str,
    highest: usize,
    /// Each one's place, height and tooltip.
    bars: Vec<(f64, f64, String)>,
    /// Where it has been empty since, and for how long, if that is more than a few days.
    silence: Option<(f64, String)>,
}

impl Plot {
    /// It runs up to `today`, or a detector that has stopped would fill it to the edge.
    pub(super) fn of(timeline: &[Day], today: &str) -> Option<Self> {
        let days: Vec<(Date, &Day)> = timeline.iter().filter_map(|day| Some((day.day.parse().ok()?, day))).collect();
        let (from, last) = (days.first()?.0, days.last()?.0);
        let to = today.parse().map_or(last, |today| last.max(today));
        let since_start = |date: Date| (date.duration_since(from).as_hours() / 24).max(0) as usize;
        let step = (since_start(to) + 1).div_ceil(MOST_BARS);
        let bars = since_start(to) / step + 1;
        let round = |percent: f64| (percent * 100.0).round() / 100.0;
        let place = |bar: usize| round(bar as f64 * 100.0 / bars as f64);
        let lane = |name, of: fn(&Day) -> usize| {
            let mut sums = vec![0; bars];
            for (date, day) in &days {
                sums[(since_start(*date) / step).min(bars - 1)] += of(day);
            }
            let highest = sums.iter().copied().max().unwrap_or(0);
            let bar = |(bar, sum): (usize, &usize)| {
                let date = from.saturating_add(jiff::SignedDuration::from_hours((bar * step * 24) as i64));
                (place(bar), round(*sum as f64 * 100.0 / highest as f64).max(4.0), format!("{date}: {sum}"))
            };
            let silence = match days.iter().rfind(|(_, day)| of(day) > 0).map(|(date, _)| since_start(*date)) {
                None => Some((0.0, "none at all".into())),
                Some(last) => Some(since_start(to) - last)
                    .filter(|days| *days > 4)
                    .map(|days| (place(last / step + 1), format!("none for {days} days"))),
            };
            Lane {
                name,
                highest,
                bars: sums.iter().enumerate().filter(|(_, sum)| **sum > 0).map(bar).collect(),
                silence,
            }
        };
        let lanes = [lane("Runs", |day| day.runs), lane("Firings", |day| day.fired)];
        Some(Self {
            from: from.to_string(),
            to: to.to_string(),
            step: count(step, "day"),
            width: round(80.0 / bars as f64),
            lanes,
        })
    }
}
