//! Faults that people reported in public, each as a broken and a fixed project.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::LEVELS;
use crate::support::{Lab, copy_tree, repository};

pub(crate) struct Pair {
    pub(crate) name: String,
    pub(crate) case: Value,
    folder: PathBuf,
}

pub(crate) fn all_pairs() -> Vec<Pair> {
    let read = |folder: PathBuf| {
        let text = fs::read_to_string(folder.join("case.json")).ok()?.replace("${CLAUDE_PROJECT_DIR}", "${project}");
        Some(Pair { name: folder.file_name()?.to_str()?.into(), case: serde_json::from_str(&text).unwrap(), folder })
    };
    let all = fs::read_dir(repository().join("tests/data/hook-faults"))
        .unwrap()
        .filter_map(|entry| read(entry.unwrap().path()));
    all.collect()
}

/// The pairs whose fault a control can show.
pub(crate) fn pairs() -> Vec<Pair> {
    let shown = ["misses-violation", "blocks-benign", "approves-benign", "loops"];
    all_pairs().into_iter().filter(|pair| shown.iter().any(|symptom| pair.case["symptom"] == *symptom)).collect()
}

impl Pair {
    pub(crate) fn without_controls(&self, side: &str) -> Lab {
        let lab = Lab::named(self.case["conditions"]["project_dir_name"].as_str().unwrap_or("project"));
        copy_tree(&self.folder.join(side), &lab.project);
        for program in self.case["conditions"]["programs"].as_array().into_iter().flatten() {
            lab.with_tool(program.as_str().unwrap());
        }
        lab
    }

    /// One side of the pair, with controls made from its `case.json`.
    pub(crate) fn lab(&self, side: &str) -> Lab {
        let (case, conditions) = (&self.case, &self.case["conditions"]);
        let lab = self.without_controls(side);
        let effect = if case["intended_effect"] == "context" { "advise" } else { "block" };
        let event = |name: &Value, input: &Value| {
            let mut event = input.clone();
            event["hook_event_name"] = name.clone();
            if let Some(size) = conditions["content_padded_to_bytes"].as_u64() {
                let content = &mut event["tool_input"]["content"];
                *content = format!("{}{}", content.as_str().unwrap(), "x".repeat(size as usize)).into();
            }
            event
        };
        let earlier = conditions["earlier_calls"].as_array().into_iter().flatten();
        let before: Vec<_> = earlier.map(|call| event(&call["event"], &call["input"])).collect();
        let mut instrument = json!({"hook": self.script(), "effect": effect, "before": before, "branch": conditions["branch"],
            "cwd": conditions["cwd"], "without": conditions["absent_programs"], "transcript": conditions["subagent_calls"]});
        if let Some(branch) = conditions["cwd_in_worktree_on"].as_str() {
            (instrument["git"], instrument["cwd"]) =
                (json!({"worktrees": {"side": {"branch": branch}}}), json!("${worktree:side}"));
        }
        lab.write("fixtures/gate/instrument.yaml", instrument.to_string());
        lab.case("must-fire/violation", &json!({"event": event(&case["event"], &case["violation"])}).to_string());
        lab.case("must-stay-quiet/benign", &json!({"event": event(&case["event"], &case["benign"])}).to_string());
        lab
    }

    /// The name of the last script that the fixed project registers for the event.
    fn script(&self) -> String {
        let settings: Value =
            serde_json::from_slice(&fs::read(self.folder.join("fixed/.claude/settings.json")).unwrap()).unwrap();
        let registered = settings["hooks"][self.case["event"].as_str().unwrap()].to_string();
        let rest = registered.rsplit(".claude/hooks/").next().unwrap();
        rest.split(['\\', '"']).next().unwrap().into()
    }

    /// Whether this machine has what the fault needs in order to show.
    pub(crate) fn shows_here(&self) -> bool {
        let conditions = &self.case["conditions"];
        let is_dash = Path::new("/bin/sh").canonicalize().unwrap().ends_with("dash");
        (conditions["sh"].is_null() || is_dash)
            && (conditions["stat"].is_null() && conditions["os"].is_null() || cfg!(target_os = "linux"))
    }
}

#[test]
#[ignore = "needs jq, node, bun and Landlock"]
fn every_broken_project_needs_a_fix_and_every_fixed_one_is_ready_with_mounts_and_with_copies() {
    let pairs: Vec<_> = pairs().into_iter().filter(Pair::shows_here).collect();
    assert!(pairs.len() >= 50, "only {} pairs were found", pairs.len());
    for pair in pairs {
        for (side, verdict) in [("broken", "NEEDS_FIX"), ("fixed", "SHIPPING_READY")] {
            let lab = pair.lab(side);
            for level in LEVELS {
                let card = lab.card_at(level);
                assert_eq!(card["verdict"], verdict, "{}/{side}, {level}: {card:#}", pair.name);
                assert!(!crate::codes(&card).contains(&"malformed-fixture"), "{}/{side}: {card:#}", pair.name);
            }
        }
    }
}
