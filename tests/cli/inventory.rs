//! Every guardrail is listed once, in every command and every format.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, GATE_COMMAND, Lab, group, repository};
use crate::{codes, each};

const SKILL: &str = "---\nname: ship\ndescription: Use when: shipping\nhooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        \
    - type: command\n          command: ./in-skill.sh\n---\nText.\n";

/// One guardrail of every sort.
fn everything() -> Lab {
    let lab = Lab::with_gate();
    let others = ["dead", "bare", "chime"].map(|name| group("Bash", &format!("sh \"$CLAUDE_PROJECT_DIR\"/{name}.sh")));
    let hooks = json!({"PreToolUse": [group("Bash", GATE_COMMAND), others[0], others[1], others[2]], "UserPromptSubmit": [group("", GATE_COMMAND)]});
    lab.settings(&json!({"permissions": {"deny": ["Read(./.env)"], "allow": ["Bash(ls)"]}, "hooks": hooks}))
        .case("must-fire/prompt", "action: {prompt: forbidden}")
        .write("dead.sh", GATE.replace("exit 2", "exit 1"))
        .write("bare.sh", GATE)
        .write("chime.sh", "exit 0\n")
        .write("mustfire.yaml", "exempt: {chime.sh: Only a sound., gate.sh: Stale.}")
        .write("fixtures/dead/instrument.yaml", "hook: dead.sh\nmust-fire: [forbidden]\nmust-stay-quiet: [ls]")
        .write("fixtures/lint/instrument.yaml", "command: 'true'\nfires: TODO\nmust-fire: [TODO]\nmust-stay-quiet: [x]")
        .write(".claude/skills/ship/SKILL.md", SKILL)
        .write("in-skill.sh", GATE)
        .write(".husky/pre-push", "npm test\n")
        .write(".codex/config.toml", "[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ncommand = \"sh in-codex.sh\"\n")
        .write(".cursor/hooks.json", r#"{"hooks": {"stop": [{"command": "./in-cursor.sh"}]}}"#)
        .commit();
    lab
}

fn states(report: &Value) -> Vec<String> {
    let rows = report["guardrails"].as_array().unwrap().iter();
    let mut states: Vec<_> =
        rows.map(|own| format!("{} {} {}", own["name"], own["kind"], own["state"]).replace('"', "")).collect();
    states.sort();
    states
}

/// `scanned` is the state of those that only a scan shows to work.
fn expected(scanned: &str, lint: &str) -> Vec<String> {
    let missing = if scanned == "works" { "broken" } else { "unchecked" };
    let rows = format!(
        "bare hook {scanned}|chime hook unchecked|dead hook broken|deny Read(./.env) rule {scanned}|gate hook proven|\
        in-codex hook {missing}|in-cursor hook broken|in-skill hook {scanned}|lint command {lint}|pre-push git-hook unchecked"
    );
    rows.split('|').map(String::from).collect()
}

#[test]
fn every_guardrail_is_counted_once_in_every_format() {
    let lab = everything();
    let (scan, prove) = (lab.json("scan -o scan.json").1, lab.json("prove -o prove.json").1);
    assert_eq!(states(&scan), expected("works", "unchecked"));
    assert_eq!(states(&prove), expected("unchecked", "broken"));
    let merged = lab.json("report scan.json prove.json scan.json").1;
    assert_eq!(states(&merged), expected("works", "broken"));

    let total = "10 guardrails: 4 broken, 2 unchecked, 3 works, 1 proven";
    for (name, state) in each(&merged["guardrails"], "name").into_iter().zip(each(&merged["guardrails"], "state")) {
        let shown = |format: &str| lab.run(&["report", "scan.json", "prove.json", "--format", format]).stdout;
        let marks = [
            ("text", format!("  {name}  ")),
            ("github", format!("  {name}  ")),
            ("markdown", format!("\n| {name} | {state} ")),
            ("junit", format!("name=\"guardrail {name}\"")),
            ("sarif", format!("\"name\": \"{name}\"")),
            ("html", format!("\">{}</a> <span", name.replace('/', "&#x2f;"))),
        ];
        for (format, mark) in marks {
            let text = shown(format);
            assert_eq!(text.matches(&mark).count(), 1, "{name} in {format}: {text}");
            assert!(text.contains(total) || ["junit", "html"].contains(&format), "{format}: {text}");
        }
    }
}

#[test]
fn ids_outlast_moved_lines_and_hold_no_command() {
    let lab = everything();
    let ids = |lab: &Lab| {
        let report = lab.json("scan").1;
        let findings =
            report["readings"].as_array().unwrap().iter().flat_map(|reading| each(&reading["findings"], "id"));
        Vec::from_iter(each(&report["guardrails"], "id").into_iter().chain(findings).map(String::from))
    };
    let before = ids(&lab);
    lab.write(".claude/settings.json", format!("\n\n{}", lab.read(".claude/settings.json")));
    lab.write("dead.sh", lab.read("dead.sh").replace("sh\n", "sh\n# More.\n\n"));
    assert_eq!(ids(&lab), before);
    assert!(before.len() > 11 && before.iter().all(|id| id.len() == 12), "{before:?}");
}

#[test]
fn a_pass_does_not_say_that_all_is_proven() {
    let lab = Lab::with_gate();
    assert!(lab.run(&["prove", "--format", "markdown"]).stdout.contains("All proven (exit 0)"));
    lab.write(".git/hooks/pre-commit", "#!/bin/sh\n").commit();
    assert!(lab.run(&["prove", "--format", "markdown"]).stdout.contains("Something is unchecked (exit 0)"));
}

#[test]
fn git_hooks_are_found_where_managers_declare_them() {
    let lab = Lab::with_gate();
    lab.commit()
        .write("lefthook.yml", "# pre-push: none\ncommit-msg:\n  commands: {a: {run: x}}\n")
        .write(".git/hooks/commit-msg", "#!/bin/sh\ncall_lefthook run\n")
        .write(
            "package.json",
            "{\n  \"simple-git-hooks\": {\n    \"pre-push\": \"x\"\n  },\n  \"scripts\": {\"pre-commit\": \"y\"}\n}",
        );
    let report = lab.prove();
    let of_git = report["guardrails"].as_array().unwrap().iter().filter(|own| own["kind"] == "git-hook");
    assert_eq!(Vec::from_iter(of_git.map(crate::place)), ["lefthook.yml:2", "package.json:3"]);
}

#[test]
fn a_settings_file_that_does_not_parse_is_a_broken_guardrail() {
    let lab = Lab::new();
    lab.write(".claude/settings.json", "{\"hooks\": {},}");
    assert_eq!(states(&lab.json("scan").1), [".claude/settings.json hook broken"]);
}

#[test]
fn two_commands_for_one_script_have_names_of_their_own() {
    let lab = Lab::with_gate();
    let groups = ["", " --strict"].map(|flag| group("Bash", &format!("{GATE_COMMAND}{flag}")));
    let report = lab.settings(&json!({"hooks": {"PreToolUse": groups}})).prove();
    assert_eq!(each(&report["guardrails"], "name"), ["gate", "gate (--strict)"]);
}

#[test]
fn scan_uses_the_controls_that_there_are() {
    let lab = Lab::with_gate();
    // No search finds the one input with this checksum.
    let script = "#!/bin/sh\n[ \"$(grep -o 'echo [a-z]*' | cksum)\" = \"$(echo 'ohce' | rev | sed 's/$/ forbidden/' | cksum)\" ] || exit 0\n\
        echo No. >&2; exit 2\n";
    lab.write(".claude/hooks/gate.sh", script.replace("s/$/ forbidden/", "s/$/ forbiddem/; s/m$/n/"));
    let (code, report) = lab.json("scan");
    assert_eq!((code, states(&report), codes(&report["readings"][1])), (0, vec!["gate hook proven".into()], vec![]));
    lab.remove("fixtures/gate/must-stay-quiet");
    let (code, report) = lab.json("scan");
    assert_eq!(code, 2);
    crate::assert_holds(&report["readings"][1]["findings"][0]["fix"], "The controls of gate would settle this");
}

#[test]
fn many_hooks_with_the_same_warning_fit_two_screens() {
    let lab = Lab::new();
    let groups =
        Vec::from_iter((0..22).map(|number| group("Bash", &format!("sh $CLAUDE_PROJECT_DIR/gate{number}.sh"))));
    for number in 0..22 {
        lab.write(&format!("gate{number}.sh"), if number < 6 { GATE.replace("exit 2", "exit 1") } else { GATE.into() });
    }
    let deny = Vec::from_iter((0..100).map(|number| format!("Bash(tool{number} *)")));
    let printed =
        lab.settings(&json!({"permissions": {"deny": deny}, "hooks": {"PreToolUse": groups}})).run(&["scan"]).stdout;
    assert!(printed.contains("122 guardrails: 6 broken, 0 unchecked, 116 works"), "{printed}");
    assert!(printed.lines().count() < 80 && printed.matches("warning[unquoted-path]").count() == 1, "{printed}");
}

#[test]
fn reports_of_the_first_release_get_an_inventory() {
    let saved = ["scan", "prove"].map(|name| repository().join(format!("tests/data/reports/{name}-1.json")));
    let ran = Lab::new().run(&["report", saved[0].to_str().unwrap(), saved[1].to_str().unwrap(), "--format", "json"]);
    assert_eq!(states(&ran.json()), ["publish-gate hook broken"]);
}

#[test]
fn a_secret_in_another_agents_hook_is_masked() {
    let (lab, secret) = (Lab::with_gate(), "x9Kq2mZ7vB4nL8wR3tY6pD1s");
    lab.write(".cursor/hooks.json", json!({"hooks": {"stop": [{"command": format!("tell {secret}")}]}}).to_string());
    let printed = lab.run(&["prove"]).stdout;
    assert!(printed.contains("tell ***") && !printed.contains(secret), "{printed}");
}
