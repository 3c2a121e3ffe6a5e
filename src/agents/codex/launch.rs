//! Sends an event to handlers as the client does. It runs inside a world.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::folders::FOLDERS;
use super::{tools, transcript};
use crate::agents::session::{self, Process, Raised, due, start_in_waves};
use crate::agents::{Dispatch, Event, Handler, Moment, Route, Session, route};
use crate::util::site::Site;

pub(super) const MODEL: &str = "gpt-5.5";

/// Identical handlers all run.
pub(super) fn routes(handlers: &[Handler], event: &Event) -> Vec<Route> {
    handlers.iter().map(|handler| route::by_matcher(handler, event)).collect()
}

pub(super) fn send(session: &mut Session, event: &Event, handlers: &[Handler], waves: &[Vec<usize>]) -> Dispatch {
    let site = session.site;
    let Raised { event, cwd, disagreement, .. } = session.raise(event, handlers);
    let path = transcript::path(site);
    session.record(&event, &path, |turns| transcript::lines(turns, &event, site));
    let (routes, payload) = (routes(handlers, &event), payload(&event, site, &cwd, &path));
    let runs = start_in_waves(&due(waves, &routes, handlers), |index| {
        let (handler, mut env) = (&handlers[index], site.env.clone());
        if let Some(plugin) = &handler.plugin {
            let data = FOLDERS.of_user_in(site).join("plugins/data").join(&plugin.id);
            let _ = site.make_folder(&data);
            for (name, path) in [("PLUGIN_ROOT", site.place_of(&plugin.root)), ("PLUGIN_DATA", data)] {
                let names = [name.to_owned(), format!("CLAUDE_{name}")];
                env.extend(names.map(|name| (name, path.to_string_lossy().into())));
            }
        }
        let words = vec![handler.shell.clone().unwrap_or_else(|| "bash".into()), "-c".into(), handler.command.clone()];
        // A hook starts where the client did, whatever folder the call is for.
        session::start(site, handler, Process { words, cwd: site.cwd.clone(), env, payload: payload.clone() })
    });
    Dispatch { routes, runs, disagreement, ..Dispatch::default() }
}

fn payload(event: &Event, site: &Site, cwd: &Path, transcript: &Path) -> Map<String, Value> {
    let kind = event.kind();
    let shared = [
        ("session_id", json!(site.session)),
        ("turn_id", json!("01a2d727-b599-7621-bd36-ac13643a268d")),
        ("transcript_path", json!(transcript)),
        ("cwd", Value::Null),
        ("hook_event_name", Value::Null),
        ("model", json!(MODEL)),
        ("permission_mode", json!("default")),
    ];
    let sent = shared.into_iter().filter(|(field, _)| kind.has_field(field));
    let mut payload: Map<_, _> = sent.map(|(field, value)| (field.to_owned(), value)).collect();
    payload.extend(event.fields.clone());
    payload["cwd"] = json!(cwd);
    for (field, usual) in [("thread_id", json!(site.session)), ("agent_transcript_path", json!(transcript))] {
        if event.text(field) == Some("") {
            payload[field] = usual;
        }
    }
    if kind.moment == Moment::Asking {
        payload.shift_remove("tool_use_id");
    } else if let Some(response) = tools::patch_response(event) {
        payload.entry("tool_target_is_remote").or_insert(false.into());
        if event.text("tool_response") == Some("") {
            payload["tool_response"] = response.into();
        }
    }
    payload
}
