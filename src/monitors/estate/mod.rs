//! Readers for what several sessions on one repository leave behind: mail, claims, numbers and
//! session records. Controls, corpora and live readings all come through these, and none writes.

pub(crate) mod activity;
pub(crate) mod claims;
pub(crate) mod config;
pub(crate) mod mail;
pub(crate) mod numbers;
mod record;
pub(crate) mod sessions;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::git::checkout;
use crate::monitors::instrument::Subject;
use crate::report::{Finding, Receipt};
use crate::util::files;

/// The thresholds and roots of the five checks. Each is a key of `mustfire.yaml` and a flag.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default)]
pub(crate) struct Options {
    /// Read mail here [default: mail and *-coord/mail in the git common directory]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub mail_root: Option<PathBuf>,
    /// How long a message may wait for its receipt [default: 60]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub settle_minutes: Option<Amount>,
    /// The deadline of a message that states none [default: none]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub default_ttl_minutes: Option<Amount>,
    /// Read claims here [default: PREFIX-coord/claims in the git common directory]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub claims_dir: Option<PathBuf>,
    /// Read sequences here [default: $CCX_CONFIG, or the nearest ccx.config.json]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub ccx_config: Option<PathBuf>,
    /// Read session records in DIR/sessions; may be repeated [default: ~/.claude* and $CLAUDE_CONFIG_DIR]
    #[cfg_attr(feature = "cli", arg(long = "config-root", value_name = "DIR"))]
    pub config_roots: Vec<PathBuf>,
    /// How long a live session's worktree may go without a write [default: 24]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub max_quiet_hours: Option<Amount>,
}

/// A number that is not negative, and small enough to be added to a time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(try_from = "f64")]
pub(crate) struct Amount(pub f64);

impl TryFrom<f64> for Amount {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        if (0.0..1e9).contains(&number) {
            Ok(Self(number))
        } else {
            Err(format!("`{number}` is not between 0 and a billion"))
        }
    }
}

impl std::str::FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<f64>().map_err(|cause| cause.to_string())?.try_into()
    }
}

impl Options {
    pub(crate) fn default_ttl(&self) -> Option<f64> {
        self.default_ttl_minutes.map(|minutes| minutes.0).filter(|minutes| *minutes > 0.0)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn over(self, base: &Self) -> Self {
        let base = base.clone();
        Self {
            mail_root: self.mail_root.or(base.mail_root),
            settle_minutes: self.settle_minutes.or(base.settle_minutes),
            default_ttl_minutes: self.default_ttl_minutes.or(base.default_ttl_minutes),
            claims_dir: self.claims_dir.or(base.claims_dir),
            ccx_config: self.ccx_config.or(base.ccx_config),
            config_roots: if self.config_roots.is_empty() { base.config_roots } else { self.config_roots },
            max_quiet_hours: self.max_quiet_hours.or(base.max_quiet_hours),
        }
    }

    /// Applies `change` to each path. `None` brings back the default.
    pub(crate) fn map_paths(self, change: impl Fn(PathBuf) -> Option<PathBuf>) -> Self {
        Self {
            mail_root: self.mail_root.and_then(&change),
            claims_dir: self.claims_dir.and_then(&change),
            ccx_config: self.ccx_config.and_then(&change),
            config_roots: self.config_roots.into_iter().filter_map(&change).collect(),
            ..self
        }
    }
}

/// Whether the project is set up for several sessions.
#[cfg(feature = "cli")]
pub(crate) fn is_in_use(subject: &Subject, options: &Options) -> bool {
    let has_roots = options.mail_root.is_some() || options.claims_dir.is_some();
    has_roots
        || !matches!(config::EstateConfig::load(subject, options), Ok(None))
        || !mail::roots(subject, options).is_empty()
}

/// Something that is there and could not be read.
#[derive(Clone, Debug)]
pub(crate) struct Unreadable {
    pub path: PathBuf,
    pub cause: String,
}

impl Unreadable {
    pub(crate) fn new(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }

    /// Counts it and names it.
    pub(crate) fn enter(&self, receipt: &mut Receipt) {
        let fix = "Repair or remove it, or run again if it was being written just now.";
        let finding =
            Finding::doubt("unreadable", format!("`{}` cannot be read: {}", files::name(&self.path), self.cause), fix);
        receipt.findings.push(finding.in_file(&self.path).about(files::name(&self.path)));
        receipt.unreadable += 1;
    }
}

fn common_folder(subject: &Subject) -> Option<PathBuf> {
    checkout::common_folder(subject.project())
}

pub(crate) fn no_repository(subject: &Subject) -> Finding {
    let message = format!("{} is not in a git repository", subject.project().display());
    Finding::doubt("no-repository", message, "Run it inside the repository, or name the folder with -C.")
}

/// The `*.json` files directly in `folder`.
fn records_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    Ok(files::list(folder)?.into_iter().filter(|path| files::has_extension(path, "json")).collect())
}

/// A path from a record, in the form in which two are compared.
fn folder_named(text: &str) -> PathBuf {
    files::resolved(Path::new(&if cfg!(windows) { text.into() } else { text.replace('\\', "/") }))
}
