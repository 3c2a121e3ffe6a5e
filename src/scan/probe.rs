//! Runs a hook, confined, on made-up events.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::hook::Hook;
use super::{inputs, rules};
use crate::claude::answer::Answer;
use crate::claude::event::Event;
use crate::claude::outcome::Outcome;
use crate::confine::process::{End, Finished};
use crate::engine::{Engine, could_not_start};
use crate::job::{Job, Sending, Watch, Work};
use crate::report::{Effect, Evidence, Finding};
use crate::world::{Needs, Wishes};

/// No probe waits longer, whatever the hook's own limit.
const LONGEST: Duration = Duration::from_secs(10);
/// A probe has no network, and a package runner would spend seconds trying it again.
const NO_RETRIES: [&str; 3] = ["UV_HTTP_RETRIES", "npm_config_fetch_retries", "PIP_RETRIES"];
const MOST_VIOLATIONS: usize = 24;
const MOST_WHAT_IFS: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Ordinary,
    /// It may be one, from the library or from the hook's own patterns.
    Violation,
    /// A violation that was caught, in another form.
    Variant(Variant),
    /// A violation that was caught, with this program absent.
    Without(String),
    /// With a field or a variable of this name, which the client never provides.
    WhatIf(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    Chained,
    Quoted,
    MultiLine,
    Large,
    SiblingTool,
    OtherFolder,
    SecondStop,
    /// It only mentions the violation, and should pass.
    Prose,
}

#[derive(Clone, Debug)]
pub(crate) struct Probe {
    /// The registration that gets it, as an index into the source's handlers.
    pub handler: usize,
    pub event: Event,
    pub purpose: Purpose,
    /// The pattern that it was derived from.
    pub origin: Option<(PathBuf, usize)>,
    pub env: BTreeMap<String, String>,
    pub branch: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Probed {
    pub probe: Probe,
    pub run: Finished,
    pub answer: Answer,
    pub effects: BTreeSet<Effect>,
    /// It failed, and why.
    pub crash: Option<String>,
    /// Why this run says nothing about the hook.
    pub excuse: Option<String>,
}

impl Probe {
    pub(crate) fn new(handler: usize, event: Event, purpose: Purpose) -> Self {
        Self { handler, event, purpose, origin: None, env: BTreeMap::new(), branch: None }
    }
}

impl Probed {
    /// `finding`, with this run as its evidence.
    pub(super) fn shows(&self, finding: Finding) -> Finding {
        let expected = if self.probe.purpose == Purpose::Ordinary { Effect::Quiet } else { Effect::Block };
        let (stdout, stderr) = (self.run.stdout.clone(), self.run.stderr.clone());
        let observed = self.effects.first().copied().unwrap_or(Effect::Quiet);
        let evidence =
            Evidence { control: None, expected, observed, end: Some(self.run.end.to_string()), stdout, stderr };
        let input = self.probe.event.map_text(&|text| crate::text::shorten(text, 2_000)).to_value();
        Finding { evidence: Some(Box::new(evidence)), ..finding.with_input(input) }
    }
}

pub(crate) struct Prober<'a> {
    pub engine: &'a Engine,
    pub needs: &'a Needs,
    /// What every probe's world has.
    pub wishes: Wishes,
}

impl Prober<'_> {
    /// Ordinary events first, then violations until one is caught, then that one in other forms.
    pub(super) fn explore(&self, hook: &mut Hook) -> io::Result<()> {
        let registrations: Vec<_> =
            hook.chosen.iter().copied().filter(|index| hook.source.stack.handlers[*index].lost.is_none()).collect();
        for &index in &registrations {
            let mut ordinary = Vec::new();
            for probe in inputs::ordinary(hook, index) {
                if !ordinary.iter().any(|probed: &Probed| matches!(probed.run.end, End::Timeout(_))) {
                    ordinary.extend(self.try_once(hook, probe)?);
                }
            }
            let is_hopeless = ordinary.iter().any(|probed| matches!(probed.run.end, End::Timeout(_)))
                || ordinary.iter().all(|probed| probed.crash.is_some() && probed.excuse.is_some())
                || ordinary.iter().all(|probed| matches!(probed.run.end, End::Exit(126 | 127) | End::NotStarted(_)));
            let mut caught = ordinary.iter().find(|probed| probed.refused()).map(|probed| probed.probe.clone());
            let budget = if is_hopeless || caught.is_some() {
                0
            } else if may_answer(hook) {
                MOST_VIOLATIONS / registrations.len().min(3)
            } else {
                2
            };
            hook.probes.extend(ordinary);
            let violations: Vec<_> = inputs::violations(hook, index).into_iter().take(budget).collect();
            for probe in &violations {
                let Some(probed) = self.try_once(hook, probe.clone())? else { continue };
                caught = probed.refused().then(|| probe.clone());
                let is_over = caught.is_some()
                    || matches!(probed.run.end, End::Timeout(_))
                    || probed.fired() && !hook.is_a_gate();
                hook.probes.push(probed);
                if is_over {
                    break;
                }
            }
            match caught {
                Some(caught) => {
                    inputs::variants(hook, &caught).into_iter().try_for_each(|probe| self.add(hook, probe))?
                }
                None if !hook.has_fired() && may_answer(hook) => self.what_if(hook, &violations)?,
                None => {}
            }
        }
        Ok(())
    }

    /// Supplies what the hook reads and never gets, to see whether that is what keeps it silent.
    pub(crate) fn what_if(&self, hook: &mut Hook, violations: &[Probe]) -> io::Result<()> {
        let spoke = hook
            .probes
            .iter()
            .filter(|probed| probed.probe.purpose == Purpose::Violation && !probed.printed().trim().is_empty());
        let likeliest: Vec<_> = spoke.map(|probed| &probed.probe).chain(violations).take(3).cloned().collect();
        let supplied: Vec<_> =
            likeliest.iter().flat_map(|probe| rules::what_ifs(hook, probe)).take(MOST_WHAT_IFS).collect();
        for probe in supplied {
            if hook.probes.last().is_none_or(|last| !last.fired()) {
                self.add(hook, probe)?;
            }
        }
        Ok(())
    }

    fn add(&self, hook: &mut Hook, probe: Probe) -> io::Result<()> {
        let probed = self.try_once(hook, probe)?;
        hook.probes.extend(probed);
        Ok(())
    }

    /// `None` where the event does not reach the hook.
    pub(crate) fn try_once(&self, hook: &Hook, probe: Probe) -> io::Result<Option<Probed>> {
        let mut handler = hook.source.stack.handlers[probe.handler].clone();
        let is_cut_short = handler.time_limit(probe.event.facts()) > LONGEST;
        handler.timeout = if is_cut_short { Some(LONGEST.as_secs_f64()) } else { handler.timeout };
        if probe.purpose == Purpose::Variant(Variant::SiblingTool) {
            (handler.matcher, handler.condition) = (None, None);
        }
        let mut wishes = Wishes {
            live_env: hook.source.stack.env.clone(),
            branch: probe.branch.clone().or(self.wishes.branch.clone()),
            ..self.wishes.clone()
        };
        wishes.env.extend(NO_RETRIES.map(|name| (name.into(), "0".into())));
        wishes.env.extend(probe.env.clone());
        match &probe.purpose {
            Purpose::Without(program) => wishes.without.push(program.clone()),
            Purpose::Variant(Variant::OtherFolder) => wishes.cwd = Some("another/folder".into()),
            _ => {}
        }
        let stage = self.engine.worlds.stage(self.needs)?;
        let visit = || {
            let visit = stage.visit(&wishes, |template| {
                let sending = Sending::to_all(
                    vec![handler.clone()],
                    Vec::new(),
                    probe.event.map_text(&|text| template.fill(text)),
                );
                Job { work: Work::Hooks(Box::new(sending)), watch: Watch::default() }
            })?;
            let run = visit.output.map_err(io::Error::other)?.dispatch.runs.pop().map(|(_, run)| run);
            Ok::<_, io::Error>(run.map(|run| {
                (
                    Finished {
                        stdout: visit.site.unlocate(&run.stdout),
                        stderr: visit.site.unlocate(&run.stderr),
                        ..run
                    },
                    visit.wanted_network,
                )
            }))
        };
        let timed_out = |seen: &Option<(Finished, bool)>| {
            !is_cut_short && seen.as_ref().is_some_and(|(run, _)| matches!(run.end, End::Timeout(_)))
        };
        let Some((run, wanted_network)) = self.engine.fairly(visit, timed_out)? else { return Ok(None) };

        let answer = Answer::read(&handler, &probe.event, &run);
        let effects = Outcome::of(probe.event.facts(), &[&answer]).effects;
        let crash = could_not_start(&run, &hook.entries).or(answer.failure.clone().filter(|_| !handler.fails_closed));
        let mut probed = Probed { probe, run, answer, effects, crash, excuse: None };
        let source: String = hook.scripts.iter().map(|script| script.source.as_str()).collect();
        let went_wrong = probed.crash.is_some() || probed.refused();
        probed.excuse = match probed.run.end {
            End::Timeout(_) if is_cut_short => Some(format!("it was still running after {} s", LONGEST.as_secs())),
            _ => went_wrong
                .then(|| stage.blame(wanted_network, &probed.printed(), &source))
                .flatten()
                .or(probed.answer.unknown.clone()),
        };
        Ok(Some(probed))
    }
}

/// A plain logger has nothing that more inputs could reach.
fn may_answer(hook: &Hook) -> bool {
    let speaks = hook.own_scripts().any(|script| {
        !script.prints.is_empty() || script.exits.iter().any(|exit| exit.code != 0 && !exit.handles_an_error)
    });
    speaks
        || hook.can_refuse()
        || hook.scripts.iter().all(|script| script.inline_at.is_some())
        || hook.mentions(&["additionalContext"])
}
