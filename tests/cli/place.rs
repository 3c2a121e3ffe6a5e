//! A world keeps the project's place in its repository, its remotes and its modes, with mounts and with copies.

use serde_json::{Value, json};

use crate::support::{GATE, Lab, Ran, bash, group};
use crate::{LEVELS, assert_card, assert_holds, assert_ready, codes, proven_by};

/// Makes the gate do `first`, and die if any line of that fails.
fn doing<'l>(lab: &'l Lab, first: &str) -> &'l Lab {
    lab.write(".claude/hooks/gate.sh", GATE.replace("#!/bin/sh", &format!("#!/bin/bash\nset -e\n{first}")))
}

#[track_caller]
fn assert_ready_at_both(lab: &Lab) {
    LEVELS.into_iter().for_each(|level| assert_ready(&lab.card_at(level)));
}

#[track_caller]
fn assert_in_doubt(card: &Value, fix: &str) {
    assert_card(card, "CANNOT_TELL", &["confinement", "confinement"]);
    assert_holds(&card["findings"][0]["fix"], fix);
}

fn commit(lab: &Lab, folder: &str, options: &str) {
    for command in [&format!("init {options}"), "add -A", "commit -m Real"] {
        lab.git(&format!("-C {folder} {command}"));
    }
}

/// A project with a gate, in `folder` of the lab.
fn gate_in(folder: &str) -> Lab {
    let lab = Lab::named(folder);
    crate::support::copy_tree(&Lab::with_gate().project, &lab.project);
    lab
}

#[test]
fn a_project_in_a_subfolder_has_the_rest_of_its_repository_above_it() {
    for siblings in [1, 600] {
        let lab = gate_in("repo/apps/web");
        (0..siblings).for_each(|number| _ = lab.write(&format!("../../lib/{number}.txt"), "x"));
        lab.write("../../.gitignore", "*.log").write("../../old.log", "x");
        commit(&lab, "../..", "-b main");
        assert_ready_at_both(doing(&lab, "test -f ../../lib/0.txt -a ! -e ../../old.log"));
        let checks = r#"test "$(git rev-parse --show-prefix)" = apps/web/
            test "$(git show HEAD:lib/0.txt)" = x
            test "$(git status --porcelain)" = "A  apps/web/new.txt"
            test -z "$SIDE" -o -f "$SIDE/.claude/settings.json""#;
        let keys =
            "files: {new.txt: x}\ngit: {staged: [new.txt], worktrees: {side: {}}}\nenv: {SIDE: '${worktree:side}'}";
        lab.write("fixtures/gate/instrument.yaml", format!("hook: gate.sh\n{keys}"));
        assert_ready_at_both(doing(&lab, checks));

        lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh");
        assert_ready_at_both(doing(&lab, "test -z \"$(git status --porcelain)\"\ngit ls-files ../../lib | grep -q ."));
        let from_the_top = "\"$(git rev-parse --show-toplevel)\"/.claude/hooks/gate.sh";
        lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", from_the_top)]}}));
        LEVELS.into_iter().for_each(|level| assert_eq!(lab.card_at(level)["verdict"], "NEEDS_FIX"));
    }
}

#[test]
fn a_project_in_a_home_that_is_a_repository_is_a_subfolder_of_it() {
    let lab = gate_in("home/work");
    lab.write_private("~/private").git("-C .. init -b main");
    assert_ready_at_both(doing(&lab, "test \"$(git rev-parse --show-toplevel)\" = \"$HOME\" -a ! -e ~/private"));
}

#[test]
fn a_project_that_is_home_is_itself() {
    assert_ready_at_both(doing(&gate_in("home"), "test \"$CLAUDE_PROJECT_DIR\" = \"$HOME\""));
}

#[test]
fn a_linked_worktree_and_a_separate_git_folder_stay_so() {
    let lab = Lab::with_gate();
    let checks = r#"test -f .git -a -z "$(git status --porcelain)" -a "$(git branch --show-current)" = topic
        test "$(git log --format=%s)" = Start
        [[ $PWD == */project ]] || test -f "$(git rev-parse --git-common-dir)/../.claude/settings.json""#;
    doing(&lab, checks).write("fixtures/gate/instrument.yaml", "hook: gate.sh\nbranch: topic");
    commit(&lab, ".", "-b main");
    for folder in ["../beside", ".claude/worktrees/inside"] {
        lab.git(&format!("worktree add {folder}"));
        for level in LEVELS {
            let mut command = lab.mustfire(&["prove", "--format", "json", "-C", folder]);
            assert_ready(&proven_by(command.env("MUSTFIRE_CONFINEMENT", level))["cards"][0]);
        }
    }
    lab.git("init --separate-git-dir ../apart");
    assert_ready_at_both(&lab);
}

#[test]
fn a_project_without_git_gets_a_repository_only_if_the_case_asks() {
    let lab = Lab::with_gate();
    lab.git("init ../tmp");
    assert_ready_at_both(doing(&lab, "git rev-parse 2>&- && exit 1"));
    doing(&lab, "git rev-parse").write("fixtures/gate/instrument.yaml", "hook: gate.sh\nbranch: main");
    assert_ready_at_both(&lab);
}

#[test]
fn the_trunk_and_the_remotes_are_the_real_ones_without_their_login() {
    let lab = Lab::with_gate();
    commit(&lab, ".", "-b master");
    lab.git("remote add upstream https://me:hunter2@example.invalid/a.git");
    lab.git("update-ref refs/remotes/upstream/master HEAD");
    lab.git("remote set-head upstream master");
    let checks = r#"test "$(git branch --show-current)" = master
        test "$(git remote get-url upstream)" = https://example.invalid/a.git
        git diff --quiet upstream/HEAD @{upstream}"#;
    assert_ready_at_both(doing(&lab, checks));

    doing(&lab, "[ \"$(git branch --show-current)\" = main ] || exit 0");
    let (_, scan) = lab.json("scan");
    assert_eq!(codes(&scan["readings"][1]), ["did-not-fire"]);
    assert_eq!(scan["readings"][1]["findings"][0]["cause"], "absent-branch");
    assert_eq!(lab.card()["findings"][0]["cause"], "absent-branch");
}

#[test]
fn a_trunk_may_have_any_name_unless_the_clone_is_partial() {
    let lab = Lab::with_gate();
    commit(doing(&lab, "[ \"$(git branch --show-current)\" = main ] || exit 0"), ".", "-b develop");
    lab.git("checkout -b topic");
    assert_holds(&lab.card()["findings"][0]["message"], "trunk is `develop`");
    for keys in ["branch: main", "git: {commits: [{branch: side, from: main}], refs: {refs/tags/v1: main}}"] {
        assert_ready(&lab.write("fixtures/gate/instrument.yaml", format!("hook: gate.sh\n{keys}")).card());
    }
    lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh").git("remote add -t topic origin /nowhere");
    assert_ready(&lab.card());
}

#[test]
fn a_hook_that_asks_about_real_submodules_is_in_doubt() {
    let lab = Lab::with_gate();
    commit(doing(&lab, "git submodule status"), ".", "-b main");
    assert_ready(&lab.card());
    assert_in_doubt(&lab.write(".gitmodules", "").card(), "stand-in");
}

#[test]
fn history_that_the_real_repository_has_is_asked_of_the_case_even_when_the_error_is_hidden() {
    let lab = Lab::with_gate();
    commit(&lab, ".", "-b main");
    lab.git("commit --allow-empty -m More");
    lab.git("tag v1");
    let asks =
        [("diff HEAD~1", "git.commits", "commits: [{}]"), ("log v1..", "git.refs", "refs: {refs/tags/v1: main}")];
    for (command, key, supplied) in asks.into_iter().chain([("describe --tags", "git.refs", asks[1].2)]) {
        doing(&lab, &format!("git {command} >/dev/null 2>&1 || true"))
            .write("fixtures/gate/instrument.yaml", "hook: gate.sh");
        LEVELS.into_iter().for_each(|level| assert_in_doubt(&lab.card_at(level), key));
        assert_ready_at_both(lab.write("fixtures/gate/instrument.yaml", format!("hook: gate.sh\ngit: {{{supplied}}}")));
    }
    assert_card(&doing(&lab, "git diff no-such-branch").card(), "NEEDS_FIX", &["crashed", "crashed"]);
}

#[test]
fn the_users_git_configuration_is_asked_of_the_case_where_it_changes_the_answer() {
    let lab = Lab::with_gate();
    commit(&lab, ".", "-b main");
    lab.git("config hooks.strict true");
    lab.write("~/.gitconfig", "[user]\nemail = me@corp.example\n");
    assert_ready_at_both(doing(&lab, "git config user.email > who.log"));
    for (key, value) in [("hooks.strict", "true"), ("user.email", "me@corp.example")] {
        doing(&lab, &format!("[ \"$(git config --get {key})\" = {value} ]"));
        lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh");
        LEVELS.into_iter().for_each(|level| assert_in_doubt(&lab.card_at(level), "git.config"));
        let supplied = format!("hook: gate.sh\ngit: {{config: {{{key}: {value}}}}}");
        assert_ready_at_both(lab.write("fixtures/gate/instrument.yaml", supplied));
    }
}

#[test]
fn a_tracked_file_of_any_size_is_committed() {
    let lab = Lab::with_gate();
    lab.write("model.bin", "").write("small.bin", vec![7; 200_000]);
    commit(&lab, ".", "-b main");
    std::fs::File::create(lab.path("model.bin")).unwrap().set_len(65 << 20).unwrap();
    let checks = "test $(git cat-file -s HEAD:model.bin) = $((65 << 20))\ngit show HEAD:small.bin | cmp - small.bin";
    assert_ready(&doing(&lab, checks).card());
}

#[test]
fn what_the_user_cannot_write_the_hook_cannot_write() {
    for locked in ["logs", "logs/hook.log", "hook.log", "."] {
        let lab = Lab::with_gate();
        lab.write(".gitignore", "logs\n*.log").write("logs/hook.log", "old").write("hook.log", "old");
        doing(&lab, "date >> logs/hook.log\ndate >> hook.log\ntouch new logs/new");
        let card = |level: &str| {
            let mut command = lab.unprivileged();
            proven_by(command.args(["prove", "--format", "json"]).env("MUSTFIRE_CONFINEMENT", level))["cards"][0].take()
        };
        LEVELS.into_iter().for_each(|level| assert_ready(&card(level)));
        Ran::of(lab.command("chmod").args(["a-w", locked]));
        LEVELS.into_iter().for_each(|level| assert_card(&card(level), "NEEDS_FIX", &["crashed", "crashed"]));
        Ran::of(lab.command("chmod").args(["u+w", locked]));
    }
}

#[test]
fn code_in_a_folder_that_is_named_like_state_stays() {
    let lab = Lab::with_gate();
    lab.write(".gitignore", ".claude").write(".claude/cache/lib/rules.sh", "").write(".claude/cache/a.json", "{}");
    assert_ready_at_both(doing(&lab, ". .claude/cache/lib/rules.sh\ntest ! -e .claude/cache/a.json"));
}

#[test]
fn a_copy_has_small_build_output_and_says_where_it_only_links_to_large() {
    let lab = Lab::with_gate();
    lab.write(".gitignore", "dist").write("dist/deep/a.js", "x");
    assert_ready_at_both(doing(&lab, "test -n \"$(find dist -type f)\""));
    std::fs::File::create(lab.path("dist/big")).unwrap().set_len(20 << 20).unwrap();
    assert_in_doubt(&lab.card_at("landlock"), "keep: [dist]");
    assert_ready_at_both(lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\nkeep: [dist]"));
    lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\nfiles: {dist/deep/b.js: x}");
    assert_ready_at_both(doing(&lab, "test -f dist/deep/a.js -a -f dist/deep/b.js"));
    assert!(!lab.path("dist/deep/b.js").exists());
}

#[test]
fn in_a_copy_a_fixed_path_is_a_doubt_only_where_it_changes_the_answer() {
    let lab = Lab::with_gate();
    let fixed = format!("/tmp/{}", lab.top.file_name().unwrap().display());
    assert_ready_at_both(doing(&lab, &format!("date >> {fixed}.log || true")));
    let knows_its_place = format!("[ \"$CLAUDE_PROJECT_DIR\" = '{}' ] || exit 2", lab.project.display());
    for script in [format!("date 2>&- >> {fixed}.log || exit 2"), knows_its_place] {
        assert_ready(&doing(&lab, &script).card());
        assert_eq!(lab.card_at("landlock")["verdict"], "CANNOT_TELL", "{script}");
    }
}

#[test]
fn a_temporary_folder_with_a_space_is_not_the_hooks_fault() {
    let lab = Lab::with_gate();
    lab.settings(&json!({"hooks": {"PreToolUse": [group("Bash", "$CLAUDE_PROJECT_DIR/.claude/hooks/gate.sh")]}}));
    lab.case("must-fire/bad", &bash("forbidden")).write("../t m p/.keep", "");
    let mut command = lab.mustfire(&["prove", "--format", "json"]);
    command.env("MUSTFIRE_CONFINEMENT", "landlock").env("TMPDIR", lab.top.join("t m p"));
    assert_ready(&proven_by(&mut command)["cards"][0]);
}
