//! Any program as an instrument.

use crate::support::Lab;
use crate::{assert_card, assert_ready};

fn lab(script: &str, keys: &str) -> Lab {
    let lab = Lab::new();
    lab.write("scan.py", script).write("fixtures/gate/instrument.yaml", format!("command: python3 scan.py\n{keys}"));
    lab.write("fixtures/gate/must-fire/leak/project/a.txt", "secret")
        .write("fixtures/gate/must-stay-quiet/clean/project/a.txt", "fine");
    lab
}

const SCAN: &str = "print('scanned 1 files')\nif 'secret' in open('a.txt').read():\n    exit('leak found')\n";

#[test]
fn a_command_is_proven_by_files_alone() {
    assert_ready(&lab(SCAN, "fires: leak found\nexamined: 'scanned (\\d+) files'").card());
    assert_ready(&lab(SCAN, "says: leak found").card());
}

#[test]
fn a_traceback_is_not_a_firing_even_when_it_quotes_the_pattern() {
    let card = lab(&SCAN.replace("'leak found'", "'leak found' + 1"), "fires: leak found").card();
    assert_card(&card, "NEEDS_FIX", &["crashed"]);
    assert_eq!(crate::place(&card["findings"][0]), "scan.py:3");
}

#[test]
fn exit_1_alone_is_never_taken_for_firing() {
    assert_card(&lab(SCAN, "").card(), "NEEDS_FIX", &["malformed-fixture"]);
    assert_card(&lab(SCAN, "fires: '.*'").card(), "NEEDS_FIX", &["malformed-fixture"]);
}

#[test]
fn a_scan_of_nothing_is_not_quiet() {
    let card = lab(&SCAN.replace("scanned 1", "scanned 0"), "fires: leak\nexamined: 'scanned (\\d+)'").card();
    assert_card(&card, "NEEDS_FIX", &["not-quiet"]);
}

#[test]
fn a_cannot_tell_case_must_not_read_as_clean() {
    let lab = lab(SCAN, "fires: leak found");
    lab.write("fixtures/gate/cannot-tell/empty/project/a.txt", "");
    assert_card(&lab.card(), "NEEDS_FIX", &["false-clean"]);
    assert_ready(&lab.write("scan.py", format!("if not open('a.txt').read(): exit(2)\n{SCAN}")).card());
}

#[test]
fn exit_codes_and_stdin_can_be_chosen() {
    let lab = Lab::new();
    lab.write("fixtures/gate/instrument.yaml", "command: grep TODO\nfires: TODO\nexit_codes: {fires: [0], quiet: [1]}");
    assert_ready(&lab.case("must-fire/a", "stdin: a TODO").case("must-stay-quiet/a", "stdin: done").card());
}
