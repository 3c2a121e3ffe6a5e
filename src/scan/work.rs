//! Whether a hook that refuses nothing was seen to do its job, by writing a file or by starting a program.

use std::path::{Path, PathBuf};

use super::hook::Hook;
use super::probe::Probed;
use super::stand_in;
use crate::agents::Event;
use crate::run::Run;
use crate::script;
use crate::trace::Trace;
use crate::util::files;

/// Programs that only report, and whose manuals give another code than 2 for a finding.
const CHECKERS: &str =
    "biome clippy eslint flake8 golangci jest mypy phpstan pyright pytest rubocop ruff shellcheck vet vitest";
/// Other words by which a command line says that it only reports, and those by which it says that it changes something.
/// A stand-in cannot show which of the two its program does.
const CHECKING: &str = "analyze audit check lint pylint test tests tsc typecheck";
const CHANGING: &str = "a apply autocorrect black build codegen fix fmt format generate i install w write";

#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub path: PathBuf,
    pub(super) text: String,
    /// Text that it has on every run: a value of the event, or else its first word.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub holds: String,
    /// It is the file of the event, or has some of the event in it or in its name.
    follows_the_event: bool,
}

/// The files in `run` that the hook itself chose to write, as against the caches and logs of its tools.
pub(super) fn meant(hook: &Hook, event: &Event, run: &Run) -> Vec<Write> {
    let values = [Some(event.gist()), event.tool_name(), Some(&run.site.session)];
    let is_named = |part: &Path| {
        let name = files::name(part);
        let stem = name.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
        name.len() > 2 && hook.mentions(&[&name]) || stem.len() > 4 && hook.mentions(&[stem])
    };
    let write = |(path, text): &(PathBuf, String)| {
        let is_the_events = event.path().is_some_and(|file| path.ends_with(file));
        let holds = values.into_iter().flatten().find(|value| text.contains(value));
        let is_named_for_it = values.iter().flatten().any(|value| path.to_string_lossy().contains(value));
        let is_a_commit = path.ends_with(".git/logs/HEAD");
        let is_meant = is_the_events
            || is_a_commit
            || path.ancestors().take(2).any(is_named)
            || path.to_string_lossy().contains(&run.site.session);
        (is_meant && !path.ends_with(stand_in::CALLS)).then(|| Write {
            path: path.clone(),
            text: text.clone(),
            holds: holds
                .map_or_else(|| first_word(text).into(), |value| value.replace(&run.site.session, "${session}")),
            follows_the_event: is_the_events || holds.is_some() || is_named_for_it,
        })
    };
    run.written.iter().filter_map(write).collect()
}

fn first_word(text: &str) -> &str {
    let mut words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 3);
    words.find(|word| word.chars().all(char::is_alphabetic)).or(text.get(..1)).unwrap_or_default()
}

/// The path of `write` as a case names it, with `*` for the digits of a time.
pub(crate) fn as_a_pattern(hook: &Hook, probed: &Probed, write: &Write) -> String {
    let tmp = probed.site.unlocate(&probed.site.tmp.to_string_lossy());
    let shown = hook.project.show(&write.path).replace(&probed.site.session, "${session}");
    let shown = shown.strip_prefix(&tmp).map_or(shown.clone(), |inside| format!("${{tmp}}{inside}"));
    regex::Regex::new(r"[0-9][0-9T_:-]{3,}[0-9]").expect("it is valid").replace_all(&shown, "*").into()
}

/// A file that shows the hook at work. One that reads its event must write some of it, or write only on some events.
pub(crate) fn at_work<'h>(hook: &'h Hook) -> Option<(&'h Probed, &'h Write)> {
    let reads_its_event = hook.reads_its_event();
    let is_conditional = hook.sound_probes().any(|probed| probed.writes.is_empty());
    let mut writes = hook.sound_probes().flat_map(|probed| probed.writes.iter().map(move |write| (probed, write)));
    writes.find(|(_, write)| write.follows_the_event || is_conditional || !reads_its_event)
}

/// Whether `probed` started a program that changes something, with the file of the event if the hook reads that.
pub(crate) fn starts_its_program(hook: &Hook, probed: &Probed) -> bool {
    let is_only_a_question =
        |call: &str| call.ends_with(" --version") || call.ends_with(" -v") || call.ends_with(" --help");
    // A program whose output the hook only takes in is a source, and not its work.
    let is_a_source = |call: &str| {
        let takes_its_output = |trace: &Trace| {
            let starts_it = |step: &usize| {
                trace.steps[*step].started.iter().any(|own| stand_in::program_in(call) == files::name(own))
            };
            trace.own().rfind(starts_it).is_some_and(|step| {
                trace.point(step).words.is_some()
                    && trace.script(step).source[..trace.point(step).bytes.start].trim_end().ends_with("$(")
            })
        };
        !changes_something(hook, call)
            && !call.contains(probed.probe.event.gist())
            && !call.starts_with(stand_in::FETCH)
            && probed.trace.as_deref().is_some_and(takes_its_output)
    };
    probed.calls.iter().any(|call| !is_a_check(hook, call) && !is_only_a_question(call) && !is_a_source(call))
}

pub(super) fn changes_something(hook: &Hook, call: &str) -> bool {
    has_a_word(hook, call, CHANGING)
}

/// Whether the command line `call` only reports.
pub(super) fn is_a_check(hook: &Hook, call: &str) -> bool {
    (has_a_word(hook, call, CHECKERS) || has_a_word(hook, call, CHECKING)) && !changes_something(hook, call)
}

/// Whether its failure is known not to be a refusal by itself.
pub(super) fn never_exits_2(hook: &Hook, call: &str) -> bool {
    has_a_word(hook, call, CHECKERS) && !has_a_word(hook, call, "tsc make")
}

/// As against a task that is only named like a check, and may mend what it finds.
pub(super) fn is_a_known_checker(hook: &Hook, call: &str) -> bool {
    has_a_word(hook, call, CHECKERS) || has_a_word(hook, call, "pylint tsc")
}

/// A script of `package.json` also goes by what it runs.
fn has_a_word(hook: &Hook, call: &str, among: &str) -> bool {
    let words: Vec<_> = call.split(' ').filter(|word| !word.contains(['/', '.'])).collect();
    let script = script::package_script(&words, &hook.source.project).map(|(_, command)| command).unwrap_or_default();
    let mut all = words.iter().copied().chain(script.split(' ')).flat_map(|word| word.split([':', '-', '=']));
    all.any(|word| among.split_whitespace().any(|own| own.eq_ignore_ascii_case(word)))
}
