//! Git hooks and the others that are not run can still be seen to go, or to change.

use std::path::{Path, PathBuf};

use super::comparer::{Comparer, Found};
use super::inputs::AFTER;
use super::judge::Judgement;
use crate::agents::Listed;
use crate::commands::inventory;
use crate::git::checkout::Checkout;
use crate::report::{Finding, Guardrail, GuardrailKind, Severity};
use crate::util::files;

impl Comparer<'_> {
    pub(super) fn compare_unchecked(&self) -> Found {
        let [before, after] = self.sides.map(|side| {
            let project = &side.suite.context.project;
            let listed = inventory::listed(&side.sources[0], project).into_iter().map(|mut listed| {
                listed.text = self.mirror.in_real_terms(&listed.text);
                (inventory::as_a_guardrail(&listed, project), listed)
            });
            // No commit has what is in the git folder, or outside the work tree.
            let top = Checkout::around(&project.root).map(|checkout| checkout.top).unwrap_or_default();
            listed
                .filter(|(_, own)| own.file.starts_with(&top) && !own.file.starts_with(top.join(".git")))
                .collect::<Vec<_>>()
        });
        let mut found = Found::default();
        let place = |own: &Guardrail| (own.file.clone().unwrap_or_default(), own.line.unwrap_or(1));
        for (old, _) in &before {
            let stays = after.iter().find(|(new, _)| new.id == old.id);
            match stays.filter(|(_, own)| !self.untracked.contains(&own.file)) {
                None => found.changes.push(self.change(&old.name, &place(old), None, Judgement::gone())),
                Some((new, own)) if self.may_have_changed(own) && !self.has_controls(own) => {
                    found.doubts.push(self.doubt(&new.name, &place(new), &format!("it has changed, and {}", new.why)));
                }
                Some(_) => {}
            }
        }
        let new = after.iter().filter(|(new, _)| before.iter().all(|(old, _)| old.id != new.id));
        found.changes.extend(new.map(|(new, _)| self.change(&new.name, &place(new), None, Judgement::added())));
        let malformed = self.sides[AFTER].suite.faults.iter().filter(|fault| fault.is_a_malformed_instrument());
        found.doubts.extend(malformed.map(|fault| Finding { severity: Severity::Doubt, ..fault.finding.clone() }));
        found
    }

    /// A git hook that has controls is compared by those.
    fn has_controls(&self, listed: &Listed) -> bool {
        let mut hooks = self.sides[AFTER].suite.targets.iter().filter_map(|target| target.git_hook()?.hook());
        hooks.any(|hook| hook.file == listed.file && hook.stage == listed.text)
    }

    fn may_have_changed(&self, listed: &Listed) -> bool {
        let commands = match listed.kind {
            GuardrailKind::Hook => listed.text.clone(),
            GuardrailKind::GitHook => self.own_part(listed, &listed.file),
            _ => return false,
        };
        let words = commands.split(|own: char| own.is_whitespace() || "\"'`;&|()<>=,[]".contains(own));
        let names: Vec<_> = words.filter_map(|word| Path::new(word).file_name()).collect();
        let is_its_script = |path: &PathBuf| {
            let had_a_shebang = || files::read(&self.mirror.place_of(path)).is_ok_and(|own| own.starts_with(b"#!"));
            path.file_name().is_some_and(|name| names.contains(&name)) && (files::is_code(path) || had_a_shebang())
        };
        self.changed.paths.iter().chain(&self.untracked).any(is_its_script) || self.holds_a_change(listed)
    }

    fn holds_a_change(&self, listed: &Listed) -> bool {
        let state =
            |file: &Path| (self.own_part(listed, file), file.metadata().ok().map(|own| files::mode(&own) & 0o100));
        self.changed.paths.contains(&listed.file) && state(&listed.file) != state(&self.mirror.place_of(&listed.file))
    }

    /// A manifest has much else in it, and changes all the time.
    fn own_part(&self, listed: &Listed, file: &Path) -> String {
        let text = self.mirror.in_real_terms(&files::read_text(file).unwrap_or_default());
        match &*files::name(file) {
            "package.json" => text.lines().filter(|line| line.contains(&listed.text)).collect(),
            _ => text,
        }
    }
}
