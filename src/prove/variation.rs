//! Runs an instrument on what is not one of its controls as written: another input, or changed code.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::judge::shortfall;
use super::observation::{Attempt, Observation};
use super::target::{Control, Kind, Plan, Target};
use crate::claude::handler::Handler;
use crate::engine::Engine;
use crate::fixture::{Case, CaseKeys, Draft, Expectation};
use crate::report::{Finding, secrets};
use crate::run::{Events, RunResult};
use crate::world::Wishes;
use crate::world::scene::{Content, Planted};

/// How one run differs from the instrument as it is installed.
#[derive(Clone, Default)]
pub(crate) struct Tweak {
    /// It is stopped after this long, where its own limit is longer.
    pub time_limit: Option<Duration>,
    /// The same for a hook, but that says nothing against it.
    pub patience: Option<Duration>,
    pub patches: Vec<Patch>,
}

#[derive(Clone)]
pub(crate) enum Patch {
    /// A real path, and the text that it has in the world.
    File(PathBuf, String),
    /// In place of the source's handler at this index.
    Handler(usize, Box<Handler>),
    Command(String),
}

/// How a control went with a tweak.
pub(crate) struct Retried {
    pub failure: Option<Finding>,
    pub took: Duration,
}

impl Tweak {
    pub(super) fn files(&self) -> impl Iterator<Item = Planted> {
        self.patches.iter().filter_map(|patch| match patch {
            Patch::File(path, text) => Some(Planted::in_place_of(path, text)),
            _ => None,
        })
    }

    pub(super) fn command<'a>(&'a self, installed: &'a str) -> &'a str {
        self.patches.iter().fold(installed, |text, patch| if let Patch::Command(other) = patch { other } else { text })
    }

    pub(super) fn handler<'a>(&'a self, index: usize, installed: &'a Handler) -> Handler {
        let installed = self.patches.iter().fold(installed, |handler, patch| match patch {
            Patch::Handler(at, other) if *at == index => other,
            _ => handler,
        });
        let is_shorter = |limit: &Duration| installed.facts().is_some_and(|facts| *limit < installed.time_limit(facts));
        let timeout = self.time_limit.filter(is_shorter).map(|limit| limit.as_secs_f64()).or(installed.timeout);
        Handler { timeout, ..installed.clone() }
    }
}

impl Target {
    /// What a hook does with events about which nothing is expected.
    pub(crate) fn send(
        &self,
        engine: &Engine,
        keys: CaseKeys,
        events: Events,
        tweak: Tweak,
    ) -> Result<RunResult, Box<Finding>> {
        let keys = CaseKeys { offline: self.file.defaults.offline, ..keys };
        let case = Case::made_up(keys, Expectation::MustStayQuiet, &self.file);
        Ok(self.seen(engine, &Plan { case: Arc::new(case), events: Some(events), tweak })?.result)
    }

    /// Runs `control` again. The error is a failure of mustfire's own.
    pub(crate) fn retry(&self, engine: &Engine, control: &Control, tweak: Tweak) -> Result<Retried, Box<Finding>> {
        let plan = control.plan.as_ref().map_err(|mistake| Box::new(mistake.clone().into()))?;
        let plan = Plan { case: plan.case.clone(), events: plan.events.clone(), tweak };
        let seen = self.seen(engine, &plan)?;
        Ok(Retried {
            failure: shortfall(&plan, &seen),
            took: seen.result.finished.map(|run| run.took).unwrap_or_default(),
        })
    }

    /// `draft` as a control of this kind, with what the instrument's other controls of that kind have to say.
    pub(crate) fn expecting(&self, expectation: Expectation, mut draft: Draft) -> Draft {
        let model =
            self.controls().into_iter().find(|control| control.expectation == expectation).and_then(Control::as_draft);
        let keys = model.map(|model| model.keys).unwrap_or_default();
        // The text that a firing says is its own, unless that is the only way to know one.
        let needs_says =
            keys["says"].is_object() || matches!(&self.kind, Kind::Command(command) if command.needs_says());
        for key in ["effect", "tolerates", "says"] {
            let given =
                if draft.expectation == expectation && !draft.keys[key].is_null() { &draft.keys } else { &keys };
            draft.keys[key] = if key != "says" || needs_says { given[key].clone() } else { Value::Null };
        }
        if let Some(event) = draft.keys.get_mut("event") {
            secrets::refer_by_name(event, self.live_env());
        }
        Draft { expectation, ..draft }
    }

    fn seen(&self, engine: &Engine, plan: &Plan) -> Result<Observation, Box<Finding>> {
        let wishes = self.wishes(plan).map_err(|mistake| Box::new(mistake.into()))?;
        let attempt = Attempt { engine, target: self, plan, needs: &self.needs, wishes: &wishes };
        attempt.observe().map_err(|obstacle| Box::new(obstacle.into()))
    }

    pub(super) fn wishes(&self, plan: &Plan) -> Result<Wishes, crate::error::Malformed> {
        Ok(Wishes { live_env: self.live_env().clone(), ..plan.case.wishes()? })
    }
}

impl Control {
    /// Its case as it is written, with only this control's event.
    pub(crate) fn as_draft(&self) -> Option<Draft> {
        let plan = self.plan.as_ref().ok()?;
        let mut keys = plan.case.own_keys();
        keys.shift_remove("events");
        keys.extend(plan.events.as_ref().map(|events| ("event".into(), events.event.to_value())));
        Some(Draft {
            expectation: self.expectation,
            name: self.name.clone(),
            keys: keys.into(),
            layers: Some(plan.case.folder.clone()),
        })
    }

    /// All the text that it gives the instrument.
    pub(crate) fn input(&self) -> String {
        let Ok(plan) = &self.plan else { return String::new() };
        let event = plan.events.as_ref().map(|events| format!("{} {}", events.event.gist(), events.event.to_value()));
        let files = plan.case.wishes().map(|wishes| wishes.scene.files).unwrap_or_default();
        let planted =
            files.into_iter().filter_map(|file| if let Content::Text(text) = file.content { Some(text) } else { None });
        event.into_iter().chain(plan.case.keys.stdin.clone()).chain(planted).collect::<Vec<_>>().join("\n")
    }
}
