//! `prove --with-neighbours`.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, GATE_COMMAND, Lab, group};
use crate::{assert_card, assert_holds, assert_ready};

fn stack_card(lab: &Lab) -> Value {
    let (code, mut report) = lab.json("prove gate --with-neighbours");
    assert_ready(&report["cards"][0]);
    assert_eq!(code, if report["cards"][1]["verdict"] == "SHIPPING_READY" { 0 } else { 3 });
    report["cards"][1].take()
}

#[test]
fn among_thirty_hooks_the_logger_and_the_blocker_are_found_in_few_runs() {
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/gate.sh", GATE.replace("case", "test -s \"$HOME/reviewed.log\" && exit 0\ncase"));
    let mut groups: Vec<_> = (1..30).map(|number| group("", &format!(".claude/hooks/n{number}.sh"))).collect();
    groups.insert(7, group("Bash", GATE_COMMAND));
    lab.settings(&json!({"hooks": {"PreToolUse": groups}}));
    for number in 1..30 {
        lab.write(
            &format!(".claude/hooks/n{number}.sh"),
            format!("#!/bin/sh\necho ran >> \"$HOME/own-{number}.log\"\n"),
        );
    }
    assert_ready(&stack_card(&lab));
    lab.write(".claude/hooks/n11.sh", "#!/bin/sh\n\necho ran >> \"$HOME/reviewed.log\"\n")
        .write(".claude/hooks/n23.sh", "#!/bin/sh\nexit 2\n");
    let card = stack_card(&lab);
    assert_card(&card, "NEEDS_FIX", &["contamination", "contamination"]);
    assert_eq!(
        [0, 1].map(|at| crate::place(&card["findings"][at])),
        [".claude/hooks/n11.sh:3", ".claude/hooks/n23.sh:1"]
    );
    assert_holds(&card["findings"][0]["message"], "a shared file, reviewed.log");
    assert_holds(&card["findings"][1]["message"], "a competing decision");
    let runs: usize = card["notes"][0].as_str().unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(runs <= 24, "{runs} runs, of 435 pairs");
}

#[test]
fn other_scopes_can_disarm_a_gate() {
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/gate.sh", GATE.replace("case", "test -e a && test -e b && exit 0\ncase"));
    let table = [
        (
            json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": GATE_COMMAND, "async": true}]}]}}),
            1,
            "identical registration",
        ),
        (json!({"disableAllHooks": true}), 1, "disableAllHooks"),
        (
            json!({"hooks": {"SessionStart": [group("", "touch a"), group("", "true"), group("", "touch b")]}}),
            2,
            "shared file or other state",
        ),
    ];
    for (local, count, how) in table {
        let card = stack_card(lab.write(".claude/settings.local.json", local.to_string()));
        assert_card(&card, "NEEDS_FIX", &vec!["contamination"; count]);
        assert_holds(&card["findings"][0]["message"], how);
    }
}

#[test]
fn two_rewrites_compete() {
    let rewrite = |to: &str| {
        format!(
            "echo '{}'",
            json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": {"command": to}}})
        )
    };
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/gate.sh", format!("#!/bin/sh\ngrep -q forbidden || exit 0\n{}\n", rewrite("one")));
    lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\neffect: rewrite");
    let card = stack_card(lab.write(
        ".claude/settings.local.json",
        json!({"hooks": {"PreToolUse": [group("", &rewrite("two"))]}}).to_string(),
    ));
    assert_card(&card, "NEEDS_FIX", &["contamination"]);
    assert_holds(&card["findings"][0]["message"], "a competing rewrite");
}
