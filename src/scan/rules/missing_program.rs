//! A program or package that is not installed here.

use super::{Find, Rule};
use crate::report::Finding;
use crate::run;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose, Variant};
use crate::util::files;

pub(super) static RULE: Rule = Rule {
    code: "missing-program",
    meaning: "The hook cannot run on this machine. It may well run where its author has that installed, so this is no \
        verdict on the hook.",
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
    if let Some((programs, at)) = &hook.absent_programs {
        let message = format!("it fires here only because {} is not installed", programs.join(" or "));
        let finding = Finding::doubt(RULE.code, message, "Install it, and scan again.");
        return vec![hook.probes[*at].shows(hook.placed(finding, hook.find(&programs[0])))];
    }
    let has_failed = |probed: &&Probed| {
        probed.crashed() || probed.run.stderr.lines().any(|line| run::shell_complaint(line).is_some())
    };
    // What is missing only from another folder is named by a relative path.
    let is_in_place = |probed: &&Probed| probed.probe.purpose != Purpose::Variant(Variant::OtherFolder);
    hook.real_probes().filter(is_in_place).filter(has_failed).find_map(finding).into_iter().collect()
}
