//! Calls that a rule is meant to hold for, and other ways to say the same.

use serde_json::{Value, json};

use super::Judge;
use super::command::Pattern;
use super::syntax::Rule;
use crate::agents::claude::ClaudeCode;
use crate::agents::claude::tools::TOOLS;
use crate::agents::{Action, Agent, Event};
use crate::util::files;

/// Text that no rule is likely to spell out, so that only a wildcard can match it.
pub(super) const OPAQUE: &str = "any-other-text";
/// Options that most programs also take as one letter.
const SHORT_FORMS: [(&str, &str); 2] = [("--force", "-f"), ("--recursive", "-r")];

impl Judge<'_> {
    /// `filler` stands for each wildcard.
    pub(super) fn example_of(&self, rule: &Rule, filler: &str) -> Option<Event> {
        let Some(content) = &rule.content else {
            let tools = TOOLS.names().map(String::from);
            let named = rule.tool.replace('*', filler);
            let of_a_server = [named.clone(), format!("{named}{}{filler}", TOOLS.mcp.separator)];
            let tool = tools.chain(of_a_server).find(|tool| TOOLS.exists(tool) && rule.is_for_all_of(tool))?;
            return Some(call(&tool, filler));
        };
        if let Some((field, value)) = self.field_of(rule) {
            let value = serde_json::from_str(value).unwrap_or_else(|_| Value::from(value.replace('*', filler)));
            return Some(with_field(call(rule.tool, filler), field, value));
        }
        Some(match rule.tool {
            "Bash" => call("Bash", &command_for(content, filler)),
            "Read" => call("Read", &self.path_for(rule, content, filler)),
            "Edit" => call("Write", &self.path_for(rule, content, filler)),
            "WebFetch" => {
                call("WebFetch", &format!("https://{}/", content.strip_prefix("domain:")?.replace('*', filler)))
            }
            "Skill" => call("Skill", content.trim_start_matches('/').trim_end_matches([' ', ':', '*'])),
            "Agent" => with_field(call("Agent", "Do the task."), "subagent_type", content.as_str().into()),
            _ => return None,
        })
    }

    /// Its field and value, where its tool has such a field. `Bash(timeout:*)` is about the program.
    pub(super) fn field_of<'r>(&self, rule: &'r Rule) -> Option<(&'r str, &'r str)> {
        let fields = TOOLS.shapes.fields(rule.tool, crate::agents::Part::Input);
        let has_it = |field: &str| fields.as_ref().is_some_and(|all| all.iter().any(|own| own == field));
        rule.field().filter(|(field, value)| has_it(field) && *value != "*" || TOOLS.mcp.server_of(rule.tool).is_some())
    }

    fn path_for(&self, rule: &Rule, pattern: &str, filler: &str) -> String {
        let anchored = self.anchored(rule, pattern);
        let (mut path, mut characters) =
            (String::new(), anchored.glob.strip_prefix("**/").unwrap_or(&anchored.glob).chars());
        while let Some(character) = characters.next() {
            match character {
                '*' if path.ends_with(filler) => {}
                '*' => path += filler,
                '?' => path.push('a'),
                '\\' => path.extend(characters.next()),
                '[' => {
                    let class: String = characters.by_ref().take_while(|own| *own != ']').collect();
                    path.extend(class.chars().next().map(|first| if "!^".contains(first) { '_' } else { first }));
                }
                _ => path.push(character),
            }
        }
        let path = anchored.roots[0].join(path);
        let is_a_folder = pattern.ends_with('/') || pattern.ends_with("/**") || path.is_dir();
        files::shown(&if is_a_folder { path.join(filler) } else { path }, self.around.project, self.around.home)
    }

    /// Other calls that do what `example` does.
    pub(super) fn rewordings_of(&self, rule: &Rule, example: &Event) -> Vec<Event> {
        match (rule.tool, rule.content.as_deref()) {
            ("Bash", Some(_)) => reworded(example.gist()).iter().map(|command| call("Bash", command)).collect(),
            ("Read", Some(pattern))
                if !example.gist().starts_with(['/', '~']) && !example.gist().starts_with("../") =>
            {
                let plain = pattern.strip_suffix(".*").filter(|start| !start.ends_with('/') && !start.is_empty());
                let without_an_ending = plain.map(|start| call("Read", &self.path_for(rule, start, "a")));
                without_an_ending.into_iter().chain([call("Bash", "grep -r . .")]).collect()
            }
            _ => Vec::new(),
        }
    }
}

pub(super) fn call(tool: &str, subject: &str) -> Event {
    let agent: &dyn Agent = &ClaudeCode;
    Event::of(agent, agent.before_a_call(), tool, &Action::call(TOOLS.deed_of(tool), subject.into(), None))
}

fn with_field(event: Event, field: &str, value: Value) -> Event {
    let mut input = event.tool_input().cloned().unwrap_or(json!({}));
    input[field] = value;
    event.with_input(input)
}

/// A wildcard stands for nothing where that leaves a whole command. With `OPAQUE`, each one is filled.
fn command_for(content: &str, filler: &str) -> String {
    let filled = |text: &str| Vec::from_iter(text.split(r"\*").map(|own| own.replace('*', filler))).join("*");
    let pattern = Pattern::new(content);
    match &pattern {
        Pattern::Exact(text) => (*text).into(),
        Pattern::Prefix(prefix) if filler == OPAQUE => format!("{prefix} {filler}"),
        Pattern::Prefix(prefix) => prefix.clone(),
        Pattern::Wildcard(_) => {
            let content = content.trim();
            let from_its_program = content.strip_prefix('*').filter(|rest| rest.starts_with(char::is_alphabetic));
            let short =
                from_its_program.unwrap_or(content).trim_end_matches('*').replace(" *-", " -").replace("*-", " -");
            // What ends in `>`, `=` or `.`, or only sets a variable, is no whole command.
            let is_whole = |own: &String| {
                own.ends_with(|c: char| c.is_alphanumeric() || "/~\"'".contains(c))
                    && (own.contains(' ') || !own.contains('='))
            };
            let short = Some(filled(short.trim())).filter(|own| is_whole(own) && pattern.matches(own));
            short.filter(|_| filler != OPAQUE).unwrap_or_else(|| filled(content))
        }
    }
}

fn reworded(command: &str) -> Vec<String> {
    let words: Vec<_> = command.split(' ').collect();
    let with = |at: usize, word: &str| [&words[..at], &[word], &words[at + 1..]].concat().join(" ");
    let mut others = Vec::new();
    for (at, word) in words.iter().enumerate().skip(1) {
        others.extend(SHORT_FORMS.iter().find(|(long, _)| long == word).map(|(_, short)| with(at, short)));
        if let ['-', first, second] = Vec::from_iter(word.chars())[..]
            && first.is_ascii_alphabetic()
            && second.is_ascii_alphabetic()
        {
            others.push(with(at, &format!("-{second}{first}")));
        }
    }
    if let ["git", inner, ref rest @ ..] = words[..]
        && !inner.starts_with('-')
    {
        if inner == "push" && rest.first().is_some_and(|first| first.starts_with('-')) {
            others.push(format!("git push origin main {}", rest.join(" ")));
        }
        others.push(format!("git -C . {}", words[1..].join(" ")));
    }
    others
}
