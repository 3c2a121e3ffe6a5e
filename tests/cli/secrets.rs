//! A secret in any input is in no output, while every saved control runs and every diff applies.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, GATE_COMMAND, Lab, Ran, bash, group};
use crate::{assert_holds, assert_ready};

const FORMATS: [&str; 7] = ["text", "json", "junit", "sarif", "github", "markdown", "html"];

fn random_text(random: &mut fastrand::Rng, length: usize) -> String {
    (0..length).map(|at| if at % 5 == 4 { random.digit(10) } else { random.alphabetic() }).collect()
}

/// All that `commands` print, in every format that they have, and every file and name that they leave in the project.
fn outputs(lab: &Lab, commands: &[&[&str]]) -> String {
    let files = || Ran::of(lab.command("find").args([".", "-type", "f"])).stdout;
    let (before, mut all) = (files(), String::new());
    for words in commands {
        let formats = if ["scan", "prove"].contains(&words[0]) { &FORMATS[..] } else { &FORMATS[..1] };
        let ran = Ran::of(
            lab.mustfire(words).args(formats.iter().map(|format| format!("-o{format}=out/{}.{format}", words[0]))),
        );
        all += &(ran.stdout + &ran.stderr);
    }
    for file in files().lines().filter(|file| !before.lines().any(|old| old == *file)) {
        all += &(file.to_owned() + &fs::read_to_string(lab.path(file)).unwrap());
    }
    all
}

/// Not even a part that a cut or an escape would leave.
#[track_caller]
fn assert_hidden(secret: &str, output: &str) {
    let output = output.to_lowercase();
    for part in
        secret.to_lowercase().split(|c: char| !c.is_ascii_alphanumeric()).flat_map(|part| part.as_bytes().windows(9))
    {
        let at = output.find(str::from_utf8(part).unwrap());
        assert_eq!(at.map(|at| &output[output.floor_char_boundary(at.saturating_sub(200))..at + 9]), None, "{secret}");
    }
}

#[test]
fn a_credential_planted_in_any_input_is_in_no_output() {
    let shapes = [
        "ghp_%",
        "git clone https://%@example.invalid/a",
        "X_TOKEN=% run",
        "PGPASSWORD='%' psql",
        "curl -H \"Authorization: Bearer %\" x",
        "{\"password\" : \"%\"}",
        "run --token %",
        "run --token ab/%",
        "curl https://push.example.invalid/%/done",
        "curl https://hooks.slack.com/services/T0/%/a.sh",
    ];
    let mut random = fastrand::Rng::with_seed(9);
    for shape in shapes {
        let (lab, secret) = (Lab::new(), random_text(&mut random, 36));
        let text = shape.replace('%', &secret);
        // The hook repeats it bare, and cut.
        let script = format!(
            "#!/bin/bash\nc=$(cat)\n: {text}\nkey='{}'\n[[ $c == *forbidden* ]] || exit 0\necho \"${{c: -60:45}}\" {secret} >&2; exit 1\n",
            text.replace('\'', "")
        );
        let inline = group("", &format!("true {text}"));
        lab.write(".claude/hooks/gate.sh", script);
        lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)], "Stop": [inline]}}));
        lab.write(".claude/settings.local.json", json!({"hooks": {"SessionEnd": [inline]}}).to_string());
        let long = format!("forbidden {} {text} {}", "x ".repeat(random.usize(80..110)), "y ".repeat(400));
        let commands: [&[&str]; 7] = [
            &["prove"],
            &["scan"],
            &["init"],
            &["try", "Bash", &long, "--save", "--as=must-fire"],
            &["try", &text],
            &["prove"],
            &["challenge", "--print-prompt"],
        ];
        assert_hidden(&secret, &outputs(&lab, &commands));
        assert_eq!(lab.prove()["exempt"][0]["registrations"][0]["event"], "Stop", "a masked name still finds its hook");
    }
}

#[test]
fn a_settings_value_is_in_no_output_however_it_is_escaped_or_cut_and_whatever_is_wrong_with_its_file() {
    let mut random = fastrand::Rng::with_seed(4);
    let forms = r#"{ printf '%s %q\n' "$V" "$V"; echo "${V:3:14}"; python3 -c 'import os, json, urllib.parse as u
v = os.environ["V"]; print(json.dumps(json.dumps(v)), u.quote(v))'; } >&2; exit 1"#;
    for gap in ["", "\"", "' \\", "ä\n", "&<"] {
        let secret = [random_text(&mut random, 20), random_text(&mut random, 10)].join(gap);
        let settings = json!({"env": {"A": "1", "V": secret}, "hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)]}});
        let lab = Lab::with_gate();
        lab.write(".claude/hooks/gate.sh", format!("#!/bin/bash\n{forms}\n")).settings(&settings);
        let output = outputs(&lab, &[&["prove"], &["scan"], &["try", "Bash", &secret]]);
        assert!(output.contains("***"));
        assert_hidden(&secret, &output);

        let (pretty, compact) = (format!("{settings:#}"), settings.to_string());
        let utf16 = format!("\u{feff}{compact}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for broken in [pretty.replace("\"1\",", "\"1\"").into_bytes(), format!("{compact},").into_bytes(), utf16] {
            lab.remove("out").write(".claude/settings.json", broken);
            assert_hidden(&secret, &outputs(&lab, &[&["prove"], &["scan"], &["try", "Bash", "ls"]]));
        }
    }
}

#[test]
fn a_saved_control_names_a_setting_and_has_a_made_up_secret_of_the_same_shape() {
    let lab = Lab::new();
    let script =
        "#!/bin/bash\n[[ $(cat) =~ origin\\ $TRUNK|AKIA[0-9A-Z]{16}|ghp_a1a1 ]] && { echo No. >&2; exit 2; }\nexit 0\n";
    let mut entry = group("Bash", GATE_COMMAND);
    entry["hooks"][0]["if"] = "Bash(* main*)".into();
    lab.write(".claude/hooks/gate.sh", script)
        .settings(&json!({"env": {"TRUNK": "main"}, "hooks": {"PreToolUse": [entry]}}));
    let (key, token) = (format!("AKIA{}", "Q7".repeat(8)), format!("ghp_{}", "a1".repeat(18)));
    let commands = [
        "git push origin main".into(),
        format!("put main {key}"),
        "log main maintain".into(),
        format!("x main {token}"),
    ];
    let notes = commands
        .map(|command| lab.run(&["try", "Bash", &command, "--save", "--format", "json"]).json()["notes"][0].take());
    assert_holds(&notes[1], "made-up secret");
    assert_holds(&notes[3], "not saved");
    let card = lab.card();
    assert_ready(&card);
    assert_eq!(card["controls"].as_array().unwrap().len(), 3);
    let saved = Ran::of(lab.command("sh").args(["-c", "cat fixtures/*/instrument.yaml"])).stdout;
    assert!(saved.contains("origin ${env:TRUNK}") && saved.contains("maintain") && !saved.contains(&key), "{saved}");
}

#[test]
fn a_key_that_a_probe_made_up_is_saved_as_it_is() {
    let lab = Lab::new();
    lab.hook("PreToolUse", "Write", "#!/bin/sh\ngrep -qE 'AKIA[0-9A-Z]{16}' || exit 0\necho No. >&2\nexit 2\n");
    lab.run(&["init"]);
    assert_ready(&lab.card());
    assert!(lab.run(&["scan", "--verbose"]).stdout.contains("AKIA"));
}

#[test]
fn a_scanner_that_looks_for_private_keys_holds_none() {
    let script = "#!/bin/sh\ngrep -q -e '-----BEGIN RSA PRIVATE KEY-----' || exit 0\n# .claude/hooks/gate.sh\nexit 1\n";
    let report = Lab::new().hook("PreToolUse", "Write", script).json("scan").1;
    assert_eq!(report["readings"][1]["check"], ".claude/hooks/gate.sh");
}

fn diffs(lab: &Lab) -> Vec<String> {
    let readings = lab.json("scan").1["readings"].take();
    let findings = readings.as_array().unwrap().iter().flat_map(|reading| reading["findings"].as_array().unwrap());
    findings.filter_map(|finding| finding.get("diff").and_then(Value::as_str).map(String::from)).collect()
}

#[test]
fn every_diff_applies_or_is_left_out() {
    let dead = |reason: &str| format!("#!/bin/sh\nif grep -q forbidden; then\n  echo \"{reason}\" >&2\n  exit 1\nfi\n");
    let mends = |lab: &Lab| {
        lab.git("init ..");
        let [diff] = &diffs(lab)[..] else { panic!("{:?}", diffs(lab)) };
        lab.write("fix.diff", diff).git("apply fix.diff");
        assert_ready(&lab.card());
    };
    let in_a_subfolder = || {
        let lab = Lab::named("repo/app");
        lab.hook("PreToolUse", "Bash", GATE).write("fixtures/gate/instrument.yaml", "hook: gate.sh");
        lab.case("must-fire/bad", &bash("forbidden")).case("must-stay-quiet/good", &bash("ls"));
        lab
    };
    mends(in_a_subfolder().write(".claude/hooks/gate.sh", dead("Ask for a token: maintainers have one")));

    let lab = in_a_subfolder();
    lab.write("tools/gate.sh", dead("No.")).remove(".claude/hooks/gate.sh");
    std::os::unix::fs::symlink("../../tools/gate.sh", lab.path(".claude/hooks/gate.sh")).unwrap();
    mends(&lab);

    let lab = in_a_subfolder();
    Ran::of(lab.command("chmod").args(["644", ".claude/hooks/gate.sh"]));
    mends(&lab);

    let lab = in_a_subfolder();
    let settings = json!({"hooks": {"PreToolUse": [group("bash", GATE_COMMAND)]}});
    mends(lab.write(".claude/settings.json", format!("\u{feff}{settings}\r\n")));

    let secret = format!("Use ghp_{}", "a1".repeat(18));
    assert_eq!(diffs(in_a_subfolder().write(".claude/hooks/gate.sh", dead(&secret))), [""; 0]);
}
