//! Works out, line by line, which events the client raised in a session.

use std::collections::VecDeque;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::line::{self, Block, Line, Message};
use crate::agents::Event;
use crate::agents::claude::ClaudeCode;
use crate::agents::claude::events::{Detail, Facts};
use crate::agents::past::{Earlier, Listener, Past, PastRun};
use crate::util::time;

/// How much of a transcript a hook that reads it is given.
const EARLIER_KEPT: usize = 8 << 20;
/// A call that has no result after this many more will not get one.
const MOST_OPEN_CALLS: usize = 64;
const KNOWN_BLOCKS: [&str; 7] =
    ["text", "tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document"];
/// What the client itself writes in the user's name.
const NO_PROMPTS: [&str; 7] = [
    "<command-name>",
    "<local-command-",
    "<bash-",
    "<ide_",
    "<task-notification>",
    "<system-reminder>",
    "[Request interrupted",
];

/// Where and when a line was written.
#[derive(Clone, Default)]
struct Origin {
    line: usize,
    time: Option<jiff::Timestamp>,
    cwd: Option<String>,
    branch: Option<String>,
    in_a_subagent: bool,
}

struct Call {
    at: Origin,
    /// Its place in its line.
    number: usize,
    name: String,
    input: Value,
    earlier: Earlier,
}

pub(super) struct Rebuilder<'a> {
    listener: &'a mut dyn Listener,
    /// The transcript's name, which begins each id.
    name: String,
    /// The folder that the session was started in.
    root: Option<String>,
    agent_type: String,
    now: Origin,
    has_begun: bool,
    mode: Option<String>,
    /// A call is held until its result, since the client refuses an invalid one before any hook hears of it.
    calls: IndexMap<String, Call>,
    /// The model's last words, while nothing has followed them.
    answer: Option<(Origin, String)>,
    was_sent_back: bool,
    earlier: VecDeque<Arc<str>>,
    earlier_bytes: usize,
    is_cut: bool,
    pub events: usize,
}

impl<'a> Rebuilder<'a> {
    pub(super) fn new(listener: &'a mut dyn Listener, name: String, root: Option<String>, agent_type: String) -> Self {
        let (now, has_begun, mode, calls, answer, was_sent_back, earlier, earlier_bytes, is_cut, events) =
            Default::default();
        Self {
            listener,
            name,
            root,
            agent_type,
            now,
            has_begun,
            mode,
            calls,
            answer,
            was_sent_back,
            earlier,
            earlier_bytes,
            is_cut,
            events,
        }
    }

    /// Whether the line is of a type that a conversation has.
    pub(super) fn read(&mut self, number: usize, line: &Line, text: &str) -> serde_json::Result<bool> {
        let is_known = matches!(&*line.kind, "user" | "assistant" | "system" | "attachment");
        if is_known {
            self.now = Origin {
                line: number,
                time: line::text(line.timestamp).and_then(|time| time::parse(&time)),
                cwd: line::text(line.cwd),
                branch: line::text(line.git_branch),
                in_a_subagent: line::is_set(line.is_sidechain),
            };
            self.root = self.root.take().or_else(|| self.now.cwd.clone());
        }
        match &*line.kind {
            "user" | "assistant" => {
                let message: Message = serde_json::from_str(line.message.map_or("null", |raw| raw.get()))?;
                let blocks = line::blocks(message.content)?;
                if !blocks.is_empty()
                    && !blocks.iter().any(|block| KNOWN_BLOCKS.iter().any(|known| block.kind == *known))
                {
                    return Ok(false);
                }
                self.begin();
                if line.kind == "user" {
                    self.read_user(line, &blocks)
                } else {
                    self.read_model(line, &message, &blocks)
                }
            }
            "system" => self.read_system(line),
            "attachment" if line.attachment.is_some_and(|raw| raw.get().contains("\"hookEvent\"")) => {
                self.report(line::attached_run(&line::value(line.attachment)));
            }
            _ => {}
        }
        self.remember(text);
        Ok(is_known)
    }

    pub(super) fn finish(&mut self) {
        for call in std::mem::take(&mut self.calls).into_values() {
            self.raise_call(&call);
        }
        self.stop();
    }

    fn begin(&mut self) {
        if !std::mem::replace(&mut self.has_begun, true) {
            match self.now.in_a_subagent {
                true => self.raise_now(".start", "SubagentStart", || json!({})),
                false => self.raise_now(".start", "SessionStart", || json!({"source": "startup"})),
            }
        }
    }

    fn read_user(&mut self, line: &Line, blocks: &[Block]) {
        self.mode = line::text(line.permission_mode).or(self.mode.take());
        if blocks.iter().any(|block| block.kind == "tool_result") {
            for (number, block) in blocks.iter().enumerate() {
                self.read_result(line, number, block);
            }
            return;
        }
        let text = line::joined_text(blocks);
        if text.starts_with("[Request interrupted") {
            self.answer = None;
        }
        self.stop();
        if text.starts_with("Stop hook feedback:") || text.starts_with("SubagentStop hook feedback:") {
            self.was_sent_back = true;
        } else if !line::is_set(line.is_meta) && !line::is_set(line.is_compact_summary) {
            self.was_sent_back = false;
            let texts = blocks.iter().filter_map(|block| line::text(block.text));
            let typed: Vec<_> = texts.filter(|text| !NO_PROMPTS.iter().any(|mark| text.starts_with(mark))).collect();
            if !self.now.in_a_subagent && !typed.is_empty() {
                self.raise_now("", "UserPromptSubmit", || json!({"prompt": as_typed(&typed.join("\n"))}));
            }
        }
    }

    fn read_result(&mut self, line: &Line, number: usize, block: &Block) {
        let Some(call) = line::text(block.tool_use_id).and_then(|id| self.calls.shift_remove(&id)) else { return };
        let said = || line::joined_text(&line::blocks(block.content).unwrap_or_default());
        let error = line::is_set(block.is_error).then(said);
        if error.as_ref().is_some_and(|error| error.starts_with("<tool_use_error>")) {
            return;
        }
        self.raise_call(&call);
        let (at, part) = (self.now.clone(), suffix(number));
        let with = |field: &str, value: Value| json!({"tool_name": call.name, "tool_input": call.input, field: value});
        let Some(error) = error else {
            // A subagent's transcript has only what the model was shown.
            let response = || match line::value(line.tool_use_result) {
                Value::Null if call.name == "Bash" => json!({"stdout": said()}),
                Value::Null if call.name.starts_with("mcp__") => line::value(block.content),
                Value::Null => json!({}),
                response => response,
            };
            return self
                .raise(&at, &part, ("PostToolUse", Some(&call.name)), None, || with("tool_response", response()));
        };
        let by_a_hook = error.strip_prefix("PreToolUse:").and_then(|rest| rest.split_once(" hook error: "));
        self.report(by_a_hook.and_then(|(_, said)| line::refused_run("PreToolUse", said)));
        let was_refused = by_a_hook.is_some()
            || line::value(line.permission_decision)["decision"] == "reject"
            || error.starts_with("The user doesn't want");
        if !was_refused {
            self.raise(&at, &part, ("PostToolUseFailure", Some(&call.name)), None, || with("error", error.into()));
        }
    }

    fn read_model(&mut self, line: &Line, message: &Message, blocks: &[Block]) {
        let goes_on = line::text(message.stop_reason).is_some_and(|why| why == "tool_use");
        if blocks.iter().any(|block| block.kind == "text") {
            self.answer = Some((self.now.clone(), line::joined_text(blocks)));
        }
        if goes_on || line::is_set(line.is_api_error_message) || blocks.iter().any(|block| block.kind == "tool_use") {
            self.answer = None;
        }
        for (number, block) in blocks.iter().enumerate().filter(|(_, block)| block.kind == "tool_use") {
            let name = line::text(block.name).map(|name| if name == "Task" { "Agent".into() } else { name });
            let name = name.unwrap_or_default();
            let is_wanted = ["PreToolUse", "PostToolUse", "PostToolUseFailure"]
                .iter()
                .any(|event| self.listener.wants(event, Some(&name)));
            let (input, earlier) =
                if is_wanted { (line::value(block.input), self.earlier()) } else { Default::default() };
            let call = Call { at: self.now.clone(), number, name, input, earlier };
            let same_id = self.calls.insert(line::text(block.id).unwrap_or_default(), call);
            let oldest = (self.calls.len() > MOST_OPEN_CALLS).then(|| self.calls.shift_remove_index(0)).flatten();
            for call in same_id.into_iter().chain(oldest.map(|(_, call)| call)) {
                self.raise_call(&call);
            }
        }
    }

    fn read_system(&mut self, line: &Line) {
        match line::text(line.subtype).as_deref() {
            Some("stop_hook_summary") => {
                self.stop();
                self.report(line::stop_runs(line));
            }
            Some("compact_boundary") => {
                let trigger = line::value(line.compact_metadata)["trigger"].take();
                self.raise_now("", "PreCompact", || json!({"trigger": trigger.as_str().unwrap_or("auto")}));
                self.raise_now(".start", "SessionStart", || json!({"source": "compact"}));
            }
            _ => {
                let notice = line::text(line.content).unwrap_or_default();
                let refusal = notice.strip_prefix("UserPromptSubmit operation blocked by hook:");
                if let Some((said, prompt)) = refusal.and_then(|rest| rest.split_once("\n\nOriginal prompt: ")) {
                    self.report(line::refused_run("UserPromptSubmit", said));
                    self.raise_now("", "UserPromptSubmit", || json!({"prompt": prompt}));
                }
            }
        }
    }

    fn stop(&mut self) {
        if let Some((at, answer)) = self.answer.take() {
            let fields = json!({"stop_hook_active": self.was_sent_back, "last_assistant_message": answer});
            self.raise(&at, "", (if at.in_a_subagent { "SubagentStop" } else { "Stop" }, None), None, || fields);
        }
    }

    fn raise_call(&mut self, call: &Call) {
        let fields = || json!({"tool_name": call.name, "tool_input": call.input});
        self.raise(&call.at, &suffix(call.number), ("PreToolUse", Some(&call.name)), Some(&call.earlier), fields);
    }

    fn raise_now(&mut self, part: &str, event: &str, fields: impl FnOnce() -> Value) {
        self.raise(&self.now.clone(), part, (event, None), None, fields);
    }

    fn raise(
        &mut self,
        at: &Origin,
        part: &str,
        (name, tool): (&str, Option<&str>),
        earlier: Option<&Earlier>,
        fields: impl FnOnce() -> Value,
    ) {
        if !self.listener.is_recent(at.time) {
            return;
        }
        self.events += 1;
        if !self.listener.wants(name, tool) {
            return;
        }
        let Value::Object(mut fields) = fields() else { return };
        let has_mode = Facts::named(name).is_some_and(|facts| facts.detail >= Detail::Mode);
        let shared = [
            ("hook_event_name", Some(name)),
            ("cwd", at.cwd.as_deref()),
            ("permission_mode", self.mode.as_deref().filter(|_| has_mode)),
            ("agent_type", at.in_a_subagent.then_some(&*self.agent_type)),
        ];
        fields.extend(shared.into_iter().filter_map(|(field, text)| Some((field.into(), text?.into()))));
        let past = Past {
            id: format!("{}:{}{part}", self.name, at.line),
            event: Event { agent: &ClaudeCode, fields, is_verbatim: false },
            root: self.root.clone(),
            branch: at.branch.clone(),
            earlier: earlier.cloned().unwrap_or_else(|| self.earlier()),
        };
        self.listener.event(past);
    }

    fn report(&mut self, runs: impl IntoIterator<Item = PastRun>) {
        if self.listener.is_recent(self.now.time) {
            for run in runs {
                self.listener.run(&run);
            }
        }
    }

    fn earlier(&self) -> Earlier {
        Earlier { lines: self.earlier.iter().cloned().collect(), bytes: self.earlier_bytes, is_cut: self.is_cut }
    }

    fn remember(&mut self, line: &str) {
        if self.listener.wants_earlier_lines() {
            self.earlier.push_back(line.into());
            self.earlier_bytes += line.len();
            while self.earlier_bytes > EARLIER_KEPT && self.earlier.len() > 1 {
                self.earlier_bytes -= self.earlier.pop_front().map_or(0, |oldest| oldest.len());
                self.is_cut = true;
            }
        }
    }
}

fn suffix(number: usize) -> String {
    if number == 0 { String::new() } else { format!(".{}", number + 1) }
}

/// The client records a slash command in tags, and gives hooks what was typed.
fn as_typed(text: &str) -> String {
    let inside = |tag: &str| Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0);
    match inside("command-name").filter(|_| text.starts_with("<command-message>")) {
        Some(name) => format!("{name} {}", inside("command-args").unwrap_or_default()).trim_end().into(),
        None => text.into(),
    }
}
