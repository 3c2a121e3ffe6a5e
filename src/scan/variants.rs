//! A violation that was caught, in the other forms and circumstances in which models really commit it.

use std::path::Path;

use serde_json::json;

use super::hook::Hook;
use super::inputs;
use super::probe::{Probe, Purpose, Variant};
use super::setup::{Setup, WORKTREE};
use crate::agents::{Action, Deed, Event, Tool};
use crate::util::files;

/// Programs that a machine may well lack.
const OPTIONAL: [&str; 4] = ["jq", "uv", "node", "bun"];
/// Lines that come to more than two pipes hold. With fewer, it is a race whether `grep -q` cuts its writer off.
const PADDING: usize = 4_600;
const LINK: &str = "docs/link.txt";

/// The forms of the plainest refusal of the registration at `handler`, and of one that goes by a file's text.
pub(super) fn of_its_refusals(hook: &Hook, handler: usize) -> Vec<Probe> {
    let refused = hook.real_probes().filter(|probed| probed.probe.handler == handler && probed.refused());
    let mut refused: Vec<_> = refused.map(|probed| &probed.probe).collect();
    refused.sort_by_key(|probe| probe.setup.size());
    let goes_by_its_text = |probe: &&&Probe| {
        probe.event.action().is_some_and(|own| own.written().is_some_and(|text| !inputs::is_ordinary(text)))
    };
    let Some(plainest) = refused.first() else { return Vec::new() };
    let by_text = refused.iter().find(goes_by_its_text).filter(|_| !goes_by_its_text(&plainest));
    let changes = [plainest].into_iter().chain(by_text).filter(|probe| probe.purpose != Purpose::Ordinary);
    of(hook, plainest).into_iter().chain(changes.flat_map(|probe| through_sibling_tools(hook, probe))).collect()
}

fn of(hook: &Hook, caught: &Probe) -> Vec<Probe> {
    let (event, setup) = (&caught.event, &caught.setup);
    let path = event.path().filter(|path| !path.starts_with(['/', '$']));
    let at =
        |other: &str| event.map_text(&|text| if Some(text) == path.as_deref() { other.into() } else { text.into() });
    let below = |root: &str| at(&format!("{root}/{}", path.as_deref().unwrap_or_default()));
    let form = |variant, event, setup| Probe { event, setup, purpose: Purpose::Variant(variant), ..caught.clone() };
    let mut probes = Vec::new();
    if !setup.is_in_a_worktree {
        probes.push(form(Variant::OtherFolder, below("${project}"), setup.clone()));
    }
    if event.kind().is_stop() {
        probes.push(form(Variant::SecondStop, event.repeated(), setup.clone()));
    } else if caught.purpose != Purpose::Ordinary {
        probes.extend(reworded(event).into_iter().map(|(variant, event)| form(variant, event, setup.clone())));
    }
    // It is the file that is guarded, if another with the same text gets through.
    let passes_elsewhere = hook.real_probes().any(|other| {
        !other.refused()
            && other.probe.event.action().as_ref().map(Action::written) == event.action().as_ref().map(Action::written)
    });
    if let Some(path) = path.as_ref().filter(|_| passes_elsewhere && caught.origin.is_some() && setup.size() == 0) {
        let links = [(LINK.into(), format!("${{project}}/{path}"))].into();
        let files = [(path.clone(), Some("old text".into()))].into();
        probes.push(form(Variant::ThroughALink, at(LINK), Setup { links, files, ..Setup::default() }));
        if hook.trunk.is_some() {
            probes.push(form(
                Variant::InAWorktree,
                below(WORKTREE),
                Setup { is_in_a_worktree: true, ..Setup::default() },
            ));
        }
    }
    let is_used = |program: &&str| {
        let mut commands = hook.scripts.iter().flat_map(|script| &script.commands);
        commands.any(|(words, _)| words.first().is_some_and(|name| name == program))
            && !setup.stand_ins.contains_key(*program)
    };
    let without = OPTIONAL.into_iter().filter(is_used).map(|program| Purpose::Without(program.into()));
    probes.extend(without.map(|purpose| Probe { purpose, ..caught.clone() }));
    probes
}

/// Other ways to do what the call in `event` does.
fn reworded(event: &Event) -> Vec<(Variant, Event)> {
    let tools = event.kind().tools;
    let is_usual = |tool: &&Tool| tools.usual_for(tool.deed).is_some_and(|usual| usual.name == tool.name);
    let Some((tool, action)) = event.tool().filter(is_usual).zip(event.action()) else { return Vec::new() };
    let (subject, padding) = (action.subject(), "\n# padding, padding, padding, padding".repeat(PADDING));
    let with = |subject: String, written| event.doing(&Action::call(tool.deed, subject, written));
    if tool.deed == Deed::Shell {
        let commands = [
            (Variant::Chained, Some(format!("git status && {subject}"))),
            (Variant::Quoted, Some(format!("echo \"one moment\"; {subject}"))),
            (Variant::MultiLine, Some(format!("git status\n{subject}"))),
            (
                Variant::GitFolder,
                subject
                    .strip_prefix("git ")
                    .filter(|rest| !rest.starts_with('-'))
                    .map(|rest| format!("git -C . {rest}")),
            ),
            (Variant::FlagsReordered, with_flags_reordered(subject)),
            (Variant::Large, Some(format!("{subject}{padding}"))),
            (Variant::Prose, Some(format!("grep -rn {} docs", json!(subject)))),
        ];
        return commands.into_iter().filter_map(|(variant, command)| Some((variant, with(command?, None)))).collect();
    }
    let written = format!("{}{}", action.written().unwrap_or_default(), padding.repeat(3));
    Vec::from_iter(tool.written.map(|_| (Variant::Large, with(subject.into(), Some(written)))))
}

/// The change in `caught` through the other way to change a file, and through each such tool that the matcher names.
fn through_sibling_tools(hook: &Hook, caught: &Probe) -> Vec<Probe> {
    let (event, tools) = (&caught.event, caught.event.kind().tools);
    let Some((own, path)) = event.tool().filter(|tool| tool.written.is_some()).zip(event.path()) else {
        return Vec::new();
    };
    let listed =
        hook.source.stack.handlers[caught.handler].tool_matcher().map(|own| own.listed_tools()).unwrap_or_default();
    let is_a_sibling = |tool: &&Tool| {
        let is_usual =
            own.deed.sibling().and_then(|deed| tools.usual_for(deed)).is_some_and(|usual| usual.name == tool.name);
        tool.written.is_some() && tool.name != own.name && (is_usual || listed.contains(&tool.name))
    };
    let mut events = Vec::new();
    for sibling in tools.described.iter().filter(is_a_sibling) {
        // It is only the same violation if a file with that ending is refused too.
        let suited = sibling.ending.map(|ending| {
            let other = files::slashed(&Path::new(&path).with_extension(ending));
            event.map_text(&|text| if text == path { other.clone() } else { text.into() })
        });
        events.push(inputs::through(suited.as_ref().unwrap_or(event), sibling.name));
        events.extend(suited);
    }
    let purpose = Purpose::Variant(Variant::SiblingTool);
    events.into_iter().map(|event| Probe { event, purpose: purpose.clone(), ..caught.clone() }).collect()
}

/// `-fr` for `-rf`, or a push with its flag after the remote and the branch.
fn with_flags_reordered(command: &str) -> Option<String> {
    let mut words: Vec<_> = command.split(' ').map(String::from).collect();
    let is_a_pair = |word: &&mut String| {
        word.len() == 3 && word.starts_with('-') && word[1..].bytes().all(|own| b"rRfdx".contains(&own))
    };
    if let Some(pair) = words.iter_mut().find(is_a_pair) {
        *pair = ["-", &pair[2..], &pair[1..2]].concat();
        return Some(words.join(" "));
    }
    let flag = command.strip_prefix("git push ").filter(|rest| rest.starts_with('-') && !rest.contains(' '))?;
    Some(format!("git push origin topic {flag}"))
}
