//! A length of time as people write it: `90s`, `2h`, `3d`, `1h30m`.

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Serialize};

/// A negative age lies in the future.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Age(pub SignedDuration);

impl Age {
    pub(crate) fn before(self, time: Timestamp) -> Timestamp {
        time.saturating_sub(self.0).unwrap_or(time)
    }
}

impl std::str::FromStr for Age {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        span.map(Self).map_err(|_| format!("`{text}` is not a length of time such as 90s, 15m, 2h or 3d"))
    }
}

impl TryFrom<String> for Age {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Age> for String {
    fn from(age: Age) -> Self {
        age.0.to_string()
    }
}
