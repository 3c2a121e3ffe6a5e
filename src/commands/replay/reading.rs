//! What a replay shows about one hook.

use super::Replay;
use super::hook::{self, EventResult, LONGEST, Replayed, SampleRun};
use crate::agents::past::Census;
use crate::report::{Effect, Evidence, Example, Finding, Reading, Receipt, Severity, Topic};
use crate::run;
use crate::util::stats::{Rate, bound_after_none};
use crate::util::text::{count, shorten};

/// A hook that fires on this share of real input no longer tells one input from another.
const NEARLY_EVERYTHING: f64 = 0.8;
const SHOWN: usize = 200;

struct Judge<'a> {
    replay: &'a Replay<'a>,
    hook: &'a Replayed<'a>,
    census: &'a Census,
}

pub(super) fn of(replay: &Replay, hook: &Replayed, census: &Census) -> Reading {
    let project = &replay.suite.context.project;
    let reading = Reading {
        topic: Some(Topic::Replay),
        question: "How does the hook behave on what really happened?".into(),
        broken_when: "It fires on nearly everything, or it fails or times out on real input.".into(),
        blind_spots: vec![
            "A forked session may repeat events of the one that it came from, which then count twice.".into(),
        ],
        registrations: hook.hook.handlers().map(|handler| run::registration(handler, project)).collect(),
        ..Reading::new(&hook.target.name, Judge { replay, hook, census }.receipt())
    };
    reading.finished(&project.root, &project.home, &(replay.again)(&hook.target.name, &[]))
}

impl Judge<'_> {
    fn receipt(&self) -> Receipt {
        let (hook, census, suite) = (self.hook, self.census, self.replay.suite);
        let [fired, quiet, errors, timeouts, unjudged] =
            [EventResult::Fired, EventResult::Quiet, EventResult::Error, EventResult::Timeout, EventResult::Unjudged]
                .map(|result| hook.count(result));
        let mut receipt = Receipt::examined(fired + quiet + errors + timeouts + unjudged);
        receipt.unreadable = census.unreadable + census.foreign + unjudged;
        receipt.source =
            self.replay.places.iter().map(|place| suite.context.project.show(place)).collect::<Vec<_>>().join(", ");
        let recorded = |ended| hook.recorded.get(&ended).copied().unwrap_or(0);
        let measures = &mut receipt.measures;
        (measures.latency, measures.recorded_latency) = (hook.durations.latency(), hook.recorded_durations.latency());
        measures.firing = Rate::of(fired, receipt.examined - unjudged);
        for sample in
            [EventResult::Fired, EventResult::Quiet].iter().filter_map(|result| hook.samples.get(result)).flatten()
        {
            let (id, input) = (sample.past.id.clone(), hook::excerpt(&sample.past.event, &suite.secrets));
            measures.examples.extend(sample.run_result.as_ref().ok().map(|run_result| Example {
                id,
                observed: run_result.observed(Effect::Quiet),
                input,
            }));
        }
        let sizes = [
            ("fired", fired),
            ("errors", errors),
            ("timeouts", timeouts),
            ("runs", measures.latency.map_or(0, |latency| latency.runs)),
            ("recorded_blocks", recorded(Effect::Block)),
            ("recorded_errors", recorded(Effect::Error)),
            ("recorded_timeouts", recorded(Effect::Timeout)),
            ("transcripts", census.transcripts),
            ("lines", census.lines),
            ("skipped_lines", census.skipped.values().sum()),
        ];
        receipt.corpus.extend(sizes.map(|(name, size)| (name.into(), size)));

        receipt.findings.extend(self.about_the_transcripts(receipt.examined));
        receipt.findings.extend(receipt.measures.firing.and_then(|rate| self.about_the_rate(rate)));
        receipt.findings.extend(
            [EventResult::Error, EventResult::Timeout, EventResult::Unjudged]
                .into_iter()
                .filter_map(|result| self.failure(result)),
        );
        if recorded(Effect::Error) + recorded(Effect::Timeout) > 0 {
            let (errors, timeouts) =
                (count(recorded(Effect::Error), "error"), count(recorded(Effect::Timeout), "timeout"));
            let message = format!("the client recorded {errors} and {timeouts} of this hook at the time");
            let fix = "Unless that has been mended since, look for what real sessions have and a replay lacks.";
            receipt.findings.push(self.placed(Finding::advisory("failed-in-the-past", message, fix)));
        }
        self.add_notes(&mut receipt);
        if let Some(labels) = &self.replay.labels {
            labels.judge(&hook.target.name, &hook.labelled, |id, kind| self.save(id, kind), &mut receipt);
        }
        if !hook.target.has_controls() {
            self.withhold_the_verdict(&mut receipt);
        }
        receipt
    }

    /// Nothing shows what a hook without controls is meant to do, so its replay is only a source of first ones.
    fn withhold_the_verdict(&self, receipt: &mut Receipt) {
        for finding in &mut receipt.findings {
            finding.severity = finding.severity.max(Severity::Doubt);
        }
        let first = receipt.measures.examples.first().map_or("ID", |example| &example.id);
        let save = (self.replay.again)(&self.hook.target.name, &["--save", first]);
        let fix = format!("Save an event on which it fires and one on which it must not, as `{save}` does.");
        receipt.findings.push(self.placed(Finding::doubt("no-controls", "it has no controls yet", fix)));
    }

    fn add_notes(&self, receipt: &mut Receipt) {
        let (hook, census) = (self.hook, self.census);
        let skipped: Vec<_> = census.skipped.iter().map(|(kind, lines)| format!("{kind} {lines}")).collect();
        let is_a_sample = self.replay.sample.is_some_and(|size| size < hook.routed);
        if is_a_sample {
            receipt.corpus.insert("routed".into(), hook.routed);
        }
        let notes = [
            (is_a_sample, format!("this is a sample of {} of {} events, not a census", receipt.examined, hook.routed)),
            (true, "each event ran alone against today's files, not those of the past, and without the state of its session".into()),
            (true, "the client keeps no record of a silent success, so the absence of recorded runs proves nothing".into()),
            (hook.cut > 0, format!("for {} the hook got only the end of a long transcript", count(hook.cut, "event"))),
            (census.torn > 0, format!("{} ended in a torn line, as a live session leaves it", count(census.torn, "transcript"))),
            (!skipped.is_empty(), format!("lines of other types were skipped: {}", skipped.join(", "))),
        ];
        receipt.notes.extend(notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note));
    }

    fn save(&self, id: &str, kind: &str) -> String {
        (self.replay.again)(&self.hook.target.name, &["--save", id, "--as", kind])
    }

    fn placed(&self, finding: Finding) -> Finding {
        let registration = self.hook.hook.handlers().next().map(|handler| (&handler.file, handler.line()));
        finding.at_some(registration).about(&self.hook.target.name)
    }

    fn shown_by(&self, sample: &SampleRun, finding: Finding) -> Finding {
        let secrets = self.replay.suite.secrets.with_those_in(&sample.past.event.to_value());
        let event = sample.past.event.without_response().map_values(&|value| secrets.mask_data(value));
        let mut finding = self.placed(finding).with_input(event.map_text(&|text| shorten(text, SHOWN)).to_value());
        if let Ok(run_result) = &sample.run_result
            && let Some(run) = &run_result.finished
        {
            let [stdout, stderr] =
                [&run.stdout, &run.stderr].map(|text| shorten(&secrets.mask_theirs(text), 2 * SHOWN));
            finding.evidence = Some(Box::new(Evidence { stdout, stderr, ..run_result.evidence(Effect::Quiet) }));
            finding = finding.at_some(run_result.best_place());
        }
        finding
    }

    fn about_the_transcripts(&self, examined: usize) -> Vec<Finding> {
        let census = self.census;
        let mut findings = Vec::new();
        if let Some(first) = &census.first_unreadable {
            let message = format!("{} lines or files cannot be read; the first is {first}", census.unreadable);
            findings.push(Finding::doubt(
                "unreadable",
                message,
                "Repair or remove them, or name the others with --transcripts.",
            ));
        }
        let transcripts = count(if census.events == 0 { census.transcripts } else { census.foreign }, "transcript");
        if census.transcripts == 0 {
            findings.push(Finding::doubt("no-transcripts", "no transcript was found", "Name some with --transcripts."));
        } else if census.events == 0 || census.foreign > 0 {
            let since = if self.replay.since.is_some() { " in that time" } else { "" };
            let agent = self.hook.hook.source.stack.agent.name();
            let fix = format!("Check that they are transcripts of {agent}. If they are, its format may have changed.");
            findings.push(Finding::doubt("no-events", format!("{transcripts} gave no event{since}"), fix));
        } else if examined == 0 {
            let why = match self.hook.hook.handlers().any(|handler| self.replay.transcripts.show(&handler.event)) {
                true => format!("none of {} reaches it", count(census.events, "event")),
                false => "transcripts do not show the event that it is registered for".into(),
            };
            findings.push(self.placed(Finding::doubt(
                "examined-nothing",
                why,
                "Replay sessions in which its event occurs.",
            )));
        }
        findings
    }

    fn about_the_rate(&self, rate: Rate) -> Option<Finding> {
        let Some(sample) = self.hook.samples.get(&EventResult::Fired).and_then(|samples| samples.first()) else {
            let message = format!("it fired on 0 of {}: {}", count(rate.of, "real event"), bound_after_none(rate.of));
            let fix = "Commit one deliberate violation in a real session, and replay that.";
            return Some(self.placed(Finding::doubt("never-fired", message, fix)));
        };
        if rate.rate < NEARLY_EVERYTHING || self.hook.target.file.keys.unconditional {
            return None;
        }
        let again = || self.hook.classify(&self.hook.send(&sample.past, vec![sample.past.event.clone()]));
        let (severity, meaning) = if rate.low <= 0.5 {
            (Severity::Doubt, "these are too few events to judge by")
        } else if self.hook.target.is_quiet_only_with_state(&self.replay.suite.context) || again() != EventResult::Fired
        {
            (Severity::Doubt, "it also depends on state, which a replay lacks")
        } else {
            (Severity::Blocking, "its controls are not representative of real input")
        };
        let fix = format!(
            "Narrow it, and keep real events that are harmless as controls: {}. If it is meant to fire on all, declare `unconditional: true`.",
            self.save(&sample.past.id, "must-stay-quiet")
        );
        Some(self.shown_by(
            sample,
            Finding::new(severity, "fires-on-nearly-everything", format!("it fired on {rate}; {meaning}"), fix),
        ))
    }

    fn failure(&self, result: EventResult) -> Option<Finding> {
        let events = count(Some(self.hook.count(result)).filter(|events| *events > 0)?, "real event");
        let Some(sample) = self.hook.samples.get(&result).and_then(|samples| samples.first()) else {
            let message = format!("it was not given {events}, because it kept timing out");
            return Some(self.placed(Finding::doubt("not-replayed", message, "Make it faster.")));
        };
        let (id, run_result) = (&sample.past.id, sample.run_result.as_ref());
        let cause = run_result.map_or_else(
            |ours| ours.message.clone(),
            |run_result| {
                run_result
                    .doubt()
                    .map(|doubt| &doubt.why)
                    .or(run_result.crash().map(|crash| &crash.cause))
                    .cloned()
                    .unwrap_or_default()
            },
        );
        let cause =
            shorten(&self.replay.suite.secrets.with_those_in(&sample.past.event.to_value()).mask_ours(&cause), SHOWN);
        let fix = format!("Mend it, and keep the event as a control: {}", self.save(id, "must-stay-quiet"));
        let finding = match result {
            EventResult::Error => {
                Finding::blocking("crashed", format!("it failed on {events}, such as {id} ({cause})"), fix)
            }
            EventResult::Timeout => {
                Finding::blocking("timed-out", format!("it timed out on {events}, such as {id}"), fix)
            }
            _ => Finding::doubt(
                "not-replayed",
                format!("{events} could not be judged, such as {id}: {cause}"),
                format!(
                    "A replay has no network, no state, only today's files and {} s for each event.",
                    LONGEST.as_secs()
                ),
            ),
        };
        Some(self.shown_by(sample, finding))
    }
}
