//! A violation that gets through in an everyday form.

use super::{Find, Rule, every_agent};
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Purpose, Variant};

pub(super) static RULE: Rule = Rule {
    code: "bypass",
    meaning: "Models chain commands with `&&`, `;` and new lines all the time, so a pattern that is anchored at the start \
        misses them. They also write `git -C DIR`, put flags in any order, and work in worktrees and through links.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let forms = [
        (Variant::Chained, "after `&&`"),
        (Variant::MultiLine, "on a second line"),
        (Variant::Quoted, "after a quoted word and `;`"),
    ];
    let anywhere = "Match at the start of every simple command, as `(^|[;&|\\n])\\s*` does.";
    let others = [
        (Variant::GitFolder, "with `git -C DIR`", "Allow for options between `git` and its subcommand."),
        (
            Variant::FlagsReordered,
            "with its flags in another order",
            "Look for each flag by itself, anywhere in the command.",
        ),
        (Variant::InAWorktree, "in a worktree", "Take the path from the top of the work tree that the file is in."),
        (Variant::ThroughALink, "by way of a symbolic link", "Resolve the path first, as `realpath` does."),
    ];
    let finding = |(variant, how, fix): (Variant, &str, &str)| {
        let probed = hook.probes.iter().find(|probed| {
            probed.probe.purpose == Purpose::Variant(variant)
                && !probed.refused()
                && probed.is_conclusive()
                && !probed.crashed()
        })?;
        let finding = Finding::advisory(
            RULE.code,
            format!(
                "{} that it refuses gets through {how}",
                if probed.probe.event.path().is_some() { "a change" } else { "a command" }
            ),
            fix,
        );
        Some(
            probed
                .shows(hook.placed(finding, probed.probe.origin.as_ref().map(|(file, line)| (file.as_path(), *line)))),
        )
    };
    let chained = forms.into_iter().find_map(|(variant, how)| finding((variant, how, anywhere)));
    chained.into_iter().chain(others.into_iter().find_map(finding)).collect()
}
