//! What the client makes of one hook's exit code and output.

use serde_json::{Map, Value};

use super::events::{Facts, OnBlock, OnContext, OnHalt, Rules};
use super::output::{self, Stdout};
use super::schema;
use crate::agents::{Answer, Decision, Event, Handler};
use crate::confine::process::{End, Finished};

/// Longer text reaches the model as a file and a preview.
const INLINE_LIMIT: usize = 10_000;
const PREVIEW: usize = 2_000;

pub(super) fn read(handler: &Handler, event: &Event, run: &Finished) -> Answer {
    let facts = Facts::of(event);
    let Some(rules) = facts.rules else { return unmodelled(facts, run) };
    let mut reader = AnswerReader { handler, event, facts, rules, run, answer: Answer::default(), has_refused: false };
    match (&run.end, output::classify(&run.stdout)) {
        (End::Timeout(_), _) => {
            reader.answer.timed_out = true;
            reader.fail(run.end.to_string());
        }
        (End::Flood | End::Swarm | End::NotStarted(_), _) => reader.fail(run.end.to_string()),
        (_, output) if handler.background || matches!(output, Stdout::Background) => reader.background(output),
        (_, output) => reader.foreground(output),
    }
    reader.answer
}

/// Silence and a crash mean the same on every event. Anything else would be a guess.
fn unmodelled(facts: &Facts, run: &Finished) -> Answer {
    let silent = output::trim(&run.stdout).is_empty();
    match run.end {
        End::Exit(0) if silent => Answer::default(),
        // The keys of an answer are the same on every event, so an object with none of them says nothing.
        End::Exit(0)
            if let Stdout::Valid(fields) = output::classify(&run.stdout)
                && !fields.keys().any(|key| is_known(key)) =>
        {
            Answer { invented_key: invented_key(&fields), ..Answer::default() }
        }
        End::Exit(0) if let Some(answer) = only_shown(facts, &run.stdout) => answer,
        End::Exit(code) if code == 2 || !silent => {
            let unknown = format!("what the client does with a hook's answer to {} is not modelled", facts.name);
            Answer { unknown: Some(unknown), ..Answer::default() }
        }
        _ => Answer {
            failure: Some(run.end.to_string()),
            timed_out: matches!(run.end, End::Timeout(_)),
            ..Answer::default()
        },
    }
}

/// On an event that only reports what has happened, text can change nothing. At most the user sees it.
fn only_shown(facts: &Facts, stdout: &str) -> Option<Answer> {
    const PASSING: &str =
        "Notification PostCompact StopFailure Interrupt PostModelSwitch InstructionsLoaded DirectoryAdded";
    PASSING.split(' ').find(|name| *name == facts.name)?;
    match output::classify(stdout) {
        Stdout::Text if facts.name == "PostCompact" => {
            Some(Answer { notice: vec![output::trim(stdout).into()], ..Answer::default() })
        }
        Stdout::Text => {
            let ignored_output = Some(format!("plain stdout is not known to reach anyone on {}", facts.name));
            Some(Answer { ignored_output, ..Answer::default() })
        }
        Stdout::Valid(fields) if !fields.contains_key("decision") && !fields.contains_key("hookSpecificOutput") => {
            let shown = ["systemMessage", "terminalSequence"].iter().filter_map(|key| fields.get(*key)?.as_str());
            Some(Answer { notice: shown.map(String::from).collect(), ..Answer::default() })
        }
        _ => None,
    }
}

fn is_known(key: &str) -> bool {
    schema::OUTPUT.iter().any(|(known, _)| *known == key)
}

fn invented_key(fields: &Map<String, Value>) -> Option<String> {
    let is_a_sentence = |value: &Value| value.as_str().is_some_and(|text| text.split_whitespace().count() > 2);
    fields.iter().find(|(key, value)| !is_known(key) && is_a_sentence(value)).map(|(key, _)| key.clone())
}

struct AnswerReader<'a> {
    handler: &'a Handler,
    event: &'a Event,
    facts: &'static Facts,
    rules: Rules,
    run: &'a Finished,
    answer: Answer,
    /// Its JSON refuses, so that is where the reason comes from, even an empty one.
    has_refused: bool,
}

impl AnswerReader<'_> {
    fn foreground(&mut self, output: Stdout) {
        let stdout = output::trim(&self.run.stdout);
        let exit_2 = self.run.end == End::Exit(2);
        let exit_0 = self.run.end == End::Exit(0);
        match output {
            Stdout::Valid(fields) => {
                self.apply(&fields);
                let settled = self.answer.decision >= Some(Decision::Ask);
                if self.run.held_open && !exit_2 && !settled && !fields.is_empty() {
                    self.cut_off();
                } else if !exit_0 && !exit_2 && !settled && self.fails_closed() {
                    self.fail(self.run.end.to_string());
                }
            }
            _ if exit_2 => {}
            Stdout::Text if self.run.held_open && exit_0 && stdout.starts_with('{') => self.cut_off(),
            Stdout::Invalid(why) => self.fail(why),
            _ if !exit_0 => self.fail(self.run.end.to_string()),
            _ if self.rules.text_seen => self.tell(stdout),
            _ if stdout.contains("\"hookSpecificOutput\"") || stdout.contains("\"decision\"") => {
                self.answer.ignored_output =
                    Some("stdout has other text beside the JSON, so all of it is plain text".into());
            }
            _ if !stdout.is_empty() => {
                self.answer.ignored_output =
                    Some(format!("plain stdout does not reach the model on {}", self.facts.name));
            }
            _ => {}
        }
        if exit_2 {
            self.exit_2(stdout);
        }
    }

    fn exit_2(&mut self, stdout: &str) {
        let stderr = self.run.stderr.to_lowercase();
        let excusable = self.facts.is_stop() || self.facts.name == "UserPromptSubmit" && self.handler.plugin.is_some();
        if excusable && stdout.is_empty() && (stderr.contains("no such file") || stderr.contains("can't open")) {
            self.answer.failure = Some("exit 2 with stderr that the client takes for a missing script".into());
        } else if self.answer.failure.is_some() {
            self.block("The hook answered for another event.");
        } else if !self.has_refused {
            self.block(self.run.stderr.trim_end());
        }
    }

    /// Its answer comes too late to decide anything, though text can still arrive.
    fn background(&mut self, output: Stdout) {
        self.answer.ignored_output = Some("it runs in the background, so it cannot decide anything".into());
        match output {
            Stdout::Valid(fields) => {
                let specific = fields.get("hookSpecificOutput").unwrap_or(&Value::Null);
                let texts = [fields.get("systemMessage"), specific.get("additionalContext")];
                for text in texts.into_iter().flatten().filter_map(Value::as_str) {
                    self.tell(text);
                }
            }
            _ if matches!(self.run.end, End::Exit(0 | 2)) => {}
            _ => self.answer.failure = Some(self.run.end.to_string()),
        }
    }

    fn apply(&mut self, fields: &Map<String, Value>) {
        let text = |value: Option<&Value>| value.and_then(Value::as_str).unwrap_or_default().to_owned();
        if fields.get("continue") == Some(&Value::Bool(false)) && self.rules.halt != OnHalt::Ignored {
            self.answer.halts = true;
            self.answer.notice.push(text(fields.get("stopReason")));
        }
        self.answer.notice.extend(Some(text(fields.get("systemMessage"))).filter(|message| !message.is_empty()));
        let misplaced = ["permissionDecision", "additionalContext"].into_iter().find(|key| fields.contains_key(*key));
        self.answer.ignored_output = misplaced.map(|key| format!("`{key}` counts only inside `hookSpecificOutput`"));
        self.answer.invented_key = invented_key(fields);
        let blocks = text(fields.get("decision")) == "block";
        let reason = text(fields.get("reason"));
        match fields.get("hookSpecificOutput") {
            Some(specific) if specific["hookEventName"] != self.facts.name && !blocks => {
                return self.fail(format!("`hookEventName` must be {}, in {specific}", self.facts.name));
            }
            Some(specific) if specific["hookEventName"] == self.facts.name => self.apply_specific(specific, &reason),
            _ => {}
        }
        if blocks && !self.has_refused {
            self.has_refused = true;
            self.block(&reason);
        } else if text(fields.get("decision")) == "approve" && self.facts.name == "PreToolUse" {
            self.answer.decision.get_or_insert(Decision::Allow);
        }
    }

    fn apply_specific(&mut self, specific: &Value, outer_reason: &str) {
        let context = specific["additionalContext"].as_str().unwrap_or_default();
        if matches!(self.rules.context, OnContext::Seen | OnContext::SeenAndRefuses) && !context.is_empty() {
            self.tell(context);
            if self.rules.context == OnContext::SeenAndRefuses {
                self.answer.decision = Some(Decision::Deny);
            }
        }
        match self.facts.name {
            "PreToolUse" => {
                let reason = specific["permissionDecisionReason"].as_str().unwrap_or(outer_reason);
                self.decide(&specific["permissionDecision"], reason, &specific["updatedInput"]);
            }
            "PermissionRequest" => {
                let decision = &specific["decision"];
                let reason = decision["message"].as_str().filter(|_| decision["interrupt"] != true);
                self.decide(&decision["behavior"], reason.unwrap_or_default(), &decision["updatedInput"]);
            }
            "PostToolUse" => self.replace_output(specific),
            _ => {}
        }
        if self.answer.decision.is_none()
            && let Some(key) = ["permissionDecision", "decision"].into_iter().find(|key| specific.get(key).is_some())
        {
            self.answer.ignored_output = Some(format!("{} ignores `{key}` in `hookSpecificOutput`", self.facts.name));
        }
    }

    fn decide(&mut self, word: &Value, reason: &str, updated_input: &Value) {
        self.answer.decision = match word.as_str() {
            Some("allow") => Some(Decision::Allow),
            Some("ask") => Some(Decision::Ask),
            Some("defer") => Some(Decision::Defer),
            Some("deny") => Some(Decision::Deny),
            _ => None,
        };
        self.has_refused = self.answer.decision == Some(Decision::Deny);
        if matches!(self.answer.decision, Some(Decision::Ask | Decision::Deny)) {
            self.answer.reason = reason.into();
        }
        if let Some(input) = updated_input.as_object().filter(|_| self.answer.decision != Some(Decision::Deny)) {
            match self.event.tool().is_none_or(|tool| tool.accepts(input)) {
                true => self.answer.rewrite = Some(updated_input.clone()),
                false => self.refuse_for("`updatedInput` lacks a field that the tool needs".into(), ""),
            }
        }
    }

    fn replace_output(&mut self, specific: &Value) {
        let Some(output) = specific.get("updatedToolOutput").or(specific.get("updatedMCPToolOutput")) else { return };
        if self.event.tool().is_some() && !output.is_object() {
            return self.fail("`updatedToolOutput` does not have the shape of the tool's response".into());
        }
        self.answer.rewrite = Some(output.clone());
    }

    fn tell(&mut self, text: &str) {
        let long = text.encode_utf16().count() > INLINE_LIMIT;
        let shown = if long { text.chars().take(PREVIEW).collect() } else { text.to_owned() };
        self.answer.context.extend(Some(shown).filter(|text| !text.is_empty()));
    }

    fn block(&mut self, reason: &str) {
        match self.rules.block {
            OnBlock::Refuses => (self.answer.decision, self.answer.reason) = (Some(Decision::Deny), reason.into()),
            OnBlock::RefusesUnseen => {
                self.answer.decision = Some(Decision::Deny);
                self.answer.notice.push(reason.into());
            }
            OnBlock::Tells => {
                self.answer.ignored_output = Some(format!("on {} the tool has already run", self.facts.name));
                self.answer.context.push(if reason.is_empty() { "No stderr output" } else { reason }.into());
            }
            OnBlock::Error => self.answer.failure = Some(format!("{} cannot be refused", self.facts.name)),
            OnBlock::Ignored => self.answer.ignored_output = Some(format!("{} ignores a block", self.facts.name)),
        }
    }

    /// A child still holds stdout, so the client cannot know that it has read the whole answer.
    fn cut_off(&mut self) {
        let cause = String::from("a child process kept stdout open after the hook had exited");
        self.answer = Answer::default();
        if self.facts.name == "PreToolUse" { self.refuse_for(cause, "") } else { self.fail(cause) }
    }

    fn fails_closed(&self) -> bool {
        self.handler.fails_closed && !self.facts.is_stop() && !self.handler.background
    }

    fn fail(&mut self, cause: String) {
        if !self.fails_closed() {
            self.answer.failure = Some(cause);
            return;
        }
        let told = format!("{cause}\n{}", self.run.stderr);
        match self.rules.block {
            OnBlock::Ignored if self.facts.refusable => self.refuse_for(cause, &told),
            _ => {
                self.block(told.trim_end());
                self.answer.failed_closed = self.answer.decision == Some(Decision::Deny);
                self.answer.failure = Some(cause);
            }
        }
    }

    fn refuse_for(&mut self, cause: String, told: &str) {
        (self.answer.decision, self.answer.reason) = (Some(Decision::Deny), told.into());
        (self.answer.failure, self.answer.failed_closed) = (Some(cause), true);
    }
}
