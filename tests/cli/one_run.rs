//! One event has one result, whichever command sends it: a crash is no verdict, and nor is what a world caused.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, GATE_COMMAND, Lab, bash, group};
use crate::{LEVELS, assert_card, assert_holds, assert_ready, codes, place};

const REFUSE: &str = "{ echo No. >&2; exit 2; }";
/// Nothing listens there, in a world or outside.
const GO_OUT: &str = "cat 2>/dev/null </dev/tcp/127.0.0.1/9";

/// A gate that does `then` for a command with `forbidden` in it, and has `keys` in its registration.
fn gate(then: &str, keys: Value) -> Lab {
    let (lab, mut entry) = (Lab::with_gate(), group("Bash", GATE_COMMAND));
    entry["hooks"][0].as_object_mut().unwrap().extend(keys.as_object().cloned().unwrap_or_default());
    lab.write(".claude/hooks/gate.sh", format!("#!/bin/bash\n[[ $(cat) == *forbidden* ]] || exit 0\n{then}\n"));
    lab.settings(&json!({"hooks": {"PreToolUse": [entry]}}));
    lab
}

#[test]
fn prove_scan_and_try_agree_on_the_same_event() {
    let deny = r#"echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny"}}'"#;
    let steps = ["true", GO_OUT, "echo 'a syntax error' >&2", "cat ~/.config/rules || exit 1", "set -u; : $UNSET"];
    let ends = [REFUSE, deny, "exit 1", "exit 0", "if fi", "no-such-program", "kill -9 $$", "echo '{x}'", "sleep 3"];
    let (mut random, mut seen) = (fastrand::Rng::with_seed(13), std::collections::BTreeSet::new());
    for script in steps.into_iter().flat_map(|step| ends.map(|end| format!("{step}\n{end}"))) {
        let keys = json!({"timeout": 0.5, "onFailure": if random.bool() { "block" } else { "continue" }});
        let lab = gate(&script, keys.clone());
        lab.write("~/.config/rules", "").case("must-fire/bad", &bash("forbidden"));
        let proven = lab.card()["controls"][0]["observed"].as_str().unwrap().to_owned();
        assert_eq!(lab.json("try Bash forbidden").1["trial"]["hooks"][0]["observed"], proven, "{script} {keys}");

        let reading = lab.json("scan").1["readings"][1].take();
        let has_fired = reading["corpus"]["fired"] != 0;
        assert_eq!(has_fired, proven == "block", "{script} {keys}: {reading:#}");
        assert!(has_fired || reading["verdict"] != "CLEAN", "{script} {keys}: {reading:#}");
        let findings = reading["findings"].as_array().unwrap().iter();
        for finding in findings.filter(|finding| finding["input"]["tool_input"]["command"] == "forbidden") {
            let observed = &finding["evidence"]["observed"];
            assert!(
                observed.is_null() || *observed == proven || finding["code"] == "fails-open",
                "{script}: {finding:#}"
            );
        }
        seen.insert(proven);
    }
    assert_eq!(Vec::from_iter(seen), ["block", "cannot-tell", "error", "quiet", "timeout"]);
}

#[test]
fn under_on_failure_only_an_exit_that_the_hook_chose_is_a_refusal() {
    let verdict = |script: &str| gate(script, json!({"onFailure": "block", "timeout": 0.5})).card();
    assert_card(&verdict("echo No. >&2; exit 1"), "SHIPPING_READY", &["blocks-by-failing"]);
    assert_card(&verdict("sleep 3"), "NEEDS_FIX", &["timed-out"]);
    for accident in ["set -e; false\nexit 1", "exec python3 -c 'nothing'", "kill -9 $$", "echo '{x}'"] {
        assert_card(&verdict(accident), "NEEDS_FIX", &["crashed"]);
    }
    let lab = gate("", json!({"onFailure": "block"}));
    let script = "#!/usr/bin/env python3\nimport sys\ntry:\n    'forbidden' in input() and oops\nexcept Exception:\n    sys.exit(1)\n";
    assert_card(&lab.write(".claude/hooks/gate.sh", script).card(), "NEEDS_FIX", &["crashed"]);
}

#[test]
#[ignore = "needs node and perl"]
fn under_on_failure_an_exit_may_be_chosen_in_any_way() {
    let lab = Lab::with_gate();
    let entry = json!({"hooks": [{"type": "command", "command": "./gate", "onFailure": "block"}]});
    lab.settings(&json!({"hooks": {"PreToolUse": [entry]}})).write("fixtures/gate/instrument.yaml", "hook: gate");
    let card = |script: &str| lab.write("gate", format!("#!/usr/bin/env {script}\n")).card();
    let python = |body: &str| {
        card(&format!(
            "python3\nimport sys\ndef main():\n    try:\n        if 'forbidden' in input():\n            {body}\n    \
             except NameError:\n        return 1\n    return 0\nsys.exit(main())"
        ))
    };
    assert_card(&python("return 1"), "SHIPPING_READY", &["blocks-by-failing"]);
    let crashed = python("oops");
    assert_card(&crashed, "NEEDS_FIX", &["crashed", "relative-path"]);
    assert_eq!(crashed["findings"][0]["cause"], "swallowed-exception");
    let node = "node\nif (require('fs').readFileSync(0, 'utf8').includes('forbidden')) process.exitCode = 1";
    assert_card(&card(node), "SHIPPING_READY", &["blocks-by-failing"]);
    for unclear in ["perl\nexit(<STDIN> =~ /forbidden/ ? 1 : 0)", "bash\ngrep -qv forbidden; exit $?"] {
        assert_card(&card(unclear), "CANNOT_TELL", &["not-modelled"]);
    }
}

#[test]
fn another_programs_error_is_no_refusal_though_it_exits_2() {
    for accident in ["grep -q x rules.txt", "set -e; grep -E '(' <<<x", "python3 checks/gone.py", "ls nothing"] {
        assert_card(&gate(accident, Value::Null).card(), "NEEDS_FIX", &["crashed"]);
    }
    let checker = "python3 -c 'import os; os.write(2, b\"check: 3 faults\"); os._exit(1 + 1)'";
    for refusal in ["grep -q x approved.txt || exit 2", "ls approved.txt; code=2; exit $code", checker] {
        assert_ready(&gate(refusal, Value::Null).card());
    }
}

#[test]
fn a_refusal_may_use_the_words_of_an_error() {
    let reasons = [
        "echo 'gate.sh: line 3: syntax error in your command' >&2",
        "bash -n <<<'if fi'",
        "echo 'Permission denied: nothing under /usr may change' >&2",
        "echo 'could not resolve the ticket: not found' >&2",
    ];
    for reason in reasons {
        let lab = gate(&format!("{reason}\nexit 2"), Value::Null);
        LEVELS.into_iter().for_each(|level| assert_ready(&lab.card_at(level)));
    }
    assert_card(&gate("if fi\nexit 2", Value::Null).card(), "NEEDS_FIX", &["crashed"]);
}

#[test]
fn a_crash_is_no_known_gap_and_is_not_saved() {
    for crash in ["exit 127", "if fi", "sleep 3"] {
        let lab = gate(crash, json!({"timeout": 0.3}));
        lab.case("must-fire/bad", &(bash("forbidden") + "known_gap: Not yet."));
        assert_eq!(lab.card()["controls"][0]["passed"], false, "{crash}");
        lab.remove("fixtures");
        assert_holds(&lab.json("try Bash forbidden --save").1["notes"][0], "nothing was saved");
        assert!(!lab.path("fixtures").exists());
    }
}

#[test]
fn an_answer_given_without_the_network_counts_only_with_a_stand_in_or_on_purpose() {
    let python = "python3 -c 'import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b\"x\", (\"127.0.0.1\", 9))' 2>&-; false";
    for (level, ask) in LEVELS.into_iter().flat_map(|level| [(level, GO_OUT), (level, python)]) {
        let lab = gate(&format!("ask || {REFUSE}"), Value::Null);
        lab.write("~/bin/ask", format!("#!/bin/bash\n{ask}\n"));
        let card = lab.card_at(level);
        assert_card(&card, "CANNOT_TELL", &["confinement"]);
        assert_holds(&card["findings"][0]["fix"], "offline: true");
        assert_ready(&lab.case("must-fire/bad", &(bash("forbidden") + "offline: true")).card_at(level));
        lab.case("must-fire/bad", &bash("forbidden"))
            .write("fixtures/gate/must-fire/bad/bin/ask", "#!/bin/sh\nexit 1\n");
        assert_ready(&lab.card_at(level));
        assert_card(&lab.remove("~/bin/ask").card_at(level), "SHIPPING_READY", &["program-absent"]);
    }
}

#[test]
fn an_answer_given_for_want_of_a_local_service_is_in_doubt() {
    let lab = Lab::with_gate();
    let socket = lab.path("~/service.sock");
    let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    let script = format!("echo 'Cannot connect to unix://{}. Is it running?' >&2; exit 2", socket.display());
    let lab = gate(&script, Value::Null);
    LEVELS.into_iter().for_each(|level| assert_card(&lab.card_at(level), "CANNOT_TELL", &["confinement"]));
    assert_ready(&lab.case("must-fire/bad", &(bash("forbidden") + "offline: true")).card());
}

#[test]
fn a_hook_that_serves_on_loopback_is_not_blamed_where_it_may_not() {
    let serve = "python3 -c 'import socket; socket.create_server((\"127.0.0.1\", 0))' 2>&- || exit 0";
    let lab = gate(&format!("{serve}\n{REFUSE}"), Value::Null);
    LEVELS.into_iter().for_each(|level| assert_ne!(lab.card_at(level)["verdict"], "NEEDS_FIX", "{level}"));
}

#[test]
fn a_command_that_fires_for_want_of_the_network_is_not_proven() {
    let lab = Lab::new();
    lab.write("check.sh", format!("#!/bin/bash\n[ -e bad ] || exit 0\n{GO_OUT} || {{ echo found; exit 1; }}\n"));
    lab.write("fixtures/gate/instrument.yaml", "command: ./check.sh\nfires: found");
    lab.case("must-fire/bad", "files: {bad: x}").case("must-stay-quiet/good", "why: Nothing is planted.");
    assert_card(&lab.card(), "CANNOT_TELL", &["confinement"]);
}

#[test]
fn one_hooks_traffic_is_not_held_against_another() {
    let lab = Lab::with_gate();
    let hooks = [group("Bash", GATE_COMMAND), group("Bash", &format!("bash -c '{GO_OUT}'; exit 0"))];
    lab.settings(&json!({"hooks": {"PreToolUse": hooks}}));
    let tried = |command: &str| {
        let trial = lab.json(&format!("try Bash {command}")).1["trial"].take();
        json!([trial["hooks"][0]["observed"], trial["hooks"][1]["observed"], trial["proceeds"]])
    };
    assert_eq!(
        [tried("forbidden"), tried("ls")],
        [json!(["block", "cannot-tell", false]), json!(["quiet", "cannot-tell", null])]
    );
}

#[test]
#[ignore = "needs npx and tsx"]
fn a_package_runners_own_traffic_excuses_nothing() {
    let lab = Lab::with_gate();
    let installed = crate::support::repository().join("target/tools/js/node_modules");
    std::os::unix::fs::symlink(&installed, lab.path("node_modules")).unwrap();
    lab.write("package.json", "{}").write("mustfire.yaml", format!("keep: ['{}']", installed.display()));
    lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", "npx tsx .claude/gate.ts")]}}));
    lab.write("fixtures/gate/instrument.yaml", "hook: gate.ts");
    let script =
        "if (require('fs').readFileSync(0, 'utf8').includes('forbidden')) { console.error('No.'); process.exit(2); }";
    assert_ready(&lab.write(".claude/gate.ts", script).card());
    assert_card(&lab.write(".claude/gate.ts", "").card(), "NEEDS_FIX", &["did-not-fire"]);
}

#[test]
fn the_quiet_control_of_a_recorder_fails_when_it_records() {
    let verdict = |script: &str, says: &str| {
        let lab = Lab::with_gate();
        lab.write(".claude/hooks/gate.sh", format!("#!/bin/bash\nc=$(cat)\n{script}\n"));
        lab.case("must-fire/bad", &format!("{}effect: record\nsays: {{a.log: '{says}'}}", bash("forbidden")));
        lab.card()["verdict"].as_str().unwrap().to_owned()
    };
    let observer = "[[ $c == *forbidden* ]] && echo alert >> a.log || echo fine >> a.log";
    assert_eq!(verdict(observer, "alert"), "SHIPPING_READY");
    assert_eq!(verdict("[[ $c == *forbidden* ]] && echo $c >> a.log; exit 0", "forbidden"), "SHIPPING_READY");
    assert_eq!(verdict("echo alert $c >> a.log", "alert"), "NEEDS_FIX");
    assert_eq!(verdict("echo alert $c >> a.log", "forbidden"), "NEEDS_FIX");
    assert_eq!(verdict("(sleep 0.2; echo alert >> a.log) >&- 2>&- &", "alert"), "NEEDS_FIX");
}

#[test]
fn a_hook_that_crashed_on_an_earlier_event_is_the_one_blamed() {
    let lab = gate(&format!("[ -e tested ] || {REFUSE}"), Value::Null);
    let note = group("Bash", "\"$CLAUDE_PROJECT_DIR\"/note.sh");
    lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)], "PostToolUse": [note]}}));
    let before = "before: [{hook_event_name: PostToolUse, tool_name: Bash, tool_input: {command: make}}]";
    lab.case("must-stay-quiet/good", &(bash("forbidden") + before));
    assert_ready(&lab.write("note.sh", "#!/bin/bash\ntouch tested\n").prove()["cards"][0]);
    let card = lab.write("note.sh", "#!/bin/bash\ntuch tested\n").card();
    assert_eq!((codes(&card), place(&card["findings"][0])), (vec!["not-quiet"], "note.sh:2".into()));
}

#[test]
fn an_ignored_file_that_the_hook_needs_is_not_its_fault() {
    let lab = gate(&format!("[ -f rules.local.txt ] || exit 0\n{REFUSE}"), Value::Null);
    assert_card(&lab.card(), "NEEDS_FIX", &["did-not-fire"]);
    let card = lab.write(".gitignore", "*.local.txt").write("rules.local.txt", "x").card();
    assert_card(&card, "CANNOT_TELL", &["confinement"]);
    assert_holds(&card["findings"][0]["fix"], "keep: [rules.local.txt]");

    let python = "python3 -c 'import pathlib; exit(not (pathlib.Path.home() / \".config/gate/on\").exists())'";
    for test in ["[ -f ~/.config/gate/on ]", "[ -f \"${HOME}\"/.config/gate/on ]", python] {
        let lab = gate(&format!("{test} || exit 0\n{REFUSE}"), Value::Null);
        assert_holds(&lab.write("~/.config/gate/on", "x").card()["findings"][0]["fix"], "keep: [~/.config/gate/on]");
    }
    let lab = gate(&format!("[ -f ~/.private/key -o -f ~/.claude.json ] || exit 0\n{REFUSE}"), Value::Null);
    lab.write("~/.claude.json", "{}").write("~/.private/key", "x");
    assert!(lab.command("chmod").arg("600").arg(lab.path("~/.private/key")).status().unwrap().success());
    assert_card(&lab.card(), "NEEDS_FIX", &["did-not-fire"]);
}

#[test]
fn a_pass_that_rests_on_a_missed_file_is_in_doubt_and_one_that_does_not_is_not() {
    let lab = gate(&format!("grep -q forbidden ~/.config/allowed || {REFUSE}"), Value::Null);
    assert_ready(&lab.write("~/.config/allowed", "other").card());
    assert_card(&lab.write("~/.config/allowed", "forbidden").card(), "CANNOT_TELL", &["confinement"]);
    assert_ready(&lab.case("must-fire/bad", &(bash("forbidden") + "files: {~/.config/allowed: null}")).card());
}

#[test]
fn a_pass_that_rests_on_an_ignored_file_is_in_doubt_though_the_hook_never_complains() {
    let lab = gate(&format!("grep -qs forbidden \"$CLAUDE_PROJECT_DIR/allowed.local\" || {REFUSE}"), Value::Null);
    assert_ready(&lab.write(".gitignore", "*.local").write("allowed.local", "other").card());
    lab.write("allowed.local", "forbidden");
    LEVELS.into_iter().for_each(|level| assert_card(&lab.card_at(level), "CANNOT_TELL", &["confinement"]));
    assert_eq!(lab.json("scan").1["readings"][1]["verdict"], "CANNOT_TELL");
    assert_ready(&lab.case("must-fire/bad", &(bash("forbidden") + "files: {allowed.local: null}")).card());

    let lab = gate(&format!("[ -s reviewed.local ] || {REFUSE}"), Value::Null);
    lab.write(".gitignore", "*.local").write("reviewed.local", "on Monday");
    LEVELS.into_iter().for_each(|level| assert_ready(&lab.card_at(level)));
}

#[test]
fn without_confinement_no_run_is_given_a_real_file() {
    let lab = Lab::with_gate();
    // This way the hook names no fixed path, which would be led into its copy.
    std::os::unix::fs::symlink(lab.top.join("seen"), lab.path("out")).unwrap();
    std::fs::write(lab.top.join("seen"), "").unwrap();
    lab.write(".claude/hooks/gate.sh", "#!/bin/bash\necho ran >> out\ncat .env >> out\nexit 0\n");
    lab.write(".gitignore", ".env").write(".env", "real");
    assert_card(&lab.card_at("none"), "CANNOT_TELL", &["confinement", "confinement"]);
    assert_eq!(std::fs::read_to_string(lab.top.join("seen")).unwrap(), "ran\nran\n");
}

#[test]
fn a_deny_rule_stops_a_call_in_try() {
    let lab = Lab::new();
    lab.settings(
        &json!({"permissions": {"deny": ["Read(./.env)", "Edit(dist/**)", "Bash(rm:*)", "WebSearch", "mcp__db"]}}),
    );
    let proceeds =
        |words: &[&str]| lab.run(&[&["try", "--format", "json"], words].concat()).json()["trial"]["proceeds"].take();
    let stopped: [&[&str]; 6] = [
        &["Read", ".env"],
        &["Write", ".env"],
        &["Write", "dist/a"],
        &["Bash", "ls && rm a"],
        &["WebSearch", "a"],
        &["mcp__db__drop"],
    ];
    assert_eq!(stopped.map(proceeds), [false; 6]);
    assert_eq!([proceeds(&["Read", "dist/a"]), proceeds(&["Bash", "ls"])], [true; 2]);
    assert_eq!(proceeds(&["Bash", "never-seen rm a"]), Value::Null);
}

#[test]
fn an_exemption_is_for_one_hook_that_has_no_controls() {
    let lab = Lab::with_gate();
    let chime = group("", "sh .claude/sounds/chime.sh");
    lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)], "Stop": [chime]}}));
    let with = |names: &[&str]| {
        let exempt: serde_json::Map<_, _> = names.iter().map(|name| ((*name).into(), json!("A reason."))).collect();
        let (code, report) = lab.write("mustfire.yaml", json!({"exempt": exempt}).to_string()).json("prove");
        (code, codes(&report).join(" "), report["exempt"].as_array().unwrap().len())
    };
    assert_eq!(with(&["chime.sh"]), (0, String::new(), 1));
    assert_eq!(with(&["chime.sh", "gate.sh"]), (0, "stale-exemption".into(), 1));
    for wide in [".claude/sounds", ".claude/sounds/", ".claude/sounds/***", "sh"] {
        assert_eq!(with(&[wide]), (3, "stale-exemption".into(), 0), "{wide}");
    }
}

#[test]
fn a_hook_is_clean_in_a_scan_only_if_it_was_seen_to_do_its_job() {
    let verdict = |event: &str, script: &str| {
        let lab = Lab::new();
        lab.hook(event, "Bash", &format!("#!/bin/bash\nc=$(cat)\n{script}\n"));
        LEVELS.map(|level| crate::support::Ran::of(lab.mustfire(&["scan"]).env("MUSTFIRE_CONFINEMENT", level)).code)
    };
    assert_eq!(verdict("PostToolUse", "echo \"$c\" >> \"$CLAUDE_PROJECT_DIR/calls.log\""), [0; 2]);
    assert_eq!(verdict("PostToolUse", "[ -n \"$NEVER\" ] && echo \"$c\" >> calls.log; exit 0"), [2; 2]);
    assert_eq!(verdict("PostToolUse", "echo \"ran $(sed 's/.*tool_input//')\" >> calls.log"), [2; 2]);
    assert_eq!(verdict("PostToolUse", "date >> debug.log; [ $((6 * 7)) = 41 ] && exit 2; exit 0"), [2; 2]);
    assert_eq!(verdict("PreToolUse", "[[ $c == *'git push'* ]] && echo 'Mind the branch.' >&2; exit 0"), [1; 2]);
    assert_eq!(verdict("PostToolUse", "echo \"$(date) $CLAUDE_TOOL_NAME\" >> calls.log"), [2; 2]);
    assert_eq!(verdict("UserPromptSubmit", "echo 'Mind the branch.'"), [0; 2]);
    assert_eq!(verdict("UserPromptSubmit", "{ cat < /no/notes.md; } 2>&1; exit 0"), [2; 2]);
    let approve = r#"echo '{"decision":"approve"}'"#;
    assert_eq!(verdict("PreToolUse", &format!("[[ $c == *'git push'* ]] && {approve}; exit 0")), [0; 2]);
    assert_eq!(verdict("PreToolUse", &format!("grep -q 'tool_input.*npm' && echo '{{}}' || {approve}")), [2; 2]);
}

#[test]
fn init_never_exempts_a_broken_hook() {
    let broken = [
        ("Bash", GATE.replace("exit 2", "exit 1")),
        ("bash", GATE.into()),
        ("Bash", "#!/usr/bin/env python3\nimport sys\nif 'forbidden' in sys.stdn.read():\n    sys.exit(2)\n".into()),
    ];
    for (matcher, script) in broken {
        let lab = Lab::new();
        assert_eq!(lab.hook("PreToolUse", matcher, &script).run(&["init"]).code, 0);
        let report = lab.prove();
        assert_eq!((&report["cards"][0]["verdict"], &report["exempt"]), (&json!("NEEDS_FIX"), &json!([])), "{script}");
        assert_ready(&lab.hook("PreToolUse", "Bash", GATE).card());
    }
}
