//! A command that only Linux or only macOS has.

use std::sync::LazyLock;

use regex::Regex;

use super::{Find, Rule, Symptom, every_agent};
use crate::confine::process::End;
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::scan::probe::Probed;
use crate::scan::stand_in;
use crate::script::{Language, Script};

pub(super) static RULE: Rule = Rule {
    code: "platform-tool",
    meaning: "It works on one of Linux and macOS. GNU `stat -f` is the worst: it prints a file system's details before it \
        fails, so a fallback after it gives both outputs.",
    applies_to: every_agent,
    explains: &[Symptom::Crash, Symptom::Silent],
    find: Find::InHook(find),
};

/// The program, its flag, where that works, and what in a script shows that it knows.
const FLAGS: [(&str, &str, &str, &str); 14] = [
    ("stat", "-f", "BSD", "stat -c"),
    ("stat", "-c", "GNU", "stat -f"),
    ("date", "-d", "GNU", "date -"),
    ("date", "-j", "BSD", "date -d"),
    ("date", "-v", "BSD", "date -d"),
    ("grep", "-P", "GNU", "ggrep"),
    ("sed", "-i ''", "BSD", "uname"),
    ("sed", "-i ", "GNU", "sed -i ''"),
    ("sed", "-z", "GNU", "gsed"),
    ("timeout", "", "GNU", "command -v timeout"),
    ("mapfile", "", "bash 4", "BASH_VERSINFO"),
    ("readarray", "", "bash 4", "BASH_VERSINFO"),
    ("tac", "", "GNU", "tail -r"),
    ("md5sum", "", "GNU", "md5 "),
];

fn find(hook: &Hook) -> Vec<Finding> {
    let asks_the_system = |script: &Script| ["uname", "OSTYPE"].iter().any(|sign| script.line_of(sign).is_some());
    let mut findings = Vec::new();
    for script in hook.scripts.iter().filter(|script| !asks_the_system(script)) {
        findings.extend(script.commands.iter().filter_map(|(words, line)| in_command(hook, script, words, *line)));
        findings.extend(in_syntax(script));
    }
    findings.extend(of_another_system(hook));
    findings
}

/// What the bash 3.2 of macOS cannot parse.
fn in_syntax(script: &Script) -> Vec<Finding> {
    static BASH_4: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{\w+(?:,,|\^\^)\}|\b(?:declare|local) -A\b").expect("it is valid"));
    let found = BASH_4
        .find_iter(&script.source)
        .filter(|_| script.language == Language::Shell && script.line_of("BASH_VERSINFO").is_none());
    let finding = |found: regex::Match| {
        let message = "this needs bash 4, and macOS comes with bash 3.2";
        Finding::advisory(RULE.code, message, "Use `tr` to change case, and `case` for a table.")
            .at(&script.path, script.line_at(found.start()))
    };
    found.filter(|found| !script.comments.iter().any(|comment| comment.contains(&found.start()))).map(finding).collect()
}

/// A hook that fails for want of a program which this system cannot have.
fn of_another_system(hook: &Hook) -> Option<Finding> {
    let finding = |probed: &Probed| {
        let trace = probed.trace.as_ref().filter(|_| probed.run.end == End::Exit(127))?;
        let step = trace.last_running?;
        let program = trace.steps[step].missing_programs.iter().find(|own| stand_in::is_of_another_system(own))?;
        let (message, (file, line)) =
            (format!("it fails here, since only another system has {program}"), trace.place(step));
        let fix = format!("Test for it with `command -v {program}`, and use this system's own program otherwise.");
        Some(probed.shows(Finding::blocking(RULE.code, message, fix).at(file, line)))
    };
    hook.real_probes().find_map(finding).filter(|_| !hook.real_probes().any(Probed::did_something))
}

fn in_command(hook: &Hook, script: &Script, words: &[String], line: usize) -> Option<Finding> {
    let (name, arguments) = words.split_first()?;
    let has = |flag: &str| {
        if flag.is_empty() || flag == "-i " {
            return flag.is_empty() || arguments.windows(2).any(|pair| pair[0] == "-i" && !pair[1].is_empty());
        }
        arguments
            .iter()
            .any(|word| word.starts_with(flag) || flag == "-P" && word.starts_with('-') && word.contains('P'))
            || flag.contains(' ') && script.text_at(line).contains(flag)
    };
    let (program, flag, system, other) = FLAGS.iter().find(|(program, flag, ..)| name == program && has(flag))?;
    let text = script.text_at(line);
    let halves = text.find("stat -f").zip(text.find("stat -c")).filter(|(bsd, gnu)| bsd < gnu && *flag == "-f");
    let has_a_fallback = script.source.matches(other).count() > usize::from(other.ends_with('-'));
    if has_a_fallback && halves.is_none() {
        return None;
    }
    let is_foreign = (*system == "BSD") != cfg!(target_os = "macos");
    let failed = hook.real_probes().find(|probed| {
        let complains = probed.run.stderr.lines().any(|line| line.starts_with(&format!("{program}: ")));
        is_foreign && probed.crashed() && (complains || halves.is_some() && probed.run.stderr.contains("File:"))
    });
    let finding = |message: &str, fix: &str| {
        super::shown_by(
            failed,
            Finding::new(severity(failed.is_some()), RULE.code, message, fix).at(&script.path, line),
        )
    };
    let Some((bsd, gnu)) = halves else {
        let command = format!("{program} {flag}");
        let message = match *system {
            "BSD" => format!("`{}` works only with the BSD tools", command.trim()),
            _ => format!("`{}` works only with the {system} tools, which macOS does not come with", command.trim()),
        };
        return Some(finding(&message, "Use a form that both have, or give it a fallback."));
    };
    let call = |start: usize| text[start..].split(' ').take(3).collect::<Vec<_>>().join(" ");
    let swapped = format!("{}{}{}", call(gnu), &text[bsd + call(bsd).len()..gnu], call(bsd));
    let message = "GNU `stat -f` prints a file system's details before it fails, so on Linux this gives both outputs";
    Some(finding(message, "Try `stat -c` first.").replacing(&text[bsd..gnu + call(gnu).len()], &swapped))
}
