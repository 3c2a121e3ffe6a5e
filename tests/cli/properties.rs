//! The central promise, on seeded random projects: a defect or hidden data never improves a verdict, and
//! neither order nor `--jobs` changes one.

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{GATE, Lab, bash};

const SEEDS: std::ops::Range<u64> = 0..16;

fn minutes_ago(minutes: i64) -> Timestamp {
    Timestamp::now() - SignedDuration::from_mins(minutes)
}

/// Each verdict, with its counts and the codes of its findings.
fn outcome(lab: &Lab, command: &str, jobs: &str) -> Vec<(String, Value)> {
    let report = lab.run(&[command, "--format", "json", "--jobs", jobs]).json();
    let part = if command == "prove" { "cards" } else { "readings" };
    let summary = |holder: &Value| {
        let mut codes = crate::codes(holder);
        codes.sort_unstable();
        (holder["verdict"].as_str().unwrap().into(), json!([holder["examined"], holder["corpus"], codes]))
    };
    report[part].as_array().unwrap().iter().map(summary).collect()
}

/// Worst first.
fn ranks(outcome: &[(String, Value)]) -> Vec<usize> {
    let rank = |verdict: &str| {
        ["BROKEN NEEDS_FIX", "CANNOT_TELL", "CLEAN SHIPPING_READY"].iter().position(|names| names.contains(verdict))
    };
    outcome.iter().map(|(verdict, _)| rank(verdict).unwrap()).collect()
}

#[test]
fn a_ledgers_order_does_not_count_and_damage_never_makes_it_clean() {
    let mut verdicts = std::collections::HashSet::new();
    for seed in SEEDS {
        let (lab, mut random) = (Lab::new(), Rng::with_seed(seed));
        let keys = "time: ts, evidence: {e: true}, fired: {f: true}, acted: {a: true}, outcome: {field: o, values: [true, false]}";
        lab.write("mustfire.yaml", format!("ledgers: {{log: {{path: log*, {keys}}}}}"));
        let [e, f, a, o] = [(); 4].map(|()| random.choice([0.0, 0.3, 0.3, 0.3, 0.9]).unwrap());
        let (size, quiet) = (random.usize(1..4_000), random.choice([0, 0, 40_000]).unwrap());
        let mut row = || {
            let [e, f, a, o] = [e, f, a, o].map(|chance| random.f64() < chance);
            format!("{}\n", json!({"ts": minutes_ago(quiet + random.i64(0..20_000)), "e": e, "f": f, "a": a, "o": o}))
        };
        let mut rows: Vec<_> = (0..size).map(|_| row()).collect();
        let write =
            |rows: &[String]| lab.write("log.1", rows[..size / 2].concat()).write("log.2", rows[size / 2..].concat());
        let whole = outcome(write(&rows), "check", "1");
        random.shuffle(&mut rows);
        assert_eq!(outcome(write(&rows), "check", "3"), whole, "seed {seed}");
        rows[random.usize(..size)] = "{\"ts\": \n".into();
        assert!(ranks(&outcome(write(&rows), "check", "2"))[0] <= ranks(&whole)[0].min(1), "seed {seed}");
        verdicts.insert(whole[0].0.clone());
    }
    assert_eq!(verdicts.len(), 3);
}

#[test]
fn hiding_mail_never_makes_it_clean_and_losing_a_receipt_never_helps() {
    for seed in SEEDS {
        let (lab, mut random) = (Lab::new(), Rng::with_seed(seed));
        lab.write("mustfire.yaml", "mail_root: mail\nchecks: [message-delivery, message-expiry]");
        let (mut messages, mut receipts) = (Vec::new(), Vec::new());
        for number in 0..random.usize(1..12) {
            // Some ids go to two boxes, and some receipts are kept at the top.
            let (id, mailbox) = (format!("m{}", number - usize::from(number % 4 == 3)), ["a", "b"][number % 2]);
            messages.push(format!("mail/{mailbox}/seen/{id}.json"));
            lab.write(&messages[number], json!({"id": id, "sentAt": minutes_ago(200), "ttlMinutes": 30}).to_string());
            let (folder, delay) =
                (if random.u8(..6) == 0 { "." } else { mailbox }, if random.u8(..12) == 0 { 90 } else { 5 });
            receipts.push(format!("mail/{folder}/receipts/r{number}.json"));
            lab.write(&receipts[number], json!({"id": id, "renderedAt": minutes_ago(200 - delay)}).to_string());
        }
        let whole = outcome(&lab, "check", "1");
        assert_eq!(outcome(&lab, "check", "3"), whole, "seed {seed}");
        let lost = ranks(&outcome(lab.remove(&receipts.swap_remove(random.usize(..receipts.len()))), "check", "2"));
        assert!(
            lost.iter().zip(ranks(&whole)).all(|(after, before)| *after <= before.max(1)),
            "seed {seed}: {lost:?} {whole:?}"
        );
        let hidden = ranks(&outcome(
            lab.write(random.choice(messages.iter().chain(&receipts).collect::<Vec<_>>()).unwrap(), "{\"id"),
            "check",
            "2",
        ));
        assert!(hidden.iter().all(|rank| *rank < 2), "seed {seed}");
    }
}

#[test]
fn a_card_ignores_order_and_jobs_and_one_more_defect_never_helps_it() {
    let defects: [fn(&Lab) -> &Lab; 7] = [
        |lab| lab.write(".claude/hooks/gate.sh", GATE.replace("exit 2", "exit 1")),
        |lab| lab.write(".claude/hooks/gate.sh", GATE.replace('\n', "\r\n")),
        |lab| lab.hook("PreToolUse", "bash", GATE),
        |lab| lab.case("must-fire/missed", &bash("FORBIDDEN")),
        |lab| lab.case("must-stay-quiet/loud", &bash("not forbidden")),
        |lab| lab.case("must-fire/malformed", "evnet: {}"),
        |lab| lab.write("fixtures/gate/must-stay-quite/a/case.yaml", bash("ls")),
    ];
    for seed in SEEDS {
        let mut random = Rng::with_seed(seed);
        let cases: Vec<_> = (0..random.usize(0..6)).map(|_| (random.bool(), random.u8(..8) == 0)).collect();
        let with_names = |names: &mut dyn Iterator<Item = usize>| {
            let lab = Lab::with_gate();
            for ((fires, is_wrong), name) in cases.iter().zip(names) {
                let kind = if fires != is_wrong { "must-fire" } else { "must-stay-quiet" };
                lab.case(&format!("{kind}/{name}"), &bash(if *fires { "forbidden" } else { "ls" }));
            }
            lab
        };
        let lab = with_names(&mut (0..9));
        assert_eq!(outcome(&lab, "prove", "1"), outcome(&with_names(&mut (0..9).rev()), "prove", "4"), "seed {seed}");
        for _ in 0..2 {
            assert_eq!(ranks(&outcome(random.choice(defects).unwrap()(&lab), "prove", "2")), [0], "seed {seed}");
        }
    }
}
