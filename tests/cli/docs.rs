//! The manual against the product.

use std::path::PathBuf;

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::support::{Lab, Ran, copy_tree, repository};

/// The other commands in the manual. `.ci/run` runs each: these two itself, and the rest in `tests/outside`.
const RUN_BY_CI: [&str; 6] =
    ["cargo test", "benches/run", "cargo install --locked", "maturin build", "pip install", "uvx --from"];

const FIRST_PAGE: &str = "docs/start.md";

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths =
        docs.chain(["README.md", "ARCHITECTURE.md", "skills/mustfire/SKILL.md"].map(|name| repository().join(name)));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// The repaired draft gate, with a past session and a stand-in reviewer.
fn sample() -> Lab {
    let (lab, examples) = (Lab::new(), repository().join("examples"));
    copy_tree(&examples.join("draft-gate/fixed/.claude"), &lab.path(".claude"));
    copy_tree(&examples.join("draft-gate/fixtures"), &lab.path("fixtures"));
    copy_tree(&examples, &lab.path("examples"));
    let event =
        |command| json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}});
    let call = |command| json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Bash", "input": {"command": command}}]}});
    let folder = lab.project.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    lab.write(
        &format!("~/.claude/projects/{folder}/5b1e0c7a.jsonl"),
        ["gh pr comment 1", "ls", "pwd"].map(|text| format!("{}\n", call(text))).concat(),
    );
    lab.write(
        "~/bin/llm",
        format!("#!/bin/sh\necho '{}'\n", json!({"expect": "must-fire", "event": event("gh  pr comment 1")})),
    );
    lab.write("~/bin/mustfire", format!("#!/bin/sh\nexec '{}' \"$@\"\n", crate::BINARY))
        .write("payload.json", event("ls").to_string())
        .commit();
    lab
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the README's dead hook needs GNU stat")]
fn every_command_in_the_manual_runs_and_exits_as_it_says() {
    let mut ran = 0;
    for (path, page) in pages().into_iter().filter(|(path, _)| !path.ends_with(FIRST_PAGE)) {
        let lab = sample();
        for line in blocks(&page, "sh")
            .flat_map(str::lines)
            .filter(|line| !RUN_BY_CI.iter().any(|start| line.starts_with(start)))
        {
            assert!(line.starts_with("mustfire "), "{path:?}: nothing runs `{line}`");
            run_as_it_says(&lab, line);
            ran += 1;
        }
    }
    assert!(ran > 15);
}

/// Returns what it printed.
fn run_as_it_says(lab: &Lab, line: &str) -> String {
    let said = line.split_once("exits ").map_or(0, |(_, rest)| rest[..1].parse().unwrap());
    let run = Ran::of(lab.command("sh").args(["-c", line]));
    assert_eq!(run.code, said, "{line}\n{}{}", run.stdout, run.stderr);
    run.stdout
}

#[test]
#[ignore = "needs jq and node"]
fn the_first_page_takes_the_monorepo_from_nothing_to_a_gate() {
    let (lab, page) = (Lab::new(), std::fs::read_to_string(repository().join(FIRST_PAGE)).unwrap());
    copy_tree(&repository().join("examples/monorepo"), &lab.project);
    lab.write("~/bin/mustfire", format!("#!/bin/sh\nexec '{}' \"$@\"\n", crate::BINARY))
        .write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
        .commit();
    let printed: String = blocks(&page, "sh").flat_map(str::lines).map(|line| run_as_it_says(&lab, line)).collect();
    let written = lab.read("fixtures/bash-guard/instrument.yaml");
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    for line in blocks(&page, "text").chain(blocks(&page, "yaml").take(1)).flat_map(str::lines) {
        assert!(words(&(printed.clone() + &written)).contains(&words(line)), "`{line}` is not in\n{printed}{written}");
    }
    assert!(printed.contains("10 guardrails: 0 broken, 1 unchecked, 0 works, 9 proven"), "{printed}");
}

#[test]
fn explain_prints_the_page_on_controls() {
    assert!(Lab::new().run(&["explain", "controls"]).stdout.contains("must-stay-quiet:"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the README's dead hook needs GNU stat")]
fn the_readme_shows_what_is_really_printed() {
    let printed = sample().run(&["prove", "-C", "examples/draft-gate/broken"]).stdout;
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    for line in blocks(&readme, "text").next().unwrap().lines() {
        assert!(printed.lines().any(|real| real == line), "`{line}` is not in\n{printed}");
    }
}

#[test]
fn every_link_and_module_that_the_manual_names_exists() {
    for (path, page) in pages() {
        let links = page.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        let links = links.filter(|link| !link.is_empty()).map(|link| path.with_file_name(link));
        let modules = page.split('`').filter(|code| code.starts_with("src/") && path.ends_with("ARCHITECTURE.md"));
        for target in links.chain(modules.map(|module| repository().join(module))) {
            assert!(target.exists(), "{path:?} names {target:?}");
        }
    }
}

#[test]
fn a_module_uses_only_those_below_it_in_the_architecture() {
    let architecture = std::fs::read_to_string(repository().join("ARCHITECTURE.md")).unwrap();
    let cells =
        architecture.lines().filter(|line| line.starts_with("| `src/")).map(|line| line.split('|').nth(1).unwrap());
    let order: Vec<_> =
        cells.flat_map(|cell| cell.split("`src/").skip(1)).map(|path| path.split(['.', '`']).next().unwrap()).collect();
    let uses = regex::Regex::new(r"crate::(\{[^}]*|[a-z_]+)").unwrap();
    for file in ignore::Walk::new(repository().join("src"))
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|end| end == "rs"))
    {
        let path = file.path().strip_prefix(repository().join("src")).unwrap().to_str().unwrap();
        let module = path.split(['/', '.']).next().unwrap();
        let Some(own) = order.iter().position(|listed| *listed == module) else {
            assert!(["lib", "main"].contains(&module), "{path} is not in the table");
            continue;
        };
        let source = std::fs::read_to_string(file.path()).unwrap();
        let code: String = source
            .split("#[cfg(test)]\nmod tests")
            .next()
            .unwrap()
            .lines()
            .filter(|line| !line.trim().starts_with("//"))
            .collect();
        for used in uses.captures_iter(&code).flat_map(|found| found.get(1).unwrap().as_str().split(['{', ',', ' '])) {
            assert!(!order[..own].contains(&used), "{path} uses {used}");
        }
    }
}

#[test]
fn the_committed_schemas_are_current() {
    for name in ["mustfire", "instrument", "case", "report"] {
        let committed = std::fs::read_to_string(repository().join(format!("schemas/{name}.json"))).unwrap();
        assert!(
            Lab::new().run(&["schema", name]).stdout == committed,
            "run `mustfire schema {name} > schemas/{name}.json`"
        );
    }
}
