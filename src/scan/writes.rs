//! Whether a hook that refuses nothing was seen to do its job by writing a file.

use std::path::{Path, PathBuf};

use super::hook::Hook;
use super::probe::Probed;
use crate::agents::Event;
use crate::run::Run;
use crate::util::files;

#[derive(Clone, Debug)]
pub(super) struct Write {
    path: PathBuf,
    /// It is the file of the event, or has some of the event in it.
    follows_the_event: bool,
}

/// The files in `run` that the hook itself chose to write, as against the caches and logs of its tools.
pub(super) fn meant(hook: &Hook, event: &Event, run: &Run) -> Vec<Write> {
    let values = [Some(event.gist()), event.tool_name(), Some(&run.site.session)];
    let is_named = |part: &Path| {
        let name = files::name(part);
        name.len() > 2 && hook.mentions(&[&name])
    };
    let write = |(path, text): &(PathBuf, String)| {
        let is_the_events = event.path().is_some_and(|file| path.ends_with(file));
        let has_a_value =
            values.iter().flatten().any(|value| text.contains(value) || path.to_string_lossy().contains(value));
        let is_meant = is_the_events
            || path.ancestors().take(2).any(is_named)
            || path.to_string_lossy().contains(&run.site.session);
        is_meant.then(|| Write { path: path.clone(), follows_the_event: is_the_events || has_a_value })
    };
    run.written.iter().filter_map(write).collect()
}

/// A file that shows the hook at work. One that reads its event must write some of it, or write only on some events.
pub(super) fn at_work<'h>(hook: &'h Hook) -> Option<&'h Path> {
    let sound: Vec<&Probed> = hook.real_probes().filter(|probed| !probed.crashed()).collect();
    let reads_its_event = hook.reads_its_event();
    let is_conditional = sound.iter().any(|probed| probed.writes.is_empty());
    let mut writes = sound.into_iter().flat_map(|probed| &probed.writes);
    writes.find(|write| write.follows_the_event || is_conditional || !reads_its_event).map(|write| write.path.as_path())
}
