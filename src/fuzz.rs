//! Feeds the parsers that are our own with damaged copies of real input. None may panic.
//!
//! A run is seeded and short. `FUZZ_ROUNDS=200000 cargo test --lib fuzz` searches for longer. An input that finds a fault
//! belongs in a test beside its parser.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde_json::json;

use crate::agents::past::{Listener, Past};
use crate::agents::{
    self, Action, Agent, Anchors, Deed, Event, Handler, PermissionRule, Permissions, Scope, Surroundings,
};
use crate::commands::mutate::changes;
use crate::config::fixture::{CaseKeys, InstrumentFile};
use crate::confine::process::{End, Finished};
use crate::monitors::instrument::{Instrument, Subject};
use crate::monitors::ledger::Ledger;
use crate::report::Permission;
use crate::report::secrets::Secrets;
use crate::script::{Language, Script};
use crate::util::age::Age;
use crate::util::yaml::Yaml;
use crate::util::yaml::edit::{self, Addition};
use crate::util::{files, time};
use crate::world::template;

const PIECES: [&str; 40] = [
    "\"",
    "'",
    "\\",
    "\n",
    "\r\n",
    " ",
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "|",
    "*",
    "$",
    "${",
    "$(",
    "<<",
    "`",
    ":",
    ",",
    "#",
    "é",
    "😀",
    "\u{feff}",
    "\0",
    "\\ud800",
    "-1",
    "1e999",
    "99999999999999999999",
    "${now-",
    "9999y",
    "null",
    "(?",
    "[:",
    "=",
    "&a ",
    "*a",
    "\n{\n",
    "..",
];

/// Small files of the repository, with one of `extensions`.
fn seeds(folder: &str, extensions: &str) -> Vec<String> {
    let walk = ignore::WalkBuilder::new(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))
        .standard_filters(false)
        .sort_by_file_path(Path::cmp)
        .build();
    let paths = walk.flatten().map(ignore::DirEntry::into_path).filter(|path| files::has_extension(path, extensions));
    paths
        .filter_map(|path| files::read_text(&path).ok())
        .map(|text| text[..text.floor_char_boundary(6_000)].into())
        .collect()
}

fn fuzz(seeds: &[impl AsRef<str>], parse: impl Fn(&str)) {
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let mut random = Rng::with_seed(rounds);
    let mut damaged = || {
        let mut text = random.choice(seeds).unwrap().as_ref().to_owned();
        for _ in 0..random.usize(1..6) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.choice([0, 0, 1, 3, 20, 9_000]).unwrap());
            let piece = if random.u8(..5) == 0 {
                text[start..end].repeat(2)
            } else {
                random.choice(PIECES).unwrap().repeat(random.usize(..3))
            };
            text.replace_range(start..end, &piece);
        }
        text
    };
    for text in (0..rounds).map(|_| damaged()) {
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| parse(&text))).is_ok(), "{text:?}");
    }
}

fn saved(folder: &tempfile::TempDir, text: &str) -> PathBuf {
    let path = folder.path().join("file");
    std::fs::write(&path, text).unwrap();
    path
}

#[test]
fn scripts_and_their_mutants() {
    for (language, extension) in [(Language::Shell, "sh"), (Language::Python, "py"), (Language::JavaScript, "js mjs")] {
        fuzz(&seeds("tests/data/hook-faults", extension), |text| {
            let script = Script::parse(Path::new(""), language, text.into(), None);
            let _ = (script.may_open("in"), script.paths_from_home().count());
            for pattern in &script.patterns {
                assert!(text.get(pattern.bytes.clone()).is_some());
            }
            assert!(changes::of(&script, &[2]).iter().all(|change| text.get(change.bytes.clone()).is_some()));
        });
    }
}

#[test]
fn settings_and_yaml() {
    let folder = tempfile::tempdir().unwrap();
    fuzz(&seeds("examples", "json"), |text| {
        for agent in agents::ALL {
            drop(agent.load_file(&saved(&folder, text)).map(|settings| settings.private_values()));
        }
    });
    fuzz(&seeds("fixtures", "yaml"), |text| {
        let yaml = Yaml::embedded(PathBuf::new(), text);
        let _ = yaml.check_keys(CaseKeys::names()).and_then(|()| yaml.parse::<CaseKeys>());
    });
    let tables = [
        "hook: a\nmust-fire:\n  - git push  # one\n  - &a {action: {write: é, text: \"a\\nb\"}}\n  - *a\n  - !b |\n    c\n",
        "{hook: a, must-fire: [a, {input: b, files: {c: ~}}], must-stay-quiet: []}",
    ];
    fuzz(&tables, |text| {
        let file = folder.path().join("instrument.yaml");
        std::fs::write(&file, text).unwrap();
        if InstrumentFile::load(folder.path()).is_ok() {
            drop(edit::add(&file, "must-fire", &[Addition::Item(&"ls".into(), None)]));
        }
    });
    fuzz(&["---\nname: a\nhooks:\n  Stop: &a\n    - hooks: [{command: é}, *a]\n---\n"], |text| {
        for agent in agents::ALL {
            let skills = folder.path().join(agent.folders().own).join("skills/a");
            std::fs::create_dir_all(&skills).and_then(|()| std::fs::write(skills.join("SKILL.md"), text)).unwrap();
            drop(agent.load_parts(folder.path()));
        }
    });
}

#[test]
fn rules_matchers_and_answers() {
    for agent in agents::ALL {
        let kind = agent.before_a_call();
        let specific = json!({"hookEventName": kind.name, "additionalContext": "é"});
        let answer = json!({"decision": "block", "hookSpecificOutput": specific}).to_string();
        let texts = ["sudo -u a env X=1 git push $(a) && x=b; $x <<'E'\nE", "(Aa|Bb)+.*", "~/a/**/*.{b}", &answer];
        fuzz(&texts, |text| {
            for tool in [Deed::Shell, Deed::Read].into_iter().filter_map(|deed| agent.tools().usual_for(deed)) {
                let event = Event::of(agent, kind, tool.name, &Action::call(tool.deed, text.into(), None));
                let plain = Handler { agent, event: kind.name.into(), command: text.into(), ..Handler::default() };
                let handlers = [
                    Handler { condition: Some(format!("{}({text})", tool.name)), ..plain.clone() },
                    Handler { matcher: Some(text.into()), ..plain },
                ];
                let root = Path::new("/project");
                let anchors = Anchors { project: root, home: root };
                agent.route(&handlers, &event.settled(root, root, root), anchors);
                let rule = PermissionRule {
                    message: None,
                    priority: 0,
                    list: Permission::Deny,
                    text: format!("{}({text})", tool.name),
                    file: root.into(),
                    line: 1,
                    scope: Scope::Project,
                    lost: None,
                };
                agent.review(&rule, Surroundings::of(root, root));
                agent.review(&PermissionRule { text: text.into(), ..rule.clone() }, Surroundings::of(root, root));
                let permissions = Permissions { rules: vec![rule], ..Permissions::default() };
                agent.rule_on(&permissions, &event.settled(root, root, root), Surroundings::of(root, root));
                handlers[0].name(root, root);
                handlers[0].read_condition();
                agent.answer(&handlers[0], &event, &Finished { stdout: text.into(), ..Finished::never(End::Exit(0)) });
            }
        });
    }
}

#[test]
fn times_placeholders_and_secrets() {
    let texts = [
        "2027-01-02T06:45:24.5+01:00",
        "1798872324.83",
        "/Date(1798872324000)/",
        "a ${now-2h:unix} $${home} ${now+1d}",
        "token=\"abcdefgh1\" a://b:é@c",
    ];
    let (site, scene) = Default::default();
    fuzz(&texts, |text| {
        let _ = (time::parse(text), text.parse::<Age>(), template::bad_time(text));
        let mut secrets = Secrets::default();
        secrets.add([
            ("KEY".into(), text.chars().rev().take(30).collect()),
            ("A".into(), text.chars().take(30).collect()),
        ]);
        secrets.add_random_runs(text);
        secrets.mask_theirs(text);
        secrets.disguise(&mut json!({"prompt": text}), &[("A".into(), text.chars().take(9).collect())].into());
        assert_eq!(template::Template::new(&site, &scene).fill(&template::escape(text)), text);
    });
}

#[test]
fn ledgers_and_transcripts() {
    struct All;
    impl Listener for All {
        fn wants(&mut self, _: &str, _: Option<&str>) -> bool {
            true
        }

        fn event(&mut self, past: Past) {
            let _ = past.event.without_session().with_known_fields().check();
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let sessions = seeds("tests/data/sessions", "jsonl");
    for transcripts in agents::ALL.into_iter().filter_map(Agent::transcripts) {
        fuzz(&sessions, |text| drop(transcripts.read(&[saved(&folder, text)], "", &mut All)));
    }

    let keys =
        json!({"path": "file", "time": "ts", "fired": {"a.b": [1, "*"]}, "outcome": {"field": "a", "action": "a.b"}});
    let ledger = Ledger::new("log", &serde_json::from_value(keys).unwrap(), &Yaml::default()).unwrap();
    let rows = [
        "{\"ts\": 1798872324, \"a\": {\"b\": [1]}}\n{\n \"ts\": \"2027-01-01 00:00\"\n}\n",
        "[{\"ts\": 1798872324000, \"a.b\": \"é\"},\n{}]",
    ];
    fuzz(&rows, |text| {
        saved(&folder, text);
        ledger.read(&Subject::new(folder.path(), folder.path(), Default::default())).unwrap();
    });
}
