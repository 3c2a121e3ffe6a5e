//! `mustfire scan`: reads every hook, probes it, and gives one reading per hook and per settings file.

mod absent;
mod conclusion;
mod hook;
mod inputs;
mod probe;
mod prober;
pub(crate) mod rules;
pub(crate) mod search;
mod suspects;
mod trace;
mod writes;

use std::collections::BTreeMap;

pub(crate) use hook::Hook;
use indexmap::IndexMap;
#[cfg(feature = "cli")]
pub(crate) use inputs::guesses;
#[cfg(feature = "cli")]
pub(crate) use probe::Probed;
pub(crate) use probe::{Probe, Purpose};
pub(crate) use prober::Prober;
use rayon::prelude::*;
pub(crate) use rules::Symptom;
use rules::{Find, RULES};
pub(crate) use suspects::{Bearing, Suspect, suspects};

use crate::config::project::Project;
use crate::report::{Finding, Reading, Receipt, Severity};
use crate::run;
use crate::run::{Context, Source};
use crate::util::files;
use crate::world::WorldSpec;

pub(crate) struct Scan<'a> {
    pub hooks: Vec<(Hook<'a>, Reading)>,
    pub files: Vec<Reading>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Nothing is started.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    ReadOnly,
    Probing,
}

impl<'a> Scan<'a> {
    pub(crate) fn of(context: &Context, project: &'a Project, source: &'a Source, depth: Depth) -> Self {
        let runs = depth == Depth::Probing;
        let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
        let handlers = source.stack.handlers.par_iter();
        let keys: Vec<_> = handlers
            .zip(&source.paths)
            .map(|(handler, paths)| (handler.label_among(paths, &source.project, &project.home), &handler.file))
            .collect();
        for (index, key) in keys.into_iter().enumerate() {
            groups.entry(key).or_default().push(index);
        }
        let groups: Vec<_> = groups.into_iter().collect();
        let needs = source.needs(project);
        let prober = Prober { context, needs: &needs, spec: WorldSpec::default(), earlier: None };
        let examine = |((name, _), chosen): &((String, _), Vec<usize>)| {
            let mut hook = Hook::new(source, project, chosen.clone());
            let reading = read_hook(name, &mut hook, runs.then_some(&prober));

            (hook, reading)
        };
        let hooks = if runs {
            context.map_shown("probing hooks", &groups, examine)
        } else {
            groups.par_iter().map(examine).collect()
        };
        Self { files: read_files(project, source, &hooks), hooks }
    }

    pub(crate) fn readings(self) -> Vec<Reading> {
        self.files.into_iter().chain(self.hooks.into_iter().map(|(_, reading)| reading)).collect()
    }
}

fn read_files(project: &Project, source: &Source, hooks: &[(Hook, Reading)]) -> Vec<Reading> {
    let hooks: Vec<_> = hooks.iter().map(|(hook, _)| hook).collect();
    let mut by_file: BTreeMap<String, Vec<Finding>> =
        source.files.iter().map(|file| (files::slashed(file), Vec::new())).collect();
    let found = RULES
        .iter()
        .flat_map(|rule| if let Find::InSettings(find) = rule.find { find(source, &hooks) } else { Vec::new() });
    for finding in found.chain(source.defects().into_iter().filter(|finding| finding.severity == Severity::Doubt)) {
        by_file.entry(finding.file.clone().unwrap_or_else(|| "enabled plugins".into())).or_default().push(finding);
    }
    let reading = |(file, findings): (String, _)| {
        let handlers =
            source.stack.handlers.iter().filter(|handler| handler.file == std::path::Path::new(&file)).count();
        let receipt = Receipt { findings, corpus: [("handlers".into(), handlers)].into(), ..Receipt::examined(1) };
        Reading::new(&project.show(file.as_ref()), receipt)
    };
    by_file.into_iter().map(reading).collect()
}

fn read_hook(name: &str, hook: &mut Hook, prober: Option<&Prober>) -> Reading {
    let explored = prober.map(|prober| prober.explore(hook));
    let mut findings: Vec<_> = hook.handlers().filter_map(|handler| handler.lost.as_ref()).map(run::lost).collect();
    findings
        .extend(RULES.iter().flat_map(|rule| if let Find::InHook(find) = rule.find { find(hook) } else { Vec::new() }));
    let mut seen = std::collections::HashSet::new();
    findings.retain(|finding| {
        seen.insert((finding.code.clone(), finding.file.clone(), finding.line, finding.message.clone()))
    });
    rules::drop_explained_crashes(&mut findings);
    if let Some(crash) = findings.iter_mut().find(|finding| {
        rules::is_a_crash(finding)
            && hook.handlers().any(|handler| Some(handler.file.as_path()) == finding.file.as_deref().map(AsRef::as_ref))
    }) && let Some((prober, probed)) = prober.zip(hook.real_probes().find(|probed| probed.crashed()))
        && let Some((file, line)) = prober.last_line(hook, &probed.probe)
    {
        *crash = crash.clone().at(file, line);
    }
    let mut receipt = Receipt { findings, ..Receipt::examined(hook.chosen.len() + hook.probes.len()) };
    let fired = hook.real_probes().filter(|probed| probed.fired()).count();
    let counts = [
        ("registrations", hook.chosen.len()),
        ("files", hook.scripts.iter().filter(|script| script.inline_at.is_none()).count()),
        ("probes", hook.probes.len()),
        ("fired", fired),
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
                "harness-failed",
                format!("mustfire could not probe it: {cause}"),
                "Remove the cause and run it again.",
            )),
            Some(Ok(())) => conclusion::what_it_is(hook, &receipt.findings),
        };
        match concluded {
            Ok(note) => receipt.notes.push(note),
            Err(doubt) if doubt.file.is_some() || prober.is_none() => receipt.findings.push(doubt),
            Err(doubt) => receipt.findings.push(hook.placed(doubt, None)),
        }
    }
    let registrations = hook.handlers().map(|handler| run::registration(handler, hook.project)).collect();
    Reading { registrations, ..Reading::new(&name.split_whitespace().collect::<Vec<_>>().join(" "), receipt) }
}
