//! Changes that may make a silent hook refuse. One names a cause only if a run with it does refuse.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::{GitHook, Manager, PRE_COMMIT, PRE_PUSH, SKIPPED};
use crate::report::Finding;
use crate::script::{Language, Script, Spot};
use crate::util::yaml::places::{Place, Places};
use crate::util::{files, shell};

/// The keys by which lefthook and pre-commit keep a check from running, or from a file.
const FILTERS: &str = "glob exclude skip only file_types exclude_tags files types types_or exclude_types stages";

pub(crate) struct Remedy {
    /// It has the edit too, where that is what the author meant.
    pub finding: Finding,
    pub file: PathBuf,
    /// The text that the file is tried with.
    pub text: String,
}

/// The edit of `finding` is the fix.
fn fix(finding: Finding) -> Option<Remedy> {
    let file = PathBuf::from(finding.file.as_ref()?);
    let before = files::read_text(&file).ok()?;
    let text = finding.edited(&before).filter(|text| *text != before)?;
    Some(Remedy { finding, file, text })
}

/// The edit of `finding` only shows what decided.
fn test(finding: Finding) -> Option<Remedy> {
    fix(finding).map(|own| Remedy { finding: Finding { edit: None, ..own.finding }, ..own })
}

impl GitHook {
    /// The likeliest first.
    pub(crate) fn remedies(&self) -> Vec<Remedy> {
        let mut remedies = Vec::new();
        for script in self.all_code().iter().filter(|own| own.language == Language::Shell) {
            remedies.extend(sources_husky(script).and_then(fix));
            remedies.extend(self.under_bash(script));
            match self.stage {
                PRE_COMMIT => remedies.extend(before_a_commit(script).into_iter().filter_map(fix)),
                PRE_PUSH => remedies.extend(before_a_push(script).and_then(test)),
                _ => {}
            }
        }
        let text = files::read_text(&self.file).unwrap_or_default();
        let places = Places::of(&text);
        let own = places.as_ref().and_then(Places::root).and_then(|root| match self.manager {
            Manager::Lefthook => root.get(self.stage),
            other => (other == Manager::PreCommit).then_some(root),
        });
        let config = own.map(|own| Config { file: &self.file, text: &text, own });
        remedies.extend(config.iter().flat_map(|config| config.fixes(self.stage)).filter_map(fix));
        remedies.extend(self.commands.iter().flat_map(|command| self.each_part_alone(command)).filter_map(test));
        remedies.extend(config.iter().flat_map(Config::filters).filter_map(test));
        remedies.extend(self.staged_globs.iter().map(|(file, glob)| for_any_file(file, glob)).filter_map(test));
        remedies
    }

    /// Husky gives a script to `sh`, whatever its first line says.
    fn under_bash(&self, script: &Script) -> Option<Remedy> {
        let is_huskys = self.manager == Manager::Husky && script.path == self.file;
        let has_sh = is_huskys || script.source.lines().next().is_some_and(|line| line.trim_end().ends_with("/sh"));
        let syntax = script.bashisms.first().filter(|_| has_sh && script.inline_at.is_none())?;
        let message = format!("it is run by `sh`, which lacks `{}`", syntax.text);
        let finding =
            Finding::blocking("bash-syntax", message, "Write it for `sh`, or move it to a script that bash runs.");
        let flag = if is_huskys { "-e" } else { "" };
        let text = format!("#!/bin/sh\n[ -n \"$BASH_VERSION\" ] || exec bash {flag} \"$0\" \"$@\"\n{}", script.source);
        Some(Remedy { finding: finding.at(&script.path, syntax.line), file: script.path.clone(), text })
    }

    /// For a command in the manager's file that starts a script among other things, as in `check || true`.
    fn each_part_alone(&self, command: &Spot) -> Vec<Finding> {
        let parts = shell::commands(&command.text);
        let alone = |words: &Vec<String>| {
            shell::started_file(words, |word| Some(self.top.join(word))).filter(|_| parts.len() > 1)?;
            let message = format!("`{}` refuses, and this command does not pass that on", words[0]);
            let finding = Finding::blocking("lost-exit", message, "Have the command end with that status.");
            Some(finding.at(&self.file, command.line).replacing(&command.text, &words.join(" ")))
        };
        parts.iter().filter_map(alone).collect()
    }
}

fn sources_husky(script: &Script) -> Option<Finding> {
    let is_it = |words: &[String]| matches!(words, [dot, path] if dot == "." && path.ends_with("/_/h"));
    let (_, line) = script.commands.iter().find(|(words, _)| is_it(words))?;
    let message = "husky's own `_/h` exits, so nothing after this line runs";
    let finding = Finding::blocking("ends-at-husky", message, "Remove the line.").at(&script.path, *line);
    Some(finding.replacing(script.text_at(*line), ""))
}

fn before_a_push(script: &Script) -> Option<Finding> {
    static CURRENT_BRANCH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"git (branch --show-current|rev-parse --abbrev-ref HEAD|symbolic-ref --short (-q )?HEAD)")
            .expect("the pattern is valid")
    });
    let found = CURRENT_BRANCH.find(&script.source)?;
    let message = "it goes by the branch that is checked out, and any branch can be pushed to any other";
    let fix = "Read the pushed refs from stdin: the third word of each line.";
    let finding =
        Finding::blocking("reads-current-branch", message, fix).at(&script.path, script.line_at(found.start()));
    Some(finding.replacing(found.as_str(), "cut -d ' ' -f 3 | cut -d / -f 3-"))
}

fn for_any_file(file: &Path, glob: &Spot) -> Finding {
    let message = format!("lint-staged gives this check only files that match `{}`", glob.text);
    Finding::blocking(SKIPPED, message, "Widen the glob.").at(file, glob.line).replacing(&glob.text, "**")
}

fn before_a_commit(script: &Script) -> Vec<Finding> {
    static WITHOUT_RENAMES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"--diff-filter=[ACDMTUXB]+\b").expect("the pattern is valid"));
    let mut findings = Vec::new();
    for filter in WITHOUT_RENAMES.find_iter(&script.source) {
        let (old, message) = (filter.as_str(), "its `--diff-filter` leaves out a file that is renamed and edited");
        let finding = Finding::blocking("renames-skipped", message, "Add `R` to the filter.");
        findings.push(finding.at(&script.path, script.line_at(filter.start())).replacing(old, &format!("{old}R")));
    }
    for (words, line) in script.commands.iter().filter(|(words, _)| words.first().is_some_and(|own| own == "git")) {
        let has = |name: &str| words.iter().any(|word| word == name);
        if let Some(verb) = ["grep", "diff"].into_iter().find(|verb| has(verb) && !has("--cached") && !has("--staged"))
        {
            let message = "it reads the files on disk, and what is committed is what was staged";
            let finding = Finding::blocking("reads-working-tree", message, "Add `--cached`.").at(&script.path, *line);
            let old = format!("{} {verb} ", words[words.iter().position(|word| word == verb).unwrap_or(1) - 1]);
            findings.push(finding.replacing(&old, &format!("{old}--cached ")));
        }
    }
    findings
}

/// What a manager's file has for one stage.
struct Config<'a> {
    file: &'a Path,
    text: &'a str,
    own: Place<'a>,
}

impl Config<'_> {
    fn fixes(&self, stage: &str) -> Vec<Finding> {
        let mut findings = Vec::new();
        let globs = self.own.all_under("glob").into_iter().flat_map(|own| own.items().into_iter().chain([own]));
        for glob in globs.filter(|glob| glob.scalar().is_some_and(|text| text.contains("**/"))) {
            let message = "in lefthook, `**/` stands for one folder or more, so the glob misses files beside those";
            let finding = Finding::blocking("glob-misses", message, "Take out `**/`: there `*` matches `/` too.");
            findings.push(finding.at(self.file, glob.line()).replacing("**/", ""));
        }
        for run in self.own.all_under("run") {
            let line = self.text.lines().nth(run.line() - 1).unwrap_or_default();
            let indent = " ".repeat(line.find("run").unwrap_or(0));
            if stage == PRE_PUSH {
                let message = "lefthook gives a command the pushed refs only with `use_stdin`";
                let finding = Finding::blocking("stdin-not-forwarded", message, "Add `use_stdin: true`.");
                findings.push(
                    finding.at(self.file, run.line()).replacing("run:", &format!("use_stdin: true\n{indent}run:")),
                );
            }
            if let Some(first) = run.source().lines().nth(1).filter(|_| run.source().starts_with('|')) {
                let message = "lefthook goes on after a line fails, so only the last line's status counts";
                let finding = Finding::blocking("lost-exit", message, "Start the block with `set -e`.");
                let indent = &first[..first.len() - first.trim_start().len()];
                findings.push(finding.at(self.file, run.line()).replacing(line, &format!("{line}\n{indent}set -e")));
            }
        }
        for entry in self.own.all_under("entry") {
            if let Some(text) = entry.scalar().filter(|text| text.contains("sh -c ") && text.ends_with(['\'', '"'])) {
                let message = "after `-c`, the shell takes the first file's name as `$0`, so that file is not checked";
                let finding = Finding::blocking("first-file-skipped", message, "End the entry with `--`.");
                findings.push(finding.at(self.file, entry.line()).replacing(text, &format!("{text} --")));
            }
        }
        findings
    }

    /// Both managers pass over a key that they do not know.
    fn filters(&self) -> Vec<Finding> {
        let without = |(key, _): (Place, Place)| {
            let name = key.scalar().filter(|name| FILTERS.split(' ').any(|own| own == *name))?;
            let (message, fix) = (format!("`{name}` keeps the check from this input"), format!("Correct `{name}`."));
            let finding = Finding::blocking(SKIPPED, message, fix).at(self.file, key.line());
            Some(finding.replacing(&format!("{name}:"), &format!("x-{name}:")))
        };
        self.own.all_entries().into_iter().filter_map(without).collect()
    }
}
