//! One row of the inventory.

use serde::{Deserialize, Serialize};

use super::Registration;
use crate::util::text::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum GuardrailKind {
    Hook,
    Rule,
    GitHook,
    Command,
    Check,
}

// Where two things are known of a guardrail, the later one here counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum State {
    /// Exempt, not modelled, not reached or not installed.
    Unchecked,
    /// A scan saw it do its job.
    Works,
    /// Its controls pass.
    Proven,
    /// A run, or a rule of the client, shows a fault.
    Broken,
}

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct Guardrail {
    /// It is the same on every run, and when lines move.
    pub id: String,
    pub name: String,
    pub kind: GuardrailKind,
    pub agent: Option<String>,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub state: State,
    pub why: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub registrations: Vec<Registration>,
    /// The `name` of each card that is about it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instruments: Vec<String>,
    /// The `check` of each reading that is about it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub readings: Vec<String>,
    /// When its ledger says that it last fired.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<String>,
}

impl State {
    pub(crate) const WORST_FIRST: [Self; 4] = [Self::Broken, Self::Unchecked, Self::Works, Self::Proven];
}

impl Guardrail {
    /// It is unchecked. Its `identity` tells it from every other guardrail of the project.
    pub(crate) fn new(kind: GuardrailKind, identity: &[&str], name: &str, why: &str) -> Self {
        let (agent, file, line, registrations, instruments, readings, history) = Default::default();
        Self {
            id: super::guardrail_id(identity),
            name: name.into(),
            kind,
            agent,
            file,
            line,
            state: State::Unchecked,
            why: why.into(),
            registrations,
            instruments,
            readings,
            history,
        }
    }

    /// A hook is one command in one file, whichever events it is registered for.
    pub(crate) fn hook(first: &Registration, name: &str, why: &str) -> Self {
        let Registration { agent, file, command, line, .. } = first;
        let kind = if agent.is_some() { GuardrailKind::Hook } else { GuardrailKind::GitHook };
        let hook = Self::new(kind, &[agent.as_deref().unwrap_or_default(), file, command], name, why).at(file, *line);
        Self { agent: agent.clone(), registrations: vec![first.clone()], ..hook }
    }

    /// One that nothing defines but the instrument `name`.
    pub(crate) fn instrument(kind: GuardrailKind, name: &str, why: &str) -> Self {
        Self { instruments: vec![name.into()], ..Self::new(kind, &["instrument", name], name, why) }
    }

    pub(crate) fn at(self, file: &str, line: usize) -> Self {
        Self { file: Some(file.into()), line: Some(line), ..self }
    }

    pub(crate) fn place(&self) -> String {
        self.file.as_ref().zip(self.line).map(|(file, line)| format!("{file}:{line}")).unwrap_or_default()
    }

    /// Its `why`, and its `history`.
    pub(crate) fn remarks(&self) -> String {
        self.history.as_ref().map_or_else(|| self.why.clone(), |history| format!("{history}; {}", self.why))
    }

    /// Takes in what else is known of the same guardrail.
    pub(super) fn absorb(&mut self, other: Self) {
        if self.instruments.is_empty() && !other.instruments.is_empty() {
            self.name = other.name;
        }
        if other.state > self.state {
            (self.state, self.why) = (other.state, other.why);
        }
        for registration in other.registrations {
            let is_known =
                |own: &Registration| (&own.event, &own.matcher) == (&registration.event, &registration.matcher);
            if !self.registrations.iter().any(is_known) {
                self.registrations.push(registration);
            }
        }
        for (own, names) in [(&mut self.instruments, other.instruments), (&mut self.readings, other.readings)] {
            let new: Vec<_> = names.into_iter().filter(|name| !own.contains(name)).collect();
            own.extend(new);
        }
    }
}

/// How many of `guardrails` are in each state, the worst first.
pub(crate) fn tally(guardrails: &[Guardrail]) -> [(State, usize); 4] {
    State::WORST_FIRST.map(|state| (state, guardrails.iter().filter(|own| own.state == state).count()))
}

/// Such as "3 guardrails: 1 broken, 0 unchecked, 0 works, 2 proven".
pub(crate) fn total(guardrails: &[Guardrail]) -> String {
    let counts = tally(guardrails).map(|(state, number)| format!("{number} {state}"));
    format!("{}: {}", count(guardrails.len(), "guardrail"), counts.join(", "))
}
