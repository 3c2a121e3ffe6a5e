//! Reading the event from `/dev/stdin`.

use super::{Find, Rule, Symptom};
use crate::confine::process::Streams;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probe, Purpose, Unreal};

pub(super) static RULE: Rule = Rule {
    code: "stdin-by-name",
    meaning: "The client's stdin is a socket, which Linux cannot open as /dev/stdin. A test that pipes the event in works.",
    applies_to: |agent| agent.conventions().streams == Streams::Sockets,
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

const NAMES: [&str; 3] = ["/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"];

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |name: &str| {
        let (file, line) = hook.find(name)?;
        let probed = hook.works_only_with(&Unreal::PipeAsStdin)?;
        let message = format!("{name} cannot be opened on the client's socket, so it never gets its event");
        let finding = Finding::blocking(RULE.code, message, "Read stdin itself, as a bare `cat` does.");
        Some(finding.at(file, line).with_input(probed.probe.in_real_use().input()))
    };
    NAMES.into_iter().find_map(finding).into_iter().collect()
}

pub(super) fn what_ifs(hook: &Hook, probe: &Probe) -> Vec<Probe> {
    let may_matter = (RULE.applies_to)(hook.agent())
        && hook.mentions(&NAMES)
        && hook.source.stack.handlers[probe.handler].args.is_none();
    Vec::from_iter(may_matter.then(|| Probe { purpose: Purpose::WhatIf(Unreal::PipeAsStdin), ..probe.clone() }))
}
