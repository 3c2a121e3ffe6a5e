//! What an instrument finds in its world, seen from inside a hook.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{GATE, Lab, bash, group};
use crate::{assert_card, assert_holds, assert_ready, proven_by};

/// Runs `checks` as a hook on `event`, with mounts and with copies. Each line must succeed.
#[track_caller]
fn inside(lab: &Lab, event: &str, case: &str, checks: &str) {
    lab.hook(
        event,
        "",
        &format!("#!/bin/bash\ninput=$(cat)\ntrap 'echo \"failed: $BASH_COMMAND\" >&2; exit 1' ERR\n{checks}\n"),
    );
    lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh").case("must-stay-quiet/look", case);
    for level in ["namespaces", "landlock"] {
        let mut command = lab.mustfire(&["prove", "--format", "json"]);
        let card = &proven_by(command.env("MUSTFIRE_CONFINEMENT", level).env("OUTER_SECRET", "x"))["cards"][0];
        assert_eq!(card["controls"][0]["observed"], "quiet", "{level}: {card:#}");
    }
}

#[test]
fn code_and_dependencies_are_there_and_state_is_not() {
    let lab = Lab::new();
    lab.write(".gitignore", "logs/\n*.log\nnode_modules/\ndist/\n.env\n.claude/\n").git("init -b real-branch");
    for path in [
        "src/a.txt",
        "logs/deep/old.txt",
        "old.log",
        "kept.log",
        ".env",
        "node_modules/p/x.log",
        "dist/tool",
        ".claude/rules.txt",
        ".claude/state/seen",
    ] {
        lab.write(path, "x");
    }
    for path in [
        "~/.ssh/id",
        "~/.claude/logs/a.jsonl",
        "~/.claude/projects/p/s.jsonl",
        "~/.claude/scripts/lib.sh",
        "~/.cache/uv/a/b/c",
    ] {
        lab.write(path, "x");
    }
    lab.git("add -f src kept.log");
    lab.git("commit -m real-history");
    let checks = r#"
        for there in src/a.txt kept.log node_modules/p/x.log dist/tool .claude/rules.txt logs/deep ~/.claude/logs ~/.claude/scripts/lib.sh ~/.cache/uv/a/b/c; do test -e $there; done
        for gone in logs/deep/old.txt old.log .env .claude/state/seen fixtures ~/.ssh ~/.claude/logs/a.jsonl ~/.claude/projects/p; do test ! -e $gone; done
        test -z "$OUTER_SECRET"
        test "$(basename "$PWD")" = project
        test "$PWD" = "$CLAUDE_PROJECT_DIR"
        touch ~/.cache/uv/.lock logs/new
        test "$(git branch --format='%(refname:short)')" = real-branch
        test "$(git log --all --format=%s)" = Start
        test -z "$(git status --porcelain)"
        test "$(git show HEAD:src/a.txt)" = x
        git fsck --strict"#;
    inside(&lab, "Stop", "", checks);
}

#[test]
fn a_large_project_is_committed_when_a_hook_looks() {
    let lab = Lab::new();
    for number in 0..300 {
        lab.write(&format!("src/{}/{number}.txt", number % 7), number.to_string().repeat(number * 100));
    }
    lab.git("init");
    inside(
        &lab,
        "Stop",
        "",
        "test $(git ls-files src | wc -l) = 300\ntest -z \"$(git status --porcelain)\"\ngit fsck --strict",
    );
    inside(&lab, "Stop", "", "git show HEAD:src/5/299.txt | cmp - src/5/299.txt");
}

#[test]
fn every_layer_and_placeholder_is_planted() {
    let lab = Lab::new();
    lab.write("replaced.txt", "old").write("removed.txt", "old");
    for (path, text) in [
        ("project/replaced.txt", "${project} $${home} ${other}"),
        ("home/h", "${session}"),
        ("tmp/t", "${now-2h:unix}"),
        ("git/mail/m", "m"),
        ("bin/gh", "#!/bin/sh\r\necho stand-in\r\n"),
    ] {
        lab.write(&format!("fixtures/gate/must-stay-quiet/look/{path}"), text);
    }
    let checks = r#"
        test "$(basename "$PWD")" = web
        cd "$CLAUDE_PROJECT_DIR"
        test "$(cat replaced.txt)" = "$PWD "'${home} ${other}'
        test ! -e removed.txt
        test "$(cat ~/h)" = "$CLAUDE_CODE_SESSION_ID"
        test $(( ($(date +%s) - $(cat "$TMPDIR/t")) / 600 )) = 12
        test -f .git/mail/m
        test "$(gh)" = stand-in
        test "$WHERE" = "$HOME"
        test -n "$(find replaced.txt -mtime +2)"
        test -z "$(command -v git)""#;
    inside(
        &lab,
        "Stop",
        "{cwd: web, without: [git], env: {WHERE: '${home}'}, ages: {replaced.txt: 4d}, files: {removed.txt: null}}",
        checks,
    );
}

#[test]
fn the_git_key_builds_history() {
    let case = "
branch: topic
files: {staged.txt: s, loose.txt: l}
git:
  commits:
    - {branch: main, message: First, files: {a.txt: one, b.txt: two}}
    - {message: Second, age: 3d, files: {a.txt: changed, b.txt: null}}
  refs: {refs/tags/v1: main}
  staged: [staged.txt]
  worktrees: {side: {files: {c.txt: c}}}
  packed: true
env: {SIDE: '${worktree:side}'}";
    let checks = r#"
        test "$(git branch --show-current)" = topic
        test "$(git log --format=%s | xargs)" = "Second First Start"
        test "$(git log -1 --format=%cr)" = "3 days ago"
        test "$(cat a.txt)" = changed
        test "$(git status --porcelain | xargs)" = "A staged.txt ?? loose.txt"
        grep -q refs/tags/v1 .git/packed-refs
        test "$(git -C "$SIDE" status --porcelain --branch | xargs)" = '## side ?? c.txt'"#;
    inside(&Lab::new(), "Stop", case, checks);
}

#[test]
fn the_world_agrees_with_the_event() {
    let edit = "event: {tool_name: Edit, tool_input: {file_path: src/a.ts, old_string: before, new_string: after}}";
    let absolute = r#"[[ $input == *"\"file_path\":\"$PWD/src/a.ts\""*'"replace_all":false'* ]]"#;
    inside(&Lab::new(), "PreToolUse", edit, &format!("{absolute}\ntest $(cat src/a.ts) = before"));
    inside(
        &Lab::new(),
        "PostToolUse",
        edit,
        r#"test $(cat src/a.ts) = after; [[ $input == *'"lines":["-before","+after"]'* ]]"#,
    );
    let stop = "transcript: [{user: Fix it}, {tool_name: Bash, tool_input: {command: make}, tool_response: built}]\nevent: {last_assistant_message: Fixed}";
    let checks = r#"
        transcript=$(echo ~/.claude/projects/*/"$CLAUDE_CODE_SESSION_ID".jsonl)
        [[ $input == *"$transcript"* ]]
        test $(grep -c '"message":' "$transcript") = 4
        grep -q '"tools":.*"name":"Write"' "$transcript"
        grep -q '"type":"tool_result","content":"built"' "$transcript"
        tail -1 "$transcript" | grep -q '"type":"last-prompt"'
        grep '"message":' "$transcript" | tail -1 | grep -q '"role":"assistant".*"text":"Fixed"'"#;
    inside(&Lab::new(), "Stop", stop, checks);
}

#[test]
fn toolchains_under_home_still_work() {
    let lab = Lab::new();
    lab.write("~/bin/shim", "#!/bin/sh\nexec \"$HOME/.pyenv/versions/1/bin/real\"\n")
        .write("~/.pyenv/versions/1/bin/real", "#!/bin/sh\necho ran\n");
    lab.write("~/opt/tool/bin/tool", "#!/bin/sh\ncat ~/opt/tool/lib/data\n").write("~/opt/tool/lib/data", "data");
    symlink(lab.path("~/opt/tool/bin/tool"), lab.path("~/bin/tool")).unwrap();
    inside(&lab, "Stop", "", "test $(shim) = ran\ntest $(tool) = data");
}

#[test]
#[ignore = "needs uv"]
fn uv_runs_a_script_from_its_cache_under_home() {
    let lab = Lab::new();
    lab.write("script.py", "# /// script\n# dependencies = []\n# ///\nprint('ran')\n").write("~/bin/.keep", "");
    let installed = crate::support::Ran::of(
        lab.command("sh").args(["-c", "cp \"$(command -v uv)\" ~/bin && uv run --offline script.py"]),
    );
    assert_eq!(installed.stdout, "ran\n", "{}", installed.stderr);
    inside(&lab, "Stop", "", "test $(uv run script.py) = ran");
}

#[test]
fn a_linked_claude_folder_is_writable_and_without_state() {
    let lab = Lab::new();
    lab.write("~/dotfiles/claude/calls.log", "old").write_private("~/dotfiles/private");
    symlink(lab.path("~/dotfiles/claude"), lab.path(".claude")).unwrap();
    inside(&lab, "Stop", "", "test ! -e .claude/calls.log\ntest ! -e ~/dotfiles/private\necho new > .claude/calls.log");
    assert_eq!(std::fs::read_to_string(lab.path(".claude/calls.log")).unwrap(), "old");
}

#[test]
fn neighbours_get_earlier_events_and_not_the_event_itself() {
    let lab = Lab::with_gate();
    let gate = group("Bash", "test ! -e vetoed && test -e read || { echo Read it first. >&2; exit 2; } # gate.sh");
    lab.settings(&json!({"hooks": {"PreToolUse": [gate, group("Bash", "touch vetoed; exit 2")], "PostToolUse": [group("Read", "touch read")]}}));
    lab.case(
        "must-stay-quiet/good",
        &(bash("ls") + "before: [{hook_event_name: PostToolUse, tool_name: Read, tool_input: {file_path: a}}]"),
    );
    assert_ready(&lab.card());
}

#[test]
fn a_plugin_elsewhere_is_writable_under_its_own_name() {
    let lab = Lab::with_gate();
    let script = GATE.replace("case", "cd \"$CLAUDE_PLUGIN_ROOT\"/../guard && cat planted > ledger && touch \"$CLAUDE_PLUGIN_DATA/x\" || exit 1\ncase");
    lab.remove(".claude").write("~/src/guard/gate.sh", script).write("mustfire.yaml", "plugin: ~/src/guard");
    lab.write(
        "~/src/guard/hooks/hooks.json",
        json!({"hooks": {"PreToolUse": [group("Bash", "${CLAUDE_PLUGIN_ROOT}/gate.sh")]}}).to_string(),
    );
    lab.write("fixtures/gate/must-fire/bad/plugin/planted", "")
        .write("fixtures/gate/must-stay-quiet/good/plugin/planted", "");
    assert_ready(&lab.card());
    assert!(!lab.path("~/src/guard/ledger").exists());
}

#[test]
fn a_file_that_the_world_left_out_is_not_the_hooks_fault() {
    let lab = Lab::with_gate();
    lab.write("~/.config/gate/words", "forbidden")
        .write(".claude/hooks/gate.sh", GATE.replace("case", "cat ~/.config/gate/words >/dev/null || exit 1\ncase"));
    let card = lab.card();
    assert_card(&card, "CANNOT_TELL", &["confinement", "confinement"]);
    assert_holds(&card["findings"][0]["message"], "~/.config/gate/words");
    assert_ready(&lab.write("fixtures/gate/instrument.yaml", "hook: gate.sh\nkeep: [~/.config/gate]").card());
    assert_card(&lab.remove("~/.config").card(), "NEEDS_FIX", &["crashed", "crashed"]);
}
