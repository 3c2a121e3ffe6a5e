//! The `cargo test` front end. This program starts itself in a lab, where it is a user's test target.

#[cfg(unix)]
mod support;

use std::process::ExitCode;

use mustfire::{Finding, Harness, Instrument, Receipt, Subject};

const ROLE: &str = "HARNESS_UNDER_TEST";

struct NoTodo;

impl Instrument for NoTodo {
    fn name(&self) -> &str {
        "no-todo"
    }

    fn read(&self, subject: &Subject) -> std::io::Result<Receipt> {
        let notes = std::fs::read_to_string(subject.project().join("NOTES.md"))?;
        assert!(!notes.contains("panic"), "asked to");
        let _ = std::fs::write(subject.project().join("written"), "");
        let mut receipt = Receipt::examined(notes.lines().count());
        receipt
            .findings
            .extend(notes.contains("TODO").then(|| Finding::blocking("todo-left", "a TODO is left", "Do it.")));
        Ok(receipt)
    }
}

fn main() -> ExitCode {
    match std::env::var(ROLE).as_deref() {
        Ok("plain") => Harness::new("fixtures").run(),
        #[cfg(feature = "cli")]
        Ok("cli") => mustfire::main(vec![Box::new(NoTodo)]),
        Ok(_) => Harness::new("fixtures").instrument(NoTodo).run(),
        #[cfg(unix)]
        Err(_) => libtest_mimic::run(&libtest_mimic::Arguments::from_args(), tests::all()).exit_code(),
        #[cfg(not(unix))]
        Err(_) => ExitCode::SUCCESS,
    }
}

#[cfg(unix)]
mod tests {
    use libtest_mimic::Trial;
    use pretty_assertions::assert_eq;
    use serde_json::json;

    use crate::support::{GATE_COMMAND, Lab, Ran, bash, group};

    macro_rules! trials {
        ($($test:ident),* $(,)?) => {
            vec![$(Trial::test(stringify!($test), || { $test(); Ok(()) })),*]
        };
    }

    pub(crate) fn all() -> Vec<Trial> {
        trials![
            every_directory_is_a_named_test,
            every_row_is_a_named_test,
            no_instrument_is_a_failing_test,
            a_failing_control_fails_itself_and_the_rule,
            each_listed_test_gives_the_same_result_alone,
            a_rust_instrument_gets_the_same_tests,
            a_command_and_a_git_hook_must_give_a_corpus_what_they_give_its_fixture,
            an_instrument_that_reads_live_data_needs_corpora_that_agree,
        ]
    }

    fn run(lab: &Lab, role: &str, arguments: &[&str]) -> Ran {
        Ran::of(lab.command(std::env::current_exe().unwrap()).env(crate::ROLE, role).args(arguments))
    }

    /// Each test's name and result, by name.
    fn results(ran: &Ran) -> Vec<String> {
        let lines = ran.stdout.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "));
        let mut results: Vec<_> = lines.map(|(name, result)| format!("{} {result}", name.trim())).collect();
        results.sort();
        assert_eq!(ran.code != 0, results.iter().any(|result| result.ends_with("FAILED")), "{}", ran.stdout);
        results
    }

    fn every_directory_is_a_named_test() {
        let expected = ["gate::control-rule ok", "gate::must-fire::bad ok", "gate::must-stay-quiet::good ok"];
        assert_eq!(results(&run(&Lab::with_gate(), "plain", &[])), expected);
        assert_eq!(results(&run(&Lab::with_gate(), "plain", &["must-fire"])), expected[1..2]);
    }

    fn every_row_is_a_named_test() {
        let (lab, token) = (Lab::with_gate(), format!("ghp_{}", "a1".repeat(18)));
        let rows = format!("hook: gate.sh\nmust-fire: ['forbidden a::b/c', missed, forbidden {token}]\n");
        let listed = run(lab.write("fixtures/gate/instrument.yaml", rows), "plain", &["--list"]).stdout;
        assert!(!listed.contains(&token), "{listed}");
        let rows = listed.lines().take(3).map(|line| line.strip_suffix(": test").unwrap());
        let alone: Vec<_> = rows.flat_map(|name| results(&run(&lab, "plain", &["--exact", name]))).collect();
        assert_eq!(alone[..2], ["gate::must-fire::forbidden a::b/c ok", "gate::must-fire::missed FAILED"]);
        assert!(alone[2].starts_with("gate::must-fire::forbidden *** #") && alone[2].ends_with(" ok"), "{alone:?}");
    }

    fn no_instrument_is_a_failing_test() {
        assert_eq!(results(&run(&Lab::new(), "plain", &[])), ["mustfire::no-instruments FAILED"]);
        assert_eq!(
            results(&run(Lab::new().write("mustfire.yaml", "fixturs: x"), "plain", &[])),
            ["mustfire::start FAILED"]
        );
    }

    fn a_failing_control_fails_itself_and_the_rule() {
        let ran = run(Lab::with_gate().case("must-fire/bad", &bash("ls")), "plain", &[]);
        assert_eq!(
            results(&ran),
            ["gate::control-rule FAILED", "gate::must-fire::bad FAILED", "gate::must-stay-quiet::good ok"]
        );
        for wanted in
            ["= environment: ", "= observed: quiet", "= reproduce: cargo test -- --exact gate::must-fire::bad"]
        {
            assert!(ran.stdout.contains(wanted), "{}", ran.stdout);
        }
    }

    /// This is how nextest runs them.
    fn each_listed_test_gives_the_same_result_alone() {
        let lab = Lab::with_gate();
        let others = [group("", "sh chime.sh"), group("", "sh other.sh")];
        lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", GATE_COMMAND)], "Stop": others}}));
        lab.write("mustfire.yaml", "exempt: {chime.sh: Only a sound.}").write("fixtures/old/a.txt", "");
        lab.case("must_fire/a", "").case("must-fire/odd", "sayz: x").write("fixtures/gate/must-fire/loose.yaml", "");
        let together = results(&run(&lab, "plain", &[]));
        let failed = |name| format!("{name} FAILED");
        let expected = [
            "chime.sh::exempt ignored".into(),
            failed("gate::control-rule"),
            "gate::must-fire::bad ok".into(),
            failed("gate::must-fire::loose.yaml"),
            failed("gate::must-fire::odd"),
            "gate::must-stay-quiet::good ok".into(),
            failed("gate::must_fire"),
            failed("old::leftover"),
            failed("other.sh::uncovered"),
        ];
        assert_eq!(together, expected);
        let listed = run(&lab, "plain", &["--list", "--format", "terse"]).stdout;
        let names = listed.lines().map(|line| line.strip_suffix(": test").unwrap());
        let mut alone: Vec<_> = names.flat_map(|name| results(&run(&lab, "plain", &["--exact", name]))).collect();
        alone.sort();
        assert_eq!(alone, together);
    }

    fn a_command_and_a_git_hook_must_give_a_corpus_what_they_give_its_fixture() {
        let kinds = [
            "command: .githooks/pre-commit\nfires: TODO\nexamined: 'read (\\d+)'",
            "git_hook: pre-commit\ninstall: cp .githooks/* .git/hooks",
        ];
        for instrument in kinds {
            let lab = Lab::new();
            lab.write(".githooks/pre-commit", "#!/bin/sh\necho read 1\n! grep TODO NOTES.md\n");
            lab.write("fixtures/gate/instrument.yaml", instrument)
                .write("corpora/gate/fires.yaml", "fixture: must-fire/a");
            lab.case("must-fire/a", "files: {NOTES.md: TODO}").case("must-stay-quiet/a", "files: {NOTES.md: fine}");
            lab.write("corpora/gate/quiet.yaml", "fixture: must-stay-quiet/a\nfiles: {NOTES.md: TODO}");
            assert_eq!(
                results(&run(&lab, "plain", &["corpus"])),
                ["gate::corpus::fires ok", "gate::corpus::quiet FAILED"]
            );
        }
    }

    fn an_instrument_that_reads_live_data_needs_corpora_that_agree() {
        let lab = Lab::new();
        lab.write("mustfire.yaml", "checks: [gate]").write("fixtures/gate/instrument.yaml", "builtin: no-todo");
        lab.case("must-fire/a", "files: {NOTES.md: TODO}").case("must-stay-quiet/a", "files: {NOTES.md: fine}");
        lab.write("corpora/gate/fires.yaml", "fixture: must-fire/a");
        assert_eq!(results(&run(&lab, "rust", &["parity"])), ["gate::parity-rule FAILED"]);
        assert_eq!(run(lab.write("corpora/gate/quiet.yaml", "fixture: must-stay-quiet/a"), "rust", &[]).code, 0);
        lab.write("corpora/gate/quiet.yaml", "fixture: must-stay-quiet/a\nfiles: {NOTES.md: TODO}");
        assert_eq!(results(&run(&lab, "rust", &["corpus"])), ["gate::corpus::fires ok", "gate::corpus::quiet FAILED"]);
        if cfg!(feature = "cli") {
            let code = |notes| run(lab.write("NOTES.md", notes), "cli", &["check"]).code;
            assert_eq!([code("fine"), code("TODO"), code("panic")], [0, 1, 2]);
            let has_landlock = landlock_denies_writes();
            assert_eq!(lab.path("written").exists(), !has_landlock);
        }
    }

    fn landlock_denies_writes() -> bool {
        #[cfg(target_os = "linux")]
        {
            use landlock::{Compatible, RulesetAttr};
            let rules = landlock::Ruleset::default().set_compatibility(landlock::CompatLevel::HardRequirement);
            rules.handle_access(landlock::AccessFs::MakeReg).is_ok()
        }
        #[cfg(not(target_os = "linux"))]
        false
    }

    fn a_rust_instrument_gets_the_same_tests() {
        let lab = Lab::new();
        assert!(results(&run(&lab, "rust", &[])).contains(&"no-todo::control-rule FAILED".into()));
        lab.write("fixtures/no-todo/instrument.yaml", "builtin: no-todo").write("NOTES.md", "fine");
        lab.write("fixtures/no-todo/must-fire/todo/project/NOTES.md", "TODO")
            .write("fixtures/no-todo/must-stay-quiet/as-is/case.yaml", "");
        lab.write("fixtures/no-todo/cannot-tell/empty/project/NOTES.md", "");
        assert_eq!(run(&lab, "rust", &[]).code, 0);
        lab.write("fixtures/no-todo/must-fire/todo/project/NOTES.md", "TODO panic");
        assert_eq!(results(&run(&lab, "rust", &["must-fire"])), ["no-todo::must-fire::todo FAILED"]);
    }
}
