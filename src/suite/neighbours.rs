//! Runs a control again among all the other hooks, and finds the one that changes its result.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::judge::shortfall;
use super::kinds::{self, HookInstrument};
use super::observation::{Attempt, Obstacle};
use super::target::{Control, Target};
use crate::agents::{Event, Moment, Route};
use crate::config::fixture::Expectation;
use crate::report::{Effect, Finding, Severity};
use crate::run::{self, Context, Delivery, Events, HookRun, Source};
use crate::util::files;
use crate::world::Needs;

/// One control, and the whole stack to try it in.
struct StackTrial<'a> {
    attempt: Attempt<'a>,
    source: &'a Source,
    /// With the start of a session first.
    events: Events,
    /// The instrument's own handlers.
    own: Vec<usize>,
    passes_alone: bool,
    runs: std::cell::Cell<usize>,
}

/// How a neighbour changed the result.
enum Interference {
    Duplicate,
    Decision(Effect),
    Rewrite,
    State,
}

impl Target {
    /// The faults of the stack that `control` shows, and how many runs it took to place them.
    pub(super) fn among_neighbours(
        &self,
        context: &Context,
        control: &Control,
    ) -> Result<(Vec<Finding>, usize), Obstacle> {
        let (Some(hook), Ok(plan)) = (self.hook(), &control.plan) else { return Ok(Default::default()) };
        let Some(events) = plan.events().filter(|_| plan.case.keys.known_gap.is_none()) else {
            return Ok(Default::default());
        };
        let alone = &self.judge(context, control).result;
        // Where it cannot be judged alone, its own card says so, and there is nothing to compare with.
        if alone.observed == Effect::CannotTell && !alone.passed {
            return Ok(Default::default());
        }
        let source = hook.source.among_all(&context.project);
        let needs = Needs { keep: self.needs.keep.clone(), ..source.needs(&context.project) };
        let is_own = |index: &usize| hook.handlers().any(|own| own.is_same_as(&source.stack.handlers[*index]));
        let agent = source.stack.agent;
        let opening = agent.event_at(Moment::Opening).filter(|_| events.event.kind().moment != Moment::Opening);
        let opening = opening.map(|kind| Event::bare(agent, kind));
        let events = Events { before: opening.into_iter().chain(events.before.clone()).collect(), ..events.clone() };
        let (own, mut others): (Vec<_>, Vec<_>) = (0..source.stack.handlers.len()).partition(is_own);
        others.retain(|index| source.stack.handlers[*index].is_in_force_for(&events.event));
        let reached = HookInstrument { name: String::new(), source: source.clone(), chosen: others }
            .reached_by(events.all(), &context.project);
        let spec = plan.case.spec()?;
        let trial = StackTrial {
            attempt: Attempt { context, target: self, plan, needs: &needs, spec: &spec },
            source: &source,
            events,
            own,
            passes_alone: alone.passed,
            runs: Default::default(),
        };
        let findings = trial.findings(
            reached.into_iter().collect::<BTreeSet<_>>().into_iter().collect(),
            &format!("{}::{}", self.name, control.name),
        )?;
        Ok((findings, trial.runs.get()))
    }
}

impl StackTrial<'_> {
    fn findings(&self, mut suspects: Vec<usize>, test: &str) -> Result<Vec<Finding>, Obstacle> {
        let mut findings = Vec::new();
        while self.changes_with(&suspects)?.is_some() {
            let culprits = self.narrow(&suspects)?;
            let way = self.changes_with(&culprits)?.unwrap_or(Interference::State);
            findings.extend(culprits.iter().map(|culprit| self.blame(*culprit, &way, test)));
            if culprits.is_empty() {
                findings.push(self.blame_settings(test));
                break;
            }
            suspects.retain(|suspect| !culprits.contains(suspect));
        }
        Ok(findings)
    }

    /// A smallest set that changes the result. Each member costs one binary search.
    fn narrow(&self, mut suspects: &[usize]) -> Result<Vec<usize>, Obstacle> {
        let mut needed = Vec::new();
        while !suspects.is_empty() && self.changes_with(&needed)?.is_none() {
            let (mut too_few, mut enough) = (0, suspects.len());
            while enough - too_few > 1 {
                let middle = too_few.midpoint(enough);
                *(if self.changes_with(&[&needed, &suspects[..middle]].concat())?.is_some() {
                    &mut enough
                } else {
                    &mut too_few
                }) = middle;
            }
            needed.push(suspects[enough - 1]);
            suspects = &suspects[..enough - 1];
        }
        Ok(needed)
    }

    fn changes_with(&self, neighbours: &[usize]) -> Result<Option<Interference>, Obstacle> {
        self.runs.set(self.runs.get() + 1);
        let (attempt, plan) = (&self.attempt, self.attempt.plan);
        let sent = [&self.own, neighbours].concat();
        let mut delivery = Delivery::new(self.source, attempt.needs, attempt.spec_with_code()?, &self.events, &sent);
        delivery.handlers.retain(|(index, _)| sent.contains(index));
        // The client runs them all at once. Neighbours first is the order that every later call sees.
        let waves = vec![neighbours.to_vec(), self.own.clone()];
        let delivery = Delivery { waves, watch: attempt.target.watch(plan), earlier_events_count: false, ..delivery };
        let run = run::send(attempt.context, &delivery).map_err(|failure| attempt.obstacle(failure))?;
        let twin_of = |hook: &HookRun| match hook.route {
            Route::Duplicate(twin) if self.own.contains(&hook.index) => Some(delivery.handlers[twin].0),
            _ => None,
        };
        let twins: Vec<_> = run.hooks.iter().filter_map(twin_of).collect();
        let is_own = |hook: &HookRun| self.own.contains(&hook.index) || twins.contains(&hook.index);
        let theirs = run.result(|hook| !is_own(hook) && hook.is_conclusive()).outcome;
        let all = run.result(|hook| is_own(hook) || hook.is_conclusive()).outcome;
        let seen = kinds::observation(attempt, &run, run.result(is_own), &self.events.event)?;
        let mine = &seen.result.outcome;
        if shortfall(plan, &seen).is_none() != self.passes_alone {
            return Ok(Some(if twins.iter().any(|twin| neighbours.contains(twin)) {
                Interference::Duplicate
            } else {
                Interference::State
            }));
        }
        let wanted = plan.effect();
        let overruling = theirs
            .effects
            .iter()
            .copied()
            .find(|effect| matches!(effect, Effect::Block | Effect::Ask) && all.effects.contains(effect));
        Ok(match plan.case.expectation {
            _ if !self.passes_alone || seen.result.finished.is_none() => None,
            Expectation::MustStayQuiet => overruling.map(Interference::Decision),
            _ if wanted == Effect::Rewrite && theirs.rewrite.is_some() && theirs.rewrite != mine.rewrite => {
                Some(Interference::Rewrite)
            }
            _ if (wanted.decides() || wanted == Effect::Rewrite) && !all.effects.contains(&wanted) => {
                Some(Interference::Decision(overruling.unwrap_or(Effect::Notify)))
            }
            _ => None,
        })
    }

    fn blame(&self, culprit: usize, way: &Interference, test: &str) -> Finding {
        let (project, handler) = (&self.attempt.context.project, &self.source.stack.handlers[culprit]);
        let script = self.source.paths[culprit]
            .iter()
            .rfind(|path| path.is_file() && !self.attempt.target.scripts.contains(path));
        let shared = script.and_then(|script| shared_file(script, &self.attempt.target.scripts));
        let (how, fix) = match way {
            Interference::Duplicate => (
                "its identical registration runs in the hook's place".into(),
                "Remove the duplicate, or give both the same options.",
            ),
            Interference::Decision(Effect::Notify) => (
                "a competing decision: it ends the turn, which beats a refusal".into(),
                "Have it leave `continue` alone.",
            ),
            Interference::Decision(effect) => (
                format!("a competing decision: its `{effect}` wins"),
                "Narrow the neighbour's condition, or correct the control if the neighbour is right.",
            ),
            Interference::Rewrite => {
                ("a competing rewrite: whichever finishes last wins".into(), "Do both rewrites in one hook.")
            }
            Interference::State => (
                shared.as_ref().map_or("they have a shared file or other state".into(), |(name, _)| {
                    format!("they have a shared file, {name}")
                }),
                "Give each hook a file of its own, or have the reader pick out its own rows.",
            ),
        };
        let name = handler.label(&self.source.project, &project.home);
        let finding = self.finding(test, &format!("beside {name}: {how}"), fix).about(name);
        match script.filter(|_| !matches!(way, Interference::Duplicate)) {
            Some(script) => {
                finding.at(script, shared.filter(|_| matches!(way, Interference::State)).map_or(1, |(_, line)| line))
            }
            None => finding.at(&handler.file, handler.line()),
        }
    }

    /// No neighbour is needed for the change, so it comes with the other files or with the start of the session.
    fn blame_settings(&self, test: &str) -> Finding {
        if let Some(defect) = self.own.iter().find_map(|own| self.source.stack.handlers[*own].lost.as_ref()) {
            return self
                .finding(test, &format!("with all settings loaded: {}", defect.cause), &defect.fix)
                .at(&defect.file, defect.line);
        }
        let sets_variables =
            self.source.stack.files.iter().map(|(_, settings)| settings).rfind(|settings| !settings.env.is_empty());
        let place = sets_variables.map_or(&self.attempt.plan.case.folder, |settings| &settings.path);
        let opening = self.source.stack.agent.event_at(Moment::Opening).map(|kind| format!(" and {} sent", kind.name));
        self.finding(
            test,
            &format!("with all settings loaded{}", opening.unwrap_or_default()),
            "Look at the `env` of the other settings files.",
        )
        .at(place, 1)
    }

    fn finding(&self, test: &str, circumstances: &str, fix: &str) -> Finding {
        let (severity, change) = if self.passes_alone {
            (Severity::Blocking, "passes alone and fails")
        } else {
            (Severity::Advisory, "fails alone and passes")
        };
        Finding::new(severity, "contamination", format!("{test} {change} {circumstances}"), fix)
            .with_input(self.events.event.to_value())
    }
}

/// A file name that both scripts mention, and its line in the first.
fn shared_file(script: &std::path::Path, others: &[PathBuf]) -> Option<(String, usize)> {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u)[/"']([\w.-]+\.[a-z]+|[\w.-]+-[\w.-]+)["'\s)]"#).expect("the pattern is valid")
    });
    let theirs: String = others.iter().filter_map(|other| files::read_text(other).ok()).collect();
    files::read_text(script).ok()?.split_inclusive('\n').zip(1..).find_map(|(line, number)| {
        let mut names = NAMES.captures_iter(line).map(|found| found.extract::<1>().1[0]);
        names.find(|name| !name.starts_with(".tool") && theirs.contains(name)).map(|name| (name.to_owned(), number))
    })
}
