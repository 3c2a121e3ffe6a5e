//! The many shapes that a repository and a project can have, for `check` and `init`.

use std::fs;

use pretty_assertions::assert_eq;
use serde_json::json;

use crate::support::{GATE, Lab, Ran};

/// Makes `folder` a repository with one numbered file.
fn numbered(lab: &Lab, folder: &str, options: &str) {
    let sequence = json!({"dir": "adr", "filePattern": r"(?:^|/)adr/(\d+)-[^/]+\.md$", "pad": 4});
    lab.write(&format!("{folder}/ccx.config.json"), json!({"sequences": {"adr": sequence}}).to_string());
    lab.write(&format!("{folder}/adr/0001-a.md"), "a").git(&format!("init {options} {folder}"));
    lab.git(&format!("-C {folder} add -A"));
    lab.git(&format!("-C {folder} commit -m a"));
}

fn verdict_in(lab: &Lab, folder: &str) -> String {
    lab.reading(&["-C", folder, "check", "allocation-collisions"])["verdict"].as_str().unwrap().into()
}

#[test]
fn a_duplicate_number_is_found_wherever_the_git_folder_is() {
    let lab = Lab::new();
    numbered(&lab, "apart", &format!("--separate-git-dir={}/git", lab.top.display()));
    numbered(&lab, "outer", "-q");
    lab.git("-C outer -c protocol.file.allow=always submodule add ../apart inner");
    lab.git("-C apart worktree add ../linked");
    lab.git("-C outer/inner worktree add ../../linked-inner");
    assert_eq!(["apart", "outer/inner", "linked-inner"].map(|folder| verdict_in(&lab, folder)), ["CLEAN"; 3]);
    assert_eq!(verdict_in(&lab, "linked"), "CANNOT_TELL", "nothing says where the main work tree is");

    lab.write("apart/adr/0001-b.md", "b").write("outer/inner/adr/0001-b.md", "b").remove("outer/adr");
    lab.git("-C outer commit -a --amend -m none");
    assert_eq!(["apart", "outer/inner", "linked-inner"].map(|folder| verdict_in(&lab, folder)), ["BROKEN"; 3]);
    assert_eq!(verdict_in(&lab, "outer"), "BROKEN");
}

#[test]
#[ignore = "needs git 2.45"]
fn a_detached_worktree_is_read_under_reftable() {
    let lab = Lab::new();
    fs::create_dir(lab.path("~/bin")).unwrap();
    std::os::unix::fs::symlink(which::which("git").unwrap(), lab.path("~/bin/git")).unwrap();
    numbered(&lab, "main", "--ref-format=reftable");
    lab.git("-C main worktree add --detach ../side");
    lab.write("side/adr/0001-b.md", "b").git("-C side add -A");
    lab.git("-C side commit -m b");
    lab.git("-C side rm adr/0001-b.md");
    assert_eq!(verdict_in(&lab, "main"), "BROKEN");
}

#[test]
fn an_empty_dot_git_is_no_repository() {
    let lab = Lab::new();
    fs::create_dir(lab.top.join(".git")).unwrap();
    lab.write(".claude/settings.local.json", json!({"hooks": {}}).to_string());
    assert_eq!(lab.run(&["init"]).code, 0);
    lab.write("mustfire.yaml", "ledgers: {log: {path: log.jsonl}}").write("log.jsonl", "{}\n");
    assert_eq!(lab.run(&["check"]).code, 0);
    assert!(!lab.top.join("mustfire.yaml").exists());
    assert_eq!(fs::read_dir(lab.top.join(".git")).unwrap().count(), 0);
}

#[test]
fn the_fixtures_of_other_tests_are_left_to_them_and_to_the_hook() {
    let lab = Lab::new();
    lab.hook("PreToolUse", "Bash", &GATE.replace("case", "test -f fixtures/users/a.json || exit 1\ncase"));
    lab.write("fixtures/users/a.json", "[]").write("fixtures/seed.yaml", "a: 1");
    assert_eq!((lab.run(&["init"]).code, lab.run(&["prove"]).code), (0, 0));
    assert!(lab.path("mustfire-fixtures/gate/instrument.yaml").is_file());
    assert_eq!(fs::read_dir(lab.path("fixtures")).unwrap().count(), 2);
}

#[test]
fn init_cargo_leaves_a_manifest_that_parses() {
    let manifests = [
        ("[dev-dependencies]\n  mustfire = { path = \"..\" }", true),
        ("[dev-dependencies]\n\"mustfire\".path = \"..\"\n", true),
        ("[dev-dependencies]\r\nmustfire-extra = \"1\"\r\n# [dev-dependencies.mustfire]", true),
        ("[[test]]\nname = \"controls\"\npath = \"other.rs\"\n", false),
        ("dev-dependencies = { a = \"1\" }\n", false),
        ("test = [{ name = \"a\" }]\n", false),
    ];
    for (text, is_added) in manifests {
        let lab = Lab::with_gate();
        lab.write("Cargo.toml", format!("package.name = \"a\"\n{text}"));
        assert_eq!(Ran::of(&mut lab.mustfire(&["init", "--cargo"])).code, 0);
        let manifest: toml::Table = fs::read_to_string(lab.path("Cargo.toml")).unwrap().parse().unwrap();
        let has_us = manifest.get("dev-dependencies").is_some_and(|list| list.get("mustfire").is_some());
        assert_eq!((has_us, lab.path("tests/controls.rs").exists()), (is_added, is_added), "{text}");
    }
}
