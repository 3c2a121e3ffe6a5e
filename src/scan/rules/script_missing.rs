//! A command that names a file which is not there.

use super::{Find, Rule, Symptom, every_agent};
use crate::confine::process::End;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::Probed;
use crate::util::{files, suggest};

pub(super) static RULE: Rule = Rule {
    code: "script-missing",
    meaning: "A missing script exits 127, which lets the action through. Under python3 or sh it exits 2, which blocks \
        everything.",
    applies_to: every_agent,
    explains: &[Symptom::Crash],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |path: &std::path::PathBuf| {
        let name = files::name(path);
        let (handler, _) = hook.live().find(|(handler, _)| handler.text().contains(&*name))?;
        let failed = hook.probes.iter().find(|probed| {
            probed.run.end != End::Exit(0) && probed.printed().contains(&*name)
                || matches!(probed.run.end, End::NotStarted(_)) && handler.args.is_some()
        });
        // A command with more to it may make the file, test for it, or change folder first.
        let is_plain = !handler.command.contains(['&', '|', ';', '\n'])
            && ["$", "~", " /"].iter().any(|root| handler.text().contains(root));
        let could_not_try = |probed: &Probed| !probed.is_conclusive() || probed.run.end == End::Exit(127);
        if failed.is_none() && !(is_plain && hook.probes.iter().all(could_not_try)) {
            return None;
        }
        let siblings: Vec<_> = files::list(path.parent()?)
            .unwrap_or_default()
            .iter()
            .map(|other| files::name(other).into_owned())
            .collect();
        let near = suggest::nearest(&name, siblings.iter().map(String::as_str));
        let fix = near.map_or("Add the script, or correct the path.".into(), |near| {
            format!("Correct the name: there is a `{near}`.")
        });
        let finding = Finding::blocking(RULE.code, format!("{} does not exist", hook.project.show(path)), fix)
            .at(&handler.file, handler.line());
        Some(super::shown_by(failed, finding.correcting(&name, near)))
    };
    hook.entries.iter().filter(|path| !path.exists()).filter_map(finding).collect()
}
