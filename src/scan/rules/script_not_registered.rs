//! A hook script that nothing registers.

use super::{Find, Rule, every_agent};
use crate::report::Finding;
use crate::run::Source;
use crate::scan::hook::Hook;
use crate::util::files;

pub(super) static RULE: Rule = Rule {
    code: "script-not-registered",
    meaning: "A script in the agent's `hooks` folder does nothing until a settings file names it.",
    applies_to: every_agent,
    explains: &[],
    find: Find::InSettings(find),
};

fn find(source: &Source, hooks: &[&Hook]) -> Vec<Finding> {
    let folders = source.stack.agent.folders();
    let scripts = files::list(&source.project.join(folders.scripts))
        .unwrap_or_default()
        .into_iter()
        .filter(|path| files::is_code(path));
    let mut unused: Vec<_> = scripts
        .filter(|path| !hooks.iter().flat_map(|hook| &hook.scripts).any(|script| script.path == *path))
        .collect();
    // Settings, other scripts and the frontmatter of skills and agents can all name one.
    let project = glob::Pattern::escape(&source.project.to_string_lossy());
    let patterns = folders.naming_scripts.iter().filter(|_| !unused.is_empty());
    let others = patterns.filter_map(|pattern| glob::glob(&format!("{project}/{pattern}")).ok()).flatten().flatten();
    let code = hooks.iter().flat_map(|hook| &hook.scripts).map(|script| script.source.clone());
    let mentions: String = others.filter_map(|path| files::read_text(&path).ok()).chain(code).collect();
    let reads_an_event =
        |text: String| ["stdin", "$(cat", "jq ", "readFileSync(0"].iter().any(|sign| text.contains(sign));
    unused.retain(|path| {
        !mentions.contains(&*files::name(path))
            && !files::name(path).contains("test")
            && files::read_text(path).is_ok_and(reads_an_event)
    });
    let finding = |path: std::path::PathBuf| {
        let name = format!("{}/{}", folders.scripts, files::name(&path));
        let finding = Finding::advisory(
            RULE.code,
            format!("no settings file registers {name}"),
            "Register it under an event, or remove it.",
        );
        finding.at(source.project.join(folders.project_settings), 1).about(name).also_at(&path, 1, "this never runs")
    };
    unused.into_iter().map(finding).collect()
}
