//! The lines in which two texts differ.

#[cfg(feature = "cli")]
use std::ops::Range;

use git2::{DiffOptions, Patch};

fn patch<'a>(before: &'a str, after: &'a str, context_lines: u32) -> Option<Patch<'a>> {
    let mut options = DiffOptions::new();
    options.force_text(true).context_lines(context_lines);
    Patch::from_buffers(before.as_bytes(), None, after.as_bytes(), None, Some(&mut options)).ok()
}

/// A diff of the file `name` for `git apply`. `None` where the texts are the same.
pub(crate) fn unified(name: &str, before: &str, after: &str) -> Option<String> {
    let printed = patch(before, after, 1)?.to_buf().ok()?;
    let mut diff = format!("--- a/{name}\n+++ b/{name}\n");
    let printed = String::from_utf8_lossy(&printed);
    for line in printed[printed.find("\n@@ ")? + 1..].split_inclusive('\n') {
        // Git adds the start of some earlier line to a hunk's header, and that could be part of a secret.
        match line.starts_with("@@ ").then(|| line.split_once(" @@")).flatten() {
            Some((numbers, _)) => diff.extend([numbers, " @@\n"]),
            None => diff.push_str(line),
        }
    }
    Some(diff)
}

/// The numbers of the lines of `after` that are new, or on either side of a removal.
#[cfg(feature = "cli")]
pub(crate) fn changed_lines(before: &str, after: &str) -> Vec<Range<usize>> {
    let Some(patch) = patch(before, after, 0) else { return Vec::new() };
    let mut changed = Vec::new();
    for (hunk, _) in (0..patch.num_hunks()).filter_map(|number| patch.hunk(number).ok()) {
        let (start, length) = (hunk.new_start() as usize, hunk.new_lines() as usize);
        changed.push(start..start + if length == 0 { 2 } else { length });
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_has_one_line_of_context_and_nothing_more_of_the_file() {
        let diff = unified("a.sh", "key=1\na\nb\r\nexit 1", "key=1\na\nb\r\nexit 2").unwrap();
        let end = "\n\\ No newline at end of file\n";
        assert_eq!(diff, format!("--- a/a.sh\n+++ b/a.sh\n@@ -3,2 +3,2 @@\n b\r\n-exit 1{end}+exit 2{end}"));
        assert_eq!(unified("a.sh", "same\n", "same\n"), None);
    }

    #[test]
    fn a_removal_changes_the_lines_on_both_sides() {
        assert_eq!(changed_lines("a\nb\nc\nd\ne\n", "a\nc\nd\nE\nf\n"), [1..3, 4..6]);
    }
}
