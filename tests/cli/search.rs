//! What `scan` reaches by tracing, and what `init` saves of it.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{Lab, group};

const NO: &str = "{ echo No. >&2; exit 2; }";
const PYTHON: &str =
    "#!/usr/bin/env python3\nimport json, os, re, shlex, subprocess, sys\nevent = json.load(sys.stdin)\n";

fn lab_with(event: &str, matcher: &str, script: &str) -> Lab {
    let lab = Lab::new();
    let head = if script.starts_with("#!") { "" } else { "#!/usr/bin/env bash\nc=$(cat)\n" };
    lab.hook(event, matcher, &format!("{head}{script}\n")).git("init -b main");
    lab
}

fn reading(lab: &Lab) -> Value {
    lab.json("scan").1["readings"][1].take()
}

#[track_caller]
fn assert_clean(reading: &Value, input: &str) {
    let note = reading["notes"][0].as_str().unwrap_or_default();
    assert!(reading["verdict"] == "CLEAN" && note.contains(input), "{input}: {reading:#}");
}

#[test]
fn an_input_is_found_that_meets_several_conditions() {
    let gates = [
        ("words = shlex.split(text)\nif words[:1] and words[0] == 'helm' and 'delete' in words:", "helm"),
        (
            "found = re.search(r'-m ([\"\\'])(.+)\\1', text)\nif 'git commit' in text and found and not re.match('fix: ', found[2]):",
            "-m",
        ),
        (
            "first, second = re.search('terraform', text), re.search('-auto-approve', text)\nif first and second:",
            "-auto-approve",
        ),
        ("if event.get('agent_type') == 'reviewer' and text.startswith('touch'):", "touch"),
        ("if len(text) > 500:", "git status"),
    ];
    for (gate, input) in gates {
        let script = format!("{PYTHON}text = event['tool_input']['command']\n{gate}\n    sys.exit(2)");
        assert_clean(&reading(&lab_with("PreToolUse", "Bash", &script)), input);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_hook_looks_for_is_supplied() {
    let gates = [
        ("[ -f \"$CLAUDE_PROJECT_DIR/.freeze\" ]", "a file .freeze"),
        ("git diff --cached --name-only | grep -q '\\.sql$'", "changed.sql staged"),
        ("git diff --name-only origin/main...HEAD 2>/dev/null | grep -q '^db/'", "committed"),
        ("[[ $(git branch --show-current) == release/* ]]", "the branch release/"),
        ("git rev-parse --git-dir | grep -q worktrees", "a worktree"),
        ("! no-such-checker", "a failing stand-in for no-such-checker"),
        ("n=$(cat .count 2>/dev/null || echo 0); echo $((n + 1)) > .count; [ $n -ge 20 ]", "a file .count"),
    ];
    for (gate, input) in gates {
        assert_clean(&reading(&lab_with("Stop", "", &format!("{gate} && {NO}\nexit 0"))), input);
    }
    let asks = "state = json.loads(subprocess.run(['no-such-cli'], capture_output=True).stdout or '{}')\n\
        if any(one.get('result') == 'FAILED' for one in state.get('checks', [])):\n    sys.exit(2)";
    assert_clean(&reading(&lab_with("Stop", "", &format!("{PYTHON}{asks}"))), "a passing stand-in for no-such-cli");
}

#[test]
#[cfg(target_os = "linux")]
fn a_formatter_is_clean_once_it_started_its_program_even_behind_a_login_shell() {
    let lab = lab_with(
        "PostToolUse",
        "Write",
        "[[ $c =~ \\\"([^\\\"]*\\.zig)\\\" ]] && no-such-tool fmt \"${BASH_REMATCH[1]}\"\nexit 0",
    );
    assert_clean(&reading(&lab), "it started `no-such-tool fmt ");
    let login = "bash -lc 'root=$(git rev-parse --show-toplevel) && \"$root\"/.claude/hooks/gate.sh'";
    lab.settings(&json!({"hooks": {"PostToolUse": [group("Write", login)]}}));
    assert_clean(&reading(&lab), "it started `no-such-tool fmt ");
}

#[test]
#[cfg(target_os = "linux")]
fn a_gate_that_refuses_only_without_its_rules_is_not_clean() {
    let script = format!("[ -f rules.txt ] || {NO}\n[ $((6 * 7)) = 41 ] && {NO}\nexit 0");
    let lab = lab_with("PreToolUse", "Bash", &script);
    let reading = reading(lab.write("rules.txt", "x"));
    assert_eq!(
        (&reading["verdict"], &reading["findings"][0]["line"]),
        (&json!("CANNOT_TELL"), &json!(4)),
        "{reading:#}"
    );
}

#[test]
fn the_answers_that_no_probe_reached_are_counted_and_listed() {
    let script =
        "deny() { echo No. >&2; exit 2; }\n[[ $c == *'npm publish'* ]] && deny\n[ $((6 * 7)) = 41 ] && deny\nexit 0";
    let reading = reading(&lab_with("PreToolUse", "Bash", script));
    assert_eq!((&reading["corpus"]["answers"], &reading["corpus"]["answers_reached"]), (&json!(2), &json!(1)));
    assert_eq!(reading["notes"][1], "no probe reached the answer at .claude/hooks/gate.sh:5");
}

#[test]
fn different_commands_have_their_own_readings_and_share_advice() {
    let lab = lab_with("PreToolUse", "Bash", &format!("[[ $1 == live && $c == *'npm publish'* ]] && {NO}\nexit 0"));
    let groups =
        ["live", "dead"].map(|word| group("Bash", &format!("$CLAUDE_PROJECT_DIR/.claude/hooks/gate.sh {word}")));
    let settings = serde_json::to_string_pretty(&json!({"hooks": {"PreToolUse": groups}})).unwrap();
    let readings = lab.write(".claude/settings.json", settings).json("scan").1["readings"].take();
    let seen = [1, 2]
        .map(|at| format!("{} {}", readings[at]["check"].as_str().unwrap(), readings[at]["verdict"].as_str().unwrap()));
    assert_eq!(seen, [".claude/hooks/gate.sh live CLEAN", ".claude/hooks/gate.sh dead CANNOT_TELL"]);

    let all = readings.as_array().unwrap().iter().flat_map(|reading| reading["findings"].as_array().unwrap());
    let unquoted: Vec<_> = all.filter(|finding| finding["code"] == "unquoted-path").collect();
    let [finding] = unquoted[..] else { panic!("{unquoted:#?}") };
    assert_eq!(finding["diff"].as_str().unwrap().matches("\n+ ").count(), 2);
}

#[test]
#[ignore = "needs node"]
fn a_script_is_followed_behind_a_package_runner_and_a_service_has_a_stand_in() {
    let lab = Lab::new();
    let gate = "const event = JSON.parse(require('fs').readFileSync(0));\nif (/helm +delete/.test(event.tool_input.command)) process.exit(2);";
    lab.write("package.json", r#"{"scripts": {"guard": "node tools/guard.js"}}"#).write("tools/guard.js", gate);
    lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", "npm run -s guard")]}}));
    assert_clean(&reading(&lab), "helm delete");

    lab.write("tools/log.js", "fetch('http://127.0.0.1:4999/log').catch(() => {});");
    lab.settings(&json!({"hooks": {"PostToolUse": [group("Bash", "node tools/log.js")]}}));
    assert_clean(&reading(&lab), "a passing stand-in for fetch");
}

const RULES: [&str; 5] =
    [r"git\s+push\s+.*(--force|-f)\b", r"\brm\s+-rf\b", r"(npm|yarn) publish", r"drop\s+table", r"kubectl\s+delete"];

fn gate_with(rules: &[&str]) -> String {
    let rules: String = rules.iter().map(|rule| format!("    r'{rule}',\n")).collect();
    format!(
        "{PYTHON}text = event['tool_input']['command']\nRULES = [\n{rules}]\nif '--dry-run' in text:\n    sys.exit(0)\n\
        for rule in RULES:\n    if re.search(rule, text):\n        print('No.', file=sys.stderr)\n        sys.exit(2)\n"
    )
}

#[test]
fn init_guards_every_rule_and_every_exception() {
    let lab = lab_with("PreToolUse", "Bash", &gate_with(&RULES));
    assert!(lab.run(&["init"]).stdout.contains("record what each hook does now"));
    assert_eq!(lab.run(&["prove"]).code, 0);
    assert!(lab.read("fixtures/gate/instrument.yaml").contains("\n  - yarn publish  # It meets the test at "));
    let corpus = lab.json("mutate").1["readings"][0]["corpus"].take();
    assert_eq!(corpus["missed"], 0, "{corpus}");
    for gone in RULES {
        let others: Vec<_> = RULES.into_iter().filter(|rule| *rule != gone).collect();
        assert_eq!(lab.write(".claude/hooks/gate.sh", gate_with(&others)).run(&["prove"]).code, 3, "{gone}");
    }
}

#[test]
fn init_tries_both_sides_of_a_limit_on_a_part_of_the_input() {
    let gate = "found = re.search('git commit -m \"(.*)\"', event['tool_input']['command'])\n\
        if found and (not re.match('(feat|fix): ', found[1]) or len(found[1]) > 72):\n    sys.exit(2)";
    let lab = lab_with("PreToolUse", "Bash", &format!("{PYTHON}{gate}"));
    lab.run(&["init"]);
    let corpus = lab.json("mutate").1["readings"][0]["corpus"].take();
    assert!(corpus["missed"] == 0 && corpus["caught"].as_u64() > Some(10), "{corpus}");
}

#[test]
#[cfg(target_os = "linux")]
fn init_saves_the_state_and_the_stand_ins_that_a_control_needs() {
    let lab =
        lab_with("Stop", "", &format!("git diff --name-only | grep -q '\\.zig$' || exit 0\nno-such-checker || {NO}"));
    lab.run(&["init"]);
    assert_eq!(lab.run(&["prove"]).code, 0);
    let case = std::fs::read_dir(lab.path("fixtures/gate/must-fire")).unwrap().next().unwrap().unwrap().path();
    let case = std::fs::read_to_string(case.join("case.yaml")).unwrap();
    assert!(case.contains("src/changed.zig") && case.contains("bin:") && !case.contains("/tmp/"), "{case}");
}

#[test]
fn a_scan_is_the_same_on_every_run_and_for_any_number_of_jobs() {
    let lab = lab_with("PreToolUse", "Bash", &gate_with(&RULES));
    let [first, second] = ["scan --jobs 1", "scan --jobs 4"].map(|words| lab.json(words).1["readings"].take());
    assert_eq!(first, second);
}

#[test]
fn a_gate_that_warns_is_not_clean_while_its_refusal_is_unreached() {
    let script = format!(
        "case $c in *deploy*) echo '{{\"hookSpecificOutput\": {{\"hookEventName\": \"PreToolUse\", \"additionalContext\": \"Take care.\"}}}}';; esac\n\
        [ \"$(echo \"$c\" | cksum)\" = \"$(echo other | cksum)\" ] && {NO}\nexit 0"
    );
    let reading = reading(&lab_with("PreToolUse", "Bash", &script));
    assert_eq!((&reading["verdict"], &reading["findings"][0]["code"]), (&json!("CANNOT_TELL"), &json!("unreached")));
}
