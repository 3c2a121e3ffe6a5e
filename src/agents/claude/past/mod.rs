//! Streams the transcripts of past sessions, as the events that the client raised in them.

mod line;
mod rebuild;

use std::io::BufRead;
use std::path::{Path, PathBuf};

use line::Line;
use rebuild::Rebuilder;

use super::ClaudeCode;
use super::folders::{self, FOLDERS, LONGEST_NAME};
use crate::agents::past::{Census, Earlier, LONGEST_LINE, Listener, Transcripts, find};
use crate::util::files;
use crate::util::lines::{self, Blocks};

/// How the types of lines begin that a session leaves even if nothing was said in it.
const BOOKKEEPING: &str =
    "agent- api- atis- cost- custom-title file-history last-prompt mode permission-mode progress queue- summary tag";

/// The events that a transcript shows.
const REBUILT: &str = "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop SubagentStart SubagentStop PreCompact";

impl Transcripts for ClaudeCode {
    /// The client adds a hash to a name that it has cut short.
    fn of_project(&self, project: &Path, home: &Path) -> Vec<PathBuf> {
        let usual = folders::transcripts(&FOLDERS.of_user(home), project);
        let name = files::name(&usual);
        match usual.parent().filter(|_| name.len() == LONGEST_NAME).and_then(|all| files::list(all).ok()) {
            Some(all) => all.into_iter().filter(|other| files::name(other).starts_with(&*name)).collect(),
            None => vec![usual.clone()],
        }
    }

    fn show(&self, event: &str) -> bool {
        REBUILT.split(' ').any(|rebuilt| rebuilt == event)
    }

    fn read(&self, places: &[PathBuf], name: &str, listener: &mut dyn Listener) -> Census {
        let mut census = Census::default();
        for path in find(places, &mut census).into_iter().filter(|path| files::name(path).starts_with(name)) {
            census.transcripts += 1;
            if let Err(cause) = read_file(&path, listener, &mut census) {
                census.cannot_read(|| format!("{}: {cause}", path.display()));
            }
        }
        census
    }

    fn read_again(&self, earlier: &Earlier, listener: &mut dyn Listener) {
        let mut rebuilder = Rebuilder::new(listener, String::new(), None, String::new());
        for text in &earlier.lines {
            let _ = serde_json::from_str(text).and_then(|line| rebuilder.read(0, &line, text));
        }
        rebuilder.finish();
    }
}

fn read_file(path: &Path, listener: &mut dyn Listener, census: &mut Census) -> std::io::Result<()> {
    let name = files::name(path).split(".jsonl").next().unwrap_or_default().to_owned();
    let about = super::scopes::read_json(&path.with_file_name(format!("{name}.meta.json")));
    let agent_type = about["agentType"].as_str().unwrap_or("general-purpose").into();
    let mut rebuilder = Rebuilder::new(listener, name, root_of_parent(path), agent_type);
    let (mut is_strange, mut is_recognised) = (false, false);
    let outcome = Blocks::new(lines::open(path)?, LONGEST_LINE).try_for_each(|block| {
        let block = block?;
        for (text, number) in block.text().split_inclusive('\n').zip(block.first_line..) {
            if text.trim_ascii().is_empty() {
                continue;
            }
            census.lines += 1;
            match serde_json::from_str::<Line>(text).and_then(|line| Ok((rebuilder.read(number, &line, text)?, line))) {
                Ok((true, _)) => is_recognised = true,
                Ok((false, line)) => {
                    is_strange |= !BOOKKEEPING.split_whitespace().any(|known| line.kind.starts_with(known));
                    let is_listed = census.skipped.len() < 64 || census.skipped.contains_key(&*line.kind);
                    let kind = Some(&*line.kind).filter(|kind| is_listed && (1..40).contains(&kind.len()));
                    *census.skipped.entry(kind.unwrap_or("other").into()).or_default() += 1;
                }
                Err(error) if error.is_eof() && !text.ends_with('\n') => census.torn += 1,
                Err(_) => {
                    census.cannot_read(|| format!("{}:{number}: it is not a line of a transcript", path.display()))
                }
            }
        }
        Ok(())
    });
    rebuilder.finish();
    census.events += rebuilder.events;
    census.foreign += usize::from(is_strange && !is_recognised);
    outcome
}

/// A subagent starts wherever its session has moved to, so only the session's transcript has the project's folder.
fn root_of_parent(path: &Path) -> Option<String> {
    let session = path.ancestors().find(|folder| folder.ends_with("subagents"))?.parent()?;
    let start = std::io::Read::take(lines::open(&session.with_added_extension("jsonl")).ok()?, LONGEST_LINE as u64);
    start.lines().map_while(Result::ok).find_map(|text| line::text(serde_json::from_str::<Line>(&text).ok()?.cwd))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::agents::past::Past;

    impl Listener for Vec<Value> {
        fn wants(&mut self, _: &str, _: Option<&str>) -> bool {
            true
        }

        fn event(&mut self, past: Past) {
            assert_eq!(past.root.as_deref(), Some("/project"));
            let event = past.event.without("tool_response").without("permission_mode");
            self.push(event.to_value());
        }
    }

    /// The sessions are the real client's, beside the payloads that it sent a hook in them.
    #[test]
    fn the_rebuilt_events_are_those_that_the_client_sent() {
        for session in ["tools", "prompts"] {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/sessions").join(session);
            let mut rebuilt = Vec::new();
            assert_eq!(ClaudeCode.read(&[folder.join("transcripts")], "", &mut rebuilt).unreadable, 0);
            let sent = files::read_text(&folder.join("payloads.jsonl")).unwrap();
            let sent = sent.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
            let sorted = |events: Vec<Value>| {
                let mut events: Vec<_> = events
                    .into_iter()
                    .map(|mut event| {
                        event.sort_all_objects();
                        event.to_string()
                    })
                    .collect();
                events.sort();
                events
            };
            pretty_assertions::assert_eq!(sorted(rebuilt), sorted(sent));
        }
    }
}
