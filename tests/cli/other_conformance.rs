//! Replays what Codex CLI, Gemini CLI and Copilot CLI were recorded doing. Each file's `schema` key explains its fields.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use pretty_assertions::assert_eq;
use regex::Regex;
use serde_json::{Value, json};

use crate::conformance::placed_in;
use crate::support::{Lab, Ran, repository};

/// The recordings that one event cannot replay, by the start of their ids.
type LeftOut = &'static [(&'static str, &'static str)];

const WHOLE_SESSIONS: &str = "they record whole sessions; `payloads/` is checked on its own";
const TRUST: &str = "`try` assumes trust; what `scan` says of it is checked on its own";
const STARTED_ELSEWHERE: &str = "mustfire finds the project from any folder inside it";
const SEVERAL_EVENTS: &str = "they need several events";
const FLAGS: &str = "a flag of the client decides";

const CODEX: LeftOut = &[
    ("payload- transcript-", WHOLE_SESSIONS),
    ("trust-", TRUST),
    ("plugin-", "the client's own commands install the plugin"),
    ("backstop- settings-flag rules-project-unknown", "a flag of the client, its sandbox or its trust decides"),
    ("type-mcp-tool", "the handler is not modelled, and is CANNOT_TELL"),
    ("settings-worktree spawn-relative-subfolder spawn-git-root", STARTED_ELSEWHERE),
    ("out-pre-deny-code-mode match-code-mode", "the model's JavaScript makes the call"),
    ("out-pre-allow-updated-escalated", "the sandbox decides"),
    ("async-pre-outlives timeout-end-clamped", "they are about what happens after the client has exited"),
];

const GEMINI: LeftOut = &[
    ("payload-", WHOLE_SESSIONS),
    ("trust-", TRUST),
    ("guard- settings-extensions-none settings-migrated", FLAGS),
    ("settings-subfolder", STARTED_ELSEWHERE),
    ("timeout-default-", "each waits out a default timeout of a minute"),
    (
        "multi-two-calls policy-prefix-forms settings-edited- out-stop-retry-with-tool out-end-and-compress match-other-events",
        SEVERAL_EVENTS,
    ),
    ("out-post-tail-call out-selection-none", "the answer is not modelled, and is CANNOT_TELL"),
    ("spawn-bashrc", "the user's own shell files are no part of a world"),
    ("out-pre-deny-huge", "a report shortens the text that the model gets"),
    ("settings-all-scopes settings-system-", "only root can place the system's files"),
];

const COPILOT: LeftOut = &[
    ("payload- spawn-log-lag", WHOLE_SESSIONS),
    ("trust- config-disable-untrusted", TRUST),
    ("plant-", FLAGS),
    ("config-subfolder", STARTED_ELSEWHERE),
    ("timeout-default", "it waits out a default timeout of half a minute"),
    (
        "sweep- match-other-events match-empty-by-event config-edit-mid-session multi-parallel-calls out-stop-block-with-calls",
        SEVERAL_EVENTS,
    ),
    ("type-http spawn-powershell-only", "the handler is not modelled, and is CANNOT_TELL"),
];

fn strings(value: &Value) -> Vec<&str> {
    value.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn data(agent: &str) -> PathBuf {
    repository().join("tests/data/agents").join(agent)
}

/// `RECORDINGS` may name a folder with other files in the same format.
fn recordings(agent: &str) -> Vec<Value> {
    let folder = std::env::var_os("RECORDINGS").map_or(data(agent), |own| PathBuf::from(own).join(agent));
    let mut document: Value = serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap();
    serde_json::from_value(document["cases"].take()).unwrap()
}

struct Replay<'a> {
    agent: &'a str,
    case: &'a Value,
    lab: Lab,
}

impl<'a> Replay<'a> {
    fn new(agent: &'a str, case: &'a Value) -> Self {
        let replay =
            Self { agent, case, lab: Lab::named(case["options"]["project_dir_name"].as_str().unwrap_or("project")) };
        if case["options"]["git"] != false {
            replay.lab.git("init -q");
        }
        let settings = case.get("settings").or(case.get("config")).and_then(Value::as_object).unwrap();
        for (scope, content) in settings {
            let path = match (agent, scope.as_str()) {
                ("codex", "project") => "/project/.codex/hooks.json",
                ("codex", "user") => "/home/user/.codex/hooks.json",
                (_, "project_toml") => "/project/.codex/config.toml",
                (_, "user_toml") => "/home/user/.codex/config.toml",
                (_, "project") => "/project/.gemini/settings.json",
                (_, "user") => "/home/user/.gemini/settings.json",
                (_, path) => path,
            };
            replay.write(path, &content.as_str().map_or_else(|| content.to_string(), String::from), "644");
        }
        for file in case["files"].as_array().unwrap() {
            let [path, text, mode] = ["path", "text", "mode"].map(|key| file[key].as_str().unwrap());
            replay.write(path, text, mode);
        }
        replay
    }

    fn write(&self, path: &str, text: &str, mode: &str) {
        let path = self.real(path);
        self.lab.write(&path, self.real(text));
        fs::set_permissions(path, fs::Permissions::from_mode(u32::from_str_radix(mode, 8).unwrap())).unwrap();
    }

    fn real(&self, text: &str) -> String {
        let text = placed_in(&self.lab, text).replace("{mock_url}", "http://127.0.0.1:9");
        text.replace(r#"os.environ["HOME"] + "/ran.log""#, &format!("'{}/ran.log'", self.lab.top.display()))
    }

    /// The event that the recording is about, with the call as the client presents it.
    fn event(&self) -> Value {
        let (case, name) = (self.case, self.case["event"].as_str().unwrap());
        let (mut event, tool, input) =
            (json!({"hook_event_name": name}), case["tool"].as_str().unwrap_or_default(), &case["tool_input"]);
        let lower = name.to_lowercase();
        if lower.contains("tooluse") || lower.ends_with("tool") || lower == "permissionrequest" {
            let server = case["options"]["namespace"].as_str().filter(|own| own.starts_with("mcp"));
            (event["tool_name"], event["tool_input"]) = match (self.agent, tool) {
                ("codex", "exec_command") => (json!("Bash"), json!({"command": input["cmd"]})),
                ("codex", "apply_patch") => (json!(tool), json!({"command": input})),
                ("codex", "spawn_agent") => (json!("collaborationspawn_agent"), input.clone()),
                _ => (json!(server.map_or(tool.into(), |server| format!("{server}__{tool}"))), input.clone()),
            };
        }
        serde_json::from_str(&self.real(&event.to_string())).unwrap()
    }

    fn command(&self, words: &[&str]) -> std::process::Command {
        let mut command = self.lab.mustfire(words);
        command.args(["--agent", self.agent, "--format", "json"]);
        for pair in strings(&self.case["flags"]).windows(2).filter(|pair| pair[0] == "--plugin-dir") {
            command.args([pair[0], &self.real(pair[1])]);
        }
        for (name, value) in self.case["options"]["env"].as_object().into_iter().flatten() {
            command.env(name, self.real(value.as_str().unwrap()));
        }
        let start = self.lab.project.join(self.case["options"]["start_dir"].as_str().unwrap_or("."));
        fs::create_dir_all(&start).unwrap();
        command.current_dir(start);
        command
    }

    fn trial(&self, level: &str) -> Value {
        let input = self.lab.top.join("event.json");
        fs::write(&input, self.event().to_string()).unwrap();
        let ran = Ran::of(
            self.command(&["try", "-"]).env("MUSTFIRE_CONFINEMENT", level).stdin(fs::File::open(input).unwrap()),
        );
        assert_eq!(ran.code, 0, "{}: {}", self.case["id"], ran.stderr);
        ran.json()["trial"].take()
    }

    /// What differs between the recording and `try`.
    fn differences(&self) -> Vec<String> {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new("TOK_[A-Z0-9]+").unwrap());
        let (case, observed) = (self.case, &self.case["observed"]);
        let event = case["event"].as_str().unwrap().to_lowercase();
        let mut found = Vec::new();
        let mut compare = |field: &str, ours: Value, theirs: Value| {
            if ours != theirs && !theirs.is_null() && !strings(&case["options"]["unstable"]).contains(&field) {
                found.push(format!("{}: {field} is {ours}, and was {theirs}", case["id"].as_str().unwrap()));
            }
        };
        for level in ["namespaces", "none"] {
            let _ = fs::remove_file(self.lab.top.join("ran.log"));
            let trial = self.trial(level);
            let needs_approval = match self.agent {
                "copilot" => case["tool"].is_string() && !strings(&case["flags"]).contains(&"--allow-all-tools"),
                _ => event == "permissionrequest",
            };
            let proceeded = trial["proceeds"]
                .as_bool()
                .map(|own| own && (!needs_approval || strings(&trial["effects"]).contains(&"approve")));
            compare("action_proceeded", json!(proceeded), observed["action_proceeded"].clone());
            let seen = trial["model_sees"].to_string();
            let ours: BTreeSet<_> = TOKEN.find_iter(&seen).map(|own| own.as_str()).collect();
            // That one is the tool's own output.
            let theirs: BTreeSet<_> =
                strings(&observed["model_saw"]).into_iter().filter(|own| *own != "TOK_OUTPUT").collect();
            compare("model_saw", json!(ours), json!(theirs));
        }
        // Only without confinement could the hooks write the log. The recording also has the runs on later events.
        let log = fs::read_to_string(self.lab.top.join("ran.log")).unwrap_or_default();
        let (mut ours, mut theirs) = (log.split_whitespace().collect::<Vec<_>>(), strings(&observed["hooks_run"]));
        let of_other_events =
            "PermissionRequest PostToolUse Stop UserPromptSubmit BeforeAgent Notification post stop after";
        for labels in [&mut ours, &mut theirs] {
            labels.retain(|label| {
                event.contains(&label.to_lowercase()) || of_other_events.split(' ').all(|own| own != *label)
            });
        }
        if self.agent != "copilot" {
            ours.sort_unstable();
        }
        if !["pretooluse", "beforetool"].contains(&&*event)
            || !case["options"]["turns_before"].is_null()
            || !case["options"]["turns_after"].is_null()
        {
            for labels in [&mut ours, &mut theirs] {
                labels.sort_unstable();
                labels.dedup();
            }
        }
        compare("hooks_run", json!(ours), json!(theirs));
        found
    }
}

fn assert_agreement(agent: &str, left_out: LeftOut) {
    let all = recordings(agent);
    let is_left_out =
        |id: &str| left_out.iter().flat_map(|(starts, _)| starts.split(' ')).any(|start| id.starts_with(start));
    let cases: Vec<_> = all.iter().filter(|case| !is_left_out(case["id"].as_str().unwrap())).collect();
    println!("replaying {} of {} recordings of {agent}", cases.len(), all.len());
    let (queue, differences) = (Mutex::new(cases.iter()), Mutex::new(BTreeSet::new()));
    let next = || queue.lock().unwrap().next();
    let replay = || {
        while let Some(case) = next() {
            // A case that races against the clock gets more tries, since the machine may be busy.
            let tries = if strings(&case["tags"]).contains(&"timing") { 3 } else { 1 };
            let mut attempts = (1..=tries).map(|attempt| (attempt, Replay::new(agent, case).differences()));
            let found = attempts.find(|(attempt, found)| found.is_empty() || *attempt == tries).unwrap().1;
            differences.lock().unwrap().extend(found);
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(replay))));
    assert!(!cases.is_empty());
    assert_eq!(differences.into_inner().unwrap(), BTreeSet::new());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the recordings are from Linux")]
fn try_agrees_with_codex() {
    assert_agreement("codex", CODEX);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the recordings are from Linux")]
fn try_agrees_with_gemini() {
    assert_agreement("gemini", GEMINI);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the recordings are from Linux")]
fn try_agrees_with_copilot() {
    assert_agreement("copilot", COPILOT);
}

/// The recordings in which a file or a variable gives or withholds the trust, and no flag does.
#[test]
fn scan_doubts_a_project_hook_exactly_where_the_client_skipped_it() {
    let chosen = [
        ("codex", "trust-none trust-by-hand trust-in-project-file trust-disabled"),
        (
            "gemini",
            "trust-none trust-env trust-env-false trust-feature-off-user trust-feature-off-project trust-parent",
        ),
        (
            "copilot",
            "trust-none trust-allow-all-true trust-allow-all-1 trust-repo-hooks-env trust-saved trust-saved-in-settings",
        ),
    ];
    for (agent, ids) in chosen {
        let all = recordings(agent);
        for id in ids.split(' ') {
            let case = all.iter().find(|case| case["id"] == id).unwrap();
            let replay = Replay::new(agent, case);
            if agent == "codex" {
                let config = fs::read_to_string(replay.lab.path("~/.codex/config.toml")).unwrap_or_default();
                replay.write(
                    "/home/user/.codex/config.toml",
                    &format!("{config}\n[projects.\"/project\"]\ntrust_level = \"trusted\"\n"),
                    "644",
                );
            } else if let Some(folders) = case["options"]
                .get("trusted_folders")
                .map_or(Some(json!({"/project": "TRUST_FOLDER"})), |own| own.is_object().then(|| own.clone()))
            {
                replay.write("/home/user/.gemini/trustedFolders.json", &folders.to_string(), "600");
            }
            let report = Ran::of(&mut replay.command(&["scan", "--no-run", "--setting-sources", "project"])).json();
            let was_run = strings(&case["observed"]["hooks_run"])
                .iter()
                .any(|label| !label.contains("user") && !["plugin", "extension"].contains(label));
            assert_eq!(report.to_string().contains("\"untrusted\""), !was_run, "{agent} {id}: {report:#}");
        }
    }
}

#[test]
fn our_payload_has_the_fields_of_each_captured_one() {
    fn shape(value: &Value) -> BTreeSet<&str> {
        value.as_object().into_iter().flatten().map(|(field, _)| field.as_str()).collect()
    }
    let folders = [
        ("codex", "payloads", ".codex/hooks.json"),
        ("gemini", "payloads", ".gemini/settings.json"),
        ("copilot", "payloads/camelCase", ".github/hooks/hooks.json"),
        ("copilot", "payloads/PascalCase", ".github/hooks/hooks.json"),
    ];
    for (agent, folder, settings) in folders {
        for entry in fs::read_dir(data(agent).join(folder)).unwrap().flatten() {
            let captured: Value = serde_json::from_slice(&fs::read(entry.path()).unwrap()).unwrap();
            let file = entry.file_name().into_string().unwrap();
            let (name, lab) = (file.split('.').next().unwrap(), Lab::new());
            lab.write(
                settings,
                json!({"hooks": {name: [{"hooks": [{"type": "command", "command": "cat >&2"}]}]}}).to_string(),
            );
            let sent = |mut event: Value| {
                event["hook_event_name"] = name.into();
                let input = fs::File::open(lab.write("event.json", event.to_string()).path("event.json")).unwrap();
                let ran = Ran::of(lab.mustfire(&["try", "-", "--agent", agent, "--format", "json"]).stdin(input));
                let payload = ran.json()["trial"]["hooks"][0]["stderr"].take();
                serde_json::from_str::<Value>(payload.as_str().unwrap())
                    .unwrap_or_else(|_| panic!("{file}: {}", ran.stdout))
            };
            let whole = sent(captured.clone());
            assert_eq!(shape(&whole), shape(&captured), "{agent} {file}");
            assert_eq!(
                [&whole["tool_name"], &whole["toolName"]],
                [&captured["tool_name"], &captured["toolName"]],
                "{file}"
            );
            if !file.contains("in-subagent") && !file.contains("through-shell") {
                let mut least = captured.clone();
                least.as_object_mut().unwrap().retain(|field, _| {
                    ["tool_name", "tool_input", "toolName", "toolArgs", "toolInput"].contains(&field.as_str())
                });
                assert_eq!(shape(&sent(least)), shape(&captured), "{agent} {file}");
            }
        }
    }
}
