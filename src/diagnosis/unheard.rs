//! Answers that were executed, and that the client did not hear.

use std::path::PathBuf;

use super::decision::Decision;
use super::{Cause, Failed};
use crate::confine::process::End;
use crate::report::Effect;
use crate::script::Language;
use crate::trace::{Comparison, Role, Stream};

const ANSWER_KEYS: [&str; 3] = ["permissionDecision", "decision", "additionalContext"];
pub(super) const DROPPED_ANSWER: &str = "ignored-output";

impl Failed<'_> {
    /// A refusal's exit code that the hook did not end with.
    pub(crate) fn lost_exit(&self) -> Option<Cause> {
        let (trace, run) = (self.trace, self.result.finished.as_ref()?);
        if matches!(run.end, End::Exit(code) if self.refusals.contains(&code)) {
            return None;
        }
        let Some(exit) = trace.exit_with(self.refusals) else { return self.unused_return() };
        let next = trace.steps[exit].until..trace.steps.len();
        let in_its_script = |step: &usize| trace.point(*step).script == trace.point(exit).script;
        let caught = next.clone().next().filter(|step| matches!(trace.point(*step).role, Role::Catch { .. }));
        let replaced = next.filter(in_its_script).find(|step| matches!(trace.point(*step).role, Role::Exit));
        let (place, note, fix) = if let Some(catch) = caught {
            (trace.place(catch), "this catches that exit", "Catch `Exception`, which an exit is not.")
        } else if let Some(place) = self.subshell_around(exit) {
            let fix = "Run it in the main shell, with `< <(…)` or `<<<` in place of a pipe, or pass its status on.";
            (place, "this runs it in a subshell, which is all that it ends", fix)
        } else if let Some(other) = replaced {
            (trace.place(other), "this replaces the code", "Keep the code of a refusal here.")
        } else if let Some(start) = self.start_that_loses(exit) {
            let fix = "Start it with `exec`, or exit with its status, and keep it out of a pipe.";
            (trace.place(start), "this starts it, and does not pass its status on", fix)
        } else if let Some(trap) =
            trace.own().rfind(|step| trace.point(*step).reads.first().is_some_and(|name| name == "trap"))
        {
            (trace.place(trap), "this runs after it", "Have the trap keep the code, as `exit $?` at its start would.")
        } else {
            (trace.place(exit), "that code is lost", "Have whatever runs after it keep the code.")
        };
        let cause = Cause::new("lost-exit", format!("it reached its refusal, and still ended with {}", run.end), fix);
        Some(cause.note(place, note).note(trace.place(exit), "it refuses here").resting_on(vec![exit]))
    }

    /// Where the subshell begins that holds `step`, or a call of its function.
    fn subshell_around(&self, step: usize) -> Option<(PathBuf, usize)> {
        let trace = self.trace;
        for frame in trace.callers(step) {
            let (point, script) = (trace.point(frame), trace.script(frame));
            let is_piped = frame != step && point.words.is_some() && trace.text(frame).replace("||", "").contains('|');
            if let Some(start) = point.subshell.as_ref().map(|own| own.start).or(is_piped.then_some(point.bytes.start))
            {
                return Some((script.path.clone(), script.line_at(start)));
            }
            point.function.as_ref()?;
        }
        None
    }

    /// The step that started the script of `exit`, or a wrapper of that, and did not end with its status.
    fn start_that_loses(&self, exit: usize) -> Option<usize> {
        let trace = self.trace;
        let frames: Vec<_> = trace.callers(exit).collect();
        let starts = frames.windows(2).filter(|pair| trace.point(pair[0]).function.is_none()).map(|pair| pair[1]);
        let passes_it_on = |start: &usize| {
            let (point, script) = (trace.point(*start), trace.script(*start));
            let goes_on = (exit..trace.steps.len()).any(|later| trace.point(later).script == point.script);
            let in_the_background = script.source[point.bytes.end..].trim_start_matches(' ').starts_with('&');
            script.language == Language::Shell && !goes_on && !in_the_background && !trace.text(*start).contains('|')
        };
        starts.into_iter().find(|start| !passes_it_on(start))
    }

    /// A function that returns a refusal's code to a statement that does nothing with it.
    fn unused_return(&self) -> Option<Cause> {
        let trace = self.trace;
        let is_one =
            |step: &usize| matches!(trace.point(*step).role, Role::Return) && trace.gave_one_of(*step, self.refusals);
        let step = trace.own().rfind(is_one)?;
        let is_a_bare_call = |call: &usize| {
            let point = trace.point(*call);
            matches!(point.role, Role::Plain) && trace.steps[*call].value.is_none() && point.subshell.is_none()
        };
        let call = trace.caller(step).filter(is_a_bare_call)?;
        let is_asked_for = trace
            .own()
            .find(|later| *later >= trace.steps[step].until)
            .is_some_and(|next| trace.text(next).contains("$?"));
        let cause = Cause::new(
            "lost-exit",
            "a function returned its refusal, and nothing exits with that",
            "Exit with the value that it returns.",
        );
        let cause = cause.note(trace.place(call), "this drops the result").note(trace.place(step), "it refuses here");
        (!is_asked_for).then(|| cause.resting_on(vec![step, call]))
    }

    /// An answer that was heard, and that has another effect than the wanted one.
    pub(super) fn other_answer(&self, decision: Option<&Decision>) -> Option<Cause> {
        let effects = &self.result.outcome.effects;
        let step =
            self.last_answer().filter(|_| effects.iter().any(|own| own.is_firing() && *own != Effect::Notify))?;
        if !self.is_meant_for_the_input(step, decision) {
            return None;
        }
        let fix = format!("Make that answer `{}`, or declare the effect that it has.", self.wanted);
        let cause = Cause::new("wrong-answer", "that is the answer which it gives", fix);
        Some(cause.note(self.place_of_key(step, &ANSWER_KEYS), "it answered here").resting_on(vec![step]))
    }

    /// JSON that was printed, and that has no effect.
    pub(super) fn dropped_answer(&self) -> Option<Cause> {
        let (answer, run) = (&self.result.answer, self.result.finished.as_ref().filter(|_| self.answer_was_dropped)?);
        let (stdout, why) = (run.stdout.trim(), answer.ignored_output.as_ref().or(answer.failure.as_ref()));
        let is_json = |line: &&str| line.trim_start().starts_with(['{', '}', '"', '[', ']']);
        let noise = stdout
            .lines()
            .find(|line| !is_json(line))
            .filter(|_| serde_json::from_str::<serde_json::Value>(stdout).is_err());
        let step = self.printer_of(noise.unwrap_or(stdout), Stream::Stdout)?;
        let named = why.into_iter().flat_map(|why| why.split('`').skip(1).step_by(2));
        let keys: Vec<_> = named.chain(["hookSpecificOutput"]).chain(ANSWER_KEYS).filter(|_| noise.is_none()).collect();
        let cause =
            Cause::new(DROPPED_ANSWER, "the client drops its answer", "Print one JSON object in the client's form.");
        let note = if noise.is_some() { "this is printed beside the answer" } else { "this is the answer" };
        Some(cause.note(self.place_of_key(step, &keys), note).resting_on(self.trace.ancestry([step])))
    }

    /// Text that it printed because the input matched, where nobody reads it. Any other text may be a log.
    pub(super) fn unheard_text(&self, decision: Option<&Decision>) -> Option<Cause> {
        let (trace, run) = (self.trace, self.result.finished.as_ref()?);
        let is_for_the_user = self.result.outcome.effects.contains(&Effect::Notify);
        let (text, stream, message) = match (run.stdout.trim(), run.stderr.trim()) {
            (stdout, _) if is_for_the_user => (stdout, Stream::Stdout, "only the user sees its message"),
            (stdout, _) if !stdout.is_empty() && !stdout.starts_with('{') => {
                (stdout, Stream::Stdout, "it printed its text to stdout, which the model does not see on this event")
            }
            (_, stderr) => (stderr, Stream::Stderr, "it printed its text to stderr, which nobody sees with exit 0"),
        };
        let step = self.printer_of(text, stream).filter(|_| !text.is_empty() && run.end == End::Exit(0))?;
        if !self.is_for_an_agent || !self.is_meant_for_the_input(step, decision) {
            return None;
        }
        let left = (step..trace.steps.len()).find(|later| matches!(trace.point(*later).role, Role::Exit));
        let is_of_the_same_rule = |exit: &usize| self.test_before(step).is_some_and(|test| trace.steers(test, *exit));
        let left = left.filter(|exit| is_of_the_same_rule(exit) && self.wanted == Effect::Block);
        let fix = match self.wanted {
            Effect::Block => "Print it to stderr, and exit 2.",
            _ => "Send it as `additionalContext`, inside `hookSpecificOutput`.",
        };
        let cause = Cause::new("unseen-text", message, fix);
        let cause = left.into_iter().fold(cause, |cause, exit| cause.note(trace.place(exit), "it leaves here with 0"));
        Some(cause.note(self.place_of_key(step, &["systemMessage"]), "this is the text").resting_on(vec![step]))
    }

    /// Whether what `step` printed is its answer to this input, as against a log or what it says of any input.
    fn is_meant_for_the_input(&self, step: usize, decision: Option<&Decision>) -> bool {
        let (trace, last) = (self.trace, self.test_before(step));
        let matched = last.filter(|test| trace.matched(*test));
        let nearness = matched.map_or(0, |test| self.nearness(trace, test));
        match decision {
            // Advice may be for every input. A refusal is not.
            None => self.wanted != Effect::Block || last.is_some() || trace.own().any(|test| self.leads_to(test, step)),
            Some(decision) if decision.step < step => matched.is_some() && nearness >= decision.nearness,
            Some(decision) => nearness > decision.nearness,
        }
    }

    /// The last comparison of text that leads to `step`, or else that comes before it.
    fn test_before(&self, step: usize) -> Option<usize> {
        let is_of_text = |own: &usize| self.trace.steps[*own].comparison.as_ref().is_some_and(Comparison::is_of_text);
        let before = || self.trace.own().filter(|test| *test < step && is_of_text(test));
        let matched = |test: &usize| self.trace.matched(*test);
        let leading = || before().filter(|test| self.leads_to(*test, step));
        leading().rfind(matched).or(leading().next_back()).or(before().next_back())
    }

    /// Whether the test at `test` steers `step`, or a call on the way there.
    pub(super) fn leads_to(&self, test: usize, step: usize) -> bool {
        self.trace.callers(step).any(|frame| self.trace.steers(test, frame))
    }

    /// The step that gave the answer which the client heard.
    pub(super) fn last_answer(&self) -> Option<usize> {
        let run = self.result.finished.as_ref()?;
        match run.end {
            End::Exit(code @ 1..) => self.trace.exit_with(&[code]),
            _ => self.printer_of(&run.stdout, Stream::Stdout),
        }
    }

    pub(super) fn other_text(&self) -> Option<Cause> {
        let run = self.result.finished.as_ref()?;
        let (meant, other) = match run.end {
            End::Exit(0) => ((&run.stdout, Stream::Stdout), (&run.stderr, Stream::Stderr)),
            _ => ((&run.stderr, Stream::Stderr), (&run.stdout, Stream::Stdout)),
        };
        let (cause, (text, stream)) = match meant.0.trim().is_empty() && self.is_for_an_agent {
            true => (
                Cause::new(
                    "unseen-text",
                    "its reason is on the stream that the client ignores",
                    "Print the reason on stderr.",
                ),
                other,
            ),
            false => (
                Cause::new("wrong-answer", "it said something else", "Correct this text, or the case's `says`."),
                meant,
            ),
        };
        let step = self.printer_of(text, stream)?;
        Some(cause.note(self.trace.place(step), "this is the text").resting_on(vec![step]))
    }

    pub(super) fn unwanted_answer(&self, step: usize) -> Cause {
        let fix = "Give this answer only to the inputs that it is meant for, and print nothing otherwise.";
        let cause = Cause::new("wrong-answer", "no single test decides whether it gives this answer", fix);
        cause.note(self.trace.place(step), "it answered here").resting_on(vec![step])
    }

    /// The step whose value or source has the most of `text`.
    fn printer_of(&self, text: &str, stream: Stream) -> Option<usize> {
        let trace = self.trace;
        let words: Vec<_> =
            text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2).take(200).collect();
        let shared = |step: usize| {
            let own = [trace.text(step), trace.steps[step].value.as_deref().unwrap_or_default()];
            let has = |word: &&&str| own.iter().any(|own| own.contains(**word));
            let in_its_sources =
                trace.ancestry([step]).iter().any(|source| words.iter().any(|word| trace.text(*source).contains(word)));
            words.iter().filter(has).count() * 2 + usize::from(in_its_sources)
        };
        let prints = trace.own().filter(|step| matches!(trace.point(*step).role, Role::Print(own) if own == stream));
        prints
            .rev()
            .take(200)
            .map(|step| (shared(step), step))
            .filter(|(score, _)| *score > 0)
            .max()
            .map(|(_, step)| step)
    }

    /// Where the first of `keys` is written on the way to `step`, or else its own place.
    fn place_of_key(&self, step: usize, keys: &[&str]) -> (PathBuf, usize) {
        let (trace, sources) = (self.trace, self.trace.ancestry([step]));
        let written = |key: &&str| {
            let (source, at) = sources.iter().find_map(|own| Some((*own, trace.text(*own).find(key)?)))?;
            let script = trace.script(source);
            Some((script.path.clone(), script.line_at(trace.point(source).bytes.start + at)))
        };
        keys.iter().find_map(written).unwrap_or_else(|| trace.place(step))
    }
}
