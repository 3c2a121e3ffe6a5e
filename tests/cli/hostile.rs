//! Bad input and faults, under a cap on memory and time: a clear refusal, and never CLEAN or a panic.

use std::fs;
use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::support::{GATE, Lab, Ran, bash, snapshot};
use crate::{BINARY, assert_card, assert_holds, is_root, proven_by};

/// 500 MB of data and 30 s of CPU for each process. `limits` are more options of `ulimit`.
fn capped(lab: &Lab, limits: &str, arguments: &[&str]) -> Command {
    let mut command = lab.command("bash");
    let script = format!("ulimit -d 500000 -t 30 {limits}; trap '' XFSZ; exec \"$@\"");
    command.args(["-c", &script, "-", BINARY, "--jobs", "2"]).args(arguments);
    command
}

#[track_caller]
fn assert_refuses(lab: &Lab, arguments: &[&str], code: i32, cause: &str) {
    let ran = Ran::of(&mut capped(lab, "", arguments));
    let printed = ran.stdout + &ran.stderr;
    assert!(ran.code == code && printed.contains(cause), "exit {}: {printed:.2000}", ran.code);
    assert_eq!(snapshot(&lab.top.join("tmp")), [""; 0]);
}

fn with_ledger() -> Lab {
    let lab = Lab::with_gate();
    lab.write("mustfire.yaml", "mail_root: mail\nledgers: {log: {path: log*}}").git("init");
    lab
}

#[test]
fn a_yaml_bomb_is_refused() {
    let nested: String = (1..12).map(|n| format!("  a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    let bombs = [
        (format!("event:\n  a0: &a0 [x]\n{nested}"), "aliases"),
        (format!("event:\n  a: &a [{}]\n  b: [{}]", "x,".repeat(9_000), "*a,".repeat(9_000)), "aliases"),
        (format!("event:\n  a: &a {}\n  b: [{}]", "x".repeat(1 << 20), "*a,".repeat(2_000)), "aliases"),
        (format!("event: {}", "[".repeat(1 << 20)), "nested"),
    ];
    for (bomb, cause) in bombs {
        assert_refuses(Lab::with_gate().case("must-fire/bad", &bomb), &["prove"], 3, cause);
        assert_refuses(Lab::new().write("mustfire.yaml", &bomb), &["check"], 64, cause);
    }
    let shared = "events:\n  - &call {tool_name: Bash, tool_input: {command: forbidden}}\n  - *call\n";
    assert_eq!(Lab::with_gate().case("must-fire/bad", shared).run(&["prove"]).code, 0);
}

#[test]
fn a_pattern_that_backtracks_without_end_does_not_hang() {
    let (lab, tool) = (Lab::with_gate(), format!("mcp__server__{}", "a".repeat(60)));
    for matcher in [r"^(\w+)+!$", r"^(\w|\w|[a-z_])*(?=!)\1", &format!("{}!", ".*".repeat(30))] {
        lab.hook("PreToolUse", matcher, GATE).case("must-fire/bad", &json!({"event": {"tool_name": tool}}).to_string());
        assert_refuses(&lab, &["prove"], 3, "does not match");
    }
    lab.hook("PreToolUse", r"^(\w+)+$", GATE).case("must-fire/bad", &bash("forbidden"));
    assert_eq!(lab.run(&["prove"]).code, 0);

    let sequence = json!({"dir": "docs", "filePattern": r"^docs/(\d+)-(a+)+(?=!)\2"});
    lab.write("ccx.config.json", json!({"sequences": {"adr": sequence}}).to_string()).git("init");
    assert_refuses(
        lab.write(&format!("docs/1-{}", "a".repeat(90)), ""),
        &["check", "allocation-collisions"],
        2,
        "bad-pattern",
    );
}

#[test]
fn a_line_of_1_gb_is_refused_wherever_it_is() {
    let cases = [
        ("log.jsonl", "", &["check", "log"][..], 2),
        ("log.json", "[{\"a\": \"", &["check", "log"], 2),
        ("past.jsonl", "", &["replay", "--transcripts", "past.jsonl"], 2),
        ("mail/a/inbox/m.json", "", &["check", "message-delivery"], 2),
        (".git/mustfire/history.jsonl", "", &["status"], 2),
        ("fixtures/gate/must-fire/bad/case.yaml", "", &["prove"], 3),
        (".claude/settings.json", "", &["scan"], 1),
    ];
    for (path, start, arguments, code) in cases {
        let lab = with_ledger();
        // Its first 20 MB are text, and the rest is a hole.
        lab.write(path, format!("{start}{}", "x".repeat(20 << 20))).write(".gitignore", "log*\npast*\nmail\n");
        fs::File::options().write(true).open(lab.path(path)).unwrap().set_len(1 << 30).unwrap();
        assert_refuses(&lab, arguments, code, "over the limit");
    }
}

#[test]
fn a_named_pipe_or_a_link_loop_neither_hangs_nor_passes() {
    let cases = [
        ("log.jsonl", &["check", "log"][..], 2),
        ("past/a.jsonl", &["replay", "--transcripts", "past"], 2),
        (".git/mustfire/history.jsonl", &["status"], 2),
        ("fixtures/gate/must-fire/bad/case.yaml", &["prove"], 3),
        ("fixtures/gate/instrument.yaml", &["prove"], 3),
        (".claude/hooks/gate.sh", &["prove"], 3),
        (".claude/settings.json", &["prove"], 3),
        ("mustfire.yaml", &["prove"], 64),
        // These are no part of any instrument.
        (".gitignore", &["prove"], 0),
        ("src/odd", &["mutate"], 0),
    ];
    for (path, arguments, code) in cases {
        for make in [&["mkfifo", path][..], &["ln", "-s", path.rsplit('/').next().unwrap(), path]] {
            let lab = with_ledger();
            assert_eq!(Ran::of(lab.write(path, "").remove(path).command(make[0]).args(&make[1..])).code, 0);
            assert_refuses(&lab, arguments, code, "");
        }
    }
}

#[test]
fn a_case_cannot_write_outside_its_world() {
    for level in ["namespaces", "landlock", "none"] {
        let lab = Lab::with_gate();
        let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (folder, marker) = (outside.path(), outside.path().join("marker"));
        let ways = [
            json!({"files": {"../../marker": "x"}}),
            json!({"files": {marker.to_str().unwrap(): "x"}}),
            json!({"links": {"out": folder}, "files": {"out/marker": "x"}}),
            json!({"links": {"out": folder}, "git": {"commits": [{"files": {"out/marker": "x"}}]}}),
            json!({"links": {"~/worktrees": folder}, "git": {"worktrees": {"marker": {}}}}),
            json!({"git": {"worktrees": {marker.to_str().unwrap(): {}}}}),
            json!({"cwd": marker}),
        ];
        for mut keys in ways {
            keys["event"] = json!({"tool_name": "Bash", "tool_input": {"command": "forbidden"}});
            let ran = Ran::of(
                lab.case("must-fire/bad", &keys.to_string()).mustfire(&["prove"]).env("MUSTFIRE_CONFINEMENT", level),
            );
            assert!(matches!(ran.code, 0 | 3) && snapshot(folder).is_empty(), "{level} {keys}: {}", ran.stdout);
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs /proc")]
fn a_hook_that_forks_or_writes_without_end_is_stopped() {
    for level in ["namespaces", "landlock"] {
        let lab = Lab::with_gate();
        let card = |deed: &str| {
            lab.write(".claude/hooks/gate.sh", GATE.replace("echo", &format!("{deed}; echo")));
            proven_by(lab.mustfire(&["prove", "--format", "json"]).env("MUSTFIRE_CONFINEMENT", level))["cards"][0]
                .take()
        };
        let forked = card("for n in $(seq 3000); do sleep 100 & done; wait");
        assert_card(&forked, "NEEDS_FIX", &["crashed"]);
        assert_holds(&forked["findings"][0]["message"], "over 1000 processes");
        // A hole stands in for the gigabytes that come before the limit.
        assert_card(&card("dd if=/dev/zero of=log bs=1M seek=3000 count=1 || exit 1"), "NEEDS_FIX", &["crashed"]);
    }
}

#[test]
fn a_full_disk_is_no_verdict_and_damages_nothing() {
    let lab = with_ledger();
    lab.write("log.jsonl", "{}\n").write(".claude/hooks/gate.sh", GATE.replace("*)", "*|*alpha*)"));
    assert_eq!(lab.run(&["check", "log"]).code, 0);
    let stored = || {
        let cases = Ran::of(lab.command("find").args(["fixtures", "-mindepth", "3"])).stdout;
        (cases, fs::read(lab.path(".git/mustfire/history.jsonl")).unwrap().starts_with(b"{\"format\""))
    };
    let before = stored();
    for arguments in
        [&["prove"][..], &["check", "log"], &["scan"], &["mutate", "--save"], &["try", "Bash", "ls", "--save"]]
    {
        let ran = Ran::of(&mut capped(&lab, "-f 0", arguments));
        assert!(
            matches!(ran.code, 2 | 3) && !ran.stdout.contains("NEEDS_FIX"),
            "{arguments:?} {}{}",
            ran.stdout,
            ran.stderr
        );
    }
    assert_eq!((stored(), snapshot(&lab.top.join("tmp"))), (before, Vec::new()));
    assert!(!lab.run(&["status"]).stdout.contains("cannot be read"));
    if let Ok(full) = fs::File::options().write(true).open("/dev/full") {
        assert_eq!(Ran::of(lab.mustfire(&["prove"]).stdout(full)).code, 2);
    }
    assert_eq!(Ran::of(lab.mustfire(&["prove"]).env("TMPDIR", lab.path("nowhere"))).code, 2);
}

#[test]
fn a_folder_that_cannot_be_read_is_never_a_pass() {
    let cases = [
        ("logs/old", &["check", "log"][..], 2),
        ("past/old", &["replay", "--transcripts", "past"], 2),
        ("fixtures/gate/cannot-tell", &["prove"], 3),
        ("fixtures/other", &["prove"], 3),
        (".claude", &["scan"], 2),
    ];
    for (folder, arguments, code) in cases {
        let lab = Lab::with_gate();
        let calls = ["forbidden", "ls", "pwd"].map(|command| {
            json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Bash", "input": {"command": command}}]}}).to_string()
        });
        lab.write("mustfire.yaml", "ledgers: {log: {path: logs/*/*}}")
            .write("logs/new/a", "{}\n")
            .write("past/a.jsonl", calls.join("\n"));
        lab.write(
            "~/.claude/settings.json",
            json!({"hooks": {"Stop": [crate::support::group("", "cat >> ~/stops.log")]}}).to_string(),
        );
        assert_eq!(Ran::of(lab.unprivileged().args(arguments)).code, 0, "{arguments:?}");
        let mut command = lab.write(&format!("{folder}/a.jsonl"), "{}\n").unprivileged();
        let set_mode = |mode| Ran::of(lab.command("chmod").args([mode, folder]));
        set_mode("0");
        let ran = Ran::of(command.args(arguments));
        set_mode("755");
        assert!(ran.code == code || ran.code == 1, "{folder} as root: {}: {}{}", is_root(), ran.stdout, ran.stderr);
    }
}

#[test]
fn a_file_that_vanishes_between_listing_and_reading_is_unreadable() {
    // A link to nothing is listed and then cannot be opened, as such a file is.
    let lab = with_ledger();
    lab.write("log.jsonl", "{}\n").write("mail/a/shown/m1.marker", "").write("mail/a/seen/m1.json", r#"{"id": "m1"}"#);
    for (check, gone) in [("log", "log.1.jsonl"), ("message-delivery", "mail/a/seen/m2.json")] {
        assert_card(&lab.reading(&["check", check]), "CLEAN", &[]);
        std::os::unix::fs::symlink("gone", lab.path(gone)).unwrap();
        assert_card(&lab.reading(&["check", check]), "CANNOT_TELL", &["unreadable"]);
    }
}
