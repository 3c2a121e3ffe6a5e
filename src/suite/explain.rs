//! Traces a control that failed, to name the cause.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::judge::{Miss, shortfall, wrong_verdict};
use super::observation::{Attempt, Observation};
use super::target::Plan;
use super::{Patch, Variation};
use crate::config::fixture::Expectation;
use crate::diagnosis::{self, Failed, Input, Suspects};
use crate::report::Finding;
use crate::run::Ending;
use crate::scan::Symptom;
use crate::trace::{Flip, Trace, Tracer, Tracing};
use crate::util::{files, text};
use crate::world::template::Template;

/// A traced run is given up on when it takes this many times as long as the plain one, and `GRACE` more.
const SLOWER: u32 = 10;
const GRACE: Duration = Duration::from_secs(2);
/// A hook that hangs is not waited for twice.
const LONGEST_HANG: Duration = Duration::from_secs(3);
/// No more tests are flipped after this long.
const FLIPPING_TIME: Duration = Duration::from_secs(15);
/// Loaded code may load more.
const MOST_WIDENINGS: usize = 2;

/// A control's run with tracing.
pub(crate) struct Traced {
    pub trace: Trace,
    /// It ended as the plain run did. Otherwise it explains nothing.
    pub is_alike: bool,
}

impl Attempt<'_> {
    /// The same control with a variation.
    pub(super) fn varied(&self, variation: Variation) -> Option<Observation> {
        let plan = Plan { case: self.plan.case.clone(), input: self.plan.input.clone(), variation };
        Attempt { plan: &plan, ..*self }.observe().ok()
    }

    /// `plain` is how it went without tracing.
    pub(super) fn traced(&self, plain: &Observation) -> Option<Traced> {
        let stage = self.context.worlds.stage(self.needs).ok()?;
        let mut traced = self.traced_by(&self.target.tracer(self.context)?, plain)?;
        for _ in 0..MOST_WIDENINGS {
            let Some(wider) = traced.trace.widened(&stage).and_then(|tracer| self.traced_by(&tracer, plain)) else {
                break;
            };
            // What it opened may have been data, and not code.
            if !wider.is_alike || wider.trace.steps.len() <= traced.trace.steps.len() {
                break;
            }
            traced = wider;
        }
        Some(traced)
    }

    fn traced_by(&self, tracer: &Arc<Tracer>, plain: &Observation) -> Option<Traced> {
        let seen = self.with_tracing(Tracing::of(tracer), plain)?;
        let outcome = |seen: &Observation| {
            let timed_out = seen.result.crash().is_some_and(|crash| crash.timed_out);
            let end = seen.result.finished.as_ref().filter(|_| !timed_out).map(|run| run.end.clone());
            (end, seen.result.outcome.effects.clone(), shortfall(self.plan, seen).is_some())
        };
        Some(Traced { is_alike: outcome(&seen) == outcome(plain), trace: seen.trace? })
    }

    fn with_tracing(&self, tracing: Tracing, plain: &Observation) -> Option<Observation> {
        let took = plain.result.finished.as_ref()?.took;
        let hung = plain.result.crash().is_some_and(|crash| crash.timed_out);
        let time_limit = Some(if hung { LONGEST_HANG } else { took * SLOWER + GRACE });
        self.varied(Variation { tracing: Some(tracing), time_limit, ..Variation::default() })
    }

    /// `failure` at its cause, and then any warnings about other things.
    pub(super) fn explained(
        &self,
        miss: Miss,
        failure: Finding,
        seen: &Observation,
        traced: Option<&Traced>,
    ) -> Vec<Finding> {
        let symptom = match self.plan.case.expectation {
            _ if seen.result.crash().is_some() => Symptom::Crash,
            Expectation::MustStayQuiet => Symptom::Loud,
            _ => Symptom::Silent,
        };
        let suspects = Suspects::new(self.plan.input.suspects(self, symptom), |finding| self.is_mended_by(finding));
        let trace = traced.filter(|own| own.is_alike && !own.trace.own().is_empty()).map(|own| &own.trace);
        let started = Instant::now();
        let flipping = |flips: &[Flip]| {
            // A flipped test leads where the hook would not go, so it needs walls.
            let may_run = self.context.worlds.sandbox.confines() && started.elapsed() < FLIPPING_TIME;
            let tracing = Tracing { tracer: trace.filter(|_| may_run)?.tracer.clone(), flips: flips.to_vec() };
            let flipped = self.with_tracing(tracing, seen)?;
            let passes = matches!(flipped.result.ending, Ending::Decided)
                && match miss {
                    Miss::WrongText => shortfall(self.plan, &flipped).is_none(),
                    _ => wrong_verdict(self.plan, &flipped).is_none(),
                };
            Some((flipped.trace?, passes))
        };
        let input = self.input(seen);
        let cause = trace.and_then(|trace| {
            let failed = Failed {
                symptom,
                wanted: self.plan.effect(),
                refusals: self.target.refusals(),
                is_for_an_agent: self.plan.events().is_some(),
                answer_was_dropped: suspects.answer_was_dropped(),
                project: &self.context.project,
                result: &seen.result,
                input: &input,
                trace,
                flipping: &flipping,
            };
            if miss == Miss::WrongText { failed.cause_of_its_text() } else { failed.cause() }
        });
        let (found, warnings) = suspects.verdict(trace, cause.as_ref());
        let failure = match found {
            Some(cause) => failure.caused_by(cause),
            None if symptom == Symptom::Crash => failure,
            None => self.unexplained(failure, traced),
        };
        [vec![failure], warnings].concat()
    }

    /// A refusal that the run reached and did not end with. Unlike other causes, that needs no more runs.
    #[cfg(feature = "cli")]
    pub(super) fn lost_exit(&self, seen: &Observation) -> Option<Finding> {
        let traced = self.traced(seen).filter(|own| own.is_alike)?;
        let failed = Failed {
            symptom: Symptom::Silent,
            wanted: self.plan.effect(),
            refusals: self.target.refusals(),
            is_for_an_agent: false,
            answer_was_dropped: false,
            project: &self.context.project,
            result: &seen.result,
            input: &self.input(seen),
            trace: &traced.trace,
            flipping: &|_| None,
        };
        failed.lost_exit().map(|cause| cause.to_finding())
    }

    /// Whether the control passes with the diff of `finding`.
    fn is_mended_by(&self, finding: &Finding) -> bool {
        let seen =
            self.patches_for(finding).and_then(|patches| self.varied(Variation { patches, ..Variation::default() }));
        seen.is_some_and(|seen| shortfall(self.plan, &seen).is_none())
    }

    fn patches_for(&self, finding: &Finding) -> Option<Vec<Patch>> {
        let file = Path::new(finding.file.as_ref()?);
        let text = files::read_text(file).ok()?;
        let Some(edited) = finding.edited(&text) else {
            // The only other diff sets a mode.
            return finding.diff.as_ref().map(|_| vec![Patch::Executable(files::resolved(file), text)]);
        };
        match self.target.hook().filter(|hook| hook.handlers().any(|handler| handler.file == file)) {
            Some(hook) => hook.registered_as(file, &edited, &self.context.worlds.sandbox.scratch),
            None => Some(vec![Patch::File(files::resolved(file), edited)]),
        }
    }

    /// What the control gave the instrument.
    fn input(&self, seen: &Observation) -> Input<'_> {
        let (project, template) = (&self.needs.project, Template::new(&seen.site, &self.spec.scene));
        let fill = |text: &str| seen.site.unlocate(&template.fill(text));
        let Some(events) = self.plan.events() else {
            let texts: Vec<_> = self.plan.texts().iter().map(|text| fill(text)).collect();
            return Input { subject: texts.join("\n"), texts, lacks: Box::new(|_| false) };
        };
        let event = events.event.map_text(&fill);
        let settled = event.settled(project, project, &self.needs.home).to_value();
        let is_a_name = |text: &&str| *text == event.kind().name || Some(*text) == event.tool_name();
        let written = event.to_value();
        let subject =
            text::strings(&written).into_iter().filter(|text| !is_a_name(text)).collect::<Vec<_>>().join("\n");
        Input {
            texts: text::strings(&settled).into_iter().map(String::from).collect(),
            subject: subject.replace(&*project.to_string_lossy(), ""),
            lacks: Box::new(move |path| event.lacks(path)),
        }
    }

    /// Says that the cause is not known, and why, and what is known.
    fn unexplained(&self, failure: Finding, traced: Option<&Traced>) -> Finding {
        let (why, trace) = match traced {
            Some(Traced { is_alike: false, .. }) => ("it behaves differently when it is traced", None),
            Some(Traced { trace, .. }) if trace.own().any(|step| trace.script(step).inline_at.is_none()) => {
                ("no step of its trace accounts for that", Some(trace))
            }
            _ => ("its code left no trace to go by", None),
        };
        let message = format!("{}; the cause is not known, since {why}", failure.message);
        let mut failure = Finding { message, ..failure };
        if let Some((file, line)) = trace.and_then(|trace| Some(trace.place(trace.last_running?))) {
            failure = failure.also_at(&file, line, "the run ended here");
        }
        if let Some((evidence, traced)) = failure.evidence.as_mut().zip(traced) {
            evidence.path = trace.map(diagnosis::path_of);
            evidence.not_found = diagnosis::not_found(&traced.trace, &self.context.project);
        }
        failure
    }
}
