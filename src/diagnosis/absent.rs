//! What a step read in vain: a variable, a field or a file.

use std::path::PathBuf;

use super::Failed;
use crate::confine::Access;
use crate::trace::Absent;
use crate::util::files;

impl Failed<'_> {
    /// What `step` read in vain, and the fix for that.
    pub(super) fn what_was_absent(&self, step: usize) -> Option<(String, String)> {
        let missing_file = || {
            let path = self.file_missed_by(step)?;
            Some((format!("{path} does not exist"), "Correct the path, or plant that file in the case.".into()))
        };
        let told = |absent: &Absent| match absent {
            Absent::Variable(name) => (
                format!("`{name}` is not set"),
                format!("Set {name} in the `env` block of the settings, or get the value in another way."),
            ),
            Absent::Field(name) => (
                format!("there is no field `{name}`"),
                "Read a field that is there; `mustfire try` shows what a hook gets.".into(),
            ),
        };
        self.absent_at(step).first().map(told).or_else(missing_file)
    }

    /// Also the fields that a shell script asks jq for.
    pub(super) fn absent_at(&self, step: usize) -> Vec<Absent> {
        let (trace, (_, line)) = (self.trace, self.trace.place(step));
        let is_asked = |name: &str| trace.point(step).words.is_some() && trace.text(step).contains(&format!(".{name}"));
        let asked: Vec<_> =
            trace.script(step).fields.iter().filter(|own| own.line == line && is_asked(&own.text)).collect();
        let lacks_all = asked.iter().all(|field| (self.input.lacks)(&field.text));
        let fields = asked.iter().filter(|_| lacks_all).map(|field| Absent::Field(field.text.clone()));
        trace.steps[step].absent.iter().cloned().chain(fields).collect()
    }

    /// A file that it names, as against one that an interpreter looked for.
    pub(super) fn file_missed_by(&self, step: usize) -> Option<String> {
        let trace = self.trace;
        let sources = trace.ancestry([step]);
        let is_named = |path: &&PathBuf| {
            let name = files::name(path);
            let values = sources
                .iter()
                .flat_map(|own| trace.steps[*own].value.as_deref().into_iter().chain(trace.steps[*own].subject()));
            values.chain([trace.text(step)]).any(|text| text.contains(&*name))
        };
        let parts = (step..trace.steps[step].until).flat_map(|part| &trace.steps[part].missing_files);
        let path = parts
            .filter(|path| !trace.opened(&[Access::Read]).iter().any(|own| own.file_name() == path.file_name()))
            .rfind(is_named)?;
        Some(self.project.show(path))
    }
}
