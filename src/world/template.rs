//! `${project}`, `${now-2h}` and the other placeholders, so that no fixture rots.

use std::path::{Path, PathBuf};

use super::scene::Scene;
use crate::util::age::Age;
use crate::util::files;
use crate::util::site::Site;

pub(crate) struct Template<'a> {
    site: &'a Site,
    scene: &'a Scene,
}

impl<'a> Template<'a> {
    pub(crate) fn new(site: &'a Site, scene: &'a Scene) -> Self {
        Self { site, scene }
    }

    /// Any other `${…}` stays, since planted text is often shell. `$${project}` gives `${project}`.
    pub(crate) fn fill(&self, text: &str) -> String {
        let mut pieces = text.split("${");
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match piece.split_once('}').and_then(|(name, rest)| Some((self.value(name)?, rest))) {
                Some(_) if filled.ends_with('$') => filled.extend(["{", piece]),
                Some((value, rest)) => filled.extend([&value, rest]),
                None => filled.extend(["${", piece]),
            }
        }
        if self.scene.relocated.is_some() { self.site.relocate(&filled) } else { filled }
    }

    /// A path from the project, or from `~`.
    pub(crate) fn path(&self, text: &str) -> PathBuf {
        files::written(&self.fill(text), &self.site.project, &self.site.home)
    }

    fn value(&self, name: &str) -> Option<String> {
        let text = |path: &Path| Some(files::slashed(path));
        match name.split_once(':').unwrap_or((name, "")) {
            ("project", "") => text(&self.site.project),
            ("home", "") => text(&self.site.home),
            ("tmp", "") => text(&self.site.tmp),
            ("plugin", "") => text(self.site.plugin.as_ref()?),
            ("session", "") => Some(self.site.session.clone()),
            ("worktree", name) => text(&self.scene.history.as_ref()?.worktree_path(name, self.site)),
            (time, format) => self.time(time.strip_prefix("now")?, format),
        }
    }

    fn time(&self, offset: &str, format: &str) -> Option<String> {
        let time = match offset.trim().split_at_checked(1) {
            None => self.site.now,
            Some(("-", age)) => age.trim().parse::<Age>().ok()?.before(self.site.now),
            Some(("+", ahead)) => Age(-ahead.trim().parse::<Age>().ok()?.0).before(self.site.now),
            Some(_) => return None,
        };
        match format {
            "" => Some(format!("{time:.0}")),
            "unix" => Some(time.as_second().to_string()),
            "ms" => Some(time.as_millisecond().to_string()),
            "date" => Some(time.strftime("%F").to_string()),
            _ => None,
        }
    }
}

/// A placeholder that starts like a time and is none, such as `${now-2}`. Left as text, it would go unnoticed.
pub(crate) fn bad_time(text: &str) -> Option<&str> {
    let (site, scene) = (Site::default(), Scene::default());
    let names = text.split("${").skip(1).filter_map(|piece| Some(piece.split_once('}')?.0));
    names
        .filter(|name| name.starts_with("now-") || name.starts_with("now+"))
        .find(|name| Template::new(&site, &scene).value(name).is_none())
}

/// Makes text that is not a fixture's come through [`Template::fill`] unchanged.
pub(crate) fn escape(text: &str) -> String {
    let (site, scene) = (Site::default(), Scene::default());
    let is_ours =
        |piece: &str| piece.split_once('}').is_some_and(|(name, _)| Template::new(&site, &scene).value(name).is_some());
    let mut pieces = text.split("${");
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |escaped, piece| escaped + if is_ours(piece) { "$${" } else { "${" } + piece)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_text_is_filled_to_itself() {
        let text = "echo ${home} $${project} ${HOME} ${now-2h} $${x} ${";
        assert_eq!(Template::new(&Site::default(), &Scene::default()).fill(&escape(text)), text);
    }
}
