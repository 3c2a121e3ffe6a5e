//! What only a copied world does differently.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Difference, Remedy, Signs};
use crate::agents;
use crate::script::Script;
use crate::util::{files, text};
use crate::world::Stage;

/// What an instrument's code names of the things that a copied world has elsewhere.
struct Mentions {
    /// The scripts with a fixed path, if they or a command have any.
    fixed_paths: Option<Vec<PathBuf>>,
    linked_output: Option<PathBuf>,
}

impl Stage {
    pub(super) fn of_a_copy(&self, signs: &Signs, code: &[Script]) -> Vec<Difference> {
        let (mentions, mut met) = (self.mentions(code), Vec::new());
        if let Some(scripts) = &mentions.fixed_paths {
            met.push(Difference {
                why: "it names /tmp, HOME or the project by a fixed path, and here a control runs in a copy".into(),
                fix: format!(
                    "Use $TMPDIR, $HOME and ${}, or run it where namespaces are allowed.",
                    agents::DEFAULT.variables().project
                ),
                remedy: Some(Remedy::Relocate(scripts.clone())),
            });
        }
        if let Some(shown) = mentions.linked_output.as_ref().map(|folder| self.shown(folder)) {
            let why = format!("it looks into {shown}, which is too large to copy and is only a link here");
            met.push(Difference::lasting(
                why,
                &format!("Add `keep: [{shown}]` to instrument.yaml, to have it copied."),
            ));
        }
        if signs.crashed && !self.sandbox.scratch.suits_a_copy() {
            let why = "it ran in a copy, in a temporary folder with an awkward name or where no program may start";
            met.push(Difference::lasting(why.into(), "Set TMPDIR to an ordinary folder."));
        }
        met
    }

    /// `scripts` are an instrument's code, with the commands that start it.
    fn mentions(&self, scripts: &[Script]) -> Mentions {
        let (all, mut shared) = (self.fixed_folders(), self.fixed_folders());
        // The project's and HOME's paths in a command always lead into the copy.
        shared.retain(|folder| self.views.iter().all(|view| view.root != *folder));
        let has_fixed_path = |script: &&Script| {
            let folders = if script.inline_at.is_some() { &shared } else { &all };
            text::paths_below(&script.source, folders).next().is_some()
        };
        let fixed: Vec<_> = scripts.iter().filter(has_fixed_path).collect();
        let files = fixed.iter().filter(|script| script.inline_at.is_none()).map(|script| script.path.clone());
        let words = scripts.iter().flat_map(|script| {
            let operands = script.commands.iter().flat_map(|(words, _)| words.iter().skip(1));
            operands.chain(script.strings.iter().map(|spot| &spot.text))
        });
        let names: BTreeSet<_> = words.filter_map(|word| word.trim_end_matches('/').rsplit('/').next()).collect();
        let is_linked =
            |folder: &PathBuf| names.contains(&*files::name(folder)) && !self.copied_outputs().contains(folder);
        Mentions {
            fixed_paths: (!fixed.is_empty()).then(|| files.collect()),
            linked_output: self.outputs().find(is_linked),
        }
    }
}
