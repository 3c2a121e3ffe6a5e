//! `scan`, `init` and `explain`, and the diagnosis that `prove` shares with them.

use std::collections::BTreeSet;
use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::hook_faults::{Pair, all_pairs, pairs};
use crate::support::{Lab, Ran, repository};

fn findings(holders: &Value) -> Vec<Value> {
    holders.as_array().unwrap().iter().flat_map(|holder| holder["findings"].as_array().unwrap().clone()).collect()
}

fn scanned(lab: &Lab) -> Vec<Value> {
    findings(&lab.run(&["scan", "--format", "json"]).json()["readings"])
}

fn is_at_the_fault(pair: &Pair, finding: &Value) -> bool {
    let fault = &pair.case["fault"];
    let is_near = |line: u64| line.abs_diff(fault["line"].as_u64().unwrap()) <= 1;
    finding["file"] == fault["file"] && finding["line"].as_u64().is_some_and(is_near)
}

#[test]
#[ignore = "needs jq and node"]
fn scan_finds_reported_faults_with_no_fixtures_and_blames_no_repair() {
    let pairs: Vec<_> = all_pairs().into_iter().filter(Pair::shows_here).collect();
    let (mut missed, mut blamed) = (Vec::new(), Vec::new());
    for pair in &pairs {
        let [broken, fixed] = ["broken", "fixed"].map(|side| scanned(&pair.without_controls(side)));
        let is_new = |finding: &Value| !fixed.iter().any(|other| other["code"] == finding["code"]);
        if !broken.iter().any(|finding| is_at_the_fault(pair, finding) && is_new(finding)) {
            missed.push(&pair.name);
        }
        let blocking = fixed.iter().filter(|finding| finding["severity"] == "blocking");
        blamed.extend(blocking.map(|finding| format!("{}: {}", pair.name, finding["message"])));
    }
    println!("missed {} of {}: {missed:?}", missed.len(), pairs.len());
    assert_eq!(blamed, [""; 0]);
    assert!(missed.len() * 5 <= pairs.len());
}

#[test]
#[ignore = "needs jq and node"]
fn every_diff_applies_and_makes_the_controls_pass() {
    let (mut kinds, mut still_failing) = (BTreeSet::new(), Vec::new());
    for pair in pairs().into_iter().filter(Pair::shows_here) {
        let lab = pair.lab("broken");
        let found = scanned(&lab);
        // A control that fails stands for the rule that is its cause.
        let diffs: BTreeSet<_> = found
            .iter()
            .filter_map(|one| Some((one["cause"].as_str().or(one["code"].as_str())?, one["diff"].as_str()?)))
            .collect();
        for (code, diff) in &diffs {
            lab.write("fix.diff", diff);
            let applied = Ran::of(lab.command("git").args(["apply", "fix.diff"]));
            assert_eq!(applied.code, 0, "{}: {diff}{}", pair.name, applied.stderr);
            kinds.insert(code.to_string());
        }
        if !diffs.is_empty() && lab.card()["verdict"] != "SHIPPING_READY" {
            still_failing.push(format!("{}: {diffs:?}", pair.name));
        }
    }
    assert_eq!(still_failing, [""; 0]);
    assert_eq!(
        kinds.into_iter().collect::<Vec<_>>(),
        [
            "async-gate",
            "dead-matcher",
            "exit-1",
            "ignored-output",
            "not-executable",
            "platform-tool",
            "relative-path",
            "renamed-tool",
            "script-missing",
            "unknown-field",
            "unquoted-path"
        ]
    );
}

#[test]
fn a_gate_is_clean_only_once_it_was_seen_to_work() {
    let lab = Lab::with_gate();
    let (probed, read) = (lab.run(&["scan", "--verbose"]), lab.run(&["scan", "--no-run"]));
    assert!(probed.stdout.contains("a gate: it refused"), "{}", probed.stdout);
    assert!(read.stdout.contains("not-probed"), "{}", read.stdout);
    assert_eq!((probed.code, read.code), (0, 2));
}

#[test]
fn a_project_with_no_hooks_is_not_clean() {
    assert_eq!(Lab::new().run(&["scan"]).code, 2);
}

#[test]
fn init_gives_a_dead_hook_a_control_that_fails_until_it_is_mended_and_overwrites_nothing() {
    let lab = Lab::new();
    let gate = |name: &str| json!({"type": "command", "command": format!("sh \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/{name}.sh")});
    let settings = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [gate("sound"), gate("dead")]}]}});
    lab.write(".claude/settings.json", settings.to_string())
        .write(".claude/hooks/sound.sh", "grep -q 'npm publish' || exit 0\necho Blocked. >&2\nexit 2\n")
        .write(".claude/hooks/dead.sh", "grep -q 'git push' || exit 0\necho Blocked. >&2\nexit 1\n")
        .write("Cargo.toml", "[package]\nname = \"user\"\n");
    let read = |path: &str| fs::read_to_string(lab.project.join(path)).unwrap();

    assert_eq!(lab.run(&["init", "--cargo"]).code, 0);
    assert_eq!((lab.run(&["prove", "sound"]).code, lab.run(&["prove"]).code), (0, 3));
    assert!(!read("mustfire.yaml").contains("dead"), "{}", read("mustfire.yaml"));
    lab.write(".claude/hooks/dead.sh", read(".claude/hooks/dead.sh").replace("exit 1", "exit 2"));
    assert_eq!(lab.run(&["prove"]).code, 0);
    assert!(read("Cargo.toml").ends_with("[[test]]\nname = \"controls\"\nharness = false\n"));

    let files = ["mustfire.yaml", "fixtures/sound/instrument.yaml", "tests/controls.rs"];
    for file in files {
        lab.write(file, read(file) + "\n\n");
    }
    let before = (files.map(read), read("Cargo.toml"));
    assert_eq!(lab.run(&["init", "--cargo"]).code, 0);
    assert_eq!((files.map(read), read("Cargo.toml")), before);
}

#[test]
fn the_reference_page_is_what_explain_prints() {
    let page = fs::read_to_string(repository().join("docs/findings.md")).unwrap();
    assert_eq!(page, Lab::new().run(&["explain"]).stdout, "run `mustfire explain > docs/findings.md`");
}

#[test]
fn a_gate_with_a_computed_exit_code_is_not_taken_for_a_logger() {
    let scripts = [
        "#!/bin/sh\ncode=0\nif [ \"$(uname)\" = Plan9 ]; then code=2; fi\nexit $code\n",
        "#!/usr/bin/env python3\nimport os, sys\ncode = 2 * (os.getpid() < 0)\nsys.exit(code)\n",
        "#!/bin/sh\nexec policy-engine check\n",
        "#!/bin/sh\ncat > /dev/null\npolicy-engine\n",
    ];
    for script in scripts {
        let ran =
            Lab::new().write("~/bin/policy-engine", "#!/bin/sh\n").hook("PreToolUse", "Bash", script).run(&["scan"]);
        assert_eq!((ran.code, ran.stdout.contains("cannot tell[")), (2, true), "{}", ran.stdout);
    }
}

#[test]
fn a_gate_is_reached_however_its_pattern_is_written() {
    let command = r#"c=$(sed 's/.*"command":"\([^"]*\)".*/\1/')"#;
    let gates = [
        r#"refuse() { echo "$c" | grep -q "$1" && { echo No. >&2; exit 2; }; }; refuse 'helm uninstall'"#,
        r#"echo "$c" | awk '/helm +uninstall/ {exit 1}' || { echo No. >&2; exit 2; }"#,
        "while read -r p; do case $c in *\"$p\"*) echo No. >&2; exit 2;; esac; done <<E\nhelm uninstall\nE",
        r#"case $c in "helm uninstall "*) echo No. >&2; exit 2;; esac"#,
    ];
    for gate in gates {
        let script = format!("#!/usr/bin/env bash\n{command}\n{gate}\nexit 0\n");
        let ran = Lab::new().hook("PreToolUse", "Bash", &script).run(&["scan"]);
        assert!(ran.code == 0 && ran.stdout.contains("a gate: it refused"), "{gate}\n{}", ran.stdout);
    }
}
