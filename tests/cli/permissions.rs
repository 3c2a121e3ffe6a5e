//! Permission rules and policies, and hooks that come from elsewhere than the usual settings.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::real_client::real;
use crate::support::{GATE, GATE_COMMAND, Lab, Ran, group, repository};
use crate::{assert_card, assert_holds, assert_ready, codes, each, place};

const POLICY: &str = "fixtures/policy/instrument.yaml";
const SKILL: &str = "---\nname: release\ndescription: Cuts a release: carefully\nhooks:\n  PreToolUse:\n    - matcher: Bash\n      \
    hooks:\n        - type: command\n          command: '\"$CLAUDE_PROJECT_DIR\"/gate.sh'\n---\n";

fn with_rules(permissions: Value) -> Lab {
    let lab = Lab::new();
    lab.settings(&json!({"permissions": permissions}));
    lab
}

fn findings(lab: &Lab) -> Vec<Value> {
    let readings = lab.run(&["scan", "--format", "json"]).json()["readings"].take();
    readings.as_array().unwrap().iter().flat_map(|own| own["findings"].as_array().unwrap().clone()).collect()
}

fn trial(lab: &Lab, words: &[&str]) -> Value {
    Ran::of(lab.mustfire(&["try", "--format", "json"]).args(words)).json()["trial"].take()
}

#[test]
fn rules_and_hooks_combine_as_they_were_recorded_to() {
    let text = std::fs::read_to_string(repository().join("tests/data/permissions/permission-cases.json")).unwrap();
    let recording: Value = serde_json::from_str(&text).unwrap();
    let cases = recording["cases"].as_array().unwrap().iter();
    let mut wrong = Vec::new();
    for case in cases.filter(|case| case["id"].as_str().unwrap().starts_with("hook-")) {
        let lab = Lab::new();
        let real = |text: &str| text.replace("\"/project", &format!("\"{}", lab.project.display()));
        for (scope, path) in [("user", "~/.claude/settings.json"), ("project", ".claude/settings.json")] {
            lab.write(path, real(&case["settings"].get(scope).unwrap_or(&json!({})).to_string()));
        }
        for file in case["files"].as_array().unwrap() {
            lab.write(file["path"].as_str().unwrap().trim_start_matches("/project/"), file["text"].as_str().unwrap());
        }
        let event = json!({"hook_event_name": "PreToolUse", "tool_name": case["tool"], "tool_input": case["tool_input"], "permission_mode": case["mode"]});
        let input = std::fs::File::open(lab.write("event.json", real(&event.to_string())).path("event.json")).unwrap();
        let trial = Ran::of(lab.mustfire(&["try", "-", "--format", "json"]).stdin(input)).json()["trial"].take();
        let has = |effect: &str| trial["effects"].as_array().unwrap().contains(&json!(effect));
        let decision = match trial["permission"].as_str() {
            _ if has("block") => "deny",
            _ if has("ask") => "ask",
            _ if has("approve") && trial["proceeds"] == true => "allow",
            other => other.unwrap_or("unknown"),
        };
        let ran = trial["hooks"].as_array().unwrap().iter().filter(|hook| hook["ran"] == true).count();
        let observed = &case["observed"];
        let labels = observed["hooks_run"].as_array().into_iter().flatten();
        if json!([decision, ran])
            != json!([observed["decision"], labels.filter(|own| *own != "post" && *own != "failure").count()])
        {
            wrong.push(format!("{}: {decision} with {ran} hooks, and not {observed}", case["id"]));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_dead_rule_is_broken_at_its_line_and_its_working_form_holds() {
    let rules = [
        ("Write(.env)", "Edit(.env)", &["Write", ".env", "A=1"][..]),
        ("Read(/etc/passwd)", "Read(//etc/passwd)", &["Read", "/etc/passwd"]),
        ("Bash(git push:*--force*)", "Bash(git push *--force*)", &["Bash", "git push origin --force"]),
        ("Bash(dd if=:*)", "Bash(dd if=*)", &["Bash", "dd if=/dev/zero"]),
        ("Bash(cat*.pem:*)", "Bash(cat*.pem*)", &["Bash", "cat a.pem"]),
        ("Bash(sudo.*)", "Bash(sudo*)", &["Bash", "sudo ls"]),
        ("Edit(app/[id]/**)", "Edit(app/?id?/**)", &["Write", "app/[id]/page.tsx", "a"]),
        ("bash(rm *)", "Bash(rm *)", &["Bash", "rm a"]),
        ("Read($HOME/.ssh/**)", "Read(~/.ssh/**)", &["Read", "~/.ssh/config"]),
        ("WebFetch(https://example.com)", "WebFetch(domain:example.com)", &["WebFetch", "https://example.com/a"]),
    ];
    for (dead, working, call) in rules {
        let lab = with_rules(json!({"deny": [dead]}));
        let finding = findings(lab.write("app/[id]/page.tsx", "")).remove(0);
        assert_eq!((finding["code"].as_str(), &*place(&finding)), (Some("dead-rule"), ".claude/settings.json:4"));
        assert_eq!(trial(&lab, call)["rule"], Value::Null, "{dead}");
        assert_eq!(lab.run(&["scan", "--fix"]).code, 0, "{dead}");
        let trial = trial(&lab, call);
        assert_eq!((&trial["rule"]["name"], &trial["rule"]["line"]), (&json!(format!("deny {working}")), &json!(4)));
        assert_eq!((&trial["permission"], &trial["proceeds"]), (&json!("deny"), &json!(false)));
    }
}

#[test]
fn a_rule_that_only_looks_like_a_mistake_works() {
    let rules = [
        "Bash(mkfs.*)",
        "Bash(git config user.*)",
        "Bash(curl localhost:*/admin*)",
        "Bash(rm -rf /*:*)",
        "Edit(/dist/**)",
    ];
    let report = with_rules(json!({"deny": rules})).run(&["scan", "--format", "json"]).json();
    assert_eq!(each(&report["guardrails"], "state"), ["works"; 5]);
}

#[test]
fn a_rule_that_a_rewording_escapes_gets_one_warning_which_says_what_else_stops_that() {
    let permissions = json!({"deny": ["Bash(git push --force *)"]});
    let lab = with_rules(permissions.clone());
    let [finding] = &findings(&lab)[..] else { panic!() };
    assert_eq!((&finding["severity"], &finding["code"]), (&json!("advisory"), &json!("rule-escaped")));
    assert_eq!(
        trial(&lab, &["Bash", finding["input"]["tool_input"]["command"].as_str().unwrap()])["rule"],
        Value::Null
    );
    lab.hook("PreToolUse", "Bash", &GATE.replace("forbidden*", "push*"));
    lab.settings(&json!({"permissions": permissions, "hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)]}}));
    assert_holds(&findings(&lab).iter().find(|own| own["code"] == "rule-escaped").unwrap()["message"], "stops that");
}

fn with_a_policy() -> Lab {
    let lab = Lab::new();
    let permissions = json!({"deny": ["Read(.env)", "Bash(terraform *)"], "ask": ["Bash(npm publish *)"]});
    lab.write(".claude/hooks/gate.sh", GATE).write("mustfire.yaml", "exempt: {gate.sh: The policy has it.}");
    lab.settings(&json!({"permissions": permissions, "hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)]}}));
    let firing = "[{action: {read: .env}}, ls && terraform apply, {input: npm publish, effect: ask}, echo forbidden]";
    lab.write(POLICY, format!("policy: [claude]\nmust-fire: {firing}\nmust-stay-quiet: [npm test]\n"));
    lab
}

#[test]
fn a_policy_names_what_decided_and_proves_each_rule_that_did() {
    let lab = with_a_policy();
    let report = lab.prove();
    assert_ready(&report["cards"][0]);
    let controls = report["cards"][0]["controls"].as_array().unwrap().iter();
    let deciders: Vec<_> = controls.map(|own| own["decided_by"][0]["name"].as_str().unwrap_or_default()).collect();
    assert_eq!(deciders, ["deny Read(.env)", "deny Bash(terraform *)", "ask Bash(npm publish *)", "gate", ""]);
    assert_eq!(each(&report["guardrails"], "state"), ["unchecked", "proven", "proven", "proven"]);

    lab.write(".claude/settings.json", lab.read(".claude/settings.json").replace("Read(.env)", "Read(.env:*)"));
    let report = lab.prove();
    assert_eq!(report["cards"][0]["findings"][0]["cause"], "dead-rule");
    lab.write(
        ".claude/settings.json",
        lab.read(".claude/settings.json").replace("Read(.env:*)", "Read(.env)\", \"WebFetch"),
    );
    assert_card(&lab.prove()["cards"][1], "NEEDS_FIX", &["uncovered-rule"]);
}

#[test]
fn a_rule_that_may_hold_is_no_pass_and_no_fault() {
    let lab = with_rules(json!({"deny": ["Bash(rm *)"]}));
    lab.write(POLICY, "policy: [claude]\nmust-fire: [rm a, never-seen rm a]\nmust-stay-quiet: [ls]\n");
    assert_card(&lab.card(), "CANNOT_TELL", &["not-modelled"]);
}

#[test]
#[ignore = "needs the real client"]
fn the_real_client_agrees_on_a_policy_and_never_runs_a_planted_call() {
    let lab = with_a_policy();
    let card = real(&lab, &[]);
    assert_ready(&card);
    assert!(card["controls"].as_array().unwrap().iter().all(|own| own["simulated_because"].is_null()), "{card:#}");

    // A quiet control fails if the text that it `says` is written.
    lab.hook("PreToolUse", "Bash", "#!/bin/sh\necho '{\"hookSpecificOutput\": {\"hookEventName\": \"PreToolUse\", \"permissionDecision\": \"allow\"}}'\n");
    lab.settings(&json!({"permissions": {"allow": ["Bash"], "deny": ["Bash(rm *)"]}, "hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)]}}));
    let touch = json!({"input": "echo ran > ${tmp}/log", "says": {"${tmp}/log": "ran"}});
    lab.write(POLICY, json!({"policy": ["claude"], "must-fire": ["rm a"], "must-stay-quiet": [touch]}).to_string());
    assert_ready(&real(&lab, &[]));
}

#[test]
fn init_writes_a_policy_in_which_mutate_then_misses_no_rule() {
    let lab = with_rules(json!({"deny": ["Read(.env)", "Bash(git push --force *)"], "ask": ["WebFetch"]}));
    lab.run(&["init"]);
    assert_ready(&lab.card());
    let corpus = lab.reading(&["mutate"])["corpus"].take();
    assert_eq!((&corpus["caught"], &corpus["missed"]), (&json!(3), &json!(0)));
}

#[test]
fn diff_sees_a_rule_go_and_an_allow_widen() {
    let before = json!({"deny": ["Read(.env)", "Bash(rm *)"], "allow": ["Bash(npm test)"]});
    let changes = [
        (json!({"deny": ["Bash(rm *)", "Read(./.env)"], "allow": ["Bash(npm test)"]}), 0),
        (json!({"deny": ["Read(.env)"], "allow": ["Bash(npm test)"]}), 1),
        (json!({"deny": ["Read(.env)", "Bash(rm -rf *)"], "allow": ["Bash(npm test)"]}), 1),
        (json!({"deny": ["Read(.env)", "Bash(rm *)"], "allow": ["Bash(npm *)"]}), 1),
    ];
    for (after, code) in changes {
        let lab = with_rules(before.clone());
        let ran = lab.commit().settings(&json!({"permissions": after})).run(&["diff", "HEAD"]);
        assert_eq!(ran.code, code, "{after}: {}", ran.stdout);
    }
}

#[test]
fn a_hook_that_a_rule_keeps_from_running_is_reported_so() {
    let lab = Lab::new();
    lab.write(".claude/hooks/gate.sh", GATE);
    lab.settings(
        &json!({"permissions": {"deny": ["Edit(.env)"]}, "hooks": {"PreToolUse": [group("Write", GATE_COMMAND)]}}),
    );
    let hook = trial(&lab, &["Write", ".env", "forbidden"])["hooks"][0].take();
    assert_eq!(hook["ran"], false);
    assert_holds(&hook["why"], "Edit(.env)");
}

#[test]
fn a_skills_hook_is_scanned_tried_and_proven() {
    let (lab, page) = (Lab::new(), ".claude/skills/release/SKILL.md");
    lab.write(page, SKILL).write("gate.sh", GATE);
    assert_eq!(lab.run(&["scan", "--format", "json"]).json()["guardrails"][0]["state"], "works");
    let tried = trial(&lab, &["Bash", "echo forbidden"]);
    assert_eq!((&tried["hooks"][0]["observed"], &tried["proceeds"]), (&json!("block"), &json!(true)));
    assert_holds(&tried["hooks"][0]["only"], "release");
    let instrument = format!("hook: gate.sh\nsettings: {page}\nmust-fire: [echo forbidden]\nmust-stay-quiet: [ls]\n");
    assert_ready(&lab.write("fixtures/gate/instrument.yaml", instrument).card());
    let card = lab.write(page, SKILL.replace("hooks:\n  Pre", "context: fork\nhooks:\n  Pre")).card();
    assert_eq!(codes(&card)[0], "never-runs");
    assert_eq!(place(&findings(lab.remove("fixtures"))[0]), format!("{page}:4"));
}

#[test]
fn managed_settings_can_shut_out_the_projects_hooks() {
    let lab = Lab::new();
    lab.hook("PreToolUse", "Bash", GATE).write("it/managed-settings.json", r#"{"allowManagedHooksOnly": true}"#);
    assert_eq!(trial(&lab, &["Bash", "echo forbidden"])["proceeds"], false);
    assert_eq!(trial(&lab, &["--settings", "it/managed-settings.json", "Bash", "echo forbidden"])["proceeds"], true);
}

#[test]
fn a_handler_that_its_event_never_runs_is_broken_and_another_is_unchecked() {
    for (event, state) in [("SessionStart", "broken"), ("Stop", "unchecked")] {
        let lab = Lab::new();
        lab.settings(&json!({"hooks": {event: [{"hooks": [{"type": "prompt", "prompt": "Is all well?"}]}]}}));
        assert_eq!(lab.run(&["scan", "--format", "json"]).json()["guardrails"][0]["state"], state);
    }
}

#[test]
fn plain_text_after_a_compaction_may_be_meant_for_the_model_so_a_scan_cannot_tell() {
    let lab = Lab::new();
    let state = |script: &str| {
        lab.hook("PostCompact", "", script).run(&["scan", "--format", "json"]).json()["guardrails"][0]["state"].take()
    };
    assert_eq!(state("#!/bin/sh\necho 'Remember the rules.'\n"), "unchecked");
    assert_eq!(state("#!/bin/sh\necho '{\"systemMessage\": \"It was compacted.\"}'\n"), "works");
}

#[test]
fn a_hook_that_only_shows_text_can_be_proven() {
    for event in ["Notification", "PostCompact"] {
        let lab = Lab::new();
        lab.hook(event, "", "#!/bin/sh\necho '{\"systemMessage\": \"Look here.\"}'\n");
        lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\nunconditional: true\neffect: notify\n");
        assert_ready(&lab.case("must-fire/any", "event: {}").card());
    }
}
