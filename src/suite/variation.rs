//! Changed code or limits for one run of an instrument.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use crate::agents::{Handler, Permissions};
use crate::trace::Tracing;
use crate::world::scene::Planted;

/// How one run differs from the instrument as it is installed.
#[derive(Clone, Default)]
pub(crate) struct Variation {
    /// It is stopped after this long, where its own limit is longer.
    pub time_limit: Option<Duration>,
    /// The same for a hook, but that says nothing against it.
    pub patience: Option<Duration>,
    pub patches: Vec<Patch>,
    pub tracing: Option<Tracing>,
}

#[derive(Clone)]
pub(crate) enum Patch {
    /// A real path, and the text that it has in the world.
    File(PathBuf, String),
    /// The same, and it may be executed.
    Executable(PathBuf, String),
    /// In place of the source's handler at this index.
    Handler(usize, Box<Handler>),
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    Command(String),
    /// The permission rule at this index is gone.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    WithoutRule(usize),
}

impl Variation {
    pub(super) fn files(&self) -> impl Iterator<Item = Planted> {
        self.patches.iter().filter_map(|patch| match patch {
            Patch::File(path, text) => Some(Planted::in_place_of(path, text)),
            Patch::Executable(path, text) => Some(Planted { executable: true, ..Planted::in_place_of(path, text) }),
            _ => None,
        })
    }

    pub(super) fn command<'a>(&'a self, installed: &'a str) -> &'a str {
        let text = self
            .patches
            .iter()
            .fold(installed, |text, patch| if let Patch::Command(other) = patch { other } else { text });
        self.tracing.as_ref().map_or(text, |tracing| tracing.tracer.command(text))
    }

    pub(super) fn permissions<'a>(&self, installed: &'a Permissions) -> Cow<'a, Permissions> {
        self.patches.iter().fold(Cow::Borrowed(installed), |permissions, patch| match patch {
            Patch::WithoutRule(index) => Cow::Owned(permissions.into_owned().without(*index)),
            _ => permissions,
        })
    }

    pub(super) fn handler<'a>(&'a self, index: usize, installed: &'a Handler) -> Handler {
        let installed = self.patches.iter().fold(installed, |handler, patch| match patch {
            Patch::Handler(at, other) if *at == index => other,
            _ => handler,
        });
        let is_shorter =
            |limit: &Duration| installed.event_kind().is_some_and(|kind| *limit < installed.time_limit(kind));
        let timeout = self.time_limit.filter(is_shorter).map(|limit| limit.as_secs_f64()).or(installed.timeout);
        Handler { timeout, ..installed.clone() }
    }
}
