//! What the permission rules decide about an event of a delivery. No world is needed for that.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::Delivery;
use crate::agents::{self, Anchors, Event, Permissions, Route, Ruling, Surroundings};
use crate::util::site::Site;
use crate::world::scene::Content;
use crate::world::template::Template;

impl Delivery<'_> {
    /// A world in which every path is the real one.
    pub(super) fn real_site(&self) -> Site {
        Site {
            project: self.needs.project.clone(),
            home: self.needs.home.clone(),
            tmp: "/tmp".into(),
            plugin: self.needs.plugins.first().cloned(),
            nested_worktrees: agents::nested_worktrees(),
            ..Site::default()
        }
    }

    /// `event` as the client has it, and the folder that the model is in.
    fn settled(&self, event: &Event, site: &Site) -> (Event, PathBuf) {
        let template = Template::new(site, &self.spec.scene);
        let cwd = template.path(event.text("cwd").or(self.spec.cwd.as_deref()).unwrap_or_default());
        (event.map_text(&|text| template.fill(text)).settled(&site.project, &cwd, &site.home), cwd)
    }

    /// `None` where `event` is no call.
    pub(crate) fn ruling(&self, permissions: &Permissions, event: &Event) -> Option<Ruling> {
        let (site, scene) = (self.real_site(), &self.spec.scene);
        let (event, cwd) = self.settled(event, &site);
        let links = scene.files.iter().filter_map(|file| match &file.content {
            Content::Link(target) => {
                Some((file.place(&site, scene), Path::new(&Template::new(&site, scene).fill(target)).to_owned()))
            }
            _ => None,
        });
        let links: Vec<_> = links.collect();
        event.agent.rule_on(
            permissions,
            &event,
            Surroundings { project: &site.project, cwd: &cwd, home: &site.home, links: &links },
        )
    }

    /// Each deny or ask rule that would be enough for what the rules decide about `event`.
    pub(crate) fn rules_that_decide(&self, permissions: &Permissions, event: &Event) -> Vec<usize> {
        let (mut left, mut found) = (Cow::Borrowed(permissions), Vec::<usize>::new());
        while let Some(rule) = self.ruling(&left, event).filter(Ruling::stops).and_then(|ruling| ruling.rule)
            && found.first().is_none_or(|first| permissions.rules[*first].list == permissions.rules[rule].list)
        {
            found.push(rule);
            left = Cow::Owned(left.into_owned().without(rule));
        }
        found
    }

    /// The rule that refuses the call of `event` before any hook hears of it.
    pub(super) fn denial_of(&self, event: &Event) -> Option<usize> {
        let permissions = self.permissions.filter(|all| !all.rules.is_empty())?;
        self.ruling(permissions, event).filter(|ruling| ruling.is_before_hooks)?.rule
    }

    /// The route of each handler, where nothing is planted and nothing would be started.
    pub(super) fn routes_if_idle(&self, is_denied: bool) -> Option<Vec<Route>> {
        let (site, scene) = (self.real_site(), &self.spec.scene);
        let is_plain = scene.files.is_empty() && scene.history.is_none() && scene.ages.is_empty();
        if !is_plain || !self.events.before.is_empty() {
            return None;
        }
        let handlers: Vec<_> = self.handlers.iter().map(|(_, handler)| handler.clone()).collect();
        let (event, _) = self.settled(&self.events.event, &site);
        let routes = event.agent.route(&handlers, &event, Anchors { project: &site.project, home: &site.home });
        (is_denied || !routes.iter().any(Route::runs)).then_some(routes)
    }
}
