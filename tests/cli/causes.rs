//! A failed control names its true cause, or says that it knows none.

use std::fs;

use serde_json::{Value, json};

use crate::hook_faults::{Pair, pairs};
use crate::support::{GATE_COMMAND, Lab, bash, group, repository};
use crate::{LEVELS, assert_holds, codes};

fn failure(card: &Value) -> &Value {
    let mut findings = card["findings"].as_array().unwrap().iter();
    findings.find(|finding| finding["evidence"].is_object()).unwrap_or(&Value::Null)
}

fn place(finding: &Value) -> String {
    format!("{}:{}", finding["file"].as_str().unwrap_or_default(), finding["line"])
}

#[test]
#[ignore = "needs jq, node, bun and Landlock"]
fn prove_names_the_labelled_line_of_all_but_two_reported_faults() {
    for level in LEVELS {
        let is_missed = |pair: &Pair| place(failure(&pair.lab("broken").card_at(level))) != place(&pair.case["fault"]);
        let mut missed: Vec<_> =
            pairs().into_iter().filter(Pair::shows_here).filter(is_missed).map(|pair| pair.name).collect();
        missed.sort();
        // Each is named two lines below its label, where the fault first shows in a value.
        assert_eq!(missed, ["node-stdin-would-block", "subagent-parent-transcript"], "{level}");
    }
}

#[test]
#[ignore = "needs jq, node, tsx, bun and Landlock"]
fn each_fault_is_traced_to_its_line_and_its_kind() {
    let (all, mut wrong) = (fs::read_to_string(repository().join("tests/data/causes.txt")).unwrap(), Vec::new());
    for fault in all.split("\n=== ").skip(1) {
        let (heading, files) = fault.split_once("\n--- ").unwrap();
        let [name, code, expectation, input] = heading.splitn(4, " | ").collect::<Vec<_>>()[..] else { panic!() };
        let (lab, mut expected) = (Lab::new(), String::new());
        lab.with_tool("tsx").with_tool("bun");
        for (path, text) in files.split("\n--- ").map(|file| file.split_once('\n').unwrap()) {
            let (path, text) = (format!(".claude/hooks/{path}"), format!("{}\n", text.trim_end()));
            if let Some(line) = text.lines().position(|line| line.ends_with(" <<")) {
                expected = format!("{path}:{} {code}", line + 1);
            }
            lab.write(&path, text.replace(" <<\n", "\n"));
        }
        let hook = files.lines().next().unwrap();
        lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", &format!("\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/{hook}"))]}}));
        let case = if input.starts_with('{') { input.into() } else { bash(input) };
        lab.write("fixtures/gate/instrument.yaml", format!("hook: {hook}"))
            .case(if expectation == "fire" { "must-fire/it" } else { "must-stay-quiet/it" }, &case)
            .git("init -q");
        for level in LEVELS {
            let card = lab.card_at(level);
            let found = format!("{} {}", place(failure(&card)), failure(&card)["cause"].as_str().unwrap_or("none"));
            wrong.extend((found != expected).then(|| format!("{name}, {level}: {found}, not {expected}")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// The gate of [`Lab::with_gate`] with this `body`, which has the event in `$event`.
fn gate(body: &str) -> Lab {
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/gate.sh", format!("#!/usr/bin/env bash\nevent=$(cat)\n{body}\n"));
    lab
}

#[test]
fn a_cause_reads_like_a_compiler_error() {
    let lab = gate(
        "branch=$(git branch --show-current)\n[ \"$branch\" = main ] || exit 0\n[[ $event != *forbidden* ]] || exit 2",
    );
    let expected = r#"error[did-not-fire]: it did not fire: it tested `topic`
 --> .claude/hooks/gate.sh:3:1
  |
3 | branch=$(git branch --show-current)
  | ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ this gave `topic`
4 | [ "$branch" = main ] || exit 0
  | ------------------------------ `topic` is not `main`, so this was false, and the hook left here
"#;
    assert_holds(
        &lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\nbranch: topic").run(&["prove"]).stdout.into(),
        expected,
    );
}

#[test]
fn a_rule_that_does_not_bear_on_the_decision_is_a_separate_warning() {
    let card = gate("echo \"$CLAUDE_SESSION_ID\" >> \"$TMPDIR/log\"\n[[ $event != *forbiden* ]] || exit 2").card();
    assert_eq!(
        (place(failure(&card)), &failure(&card)["cause"]),
        (".claude/hooks/gate.sh:4".into(), &json!("wrong-pattern"))
    );
    let warning = &card["findings"][1];
    assert_eq!(
        (&warning["code"], &warning["severity"], &warning["line"]),
        (&json!("unknown-variable"), &json!("advisory"), &json!(3))
    );
}

#[test]
fn a_diff_is_offered_only_where_the_control_passes_with_it() {
    let lab = gate("if [[ $event == *forbidden* ]]; then\n  echo No. >&2\n  exit 1\nfi");
    assert_holds(&failure(&lab.card())["diff"], "+  exit 2");
    let card = lab.case("must-fire/bad", &(bash("forbidden") + "says: Another reason")).card();
    assert_eq!((&failure(&card)["cause"], &failure(&card)["diff"]), (&json!("exit-1"), &Value::Null));
}

#[test]
fn a_hook_that_behaves_differently_when_it_is_traced_is_given_no_cause() {
    let card =
        gate("[[ $event == *forbidden* && -n ${MUSTFIRE_FLIPS+set} && -s $MUSTFIRE_TRACE/log ]] && exit 2\nexit 0")
            .card();
    assert_holds(&failure(&card)["message"], "the cause is not known, since it behaves differently when it is traced");
    assert_eq!(failure(&card)["cause"], Value::Null);
}

#[test]
fn where_no_step_accounts_for_a_failure_the_path_is_shown() {
    let card = gate("cd \"$TMPDIR\"\n\necho \"$event\" > last").card();
    assert_holds(&failure(&card)["message"], "no step of its trace accounts for that");
    assert_eq!(
        (&failure(&card)["cause"], &failure(&card)["evidence"]["path"]),
        (&Value::Null, &json!("gate.sh 2-3, 5"))
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shows the paths that are looked up")]
fn what_a_compiled_hook_missed_is_listed_and_tried() {
    let lab = Lab::with_gate();
    let refusing = "grep -qsf rules.txt && exit 2; exit 0 # gate.sh";
    let hidden = json!({"type": "command", "command": "env", "args": ["sh", "-c", refusing]});
    lab.settings(&json!({"hooks": {"PreToolUse": [{"hooks": [hidden]}]}}));
    for level in LEVELS {
        let card = lab.card_at(level);
        assert_holds(&failure(&card)["message"], "its code left no trace");
        assert_eq!(failure(&card)["evidence"]["not_found"], json!(["rules.txt"]), "{level}");
    }
    lab.write("rules.txt", "forbidden\n").write(".gitignore", "*.txt\n");
    assert_holds(&failure(&lab.card())["fix"], "keep: [rules.txt]");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shows the paths that are looked up")]
fn a_failure_for_want_of_a_file_that_the_hook_never_names_is_the_worlds() {
    for (body, file, kept) in [
        ("kind=banned; cat \"$kind-words\" 2>/dev/null", "banned-words", "banned-words"),
        ("cat private/* 2>/dev/null", "private/a", "private"),
        ("for f in *; do [[ $f == *-w* ]] && cat \"$f\"; done", "banned-words", "banned-words"),
        ("cd; cat \"$(echo .guard)rc\" 2>/dev/null", "~/.guardrc", "~/.guardrc"),
    ] {
        let lab = gate(&format!("word=$({body})\n[[ -n $word && $event == *$word* ]] && exit 2\nexit 0"));
        lab.write(file, "forbidden\n").write(".gitignore", "*-words\nprivate/\n");
        for level in LEVELS {
            let card = lab.card_at(level);
            assert_eq!(card["verdict"], "CANNOT_TELL", "{body}, {level}: {card:#}");
            assert_holds(&failure(&card)["fix"], &format!("keep: [{kept}]"));
        }
        lab.write("fixtures/gate/instrument.yaml", format!("hook: gate.sh\nkeep: [{kept}]"));
        assert_eq!(lab.card()["verdict"], "SHIPPING_READY", "{body}");
    }
}

#[test]
fn what_the_case_removes_or_the_hook_writes_is_not_the_worlds_doing() {
    let lab = gate("f=armed\n[[ -s $f && $event == *forbidden* ]] && exit 2\nexit 0");
    lab.write("armed", "yes\n").write(".gitignore", "armed\n");
    assert_eq!(lab.card()["verdict"], "CANNOT_TELL");
    lab.case("must-fire/bad", &(bash("forbidden") + "files: {armed: null}"));
    assert_eq!(lab.card()["verdict"], "NEEDS_FIX");
    let lab = gate(
        "f=armed\n[[ -s $f && $event == *forbidden* ]] && exit 2\n[[ $event == *arm* ]] && echo yes > \"$f\"\nexit 0",
    );
    assert_eq!(lab.write("armed", "yes\n").write(".gitignore", "armed\n").card()["verdict"], "NEEDS_FIX");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shows the paths that are looked up")]
fn a_pass_that_a_left_out_file_would_undo_is_in_doubt() {
    for (read, file) in
        [("~/.guardrc", "~/.guardrc"), ("*.local.md", "team.local.md"), ("exemptions/*", "exemptions/a")]
    {
        let lab = gate(&format!(
            "cat {read} 2>/dev/null | grep -q off && exit 0\n[[ $event != *forbidden* ]] || {{ echo No. >&2; exit 2; }}"
        ));
        lab.write(".gitignore", "*.local.md\nexemptions/\n");
        assert_eq!(lab.write(file, "on\n").card()["verdict"], "SHIPPING_READY", "{read}");
        assert_eq!(lab.write(file, "off\n").card()["verdict"], "CANNOT_TELL", "{read}");
    }
}

#[test]
fn a_project_whose_packages_are_not_installed_is_told_so() {
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/gate.sh", "#!/usr/bin/env python3\ntry:\n    import no_such_rules\nexcept ImportError:\n    exit(0)\nexit(no_such_rules.check())\n");
    assert_eq!(failure(&lab.card())["cause"], "swallowed-exception");
    let card = lab.write("requirements.txt", "No-Such-Rules==1.0\n").card();
    assert_eq!((&card["verdict"], codes(&card)[0]), (&json!("CANNOT_TELL"), "not-installed"));
    assert_holds(&failure(&card)["fix"], "pip install -r requirements.txt");
}

#[test]
fn a_traced_value_leaks_no_secret() {
    for (read, secret) in [
        ("mode=$DEPLOY_PHRASE", "opensesame"),
        ("mode=$(cat conf)", "ghp_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"),
        ("api_token=$(cat plain); mode=$api_token", "hunter"),
    ] {
        let lab = gate(&format!("{read}\n[ \"$mode\" = strict ] || exit 0\n[[ $event != *forbidden* ]] || exit 2"));
        let hooks = json!({"PreToolUse": [group("Bash", GATE_COMMAND)]});
        lab.settings(&json!({"env": {"DEPLOY_PHRASE": "opensesame"}, "hooks": hooks}))
            .write("conf", secret)
            .write("plain", secret);
        let card = lab.card();
        assert!(failure(&card)["cause"] == "wrong-value" && !card.to_string().contains(secret), "{card:#}");
    }
}

#[test]
fn no_test_is_flipped_without_confinement() {
    let lab = Lab::with_gate();
    let marker = lab.top.with_extension("marker");
    lab.write(
        ".claude/hooks/gate.sh",
        format!("#!/bin/sh\nif grep -q forbiden; then touch '{}'; exit 2; fi\n", marker.display()),
    );
    let card = lab.card_at("none");
    assert_eq!((place(failure(&card)), fs::remove_file(marker).is_ok()), (".claude/hooks/gate.sh:2".into(), false));
}

#[test]
fn a_command_is_traced_as_a_hook_is() {
    let lab = Lab::new();
    lab.write("check.sh", "#!/bin/sh\nfor file in *.txt; do\n  grep -q 'TO DO' \"$file\" && echo \"left in $file\" && exit 1\ndone\nexit 0\n");
    lab.write("fixtures/gate/instrument.yaml", "command: ./check.sh | cat\nfires: left in");
    let card = lab.case("must-fire/bad", "files: {a.txt: TO DO}").card();
    assert_eq!(
        (place(failure(&card)), &failure(&card)["cause"]),
        ("fixtures/gate/instrument.yaml:1".into(), &json!("lost-exit"))
    );
}
