//! All that one command found.

use serde::{Deserialize, Serialize};

use super::{Card, Change, Exemption, Exit, Finding, Guardrail, Reading, Severity, Standing, State, Trial, Verdict};

/// The version of the JSON layout.
const FORMAT: u32 = 1;

/// One of the five parts of the stopping rule.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct StoppingCondition {
    pub number: usize,
    pub name: String,
    pub title: String,
    pub holds: bool,
    pub evidence: Vec<String>,
    pub next: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct Report {
    pub format: u32,
    /// The name and version of the program.
    pub validator: String,
    /// The day of the run, in UTC.
    pub date: String,
    /// What the command exited with.
    #[schemars(with = "u8")]
    pub exit: Exit,
    /// The project's folder in its repository, where that is not the top.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub folder: String,
    /// The name of the project's folder.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub project: String,
    /// The commit that was checked out. The working tree may have differed from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Each guardrail once. Only `scan` and `prove` list all that the project has.
    #[serde(default)]
    pub guardrails: Vec<Guardrail>,
    pub cards: Vec<Card>,
    pub readings: Vec<Reading>,
    pub exempt: Vec<Exemption>,
    /// What concerns the run as a whole.
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<StoppingCondition>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
    /// What `diff` found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<Change>>,
}

impl Default for Report {
    fn default() -> Self {
        let (cards, readings, exempt, findings, notes, conditions, folder, project, commit, guardrails) =
            Default::default();
        let (validator, date) =
            (concat!("mustfire ", env!("CARGO_PKG_VERSION")).into(), jiff::Timestamp::now().strftime("%F").to_string());
        Self {
            format: FORMAT,
            validator,
            date,
            exit: Exit::Clean,
            folder,
            project,
            commit,
            guardrails,
            cards,
            readings,
            exempt,
            findings,
            notes,
            conditions,
            trial: None,
            changes: None,
        }
    }
}

impl Report {
    /// Proving no instrument at all is a failure.
    pub(crate) fn is_proven(&self) -> bool {
        !self.cards.is_empty()
            && self.cards.iter().all(|card| card.verdict == Standing::ShippingReady)
            && self.findings.iter().all(|finding| finding.severity == Severity::Advisory)
    }

    /// The control rule for a command that measures. Where it may not, a note says why.
    pub(crate) fn may_measure(&mut self) -> bool {
        let why = if self.cards.is_empty() {
            "there is nothing to read"
        } else {
            "nothing was measured, because an instrument is unproven"
        };
        self.notes.extend((!self.is_proven()).then(|| why.into()));
        self.is_proven()
    }

    /// With the exit code of a command that measures.
    pub(crate) fn judged_by_readings(self) -> Self {
        let any = |verdict| self.readings.iter().any(|reading| reading.open_verdict() == verdict);
        let exit = if !self.cards.is_empty() && !self.is_proven() {
            Exit::Unproven
        } else if any(Verdict::Broken) {
            Exit::Broken
        } else if any(Verdict::CannotTell) || self.readings.is_empty() {
            Exit::CannotTell
        } else {
            Exit::Clean
        };
        Self { exit, ..self }
    }

    /// With the exit code of a command that only proves.
    pub(crate) fn judged_by_cards(self) -> Self {
        Self { exit: if self.is_proven() { Exit::Clean } else { Exit::Unproven }, ..self }
    }

    /// Its headline, which never says more than its guardrails do, and the state that gives that its colour.
    pub(crate) fn outcome(&self) -> (&'static str, State) {
        let any = |state| self.guardrails.iter().any(|guardrail| guardrail.state == state);
        match self.exit {
            Exit::Clean if any(State::Broken) => ("Something is broken, and nothing is new", State::Broken),
            _ if any(State::Broken) => ("Something is broken", State::Broken),
            _ if self.changes.iter().flatten().any(|change| change.weakens) => ("Something is weaker", State::Broken),
            Exit::Clean if self.changes.is_some() && self.guardrails.is_empty() => ("Nothing is weaker", State::Works),
            Exit::Broken => ("A reading is BROKEN", State::Broken),
            Exit::CannotTell | Exit::Usage => ("CANNOT_TELL", State::Unchecked),
            _ if any(State::Unchecked) => ("Something is unchecked", State::Unchecked),
            Exit::Unproven => ("The proof did not pass", State::Unchecked),
            Exit::Clean if any(State::Works) => ("Every guardrail works", State::Works),
            Exit::Clean if self.readings.iter().all(Reading::is_a_scan) => ("All proven", State::Proven),
            Exit::Clean => ("All CLEAN", State::Proven),
        }
    }

    /// Two runs as one. It has the older date, the worse exit code, and the worse of two cards of one name.
    pub(crate) fn merged(mut self, other: Self) -> Self {
        for card in other.cards {
            match self.cards.iter_mut().find(|own| own.name == card.name) {
                Some(own) if own.verdict == Standing::ShippingReady => *own = card,
                Some(_) => {}
                None => self.cards.push(card),
            }
        }
        let exempt: Vec<_> =
            other.exempt.into_iter().filter(|entry| self.exempt.iter().all(|own| own.hook != entry.hook)).collect();
        self.exempt.extend(exempt);
        self.guardrails.extend(other.guardrails);
        self.changes = self.changes.into_iter().chain(other.changes).reduce(|own, more| [own, more].concat());
        self.commit = self.commit.filter(|own| other.commit.is_none_or(|other| other == *own));
        self.readings.extend(other.readings);
        self.findings.extend(other.findings);
        self.notes.extend(other.notes);
        self.conditions.extend(other.conditions);
        let exit =
            Exit::BEST_FIRST.into_iter().rfind(|exit| [self.exit, other.exit].contains(exit)).unwrap_or(self.exit);
        Self { exit, date: self.date.clone().min(other.date), ..self }.with_inventory()
    }
}
