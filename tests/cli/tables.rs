//! Controls as rows of `instrument.yaml`.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, GATE_COMMAND, Lab, group};
use crate::{assert_card, assert_holds, assert_ready, each, place};

const FILE: &str = "fixtures/gate/instrument.yaml";

fn lab_with(event: &str, matcher: &str, rows: &str) -> Lab {
    let lab = Lab::new();
    lab.hook(event, matcher, GATE).write(FILE, format!("hook: gate.sh\n{rows}"));
    lab
}

fn names(lab: &Lab) -> Vec<String> {
    each(&lab.card()["controls"], "name").into_iter().map(String::from).collect()
}

#[test]
fn a_row_is_named_after_its_text_wherever_it_stands() {
    let rows = "must-fire:\n  - forbidden --force  # a comment\n  - {input: forbidden --force, branch: topic}\n  \
        - {input: FORBIDDEN, known_gap: Capitals pass.}\n  - action: {shell: \"a\\nforbidden\"}\nmust-stay-quiet: [1.10, true]\n";
    let lab = lab_with("PreToolUse", "Bash", rows);
    let card = lab.card();
    assert_ready(&card);
    assert_holds(&card["blind_spots"][0], "Capitals pass.");
    let before = names(&lab);
    let expected = [
        "must-fire::forbidden --force",
        "must-fire::forbidden --force (branch topic)",
        "must-fire::FORBIDDEN",
        "must-fire::shell a\\nforbidden",
        "must-stay-quiet::1.10",
        "must-stay-quiet::true",
    ];
    assert_eq!(before, expected);
    lab.write(FILE, lab.read(FILE).replace("must-fire:\n", "must-fire:\n  - new forbidden\n"));
    assert_eq!(names(&lab)[1..], before);
}

#[test]
fn long_rows_that_start_alike_have_names_of_their_own() {
    let start = "forbidden ".repeat(20);
    let lab = lab_with("PreToolUse", "Bash", &format!("must-fire: [{start}a, {start}b]\nmust-stay-quiet: [ls]"));
    assert_ready(&lab.card());
    assert!(names(&lab).iter().all(|name| name.len() < 110));
}

#[test]
fn a_bare_row_is_the_main_field_of_the_only_tool_or_event() {
    let cases = [
        ("PreToolUse", "", "", "/tool_input/command"),
        ("PreToolUse", "Bash|Write", "", "/tool_input/command"),
        ("PreToolUse", "Write", "", "/tool_input/file_path"),
        ("PostToolUse", "Read", "", "/tool_input/file_path"),
        ("PreToolUse", "WebFetch", "", "/tool_input/url"),
        ("PreToolUse", "Write|Edit", "event: {tool_name: Edit}\n", "/tool_input/file_path"),
        ("UserPromptSubmit", "", "", "/prompt"),
        ("Stop", "", "", "/last_assistant_message"),
    ];
    for (event, matcher, default, field) in cases {
        let card =
            lab_with(event, matcher, &format!("{default}must-fire: [missed, forbidden]\nmust-stay-quiet: [fine]"))
                .card();
        assert_eq!(each(&card["controls"], "observed")[0], "quiet", "{event} {matcher}");
        assert_eq!(card["controls"][1]["passed"], true, "{card:#}");
        assert_eq!(card["findings"][0]["input"].pointer(field), Some(&json!("missed")), "{event} {matcher}");
    }
}

#[test]
fn an_action_reaches_the_hook_as_the_clients_own_call() {
    let rows = "must-fire:\n  - action: {write: a.txt, text: forbidden}\n  - action: {edit: a.txt, old: one, new: forbidden}\n\
        must-stay-quiet:\n  - action: {write: a.txt}\n";
    let card = lab_with("PreToolUse", "Write|Edit", rows).card();
    assert_ready(&card);
    assert_eq!(each(&card["controls"], "tool"), ["Write", "Edit", "Write"]);
    let card = lab_with("PreToolUse", "Write|Edit", "must-fire: [forbidden.txt]").card();
    assert_holds(&card["findings"][0]["fix"], "write it as an `action`");
}

#[test]
fn a_row_of_a_command_is_its_stdin() {
    let lab = Lab::new();
    lab.write(FILE, "command: '! grep TODO'\nfires: TODO\nmust-fire: [a TODO]\nmust-stay-quiet: [done]\n");
    assert_ready(&lab.card());
}

#[test]
fn a_failure_points_at_its_row_and_keeps_its_cause() {
    let lab = lab_with("PreToolUse", "Bash", "must-fire:\n  - forbidden\n\n  - missed\nmust-stay-quiet: [ls]\n");
    let finding = lab.card()["findings"][0].take();
    assert_eq!((place(&finding), &finding["source"]), (format!("{FILE}:5"), &json!("  - missed")));
    assert_eq!(place(&finding["labels"][0]), ".claude/hooks/gate.sh:2");
    let again = shlex::split(finding["reproduce"].as_str().unwrap()).unwrap();
    assert_eq!(lab.run(&[&again[1], &again[2]]).code, 3);
}

#[test]
fn a_row_that_yaml_would_misread_fails_by_itself() {
    let cases = [
        ("git commit -m \"fix: forbidden\"", "quotes around a row that holds `: `"),
        ("! grep forbidden", "starts with `!` or `&`"),
        ("&x forbidden", "starts with `!` or `&`"),
        ("[ forbidden ]", "starts with `[`"),
        ("", "this row is empty"),
        ("{inptu: forbidden}", "did you mean `input`"),
        ("forbidden", "repeats line 3"),
        ("{action: {shell: a, read: b}}", "exactly one of"),
        ("{input: a, action: {shell: b}}", "only one of"),
    ];
    for (row, message) in cases {
        let rows = format!("must-fire:\n  - forbidden\n  - {row}\nmust-stay-quiet: [ls]\n");
        let card = lab_with("PreToolUse", "Bash", &rows).card();
        assert_card(&card, "NEEDS_FIX", &["malformed-fixture"]);
        assert_holds(&card["findings"][0]["message"], message);
        assert_eq!(
            (place(&card["findings"][0]), &card["controls"][0]["passed"]),
            (format!("{FILE}:4"), &Value::Bool(true))
        );
    }
    assert_holds(&lab_with("PreToolUse", "Bash", "must-fire: forbidden").card()["findings"][0]["message"], "is a list");
}

#[test]
fn eight_failures_take_one_screen() {
    let rows: String =
        (1..=60).map(|row| format!("  - {} {row}\n", if row <= 8 { "missed" } else { "forbidden" })).collect();
    let printed =
        lab_with("PreToolUse", "Bash", &format!("must-fire:\n{rows}must-stay-quiet: [ls]")).run(&["prove"]).stdout;
    assert!((1..=8).all(|row| printed.contains(&format!("FAIL  must-fire::missed {row}:"))), "{printed}");
    assert!(printed.lines().count() < 45, "{printed}");
}

#[test]
fn an_entry_of_events_is_named_by_its_text_in_messages() {
    let lab = Lab::with_gate();
    lab.case("must-fire/many", "events: [{tool_name: Bash, tool_input: {command: git push}}]");
    assert!(lab.run(&["prove"]).stdout.contains("FAIL  must-fire::many::1 (Bash git push)"));
}

#[test]
fn saving_adds_a_row_and_keeps_the_rest_of_the_file() {
    let before = "\u{feff}# Ours.\r\nhook: gate.sh\r\nmust-fire:\r\n    - forbidden   # the first\r\n\r\n# Later.\r\nblind_spots: [Much.]\r\n";
    let lab = lab_with("PreToolUse", "Bash|Write", "");
    lab.write(FILE, before);
    for words in
        [&["Bash", "echo a: forbidden"][..], &["Write", "a.txt", "forbidden"], &["Bash", "ls"], &["Bash", "ls"]]
    {
        assert_eq!(lab.run(&[&["try"], words, &["--save", "--hook", "gate"]].concat()).code, 0);
    }
    let added = "# the first\r\n    - 'echo a: forbidden'\r\n    - {action: {write: a.txt, text: forbidden}}\r\n";
    assert_eq!(lab.read(FILE), before.replace("# the first\r\n", added) + "must-stay-quiet:\r\n  - ls\r\n");
    assert_ready(&lab.card());
}

#[test]
fn hook_takes_the_name_of_an_instrument() {
    let lab = Lab::new();
    let groups = [group("Bash", GATE_COMMAND), group("Bash", "sh .claude/hooks/other.sh")];
    lab.write(".claude/hooks/gate.sh", GATE).write(".claude/hooks/other.sh", GATE);
    lab.settings(&json!({"hooks": {"PreToolUse": groups}}))
        .write("fixtures/second/instrument.yaml", "hook: other.sh\n");
    lab.run(&["try", "Bash", "forbidden", "--save", "--hook", "second"]);
    assert_eq!(lab.read("fixtures/second/instrument.yaml"), "hook: other.sh\nmust-fire:\n  - forbidden\n");
    assert!(!lab.path("fixtures/gate").exists());
}

#[test]
fn mutate_saves_rows_that_catch_the_survivors() {
    let lab = lab_with("PreToolUse", "Bash", "must-fire:\n  - forbidden\nmust-stay-quiet:\n  - ls\n");
    lab.write(".claude/hooks/gate.sh", GATE.replace("*forbidden*", "*forbidden*|*banned*"));
    assert_eq!(lab.run(&["mutate", "--save"]).code, 1);
    assert!(lab.read(FILE).contains("banned  # Without this, "), "{}", lab.read(FILE));
    assert_eq!((lab.run(&["mutate"]).code, lab.path("fixtures/gate/must-fire").exists()), (0, false));
}

#[test]
fn nothing_is_saved_beside_an_instrument_that_is_malformed() {
    let lab = lab_with("PreToolUse", "Bash", "must-fier: [a]\n");
    let ran = lab.run(&["try", "Bash", "forbidden", "--save"]);
    assert!(ran.stderr.contains("instrument.yaml:2: unknown key"), "{}", ran.stderr);
    assert!(lab.run(&["init"]).code == 0 && !lab.path("fixtures/gate-2").exists());
}

#[test]
fn a_block_of_text_may_end_the_file_without_a_newline() {
    let rows = "must-fire:\n  - forbidden\nmust-stay-quiet:\n  - |\n    ls\n    pwd";
    let lab = lab_with("PreToolUse", "Bash", rows);
    assert_ready(&lab.card());
    assert_eq!(names(&lab), names(&lab_with("PreToolUse", "Bash", &format!("{rows}\n"))));
    assert_eq!(lab.run(&["try", "Bash", "date", "--save", "--hook", "gate"]).code, 0);
    assert_eq!(names(&lab).len(), 3);
}
