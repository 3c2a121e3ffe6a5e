//! The hooks of skills, slash commands and agents, which hold for a part of a session.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::settings;
use crate::agents::{Defect, DefectKind, Handler, Plugin, Settings, Within};
use crate::util::files;
use crate::util::yaml::Yaml;
use crate::util::yaml::places::{Place, Places};

/// From the project's or the user's own folder, or from a plugin's.
const PAGES: [&str; 3] = ["skills/*/SKILL.md", "agents/**/*.md", "commands/**/*.md"];

/// Those below `root` that register hooks.
pub(super) fn load_all(root: &Path, plugin: Option<&Plugin>) -> Vec<Settings> {
    let pages = PAGES.iter().flat_map(|pattern| files::matching(root, pattern));
    pages.filter_map(|page| load(&page, plugin.cloned())).filter(|settings| !settings.text.is_empty()).collect()
}

/// `None` where there is no such file. Without hooks it has no `text`.
pub(super) fn load(page: &Path, plugin: Option<Plugin>) -> Option<Settings> {
    let text = files::read_text(page).ok()?;
    let opening = text.len() - text.trim_start().len();
    let length = text[opening..].find("\n---").filter(|_| text[opening..].starts_with("---"));
    // The opening mark stays, so that the lines keep their numbers.
    let head = &text[..length.map_or(0, |length| opening + length)];
    let mut settings = Settings { path: page.to_owned(), plugin, ..Settings::default() };
    let Some(line) = line_of(head, "hooks") else { return Some(settings) };
    let defect = |kind, line, cause: &str, fix: &str| Defect {
        kind,
        file: page.into(),
        line,
        cause: cause.into(),
        fix: fix.into(),
    };

    // The client takes a description that is no valid YAML, so only the one key is parsed.
    let is_inside = |line: &&str| line.trim().is_empty() || line.starts_with([' ', '\t', '-', '#']);
    let own = head.lines().skip(line - 1).take(1).chain(head.lines().skip(line).take_while(is_inside));
    let yaml =
        Yaml::embedded(page.to_owned(), &format!("{}{}\n", "\n".repeat(line - 1), Vec::from_iter(own).join("\n")));
    match yaml.check_size().and_then(|()| yaml.parse::<Value>()) {
        Ok(value) => settings = settings::read(settings, &as_json(&value, &Places::of(yaml.text())?)),
        Err(mistake) => {
            let cause = format!("its frontmatter is not valid YAML: {}", mistake.cause);
            settings.defects.push(defect(DefectKind::VoidsFile, mistake.line, &cause, "Correct the YAML."));
        }
    }
    let within = within(page, head);
    let value_of = |key: &str| Some(head.lines().nth(line_of(head, key)? - 1)?.split_once(':')?.1.trim());
    let of_all = match within {
        _ if opening > 0 => {
            Some((1, "its frontmatter does not start on the first line", "Remove what stands before `---`."))
        }
        Within::Agent(_) if settings.plugin.is_some() => {
            Some((line, "the client drops the hooks of a plugin's agent", "Move it to the plugin's hooks/hooks.json."))
        }
        Within::Skill(..) if value_of("context").is_some_and(|own| own.trim_matches(['"', '\'']) == "fork") => Some((
            line_of(head, "context")?,
            "a skill with `context: fork` gets no hooks",
            "Remove `context: fork`, or move the hook to an agent.",
        )),
        _ => None,
    };
    for handler in &mut settings.handlers {
        let never = of_all.or_else(|| {
            is_too_late(handler, &within).then(|| {
                (handler.line(), "the session has started before a skill is invoked", "Move it to the settings.")
            })
        });
        handler.lost =
            handler.lost.take().or(never.map(|(line, cause, fix)| defect(DefectKind::NeverRuns, line, cause, fix)));
        if handler.event == "Stop" && matches!(within, Within::Agent(_)) {
            handler.event = "SubagentStop".into();
        }
        (handler.within, handler.span) = (Some(within.clone()), None);
    }
    Some(Settings { text: head.into(), ..settings })
}

fn line_of(head: &str, key: &str) -> Option<usize> {
    Some(head.lines().position(|line| line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':')))? + 1)
}

fn within(page: &Path, head: &str) -> Within {
    let named =
        head.lines().find_map(|line| line.strip_prefix("name:")).map(|name| name.trim().trim_matches(['"', '\'']));
    let (stem, folder) = (page.file_stem().unwrap_or_default(), page.parent().map(PathBuf::from).unwrap_or_default());
    let kind = page.iter().rfind(|name| ["skills", "agents", "commands"].iter().any(|own| own == name));
    match kind.and_then(|name| name.to_str()) {
        _ if stem == "SKILL" => Within::Skill(files::name(&folder).into(), folder),
        Some("agents") => Within::Agent(named.map_or_else(|| stem.to_string_lossy().into(), String::from)),
        _ => Within::Skill(stem.to_string_lossy().into(), folder),
    }
}

fn is_too_late(handler: &Handler, within: &Within) -> bool {
    let comes_again = handler.matcher.as_ref().is_some_and(|matcher| matcher.contains("compact"));
    handler.event == "SessionStart" && matches!(within, Within::Skill(..)) && !comes_again
}

/// The same as JSON in which each value is on the line that it has in the YAML, for the one reader of hooks.
fn as_json(value: &Value, places: &Places) -> String {
    let mut writer = JsonWriter { text: String::new(), line: 1 };
    writer.write(value, places.root());
    writer.text
}

struct JsonWriter {
    text: String,
    line: usize,
}

impl JsonWriter {
    fn move_to(&mut self, place: Option<Place>) {
        let line = place.map_or(0, Place::line).max(self.line);
        self.text += &"\n".repeat(line - self.line);
        self.line = line;
    }

    fn write(&mut self, value: &Value, place: Option<Place>) {
        let comma = |position: usize| if position > 0 { "," } else { "" };
        match value {
            Value::Array(items) => {
                let places = place.map(Place::items).unwrap_or_default();
                self.text.push('[');
                for (position, item) in items.iter().enumerate() {
                    self.text += comma(position);
                    self.move_to(places.get(position).copied());
                    self.write(item, places.get(position).copied());
                }
                self.text.push(']');
            }
            Value::Object(fields) => {
                let places = place.map(Place::entries).unwrap_or_default();
                self.text.push('{');
                for (position, (key, field)) in fields.iter().enumerate() {
                    self.move_to(places.get(position).map(|(key, _)| *key));
                    self.text += &format!("{}{}:", comma(position), Value::from(key.as_str()));
                    self.write(field, places.get(position).map(|(_, value)| *value));
                }
                self.text.push('}');
            }
            scalar => self.text += &scalar.to_string(),
        }
    }
}
