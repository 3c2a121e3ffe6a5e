//! The built-in checks on other projects' data, and on generated estates with known answers.
//!
//! That data is not in this repository. These tests look for it in `../shared/estate`.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{Lab, Ran, copy_tree, repository};

fn shared(path: &str) -> PathBuf {
    repository().join("../shared/estate").join(path)
}

/// A process that ends with the test.
struct Idle(Child);

impl Idle {
    fn new(lab: &Lab) -> Self {
        Self(lab.command("cat").stdin(Stdio::piped()).spawn().unwrap())
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

fn subjects(reading: &Value) -> Vec<&str> {
    let mut subjects: Vec<_> = reading["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["subject"].as_str().unwrap_or("none"))
        .collect();
    subjects.sort_unstable();
    subjects
}

/// `ESTATES` may name others, as `large:korus:3:clean`.
#[test]
#[ignore = "needs ../shared"]
fn generated_estates_give_their_known_answers() {
    let small = ["guide", "korus", "foundry"]
        .into_iter()
        .flat_map(|lane| ["1:broken", "2:broken", "3:clean"].map(|rest| format!("small:{lane}:{rest}")));
    let usual = small.chain(["medium:guide:4:broken".into()]).collect::<Vec<_>>().join(" ");
    for estate in std::env::var("ESTATES").unwrap_or(usual).split(' ') {
        let [size, lane, seed, state] = estate.split(':').collect::<Vec<_>>()[..] else { panic!("{estate}") };
        let lab = Lab::new();
        let sessions = [(); 6].map(|()| Idle::new(&lab));
        let pids = sessions.each_ref().map(|idle| idle.0.id().to_string()).join(",");
        let mut make = lab.command("python3");
        make.arg(shared("make-estate.py")).args([".", "--size", size, "--lane", lane, "--seed", seed, "--pids", &pids]);
        assert_eq!(Ran::of(make.args((state == "clean").then_some("--clean"))).stderr, "");
        let report =
            Ran::of(lab.mustfire(&["check", "--format", "json", "-C", "repo"]).env("HOME", lab.path("home"))).json();
        let answers: Value = serde_json::from_slice(&fs::read(lab.path("answers.json")).unwrap()).unwrap();
        assert_eq!(report["readings"].as_array().unwrap().len(), 5, "{report:#}");
        for reading in report["readings"].as_array().unwrap() {
            let answer = &answers["checks"][reading["check"].as_str().unwrap()];
            let lists = answer.as_object().unwrap().values().filter_map(Value::as_array);
            let mut expected: Vec<_> = lists.flatten().map(|subject| subject.as_str().unwrap()).collect();
            expected.sort_unstable();
            assert_eq!(
                (&reading["verdict"], subjects(reading)),
                (&answer["verdict"], expected),
                "{estate} {}",
                reading["check"]
            );
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_sample_lanes_lose_the_expired_and_the_undrained_message() {
    let lanes = [
        ("mail-korus", ".git/mail", ["20270102T064459845-71891c01", "20270102T064610044-812d9b9f"]),
        ("mail-foundry", ".git/mefor-coord/mail", ["20270102T064500690-gwzbur", "20270102T064610667-y5ofio"]),
    ];
    for (sample, root, lost) in lanes {
        let lab = Lab::new();
        lab.git("init");
        copy_tree(&shared("samples").join(sample), &lab.path(root));
        let age = "chmod -R u+w . && find . -type f -exec sed -i s/2027-01-/2026-01-/g {} +";
        assert_eq!(Ran::of(lab.command("sh").args(["-c", age]).current_dir(lab.path(root))).code, 0);
        for check in ["message-delivery", "message-expiry"] {
            assert_eq!(subjects(&lab.json(&format!("check {check}")).1["readings"][0]), lost, "{sample} {check}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_upstream_fixtures_give_their_verdicts_as_real_data() {
    for (side, code) in [("broken", 1), ("clean", 0)] {
        for entry in fs::read_dir(shared("upstream-fixtures").join(side)).unwrap().flatten() {
            let (lab, check) = (Lab::new(), entry.file_name().into_string().unwrap());
            let _alive = lay_out(&lab, &entry.path());
            assert_eq!(lab.json(&format!("check {check}")).0, code, "{side} {check}");
        }
    }
}

fn lay_out(lab: &Lab, fixture: &std::path::Path) -> Vec<Idle> {
    let read =
        |name: &str| Some(fs::read_to_string(fixture.join(name)).ok()?.replace("/ccx-fixture", lab.top.to_str()?));
    lab.git("init -b start");
    lab.git("commit --allow-empty -m start");
    if fixture.join("wt-a").exists() {
        copy_tree(fixture, &lab.path(".git/mail"));
    }
    for claim in fs::read_dir(fixture.join("claims")).into_iter().flatten().flatten() {
        let name = format!("claims/{}", claim.file_name().display());
        lab.write(&format!(".git/ccx-coord/{name}"), read(&name).unwrap());
    }
    for (reference, path) in read("refs.tsv")
        .unwrap_or_default()
        .lines()
        .filter_map(|line| line.strip_prefix("refs/heads/")?.split_once('\t'))
    {
        if lab.git("branch --show-current").trim() != reference {
            lab.git(&format!("checkout -b {reference} start"));
        }
        lab.write(path, "").git(&format!("add {path}"));
        lab.git("commit -m add");
        lab.write("ccx.config.json", read("ccx.config.fixture.json").unwrap());
    }
    let sessions: Vec<Value> =
        read("sessions.json").map(|text| serde_json::from_str(&text).unwrap()).unwrap_or_default();
    let start = |session: &Value| {
        let (idle, cwd) = (Idle::new(lab), session["cwd"].as_str().unwrap());
        fs::create_dir(cwd).unwrap();
        if let Some(time) = session["lastWriteAt"].as_str().filter(|time| !time.starts_with("2099")) {
            Ran::of(lab.command("touch").args(["-d", time, cwd]));
        }
        let pid = if session["state"] == "LIVE" { idle.0.id() } else { 5_000_000 };
        let record = json!({"pid": pid, "sessionId": session["sessionId"], "cwd": cwd, "startedAt": jiff::Timestamp::now().as_millisecond()});
        lab.write(&format!("~/.claude/sessions/{pid}.json"), record.to_string());
        idle
    };
    sessions.iter().map(start).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn the_recorded_transcripts_replay() {
    let lab = Lab::with_gate();
    lab.write(".claude/hooks/gate.sh", crate::support::GATE.replace("*forbidden*", "*forbidden*|*markerA*"));
    let folder = repository().join("../shared/client/transcripts");
    let reading = lab.reading(&["replay", "--transcripts", folder.to_str().unwrap()]);
    crate::assert_card(&reading, "CLEAN", &[]);
    let corpus = &reading["corpus"];
    assert_eq!([&reading["examined"], &corpus["fired"], &corpus["recorded_blocks"]], [4, 1, 1]);
}
