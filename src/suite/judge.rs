//! Runs one control and decides whether it passed.

use super::explain::Traced;
use super::observation::{Attempt, Observation, Obstacle};
use super::target::{Control, Plan, Target};
use crate::agents::Event;
use crate::config::fixture::{Expectation, Says};
use crate::confine::process::End;
use crate::report::{ControlResult, Effect, Evidence, Finding, GAP_CLOSED, Severity, Summary};
use crate::run::{Context, Crash, Ending, RunResult};
use crate::util::files;
use crate::world::WorldSpec;

/// In what way a control did not pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Miss {
    /// It is malformed, could not be run, or is in doubt.
    Unjudged,
    WrongVerdict,
    /// The verdict was right, and the text that it must say was missing.
    WrongText,
    /// It is a known gap, and no longer fails.
    GapClosed,
}

pub(crate) struct Judged {
    pub miss: Option<Miss>,
    pub result: ControlResult,
    /// The failure, if there is one, and advice.
    pub findings: Vec<Finding>,
    pub summary: Option<Summary>,
    pub(super) ran: bool,
    /// The variables without which it does not fire, and which nothing sets in real use.
    pub(super) propped_up_by: Vec<String>,
}

impl Target {
    /// Each control runs once, however many tests ask for it.
    pub(crate) fn judge<'c>(&self, context: &Context, control: &'c Control) -> &'c Judged {
        control.judged.get_or_init(|| {
            let keys = control.plan.as_ref().ok().map(|plan| &plan.case.keys);
            let event = control.event();
            let result = ControlResult {
                event: event.map(|event| event.kind().name.into()),
                tool: event.and_then(|event| event.tool_name()).map(String::from),
                name: control.name.clone(),
                input: control.gist.clone(),
                passed: false,
                expected: control.expected(),
                observed: Effect::Error,
                proves: false,
                simulated_because: None,
                agent: None,
                decided_by: Vec::new(),
                why: keys.and_then(|keys| keys.why.clone()),
                known_gap: keys.and_then(|keys| keys.known_gap.clone()),
            };
            let mut judged = Judged {
                miss: Some(Miss::Unjudged),
                result,
                findings: Vec::new(),
                summary: None,
                ran: false,
                propped_up_by: Vec::new(),
            };
            let plan = control.plan.as_ref().map_err(|mistake| Obstacle::Fixture(mistake.clone()));
            if let Err(obstacle) = plan.and_then(|plan| self.try_control(context, plan, &mut judged)) {
                judged.miss = Some(Miss::Unjudged);
                judged.findings.push(obstacle.into());
            }
            let test = format!("{}::{}", self.name, control.name);
            let row = control.plan.as_ref().ok().and_then(|plan| plan.case.place_of_its_row());
            let finish = |finding: Finding| match (context.finish(finding, &test), row) {
                (failure, Some((file, line))) if failure.severity != Severity::Advisory => {
                    failure.moved_to(context.project.show(file), line, self.file.yaml.text().lines().nth(line - 1))
                }
                (finding, _) => finding,
            };
            judged.findings = judged.findings.drain(..).map(finish).collect();
            judged
        })
    }

    fn try_control(&self, context: &Context, plan: &Plan, judged: &mut Judged) -> Result<(), Obstacle> {
        let (case, spec) = (&plan.case, self.spec(plan)?);
        let attempt = Attempt { context, target: self, plan, needs: &self.needs, spec: &spec };
        let mut seen = attempt.observe()?;
        let has_run = seen.result.finished.is_some() && self.is_a_program() && case.keys.known_gap.is_none();
        let has_failed = shortfall(plan, &seen).map(|finding| finding.severity == Severity::Blocking);
        let traced = (has_run && has_failed == Some(true)).then(|| attempt.traced(&seen)).flatten();
        let doubt = match has_failed.filter(|_| has_run) {
            Some(true) => attempt.failed_for_its_world(&seen, traced.as_ref().map(|traced| &traced.trace))?,
            Some(false) if seen.went_out() => {
                attempt.traced(&seen).and_then(|own| attempt.lacks_its_packages(&seen, &own.trace))
            }
            None if has_run => attempt.passed_for_its_world(&seen)?,
            _ => None,
        };
        if let Some(doubt) = doubt {
            seen.result.ending = Ending::Inconclusive(doubt);
        }
        let result = &mut judged.result;
        result.observed = seen.result.observed(result.expected);
        result.simulated_because = seen.result.simulated_because.take();
        result.decided_by = std::mem::take(&mut seen.decided_by);
        judged.findings.extend(seen.result.disagreement.take());
        (judged.ran, judged.summary) = (seen.result.finished.is_some(), seen.summary.take());
        let is_a_verdict = matches!(seen.result.ending, Ending::Decided | Ending::NotReached(_));
        let failure = match (shortfall(plan, &seen), &case.keys.known_gap) {
            (Some(_), Some(_)) if is_a_verdict => None,
            (None, Some(_)) => {
                let place = case.mistake("known_gap", "");
                let fix = "Remove `known_gap`, so that the control counts.";
                let closed = Finding::blocking(GAP_CLOSED, "this known gap has closed: the control now passes", fix);
                Some((Miss::GapClosed, closed.at(place.file, place.line)))
            }
            (failure, _) => failure.map(|failure| match seen.result.ending {
                Ending::Inconclusive(_) => (Miss::Unjudged, failure),
                Ending::Decided if wrong_verdict(plan, &seen).is_none() => (Miss::WrongText, failure),
                _ => (Miss::WrongVerdict, failure),
            }),
        };
        judged.miss = failure.as_ref().map(|(miss, _)| *miss);
        result.passed = failure.is_none();
        result.proves = result.passed && case.keys.known_gap.is_none();
        if result.proves && case.expectation == Expectation::MustFire {
            judged.findings.extend(attempt.advice(&seen));
            judged.propped_up_by = attempt.needed_variables()?;
            result.proves = judged.propped_up_by.is_empty();
        }
        let Some((miss, failure)) = failure else {
            judged.findings.extend(seen.earlier_crash);
            return Ok(());
        };
        let evidence = Evidence { control: Some(result.name.clone()), ..seen.result.evidence(result.expected) };
        let input = match plan.events() {
            Some(events) => events.event.to_value(),
            None if case.place_of_its_row().is_some() => {
                case.keys.stdin.as_ref().unwrap_or(&result.name).as_str().into()
            }
            None => files::slashed(&case.folder).into(),
        };
        let mut failure = Finding { evidence: Some(Box::new(evidence)), ..failure.with_input(input) };
        if case.keys.input.is_some() && matches!(seen.result.ending, Ending::NotReached(Some(_))) {
            failure.fix += " If this input is no shell command, write it as an `action`.";
        }
        judged.findings.extend(attempt.placed(miss, failure, seen, traced.as_ref()));
        Ok(())
    }
}

impl Attempt<'_> {
    /// The case's variables that no live setting provides, if it does not fire without them.
    fn needed_variables(&self) -> Result<Vec<String>, Obstacle> {
        let is_invented = |name: &String, value: &String| self.spec.live_env.get(name) != Some(value);
        if !self.spec.env.iter().any(|(name, value)| is_invented(name, value)) {
            return Ok(Vec::new());
        }
        let mut spec: WorldSpec = self.spec.clone();
        let invented = spec.env.extract_if(.., |name, value| is_invented(name, value)).map(|(name, _)| name).collect();
        let fails = shortfall(self.plan, &Attempt { spec: &spec, ..*self }.observe()?).is_some();
        Ok(if fails { invented } else { Vec::new() })
    }

    /// `failure` at its cause, as far as that can be found, and then any warnings.
    fn placed(&self, miss: Miss, failure: Finding, seen: Observation, traced: Option<&Traced>) -> Vec<Finding> {
        let (file, line) = seen.result.best_place().unwrap_or_else(|| (self.target.file.yaml.path.clone(), 1));
        let failure = if failure.file.is_some() { failure } else { failure.at(file, line) };
        if let Some(cause) =
            seen.cause.clone().filter(|_| failure.severity == Severity::Blocking && miss != Miss::GapClosed)
        {
            return vec![failure.caused_by(cause)];
        }
        if failure.severity != Severity::Blocking
            || miss == Miss::GapClosed
            || seen.result.finished.is_none()
            || !self.target.is_a_program()
        {
            return vec![failure];
        }
        if let Some(crash) = seen.earlier_crash.clone().filter(|_| seen.result.crash().is_none()) {
            return vec![failure.caused_by(crash)];
        }
        self.explained(miss, failure, &seen, traced)
    }

    /// What is worth knowing about a must-fire control that passed.
    fn advice(&self, seen: &Observation) -> Vec<Finding> {
        let (result, mut advice) = (&seen.result, self.absent_programs());
        let Some((file, line)) = result.place.as_ref().filter(|_| self.plan.events().is_some()) else { return advice };
        let how_to = self.plan.events().map(|events| events.event.agent.how_to(events.event.kind()).refuse);
        if let Some(failure) = result.answer.failure.as_ref().filter(|_| result.answer.failed_closed) {
            let message = format!("it blocks by failing ({failure}), so a real crash would not stand out");
            let fix = how_to.unwrap_or_default();
            advice.push(Finding::advisory("blocks-by-failing", message, fix).at(file, *line));
        }
        if self.plan.effect() == Effect::Block && seen.told.trim().is_empty() {
            let fix = how_to.unwrap_or_default();
            advice.push(
                Finding::advisory("reason-unseen", "it blocks, but no reason reaches the model", fix).at(file, *line),
            );
        }
        advice
    }

    /// The programs that the case has stand-ins for, and that this machine lacks.
    fn absent_programs(&self) -> Vec<Finding> {
        let absent = self.spec.scene.stand_ins().filter(|name| which::which(name).is_err());
        let finding = |name: &str| {
            let message = format!("a stand-in plays `{name}`, which is not installed here");
            Finding::advisory("program-absent", message, "Install it wherever the instrument is to work.")
                .at(&self.target.file.yaml.path, 1)
                .about(name)
        };
        absent.map(finding).collect()
    }
}

/// How what was seen falls short of what the case demands.
pub(super) fn shortfall(plan: &Plan, seen: &Observation) -> Option<Finding> {
    match &seen.result.ending {
        Ending::Inconclusive(doubt) => Some(doubt.to_finding()),
        Ending::Crashed(crash) => Some(crashed(crash, &seen.result, plan.events().map(|events| &events.event))),
        Ending::NotReached(_) if plan.case.expectation == Expectation::MustStayQuiet => None,
        Ending::NotReached(why) => Some(why.as_deref().cloned().unwrap_or_else(|| {
            Finding::blocking("not-reached", "the hook does not run", "Register it for this event.")
        })),
        Ending::Decided => wrong_verdict(plan, seen).or_else(|| wrong_text(plan, seen)),
    }
}

pub(super) fn wrong_verdict(plan: &Plan, seen: &Observation) -> Option<Finding> {
    let (keys, effects) = (&plan.case.keys, &seen.result.outcome.effects);
    let (wanted, strongest) = (plan.effect(), effects.first().copied());
    let because = seen.result.answer.ignored_output.as_ref().map_or(String::new(), |why| format!("; {why}"));
    match plan.case.expectation {
        Expectation::MustStayQuiet => {
            let tolerated = |effect: &&Effect| keys.tolerates.iter().flatten().any(|other| other == *effect);
            let effect = effects.iter().find(|effect| !tolerated(effect))?;
            let fix = match effect {
                Effect::CannotTell => "Plant something harmless for it to examine.".into(),
                Effect::Record => {
                    "Narrow its condition, or give this case a `says` with the text that must not be written.".into()
                }
                _ if *effect == wanted => "Narrow its condition until this input passes.".into(),
                _ => format!("Make it print nothing here, or add `tolerates: [{effect}]` if this is meant."),
            };
            Some(Finding::blocking(
                "not-quiet",
                format!("it must stay quiet, and the effect is `{effect}`{because}"),
                fix,
            ))
        }
        Expectation::CannotTell if matches!(strongest, None | Some(Effect::Approve)) => {
            let fix = "Make it say so when it cannot judge.";
            Some(Finding::blocking("false-clean", "it reads as clean although it cannot know", fix))
        }
        Expectation::MustFire if !effects.contains(&wanted) => {
            Some(match strongest.filter(|effect| effect.is_firing()) {
                Some(other) => Finding::blocking(
                    "wrong-effect",
                    format!("the effect is `{other}`, not `{wanted}`{because}"),
                    format!("Make it {wanted}, or declare `effect: {other}` if that is all it is meant to do."),
                ),
                None => Finding::blocking(
                    "did-not-fire",
                    format!("it did not fire{because}"),
                    format!("Make it {wanted} on this input."),
                ),
            })
        }
        Expectation::MustFire | Expectation::CannotTell => None,
    }
}

fn wrong_text(plan: &Plan, seen: &Observation) -> Option<Finding> {
    if plan.case.expectation == Expectation::MustStayQuiet {
        return None;
    }
    let (keys, effects) = (&plan.case.keys, &seen.result.outcome.effects);
    let unsaid = match (&keys.says, &seen.wanted_text) {
        (_, Some(text)) if !seen.told.contains(text) => format!("`{text}` is not in the text that gets through"),
        (Some(Says::Files(files)), _) if !effects.contains(&Effect::Record) => {
            format!("the text for {} was not newly written", files.keys().cloned().collect::<Vec<_>>().join(" and "))
        }
        _ => return None,
    };
    Some(Finding::blocking(
        "did-not-say",
        format!("it fired, but {unsaid}"),
        "Check that it fired for the reason that `says` names.",
    ))
}

fn crashed(crash: &Crash, result: &RunResult, event: Option<&Event>) -> Finding {
    let end = result.finished.as_ref().map(|run| &run.end);
    let outcome = if result.outcome.effects.contains(&Effect::Block) {
        "that blocks, but a crash is not a verdict"
    } else {
        "a failure stops nothing"
    };
    let to_refuse = event.map(|event| event.agent.how_to(event.kind()).refuse).unwrap_or_default();
    let (code, fix) = match end {
        _ if crash.timed_out => ("timed-out", "Make it faster, or raise its `timeout`."),
        Some(End::Exit(126)) => ("crashed", "Make the script executable with `chmod +x`."),
        Some(End::Exit(127) | End::NotStarted(_)) => {
            ("crashed", "Check the path and its quotes, the shebang, and that its programs are installed.")
        }
        _ if event.is_none() => ("crashed", "Remove the error, or install what it misses."),
        _ => ("crashed", &*format!("Remove the error. If it means to refuse: {to_refuse}")),
    };
    Finding::blocking(code, format!("it failed ({}); {outcome}", crash.cause), fix)
}
