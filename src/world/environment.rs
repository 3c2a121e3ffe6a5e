//! The variables that a world starts with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::agents::{self, Agent};
use crate::util::files;
use crate::util::site::Site;

/// Variables that say where a toolchain is installed.
const FOLDERS: &str = "ASDF_DATA_DIR ASDF_DIR BUN_INSTALL CARGO_HOME CONDA_PREFIX FNM_DIR GEM_HOME GOPATH GOROOT JAVA_HOME \
    MISE_DATA_DIR NVM_DIR PNPM_HOME PYENV_ROOT RBENV_ROOT RUSTUP_HOME UV_PYTHON_INSTALL_DIR UV_TOOL_DIR VIRTUAL_ENV VOLTA_HOME";
/// Variables that name a cache, which must be writable even to be read.
const CACHES: &str = "DENO_DIR GOCACHE npm_config_cache PRE_COMMIT_HOME UV_CACHE_DIR";
/// Variables that choose a toolchain's version, and those without which the system does not work.
const OTHERS: &str = "PYENV_VERSION RBENV_VERSION RUSTUP_TOOLCHAIN USER LOGNAME SHLVL COMSPEC PATHEXT SYSTEMROOT";

/// Package runners ask for updates and retry downloads by themselves. That traffic must not pass for the instrument's.
const QUIET_RUNNERS: [(&str, &str); 9] = [
    ("npm_config_update_notifier", "false"),
    ("npm_config_audit", "false"),
    ("npm_config_prefer_offline", "true"),
    ("npm_config_fetch_retries", "0"),
    ("YARN_ENABLE_TELEMETRY", "0"),
    ("DENO_NO_UPDATE_CHECK", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("PIP_RETRIES", "0"),
    ("UV_HTTP_RETRIES", "0"),
];

fn inherited(names: &'static str) -> impl Iterator<Item = (String, String)> {
    names.split_whitespace().filter_map(|name| Some((name.to_owned(), env::var(name).ok()?)))
}

/// Each with whether it gets written to.
pub(super) fn toolchain_folders() -> impl Iterator<Item = (PathBuf, bool)> {
    let named = |names, written| inherited(names).map(move |(_, path)| (PathBuf::from(path), written));
    named(FOLDERS, false).chain(named(CACHES, true)).filter(|(path, _)| path.is_absolute())
}

pub(super) fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into())).collect()
}

/// Everything but PATH.
pub(super) fn base(site: &Site) -> BTreeMap<String, String> {
    let mut variables: BTreeMap<_, _> = inherited(FOLDERS).chain(inherited(OTHERS)).collect();
    variables.extend(QUIET_RUNNERS.map(|(name, value)| (name.into(), value.into())));
    let text = |path: &Path| path.to_string_lossy().into_owned();
    variables.extend(inherited(CACHES).map(|(name, path)| (name, text(&site.place_of(Path::new(&path))))));
    variables.insert("HOME".into(), text(&site.home));
    variables.insert("TMPDIR".into(), text(&site.tmp));
    // People run hooks in UTF-8, and a pattern with an accent in it means something else without.
    variables.insert("LC_CTYPE".into(), if cfg!(target_os = "macos") { "UTF-8" } else { "C.UTF-8" }.into());
    for folders in agents::ALL.map(Agent::folders) {
        let own = folders.of_user_in(site);
        if own != site.home.join(folders.own) {
            let value = own.parent().filter(|_| folders.moves_with_home).unwrap_or(&own);
            variables.insert(folders.moved_by.into(), text(value));
        }
    }
    variables
}

/// Those of `programs` that are in `folder`.
pub(super) fn present(folder: &Path, programs: &[String]) -> Vec<String> {
    programs.iter().filter(|program| folder.join(program).symlink_metadata().is_ok()).cloned().collect()
}

/// Fills `stand_in` with links to all of `folder` but `programs`.
pub(super) fn link_all_but(folder: &Path, programs: &[String], stand_in: &Path) -> io::Result<()> {
    fs::create_dir_all(stand_in)?;
    for entry in fs::read_dir(folder)?.flatten() {
        if !programs.iter().any(|program| entry.file_name() == program.as_str()) {
            files::symlink(&entry.path(), &stand_in.join(entry.file_name()))?;
        }
    }
    Ok(())
}

/// Those of this process's variables that are text.
#[cfg(feature = "cli")]
pub(crate) fn own_environment() -> BTreeMap<String, String> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}
