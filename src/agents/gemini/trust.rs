//! In a folder that is not trusted, the client runs only the hooks of extensions.

use std::path::Path;

use serde_json::Value;

use super::folders::FOLDERS;
use super::settings::without_comments;
use crate::agents::{Distrust, Handler};
use crate::util::files;

pub(super) fn distrust(handler: &Handler, project: &Path, home: &Path) -> Option<Distrust> {
    let read = |name: &str| -> Value {
        let text = files::read_text(&FOLDERS.of_user(home).join(name)).unwrap_or_default();
        serde_json::from_str(&without_comments(&text)).unwrap_or_default()
    };
    let is_trusted = match std::env::var("GEMINI_CLI_TRUST_WORKSPACE").as_deref() {
        Ok("true") => true,
        Ok("false") => false,
        _ => {
            read("settings.json")["security"]["folderTrust"]["enabled"] == false
                || is_listed(&read("trustedFolders.json"), project)
        }
    };
    let why = "Gemini CLI does not run it on this machine: the folder is not trusted";
    (!is_trusted && handler.plugin.is_none()).then(|| Distrust::of_the_folder(why))
}

/// The longest rule that covers `project` wins.
fn is_listed(rules: &Value, project: &Path) -> bool {
    let covers = |(folder, level): &(&String, &Value)| {
        let folder = Path::new(folder);
        project.starts_with(folder.parent().filter(|_| *level == "TRUST_PARENT").unwrap_or(folder))
    };
    let longest = rules.as_object().into_iter().flatten().filter(covers).max_by_key(|(folder, _)| folder.len());
    longest.is_some_and(|(_, level)| level == "TRUST_FOLDER" || level == "TRUST_PARENT")
}
