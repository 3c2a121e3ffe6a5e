//! Runs an instrument on what is not one of its controls as written: another input, or changed code.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use super::hook::Events;
use super::judge::observed;
use super::observation::{Observation, place_in};
use super::target::{Plan, Target};
use crate::claude::event::Event;
use crate::claude::handler::Handler;
use crate::confine::process::Finished;
use crate::fixture::{Case, CaseKeys, Expectation};
use crate::report::{Effect, Finding};
use crate::world::Wishes;

/// How one run differs from the instrument as it is installed.
#[derive(Clone, Default)]
pub(crate) struct Tweak {
    /// It is stopped after this long, where its own limit is longer.
    pub time_limit: Option<Duration>,
}

impl Tweak {
    pub(super) fn handler(&self, installed: &Handler) -> Handler {
        let is_shorter = |limit: &Duration| installed.facts().is_some_and(|facts| *limit < installed.time_limit(facts));
        let timeout = self.time_limit.filter(is_shorter).map(|limit| limit.as_secs_f64()).or(installed.timeout);
        Handler { timeout, ..installed.clone() }
    }
}

/// What a hook did with an event about which nothing is expected.
pub(crate) struct Sight {
    pub effects: BTreeSet<Effect>,
    pub observed: Effect,
    /// `None` where the event did not reach it.
    pub run: Option<Finished>,
    pub crash: Option<String>,
    /// Why this says nothing about the hook.
    pub excuse: Option<String>,
    pub place: Option<(PathBuf, usize)>,
}

impl Target {
    /// `before` goes through the hooks first. `recorded` is the transcript that the hook finds.
    pub(crate) fn send(
        &self,
        engine: &Engine,
        keys: CaseKeys,
        (before, event, recorded): (Vec<Event>, Event, Option<String>),
        tweak: Tweak,
    ) -> Result<Sight, Box<Finding>> {
        let case = Case::made_up(keys, Expectation::MustStayQuiet, &self.file);
        let plan = Plan { case: Arc::new(case), events: Some(Events { before, event, recorded }), tweak };
        let seen =
            self.wishes(&plan).map_err(Into::into).and_then(|wishes| self.observe_fairly(engine, &plan, &wishes));
        Ok(self.sight(seen.map_err(|obstacle| Box::new(obstacle.into()))?))
    }

    fn sight(&self, mut seen: Observation) -> Sight {
        let went_wrong = seen.crash.is_some() || seen.effects.contains(&Effect::Block);
        let excuse = seen.unknown.clone().or_else(|| went_wrong.then(|| seen.excuse()).flatten());
        let in_its_code =
            seen.run.as_ref().filter(|_| seen.crash.is_some()).and_then(|run| place_in(&run.stderr, &self.needs));
        let observed = observed(&seen, Effect::Quiet);
        Sight {
            effects: seen.effects,
            observed,
            run: seen.run,
            crash: seen.crash,
            excuse,
            place: in_its_code.or(seen.place),
        }
    }

    pub(super) fn wishes(&self, plan: &Plan) -> Result<Wishes, crate::error::Malformed> {
        Ok(Wishes { live_env: self.live_env().clone(), ..plan.case.wishes()? })
    }
}
