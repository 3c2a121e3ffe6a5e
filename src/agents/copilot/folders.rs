//! Where the client keeps things.

use crate::agents::{Folders, Variables};

#[rustfmt::skip]
pub(super) static FOLDERS: Folders = Folders {
    own: ".copilot",
    in_project: ".github",
    moved_by: "COPILOT_HOME",
    moves_with_home: false,
    project_settings: ".github/hooks/hooks.json",
    never_read: &[".github/hooks.json", ".copilot/hooks.json", ".copilot/hooks/hooks.json"],
    scripts: ".github/hooks",
    naming_scripts: &[".github/hooks/**/*.json", ".github/copilot/*.json", ".github/agents/*.md"],
    signs: &[".github/hooks", ".github/hooks.json", ".github/copilot/settings.json"],
    worktrees: None,
    plugin_hooks: "hooks.json",
    transcripts: "session-state",
    sessions: "",
    records: &[
        "config.json", "mcp-config.json", "mcp-oauth-config", "mcp-secrets", "session-state", "session-store.db*",
        "history-session-state", "command-history-state.json", "permissions-config.json", "logs", "ide", "plugin-data",
    ],
    installed: &["installed-plugins", "pkg"],
    accounts: &[],
    managed: &["/etc/github-copilot"],
};

pub(super) static VARIABLES: Variables = Variables {
    prefix: "COPILOT",
    project: "COPILOT_PROJECT_DIR",
    with_the_project: &["COPILOT_PROJECT_DIR", "CLAUDE_PROJECT_DIR"],
    plugin: "CLAUDE_PLUGIN_ROOT",
    sometimes_set: &[],
    never_set: &[
        "TOOL_INPUT",
        "TOOL_NAME",
        "TOOL_OUTPUT",
        "COPILOT_TOOL",
        "COPILOT_FILE",
        "CLAUDE_TOOL",
        "CLAUDE_FILE",
    ],
};
