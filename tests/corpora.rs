//! Each file in `corpora/` is built as a real repository, and its instrument is run as users run it.

use std::path::Path;
use std::process::Command;

use mustfire::Corpus;
use pretty_assertions::assert_eq;

fn git_runs_the_leak_gate_on_commit(file: &Path) -> datatest_stable::Result<()> {
    let corpus = Corpus::build(file)?;
    std::fs::copy(corpus.project().join("pre-commit"), corpus.project().join(".git/hooks/pre-commit"))?;
    let mut git = Command::new("git");
    git.args(["commit", "--message", "Try"]).current_dir(corpus.project());
    let output = git.env_clear().env("HOME", corpus.home()).env("PATH", std::env::var("PATH")?).output()?;
    let printed = String::from_utf8(output.stderr)?;
    assert!(printed.contains("scanned 1 files"), "{printed}");
    assert_eq!(printed.contains("leak found"), corpus.must_fire());
    assert_eq!(output.status.success(), !corpus.must_fire());
    Ok(())
}

datatest_stable::harness! {
    { test = git_runs_the_leak_gate_on_commit, root = "corpora", pattern = r"^leak-gate/.*\.yaml$" },
}
