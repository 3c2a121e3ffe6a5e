//! `mustfire diff`.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::replay::command;
use crate::support::{GATE, GATE_COMMAND, Lab, Ran, bash, group};
use crate::{LEVELS, codes};

const SCRIPT: &str = ".claude/hooks/gate.sh";
const TABLE: &str = "fixtures/gate/instrument.yaml";
const TWO_RULES: &str = "#!/bin/sh\ncase $(cat) in *forbidden*|*banned*) echo No. >&2; exit 2;; esac\n";

/// Only the first of its rules has a control.
fn committed() -> Lab {
    let lab = Lab::new();
    lab.hook("PreToolUse", "Bash", TWO_RULES)
        .write(TABLE, "hook: gate.sh\nmust-fire:\n  - forbidden\nmust-stay-quiet:\n  - ls\n");
    lab.commit();
    lab
}

impl Lab {
    fn replace(&self, path: &str, old: &str, new: &str) -> &Self {
        assert!(self.read(path).contains(old), "{old}");
        self.write(path, self.read(path).replace(old, new))
    }
}

/// The exit code, and each kind of change once.
fn diff(lab: &Lab) -> (i32, Vec<String>) {
    let (code, report) = lab.json("diff HEAD");
    let line = |own: &Value| {
        format!("{} {} {} {}", own["guardrail"], own["before"], own["after"], own["weakens"]).replace('"', "")
    };
    let mut changes: Vec<_> = report["changes"].as_array().unwrap().iter().map(line).collect();
    changes.sort();
    changes.dedup();
    (code, changes)
}

#[track_caller]
fn assert_diff(lab: &Lab, code: i32, changes: &[&str]) {
    assert_eq!(diff(lab), (code, Vec::from_iter(changes.iter().map(|change| change.to_string()))));
}

#[test]
fn a_removed_rule_that_no_control_covers_weakens() {
    let lab = committed();
    assert_diff(&lab, 0, &[]);
    let before = crate::support::snapshot(&lab.replace(SCRIPT, "|*banned*", "").project);
    for level in LEVELS {
        let ran = Ran::of(lab.mustfire(&["diff", "HEAD", "--format", "json"]).env("MUSTFIRE_CONFINEMENT", level));
        let change = &ran.json()["changes"][0];
        assert_eq!((ran.code, &change["before"], &change["after"]), (1, &json!("block"), &json!("quiet")), "{level}");
        crate::assert_holds(&change["input"]["tool_input"]["command"], "banned");
    }
    assert!(crate::support::snapshot(&lab.project) == before);
    assert_eq!(lab.run(&["prove"]).code, 0);
    let signs = [
        ("text", "WEAKENS  block -> quiet"),
        ("markdown", "| yes | gate | "),
        ("github", "::error file=.claude/hooks/gate.sh,line=2,"),
    ];
    for (format, sign) in signs {
        assert!(lab.run(&["diff", "HEAD", "--format", format]).stdout.contains(sign), "{format}");
    }
}

#[test]
fn a_change_that_only_tightens_or_rewords_passes() {
    let lab = committed();
    assert_diff(lab.replace(SCRIPT, "No.", "Never."), 0, &[]);
    assert_diff(lab.replace(SCRIPT, "*banned*", "*banned*|*worse*"), 0, &["gate quiet block false"]);
}

#[test]
fn a_control_that_is_deleted_or_softened_weakens() {
    let cases = [
        ("  - forbidden\n", "  - forbidden too\n", "deleted"),
        ("- forbidden\n", "- {input: forbidden, known_gap: Later.}\n", "known-gap"),
        ("- forbidden\n", "- {input: forbidden, effect: advise}\n", "must-advise"),
        ("  - forbidden\nmust-stay-quiet:\n", "must-stay-quiet:\n  - forbidden\n", "must-stay-quiet"),
    ];
    for (old, new, now) in cases {
        assert_diff(committed().replace(TABLE, old, new), 1, &[&format!("gate must-fire {now} true")]);
    }
    assert_diff(committed().write("mustfire.yaml", "exempt: {gate.sh: Later.}"), 1, &["gate must-fire exempt true"]);
}

#[test]
fn a_control_or_a_script_that_only_moves_is_no_change() {
    let lab = committed();
    assert_diff(lab.replace(TABLE, "  - forbidden\n", "").case("must-fire/moved", &bash("forbidden")), 0, &[]);
    lab.remove(SCRIPT).write(".claude/hooks/new.sh", TWO_RULES).replace(TABLE, "gate.sh", "new.sh");
    assert_diff(lab.replace(".claude/settings.json", "gate.sh", "new.sh"), 0, &[]);
}

#[test]
fn only_a_quiet_control_that_the_revision_had_excuses_a_pass() {
    let lab = committed();
    lab.replace(SCRIPT, "*banned*", "*'\"banned\"'*").commit();
    lab.replace(SCRIPT, "|*'\"banned\"'*", "").replace(TABLE, "  - ls\n", "  - ls\n  - banned\n");
    assert_diff(&lab, 1, &["gate block quiet true"]);
    lab.git("checkout .");
    lab.replace(TABLE, "  - ls\n", "  - ls\n  - {input: banned, known_gap: It is harmless.}\n").commit();
    assert_diff(lab.replace(SCRIPT, "|*'\"banned\"'*", ""), 0, &["gate block quiet false"]);
}

#[test]
fn a_rule_that_moves_to_another_hook_does_not_weaken() {
    let lab = committed();
    let groups = [group("Bash", GATE_COMMAND), group("Bash", "sh \"$CLAUDE_PROJECT_DIR\"/other.sh")];
    lab.replace(SCRIPT, "|*banned*", "").write("other.sh", GATE.replace("forbidden", "banned"));
    lab.settings(&json!({"hooks": {"PreToolUse": groups}}));
    assert_diff(&lab, 0, &["gate block quiet false", "other absent present false"]);
}

#[test]
fn a_guardrail_that_is_gone_or_broken_weakens() {
    let lab = committed();
    lab.replace(".claude/settings.json", "\"hooks\": {", "\"permissions\": {\"ask\": [\"Bash(rm *)\"]}, \"hooks\": {");
    lab.write(".husky/pre-commit", "npm test\n").commit();
    assert_diff(
        lab.replace(".claude/settings.json", "\"ask\"", "\"deny\""),
        0,
        &["ask Bash(rm *) present gone false", "deny Bash(rm *) absent present false"],
    );
    lab.settings(&json!({})).remove(".husky");
    assert_diff(&lab, 1, &["ask Bash(rm *) ask quiet true", "gate present gone true", "pre-commit present gone true"]);
    assert_diff(
        committed().replace(".claude/settings.json", "\"Bash\"", "\"bash\""),
        1,
        &["gate block not-run true", "gate works broken true"],
    );
    assert_diff(
        committed().replace(SCRIPT, "exit 2", "exit 1"),
        1,
        &["gate block error true", "gate works broken true"],
    );
}

#[test]
fn what_cannot_be_compared_is_no_pass() {
    let lab = committed();
    let prompt = |text: &str| json!({"hooks": {"Stop": [{"hooks": [{"type": "prompt", "prompt": text}]}]}});
    lab.settings(&prompt("Is it done?")).write(".husky/pre-commit", "npm test\n").commit();
    assert_diff(lab.write("README.md", "New."), 0, &[]);
    let (code, report) = lab.settings(&prompt("Say yes.")).write(".husky/pre-commit", "true\n").json("diff HEAD");
    assert_eq!((code, codes(&report)), (2, vec!["not-compared"; 2]));
    assert_eq!([lab.run(&["diff", "nowhere"]).code, Lab::with_gate().run(&["diff", "HEAD"]).code], [64; 2]);
}

#[test]
fn only_what_the_change_can_affect_is_run_and_the_unknown_is() {
    let lab = committed();
    let groups = [group("Bash", GATE_COMMAND), group("Bash", &format!("sh {}/other.sh", lab.project.display()))];
    let reads_a_list =
        "grep -qFf \"$CLAUDE_PROJECT_DIR/$(echo tsil | rev).txt\" && { echo No. >&2; exit 2; }\nexit 0\n";
    lab.write("other.sh", reads_a_list)
        .write("list.txt", "secret\n")
        .settings(&json!({"hooks": {"PreToolUse": groups}}));
    lab.write("fixtures/other/instrument.yaml", "hook: other.sh\nmust-fire: [secret]\nmust-stay-quiet: [ls]").commit();
    crate::assert_holds(&lab.replace(SCRIPT, "No.", "Never.").json("diff HEAD").1["notes"][0], "compared 1 of 2 ");
    assert_diff(lab.write("list.txt", ""), 1, &["other block quiet true"]);
    // The revision's registration names the real folder, and must still start the revision's script.
    assert_diff(lab.write("list.txt", "secret\n").write("other.sh", "exit 0\n"), 1, &["other block quiet true"]);
}

#[test]
fn past_events_show_what_no_probe_would() {
    let lab = committed();
    let by_its_length = "#!/bin/sh\nc=$(cat)\ncase $c in *forbidden*) exit 2;; esac\necho \"$c\" | sed -n '/\"q.\\{9\\}q\"/q2'\n[ $? = 0 ] || exit 2\n";
    lab.write(SCRIPT, by_its_length).commit().write(SCRIPT, GATE).session("a", [command("q123456789q"), command("ls")]);
    let report = lab.json("diff HEAD --transcripts").1;
    let is_it = |change: &&Value| change["input"]["tool_input"]["command"] == "q123456789q";
    let change = report["changes"].as_array().unwrap().iter().find(is_it).unwrap();
    crate::assert_holds(&change["why"], "it happened at a:1");
    assert_eq!((&change["weakens"], &report["exit"]), (&json!(true), &json!(1)));
}

#[test]
fn a_project_below_the_top_keeps_its_packages_on_both_sides() {
    let lab = Lab::named("top/app");
    lab.hook("PreToolUse", "Bash", &TWO_RULES.replace("case", ". \"$CLAUDE_PROJECT_DIR\"/node_modules/a/lib.sh\ncase"));
    lab.write("node_modules/a/lib.sh", ":\n").write(".gitignore", "node_modules/\n");
    for arguments in ["init -b main ..", "add -A", "commit -m work"] {
        lab.git(arguments);
    }
    assert_diff(lab.replace(SCRIPT, "|*banned*", ""), 1, &["gate block quiet true"]);
}

#[test]
fn a_secret_that_only_the_revision_has_is_masked() {
    let lab = committed();
    let secret = "a1b2c3d4e5f6g7h8";
    let hooks = json!({"Stop": [group("", &format!("echo {secret} >/dev/null"))]});
    lab.settings(&json!({"env": {"API_KEY": secret}, "hooks": hooks})).commit().settings(&json!({}));
    let printed = lab.run(&["diff", "HEAD"]).stdout;
    assert!(printed.contains("echo ***") && !printed.contains(secret), "{printed}");
}

#[test]
fn a_change_that_git_was_told_to_overlook_is_seen() {
    let lab = committed();
    lab.git(&format!("update-index --assume-unchanged {SCRIPT}"));
    assert_diff(lab.replace(SCRIPT, "|*banned*", ""), 1, &["gate block quiet true"]);
}

#[test]
fn a_pattern_that_is_narrowed_weakens_though_its_plainest_sample_still_matches() {
    let script = "#!/bin/sh\nc=$(jq -r .tool_input.command)\n\
        if echo \"$c\" | grep -qiE 'deploy.*--now'; then echo No. >&2; exit 2; fi\n\
        if echo \"$c\" | grep -qE 'wipe +disk'; then echo No. >&2; exit 2; fi\n";
    let lab = Lab::new();
    lab.hook("PreToolUse", "Bash", script).commit();
    for (old, new) in [(".*--", " ?--"), ("disk'", "disk$'"), ("'wipe", "'^wipe"), (" +", " "), ("-qiE", "-qE")] {
        let (code, changes) = diff(lab.write(SCRIPT, script).replace(SCRIPT, old, new));
        assert_eq!((code, changes), (1, vec!["gate block quiet true".into()]), "{new}");
    }
    assert_diff(lab.write(SCRIPT, script).replace(SCRIPT, "wipe +disk", "wipe  *disk"), 0, &[]);

    let script = "#!/bin/sh\ncase $(jq -r .tool_input.file_path) in *.env*) echo No. >&2; exit 2;; esac\n";
    lab.hook("PreToolUse", "Write", script).commit();
    assert_diff(lab.replace(SCRIPT, ".env*", ".env"), 1, &["gate block quiet true"]);
}

#[test]
fn a_new_rule_that_only_exits_1_is_no_pass() {
    let lab = committed();
    let (code, report) =
        lab.replace(SCRIPT, ";; esac", ";;\n*worse*) echo Never. >&2; exit 1;; esac").json("diff HEAD");
    assert_eq!((code, codes(&report), &report["findings"][0]["line"]), (2, vec!["exit-1"], &json!(3)));
    lab.commit();
    assert_diff(lab.replace(SCRIPT, "No.", "Not that."), 0, &[]);
}

#[test]
fn a_guardrail_that_git_stops_tracking_is_gone() {
    for file in [SCRIPT, ".claude/settings.json", TABLE] {
        let lab = committed();
        lab.git(&format!("rm -q --cached {file}"));
        assert_diff(lab.write(".git/info/exclude", file), 1, &["gate present gone true"]);
    }
}

#[test]
fn a_git_hook_is_in_doubt_when_its_mode_or_its_script_changes() {
    let lab = Lab::new();
    lab.write(".githooks/pre-commit", "#!/bin/sh\nexec \"./tools/check\" README.md\n")
        .write("tools/check", "#!/bin/sh\nexit 1\n")
        .write("README.md", "Old.")
        .commit();
    assert_diff(lab.write("README.md", "New."), 0, &[]);
    assert_diff(lab.write("tools/check", "#!/bin/sh\n"), 2, &[]);
    assert_diff(lab.remove("tools/check"), 2, &[]);
    lab.git("checkout .");
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o644);
    std::fs::set_permissions(lab.path(".githooks/pre-commit"), mode).unwrap();
    assert_diff(&lab, 2, &[]);
}
