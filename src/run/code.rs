//! The source of a hook.

use std::path::{Path, PathBuf};

use super::Source;
use crate::script::{self, Language, Script};
use crate::util::{files, shell};

pub(crate) struct HookCode {
    /// The files that its commands name as programs or scripts. They need not exist.
    pub entries: Vec<PathBuf>,
    /// Those files, what they load, and the commands themselves.
    pub scripts: Vec<Script>,
    /// It starts a file that is in no language that mustfire reads.
    pub has_unread_code: bool,
}

impl HookCode {
    /// For the handlers of `source` at `chosen`.
    pub(crate) fn of(source: &Source, chosen: &[usize], home: &Path) -> Self {
        let handlers = || chosen.iter().map(|index| &source.stack.handlers[*index]);
        let inline = Self::inline(source, chosen);
        let programs: Vec<_> = inline
            .iter()
            .flat_map(|script| &script.commands)
            .filter_map(|(words, _)| words.first())
            .map(Path::new)
            .filter_map(Path::file_name)
            .collect();
        let is_an_entry = |path: &&PathBuf| {
            files::is_code(path)
                || path.file_name().is_some_and(|name| programs.contains(&name))
                    && !["/bin", "/usr", "/opt"].iter().any(|system| path.starts_with(system))
        };
        let mut entries: Vec<_> =
            chosen.iter().flat_map(|index| &source.paths[*index]).filter(is_an_entry).cloned().collect();
        // A package script is a part of the hook if it reads the event. Any other is a checker that the hook starts.
        let commands = inline.iter().flat_map(|script| &script.commands);
        let packaged = commands.filter_map(|(words, _)| script::package_script(words, &source.project));
        let named = packaged.flat_map(|(_, command)| shell::commands(&command).concat());
        let reads_the_event = |path: &PathBuf| Script::load(path).is_some_and(|script| !script.fields.is_empty());
        entries.extend(named.map(|word| files::normalize(&source.project.join(word))).filter(reads_the_event));
        entries.sort();
        entries.dedup();
        let plugin = handlers().find_map(|handler| Some(handler.plugin.as_ref()?.root.as_path()));
        let roots: Vec<_> = plugin.into_iter().chain([source.project.as_path(), home]).collect();
        let scripts: Vec<_> = script::with_imports(&entries, &roots).into_iter().chain(inline).collect();
        let is_unread = |entry: &PathBuf| scripts.iter().all(|script| script.path != *entry) && entry.is_file();
        Self { has_unread_code: entries.iter().any(is_unread), entries, scripts }
    }

    /// Only their commands.
    pub(crate) fn inline(source: &Source, chosen: &[usize]) -> Vec<Script> {
        let handlers = chosen.iter().map(|index| &source.stack.handlers[*index]);
        let commands = handlers.filter(|handler| handler.is_modelled() && handler.args.is_none());
        commands.map(|own| Script::parse(&own.file, Language::Shell, own.command.clone(), Some(own.line()))).collect()
    }
}
