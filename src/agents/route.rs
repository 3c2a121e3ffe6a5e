//! Which handlers an event reaches.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Event, Handler};

/// What becomes of one handler when an event comes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Route {
    Runs,
    /// It gets the call presented as one of this tool.
    RunsAs(String),
    OtherEvent,
    /// See the handler's own `lost`.
    Lost,
    MatcherMisses,
    ConditionMisses,
    /// The identical handler at this index runs in its place.
    Duplicate(usize),
    /// The client refuses the call before any hook hears of it.
    NoSuchCall,
    /// A deny rule does so.
    Denied,
    /// It is a skill's or an agent's, and the event is not.
    OutsideItsPart,
    /// An earlier hook has refused, and the client asks no further.
    Preempted,
}

/// The route of a handler that only its event and its matcher choose.
pub(super) fn by_matcher(handler: &Handler, event: &Event) -> Route {
    let own = handler.event_kind();
    if handler.lost.is_some() && (own.is_none() || handler.is_for(event.kind())) {
        return Route::Lost;
    }
    let Some(kind) = own.filter(|_| handler.is_for(event.kind())) else { return Route::OtherEvent };
    let respelt = (kind.name != event.kind().name).then(|| event.raised_as(kind));
    match respelt.as_ref().unwrap_or(event).matched() {
        Some(value) if !handler.matcher_on(kind).matches(value) => Route::MatcherMisses,
        _ => Route::Runs,
    }
}

impl Route {
    pub(crate) fn runs(&self) -> bool {
        matches!(self, Self::Runs | Self::RunsAs(_))
    }
}

/// The folders that paths in a rule are relative to.
#[derive(Clone, Copy)]
pub(crate) struct Anchors<'a> {
    pub project: &'a Path,
    pub home: &'a Path,
}

/// A handler's own rule on which calls it gets.
pub(crate) struct CallRule<'t> {
    pub tool: &'t str,
    /// A command or a path for which it holds, unless it holds for all.
    pub example: Option<String>,
    /// Its syntax is not the client's, so it never holds.
    pub is_misspelt: bool,
}
