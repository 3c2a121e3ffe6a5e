//! Settings files, as their agent has loaded them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Agent, Defect, DefectKind, Handler, PermissionRule, Permissions, Plugin, env_values};
use crate::util::files;

/// One settings file, or one plugin's hook file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub path: PathBuf,
    /// Every handler that is written there, the lost ones too.
    pub handlers: Vec<Handler>,
    pub defects: Vec<Defect>,
    pub env: BTreeMap<String, String>,
    /// Other values that no report may show, by their names.
    pub private: Vec<(String, String)>,
    /// The hooks that it turns off one by one, with the line of each.
    pub turned_off: Vec<(String, usize)>,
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
        let known = self.env.clone().into_iter().chain(self.private.clone());
        known.chain(env_values::in_text(meant.as_ref().unwrap_or(&self.text))).collect()
    }

    /// The defect of having `switch` at this `value`, which turns hooks off.
    pub(super) fn switched_off(&self, switch: &str, value: bool) -> Option<Defect> {
        let (_, line) = *self.switches.get(switch).filter(|(own, _)| *own == value && self.voided_by().is_none())?;
        let (file, cause, fix) = (self.path.clone(), format!("`{switch}` is {value}"), format!("Remove `{switch}`."));
        Some(Defect { kind: DefectKind::Disabled, file, line, cause, fix })
    }

    pub(super) fn says(&self, switch: &str) -> bool {
        self.switches.get(switch).is_some_and(|(is_on, _)| *is_on)
    }

    /// The defect for which the client ignores all of it.
    pub(crate) fn voided_by(&self) -> Option<&Defect> {
        self.defects.iter().find(|defect| matches!(defect.kind, DefectKind::VoidsFile | DefectKind::StopsClient))
    }

    /// Its handlers and rules are all lost to `defect`.
    pub(super) fn lose_all(&mut self, defect: &Defect) {
        let of_handlers = self.handlers.iter_mut().map(|handler| &mut handler.lost);
        for lost in of_handlers.chain(self.permissions.rules.iter_mut().map(|rule| &mut rule.lost)) {
            *lost = Some(defect.clone());
        }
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

impl Stack {
    /// The handlers and the rules of `files`, in that order. One file that stops the client costs them all.
    pub(super) fn added_up(agent: &'static dyn Agent, mut files: Vec<(Scope, Settings)>) -> Self {
        let fatal = fatal_defect(&files).cloned();
        let mut stack = Self { agent, ..Self::default() };
        for (scope, settings) in &mut files {
            if let Some(defect) = &fatal {
                settings.lose_all(defect);
            }
            stack.handlers.extend_from_slice(&settings.handlers);
            let rules = settings.permissions.rules.iter();
            stack.permissions.rules.extend(rules.map(|rule| PermissionRule { scope: *scope, ..rule.clone() }));
        }
        Self { files, ..stack }
    }

    /// The handlers that `is_hit` picks are lost to `defect`, unless they are lost already.
    pub(super) fn lose(&mut self, defect: &Defect, is_hit: impl Fn(&Handler) -> bool) {
        for handler in self.handlers.iter_mut().filter(|handler| is_hit(handler)) {
            handler.lost.get_or_insert_with(|| defect.clone());
        }
    }

    /// The defect that keeps the client from starting.
    #[cfg(feature = "cli")]
    pub(crate) fn fatal_defect(&self) -> Option<&Defect> {
        fatal_defect(&self.files)
    }

    /// Whether it has any guardrail, or a file that is meant to have some.
    pub(crate) fn is_in_use(&self) -> bool {
        let means_to = |settings: &Settings| !settings.defects.is_empty() && settings.text.contains("hooks");
        !self.handlers.is_empty()
            || !self.permissions.rules.is_empty()
            || self.files.iter().any(|(_, settings)| means_to(settings))
    }
}

fn fatal_defect(files: &[(Scope, Settings)]) -> Option<&Defect> {
    files.iter().flat_map(|(_, settings)| &settings.defects).find(|defect| defect.kind == DefectKind::StopsClient)
}

impl Choice {
    pub(super) fn has(&self, scope: Scope) -> bool {
        self.setting_sources.as_ref().is_none_or(|names| names.iter().any(|name| scope.name() == Some(name)))
    }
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
