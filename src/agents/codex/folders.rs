//! Where the client keeps things.

use crate::agents::{Folders, Variables};

#[rustfmt::skip]
pub(super) static FOLDERS: Folders = Folders {
    own: ".codex",
    in_project: ".codex",
    moved_by: "CODEX_HOME",
    moves_with_home: false,
    project_settings: ".codex/hooks.json",
    never_read: &[".codex/hooks/hooks.json", ".codex/settings.json"],
    scripts: ".codex/hooks",
    naming_scripts: &[".codex/*.json", ".codex/*.toml", ".codex/hooks/*.json"],
    signs: &[".codex/hooks.json", ".codex/config.toml", ".codex/rules"],
    worktrees: None,
    plugin_hooks: "hooks/hooks.json",
    transcripts: "sessions",
    sessions: "",
    records: &[
        "auth.json", ".credentials.json", ".env", "secrets", "sessions", "archived_sessions", "history.jsonl",
        "session_index.jsonl", "*.sqlite*", "log", "memories", "shell_snapshots", "worktrees", "tmp", ".tmp",
        "plugins/data", ".codex-global-state.json*", "installation_id",
    ],
    installed: &["plugins/cache"],
    accounts: &[],
    managed: &[],
};

pub(super) static VARIABLES: Variables = Variables {
    prefix: "CODEX",
    project: "(git rev-parse --show-toplevel)",
    with_the_project: &[],
    plugin: "PLUGIN_ROOT",
    sometimes_set: &[],
    never_set: &["TOOL_INPUT", "TOOL_NAME", "TOOL_OUTPUT", "CODEX_TOOL", "CODEX_FILE", "CLAUDE_TOOL", "CLAUDE_FILE"],
};

pub(super) const CONFIG: &str = "config.toml";
