//! The rules that settings files hold, and those that stand where the client never looks.

use std::path::{Path, PathBuf};

use crate::agents::claude::folders::{self, FOLDERS};
use crate::agents::json::{JsonDocument, JsonNode};
use crate::agents::{Defect, DefectKind, PermissionRule, Permissions, Scope, Settings};
use crate::report::Permission::{self, Allow, Ask, Deny};
use crate::util::{files, suggest};

const MOVE_IT: &str = "Move it under `permissions.deny` or `permissions.ask` in .claude/settings.json.";
const IGNORE_FILE: &str = ".claudeignore";
const ONLY_MANAGED: &str = "allowManagedPermissionRulesOnly";
/// Top-level keys that people take for lists of rules.
const MISTAKEN_KEYS: [(&str, Permission); 4] =
    [("deny", Deny), ("ask", Ask), ("disallowedTools", Deny), ("ignorePatterns", Deny)];

/// `top` is the object of the settings `file`.
pub(in crate::agents::claude) fn in_settings(top: JsonNode, file: &Path) -> Permissions {
    let mut permissions = Permissions::default();
    let mut add = |list: Permission, node: JsonNode, cause: Option<String>| {
        permissions.rules.extend(rules_in(list, node, file).map(|rule| match &cause {
            Some(cause) => never_read(rule, cause, MOVE_IT),
            None => rule,
        }));
    };
    let members = top.members();
    for (position, (key, node)) in members.iter().enumerate() {
        let is_near = suggest::nearest(key, ["permissions"]).is_some();
        let is_the_one = key == "permissions" && !is_repeated(&members, position);
        let lists = if is_near { node.members() } else { Vec::new() };
        for (position, (name, list)) in lists.iter().enumerate() {
            let Some(kind) = [Deny, Ask, Allow].into_iter().find(|kind| kind.to_string() == *name) else { continue };
            let cause = match key.as_str() {
                _ if is_the_one => {
                    is_repeated(&lists, position).then(|| format!("a later `{name}` key replaces its list"))
                }
                "permissions" => Some("a later `permissions` key replaces its list".into()),
                _ => Some(format!("the client has no setting `{key}`")),
            };
            add(kind, *list, cause);
        }
        if let Some((_, list)) = MISTAKEN_KEYS.iter().find(|(mistaken, _)| mistaken == key) {
            add(*list, *node, Some(format!("the client reads no rules from a top-level `{key}`")));
        }
    }
    let own = top.object().and_then(|top| top.get("permissions")?.object()).unwrap_or_default();
    permissions.mode = own.get("defaultMode").and_then(|node| node.get());
    permissions.forbids_bypass = own.contains_key("disableBypassPermissionsMode");
    permissions.folders = own.get("additionalDirectories").and_then(|node| node.get()).unwrap_or_default();
    permissions
}

fn is_repeated(members: &[(String, JsonNode)], position: usize) -> bool {
    members[position + 1..].iter().any(|(key, _)| *key == members[position].0)
}

/// An entry that is no string loses only itself.
fn rules_in(list: Permission, node: JsonNode, file: &Path) -> impl Iterator<Item = PermissionRule> {
    let rule = move |entry: JsonNode| {
        Some(PermissionRule::new(list, entry.get().filter(|text: &String| !text.is_empty())?, file, entry.line()))
    };
    node.array().unwrap_or_else(|| vec![node]).into_iter().filter_map(rule)
}

fn never_read(rule: PermissionRule, cause: &str, fix: &str) -> PermissionRule {
    let (file, line) = (rule.file.clone(), rule.line);
    let defect = Defect { kind: DefectKind::UnreadRule, file, line, cause: cause.into(), fix: fix.into() };
    PermissionRule { lost: Some(defect), ..rule }
}

/// `files` are in the order of their scopes. The project's folder is taken to be trusted.
pub(in crate::agents::claude) fn merged(files: &[(Scope, Settings)]) -> Permissions {
    let is_exclusive = files.iter().any(|(scope, settings)| *scope == Scope::Managed && settings.says(ONLY_MANAGED));
    let mut all = Permissions::default();
    for (scope, settings) in files {
        let own = &settings.permissions;
        all.rules.extend(own.rules.iter().map(|rule| {
            let rule = PermissionRule {
                scope: *scope,
                lost: settings.voided_by().cloned().or(rule.lost.clone()),
                ..rule.clone()
            };
            match is_exclusive && *scope != Scope::Managed && rule.lost.is_none() {
                true => never_read(rule, &format!("the managed settings have `{ONLY_MANAGED}`"), "Move it there."),
                false => rule,
            }
        }));
        if settings.voided_by().is_none() {
            let may_choose =
                |mode: &String| mode != "bypassPermissions" || !matches!(scope, Scope::Project | Scope::Local);
            all.mode = own.mode.clone().filter(may_choose).or(all.mode);
            all.forbids_bypass |= own.forbids_bypass;
            all.folders.extend(own.folders.clone());
        }
    }
    all
}

/// The rules in files that the client does not take rules from. With a `home`, those of the user too.
pub(in crate::agents::claude) fn unread(project: &Path, home: Option<&Path>) -> Vec<PermissionRule> {
    let mut paths: Vec<PathBuf> =
        [".claude/permissions.json", ".claude/config.json", folders::ACCOUNT].map(|name| project.join(name)).into();
    paths.extend(folders::is_plugin(project).then(|| project.join("settings.json")));
    if let Some(home) = home.filter(|home| *home != project) {
        paths.extend([FOLDERS.of_user(home).join("settings.local.json"), home.join(folders::ACCOUNT)]);
    }
    let mut rules = Vec::new();
    for (path, text) in paths.iter().filter_map(|path| Some((path, files::read_text(path).ok()?))) {
        let Ok(document) = JsonDocument::parse(&text) else { continue };
        let own = in_settings(document.root(), path).rules.into_iter().filter(PermissionRule::is_a_guardrail);
        rules.extend(own.map(|rule| never_read(rule, "the client reads no rules from this file", MOVE_IT)));
    }
    let path = project.join(IGNORE_FILE);
    let text = files::read_text(&path).unwrap_or_default();
    if let Some((pattern, line)) =
        text.lines().map(str::trim).zip(1..).find(|(own, _)| !own.is_empty() && !own.starts_with('#'))
    {
        let fix = format!(
            "Write a rule such as `Read({pattern})` under `permissions.deny` for each secret, and remove the file."
        );
        rules.push(never_read(
            PermissionRule::new(Deny, IGNORE_FILE.into(), &path, line),
            "the client has no such file",
            &fix,
        ));
    }
    rules
}
