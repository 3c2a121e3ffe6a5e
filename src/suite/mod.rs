//! Finds the controls, runs them and writes the cards. Both front ends call this.

#[cfg(feature = "cli")]
mod adopt;
mod code;
pub(crate) mod corpus;
mod coverage;
mod exemptions;
mod explain;
#[cfg(feature = "cli")]
mod first;
#[cfg(feature = "cli")]
mod footprint;
mod judge;
mod kinds;
mod left_out;
pub(crate) mod live;
#[cfg(feature = "cli")]
mod mirror;
mod neighbours;
mod observation;
pub(crate) mod parity;
#[cfg(feature = "cli")]
mod prove;
mod records;
#[cfg(feature = "cli")]
mod retry;
#[cfg(feature = "cli")]
mod save;
#[cfg(feature = "cli")]
mod self_test;
mod target;
mod uncovered;
mod variation;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

#[cfg(feature = "cli")]
pub(crate) use adopt::{Adopter, NEEDS_THE_SECRET, NewControl};
#[cfg(feature = "cli")]
pub(crate) use code::Code;
use coverage::Coverage;
pub(crate) use exemptions::exempted;
#[cfg(feature = "cli")]
pub(crate) use footprint::Footprint;
use indexmap::IndexSet;
#[cfg(feature = "cli")]
pub(crate) use judge::Miss;
#[cfg(feature = "cli")]
pub(crate) use kinds::HookInstrument;
pub(crate) use target::{Control, Target};
#[cfg(feature = "cli")]
pub(crate) use uncovered::{UNCOVERED_RULE, git_hook_name};
pub(crate) use variation::{Patch, Variation};

use crate::agents::{self, Settings};
use crate::config::fixture::{self, InstrumentFile};
use crate::report::secrets::Secrets;
use crate::report::{Card, Environment, Exemption, Finding, RULE, Registration};
use crate::run::{Context, Source, Sources};
use crate::util::{files, text};

/// The name of the card for the hooks taken together.
pub(crate) const STACK: &str = "stack";

pub(crate) struct Suite {
    pub context: Context,
    pub targets: Vec<Arc<Target>>,
    /// What fails before anything is run.
    pub faults: Vec<Fault>,
    pub exempt: Vec<Exemption>,
    pub advice: Vec<Finding>,
    pub secrets: Secrets,
    /// The instruments that were written since it was loaded, by what they say.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    adopted: Mutex<HashMap<String, Arc<Target>>>,
}

pub(crate) struct Fault {
    /// The card that it is shown as. Without one it concerns the whole run.
    pub card: Option<String>,
    pub test: String,
    pub finding: Finding,
    /// Those of a hook that has no instrument, or a malformed one.
    registrations: Vec<Registration>,
    /// Where the first is registered.
    source: Option<Arc<Source>>,
}

impl Suite {
    /// With `focus`, the full name of one test, only what that test needs is loaded.
    pub(crate) fn load(context: Context, focus: Option<&str>) -> Self {
        let mut suite = Self {
            context,
            targets: Vec::new(),
            faults: Vec::new(),
            exempt: Vec::new(),
            advice: Vec::new(),
            secrets: Secrets::default(),
            adopted: Mutex::default(),
        };
        let fixtures = suite.context.project.fixtures.clone();
        let mut sources = Sources::default();
        // These come first, since a hook without a script is named by its command.
        let (root, home) = (suite.context.project.root.clone(), suite.context.project.home.clone());
        for agent in agents::ALL {
            let usual = agent.settings_files(&root, &home).into_iter().map(|(_, path)| path);
            let unread = agent.folders().never_read.iter().map(|name| root.join(name));
            for settings in usual.chain(unread).filter_map(|path| agent.load_file(&path)) {
                suite.add_secrets_in(&settings);
            }
        }
        let focus = focus.and_then(|test| test.split_once("::"));
        match focus.filter(|(name, rest)| !rest.starts_with(RULE) && fixture::is_instrument(&fixtures.join(name))) {
            Some((name, control)) => {
                suite.add_instrument(&fixtures.join(name), &mut sources);
                for target in &suite.targets {
                    target.focus_on(control);
                }
            }
            None => suite.load_all(&fixtures, &mut sources),
        }
        for source in sources.all() {
            suite.add_secrets_of(source);
        }
        suite
    }

    pub(crate) fn add_secrets_of(&mut self, source: &Source) {
        for (_, settings) in &source.stack.files {
            self.add_secrets_in(settings);
        }
        self.secrets.add_scripts(source.paths.iter().flatten().cloned());
    }

    fn add_secrets_in(&mut self, settings: &Settings) {
        self.secrets.add(settings.private_values());
        self.secrets.add_random_runs(&settings.text);
        for handler in &settings.handlers {
            self.secrets.recognise_those_in(&handler.text());
        }
    }

    fn load_all(&mut self, fixtures: &Path, sources: &mut Sources) {
        let mut strays = Vec::new();
        let folders = fixture::instruments(fixtures, &mut strays);
        let claimed: Vec<_> = folders
            .iter()
            .filter(|folder| !self.add_instrument(folder, sources))
            .filter_map(|folder| Some((files::name(folder).into_owned(), InstrumentFile::claimed_hook(folder)?)))
            .collect();
        for stray in strays {
            self.add_fault(Some(&stray.name), "leftover", stray.finding);
        }
        self.add_unused_instruments();
        if let Err(mistake) = self.add_uncovered(sources, &claimed) {
            self.add_fault(None, "malformed", mistake.into());
        }
        if folders.is_empty() {
            let message = format!("there is no instrument in {}, so nothing is proven", fixtures.display());
            let fix = "Add a folder there with an instrument.yaml, a must-fire/ case and a must-stay-quiet/ case.";
            self.add_fault(None, "no-instruments", Finding::blocking("no-instruments", message, fix).in_file(fixtures));
        }
    }

    /// Whether it was well formed.
    fn add_instrument(&mut self, folder: &Path, sources: &mut Sources) -> bool {
        let loaded = Target::load(folder, &self.context, sources);
        loaded
            .map(|targets| self.targets.extend(targets.into_iter().map(Arc::new)))
            .map_err(|mistake| self.add_fault(Some(&files::name(folder)), RULE, mistake.into()))
            .is_ok()
    }

    fn add_fault(&mut self, card: Option<&str>, what: &str, finding: Finding) {
        let test = format!("{}::{what}", card.unwrap_or("mustfire"));
        self.faults.push(Fault {
            card: card.map(String::from),
            finding: self.context.finish(finding, &test),
            test,
            registrations: Vec::new(),
            source: None,
        });
    }

    fn add_unused_instruments(&mut self) {
        for instrument in self.context.instruments.clone() {
            let name = instrument.name();
            let is_used = self.targets.iter().any(|target| target.file.keys.builtin.as_deref() == Some(name));
            if !is_used
                && !self.faults.iter().any(|fault| fault.card.as_deref() == Some(name))
                && !self.targets.iter().any(|target| target.name == name)
            {
                let folder = self.context.project.fixtures.join(name);
                let fix = format!(
                    "Add {}/instrument.yaml with `builtin: {name}`, and cases beside it.",
                    self.context.project.show(&folder)
                );
                let finding =
                    Finding::blocking("missing-must-fire", format!("`{name}` is registered and has no controls"), fix);
                self.add_fault(Some(name), RULE, finding.in_file(folder));
            }
        }
    }

    /// Runs what has not run yet of `controls`.
    pub(crate) fn run(&self, controls: &[(&Target, &Control)]) {
        let due: Vec<_> = controls.iter().filter(|(_, control)| control.judged.get().is_none()).collect();
        self.context.map_shown("running controls", &due, |(target, control)| target.judge(&self.context, control));
    }

    /// Runs `controls` again among all the other hooks. What changes is a fault of the stack, not of the instrument.
    pub(crate) fn stack_card(&self, controls: &[(&Target, &Control)]) -> Card {
        let tried = self.context.map_shown("running controls among neighbours", controls, |(target, control)| {
            let (findings, runs) =
                target.among_neighbours(&self.context, control).unwrap_or_else(|obstacle| (vec![obstacle.into()], 0));
            let test = format!("{}::{}", target.name, control.name);
            (findings.into_iter().map(|finding| self.context.finish(finding, &test)).collect::<Vec<_>>(), runs)
        });
        let runs = text::count(tried.iter().map(|(_, runs)| runs).sum(), "run");
        let clients = controls.iter().filter_map(|(target, _)| Some(target.hook()?.source.stack.agent.simulated()));
        let client = Vec::from_iter(IndexSet::<_>::from_iter(clients)).join(" and ");
        let client = if client.is_empty() { agents::DEFAULT.simulated() } else { client };
        let environment = Environment::among_all_hooks(self.context.worlds.sandbox.reached(), client);
        let card = Card::new(STACK, environment, tried.into_iter().flat_map(|(findings, _)| findings).collect());
        Card { notes: vec![format!("{runs} with the whole stack or a part of it")], ..card }
    }

    /// The findings of the `control-rule` test that no other test has. It runs all the controls.
    pub(crate) fn rule_findings(&self, target: &Target) -> (Vec<Finding>, Vec<String>) {
        let controls = target.controls();
        self.run(&controls.iter().map(|control| (target, *control)).collect::<Vec<_>>());
        let outcomes = controls
            .iter()
            .filter_map(|control| Some((control.plan.as_ref().ok()?, target.judge(&self.context, control))));
        let coverage = Coverage {
            target,
            project: &self.context.project,
            outcomes: outcomes.filter(|(plan, _)| plan.case.keys.known_gap.is_none()).collect(),
            malformed: controls
                .iter()
                .filter(|control| control.plan.is_err())
                .map(|control| control.expectation)
                .collect(),
            siblings: &self.targets,
        };
        let test = format!("{}::{}", target.name, target.for_its_agent(RULE));
        (coverage.findings().into_iter().map(|finding| self.context.finish(finding, &test)).collect(), coverage.notes())
    }

    /// The card for `controls`. Unless they are all of the target's, one of them must have failed.
    pub(crate) fn card(&self, target: &Target, controls: &[&Control]) -> Card {
        let contents = target.contents();
        let (of_the_rule, mut notes) = match controls.len() == contents.controls.len() {
            true => self.rule_findings(target),
            false => (
                Vec::new(),
                vec![format!(
                    "showing {} of {} controls; the others were not run",
                    controls.len(),
                    contents.controls.len()
                )],
            ),
        };
        let judged: Vec<_> = controls.iter().map(|control| target.judge(&self.context, control)).collect();
        let strays = contents.strays.iter().map(|stray| self.stray(target, stray));
        let mut findings: Vec<Finding> = Vec::new();
        for finding in judged.iter().flat_map(|judged| judged.findings.clone()).chain(strays).chain(of_the_rule) {
            let same = |other: &Finding| {
                (&other.code, &other.message, &other.file, other.line)
                    == (&finding.code, &finding.message, &finding.file, finding.line)
            };
            if finding.evidence.is_some() || !findings.iter().any(same) {
                findings.push(finding);
            }
        }
        let mut card = Card::new(&target.name, target.environment(&self.context), findings);
        card.controls = judged.iter().map(|judged| judged.result.clone()).collect();
        card.covers.clone_from(&target.file.keys.covers);
        card.blind_spots.clone_from(&target.file.keys.blind_spots);
        target.kind.describe(&mut card, &self.context.project);
        let gaps = card
            .controls
            .iter()
            .filter(|control| control.passed)
            .filter_map(|control| Some((&control.name, control.known_gap.as_ref()?)));
        card.blind_spots.extend(gaps.map(|(name, why)| format!("{why} (known gap, {name})")).collect::<Vec<_>>());
        card.notes.append(&mut notes);
        target.variant.into_iter().fold(card, Card::of_agent)
    }

    pub(crate) fn stray(&self, target: &Target, stray: &fixture::Stray) -> Finding {
        self.context.finish(stray.finding.clone(), &format!("{}::{}", target.name, target.for_its_agent(&stray.name)))
    }
}
