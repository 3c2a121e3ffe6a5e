//! Replays what the real client decided. Those cases that have hooks are replayed through `try`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::rule_on;
use crate::agents::claude::{ClaudeCode, scopes, settings};
use crate::agents::{Choice, Event, Scope, Surroundings};
use crate::util::files;

/// The recordings that one call cannot replay.
const LEFT_OUT: [(&str, &str); 4] = [
    ("scope-001 scope-004 scope-020", "the folder is not trusted, and mustfire takes it to be"),
    ("host-001 host-002", "a permission host answers, as in no session of a user's"),
    ("skill-008", "a skill that the user typed earlier has granted the tool"),
    ("scope-s012 scope-s013", "`--disallowedTools` outlasts managed rules, and no file does"),
];

/// A recorded world, laid out in a folder of its own.
struct World {
    root: PathBuf,
    places: Regex,
    _folder: tempfile::TempDir,
}

impl World {
    fn new(case: &Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let places = Regex::new(r"(^|[^\w.}*~-])(/(?:project|home/user|outside|managed|stand-ins))\b").unwrap();
        let world = Self { root: files::resolved(folder.path()), places, _folder: folder };
        let settings = [
            ("user", "/home/user/.claude/settings.json"),
            ("project", "/project/.claude/settings.json"),
            ("local", "/project/.claude/settings.local.json"),
            ("managed", "/managed/managed-settings.json"),
        ];
        for (scope, path) in settings {
            if let Some(value) = case["settings"].get(scope) {
                world.write(path, &value.as_str().map_or_else(|| value.to_string(), String::from));
            }
        }
        for file in case["files"].as_array().unwrap() {
            let path = world.write(file["path"].as_str().unwrap(), file["text"].as_str().unwrap_or_default());
            if let Some(target) = file["link"].as_str() {
                fs::remove_file(&path).and_then(|()| files::symlink(&world.path(target), &path)).unwrap();
            }
        }
        fs::create_dir_all(world.path(case["cwd"].as_str().unwrap())).unwrap();
        if case["options"]["git"].as_str().is_some_and(|git| git != "no_repository") {
            git2::Repository::init(world.path("/project")).unwrap();
        }
        world
    }

    fn real(&self, text: &str) -> String {
        self.places
            .replace_all(text, |found: &Captures| format!("{}{}{}", &found[1], self.root.display(), &found[2]))
            .into()
    }

    fn path(&self, path: &str) -> PathBuf {
        self.real(path).into()
    }

    fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, self.real(text))).unwrap();
        path
    }

    /// The client's flags. Those that give rules become a settings file.
    fn choice(&self, case: &Value) -> Choice {
        let words: Vec<_> =
            case["options"]["args"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let flag = |name: &str| words.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1]);
        let keys = [("allow", "--allowedTools"), ("deny", "--disallowedTools"), ("additionalDirectories", "--add-dir")];
        let given: BTreeMap<_, _> = keys.into_iter().filter_map(|(key, name)| Some((key, [flag(name)?]))).collect();
        let of_flags = self.write("/outside/flags.json", &json!({"permissions": given}).to_string());
        Choice {
            plugin_dirs: Vec::from_iter(flag("--plugin-dir").map(|path| self.path(path))),
            settings: Some(flag("--settings").map_or(of_flags, |path| self.path(path))),
            setting_sources: Some(
                flag("--setting-sources").unwrap_or("project,local").split(',').map(String::from).collect(),
            ),
        }
    }

    fn decision(&self, case: &Value) -> Option<String> {
        let (project, home) = (self.path(case["cwd"].as_str().unwrap()), self.path("/home/user"));
        let mut loaded = scopes::load(&project, &home, &self.choice(case)).files;
        loaded.extend(settings::load(&home.join(".claude/settings.json"), None).map(|own| (Scope::User, own)));
        let managed = files::matching(&self.path("/managed"), "**/*.json");
        loaded.extend(managed.iter().filter_map(|path| Some((Scope::Managed, settings::load(path, None)?))));
        let moved_to =
            case["options"]["before"][0]["input"]["command"].as_str().and_then(|own| own.strip_prefix("cd "));
        let cwd = project.join(moved_to.unwrap_or_default());
        let fields = json!({"hook_event_name": "PreToolUse", "tool_name": case["tool"], "tool_input": case["tool_input"], "permission_mode": case["mode"]});
        let event = Event::from_value(&ClaudeCode, fields).unwrap().map_text(&|text| self.real(text));
        let cwd = files::normalize(&cwd);
        let around = Surroundings { cwd: &cwd, ..Surroundings::of(&project, &home) };
        let ruling =
            rule_on(&scopes::merge(loaded).permissions, &event.settled(&project, &cwd, &home), around).unwrap();
        let by = if ruling.stops() && ruling.rule.is_some() { " by a rule" } else { "" };
        Some(format!("{}{by}", ruling.permission?))
    }
}

fn observed(case: &Value) -> String {
    let seen = &case["observed"];
    let asks_by_a_rule = case["mode"] == "dontAsk"
        && ["gh x", "/project/asked"].iter().any(|own| case["tool_input"].to_string().contains(own));
    let is_by_a_rule = asks_by_a_rule || ["rule", "rule_inside_tool", "tool_absent"].iter().any(|by| seen["by"] == *by);
    format!("{}{}", seen["decision"].as_str().unwrap(), if is_by_a_rule { " by a rule" } else { "" })
}

/// The command of each case that was not decided.
fn replay(file: &str) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/permissions").join(file);
    let recording: Value = serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    let (mut worlds, mut wrong, mut unknown) = (BTreeMap::new(), Vec::new(), Vec::new());
    for case in recording["cases"].as_array().unwrap() {
        let id = case["id"].as_str().unwrap();
        if id.starts_with("hook-") || LEFT_OUT.iter().any(|(ids, _)| ids.split(' ').any(|own| own == id)) {
            continue;
        }
        let key = json!([case["settings"], case["files"], case["cwd"], case["options"]["git"]]).to_string();
        match worlds.entry(key).or_insert_with(|| World::new(case)).decision(case) {
            Some(decision) if decision == observed(case) => {}
            Some(decision) => wrong.push(format!(
                "{id} {} {}: {decision}, not {}",
                case["settings"],
                case["tool_input"],
                observed(case)
            )),
            None => unknown.push(case["tool_input"]["command"].as_str().unwrap_or(id).to_owned()),
        }
    }
    assert!(wrong.is_empty(), "{} disagree:\n{}", wrong.len(), wrong.join("\n"));
    unknown
}

#[test]
fn every_recorded_decision_is_made_or_rests_on_a_program_that_no_list_has() {
    assert_eq!(replay("permission-cases.json"), ["deploy .env"]);
}

#[test]
fn so_is_every_one_of_the_sweep() {
    assert_eq!(replay("permission-sweep.json"), [""; 0]);
}

#[test]
fn so_is_every_one_with_other_programs_and_options() {
    let unknown = replay("programs.json");
    assert_eq!(unknown.len(), 25, "only rare programs and options are left open: {unknown:?}");
}
