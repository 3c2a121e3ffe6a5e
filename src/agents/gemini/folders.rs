//! Where the client keeps things.

use crate::agents::{Folders, Variables};

#[rustfmt::skip]
pub(super) static FOLDERS: Folders = Folders {
    own: ".gemini",
    in_project: ".gemini",
    moved_by: "GEMINI_CLI_HOME",
    moves_with_home: true,
    project_settings: ".gemini/settings.json",
    never_read: &[".gemini/settings.local.json", ".gemini/hooks.json", ".gemini/hooks/hooks.json"],
    scripts: ".gemini/hooks",
    naming_scripts: &[".gemini/*.json", ".gemini/hooks/*.json"],
    signs: &[".gemini/settings.json", ".gemini/hooks", ".gemini/hooks.json", ".gemini/policies"],
    worktrees: None,
    plugin_hooks: "hooks/hooks.json",
    transcripts: "tmp",
    sessions: "",
    records: &[
        "oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "*oauth-tokens*.json", ".env", "tmp",
        "history", "projects.json", "installation_id", "state.json", "trustedFolders.json", "trusted_hooks.json",
    ],
    installed: &["extensions"],
    accounts: &[],
    managed: &["/etc/gemini-cli", "/Library/Application Support/GeminiCli"],
};

pub(super) static VARIABLES: Variables = Variables {
    prefix: "GEMINI",
    project: "GEMINI_PROJECT_DIR",
    with_the_project: &["GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR"],
    plugin: "extensionPath",
    sometimes_set: &[],
    never_set: &["TOOL_INPUT", "TOOL_NAME", "TOOL_OUTPUT", "GEMINI_TOOL", "GEMINI_FILE", "CLAUDE_TOOL", "CLAUDE_FILE"],
};

pub(super) const EXTENSION_MANIFEST: &str = "gemini-extension.json";
