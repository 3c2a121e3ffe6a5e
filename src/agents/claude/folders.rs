//! Where the client keeps things.

use std::path::{Path, PathBuf};

use crate::agents::{ALL, Folders, Scope, Variables};

#[rustfmt::skip]
pub(super) static FOLDERS: Folders = Folders {
    own: ".claude",
    in_project: ".claude",
    moved_by: "CLAUDE_CONFIG_DIR",
    moves_with_home: false,
    project_settings: ".claude/settings.json",
    never_read: &[".claude/hooks.json", ".claude/hooks/hooks.json"],
    scripts: ".claude/hooks",
    naming_scripts: &[
        ".claude/*.json", ".claude/hooks/*.json", ".claude/agents/**/*.md", ".claude/skills/*/SKILL.md",
        ".claude/commands/**/*.md",
    ],
    signs: &[".claude/settings.json", ".claude/hooks", ".claude/hooks.json", ".claude-plugin"],
    worktrees: Some(".claude/worktrees"),
    plugin_hooks: "hooks/hooks.json",
    transcripts: "projects",
    sessions: "sessions",
    records: &[
        "projects", "sessions", "session-env", "shell-snapshots", "file-history", "todos", "tasks", "teams", "plans",
        "debug", "ide", "statsig", "telemetry", "paste-cache", "backups", "downloads", "worktrees", "plugins/data",
        ".credentials.json", ".claude.json",
    ],
    installed: &["plugins/cache", "plugins/marketplaces", "local"],
    accounts: &[ACCOUNT],
    managed: &["/etc/claude-code", "/Library/Application Support/ClaudeCode"],
};

#[rustfmt::skip]
pub(super) static VARIABLES: Variables = Variables {
    prefix: "CLAUDE",
    project: "CLAUDE_PROJECT_DIR",
    with_the_project: &["CLAUDE_PROJECT_DIR"],
    plugin: "CLAUDE_PLUGIN_ROOT",
    sometimes_set: &[("CLAUDE_CODE_REMOTE", "true")],
    never_set: &[
        "TOOL_INPUT", "TOOL_NAME", "TOOL_OUTPUT", "TOOL_RESULT", "CLAUDE_TOOL", "CLAUDE_FILE", "CLAUDE_SESSION_ID",
        "CLAUDE_HOOK_INPUT", "CLAUDE_HOOK_EVENT", "CLAUDE_USER_PROMPT", "CLAUDE_PROMPT", "CLAUDE_COMMAND",
        "CLAUDE_BASH_COMMAND", "CLAUDE_TRANSCRIPT", "CLAUDE_WORKING_DIR", "CLAUDE_SKILL_DIR",
    ],
};

pub(super) const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
/// From HOME.
pub(super) const ACCOUNT: &str = ".claude.json";
pub(super) const PLUGIN_MANIFEST: &str = ".claude-plugin/plugin.json";

pub(super) const MANAGED_FILE: &str = "managed-settings.json";
pub(super) const MANAGED_FOLDER: &str = "managed-settings.d";

/// Of a project's folder of transcripts.
pub(super) const LONGEST_NAME: usize = 200;

/// The three settings files that it always looks for.
pub(super) fn settings(project: &Path, home: &Path) -> [(Scope, PathBuf); 3] {
    [
        (Scope::Project, project.join(FOLDERS.project_settings)),
        (Scope::Local, project.join(LOCAL_SETTINGS)),
        (Scope::User, FOLDERS.of_user(home).join("settings.json")),
    ]
}

/// By its name, so that such a file can be tried before it is installed.
pub(super) fn is_managed(file: &Path) -> bool {
    file.ends_with(MANAGED_FILE) || file.parent().is_some_and(|folder| folder.ends_with(MANAGED_FOLDER))
}

pub(super) fn is_plugin(folder: &Path) -> bool {
    let is_anothers = || ALL[1..].iter().any(|other| other.is_plugin(folder) || folder.ends_with(other.folders().own));
    folder.join(PLUGIN_MANIFEST).is_file()
        || folder.join(FOLDERS.plugin_hooks).is_file() && !folder.ends_with(FOLDERS.own) && !is_anothers()
}

/// Where the transcripts of sessions started in `project` are.
pub(super) fn transcripts(user_folder: &Path, project: &Path) -> PathBuf {
    let name: String = project.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    user_folder.join(FOLDERS.transcripts).join(&name[..name.len().min(LONGEST_NAME)])
}

/// The folder of a session's subagents, among a project's `transcripts`.
pub(super) fn subagents(transcripts: &Path, session: &str) -> PathBuf {
    transcripts.join(session).join("subagents")
}

pub(super) fn subagent_transcript(transcripts: &Path, session: &str, agent: &str) -> PathBuf {
    subagents(transcripts, session).join(format!("agent-{agent}.jsonl"))
}
