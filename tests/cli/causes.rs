//! A failed control names its true cause, or says that it knows none.

use std::fs;

use serde_json::{Value, json};

use crate::hook_faults::{Pair, pairs};
use crate::support::{Lab, bash, group, repository};
use crate::{LEVELS, assert_holds};

fn failure(card: &Value) -> &Value {
    let mut findings = card["findings"].as_array().unwrap().iter();
    findings.find(|finding| finding["evidence"].is_object()).unwrap_or(&Value::Null)
}

fn place(finding: &Value) -> String {
    format!("{}:{}", finding["file"].as_str().unwrap_or_default(), finding["line"])
}

#[test]
#[ignore = "needs jq, node, bun and Landlock"]
fn prove_names_the_labelled_line_of_all_but_two_reported_faults() {
    for level in LEVELS {
        let is_missed = |pair: &Pair| place(failure(&pair.lab("broken").card_at(level))) != place(&pair.case["fault"]);
        let mut missed: Vec<_> =
            pairs().into_iter().filter(Pair::shows_here).filter(is_missed).map(|pair| pair.name).collect();
        missed.sort();
        // Each is named two lines below its label, where the fault first shows in a value.
        assert_eq!(missed, ["node-stdin-would-block", "subagent-parent-transcript"], "{level}");
    }
}

#[test]
#[ignore = "needs jq, node, tsx, bun and Landlock"]
fn each_fault_is_traced_to_its_line_and_its_kind() {
    let (all, mut wrong) = (fs::read_to_string(repository().join("tests/data/causes.txt")).unwrap(), Vec::new());
    for fault in all.split("\n=== ").skip(1) {
        let (heading, files) = fault.split_once("\n--- ").unwrap();
        let [name, code, expectation, input] = heading.splitn(4, " | ").collect::<Vec<_>>()[..] else { panic!() };
        let (lab, mut expected) = (Lab::new(), String::new());
        lab.with_tool("tsx").with_tool("bun");
        for (path, text) in files.split("\n--- ").map(|file| file.split_once('\n').unwrap()) {
            let (path, text) = (format!(".claude/hooks/{path}"), format!("{}\n", text.trim_end()));
            if let Some(line) = text.lines().position(|line| line.ends_with(" <<")) {
                expected = format!("{path}:{} {code}", line + 1);
            }
            lab.write(&path, text.replace(" <<\n", "\n"));
        }
        let hook = files.lines().next().unwrap();
        lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", &format!("\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/{hook}"))]}}));
        let case = if input.starts_with('{') { input.into() } else { bash(input) };
        lab.write("fixtures/gate/instrument.yaml", format!("hook: {hook}"))
            .case(if expectation == "fire" { "must-fire/it" } else { "must-stay-quiet/it" }, &case)
            .git("init -q");
        for level in LEVELS {
            let card = lab.card_at(level);
            let found = format!("{} {}", place(failure(&card)), failure(&card)["cause"].as_str().unwrap_or("none"));
            if level == LEVELS[0] {
                println!(
                    "{} {name}: {found}: {}\n{}",
                    if found == expected { "ok" } else { "WRONG" },
                    failure(&card)["message"],
                    failure(&card)["labels"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .map(|l| format!("      {}: {}\n", l["line"], l["message"].as_str().unwrap()))
                        .collect::<String>()
                        .trim_end()
                );
            } //DEBUG
            wrong.extend((found != expected).then(|| format!("{name}, {level}: {found}, not {expected}")));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
