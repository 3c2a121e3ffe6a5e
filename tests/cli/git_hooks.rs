//! Git hooks, through real git and the real managers.

use serde_json::{Value, json};

use crate::support::{Lab, copy_tree, repository, snapshot};
use crate::{LEVELS, assert_card, assert_holds, assert_ready, codes, place};

const GUARD: &str =
    "#!/bin/sh\nif git diff --cached | grep -q '^+.*forbidden'; then\n  echo 'Not that.' >&2\n  exit 1\nfi\n";
const CONTROLS: &str = "must-fire:\n  - files: {a.txt: forbidden}\nmust-stay-quiet:\n  - files: {a.txt: fine}\n";
const INSTALL: &str = "git config core.hooksPath .githooks";

/// The cause that each pair's broken side is given.
const CAUSES: [(&str, &str); 9] = [
    ("glob-skips-top-folder", "glob-misses"),
    ("hook-not-executable", "not-executable"),
    ("hooks-path-not-generated", "never-installed"),
    ("last-command-sets-status", "lost-exit"),
    ("push-ignores-stdin", "reads-current-branch"),
    ("reads-working-tree", "reads-working-tree"),
    ("rename-filtered-out", "renames-skipped"),
    ("stage-not-installed", "never-installed"),
    ("stdin-not-forwarded", "stdin-not-forwarded"),
];

fn with_hook(stage: &str, script: &str, controls: &str) -> Lab {
    let lab = Lab::new();
    lab.write(&format!(".githooks/{stage}"), script).write("README.md", format!("Run `{INSTALL}` once.\n")).commit();
    lab.write("fixtures/gate/instrument.yaml", format!("git_hook: {stage}\n{controls}"));
    lab
}

fn scan(lab: &Lab) -> Value {
    lab.run(&["scan", "--format", "json"]).json()
}

/// The reading of the project's first git hook.
fn scanned(lab: &Lab) -> Value {
    let readings = scan(lab)["readings"].take();
    readings.as_array().unwrap().iter().find(|own| own["registrations"][0].is_object()).unwrap().clone()
}

fn pair(name: &str, side: &str) -> (Lab, Value) {
    let (lab, folder) = (Lab::new(), repository().join("tests/data/git-hook-faults").join(name));
    let case: Value = serde_json::from_str(&std::fs::read_to_string(folder.join("case.json")).unwrap()).unwrap();
    copy_tree(&folder.join(side), &lab.project);
    let programs = case["conditions"]["programs"].as_array().into_iter().flatten().filter_map(Value::as_str);
    for program in programs.filter(|program| *program != "node") {
        lab.with_tool(program);
    }
    lab.commit();
    (lab, case)
}

fn write_controls(lab: &Lab, case: &Value) {
    let keys = |input: &Value| {
        let mut keys = json!({"files": input["files"], "message": input["message"], "push": input["refspec"]});
        keys["unstaged"] = input.get("unstaged").cloned().unwrap_or(json!({}));
        for path in input["removed"].as_array().into_iter().flatten() {
            keys["files"][path.as_str().unwrap()] = Value::Null;
        }
        keys.to_string()
    };
    let instrument =
        json!({"git_hook": case["event"], "install": case["setup"], "branch": case["conditions"]["branch"]});
    lab.write("fixtures/gate/instrument.yaml", instrument.to_string());
    lab.case("must-fire/violation", &keys(&case["violation"])).case("must-stay-quiet/benign", &keys(&case["benign"]));
}

#[test]
#[ignore = "needs the hook managers"]
fn each_fault_is_named_at_its_line_and_each_repair_is_proven() {
    for (name, cause) in CAUSES {
        let ((broken, case), (fixed, _)) = (pair(name, "broken"), pair(name, "fixed"));
        let readings = scan(&fixed)["readings"].take();
        assert!(readings.as_array().unwrap().iter().all(|own| own["verdict"] != "BROKEN"), "{name}: {readings:#}");
        assert_holds(&scanned(&fixed)["notes"][0], "it refuses ");
        for lab in [&broken, &fixed] {
            write_controls(lab, &case);
        }
        for level in LEVELS {
            let card = broken.card_at(level);
            let finding = &card["findings"][0];
            assert_eq!((&card["verdict"], place(finding)), (&json!("NEEDS_FIX"), place(&case["fault"])), "{card:#}");
            assert_eq!(finding.get("cause").unwrap_or(&finding["code"]), cause, "{name}");
            assert_ready(&fixed.card_at(level));
        }
    }
}

#[test]
#[ignore = "needs the hook managers"]
fn a_scan_finds_the_faults_that_are_certain_and_mends_them() {
    for name in ["glob-skips-top-folder", "stage-not-installed", "stdin-not-forwarded"] {
        let (lab, case) = pair(name, "broken");
        let reading = scanned(&lab);
        assert_eq!((&reading["verdict"], place(&reading["findings"][0])), (&json!("BROKEN"), place(&case["fault"])));
    }
    let (lab, _) = pair("glob-skips-top-folder", "broken");
    lab.run(&["scan", "--fix"]);
    assert_eq!(lab.read("lefthook.yml"), pair("glob-skips-top-folder", "fixed").0.read("lefthook.yml"));
}

#[test]
#[ignore = "needs the hook managers"]
fn each_manager_is_installed_as_the_project_says_and_a_missing_program_behind_it_is_no_refusal() {
    let pre_commit = "repos:\n- repo: local\n  hooks:\n  - {id: a, name: a, language: system, entry: CHECK}\n";
    let projects = [
        (&["lefthook"][..], "lefthook.yml", "pre-commit:\n  jobs:\n    - run: CHECK\n"),
        (&["pre-commit"], ".pre-commit-config.yaml", pre_commit),
        (&["simple-git-hooks"], "package.json", r#"{"simple-git-hooks": {"pre-commit": "CHECK"}}"#),
        (
            &["husky", "lint-staged"],
            "package.json",
            r#"{"scripts": {"prepare": "is-ci || husky"}, "lint-staged": {"*.txt": "CHECK"}}"#,
        ),
    ];
    for (programs, file, config) in projects {
        let lab = Lab::new();
        for program in programs {
            lab.with_tool(program);
        }
        if programs.contains(&"husky") {
            lab.write(".husky/pre-commit", "lint-staged\n");
        }
        // Prose is no command, and one for another stage is not this hook's.
        let readme = "lefthook install sets it up. Also run `pre-commit install -t pre-push`.\n";
        lab.write("README.md", readme)
            .write("tools/check", GUARD)
            .write(file, config.replace("CHECK", "tools/check"))
            .commit();
        lab.write("fixtures/gate/instrument.yaml", format!("git_hook: pre-commit\n{CONTROLS}"));
        assert_ready(&lab.card());
        let card = lab.write(file, config.replace("CHECK", "no-such-checker")).card();
        assert_card(&card, "NEEDS_FIX", &["crashed", "crashed"]);
        assert_holds(&card["findings"][0]["message"], "no-such-checker");
    }
}

#[test]
#[ignore = "needs the hook managers"]
fn a_managers_own_traps_are_named_at_the_line_to_change() {
    let husky = r#"{"scripts": {"prepare": "husky"}}"#;
    let staged = "{\"scripts\": {\"prepare\": \"husky\"},\n\"lint-staged\": {\"*.js\": \"tools/check\"}}";
    let old = "{\"scripts\": {\"prepare\": \"husky\"},\n\"husky\": {\"hooks\": {\"pre-commit\": \"tools/check\"}}}";
    let pre_commit = "repos:\n- repo: local\n  hooks:\n  - id: a\n    name: a\n    language: system\n    \
        entry: sh -c '! grep forbidden \"$@\" </dev/null'\n";
    let (hook, lefthook) = (".husky/pre-commit", "pre-commit:\n  jobs:\n    - run: ");
    let traps = [
        (
            "ends-at-husky",
            ".husky/pre-commit:1",
            vec![("package.json", husky.into()), (hook, ". \"$(dirname \"$0\")/_/h\"\ntools/check\n".into())],
        ),
        ("check-skipped", "package.json:2", vec![("package.json", staged.into()), (hook, "lint-staged\n".into())]),
        (
            "never-installed",
            "package.json:2",
            vec![
                ("package.json", old.into()),
                ("fixtures/gate/instrument.yaml", format!("git_hook: pre-commit\ninstall: husky\n{CONTROLS}")),
            ],
        ),
        ("lost-exit", "lefthook.yml:3", vec![("lefthook.yml", format!("{lefthook}tools/check || true\n"))]),
        (
            "lost-exit",
            "lefthook.yml:3",
            vec![("lefthook.yml", format!("{lefthook}|\n        tools/check\n        echo done\n"))],
        ),
        ("first-file-skipped", ".pre-commit-config.yaml:7", vec![(".pre-commit-config.yaml", pre_commit.into())]),
    ];
    for (cause, line, files) in traps {
        let lab = Lab::new();
        for program in ["husky", "lefthook", "lint-staged", "pre-commit"] {
            lab.with_tool(program);
        }
        lab.write("tools/check", GUARD)
            .write("fixtures/gate/instrument.yaml", format!("git_hook: pre-commit\n{CONTROLS}"));
        for (path, text) in files {
            lab.write(path, text);
        }
        let finding = lab.card()["findings"][0].take();
        assert_eq!((finding["cause"].as_str(), &*place(&finding["labels"][0])), (Some(cause), line), "{finding:#}");
    }
}

#[test]
#[ignore = "needs the hook managers"]
fn a_repair_that_only_breaks_the_hook_names_no_cause() {
    let (lab, _) = pair("stdin-not-forwarded", "fixed");
    let card = lab.write("fixtures/gate/instrument.yaml", format!("git_hook: pre-push\n{CONTROLS}")).card();
    assert_eq!(card["findings"][0]["code"], "did-not-fire");
    assert_ne!(card["findings"][0]["cause"], "stdin-not-forwarded");
}

#[test]
fn a_setup_script_may_set_the_mode_through_a_variable() {
    let lab = with_hook("pre-commit", GUARD.trim_start_matches("#!/bin/sh\n"), CONTROLS);
    assert_card(&lab.card(), "NEEDS_FIX", &["not-executable"]);
    lab.write("scripts/setup", format!("{INSTALL}\nfor one in .githooks/*; do\n  chmod +x \"$one\"\ndone\n"));
    assert_ready(&lab.card());
}

#[test]
#[ignore = "needs the hook managers"]
fn a_quiet_control_that_the_manager_skipped_shows_nothing() {
    let lab = Lab::new();
    lab.with_tool("lefthook").write("lefthook.yml", "pre-commit:\n  jobs:\n    - glob: '*.pem'\n      run: exit 1\n");
    let instrument =
        "git_hook: pre-commit\nmust-fire:\n  - files: {a.pem: x}\nmust-stay-quiet:\n  - files: {a.txt: x}\n";
    assert_card(&lab.write("fixtures/gate/instrument.yaml", instrument).card(), "NEEDS_FIX", &["quiet-never-ran"]);
    assert_ready(&lab.write("fixtures/gate/instrument.yaml", format!("unconditional: true\n{instrument}")).card());
    let card = lab.case("must-fire/key", "files: {a.key: x}").card();
    assert_eq!(
        (card["findings"][0]["cause"].as_str(), &*place(&card["findings"][0])),
        (Some("check-skipped"), "lefthook.yml:3")
    );
}

#[test]
fn a_manager_or_a_package_that_is_missing_is_a_doubt_with_the_command_and_nothing_is_run() {
    let manifest = r#"{"scripts": {"prepare": "husky"}, "devDependencies": {"husky": "9", "a-linter": "1"}}"#;
    let lab = Lab::new();
    lab.write("package.json", manifest).write("pnpm-lock.yaml", "").write(".husky/pre-commit", "npx a-linter\n");
    lab.write("fixtures/gate/instrument.yaml", format!("git_hook: pre-commit\n{CONTROLS}"));
    for missing in ["`husky`", "`a-linter`"] {
        let card = lab.card();
        assert_card(&card, "CANNOT_TELL", &["not-installed", "not-installed"]);
        assert_holds(&card["findings"][0]["message"], missing);
        assert_holds(&card["findings"][0]["fix"], "`pnpm install`");
        assert_eq!(card["findings"][0]["evidence"]["end"], Value::Null);
        assert_eq!(codes(&scanned(&lab)), ["not-installed"]);
        lab.write("node_modules/.bin/husky", "#!/bin/sh\n");
    }
}

#[test]
fn the_real_hooks_config_and_remote_are_never_touched() {
    let guard = "#!/bin/sh\ngit config user.name changed\ngit fetch -q origin\n! grep -q ' refs/heads/main '\n";
    let lab =
        with_hook("pre-push", guard, "branch: topic\nmust-fire: ['HEAD:main', ':main']\nmust-stay-quiet: [HEAD]\n");
    let remote = lab.top.join("remote.git");
    lab.git(&format!("init --bare {}", remote.display()));
    lab.git(&format!("remote add origin {}", remote.display()));
    let state = || [snapshot(&remote), snapshot(&lab.path(".git/hooks")), vec![lab.read(".git/config")]];
    let before = state();
    for level in LEVELS.into_iter().chain(["none"]) {
        assert_ready(&lab.card_at(level));
    }
    assert_eq!(state(), before);
}

#[test]
fn what_this_clone_has_installed_counts_for_a_scan_and_not_for_a_proof() {
    let lab = with_hook("pre-commit", GUARD, CONTROLS);
    assert_ready(&lab.card());
    assert_eq!(scan(&lab)["guardrails"][0]["state"], "proven");
    lab.remove("fixtures");
    assert_card(&scanned(&lab), "CANNOT_TELL", &["not-in-this-clone"]);
    lab.git(INSTALL.trim_start_matches("git "));
    assert_card(&scanned(&lab), "CLEAN", &[]);
    let guardrail = scan(&lab)["guardrails"][0].take();
    assert_eq!(json!([guardrail["kind"], guardrail["agent"], guardrail["state"]]), json!(["git-hook", null, "works"]));

    assert_card(&scanned(lab.remove("README.md")), "CANNOT_TELL", &["never-installed"]);
    lab.write("fixtures/gate/instrument.yaml", format!("git_hook: pre-commit\n{CONTROLS}"));
    assert_card(&lab.card(), "NEEDS_FIX", &["never-installed"]);
}

#[test]
fn no_other_hook_can_prove_the_declared_one() {
    let lab = with_hook("pre-commit", "#!/bin/sh\n", &format!("install: cp other .git/hooks/pre-commit\n{CONTROLS}"));
    let report = lab.write("other", GUARD).prove();
    let is_the_declared = |own: &&Value| own["file"] == ".githooks/pre-commit";
    assert_eq!(report["guardrails"].as_array().unwrap().iter().find(is_the_declared).unwrap()["state"], "unchecked");
    lab.write("fixtures/gate/must-fire/own/git/hooks/pre-commit", GUARD);
    assert_card(&lab.card(), "NEEDS_FIX", &["malformed-fixture"]);
}

#[test]
fn a_hook_that_only_this_clone_has_is_tried_too() {
    let lab = Lab::new();
    let reading = scanned(lab.commit().write(".git/hooks/pre-commit", GUARD));
    assert_card(&reading, "CLEAN", &[]);
    assert_holds(&reading["notes"][1], "a fresh clone does not run it");
}

#[test]
fn a_crash_or_a_failure_of_git_is_no_refusal() {
    let only_on_a_violation =
        |then: &str| format!("#!/bin/sh\ngit diff --cached | grep -q forbidden || exit 0\n{then}\n");
    let python = "#!/usr/bin/env python3\nif 'forbidden' in open('a.txt').read():\n    print(undefined)\n";
    for script in ["no-such-checker", "no-such-checker || exit 1", "kill -9 $$", "if then"].map(only_on_a_violation) {
        assert_card(&with_hook("pre-commit", &script, CONTROLS).card(), "NEEDS_FIX", &["crashed"]);
    }
    assert_card(&with_hook("pre-commit", python, CONTROLS).card(), "NEEDS_FIX", &["crashed"]);
    let lab = with_hook("pre-commit", GUARD, CONTROLS);
    let card = lab.case("must-fire/locked", "files: {a.txt: forbidden, .git/index.lock: x}").card();
    assert_card(&card, "CANNOT_TELL", &["git-failed"]);
    let card = lab.case("must-fire/locked", &format!("files: {{README.md: \"Run `{INSTALL}` once.\\n\"}}")).card();
    assert_holds(&card["findings"][0]["message"], "nothing to commit");
}

#[test]
fn another_stage_neither_refuses_for_a_hook_nor_hides_it_and_needs_controls_of_its_own() {
    let lab = with_hook("commit-msg", "#!/bin/sh\nexit 0\n", "must-fire: [WIP]\nmust-stay-quiet: [Add a test]\n");
    lab.write(".githooks/pre-commit", "#!/bin/sh\nexit 1\n");
    assert_card(&lab.card(), "NEEDS_FIX", &["did-not-fire"]);
    let report = lab.write(".githooks/commit-msg", "#!/bin/sh\n! grep -q ^WIP \"$1\"\n").prove();
    assert_ready(&report["cards"][0]);
    assert_card(&report["cards"][1], "NEEDS_FIX", &["uncovered-hook"]);
    assert_eq!(lab.write("mustfire.yaml", "exempt: {.githooks/pre-commit: Later.}").run(&["prove"]).code, 0);
}

#[test]
fn init_writes_controls_that_mutate_and_diff_then_use() {
    let lab = with_hook("pre-commit", GUARD, "");
    lab.remove("fixtures").run(&["init"]);
    assert_ready(&lab.commit().card());
    let reading = lab.run(&["mutate", "--format", "json"]).json()["readings"][0].take();
    assert!(reading["corpus"]["caught"].as_u64() > Some(0), "{reading:#}");
    let ran =
        lab.write(".githooks/pre-commit", GUARD.replace("exit 1", "exit 0")).run(&["diff", "HEAD", "--format", "json"]);
    assert_eq!((ran.code, &ran.json()["changes"][0]["weakens"]), (1, &json!(true)), "{}", ran.stdout);
}

#[test]
fn the_card_of_a_command_says_that_its_wiring_is_not_tested() {
    let lab = with_hook("pre-commit", GUARD, "");
    lab.write(
        "fixtures/gate/instrument.yaml",
        format!("command: .githooks/pre-commit\nfires: Not that\ngit: {{staged: [a.txt]}}\n{CONTROLS}"),
    );
    assert_holds(&lab.card()["notes"][0], "its wiring into git or CI is not tested");
}
