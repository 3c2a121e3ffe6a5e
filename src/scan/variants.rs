//! A violation that was caught, in the other forms and circumstances in which models really commit it.

use serde_json::json;

use super::hook::Hook;
use super::inputs;
use super::probe::{Probe, Purpose, Variant};
use super::setup::{Setup, WORKTREE};
use crate::agents::{Action, Deed, Event, Tool};

/// Programs that a machine may well lack.
const OPTIONAL: [&str; 4] = ["jq", "uv", "node", "bun"];
const LINK: &str = "docs/link.txt";

pub(super) fn of(hook: &Hook, caught: &Probe) -> Vec<Probe> {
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
    if let Some(path) =
        path.as_ref().filter(|_| passes_elsewhere && caught.origin.is_some() && setup.in_words().is_empty())
    {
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
    let tools = event.agent.tools();
    let is_usual = |tool: &&Tool| tools.usual_for(tool.deed).is_some_and(|usual| usual.name == tool.name);
    let Some((tool, action)) = event.tool().filter(is_usual).zip(event.action()) else { return Vec::new() };
    let (subject, padding) = (action.subject(), "\n# padding, padding, padding, padding".repeat(2_900));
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
    let Some(sibling) = tool.deed.sibling().and_then(|deed| tools.usual_for(deed)) else { return Vec::new() };
    let written = action.written().unwrap_or_default();
    vec![
        (Variant::Large, with(subject.into(), Some(format!("{written}{}", padding.repeat(4))))),
        (Variant::SiblingTool, inputs::through(event, sibling.name)),
    ]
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
