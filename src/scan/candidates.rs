//! Inputs that a pattern may decide, going by the source alone: for `mutate`, and for code that `scan` cannot trace.

use crate::agents::{Action, Deed, Slot};
use crate::script::Clue;

const FOLDER: &str = "src";
const FILE: &str = "notes.txt";

/// One text to try.
pub(crate) struct Candidate<'c> {
    /// The likeliest have the lowest.
    pub rank: usize,
    /// The part of it that comes from the clue.
    pub sample: &'c str,
    pub text: String,
}

/// What to try in place of `old`, which is in a slot of this kind. `escape` makes a sample stand for itself there.
pub(crate) fn candidates<'c>(
    clue: &'c Clue,
    slot: Slot,
    old: &str,
    escape: impl Fn(&str) -> String,
) -> Vec<Candidate<'c>> {
    let mut candidates = Vec::new();
    for (other, sample) in clue.swaps.iter().filter(|(other, sample)| other != sample && old.contains(other)) {
        candidates.push(Candidate { rank: 0, sample, text: old.replacen(other, &escape(sample), 1) });
    }
    let folder = old.rsplit_once('/').map_or(FOLDER, |(folder, _)| folder);
    for sample in &clue.samples {
        let text = escape(sample);
        let around = match slot {
            Slot::Path => [
                format!("{folder}/{}", text.trim_start_matches('/')),
                format!("{folder}/a{text}"),
                format!("{text}/a.txt"),
            ],
            Slot::Text => [format!("{old} {text}"), format!("{text} a"), format!("a {text} a")],
        };
        candidates.extend([text].into_iter().chain(around).zip(1..).map(|(text, rank)| Candidate {
            rank,
            sample,
            text,
        }));
    }
    candidates
}

/// The slot that `text` looks meant for.
pub(super) fn slot_for(text: &str) -> Slot {
    if !text.contains(' ') && text.contains(['.', '/']) { Slot::Path } else { Slot::Text }
}

/// A call that does `deed`, and has `text` wherever a hook would look for it.
pub(super) fn carrying(deed: Deed, text: &str) -> Action {
    let (whole, is_a_name) = (Some(text.to_owned()), !text.contains(char::is_whitespace));
    match deed {
        Deed::Shell => Action::Shell { command: text.into(), output: whole },
        Deed::Edit => Action::Edit { path: as_path(text), old: Some("old text".into()), new: whole },
        Deed::Read | Deed::Write => Action::call(deed, as_path(text), whole),
        Deed::Delegate => {
            Action::Delegate { task: text.into(), to: Some(if is_a_name { text } else { "Explore" }.into()) }
        }
        Deed::Fetch | Deed::Other => Action::Call(text.into()),
    }
}

/// A file in the project whose path has `text`, if any can.
fn as_path(text: &str) -> String {
    let path = text.trim_start_matches('/');
    let is_an_ending =
        path.starts_with('.') && path.len() < 7 && !path.starts_with(".env") && !path.starts_with(".git");
    if text.contains(char::is_whitespace) || text.contains("..") {
        format!("{FOLDER}/{FILE}")
    } else if is_an_ending {
        format!("{FOLDER}/notes{path}")
    } else if path.ends_with('/') {
        format!("{path}{FILE}")
    } else {
        path.into()
    }
}
