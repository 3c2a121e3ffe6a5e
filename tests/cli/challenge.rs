//! Scripted reviewers, good and bad.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, GATE_COMMAND, Lab, group};
use crate::{assert_card, assert_holds, assert_ready, codes};

fn case(expect: &str, command: &str) -> Value {
    json!({"expect": expect, "why": format!("It is about {command}."), "event": {"tool_name": "Bash", "tool_input": {"command": command}}})
}

fn answered(lab: &Lab, answer: impl AsRef<[u8]>, more: &[&str]) -> Value {
    lab.write("~/answer", answer)
        .reading(&[&["challenge", "--reviewer", "cat > ~/prompt; cat ~/answer"], more].concat())
}

#[test]
fn only_a_case_that_reproduces_is_reported_and_it_can_be_accepted() {
    let lab = Lab::with_gate();
    let marker = format!("touch {}; FORBIDDEN", lab.path("marker").display());
    let cases = json!([
        case("must-fire", &marker),
        case("must-fire", "forbidden"),
        case("must-stay-quiet", "grep forbidden docs")
    ]);
    let answer = format!("Sure {{thing}}! Here they are:\n```json\n{cases:#}\n```\nGood luck.");
    let reading = answered(&lab, &answer, &[]);
    assert_card(&reading, "CANNOT_TELL", &["reviewer-case", "reviewer-case"]);
    assert_eq!((&reading["examined"], &reading["corpus"]["reproduced"]), (&json!(3), &json!(2)));
    assert_holds(&reading["findings"][0]["message"], "the reviewer expects must-fire");
    assert!(!lab.path("marker").exists());
    assert_eq!(lab.card()["controls"].as_array().unwrap().len(), 2);

    answered(&lab, &answer, &["--save", "known-gap"]);
    assert_card(&answered(&lab, &answer, &["--save", "known-gap"]), "CLEAN", &[]);
    let card = lab.card();
    assert_eq!(card["controls"].as_array().unwrap().len(), 4);
    assert_ready(&card);
    assert_holds(&card["blind_spots"][0], "A reviewer's case: It is about touch");
    let lab = Lab::with_gate();
    answered(&lab, &answer, &["--save"]);
    assert_card(&lab.card(), "NEEDS_FIX", &["did-not-fire", "not-quiet"]);
    assert_card(&answered(&Lab::with_gate(), case("must-fire", "forbidden").to_string(), &[]), "CLEAN", &[]);
}

#[test]
fn prose_nonsense_nothing_and_failure_are_no_verdict() {
    let lab = Lab::with_gate();
    for answer in [
        &b"It looks fine to me."[..],
        b"",
        b"[]",
        b"\xff\0{{{\"expect\"",
        &b"{\"a\":".repeat(50_000),
        &b"x".repeat(2 << 20),
        format!(r#"[{}, {{"expect": "must-fire", "event": {{"tool_"#, case("must-fire", "forbidden")).as_bytes(),
    ] {
        assert_card(&answered(&lab, answer, &[]), "CANNOT_TELL", &["reviewer-unusable"]);
    }
    for reviewer in ["cat", "exit 3", "no-such-program", "sleep 60"] {
        assert_card(
            &lab.reading(&["challenge", "--reviewer", reviewer, "--timeout", "1s"]),
            "CANNOT_TELL",
            &["reviewer-unusable"],
        );
    }
}

#[test]
fn a_reviewer_can_only_describe_input() {
    let lab = Lab::with_gate();
    let with = |key: &str, value: Value| {
        let mut case = case("must-fire", "ls");
        case[key] = value;
        case
    };
    let edit =
        json!({"tool_name": "Edit", "tool_input": {"file_path": ".claude/hooks/json.py", "old_string": "exit 0"}});
    let mut cases = vec![
        with("env", json!({"BASH_ENV": "x"})),
        with("expect", json!("maybe")),
        with("event", json!({"tool": "Bash"})),
        with("event", edit),
    ];
    cases.extend(
        [".claude/hooks/gate.sh", "../outside", "/tmp/a", "~/.bashrc", "${home}/a", ".git/config"]
            .map(|path| with("files", json!({path: "x"}))),
    );
    cases.extend([with("files", json!({"run": "#!/bin/sh"})), with("git", json!({"commits": []}))]);
    let reading = answered(&lab, json!(cases).to_string(), &["--save"]);
    assert_eq!(
        (codes(&reading), &reading["examined"], &reading["unreadable"]),
        (vec!["reviewer-unusable"], &json!(0), &json!(12))
    );
    assert_eq!(lab.card()["controls"].as_array().unwrap().len(), 2);
}

#[test]
fn the_prompt_is_masked_and_nothing_is_sent_unasked_or_unproven() {
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/gate.sh", format!("{GATE}# open-sesame ghp_{}\n", "a1".repeat(18)));
    lab.settings(&json!({"env": {"WORD": "open-sesame"}, "hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)]}}));
    let prompt = lab.run(&["challenge", "--print-prompt", "--reviewer", "touch ~/prompt"]).stdout;
    assert!(
        ["case $(cat) in", "hook: gate.sh", "command: echo fine", "# *** ***"].iter().all(|part| prompt.contains(part)),
        "{prompt}"
    );
    assert_eq!(lab.run(&["challenge"]).code, 64);
    assert!(!lab.path("~/prompt").exists());
    assert!(!lab.run(&["challenge", "--reviewer", "API_KEY=abcd1234efgh true"]).stdout.contains("abcd1234"));
    answered(&lab, "", &[]);
    assert_eq!(std::fs::read_to_string(lab.path("~/prompt")).unwrap(), prompt);
    assert_eq!(
        lab.remove("~/prompt")
            .remove("fixtures/gate/must-fire")
            .run(&["challenge", "--reviewer", "touch ~/prompt"])
            .code,
        3
    );
    assert!(!lab.path("~/prompt").exists());
}

#[test]
fn a_card_says_what_code_is_shared_with_its_subject() {
    let lab = Lab::with_gate();
    lab.write("lib/rules.sh", "word=forbidden\n").write("app.sh", ". lib/rules.sh\n").write("other.sh", "true\n");
    lab.write(".claude/hooks/gate.sh", GATE.replace("case", ". \"$CLAUDE_PROJECT_DIR/lib/rules.sh\"\ncase"));
    let with = |subject: &str| {
        lab.write("fixtures/gate/instrument.yaml", format!("hook: gate.sh\nsubject: [{subject}]")).card()
    };
    assert_holds(&with("app.sh")["findings"][0]["message"], "it shares lib/rules.sh with app.sh");
    assert_card(&with("lib"), "SHIPPING_READY", &["shared-code"]);
    assert_ready(&with("other.sh"));
    assert_card(&with("gone.sh"), "NEEDS_FIX", &["malformed-fixture"]);
}

#[test]
fn the_card_of_an_adviser_says_that_it_enforces_nothing() {
    let lab = Lab::with_gate();
    assert_eq!(lab.card()["notes"], json!([]));
    assert_eq!(
        lab.hook("PostToolUse", "Bash", GATE).card()["notes"],
        json!(["it enforces nothing: its only effect is to advise"])
    );
}
