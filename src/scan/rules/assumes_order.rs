//! A hook that reads what another on the same event writes.

use super::{Find, Rule, Symptom};
use crate::agents::Handler;
use crate::report::Finding;
use crate::scan::hook::Hook;
use crate::script::Script;
use crate::util::files;

pub(super) static RULE: Rule = Rule {
    code: "assumes-order",
    meaning: "The hooks of one event run at once, so the reader may well come first.",
    applies_to: |agent| agent.conventions().runs_hooks_at_once,
    explains: &[Symptom::Silent, Symptom::Loud],
    find: Find::InHook(find),
};

fn find(hook: &Hook) -> Vec<Finding> {
    let finding = |(handler, _): (&Handler, _)| {
        let is_a_neighbour = |index: &usize| {
            !hook.chosen.contains(index)
                && hook.source.stack.handlers[*index].event == handler.event
                && hook.source.stack.handlers[*index].matcher == handler.matcher
        };
        let read: Vec<_> = hook.own_scripts().flat_map(|script| files_in(script, Access::Read)).collect();
        let neighbours = (0..hook.source.paths.len())
            .filter(is_a_neighbour)
            .filter(|_| !read.is_empty())
            .flat_map(|index| &hook.source.paths[index]);
        let mut scripts = neighbours.filter(|path| !hook.entries.contains(path)).filter_map(|path| Script::load(path));
        let (script, name) = scripts.find_map(|script| {
            files_in(&script, Access::Write).into_iter().find(|name| read.contains(name)).map(|name| (script, name))
        })?;
        let message = format!("it reads {name}, which {} writes at the same moment", hook.project.show(&script.path));
        Some(
            Finding::advisory(RULE.code, message, "Run the two in one command, one after the other.")
                .at(&handler.file, handler.line())
                .about(name),
        )
    };
    hook.live().filter_map(finding).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

/// The data files that `script` uses in this way.
fn files_in(script: &Script, access: Access) -> Vec<String> {
    let writes = |line: &str, text: &str| {
        ["\"w\"", "'w'", "write", "touch "].iter().any(|sign| line.contains(sign))
            || line.split_once(text).is_some_and(|(before, _)| before.trim_end_matches(['"', ' ']).ends_with('>'))
    };
    let paths = script.strings.iter().filter(|spot| {
        spot.text.contains('/')
            && !spot.text.contains([' ', '*'])
            && !spot.text.starts_with("/dev/")
            && !files::is_code(spot.text.as_ref())
    });
    let wanted = paths.filter(|spot| writes(script.text_at(spot.line), &spot.text) == (access == Access::Write));
    wanted.filter_map(|spot| spot.text.rsplit('/').next()).filter(|name| name.len() > 2).map(String::from).collect()
}
