//! The one way to send an event to hooks, and the one judgement of how that went. Every command uses it.

mod blame;
mod client;
mod code;
mod context;
mod cores;
mod delivery;
mod exits;
mod fate;
pub(crate) mod job;
mod real;
mod result;
mod ruling;
mod sources;
mod world;

use std::path::PathBuf;

pub(crate) use blame::{
    dead_rule, git_registration, hook_as_a_decider, lost, not_executable, place_in, registration, rule_as_a_decider,
};
pub(crate) use client::InstalledClient;
pub(crate) use code::HookCode;
#[cfg(feature = "cli")]
pub(crate) use context::Step;
pub(crate) use context::{Context, FrontEnd};
pub(crate) use delivery::{Delivery, Events};
pub(crate) use exits::{exit_taken, shell_complaint};
pub(crate) use fate::{Decider, Fate, Heard, fate};
pub(crate) use result::{Crash, Doubt, DoubtKind, Ending, RunResult};
pub(crate) use sources::{Source, Sources};
pub(crate) use world::{Failure, Program, perform};

use crate::agents::{Answer, Dispatch, Handler, Key, Route};
use crate::confine::process::{End, Finished};
use crate::report::Effect;
use crate::run::job::JobOutput;
use crate::trace::Recording;
use crate::util::site::Site;
use crate::world::Difference;

/// What one event did. [`Self::result`] says what that means for any of the hooks.
pub(crate) struct Run<'a> {
    context: &'a Context,
    delivery: &'a Delivery<'a>,
    pub site: Site,
    /// Those that were offered the event. The ones that ran come first, in the order in which they finished.
    pub hooks: Vec<HookRun<'a>>,
    recorded: bool,
    /// With `Watch::all_but`: the files that the hooks wrote, by their real paths.
    pub written: Vec<(PathBuf, String)>,
    /// The paths in the world that the hooks looked for in vain, as far as they said so.
    pub missed: Vec<PathBuf>,
    pub recording: Option<Recording>,
    /// The first hook that failed on an earlier event, and so may not have left its state.
    pub earlier_crash: Option<(&'a Handler, Crash)>,
    /// The rule that refused the call before any hook heard of it.
    denial: Option<usize>,
    real: Option<real::Asked>,
}

pub(crate) struct HookRun<'a> {
    /// Its place among the source's handlers.
    pub index: usize,
    pub handler: &'a Handler,
    pub route: Route,
    finished: Option<Finished>,
    answer: Answer,
    /// `None` where the event did not reach it.
    ending: Option<Ending>,
}

/// Sends the earlier events and then the event, in a fresh world.
pub(crate) fn send<'a>(context: &'a Context, delivery: &'a Delivery) -> Result<Run<'a>, Failure> {
    let denial = delivery.denial_of(&delivery.events.event);
    let (mut done, site, difference) = match delivery.routes_if_idle(denial.is_some()) {
        Some(routes) => {
            let dispatch = Dispatch { routes, ..Dispatch::default() };
            (JobOutput { dispatch, ..JobOutput::default() }, delivery.real_site(), None)
        }
        None => perform(context, delivery.needs, &delivery.spec, delivery)?,
    };
    let earlier_crash = earlier_crash(delivery, &done);
    let went_out_earlier = delivery.earlier_events_count
        && !delivery.spec.offline
        && done.earlier.iter().any(|dispatch| dispatch.wanted_network == Some(true));
    let (routes, ran) = (done.dispatch.routes, std::mem::take(&mut done.dispatch.runs));
    let offered = delivery.positions().concat();
    let unstarted: Vec<_> = offered.into_iter().filter(|place| ran.iter().all(|(other, _)| other != place)).collect();
    let ran_alone = ran.len() == 1;
    let mut hooks = Vec::new();
    for (place, finished) in
        ran.into_iter().map(|(place, run)| (place, Some(run))).chain(unstarted.into_iter().map(|place| (place, None)))
    {
        let (index, handler) = &delivery.handlers[place];
        let answer = finished.as_ref().map(|run| handler.agent.answer(handler, &delivery.events.event, run));
        let answer = Answer { position: *index, ..answer.unwrap_or_default() };
        let route = if denial.is_some() && routes[place].runs() { Route::Denied } else { routes[place].clone() };
        let mut hook = HookRun { index: *index, handler, route, finished, answer, ending: None };
        // The world does not show which of several hooks met a difference, so each is asked again by itself.
        let own = match &difference {
            _ if hook.finished.is_none() => None,
            Some(_) if !ran_alone => perform(context, delivery.needs, &delivery.spec, &delivery.only_to(*index))?.2,
            Some(difference) => Some(difference.clone()),
            None => went_out_earlier.then(Difference::network),
        };
        hook.ending = hook.judge(context, delivery, own);
        hooks.push(hook);
    }
    let real = real::ask(context, delivery, &hooks)?;
    let (recorded, written, missed) = (done.recorded, done.written, done.missed);
    Ok(Run {
        context,
        delivery,
        site,
        hooks,
        recorded,
        written,
        missed,
        recording: done.recording,
        earlier_crash,
        denial,
        real,
    })
}

fn earlier_crash<'a>(delivery: &'a Delivery, done: &JobOutput) -> Option<(&'a Handler, Crash)> {
    let runs = delivery.events.before.iter().zip(&done.earlier);
    runs.flat_map(|(event, dispatch)| dispatch.runs.iter().map(move |run| (event, run))).find_map(
        |(event, (place, run))| {
            let (index, handler) = &delivery.handlers[*place];
            let answer = event.agent.answer(handler, event, run);
            let cause = answer.failure.or_else(|| exits::gave_up(delivery, *index, run))?;
            Some((handler, Crash { cause, timed_out: answer.timed_out, place: place_in(&run.stderr, delivery.needs) }))
        },
    )
}

impl HookRun<'_> {
    /// Whether it would have done the same on the user's machine, as far as is known.
    pub(crate) fn is_conclusive(&self) -> bool {
        !matches!(self.ending, Some(Ending::Inconclusive(_)))
    }

    fn judge(&self, context: &Context, delivery: &Delivery, difference: Option<Difference>) -> Option<Ending> {
        let unknown = |why: String| Some(Ending::Inconclusive(Doubt::not_modelled(why)));
        let agent = self.handler.agent;
        let event = &delivery.events.event;
        if let Some(name) = event.tool_name().filter(|name| !event.kind().tools.exists(name))
            && !matches!(self.route, Route::OtherEvent | Route::NoSuchCall)
        {
            return unknown(format!("client {} is not known to have a tool `{name}`", agent.version()));
        }
        let Some(run) = &self.finished else {
            return if self.route.runs() { unknown(self.handler.why_not_modelled()) } else { None };
        };
        if let End::Timeout(limit) = run.end
            && delivery.is_cut_short(self.handler)
        {
            let why = format!("it was still running after {} s", limit.as_secs());
            return Some(Ending::Inconclusive(Difference::lasting(why, "Make it faster.").into()));
        }
        if let Some(difference) = difference {
            return Some(Ending::Inconclusive(difference.into()));
        }
        if let Some(why) = &self.answer.unknown {
            return unknown(why.clone());
        }
        Some(exits::ending(context, delivery, self.index, run, &self.answer))
    }

    /// Of several hooks, the one to show has the greatest.
    fn weight(&self) -> impl Ord {
        let ending = match self.ending {
            Some(Ending::Inconclusive(_)) => 3,
            Some(Ending::Crashed(_)) => 2,
            Some(_) => 1,
            None => 0,
        };
        let routes = [
            Route::OtherEvent,
            Route::OutsideItsPart,
            Route::MatcherMisses,
            Route::ConditionMisses,
            Route::Denied,
            Route::Lost,
        ];
        (ending, self.answer.decision, routes.iter().position(|route| *route == self.route))
    }

    fn place(&self) -> (PathBuf, usize) {
        let key = match self.handler.background {
            true => Key::Background,
            false if self.answer.timed_out => Key::Timeout,
            false => Key::Command,
        };
        (self.handler.file.clone(), self.handler.line_of(key))
    }
}

impl Run<'_> {
    /// What the hooks that `picks` takes came to together.
    pub(crate) fn result(&self, picks: impl Fn(&HookRun) -> bool) -> RunResult {
        let event = &self.delivery.events.event;
        let picked: Vec<_> = self.hooks.iter().filter(|hook| picks(hook)).collect();
        let Some(telling) = picked.iter().max_by_key(|hook| hook.weight()) else { return RunResult::default() };
        let mut outcome = event.agent.outcome(event, &picked.iter().map(|hook| &hook.answer).collect::<Vec<_>>());
        outcome.effects.extend(self.recorded.then_some(Effect::Record));
        let unreached = || {
            let why = match self.denial.zip(self.delivery.permissions).filter(|_| telling.route == Route::Denied) {
                Some((rule, permissions)) => blame::denied(telling.handler, &permissions.rules[rule]),
                None => blame::explain_route(telling.handler, &telling.route, event, &self.context.project),
            };
            Ending::NotReached(Some(Box::new(why)))
        };
        let result = RunResult {
            ending: telling.ending.clone().unwrap_or_else(unreached),
            outcome,
            finished: telling.finished.clone(),
            answer: telling.answer.clone(),
            place: Some(telling.place()),
            ..RunResult::default()
        };
        match &self.real {
            Some(asked) => asked.overrule(result, telling.handler, event),
            None => result,
        }
    }
}
