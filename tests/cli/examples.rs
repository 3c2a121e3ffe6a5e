//! Each example fails for the reason that it is there to show, and its repair passes the same controls.

use pretty_assertions::assert_eq;
use serde_json::Value;

use crate::support::{Lab, repository};
use crate::{LEVELS, assert_card, assert_holds, assert_ready, codes, place, proven_by};

/// It is the same with mounts and with copies.
fn card(example: &str) -> Value {
    let folder = repository().join("examples").join(example);
    let [mounted, copied] = LEVELS.map(|level| {
        let lab = Lab::new();
        let mut command = lab.mustfire(&["prove", "--format", "json", "-C"]);
        proven_by(command.arg(&folder).env("MUSTFIRE_CONFINEMENT", level))["cards"][0].take()
    });
    assert_eq!((&mounted["controls"], codes(&mounted)), (&copied["controls"], codes(&copied)), "{copied:#}");
    mounted
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the fault needs GNU stat")]
fn bsd_stat_first_kills_the_draft_gate_so_that_it_fails_open() {
    let card = card("draft-gate/broken");
    assert_card(&card, "NEEDS_FIX", &["crashed", "crashed"]);
    assert_eq!(place(&card["findings"][0]), ".claude/hooks/publish-gate.sh:5");
    assert_eq!(place(&card["findings"][0]["labels"][0]), ".claude/hooks/publish-gate.sh:18");
    assert_holds(&card["findings"][0]["evidence"]["stderr"], "unbound variable");
}

#[test]
fn a_gate_registered_for_write_does_not_cover_edit() {
    let card = card("generated-files/broken");
    assert_card(&card, "NEEDS_FIX", &["not-reached"]);
    assert_eq!(place(&card["findings"][0]), ".claude/settings.json:5");
    assert_eq!(card["findings"][0]["input"]["tool_name"], "Edit");
}

#[test]
fn a_gate_that_needs_an_unset_variable_passes_its_controls_and_is_not_proven() {
    let card = card("evidence-gate/broken");
    assert_card(&card, "NEEDS_FIX", &["needs-unset-variable", "needs-unset-variable", "uncovered-claim"]);
    assert!(card["controls"].as_array().unwrap().iter().all(|control| control["passed"] == true));
}

#[test]
fn every_repair_is_proven() {
    for example in ["draft-gate", "generated-files", "evidence-gate"] {
        assert_ready(&card(&format!("{example}/fixed")));
    }
}

#[test]
fn a_gate_that_asks_for_evidence_shows_a_made_up_claim_as_a_known_gap() {
    assert_holds(&card("evidence-gate/fixed")["blind_spots"][0], "made-up but well-formed one passes. (known gap");
}
