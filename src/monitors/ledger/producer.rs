//! The hook that writes a ledger.

use super::Ledger;
use crate::agents::{self, Choice, Handler};
use crate::monitors::instrument::Subject;
use crate::script;
use crate::util::files;

/// The hook that writes it, or else why none is known.
pub(crate) fn find(ledger: &Ledger, subject: &Subject) -> Result<Handler, String> {
    let (project, home) = (subject.project(), subject.home());
    let file = ledger.keys.path.rsplit('/').next().unwrap_or_default();
    let literal = file.split(['*', '?', '[']).find(|part| part.len() > 2 && !part.starts_with('.'));
    let mark = literal.or(ledger.keys.path.rsplit('/').nth(1)).unwrap_or(file);
    let writes = |handler: &&Handler| match &ledger.keys.hook {
        Some(hook) => handler.is_named_by(hook),
        None => {
            let paths = handler.paths(project, home);
            paths.iter().any(|path| files::name(path).split('.').next() == Some(&ledger.name))
                || handler.text().contains(mark)
                || script::with_imports(&paths, &[project, home]).iter().any(|script| script.line_of(mark).is_some())
        }
    };
    let handlers: Vec<_> =
        agents::ALL.iter().flat_map(|agent| agent.load(project, home, &Choice::default()).handlers).collect();
    let Some(handler) = handlers.iter().filter(writes).min_by_key(|handler| handler.lost.is_some()) else {
        return Err(match &ledger.keys.hook {
            Some(hook) => format!("its hook {hook} is not registered"),
            None => format!("its hook is not registered, as far as can be seen: none mentions `{mark}`"),
        });
    };
    Ok(handler.clone())
}

/// Its name where the client would run it, or else why not.
pub(super) fn registration(ledger: &Ledger, subject: &Subject) -> Result<String, String> {
    let handler = find(ledger, subject)?;
    let name = handler.label(subject.project(), subject.home());
    match &handler.lost {
        Some(defect) => {
            Err(format!("its hook {name} is not registered in a way that the client loads: {}", defect.cause))
        }
        None => Ok(name),
    }
}
