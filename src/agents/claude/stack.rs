//! Several settings files, merged, and which of their handlers an event reaches.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::event::Event;
use super::handler::{Defect, DefectKind, Handler};
use super::settings::Settings;
use super::{matcher, rule, tools};

/// Later scopes take precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Scope {
    User,
    Project,
    Local,
    /// `--settings`.
    Flag,
    Plugin,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Stack {
    pub files: Vec<(Scope, Settings)>,
    pub handlers: Vec<Handler>,
    /// What the `env` blocks give every hook.
    pub env: BTreeMap<String, String>,
    /// The rules of every `permissions.deny`.
    pub denied: Vec<String>,
}

impl Stack {
    pub(crate) fn of(mut files: Vec<(Scope, Settings)>) -> Self {
        files.sort_by_key(|(scope, _)| *scope);
        let mut env = BTreeMap::new();
        let (mut disabled, mut denied) = (None, Vec::new());
        for (scope, settings) in files.iter().filter(|(_, settings)| settings.voided_by().is_none()) {
            env.extend(settings.env.clone());
            denied.extend(settings.denied.clone());
            match settings.disable_all {
                Some((true, line)) => {
                    disabled = Some(Defect {
                        kind: DefectKind::Disabled,
                        file: settings.path.clone(),
                        line,
                        cause: "`disableAllHooks` is true".into(),
                        fix: "Remove `disableAllHooks`.".into(),
                    });
                }
                Some((false, _)) if *scope >= Scope::Local => disabled = None,
                _ => {}
            }
        }
        let mut handlers: Vec<_> = files.iter().flat_map(|(_, settings)| settings.handlers.clone()).collect();
        for handler in handlers.iter_mut().filter(|handler| handler.lost.is_none()) {
            handler.lost.clone_from(&disabled);
        }
        Self { files, handlers, env, denied }
    }
}

/// What becomes of one handler when an event comes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Route {
    Runs,
    /// It gets a Monitor call presented as a Bash call.
    RunsAsBash,
    OtherEvent,
    /// See the handler's own `lost`.
    Lost,
    MatcherMisses,
    ConditionMisses,
    /// The identical handler at this index runs in its place.
    Duplicate(usize),
    /// The client refuses the call before any hook hears of it.
    NoSuchCall,
    /// So it does with a Read that a deny rule covers.
    Denied,
}

impl Route {
    pub(crate) fn runs(&self) -> bool {
        matches!(self, Self::Runs | Self::RunsAsBash)
    }
}

/// The folders that paths in a rule are relative to, and the deny rules.
#[derive(Clone, Copy)]
pub(crate) struct Anchors<'a> {
    pub project: &'a Path,
    pub home: &'a Path,
    pub denied: &'a [String],
}

/// One route for each of `handlers`. `event` must be [`Event::settled`].
pub(crate) fn route(handlers: &[Handler], event: &Event, anchors: Anchors) -> Vec<Route> {
    let mut routes: Vec<_> = handlers.iter().map(|handler| route_one(handler, event, anchors)).collect();
    let mut winners = BTreeMap::new();
    for (index, handler) in handlers.iter().enumerate().rev() {
        if routes[index].runs() {
            let plugin = handler.plugin.as_ref().map(|plugin| &plugin.root);
            let key = (&handler.kind, &handler.command, &handler.args, &handler.condition, plugin);
            let winner = *winners.entry(key).or_insert(index);
            if winner != index {
                routes[index] = Route::Duplicate(winner);
            }
        }
    }
    routes
}

fn route_one(handler: &Handler, event: &Event, anchors: Anchors) -> Route {
    let facts = event.facts();
    if handler.lost.is_some() && (handler.event == facts.name || handler.facts().is_none()) {
        return Route::Lost;
    }
    if handler.event != facts.name {
        return Route::OtherEvent;
    }
    if event.tool_name().is_some_and(|name| tools::GONE.iter().any(|(gone, _)| *gone == name)) || !event.fits_its_tool()
    {
        return Route::NoSuchCall;
    }
    if event.tool_name() == Some("Read")
        && anchors.denied.iter().any(|denial| rule::holds(denial, "Read", event, anchors))
    {
        return Route::Denied;
    }
    let matches = |value: &str| matcher::matches(handler.matcher.as_deref(), value);
    let watches_monitor = facts.name == "PreToolUse" && event.tool_name() == Some("Monitor");
    let route = match facts.matched.and_then(|field| event.text(field)) {
        Some(value) if !matches(value) && watches_monitor && matches("Bash") => Route::RunsAsBash,
        Some(value) if !matches(value) => return Route::MatcherMisses,
        _ => Route::Runs,
    };
    let tool = if route == Route::RunsAsBash { Some("Bash") } else { event.tool_name() };
    match (&handler.condition, tool) {
        (None, _) => route,
        (Some(condition), Some(tool)) if rule::holds(condition, tool, event, anchors) => route,
        (Some(_), _) => Route::ConditionMisses,
    }
}
