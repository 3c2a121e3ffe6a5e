//! Holds the seam: what only one agent has is written only in that agent's folder.

use std::path::Path;

use regex::Regex;

use super::{ALL, Agent};

/// Finds the names of `agent`, and of its events, tools, folders and variables, in the text of a string.
fn names_of(agent: &'static dyn Agent) -> Regex {
    let tools = agent.tools();
    let names = agent.event_names().chain(tools.names()).chain(tools.former.iter().map(|former| former.name));
    // A name in small letters alone, such as `bash` or `edit`, is also a program or an action.
    let names = names.filter(|name| !name.chars().all(char::is_lowercase));
    let (words, compounds): (Vec<_>, Vec<_>) = names.partition(|name| name.chars().skip(1).all(char::is_lowercase));
    let variable = format!("{}_", agent.variables().prefix);
    let marks = [agent.name(), agent.folders().own, &variable, tools.mcp.prefix];
    let mut patterns: Vec<_> = marks.into_iter().filter(|mark| !mark.is_empty()).map(regex::escape).collect();
    patterns.extend(compounds.iter().map(|name| format!(r"\b{name}\b")));
    // A name of one word is also plain English, so it only counts alone, in a matcher or in a rule.
    patterns.extend(words.iter().map(|word| format!(r"^{word}$|[|`]{word}\b|\b{word}[|`(]")));
    Regex::new(&patterns.join("|")).unwrap()
}

/// The strings in a Rust file, other than those of its comments and tests.
fn strings_in(source: &str) -> Vec<&str> {
    let token = Regex::new(r##"//.*|'\\?"'|r#"((?s:.)*?)"#|"((?:[^"\\]|\\(?s:.))*)""##).unwrap();
    let code = source.split("#[cfg(test)]\nmod tests").next().unwrap();
    token.captures_iter(code).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str())).collect()
}

#[test]
fn an_agents_names_stay_in_its_folder() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (all_names, mut strays) = (ALL.map(names_of), Vec::new());
    for path in ignore::Walk::new(&root).flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()) {
        let is_an_agents = path.strip_prefix(root.join("agents")).is_ok_and(|below| below.iter().count() > 1);
        if is_an_agents || path.ends_with("agents/seam.rs") {
            continue;
        }
        let source = std::fs::read_to_string(&path).unwrap();
        let texts = if path.extension().is_some_and(|end| end == "rs") { strings_in(&source) } else { vec![&*source] };
        for names in &all_names {
            let found = texts.iter().filter_map(|text| names.find(text));
            strays.extend(found.map(|name| format!("{} has {}", path.display(), name.as_str())));
        }
    }
    assert!(strays.is_empty(), "{strays:#?}");
}

#[test]
fn a_name_is_told_from_plain_english() {
    let names = names_of(super::DEFAULT);
    let has_a_name = |source: &str| strings_in(source).iter().any(|text| names.is_match(text));
    for source in [
        r#"tool == "Bash""#,
        r#"('"', "as in Write|Edit.")"#,
        r#""such as `Bash(git *)`""#,
        r#""under PreToolUse.""#,
        r#"join(".claude/hooks")"#,
        r##"r#"cd "$CLAUDE_PROJECT_DIR""#"##,
    ] {
        assert!(has_a_name(source), "{source}");
    }
    for source in [r#""Write a control.""#, r#"// "PreToolUse""#, "Moment::Stop"] {
        assert!(!has_a_name(source), "{source}");
    }
}
