//! The repository that a world starts with: one commit that holds the project as it is now.

use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::{Index, IndexEntry, IndexTime, Oid};
use rayon::prelude::*;

use super::pack::{Id, Kind, Object, PACK, Pack};
use super::{AUTHOR, EMAIL, TRUNK};
use crate::files;

/// Old enough not to count as recent work.
const AGE_SECONDS: i64 = 90 * 86_400;

/// The files that nothing can learn the repository's contents without reading, from the git folder.
pub(crate) fn contents_files() -> [PathBuf; 2] {
    ["index".into(), Path::new(PACK).with_extension("idx")]
}

/// Makes the git folder `git`, with `committed` (paths from `project`) in its commit and `excluded` ignored.
pub(crate) fn write(git: &Path, project: &Path, committed: &[&Path], excluded: &[&Path]) -> io::Result<()> {
    for folder in ["objects/pack", "refs/heads", "refs/tags", "info", "hooks"] {
        fs::create_dir_all(git.join(folder))?;
    }
    let mut pack = Pack::create(git)?;
    let mut excluded = excluded.to_vec();
    let mut entries = Vec::new();
    for batch in committed.chunks(256) {
        let read: Vec<_> = batch.par_iter().with_min_len(32).map(|path| read(project, path)).collect();
        for (path, found) in batch.iter().zip(read) {
            match found {
                Ok((object, entry)) => entries.push((pack.add(&object)?, entry)),
                Err(_) => excluded.push(path),
            }
        }
    }
    entries.sort_by(|a, b| a.1.path.cmp(&b.1.path));
    let tree = Oid::from_bytes(&write_tree(&mut pack, &entries, 0)?).map_err(io::Error::other)?;
    let signature = format!("{AUTHOR} <{EMAIL}> {} +0000", jiff::Timestamp::now().as_second() - AGE_SECONDS);
    let commit = format!("tree {tree}\nauthor {signature}\ncommitter {signature}\n\nStart\n");
    let commit =
        Oid::from_bytes(&pack.add(&Object::new(Kind::Commit, commit.as_bytes()))?).map_err(io::Error::other)?;
    pack.finish()?;

    let mut index = Index::open(&git.join("index")).map_err(io::Error::other)?;
    entries
        .iter()
        .try_for_each(|(_, entry)| index.add(entry))
        .and_then(|()| index.write())
        .map_err(io::Error::other)?;
    // Inode numbers and change times differ in every world; size and modification time do not.
    let config = format!(
        "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tcheckStat = minimal\n\ttrustctime = false\n\
         [user]\n\tname = {AUTHOR}\n\temail = {EMAIL}\n"
    );
    fs::write(git.join("config"), config)?;
    let pattern = |path: &&Path| format!("/{}\n", glob::Pattern::escape(&files::slashed(path)));
    fs::write(git.join("info/exclude"), excluded.iter().map(pattern).collect::<String>())?;
    fs::write(git.join("refs/heads").join(TRUNK), format!("{commit}\n"))?;
    fs::write(git.join("HEAD"), format!("ref: refs/heads/{TRUNK}\n"))
}

fn read(project: &Path, relative: &Path) -> io::Result<(Object, IndexEntry)> {
    let path = project.join(relative);
    let meta = path.symlink_metadata()?;
    let (mode, content) = match meta.is_symlink() {
        true => (0o120_000, fs::read_link(&path)?.into_os_string().into_encoded_bytes()),
        false => (if files::is_executable(&meta) { 0o100_755 } else { 0o100_644 }, files::read(&path)?),
    };
    let object = Object::new(Kind::Blob, &content);
    let name = relative.iter().map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/');
    let mut entry = index_entry(name, mode, Oid::from_bytes(&object.id).map_err(io::Error::other)?);
    let modified = filetime::FileTime::from_last_modification_time(&meta);
    entry.mtime = IndexTime::new(modified.unix_seconds() as i32, modified.nanoseconds());
    entry.file_size = content.len() as u32;
    Ok((object, entry))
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
    pack.add(&Object::new(Kind::Tree, &content))
}
