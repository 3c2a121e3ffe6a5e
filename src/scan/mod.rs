//! `mustfire scan`: reads every hook, probes it, and gives one reading per hook and per settings file.

mod answers;
pub(crate) mod candidates;
mod conclusion;
mod evidence;
mod hook;
mod inputs;
mod mute;
mod permissions;
mod probe;
mod prober;
pub(crate) mod rules;
mod search;
mod setup;
mod stand_in;
mod suspects;
mod variants;
pub(crate) mod work;

use std::collections::{BTreeMap, HashMap};

pub(crate) use hook::Hook;
use indexmap::IndexMap;
#[cfg(feature = "cli")]
pub(crate) use inputs::guesses;
#[cfg(feature = "cli")]
pub(crate) use permissions::Reviewed;
use permissions::RuleSet;
#[cfg(feature = "cli")]
pub(crate) use probe::Variant;
pub(crate) use probe::{Probe, Probed, Purpose};
pub(crate) use prober::Prober;
use rayon::prelude::*;
use rules::Find;
pub(crate) use rules::Symptom;
#[cfg(feature = "cli")]
pub(crate) use rules::{is_about_trust, shows_a_dead_rule};
#[cfg(feature = "cli")]
pub(crate) use stand_in::{CALLS, is_a_checker, is_slow, program_in};
pub(crate) use suspects::{Bearing, Suspect, suspects};

use crate::config::project::Project;
use crate::report::{Finding, HANDLERS, Reading, Receipt, Severity};
use crate::run;
use crate::run::{Context, Source};
use crate::util::files;

/// The code of a doubt that is mustfire's own fault.
pub(crate) const OUR_FAILURE: &str = "harness-failed";

pub(crate) struct Scan<'a> {
    pub hooks: Vec<(Hook<'a>, Reading)>,
    pub files: Vec<Reading>,
    /// Their findings are in the readings of their files.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub rules: Vec<permissions::Reviewed>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Nothing is started.
    ReadOnly,
    Probing,
    /// Every alternative of a pattern, every exception and both sides of a limit are tried too.
    Thorough,
}

impl<'a> Scan<'a> {
    pub(crate) fn of(context: &Context, project: &'a Project, source: &'a Source, depth: Depth) -> Self {
        let runs = depth != Depth::ReadOnly;
        let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
        let handlers = source.stack.handlers.par_iter();
        let keys: Vec<_> = handlers
            .zip(&source.paths)
            .map(|(handler, paths)| {
                (handler.label_among(paths, &source.project, &project.home), &handler.file, handler.text())
            })
            .collect();
        for (index, key) in keys.into_iter().enumerate() {
            groups.entry(key).or_default().push(index);
        }
        let mut sharers: HashMap<_, usize> = HashMap::new();
        for (label, file, _) in groups.keys() {
            *sharers.entry((label.clone(), *file)).or_default() += 1;
        }
        let named = |((label, file, command), chosen): ((String, _, String), _)| {
            let is_shared = sharers[&(label.clone(), file)] > 1;
            (source.stack.agent.marked(&if is_shared { with_its_arguments(&label, &command) } else { label }), chosen)
        };
        let groups: Vec<_> = groups.into_iter().map(named).collect();
        let needs = source.needs(project);
        let prober = Prober::new(context, &needs);
        let examine = |(name, chosen): &(String, Vec<usize>)| {
            let mut hook = Hook::new(source, project, chosen.clone());
            let reading = read_hook(name, &mut hook, runs.then_some((&prober, depth)));
            (hook, reading)
        };
        let mut hooks = if runs {
            context.map_shown("probing hooks", &groups, examine)
        } else {
            groups.par_iter().map(examine).collect()
        };
        give_shared_advice_once(&mut hooks);
        let rules = RuleSet::of(source, project, runs.then_some(context));
        Self { files: read_files(project, &rules, &hooks), hooks, rules: rules.all }
    }

    pub(crate) fn readings(self) -> Vec<Reading> {
        self.files.into_iter().chain(self.hooks.into_iter().map(|(_, reading)| reading)).collect()
    }
}

/// The scan of one hook, whose registrations are at `chosen`.
#[cfg(feature = "cli")]
pub(crate) fn examine<'a>(
    context: &'a Context,
    source: &'a Source,
    chosen: &[usize],
    depth: Depth,
) -> (Hook<'a>, Reading) {
    let needs = source.needs(&context.project);
    let prober = Prober::new(context, &needs);
    let mut hook = Hook::new(source, &context.project, chosen.to_vec());
    let reading = read_hook("", &mut hook, Some((&prober, depth)));
    (hook, reading)
}

/// Advice on a habit that runs through a settings file or a shared library stays with the first hook that has it.
fn give_shared_advice_once(hooks: &mut [(Hook, Reading)]) {
    for later in (1..hooks.len()).rev() {
        let (earlier, rest) = hooks.split_at_mut(later);
        let findings = &mut rest[0].1.receipt.findings;
        for finding in std::mem::take(findings) {
            let is_the_same = |first: &&mut Finding| {
                first.severity == Severity::Advisory && first.file == finding.file && first.says_the_same_as(&finding)
            };
            match earlier.iter_mut().flat_map(|(_, reading)| &mut reading.receipt.findings).rfind(is_the_same) {
                Some(first) if finding.evidence.is_none() || rules::is_a_habit(&finding.code) => first.absorb(finding),
                _ => findings.push(finding),
            }
        }
    }
}

/// A name for one of several commands that start the script `label`.
fn with_its_arguments(label: &str, command: &str) -> String {
    let after = command.rsplit_once(&*files::name(label.as_ref())).map_or("", |(_, after)| after);
    match after.trim_start_matches(['"', '\'']).trim() {
        "" => command.into(),
        arguments => format!("{label} {arguments}"),
    }
}

fn read_files(project: &Project, rules: &RuleSet, hooks: &[(Hook, Reading)]) -> Vec<Reading> {
    let (source, hooks) = (rules.source, Vec::from_iter(hooks.iter().map(|(hook, _)| hook)));
    let mut by_file: BTreeMap<String, Vec<Finding>> =
        source.files.iter().map(|file| (files::slashed(file), Vec::new())).collect();
    let found = rules::of(source.stack.agent).flat_map(|rule| match rule.find {
        Find::InSettings(find) => find(source, &hooks),
        Find::AmongRules(find) => find(rules),
        Find::InHook(_) => Vec::new(),
    });
    for finding in found.chain(source.defects().into_iter().filter(|finding| finding.severity == Severity::Doubt)) {
        by_file.entry(finding.file.clone().unwrap_or_else(|| "enabled plugins".into())).or_default().push(finding);
    }
    let reading = |(file, findings): (String, _)| {
        let handlers =
            source.stack.handlers.iter().filter(|handler| handler.file == std::path::Path::new(&file)).count();
        let rules = rules.all.iter().filter(|own| own.rule.file == std::path::Path::new(&file)).count();
        let corpus = [(HANDLERS.into(), handlers), ("rules".into(), rules)].into();
        let receipt = Receipt { findings, corpus, ..Receipt::examined(1) };
        let (name, agent) = (project.show(file.as_ref()), source.stack.agent);
        let is_borrowed = crate::agents::owning(file.as_ref()).is_some_and(|owner| owner != agent);
        Reading::new(&if is_borrowed { agent.marked(&name) } else { name }, receipt)
    };
    by_file.into_iter().map(reading).collect()
}

fn read_hook(name: &str, hook: &mut Hook, prober: Option<(&Prober, Depth)>) -> Reading {
    let explored = prober.map(|(prober, depth)| prober.explore(hook, depth));
    let mut findings: Vec<_> = hook.handlers().filter_map(|handler| handler.lost.as_ref()).map(run::lost).collect();
    findings.extend(
        rules::of(hook.agent())
            .flat_map(|rule| if let Find::InHook(find) = rule.find { find(hook) } else { Vec::new() }),
    );
    let mut seen = std::collections::HashSet::new();
    findings.retain(|finding| {
        seen.insert((finding.code.clone(), finding.file.clone(), finding.line, finding.message.clone()))
    });
    rules::drop_explained_crashes(&mut findings);
    // Trust only matters to a hook that could work, and says nothing on whether it does.
    let distrust = Vec::from_iter(findings.extract_if(.., |finding| rules::is_about_trust(finding)));
    if let Some(crash) = findings.iter_mut().find(|finding| {
        rules::is_a_crash(finding)
            && hook.handlers().any(|handler| Some(handler.file.as_path()) == finding.file.as_deref().map(AsRef::as_ref))
    }) && let Some(trace) = hook.real_probes().find(|probed| probed.crashed()).and_then(|own| own.trace.as_ref())
        && let Some((file, line)) = trace.last_running.map(|step| trace.place(step))
    {
        *crash = crash.clone().at(file, line);
    }
    let mut receipt = Receipt {
        findings: with_each_fault_once(findings),
        ..Receipt::examined(hook.chosen.len() + hook.probes.len())
    };
    let fired = hook.real_probes().filter(|probed| probed.fired()).count();
    // Where its code shows no answer, what it was seen to do is the one that it has.
    let unlisted = usize::from(hook.answers.is_empty() && hook.real_probes().any(Probed::did_something));
    let answers = hook.answers.len() + unlisted;
    let counts = [
        ("registrations", hook.chosen.len()),
        ("files", hook.scripts.iter().filter(|script| script.inline_at.is_none()).count()),
        ("probes", hook.probes.len()),
        ("traced_runs", hook.traced_runs),
        ("fired", fired),
        ("answers", answers),
        ("answers_reached", answers - hook.unreached_answers().count()),
    ];
    receipt.corpus.extend(counts.map(|(name, number)| (name.into(), number)));
    receipt.source = hook
        .handlers()
        .map(|handler| format!("{} in {}:{}", handler.event, hook.project.show(&handler.file), handler.line()))
        .collect::<Vec<_>>()
        .join(", ");
    if receipt.findings.iter().all(|finding| finding.severity == Severity::Advisory) {
        let concluded = match explored {
            None => Err(Finding::doubt(
                "not-probed",
                "it was only read, so it was not seen to work",
                "Run `mustfire scan` without --no-run.",
            )),
            Some(Err(cause)) => Err(Finding::doubt(
                OUR_FAILURE,
                format!("mustfire could not probe it: {cause}"),
                "Remove the cause and run it again.",
            )),
            Some(Ok(())) => conclusion::what_it_is(hook, &receipt.findings),
        };
        match concluded {
            Ok(note) => receipt.notes.extend([note].into_iter().chain(conclusion::unreached_note(hook))),
            Err(doubt) if doubt.file.is_some() || prober.is_none() => receipt.findings.push(doubt),
            Err(doubt) => receipt.findings.push(hook.placed(doubt, None)),
        }
    }
    if receipt.findings.iter().all(|finding| finding.severity != Severity::Blocking) {
        receipt.findings.extend(distrust);
    }
    let registrations = hook.handlers().map(|handler| run::registration(handler, hook.project)).collect();
    Reading { registrations, ..Reading::new(&name.split_whitespace().collect::<Vec<_>>().join(" "), receipt) }
}

/// Findings that say the same become one, which lists the other places.
fn with_each_fault_once(findings: Vec<Finding>) -> Vec<Finding> {
    let mut merged = Vec::<Finding>::new();
    for finding in findings {
        match merged.iter_mut().find(|first| first.says_the_same_as(&finding)) {
            Some(first) => first.absorb(finding),
            None => merged.push(finding),
        }
    }
    merged
}
