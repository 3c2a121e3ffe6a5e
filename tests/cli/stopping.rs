//! The stopping rule and its history.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::check::MAIL;
use crate::support::Lab;

const HISTORY: &str = ".git/mustfire/history.jsonl";

fn lab() -> Lab {
    let lab = Lab::with_mail();
    lab.write("mustfire.yaml", "checks: [message-delivery]");
    lab
}

impl Lab {
    /// The exit code of `status`, and the numbers of the conditions that hold.
    fn status(&self) -> (i32, String) {
        let (code, report) = self.json("status");
        let holding = report["conditions"].as_array().unwrap().iter().filter(|condition| condition["holds"] == true);
        (code, holding.map(|condition| condition["number"].to_string()).collect())
    }

    fn check_then_status(&self) -> (i32, String) {
        self.run(&["check"]);
        self.status()
    }
}

#[test]
fn a_validation_run_finishes_closes_and_begins_again() {
    let lab = lab();
    assert_eq!(lab.status(), (2, String::new()));
    assert_eq!(lab.check_then_status(), (2, "125".into()));
    assert_eq!(lab.run(&["canary", "message", "m1"]).code, 64);
    assert_eq!(lab.run(&["canary", "message", "probe"]).code, 0);
    assert_eq!(lab.check_then_status(), (2, "125".into()));
    assert_eq!(lab.send("probe", 1).check_then_status(), (2, "1245".into()));
    assert_eq!(lab.run(&["status", "--close"]).code, 2);
    assert_eq!(lab.receipt("probe").check_then_status(), (0, "12345".into()));
    assert_eq!(lab.run(&["status", "--close"]).code, 0);
    assert_eq!(lab.status(), (2, String::new()));
}

#[test]
fn a_finding_stays_open_until_it_is_filed_or_a_complete_reading_lacks_it() {
    let lab = lab();
    let id = || lab.json("check").1["readings"][0]["findings"][0]["id"].clone();
    let first = lab.send("lost", 90).send("m3", 0).json("check").1["readings"][0]["findings"][0]["id"].clone();
    lab.send("lost", 200);
    assert_eq!((id(), lab.status()), (first.clone(), (1, "12".into())));
    lab.write("mustfire.yaml", format!("checks: [message-delivery]\nfiled: {{{first}: 12}}"));
    assert_eq!(lab.status(), (2, "125".into()));
    lab.write("mustfire.yaml", "checks: [message-delivery]").write(&format!("{MAIL}/inbox/lost.json"), "{");
    assert_eq!(lab.check_then_status(), (1, "12".into()));
    assert_eq!(lab.remove(&format!("{MAIL}/inbox/lost.json")).check_then_status(), (2, "125".into()));
}

#[test]
fn failed_controls_undo_the_first_condition_and_another_check_is_not_growth() {
    let lab = lab();
    lab.run(&["check"]);
    lab.run(&["check", "message-delivery", "message-expiry"]);
    assert_eq!(lab.status(), (2, "125".into()));
    assert_eq!(
        lab.write("fixtures/gate/instrument.yaml", "builtin: message-delivery").check_then_status(),
        (3, "25".into())
    );
}

#[test]
fn a_claim_a_number_and_a_worktree_each_have_to_go_all_the_way() {
    let lab = lab();
    lab.write("ccx.config.json", r#"{"sequences": {"adr": {"filePattern": "^(\\d+)-"}}}"#)
        .write("~/.claude/sessions/README", "");
    for words in ["add .", "commit -m a", "worktree add ../side"] {
        lab.git(words);
    }
    let claim = json!({"worktree": lab.top.join("side")}).to_string();
    for (channel, id) in [("claim", "#7"), ("number", "adr 2"), ("worktree", "../side")] {
        assert_eq!(lab.run(&["canary", channel, id]).code, 0);
    }
    let through = || {
        lab.run(&["check"]);
        let evidence = lab.json("status").1["conditions"][2]["evidence"].take();
        let lines = evidence
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|line| line.as_str()?.strip_suffix(" went through")?.split(':').next());
        lines.collect::<Vec<_>>().join(" ")
    };
    lab.remove("mustfire.yaml").write(".git/ccx-coord/claims/README", "").write("0002-a.md", "");
    assert_eq!(through(), "");
    lab.write(".git/ccx-coord/claims/7.json", claim).git("worktree remove ../side");
    lab.git("add 0002-a.md");
    lab.git("commit -m b");
    assert_eq!(through(), "number");
    lab.remove(".git/ccx-coord/claims/7.json");
    assert_eq!(through(), "claim number worktree");
}

#[test]
fn the_history_survives_a_torn_line_and_runs_at_once() {
    let lab = lab();
    lab.write(HISTORY, r#"{"format":1,"time":"2027-01-0"#);
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(|| lab.run(&["check"])))));
    let (_, report) = lab.json("status");
    crate::assert_holds(&report["conditions"][3]["evidence"][0], "6 runs");
    crate::assert_holds(&report["notes"][0], "1 line of");
}

#[test]
fn format_1_opens_whole_and_a_newer_format_is_refused() {
    let lab = lab();
    lab.write(HISTORY, include_str!("../data/history-1.jsonl"));
    assert_eq!((lab.status(), &lab.json("status").1["notes"]), ((1, "1234".into()), &json!([])));
    let newer = fs::read_to_string(lab.path(HISTORY)).unwrap() + "{\"format\":2}\n";
    let ran = lab.write(HISTORY, &newer).run(&["status"]);
    assert!(ran.code == 2 && ran.stderr.contains("a newer mustfire"), "{}", ran.stderr);
    assert_eq!((lab.run(&["check"]).code, fs::read_to_string(lab.path(HISTORY)).unwrap()), (0, newer));
}
