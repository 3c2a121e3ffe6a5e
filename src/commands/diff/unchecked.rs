//! Rules, git hooks and the others that are not run can still be seen to go, or to change.

use std::path::{Path, PathBuf};

use super::comparer::{Comparer, Found};
use super::inputs::AFTER;
use super::judge::Judgement;
use crate::agents::Listed;
use crate::commands::inventory;
use crate::git::checkout::Checkout;
use crate::report::{Finding, Guardrail, GuardrailKind, Severity};
use crate::util::{files, shell};

impl Comparer<'_> {
    pub(super) fn compare_unchecked(&self) -> Found {
        let [before, after] = self.sides.map(|side| {
            let project = &side.suite.context.project;
            let listed = inventory::listed(&side.source).into_iter().map(|mut listed| {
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
        for (old, listed) in &before {
            let is_stricter = |text: &str| {
                listed.text.strip_prefix("ask ").is_some_and(|rule| text.strip_prefix("deny ") == Some(rule))
            };
            let stays = after
                .iter()
                .find(|(new, own)| new.id == old.id || old.kind == GuardrailKind::Rule && is_stricter(&own.text));
            match stays {
                None => found.changes.push(self.change(&old.name, &place(old), None, Judgement::gone())),
                Some((new, own)) if self.may_have_changed(own) => {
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

    fn may_have_changed(&self, listed: &Listed) -> bool {
        let words = shell::commands(&listed.text).concat();
        let is_its_script =
            |path: &PathBuf| files::is_code(path) && words.iter().any(|word| word.ends_with(&*files::name(path)));
        match listed.kind {
            GuardrailKind::Hook => self.changed.paths.iter().any(is_its_script) || self.holds_a_change(listed),
            GuardrailKind::GitHook => self.holds_a_change(listed),
            _ => false,
        }
    }

    /// A manifest or a skill has much else in it, and changes all the time.
    fn holds_a_change(&self, listed: &Listed) -> bool {
        let own_part = |file: &Path| {
            let text = self.mirror.in_real_terms(&files::read_text(file).unwrap_or_default());
            match &*files::name(file) {
                "package.json" => text.lines().filter(|line| line.contains(&listed.text)).collect(),
                _ if files::has_extension(file, "md") => text.split("\n---").next().unwrap_or_default().to_owned(),
                _ => text,
            }
        };
        self.changed.paths.contains(&listed.file)
            && own_part(&listed.file) != own_part(&self.mirror.place_of(&listed.file))
    }
}
