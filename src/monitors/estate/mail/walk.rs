//! Reads a mail root: first its receipts, and then its messages, which need not all be kept.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use rayon::prelude::*;

use super::files::{Evidence, Folder, Key, Message, Role, guesses};
use crate::monitors::estate::Unreadable;
use crate::monitors::estate::record::Record;
use crate::util::files::{self, Reader};

/// The folders in a box. What comes before the first of them is the box.
const STATES: [&str; 8] = ["inbox", "claiming", "seen", "done", "expired", "stranded", "shown", "receipts"];
const FILES_PER_TASK: usize = 128;

/// All of a root but its messages.
#[derive(Default)]
pub(super) struct Found {
    pub evidence: Vec<Evidence>,
    /// For each receipt that cannot be read, the ids that it may name.
    pub damaged: Vec<Vec<Key>>,
    /// The boxes whose receipts cannot be listed. `None` stands for all.
    pub sealed: Vec<Option<Key>>,
    pub unreadable: Vec<Unreadable>,
    pub files: usize,
    message_folders: Vec<Arc<Folder>>,
}

struct Walk<'a> {
    root: &'a Path,
    /// Where links have led so far, so that a loop ends and nothing is read twice.
    followed: Mutex<HashSet<PathBuf>>,
    found: Mutex<Found>,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn receipts(root: &Path) -> Found {
    let walk = Walk { root, followed: Mutex::new([files::resolved(root)].into()), found: Mutex::default() };
    walk.folder(root);
    walk.found.into_inner().unwrap_or_else(PoisonError::into_inner)
}

impl Found {
    /// Hands the messages to `take`, some at a time and on any thread. Returns what cannot be read.
    pub(super) fn messages(&self, take: impl Fn(Vec<Message>) + Sync) -> Vec<Unreadable> {
        let unreadable = Mutex::new(Vec::new());
        self.message_folders.par_iter().for_each(|folder| {
            let read = |name: &str, _: &str, record: Result<Record, String>| match record {
                Ok(record) => Some(Message::read(folder, name, &record)),
                Err(cause) => {
                    lock(&unreadable).push(Unreadable::new(&folder.path.join(name), cause));
                    None
                }
            };
            let is_mail = |entry: &fs::DirEntry, kind: fs::FileType| {
                folder.holds(&entry.file_name()) && !kind.is_dir() && !(kind.is_symlink() && entry.path().is_dir())
            };
            if let Err(cause) = read_folder(&folder.path, is_mail, read, &take) {
                lock(&unreadable).push(Unreadable::new(&folder.path, cause));
            }
        });
        unreadable.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Folder {
    fn holds(&self, name: &OsString) -> bool {
        let extensions = if self.role == Role::Markers { "json marker" } else { "json" };
        files::has_extension(Path::new(name), extensions) && !files::is_litter(&name.to_string_lossy())
    }
}

impl Walk<'_> {
    fn folder(&self, path: &Path) {
        let (folder, mut below, mut has_messages) = (Arc::new(self.describe(path)), Vec::new(), false);
        let is_a_receipt = |entry: &fs::DirEntry, kind: fs::FileType| {
            let is_mail = || folder.holds(&entry.file_name());
            if kind.is_dir() || kind.is_symlink() && self.leads_to_a_new_folder(&entry.path(), is_mail()) {
                // Senders stage unfinished writes in `tmp`.
                below.extend((path != self.root || entry.file_name() != "tmp").then(|| entry.path()));
                return false;
            }
            has_messages |= folder.role == Role::Messages;
            folder.role != Role::Messages && is_mail()
        };
        let read = |name: &str, text: &str, record: Result<Record, String>| {
            let evidence = Evidence::read(&folder, name, record.as_ref().ok());
            if evidence.is_none() {
                let mut found = lock(&self.found);
                found.files += 1;
                found.damaged.push(guesses(name, text));
                found.unreadable.push(Unreadable::new(
                    &path.join(name),
                    record.err().unwrap_or_else(|| "it names no message".into()),
                ));
            }
            evidence
        };
        let take = |evidence: Vec<Evidence>| {
            let mut found = lock(&self.found);
            found.files += evidence.len();
            found.evidence.extend(evidence);
        };
        let listed = read_folder(path, is_a_receipt, read, take);
        let mut found = lock(&self.found);
        match listed {
            Ok(()) => found.message_folders.extend(has_messages.then_some(folder)),
            Err(cause) => {
                found.unreadable.push(Unreadable::new(path, cause));
                found.sealed.extend((folder.role != Role::Messages).then_some(folder.mailbox));
            }
        }
        drop(found);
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
}

/// Reads the files that are `wanted` while it lists them, since a folder may hold a million.
/// `read` gets a file's name, text and record.
fn read_folder<T>(
    path: &Path,
    mut wanted: impl FnMut(&fs::DirEntry, fs::FileType) -> bool,
    read: impl Fn(&str, &str, Result<Record, String>) -> Option<T> + Sync,
    take: impl Fn(Vec<T>) + Sync,
) -> io::Result<()> {
    let (reader, mut names) = (Reader::in_folder(path)?, Vec::new());
    let read_some = |names: &[(OsString, bool)]| {
        let mut buffer = Vec::new();
        let one = |(name, is_regular): &(OsString, bool)| {
            let opened = reader.read(name, *is_regular, &mut buffer).map_err(|cause| cause.to_string());
            let text = files::decode(&buffer);
            read(
                &name.to_string_lossy(),
                &text,
                opened.and_then(|()| Record::parse(&text).map_err(|cause| cause.to_string())),
            )
        };
        take(names.iter().filter_map(one).collect());
    };
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let kind = entry.file_type()?;
        names.extend(wanted(&entry, kind).then(|| (entry.file_name(), kind.is_file())));
        if names.len() == 64 * FILES_PER_TASK {
            std::mem::take(&mut names).par_chunks(FILES_PER_TASK).for_each(read_some);
        }
    }
    names.par_chunks(FILES_PER_TASK).for_each(read_some);
    Ok(())
}
