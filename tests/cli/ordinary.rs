//! One project, saved and started in the ways that people do. Every way gives the same result.

use std::path::Path;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{Lab, Ran};

const SAVED: [&str; 7] = [
    "mustfire.yaml",
    "fixtures/gate/instrument.yaml",
    "fixtures/gate/must-fire/bad/case.yaml",
    "fixtures/gate/must-fire/très mauvais/case.yaml",
    "journal é/a.jsonl",
    ".git/mail/boîte a/seen/é 1.json",
    ".git/mail/boîte a/receipts/é 1.json",
];

fn project() -> Lab {
    let lab = Lab::named("mon projet é");
    let (gate, now) = (Lab::with_gate(), jiff::Timestamp::now());
    crate::support::copy_tree(&gate.project, &lab.project);
    lab.git("init -b main");
    lab.write(SAVED[0], "checks: [log, message-delivery]\nledgers:\n  log:\n    path: journal é/*\n    time: ts\n    fired: {v: refusé}\n");
    lab.write(SAVED[3], "event:\n  tool_name: Bash\n  tool_input:\n    command: |\n      echo é\n      forbidden\n");
    lab.write(
        SAVED[4],
        format!("{}\n{}\n", json!({"ts": now, "v": "refusé"}), json!({"ts": now.as_second(), "v": "ok"})),
    );
    lab.write(SAVED[5], format!("{:#}", json!({"id": "é 1", "sentAt": "2026-01-01T00:00:00Z"})))
        .write(SAVED[6], "{\"id\": \"é 1\"}\n");
    lab
}

/// What `prove`, `mutate` and `check` conclude.
fn result(lab: &Lab, folder: &Path, env: &[(&str, &str)]) -> Value {
    let of = |command| {
        let report =
            Ran::of(lab.mustfire(&[command, "--format", "json"]).current_dir(folder).envs(env.iter().copied())).json();
        let readings = report["readings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|reading| json!([reading["verdict"], reading["examined"], reading["corpus"]]));
        json!([report["exit"], report["cards"][0]["controls"], Value::from_iter(readings)])
    };
    json!(["prove", "mutate", "check"].map(of))
}

#[test]
fn every_way_of_saving_gives_the_same_result() {
    let clean = project();
    let expected = result(&clean, &clean.project, &[]);
    assert_eq!([&expected[0][0], &expected[1][0], &expected[2][0]], [0; 3]);
    let ways: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\n\n{text}\n \n").into(),
    ];
    for (number, save) in ways.into_iter().enumerate() {
        let lab = project();
        for path in SAVED {
            let text = std::fs::read_to_string(lab.path(path)).unwrap();
            lab.remove(path)
                .write(&if number % 2 == 0 { path.replace(".yaml", ".yml") } else { path.into() }, save(&text));
            let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
            let litter = [".DS_Store", "._NAME", "NAME~", ".NAME.swp", "#NAME#", "NAME.bak", "NAME.orig"];
            litter
                .into_iter()
                .for_each(|litter| _ = lab.write(&format!("{folder}/{}", litter.replace("NAME", name)), "\0"));
        }
        assert_eq!(result(&lab, &lab.project, &[]), expected, "way {number}");
    }
}

#[test]
fn every_place_to_start_from_gives_the_same_result() {
    let lab = project();
    let expected = result(&lab, &lab.project, &[]);
    let abroad = [("TZ", "Pacific/Kiritimati"), ("LC_ALL", "tr_TR.ISO-8859-9"), ("LANG", "C")];
    assert_eq!(result(&lab, &lab.path("journal é"), &abroad), expected);

    ["add .", "commit -m start", "worktree add ../linked"].into_iter().for_each(|step| drop(lab.git(step)));
    assert_eq!(result(&lab, &lab.top.join("linked/fixtures"), &[]), expected);

    std::fs::rename(lab.path(".claude"), lab.top.join("dotfiles")).unwrap();
    std::os::unix::fs::symlink("../dotfiles", lab.path(".claude")).unwrap();
    assert_eq!(result(&lab, &lab.project, &[]), expected);
}

#[test]
fn a_form_that_cannot_be_read_names_its_cause() {
    for (text, cause) in [
        (&b"hook:\xc2\xa0gate.sh\ncovers: [Bash]\n"[..], "no-break space"),
        (b"hook: gate.sh # caf\xe9\n", "not UTF-8"),
    ] {
        let card = Lab::with_gate().write("fixtures/gate/instrument.yaml", text).card();
        crate::assert_holds(&card["findings"][0]["message"], cause);
    }
}
