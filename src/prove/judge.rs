//! Runs one control and decides whether it passed.

use std::time::Duration;

use super::observation::{Observation, Obstacle};
use super::target::{Control, Kind, Plan, Target};
use crate::confine::process::End;
use crate::engine::Engine;
use crate::fixture::{Expectation, Says};
use crate::report::{ControlResult, Effect, Evidence, Finding, Severity, Summary};
use crate::scan::{self, Probe, Prober, Purpose};
use crate::world::Wishes;

/// A shorter timeout may be our own doing. The client's default of ten minutes is not.
const WORTH_RETRYING: Duration = Duration::from_secs(600);

pub(crate) struct Judged {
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
    pub(crate) fn judge<'c>(&self, engine: &Engine, control: &'c Control) -> &'c Judged {
        control.judged.get_or_init(|| {
            let keys = control.plan.as_ref().ok().map(|plan| &plan.case.keys);
            let event = control.plan.as_ref().ok().and_then(|plan| Some(&plan.events.as_ref()?.event));
            let result = ControlResult {
                event: event.map(|event| event.facts().name.into()),
                tool: event.and_then(|event| event.tool_name()).map(String::from),
                name: control.name.clone(),
                passed: false,
                expected: control.expectation.effect(control.plan.as_ref().map_or(Effect::Block, Plan::effect)),
                observed: Effect::Error,
                proves: false,
                simulated_because: None,
                why: keys.and_then(|keys| keys.why.clone()),
                known_gap: keys.and_then(|keys| keys.known_gap.clone()),
            };
            let mut judged =
                Judged { result, findings: Vec::new(), summary: None, ran: false, propped_up_by: Vec::new() };
            let plan = control.plan.as_ref().map_err(|mistake| Obstacle::Fixture(mistake.clone()));
            match plan.and_then(|plan| self.try_control(engine, plan, &mut judged)) {
                Ok(()) => {}
                Err(obstacle) => judged.findings.push(obstacle.into()),
            }
            let test = format!("{}::{}", self.name, control.name);
            judged.findings = judged.findings.drain(..).map(|finding| engine.finish(finding, &test)).collect();
            judged
        })
    }

    fn try_control(&self, engine: &Engine, plan: &Plan, judged: &mut Judged) -> Result<(), Obstacle> {
        let case = &plan.case;
        let mut wishes = self.wishes(plan)?;
        let mut seen = self.observe_fairly(engine, plan, &wishes)?;
        let result = &mut judged.result;
        result.observed = observed(&seen, result.expected);
        result.simulated_because = seen.simulated_because.take();
        judged.findings.extend(seen.disagreement.take());
        (judged.ran, judged.summary) = (seen.ran, seen.summary.take());
        let failure = match (self.failure(plan, &mut seen), &case.keys.known_gap) {
            (Some(finding), Some(_)) if finding.severity == Severity::Blocking => None,
            (None, Some(_)) => {
                let place = case.mistake("known_gap", "");
                let fix = "Remove `known_gap`, so that the control counts.";
                Some(
                    Finding::blocking("gap-closed", "this known gap has closed: the control now passes", fix)
                        .at(place.file, place.line),
                )
            }
            (failure, _) => failure,
        };
        result.passed = failure.is_none();
        result.proves = result.passed && case.keys.known_gap.is_none();
        if result.proves && case.expectation == Expectation::MustFire {
            judged.findings.extend(advice(plan, &mut seen));
            let live = wishes.live_env.clone();
            let invented: Vec<_> =
                wishes.env.extract_if(.., |name, value| live.get(name) != Some(value)).map(|(name, _)| name).collect();
            if !invented.is_empty() && shortfall(plan, &self.observe_fairly(engine, plan, &wishes)?).is_some() {
                (result.proves, judged.propped_up_by) = (false, invented);
            }
        }
        let failure =
            failure.map(|failure| if seen.ran { self.diagnosed(engine, plan, &wishes, failure) } else { failure });
        judged.findings.extend(failure.map(|finding| with_evidence(finding, plan, seen, result)));
        Ok(())
    }

    pub(super) fn observe_fairly(
        &self,
        engine: &Engine,
        plan: &Plan,
        wishes: &Wishes,
    ) -> Result<Observation, Obstacle> {
        let timed_out = |seen: &Observation| {
            seen.run.as_ref().is_some_and(|run| matches!(run.end, End::Timeout(limit) if limit < WORTH_RETRYING))
        };
        // A rule's probes take their own turns.
        if matches!(self.kind, Kind::Rule(_)) {
            self.observe(engine, plan, wishes)
        } else {
            engine.fairly(|| self.observe(engine, plan, wishes), timed_out)
        }
    }

    /// Looks for the cause of a hook's failure with the rules of `scan`.
    fn diagnosed(&self, engine: &Engine, plan: &Plan, wishes: &Wishes, failure: Finding) -> Finding {
        let (Kind::Hook(hook), Some(events)) = (&self.kind, &plan.events) else { return failure };

        let Some(handler) = hook
            .reached_by([&events.event], &engine.project)
            .pop()
            .filter(|_| failure.severity == Severity::Blocking && failure.code != "gap-closed")
        else {
            return failure;
        };
        let purpose = match (plan.case.expectation, wishes.without.first()) {
            (Expectation::MustStayQuiet, _) => Purpose::Ordinary,
            (_, Some(program)) => Purpose::Without(program.clone()),
            _ => Purpose::Violation,
        };
        let prober = Prober { engine, needs: &self.needs, wishes: wishes.clone() };
        scan::diagnose(
            &prober,
            scan::Hook::new(&hook.source, &engine.project, hook.chosen.clone()),
            Probe::new(handler, events.event.clone(), purpose),
            failure,
        )
    }

    /// Why the control fails, and whether that is the instrument's fault.
    fn failure(&self, plan: &Plan, seen: &mut Observation) -> Option<Finding> {
        let failure = match &seen.unknown {
            Some(why) => Finding::doubt(
                "not-modelled",
                why,
                "Check it by hand, or exempt the hook in mustfire.yaml with a reason.",
            ),
            None => shortfall(plan, seen)?,
        };
        let failure = seen.excuse().filter(|_| seen.unknown.is_none()).map_or(failure, |why| {
            let fix = "Give the case what the instrument needs: a stand-in program in bin/, a planted file, or the path under `keep`.";
            Finding::doubt("confinement", format!("the control failed, but its world may be the cause: {why}"), fix)
        });
        let in_its_code = seen
            .run
            .as_ref()
            .filter(|_| seen.crash.is_some())
            .and_then(|run| crate::engine::place_in(&run.stderr, &self.needs));
        let (file, line) = in_its_code.or(seen.place.take()).unwrap_or_else(|| (self.file.yaml.path.clone(), 1));
        Some(if failure.file.is_some() { failure } else { failure.at(file, line) })
    }
}

/// The one word for what happened: the expected effect if it was among them, or else the strongest.
pub(super) fn observed(seen: &Observation, expected: Effect) -> Effect {
    let crashed = seen.effects.contains(&Effect::Error) || seen.effects.contains(&Effect::Timeout);
    match seen.effects.first() {
        _ if seen.unknown.is_some() => Effect::CannotTell,
        _ if seen.effects.contains(&expected) && !crashed && expected != Effect::Record => expected,
        Some(strongest) => *strongest,
        None if seen.ran => Effect::Quiet,
        None => Effect::NotRun,
    }
}

/// How what was seen falls short of what the case demands.
pub(super) fn shortfall(plan: &Plan, seen: &Observation) -> Option<Finding> {
    let keys = &plan.case.keys;
    let (wanted, strongest) = (plan.effect(), seen.effects.first().copied());
    let because = seen.unheeded.as_ref().map_or(String::new(), |why| format!(": {why}"));
    if let Some(cause) = &seen.crash {
        return Some(crashed(cause, seen));
    }
    match plan.case.expectation {
        Expectation::MustStayQuiet => {
            let tolerated = |effect: &&Effect| keys.tolerates.iter().flatten().any(|other| other == *effect);
            let effect = seen.effects.iter().find(|effect| !tolerated(effect))?;
            let fix = match effect {
                Effect::CannotTell => "Plant something harmless for it to examine.".into(),
                _ if *effect == wanted => "Narrow its condition until this input passes.".into(),
                _ => format!("Make it print nothing here, or add `tolerates: [{effect}]` if this is meant."),
            };
            return Some(Finding::blocking(
                "not-quiet",
                format!("it must stay quiet, and the effect is `{effect}`{because}"),
                fix,
            ));
        }
        _ if !seen.ran => return seen.unreached.clone(),
        Expectation::CannotTell if matches!(strongest, None | Some(Effect::Approve)) => {
            let fix = "Make it say so when it cannot judge.";
            return Some(Finding::blocking("false-clean", "it reads as clean although it cannot know", fix));
        }
        Expectation::MustFire if !seen.effects.contains(&wanted) => {
            return Some(match strongest.filter(|effect| effect.is_firing()) {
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
            });
        }
        Expectation::MustFire | Expectation::CannotTell => {}
    }
    let unsaid = match (&keys.says, &seen.wanted_text) {
        (_, Some(text)) if !seen.told.contains(text) => format!("`{text}` is not in the text that gets through"),
        (Some(Says::Files(files)), _) if !seen.effects.contains(&Effect::Record) => {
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

fn crashed(cause: &str, seen: &Observation) -> Finding {
    let end = seen.run.as_ref().map(|run| &run.end);
    let outcome = if seen.effects.contains(&Effect::Block) {
        "that blocks, but a crash is not a verdict"
    } else {
        "a failure stops nothing"
    };
    let (code, fix) = match end {
        Some(End::Timeout(_)) => ("timed-out", "Make it faster, or raise its `timeout`."),
        Some(End::Exit(126)) => ("crashed", "Make the script executable with `chmod +x`."),
        Some(End::Exit(127) | End::NotStarted(_)) => {
            ("crashed", "Check the path and its quotes, the shebang, and that its programs are installed.")
        }
        _ => (
            "crashed",
            "Remove the error. A hook refuses with exit 2 or a JSON decision; exit 1 lets the action through.",
        ),
    };
    Finding::blocking(code, format!("it failed ({cause}); {outcome}"), fix)
}

fn advice(plan: &Plan, seen: &mut Observation) -> Vec<Finding> {
    let mut advice = std::mem::take(&mut seen.advisories);
    if let Some((file, line)) = &seen.place
        && plan.events.is_some()
        && plan.effect() == Effect::Block
        && seen.told.trim().is_empty()
    {
        let fix = "Print the reason on stderr with exit 2, or give it in the JSON decision.";
        advice.push(
            Finding::advisory("reason-unseen", "it blocks, but no reason reaches the model", fix).at(file, *line),
        );
    }
    advice
}

fn with_evidence(finding: Finding, plan: &Plan, seen: Observation, result: &ControlResult) -> Finding {
    let input = plan
        .events
        .as_ref()
        .map_or_else(|| crate::files::slashed(&plan.case.folder).into(), |events| events.event.to_value());
    let (end, stdout, stderr) =
        seen.run.map_or_else(Default::default, |run| (Some(run.end.to_string()), run.stdout, run.stderr));
    let evidence = Evidence {
        control: Some(result.name.clone()),
        expected: result.expected,
        observed: result.observed,
        end,
        stdout,
        stderr,
    };
    Finding { evidence: Some(Box::new(evidence)), ..finding.with_input(input) }
}
