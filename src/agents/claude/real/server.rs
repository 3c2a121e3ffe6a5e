//! A scripted stand-in for the model's API, and for an MCP server, on loopback.

use serde_json::{Value, json};

use crate::agents::Event;

const SUBAGENT_PROMPT: &str = "mustfire: a subagent's task";

/// What the model says in each turn. After that, it is done.
pub(super) struct ScriptedModel<'a> {
    main: Vec<Value>,
    subagent: Vec<Value>,
    mcp_tool: String,
    /// Is called before each answer to the subagent.
    before_subagent: &'a (dyn Fn() + Sync),
}

/// The `messages` of each request, by who asked.
#[derive(Default)]
pub(super) struct Requests {
    pub main: Vec<Value>,
    pub subagent: Vec<Value>,
}

fn says(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn calls(tool: &str, input: &Value) -> Value {
    json!({"type": "tool_use", "id": "toolu_mustfire", "name": tool, "input": input})
}

impl<'a> ScriptedModel<'a> {
    pub(super) fn raising(event: &Event, before_subagent: &'a (dyn Fn() + Sync)) -> Self {
        let silent = Self { main: Vec::new(), subagent: Vec::new(), mcp_tool: String::new(), before_subagent };
        let first = event.is_a_repeated_stop().then(|| says("Working on it."));
        let answers = first.into_iter().chain(event.text("last_assistant_message").map(says)).collect();
        match (event.tool_name(), event.text("agent_type")) {
            (Some(tool), _) => {
                let mcp_tool = tool.splitn(3, "__").nth(2).unwrap_or_default().into();
                Self { main: vec![calls(tool, &event.fields["tool_input"])], mcp_tool, ..silent }
            }
            (None, Some(agent)) => {
                let input = json!({"description": "A task", "prompt": SUBAGENT_PROMPT, "subagent_type": agent, "run_in_background": false});
                Self { main: vec![calls("Agent", &input)], subagent: answers, ..silent }
            }
            (None, None) => Self { main: answers, ..silent },
        }
    }

    /// The content type and the body.
    pub(super) fn answer(
        &self,
        path: &str,
        mut body: Value,
        requests: &mut Requests,
    ) -> Option<(&'static str, String)> {
        if path == "/mcp" {
            return Some(("application/json", self.as_mcp_server(&body)?.to_string()));
        }
        let messages = body.get_mut("messages").filter(|_| path.split('?').next() == Some("/v1/messages"))?.take();
        let opening = messages
            .as_array()?
            .iter()
            .find(|message| message["role"] == "user")
            .map(Value::to_string)
            .unwrap_or_default();
        let (turns, seen) = if opening.contains(SUBAGENT_PROMPT) {
            (self.before_subagent)();
            (&self.subagent, &mut requests.subagent)
        } else {
            (&self.main, &mut requests.main)
        };
        // A request without tools is a side question, such as the session's title.
        let is_a_turn = body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        let block = turns.get(seen.len()).filter(|_| is_a_turn).cloned().unwrap_or_else(|| says("Nothing more."));
        seen.extend(is_a_turn.then_some(messages));
        Some(("text/event-stream", as_stream(block, &body["model"], requests.main.len() + requests.subagent.len())))
    }

    fn as_mcp_server(&self, request: &Value) -> Option<Value> {
        let result = match request["method"].as_str()? {
            "initialize" => {
                json!({"protocolVersion": request["params"]["protocolVersion"], "capabilities": {"tools": {}},
                                   "serverInfo": {"name": "stand-in", "version": "1"}})
            }
            "tools/list" => {
                json!({"tools": [{"name": self.mcp_tool, "description": "A stand-in", "inputSchema": {"type": "object"}}]})
            }
            "tools/call" => json!({"content": [says("Done.")]}),
            _ => {
                return Some(
                    json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "unknown"}}),
                );
            }
        };
        Some(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
    }
}

fn as_stream(mut block: Value, model: &Value, serial: usize) -> String {
    let (delta, stop_reason) = match block["type"] == "text" {
        true => (json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))}), "end_turn"),
        false => (
            json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut block["input"], json!({})).to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let events = [
        json!({"type": "message_start", "message": {"id": format!("msg_mustfire{serial}"), "type": "message", "role": "assistant",
               "model": model, "content": [], "stop_reason": null, "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    events.map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())).concat()
}
