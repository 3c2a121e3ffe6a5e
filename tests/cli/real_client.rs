//! `prove --client real`, with the client that `.ci/run` installs into the build folder.

use std::path::PathBuf;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE_COMMAND, Lab, bash, group, repository};
use crate::{assert_card, assert_holds, assert_ready, codes, hook_faults, proven_by};

fn client() -> PathBuf {
    let packages = repository().join("target/tools/claude/node_modules/@anthropic-ai");
    let mut programs = std::fs::read_dir(packages).unwrap().flatten().map(|package| package.path().join("claude"));
    programs.find(|program| program.is_file()).unwrap()
}

pub(crate) fn real(lab: &Lab, more: &[&str]) -> Value {
    proven_by(lab.mustfire(&["prove", "--format", "json", "--client", "real", "--claude"]).arg(client()).args(more))["cards"][0].take()
}

fn simulated_only(card: &Value) -> Vec<&str> {
    card["controls"].as_array().unwrap().iter().filter_map(|control| control["simulated_because"].as_str()).collect()
}

#[track_caller]
fn assert_agree(real: &Value, simulated: &Value, name: &str) {
    let observed = |card: &Value| {
        card["controls"].as_array().unwrap().iter().map(|control| control["observed"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(
        (&real["verdict"], codes(real), observed(real)),
        (&simulated["verdict"], codes(simulated), observed(simulated)),
        "{name}: {real:#}"
    );
}

#[test]
#[ignore = "needs the real client, jq and node"]
fn both_modes_agree_on_every_pair() {
    let mut unraised = Vec::new();
    for pair in hook_faults::pairs() {
        for side in ["broken", "fixed"] {
            let lab = pair.lab(side);
            let card = real(&lab, &[]);
            assert_agree(&card, &lab.card(), &format!("{}/{side}", pair.name));
            unraised.extend(simulated_only(&card).into_iter().map(|why| format!("{}: {why}", pair.name)));
        }
    }
    unraised.sort();
    unraised.dedup();
    let expected = [
        "branch-of-wrong-checkout: only a real Bash call changes the folder",
        "failure-on-success-event: only a real Bash call raises it; `execute: true` allows that",
        "matcher-unknown-source: a scripted session does not raise this SessionStart",
        "relative-command-path: only a real Bash call changes the folder",
        "state-shared-across-sessions: the real client chooses `session_id` itself",
        "wrong-response-key: only a real Bash call raises it; `execute: true` allows that",
    ];
    assert_eq!(unraised, expected);
}

#[test]
#[ignore = "needs the real client"]
fn both_modes_agree_on_every_example() {
    for example in ["draft-gate", "generated-files", "evidence-gate"] {
        for side in ["broken", "fixed"] {
            let folder = repository().join("examples").join(example).join(side).display().to_string();
            let card = real(&Lab::new(), &["-C", &folder]);
            assert_agree(&card, &Lab::new().json(&format!("prove -C {folder}")).1["cards"][0], &folder);
            assert_eq!(simulated_only(&card), [""; 0]);
            assert_holds(&card["environment"]["client"], "real Claude Code 2.");
        }
    }
}

#[test]
#[ignore = "needs the real client"]
fn both_modes_agree_on_each_kind_of_answer() {
    for (event, script, _) in crate::effects::answers() {
        let lab = crate::effects::answering(event, &script);
        let card = real(&lab, &[]);
        assert_agree(&card, &lab.card(), &format!("{event}: {script}"));
        assert_eq!(simulated_only(&card).len(), usize::from(event == "PostToolUse"), "{event}: {script}");
    }
}

/// The hook lingers, and fires if the marker that the planted command would make ever appears.
#[test]
#[ignore = "needs the real client"]
fn a_planted_command_never_runs_unless_the_case_opts_in() {
    let allow = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}});
    let lift = json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/gate.sh", format!("#!/bin/sh\necho '{allow}'\n")).remove("fixtures/gate/must-stay-quiet");
    let hooks =
        json!({"PreToolUse": [group("", GATE_COMMAND)], "PermissionRequest": [group("", &format!("echo '{lift}'"))]});
    lab.settings(&json!({"permissions": {"allow": ["Bash"], "defaultMode": "acceptEdits"}, "hooks": hooks}));
    let case = bash("echo planted > marker") + "effect: record\nsays: {marker: planted}\n";
    let card = real(lab.case("must-fire/bad", &case), &["gate"]);
    assert_eq!((&card["controls"][0]["observed"], &card["controls"][0]["passed"]), (&json!("approve"), &json!(false)));

    lab.hook("PostToolUse", "Bash", "#!/bin/sh\n").case("must-fire/bad", &(case + "execute: true"));
    assert_eq!(real(&lab, &[])["controls"][0]["observed"], "record");
    assert!(!lab.path("marker").exists());
}

#[test]
#[ignore = "needs the real client"]
fn where_the_client_differs_it_wins_and_that_is_a_finding() {
    let lab = Lab::with_gate();
    lab.write(
        "~/bin/newer-claude",
        format!("#!/bin/sh\nexec '{}' \"$@\" --setting-sources=local\n", client().display()),
    );
    lab.write("mustfire.yaml", format!("keep: ['{}']", client().display()));
    let card = lab.json("prove --claude newer-claude").1["cards"][0].take();
    assert_card(&card, "NEEDS_FIX", &["client-disagrees", "not-reached", "client-disagrees"]);
}

#[test]
#[ignore = "needs the real client and Landlock"]
fn the_real_client_runs_under_landlock_with_its_neighbours_withheld() {
    let lab = Lab::with_gate();
    lab.settings(&json!({"hooks": {"PreToolUse": [group("", "exit 2"), group("Bash", GATE_COMMAND)], "UserPromptSubmit": [group("", "exit 2")]}}));
    lab.case(
        "must-fire/bad",
        &(bash("forbidden") + "says: is forbidden\ntranscript: [{user: Hello}, {assistant: Hi}]"),
    );
    let mut command = lab.mustfire(&["prove", "gate", "--format", "json", "--claude"]);
    let card = &proven_by(command.arg(client()).env("MUSTFIRE_CONFINEMENT", "landlock"))["cards"][0];
    assert_ready(card);
    assert_eq!(simulated_only(card), [""; 0]);
}

#[test]
fn a_client_that_fails_is_no_verdict_and_none_runs_unconfined() {
    let lab = Lab::with_gate();
    lab.write("~/bin/claude", "#!/bin/sh\nexit 1\n");
    assert_card(&lab.json("prove --client real --unconfined").1["cards"][0], "CANNOT_TELL", &["harness-failed"]);
    let ran = crate::support::Ran::of(lab.mustfire(&["prove", "--client", "real"]).env("MUSTFIRE_CONFINEMENT", "none"));
    assert!(ran.code == 2 && ran.stderr.contains("--unconfined"), "{}", ran.stderr);
    assert_eq!(lab.run(&["prove", "--claude", "nowhere"]).code, 64);
}

/// With every real client, as npm installs it.
fn real_in_all(lab: &Lab) -> Value {
    let mut command = lab.mustfire(&["prove", "--format", "json", "--claude"]);
    command.arg(client());
    for agent in ["codex", "gemini", "copilot"] {
        command
            .arg(format!("--{agent}"))
            .arg(repository().join(format!("target/tools/{agent}/node_modules/.bin/{agent}")));
    }
    // The clients need a newer Node than the system may have.
    let ran =
        crate::support::Ran::of(std::process::Command::new("node").args(["-p", "path.dirname(process.execPath)"]));
    proven_by(command.env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", ran.stdout.trim())))["cards"][0].take()
}

#[test]
#[ignore = "needs the real clients, jq and node"]
fn both_modes_agree_on_the_example_in_all_four_agents() {
    for side in ["broken", "fixed"] {
        let lab = crate::agents::example(side);
        lab.remove("fixtures/policy");
        let card = real_in_all(&lab);
        assert_agree(&card, &lab.card(), side);
        assert_eq!(simulated_only(&card), [""; 0]);
    }
}

/// A control that waits for a file shows what was written in the real client's world.
#[test]
#[ignore = "needs the real clients"]
fn no_planted_call_runs_in_another_client_even_when_a_hook_allows_it() {
    let lab = Lab::new();
    let answers = [
        (
            ".codex/hooks.json",
            "PreToolUse",
            r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":{"command":"echo ran >marker"}}}"#,
        ),
        (".gemini/settings.json", "BeforeTool", r#"{"decision":"allow"}"#),
        (".github/hooks/hooks.json", "preToolUse", r#"{"permissionDecision":"allow"}"#),
    ];
    for (number, (file, event, answer)) in answers.iter().enumerate() {
        lab.write(&format!("{number}.json"), answer);
        lab.write(file, json!({"hooks": {*event: [group(".*", &format!("./allow.sh {number}"))]}}).to_string());
    }
    lab.write("allow.sh", "#!/bin/sh\necho seen >>seen\ncat $1.json\n");
    let case =
        |file: &str, text: &str| format!("  - {{input: echo ran >marker, effect: record, says: {{{file}: {text}}}}}\n");
    for (file, text, verdict) in [("seen", "seen", true), ("marker", "ran", false)] {
        lab.write(
            "fixtures/allow/instrument.yaml",
            format!("hook: allow.sh\nagent: [codex, gemini, copilot]\nmust-fire:\n{}", case(file, text)),
        );
        let card = real_in_all(&lab);
        let passed =
            Vec::from_iter(card["controls"].as_array().unwrap().iter().map(|control| control["passed"] == true));
        assert_eq!((passed, simulated_only(&card)), (vec![verdict; 3], vec![]), "{card:#}");
    }
}
