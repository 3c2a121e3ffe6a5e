//! Sends an event to handlers as the client does: one after another. It runs inside a world.

use std::io;
use std::path::Path;

use serde_json::{Map, Value, json};

use super::events::is_in_pascal_case;
use super::folders::{FOLDERS, VARIABLES};
use super::settings::is_a_settings_file;
use super::tools::{self, PATCH};
use super::{answer, transcript};
use crate::agents::session::{self, Process, Raised, due};
use crate::agents::{Decision, Dispatch, Event, Handler, Moment, Route, Session, route};
use crate::confine::process::Finished;
use crate::util::files;
use crate::util::site::Site;

/// Identical handlers all run.
pub(super) fn routes(handlers: &[Handler], event: &Event) -> Vec<Route> {
    handlers.iter().map(|handler| route::by_matcher(handler, event)).collect()
}

pub(super) fn send(session: &mut Session, event: &Event, handlers: &[Handler], waves: &[Vec<usize>]) -> Dispatch {
    let (site, kind) = (session.site, event.kind());
    let Raised { mut event, cwd, change, disagreement } = session.raise(event, handlers);
    if let Some(call) = kind.call.filter(|_| kind.moment == Moment::AfterCall) {
        event.fields[call.response] = tools::result(&event, &change);
    }
    session.record(&event, &transcript::path(site), |turns| transcript::lines(turns, site));
    let mut routes = routes(handlers, &event);
    let mut in_order = due(waves, &routes, handlers).concat();
    in_order.sort_unstable();
    let (mut runs, mut is_over) = (Vec::new(), false);
    for index in in_order {
        if is_over {
            routes[index] = Route::Preempted;
            continue;
        }
        let handler = &handlers[index];
        let own = handler.event_kind().filter(|own| own.name != kind.name).map(|own| event.raised_as(own));
        let run = start(site, handler, payload(own.as_ref().unwrap_or(&event), site, &cwd));
        if kind.moment == Moment::BeforeCall {
            let answer = answer::read(handler, &event, &run);
            is_over = answer.decision >= Some(Decision::Ask);
            event = answer.rewrite.map_or(event.clone(), |input| event.with_input(input));
        }
        runs.push((index, run));
    }
    Dispatch { routes, runs, disagreement, ..Dispatch::default() }
}

fn start(site: &Site, handler: &Handler, payload: Map<String, Value>) -> Finished {
    let plugin = handler.plugin.as_ref().map(|plugin| (site.place_of(&plugin.root), &plugin.id));
    let base = plugin.as_ref().map_or(&site.project, |(root, _)| root);
    let cwd = handler.cwd.as_ref().map_or_else(|| base.clone(), |cwd| base.join(site.relocate(cwd)));
    let mut env = site.env.clone();
    let mut set = |name: &str, value: &Path| drop(env.insert(name.into(), value.to_string_lossy().into()));
    set("COPILOT_CLI", "1".as_ref());
    set("COPILOT_CLI_BINARY_VERSION", super::VERSION.as_ref());
    for name in VARIABLES.with_the_project {
        set(name, &site.project);
    }
    if let Some(folder) = handler.file.parent().filter(|_| !is_a_settings_file(&handler.file)) {
        set("COPILOT_HOOK_DIR", &site.place_of(folder));
    }
    if let Some((root, id)) = &plugin {
        let data = FOLDERS.of_user_in(site).join("plugin-data").join(id);
        let _ = site.make_folder(&data);
        for start in ["CLAUDE_", "COPILOT_"] {
            set(&format!("{start}PLUGIN_ROOT"), root);
            set(&format!("{start}PLUGIN_DATA"), &data);
        }
        set("PLUGIN_ROOT", root);
    }
    if let Some(program) = &handler.first_path {
        let _ = make_executable(site, &cwd.join(site.relocate(program)));
    }
    let words = match &handler.args {
        Some(args) => [handler.command.clone()].into_iter().chain(args.iter().cloned()).collect(),
        None => vec!["/bin/bash".into(), "-c".into(), handler.command.clone()],
    };
    session::start(site, handler, Process { words, cwd, env, payload })
}

/// The file is written anew, since it may be a link to the real one.
fn make_executable(site: &Site, path: &Path) -> io::Result<()> {
    if files::is_executable(&path.metadata()?) {
        return Ok(());
    }
    site.write(path, &files::read(path)?)?;
    files::set_mode(path, 0o755)
}

fn payload(event: &Event, site: &Site, cwd: &Path) -> Map<String, Value> {
    let kind = event.kind();
    let is_sent = |field: &str| kind.fields.iter().any(|own| own == field);
    let time = if is_sent("session_id") { json!(format!("{:.3}", site.now)) } else { json!(site.now.as_millisecond()) };
    let name = kind.twin.filter(|_| !is_in_pascal_case(kind)).unwrap_or(kind.name);
    let shared = [
        (Event::NAME, json!(name)),
        ("sessionId", json!(site.session)),
        ("session_id", json!(site.session)),
        ("timestamp", time),
        ("cwd", json!(cwd)),
    ];
    let mut payload: Map<_, _> =
        shared.into_iter().filter(|own| is_sent(own.0)).map(|(field, value)| (field.into(), value)).collect();
    for (field, value) in &event.fields {
        let is_ours =
            [Event::NAME, "timestamp", "cwd"].contains(&field.as_str()) || kind.text == Some(field) && !is_sent(field);
        match field.as_str() {
            _ if is_ours => {}
            "transcriptPath" | "transcript_path" if value == "" => {
                _ = payload.insert(field.clone(), json!(transcript::path(site)))
            }
            "tool_name" if value == PATCH => _ = payload.insert(field.clone(), "Edit".into()),
            _ => _ = payload.insert(field.clone(), value.clone()),
        }
    }
    payload
}
