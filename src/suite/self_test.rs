//! The controls that the binary carries, so that a built-in check is proven in a project that has none for it.

use std::path::Path;
use std::sync::Arc;

use super::kinds::Builtin;
use super::target::{Contents, Target};
use crate::config::fixture::{Case, Expectation, InstrumentFile, InstrumentKeys};
use crate::monitors::checks::Check;
use crate::monitors::estate::Options;
use crate::run::Context;
use crate::world::Needs;

impl Target {
    /// They need nothing of the project.
    pub(crate) fn self_test(check: &'static Check, context: &Context) -> Self {
        let folder = Path::new("<built in>").join(check.name);
        let keys = InstrumentKeys { builtin: Some(check.name.into()), ..InstrumentKeys::default() };
        let file = Arc::new(InstrumentFile { folder, keys, ..InstrumentFile::default() });
        let needs = Needs {
            project: "/project".into(),
            only: Some(Vec::new()),
            home: context.project.home.clone(),
            ..Needs::default()
        };
        let target = Self::new(file, Arc::new(Builtin(check.with(Options::default()))), needs);
        let controls = Expectation::ALL.into_iter().zip(check.self_test).flat_map(|(kind, (name, text))| {
            let folder = target.file.folder.join(kind.folder()).join(name);
            target.controls_of(kind, name, Case::embedded(&folder, text, kind, &target.file))
        });
        let _ = target.contents.set(Contents { controls: controls.collect(), ..Contents::default() });
        target
    }
}
