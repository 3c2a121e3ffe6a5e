//! From a first scan to a gate, step by step: `--baseline`, `--fix`, and a replay without controls.

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::replay::command;
use crate::support::{GATE, GATE_COMMAND, Lab, group, snapshot};
use crate::{assert_holds, assert_ready, codes, each};

const SCRIPT: &str = ".claude/hooks/gate.sh";

fn with_a_dead_gate() -> Lab {
    let lab = Lab::new();
    lab.hook("PreToolUse", "Bash", &GATE.replace("exit 2", "exit 1"));
    lab
}

#[test]
fn after_a_baseline_only_a_new_finding_fails() {
    let lab = with_a_dead_gate();
    let own = "# Ours.\nkeep: []  # for now\n";
    assert_eq!(lab.write("mustfire.yaml", own).run(&["scan", "--baseline"]).code, 0);
    let filed = lab.read("mustfire.yaml");
    assert!(filed.starts_with(&format!("{own}filed:\n  f")), "{filed}");
    lab.write(SCRIPT, lab.read(SCRIPT).replace("sh\n", "sh\n\n# Moved.\n"));
    let (code, report) = lab.json("scan --baseline");
    assert_eq!((code, each(&report["guardrails"], "state"), lab.read("mustfire.yaml")), (0, vec!["broken"], filed));
    assert_holds(&report["readings"][1]["findings"][0]["filed"], "exit-1 in");
    for (format, sign) in
        [("text", "filed[exit-1]"), ("github", "::warning "), ("junit", "<skipped"), ("sarif", "suppressions")]
    {
        assert!(lab.run(&["scan", "--format", format]).stdout.contains(sign), "{format}");
    }

    let groups = [group("Bash", GATE_COMMAND), group("Bash", &format!("{GATE_COMMAND} again"))];
    assert_eq!(lab.settings(&json!({"hooks": {"PreToolUse": groups}})).run(&["scan"]).code, 1);
    let (code, report) = lab.hook("PreToolUse", "Bash", GATE).json("scan");
    assert_eq!((code, codes(&report), &report["findings"][0]["line"]), (0, vec!["stale-filing"], &json!(4)));
}

#[test]
fn a_baseline_files_warnings_too() {
    let lab = Lab::new();
    lab.write(SCRIPT, GATE).settings(&json!({"hooks": {"PreToolUse": [group("Bash", &format!("sh {SCRIPT}"))]}}));
    let (code, report) = lab.json("scan --baseline");
    assert_eq!((code, each(&report["readings"][1]["findings"], "severity")), (0, vec!["advisory"]));
    assert!(lab.read("mustfire.yaml").contains(report["readings"][1]["findings"][0]["id"].as_str().unwrap()));
}

#[test]
fn a_second_fault_of_a_filed_kind_in_the_same_script_is_new() {
    let lab = Lab::new();
    let rule = |word: &str| format!("echo \"$c\" | grep -qE '{word}(?!x)' && {{ echo No. >&2; exit 2; }}\n");
    let script =
        |rules: &str| format!("#!/bin/sh\nc=$(cat)\n{rules}case $c in *forbidden*) echo No. >&2; exit 2;; esac\n");
    assert_eq!(lab.hook("PreToolUse", "Bash", &script(&rule("one"))).run(&["scan", "--baseline"]).code, 0);
    assert_eq!(lab.write(SCRIPT, script(&rule("two"))).run(&["scan"]).code, 1);
}

#[test]
fn a_prompt_hook_that_is_exempt_or_filed_stays_unchecked_and_passes() {
    let lab = Lab::new();
    let prompt = json!({"hooks": [{"type": "prompt", "prompt": "Is it done?"}]});
    lab.write(SCRIPT, GATE)
        .settings(&json!({"hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)], "Stop": [prompt]}}));
    let (code, report) = lab.json("scan");
    assert_eq!(code, 2);
    let id = report["readings"][2]["findings"][0]["id"].as_str().unwrap();
    for config in ["exempt: {Is it done?: A model decides.}".into(), format!("filed: {{{id}: A model decides.}}")] {
        let (code, report) = lab.write("mustfire.yaml", config).json("scan");
        assert_eq!((code, each(&report["guardrails"], "state")), (0, vec!["unchecked", "works"]));
    }
    assert_eq!(with_a_dead_gate().write("mustfire.yaml", "exempt: {gate.sh: Later.}").run(&["scan"]).code, 1);
    assert_eq!(lab.write("mustfire.yaml", format!("filed:\n  {id}: #12\n")).run(&["scan"]).code, 64);
}

#[test]
fn fix_makes_each_confirmed_diff_and_those_that_it_brings_to_light() {
    let lab = with_a_dead_gate();
    let settings = lab.read(".claude/settings.json");
    lab.write(".claude/settings.json", settings.replace("\"Bash\"", "\"bash\""));
    std::fs::set_permissions(lab.path(SCRIPT), std::os::unix::fs::PermissionsExt::from_mode(0o640)).unwrap();
    let (code, report) = lab.json("scan --fix");
    assert_eq!((code, lab.read(SCRIPT), lab.read(".claude/settings.json")), (0, GATE.into(), settings), "{report:#}");
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&lab.path(SCRIPT).metadata().unwrap()) & 0o777, 0o750);
    assert_holds(
        &json!(report["notes"].to_string()),
        "fixed exit-1 in .claude/hooks/gate.sh:2: `exit 1` is now `exit 2`",
    );
}

#[test]
fn fix_leaves_a_diff_that_a_rerun_does_not_confirm() {
    let lab = Lab::new();
    // With its matcher mended, this would refuse every command.
    let groups = [group("bash", "sh \"$CLAUDE_PROJECT_DIR\"/all.sh"), group("Bash", GATE_COMMAND)];
    lab.write("all.sh", "echo No. >&2\nexit 2\n")
        .write(SCRIPT, GATE)
        .settings(&json!({"hooks": {"PreToolUse": groups}}));
    let before = snapshot(&lab.project);
    let (code, report) = lab.json("scan --fix");
    assert!(code == 1 && snapshot(&lab.project) == before);
    assert_holds(&report["notes"][0], "could not confirm");

    let settings = lab.read(".claude/settings.json");
    assert_eq!(lab.write(SCRIPT, GATE.replace("exit 2", "exit 1")).run(&["scan", "--fix"]).code, 1);
    assert_eq!((lab.read(SCRIPT), lab.read(".claude/settings.json")), (GATE.into(), settings));
}

#[test]
fn a_replay_gives_a_hook_its_first_controls_and_no_verdict() {
    let lab = Lab::new();
    lab.hook("PreToolUse", "Bash", GATE).session("a", ["forbidden", "ls", "pwd"].map(command));
    let reading = lab.reading(&["replay"]);
    assert_eq!((&reading["verdict"], &reading["corpus"]["fired"]), (&json!("CANNOT_TELL"), &json!(1)));
    assert_eq!(lab.write(SCRIPT, "#!/bin/sh\nexit 3\n").reading(&["replay", "gate"])["verdict"], "CANNOT_TELL");
    assert_eq!(lab.write(SCRIPT, GATE).run(&["replay", "--save", "a:1", "--save", "a:2"]).code, 0);
    assert_ready(&lab.card());
    assert_eq!(lab.reading(&["replay"])["verdict"], "CLEAN");
}

#[test]
fn fix_takes_no_advice_for_a_hook_that_stays_broken() {
    let lab = Lab::new();
    lab.write("all.sh", "echo No. >&2\nexit 2\n")
        .settings(&json!({"hooks": {"PreToolUse": [group("Bash", "sh ./all.sh")]}}));
    let before = snapshot(&lab.project);
    assert_holds(&lab.json("scan --fix").1["notes"][0], "left relative-path");
    assert!(snapshot(&lab.project) == before);
}

/// A gate with one rule for each word, which ends in that exit code.
fn gate_with(rules: &[(&str, u8)]) -> String {
    let rule = |(word, code): &(&str, u8)| {
        format!("if echo \"$c\" | grep -q {word}; then echo 'No {word}.' >&2; exit {code}; fi\n")
    };
    format!("#!/bin/sh\nc=$(cat)\n{}", String::from_iter(rules.iter().map(rule)))
}

#[test]
fn each_rule_that_exits_1_is_a_finding_of_its_own() {
    let lab = Lab::new();
    let (code, report) = lab.hook("PreToolUse", "Bash", &gate_with(&[("one", 1), ("two", 1)])).json("scan --baseline");
    assert_eq!((code, each(&report["readings"][1]["findings"], "code")), (0, vec!["exit-1"; 2]));
    let (code, report) = lab.write(SCRIPT, gate_with(&[("new", 1), ("one", 1), ("two", 1)])).json("scan");
    let findings = report["readings"][1]["findings"].as_array().unwrap();
    let new: Vec<_> = findings.iter().filter(|own| own["filed"].is_null()).map(|own| &own["line"]).collect();
    assert_eq!((code, new, codes(&report).contains(&"stale-filing")), (1, vec![&json!(3)], false));
    assert_eq!(lab.remove("mustfire.yaml").run(&["scan", "--fix"]).code, 0);
    assert_eq!(lab.read(SCRIPT), gate_with(&[("new", 2), ("one", 2), ("two", 2)]));
}

#[test]
fn a_rule_that_exits_1_beside_a_refusal_stays_in_doubt_and_is_not_rewritten() {
    let (lab, script) = (Lab::new(), gate_with(&[("forbidden", 2), ("banned", 2), ("risky", 1)]));
    lab.hook("PreToolUse", "Bash", &script)
        .write("fixtures/gate/instrument.yaml", "hook: gate.sh\nmust-fire: [forbidden]\nmust-stay-quiet: [ls]\n");
    let (code, report) = lab.json("scan --fix");
    assert_eq!((code, each(&report["readings"][1]["findings"], "code"), lab.read(SCRIPT)), (2, vec!["exit-1"], script));
    assert_holds(&report["notes"][0], "it may be meant");
}

#[test]
fn a_control_that_fails_on_an_exit_1_is_its_one_finding_and_allows_the_fix() {
    let lab = Lab::new();
    lab.hook("PreToolUse", "Bash", &gate_with(&[("forbidden", 2), ("risky", 1)]))
        .write("fixtures/gate/instrument.yaml", "hook: gate.sh\nmust-fire: [risky]\nmust-stay-quiet: [ls]\n");
    let (code, report) = lab.json("scan");
    assert_eq!((code, each(&report["readings"][1]["findings"], "cause")), (1, vec!["exit-1"]));
    let (code, report) = lab.json("scan --fix");
    assert_eq!((code, lab.read(SCRIPT)), (0, gate_with(&[("forbidden", 2), ("risky", 2)])), "{report:#}");
}
