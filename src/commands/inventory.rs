//! Finds every guardrail that a project holds, whether or not mustfire can check it.

use std::path::Path;

use crate::agents::{Handler, Listed, PermissionRule, Settings, cursor};
use crate::config::project::Project;
use crate::git_hooks::{self, TESTED};
use crate::report::{DecidedBy, Guardrail, GuardrailKind, State};
use crate::run::{self, Source};
use crate::suite::{Suite, Target};
use crate::util::{files, shell};

const NOT_RUN: &str = "its controls were not run";

/// They are unchecked until a report shows more. `sources` have the settings that the command goes by.
pub(crate) fn of(suite: &Suite, sources: &[Source]) -> Vec<Guardrail> {
    let project = &suite.context.project;
    let mut found = Vec::new();
    let in_use = || sources.iter().filter(|own| own.stack.agent == crate::agents::DEFAULT || own.stack.is_in_use());
    for (source, handler) in in_use().flat_map(|source| source.stack.handlers.iter().map(move |own| (source, own))) {
        let instrument = suite.targets.iter().find(|target| target.hook().is_some_and(|hook| hook.covers(handler)));
        found.push(hook(handler, source, instrument.map(|target| &**target), project));
    }
    for target in suite.targets.iter().filter(|target| target.policy().is_none()) {
        match (target.hook().filter(|hook| !hook.chosen.is_empty()), target.git_hook().and_then(|own| own.hook())) {
            (Some(own), _) => {
                found.extend(own.handlers().map(|handler| hook(handler, &own.source, Some(target), project)))
            }
            (_, Some(own)) => {
                let guardrail = Guardrail::hook(&run::git_registration(own, project), &target.name, NOT_RUN);
                found.push(Guardrail { instruments: vec![target.name.clone()], ..guardrail });
            }
            _ => found.push(instrument(target, project)),
        }
    }
    for source in in_use() {
        found.extend(source.stack.files.iter().filter_map(|(_, settings)| void(settings, source, project)));
    }
    found.extend(suite.malformed().map(|(name, finding)| {
        let guardrail = Guardrail::instrument(GuardrailKind::Command, name, &finding.message);
        Guardrail { file: finding.file.clone(), line: finding.line, ..guardrail }
    }));
    for source in in_use() {
        found.extend(source.guarding_rules(&project.home).iter().map(|own| rule(own, source, project)));
    }
    for source in suite.targets.iter().filter_map(|target| Some(target.policy()?.source())) {
        let rules = source.stack.permissions.rules.iter().filter(|rule| rule.is_a_guardrail());
        found.extend(rules.map(|own| rule(own, source, project)));
    }
    found.extend(listed(&sources[0], project).iter().map(|listed| as_a_guardrail(listed, project)));
    found
}

/// The git hooks, and the hooks of agents that are not modelled.
pub(crate) fn listed(source: &Source, project: &Project) -> Vec<Listed> {
    let of_git = git_hooks::find(&source.project, &project.home).into_iter().map(|hook| Listed {
        kind: GuardrailKind::GitHook,
        agent: None,
        text: hook.stage.into(),
        file: hook.file,
        line: hook.line,
        why: if TESTED.contains(&hook.stage) { "it has no controls" } else { "hooks of this stage are not tried" }
            .into(),
        fault: None,
    });
    cursor::hooks(&source.project, &project.home).into_iter().chain(of_git).collect()
}

pub(crate) fn as_a_guardrail(listed: &Listed, project: &Project) -> Guardrail {
    let file = project.show(&listed.file);
    let words = if listed.kind == GuardrailKind::Hook { shell::commands(&listed.text).concat() } else { Vec::new() };
    let script = words.iter().map(Path::new).rfind(|word| files::is_code(word)).and_then(Path::file_stem);
    let name = script.map_or_else(
        || if listed.text.is_empty() { &file } else { &listed.text }.into(),
        |stem| stem.to_string_lossy(),
    );
    let guardrail =
        Guardrail::new(listed.kind, &[listed.agent.unwrap_or_default(), &file, &listed.text], &name, &listed.why);
    let guardrail = Guardrail { agent: listed.agent.map(String::from), ..guardrail.at(&file, listed.line) };
    match &listed.fault {
        Some(fault) => Guardrail { state: State::Broken, why: fault.message.clone(), ..guardrail },
        None => guardrail,
    }
}

fn hook(handler: &Handler, source: &Source, instrument: Option<&Target>, project: &Project) -> Guardrail {
    let registration = run::registration(handler, project);
    let Some(target) = instrument else {
        let name = handler.short_name(&source.project, &project.home).unwrap_or_else(|| handler.text());
        return Guardrail::hook(&registration, &name, "it has no controls");
    };
    let guardrail = Guardrail::hook(&registration, &target.name, NOT_RUN);
    Guardrail { instruments: vec![target.name.clone()], ..guardrail }
}

pub(crate) fn rule(rule: &PermissionRule, source: &Source, project: &Project) -> Guardrail {
    let agent = source.stack.agent;
    let DecidedBy { id, name, file, line } = run::rule_as_a_decider(agent, rule, project);
    let guardrail = Guardrail::new(GuardrailKind::Rule, &[], &name, "it decides no control of a policy");
    Guardrail { id, agent: Some(agent.key().into()), ..guardrail.at(&file, line) }
}

fn instrument(target: &Target, project: &Project) -> Guardrail {
    let (kind, key, why) = match (target.hook(), target.command()) {
        (Some(_), _) => (GuardrailKind::Hook, "hook", "it has controls, and no registration names it"),
        _ if target.git_hook().is_some() => (GuardrailKind::GitHook, "git_hook", "`mustfire prove` runs its controls"),
        (_, Some(_)) => (GuardrailKind::Command, "command", "`mustfire prove` runs its controls"),
        _ => (GuardrailKind::Check, "builtin", "`mustfire prove` runs its controls"),
    };
    let (yaml, agent) = (&target.file.yaml, target.hook().map(|hook| hook.source.stack.agent.key().into()));
    let id = Guardrail::instrument(kind, &target.for_its_agent(&target.name), why).id;
    let guardrail = Guardrail { id, agent, ..Guardrail::instrument(kind, &target.name, why) };
    guardrail.at(&project.show(&yaml.path), yaml.line_of(key, 0).unwrap_or(1))
}

/// A file that does not parse stands for whatever guardrails it has.
fn void(settings: &Settings, source: &Source, project: &Project) -> Option<Guardrail> {
    let defect =
        settings.voided_by().filter(|_| settings.handlers.is_empty() && settings.permissions.rules.is_empty())?;
    let file = project.show(&settings.path);
    let guardrail =
        Guardrail::new(GuardrailKind::Hook, &[&source.stack.agent.marked(&file)], &file, &run::lost(defect).message);
    let agent = Some(source.stack.agent.key().into());
    Some(Guardrail { agent, state: State::Broken, ..guardrail.at(&file, defect.line) })
}
