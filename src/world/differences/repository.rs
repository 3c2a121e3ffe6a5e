//! What a world's repository lacks of the real one.

use super::{Difference, Remedy};
use crate::git::usage::Usage;
use crate::world::needs::InRepository;
use crate::world::{Stage, WorldSpec};

const STAND_IN: &str = "Give the case a stand-in for git in bin/.";

impl Stage {
    pub(super) fn of_git(&self, usage: &Usage) -> Option<Difference> {
        match &self.reach.place {
            InRepository::Inside(checkout) if usage.missed_submodules(checkout) => {
                let why = "it asked git about submodules, which a control's repository lacks".into();
                Some(Difference::lasting(why, STAND_IN))
            }
            InRepository::Inside(checkout) => {
                let revision = usage.missed_revision(checkout)?;
                let key = if revision.contains(['~', '^']) { "commits" } else { "refs" };
                let why = format!("it asked git for {revision}, which the real repository has and a control's lacks");
                Some(Difference::lasting(why, &format!("Add it under `git.{key}` in the case.")))
            }
            InRepository::Unkept(top) => {
                let why = format!("it ran git, and no world can have the repository at {}", top.display());
                Some(Difference::lasting(why, STAND_IN))
            }
            InRepository::Outside => None,
        }
    }

    pub(super) fn of_git_config(&self, usage: &Usage, spec: &WorldSpec) -> Option<Difference> {
        let checkout = if let InRepository::Inside(checkout) = &self.reach.place { Some(checkout) } else { None };
        let mut values = usage.real_config(checkout, &self.needs.home);
        values.retain(|key, _| !spec.scene.configures_git(key));
        let keys = values.keys().cloned().collect::<Vec<_>>().join(" and ");
        (!values.is_empty()).then(|| Difference {
            why: format!("it read {keys} from git's configuration, where a control does not have your values"),
            fix: "Give the case the value that it needs under `git.config`.".into(),
            remedy: self.sandbox.confines().then_some(Remedy::Configure(values)),
        })
    }
}
