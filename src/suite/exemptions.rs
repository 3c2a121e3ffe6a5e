//! Which hook an entry under `exempt` excuses. It is one hook, so that no later one slips in under it.

use std::collections::BTreeSet;

use crate::agents::command_names;
use crate::config::project::Project;
use crate::run::Source;
use crate::util::files;
use crate::util::text::{MASK, wildcard};

/// The handlers of `source` that the exemption `name` covers.
pub(crate) fn exempted(name: &str, source: &Source, project: &Project) -> Vec<usize> {
    let (root, home, handlers) = (&source.project, &project.home, &source.stack.handlers);
    let label = |index: &usize| handlers[*index].label_among(&source.paths[*index], root, home);
    let is_masked = name.contains(MASK) && name.contains(char::is_alphanumeric);
    // A mask stands for a secret in a command, and never for a script's name or for more of the command.
    let is_its_masked_command = |index: &usize| {
        let (label, words) = (label(index), |text: &str| text.split_whitespace().count());
        is_masked && label == handlers[*index].text() && wildcard(name, &label) && words(name) == words(&label)
    };
    let is_its_label = |index: &usize| label(index) == name || is_its_masked_command(index);
    // A folder or an interpreter is shared with hooks that do not exist yet.
    let names_its_script = |index: &usize| {
        let script = source.paths[*index].iter().rfind(|path| files::is_code(path)).cloned();
        let script =
            script.or_else(|| handlers[*index].started(root, home).into_iter().find(|path| path.starts_with(root)));
        script.is_none_or(|script| command_names(name, &files::name(&script)))
    };
    let is_named = |index: &usize| is_its_label(index) || handlers[*index].is_named_by(name) && names_its_script(index);
    let mut named: Vec<_> = (0..handlers.len()).filter(is_named).collect();
    if named.iter().map(label).collect::<BTreeSet<_>>().len() > 1 {
        named.retain(is_its_label);
    }
    named
}
