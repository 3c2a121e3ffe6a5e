//! Each file in `corpora/` is built as a real estate, and its instrument is run as users run it.

mod support;

use std::path::Path;
use std::process::{Command, Output};

use mustfire::{Corpus, Verdict};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

fn run(corpus: &Corpus, command: &mut Command) -> std::io::Result<Output> {
    command.current_dir(corpus.cwd()).env_clear().envs(corpus.env()).output()
}

fn git_runs_the_leak_gate_on_commit(file: &Path) -> datatest_stable::Result<()> {
    let corpus = Corpus::build(file)?;
    std::fs::copy(corpus.project().join(".githooks/pre-commit"), corpus.git_folder().join("hooks/pre-commit"))?;
    let path = format!("PATH={}", std::env::var("PATH")?);
    let output = run(&corpus, Command::new("/usr/bin/env").args([&path, "git", "commit", "--message", "Try"]))?;
    let printed = String::from_utf8(output.stderr)?;
    let must_fire = corpus.expected().ok_or("its fixture fails")?.verdict == Verdict::Broken;
    assert_eq!((printed.contains("leak found"), output.status.success()), (must_fire, !must_fire));
    Ok(())
}

fn the_binary_finds_what_the_fixture_does(file: &Path) -> datatest_stable::Result<()> {
    let corpus = Corpus::build(file)?;
    let all_but_the_history = || {
        let rows = [corpus.project(), corpus.home()].map(support::snapshot).concat().into_iter();
        rows.filter(|row| !row.contains("/.git/mustfire") && !row.contains("/.git\" ")).collect::<Vec<_>>()
    };
    let before = all_but_the_history();
    let check = file.parent().and_then(Path::file_name).ok_or("no folder")?;
    // A ledger's reading has the name that the case gives it.
    let names = Some(check).filter(|check| *check != "ledger-audit");
    let output =
        run(&corpus, Command::new(env!("CARGO_BIN_EXE_mustfire")).args(["--format", "json", "check"]).args(names))?;
    let reading = serde_json::from_slice::<Value>(&output.stdout)?["readings"][0].take();
    let findings = reading["findings"].as_array().ok_or("no reading")?.iter();
    let mut found: Vec<(String, Option<String>)> = findings
        .map(|finding| serde_json::from_value(json!([finding["code"], finding["subject"]])))
        .collect::<Result<_, _>>()?;
    found.sort();
    let expected = corpus.expected().ok_or("its fixture fails")?;
    assert_eq!((&reading["verdict"], found), (&json!(expected.verdict), expected.findings));
    assert_eq!(all_but_the_history(), before);
    let exit =
        [Verdict::Clean, Verdict::Broken, Verdict::CannotTell].iter().position(|verdict| *verdict == expected.verdict);
    assert_eq!(output.status.code(), exit.map(|code| code as i32));
    Ok(())
}

mod files {
    use super::*;

    datatest_stable::harness! {
        { test = git_runs_the_leak_gate_on_commit, root = "corpora", pattern = r"^leak-gate/" },
        { test = the_binary_finds_what_the_fixture_does, root = "corpora", pattern = r"^(?!leak-gate/)" },
    }

    pub(super) const RUN: fn() -> std::process::ExitCode = main;
}

fn main() -> std::process::ExitCode {
    support::away_from_home(files::RUN)
}
