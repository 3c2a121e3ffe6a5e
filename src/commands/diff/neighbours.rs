//! Inputs beside one that is refused. A pattern that was narrowed still matches its plainest sample, but not all of these.

use crate::agents::{Event, Slot};

const FILLER: &str = "extra";
/// How many gaps between words are filled, each by itself.
const MOST_GAPS: usize = 4;

pub(super) fn of(event: &Event) -> Vec<Event> {
    let Some(mut action) = event.action() else { return Vec::new() };
    let pieces: Vec<_> = action.slots().into_iter().map(|(slot, text)| (slot, text.clone())).collect();
    let mut events = Vec::new();
    for (index, (slot, piece)) in pieces.iter().enumerate() {
        let others = if *slot == Slot::Path { of_a_path(piece) } else { of_a_text(piece) };
        for other in others.into_iter().filter(|other| other != piece) {
            let mut action = action.clone();
            *action.slots()[index].1 = other;
            events.push(event.doing(&action));
        }
    }
    events
}

fn of_a_path(path: &str) -> Vec<String> {
    let deeper = (!path.starts_with(['/', '$', '~'])).then(|| format!("{FILLER}/{path}"));
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    [format!("{path}.{FILLER}"), format!("{folder}{FILLER}/{name}")].into_iter().chain(deeper).collect()
}

/// No word is made longer: to stop matching inside other words is what a mended pattern should do.
fn of_a_text(text: &str) -> Vec<String> {
    let gaps = text.match_indices(' ').take(MOST_GAPS);
    let filled = gaps.map(|(at, _)| format!("{} {FILLER}{}", &text[..at], &text[at..]));
    let mut texts = vec![format!("{text} {FILLER}"), format!("{FILLER} && {text}"), text.replace(' ', "  ")];
    // A placeholder such as `${project}` has only one spelling.
    if !text.contains("${") {
        texts.extend([text.to_uppercase(), text.to_lowercase()]);
    }
    texts.extend(filled);
    texts
}
