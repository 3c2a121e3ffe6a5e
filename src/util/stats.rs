//! Exact intervals for a proportion, and percentiles in fixed memory.

#[cfg(feature = "cli")]
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use statrs::distribution::{Beta, ContinuousCDF, Normal};
use statrs::statistics::Distribution;

use crate::util::text;

/// The chance that a stated bound or interval is wrong.
const RISK: f64 = 0.05;

/// `count` of `of`, with its two-sided 95% Clopper-Pearson interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Rate {
    pub count: usize,
    pub of: usize,
    pub rate: f64,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    /// `None` where there is nothing to divide by.
    pub(crate) fn of(count: usize, of: usize) -> Option<Self> {
        (of > 0).then(|| Self {
            count,
            of,
            rate: count as f64 / of as f64,
            low: quantile(count, of - count + 1, RISK / 2.0).unwrap_or(0.0),
            high: quantile(count + 1, of - count, 1.0 - RISK / 2.0).unwrap_or(1.0),
        })
    }
}

/// Of the beta distribution, by bisection: the library's own inverse does not end on tens of millions of rows.
fn quantile(a: usize, b: usize, chance: f64) -> Option<f64> {
    let beta = Beta::new(a as f64, b as f64).ok()?;
    // The library's sum stops short for large shapes, where the normal curve is right to more digits than are shown.
    if a.min(b) > 10_000 {
        return Some(Normal::new(beta.mean()?, beta.std_dev()?).ok()?.inverse_cdf(chance));
    }
    let halve = |(low, high): (f64, f64), _| {
        let middle = low.midpoint(high);
        if beta.cdf(middle) < chance { (middle, high) } else { (low, middle) }
    };
    Some((0..60).fold((0.0, 1.0), halve).0)
}

impl std::fmt::Display for Rate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [rate, low, high] = [self.rate, self.low, self.high].map(percent);
        write!(f, "{} of {}, {rate} (95% interval {low} to {high})", self.count, self.of)
    }
}

/// What seeing nothing in `trials` shows: the exact one-sided 95% bound.
pub(crate) fn bound_after_none(trials: usize) -> String {
    format!(
        "the rate is under {} with 95% confidence, which is not never",
        percent(1.0 - RISK.powf(1.0 / trials as f64))
    )
}

/// One decimal, or two significant digits below 1%.
pub(crate) fn percent(share: f64) -> String {
    let percent = share * 100.0;
    let decimals = if percent > 0.0 && percent < 1.0 { 1 - percent.log10().floor() as isize } else { 1 };
    format!("{percent:.*}%", decimals as usize)
}

/// How often each number of milliseconds occurred.
#[derive(Clone, Debug, Default)]
#[cfg(feature = "cli")]
pub(crate) struct Durations(BTreeMap<u64, usize>);

/// Nearest-rank percentiles, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Latency {
    pub runs: usize,
    pub p50: u64,
    pub p95: u64,
    pub p99: u64,
    pub max: u64,
}

#[cfg(feature = "cli")]
impl Durations {
    pub(crate) fn add(&mut self, milliseconds: u64) {
        *self.0.entry(milliseconds).or_default() += 1;
    }

    pub(crate) fn latency(&self) -> Option<Latency> {
        let runs: usize = self.0.values().sum();
        let at = |percent: usize| {
            let mut seen = 0;
            self.0.iter().find_map(|(time, count)| {
                seen += count;
                (seen * 100 >= runs * percent).then_some(*time)
            })
        };
        Some(Latency { runs, p50: at(50)?, p95: at(95)?, p99: at(99)?, max: at(100)? })
    }
}

impl std::fmt::Display for Latency {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { runs, p50, p95, p99, max } = *self;
        write!(f, "p50 {p50} ms, p95 {p95} ms, p99 {p99} ms, max {max} ms over {}", text::count(runs, "run"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_and_intervals_are_the_exact_ones() {
        assert!(bound_after_none(35).contains("under 8.2%") && bound_after_none(574).contains("under 0.52%"));
        let shown = |count, of| Rate::of(count, of).unwrap().to_string();
        assert_eq!(shown(0, 35), "0 of 35, 0.0% (95% interval 0.0% to 10.0%)");
        assert_eq!(shown(5, 20), "5 of 20, 25.0% (95% interval 8.7% to 49.1%)");
        assert_eq!(shown(6, 6), "6 of 6, 100.0% (95% interval 54.1% to 100.0%)");
        assert_eq!(shown(3, 70_000_000), "3 of 70000000, 0.0000043% (95% interval 0.00000088% to 0.000013%)");
        let half = Rate::of(50_000_000, 100_000_000).unwrap();
        assert!((half.high - 0.500_098).abs() < 1e-6 && (half.low - 0.499_902).abs() < 1e-6, "{half:?}");
        assert_eq!(shown(10_000, 1_000_000), "10000 of 1000000, 1.0% (95% interval 0.98% to 1.0%)");
        assert_eq!(Rate::of(0, 0), None);
    }

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let mut durations = Durations::default();
        assert_eq!(durations.latency(), None);
        for milliseconds in 1..=200 {
            durations.add(milliseconds);
        }
        assert_eq!(durations.latency(), Some(Latency { runs: 200, p50: 100, p95: 190, p99: 198, max: 200 }));
    }
}
