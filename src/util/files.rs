//! Small helpers for files and paths.

use std::fs;
#[cfg(feature = "cli")]
use std::io::Write;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

/// The largest fixture, configuration or settings file that is read.
pub(crate) const SIZE_LIMIT: u64 = 64 << 20;

/// Opens a regular file. A named pipe would block for ever, and a device would never end.
pub(crate) fn open(path: &Path) -> io::Result<fs::File> {
    open_with_size(path).map(|(file, _)| file)
}

fn open_with_size(path: &Path) -> io::Result<(fs::File, u64)> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = options.read(true).open(path)?;
    let meta = file.metadata()?;
    if meta.is_file() { Ok((file, meta.len())) } else { Err(io::Error::other("it is not a regular file")) }
}

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (file, size) = open_with_size(path)?;
    if size > SIZE_LIMIT {
        return Err(io::Error::other(format!("it is over the limit of {} MB", SIZE_LIMIT >> 20)));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// UTF-8, or UTF-16 with a byte order mark.
pub(crate) fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    Ok(decode(&read(path)?).into_owned())
}

/// Reads many small files of one folder, with three system calls each.
pub(crate) struct Reader {
    path: PathBuf,
    #[cfg(unix)]
    folder: fs::File,
}

impl Reader {
    pub(crate) fn in_folder(path: &Path) -> io::Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            #[cfg(unix)]
            folder: fs::File::open(path)?,
        })
    }

    /// `is_regular` is what the folder's listing says of the file.
    pub(crate) fn read(&self, name: &std::ffi::OsStr, is_regular: bool, buffer: &mut Vec<u8>) -> io::Result<()> {
        buffer.clear();
        if is_regular && self.read_small(name, buffer)? {
            return Ok(());
        }
        *buffer = read(&self.path.join(name))?;
        Ok(())
    }

    /// Whether that was all of it.
    #[cfg(unix)]
    fn read_small(&self, name: &std::ffi::OsStr, buffer: &mut Vec<u8>) -> io::Result<bool> {
        use rustix::fs::{Mode, OFlags};
        let file =
            rustix::fs::openat(&self.folder, name, OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK, Mode::empty())?;
        buffer.reserve(16 << 10);
        Ok(rustix::io::read(file, rustix::buffer::spare_capacity(buffer))? < buffer.capacity())
    }

    #[cfg(not(unix))]
    fn read_small(&self, _: &std::ffi::OsStr, _: &mut [u8]) -> io::Result<bool> {
        Ok(false)
    }
}

/// A folder's entries by name, less what editors and file managers leave behind.
pub(crate) fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !is_litter(&name(path)));
    paths.sort();
    Ok(paths)
}

/// The files below `folder` that a glob picks.
pub(crate) fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().filter(|path| path.is_file()).collect()
}

pub(crate) fn is_litter(name: &str) -> bool {
    matches!(name, ".DS_Store" | "Thumbs.db" | "desktop.ini" | "__MACOSX")
        || ["._", ".#"].iter().any(|start| name.starts_with(start))
        || ["~", ".swp", ".swo", "#"].iter().any(|end| name.ends_with(end))
}

/// A copy that an editor or a merge left. Unlike litter, a case may plant one on purpose.
pub(crate) fn is_backup(path: &Path) -> bool {
    has_extension(path, "bak orig")
}

pub(crate) fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

pub(crate) fn has_extension(path: &Path, among: &str) -> bool {
    path.extension().is_some_and(|found| among.split(' ').any(|wanted| found.eq_ignore_ascii_case(wanted)))
}

pub(crate) fn is_code(path: &Path) -> bool {
    has_extension(path, "sh bash zsh fish py js mjs cjs ts mts cts rb pl php lua ps1 awk jq jar so node wasm")
}

/// Resolves `.` and `..` without touching the disk.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(clean.pop()),
            other => clean.push(other),
        }
    }
    clean
}

/// `path` without symbolic links, as far as it exists.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let real = |ancestor: &Path| {
        let rest = path.strip_prefix(ancestor).ok()?;
        Some(normalize(&dunce::canonicalize(ancestor).ok()?.join(rest)))
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.to_owned())
}

/// A path as a user wrote it: from `base`, or from HOME after `~`.
pub(crate) fn written(text: &str, base: &Path, home: &Path) -> PathBuf {
    normalize(&match Path::new(text).strip_prefix("~") {
        Ok(rest) => home.join(rest),
        Err(_) => base.join(text),
    })
}

/// A path for a report: from the project or from `~`, with forward slashes.
pub(crate) fn shown(path: &Path, project: &Path, home: &Path) -> String {
    let beside =
        project.parent().filter(|parent| !home.starts_with(parent)).and_then(|parent| path.strip_prefix(parent).ok());
    let short = match (path.strip_prefix(project), beside, path.strip_prefix(home)) {
        (Ok(rest), ..) if rest.as_os_str().is_empty() => PathBuf::from("."),
        (Ok(rest), ..) => rest.to_owned(),
        (_, Some(rest), _) => Path::new("..").join(rest),
        (.., Ok(rest)) => Path::new("~").join(rest),
        _ => path.to_owned(),
    };
    slashed(&short)
}

pub(crate) fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub(crate) fn mode(meta: &fs::Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(meta) & 0o7777;
    #[cfg(not(unix))]
    if meta.is_dir() { 0o755 } else { 0o644 }
}

/// The mode that lets this user do with a copy, which is theirs, just what they may do with `path`.
pub(crate) fn mode_of_a_copy(path: &Path, meta: &fs::Metadata) -> u32 {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(meta) != rustix::process::geteuid().as_raw() {
        use rustix::fs::Access;
        let rights = [(Access::READ_OK, 0o400), (Access::WRITE_OK, 0o200), (Access::EXEC_OK, 0o100)];
        let has = |(right, _): &(Access, u32)| rustix::fs::access(path, *right) != Err(rustix::io::Errno::ACCESS);
        return rights.into_iter().filter(has).fold(mode(meta) & !0o700, |mode, (_, bit)| mode | bit);
    }
    let _ = path;
    mode(meta)
}

/// Whether this user may write `path`, or make it where it is missing.
pub(crate) fn is_writable(path: &Path) -> bool {
    let Some(nearest) = path.ancestors().find(|ancestor| ancestor.exists()) else { return false };
    #[cfg(unix)]
    return rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK) != Err(rustix::io::Errno::ACCESS);
    #[cfg(not(unix))]
    nearest.metadata().is_ok_and(|meta| !meta.permissions().readonly())
}

pub(crate) fn is_executable(meta: &fs::Metadata) -> bool {
    mode(meta) & 0o100 != 0
}

pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    return fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    path.metadata().map(|_| mode).map(drop)
}

pub(crate) fn set_modified(path: &Path, time: SystemTime) -> io::Result<()> {
    fs::set_times_nofollow(path, fs::FileTimes::new().set_accessed(time).set_modified(time))
}

pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    match link.with_file_name(target).is_dir() {
        true => std::os::windows::fs::symlink_dir(target, link),
        false => std::os::windows::fs::symlink_file(target, link),
    }
}

/// Adds the path to an error, which the standard library leaves out.
pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |cause| io::Error::new(cause.kind(), format!("{}: {cause}", path.display()))
}

/// Writes a new file. It never overwrites, and leaves nothing where it fails.
#[cfg(feature = "cli")]
pub(crate) fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let written = fs::File::create_new(path).map_err(at(path))?.write_all(bytes);
    written.inspect_err(|_| drop(fs::remove_file(path))).map_err(at(path))
}

/// Gives a file new content in one step. It keeps its mode, and a link to it stays a link.
#[cfg(feature = "cli")]
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let Ok(meta) = path.metadata() else { return create(path, bytes) };
    let real = resolved(path);
    let write = || {
        let mut new = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        new.write_all(bytes)?;
        new.as_file().set_permissions(meta.permissions())?;
        Ok(new.persist(&real).map(drop)?)
    };
    write().map_err(at(path))
}

/// Links stay links.
pub(crate) fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    match from.symlink_metadata()?.file_type() {
        kind if kind.is_symlink() => symlink(&fs::read_link(from)?, to),
        kind if kind.is_dir() => {
            fs::create_dir_all(to)?;
            fs::read_dir(from)?
                .try_for_each(|entry| entry.and_then(|entry| copy_tree(&entry.path(), &to.join(entry.file_name()))))
        }
        _ => fs::copy(from, to).map(drop),
    }
}
