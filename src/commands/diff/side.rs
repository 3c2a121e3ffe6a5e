//! The guardrails that one side of a comparison can run.

use std::sync::Arc;

use crate::agents::{Agent, Handler, Scope};
use crate::run::Source;
use crate::suite::{Control, Footprint, Suite, Target, exempted};

pub(super) struct Side<'a> {
    pub suite: &'a Suite,
    /// One for each agent.
    pub sources: Vec<Arc<Source>>,
    pub units: Vec<Unit>,
}

/// A hook with all the registrations of its script, or an instrument of another kind.
pub(super) struct Unit {
    /// Its script and its settings file, or the instrument's name.
    pub key: (String, String),
    pub runner: Arc<Target>,
    pub instruments: Vec<Arc<Target>>,
    pub footprints: Vec<Footprint>,
    pub is_exempt: bool,
    /// Where it is registered or defined, as a report shows that.
    pub place: (String, usize),
}

impl<'a> Side<'a> {
    pub(super) fn of(suite: &'a Suite, sources: Vec<Source>) -> Self {
        let (project, sources) = (&suite.context.project, Vec::from_iter(sources.into_iter().map(Arc::new)));
        let mut side = Self { suite, sources: sources.clone(), units: Vec::new() };
        for target in &suite.targets {
            match target.hook() {
                Some(hook) => hook.chosen.iter().for_each(|index| side.add_hook(&hook.source, *index, Some(target))),
                None => side.units.push(Unit {
                    key: (target.for_its_agent(&target.name), String::new()),
                    runner: target.clone(),
                    instruments: vec![target.clone()],
                    footprints: Vec::new(),
                    is_exempt: false,
                    place: (project.show(&target.file.yaml.path), 1),
                }),
            }
        }
        for source in &sources {
            for index in source.registered() {
                side.add_hook(source, index, None);
            }
        }
        for unit in &mut side.units {
            let targets = [&unit.runner].into_iter().chain(&unit.instruments);
            unit.footprints = targets.map(|target| target.footprint(project)).collect();
        }
        side
    }

    fn add_hook(&mut self, source: &Arc<Source>, index: usize, instrument: Option<&Arc<Target>>) {
        let (project, handlers) = (&self.suite.context.project, &source.stack.handlers);
        let key_of = |index: usize| {
            let handler = &handlers[index];
            (
                handler.agent.marked(&handler.label_among(&source.paths[index], &source.project, &project.home)),
                project.show(&handler.file),
            )
        };
        let (key, handler) = (key_of(index), &handlers[index]);
        if let Some(known) = self.units.iter_mut().find(|unit| unit.key == key) {
            known.instruments.extend(instrument.cloned());
            known.instruments.dedup_by(|a, b| a.name == b.name);
            return;
        }
        let chosen: Vec<_> = source.registered().filter(|other| key_of(*other) == key).collect();
        let name = instrument.map(|target| target.name.clone());
        let name =
            name.or_else(|| handler.short_name(&source.project, &project.home)).unwrap_or_else(|| handler.text());
        let mut runner = Target::of_hook(&source.stack.agent.marked(&name), source.clone(), chosen, project);
        if let Some(instrument) = instrument {
            runner.needs = instrument.needs.clone();
        }
        self.units.push(Unit {
            place: (key.1.clone(), handler.line()),
            key,
            runner: Arc::new(runner),
            instruments: instrument.into_iter().cloned().collect(),
            footprints: Vec::new(),
            is_exempt: project.config.exempt.keys().any(|name| exempted(name, source, project).contains(&index)),
        });
    }

    /// All of its hooks together, for the agent of `unit`.
    pub(super) fn whole(&self, unit: &Unit) -> Target {
        let source = self.sources.iter().find(|own| Some(own.stack.agent) == unit.agent()).unwrap_or(&self.sources[0]);
        let always = source.registered().filter(|index| source.stack.handlers[*index].within.is_none());
        Target::of_hook("", source.clone(), always.collect(), &self.suite.context.project)
    }
}

impl Unit {
    pub(super) fn agent(&self) -> Option<&'static dyn Agent> {
        self.runner.source().map(|source| source.stack.agent)
    }

    pub(super) fn controls(&self) -> impl Iterator<Item = &Arc<Control>> {
        self.instruments.iter().flat_map(|target| &target.contents().controls)
    }

    fn handlers(&self) -> impl Iterator<Item = &Handler> {
        self.runner.hook().into_iter().flat_map(|hook| hook.handlers())
    }
}

/// The same guardrail on both sides, or on one only.
pub(super) type Pair<'u> = (Option<&'u Unit>, Option<&'u Unit>);

/// One whose script was renamed, or whose inline command was edited, is known by its name or else by its registrations.
pub(super) fn paired<'u>(before: &'u [Unit], after: &'u [Unit]) -> Vec<Pair<'u>> {
    let events = |unit: &'u Unit| Vec::from_iter(unit.handlers().map(|handler| (&handler.event, &handler.matcher)));
    let tests: [&dyn Fn(&'u Unit, &'u Unit) -> bool; 3] =
        [&|old, new| old.key == new.key, &|old, new| old.runner.name == new.runner.name, &|old, new| {
            old.runner.hook().is_some() && events(old) == events(new)
        }];
    let mut pairs: Vec<Pair> = before.iter().map(|old| (Some(old), None)).collect();
    let mut left: Vec<_> = after.iter().collect();
    for is_the_same in tests {
        for (old, new) in
            pairs.iter_mut().filter_map(|(old, new)| Some(((*old)?, new))).filter(|(_, new)| new.is_none())
        {
            let is_it = |own: &&'u Unit| {
                is_the_same(old, own)
                    && old.agent() == own.agent()
                    && old.runner.hook().is_some() == own.runner.hook().is_some()
            };
            *new = left.iter().position(is_it).map(|at| left.remove(at));
        }
    }
    pairs.extend(left.into_iter().map(|new| (None, Some(new))));
    pairs
}

/// The settings that every clone has.
pub(super) fn shared_settings(suite: &Suite) -> Vec<Source> {
    Source::of_project(&suite.context.project, &[Scope::Project]).into()
}
