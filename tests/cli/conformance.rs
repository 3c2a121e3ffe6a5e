//! Replays what the real client was recorded doing. The file's `schema` key explains its fields.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;

use pretty_assertions::assert_eq;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::support::{Lab, Ran, repository};

/// A recording's text, with its paths and its log moved into `lab`.
pub(crate) fn placed_in(lab: &Lab, text: &str) -> String {
    static PLACES: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new(r"\{repeat:(\d+)\}|(^|[^\w.}-])/(project|home/user)\b").unwrap());
    let fill = |found: &Captures| match found.get(1) {
        Some(count) => "x".repeat(count.as_str().parse().unwrap()),
        None => format!("{}{}", &found[2], if &found[3] == "project" { &lab.project } else { &lab.home }.display()),
    };
    // A world's HOME is its own, so the log that shows which hooks ran goes outside it.
    let log = format!("2>/dev/null >> {}/ran.log || :", lab.top.display());
    PLACES.replace_all(text, fill).replace(r#">> "$HOME/ran.log""#, &log).replace(r#">> \"$HOME/ran.log\""#, &log)
}

/// The recordings that one event cannot replay, by the start of their ids.
const LEFT_OUT: &[(&str, &str)] = &[
    ("payload- env-dump transcript-", "they record whole sessions; `payloads/` is checked on its own"),
    ("type-", "http, prompt and mcp_tool handlers are not modelled, and are CANNOT_TELL"),
    ("timeout-default-", "each waits out a default timeout of up to ten minutes"),
    (
        "out-pre-allow-vs- malformed-deny-rule-control settings-project-allow-rule settings-user-allow-rule",
        "a permission rule decides, not a hook",
    ),
    (
        "out-perm-already-allowed multi-at-mention multi-skill-shell out-post-on-failed-tool",
        "the client does not raise the event at all",
    ),
    (
        "out-stop-always- out-stop-cap- settings-once settings-env-file settings-added- multi-after-deny spawn-cwd-after-cd",
        "they need several events",
    ),
    ("settings-skill- settings-agent-", "they need a skill or an agent to have been started"),
    ("settings-bare settings-safe-mode settings-bypass-mode settings-plan-mode", "they turn on a mode of the client"),
    ("settings-started-in- settings-project-dir-in-subdir", "mustfire finds the project from any folder inside it"),
    ("if-unparsable", "the call fails for its own syntax; that the hook does not run is a unit test"),
    ("out-compact-continue-false", "the text reaches the model only as the output of /compact, in a later turn"),
];

fn is_left_out(id: &str) -> bool {
    LEFT_OUT.iter().flat_map(|(starts, _)| starts.split(' ')).any(|start| id.starts_with(start))
}

fn strings(value: &Value) -> Vec<&str> {
    value.as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

struct Replay<'a> {
    case: &'a Value,
    lab: Lab,
}

impl<'a> Replay<'a> {
    fn new(case: &'a Value) -> Self {
        let replay = Self { case, lab: Lab::named(case["options"]["project_dir_name"].as_str().unwrap_or("project")) };
        for file in case["files"].as_array().unwrap() {
            let path = replay.real(file["path"].as_str().unwrap());
            replay.lab.write(&path, replay.real(file["text"].as_str().unwrap()));
            fs::set_permissions(
                path,
                fs::Permissions::from_mode(u32::from_str_radix(file["mode"].as_str().unwrap(), 8).unwrap()),
            )
            .unwrap();
        }
        for (scope, path) in [
            ("user", "~/.claude/settings.json"),
            ("project", ".claude/settings.json"),
            ("local", ".claude/settings.local.json"),
        ] {
            if let Some(settings) = case["settings"].get(scope) {
                replay
                    .lab
                    .write(path, replay.real(&settings.as_str().map_or_else(|| settings.to_string(), String::from)));
            }
        }
        replay
    }

    fn real(&self, text: &str) -> String {
        placed_in(&self.lab, text)
    }

    fn event(&self) -> Value {
        let (case, name) = (self.case, self.case["event"].as_str().unwrap());
        let mut event = json!({"hook_event_name": name});
        let call = case["options"]["subagent_turns"][0]
            .get(0)
            .map_or((&case["tool"], &case["tool_input"]), |call| (&call["tool"], &call["input"]));
        if name == "UserPromptExpansion" {
            event["command_name"] = case["prompt"].as_str().unwrap()[1..].split(' ').next().into();
        } else if name == "PreSkillShellCommand" {
            (event["tool_name"], event["tool_input"]) = (json!("Bash"), json!({"command": "touch marker"}));
        } else if name.contains("ToolUse") || name == "PermissionRequest" {
            (event["tool_name"], event["tool_input"]) = (call.0.clone(), call.1.clone());
        }
        if case["options"]["turns_before"][0][0]["input"]["command"] == "cd sub" {
            event["cwd"] = json!("sub");
        }
        serde_json::from_str(&self.real(&event.to_string())).unwrap()
    }

    fn trial(&self, level: &str) -> Value {
        let mut command = self.lab.mustfire(&["try", "-", "--format", "json"]);
        for pair in strings(&self.case["options"]["args"]).chunks(2).filter(|pair| pair[0] != "--mcp-config") {
            let mut value = self.real(pair[1]);
            if value.starts_with('{') {
                self.lab.write("flag.json", std::mem::replace(&mut value, "flag.json".into()));
            }
            command.args([pair[0], &value]);
        }
        for (name, value) in self.case["options"]["env"].as_object().into_iter().flatten() {
            command.env(name, self.real(value.as_str().unwrap()));
        }
        let input = self.lab.top.join("event.json");
        fs::write(&input, self.event().to_string()).unwrap();
        let ran = Ran::of(command.env("MUSTFIRE_CONFINEMENT", level).stdin(fs::File::open(input).unwrap()));
        assert_eq!(ran.code, 0, "{}: {}", self.case["id"], ran.stderr);
        ran.json()["trial"].take()
    }

    /// What differs between the recording and `try`.
    fn differences(&self) -> Vec<String> {
        let (case, observed) = (self.case, &self.case["observed"]);
        let event = case["event"].as_str().unwrap();
        let mut found = Vec::new();
        let mut compare = |field: &str, ours: Value, theirs: Value| {
            if ours != theirs && !strings(&case["options"]["unstable"]).contains(&field) {
                found.push(format!("{}: {field} is {ours}, and was {theirs}", case["id"]));
            }
        };
        for level in ["namespaces", "none"] {
            let trial = self.trial(level);
            let is_allowed = event == "PreSkillShellCommand"
                || case["allowed_tools"] != json!([])
                || case["tool_input"].to_string().contains("/project/") && case["tool"] == "Read";
            let needs_approval = matches!(event, "PermissionRequest") || event == "PreToolUse" && !is_allowed;
            let proceeded =
                trial["proceeds"] == true && (!needs_approval || strings(&trial["effects"]).contains(&"approve"));
            compare("action_proceeded", proceeded.into(), observed["action_proceeded"].clone());
            let seen = trial["model_sees"].to_string();
            let tokens: BTreeSet<_> = seen
                .split("TOK_")
                .skip(1)
                .map(|rest| {
                    format!(
                        "TOK_{}",
                        rest.split(|c: char| !c.is_ascii_uppercase() && !c.is_ascii_digit()).next().unwrap()
                    )
                })
                .collect();
            compare("text_reached_model", json!(tokens), observed["text_reached_model"].clone());
            let _ = (level == "namespaces").then(|| fs::remove_file(self.lab.top.join("ran.log")));
        }
        // Only without confinement could the hooks write the log. The recording also has those of other events.
        let log = fs::read_to_string(self.lab.top.join("ran.log")).unwrap_or_default();
        let (mut ours, mut theirs) = (log.split_whitespace().collect::<Vec<_>>(), strings(&observed["hooks_run"]));
        theirs.retain(|label| event != "PreToolUse" || !["stop", "post"].contains(label));
        ours.sort_unstable();
        if event != "PreToolUse" || !case["options"]["turns_before"].is_null() {
            ours.dedup();
            theirs.dedup();
        }
        compare("hooks_run", json!(ours), json!(theirs));
        found
    }
}

/// `RECORDINGS` may name another file in the same format.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the recordings are from Linux")]
fn try_agrees_with_every_recording_of_one_event() {
    let usual = ["cases.json", "more-cases.json"].map(|name| repository().join("tests/data/client").join(name));
    let files = std::env::var_os("RECORDINGS").map_or(usual.to_vec(), |path| vec![path.into()]);
    let documents: Vec<Value> =
        files.iter().map(|path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap()).collect();
    let is_dash = fs::canonicalize("/bin/sh").unwrap().ends_with("dash");
    let applies = |case: &&Value| {
        !is_left_out(case["id"].as_str().unwrap()) && (is_dash || !strings(&case["tags"]).contains(&"dash"))
    };
    let cases: Vec<_> =
        documents.iter().flat_map(|document| document["cases"].as_array().unwrap()).filter(applies).collect();
    println!("replaying {} recordings", cases.len());
    let (queue, differences) = (Mutex::new(cases.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    let replay = || {
        std::iter::from_fn(next).for_each(|case| {
            // A case that races against the clock gets more tries, since the machine may be busy.
            let tries = if strings(&case["tags"]).contains(&"timing") { 3 } else { 1 };
            let attempts = (1..=tries).map(|attempt| (attempt, Replay::new(case).differences()));
            let found = attempts.into_iter().find(|(attempt, found)| found.is_empty() || *attempt == tries).unwrap().1;
            differences.lock().unwrap().extend(found);
        })
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(replay))));
    assert!(!cases.is_empty());
    assert_eq!(differences.into_inner().unwrap().into_iter().collect::<BTreeSet<_>>(), BTreeSet::new());
}

#[test]
fn our_payload_has_the_fields_of_each_captured_one_and_accepts_it() {
    fn shape(value: &Value) -> BTreeSet<&str> {
        value.as_object().into_iter().flatten().map(|(field, _)| field.as_str()).collect()
    }
    for entry in fs::read_dir(repository().join("tests/data/client/payloads")).unwrap().flatten() {
        let captured: Value = serde_json::from_slice(&fs::read(entry.path()).unwrap()).unwrap();
        let lab = Lab::new();
        lab.hook(captured["hook_event_name"].as_str().unwrap(), "", "#!/bin/sh\ncat >&2\n");
        let sent = |event: &Value| {
            let input = fs::File::open(lab.write("event.json", event.to_string()).path("event.json")).unwrap();
            let trial = Ran::of(lab.mustfire(&["try", "-", "--format", "json"]).stdin(input)).json()["trial"].take();
            serde_json::from_str::<Value>(trial["hooks"][0]["stderr"].as_str().unwrap()).unwrap()
        };
        assert_eq!(shape(&sent(&captured)), shape(&captured), "{entry:?}");
        let mut least = captured.clone();
        least.as_object_mut().unwrap().retain(|field, _| {
            ["hook_event_name", "tool_name", "tool_input", "source", "agent_type"].contains(&field.as_str())
        });
        let made = sent(&least);
        assert_eq!(shape(&made), shape(&captured), "{entry:?}");
        if ["Bash", "Write", "Edit", "Read", "Skill"].iter().any(|tool| captured["tool_name"] == *tool) {
            assert_eq!(shape(&made["tool_response"]), shape(&captured["tool_response"]), "{entry:?}");
        }
    }
}
