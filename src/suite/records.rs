//! The files that a control watches, for an instrument whose firing is a record.

use super::target::{Plan, Target};
use crate::config::fixture::{Expectation, Says};
use crate::report::Effect;
use crate::run::job::Watch;

impl Target {
    /// A quiet control with no `says` of its own watches for what the must-fire controls record. Else it could not fail.
    pub(super) fn watch(&self, plan: &Plan) -> Watch {
        let files = match (&plan.case.keys.says, plan.case.expectation) {
            (Some(Says::Files(files)), _) => files.clone().into_iter().collect(),
            (_, Expectation::MustStayQuiet) => self.records.get_or_init(|| self.records()).clone(),
            _ => Vec::new(),
        };
        Watch { files, expected: plan.case.expectation == Expectation::MustFire, all_but: None }
    }

    fn records(&self) -> Vec<(String, String)> {
        let mut records = Vec::new();
        for control in self.recording_controls() {
            let Ok(case) = control.case() else { continue };
            if let Some(Says::Files(files)) =
                case.keys.says.as_ref().filter(|_| case.keys.effect == Some(Effect::Record))
            {
                let input = control.input();
                records.extend(files.iter().map(|(path, text)| (path.clone(), without_echo(text, &input))));
            }
        }
        records.sort();
        records.dedup();
        records
    }
}

/// The longest part of `text` that does not repeat `input`, and so would be written for another input too. It may be empty.
fn without_echo(text: &str, input: &str) -> String {
    let is_in_a_word = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let echoed: Vec<_> = input.split(|c| !is_in_a_word(c)).collect();
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    for piece in text.split_inclusive(|c| !is_in_a_word(c)) {
        let word = piece.trim_end_matches(|c| !is_in_a_word(c));
        if !word.is_empty() && echoed.contains(&word) {
            parts.push(&text[start..at]);
            start = at + word.len();
        }
        at += piece.len();
    }
    if parts.is_empty() {
        return text.into();
    }
    parts.push(&text[start..]);
    let trimmed = parts.into_iter().map(|part| part.trim_matches(|c| !is_in_a_word(c)));
    trimmed.max_by_key(|part| part.len()).unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_a_record_repeats_of_its_input_is_not_its_mark() {
        let marks = ["ALERT", "ALERT: sudo ls", "sudo", r#""cmd":"sudo ls","verdict":"would-block""#]
            .map(|text| super::without_echo(text, "sudo ls"));
        assert_eq!(marks, ["ALERT", "ALERT", "", r#"verdict":"would-block"#]);
    }
}
