//! An instrument that is for several agents has one card, and a grid of its deeds against them.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::{Card, Effect, Report};

#[derive(Serialize)]
pub(crate) struct DeedGrid<'a> {
    pub name: &'a str,
    pub agents: Vec<&'a str>,
    pub rows: Vec<DeedRow<'a>>,
}

#[derive(Serialize)]
pub(crate) struct DeedRow<'a> {
    /// The control's name, without an agent.
    pub deed: &'a str,
    pub cells: Vec<Option<DeedCell<'a>>>,
}

#[derive(Clone, Serialize)]
pub(crate) struct DeedCell<'a> {
    /// `ok`, `gap` or `FAIL`.
    pub result: &'static str,
    pub observed: Effect,
    /// For a failure: what this agent does with the deed.
    pub why: Option<&'a str>,
}

impl Report {
    /// The cards that each agent of an instrument has become one.
    pub(crate) fn with_one_card_each(mut self) -> Self {
        self.cards.dedup_by(|later, first| {
            let is_a_part = later.name == first.name && later.agents().iter().any(|own| !first.agents().contains(own));
            if is_a_part {
                first.absorb(later.clone());
            }
            is_a_part
        });
        self
    }
}

impl Card {
    /// It has none unless it is for several.
    fn agents(&self) -> IndexSet<&str> {
        let of_controls = self.controls.iter().map(|control| &control.agent);
        of_controls.chain(self.findings.iter().map(|finding| &finding.agent)).flatten().map(String::as_str).collect()
    }

    fn absorb(&mut self, other: Self) {
        for finding in other.findings {
            // A mistake in a fixture is the same mistake for each agent.
            let is_the_same = |own: &&mut super::Finding| {
                own.evidence.is_none()
                    && (&own.message, &own.file, own.line) == (&finding.message, &finding.file, finding.line)
            };
            match self.findings.iter_mut().find(is_the_same) {
                Some(own) => own.agent = None,
                None => self.findings.push(finding),
            }
        }
        self.verdict = Self::new("", other.environment.clone(), self.findings.clone()).verdict;
        self.environment.add_client(&other.environment);
        self.policy.extend(other.policy);
        self.registrations.extend(other.registrations);
        self.controls.extend(other.controls);
        for (ours, theirs) in [(&mut self.blind_spots, other.blind_spots), (&mut self.notes, other.notes)] {
            *ours = IndexSet::<_>::from_iter(ours.drain(..).chain(theirs)).into_iter().collect();
        }
    }

    /// A card for each of its agents, with that agent's own verdict.
    pub(super) fn by_agent(&self) -> Option<Vec<Self>> {
        let part = |agent: &str| {
            let is_its = |own: &Option<String>| own.as_deref().is_none_or(|own| own == agent);
            let findings = self.findings.iter().filter(|own| is_its(&own.agent)).cloned().collect();
            Self {
                policy: self.policy.clone(),
                registrations: self.registrations.iter().filter(|own| is_its(&own.agent)).cloned().collect(),
                controls: self.controls.iter().filter(|own| is_its(&own.agent)).cloned().collect(),
                ..Self::new(&self.name, self.environment.clone(), findings)
            }
        };
        Some(Vec::from_iter(self.agents().into_iter().map(part))).filter(|parts| !parts.is_empty())
    }

    pub(crate) fn deed_grid(&self) -> Option<DeedGrid<'_>> {
        let (agents, failures, mut rows) = (self.agents(), self.findings_by_control(), IndexMap::new());
        for control in &self.controls {
            let agent = control.agent.as_deref()?;
            let deed = control.name.strip_suffix(agent).map_or(&*control.name, |name| name.trim_end_matches(':'));
            let own = failures.get(control.name.as_str()).filter(|_| !control.passed);
            let why = own.and_then(|own| own.iter().min_by_key(|own| own.severity)).map(|own| own.message.as_str());
            let cells = rows.entry(deed).or_insert_with(|| vec![None; agents.len()]);
            cells[agents.get_index_of(agent)?] =
                Some(DeedCell { result: control.result(), observed: control.observed, why });
        }
        let rows: Vec<_> = rows.into_iter().map(|(deed, cells)| DeedRow { deed, cells }).collect();
        (!rows.is_empty()).then(|| DeedGrid { name: &self.name, agents: agents.into_iter().collect(), rows })
    }
}
