//! `mustfire check`. What each built-in check finds is in its fixtures; this is what surrounds them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{Lab, Ran, repository};
use crate::{assert_card, assert_holds, codes};

pub(crate) const MAIL: &str = ".git/mail/box/a";

impl Lab {
    pub(crate) fn with_mail() -> Self {
        let lab = Self::new();
        lab.git("init -b main");
        lab.send("m1", 180).receipt("m1");
        lab
    }

    pub(crate) fn send(&self, id: &str, minutes_ago: i64) -> &Self {
        let sent = jiff::Timestamp::now().as_second() - minutes_ago * 60;
        self.write(&format!("{MAIL}/inbox/{id}.json"), json!({"sentAt": sent, "ttlMinutes": 600}).to_string())
    }

    pub(crate) fn receipt(&self, id: &str) -> &Self {
        self.write(&format!("{MAIL}/receipts/{id}.json"), json!({"id": id}).to_string())
    }

    pub(crate) fn json(&self, words: &str) -> (i32, Value) {
        let ran = self.run(&words.split(' ').chain(["--format", "json"]).collect::<Vec<_>>());
        (ran.code, ran.json())
    }
}

#[test]
fn our_own_controls_observe_exactly_what_they_expect() {
    let report = Ran::of(Lab::new().mustfire(&["prove", "--format", "json", "-C"]).arg(repository())).json();
    let controls: Vec<_> =
        report["cards"].as_array().unwrap().iter().flat_map(|card| card["controls"].as_array().unwrap()).collect();
    assert!(controls.len() > 100);
    assert_eq!(
        controls.into_iter().filter(|control| control["observed"] != control["expected"]).collect::<Vec<_>>(),
        [&Value::Null; 0]
    );
}

#[test]
fn a_built_in_name_proves_itself_in_any_folder() {
    let (code, report) = Lab::new().json("prove claim-holders");
    assert_eq!(
        (code, report["cards"][0]["controls"].as_array().unwrap().len(), &report["readings"]),
        (0, 3, &json!([]))
    );
}

#[test]
fn nothing_to_read_is_exit_2_and_says_what_was_left_out() {
    let (code, report) = Lab::new().json("check");
    assert_eq!(code, 2);
    assert_holds(&report["notes"][0], "no ccx.config.json and no mail root: message-delivery, message-expiry");
    assert_eq!(Lab::new().run(&["check", "message-delivry"]).code, 64);
}

#[test]
fn a_clean_reading_still_shows_its_receipt() {
    let ran = Lab::with_mail().run(&["check", "message-delivery"]);
    assert_eq!(ran.code, 0);
    for wanted in [
        "message-delivery: CLEAN",
        "question: Did",
        "broken when: A",
        ".git/mail\n",
        "examined 1, unreadable 0, files 2, messages 1, receipts 1, boxes 1, settling 0",
        "blind spot: ",
    ] {
        assert!(ran.stdout.contains(wanted), "{wanted}: {}", ran.stdout);
    }
}

#[test]
fn a_failing_control_of_the_users_own_stops_all_measuring() {
    let lab = Lab::with_mail();
    lab.write("fixtures/gate/instrument.yaml", "builtin: message-expiry")
        .case("must-fire/a", "")
        .case("must-stay-quiet/a", "");
    let (code, report) = lab.json("check");
    assert_eq!((code, &report["readings"]), (3, &json!([])));
    assert_eq!(lab.json("check message-delivery").0, 0);
}

#[test]
fn a_flag_beats_its_key_and_is_in_the_reproduce_command() {
    let lab = Lab::with_mail();
    assert_eq!(lab.send("m2", 90).json("check message-delivery").0, 1);
    assert_eq!(lab.write("mustfire.yaml", "settle_minutes: 100").json("check message-delivery").0, 0);
    let (code, report) = lab.json("check message-delivery --settle-minutes 80");
    assert_eq!(code, 1);
    assert_eq!(
        report["readings"][0]["findings"][0]["reproduce"],
        "mustfire check message-delivery --settle-minutes 80.0"
    );
    assert_eq!(lab.run(&["check", "--settle-minutes", "soon"]).code, 64);
    assert_eq!(lab.write("mustfire.yaml", "settle_minutes: -1").run(&["check"]).code, 64);
}

#[test]
fn every_root_and_threshold_can_be_moved() {
    let lab = Lab::with_mail();
    lab.write("post/a/m.json", r#"{"sentAt": "2026-01-01T09:00:00Z"}"#);
    assert_eq!(lab.json("check message-expiry --mail-root post").0, 2);
    assert_eq!(lab.json("check message-expiry --mail-root post --default-ttl-minutes 5").0, 1);
    let record = json!({"pid": std::process::id(), "cwd": lab.path("post"), "startedAt": jiff::Timestamp::now().as_millisecond()});
    lab.write("~/other/sessions/1.json", record.to_string())
        .write("held/1.json", json!({"worktree": lab.project}).to_string());
    lab.write("numbers.json", r#"{"sequences": {"a": {"filePattern": "held/(\\d)"}}}"#)
        .write("mustfire.yaml", "config_roots: [~/other]");
    let moved = [
        ("claim-holders", "--claims-dir held", [2, 0]),
        ("allocation-collisions", "--ccx-config numbers.json", [2, 0]),
        ("session-reaping", "--config-root nowhere", [0, 2]),
        ("session-reaping", "--max-quiet-hours 0", [0, 1]),
    ];
    assert_eq!(Ran::of(lab.mustfire(&["check", "allocation-collisions"]).env("CCX_CONFIG", "numbers.json")).code, 0);
    for (check, flag, codes) in moved {
        assert_eq!(
            [lab.json(&format!("check {check}")).0, lab.json(&format!("check {check} {flag}")).0],
            codes,
            "{flag}"
        );
    }
}

#[test]
fn mail_as_windows_writes_it_is_read_and_a_named_pipe_does_not_hang() {
    let lab = Lab::with_mail();
    let wide: Vec<_> = "\u{feff}{\"id\": \"m2\"}\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let long = [&b"\xef\xbb\xbf{\"id\": \"m3\", \"note\": \"caf\xe9"[..], &[b' '; 40_000], b"\"}"].concat();
    lab.send("m2", 90)
        .send("m3", 90)
        .write(&format!("{MAIL}/receipts/a.json"), wide)
        .write(&format!("{MAIL}/receipts/b.JSON"), long);
    assert_eq!(lab.write(&format!("{MAIL}/inbox/._m2.json"), "\0").json("check message-delivery").0, 0);
    Ran::of(lab.command("mkfifo").arg(format!("{MAIL}/inbox/p.json")));
    assert_eq!(lab.json("check message-delivery").0, 2);
}

#[test]
fn what_permissions_hide_is_cannot_tell() {
    let lab = Lab::with_mail();
    let record = json!({"pid": std::process::id(), "sessionId": "s", "cwd": lab.project, "startedAt": jiff::Timestamp::now().as_millisecond()});
    lab.write("~/.claude/sessions/1.json", record.to_string()).write("src/new.txt", "");
    lab.write("ccx.config.json", r#"{"sequences": {"a": {"filePattern": "(\\d)\\.md"}}}"#).write("1.md", "");
    Ran::of(lab.command("touch").args(["-t", "202601010000", ".", "src", "1.md", "ccx.config.json"]));
    let (inbox, message) = (format!("{MAIL}/inbox"), format!("{MAIL}/inbox/m1.json"));
    for (path, check) in [
        (&*inbox, "message-delivery"),
        (&message, "message-delivery"),
        ("src", "session-reaping"),
        ("src", "allocation-collisions"),
    ] {
        let run = || Ran::of(lab.unprivileged().args(["check", check])).code;
        let (open, mode) = (run(), lab.path(path).metadata().unwrap().permissions());
        fs::set_permissions(lab.path(path), fs::Permissions::from_mode(0o000)).unwrap();
        assert_eq!((open, run()), (0, 2), "{path}");
        fs::set_permissions(lab.path(path), mode).unwrap();
    }
}

#[test]
fn git_itself_can_make_the_repository_bare_or_shallow() {
    let lab = Lab::new();
    lab.write("ccx.config.json", r#"{"sequences": {"a": {"filePattern": "^(\\d)-"}}}"#).write("1-a", "");
    for words in ["init -b main", "add .", "commit -m a", "checkout -b b", "mv 1-a 1-b", "commit -m b", "checkout main"]
    {
        lab.git(words);
    }
    for (flag, code) in [("--bare", 1), ("--depth=1", 2), ("--single-branch", 0)] {
        lab.git(&format!("clone {flag} file://{} ../{code}", lab.project.display()));
        let (exit, report) = lab.json(&format!("check allocation-collisions -C ../{code}"));
        assert_eq!(
            (exit, report["readings"][0]["notes"].to_string().contains("single-branch")),
            (code, code == 0),
            "{report:#}"
        );
    }
}

#[test]
fn a_command_reads_the_real_project_and_cannot_write_to_it() {
    let lab = Lab::new();
    lab.write("scan.sh", "touch written 2>/dev/null; echo scanned $(ls docs | wc -l); ! grep -r LEAK docs")
        .write("mustfire.yaml", "checks: [gate]");
    lab.write(
        "fixtures/gate/instrument.yaml",
        "command: sh scan.sh\nfires: LEAK\nexamined: 'scanned (\\d+)'\nfiles: {docs/live: null}",
    );
    lab.case("must-fire/a", "files: {docs/a: LEAK}").case("must-stay-quiet/a", "files: {docs/a: fine}");
    let reading = |code| {
        let (exit, mut report) = lab.json("check");
        assert_eq!(exit, code, "{report:#}");
        assert_eq!(lab.path("written").exists(), report["cards"][0]["environment"]["real_files_unwritable"] == false);
        report["readings"][0].take()
    };
    assert_card(&reading(2), "CANNOT_TELL", &["no-verdict"]);
    fs::create_dir(lab.path("docs")).unwrap();
    assert_holds(&reading(2)["findings"][0]["message"], "it examined nothing");
    lab.write("docs/live", "fine");
    assert_eq!(reading(0)["examined"], 1);
    lab.write("docs/live", "LEAK one\nLEAK two");
    assert_eq!(codes(&reading(1)), ["fired", "fired"]);
    lab.write("docs/live", "fine").write("fixtures/gate/instrument.yaml", "command: sh scan.sh\nfires: LEAK");
    assert_card(&reading(2), "CANNOT_TELL", &["no-receipt"]);
}

#[test]
fn a_tag_whose_commit_is_gone_is_cannot_tell() {
    let lab = Lab::new();
    lab.write("ccx.config.json", r#"{"sequences": {"a": {"filePattern": "^(\\d)-"}}}"#).write("1-a", "");
    for words in ["init -b main", "add .", "commit -m a", "checkout --detach", "commit --allow-empty -m b"] {
        lab.git(words);
    }
    let commit = lab.git("rev-parse HEAD");
    for words in ["tag -a -m v v", "checkout main"] {
        lab.git(words);
    }
    assert_eq!(lab.json("check allocation-collisions").0, 0);
    lab.remove(&format!(".git/objects/{}/{}", &commit[..2], commit[2..].trim()));
    assert_eq!(lab.json("check allocation-collisions").0, 2);
}

#[test]
fn a_reading_that_missed_the_network_is_not_clean() {
    let (lab, listener) = (Lab::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let port = listener.local_addr().unwrap().port();
    let script =
        format!("grep -q remote list && (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null; echo scanned 1; ! grep LEAK list");
    lab.write("scan.sh", script).write("mustfire.yaml", "checks: [gate]").write("list", "remote");
    lab.write("fixtures/gate/instrument.yaml", "command: bash scan.sh\nfires: LEAK\nexamined: 'scanned (\\d+)'");
    lab.case("must-fire/a", "files: {list: LEAK}").case("must-stay-quiet/a", "files: {list: fine}");
    let (exit, report) = lab.json("check");
    // Only namespaces can count refused connections.
    let is_counted = report["cards"][0]["environment"]["confinement"] == "namespaces";
    assert_eq!(exit, if is_counted { 2 } else { 0 }, "{report:#}");
}
