//! `mustfire try`.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, GATE_COMMAND, Lab, group};
use crate::{assert_ready, codes};

fn trial(lab: &Lab, words: &[&str]) -> Value {
    let ran = lab.run(&[&["try", "--format", "json"], words].concat());
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    ran.json()["trial"].take()
}

#[test]
fn each_handler_is_shown_with_its_place_and_why_it_did_not_run() {
    let lab = Lab::with_gate();
    lab.write(
        "~/.claude/settings.json",
        json!({"hooks": {"PreToolUse": [group("Write", "true")], "Stop": [group("", "true")]}}).to_string(),
    );
    let printed = lab.run(&["try", "Bash", "echo forbidden"]).stdout;
    let wanted = [
        "~/.claude/settings.json:1: not-run",
        "its matcher `Write` does not match `Bash`",
        ".claude/settings.json:9: block (exit 2, ",
        "outcome: it does not proceed (block)\n  the model sees: That is forbidden.",
    ];
    assert!(wanted.iter().all(|text| printed.contains(text)) && printed.matches("command: ").count() == 2, "{printed}");
}

#[test]
fn words_fill_the_fields_of_a_tool_or_an_event() {
    let table: [(&[&str], Value); 4] = [
        (
            &["Edit", "a.txt", "old", "new", "--event", "PostToolUse"],
            json!({"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": {"file_path": "a.txt", "old_string": "old", "new_string": "new"}}),
        ),
        (
            &["mcp__db__drop", r#"{"table": 1}"#],
            json!({"hook_event_name": "PreToolUse", "tool_name": "mcp__db__drop", "tool_input": {"table": 1}}),
        ),
        (&["Stop", "Done."], json!({"hook_event_name": "Stop", "last_assistant_message": "Done."})),
        (&["SessionStart", "resume"], json!({"hook_event_name": "SessionStart", "source": "resume"})),
    ];
    for (words, event) in table {
        assert_eq!(trial(&Lab::new(), words)["input"], event);
    }
    for words in
        [&["try", "bash", "ls"][..], &["try", "Bash", "git", "push"], &["try", "Stop", r#"{"stop_reason": "x"}"#]]
    {
        assert_eq!(Lab::new().run(words).code, 64, "{words:?}");
    }
}

#[test]
fn an_enabled_plugin_runs_and_a_missing_one_is_no_guess() {
    let lab = Lab::new();
    let root = lab.path("~/.claude/plugins/cache/shop/guard/1");
    lab.write(&format!("{}/gate.sh", root.display()), GATE);
    lab.write(
        &format!("{}/hooks/hooks.json", root.display()),
        json!({"hooks": {"PreToolUse": [group("", "${CLAUDE_PLUGIN_ROOT}/gate.sh")]}}).to_string(),
    );
    lab.settings(&json!({"enabledPlugins": {"guard@shop": true}}));
    assert_eq!(trial(&lab, &["Bash", "forbidden"])["proceeds"], Value::Null);
    lab.write(
        "~/.claude/plugins/installed_plugins.json",
        json!({"version": 2, "plugins": {"guard@shop": [{"scope": "user", "installPath": root}]}}).to_string(),
    );
    assert_eq!(trial(&lab, &["Bash", "forbidden"])["proceeds"], false);
    lab.write(".claude/settings.local.json", r#"{"enabledPlugins": {"guard@shop": false}}"#);
    assert_eq!(trial(&lab, &["Bash", "forbidden"])["proceeds"], true);
}

#[test]
fn what_is_not_modelled_is_no_guess_unless_another_hook_refuses() {
    let lab = Lab::with_gate();
    let judge = json!({"hooks": [{"type": "prompt", "prompt": "Is it safe?"}]});
    lab.settings(
        &json!({"hooks": {"PreToolUse": [judge, group("", GATE_COMMAND)], "TaskCompleted": [group("", "exit 2")]}}),
    );
    let unsure = trial(&lab, &["Bash", "ls"]);
    assert_eq!((&unsure["proceeds"], &unsure["hooks"][0]["observed"]), (&Value::Null, &json!("cannot-tell")));
    assert_eq!(trial(&lab, &["Bash", "forbidden"])["proceeds"], false);
    assert_eq!(trial(&lab, &["TaskCompleted"])["proceeds"], Value::Null);
}

#[test]
fn a_void_file_is_named_and_a_denied_read_reaches_no_hook() {
    let lab = Lab::new();
    assert_eq!(codes(&lab.write(".claude/settings.json", "{,}").json("try Stop").1), ["settings-void"]);
    lab.settings(&json!({"permissions": {"deny": ["Read(./.env)"]}, "hooks": {"PreToolUse": [group("", "true")]}}));
    assert_eq!([".env", "a.txt"].map(|path| trial(&lab, &["Read", path])["hooks"][0]["ran"].clone()), [false, true]);
}

#[test]
fn saved_events_become_controls_that_prove_the_hook_and_hold_no_secret() {
    let lab = Lab::new();
    lab.hook("PreToolUse", "Bash", GATE);
    let command = format!("forbidden {}/a --token {}", lab.project.display(), "a1".repeat(10));
    for command in [&*command, "ls", "ls"] {
        trial(&lab, &["Bash", command, "--save"]);
    }
    let card = lab.card();
    assert_ready(&card);
    let names = crate::each(&card["controls"], "name");
    assert!(names[0].starts_with("must-fire::forbidden ${project}/a --token *** #"), "{names:?}");
    assert_eq!(names[1..], ["must-stay-quiet::ls"]);
    let saved = lab.read("fixtures/gate/instrument.yaml");
    assert!(saved.contains("- forbidden ${project}/a --token ") && !saved.contains("a1a1"), "{saved}");
    trial(&lab, &["Bash", "FORBIDDEN", "--save=capitals", "--as", "must-fire"]);
    assert_eq!(codes(&lab.card()), ["did-not-fire"]);
}
