//! Makes the files in a world agree with a tool call.

use std::io;
use std::path::Path;

use super::{Action, Event, Moment};
use crate::util::files;
use crate::util::site::Site;

/// What a call did to its file.
#[derive(Default)]
pub(super) struct FileChange {
    pub before: Option<String>,
    pub after: String,
}

/// An edit is only made where its old text is in the file, and the event after a call comes after the write.
pub(super) fn stage(event: &Event, cwd: &Path, site: &Site) -> io::Result<FileChange> {
    let Some(path) = event.path().filter(|_| event.tool().is_some_and(|tool| tool.ending.is_none())) else {
        return Ok(FileChange::default());
    };
    let (path, moment) = (cwd.join(path), event.kind().moment);
    let (has_run, on_disk) = (moment == Moment::AfterCall, files::read_text(&path).ok());
    let change = match event.action() {
        Some(Action::Write { text, .. }) if has_run => {
            FileChange { before: on_disk.clone(), after: text.unwrap_or_default() }
        }
        Some(Action::Edit { old, new, .. }) if moment != Moment::AfterFailedCall => {
            let (old, new) = (&old.unwrap_or_default(), &new.unwrap_or_default());
            let before = match on_disk.clone() {
                Some(text) if text.contains(old) => text,
                Some(text) if has_run && !new.is_empty() && text.contains(new) => text.replacen(new, old, 1),
                None if old.is_empty() && !has_run => return Ok(FileChange::default()),
                text => text.unwrap_or_default() + old,
            };
            let is_set = |flag: &&str| event.tool_input().is_some_and(|input| input[flag] == true);
            let count = if ["replace_all", "allow_multiple"].iter().any(is_set) { usize::MAX } else { 1 };
            let after = if has_run { before.replacen(old, new, count) } else { before.clone() };
            FileChange { before: Some(before), after }
        }
        _ => return Ok(FileChange { after: on_disk.unwrap_or_default(), before: None }),
    };
    if has_run || on_disk.as_ref() != Some(&change.after) {
        site.write(&path, change.after.as_bytes())?;
    }
    Ok(change)
}
