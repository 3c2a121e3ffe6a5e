//! One instrument, ready to be proven, with its controls.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::Variation;
use super::judge::Judged;
#[cfg(feature = "cli")]
use super::kinds::CommandInstrument;
use super::kinds::{self, GitHookInstrument, HookInstrument, Input, Kind, Policy};
use crate::agents::{Agent, Event};
use crate::config::fixture::{self, Case, Expectation, InstrumentFile, Stray, rows};
use crate::config::project::Project;
use crate::monitors::checks::Check;
use crate::report::{Effect, Environment};
use crate::run::{Context, Events, InstalledClient, Sources};
use crate::trace::Tracer;
use crate::util::error::Malformed;
use crate::util::files;
use crate::world::scene::Content;
use crate::world::{Needs, WorldSpec};

pub(crate) struct Target {
    pub name: String,
    /// Where one instrument is for several agents, each has a target of its own. This is its agent's key.
    pub variant: Option<&'static str>,
    pub file: Arc<InstrumentFile>,
    pub(super) kind: Arc<dyn Kind>,
    pub needs: Needs,
    /// Its own code.
    pub(super) scripts: Vec<PathBuf>,
    pub(super) contents: OnceLock<Contents>,
    /// What its must-fire controls record: a path, and the text that marks a record there.
    pub(super) records: OnceLock<Vec<(String, String)>>,
    pub(super) tracer: OnceLock<Option<Arc<Tracer>>>,
    pub(super) left_out: OnceLock<Vec<PathBuf>>,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub controls: Vec<Arc<Control>>,
    pub strays: Vec<Stray>,
    /// Only the case of one test is loaded.
    pub(super) is_partial: bool,
}

pub(crate) struct Control {
    /// Such as `must-fire::stale-draft`.
    pub name: String,
    /// For an entry of `events`, whose name is only a number: what it sends.
    pub(super) gist: Option<String>,
    pub expectation: Expectation,
    pub(super) plan: Result<Plan, Malformed>,
    pub(super) judged: OnceLock<Judged>,
}

impl Control {
    /// All the text that it gives the instrument.
    pub(crate) fn input(&self) -> String {
        let Ok(plan) = &self.plan else { return String::new() };
        let event = plan.events().map(|events| format!("{} {}", events.event.gist(), events.event.to_value()));
        event.into_iter().chain(plan.texts()).collect::<Vec<_>>().join("\n")
    }

    /// What it sends to a hook.
    pub(crate) fn event(&self) -> Option<&Event> {
        Some(&self.plan.as_ref().ok()?.events()?.event)
    }

    /// What should be observed.
    pub(crate) fn expected(&self) -> Effect {
        self.expectation.effect(self.plan.as_ref().map_or(Effect::Block, Plan::effect))
    }

    pub(crate) fn case(&self) -> Result<&Case, Malformed> {
        self.plan.as_ref().map(|plan| &*plan.case).map_err(Clone::clone)
    }
}

pub(super) struct Plan {
    pub case: Arc<Case>,
    pub input: Arc<dyn Input>,
    pub variation: Variation,
}

impl Plan {
    /// What a hook is sent.
    pub(super) fn events(&self) -> Option<&Events> {
        self.input.events()
    }

    /// Its `stdin`, `message` or `push`, and the text of each file that it plants.
    pub(super) fn texts(&self) -> Vec<String> {
        let files = self.case.spec().map(|spec| spec.scene.files).unwrap_or_default();
        let planted =
            files.into_iter().filter_map(|file| if let Content::Text(text) = file.content { Some(text) } else { None });
        let keys = &self.case.keys;
        [&keys.stdin, &keys.message, &keys.push].into_iter().flatten().cloned().chain(planted).collect()
    }

    /// What firing means here.
    pub(super) fn effect(&self) -> Effect {
        let is_gate = self.events().is_none_or(|events| events.event.kind().refusable);
        self.case.keys.effect.unwrap_or(if is_gate { Effect::Block } else { Effect::Advise })
    }
}

impl Target {
    /// One for each agent of the instrument in `folder`.
    pub(super) fn load(folder: &Path, context: &Context, sources: &mut Sources) -> Result<Vec<Self>, Malformed> {
        let file = Arc::new(InstrumentFile::load(folder)?);
        let agents = file.agents(&context.project)?;
        let load = |agent: &&'static dyn Agent| {
            let target = Self::load_for(*agent, file.clone(), context, sources)?;
            Ok(Self { variant: (agents.len() > 1).then(|| agent.key()), ..target })
        };
        agents.iter().map(load).collect()
    }

    fn load_for(
        agent: &'static dyn Agent,
        file: Arc<InstrumentFile>,
        context: &Context,
        sources: &mut Sources,
    ) -> Result<Self, Malformed> {
        let home = &context.project;
        let source = sources.get(agent, home, &file.keys, &file.yaml)?;
        if let Some(path) =
            file.keys.subject.iter().find(|path| !files::written(path, &source.project, &home.home).exists())
        {
            return Err(file.yaml.mistake("subject", format!("`subject` names {path}, which does not exist")));
        }
        let mut needs = source.needs(home);
        needs.keep.extend(file.keys.keep.iter().map(|path| files::written(path, &source.project, &home.home)));
        needs.keep.extend(context.real_client(agent).map(InstalledClient::installation));
        let kind = kinds::load(&file, source, &mut needs, context)?;
        Ok(Self::new(file, kind, needs))
    }

    pub(super) fn new(file: Arc<InstrumentFile>, kind: Arc<dyn Kind>, needs: Needs) -> Self {
        let (name, scripts) = (files::name(&file.folder).into(), kind.own_scripts(&needs));
        Self {
            name,
            variant: None,
            file,
            kind,
            needs,
            scripts,
            contents: OnceLock::new(),
            records: OnceLock::new(),
            tracer: OnceLock::new(),
            left_out: OnceLock::new(),
        }
    }

    /// The last part of a test's name, with its agent where the instrument has several.
    pub(crate) fn for_its_agent(&self, name: &str) -> String {
        self.variant.map_or_else(|| name.into(), |agent| format!("{name}::{agent}"))
    }

    /// For what can only be done with a hook.
    pub(crate) fn hook(&self) -> Option<&HookInstrument> {
        (&*self.kind as &dyn Any).downcast_ref()
    }

    /// The settings that a hook or a policy comes from.
    #[cfg(feature = "cli")]
    pub(crate) fn source(&self) -> Option<&Arc<crate::run::Source>> {
        self.hook().map(|hook| &hook.source).or_else(|| self.policy().map(Policy::source))
    }

    pub(crate) fn git_hook(&self) -> Option<&GitHookInstrument> {
        (&*self.kind as &dyn Any).downcast_ref()
    }

    pub(crate) fn policy(&self) -> Option<&Policy> {
        (&*self.kind as &dyn Any).downcast_ref()
    }

    #[cfg(feature = "cli")]
    pub(crate) fn command(&self) -> Option<&CommandInstrument> {
        (&*self.kind as &dyn Any).downcast_ref()
    }

    pub(crate) fn is_a_program(&self) -> bool {
        self.kind.is_a_program()
    }

    pub(crate) fn contents(&self) -> &Contents {
        self.contents.get_or_init(|| {
            let mut strays = Vec::new();
            let cases = fixture::cases(&self.file.folder, &mut strays);
            let of_folders =
                cases.par_iter().with_min_len(64).flat_map_iter(|(kind, folder)| self.load_case(*kind, folder));
            let of_rows = (0..self.file.rows.len()).into_par_iter().with_min_len(64);
            let mut controls: Vec<_> = of_rows.flat_map_iter(|index| self.load_row(index)).chain(of_folders).collect();
            controls.sort_by_key(|control| control.expectation as u8);
            Contents { controls, strays, is_partial: false }
        })
    }

    pub(super) fn spec(&self, plan: &Plan) -> Result<WorldSpec, Malformed> {
        Ok(WorldSpec { live_env: self.live_env().clone(), ..plan.case.spec()? })
    }

    /// The name of the built-in check or the ledger that it has controls for, if any.
    pub(crate) fn shipped<'a>(&'a self, project: &Project) -> Option<&'a str> {
        let name = self.file.keys.builtin.as_deref();
        name.filter(|name| Check::named(name).is_some() || project.config.ledgers.contains_key(*name))
    }

    pub(crate) fn reads_live_data(&self) -> bool {
        self.kind.live().is_some()
    }

    pub(crate) fn controls(&self) -> Vec<&Control> {
        self.contents().controls.iter().map(|control| &**control).collect()
    }

    #[cfg(feature = "cli")]
    pub(crate) fn has_controls(&self) -> bool {
        !self.contents().controls.is_empty()
    }

    pub(crate) fn cases(&self) -> impl Iterator<Item = &Case> {
        self.contents().controls.iter().filter_map(|control| control.case().ok())
    }

    /// What its must-fire controls expect.
    pub(crate) fn firing_effects(&self) -> BTreeSet<Effect> {
        let firing = self.contents().controls.iter().filter(|control| control.expectation == Expectation::MustFire);
        firing.filter_map(|control| control.plan.as_ref().ok()).map(Plan::effect).collect()
    }

    /// Whether every quiet control in which it ran sets up more than an event.
    #[cfg(feature = "cli")]
    pub(crate) fn is_quiet_only_with_state(&self, context: &Context) -> bool {
        let ran =
            |control: &&Control| control.expectation == Expectation::MustStayQuiet && self.judge(context, control).ran;
        self.controls().into_iter().filter(ran).all(|control| control.case().is_ok_and(Case::has_state))
    }

    /// Loads only the case of the control `name`, if there is one.
    pub(super) fn focus_on(&self, name: &str) {
        let name = name.rsplit_once("::").filter(|_| self.variant.is_some()).map_or(name, |(name, _)| name);
        let Some((kind, case)) = name.split_once("::") else { return };
        let Some(kind) = Expectation::ALL.into_iter().find(|own| own.folder() == kind) else { return };
        let folder = self.file.folder.join(kind.folder()).join(case.split("::").next().unwrap_or_default());
        let controls = match self.file.rows.iter().position(|row| row.expectation == kind && row.name == case) {
            Some(index) => self.load_row(index),
            None if folder.is_dir() => self.load_case(kind, &folder),
            None => return,
        };
        let _ = self.contents.set(Contents { controls, strays: Vec::new(), is_partial: true });
    }

    /// Its must-fire controls, or at least those that record.
    pub(super) fn recording_controls(&self) -> Vec<Arc<Control>> {
        let (contents, kind) = (self.contents(), Expectation::MustFire);
        if !contents.is_partial {
            return contents.controls.iter().filter(|control| control.expectation == kind).cloned().collect();
        }
        // One test among thousands must stay quick, and a recorder shows in its first cases.
        let folders = files::list(&self.file.folder.join(kind.folder())).unwrap_or_default();
        let of_folders = || folders.iter().flat_map(|folder| self.load_case(kind, folder));
        let rows = || (0..self.file.rows.len()).filter(|index| self.file.rows[*index].expectation == kind);
        let of_rows = || rows().flat_map(|index| self.load_row(index));
        let records = |control: Arc<Control>| control.case().is_ok_and(|case| case.keys.effect == Some(Effect::Record));
        match of_rows().take(16).chain(of_folders().take(16)).any(records) {
            true => of_rows().chain(of_folders()).collect(),
            false => Vec::new(),
        }
    }

    /// The control that `draft` would be.
    #[cfg(feature = "cli")]
    pub(crate) fn drafted(&self, draft: &fixture::Draft) -> Result<Arc<Control>, Malformed> {
        let case = Case::drafted(draft, &self.file);
        let control = self.controls_of(draft.expectation, "proposed", case).swap_remove(0);
        control.case()?;
        Ok(control)
    }

    fn load_case(&self, expectation: Expectation, folder: &Path) -> Vec<Arc<Control>> {
        self.controls_of(expectation, &files::name(folder), Case::load(folder, expectation, &self.file))
    }

    fn load_row(&self, index: usize) -> Vec<Arc<Control>> {
        let row = &self.file.rows[index];
        self.controls_of(row.expectation, &row.name, Case::of_row(index, &self.file))
    }

    pub(super) fn controls_of(
        &self,
        expectation: Expectation,
        name: &str,
        case: Result<Case, Malformed>,
    ) -> Vec<Arc<Control>> {
        let name = format!("{}::{name}", expectation.folder());
        let control = |name: String, gist, plan| {
            Arc::new(Control { name: self.for_its_agent(&name), gist, expectation, plan, judged: OnceLock::new() })
        };
        let (plans, case) = match case.map(Arc::new).and_then(|case| Ok((self.plans(&case)?, case))) {
            Ok(loaded) => loaded,
            Err(mistake) => return vec![control(name, None, Err(mistake))],
        };
        let Some(events) = &case.keys.events else {
            return plans.into_iter().map(|plan| control(name.clone(), None, plan)).collect();
        };
        let numbered = plans.into_iter().zip(events).zip(1..);
        numbered
            .map(|((plan, event), number)| {
                control(format!("{name}::{number}"), Some(rows::name_of_an_event(event)), plan)
            })
            .collect()
    }

    fn plans(&self, case: &Arc<Case>) -> Result<Vec<Result<Plan, Malformed>>, Malformed> {
        let keys = &case.keys;
        let plan = |input| {
            let plan = Plan { case: case.clone(), input, variation: Variation::default() };
            match case.expectation == Expectation::MustStayQuiet
                && keys.tolerates.iter().flatten().any(|effect| *effect == plan.effect())
            {
                true => Err(case.mistake(
                    "tolerates",
                    format!("a case that tolerates `{}`, the very effect, could never fail", plan.effect()),
                )),
                false => Ok(plan),
            }
        };
        Ok(self.kind.clone().inputs(case)?.into_iter().map(|input| plan(input?)).collect())
    }

    /// The variables that it has in real use.
    pub(crate) fn live_env(&self) -> &BTreeMap<String, String> {
        self.kind.live_env().unwrap_or(&self.file.defaults.env)
    }

    pub(crate) fn environment(&self, context: &Context) -> Environment {
        self.kind.environment(context, &self.needs)
    }
}
