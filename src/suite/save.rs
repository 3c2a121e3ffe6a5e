//! Adds a control to an instrument: as a row where one is enough, and else as a folder.

use std::io;

use serde_json::{Map, Value};

use super::{Control, Target};
use crate::agents::Event;
use crate::config::fixture::{ActionKeys, Draft, InstrumentFile};
use crate::config::project::Project;
use crate::util::text;
use crate::util::yaml::edit::{self, Addition};

/// A case that takes more characters than this reads better in a file of its own.
const LONGEST_ROW: usize = 140;

impl Target {
    /// Returns where it now is.
    pub(crate) fn save(&self, draft: &Draft, project: &Project) -> io::Result<String> {
        let portable = self.variant.map(|_| self.as_an_action(draft)).transpose()?;
        let draft = portable.as_ref().unwrap_or(draft);
        let (file, table) = (&self.file.yaml.path, draft.expectation.folder());
        if let Some(row) = self.row_for(draft) {
            let rows = InstrumentFile::load(&self.file.folder).map(|now| now.rows).unwrap_or_default();
            match rows.iter().find(|own| own.expectation == draft.expectation && own.has_the_input_of(&row)) {
                Some(own) => return Ok(format!("{}:{}, where it was already", project.show(file), own.line)),
                None if edit::add(file, table, &[Addition::Item(&row, draft.keys["why"].as_str())])? => {
                    return Ok(format!("a row of {}", project.show(file)));
                }
                None => {}
            }
        }
        Ok(project.show(&draft.save(&self.file.folder)?))
    }

    /// An event is in one client's terms, and the controls of several agents must suit them all.
    fn as_an_action(&self, draft: &Draft) -> io::Result<Draft> {
        let mut portable = draft.clone();
        let Some(fields) = portable.keys.as_object_mut().and_then(|keys| keys.shift_remove("event")) else {
            return Ok(portable);
        };
        let event = self.source().and_then(|source| Event::from_value(source.stack.agent, fields));
        let action = event.and_then(|event| ActionKeys::written(&event.action()?));
        let cause = || {
            io::Error::other(format!("nothing was saved: {} is for several agents, and this is no `action`", self.name))
        };
        portable.keys["action"] = action.ok_or_else(cause)?;
        Ok(portable)
    }

    /// The shortest row that makes the same control as `draft`.
    fn row_for(&self, draft: &Draft) -> Option<Value> {
        let meant = self.drafted(draft).ok().filter(|_| draft.folders().next().is_none())?;
        let is_the_same = |keys: &Map<String, Value>| {
            let other = self.drafted(&Draft { keys: keys.clone().into(), ..draft.clone() });
            other.is_ok_and(|other| other.event() == meant.event() && other.expected() == meant.expected())
        };
        let mut keys = draft.keys.as_object()?.clone();
        keys.retain(|key, value| key != "why" && !value.is_null());
        let mut shorter = short_forms(draft, &meant).into_iter().map(|(key, value)| {
            let others = keys.clone().into_iter().filter(|(key, _)| key != "event" && key != "stdin");
            [(key.to_owned(), value)].into_iter().chain(others).collect()
        });
        keys = shorter.find(is_the_same).unwrap_or(keys);
        let without_its_effect = keys.clone().into_iter().filter(|(key, _)| key != "effect").collect();
        if is_the_same(&without_its_effect) {
            keys = without_its_effect;
        }
        // A script or a file's text needs its lines.
        if keys
            .iter()
            .any(|(key, value)| key != "input" && text::strings(value).iter().any(|text| text.trim().contains('\n')))
        {
            return None;
        }
        let row = keys.get("input").filter(|_| keys.len() == 1).cloned().unwrap_or(keys.into());
        (edit::in_one_line(&row).chars().count() <= LONGEST_ROW && row != Value::Object(Map::new())).then_some(row)
    }
}

/// The keys that may stand in place of its `event` or `stdin`, the shortest first.
fn short_forms(draft: &Draft, control: &Control) -> Vec<(&'static str, Value)> {
    // The control's own event has the real values of the settings in it.
    let event = control.event().and_then(|own| Event::from_value(own.agent, draft.keys["event"].clone()));
    let input = event.as_ref().map(Event::gist).or(draft.keys["stdin"].as_str()).map(|text| ("input", text.into()));
    let action = event.as_ref().and_then(|event| ActionKeys::written(&event.action()?));
    input.into_iter().chain(action.map(|action| ("action", action))).collect()
}
