//! The repository that a world starts with: one commit that holds the project as it is now.

use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::{Index, IndexEntry, IndexTime, Oid};
use rayon::prelude::*;

use super::outline::Outline;
use super::pack::{self, Id, Object, ObjectKind, PACK, Pack};
use super::{AUTHOR, EMAIL};
use crate::util::files;
use crate::util::site::{Layout, Site};

/// Old enough not to count as recent work.
const AGE_SECONDS: i64 = 90 * 86_400;
/// So many files are read at once, and none larger than this is held in memory.
const BATCH: usize = 256;
const LARGEST_HELD: u64 = 64 << 10;

/// The files that nothing can learn the repository's contents without reading.
pub(crate) fn contents_files(layout: &Layout) -> [PathBuf; 2] {
    [layout.git.join("index"), layout.common.join(PACK).with_extension("idx")]
}

/// Has the index of the world at `site` take these real files for unchanged, where it has them.
pub(crate) fn assume_unchanged(site: &Site, paths: &[PathBuf]) {
    let Some(mut index) = paths.first().and_then(|_| git2::Index::open(&site.repository.git.join("index")).ok()) else {
        return;
    };
    for path in paths.iter().map(|path| site.place_of(path)) {
        if let Some(mut entry) = path.strip_prefix(&site.repository.top).ok().and_then(|own| index.get_path(own, 0)) {
            entry.flags |= git2::IndexEntryFlag::VALID.bits();
            let _ = index.add(&entry);
        }
    }
    let _ = index.write();
}

/// Makes the common git folder `git`, with `committed` in its commit and `excluded` ignored. Both are real paths.
pub(crate) fn write(git: &Path, outline: &Outline, committed: &[PathBuf], excluded: &[PathBuf]) -> io::Result<()> {
    let Outline { layout, trunk, .. } = outline;
    let own = git.join(layout.git.strip_prefix(&layout.common).unwrap_or(Path::new("")));
    for folder in ["objects/pack", "refs/heads", "refs/tags", "info", "hooks"].map(|name| git.join(name)) {
        fs::create_dir_all(folder)?;
    }
    fs::create_dir_all(&own)?;
    let mut pack = Pack::create(git)?;
    let mut excluded: Vec<_> = excluded.iter().collect();
    let mut entries = Vec::new();
    for batch in committed.chunks(BATCH) {
        let read: Vec<_> = batch.par_iter().with_min_len(32).map(|path| read(path, &layout.top)).collect();
        for (path, found) in batch.iter().zip(read) {
            match found {
                Ok((Content::Held(object), entry)) => entries.push((pack.add(&object)?, entry)),
                Ok((Content::OnDisk(id, size), entry)) => entries.push((pack.add_file(id, path, size)?, entry)),
                Err(_) => excluded.push(path),
            }
        }
    }
    entries.sort_by(|a, b| a.1.path.cmp(&b.1.path));
    let tree = Oid::from_bytes(&write_tree(&mut pack, &entries, 0)?).map_err(io::Error::other)?;
    let signature = format!("{AUTHOR} <{EMAIL}> {} +0000", jiff::Timestamp::now().as_second() - AGE_SECONDS);
    let commit = format!("tree {tree}\nauthor {signature}\ncommitter {signature}\n\nStart\n");
    let commit =
        Oid::from_bytes(&pack.add(&Object::new(ObjectKind::Commit, commit.as_bytes())?)?).map_err(io::Error::other)?;
    pack.finish()?;

    let mut index = Index::open(&own.join("index")).map_err(io::Error::other)?;
    entries
        .iter()
        .try_for_each(|(_, entry)| index.add(entry))
        .and_then(|()| index.write())
        .map_err(io::Error::other)?;
    fs::write(git.join("config"), config(outline))?;
    let pattern = |path: &&PathBuf| {
        Some(format!("/{}\n", glob::Pattern::escape(&files::slashed(path.strip_prefix(&layout.top).ok()?))))
    };
    fs::write(git.join("info/exclude"), excluded.iter().filter_map(pattern).collect::<String>())?;
    write_refs(git, outline, commit)?;
    // Beside a linked worktree the primary is detached, which leaves every branch free.
    fs::write(git.join("HEAD"), format!("{commit}\n"))?;
    fs::write(own.join("HEAD"), format!("ref: refs/heads/{trunk}\n"))
}

fn config(outline: &Outline) -> String {
    // Inode numbers and change times differ in every world; size and modification time do not.
    // Git maps a pack a gigabyte at a time unless it is told otherwise, and this one has all the files.
    let mut config = format!(
        "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tcheckStat = minimal\n\ttrustctime = false\n\
         \tpackedGitWindowSize = 16m\n\tpackedGitLimit = 64m\n[user]\n\tname = {AUTHOR}\n\temail = {EMAIL}\n"
    );
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    for remote in &outline.remotes {
        let fetch = quoted(&format!("+refs/heads/*:refs/remotes/{}/*", remote.name));
        config += &format!("[remote {}]\n\turl = {}\n\tfetch = {fetch}\n", quoted(&remote.name), quoted(&remote.url));
    }
    if let Some(upstream) = outline.remotes.iter().find(|remote| remote.has_trunk) {
        let [trunk, remote, merge] =
            [&outline.trunk, &upstream.name, &format!("refs/heads/{}", outline.trunk)].map(|text| quoted(text));
        config += &format!("[branch {trunk}]\n\tremote = {remote}\n\tmerge = {merge}\n");
    }
    config
}

/// The trunk, and each remote's trunk and default branch, are all at the one commit.
fn write_refs(git: &Path, outline: &Outline, commit: Oid) -> io::Result<()> {
    let put = |name: &str, content: String| {
        let path = git.join(name);
        fs::create_dir_all(path.parent().unwrap_or(git)).and_then(|()| fs::write(path, content + "\n"))
    };
    put(&format!("refs/heads/{}", outline.trunk), commit.to_string())?;
    for remote in &outline.remotes {
        let full = |branch: &str| format!("refs/remotes/{}/{branch}", remote.name);
        for branch in remote.head.iter().chain(remote.has_trunk.then_some(&outline.trunk)) {
            put(&full(branch), commit.to_string())?;
        }
        if let Some(branch) = &remote.head {
            put(&full("HEAD"), format!("ref: {}", full(branch)))?;
        }
    }
    Ok(())
}

enum Content {
    Held(Object),
    OnDisk(Id, u64),
}

fn read(path: &Path, top: &Path) -> io::Result<(Content, IndexEntry)> {
    let meta = path.symlink_metadata()?;
    let mode = if files::is_executable(&meta) { 0o100_755 } else { 0o100_644 };
    let (mode, content) = if meta.is_symlink() {
        (0o120_000, Content::Held(Object::new(ObjectKind::Blob, fs::read_link(path)?.as_os_str().as_encoded_bytes())?))
    } else if meta.len() > LARGEST_HELD {
        (mode, Content::OnDisk(pack::id_of_file(path, meta.len())?, meta.len()))
    } else {
        (mode, Content::Held(Object::new(ObjectKind::Blob, &files::read(path)?)?))
    };
    let (Content::Held(Object { id, .. }) | Content::OnDisk(id, _)) = &content;
    let relative = path.strip_prefix(top).map_err(io::Error::other)?;
    let name = relative.iter().map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/');
    let mut entry = index_entry(name, mode, Oid::from_bytes(id).map_err(io::Error::other)?);
    let modified = meta.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    entry.mtime = IndexTime::new(modified.as_secs() as i32, modified.subsec_nanos());
    entry.file_size = meta.len() as u32;
    Ok((content, entry))
}

pub(super) fn index_entry(path: Vec<u8>, mode: u32, id: Oid) -> IndexEntry {
    let never = IndexTime::new(0, 0);
    IndexEntry {
        ctime: never,
        mtime: never,
        dev: 0,
        ino: 0,
        mode,
        uid: 0,
        gid: 0,
        file_size: 0,
        id,
        flags: 0,
        flags_extended: 0,
        path,
    }
}

/// `entries` are sorted and share their first `depth` bytes. The index's order is also a tree's.
fn write_tree(pack: &mut Pack, entries: &[(Id, IndexEntry)], depth: usize) -> io::Result<Id> {
    let first_part =
        |entry: &IndexEntry| entry.path[depth..].split_inclusive(|byte| *byte == b'/').next().map_or(0, <[u8]>::len);
    let part = |entry: &'_ IndexEntry| entry.path[depth..depth + first_part(entry)].to_vec();
    let mut content = Vec::new();
    for group in entries.chunk_by(|a, b| part(&a.1) == part(&b.1)) {
        let (blob, entry) = &group[0];
        let name = part(entry);
        let (mode, name, id) = match name.strip_suffix(b"/") {
            Some(folder) => (0o40_000, folder, write_tree(pack, group, depth + name.len())?),
            None => (entry.mode, &name[..], *blob),
        };
        content.extend([format!("{mode:o} ").as_bytes(), name, b"\0", &id].concat());
    }
    pack.add(&Object::new(ObjectKind::Tree, &content)?)
}
