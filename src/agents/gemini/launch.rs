//! Sends an event to handlers as the client does. It runs inside a world.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::folders::VARIABLES;
use super::{answer, expansion, tools, transcript};
use crate::agents::session::{self, Process, Raised, due, start_in_waves};
use crate::agents::{Dispatch, Event, Handler, Moment, Route, Session, route};
use crate::confine::process::Finished;
use crate::util::files;
use crate::util::site::Site;

/// Of handlers with the same name and command, only the first runs.
pub(super) fn routes(handlers: &[Handler], event: &Event) -> Vec<Route> {
    let is_valid = event.tool_input().is_none_or(|input| tools::accepts(event, input));
    let mut firsts = HashMap::new();
    let route = |(index, handler): (usize, &Handler)| match route::by_matcher(handler, event) {
        Route::Runs if !is_valid => Route::NoSuchCall,
        Route::Runs => {
            let root = handler.plugin.as_ref().map(|plugin| plugin.root.clone());
            let first = *firsts.entry((handler.given_name.clone(), handler.command.clone(), root)).or_insert(index);
            if first == index { Route::Runs } else { Route::Duplicate(first) }
        }
        other => other,
    };
    handlers.iter().enumerate().map(route).collect()
}

pub(super) fn send(session: &mut Session, event: &Event, handlers: &[Handler], waves: &[Vec<usize>]) -> Dispatch {
    let site = session.site;
    let Raised { mut event, cwd, change, disagreement } = session.raise(event, handlers);
    if event.kind().moment == Moment::AfterCall {
        let path = files::slashed(&files::normalize(&cwd.join(event.gist())));
        event.fields["tool_response"] = tools::response(&event, &path, &change);
    }
    let path = transcript::path(site);
    session.record(&event, &path, |turns| transcript::lines(turns, &event, site));
    let routes = routes(handlers, &event);
    let due = due(waves, &routes, handlers);
    let mut in_order = due.concat();
    let runs = if in_order.iter().any(|index| handlers[*index].is_sequential) {
        in_order.sort_unstable();
        let next = |index: usize| {
            let run = start(site, &handlers[index], &event, &path);
            if let Some(input) = answer::read(&handlers[index], &event, &run).rewrite {
                event = event.with_input(input);
            }
            (index, run)
        };
        in_order.into_iter().map(next).collect()
    } else {
        start_in_waves(&due, |index| start(site, &handlers[index], &event, &path))
    };
    Dispatch { routes, runs, disagreement, ..Dispatch::default() }
}

fn start(site: &Site, handler: &Handler, event: &Event, transcript: &Path) -> Finished {
    let mut env = expansion::environment(site);
    let words = vec!["bash".into(), "-c".into(), expansion::of(handler, &env, site)];
    let mut set = |name: &str, value: &str| drop(env.insert(name.into(), value.into()));
    for name in VARIABLES.with_the_project {
        set(name, &site.project.to_string_lossy());
    }
    set("GEMINI_SESSION_ID", &site.session);
    set("GEMINI_PLANS_DIR", &transcript::folder(site).join(&site.session).join("plans").to_string_lossy());
    session::start(
        site,
        handler,
        Process { words, cwd: site.project.clone(), env, payload: payload(event, site, transcript) },
    )
}

fn payload(event: &Event, site: &Site, transcript: &Path) -> Map<String, Value> {
    let shared = [
        ("session_id", json!(site.session)),
        ("transcript_path", json!(transcript)),
        ("cwd", Value::Null),
        ("hook_event_name", Value::Null),
        ("timestamp", json!(format!("{:.3}", site.now))),
    ];
    let mut payload = Map::from_iter(shared.map(|(field, value)| (field.to_owned(), value)));
    payload.extend(event.fields.clone());
    payload["cwd"] = json!(site.project);
    if let Some((server, tool)) = event.tool_name().and_then(|name| name.strip_prefix("mcp_")?.split_once('_')) {
        payload.entry("mcp_context").or_insert(json!({"server_name": server, "tool_name": tool}));
    }
    payload
}
