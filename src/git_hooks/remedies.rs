//! Edits that may make a silent hook refuse. One names a cause only if a run with it does refuse.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::{GitHook, Manager, PRE_COMMIT, PRE_PUSH};
use crate::report::Finding;
use crate::script::{Language, Script};
use crate::util::files;
use crate::util::yaml::places::{Place, Places};

/// The keys by which lefthook and pre-commit keep a check from running, or from a file.
const FILTERS: &str = "glob exclude skip only file_types exclude_tags files types types_or exclude_types stages";

pub(crate) struct Remedy {
    /// With the edit.
    pub finding: Finding,
    /// The edit is what the author meant. Otherwise it only shows what decided.
    pub is_a_fix: bool,
}

impl Remedy {
    fn fix(finding: Finding) -> Self {
        Self { finding, is_a_fix: true }
    }
}

impl GitHook {
    /// The likeliest first.
    pub(crate) fn remedies(&self) -> Vec<Remedy> {
        let mut remedies = Vec::new();
        for script in self.all_code().iter().filter(|own| own.language == Language::Shell) {
            match self.stage {
                PRE_COMMIT => remedies.extend(before_a_commit(script).into_iter().map(Remedy::fix)),
                PRE_PUSH => remedies.extend(before_a_push(script).map(|finding| Remedy { finding, is_a_fix: false })),
                _ => {}
            }
        }
        let text = files::read_text(&self.file).unwrap_or_default();
        let places = Places::of(&text);
        let own = places.as_ref().and_then(Places::root).and_then(|root| match self.manager {
            Manager::Lefthook => root.get(self.stage),
            other => (other == Manager::PreCommit).then_some(root),
        });
        let Some(own) = own else { return remedies };
        let config = Config { file: &self.file, text: &text, own };
        remedies.extend(config.fixes(self.stage).into_iter().map(Remedy::fix));
        remedies.extend(config.filters().into_iter().map(|finding| Remedy { finding, is_a_fix: false }));
        remedies
    }
}

fn before_a_push(script: &Script) -> Option<Finding> {
    static CURRENT_BRANCH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"git (branch --show-current|rev-parse --abbrev-ref HEAD|symbolic-ref --short (-q )?HEAD)")
            .expect("the pattern is valid")
    });
    let found = CURRENT_BRANCH.find(&script.source)?;
    let message = "it goes by the branch that is checked out, and any branch can be pushed to any other";
    let finding = Finding::blocking(
        "reads-current-branch",
        message,
        "Read the pushed refs from stdin: the third word of each line.",
    );
    let pushed_to = "cut -d ' ' -f 3 | cut -d / -f 3-";
    Some(finding.at(&script.path, script.line_at(found.start())).replacing(found.as_str(), pushed_to))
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
            let finding = Finding::blocking("check-skipped", message, fix).at(self.file, key.line());
            Some(finding.replacing(&format!("{name}:"), &format!("x-{name}:")))
        };
        self.own.all_entries().into_iter().filter_map(without).collect()
    }
}
