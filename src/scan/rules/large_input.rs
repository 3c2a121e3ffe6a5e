//! A gate that misses a violation in a large input.

use super::{Find, Rule, Symptom, every_agent};
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::scan::probe::{Probed, Purpose};

pub(super) static RULE: Rule = Rule {
    code: "large-input",
    meaning: "Under `pipefail`, `grep -q` stops at its first match, the writer dies of SIGPIPE, and the match counts as a \
        failure.",
    applies_to: every_agent,
    explains: &[Symptom::Silent],
    find: Find::InHook(find),
};

const PIPE_SIZE: usize = 64 << 10;

fn find(hook: &Hook) -> Vec<Finding> {
    let is_large =
        |probed: &&Probed| probed.probe.purpose != Purpose::Ordinary && probed.probe.event.to_json().len() > PIPE_SIZE;
    let finding = |probed: &Probed| {
        let pipe = hook.find("| grep -q").filter(|_| hook.mentions(&["pipefail"]));
        let origin = probed.probe.origin.as_ref().map(|(file, line)| (file.as_path(), *line));
        let fix = if pipe.is_some() {
            "Give grep its input with `<<<`, not through a pipe."
        } else {
            "Keep the input out of arguments and variables of the environment."
        };
        let finding = Finding::advisory(RULE.code, "the violation gets through when the input is large", fix);
        let is_that_pipe = |(file, line): &(&std::path::Path, usize)| {
            hook.scripts.iter().any(|script| script.path == *file && script.text_at(*line).contains("| grep"))
        };
        (pipe.is_some() || probed.crashed())
            .then(|| probed.shows(hook.placed(finding, origin.filter(is_that_pipe).or(pipe))))
    };
    hook.real_probes().filter(is_large).find(|probed| !probed.fired()).and_then(finding).into_iter().collect()
}
