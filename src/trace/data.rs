//! The patterns that a hook takes from data files.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::Trace;
use crate::confine::Access;
use crate::script::{self, Dialect};
use crate::util::files;

/// A file of the user's that a run read.
pub(crate) struct DataFile<'t> {
    pub path: &'t Path,
    pub text: String,
    /// Where each value is, and that value.
    entries: Vec<(Range<usize>, String)>,
}

impl Trace {
    pub(crate) fn data_files(&self, is_the_users: impl Fn(&Path) -> bool) -> Vec<DataFile<'_>> {
        let is_code = |path: &Path| files::is_code(path) || self.tracer.scripts.iter().any(|own| own.path == path);
        let is_data = |path: &&Path| is_the_users(path) && !is_code(path) && !path.iter().any(|part| part == ".git");
        let read = |path| script::source_of(path).map(|text| DataFile { path, entries: entries_of(&text), text });
        self.opened(&[Access::Read]).into_iter().filter(is_data).filter_map(read).collect()
    }

    /// The step in whose source `pattern` of the test at `step` is written, and where in its script.
    pub(crate) fn written_in_code(&self, step: usize, pattern: &str) -> Option<(usize, usize)> {
        let spellings = script::spellings(pattern.trim_matches('*'));
        let is_in_a_name = |c: char| c.is_alphanumeric() || c == '_';
        let find = |source: usize| {
            let text = self.text(source);
            let stands_apart = |(at, own): &(usize, &str)| {
                !(text[..*at].ends_with(is_in_a_name) && own.starts_with(is_in_a_name)
                    || text[at + own.len()..].starts_with(is_in_a_name) && own.ends_with(is_in_a_name))
            };
            let mut found = spellings.iter().filter(|own| !own.is_empty()).flat_map(|own| text.match_indices(own));
            Some((source, self.point(source).bytes.start + found.find(stands_apart)?.0))
        };
        [step].into_iter().chain(self.pattern_ancestry(step)).find_map(find)
    }

    /// The entries of `file` that make up `pattern` of the test at `step`.
    pub(crate) fn written_in_data(&self, step: usize, pattern: &str, file: &DataFile) -> Vec<(Range<usize>, Dialect)> {
        let has_no_variable = self.point(step).test().is_none_or(|test| test.pattern_reads.is_empty());
        let is_from_a_file = self.point(step).words.as_ref().is_some_and(|words| words.pattern_is_a_file);
        let Some(comparison) = self.steps[step].comparison.as_ref().filter(|own| own.is_of_text()) else {
            return Vec::new();
        };
        if has_no_variable && !is_from_a_file || self.written_in_code(step, pattern).is_some() {
            return Vec::new();
        }
        let with_dialect = |(bytes, value): &(Range<usize>, String)| match comparison.dialect() {
            _ if !pattern.contains(value) => (bytes.clone(), Dialect::Literal),
            Dialect::Regex if file.text[bytes.clone()] != *value => (bytes.clone(), Dialect::Doubled),
            dialect => (bytes.clone(), dialect),
        };
        // Of a rule's name and its pattern, which may be the same word, the name comes first.
        if let Some(entry) = file.entries.iter().rfind(|(_, value)| value == pattern) {
            return vec![with_dialect(entry)];
        }
        // The script has put something around it, or has joined several.
        let plain = pattern.replace("\\b", "|").replace('\\', "");
        let pieces: Vec<_> =
            plain.split(['|', '(', ')']).map(|piece| piece.trim_matches(['*', '^', '$', '?', ':'])).collect();
        let is_a_piece = |(_, value): &&(Range<usize>, String)| {
            pieces.contains(&value.replace('\\', "").as_str()) || value.contains('|') && pattern.contains(value)
        };
        file.entries.iter().filter(is_a_piece).map(with_dialect).collect()
    }
}

/// Each line, each value after a dash or a key, and each text in quotes that is no key.
fn entries_of(text: &str) -> Vec<(Range<usize>, String)> {
    static FORMS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(?mR)^[ \t]*([^#\s].*?)[ \t]*$",
            r"(?mR)^[ \t]*(?:- |[\w-]+[ ]*[:=])+[ ]*(\S.*?)[ \t]*$",
            r#""((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'"#,
        ]
        .map(|form| Regex::new(form).expect("the pattern is valid"))
    });
    let entry = |found: regex::Captures| {
        let (whole, inner) = (found.get_match(), found.iter().skip(1).flatten().next()?);
        let decoded = serde_json::from_str(whole.as_str()).ok().filter(|_| whole.len() == inner.len() + 2);
        let is_a_key = whole.len() == inner.len() + 2 && text[whole.end()..].starts_with(':');
        (!is_a_key).then(|| (inner.range(), decoded.unwrap_or_else(|| inner.as_str().to_owned())))
    };
    FORMS.iter().flat_map(|form| form.captures_iter(text)).filter_map(entry).collect()
}
