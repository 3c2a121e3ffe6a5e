//! Fixtures as people get them wrong, and as their editors save them.

use pretty_assertions::assert_eq;

use crate::support::{Lab, bash};
use crate::{assert_card, assert_holds, assert_ready, place, proven_by};

#[test]
fn a_malformed_case_fails_alone_with_its_line_and_cause() {
    let call = "event:\n  tool_name: Bash\n  tool_input: {command: ls}\n";
    let table = [
        (format!("{call}sayz: no"), 4, "did you mean `says`?"),
        (format!("{call}  stop_reason: end"), 4, "never sends `stop_reason`"),
        (format!("{call}why: a\nwhy: b"), 5, "duplicate"),
        (format!("{call}why: a: b"), 4, "put quotes around"),
        (format!("{call}effect: blok"), 4, "did you mean `block`?"),
        (format!("{call}ages: {{a.txt: 2}}"), 4, "not a length of time"),
        (format!("{call}ages: {{a.txt: 2h}}"), 4, "`ages` names a.txt"),
        (format!("{call}git:\n  comits: []"), 5, "did you mean `commits`?"),
        (format!("{call}git: {{staged: [a.txt]}}"), 4, "not planted"),
        (format!("{call}files:\n  ../outside: x"), 5, "climbs out"),
        (format!("{call}files: {{a: '${{now-2}}'}}"), 4, "is not a time"),
        (format!("{call}files: {{.claude/hooks/gate.sh: exit 2}}"), 4, "would not test the real one"),
        (format!("{call}says: ''"), 4, "would match anything"),
        (format!("{call}tolerates: [error]"), 4, "never quiet"),
        (call.replace("command", "cmd"), 3, "never sends `cmd`"),
        (call.replace("Bash", "bash"), 2, "did you mean `Bash`?"),
        (call.replace("Bash", "MultiEdit"), 2, "no longer has"),
        ("events: []".into(), 1, "nothing would be tested"),
    ];
    for (yaml, line, cause) in table {
        let card = Lab::with_gate().case("must-fire/odd", &yaml).card();
        assert_card(&card, "NEEDS_FIX", &["malformed-fixture"]);
        assert_eq!(place(&card["findings"][0]), format!("fixtures/gate/must-fire/odd/case.yaml:{line}"), "{yaml}");
        assert_holds(&card["findings"][0]["message"], cause);
        let passed: Vec<_> =
            card["controls"].as_array().unwrap().iter().map(|control| control["passed"] == true).collect();
        assert_eq!(passed, [true, false, true]);
    }
}

#[test]
fn nothing_in_the_fixtures_folder_is_silently_unused() {
    let table = [
        ("fixtures/gate/must_fire/a/case.yaml", "Rename it to `must-fire`"),
        ("fixtures/gate/must-fire/a.yaml", "A control is a folder"),
        ("fixtures/gate/must-fire/bad/projcet/a.txt", "did you mean `project`?"),
        ("fixtures/gate/must-fire/bad/case.yml", "keep one of the two"),
        ("fixtures/gate/must-fire/left/.gitkeep", "leftover folder"),
        ("fixtures/old/instrumnet.yaml", "Rename instrumnet.yaml"),
    ];
    for (path, advice) in table {
        let ran = Lab::with_gate().write(path, "").run(&["prove"]);
        assert!(ran.code == 3 && ran.stdout.contains(advice), "{path}: {}", ran.stdout);
    }
}

#[test]
fn a_malformed_instrument_fails_once() {
    let report = Lab::with_gate().write("fixtures/gate/instrument.yaml", "hook: gate.sh\ncover: [Bash]").prove();
    assert_eq!(report["cards"].as_array().unwrap().len(), 1);
    assert_holds(&report["cards"][0]["findings"][0]["message"], "did you mean `covers`?");
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let text = format!("\n# café\n{}\n\n", bash("forbidden é")).replace('\n', "\r\n");
    let utf16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let lab = Lab::with_gate();
    lab.write("fixtures/gate/must-fire/é b/case.yml", format!("\u{feff}{text}"))
        .write("fixtures/gate/must-fire/wide/case.yaml", utf16);
    for litter in
        ["fixtures/.DS_Store", "fixtures/gate/must-fire/bad/case.yaml~", "fixtures/gate/must-fire/bad/.case.yaml.swp"]
    {
        lab.write(litter, "\0");
    }
    let card = lab.card();
    assert_ready(&card);
    assert_eq!(card["controls"].as_array().unwrap().len(), 4);
}

#[test]
fn each_entry_of_events_is_a_control() {
    let lab = Lab::with_gate();
    lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\nevent: {tool_name: Bash}");
    let card =
        lab.case("must-fire/bad", "events:\n- tool_input: {command: forbidden}\n- tool_input: {command: ls}").card();
    let controls =
        card["controls"].as_array().unwrap().iter().map(|control| format!("{} {}", control["name"], control["passed"]));
    assert_eq!(controls.collect::<Vec<_>>()[..2], [r#""must-fire::bad::1" true"#, r#""must-fire::bad::2" false"#]);
}

#[test]
fn a_planted_file_that_git_ignores_is_reported_until_it_is_tracked() {
    let lab = Lab::with_gate();
    lab.write(".gitignore", ".env\n").write("fixtures/gate/must-fire/bad/project/.env", "A=1").git("init");
    assert_card(&lab.card(), "SHIPPING_READY", &["ignored-fixture-file"]);
    lab.git("add -f fixtures");
    assert_ready(&lab.card());
}

#[test]
fn the_project_is_found_from_any_folder_inside_it() {
    let lab = Lab::with_gate();
    lab.write("src/deep/a.txt", "").write("fixtures/gate/must-fire/bad/project/.claude/settings.json", "{}");
    for folder in ["src/deep", ".claude/hooks", "fixtures/gate", "fixtures/gate/must-fire/bad/project"] {
        assert_ready(&proven_by(&mut lab.mustfire(&["-C", folder, "prove", "--format", "json"]))["cards"][0]);
    }
}
