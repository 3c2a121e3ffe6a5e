//! Past sessions through today's hooks.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, GATE_COMMAND, Lab, Ran, bash, repository};
use crate::{assert_card, assert_holds, assert_ready, codes};

const PROMPT_MATCHER: &str = "#!/bin/sh\ncase $(cat) in *'\"prompt\":\"'*fix*) echo 'Delegate this.';; esac\n";

fn line(kind: &str, content: Value) -> Value {
    json!({"type": kind, "cwd": "/elsewhere", "timestamp": "2026-12-01T10:00:00Z", "message": {"content": content}})
}

fn call(tool: &str, input: Value) -> Value {
    line("assistant", json!([{"type": "tool_use", "id": "call", "name": tool, "input": input}]))
}

pub(crate) fn command(text: &str) -> Value {
    call("Bash", json!({"command": text}))
}

impl Lab {
    /// Where the client keeps this project's sessions.
    pub(crate) fn session(&self, name: &str, lines: impl IntoIterator<Item = Value>) -> &Self {
        let folder = self.project.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let text: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
        self.write(&format!("~/.claude/projects/{folder}/{name}.jsonl"), text)
    }
}

fn counts(reading: &Value) -> [u64; 3] {
    [&reading["examined"], &reading["corpus"]["fired"], &reading["corpus"]["runs"]].map(|count| count.as_u64().unwrap())
}

#[test]
fn events_are_counted_and_never_executed_and_identical_ones_run_once() {
    let lab = Lab::with_gate();
    let marker = format!("touch {}", lab.path("marker").display());
    let others = [call("Read", json!({"file_path": "/elsewhere/a"})), json!({"type": "new-kind", "message": 3})];
    lab.session("a", [&marker, "echo forbidden", "ls", "ls"].map(command).into_iter().chain(others));
    let reading = lab.session("b", ["ls", "echo forbidden"].map(command)).reading(&["replay"]);
    assert_card(&reading, "CLEAN", &[]);
    assert_eq!(counts(&reading), [6, 2, 3]);
    assert_eq!((&reading["corpus"]["skipped_lines"], &reading["firing"]["of"]), (&json!(1), &json!(6)));
    assert_eq!(reading["examples"][0], json!({"id": "a:2", "observed": "block", "input": "Bash echo forbidden"}));
    assert_holds(&reading["notes"][0], "today's files");
    assert!(!lab.path("marker").exists());
}

#[test]
fn a_matcher_that_is_perfect_on_53_cases_and_fires_on_93_percent_of_prompts_is_broken() {
    let lab = Lab::new();
    lab.hook("UserPromptSubmit", "", PROMPT_MATCHER)
        .write("fixtures/gate/instrument.yaml", "hook: gate.sh\neffect: advise");
    let events = |text: &str, number| json!({"events": (0..number).map(|n| json!({"prompt": format!("{text} {n}")})).collect::<Value>()});
    lab.case("must-fire/tasks", &events("fix bug", 30).to_string())
        .case("must-stay-quiet/talk", &events("hello", 23).to_string());
    let prompts = |firing| {
        (0..100).map(move |n| line("user", json!(format!("{} {n}", if n < firing { "a prefix" } else { "hi" }))))
    };
    let reading = lab.session("a", prompts(93)).reading(&["replay"]);
    assert_card(&reading, "BROKEN", &["fires-on-nearly-everything"]);
    assert_holds(&reading["findings"][0]["message"], "93 of 100, 93.0% (95% interval 86.1% to 97.1%)");

    lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\neffect: advise\nunconditional: true");
    assert_card(&lab.reading(&["replay"]), "CLEAN", &[]);
    lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\neffect: advise");
    assert_card(&lab.session("a", prompts(20)).reading(&["replay"]), "CLEAN", &[]);
    let reading = lab.session("a", prompts(0).take(35)).reading(&["replay"]);
    assert_card(&reading, "CANNOT_TELL", &["never-fired"]);
    assert_holds(&reading["findings"][0]["message"], "under 8.2%");
}

#[test]
fn a_hook_that_warns_once_a_session_is_not_blamed_for_a_replay_without_state() {
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/gate.sh", GATE.replace("echo", "[ -e /tmp/warned ] && exit; touch /tmp/warned; echo"));
    let reading = lab.session("a", (0..20).map(|n| command(&format!("forbidden {n}")))).reading(&["replay"]);
    assert_card(&reading, "CANNOT_TELL", &["fires-on-nearly-everything"]);
}

#[test]
fn a_hook_gets_the_transcript_as_it_stood_and_the_branch_and_folder_of_the_time() {
    let lab = Lab::new();
    let script = "#!/bin/sh\npath=$(sed 's/.*\"transcript_path\":\"//; s/\".*//')\ngrep -q 'make test' \"$path\" && exit\n\
                  [ \"$(git branch --show-current) ${PWD##*/}\" = 'topic src' ] && exit\necho Test. >&2; exit 2\n";
    lab.hook("Stop", "", script).write("fixtures/gate/instrument.yaml", "hook: gate.sh");
    lab.case("must-fire/untested", "why: x").case("must-stay-quiet/tested", "transcript: [{user: make test}]");
    let turn = || [line("user", json!("Go.")), line("assistant", json!([{"type": "text", "text": "Done."}]))];
    lab.session(
        "a",
        [
            &turn()[..],
            &turn()[..1],
            &[command("make test"), line("user", json!([{"type": "tool_result", "tool_use_id": "call"}]))],
            &turn()[1..],
        ]
        .concat(),
    );
    let mut moved = turn();
    (moved[1]["cwd"], moved[1]["gitBranch"]) = (json!("/elsewhere/src"), json!("topic"));
    assert_eq!(counts(&lab.session("b", moved).reading(&["replay"])), [3, 1, 3]);
    assert_eq!(lab.run(&["replay", "--save", "a:2", "--save", "a:6", "--save", "b:2"]).code, 0);
    let card = lab.card();
    assert_ready(&card);
    assert_eq!(card["controls"].as_array().unwrap().len(), 5);
}

#[test]
fn failures_are_reported_now_and_as_the_client_recorded_them() {
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/gate.sh", GATE.replace("in ", "in *odd*) exit 1;; *slow*) sleep 9;; "));
    lab.settings(
        &json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": GATE_COMMAND, "timeout": 1}]}]}}),
    );
    let record = |kind: &str, command: &str, took: u64| json!({"type": "attachment", "attachment": {"type": kind, "hookEvent": "PreToolUse", "command": command, "durationMs": took, "timedOut": true}});
    let past = [
        record("hook_cancelled", GATE_COMMAND, 900),
        record("hook_success", GATE_COMMAND, 7),
        record("hook_non_blocking_error", "other.sh", 1),
    ];
    let reading = lab
        .session("a", ["odd", "odd", "slow", "forbidden", "ls"].map(command).into_iter().chain(past))
        .reading(&["replay"]);
    assert_card(&reading, "BROKEN", &["crashed", "timed-out", "failed-in-the-past"]);
    let seen = ["errors", "timeouts", "recorded_errors", "recorded_timeouts"]
        .map(|name| reading["corpus"][name].as_u64().unwrap());
    assert_eq!(seen, [2, 1, 0, 1]);
    assert_eq!(reading["recorded_latency"], json!({"runs": 2, "p50": 7, "p95": 900, "p99": 900, "max": 900}));
    assert!(reading["latency"]["max"].as_u64().unwrap() >= 1_000);
}

#[test]
fn nothing_is_clean_without_events_or_without_the_proof() {
    let lab = Lab::with_gate();
    let assert_doubt = |arguments: &[&str], code| assert_card(&lab.reading(arguments), "CANNOT_TELL", &[code]);
    assert_doubt(&["replay"], "no-transcripts");
    lab.session("a", [json!({"role": "user", "text": "another tool's format"})]);
    assert_doubt(&["replay"], "no-events");
    lab.session("a", [line("user", json!("Hello."))]);
    assert_doubt(&["replay"], "examined-nothing");
    lab.session("a", ["forbidden", "ls", "pwd"].map(command));
    assert_card(&lab.reading(&["replay", "--since", "2026-11-30"]), "CLEAN", &[]);
    assert_doubt(&["replay", "--since", "2026-12-02"], "no-events");
    assert_card(&lab.session("b", [json!({"type": "summary"})]).reading(&["replay"]), "CLEAN", &[]);
    for foreign in [json!({"type": "response_item"}), line("user", json!([{"type": "input_text"}]))] {
        lab.session("b", [foreign]);
        assert_doubt(&["replay"], "no-events");
    }
    lab.session("b", [json!("no object")]);
    assert_doubt(&["replay"], "unreadable");

    let ran = lab.remove("fixtures/gate/must-stay-quiet").run(&["replay", "--format", "json"]);
    assert_eq!((ran.code, &ran.json()["readings"]), (3, &json!([])));
    let ran = Ran::of(Lab::with_gate().mustfire(&["replay"]).env("MUSTFIRE_CONFINEMENT", "none"));
    assert!(ran.code == 2 && ran.stderr.contains("--unconfined"), "{}", ran.stderr);
}

#[test]
fn a_sample_says_so_and_labels_give_precision_and_recall() {
    let lab = Lab::with_gate();
    lab.session("a", (1..=40).map(|n| command(&format!("{} {n}", if n <= 4 { "forbidden" } else { "ls" }))));
    let reading = lab.reading(&["replay", "--sample", "10", "--write-labels", "sheet.yaml"]);
    assert_eq!((&reading["examined"], &reading["corpus"]["routed"]), (&json!(10), &json!(40)));
    assert_holds(&reading["notes"][0], "not a census");
    assert_eq!(std::fs::read_to_string(lab.path("sheet.yaml")).unwrap().matches("\"a:").count(), 10);
    assert_eq!(lab.run(&["replay", "--write-labels", "sheet.yaml"]).code, 64);
    assert_eq!(
        lab.reading(&["replay", "--labels", "sheet.yaml"])["recall"],
        json!({"undefined": "no replayed event has a label"})
    );

    let labelled = |labels: &str| {
        lab.write("labels.yaml", format!("gate: {{{labels}}}")).reading(&["replay", "--labels", "labels.yaml"])
    };
    let reading = labelled("a:1: true, a:2: false, a:3: true, a:5: true, a:6: true, a:7: false, z:1: true");
    let share = |name: &str| (reading[name]["count"].as_u64(), reading[name]["of"].as_u64());
    assert_eq!([share("precision"), share("recall")], [(Some(2), Some(3)), (Some(2), Some(4))]);
    assert_eq!(codes(&reading), ["false-alarm", "missed-violation", "missed-violation", "label-unused"]);
    assert!(reading["notes"].to_string().contains("biased"));
    assert_eq!(labelled("a:7: true")["precision"], json!({"undefined": "it fired on no labelled event"}));
}

#[test]
fn credentials_reach_no_report_and_no_saved_control() {
    let lab = Lab::with_gate();
    lab.hook("PreToolUse", "", &GATE.replace("echo", "cat .claude/nothing 2>&-; echo"))
        .case("must-fire/bad", &bash("forbidden"));
    let token = format!("ghp_{}", "a1".repeat(18));
    let padded = |at: usize| command(&format!("forbidden {} {token} {}", "x".repeat(at), "y".repeat(300)));
    let structured = call("mcp__vault__put", json!({"note": "forbidden", "apiKey": "plain words"}));
    lab.session("a", (20..90).step_by(10).map(padded).chain([structured.clone()])).session("0", [structured]);
    let mut written =
        lab.run(&["replay"]).stdout + &lab.run(&["replay", "--format", "json", "--write-labels", "sheet.yaml"]).stdout;
    assert_eq!(lab.run(&["replay", "--save", "a:1", "--save", "a:8"]).code, 0);
    written +=
        &Ran::of(lab.command("sh").args(["-c", "cat sheet.yaml fixtures/gate/must-fire/*/case.yaml; ls -R"])).stdout;
    assert!(
        written.contains("apiKey: ")
            && written.contains(" ghp_")
            && !written.contains("a1a1")
            && !written.contains("plain words"),
        "{written}"
    );
    assert_eq!(lab.card()["verdict"], "SHIPPING_READY");
}

#[test]
fn a_session_of_the_real_client_replays_with_its_subagent() {
    let lab = Lab::with_gate();
    lab.write(
        ".claude/hooks/gate.sh",
        GATE.replace("*forbidden*", "*forbidden*|*refuse-me*|*'\"agent_type\":\"Explore\"'*"),
    );
    let folder = repository().join("tests/data/sessions/tools/transcripts");
    let main =
        std::fs::read_dir(&folder).unwrap().flatten().map(|entry| entry.path()).find(|path| path.is_file()).unwrap();
    for place in [folder, main] {
        assert_eq!(counts(&lab.reading(&["replay", "--transcripts", place.to_str().unwrap()])), [6, 2, 6]);
    }
}

#[test]
fn a_past_edit_of_the_hook_itself_is_not_executed() {
    let lab = Lab::with_gate();
    lab.hook("PreToolUse", "", &GATE.replace("case", ". .claude/hooks/lib.sh\ncase"))
        .write(".claude/hooks/lib.sh", "true\n");
    let edit = |name| {
        call(
            "Edit",
            json!({"file_path": format!("/elsewhere/.claude/hooks/{name}"), "old_string": "exit 2", "new_string": "x"}),
        )
    };
    let mut appended = edit("gate.sh");
    appended["message"]["content"][0]["input"]["old_string"] = "echo Ran. >&2; exit 2".into();
    lab.session("a", [edit("lib.sh"), appended, command("forbidden")]);
    for level in ["namespaces", "landlock"] {
        let report = Ran::of(lab.mustfire(&["replay", "--format", "json"]).env("MUSTFIRE_CONFINEMENT", level)).json();
        assert_eq!(counts(&report["readings"][0]), [3, 1, 3], "{level}");
    }
}
