//! Earlier turns, written in the client's own transcript format.

use std::path::Path;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::agents::Turn;

/// The tools that a session starts with, and those that it only names until they are asked for.
const LOADED: &str = "Agent Bash Edit ListAgents Read ReportFindings ScheduleWakeup Skill ToolSearch Workflow Write";
const DEFERRED: &str = "CronCreate CronDelete CronList EnterWorktree ExitWorktree Monitor NotebookEdit SendMessage TaskStop WebFetch WebSearch";

/// Whose transcript it is.
pub(super) struct Heading<'a> {
    pub session: &'a str,
    pub cwd: &'a Path,
    pub branch: &'a str,
    /// The id of a subagent, which has a file of its own.
    pub agent: Option<&'a str>,
}

/// One compact JSON object per line.
pub(super) struct Transcript<'a> {
    heading: &'a Heading<'a>,
    parent: Value,
    /// Whether it has the client's own rows between those of the conversation.
    is_whole: bool,
    text: String,
}

impl<'a> Transcript<'a> {
    /// The file as a hook finds it. With `running`, a subagent of that type has been started and has not returned.
    pub(super) fn whole(turns: &[Turn], heading: &'a Heading, running: Option<&str>) -> String {
        let mut transcript = Self { heading, parent: Value::Null, is_whole: true, text: String::new() };
        transcript.add_turns(turns);
        if let Some(kind) = running {
            let input = json!({"description": "A task", "prompt": "Do the task.", "subagent_type": kind});
            transcript.add_call(turns.len(), "Agent", &input);
        }
        // So the last line of a session's file is never the model's answer.
        if heading.agent.is_none() && !transcript.text.is_empty() {
            let prompt = turns.iter().rev().find_map(|turn| turn.user.as_ref());
            transcript.add_record(json!({"type": "last-prompt", "lastPrompt": prompt, "leafUuid": transcript.parent}));
        }
        transcript.text
    }

    /// Only the turns, for the real client to add its own rows to.
    pub(super) fn conversation(turns: &[Turn], heading: &'a Heading) -> String {
        let mut transcript = Self { heading, parent: Value::Null, is_whole: false, text: String::new() };
        transcript.add_turns(turns);
        transcript.text
    }

    fn add_turns(&mut self, turns: &[Turn]) {
        let (mut has_listed_tools, mut has_answered) = (false, false);
        for (number, turn) in turns.iter().enumerate() {
            if let Some(prompt) = &turn.user {
                self.add_prompt(prompt);
            }
            if self.is_whole && !std::mem::replace(&mut has_listed_tools, true) {
                self.add_tool_lists();
            }
            if let Some(answer) = &turn.assistant {
                self.add_answer(number, json!({"type": "text", "text": answer}), "end_turn");
            }
            if let Some(name) = &turn.tool_name {
                self.add_call(number, name, turn.tool_input.as_ref().unwrap_or(&json!({})));
                self.add_result(number, turn);
            }
            let is_an_answer = turn.assistant.is_some() || turn.tool_name.is_some();
            if self.is_whole && is_an_answer && !std::mem::replace(&mut has_answered, true) {
                self.add_row(
                    json!({"type": "attachment", "attachment": {"type": "prompt_snapshot", "tools": tool_list()}}),
                );
            }
        }
    }

    fn add_prompt(&mut self, prompt: &str) {
        if self.is_whole && self.heading.agent.is_none() {
            self.add_record(json!({"type": "queue-operation", "operation": "enqueue", "content": prompt}));
            self.add_record(json!({"type": "queue-operation", "operation": "dequeue"}));
        }
        self.add_row(json!({"type": "user", "message": {"role": "user", "content": prompt}}));
    }

    /// These rows name every tool, whether or not it is ever called.
    fn add_tool_lists(&mut self) {
        let deferred: Vec<_> = DEFERRED.split(' ').collect();
        self.add_row(
            json!({"type": "attachment", "attachment": {"type": "deferred_tools_delta", "addedNames": deferred}}),
        );
        self.add_record(json!({"type": "api-request-shape", "shape": {"tools": tool_list()}}));
    }

    fn add_answer(&mut self, number: usize, block: Value, stop_reason: &str) {
        let usage = json!({"input_tokens": 1, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 1});
        let message = json!({"id": format!("msg_{number:04}"), "type": "message", "role": "assistant", "model": super::MODEL,
                             "content": [block], "stop_reason": stop_reason, "usage": usage});
        self.add_row(json!({"type": "assistant", "message": message}));
    }

    fn add_call(&mut self, number: usize, name: &str, input: &Value) {
        self.add_answer(
            number,
            json!({"type": "tool_use", "id": tool_use_id(number), "name": name, "input": input}),
            "tool_use",
        );
    }

    fn add_result(&mut self, number: usize, turn: &Turn) {
        let response = turn.tool_response.clone().unwrap_or_else(|| json!(""));
        let shown =
            response.as_str().or(response["stdout"].as_str()).map_or_else(|| response.to_string(), String::from);
        let block = json!({"tool_use_id": tool_use_id(number), "type": "tool_result", "content": shown, "is_error": turn.is_error});
        let mut row = json!({"type": "user", "message": {"role": "user", "content": [block]}});
        if self.heading.agent.is_none() {
            row["toolUseResult"] = response;
        }
        self.add_row(row);
    }

    /// A row of the conversation, which points at the one before.
    fn add_row(&mut self, own: Value) {
        let (heading, id) = (self.heading, json!(Uuid::new_v4().to_string()));
        let mut row = json!({"parentUuid": std::mem::replace(&mut self.parent, id.clone()), "isSidechain": heading.agent.is_some()});
        let shared = json!({
            "uuid": id, "timestamp": format!("{:.3}", jiff::Timestamp::now()), "userType": "external", "entrypoint": "cli",
            "cwd": heading.cwd.to_string_lossy(), "version": super::VERSION, "gitBranch": heading.branch,
        });
        for (field, value) in [own, shared].iter().filter_map(Value::as_object).flatten() {
            row[field] = value.clone();
        }
        self.add_record(row);
    }

    fn add_record(&mut self, mut row: Value) {
        if let Some(agent) = self.heading.agent {
            row["agentId"] = agent.into();
        }
        row["sessionId"] = self.heading.session.into();
        self.text += &format!("{row}\n");
    }
}

fn tool_list() -> Value {
    LOADED.split(' ').map(|name| json!({"name": name, "description": "", "input_schema": {"type": "object"}})).collect()
}

pub(super) fn tool_use_id(turn: usize) -> String {
    format!("toolu_01{turn:022}")
}
