//! The programs that install and start git hooks, and what they print.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manager {
    Husky,
    Lefthook,
    PreCommit,
    SimpleGitHooks,
    /// The `husky` key in package.json, which only husky 4 reads.
    OldHusky,
    /// A plain script.
    None,
}

impl Manager {
    pub(crate) fn program(self) -> Option<&'static str> {
        match self {
            Self::Husky | Self::OldHusky => Some("husky"),
            Self::Lefthook => Some("lefthook"),
            Self::PreCommit => Some("pre-commit"),
            Self::SimpleGitHooks => Some("simple-git-hooks"),
            Self::None => None,
        }
    }

    /// Whether `script` is one that it installs to start itself.
    pub(super) fn wrote(self, script: &str) -> bool {
        match self {
            Self::Lefthook => script.contains("call_lefthook"),
            Self::PreCommit => script.contains("--hook-type="),
            Self::SimpleGitHooks => script.contains("SKIP_SIMPLE_GIT_HOOKS"),
            Self::OldHusky => script.contains("husky.sh") && script.contains("# Created by Husky"),
            Self::Husky | Self::None => false,
        }
    }

    /// Whether it says that it skipped a check, and ran none. It exits 0 all the same.
    pub(crate) fn skipped_everything(self, printed: &str) -> bool {
        let has_any = |signs: &[&str]| signs.iter().any(|sign| printed.contains(sign));
        match self {
            Self::Lefthook => has_any(&[" skipped · ", "(skip)"]) && !has_any(&["❯", "✔", "✓"]),
            Self::PreCommit => has_any(&["Skipped"]) && !has_any(&["Passed", "Failed"]),
            _ => false,
        }
    }
}

/// The program that `line` says was not found. Three managers turn a shell's 127 into the 1 of a refusal.
pub(crate) fn missing_program(line: &str) -> Option<&str> {
    let line = line.trim();
    let of_pre_commit = || line.strip_prefix("Executable `")?.strip_suffix("` not found");
    let of_lint_staged = || {
        let before_17 = || line.strip_suffix(" ENOENT")?.rsplit_once("spawn ");
        line.split_once("Task failed to spawn: ").or_else(before_17)?.1.split(' ').next()
    };
    let of_a_shell = || {
        let ends = [": not found", ": command not found", ": No such file or directory"];
        let (speaker, program) = ends.iter().find_map(|end| line.strip_suffix(end))?.rsplit_once(": ")?;
        let has_a_line_number = speaker.rsplit([' ', ':']).next()?.parse::<u32>().is_ok();
        (has_a_line_number || speaker.ends_with("env")).then(|| program.trim_matches(['\'', '‘', '’']))
    };
    of_pre_commit().or_else(of_lint_staged).or_else(of_a_shell)
}
