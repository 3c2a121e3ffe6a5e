//! The client skips the hooks of a folder that is not trusted, without a word.

use std::path::Path;

use serde_json::Value;

use super::folders::FOLDERS;
use crate::agents::{Distrust, Handler};
use crate::util::{files, text};

pub(super) fn distrust(handler: &Handler, project: &Path, home: &Path) -> Option<Distrust> {
    let user_folder = FOLDERS.of_user(home);
    let needs_trust =
        handler.plugin.is_none() && handler.file.starts_with(project) && !handler.file.starts_with(&user_folder);
    let is_set = |name: &str| std::env::var(name).is_ok_and(|value| value == "true");
    // The client starts this file with a comment.
    let config = files::read_text(&user_folder.join("config.json")).unwrap_or_default();
    let config: String = config.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let config: Value = serde_json::from_str(&config).unwrap_or_default();
    let is_trusted = text::strings(&config["trustedFolders"]).iter().any(|folder| project.starts_with(folder))
        || is_set("COPILOT_ALLOW_ALL")
        || is_set("GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS");
    let why = "Copilot CLI skips it on this machine, without a word: the folder is not trusted";
    (needs_trust && !is_trusted).then(|| Distrust::of_the_folder(why))
}
