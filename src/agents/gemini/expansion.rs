//! What the client replaces in a command's text, before bash sees it. Quotes protect nothing.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::folders::VARIABLES;
use crate::agents::Handler;
use crate::util::files;
use crate::util::site::Site;

/// `env` is the client's own environment.
pub(super) fn of(handler: &Handler, env: &BTreeMap<String, String>, site: &Site) -> String {
    let (mut command, project) = (handler.command.clone(), site.project.to_string_lossy());
    if let Some(plugin) = &handler.plugin {
        command =
            command.replace("${extensionPath}", &plugin.root.to_string_lossy()).replace("${workspacePath}", &project);
    }
    if !handler.is_traced {
        command = on_loading(&command, env);
    }
    VARIABLES
        .with_the_project
        .iter()
        .fold(command, |command, name| command.replace(&format!("${name}"), &escaped(&project)))
}

/// The variables of the project's `.env`, under those of the world.
pub(super) fn environment(site: &Site) -> BTreeMap<String, String> {
    let text = [".gemini/.env", ".env"].iter().find_map(|name| files::read_text(&site.project.join(name)).ok());
    let assignment = |line: &str| {
        let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
        let is_a_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        (is_a_name && !value.contains('\0'))
            .then(|| (name.to_owned(), value.trim().trim_matches(['"', '\'']).to_owned()))
    };
    text.unwrap_or_default().lines().filter_map(assignment).chain(site.env.clone()).collect()
}

/// A default is always filled in, even for a variable that the hook will have.
fn on_loading(command: &str, env: &BTreeMap<String, String>) -> String {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(?:(\w+)|\{([^}]+?)(?::-([^}]*))?\})").expect("it is valid"));
    let value = |found: &Captures| {
        let known = found.get(1).or(found.get(2)).and_then(|name| env.get(name.as_str()));
        known.map_or(found.get(3).map_or(&found[0], |default| default.as_str()), String::as_str).to_owned()
    };
    VARIABLE.replace_all(command, value).into()
}

/// As the npm package shell-quote does it.
fn escaped(text: &str) -> String {
    if text.contains(['"', '\\']) || text.contains(char::is_whitespace) {
        return format!("'{}'", text.replace('\'', r"'\''"));
    }
    text.chars().flat_map(|c| "#!$&'()*,:;<=>?@[]^`{|}".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
