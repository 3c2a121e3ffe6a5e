//! Tells an exit code that the hook chose from one that befell it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::{Crash, Delivery, Doubt, DoubtKind, Ending, world};
use crate::agents::Answer;
use crate::confine::process::{End, Finished};
use crate::run::{Context, place_in};
use crate::script::{ExitStatement, Language, Script};
use crate::util::files;
use crate::world::scene::Planted;

/// The codes that stand in for a hook's own. No shell or usual signal gives one.
const MARKS: std::ops::Range<i32> = 170..255;

/// Tools whose manuals give exit 2 for trouble, and never for a result.
const TROUBLE_IS_2: &str = "awk cmp diff egrep expr fgrep gawk grep jq ls mawk rg sort tar";

/// Whether the hook decided or crashed.
///
/// Two failures block: another program's exit 2, and any failure under `onFailure: block`. Either can look like a
/// refusal that the hook meant, and only another run shows which it is.
pub(super) fn ending(context: &Context, delivery: &Delivery, index: usize, run: &Finished, answer: &Answer) -> Ending {
    let place = || place_in(&run.stderr, delivery.needs);
    let crashed = |cause: String| Ending::Crashed(Crash { cause, timed_out: answer.timed_out, place: place() });
    // Without walls a second run has real effects, so then only the source is asked.
    let may_run_again = context.worlds.sandbox.confines();
    let taken = || match may_run_again {
        true => exit_taken(context, delivery, index, &run.end),
        false => exits_for(delivery, index, &run.end).next(),
    };
    let code = || delivery.source.code(index, &delivery.needs.home);
    let computes_its_exit = || code().scripts.iter().any(|script| script.computes_its_exit);

    if let Some(cause) = gave_up(delivery, index, run) {
        return if may_run_again && taken().is_some() { Ending::Decided } else { crashed(cause) };
    }
    let Some(cause) = answer.failure.clone() else {
        let borrowed = another_programs_error(run).filter(|_| !computes_its_exit() && taken().is_none());
        return borrowed
            .map_or(Ending::Decided, |line| crashed(format!("its exit 2 is another program's error: {line}")));
    };
    if !answer.failed_closed || place().is_some() {
        return crashed(cause);
    }
    match taken() {
        Some((script, exit)) if !exit.handles_an_error || script.language == Language::Shell => Ending::Decided,
        None if matches!(run.end, End::Exit(1..126)) && (computes_its_exit() || code().has_unread_code) => {
            Ending::Inconclusive(Doubt {
                kind: DoubtKind::NotModelled,
                why: format!(
                    "it blocks only because the client takes a failure for a refusal, and nothing shows that it chose to {}",
                    run.end
                ),
                fix: "Refuse with exit 2 and a reason, so that a real crash stands out.".into(),
            })
        }
        _ => crashed(cause),
    }
}

/// The last line of a run that exits 2, if that is where a program reports an error of its own.
fn another_programs_error(run: &Finished) -> Option<&str> {
    let last = run.stderr.trim_end().lines().last().filter(|_| run.end == End::Exit(2))?;
    let (program, message) = last.split_once(": ").filter(|(program, _)| !program.contains(' '))?;
    let name = files::name(Path::new(program));
    let cannot_open = message.starts_with("can't open file ") && Language::of_interpreter(&name).is_some();
    (cannot_open || TROUBLE_IS_2.split(' ').any(|tool| tool == name)).then_some(last)
}

/// Shells and Python exit 2, which blocks, when they cannot read or parse the hook itself.
pub(super) fn gave_up(delivery: &Delivery, index: usize, run: &Finished) -> Option<String> {
    let last = run.stderr.trim_end().lines().last().filter(|_| run.end == End::Exit(2))?;
    let paths = &delivery.source.paths[index];
    let is_unreadable =
        |path: &PathBuf| last.contains(&*files::name(path)) && files::is_code(path) && files::open(path).is_err();
    (shell_complaint(last).is_some() || paths.iter().any(is_unreadable))
        .then(|| format!("its interpreter gave up: {last}"))
}

/// The script or shell that `line` names, if it has the form in which a shell reports an error.
pub(crate) fn shell_complaint(line: &str) -> Option<&Path> {
    static FORM: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([^:]+): (?:-c: |eval: )?(?:line )?[0-9]+: ").expect("the pattern is valid"));
    // Most refusals have no number, and need not wait for the pattern.
    let has_a_number = line.split(": ").skip(1).any(|part| part.trim_start_matches("line ").parse::<u32>().is_ok());
    let named = Path::new(has_a_number.then(|| FORM.captures(line))??.get(1)?.as_str());
    let is_a_shell =
        Language::of_interpreter(&files::name(named)).is_some_and(|(language, _)| language == Language::Shell);
    (is_a_shell || files::is_code(named) || named.parent() != Some(Path::new(""))).then_some(named)
}

/// The statement by which the handler at `index` comes to `end`. It is run again, with a code of its own in each that could.
pub(crate) fn exit_taken<'a>(
    context: &Context,
    delivery: &Delivery<'a>,
    index: usize,
    end: &End,
) -> Option<(&'a Script, &'a ExitStatement)> {
    let marked: Vec<_> = exits_for(delivery, index, end).zip(MARKS).collect();
    if marked.is_empty() {
        return None;
    }
    let mut again = delivery.only_to(index);
    for own in marked.chunk_by(|((a, _), _), ((b, _), _)| std::ptr::eq(*a, *b)) {
        let script = own[0].0.0;
        let text =
            own.iter().fold(script.source.clone(), |text, ((_, exit), mark)| with_mark(text, script, exit, *mark));
        match again.handlers.iter_mut().find(|(own, _)| *own == index).filter(|_| script.inline_at.is_some()) {
            Some((_, handler)) => handler.command = text,
            None => again.spec.scene.files.push(Planted::in_place_of(&script.path, &text)),
        }
    }
    let (done, ..) = world::visit(context, again.needs, &again.spec, &again).ok()?;
    let (_, run) = done.dispatch.runs.first()?;
    marked.into_iter().find(|(_, mark)| run.end == End::Exit(*mark)).map(|(taken, _)| taken)
}

/// The statements of the handler at `index` that could bring it to `end`.
fn exits_for<'a>(
    delivery: &Delivery<'a>,
    index: usize,
    end: &End,
) -> impl Iterator<Item = (&'a Script, &'a ExitStatement)> {
    let scripts = &delivery.source.code(index, &delivery.needs.home).scripts;
    let exits = scripts.iter().flat_map(|script| script.exits.iter().map(move |exit| (script, exit)));
    exits.filter(move |(_, exit)| exit.code != 0 && End::Exit(exit.code) == *end)
}

/// `text` with `mark` as the code of `exit`. Earlier marks have changed their statements, so the first match is this one.
fn with_mark(mut text: String, script: &Script, exit: &ExitStatement, mark: i32) -> String {
    let statement = &exit.spot.text;
    let lines_before = if script.inline_at.is_some() { 0 } else { exit.spot.line - 1 };
    let from = text.split_inclusive('\n').take(lines_before).map(str::len).sum::<usize>();
    let is_whole = |at: &usize| !text[at + statement.len()..].starts_with(|c: char| c.is_ascii_digit());
    let found = text[from..].match_indices(statement).map(|(at, _)| from + at).find(is_whole);
    // Python exits 1 when it is given a message.
    let marked =
        match statement.split_once('(').filter(|(_, rest)| rest.trim_start_matches('f').starts_with(['"', '\''])) {
            Some((callee, rest)) => format!("{callee}({mark}{})", "\n".repeat(rest.matches('\n').count())),
            None => statement.replacen(&exit.code.to_string(), &mark.to_string(), 1),
        };
    if let Some(at) = found {
        text.replace_range(at..at + statement.len(), &marked);
    }
    text
}
