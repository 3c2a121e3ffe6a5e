//! A control has only what the client sends: its tools' fields, and its transcripts.

use std::collections::BTreeSet;
use std::fs;

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::support::{Lab, repository};
use crate::{assert_holds, codes};

#[test]
fn an_invented_field_or_type_is_refused_at_any_depth() {
    let calls = [
        ("WebFetch", json!({"url": "https://example.com"}), json!({"content": "a"}), "never sends `content`"),
        ("Read", json!({"file_path": "a"}), json!({"file": {"text": "a"}}), "`text` in the `tool_response.file`"),
        ("Agent", json!({"prompt": "a"}), json!({"content": "a"}), "as a list"),
        ("Grep", json!({"pattern": "a"}), json!("a.txt"), "as an object"),
        ("TodoWrite", json!({"todos": [{"title": "a"}]}), json!({}), "`title` in the `tool_input.todos`"),
    ];
    for (tool, input, response, cause) in calls {
        let (lab, call) =
            (Lab::with_gate(), json!({"tool_name": tool, "tool_input": input, "tool_response": response}));
        lab.hook("PostToolUse", "", "#!/bin/sh\n").remove("fixtures/gate/must-stay-quiet");
        let card = lab.case("must-fire/bad", &json!({"event": call}).to_string()).card();
        assert_eq!(codes(&card)[0], "malformed-fixture", "{card:#}");
        assert_holds(&card["findings"][0]["message"], cause);
        if response.is_object() {
            let earlier =
                json!({"event": {"tool_name": "Bash", "tool_input": {"command": "ls"}}, "transcript": [call]});
            assert_holds(&lab.case("must-fire/bad", &earlier.to_string()).card()["findings"][0]["message"], cause);
        }
    }
}

fn field_names(shape: &Value) -> BTreeSet<&str> {
    match shape {
        Value::Object(fields) => {
            fields.keys().map(String::as_str).chain(fields.values().flat_map(field_names)).collect()
        }
        Value::Array(items) => items.iter().flat_map(field_names).collect(),
        _ => BTreeSet::new(),
    }
}

#[test]
#[ignore = "needs the real client"]
fn no_field_at_the_top_of_the_clients_type_definitions_is_refused() {
    let read = |path: &str| fs::read_to_string(repository().join(path)).unwrap();
    let types = read("target/tools/claude/node_modules/@anthropic-ai/claude-code/sdk-tools.d.ts");
    let shapes: serde_json::Map<_, _> = serde_json::from_str(&read("src/agents/claude/shapes.json")).unwrap();
    let (field, mut compared) = (regex::Regex::new(r#"(?m)^  "?([\w-]+)"?\??:"#).unwrap(), 0);
    for (tool, parts) in &shapes {
        for (part, ending) in [("tool_input", "Input"), ("tool_response", "Output")] {
            let heads =
                [tool.clone(), format!("File{tool}")].map(|name| format!("export interface {name}{ending} {{\n"));
            let body = heads.iter().find_map(|head| types.split_once(head)?.1.split("\n}").next());
            let Some(body) = body.filter(|_| parts[part].is_object()) else { continue };
            let theirs: BTreeSet<_> = field.captures_iter(body).map(|found| found.extract::<1>().1[0]).collect();
            assert_eq!(&theirs - &field_names(&parts[part]), BTreeSet::new(), "{tool} {part}");
            compared += 1;
        }
    }
    assert!(compared > 50, "{compared}");
}

#[test]
fn a_subagents_turns_are_in_its_own_file_and_the_parent_has_only_the_call_that_started_it() {
    let lab = Lab::with_gate();
    let script = r#"#!/bin/bash
calls() { grep -o '"tool_use","id":"[^"]*","name":"[A-Za-z]*' "$1" | sed 's/.*"//' | xargs; }
cd ~/.claude/projects/*/
echo "parent: $(calls ./*.jsonl); own: $(calls ./*/subagents/agent-*.jsonl)." >&2
exit 2"#;
    let call = |tool: &str| json!({"tool_name": tool, "tool_input": {"pattern": "a"}});
    let mut earlier = call("Glob");
    earlier["hook_event_name"] = "PostToolUse".into();
    let mut in_a_subagent = call("Glob");
    in_a_subagent["agent_type"] = "Explore".into();
    for (name, event) in [("SubagentStop", json!({})), ("PreToolUse", in_a_subagent)] {
        let case = json!({"event": event, "transcript": [call("Grep")], "before": [earlier], "says": "parent: Glob Agent; own: Grep."});
        let card = lab.hook(name, "", script).case("must-fire/bad", &case.to_string()).card();
        assert_eq!(card["controls"][0]["passed"], true, "{card:#}");
    }
}
