//! What the scan's rules find in the hook. One of those is the cause only where the run bears it out.

use std::path::Path;

use super::Cause;
use super::crash::CRASHES;
use super::unheard::DROPPED_ANSWER;
use crate::report::{Finding, Severity};
use crate::scan::{Bearing, Suspect};
use crate::trace::Trace;
use crate::util::files;

pub(crate) struct Suspects(Vec<(Suspect, bool)>);

impl Suspects {
    /// `mends` tells whether the control passes with a finding's diff. One that does not loses the diff.
    pub(crate) fn new(all: Vec<Suspect>, mends: impl Fn(&Finding) -> bool) -> Self {
        let checked = |mut suspect: Suspect| {
            let is_mended = mends(&suspect.finding);
            if !is_mended {
                (suspect.finding.edit, suspect.finding.diff) = (None, None);
            }
            (suspect, is_mended)
        };
        Self(all.into_iter().map(checked).collect())
    }

    /// Whether the hook printed an answer that the client drops.
    pub(crate) fn answer_was_dropped(&self) -> bool {
        self.0.iter().any(|(own, _)| own.bearing == Bearing::Answer && own.finding.severity == Severity::Blocking)
    }

    /// The finding that explains the failure, and the others as warnings. `cause` is what `trace` showed.
    pub(crate) fn verdict(self, trace: Option<&Trace>, cause: Option<&Cause>) -> (Option<Finding>, Vec<Finding>) {
        let Self(mut all) = self;
        // What mends the control comes first, and then what this very run showed.
        all.sort_by_key(|(own, mends)| (!mends, own.finding.severity, own.finding.evidence.is_none()));
        let found = all.iter().position(|(suspect, mends)| *mends || is_borne_out(suspect, trace, cause));
        let found = found.map(|at| all.remove(at));
        let explained = match (found, cause) {
            (Some((Suspect { finding, bearing: Bearing::Answer }, false)), Some(cause)) => {
                Some(cause.told_on(finding.at_some(cause.notes.first().map(|note| note.place.clone()))))
            }
            (Some((Suspect { finding, .. }, _)), Some(cause)) if rests_on(cause, trace, &finding) => {
                Some(cause.told_on(finding))
            }
            (Some((suspect, _)), _) => Some(suspect.finding),
            (None, cause) => cause.map(Cause::to_finding),
        };
        let others = all.into_iter().map(|(suspect, _)| suspect).filter(|own| own.bearing != Bearing::Answer);
        let warning =
            |Suspect { finding, .. }| Finding { severity: Severity::Advisory, evidence: None, input: None, ..finding };
        (explained, others.map(warning).collect())
    }
}

fn is_borne_out(Suspect { finding, bearing }: &Suspect, trace: Option<&Trace>, cause: Option<&Cause>) -> bool {
    let (file, is_certain) =
        (Path::new(finding.file.as_deref().unwrap_or_default()), finding.severity == Severity::Blocking);
    let ran = trace.is_some_and(|trace| {
        trace.own().any(|step| trace.script(step).path == file && trace.script(step).inline_at.is_none())
    });
    let is_shown = finding.severity != Severity::Advisory || finding.evidence.is_some();
    let steps =
        trace.zip(cause).into_iter().flat_map(|(trace, cause)| cause.steps.iter().map(|step| &trace.steps[*step]));
    let missed_its_subject = finding.subject.as_deref().is_some_and(|subject| {
        steps.into_iter().any(|step| {
            step.absent.iter().any(|absent| absent.name() == subject)
                || step.missing_files.iter().any(|path| files::name(path) == subject)
        })
    });
    match bearing {
        Bearing::Answer => is_certain && cause.is_none_or(|cause| cause.code == DROPPED_ANSWER),
        Bearing::Registration => is_certain || missed_its_subject,
        Bearing::File => is_certain || ran,
        // A script that the shell cannot parse runs no line.
        Bearing::Line if !ran && cause.is_none_or(|cause| cause.code == CRASHES) => {
            is_certain && finding.evidence.is_some()
        }
        Bearing::Line => {
            let is_the_origin = cause.is_some_and(|cause| {
                cause.code == "empty-value"
                    && cause
                        .notes
                        .first()
                        .is_some_and(|note| note.place.0 == file && Some(note.place.1) == finding.line)
            });
            cause.is_some_and(|cause| rests_on(cause, trace, finding))
                && (is_shown || missed_its_subject || is_the_origin && finding.subject.is_some())
        }
    }
}

/// Whether `cause` rests on a step at the line of `finding`.
fn rests_on(cause: &Cause, trace: Option<&Trace>, finding: &Finding) -> bool {
    let Some((trace, (file, line))) = trace.zip(finding.file.as_ref().zip(finding.line)) else { return false };
    let is_there = |step: &usize| {
        let (own, first) = trace.place(*step);
        own == Path::new(file) && (first..=trace.last_line(*step)).contains(&line)
    };
    cause.steps.iter().any(is_there)
}
