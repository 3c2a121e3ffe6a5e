//! What is to be sent, to which hooks, and in what world.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Program, exits};
use crate::agents::real::Scenario;
use crate::agents::{Event, Handler, Permissions, Turn};
use crate::report::Effect;
use crate::run::job::{Job, JobOutput, Sending, Watch, Work};
use crate::run::{InstalledClient, Source};
use crate::script::Script;
use crate::trace::Tracing;
use crate::world::template::Template;
use crate::world::{Needs, WorldSpec};

/// An event, and what came before it. Its text may have placeholders.
#[derive(Clone, Debug)]
pub(crate) struct Events {
    pub transcript: Vec<Turn>,
    /// A real transcript, in place of those turns.
    pub recorded: Option<String>,
    pub before: Vec<Event>,
    pub event: Event,
}

impl Events {
    pub(crate) fn only(event: Event) -> Self {
        Self { transcript: Vec::new(), recorded: None, before: Vec::new(), event }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Event> {
        self.before.iter().chain([&self.event])
    }
}

#[derive(Clone)]
pub(crate) struct Delivery<'a> {
    pub source: &'a Source,
    pub needs: &'a Needs,
    pub spec: WorldSpec,
    pub events: &'a Events,
    /// The handlers in play, each with its place among the source's. All of them get the earlier events.
    pub handlers: Vec<(usize, Handler)>,
    /// The places of those that get the event, one wave after another.
    pub waves: Vec<Vec<usize>>,
    /// Without these, a hook also gets a call that a rule would keep from it.
    pub permissions: Option<&'a Permissions>,
    /// The real client is to show what the rules decide too.
    pub judges_rules: bool,
    /// Whether the result rests on what the hooks met during the earlier events.
    pub earlier_events_count: bool,
    pub watch: Watch,
    /// A hook that may take longer than this is given up on, and its run is inconclusive.
    pub patience: Option<Duration>,
    /// With this the real client is asked too, and with `true` it may run the call.
    pub real_client: Option<(&'a InstalledClient, bool)>,
    /// A refusal would be a pass, so one that only the real client gives has to repeat.
    pub must_fire: bool,
}

impl<'a> Delivery<'a> {
    /// For the handlers of `source` at `chosen`. Their neighbours only get the earlier events.
    pub(crate) fn new(
        source: &'a Source,
        needs: &'a Needs,
        spec: WorldSpec,
        events: &'a Events,
        chosen: &[usize],
    ) -> Self {
        let handlers = &source.stack.handlers;
        let is_beside = |index: &usize| {
            handlers[*index].within.is_none() || chosen.iter().any(|own| handlers[*own].file == handlers[*index].file)
        };
        let neighbours = source.registered().filter(|index| !events.before.is_empty() && is_beside(index));
        let in_play: BTreeSet<_> = chosen.iter().copied().chain(neighbours).collect();
        Self {
            source,
            needs,
            spec: WorldSpec { live_env: source.stack.env.clone(), ..spec },
            events,
            handlers: in_play.into_iter().map(|index| (index, source.stack.handlers[index].clone())).collect(),
            waves: vec![chosen.to_vec()],
            permissions: Some(&source.stack.permissions),
            judges_rules: false,
            earlier_events_count: true,
            watch: Watch::default(),
            patience: None,
            real_client: None,
            must_fire: false,
        }
    }

    /// The real client is not asked about a traced run.
    pub(crate) fn traced(mut self, tracing: &Tracing) -> Self {
        tracing.apply_to(&mut self.spec);
        for (_, handler) in self.handlers.iter_mut().filter(|(_, handler)| handler.args.is_none()) {
            // The client would take a default in the command for its own to fill in, and a trace must do the same.
            if !(handler.agent.conventions().expands_commands && handler.command.contains(":-")) {
                let traced = tracing.tracer.command(&handler.command).to_owned();
                (handler.is_traced, handler.command) = (traced != handler.command, traced);
            }
        }
        Self { real_client: None, ..self }
    }

    pub(super) fn only_to(&self, index: usize) -> Self {
        Self { waves: vec![vec![index]], ..self.clone() }
    }

    /// The waves, by position in [`Self::handlers`].
    pub(super) fn positions(&self) -> Vec<Vec<usize>> {
        let position = |index: &usize| self.handlers.iter().position(|(own, _)| own == index);
        self.waves.iter().map(|wave| wave.iter().filter_map(position).collect()).collect()
    }

    pub(super) fn is_cut_short(&self, handler: &Handler) -> bool {
        self.patience.zip(handler.event_kind()).is_some_and(|(patience, kind)| patience < handler.time_limit(kind))
    }

    pub(super) fn job_for(&self, real: Option<Scenario>, template: &Template) -> Job {
        let fill = |text: &str| template.fill(text);
        let limited = |(_, handler): &(usize, Handler)| match self.patience.filter(|_| self.is_cut_short(handler)) {
            Some(patience) => Handler { timeout: Some(patience.as_secs_f64()), ..handler.clone() },
            None => handler.clone(),
        };
        let sending = Sending {
            handlers: self.handlers.iter().map(limited).collect(),
            unheard: self.events.all().map(|event| self.denial_of(event).is_some()).collect(),
            transcript: self.events.transcript.iter().map(|turn| turn.map_text(&fill)).collect(),
            recorded: self.events.recorded.clone(),
            before: self.events.before.iter().map(|event| event.map_text(&fill)).collect(),
            event: self.events.event.map_text(&fill),
            waves: self.positions(),
            real,
        };
        Job { work: Work::Hooks(Box::new(sending)), watch: self.watch.filled(template) }
    }
}

impl Program for Delivery<'_> {
    fn job(&self, template: &Template) -> Job {
        self.job_for(None, template)
    }

    fn code(&self) -> Vec<Script> {
        let gets_something = |index: &usize| !self.events.before.is_empty() || self.waves.concat().contains(index);
        let indexes = self.handlers.iter().map(|(index, _)| *index).filter(gets_something);
        indexes.flat_map(|index| self.source.code(index, &self.needs.home).scripts.clone()).collect()
    }

    fn input(&self) -> String {
        self.events.event.to_json()
    }

    fn effects(&self, done: &JobOutput) -> BTreeSet<(usize, Effect)> {
        let (event, mut all) = (&self.events.event, BTreeSet::new());
        for (place, run) in &done.dispatch.runs {
            let (index, handler) = &self.handlers[*place];
            let answer = event.agent.answer(handler, event, run);
            let has_failed = answer.failed_closed || exits::gave_up(self, *index, run).is_some();
            let effects = event.agent.outcome(event, &[&answer]).effects.into_iter();
            all.extend(effects.chain(has_failed.then_some(Effect::Error)).map(|effect| (*place, effect)));
        }
        all
    }

    fn patience(&self) -> Option<Duration> {
        self.patience
    }
}
