//! A program or a folder in somebody else's home.

use std::path::Path;

use super::{Find, Rule, every_agent};
use crate::confine::Access;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::Probed;

pub(super) static RULE: Rule = Rule {
    code: "personal-path",
    meaning: "The hook needs something at a fixed path in its author's home, so it works on that one machine.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

const HOMES: [&str; 2] = ["/home", "/Users"];

fn find(hook: &Hook) -> Vec<Finding> {
    if hook.sound_probes().any(Probed::did_something) {
        return Vec::new();
    }
    let is_personal = |path: &Path| {
        HOMES.iter().any(|homes| path.starts_with(homes))
            && !path.starts_with(&hook.project.home)
            && !path.starts_with(&hook.source.project)
            && !path.exists()
    };
    let finding = |probed: &Probed| {
        let trace = probed.trace.as_ref()?;
        let missed = trace.own().flat_map(|step| trace.steps[step].missing_files.iter().map(move |path| (step, path)));
        let is_needed = |(step, path): &(usize, &std::path::PathBuf)| {
            let was_to_be_run =
                trace.lookups.iter().flatten().any(|own| own.path == **path && own.access == Access::Execute);
            let was_to_be_entered = trace.text(*step).starts_with("cd ");
            let complains = probed.run.stderr.contains(&*path.to_string_lossy());
            is_personal(path) && (was_to_be_run || was_to_be_entered || complains) && hook.mentions(&[&home_of(path)])
        };
        let (step, path) = missed.into_iter().rfind(is_needed)?;
        let (file, line) = trace.place(step);
        let fix = format!("Name it from ${}, or find it on PATH.", hook.agent().variables().project);
        let message = format!("it needs {}, which is in another user's home and does not exist here", path.display());
        Some(probed.shows(Finding::blocking(RULE.code, message, fix).at(file, line)))
    };
    hook.real_probes().find_map(finding).into_iter().collect()
}

/// Such as `/home/NAME`.
fn home_of(path: &Path) -> String {
    path.components().take(3).collect::<std::path::PathBuf>().to_string_lossy().into()
}
