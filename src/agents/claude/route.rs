//! Which handlers an event reaches.

use std::collections::BTreeMap;

use serde_json::Value;

use super::condition;
use super::tools::TOOLS;
use crate::agents::{Anchors, Event, Handler, Moment, Route, Within};

pub(super) fn all(handlers: &[Handler], event: &Event, anchors: Anchors) -> Vec<Route> {
    let mut routes: Vec<_> = handlers.iter().map(|handler| route_one(handler, event, anchors)).collect();
    let mut winners = BTreeMap::new();
    for (index, handler) in handlers.iter().enumerate().rev() {
        if routes[index].runs() {
            let plugin = handler.plugin.as_ref().map(|plugin| &plugin.root);
            let key =
                (&handler.handler_type, &handler.command, &handler.args, &handler.condition, plugin, &handler.within);
            let winner = *winners.entry(key).or_insert(index);
            if winner != index {
                routes[index] = Route::Duplicate(winner);
            }
        }
    }
    routes
}

fn route_one(handler: &Handler, event: &Event, anchors: Anchors) -> Route {
    let kind = event.kind();
    if handler.lost.is_some() && (handler.event == kind.name || handler.event_kind().is_none()) {
        return Route::Lost;
    }
    if handler.event != kind.name {
        return Route::OtherEvent;
    }
    if event.tool_name().is_some_and(|name| TOOLS.former(name).is_some()) || !fits_its_tool(event) {
        return Route::NoSuchCall;
    }
    let is_outside = match &handler.within {
        Some(Within::Skill(..)) => event.agent.subagent(event).is_some() && kind.is_about_a_tool(),
        Some(Within::Agent(name)) => kind.is_about_a_tool() && event.subagent_type().is_some_and(|own| own != name),
        None => false,
    };
    if is_outside {
        return Route::OutsideItsPart;
    }
    let matcher = handler.matcher_on(kind);
    let stand_in = event.tool().and_then(|tool| tool.also_sent_as).filter(|_| kind.moment == Moment::BeforeCall);
    let (route, tool) = match (event.matched(), stand_in) {
        (None, _) => (Route::Runs, None),
        (Some(value), _) if matcher.matches(value) => (Route::Runs, event.tool_name()),
        (_, Some(tool)) if matcher.matches(tool) => (Route::RunsAs(tool.into()), Some(tool)),
        _ => return Route::MatcherMisses,
    };
    match (&handler.condition, tool) {
        (None, _) => route,
        (Some(rule), Some(tool)) if condition::holds(rule, tool, event, anchors) => route,
        (Some(_), _) => Route::ConditionMisses,
    }
}

fn fits_its_tool(event: &Event) -> bool {
    let input = event.tool_input().and_then(Value::as_object);
    event.tool().is_none_or(|tool| input.is_some_and(|input| tool.accepts(input)))
}
