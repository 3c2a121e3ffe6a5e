//! Failures that people published about their own hooks, with their figures, each beside a near miss.

use std::io::Write;

use jiff::{SignedDuration, Timestamp};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, Lab};
use crate::{assert_card, assert_holds, codes, place};

fn hours_ago(hours: usize) -> Timestamp {
    Timestamp::now() - SignedDuration::from_hours(hours as i64)
}

fn lines(rows: usize, row: impl Fn(usize) -> Value) -> String {
    (0..rows).map(|number| format!("{}\n", row(number))).collect()
}

/// A project with the ledger `gate`. `keys` are lines of its entry.
fn lab(keys: &str) -> Lab {
    let lab = Lab::named("a [project]");
    let keys: String = keys.lines().map(|line| format!("    {line}\n")).collect();
    lab.write("mustfire.yaml", format!("ledgers:\n  gate:\n    path: logs/gate*\n{keys}"));
    lab
}

fn audit(keys: &str, rows: usize, row: impl Fn(usize) -> Value) -> Value {
    lab(keys).write("logs/gate.jsonl", lines(rows, row)).reading(&["check"])
}

#[track_caller]
fn assert_finds(reading: &Value, verdict: &str, code: &str, message: &str) {
    assert_card(reading, verdict, &[code]);
    assert_holds(&reading["findings"][0]["message"], message);
}

#[track_caller]
fn assert_clean(reading: &Value) {
    assert_card(reading, "CLEAN", &[]);
}

#[test]
fn a_missing_or_empty_ledger_says_which_and_whether_its_hook_is_registered() {
    let lab = lab("");
    let message = |text| assert_finds(&lab.reading(&["check"]), "CANNOT_TELL", "producer-never-ran", text);
    message("there is no ledger at logs/gate*; its hook is not registered");
    lab.write("logs/gate.jsonl", "").hook("PreToolUse", "Bash", GATE);
    message("is empty; its hook .claude/hooks/gate.sh is registered");
    lab.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    message("not registered in a way that the client loads");
    assert_clean(&lab.write("logs/gate.jsonl", "{}\n").reading(&["check", "gate"]));
    assert_finds(
        &audit("where: {hook: gate}", 9, |_| json!({"hook": "other"})),
        "CANNOT_TELL",
        "producer-never-ran",
        "`other`",
    );
}

#[test]
fn a_window_that_0_of_260_rows_are_in_never_opens() {
    let with = |open| {
        audit("window: {mode: autonomous}", 260, |row| json!({"mode": if row < open { "autonomous" } else { "plan" }}))
    };
    assert_finds(&with(0), "CANNOT_TELL", "window-never-opens", "0 of 260 rows");
    assert_eq!(place(&with(0)["findings"][0]), "mustfire.yaml:4");
    assert_clean(&with(1));
}

#[test]
fn no_firing_in_574_rows_is_a_bound_and_not_never() {
    let with = |rows, fired| {
        audit(
            "fired: {verdict: [DENY, BLOCK]}",
            rows,
            |row| json!({"verdict": if row < fired { "BLOCK" } else { "OK" }}),
        )
    };
    assert_finds(&with(574, 0), "CANNOT_TELL", "never-fired", "0 of 574 rows: the rate is under 0.52%");
    assert_finds(&with(35, 0), "CANNOT_TELL", "never-fired", "under 8.2%");
    let reading = with(574, 1);
    assert_clean(&reading);
    assert_eq!((&reading["examined"], &reading["corpus"]["fired"]), (&json!(574), &json!(1)));
}

#[test]
fn evidence_on_0_of_574_rows_never_arrives() {
    let with = |rows, marked| {
        audit("evidence: {details.marker: true}", rows, |row| json!({"details": {"marker": row < marked}}))
    };
    assert_finds(&with(574, 0), "BROKEN", "evidence-never-arrives", "0 of 574 rows");
    assert_finds(&with(5, 0), "CANNOT_TELL", "evidence-never-arrives", "0 of 5 rows");
    assert_clean(&with(574, 1));
    assert_card(
        &audit("evidence: {markers: '*'}", 574, |_| json!({"markers": 0})),
        "BROKEN",
        &["evidence-never-arrives"],
    );
    assert_card(
        &audit("evidence: {marker: true}", 574, |_| json!({"ts": 1})),
        "BROKEN",
        &["field-missing", "evidence-never-arrives"],
    );
}

#[test]
fn a_silence_of_22_days_after_152_matches_says_what_stopped() {
    let keys = "time: ts\nfired: {hit: true}";
    let row = |gap: usize, number: usize| match number {
        0..152 => json!({"ts": hours_ago(gap * 24 + (151 - number) * 5), "hit": true}),
        _ => json!({"ts": hours_ago(number - 152), "hit": false}),
    };
    assert_finds(
        &audit(keys, 152, |number| row(22, number)),
        "CANNOT_TELL",
        "gone-silent",
        "the rows stopped too, 22 days ago",
    );
    let reading = audit(keys, 252, |number| row(22, number));
    assert_finds(&reading, "CANNOT_TELL", "gone-silent", "152 matches, then none for 22 days");
    assert_holds(&reading["findings"][0]["message"], "only the matches stopped, and it has logged 100 rows since");
    assert_eq!(
        reading["timeline"].as_array().unwrap().iter().map(|day| day["fired"].as_u64().unwrap()).sum::<u64>(),
        152
    );
    assert_clean(&audit(keys, 152, |number| row(3, number)));
    let rare = |day: usize| json!({"ts": hours_ago(day * 24), "hit": day % 30 == 22});
    assert_clean(&audit(keys, 120, rare));
    assert_finds(&audit(keys, 120, |day| rare(day + 20)), "CANNOT_TELL", "gone-silent", "the rows stopped 20 days ago");
}

#[test]
fn three_findings_in_695_runs_that_nobody_acted_on() {
    let keys = "fired: {found: true}\nacted: {acknowledged: true}";
    let with = |acted: fn(usize) -> bool| audit(keys, 695, |row| json!({"found": row < 3, "acknowledged": acted(row)}));
    assert_finds(&with(|_| false), "BROKEN", "never-acted-on", "695 runs gave 3 findings");
    assert_card(&with(|row| row >= 3), "BROKEN", &["never-acted-on"]);
    assert_clean(&with(|row| row == 1));
    let unanswered = |row| if row < 3 { json!({"found": true}) } else { json!({"found": false, "acknowledged": true}) };
    assert_card(&audit(keys, 695, unanswered), "BROKEN", &["never-acted-on"]);
    assert_clean(&audit(
        "fired: {event: found}\nacted: {event: seen}",
        6,
        |row| json!({"event": if row < 5 { "found" } else { "seen" }}),
    ));
    assert_clean(&audit(
        keys,
        695,
        |row| if row == 9 { json!({"acknowledged": true}) } else { json!({"found": row < 3}) },
    ));
}

#[test]
fn a_declared_outcome_that_never_occurs_is_unreachable() {
    let with = |rows, bad| {
        audit(
            "outcome: {field: rating, values: [good, bad]}",
            rows,
            |row| json!({"rating": if row < bad { "bad" } else { "good" }}),
        )
    };
    assert_finds(&with(400, 0), "BROKEN", "outcome-unreachable", "`rating` is \"bad\" on 0 of 400 rows");
    assert_clean(&with(400, 1));
    assert_clean(&with(12, 0));
    let only_in_tests = |row| json!({"live": row > 0, "rating": if row > 0 { "good" } else { "bad" }});
    assert_card(
        &audit("window: {live: true}\noutcome: {field: rating, values: [bad]}", 400, only_in_tests),
        "BROKEN",
        &["outcome-unreachable"],
    );
}

#[test]
fn an_outcome_that_is_always_the_action_mirrors_it() {
    let keys = "outcome: {field: success, action: was_delegated}";
    let with = |success: fn(usize) -> Value| {
        audit(keys, 200, |row| json!({"success": success(row), "was_delegated": row % 3 == 0}))
    };
    assert_finds(&with(|row| json!(row % 3 == 0)), "BROKEN", "outcome-mirrors-action", "on all 200 rows");
    assert_card(&with(|row| json!(if row % 3 == 0 { "good" } else { "bad" })), "BROKEN", &["outcome-mirrors-action"]);
    assert_clean(&with(|row| json!(row % 3 == 0 || row == 100)));
    assert_card(
        &audit(keys, 40, |row| json!({"success": row % 2, "was_delegated": row % 2 == 1})),
        "BROKEN",
        &["outcome-mirrors-action"],
    );
    let apart = |row| if row < 9 { json!({"success": true}) } else { json!({"was_delegated": true}) };
    assert_card(&audit(keys, 40, apart), "CANNOT_TELL", &["field-missing"]);
}

#[test]
fn a_misspelt_field_suggests_the_real_one_and_blames_nobody() {
    for keys in [
        "evidence: {markr: true}",
        "fired: {markr: true}",
        "acted: {markr: true}",
        "window: {markr: true}",
        "time: markr",
    ] {
        let reading =
            audit(keys, 600, |row| if row == 500 { json!({"n": 1, "marker": true}) } else { json!({"n": 1}) });
        assert_finds(&reading, "CANNOT_TELL", "field-missing", "did you mean `marker`?");
    }
}

#[test]
fn every_way_to_write_a_log_gives_the_same_counts() {
    let time = hours_ago(2);
    let (seconds, local) = (time.as_second(), time.strftime("%F %T%.3f").to_string());
    let times = [
        json!(time),
        json!(local),
        json!(local.replace(' ', "T")),
        json!(seconds),
        json!(seconds as f64 + 0.83),
        json!(seconds * 1000),
    ];
    let rows: Vec<_> =
        (0..6_000).map(|row| json!({"ts": times[row % 6], "code": row % 3, "note": "é".repeat(40)})).collect();
    let plain = lines(6_000, |row| rows[row].clone());
    let utf16: Vec<_> =
        format!("\u{feff}{}", plain.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(plain.as_bytes()).unwrap();
    let text = |row: &Value| format!("[{}] exit {}\n", row["ts"].to_string().trim_matches('"'), row["code"]);
    let forms = [
        ("gate.jsonl", "", format!("\u{feff}\n{plain}\n\n").into_bytes()),
        ("gate.jsonl", "", utf16),
        ("gate.jsonl.1.gz", "", packer.finish().unwrap()),
        ("gate.json", "", format!("{:#}", json!(rows)).into_bytes()),
        ("gate.log", "", rows.iter().flat_map(|row| format!("{row:#}\n").into_bytes()).collect()),
        (
            "gate.log",
            r"pattern: '^\[(?<ts>.*)\] exit (?<code>\d)$'",
            rows.iter().flat_map(|row| text(row).into_bytes()).collect(),
        ),
    ];
    for (name, pattern, bytes) in forms {
        let lab = lab(&format!("time: ts\nfired: {{code: 2}}\n{pattern}"));
        let reading =
            lab.write(&format!("logs/{name}"), &bytes).write(&format!("logs/{name}~"), "litter").reading(&["check"]);
        assert_clean(&reading);
        assert_eq!((&reading["examined"], &reading["corpus"]["fired"]), (&json!(6_000), &json!(2_000)), "{name}");
    }
}

#[test]
fn only_a_live_writers_torn_last_line_is_forgiven() {
    let (lab, row) = (lab("time: ts"), |hours| format!("{}\n", json!({"ts": hours_ago(hours)})));
    let reading = lab.write("logs/gate.jsonl", row(1) + "{\"ts\": \"20").reading(&["check"]);
    assert_clean(&reading);
    assert_holds(&reading["notes"][0], "torn");
    let damaged = [
        ("gate.jsonl", row(1) + "{\"ts\": \"20\n" + &row(1), "logs/gate.jsonl:2"),
        ("gate.jsonl", row(1) + "junk", "logs/gate.jsonl:2"),
        ("gate.jsonl", row(1) + "{\"ts\": \"soon\"}\n", "logs/gate.jsonl:2"),
        ("gate.jsonl", row(1) + "{\"ts\": \"2999-01-01T00:00:00Z\"}\n", "logs/gate.jsonl:2"),
        ("gate.jsonl.1", row(30) + "{\"ts\": \"20", "logs/gate.jsonl.1:2"),
        ("gate.json", format!("[{},", row(1)), "logs/gate.json:2"),
        ("gate.1.gz", "not packed".into(), "logs/gate.1.gz:null"),
    ];
    for (name, text, at) in damaged {
        let reading = lab
            .remove("logs")
            .write("logs/gate.jsonl", row(1))
            .write(&format!("logs/{name}"), text)
            .reading(&["check"]);
        assert_card(&reading, "CANNOT_TELL", &["unreadable"]);
        assert_eq!((&reading["unreadable"], &*place(&reading["findings"][0])), (&json!(1), at));
    }
}

#[test]
fn a_malformed_entry_names_its_line() {
    for (keys, cause) in [
        ("fierd: {a: 1}", "did you mean `fired`"),
        ("fired: {a: {b: 1}}", "dotted name"),
        ("fired: {}", "is empty"),
        ("pattern: '(?<a>.*)'\ntime: ts", "no group named `ts`"),
    ] {
        let ran = lab(keys).run(&["check"]);
        assert!(
            ran.code == 64 && ran.stderr.contains("mustfire.yaml:4: ") && ran.stderr.contains(cause),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn a_ledger_with_failing_controls_of_its_own_is_not_read() {
    let lab = lab("acted: {seen: true}");
    lab.write("logs/gate.jsonl", "{\"seen\": true}\n").write("fixtures/gate/instrument.yaml", "builtin: gate");
    lab.write("fixtures/gate/must-fire/ignored/project/logs/gate.jsonl", "{\"seen\": false}\n".repeat(3));
    assert_eq!(lab.run(&["check"]).code, 3);
    lab.write("fixtures/gate/must-stay-quiet/seen/project/logs/gate.jsonl", "{\"seen\": true}\n");
    assert_clean(&lab.reading(&["check"]));
}

#[test]
fn init_proposes_the_logs_that_it_sees_a_hook_write() {
    let lab = Lab::new();
    let script = r#"#!/bin/sh
mkdir -p ~/.claude/logs
verdict=OK; case $(cat) in *forbidden*) verdict=DENY;; esac
echo "{\"pid\": 123456789, \"at\": $(date +%s), \"hook\": \"gate\", \"verdict\": \"$verdict\"}" >> ~/.claude/logs/$(date +%F-%H).jsonl
echo '{"overwritten": true}' > last.json
[ $verdict = OK ] || { echo No. >&2; exit 2; }
"#;
    assert_eq!(lab.hook("PreToolUse", "Bash", script).run(&["init"]).code, 0);
    let config: Value = serde_yaml::from_slice(&std::fs::read(lab.path("mustfire.yaml")).unwrap()).unwrap();
    let entry = json!({"path": "~/.claude/logs/*.jsonl", "hook": ".claude/hooks/gate.sh", "time": "at", "where": {"hook": "gate"}, "fired": {"verdict": "DENY"}});
    assert_eq!(config["ledgers"], json!({"gate": entry}));
    assert_eq!(codes(&lab.reading(&["check"])), ["producer-never-ran"]);
}
