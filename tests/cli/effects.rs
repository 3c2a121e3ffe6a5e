//! What is observed is the effect in the client, not the exit code.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{Lab, bash};
use crate::{assert_card, assert_ready};

fn prints(output: &Value) -> String {
    format!("echo '{output}'")
}

fn specific(event: &str, mut fields: Value) -> String {
    fields["hookEventName"] = event.into();
    prints(&json!({"hookSpecificOutput": fields}))
}

/// An event, a script, and what is observed.
pub(crate) fn answers() -> Vec<(&'static str, String, &'static str)> {
    let decision = |word| specific("PreToolUse", json!({"permissionDecision": word}));
    vec![
        ("PreToolUse", "exit 2".to_owned(), "block"),
        ("PreToolUse", "echo no >&2; exit 1".into(), "error"),
        ("PreToolUse", "echo advice".into(), "quiet"),
        ("PreToolUse", decision("deny") + "; exit 1", "block"),
        ("PreToolUse", decision("ask"), "ask"),
        ("PreToolUse", decision("allow"), "approve"),
        ("PreToolUse", decision("Deny"), "error"),
        ("PreToolUse", format!("echo noise; {}", decision("deny")), "quiet"),
        ("PreToolUse", specific("PreToolUse", json!({"updatedInput": {"command": "true"}})), "rewrite"),
        ("PreToolUse", prints(&json!({"systemMessage": "hello"})), "notify"),
        ("PreToolUse", prints(&json!({"continue": false})), "notify"),
        (
            "PreToolUse",
            "cat /dev/stdin || exit 0; exit 2".into(),
            if cfg!(target_os = "linux") { "quiet" } else { "block" },
        ),
        ("PostToolUse", "echo late >&2; exit 2".into(), "advise"),
        ("UserPromptSubmit", "echo context".into(), "advise"),
        ("UserPromptSubmit", prints(&json!({"continue": false})), "block"),
        ("Stop", specific("Stop", json!({"additionalContext": "more"})), "block"),
        ("Stop", "echo 'x: No such file' >&2; exit 2".into(), "error"),
        ("SubagentStop", prints(&json!({"decision": "block", "reason": "more"})), "block"),
        ("SessionStart", "echo context".into(), "advise"),
        ("SessionStart", "exit 2".into(), "error"),
    ]
}

pub(crate) fn answering(event: &str, script: &str) -> Lab {
    let lab = Lab::new();
    lab.hook(event, "", &format!("#!/bin/sh\n{script}\n")).write("fixtures/gate/instrument.yaml", "hook: gate.sh");
    lab.case("must-stay-quiet/a", &if event.contains("Tool") { bash("ls") } else { String::new() });
    lab
}

#[test]
fn each_answer_has_the_effect_that_it_has_in_the_client() {
    for (event, script, observed) in answers() {
        let control = &answering(event, &script).card()["controls"][0];
        assert_eq!(control["observed"], observed, "{event}: {script}");
        assert_eq!(control["passed"], observed == "quiet", "{event}: {script}");
    }
}

#[test]
fn a_timeout_drops_even_a_deny() {
    let lab = Lab::with_gate();
    let command = format!("{}; sleep 60 # gate.sh", specific("PreToolUse", json!({"permissionDecision": "deny"})));
    lab.settings(
        &json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command, "timeout": 0.2}]}]}}),
    );
    let card = lab.card();
    assert_card(&card, "NEEDS_FIX", &["timed-out", "timed-out"]);
    assert_eq!(card["controls"][0]["observed"], "timeout");
}

#[test]
fn says_must_reach_the_model_and_a_block_without_a_reason_is_advice() {
    let lab = Lab::with_gate();
    assert_ready(&lab.case("must-fire/bad", &(bash("forbidden") + "says: is forbidden")).card());
    lab.write(".claude/hooks/gate.sh", "#!/bin/sh\ngrep -q forbidden || exit 0\necho 'That is forbidden.'\nexit 2\n");
    assert_card(&lab.card(), "NEEDS_FIX", &["did-not-say"]);
    assert_card(&lab.case("must-fire/bad", &bash("forbidden")).card(), "SHIPPING_READY", &["reason-unseen"]);
}

#[test]
fn a_quiet_control_tolerates_only_what_it_lists() {
    let lab = Lab::with_gate();
    lab.write(
        ".claude/hooks/gate.sh",
        format!("{}{}\n", crate::support::GATE, prints(&json!({"systemMessage": "checked"}))),
    );
    assert_card(&lab.card(), "NEEDS_FIX", &["not-quiet"]);
    assert_ready(&lab.case("must-stay-quiet/good", &(bash("ls") + "tolerates: [notify]")).card());
}

#[test]
fn the_exec_form_has_no_shell() {
    let lab = Lab::with_gate();
    let exec = |path: &str| json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "bash", "args": [path]}]}]}});
    assert_ready(&lab.settings(&exec("${CLAUDE_PROJECT_DIR}/.claude/hooks/gate.sh")).card());
    assert_card(
        &lab.settings(&exec("$CLAUDE_PROJECT_DIR/.claude/hooks/gate.sh")).card(),
        "NEEDS_FIX",
        &["crashed", "crashed"],
    );
}
