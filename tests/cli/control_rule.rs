//! What an instrument needs before it counts as proven.

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::support::{GATE, GATE_COMMAND, Lab, bash, group};
use crate::{assert_card, assert_holds, assert_ready, codes, place};

const REFUSES_ALL: &str = "#!/bin/sh\necho No. >&2\nexit 2\n";
const READ: &str = "event: {tool_name: Read, tool_input: {file_path: a.txt}}";

#[test]
fn one_kind_of_control_is_not_enough() {
    assert_ready(&Lab::with_gate().card());
    assert_card(&Lab::with_gate().remove("fixtures/gate/must-fire").card(), "NEEDS_FIX", &["missing-must-fire"]);
    assert_card(
        &Lab::with_gate().remove("fixtures/gate/must-stay-quiet").card(),
        "NEEDS_FIX",
        &["missing-must-stay-quiet"],
    );
}

#[test]
fn no_instrument_at_all_is_a_failure() {
    assert_eq!(codes(&Lab::new().prove()), ["no-instruments"]);
}

#[test]
fn a_gate_needs_a_quiet_control_that_runs_it_unless_it_is_unconditional() {
    let lab = Lab::with_gate();
    lab.hook("PreToolUse", "Bash", REFUSES_ALL).case("must-stay-quiet/good", READ);
    assert_card(&lab.card(), "NEEDS_FIX", &["quiet-never-ran"]);
    let card = lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\nunconditional: true").card();
    assert_ready(&card);
    assert_holds(&card["notes"][0], "unconditional");
    assert_card(&lab.remove("fixtures/gate/must-stay-quiet").card(), "NEEDS_FIX", &["missing-must-stay-quiet"]);
}

#[test]
fn an_unconditional_logger_needs_only_must_fire() {
    let lab = Lab::with_gate();
    lab.hook("PreToolUse", "Bash", "#!/bin/sh\n(sleep 0.1; echo called >> \"$HOME/calls-$$.log\") >/dev/null 2>&1 &\n");
    lab.write(
        "fixtures/gate/instrument.yaml",
        "{hook: gate.sh, unconditional: true, effect: record, says: {~/calls-*.log: called}}",
    );
    let card = lab.remove("fixtures/gate/must-stay-quiet").card();
    assert_ready(&card);
    assert_eq!(card["controls"][0]["observed"], "record");
    lab.write("fixtures/gate/must-fire/bad/home/calls-1.log", "called").write(".claude/hooks/gate.sh", "#!/bin/sh\n");
    assert_card(&lab.card(), "NEEDS_FIX", &["did-not-fire"]);
}

#[test]
fn a_missing_script_that_blocks_by_exit_2_has_not_fired() {
    let lab = Lab::with_gate();
    lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", "python3 gone/gate.py")]}}))
        .case("must-stay-quiet/good", READ);
    lab.write("fixtures/gate/instrument.yaml", "hook: gate.py\nunconditional: true");
    assert_card(&lab.card(), "NEEDS_FIX", &["crashed", "relative-path"]);
}

#[test]
fn each_claim_needs_its_own_must_fire_and_a_listed_tool_is_advice() {
    let lab = Lab::with_gate();
    lab.hook("PreToolUse", "Bash|Write", GATE);
    assert_card(&lab.card(), "SHIPPING_READY", &["matcher-tool-untested"]);
    let card = lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\ncovers: [Bash, Write, PreToolUse]").card();
    assert_card(&card, "NEEDS_FIX", &["uncovered-claim"]);
    assert_eq!(place(&card["findings"][0]), "fixtures/gate/instrument.yaml:2");
    assert_eq!(card["findings"][0]["subject"], "Write");
}

#[test]
fn a_registration_that_no_control_runs_is_uncovered_until_any_instrument_runs_it() {
    let lab = Lab::with_gate();
    lab.settings(
        &json!({"hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)], "UserPromptSubmit": [group("", GATE_COMMAND)]}}),
    );
    assert_card(&lab.card(), "NEEDS_FIX", &["uncovered-registration"]);
    lab.write("fixtures/prompt/instrument.yaml", "hook: gate.sh");
    lab.write("fixtures/prompt/must-fire/a/case.yaml", "event: {prompt: forbidden}\nsays: forbidden");
    lab.write("fixtures/prompt/must-stay-quiet/a/case.yaml", "event: {prompt: fine}");
    lab.prove()["cards"].as_array().unwrap().iter().for_each(assert_ready);
}

#[test]
fn a_hook_without_an_instrument_fails_unless_it_is_exempt_with_a_reason() {
    let lab = Lab::with_gate();
    lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)], "Stop": [group("", "sh .claude/hooks/chime.sh")]}}));
    let uncovered = lab.prove();
    assert_eq!(uncovered["cards"][1]["name"], ".claude/hooks/chime.sh");
    assert_card(&uncovered["cards"][1], "NEEDS_FIX", &["uncovered-hook"]);

    let report = lab.write("mustfire.yaml", "exempt:\n  chime.sh: Only plays a sound.\n").prove();
    assert_eq!(report["cards"].as_array().unwrap().len(), 1);
    let registrations = &uncovered["cards"][1]["registrations"];
    assert_eq!(registrations[0]["event"], "Stop");
    assert_eq!(
        report["exempt"],
        json!([{"hook": "chime.sh", "reason": "Only plays a sound.", "registrations": registrations}])
    );

    let ran = lab.write("mustfire.yaml", "exempt:\n  chime.sh:\n").run(&["prove"]);
    assert_eq!(ran.code, 64);
    assert!(ran.stderr.contains("mustfire.yaml:2: the exemption of `chime.sh` needs a reason"), "{}", ran.stderr);
}

#[test]
fn a_known_gap_proves_nothing_and_fails_once_it_closes() {
    let lab = Lab::with_gate();
    let card = lab.case("must-fire/gap", &(bash("echo FORBIDDEN") + "known_gap: Capitals get through.")).card();
    assert_ready(&card);
    assert_holds(&card["blind_spots"][0], "Capitals get through.");
    assert_card(&lab.remove("fixtures/gate/must-fire/bad").card(), "NEEDS_FIX", &["missing-must-fire"]);
    lab.write(".claude/hooks/gate.sh", GATE.replace("forbidden*", "FORBIDDEN*"));
    assert_card(&lab.card(), "NEEDS_FIX", &["gap-closed", "missing-must-fire"]);
}

#[test]
fn a_variable_that_the_firing_does_not_need_costs_nothing() {
    assert_ready(&Lab::with_gate().case("must-fire/bad", &(bash("forbidden") + "env: {UNRELATED: 1}")).card());
}

#[test]
fn a_filter_cannot_make_a_card_ready_by_leaving_out_what_fails() {
    let lab = Lab::with_gate();
    lab.case("must-fire/missed", &bash("echo harmless"));
    let controls = |filter| {
        let ran = lab.run(&["prove", filter, "--format", "json"]);
        assert_eq!(ran.code, 3);
        ran.json()["cards"][0]["controls"].as_array().map_or(0, Vec::len)
    };
    assert_eq!([controls("gate::must-fire::bad"), controls("missed"), controls("no-such-thing")], [3, 1, 0]);
}

#[test]
fn a_malformed_neighbour_that_voids_the_file_kills_the_hook() {
    let lab = Lab::with_gate();
    lab.settings(&json!({"model": 5, "hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)]}}));
    let card = lab.card();
    assert_card(&card, "NEEDS_FIX", &["settings-void"]);
    assert_eq!(place(&card["findings"][0]), ".claude/settings.json:2");
}

#[test]
fn local_and_user_settings_count_only_when_named() {
    let lab = Lab::with_gate();
    std::fs::rename(lab.path(".claude/settings.json"), lab.path(".claude/settings.local.json")).unwrap();
    let card = lab.card();
    assert_card(&card, "NEEDS_FIX", &["not-registered"]);
    assert_holds(&card["findings"][0]["fix"], "settings: local");
    assert_ready(&lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\nsettings: local").card());

    lab.remove(".claude")
        .write("~/.claude/hooks/gate.sh", GATE)
        .write("fixtures/gate/instrument.yaml", "hook: gate.sh\nsettings: user");
    lab.write(
        "~/.claude/settings.json",
        json!({"hooks": {"PreToolUse": [group("Bash", "~/.claude/hooks/gate.sh")]}}).to_string(),
    );
    assert_ready(&lab.card());
}

#[test]
fn a_handler_that_is_not_modelled_is_never_ready() {
    let lab = Lab::with_gate();
    lab.settings(&json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "prompt", "prompt": "Is gate.sh content?"}]}]}}));
    assert_card(&lab.card(), "CANNOT_TELL", &["not-modelled", "not-modelled"]);
}
