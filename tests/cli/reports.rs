//! What a failure says, and what it must not.

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::support::{GATE_COMMAND, Lab, Ran, bash, group};

#[test]
fn a_failure_reads_like_a_compiler_error() {
    let lab = Lab::with_gate();
    let ran = lab
        .write(".claude/hooks/gate.sh", "#!/bin/sh\ngrep -q forbidden || exit 0\necho No. >&2\nexit 1\n")
        .run(&["prove"]);
    let expected = r#"broken     gate  claude hook  .claude/settings.json:9  1 of 2 controls failed: it failed (exit 1): exit 1 does not refuse: the action goes ahead
1 guardrail: 1 broken, 0 unchecked, 0 works, 0 proven

gate: NEEDS_FIX
  FAIL  must-fire::bad: expected block, observed error

error[crashed]: it failed (exit 1): exit 1 does not refuse: the action goes ahead
 --> .claude/hooks/gate.sh:4:1
  |
4 | exit 1
  | ^^^^^^ it chose that code here
  |
  = control: must-fire::bad
  = expected: block
  = observed: error (exit 1)
  = input: {"tool_name":"Bash","tool_input":{"command":"echo forbidden"},"hook_event_name":"PreToolUse"}
  = stderr: No.
  = reproduce: mustfire prove gate::must-fire::bad
  = cause: exit-1 (`mustfire explain exit-1`)
  = fix: Exit 2, with the reason on stderr.
  = diff: --- a/.claude/hooks/gate.sh
          +++ b/.claude/hooks/gate.sh
          @@ -3,2 +3,2 @@
           echo No. >&2
          -exit 1
          +exit 2


1 instrument and 2 controls, 1 NEEDS_FIX
"#;
    let lines = ran.stdout.split_inclusive('\n').filter(|line| !line.starts_with("environment: "));
    assert_eq!(lines.collect::<String>(), expected);
}

#[test]
fn the_reproduce_command_reproduces_whatever_the_names_hold() {
    let lab = Lab::named("it's a $(project)");
    lab.hook("PreToolUse", "Bash", "#!/bin/sh\n")
        .write("fixtures/gate/instrument.yaml", "hook: gate.sh")
        .case("must-fire/a `b` c", &bash("ls"));
    let report = Ran::of(lab.mustfire(&["prove", "--format", "json", "-C"]).arg(&lab.project).current_dir("/")).json();
    lab.write("~/bin/mustfire", format!("#!/bin/sh\nexec '{}' \"$@\"\n", crate::BINARY));
    let again = Ran::of(
        lab.command("sh")
            .arg("-c")
            .arg(report["cards"][0]["findings"][0]["reproduce"].as_str().unwrap())
            .current_dir("/"),
    );
    assert!(again.code == 3 && again.stdout.contains("FAIL  must-fire::a `b` c"), "{}{}", again.stdout, again.stderr);
}

#[test]
fn settings_values_and_credentials_are_masked_and_escapes_are_inert() {
    let lab = Lab::with_gate();
    let token = format!("ghp_{}", "a1".repeat(18));
    lab.write(
        ".claude/hooks/gate.sh",
        format!("#!/bin/sh\necho \"$VAULT {token}\"; cat .claude/*local*; printf '\\033[2J'; exit 1\n"),
    );
    let settings = json!({"env": {"VAULT": "open \"sesame\""}, "hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)]}});
    lab.write(".claude/settings.json", settings.to_string())
        .write(".claude/settings.local.json", r#"{"env": {"B": "hunter2"}}"#);
    for format in ["text", "json"] {
        let printed = lab.run(&["prove", "--format", format]).stdout;
        assert!(printed.contains("*** ***") && printed.contains("[2J"), "{printed}");
        assert!(!["sesame", "hunter2", &token, "\u{1b}"].iter().any(|secret| printed.contains(secret)), "{printed}");
    }
}

#[test]
fn a_shortened_list_says_so() {
    let printed = Lab::with_gate().run(&["prove", "--verbose", "--max-report", "1"]).stdout;
    assert!(printed.contains("showing 1 of 2 controls"), "{printed}");
}

#[test]
fn wrong_usage_exits_64() {
    for arguments in [&["prov"][..], &["prove", "--jobs", "0"], &["prove", "-C", "nowhere"], &[]] {
        assert_eq!(Lab::with_gate().run(arguments).code, 64, "{arguments:?}");
    }
}

#[test]
fn one_run_writes_several_forms_and_a_card_says_what_was_not_measured() {
    let lab = Lab::with_gate();
    let ran = lab.run(&["prove", "-o", "out/a.xml", "-o", "a.json", "-o", "sarif=b.json", "-o", "markdown=cards/"]);
    let read = |path| std::fs::read_to_string(lab.path(path)).unwrap();
    assert!(ran.code == 0 && ran.stdout.starts_with("proven     gate"));
    assert!(read("out/a.xml").contains("tests=\"3\"") && read("b.json").contains("\"2.1.0\""));
    let card = read("cards/gate.card.md");
    let parts = [
        "# gate: SHIPPING_READY",
        "**Validator:** mustfire ",
        "**Real firing history:** not measured",
        "**Mutation score:** not measured",
        "| must-fire::bad | ok | block | block |",
    ];
    assert!(parts.iter().all(|part| card.contains(part)), "{card}");

    lab.run(&["mutate", "-o", "m.json"]);
    let card = lab.run(&["report", "a.json", "m.json", "--format", "markdown"]).stdout;
    assert!(card.contains("**Mutation score:** 6 of 6 caught, 100.0%"), "{card}");
    assert_eq!(lab.run(&["report", "a.json", "--format", "junit"]).stdout, read("out/a.xml"));
    assert_eq!(lab.run(&["report", "b.json"]).code, 64);
    assert_eq!(lab.run(&["prove", "-o", "a.json/inside.xml"]).code, 2);
}

#[test]
fn a_run_that_examined_nothing_is_a_pass_in_no_form() {
    let lab = Lab::new();
    for (format, sign) in [
        ("junit", "<error "),
        ("sarif", "\"warning\""),
        ("github", "::error "),
        ("markdown", "CANNOT_TELL"),
        ("html", "<b>CANNOT_TELL"),
    ] {
        for command in ["check", "scan", "mutate"] {
            let ran = lab.run(&[command, "--format", format]);
            assert!(ran.code == 2 && ran.stdout.contains(sign), "{command} {format}: {}", ran.stdout);
        }
        assert_eq!(lab.run(&["try", "Stop", "--format", format]).code, 64);
    }
}

#[test]
fn a_code_host_gets_paths_from_the_top_of_the_repository() {
    let lab = Lab::with_gate();
    Ran::of(lab.command("git").args(["init", ".."]));
    lab.write(".claude/hooks/gate.sh", "#!/bin/sh\ngrep -q forbidden || exit 0\necho No. >&2\nexit 1\n");
    let printed = lab.run(&["prove", "--format", "github"]).stdout;
    assert!(
        printed.starts_with("::error file=project/.claude/hooks/gate.sh,line=4,title=gate%3A crashed::"),
        "{printed}"
    );
    let sarif = lab.run(&["prove", "--format", "sarif"]).json();
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        "project/.claude/hooks/gate.sh"
    );
}

#[test]
fn a_name_that_looks_like_an_option_can_be_reproduced() {
    let lab = Lab::with_gate();
    std::fs::rename(lab.case("must-fire/bad", &bash("ls")).path("fixtures/gate"), lab.path("fixtures/-h")).unwrap();
    let again = shlex::split(lab.card()["findings"][0]["reproduce"].as_str().unwrap()).unwrap();
    assert_eq!(Ran::of(lab.mustfire(&[]).args(&again[1..])).code, 3);
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_exit_code() {
    let lab = Lab::with_gate();
    for (arguments, code) in [(&["prove"][..], 0), (&["check", "--format", "html"], 2), (&["completions", "bash"], 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(lab.mustfire(arguments).stdout(writer));
        assert_eq!((ran.code, &*ran.stderr), (code, ""));
    }
    assert!(lab.run(&["completions", "zsh"]).stdout.contains("--in-diff"));
}
