//! A violation that gets through in an everyday form.

use super::{Find, Rule};
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Purpose, Variant};

pub(super) static RULE: Rule = Rule {
    code: "bypass",
    meaning: "Models chain commands with `&&`, `;` and new lines all the time, so a pattern that is anchored at the start \
        misses them.",
    explains: &[],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let forms = [
        (Variant::Chained, "after `&&`"),
        (Variant::MultiLine, "on a second line"),
        (Variant::Quoted, "after a quoted word and `;`"),
    ];
    let finding = |(variant, how): (Variant, &str)| {
        let probed = hook.probes.iter().find(|probed| {
            probed.probe.purpose == Purpose::Variant(variant) && !probed.refused() && probed.is_conclusive()
        })?;
        let finding = Finding::advisory(
            RULE.code,
            format!("a command that it refuses gets through {how}"),
            "Match at the start of every simple command, as `(^|[;&|\\n])\\s*` does.",
        );
        Some(
            probed
                .shows(hook.placed(finding, probed.probe.origin.as_ref().map(|(file, line)| (file.as_path(), *line)))),
        )
    };
    forms.into_iter().find_map(finding).into_iter().collect()
}
