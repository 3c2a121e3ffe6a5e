//! The patches with which some models change files.

use super::Action;

const BEGIN: &str = "*** Begin Patch";
const ADD: &str = "*** Add File: ";
const HEADINGS: [&str; 3] = [ADD, "*** Update File: ", "*** Delete File: "];

/// The first file that `patch` changes. `None` where it is no patch.
pub(super) fn path(patch: &str) -> Option<&str> {
    let heading = patch.trim_start().strip_prefix(BEGIN)?.lines().find(|line| !line.trim().is_empty())?;
    HEADINGS.iter().find_map(|start| heading.strip_prefix(start)).map(str::trim)
}

/// What it does to its first file.
pub(super) fn read(patch: &str) -> Option<Action> {
    let (path, mut lines) = (path(patch)?.to_owned(), patch.trim_start().lines().skip(1));
    let is_new = lines.find(|line| !line.trim().is_empty())?.starts_with(ADD);
    let body: Vec<_> = lines.take_while(|line| !line.starts_with("*** ") || line.starts_with("*** Move")).collect();
    let marked = |sign: char| Some(Vec::from_iter(body.iter().filter_map(|line| line.strip_prefix(sign))).join("\n"));
    Some(match is_new {
        true => Action::Write { path, text: marked('+') },
        false => Action::Edit { path, old: marked('-'), new: marked('+') },
    })
}

pub(super) fn write(action: &Action) -> String {
    let marked = |sign: char, text: &str| text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
    let change = match action {
        Action::Edit { path, old, new } => {
            let (old, new) = (old.as_deref().unwrap_or("old text"), new.as_deref().unwrap_or("new text"));
            format!("*** Update File: {path}\n@@\n{}{}", marked('-', old), marked('+', new))
        }
        other => format!("{ADD}{}\n{}", other.subject(), marked('+', other.written().unwrap_or_default())),
    };
    format!("{BEGIN}\n{change}*** End Patch\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_is_read_as_the_action_that_it_was_made_from() {
        let text = |text: &str| Some(text.to_owned());
        let write = Action::Write { path: "a b/.env".into(), text: text("+1\n*** End Patch") };
        let edit = Action::Edit { path: "src/a.rs".into(), old: text("x\ny"), new: text("-z") };
        for action in [write, edit] {
            assert_eq!(read(&super::write(&action)), Some(action));
        }
        assert_eq!(path("rm *** Add File: a"), None);
    }
}
