//! The id of each finding. It must outlast moved lines, and no other finding may have it.

use std::collections::HashMap;

use super::{Finding, Guardrail, Reading, Report, Severity};

impl Report {
    /// Gives an id to each finding that has none.
    pub(crate) fn with_ids(mut self) -> Self {
        let mut seen = HashMap::new();
        let mut identify = |owner: &str, findings: &mut [Finding], settings: Option<&str>| {
            for finding in findings.iter_mut().filter(|finding| finding.id.is_none()) {
                let id = Reading::id(owner, &finding.code, &about(finding, settings));
                let times = seen.entry(id.clone()).and_modify(|times| *times += 1).or_insert(1);
                finding.id = Some(if *times == 1 { id } else { Reading::id(&id, "", &times.to_string()) });
            }
        };
        identify("", &mut self.findings, None);
        for card in &mut self.cards {
            identify(&card.name, &mut card.findings, card.registrations.first().map(|own| own.file.as_str()));
        }
        for reading in &mut self.readings {
            // A hook's name changes when a second command starts its script.
            let registration = reading.registrations.first().filter(|_| reading.topic.is_none());
            let owner = registration.map_or_else(|| reading.check.clone(), |own| Guardrail::hook(own, "", "").id);
            identify(&owner, &mut reading.receipt.findings, registration.map(|own| own.file.as_str()));
        }
        self
    }
}

/// What tells it from others of its code. `settings` is the file that registers its hook.
fn about(finding: &Finding, settings: Option<&str>) -> String {
    if let Some(control) = finding.control() {
        return control.into();
    }
    let (file, subject) = (finding.file.as_deref().unwrap_or_default(), finding.subject.as_deref().unwrap_or_default());
    match settings {
        // A search that gives up can do so at another line after any edit.
        Some(_) if finding.severity == Severity::Doubt => subject.into(),
        // A line of JSON changes with its neighbours.
        Some(settings) if file == settings => subject.into(),
        Some(_) => [file, subject, finding.source.as_deref().unwrap_or_default().trim()].join("\n"),
        None => [file, subject, &finding.message.replace(|c: char| c.is_ascii_digit(), "")].join("\n"),
    }
}
