//! What the controls showed about one instrument.

#[cfg(feature = "cli")]
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Finding, Severity};
use crate::confine::{Promises, Reached};

/// The last part of the name of the test that demands enough controls.
pub(crate) const RULE: &str = "control-rule";

const IN_PROCESS: &str = "in-process";

/// What permission rules decide about a call, and the list that a rule is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Permission {
    Deny,
    Ask,
    Allow,
}

/// What an instrument did, as the client would have it. Strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Effect {
    Block,
    Ask,
    Timeout,
    Error,
    Approve,
    Rewrite,
    Advise,
    Notify,
    Record,
    CannotTell,
    Quiet,
    NotRun,
}

impl Effect {
    /// Whether an instrument can claim it.
    pub(crate) fn is_firing(self) -> bool {
        !matches!(self, Self::Timeout | Self::Error | Self::CannotTell | Self::Quiet | Self::NotRun)
    }

    pub(crate) fn decides(self) -> bool {
        matches!(self, Self::Block | Self::Ask | Self::Approve)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Standing {
    ShippingReady,
    NeedsFix,
    CannotTell,
}

/// Shows a value by the name that it has in JSON.
macro_rules! display_as_serialized {
    ($($type:ty),*) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(serde_json::json!(self).as_str().unwrap_or_default())
            }
        }
    )*};
}
display_as_serialized!(Effect, Permission, Standing, super::Verdict, super::Topic, Severity);
#[cfg(feature = "cli")]
display_as_serialized!(super::State, super::GuardrailKind);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Card {
    pub name: String,
    pub verdict: Standing,
    pub environment: Environment,
    /// For a policy: its agents.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policy: Vec<String>,
    pub registrations: Vec<Registration>,
    pub covers: Vec<String>,
    pub controls: Vec<ControlResult>,
    pub findings: Vec<Finding>,
    pub blind_spots: Vec<String>,
    pub notes: Vec<String>,
}

impl ControlResult {
    /// What messages call it.
    pub(crate) fn title(&self) -> String {
        self.input.as_ref().map_or_else(|| self.name.clone(), |input| format!("{} ({input})", self.name))
    }

    #[cfg(feature = "cli")]
    pub(crate) fn result(&self) -> &'static str {
        match (self.passed, &self.known_gap) {
            (true, None) => "ok",
            (true, Some(_)) => "gap",
            (false, _) => "FAIL",
        }
    }
}

impl Card {
    #[cfg(feature = "cli")]
    pub(crate) fn findings_by_control(&self) -> HashMap<&str, Vec<&Finding>> {
        let mut of_controls: HashMap<_, Vec<_>> = HashMap::new();
        for finding in &self.findings {
            if let Some(control) = finding.control() {
                of_controls.entry(control).or_default().push(finding);
            }
        }
        of_controls
    }

    /// The id of each guardrail that decided a passing must-fire control of a policy, and that in words.
    #[cfg(feature = "cli")]
    pub(crate) fn proven_deciders(&self) -> impl Iterator<Item = (&str, String)> {
        // Only a quiet control shows that not everything is stopped.
        let lets_through = self.controls.iter().any(|control| control.proves && control.expected == Effect::Quiet);
        let firing = self.controls.iter().filter(move |control| control.proves && lets_through);
        firing.flat_map(|control| {
            control
                .decided_by
                .iter()
                .map(|own| (own.id.as_str(), format!("it decides {}::{}", self.name, control.title())))
        })
    }

    /// The same, as one agent's part of an instrument that is for several.
    pub(crate) fn of_agent(mut self, agent: &str) -> Self {
        let of_controls = self.controls.iter_mut().map(|control| &mut control.agent);
        for own in of_controls.chain(self.findings.iter_mut().map(|finding| &mut finding.agent)) {
            *own = Some(agent.into());
        }
        self
    }

    /// A failed or missing control is a blocking finding, and one that could not be judged is a doubt.
    pub(crate) fn new(name: &str, environment: Environment, findings: Vec<Finding>) -> Self {
        let verdict = match findings.iter().map(|finding| finding.severity).min() {
            Some(Severity::Blocking) => Standing::NeedsFix,
            Some(Severity::Doubt) => Standing::CannotTell,
            Some(Severity::Advisory) | None => Standing::ShippingReady,
        };
        let (registrations, policy, covers, controls, blind_spots, notes) = Default::default();
        Self {
            name: name.into(),
            verdict,
            environment,
            registrations,
            policy,
            covers,
            controls,
            findings,
            blind_spots,
            notes,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Registration {
    /// Null for a git hook, whose `event` and `command` are its stage.
    #[serde(default = "the_first_agent")]
    pub agent: Option<String>,
    pub event: String,
    pub matcher: Option<String>,
    pub command: String,
    pub file: String,
    pub line: usize,
    /// The client does not load it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lost: bool,
}

/// A saved report that names no agent is from when there was only this one.
fn the_first_agent() -> Option<String> {
    Some("claude".into())
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct ControlResult {
    pub name: String,
    /// For an entry of `events`, whose name is only a number: what it sends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// Where its instrument is for several agents: the one that it ran under.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// What a hook was sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    pub passed: bool,
    pub expected: Effect,
    pub observed: Effect,
    /// Whether it counts towards the control rule.
    pub proves: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_gap: Option<String>,
    /// With `--client real`: why only the model of the client ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simulated_because: Option<String>,
    /// For a policy: each guardrail that would be enough by itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decided_by: Vec<DecidedBy>,
}

/// A guardrail that decided a policy's control.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct DecidedBy {
    /// The one that it has among `guardrails`.
    pub id: String,
    pub name: String,
    pub file: String,
    pub line: usize,
}

/// Its `identity` tells a guardrail from every other of the project.
pub(crate) fn guardrail_id(identity: &[&str]) -> String {
    format!("g{}", crate::util::text::digest(identity, 11))
}

/// The isolation that was really achieved.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub(crate) struct Environment {
    pub confinement: String,
    #[serde(flatten)]
    pub promises: Promises,
    /// Why there was no stronger confinement.
    pub shortfall: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// All of the above in one line.
    pub summary: String,
}

impl Environment {
    /// Of an instrument that ran by itself.
    pub(crate) fn confined(reached: &Reached, client: Option<String>) -> Self {
        Self::described("alone", reached, client)
    }

    pub(crate) fn among_all_hooks(reached: &Reached, client: String) -> Self {
        Self::described("among all hooks", reached, Some(client))
    }

    /// For an instrument that ran under the client of `other` too.
    #[cfg(feature = "cli")]
    pub(super) fn add_client(&mut self, other: &Self) {
        if let Some((own, more)) = self.client.as_mut().zip(other.client.as_ref()) {
            let both = format!("{own} and {more}");
            self.summary = self.summary.replacen(&**own, &both, 1);
            *own = both;
        }
    }

    fn described(neighbours: &str, reached: &Reached, client: Option<String>) -> Self {
        let promises = reached.promises.clone();
        let told = [
            (promises.real_files_unwritable, "real files unwritable", "real files writable"),
            (promises.real_files_hidden, "real state hidden", "real state readable"),
            (promises.private_tmp, "private /tmp", "shared /tmp"),
            (promises.no_tcp, if promises.no_udp { "no network" } else { "no TCP, but UDP" }, "network open"),
            (promises.no_sockets, "no sockets", "sockets reachable"),
            (promises.no_signals, "no other processes", "other processes reachable"),
            (promises.nothing_outlives, "nothing outlives it", "a detached child may outlive it"),
        ];
        let told: Vec<_> = told.into_iter().map(|(held, yes, no)| if held { yes } else { no }).collect();
        let level =
            format!("{} ({neighbours}, fresh HOME, cleared environment, {})", reached.level.name(), told.join(", "));
        let summary =
            [level].into_iter().chain(reached.shortfall.clone()).chain(client.clone()).collect::<Vec<_>>().join("; ");
        Self {
            confinement: reached.level.name().into(),
            promises,
            shortfall: reached.shortfall.clone(),
            client,
            summary,
        }
    }

    pub(crate) fn in_process() -> Self {
        let summary = "in-process (a fresh repository and HOME for each control, no confinement)".into();
        Self { confinement: IN_PROCESS.into(), summary, ..Self::default() }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn is_in_process(&self) -> bool {
        self.confinement == IN_PROCESS
    }

    #[cfg(feature = "cli")]
    pub(crate) fn nothing_ran() -> Self {
        Self { confinement: "not-run".into(), summary: "nothing was run".into(), ..Self::default() }
    }
}
