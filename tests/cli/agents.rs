//! Every command, for a project that has hooks in several agents.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::assert_holds;
use crate::support::{GATE, Lab, copy_tree, group, repository};

pub(crate) fn example(side: &str) -> Lab {
    let lab = Lab::new();
    copy_tree(&repository().join("examples/four-agents").join(side), &lab.project);
    lab.git("init -q");
    lab
}

fn report(lab: &Lab, words: &[&str]) -> (i32, Value) {
    let ran = lab.run(&[words, &["--format", "json"]].concat());
    (ran.code, ran.json())
}

/// Of each guardrail that is in its own agent's file, sorted.
fn states(report: &Value) -> Vec<String> {
    let is_own = |own: &&Value| own["agent"] == "claude" || own["file"] != ".claude/settings.json";
    let all = report["guardrails"].as_array().unwrap().iter().filter(is_own);
    let mut states = Vec::from_iter(all.map(|own| format!("{} {}", own["agent"], own["state"]).replace('"', "")));
    states.sort();
    states
}

fn blocking(report: &Value) -> Vec<String> {
    let findings = report["readings"].as_array().unwrap().iter().flat_map(|own| own["findings"].as_array().unwrap());
    let blocking = findings.filter(|own| own["severity"] == "blocking");
    blocking.map(|own| format!("{} {}:{}", own["code"], own["file"], own["line"]).replace('"', "")).collect()
}

/// The gate, registered for shell commands in the agent's own file.
fn register(lab: &Lab, agent: &str) {
    let (file, event, matcher) = match agent {
        "codex" => (".codex/hooks.json", "PreToolUse", "Bash"),
        "gemini" => (".gemini/settings.json", "BeforeTool", "run_shell_command"),
        _ => (".github/hooks/hooks.json", "preToolUse", "bash"),
    };
    lab.write("gate.sh", GATE).write(file, format!("{:#}", json!({"hooks": {event: [group(matcher, "./gate.sh")]}})));
}

const ROWS: &str = "must-fire: [echo forbidden]\nmust-stay-quiet: [echo fine]\n";

#[test]
fn the_example_is_dead_in_three_agents_for_three_reasons() {
    let lab = example("broken");
    let (code, proof) = report(&lab, &["prove"]);
    assert_eq!(
        (code, states(&proof)),
        (3, ["claude proven", "codex broken", "copilot broken", "gemini broken"].map(String::from).into())
    );
    assert_eq!(proof["cards"].as_array().unwrap().len(), 2);

    let (text, page) = (lab.run(&["prove", "policy"]).stdout, lab.run(&["prove", "policy", "--format", "html"]).stdout);
    for difference in [
        "Codex CLI never sets CLAUDE_PROJECT_DIR",
        "does not match `write_file`",
        "Copilot CLI never sends `file_path`",
    ] {
        assert!(text.lines().any(|line| line.starts_with("    ") && line.contains(difference)), "{text}");
        assert!(page.split("class=\"deeds\"").nth(1).unwrap().split("</table>").next().unwrap().contains(difference));
    }

    lab.remove("fixtures");
    let expected = [
        "foreign-variable .codex/hooks.json:9",
        "dead-matcher .gemini/settings.json:5",
        "unknown-field guards/protect-env.sh:3",
        "unknown-field guards/protect-env.sh:3",
    ];
    assert_eq!(blocking(&report(&lab, &["scan"]).1), expected);
    assert_eq!(report(&lab, &["scan", "--agent", "claude"]).0, 0);
}

#[test]
fn the_repair_is_proven_in_all_four_and_init_gives_it_one_set_of_controls() {
    let (lab, proven) = (example("fixed"), ["claude proven", "codex proven", "copilot proven", "gemini proven"]);
    assert_eq!(states(&report(&lab, &["prove"]).1), proven);

    lab.remove("fixtures").run(&["init"]);
    let written = lab.read("fixtures/protect-env/instrument.yaml");
    assert!(["codex", "gemini", "copilot", "action"].iter().all(|word| written.contains(word)), "{written}");
    let (code, proof) = report(&lab, &["prove"]);
    assert_eq!((code, states(&proof)), (0, proven.map(String::from).into()));
}

#[test]
fn a_file_that_settings_names_is_judged_by_its_own_agent() {
    let lab = Lab::new();
    register(&lab, "codex");
    lab.write("gate.sh", GATE.replace("echo 'That is forbidden.' >&2; ", ""));
    lab.write("fixtures/gate/instrument.yaml", format!("hook: gate.sh\nsettings: .codex/hooks.json\n{ROWS}"));
    let card = lab.card();
    assert_eq!(card["verdict"], "NEEDS_FIX");
    assert_holds(&card["findings"][0]["message"], "no reason on stderr");

    lab.write(
        "fixtures/gate/instrument.yaml",
        format!("hook: gate.sh\nagent: gemini\nsettings: .codex/hooks.json\n{ROWS}"),
    );
    assert_holds(&lab.card()["findings"][0]["message"], "Gemini CLI does not read .codex/hooks.json");
}

#[test]
fn another_agents_hooks_need_controls_only_once_one_of_them_has_some() {
    let lab = Lab::with_gate();
    lab.write("a.sh", GATE).write("b.sh", GATE);
    lab.write(
        ".codex/hooks.json",
        json!({"hooks": {"PreToolUse": [group("Bash", "./a.sh"), group("Bash", "./b.sh")]}}).to_string(),
    );
    assert_eq!(lab.run(&["prove"]).code, 0);
    lab.write("fixtures/a/instrument.yaml", format!("hook: a.sh\nagent: codex\n{ROWS}"));
    let ran = lab.run(&["prove"]);
    assert!(ran.code == 3 && ran.stdout.contains("uncovered-hook"), "{}", ran.stdout);
}

#[test]
fn claudes_hooks_are_judged_under_copilot_only_where_it_is_used_or_asked_for() {
    let lab = Lab::with_gate();
    let has_copilot = |words: &[&str]| {
        report(&lab, words).1["guardrails"]
            .as_array()
            .unwrap()
            .iter()
            .any(|own| own["agent"] == "copilot" && own["file"] == ".claude/settings.json")
    };
    assert!(!has_copilot(&["scan", "--no-run"]));
    assert!(has_copilot(&["scan", "--no-run", "--agent", "copilot"]));
    register(&lab, "copilot");
    assert!(has_copilot(&["scan", "--no-run"]));
}

#[test]
fn a_sound_hook_is_in_doubt_until_the_hash_that_scan_gives_is_trusted() {
    let lab = Lab::new();
    register(&lab, "codex");
    let (code, scan) = report(&lab, &["scan"]);
    let findings = scan["readings"].as_array().unwrap().iter().flat_map(|own| own["findings"].as_array().unwrap());
    let doubt = findings.into_iter().find(|own| own["code"] == "untrusted").unwrap();
    assert_eq!((code, states(&scan)), (2, vec!["codex unchecked".into()]));

    let parts: Vec<_> = doubt["fix"].as_str().unwrap().split('`').collect();
    lab.write(
        "~/.codex/config.toml",
        format!("[projects.{:?}]\ntrust_level = \"trusted\"\n{}\n{}\n", lab.project, parts[5], parts[3]),
    );
    assert_eq!(states(&report(&lab, &["scan"]).1), ["codex works"]);
}

#[test]
fn no_agents_credentials_or_records_are_in_a_world() {
    let lab = Lab::new();
    let private = [
        ".codex/auth.json",
        ".codex/sessions/2027/old.jsonl",
        ".gemini/oauth_creds.json",
        ".gemini/.env",
        ".gemini/tmp/old/chats/old.jsonl",
        ".copilot/config.json",
        ".copilot/session-state/old/events.jsonl",
    ];
    for path in private.iter().chain(&[".codex/hooks/open.sh"]) {
        lab.write(&format!("~/{path}"), "{}\n");
    }
    register(&lab, "codex");
    lab.write(
        "gate.sh",
        format!(
            "#!/bin/sh\ncd; for path in {} .codex/hooks/open.sh; do test -s $path && echo $path; done; true\n",
            private.join(" ")
        ),
    );
    let trial = report(&lab, &["try", "--agent", "codex", "Bash", "ls"]).1["trial"].take();
    assert_eq!(trial["hooks"][0]["stdout"], ".codex/hooks/open.sh\n");
}

#[test]
fn rules_files_and_policy_files_take_part_in_a_policy() {
    let lab = Lab::new();
    let policy = "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"git push\"\ndecision = \"deny\"\npriority = 100\n";
    lab.write(
        ".codex/rules/git.rules",
        "prefix_rule(\n    pattern = [\"git\", [\"push\", \"clean\"]],\n    decision = \"forbidden\",\n)\n",
    );
    lab.write(".gemini/policies/git.toml", policy);
    lab.write(
        "fixtures/policy/instrument.yaml",
        "policy: [codex, gemini]\nmust-fire: [ls && git push]\nmust-stay-quiet: [git pull]\n",
    );
    let (code, proof) = report(&lab, &["prove"]);
    assert_eq!((code, states(&proof)), (3, vec!["codex proven".into(), "gemini unchecked".into()]));
    assert_holds(&proof["cards"][0]["findings"][0]["message"], "does not read the policies of a project");

    lab.write("~/.gemini/policies/git.toml", policy);
    assert_eq!(report(&lab, &["try", "--agent", "gemini", "Bash", "ls; git push -f"]).1["trial"]["permission"], "deny");
}

#[test]
fn replay_reads_each_agents_own_transcripts() {
    let all = repository().join("tests/data/agents");
    for (agent, transcript, calls) in [
        ("codex", "blocks.jsonl", 1),
        ("gemini", "one-call-denied-one-run.jsonl", 2),
        ("copilot", "denied-call.jsonl", 1),
    ] {
        let lab = Lab::new();
        register(&lab, agent);
        lab.write("gate.sh", GATE.replace("*forbidden*", "*touch*"));
        lab.write(
            "fixtures/gate/instrument.yaml",
            format!("hook: gate.sh\nagent: {agent}\nmust-fire: [touch a]\nmust-stay-quiet: [ls]\n"),
        );
        let path = all.join(agent).join("transcripts").join(transcript);
        let (_, replay) = report(&lab, &["replay", "--transcripts", path.to_str().unwrap()]);
        assert_eq!(replay["readings"][0]["corpus"]["fired"], calls, "{agent}: {replay:#}");
    }
}

#[test]
fn diff_and_mutate_work_on_a_script_that_several_agents_share() {
    let lab = example("fixed");
    lab.git("add -A");
    lab.git("commit -qm first");
    let (_, mutation) = report(&lab, &["mutate", "protect-env"]);
    let readings = mutation["readings"].as_array().unwrap();
    let sources = Vec::from_iter(readings.iter().map(|own| own["source"].as_str().unwrap().split(',').next().unwrap()));
    assert_eq!(
        sources,
        [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json", ".github/hooks/guards.json"]
    );
    assert!(readings.iter().all(|own| own["corpus"]["caught"].as_u64() >= Some(3)), "{mutation:#}");

    lab.write(".gemini/settings.json", lab.read(".gemini/settings.json").replace("write_file|replace", "write_file"));
    let (code, diff) = report(&lab, &["diff", "HEAD"]);
    let weakened = diff["changes"].as_array().unwrap().iter().filter(|change| change["weakens"] == true);
    let names = std::collections::BTreeSet::from_iter(weakened.map(|change| change["guardrail"].as_str().unwrap()));
    assert_eq!((code, Vec::from_iter(names)), (1, vec!["protect-env (gemini)"]), "{diff:#}");
}

#[test]
fn a_cursor_hook_is_never_more_than_listed_unless_its_script_is_missing() {
    let lab = Lab::new();
    let hooks = json!({"version": 1, "hooks": {"beforeShellExecution": [{"command": "hooks/there.sh"}, {"command": "hooks/gone.sh"}]}});
    lab.write(".cursor/hooks.json", format!("{hooks:#}")).write(".cursor/hooks/there.sh", GATE);
    let (code, scan) = report(&lab, &["scan"]);
    assert_eq!((code, states(&scan)), (1, vec!["cursor broken".into(), "cursor unchecked".into()]));
    assert_eq!(blocking(&scan), ["script-missing .cursor/hooks.json:9"]);
}
