//! Where the client keeps things.

use std::path::{Path, PathBuf};

/// The client's folder, in a project and in HOME.
pub(crate) const FOLDER: &str = ".claude";
pub(crate) const PROJECT_SETTINGS: &str = ".claude/settings.json";
pub(crate) const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
/// Files where people put hooks, and the client does not look.
pub(crate) const NEVER_READ: [&str; 2] = [".claude/hooks.json", ".claude/hooks/hooks.json"];
/// Where it puts the worktrees that it makes.
pub(crate) const WORKTREES: &str = crate::git::NESTED_WORKTREES;
pub(crate) const PLUGIN_HOOKS: &str = "hooks/hooks.json";
pub(crate) const PLUGIN_MANIFEST: &str = ".claude-plugin/plugin.json";
/// In the user's folder: one record for each running session.
pub(crate) const SESSIONS: &str = "sessions";
/// Where an organisation puts settings that beat all others. They are not modelled.
pub(crate) const MANAGED: [&str; 2] = ["/etc/claude-code", "/Library/Application Support/ClaudeCode"];
/// Moves the user's folder out of HOME.
pub(crate) const CONFIG_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

/// Of a project's folder of transcripts.
const LONGEST_NAME: usize = 200;
/// What the client itself records in its folder, by path from there.
const RECORDS: &str = "projects sessions session-env shell-snapshots file-history todos tasks teams plans debug ide \
    statsig telemetry paste-cache backups downloads worktrees plugins/data .credentials.json .claude.json";

/// Its account and state, from HOME.
pub(crate) const ACCOUNT: &str = ".claude.json";

/// What it installs there. Nothing below these is state.
const INSTALLED: &str = "plugins/cache plugins/marketplaces local";

pub(crate) fn is_record(below_folder: &Path) -> bool {
    RECORDS.split_whitespace().any(|record| below_folder == Path::new(record))
}

pub(crate) fn is_installed(below_folder: &Path) -> bool {
    INSTALLED.split_whitespace().any(|installed| below_folder == Path::new(installed))
}

/// The folder of the user's own settings, hooks and transcripts.
pub(crate) fn user_folder(home: &Path) -> PathBuf {
    std::env::var_os(CONFIG_VARIABLE).filter(|path| !path.is_empty()).map_or_else(|| home.join(FOLDER), PathBuf::from)
}

pub(crate) fn user_settings(home: &Path) -> PathBuf {
    user_folder(home).join("settings.json")
}

pub(crate) fn is_plugin(folder: &Path) -> bool {
    folder.join(PLUGIN_MANIFEST).is_file() || folder.join(PLUGIN_HOOKS).is_file() && !folder.ends_with(FOLDER)
}

/// Whether `folder` is set up for hooks, as a project or a plugin.
pub(crate) fn has_hooks(folder: &Path) -> bool {
    is_plugin(folder)
        || [PROJECT_SETTINGS, ".claude/hooks", ".claude/hooks.json", ".claude-plugin"]
            .iter()
            .any(|sign| folder.join(sign).exists())
}

/// Where the transcripts of sessions started in `project` are.
pub(crate) fn transcripts(user_folder: &Path, project: &Path) -> PathBuf {
    let name: String = project.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    user_folder.join("projects").join(&name[..name.len().min(LONGEST_NAME)])
}

/// The folder of a session's subagents, among a project's `transcripts`.
pub(super) fn subagents(transcripts: &Path, session: &str) -> PathBuf {
    transcripts.join(session).join("subagents")
}

pub(super) fn subagent_transcript(transcripts: &Path, session: &str, agent: &str) -> PathBuf {
    subagents(transcripts, session).join(format!("agent-{agent}.jsonl"))
}

/// The folders that hold the transcripts of `project`. The client adds a hash to a name that it has cut short.
pub(crate) fn past_sessions(home: &Path, project: &Path) -> Vec<PathBuf> {
    let usual = transcripts(&user_folder(home), project);
    let name = crate::util::files::name(&usual);
    let others =
        usual.parent().filter(|_| name.len() == LONGEST_NAME).and_then(|all| crate::util::files::list(all).ok());
    others.map_or_else(
        || vec![usual.clone()],
        |others| others.into_iter().filter(|other| crate::util::files::name(other).starts_with(&*name)).collect(),
    )
}
