//! A program or package that is not installed here.

use super::{Find, Rule, every_agent};
use crate::report::Finding;
use crate::run;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose, Variant};
use crate::util::files;

pub(super) static RULE: Rule = Rule {
    code: "missing-program",
    meaning: "The hook cannot run on this machine. It may well run where its author has that installed, so this is no \
        verdict on the hook.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |probed: &Probed| {
        let signs = [
            ": not found",
            "command not found",
            "No module named",
            "Cannot find module",
            "Cannot find package",
            "is not on PATH",
            "env: ",
            "could not determine executable",
        ];
        let text = format!("{}\n{}", probed.run.stderr, probed.run.end);
        let is_about_its_own_file = |line: &&str| {
            line.contains("\\r")
                || line.contains("[[")
                || line.contains("source:")
                || hook.entries.iter().any(|entry| !entry.exists() && line.contains(&*files::name(entry)))
        };
        let line = text
            .lines()
            .find(|line| signs.iter().any(|sign| line.contains(sign)))
            .filter(|line| !is_about_its_own_file(line))?;
        let finding = Finding::doubt(
            RULE.code,
            format!("something that it needs is not installed here: {}", line.trim()),
            "Install it, and scan again.",
        );
        Some(probed.shows(hook.placed(finding, None)))
    };
    let has_failed = |probed: &&Probed| {
        probed.crashed() || probed.run.stderr.lines().any(|line| run::shell_complaint(line).is_some())
    };
    // What is missing only from another folder is named by a relative path.
    let is_in_place = |probed: &&Probed| probed.probe.purpose != Purpose::Variant(Variant::OtherFolder);
    // What a made-up file or a rare input leads it to does not put in doubt what it was seen to do.
    let counts = |probed: &&Probed| {
        probed.probe.purpose == Purpose::Ordinary
            || hook.firings().next().is_none() && !probed.probe.setup.is_contrived()
    };
    let doubt = hook.real_probes().filter(is_in_place).filter(counts).filter(has_failed).find_map(finding);
    doubt.into_iter().chain(stood_in_for(hook)).collect()
}

/// The programs that it was seen to start only because they had stand-ins.
fn stood_in_for(hook: &Hook) -> Option<Finding> {
    let started = hook
        .real_probes()
        .flat_map(|probed| probed.probe.setup.stand_ins.keys().filter(|program| probed.call_of(program).is_some()));
    let is_absent = |program: &&String| {
        *program != crate::scan::stand_in::FETCH
            && which::which(program).is_err()
            && !hook.source.project.join(program).is_file()
    };
    let absent = Vec::from_iter(indexmap::IndexSet::<&str>::from_iter(started.filter(is_absent).map(String::as_str)));
    let place = hook.find(absent.first()?.rsplit('/').next()?);
    let message =
        format!("it starts {}, which is not installed here, so a stand-in took its place", absent.join(" and "));
    Some(hook.placed(Finding::advisory(RULE.code, message, "Install it wherever the hook is to work."), place))
}
