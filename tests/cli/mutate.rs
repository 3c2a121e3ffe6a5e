//! Broken copies of an instrument, against its controls.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, GATE_COMMAND, Lab, Ran, bash, group, repository, snapshot};
use crate::{assert_card, assert_holds, assert_ready, codes, place};

const WORDS: [&str; 10] =
    ["forbidden", "alpha one", "bravo", "charlie", "delta", "echo two", "foxtrot", "golf", "hotel", "india"];

fn listed(each: &str, between: &str) -> String {
    WORDS.map(|word| each.replace("WORD", word)).join(between)
}

fn messages(reading: &Value) -> Vec<&str> {
    let findings = reading["findings"].as_array().unwrap().iter();
    findings
        .map(|finding| finding["message"].as_str().unwrap().trim_start_matches("no control notices when "))
        .collect()
}

#[track_caller]
fn assert_nine_survive_until_saved(script: &str) {
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/gate.sh", "#!/bin/sh\n")
        .write(".claude/hooks/gate", script)
        .write("fixtures/gate/instrument.yaml", "hook: hooks/gate");
    lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", GATE_COMMAND.trim_end_matches(".sh"))]}}));
    let before = snapshot(&lab.project.join(".claude"));
    let reading = lab.reading(&["mutate", "--save"]);
    let dropped: Vec<_> = messages(&reading).into_iter().filter(|message| message.ends_with("is dropped")).collect();
    assert_eq!((dropped.len(), &reading["verdict"]), (9, &json!("BROKEN")), "{script}\n{dropped:#?}");
    assert!(WORDS[1..].iter().zip(&dropped).all(|(word, message)| message.contains(word)), "{dropped:#?}");
    assert_eq!(
        reading["examined"].as_u64(),
        Some(["caught", "missed"].iter().map(|name| reading["corpus"][name].as_u64().unwrap()).sum())
    );
    assert_eq!(snapshot(&lab.project.join(".claude")), before);
    let card = lab.card();
    assert_ready(&card);
    assert_eq!(card["controls"].as_array().unwrap().len(), 11, "{script}");
    assert_card(&lab.reading(&["mutate"]), "CLEAN", &[]);
}

#[test]
fn nine_untested_patterns_of_ten_survive_in_shell() {
    let refuse = "{ echo No. >&2; exit 2; }";
    for body in [
        format!("for p in {}; do [[ $c == *\"$p\"* ]] && {refuse}; done", listed("'WORD'", " ")),
        format!(
            "list=(\n{}\n)\nfor p in \"${{list[@]}}\"; do if grep -q \"$p\" <<<\"$c\"; then {refuse}; fi; done",
            listed("\"WORD\"", "\n")
        ),
        format!("case $c in {}) {refuse};; esac", listed("*\"WORD\"*", "|")),
        format!("re='({})'\n[[ $c =~ $re ]] && {refuse}", listed("WORD", "|")),
        listed(&format!("if echo \"$c\" | grep -qE 'WORD'; then {refuse}; fi"), "\n"),
    ] {
        assert_nine_survive_until_saved(&format!("#!/bin/bash\nc=$(cat)\n{body}\nexit 0\n"));
    }
}

#[test]
fn nine_untested_patterns_of_ten_survive_in_python() {
    for test in [
        format!("any(re.search(p, c) for p, _ in [{}])", listed(r#"(r"\bWORD\b", "why")"#, ", ")),
        format!("re.search(\"{}\", c)", listed("WORD", "|")),
    ] {
        let start = "#!/usr/bin/env python3\nimport json, re, sys\nc = json.load(sys.stdin)['tool_input']['command']";
        assert_nine_survive_until_saved(&format!(
            "{start}\nif {test}:\n    print('No.', file=sys.stderr)\n    sys.exit(2)\n"
        ));
    }
}

#[test]
#[ignore = "needs node"]
fn nine_untested_patterns_of_ten_survive_in_javascript() {
    assert_nine_survive_until_saved(&format!(
        "#!/usr/bin/env node\nconst c = JSON.parse(require('fs').readFileSync(0)).tool_input.command;\nconst rules = [{}];\n\
         if (rules.some((rule) => rule.re.test(c))) console.log(JSON.stringify({{decision: 'block', reason: 'No.'}}));\n",
        listed("{id: 'x', re: /WORD/i}", ",\n")
    ));
}

#[test]
fn a_registration_loses_a_tool_and_its_if() {
    let lab = Lab::with_gate();
    lab.hook("PreToolUse", "Write|Edit|MultiEdit", GATE);
    let write = |content| {
        json!({"event": {"tool_name": "Write", "tool_input": {"file_path": "a", "content": content}}}).to_string()
    };
    let reading = lab
        .case("must-fire/bad", &write("forbidden"))
        .case("must-stay-quiet/good", &write("fine"))
        .reading(&["mutate", "--save"]);
    assert_eq!(messages(&reading), ["the matcher loses Edit"]);
    assert_holds(&reading["findings"][0]["diff"], "+        \"matcher\": \"Write|MultiEdit\",");
    assert_eq!(
        (&*place(&reading["findings"][0]), &reading["corpus"]["caught"]),
        (".claude/settings.json:5", &json!(6))
    );
    assert_card(&lab.reading(&["mutate"]), "CLEAN", &[]);

    let lab = Lab::with_gate();
    lab.case("must-fire/bad", &bash("git forbidden")).case("must-stay-quiet/good", &bash("git status"));
    lab.settings(&json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": GATE_COMMAND, "if": "Bash(git *)"}]}]}}));
    assert_eq!(messages(&lab.reading(&["mutate", "--save"])), ["`if: Bash(git *)` is dropped"]);
    assert_card(&lab.reading(&["mutate"]), "CLEAN", &[]);
}

#[test]
fn inline_commands_imports_and_command_instruments_are_mutated() {
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/lib.sh", "is_bad() { grep -qE 'forbidden|alpha'; }\n");
    lab.write(
        ".claude/hooks/gate.sh",
        "#!/bin/sh\n. \"$(dirname \"$0\")/lib.sh\"\nif is_bad; then echo No. >&2; exit 2; fi\n",
    );
    assert_eq!(place(&lab.reading(&["mutate"])["findings"][0]), ".claude/hooks/lib.sh:1");

    lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", "grep -qE \"forbidden|bravo\" && echo No. >&2 && exit 2; exit 0")]}}));
    let reading = lab.write("fixtures/gate/instrument.yaml", "hook: grep -qE").reading(&["mutate"]);
    assert_eq!(messages(&reading), ["the alternative `bravo` is dropped"]);
    assert_holds(&reading["findings"][0]["diff"], r#"+            "command": "grep -qE \"forbidden\" &&"#);

    let lab = Lab::new();
    lab.write("scan", "#!/bin/sh\nif grep -E 'alpha|bravo' notes.txt; then echo found; exit 1; fi\n");
    lab.write("fixtures/gate/instrument.yaml", "command: sh scan\nfires: found")
        .write("fixtures/gate/must-fire/a/project/notes.txt", "alpha");
    lab.write("fixtures/gate/must-stay-quiet/b/project/notes.txt", "fine");
    assert_eq!(messages(&lab.reading(&["mutate", "--save"])), ["the alternative `bravo` is dropped"]);
    assert_card(&lab.reading(&["mutate"]), "CLEAN", &[]);
}

#[test]
fn a_dismissal_needs_a_reason_and_fails_once_it_is_stale() {
    let lab = Lab::with_gate();
    let id =
        lab.write(".claude/hooks/gate.sh", GATE.replace("*)", "*|*alpha*)")).reading(&["mutate"])["findings"][0]["id"]
            .take();
    let dismiss =
        |why| lab.write("fixtures/gate/instrument.yaml", format!("hook: gate.sh\ndismissed:\n  {id}: {why}\n"));
    assert_eq!(dismiss("").run(&["mutate"]).code, 3);
    dismiss("It is never sent.")
        .write(".claude/hooks/gate.sh", GATE.replace("*)", "*|*alpha*)").replace("case", "# Moved.\ncase"));
    let reading = lab.reading(&["mutate"]);
    assert_eq!((&reading["verdict"], &reading["corpus"]["dismissed"]), (&json!("CLEAN"), &json!(1)));
    assert_card(&lab.case("must-fire/alpha", &bash("alpha")).reading(&["mutate"]), "BROKEN", &["stale-dismissal"]);
    let reading = lab.remove("fixtures/gate/must-fire/alpha").write(".claude/hooks/gate.sh", GATE).reading(&["mutate"]);
    assert_eq!(
        (codes(&reading), &*place(&reading["findings"][0])),
        (vec!["stale-dismissal"], "fixtures/gate/instrument.yaml:3")
    );
}

#[test]
fn a_mutant_that_hangs_is_stopped() {
    let lab = Lab::with_gate();
    let reading = lab
        .write(".claude/hooks/gate.sh", GATE.replace("case", "while false; do sleep 1; done\ncase"))
        .reading(&["mutate", "-j", "1"]);
    assert_eq!((&reading["verdict"], &reading["corpus"]["hung"]), (&json!("CLEAN"), &json!(1)));
}

#[test]
fn code_that_cannot_be_mutated_is_never_clean() {
    let lab = Lab::with_gate();
    lab.git("init");
    let unexamined = |script: String, why| {
        let reading = lab.write(".claude/hooks/gate.sh", script).reading(&["mutate"]);
        assert_card(&reading, "CANNOT_TELL", &["unexamined"]);
        assert_holds(&reading["findings"][0]["message"], why);
    };
    unexamined(format!("{GATE}exit 0\nfi fi ((\n"), "could not be parsed");
    unexamined(GATE.replace("case", "git diff --quiet || exit 1\ncase"), "fails on any change to it");

    let lab = Lab::new();
    lab.write("fixtures/gate/instrument.yaml", "command: cmp a b\nfires: differ\nfiles: {a: x}");
    lab.case("must-fire/a", "files: {b: y}").case("must-stay-quiet/b", "files: {b: x}");
    assert_card(&lab.reading(&["mutate"]), "CANNOT_TELL", &["examined-nothing"]);
    assert_eq!(Ran::of(lab.mustfire(&["mutate"]).env("MUSTFIRE_CONFINEMENT", "none")).stdout, "");
    assert_eq!(lab.remove("fixtures/gate/must-fire").run(&["mutate"]).code, 3);
}

#[test]
fn shards_cover_every_mutant_once_and_a_diff_only_its_lines() {
    let lab = Lab::with_gate();
    let examined = |more: &[&str]| lab.reading(&[&["mutate"], more].concat())["examined"].as_u64().unwrap();
    assert_eq!(["1/3", "2/3", "3/3"].map(|shard| examined(&["--shard", shard])), [2, 2, 2]);
    assert_eq!(examined(&[]), 6);
    ["init -q", "add .", "commit -qm start"].into_iter().for_each(|step| drop(lab.git(step)));
    assert_eq!(lab.run(&["mutate", "--in-diff", "HEAD"]).code, 2);
    lab.write(".claude/hooks/gate.sh", format!("{GATE}case $0 in *alpha*) exit 2;; esac\n"));
    let reading = lab.reading(&["mutate", "--in-diff", "HEAD"]);
    assert_eq!((&reading["examined"], &reading["corpus"]["missed"]), (&json!(3), &json!(3)));
    assert_eq!(
        [&["mutate", "--in-diff", "nowhere"], &["mutate", "--shard", "3/2"]].map(|words| lab.run(words).code),
        [64, 64]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_copied_world_has_the_same_mutants() {
    let lab = Lab::with_gate();
    let script = GATE.replace("*)", "*|*alpha*)");
    let ran = Ran::of(
        lab.write(".claude/hooks/gate.sh", &script)
            .mustfire(&["mutate", "--format", "json"])
            .env("MUSTFIRE_CONFINEMENT", "landlock"),
    );
    assert_eq!(messages(&ran.json()["readings"][0]), ["the pattern `*alpha*` is dropped"]);
    assert_eq!(std::fs::read_to_string(lab.path(".claude/hooks/gate.sh")).unwrap(), script);
}

#[test]
fn our_own_examples_have_no_survivor() {
    for folder in ["examples/draft-gate/fixed", "examples/generated-files/fixed", "examples/evidence-gate/fixed", "."] {
        assert_card(&Lab::new().reading(&["mutate", "-C", repository().join(folder).to_str().unwrap()]), "CLEAN", &[]);
    }
}

#[test]
fn a_loaded_file_that_is_too_large_to_read_is_unexamined() {
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/large.sh", format!("#{}\n", "x".repeat(600_000)));
    lab.write(".claude/hooks/gate.sh", GATE.replacen('\n', "\n. \"$CLAUDE_PROJECT_DIR\"/.claude/hooks/large.sh\n", 1));
    assert_card(&lab.reading(&["mutate"]), "CANNOT_TELL", &["unexamined"]);
}

#[test]
fn only_the_controls_that_reach_a_mutant_are_run() {
    let lab = Lab::with_gate();
    let rules = listed("case $c in *'WORD'*) echo No. >&2; exit 2;; esac", "\n");
    lab.write(".claude/hooks/gate.sh", format!("#!/bin/sh\nc=$(cat)\n{rules}\n"));
    // Each has the words of every rule but in another case, so that only a trace tells them apart.
    for (number, word) in WORDS.iter().enumerate() {
        lab.case(&format!("must-fire/{number}"), &bash(&format!("{word} {}", listed("WORD", " ").to_uppercase())));
    }
    let corpus = &lab.reading(&["mutate"])["corpus"];
    assert_eq!((&corpus["missed"], &corpus["runs_to_catch"]), (&json!(0), &corpus["caught"]));
}

#[test]
fn library_code_that_the_hook_cannot_call_is_left_out() {
    let lab = Lab::with_gate();
    let hook = "#!/usr/bin/env python3\nimport sys\nfrom common import check\ncheck(sys.stdin.read())\n";
    let library = "import sys\ndef check(text):\n    if 'forbidden' in text:\n        sys.exit(2)\n    if 'rare' in text:\n        \
        rare(text)\ndef rare(text):\n    sys.exit(2)\ndef unused(text):\n    sys.exit(2)\n";
    let reading =
        lab.write(".claude/hooks/gate.sh", hook).write(".claude/hooks/common.py", library).reading(&["mutate"]);
    let lines: Vec<_> =
        reading["findings"].as_array().unwrap().iter().map(|own| own["line"].as_u64().unwrap()).collect();
    assert_eq!(lines, [5, 8, 8]);
    assert_holds(&reading["notes"][0], "cannot call: 2 mutants");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux shows the files that are read")]
fn patterns_in_data_files_are_mutated() {
    let python = |rules: &str| {
        format!(
            "#!/usr/bin/env python3\nimport json, re, sys\nc = sys.stdin.read()\nfor rule in {rules}:\n    if re.search(rule, c): sys.exit(2)\n"
        )
    };
    let entry = r#"{"name": "alpha", "pattern": "\\bWORD"}"#;
    for (script, data) in [
        ("#!/bin/sh\ngrep -qf rules && exit 2\nexit 0\n".into(), listed("WORD\n", "")),
        (
            "#!/bin/bash\nc=$(cat)\nwhile read -r w; do [[ $c == *\"$w\"* ]] && exit 2; done < rules\nexit 0\n".into(),
            listed("WORD\n", ""),
        ),
        (python("[own['pattern'] for own in json.load(open('rules'))]"), format!("[{}]", listed(entry, ",\n"))),
        (python("['|'.join(re.escape(line[2:].strip()) for line in open('rules'))]"), listed("- WORD\n", "")),
    ] {
        let reading =
            Lab::with_gate().write(".claude/hooks/gate.sh", &script).write("rules", data).reading(&["mutate"]);
        let in_the_data = reading["findings"].as_array().unwrap().iter().filter(|own| own["file"] == "rules");
        let lines: Vec<_> = in_the_data.map(|own| own["line"].as_u64().unwrap()).collect();
        assert_eq!(lines, Vec::from_iter(2..=10), "{script}");
    }
}

#[test]
fn each_result_is_printed_as_it_comes() {
    let lab = Lab::with_gate();
    let ran = lab.write(".claude/hooks/gate.sh", GATE.replace("*forbidden*", "*forbidden*|*rare*")).run(&["mutate"]);
    for line in [
        "MISSED .claude/hooks/gate.sh:2: the pattern `*rare*` is dropped",
        "caught .claude/hooks/gate.sh:2: exit 2 becomes exit 0",
    ] {
        assert!(ran.stderr.lines().any(|own| own == line), "{}", ran.stderr);
    }
}
