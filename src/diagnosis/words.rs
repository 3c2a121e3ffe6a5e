//! How the values and the tests of a run are put into words.

use super::Failed;
use crate::report::secrets;
use crate::trace::Relation;
use crate::util::files;

const LONGEST_VALUE: usize = 60;

impl Failed<'_> {
    /// Such as "`topic` is not `main`, so this was false".
    pub(super) fn outcome_of(&self, step: usize) -> String {
        let (own, matched) = (&self.trace.steps[step], self.trace.matched(step));
        let result = match own.status {
            Some(status @ 2..) => return format!("this failed with status {status}"),
            _ => format!("this was {}", own.is_true()),
        };
        let missed = self.file_missed_by(step).map(|path| format!("{path} does not exist, so {result}"));
        let Some(comparison) = own.comparison.as_ref() else {
            return missed.unwrap_or(result);
        };
        let subject = comparison.subject.as_deref().map_or("its input".into(), |own| self.quoted(own));
        let verbs = match &comparison.relation {
            Relation::Truth => return missed.unwrap_or(format!("with {subject}, {result}")),
            Relation::Order => {
                return format!("with {subject} and {}, {result}", self.quoted(&comparison.patterns.concat()));
            }
            Relation::Equals => ["is", "is not"],
            Relation::Contains | Relation::Has => ["contains", "does not contain"],
            Relation::Starts => ["starts with", "does not start with"],
            Relation::Ends => ["ends with", "does not end with"],
            Relation::Glob | Relation::Regex(_) => ["matches", "does not match"],
        };
        let pattern = match (self.telling_pattern(comparison, matched), comparison.patterns.len()) {
            (_, 2..) if !matched => "any of them".into(),
            (pattern, _) => {
                self.quoted(pattern.or(comparison.patterns.first().map(String::as_str)).unwrap_or_default())
            }
        };
        format!("{subject} {} {pattern}, so {result}", verbs[usize::from(!matched)])
    }

    pub(super) fn value_of(&self, step: usize) -> Option<String> {
        Some(self.quoted(self.trace.steps[step].value.as_deref()?))
    }

    /// A value for a sentence. Half a credential would not be masked, so a cut falls between words.
    pub(super) fn quoted(&self, value: &str) -> String {
        let value = value.trim_matches(['\n', '\r']);
        let line = value.lines().next().unwrap_or_default();
        let cut = line.match_indices(' ').map(|(at, _)| at).find(|at| *at > LONGEST_VALUE).unwrap_or(line.len());
        match &line[..cut] {
            "" => "`\"\"`".into(),
            _ if self.holds_a_secret(value) => "a secret".into(),
            start if start.len() > 4 * LONGEST_VALUE => "a long text".into(),
            start if start.len() < value.len() => format!("`{start} …`"),
            whole => format!("`{whole}`"),
        }
    }

    /// Masking cannot know what a hook reads from a file, but the variable that it goes into may tell.
    fn holds_a_secret(&self, value: &str) -> bool {
        let is_named_so =
            |step: &usize| self.trace.point(*step).writes.iter().any(|name| secrets::names_a_secret(name));
        let secrets = self.trace.own().filter(is_named_so).filter_map(|step| self.trace.steps[step].value.as_deref());
        secrets.filter(|own| !super::cause::is_empty(own) && !self.input.has_part(own)).any(|own| value.contains(own))
    }

    /// What to call the line of `step` in a sentence about `from`.
    pub(super) fn line_from(&self, from: usize, step: usize) -> String {
        match self.trace.place(step) {
            (file, line) if file == self.trace.place(from).0 => format!("line {line}"),
            (file, line) => format!("line {line} of {}", files::name(&file)),
        }
    }
}
