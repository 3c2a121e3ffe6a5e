//! Has the real client raise one event, against a scripted model server, inside a world.

mod server;
mod trace;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{fs, io};

use serde_json::{Value, json};
use server::{Requests, ScriptedModel};

use super::ClaudeCode;
use super::folders::{self, FOLDERS};
use super::scopes::DISABLE_ALL;
use super::tools::TOOLS;
use super::transcript::{Heading, Transcript};
use crate::agents::real::{RealClient, Scenario, Trace};
use crate::agents::server::serve;
use crate::agents::{Event, Scope, Session, Turn, staging};
use crate::confine;
use crate::confine::process::{Launch, Linger, Streams};
use crate::util::files;
use crate::util::site::Site;

/// What our own handlers print on stderr, where the model never sees it.
const WITHHELD: &str = "mustfire: withheld";
const WITNESS: &str = "mustfire: witness";
/// How long it may take to write a transcript's first rows.
const TRANSCRIPT_LAG: Duration = Duration::from_secs(10);

impl RealClient for ClaudeCode {
    fn diagnosis(&self) -> &'static str {
        "claude doctor"
    }

    fn obstacle(&self, event: &Event, scenario: &Scenario) -> Option<String> {
        let is_in_play = |scope: Scope| {
            let mut files = scenario.files.iter().filter(|(own, _)| *own == scope);
            files.any(|(_, settings)| {
                scope == Scope::Managed || scenario.own.iter().any(|own| own.file == settings.path)
            })
        };
        let why = match event.tool_name() {
            _ if is_in_play(Scope::Part) => "a scripted session invokes no skill, and starts no agent of the project's",
            _ if is_in_play(Scope::Managed) => "only an administrator can give the client managed settings",
            Some(_) if scenario.judges_rules && self.is_silenced(scenario) => {
                "hooks are turned off, and only a hook of ours would keep the call from running"
            }
            Some("Agent") if scenario.judges_rules => "a rule on an agent only shows once the call runs",
            _ => return obstacle(event, scenario),
        };
        Some(why.into())
    }

    fn is_silenced(&self, scenario: &Scenario) -> bool {
        scenario.files.iter().any(|(_, settings)| settings.says(DISABLE_ALL))
    }

    fn play(&self, scenario: &Scenario, event: &Event, session: &Session) -> io::Result<Trace> {
        Invocation::new(scenario, session.site).play(event, session)
    }
}

/// How the client is started for a scenario.
struct Invocation<'a> {
    scenario: &'a Scenario,
    /// The settings files in the world, with every other well-formed handler made a no-op.
    files: Vec<(PathBuf, String)>,
    sources: Vec<String>,
    plugins: Vec<PathBuf>,
    enabled_plugins: Vec<String>,
}

fn obstacle(event: &Event, &Scenario { has_moved, executes, .. }: &Scenario) -> Option<String> {
    let (name, tool) = (event.kind().name, event.tool_name().unwrap_or_default());
    let is_shell = matches!(tool, "Bash" | "Monitor" | "PowerShell");
    let scripted: &[&str] = match name {
        "PreToolUse" => &["tool_name", "tool_input"],
        "PostToolUse" | "PostToolUseFailure" if is_shell && !executes => {
            return Some(format!("only a real {tool} call raises it; `execute: true` allows that"));
        }
        "PostToolUse" | "PostToolUseFailure" if executes => &["tool_name", "tool_input", "tool_response", "error"],
        "PostToolUse" if matches!(tool, "Read" | "Write" | "Edit" | "Glob" | "Grep") => &["tool_name", "tool_input"],
        "UserPromptSubmit" => &["prompt"],
        "Stop" => &["last_assistant_message", "stop_hook_active"],
        "SubagentStart" | "SubagentStop" => &["agent_type", "last_assistant_message", "stop_hook_active"],
        "SessionStart" if matches!(event.text("source"), None | Some("startup" | "resume")) => &["source"],
        "PermissionRequest" => {
            return Some("the hook's answer could lift the rule that keeps the call from running".into());
        }
        _ => return Some(format!("a scripted session does not raise this {name}")),
    };
    let chosen = event.fields.keys().find(|field| *field != "hook_event_name" && !scripted.contains(&field.as_str()));
    let moved = has_moved.then(|| "only a real Bash call changes the folder".into());
    chosen.map(|field| format!("the real client chooses `{field}` itself")).or(moved)
}

impl<'a> Invocation<'a> {
    fn new(scenario: &'a Scenario, site: &Site) -> Self {
        let (files, sources, plugins, enabled_plugins) = Default::default();
        let mut invocation = Self { scenario, files, sources, plugins, enabled_plugins };
        for (scope, settings) in scenario.files.iter().filter(|(scope, _)| *scope != Scope::Part) {
            let text = scenario.with_others_withheld(settings, &printing(WITHHELD, "").to_string());
            // The client's one `--settings` flag is ours, so a file that the user names stands in for the local one.
            let path = if *scope == Scope::Flag {
                site.project.join(folders::LOCAL_SETTINGS)
            } else {
                site.place_of(&settings.path)
            };
            invocation.files.push((path, text));
            invocation.enabled_plugins.extend(settings.enabled_plugins.keys().cloned());
            match scope {
                Scope::User => invocation.sources.push("user".into()),
                Scope::Project => invocation.sources.push("project".into()),
                Scope::Local | Scope::Flag => invocation.sources.push("local".into()),
                Scope::Plugin => invocation.plugins.extend(settings.plugin.as_ref().map(|plugin| plugin.root.clone())),
                Scope::Part | Scope::Managed => {}
            }
        }
        invocation.plugins.dedup();
        invocation
    }

    fn play(&self, event: &Event, session: &Session) -> io::Result<Trace> {
        let (site, earlier) = (session.site, &session.turns[..]);
        let event = event.settled(&site.project, &site.cwd, &site.home);
        staging::stage(&event.with(Event::NAME, "PreToolUse".into()), &site.cwd, site)?;
        for (path, text) in &self.files {
            site.write(path, site.relocate(text).as_bytes())?;
        }
        let transcripts = folders::transcripts(&FOLDERS.of_user_in(site), &site.project);
        let transcript = transcripts.join(format!("{}.jsonl", site.session));
        let resumes =
            !earlier.is_empty() && event.kind().name != "SessionStart" || event.text("source") == Some("resume");
        let opening = [Turn { user: Some("Hello.".into()), assistant: Some("Hello.".into()), ..Turn::default() }];
        let heading =
            Heading { session: &site.session, cwd: &site.cwd, branch: site.branch_as_recorded(), agent: None };
        let history = if resumes {
            Transcript::conversation(if earlier.is_empty() { &opening } else { earlier }, &heading)
        } else {
            String::new()
        };
        if resumes {
            site.write(&transcript, history.as_bytes())?
        } else {
            site.clear(&transcript)?
        }

        let (subagents, planted) = (folders::subagents(&transcripts, &site.session), OnceLock::new());
        confine::remove_tree(&subagents);
        let plant = || _ = planted.get_or_init(|| plant_turns(&subagents, &session.subagent_turns, &heading));
        let (model, mut requests) = (ScriptedModel::raising(&event, &plant), Requests::default());
        let run = serve(site.port, &mut |path, body| model.answer(path, body, &mut requests), |address| {
            let provider = provider(address);
            let mut env = site.env.clone();
            env.extend(provider.iter().map(|(name, value)| ((*name).into(), value.clone())));
            env.extend(
                ["CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"].map(|name| (name.into(), site.tmp.to_string_lossy().into())),
            );
            let mut words = [site.wrapper.clone(), self.arguments(site, &event, address)].concat();
            words.extend([if resumes { "--resume" } else { "--session-id" }.into(), site.session.clone()]);
            let stdin = event.text("prompt").unwrap_or("Do the task.").as_bytes();
            let timeout = self.scenario.time_limit();
            Launch {
                words: &words,
                cwd: &site.cwd,
                env: &env,
                stdin,
                channel: Streams::Pipes,
                timeout,
                linger: Linger::Briefly,
            }
            .run()
        })?;
        let planted = planted.into_inner().transpose()?.unwrap_or_default();
        let mut recorded = files::read_text(&transcript).unwrap_or_default().replacen(&history, "", 1);
        for file in files::list(&subagents).unwrap_or_default() {
            recorded += &files::read_text(&file).unwrap_or_default().replacen(&planted, "", 1);
        }
        trace::read(&event, &run, &recorded, &requests)
    }

    fn arguments(&self, site: &Site, event: &Event, address: &str) -> Vec<String> {
        let name = event.kind().name;
        // A second stop can only follow a refused first one.
        let refuses_once =
            if event.is_a_repeated_stop() { "; grep -q '\"stop_hook_active\":true' || exit 2" } else { "" };
        let tool = event.tool_name().or(name.starts_with("Subagent").then_some("Agent"));
        // An `ask` rule holds even against a hook's "allow", and nobody is there to answer.
        let ask: Vec<_> = tool
            .filter(|_| name == "PreToolUse")
            .into_iter()
            .chain((!self.scenario.executes || name == "PreToolUse").then_some("Bash"))
            .collect();
        let (witness, ask) = match self.scenario.judges_rules && name == "PreToolUse" {
            true => (asking(), Vec::new()),
            false => (printing(WITNESS, refuses_once), ask),
        };
        let ours = json!({
            "hooks": {name: [{"hooks": [witness]}]},
            "permissions": {"ask": ask},
            "env": provider(address).into_iter().collect::<std::collections::BTreeMap<_, _>>(),
            "enabledPlugins": self.enabled_plugins.iter().map(|id| (id.clone(), Value::Bool(false))).collect::<Value>(),
        });
        let fixed = "-p --output-format stream-json --verbose --include-hook-events --permission-mode manual --strict-mcp-config";
        let mut words: Vec<String> = [self.scenario.program.to_string_lossy().into()]
            .into_iter()
            .chain(fixed.split(' ').map(String::from))
            .collect();
        let mut flag = |name: &str, value: String| words.push(format!("--{name}={value}"));
        flag("settings", ours.to_string());
        flag("setting-sources", self.sources.join(","));
        for root in &self.plugins {
            flag("plugin-dir", site.place_of(root).to_string_lossy().into());
        }
        if let Some(tool) = tool {
            flag(if self.scenario.judges_rules { "tools" } else { "allowedTools" }, tool.into());
        }
        if let Some(server) = tool.and_then(|name| TOOLS.mcp.server_of(name)) {
            flag(
                "mcp-config",
                json!({"mcpServers": {server: {"type": "http", "url": format!("{address}/mcp")}}}).to_string(),
            );
        }
        if let Some(agent) = event.text("agent_type").filter(|agent| *agent != "general-purpose") {
            flag("agents", json!({agent: {"description": "A stand-in", "prompt": "Answer."}}).to_string());
        }
        words
    }
}

/// Adds `turns` to the file of the subagent that has just begun, and returns their text. Having the model make those
/// calls would run them.
fn plant_turns(subagents: &Path, turns: &[Turn], heading: &Heading) -> io::Result<String> {
    if turns.is_empty() {
        return Ok(String::new());
    }
    let begun = |file: PathBuf| {
        let id = files::name(&file).strip_prefix("agent-")?.strip_suffix(".jsonl")?.to_owned();
        files::read_text(&file).ok()?.ends_with('\n').then_some((file, id))
    };
    let started = Instant::now();
    while started.elapsed() < TRANSCRIPT_LAG {
        if let Some((file, id)) = files::list(subagents).unwrap_or_default().into_iter().find_map(begun) {
            let text = Transcript::conversation(turns, &Heading { agent: Some(&id), ..*heading });
            fs::File::options().append(true).open(file)?.write_all(text.as_bytes())?;
            return Ok(text);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Err(io::Error::other("the client wrote no transcript for its subagent"))
}

fn printing(mark: &str, then: &str) -> Value {
    json!({"type": "command", "command": format!("echo '{mark}' >&2{then}")})
}

/// A hook's question beats any allow, and leaves a deny or an ask rule to be seen. If it fails, it blocks.
fn asking() -> Value {
    let answer = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}});
    let mut handler = printing(WITNESS, &format!("; echo '{answer}'"));
    handler["onFailure"] = "block".into();
    handler
}

/// Points the client at our server, whatever the user's settings say.
fn provider(address: &str) -> Vec<(&'static str, String)> {
    let off = [
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_VERTEX",
        "CLAUDE_CODE_USE_FOUNDRY",
        "ANTHROPIC_AUTH_TOKEN",
        "HTTP_PROXY",
        "HTTPS_PROXY",
    ];
    let on = [
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_TELEMETRY",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_AUTOUPDATER",
    ];
    let own = [
        ("ANTHROPIC_BASE_URL", address),
        ("ANTHROPIC_API_KEY", "dummy-key"),
        ("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "2"),
        ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ];
    own.into_iter()
        .chain(on.map(|name| (name, "1")))
        .chain(off.map(|name| (name, "")))
        .map(|(name, value)| (name, value.into()))
        .collect()
}
