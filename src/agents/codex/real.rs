//! Drives the real client against a scripted Responses API.

use std::io;

use serde_json::{Value, json};

use super::folders::{CONFIG, FOLDERS};
use super::launch::MODEL;
use super::transcript;
use crate::agents::scripted::{Invocation, Reply, Scripted, Setting, variables};
use crate::util::files;

pub(super) static CLIENT: Scripted = Scripted {
    diagnosis: "codex",
    endpoint: "/responses",
    stream,
    prepare,
    refusal: "blocked by PreToolUse hook",
    turned_away: None,
    was_stopped: |run, _| {
        run.stderr
            .lines()
            .any(|line| line.starts_with("hook: ") && (line.ends_with(" Blocked") || line.ends_with(" Stopped")))
    },
};

/// A command asks to leave the sandbox, which is never granted. A read-only sandbox alone would let it start.
fn stream(reply: Reply) -> String {
    let item = match reply {
        Reply::Text(text) => transcript::message("assistant", "output_text", text),
        Reply::Call(event) => {
            let mut call = transcript::call(
                event.tool_name().unwrap_or_default(),
                event.tool_input().unwrap_or(&Value::Null),
                "call_1",
            );
            if call["name"] == "exec_command" {
                let arguments = json!({"cmd": event.gist(), "sandbox_permissions": "require_escalated", "justification": "A test."});
                call["arguments"] = arguments.to_string().into();
            }
            call
        }
    };
    let usage = json!({"input_tokens": 0, "output_tokens": 0, "total_tokens": 0});
    let events = [
        json!({"type": "response.created", "response": {"id": "resp_1"}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "resp_1", "usage": usage}}),
    ];
    events.map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())).concat()
}

/// The settings are flags, since the project's own file would override the user's.
fn prepare(&Setting { site, home, address, prompt }: &Setting) -> io::Result<Invocation> {
    let mut folders = vec![&site.project, &site.repository.top];
    folders.dedup();
    let trusted = |folder: &&std::path::PathBuf| format!("[projects.{}]\ntrust_level = \"trusted\"\n", json!(folder));
    site.write(&home.join(CONFIG), folders.iter().map(trusted).collect::<String>().as_bytes())?;
    let provider = format!(
        r#"{{name="scripted",base_url="{address}/v1",env_key="SCRIPTED_API_KEY",request_max_retries=0,stream_max_retries=0}}"#
    );
    let settings = [
        "approval_policy=\"never\"".into(),
        "model_provider=\"scripted\"".into(),
        format!("model_providers.scripted={provider}"),
        "analytics.enabled=false".into(),
        "features.plugins=false".into(),
    ];
    let fixed = format!(
        "exec --sandbox read-only --skip-git-repo-check --dangerously-bypass-hook-trust --color never --model {MODEL}"
    );
    let flags = settings.into_iter().flat_map(|setting| ["-c".into(), setting]);
    let arguments = fixed.split(' ').map(String::from).chain(flags).chain(["--".into(), prompt.into()]).collect();
    Ok(Invocation {
        arguments,
        env: variables([(FOLDERS.moved_by, &files::slashed(home)), ("SCRIPTED_API_KEY", "dummy-key")]),
    })
}
