//! The user's project: where it is, and what its `mustfire.yaml` says.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::agents::{self, Agent};
use crate::config::fixture::{self, Expectation};
use crate::git::checkout;
use crate::monitors::estate::{self, Options};
use crate::monitors::ledger::{self, Ledger, LedgerKeys};
use crate::util::error::{Error, Malformed};
use crate::util::files;
use crate::util::yaml::{self, Yaml};

const CONFIG: &str = "mustfire";
const FIXTURES: &str = "fixtures";
/// Takes its place in a project whose `fixtures` belongs to other tests.
const OTHER_FIXTURES: &str = "mustfire-fixtures";

/// `mustfire.yaml`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default)]
pub(crate) struct Config {
    /// The folder of the instruments. The default is `fixtures`, or `mustfire-fixtures` where other tests have that.
    pub fixtures: Option<String>,
    /// The default for `project` in `instrument.yaml`.
    pub project: Option<String>,
    /// The default for `plugin` in `instrument.yaml`.
    pub plugin: Option<String>,
    /// The default for `settings` in `instrument.yaml`.
    pub settings: Option<String>,
    /// Paths that every world keeps, although they look like state.
    pub keep: Vec<String>,
    /// Hooks that need no controls, and why.
    pub exempt: IndexMap<String, Option<String>>,
    /// What `check` runs.
    pub checks: Option<Vec<String>>,
    /// The ids of findings that are known, and an issue or a reason for each.
    pub filed: IndexMap<String, String>,
    /// The logs that `check` audits, by name.
    pub ledgers: IndexMap<String, LedgerKeys>,
}

#[derive(Clone, Debug)]
pub(crate) struct Project {
    pub root: PathBuf,
    pub home: PathBuf,
    pub fixtures: PathBuf,
    pub config: Config,
    pub options: Options,
    pub ledgers: Vec<Arc<Ledger>>,
    pub config_file: Yaml,
}

impl Project {
    /// The project that `folder` is in.
    pub(crate) fn around(folder: &Path) -> Result<Self, Error> {
        let folder =
            dunce::canonicalize(folder).map_err(|cause| Error::Usage(format!("{}: {cause}", folder.display())))?;
        // A case's own `project/` can look like one, and so can a folder that only holds the fixtures.
        let in_a_case = |path: &&Path| Expectation::ALL.iter().any(|kind| path.ends_with(kind.folder()));
        let start = folder
            .ancestors()
            .filter(in_a_case)
            .filter(|kind| kind.parent().is_some_and(fixture::is_instrument))
            .last();
        let start = start.unwrap_or(&folder);
        let marked = nearest(start, is_marked).map(Self::at).transpose()?;
        let has_fixtures = |path: &Path| {
            files::list(&path.join(FIXTURES)).unwrap_or_default().iter().any(|entry| fixture::is_instrument(entry))
        };
        match (marked, nearest(start, has_fixtures)) {
            (Some(marked), Some(inner))
                if !inner.starts_with(&marked.root) || marked.fixtures == inner.join(FIXTURES) =>
            {
                Ok(marked)
            }
            (_, Some(inner)) => Ok(Self::at(inner)?),
            (Some(marked), None) => Ok(marked),
            (None, None) => Ok(Self::at(nearest(start, checkout::is_top).unwrap_or(start))?),
        }
    }

    /// The project that has `fixtures`: the folder that holds it, or the crate whose tests do.
    pub(crate) fn owning(fixtures: &Path) -> Result<Self, Error> {
        let fixtures = std::path::absolute(fixtures)?;
        let parent = files::resolved(fixtures.parent().unwrap_or(&fixtures));
        let is_root = |path: &Path| is_marked(path) || path.join("Cargo.toml").exists();
        let is_own = fixtures.ends_with(FIXTURES) && !parent.ends_with("tests");
        let root = if is_own { None } else { nearest(&parent, is_root) };
        Ok(Self { fixtures: files::resolved(&fixtures), ..Self::at(root.unwrap_or(&parent))? })
    }

    pub(crate) fn at(root: &Path) -> Result<Self, Malformed> {
        let config_file = Yaml::find(root, CONFIG)?.unwrap_or_default();
        config_file.check_keys(&[yaml::keys_of::<Config>(), yaml::keys_of::<Options>()].concat())?;
        let config: Config = config_file.parse()?;
        if let Some((hook, _)) =
            config.exempt.iter().find(|(_, reason)| reason.as_deref().unwrap_or_default().trim().is_empty())
        {
            return Err(config_file.mistake(hook, format!("the exemption of `{hook}` needs a reason")));
        }
        if let Some((id, _)) = config.filed.iter().find(|(_, issue)| ["", "~", "null"].contains(&issue.trim())) {
            let cause = format!("`{id}` needs an issue or a reason; put quotes around one such as \"#12\"");
            return Err(config_file.mistake(id, cause));
        }
        let home = home();
        let fixtures = config.fixtures.as_deref().unwrap_or_else(|| default_fixtures(root));
        let fixtures = files::resolved(&files::written(fixtures, root, &home));
        let ledgers = ledger::listed_in(&config_file)?;
        Ok(Self { root: root.to_owned(), home, fixtures, config, ledgers, options: config_file.parse()?, config_file })
    }

    /// A path as the user's files write it: from the project, or from `~`.
    pub(crate) fn path(&self, written: &str) -> PathBuf {
        files::resolved(&files::written(written, &self.root, &self.home))
    }

    /// That of its `mustfire.yaml`, which need not exist.
    #[cfg(feature = "cli")]
    pub(crate) fn config_path(&self) -> PathBuf {
        Yaml::candidates(&self.root, CONFIG).pop().unwrap_or_else(|| self.root.join(format!("{CONFIG}.yaml")))
    }

    pub(crate) fn show(&self, path: &Path) -> String {
        files::shown(path, &self.root, &self.home)
    }
}

fn default_fixtures(root: &Path) -> &'static str {
    let is_taken = root.join(OTHER_FIXTURES).is_dir() || fixture::is_foreign(&root.join(FIXTURES));
    if is_taken { OTHER_FIXTURES } else { FIXTURES }
}

/// Without a usable HOME, worlds get one in their private `/tmp`.
fn home() -> PathBuf {
    let real = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
    real.filter(|home| home.parent().is_some()).unwrap_or_else(|| "/tmp/mustfire-no-home".into())
}

fn is_marked(folder: &Path) -> bool {
    let has_hooks = |agent: &dyn Agent| {
        agent.is_plugin(folder) || agent.folders().signs.iter().any(|sign| folder.join(sign).exists())
    };
    !Yaml::candidates(folder, CONFIG).is_empty()
        || folder.join(estate::config::FILE).exists()
        || agents::ALL.into_iter().any(has_hooks) && folder != home()
}

/// Looks upwards, as far as the top of the repository.
fn nearest(start: &Path, wanted: impl Fn(&Path) -> bool) -> Option<&Path> {
    start.ancestors().find(|folder| wanted(folder) || checkout::is_top(folder)).filter(|folder| wanted(folder))
}
