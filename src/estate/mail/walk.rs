//! The one pass over a mail root.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::files::{Evidence, Folder, Key, Message, Role, guesses};
use crate::estate::Unreadable;
use crate::estate::record::Record;
use crate::files::{self, Reader};

/// The folders in a box. What comes before the first of them is the box.
const STATES: [&str; 8] = ["inbox", "claiming", "seen", "done", "expired", "stranded", "shown", "receipts"];
const FILES_PER_TASK: usize = 128;

#[derive(Default)]
pub(super) struct Found {
    pub messages: Vec<Message>,
    pub evidence: Vec<Evidence>,
    /// For each receipt that cannot be read, the ids that it may name.
    pub damaged: Vec<Vec<Key>>,
    /// The boxes whose receipts cannot be listed. `None` stands for all.
    pub sealed: Vec<Option<Key>>,
    pub unreadable: Vec<Unreadable>,
    pub files: usize,
}

struct Walk<'a> {
    root: &'a Path,
    /// Where links have led so far, so that a loop ends and nothing is read twice.
    followed: Mutex<HashSet<PathBuf>>,
    found: Mutex<Found>,
}

pub(super) fn read(root: &Path) -> Found {
    let walk = Walk { root, followed: Mutex::new([files::resolved(root)].into()), found: Mutex::default() };
    walk.folder(root);
    let mut found = walk.found.into_inner().unwrap_or_else(PoisonError::into_inner);
    found.unreadable.sort_by(|a, b| a.path.cmp(&b.path));
    found
}

impl Walk<'_> {
    fn folder(&self, path: &Path) {
        let folder = Arc::new(self.describe(path));
        let (mut names, mut below) = (Vec::new(), Vec::new());
        let listed = fs::read_dir(path).and_then(|entries| {
            for entry in entries {
                let entry = entry?;
                let (kind, name) = (entry.file_type()?, entry.file_name());
                let is_mail = files::has_extension(
                    Path::new(&name),
                    if folder.role == Role::Markers { "json marker" } else { "json" },
                );
                if kind.is_dir() || kind.is_symlink() && self.leads_to_a_new_folder(&entry.path(), is_mail) {
                    // Senders stage unfinished writes in `tmp`.
                    below.extend((path != self.root || name != "tmp").then(|| entry.path()));
                } else if is_mail && !files::is_litter(&name.to_string_lossy()) {
                    names.push((name, kind.is_file()));
                }
            }
            Reader::in_folder(path)
        });
        match listed {
            Ok(reader) => {
                names.par_chunks(FILES_PER_TASK).for_each(|names| self.add(read_files(&folder, &reader, names)))
            }
            Err(cause) => self.add(Found {
                unreadable: vec![Unreadable::new(path, cause)],
                sealed: (folder.role != Role::Messages).then_some(folder.mailbox).into_iter().collect(),
                ..Found::default()
            }),
        }
        drop(names);
        below.par_iter().for_each(|path| self.folder(path));
    }

    /// A link that leads nowhere may have been a folder of mail, so it is entered, and fails there.
    fn leads_to_a_new_folder(&self, link: &Path, is_named_like_mail: bool) -> bool {
        let Ok(target) = dunce::canonicalize(link) else { return !is_named_like_mail };
        let mut followed = self.followed.lock().unwrap_or_else(PoisonError::into_inner);
        let overlaps = |other: &PathBuf| target.starts_with(other) || other.starts_with(&target);
        target.is_dir() && !followed.iter().any(overlaps) && followed.insert(target)
    }

    fn describe(&self, path: &Path) -> Folder {
        let parts: Vec<_> = path
            .strip_prefix(self.root)
            .unwrap_or(path)
            .iter()
            .map(|part| part.to_string_lossy().to_lowercase())
            .collect();
        let role = match parts.iter().rfind(|part| STATES.contains(&part.as_str())).map(String::as_str) {
            Some("receipts") => Role::Receipts,
            Some("shown") => Role::Markers,
            _ => Role::Messages,
        };
        let mailbox = parts.iter().take_while(|part| !STATES.contains(&part.as_str())).last().map(|name| Key::of(name));
        Folder { path: path.to_owned(), role, mailbox }
    }

    fn add(&self, more: Found) {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        found.messages.extend(more.messages);
        found.evidence.extend(more.evidence);
        found.damaged.extend(more.damaged);
        found.sealed.extend(more.sealed);
        found.unreadable.extend(more.unreadable);
        found.files += more.files;
    }
}

fn read_files(folder: &Arc<Folder>, reader: &Reader, names: &[(std::ffi::OsString, bool)]) -> Found {
    let mut found = Found { files: names.len(), ..Found::default() };
    let mut buffer = Vec::new();
    for (file, is_regular) in names {
        let read = reader.read(file, *is_regular, &mut buffer);
        let (name, text) = (file.to_string_lossy(), files::decode(&buffer));
        let record = read
            .map_err(|cause| cause.to_string())
            .and_then(|()| Record::parse(&text).map_err(|cause| cause.to_string()));
        let failure = match (folder.role, record) {
            (Role::Messages, Ok(record)) => {
                found.messages.push(Message::read(folder, &name, &record));
                continue;
            }
            (Role::Messages, Err(cause)) => cause,
            (_, record) => match Evidence::read(folder, &name, record.as_ref().ok()) {
                Some(evidence) => {
                    found.evidence.push(evidence);
                    continue;
                }
                None => {
                    found.damaged.push(guesses(&name, &text));
                    record.err().unwrap_or_else(|| "it names no message".into())
                }
            },
        };
        found.unreadable.push(Unreadable::new(&folder.path.join(file), failure));
    }
    found
}
