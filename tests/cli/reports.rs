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
    let expected = r#"  FAIL  must-fire::bad: expected block, observed error
  ok    must-stay-quiet::good: quiet

error[crashed]: it failed (exit 1): exit 1 does not refuse: the action goes ahead
 --> .claude/hooks/gate.sh:4:1
  |
4 | exit 1
  | ^^^^^^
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
    assert!(ran.stdout.starts_with("gate: NEEDS_FIX\n  environment: "));
    assert_eq!(ran.stdout.splitn(3, '\n').last(), Some(expected));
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
    let printed = Lab::with_gate().run(&["prove", "--max-report", "1"]).stdout;
    assert!(printed.contains("showing 1 of 2 controls"), "{printed}");
}

#[test]
fn wrong_usage_exits_64() {
    for arguments in [&["prov"][..], &["prove", "--jobs", "0"], &["prove", "-C", "nowhere"], &[]] {
        assert_eq!(Lab::with_gate().run(arguments).code, 64, "{arguments:?}");
    }
}
