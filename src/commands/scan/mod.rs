//! `mustfire scan`: what the search shows of each hook, together with the controls and the exemptions that it has.

pub(crate) mod filed;
pub(crate) mod fix;
pub(crate) mod git_hooks;
mod rules;

use rayon::prelude::*;

use super::inventory;
use crate::report::secrets::Secrets;
use crate::report::{
    Card, Exemption, Exit, Finding, Guardrail, GuardrailKind, Reading, Receipt, Report, Severity, Standing, State,
};
use crate::run::{self, Source};
use crate::scan::{Depth, Hook, Purpose, Scan, shows_a_dead_rule};
use crate::suite::{Suite, Target, exempted};
use crate::util::text;

/// Every finding has its id. `again` is the command that repeats it.
pub(crate) fn report(suite: &mut Suite, source: &Source, depth: Depth, again: &str) -> Report {
    let scan = Scan::of(&suite.context, &suite.context.project, source, depth);
    note_made_up_keys(&mut suite.secrets, &scan);
    let (suite, project) = (&*suite, &suite.context.project);
    let is_for = |target: &Target, hook: &Hook| {
        depth != Depth::ReadOnly && target.hook().is_some_and(|own| hook.handlers().any(|handler| own.covers(handler)))
    };
    let in_use = suite.targets.iter().filter(|target| scan.hooks.iter().any(|(hook, _)| is_for(target, hook)));
    let targets: Vec<_> = in_use.map(|target| &**target).collect();
    let cards = suite.cards(&targets);
    let exemption = |(name, reason): (&String, &Option<String>)| {
        let covered = exempted(name, source, project);
        let registrations = covered.iter().map(|index| run::registration(&source.stack.handlers[*index], project));
        let (hook, reason) = (name.clone(), reason.clone().unwrap_or_default());
        let entry = Exemption { hook, reason, registrations: registrations.collect(), guardrails: Vec::new() };
        (!covered.is_empty()).then_some((covered, entry))
    };
    let exempt: Vec<_> = project.config.exempt.iter().filter_map(exemption).collect();

    let finished = |mut reading: Reading| {
        let findings = std::mem::take(&mut reading.receipt.findings).into_iter();
        reading.receipt.findings = findings.map(|own| own.finished(&project.root, &project.home, again)).collect();
        reading
    };
    let of_hook = |(hook, reading): (Hook, Reading)| {
        let own = targets.iter().zip(&cards).filter(|(target, _)| is_for(target, &hook));
        let mut reading = with_controls(finished(reading), &Vec::from_iter(own.map(|(_, card)| card)));
        if let Some((_, entry)) = exempt.iter().find(|(covered, _)| hook.chosen.iter().all(|own| covered.contains(own)))
        {
            filed::excuse_doubts(&mut reading, &format!("exempt: {}", entry.reason));
        }
        reading
    };
    let is_a_policy = |target: &&Target| depth != Depth::ReadOnly && target.policy().is_some();
    let policies = suite.cards(&Vec::from_iter(suite.targets.iter().map(|target| &**target).filter(is_a_policy)));
    let mut guardrails = inventory::of(suite, source);
    guardrails.retain(|own| own.kind != GuardrailKind::Rule);
    guardrails.extend(scan.rules.iter().map(|own| rules::as_a_guardrail(own, &policies, source, project)));
    let of_others = suite.exempt.iter().filter(|entry| !entry.guardrails.is_empty()).cloned();
    let listed = exempt.iter().map(|(_, entry)| entry.clone()).chain(of_others);
    let mut report = Report { guardrails, exempt: listed.collect(), ..Report::default() };
    let of_git = if depth == Depth::ReadOnly { Vec::new() } else { of_git_hooks(suite, source) };
    report.notes.extend(
        (scan.hooks.is_empty() && of_git.is_empty())
            .then(|| format!("no hook is registered for {}", source.project.display())),
    );
    report.readings.extend(scan.files.into_iter().map(finished));
    report.readings.extend(policies.iter().filter_map(rules::of_a_failing_policy));
    report.readings.par_extend(scan.hooks.into_par_iter().map(of_hook));
    report.readings.extend(of_git.into_iter().map(finished));
    report.with_ids()
}

fn of_git_hooks(suite: &Suite, source: &Source) -> Vec<Reading> {
    let is_here = |target: &&Target| target.git_hook().is_some() && target.needs.project == source.project;
    let cards = suite.cards(&Vec::from_iter(suite.targets.iter().map(|target| &**target).filter(is_here)));
    let with_the_rest = |git_hooks::Scanned { mut reading, .. }| {
        let id = Guardrail::hook(&reading.registrations[0], "", "").id;
        let is_its = |card: &&Card| card.registrations.iter().any(|own| Guardrail::hook(own, "", "").id == id);
        let own = Vec::from_iter(cards.iter().filter(is_its));
        // A checkout in CI installs no hook, and controls show what any clone would do.
        for finding in reading.receipt.findings.iter_mut().filter(|own| own.code == git_hooks::NOT_IN_THIS_CLONE) {
            finding.severity = if own.is_empty() { finding.severity } else { Severity::Advisory };
        }
        let mut reading = with_controls(reading, &own);
        if let Some(entry) = suite.exempt.iter().find(|entry| entry.guardrails.contains(&id)) {
            filed::excuse_doubts(&mut reading, &format!("exempt: {}", entry.reason));
        }
        reading
    };
    git_hooks::scan(&suite.context, source).into_iter().map(with_the_rest).collect()
}

/// With its exit code. A scan that finds no hook and no rule has examined nothing.
pub(crate) fn judged(report: Report) -> Report {
    let report = report.judged_by_readings();
    let has_examined = report.readings.iter().any(Reading::is_a_hooks_scan)
        || report.guardrails.iter().any(|own| own.state != State::Unchecked);
    let is_empty = report.exit == Exit::Clean && !has_examined;
    Report { exit: if is_empty { Exit::CannotTell } else { report.exit }, ..report }
}

/// Controls that pass settle what the search left in doubt, and one that fails is a fault that it missed.
fn with_controls(reading: Reading, cards: &[&Card]) -> Reading {
    let (mut receipt, mut proven_by) = (reading.receipt, Vec::new());
    let failures = cards.iter().flat_map(|card| &card.findings).filter(|finding| finding.is_a_failed_control());
    match cards.iter().find(|card| card.verdict != Standing::ShippingReady) {
        _ if cards.is_empty() || receipt.findings.iter().any(|own| own.severity == Severity::Blocking) => {}
        None => {
            receipt.findings.retain(|finding| !is_for_controls(finding));
            let controls = text::count(cards.iter().map(|card| card.controls.len()).sum(), "control");
            receipt.notes.push(format!("{controls} passed"));
            proven_by = cards.iter().map(|card| card.name.clone()).collect();
        }
        Some(unproven) => {
            receipt.findings.retain(|own| !failures.clone().any(|failure| is_the_cause_of(own, failure)));
            receipt.findings.extend(failures.cloned());
            point_at_its_controls(&mut receipt, unproven);
        }
    }
    Reading { verdict: receipt.verdict(), receipt, proven_by, ..reading }
}

/// The failure then says all that the finding does.
fn is_the_cause_of(finding: &Finding, failure: &Finding) -> bool {
    let labelled = failure.labels.iter().map(|label| (Some(&label.file), Some(label.line)));
    let mut places = labelled.chain([(failure.file.as_ref(), failure.line)]);
    failure.cause.as_ref() == Some(&finding.code) && places.any(|place| place == (finding.file.as_ref(), finding.line))
}

/// Whether it is a doubt that passing controls settle.
fn is_for_controls(finding: &Finding) -> bool {
    filed::may_be_settled(finding) && !shows_a_dead_rule(finding)
}

fn point_at_its_controls(receipt: &mut Receipt, card: &Card) {
    let Some(lack) = card.findings.iter().find(|finding| finding.counts()) else { return };
    for doubt in receipt.findings.iter_mut().filter(|finding| is_for_controls(finding)) {
        doubt.fix = format!("The controls of {} would settle this, but {}. {}", card.name, lack.message, lack.fix);
    }
}

pub(crate) fn note_made_up_keys(secrets: &mut Secrets, scan: &Scan) {
    for (hook, _) in &scan.hooks {
        let sources: Vec<_> = hook.scripts.iter().map(|script| script.source.as_str()).collect();
        let made = hook.probes.iter().filter(|probed| probed.probe.purpose != Purpose::Ordinary);
        for input in made.map(|probed| probed.probe.input()) {
            for text in text::strings(&input) {
                secrets.add_made_up(text, &sources);
            }
        }
    }
}
