//! Runs an instrument on what is not one of its controls as written: another input, or changed code.

use std::collections::BTreeSet;
use std::path::{Component, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::hook::Events;
use super::judge::{observed, shortfall};
use super::observation::Observation;
use super::target::{Control, Kind, Plan, Target};
use crate::claude::event::Event;
use crate::claude::handler::Handler;
use crate::confine::process::Finished;
use crate::engine::Engine;
use crate::engine::place_in;
use crate::files;
use crate::fixture::{Case, CaseKeys, Draft, Expectation};
use crate::report::{Effect, Finding};
use crate::world::scene::{Content, Layer, Planted};
use crate::world::{Wishes, template};

/// How one run differs from the instrument as it is installed.
#[derive(Clone, Default)]
pub(crate) struct Tweak {
    /// It is stopped after this long, where its own limit is longer.
    pub time_limit: Option<Duration>,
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
        self.patches.iter().filter_map(|patch| {
            let Patch::File(path, text) = patch else { return None };
            let names: PathBuf = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
            let (path, content) = (template::escape(&files::slashed(&names)), Content::Text(template::escape(text)));
            Some(Planted { layer: Layer::Root, path, content, executable: false })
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
        Ok(self.sight(self.seen(engine, &plan)?))
    }

    /// Runs `control` again. The error is a failure of mustfire's own.
    pub(crate) fn retry(&self, engine: &Engine, control: &Control, tweak: Tweak) -> Result<Retried, Box<Finding>> {
        let plan = control.plan.as_ref().map_err(|mistake| Box::new(mistake.clone().into()))?;
        let plan = Plan { case: plan.case.clone(), events: plan.events.clone(), tweak };
        let seen = self.seen(engine, &plan)?;
        Ok(Retried { failure: shortfall(&plan, &seen), took: seen.run.map(|run| run.took).unwrap_or_default() })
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
        Draft { expectation, ..draft }
    }

    fn seen(&self, engine: &Engine, plan: &Plan) -> Result<Observation, Box<Finding>> {
        let seen = self.wishes(plan).map_err(Into::into).and_then(|wishes| self.observe_fairly(engine, plan, &wishes));
        seen.map_err(|obstacle| Box::new(obstacle.into()))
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
        event.into_iter().chain(plan.case.keys.stdin.clone()).chain(planted).collect()
    }
}
