//! `mustfire scan`: what the search shows of each hook, together with the controls and the exemptions that it has.

pub(crate) mod filed;
pub(crate) mod fix;
pub(crate) mod git_hooks;
mod rules;

use rayon::prelude::*;

use super::inventory;
use crate::agents::cursor;
use crate::config::project::Project;
use crate::report::secrets::Secrets;
use crate::report::{
    Card, Exemption, Exit, Finding, Guardrail, GuardrailKind, HANDLERS, Reading, Receipt, Report, Severity, Standing,
    State,
};
use crate::run::{self, Source};
use crate::scan::{Depth, Hook, Purpose, Scan, is_about_trust, shows_a_dead_rule};
use crate::suite::{Suite, Target, exempted};
use crate::util::text;

/// Every finding has its id. `again` is the command that repeats it. `sources` has one for each agent that is scanned.
pub(crate) fn report(suite: &mut Suite, sources: &[Source], depth: Depth, again: &str) -> Report {
    let (context, project) = (&suite.context, &suite.context.project);
    let scans: Vec<_> = sources.iter().map(|source| Scan::of(context, project, source, depth)).collect();
    for scan in &scans {
        note_made_up_keys(&mut suite.secrets, scan);
    }
    let (suite, has_hooks) = (&*suite, scans.iter().any(|scan| !scan.hooks.is_empty()));
    let mut report = Report { guardrails: inventory::of(suite, sources), ..Report::default() };
    report.guardrails.retain(|own| own.kind != GuardrailKind::Rule);
    for (scan, source) in scans.into_iter().zip(sources) {
        add_scan(&mut report, suite, (scan, source), depth, again);
    }
    report.exempt.extend(suite.exempt.iter().filter(|entry| !entry.guardrails.is_empty()).cloned());
    let of_git = if depth == Depth::ReadOnly { Vec::new() } else { of_git_hooks(suite, &sources[0]) };
    let nothing = || format!("no hook is registered for {}", sources[0].project.display());
    report.notes.extend((!has_hooks && of_git.is_empty()).then(nothing));
    let others = of_git.into_iter().chain(of_listed_hooks(&sources[0], project));
    report.readings.extend(others.map(|reading| finished(reading, project, again)));
    report.with_ids()
}

fn finished(mut reading: Reading, project: &Project, again: &str) -> Reading {
    let findings = std::mem::take(&mut reading.receipt.findings).into_iter();
    reading.receipt.findings = findings.map(|own| own.finished(&project.root, &project.home, again)).collect();
    reading
}

/// The file of the hooks that cannot be run has a reading only where one of them is certainly broken.
fn of_listed_hooks(source: &Source, project: &Project) -> Option<Reading> {
    let listed = cursor::hooks(&source.project, &project.home);
    let findings: Vec<_> = listed.iter().filter_map(|own| own.fault.clone()).collect();
    let name = project.show(&listed.first().filter(|_| !findings.is_empty())?.file);
    let corpus = [(HANDLERS.into(), listed.len())].into();
    Some(Reading::new(&name, Receipt { findings, corpus, ..Receipt::examined(1) }))
}

fn add_scan(report: &mut Report, suite: &Suite, (scan, source): (Scan, &Source), depth: Depth, again: &str) {
    let project = &suite.context.project;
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

    let finished = |reading: Reading| finished(reading, project, again);
    let of_hook = |(hook, reading): (Hook, Reading)| {
        let own = targets.iter().zip(&cards).filter(|(target, _)| is_for(target, &hook));
        let (own, mut reading) = (Vec::from_iter(own.map(|(_, card)| card)), finished(reading));
        // A machine such as CI's has never run the client, and so has trusted nothing.
        if have_passed(&own) && !source.stack.agent.folders().of_user(&project.home).exists() {
            soften(&mut reading, is_about_trust);
        }
        let mut reading = with_controls(reading, &own);
        if let Some((_, entry)) = exempt.iter().find(|(covered, _)| hook.chosen.iter().all(|own| covered.contains(own)))
        {
            filed::excuse_doubts(&mut reading, &format!("exempt: {}", entry.reason));
        }
        reading
    };
    let is_a_policy = |target: &&Target| {
        depth != Depth::ReadOnly && target.policy().is_some_and(|own| own.source().stack.agent == source.stack.agent)
    };
    let policies = suite.cards(&Vec::from_iter(suite.targets.iter().map(|target| &**target).filter(is_a_policy)));
    report.guardrails.extend(scan.rules.iter().map(|own| rules::as_a_guardrail(own, &policies, source, project)));
    for (_, entry) in &exempt {
        match report.exempt.iter_mut().find(|known| known.hook == entry.hook) {
            Some(known) => known.registrations.extend_from_slice(&entry.registrations),
            None => report.exempt.push(entry.clone()),
        }
    }
    report.readings.extend(scan.files.into_iter().map(finished));
    report.readings.extend(policies.iter().filter_map(|card| rules::of_a_failing_policy(card, source)));
    report.readings.par_extend(scan.hooks.into_par_iter().map(of_hook));
}

fn of_git_hooks(suite: &Suite, source: &Source) -> Vec<Reading> {
    let is_here = |target: &&Target| target.git_hook().is_some() && target.needs.project == source.project;
    let cards = suite.cards(&Vec::from_iter(suite.targets.iter().map(|target| &**target).filter(is_here)));
    let with_the_rest = |git_hooks::Scanned { mut reading, .. }| {
        let id = Guardrail::hook(&reading.registrations[0], "", "").id;
        let is_its = |card: &&Card| card.registrations.iter().any(|own| Guardrail::hook(own, "", "").id == id);
        let own = Vec::from_iter(cards.iter().filter(is_its));
        // A checkout in CI installs no hook, and controls show what any clone would do.
        if have_passed(&own) {
            soften(&mut reading, |finding| finding.code == git_hooks::NOT_IN_THIS_CLONE);
        }
        let mut reading = with_controls(reading, &own);
        if let Some(entry) = suite.exempt.iter().find(|entry| entry.guardrails.contains(&id)) {
            filed::excuse_doubts(&mut reading, &format!("exempt: {}", entry.reason));
        }
        reading
    };
    git_hooks::scan(&suite.context, source).into_iter().map(with_the_rest).collect()
}

fn have_passed(cards: &[&Card]) -> bool {
    !cards.is_empty() && cards.iter().all(|card| card.verdict == Standing::ShippingReady)
}

/// Makes mere advice of the findings that are about this machine alone.
fn soften(reading: &mut Reading, is_one: impl Fn(&Finding) -> bool) {
    for finding in reading.receipt.findings.iter_mut().filter(|finding| is_one(finding)) {
        finding.severity = Severity::Advisory;
    }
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
    filed::may_be_settled(finding) && !shows_a_dead_rule(finding) && !is_about_trust(finding)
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
