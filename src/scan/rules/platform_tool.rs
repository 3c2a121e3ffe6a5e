//! A GNU-only or BSD-only command.

use super::{Find, Rule, Symptom};
use crate::report::Finding;
use crate::scan::hook::{Hook, severity};
use crate::script::Script;

pub(super) static RULE: Rule = Rule {
    code: "platform-tool",
    meaning: "It works on one of Linux and macOS. GNU `stat -f` is the worst: it prints a file system's details before it \
        fails, so a fallback after it gives both outputs.",
    explains: &[Symptom::Crash, Symptom::Silent],
    find: Find::InHook(find),
};

/// The program, its flag, where that works, and what in a script shows that it knows.
const FLAGS: [(&str, &str, &str, &str); 7] = [
    ("stat", "-f", "BSD", "stat -c"),
    ("stat", "-c", "GNU", "stat -f"),
    ("date", "-d", "GNU", "date -"),
    ("date", "-j", "BSD", "date -d"),
    ("date", "-v", "BSD", "date -d"),
    ("grep", "-P", "GNU", "ggrep"),
    ("sed", "-i ''", "BSD", "uname"),
];

fn find(hook: &Hook) -> Vec<Finding> {
    let asks_the_system = |script: &Script| ["uname", "OSTYPE"].iter().any(|sign| script.line_of(sign).is_some());
    let mut findings = Vec::new();
    for script in hook.scripts.iter().filter(|script| !asks_the_system(script)) {
        findings.extend(script.commands.iter().filter_map(|(words, line)| in_command(hook, script, words, *line)));
    }
    findings
}

fn in_command(hook: &Hook, script: &Script, words: &[String], line: usize) -> Option<Finding> {
    let (name, arguments) = words.split_first()?;
    let has = |flag: &str| {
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
        let message = format!("`{program} {flag}` works only with the {system} tools");
        return Some(finding(&message, "Use a form that both have, or give it a fallback."));
    };
    let call = |start: usize| text[start..].split(' ').take(3).collect::<Vec<_>>().join(" ");
    let swapped = format!("{}{}{}", call(gnu), &text[bsd + call(bsd).len()..gnu], call(bsd));
    let message = "GNU `stat -f` prints a file system's details before it fails, so on Linux this gives both outputs";
    Some(finding(message, "Try `stat -c` first.").replacing(&text[bsd..gnu + call(gnu).len()], &swapped))
}
