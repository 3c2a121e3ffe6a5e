//! What a reading measured, beyond its counts.

use serde::{Deserialize, Serialize};

use super::Effect;
use crate::util::stats::{Latency, Rate};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default)]
pub(crate) struct Measures {
    /// How often it fired on real input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub firing: Option<Rate>,
    /// How long the replayed runs took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<Latency>,
    /// How long the runs took that the client recorded at the time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded_latency: Option<Latency>,
    /// The share of its labelled firings that were right.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<Estimate>,
    /// The share of the labelled violations that it caught.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recall: Option<Estimate>,
    /// Some of the replayed events.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Example>,
    /// A ledger's days that have rows, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Day>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(untagged)]
pub(crate) enum Estimate {
    Known(Rate),
    /// There is none, for this reason.
    Undefined {
        undefined: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Example {
    /// What `--save` and a file of labels call the event.
    pub id: String,
    pub observed: Effect,
    /// A short excerpt.
    pub input: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Day {
    /// Its date in UTC.
    pub day: String,
    pub runs: usize,
    pub fired: usize,
}

impl Measures {
    /// Each as a label and a line of text. The timeline is left to a plot.
    #[cfg(feature = "cli")]
    pub(crate) fn rows(&self) -> Vec<(&'static str, String)> {
        let estimate = |estimate: &Estimate| match estimate {
            Estimate::Known(rate) => rate.to_string(),
            Estimate::Undefined { undefined } => format!("undefined, because {undefined}"),
        };
        let rows = [
            ("fired", self.firing.map(|rate| rate.to_string())),
            ("latency now", self.latency.map(|latency| latency.to_string())),
            ("latency as recorded", self.recorded_latency.map(|latency| latency.to_string())),
            ("precision", self.precision.as_ref().map(estimate)),
            ("recall", self.recall.as_ref().map(estimate)),
        ];
        let examples =
            self.examples.iter().map(|one| ("example", format!("{} {}: {}", one.id, one.observed, one.input)));
        rows.into_iter().filter_map(|(label, text)| Some((label, text?))).chain(examples).collect()
    }
}
