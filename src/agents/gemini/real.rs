//! Drives the real client against a scripted Gemini API.

use std::io;
use std::path::Path;

use serde_json::json;

use super::folders::FOLDERS;
use crate::agents::scripted::{Invocation, Reply, Scripted, Setting, variables};
use crate::confine::process::End;
use crate::util::files;

/// Without a pattern the rule would take the tool away, and no hook would hear of the call.
const GUARD: &str = "[[rule]]\ntoolName = \"*\"\nargsPattern = \".*\"\ndecision = \"deny\"\npriority = 999\n";

pub(super) static CLIENT: Scripted = Scripted {
    diagnosis: "gemini",
    endpoint: ":streamGenerateContent",
    stream,
    prepare,
    refusal: "Tool execution blocked",
    // It says so of `.env`, `.git` and `node_modules` too.
    turned_away: Some("Path not in workspace"),
    was_stopped: |run, _| run.end == End::Exit(0),
};

fn stream(reply: Reply) -> String {
    let part = match reply {
        Reply::Text(text) => json!({"text": text}),
        Reply::Call(event) => json!({"functionCall": {"name": event.tool_name(), "args": event.tool_input()}}),
    };
    let candidate = json!({"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0});
    let usage = json!({"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2});
    format!("data: {}\n\n", json!({"candidates": [candidate], "usageMetadata": usage}))
}

fn prepare(&Setting { site, home, address, prompt }: &Setting) -> io::Result<Invocation> {
    let has_its_own = |folder: &&&str| !files::matching(Path::new(folder), "policies/*").is_empty();
    if let Some(folder) = FOLDERS.managed.iter().find(has_its_own) {
        return Err(io::Error::other(format!(
            "the policies in {folder} would replace the one that keeps a call from running"
        )));
    }
    let settings = json!({
        "security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
    });
    site.write(&home.join(FOLDERS.project_settings), settings.to_string().as_bytes())?;
    let guard = home.join("guard.toml");
    site.write(&guard, GUARD.as_bytes())?;
    let fixed = "--model gemini-2.5-flash --output-format stream-json --approval-mode yolo --admin-policy";
    let arguments =
        fixed.split(' ').map(String::from).chain([files::slashed(&guard), format!("--prompt={prompt}")]).collect();
    let env = variables([
        (FOLDERS.moved_by, &files::slashed(home)),
        ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", &files::slashed(&home.join("none.json"))),
        ("GOOGLE_GEMINI_BASE_URL", address),
        ("GEMINI_API_KEY", "dummy-key"),
        ("GEMINI_TELEMETRY_ENABLED", "false"),
        ("GEMINI_SANDBOX", "false"),
        ("GEMINI_CLI_NO_RELAUNCH", "true"),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    ]);
    Ok(Invocation { arguments, env })
}
