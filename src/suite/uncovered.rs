//! The guardrails that have neither controls nor an exemption, and the exemptions that excuse none.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Suite, exempted};
use crate::agents::{self, Handler, PermissionRule, Review, Scope, Surroundings};
use crate::config::fixture::InstrumentKeys;
use crate::config::project::Project;
use crate::git_hooks::{self, GitHook, TESTED};
use crate::report::{DecidedBy, Exemption, Finding, Registration, guardrail_id};
use crate::run::{self, Source, Sources};
use crate::util::error::Malformed;
use crate::util::files;

pub(crate) const UNCOVERED_RULE: &str = "uncovered-rule";
const NO_INSTRUMENT: &str = "it has no instrument, so nothing shows that it works";
const OR_EXEMPT: &str = "Or list it under `exempt` in mustfire.yaml, with a reason.";

/// A guardrail that is no agent's hook.
struct Other {
    is: DecidedBy,
    /// What else an exemption may call it.
    short_name: String,
    has_controls: bool,
    /// What fails for it without those. `None` until the project has one instrument of its sort.
    lack: Option<Finding>,
}

impl Other {
    fn is_named(&self, name: &str) -> bool {
        name == self.is.name || name == self.short_name
    }
}

/// What an exemption calls it. Its stage alone will do too.
pub(crate) fn git_hook_name(hook: &GitHook) -> String {
    let path = files::slashed(hook.path_in_tree());
    if hook.is_a_script() { path } else { format!("{} in {path}", hook.stage) }
}

/// The project's guardrails, beside its instruments.
struct Census<'a> {
    suite: &'a Suite,
    project: &'a Project,
    source: &'a Source,
    /// One for each handler.
    labels: Vec<String>,
    others: Vec<Other>,
}

impl Suite {
    /// `claimed` are instruments that are malformed, and their hooks. Those already fail for that.
    pub(super) fn add_uncovered(
        &mut self,
        sources: &mut Sources,
        claimed: &[(String, String)],
    ) -> Result<(), Malformed> {
        let project = self.context.project.clone();
        let mut all = Vec::new();
        for agent in agents::ALL {
            let source = sources.get(agent, &project, &InstrumentKeys::default(), &project.config_file)?;
            self.add_secrets_of(&source);
            all.extend(
                (agent == agents::DEFAULT || source.stack.is_in_use() && agent.is_used_in(&source.project))
                    .then_some(source),
            );
        }
        let mut censuses: Vec<_> = all.iter().map(|source| Census::of(self, &project, source)).collect();
        let mut uncovered = Vec::new();
        for (census, source) in censuses.iter().zip(&all).filter(|(census, _)| census.is_demanded()) {
            for (name, lack) in census.uncovered_hooks(claimed) {
                uncovered.push((census.registrations(&name), source.stack.agent.marked(&name), lack, source.clone()));
            }
        }
        let registrations = |hook: &str| Vec::from_iter(censuses.iter().flat_map(|own| own.registrations(hook)));
        let of_malformed: Vec<_> = claimed.iter().map(|(name, hook)| (name, registrations(hook))).collect();
        let others = censuses.iter().flat_map(Census::rules).chain(censuses[0].git_hooks()).collect();
        let census = Census { others, ..censuses.swap_remove(0) };
        let (exempt, advice) = census.exemptions(sources, &all);
        uncovered.extend(census.uncovered_others().map(|(name, lack)| (Vec::new(), name, lack, all[0].clone())));

        (self.exempt, self.advice) = (exempt, advice);
        for (name, registrations) in of_malformed {
            for fault in self.faults.iter_mut().filter(|fault| fault.card.as_ref() == Some(name)) {
                fault.registrations.extend(registrations.clone());
            }
        }
        for (registrations, name, finding, source) in uncovered {
            self.add_fault(Some(&name), "uncovered", finding);
            if let Some(fault) = self.faults.last_mut() {
                (fault.registrations, fault.source) = (registrations, Some(source));
            }
        }
        Ok(())
    }
}

impl<'a> Census<'a> {
    fn of(suite: &'a Suite, project: &'a Project, source: &'a Source) -> Self {
        let labels = source.stack.handlers.iter().zip(&source.paths);
        let labels = labels.map(|(handler, paths)| handler.label_among(paths, &source.project, &project.home));
        let labels = labels.map(|label| suite.secrets.mask_name(&label)).collect();
        Self { suite, project, source, labels, others: Vec::new() }
    }

    /// Another agent's hooks need controls only once one of them has some.
    fn is_demanded(&self) -> bool {
        let agent = self.source.stack.agent;
        let mut hooks = self.suite.targets.iter().filter_map(|target| target.hook());
        agent == agents::DEFAULT || hooks.any(|hook| hook.source.stack.agent == agent)
    }

    fn rules(&self) -> Vec<Other> {
        let (stack, targets) = (&self.source.stack, &self.suite.targets);
        let has_a_policy =
            targets.iter().filter_map(|target| target.policy()).any(|own| own.source().stack.agent == stack.agent);
        let claimed: Vec<_> = targets.iter().flat_map(|target| target.claimed_rules()).collect();
        let other = |rule: &PermissionRule| {
            let has_controls = claimed.iter().any(|own| own.is_same_as(rule));
            let lack = (has_a_policy && !has_controls).then(|| self.lack_of(rule));
            let is = run::rule_as_a_decider(stack.agent, rule, self.project);
            Other { is, short_name: rule.text.clone(), has_controls, lack }
        };
        let counts = |rule: &&PermissionRule| rule.is_a_guardrail() && self.source.files.contains(&rule.file);
        stack.permissions.rules.iter().filter(counts).map(other).collect()
    }

    fn git_hooks(&self) -> Vec<Other> {
        let instruments: Vec<_> = self.suite.targets.iter().filter_map(|target| target.git_hook()).collect();
        if instruments.is_empty() && self.project.config.exempt.is_empty() {
            return Vec::new();
        }
        let other = |hook: GitHook| {
            let has_controls = instruments.iter().any(|own| own.stage == hook.stage);
            let is_due = !instruments.is_empty() && !has_controls && TESTED.contains(&hook.stage) && !hook.is_local();
            let fix = format!("Add an instrument with `git_hook: {}`. {OR_EXEMPT}", hook.stage);
            let lack = Finding::blocking("uncovered-hook", NO_INSTRUMENT, fix).at(&hook.file, hook.line);
            let (name, file) = (git_hook_name(&hook), self.project.show(&hook.file));
            let is = DecidedBy { id: guardrail_id(&["", &file, hook.stage]), name, file, line: hook.line };
            Other { lack: is_due.then(|| lack.about(&is.name)), is, short_name: hook.stage.into(), has_controls }
        };
        git_hooks::find(&self.source.project, &self.project.home).into_iter().map(other).collect()
    }

    fn lack_of(&self, rule: &PermissionRule) -> Finding {
        let around = Surroundings::of(&self.source.project, &self.project.home);
        let example = match (&rule.lost, self.source.stack.agent.review(rule, around)) {
            (Some(defect), _) => return run::lost(defect),
            (None, Review::Dead(flaw)) => return run::dead_rule(rule, &flaw),
            (None, Review::Works { examples, .. }) => format!(", such as `{}`", examples[0].gist()),
            (None, Review::Unknown(_)) => String::new(),
        };
        let fix = format!("Give a policy a must-fire control for it{example}. {OR_EXEMPT}");
        let finding = Finding::blocking(UNCOVERED_RULE, "it decides no control of a policy", fix);
        finding.at(&rule.file, rule.line).about(rule.name())
    }

    fn has_controls(&self, handler: &Handler) -> bool {
        self.suite.targets.iter().filter_map(|target| target.hook()).any(|hook| hook.covers(handler))
    }

    fn registrations(&self, name: &str) -> Vec<Registration> {
        let labelled = self.source.stack.handlers.iter().zip(&self.labels);
        let named = labelled.filter(|(handler, label)| *label == name || handler.is_named_by(name));
        named.map(|(handler, _)| run::registration(handler, self.project)).collect()
    }

    fn uncovered_hooks(&self, claimed: &[(String, String)]) -> IndexMap<String, Finding> {
        let (source, project, mut uncovered) = (self.source, self.project, IndexMap::new());
        let hooks = || self.suite.targets.iter().filter_map(|target| target.hook());
        let demands_parts = hooks().any(|hook| hook.handlers().any(|handler| handler.within.is_some()));
        let exempt: Vec<_> = project.config.exempt.keys().flat_map(|name| exempted(name, source, project)).collect();
        for index in source.registered() {
            let (handler, label) = (&source.stack.handlers[index], &self.labels[index]);
            let is_excused = exempt.contains(&index)
                || handler.is_borrowed()
                || handler.within.is_some() && !demands_parts
                || claimed.iter().any(|(_, name)| handler.is_named_by(name) || label == name);
            if !is_excused && !self.has_controls(handler) {
                let fixtures = project.show(&project.fixtures);
                let fix = format!(
                    "Run `mustfire init`, or add a folder in {fixtures} whose instrument.yaml names it under `hook`. {OR_EXEMPT}"
                );
                let lack = Finding::blocking("uncovered-hook", NO_INSTRUMENT, fix);
                uncovered.entry(label.clone()).or_insert(lack.at(&handler.file, handler.line()).about(label));
            }
        }
        for (scope, settings) in source.stack.files.iter().filter(|(_, own)| source.files.contains(&own.path)) {
            let is_excused = !settings.handlers.is_empty()
                || agents::owning(&settings.path).is_some_and(|owner| owner != source.stack.agent)
                || *scope == Scope::Part && !demands_parts
                || hooks().any(|hook| hook.source.files.contains(&settings.path)) && *scope != Scope::Part;
            uncovered.extend(
                settings.voided_by().filter(|_| !is_excused).map(|own| (project.show(&own.file), run::lost(own))),
            );
        }
        uncovered
    }

    fn uncovered_others(&self) -> impl Iterator<Item = (String, Finding)> {
        let is_exempt = |other: &Other| self.project.config.exempt.keys().any(|name| other.is_named(name));
        let lacking = self.others.iter().filter(move |other| !is_exempt(other));
        lacking.filter_map(|other| Some((self.suite.secrets.mask_name(&other.is.name), other.lack.clone()?)))
    }

    /// Those that hold, and a warning for each that is stale.
    fn exemptions(&self, sources: &Sources, usual: &[Arc<Source>]) -> (Vec<Exemption>, Vec<Finding>) {
        let (project, mut exemptions, mut advice) = (self.project, Vec::new(), Vec::new());
        for (name, reason) in &project.config.exempt {
            let covered_in = |source: &Source| -> Vec<Handler> {
                exempted(name, source, project).into_iter().map(|index| source.stack.handlers[index].clone()).collect()
            };
            let hooks: Vec<_> =
                sources.all().map(Arc::as_ref).flat_map(covered_in).filter(|own| !own.is_borrowed()).collect();
            let others: Vec<_> = self.others.iter().filter(|other| other.is_named(name)).collect();
            let mut handlers = sources.all().flat_map(|source| &source.stack.handlers);
            let is_named =
                !others.is_empty() || self.labels.contains(name) || handlers.any(|own| own.is_named_by(name));
            let has_controls =
                hooks.iter().all(|own| self.has_controls(own)) && others.iter().all(|own| own.has_controls);
            let stale = match hooks.len() + others.len() {
                0 if is_named => Some((
                    format!("`{name}` is not the name of one hook, so it exempts none"),
                    "Give each hook an exemption of its own, by the name of its script.",
                )),
                0 => Some((format!("no registration names `{name}`"), "Remove the exemption.")),
                _ => {
                    has_controls.then(|| (format!("`{name}` has controls, and is exempt too"), "Remove the exemption."))
                }
            };
            if stale.is_none() || !is_named {
                exemptions.push(Exemption {
                    hook: name.clone(),
                    reason: reason.clone().unwrap_or_default(),
                    registrations: usual
                        .iter()
                        .flat_map(|own| covered_in(own))
                        .map(|own| run::registration(&own, project))
                        .collect(),
                    guardrails: others.iter().map(|other| other.is.id.clone()).collect(),
                });
            }
            if let Some((message, fix)) = stale {
                let place = project.config_file.mistake(name, "");
                let finding = Finding::advisory("stale-exemption", message, fix).at(place.file, place.line);
                advice.push(self.suite.context.finish(finding, ""));
            }
        }
        (exemptions, advice)
    }
}
