//! Settings files, as their agent has loaded them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Agent, Defect, DefectKind, Handler, Permissions, Plugin, env_values};
use crate::util::files;

/// One settings file, or one plugin's hook file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub path: PathBuf,
    /// Every handler that is written there, the lost ones too.
    pub handlers: Vec<Handler>,
    pub defects: Vec<Defect>,
    pub env: BTreeMap<String, String>,
    /// Its top-level keys that are true or false, with the line of each.
    pub switches: BTreeMap<String, (bool, usize)>,
    pub enabled_plugins: BTreeMap<String, bool>,
    pub permissions: Permissions,
    pub plugin: Option<Plugin>,
    pub text: String,
}

impl Settings {
    /// The names and values of all that may be meant as `env`, even in a file that does not parse.
    pub(crate) fn private_values(&self) -> Vec<(String, String)> {
        // A report quotes the file as it was meant to be read, which for UTF-16 is not as the client reads it.
        let meant = self.voided_by().and_then(|_| files::read_text(&self.path).ok());
        self.env.clone().into_iter().chain(env_values::in_text(meant.as_ref().unwrap_or(&self.text))).collect()
    }

    pub(super) fn says(&self, switch: &str) -> bool {
        self.switches.get(switch).is_some_and(|(is_on, _)| *is_on)
    }

    /// The defect for which the client ignores all of it.
    pub(crate) fn voided_by(&self) -> Option<&Defect> {
        self.defects.iter().find(|defect| defect.kind == DefectKind::VoidsFile)
    }
}

/// Later scopes take precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Scope {
    User,
    Project,
    Local,
    /// `--settings`.
    Flag,
    Plugin,
    /// A skill, a slash command or an agent.
    Part,
    /// An organisation's.
    Managed,
}

impl Scope {
    /// What users call it, for those that have a name.
    pub(crate) fn name(self) -> Option<&'static str> {
        match self {
            Self::User => Some("user"),
            Self::Project => Some("project"),
            Self::Local => Some("local"),
            Self::Managed => Some("managed"),
            Self::Flag | Self::Plugin | Self::Part => None,
        }
    }
}

/// Several settings files, merged.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stack {
    pub agent: &'static dyn Agent,
    pub files: Vec<(Scope, Settings)>,
    pub handlers: Vec<Handler>,
    /// What the settings give every hook.
    pub env: BTreeMap<String, String>,
    pub permissions: Permissions,
    /// The files of the user's own folder were asked for.
    pub has_the_users: bool,
    /// Enabled plugins whose files could not be found.
    pub missing_plugins: Vec<String>,
}

/// The client's own flags that choose settings.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(about = None, long_about = None))]
pub(crate) struct Choice {
    /// Also load the plugin in DIR; may be repeated
    #[cfg_attr(feature = "cli", arg(long = "plugin-dir", value_name = "DIR"))]
    pub plugin_dirs: Vec<PathBuf>,
    /// Also load this settings file, above all others
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub settings: Option<PathBuf>,
    /// Load only these settings
    #[cfg_attr(feature = "cli", arg(long, value_name = "SCOPES", value_delimiter = ',', value_parser = ["user", "project", "local", "managed"]))]
    pub setting_sources: Option<Vec<String>>,
}
