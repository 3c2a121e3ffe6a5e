//! The files that a step looked for, or found.

use std::path::{Path, PathBuf};

use super::Supplier;
use crate::confine::Access;
use crate::scan::probe::Probe;
use crate::scan::stand_in::StandIn;
use crate::util::files;
use crate::world::template;

/// A step that misses more files than this is some tool's own search.
const MOST_MISSED: usize = 6;

const LONGEST_STATE: usize = 2_000;

impl Supplier<'_> {
    pub(super) fn files(&mut self) {
        let step = &self.trace.steps[self.step];
        let missed: Vec<_> = step.missing_files.iter().filter_map(|path| Some((path, self.in_a_case(path)?))).collect();
        let found: Vec<_> = step.found_files.iter().filter_map(|path| Some((path, self.in_a_case(path)?))).collect();
        // Git looks for a file of the name of each revision.
        if missed.is_empty() && found.is_empty()
            || self.trace.is_an_import(self.step)
            || step.started.iter().any(|program| program.ends_with("git"))
        {
            return;
        }
        let code = self.code();
        // A real file that the world left out is the reason for a doubt, which a made-up one must not settle.
        let is_withheld = |path: &Path| path.exists() && !self.probed.is_conclusive();
        let missed: Vec<_> =
            missed.into_iter().filter(|(path, _)| self.is_meant(path, &code) && !is_withheld(path)).collect();
        for (path, written) in missed.into_iter().take(MOST_MISSED) {
            let probes = self.planted(path, &written);
            self.offer(format!("file {written}"), 1, probes);
        }
        let is_data = |path: &Path| path.is_file() && !self.hook.is_its_code(path);
        for (path, written) in found.into_iter().filter(|(path, _)| is_data(path)).take(MOST_MISSED) {
            if self.is_meant(path, &code) && !self.setup().files.contains_key(&written) {
                let with = |text: Option<String>| self.with(|setup| _ = setup.files.insert(written.clone(), text));
                let probes = vec![with(None), with(Some(self.first_text(path)))];
                self.offer(format!("no file {written}"), 6, probes);
            }
        }
    }

    /// Whether the hook's own code asked for `path`, and not an interpreter or a tool on the way.
    fn is_meant(&self, path: &Path, code: &str) -> bool {
        let (name, ancestry) = (files::name(path), self.trace.ancestry([self.step]));
        let steps = ancestry.iter().map(|step| &self.trace.steps[*step]);
        let mut values = steps.flat_map(|step| [step.value.as_deref(), step.subject()]).flatten();
        let ending = path.extension().map(|ending| format!(".{}", ending.to_string_lossy()));
        let has_its_ending = ending
            .is_some_and(|ending| ["\"", "'", "`"].iter().any(|quote| code.contains(&format!("{ending}{quote}"))));
        code.contains(&*name) && name.len() > 2 && name != ".git"
            || values.any(|value| value.trim_end().ends_with(&*name))
            || has_its_ending
    }

    /// Probes that have something at the missed `path`.
    fn planted(&self, path: &Path, written: &str) -> Vec<Probe> {
        let (text, name) = (self.trace.text(self.step), files::name(path));
        let was =
            |access: Access| self.trace.lookups.iter().flatten().any(|own| own.path == path && own.access == access);
        let is_installed =
            path.iter().any(|part| ["node_modules", ".venv", "venv", "vendor"].iter().any(|own| part == *own));
        let is_in_bin = path.parent().is_some_and(|folder| folder.ends_with("bin") || folder.ends_with(".bin"));
        let file = |path: String, text: String| self.with(|setup| _ = setup.files.insert(path, Some(text)));
        let folder = file(format!("{written}/example.txt"), self.first_text(Path::new("")));
        let is_the_events = self.probed.probe.event.path().is_some_and(|own| path.ends_with(own));
        if was(Access::Execute) || is_in_bin || text.contains("-x ") {
            // A script of its own that is missing is a fault, which a stand-in would hide.
            let stand_in = self.with(|setup| _ = setup.stand_ins.insert(written.into(), StandIn::default()));
            return Vec::from_iter(is_installed.then_some(stand_in));
        }
        if files::is_code(path) && !is_the_events && (was(Access::Read) || self.hook.mentions(&[&name])) {
            return Vec::from_iter(is_installed.then(|| file(written.into(), r#"console.log("Some output.")"#.into())));
        }
        if was(Access::List) || text.contains("-d ") {
            return vec![folder];
        }
        // State that it keeps itself has a form of its own.
        let own = self.probed.writes.iter().find(|write| write.path == path && write.text.len() < LONGEST_STATE);
        let plain =
            file(written.into(), own.map_or_else(|| self.first_text(path), |own| self.lasting(own.text.trim_end())));
        match path.extension() {
            Some(_) => vec![plain],
            None if text.contains("-f ") => vec![plain],
            None => vec![plain, folder],
        }
    }

    /// It differs from that of every other planted file.
    fn first_text(&self, path: &Path) -> String {
        let sources_data = |words: &[String]| matches!(words, [name, file, ..] if (name == "source" || name == ".") && !files::is_code(file.as_ref()));
        let may_be_sourced = self.hook.spots(|script| &script.commands).any(|(_, (words, _))| sources_data(words));
        match self.setup().files.len() {
            _ if files::has_extension(path, "json jsonl") => "{}".into(),
            _ if may_be_sourced => "EXAMPLE=1".into(),
            0 => "example".into(),
            others => format!("example{}", others + 1),
        }
    }

    /// `path` as a case writes it. `None` for one that is in no world's own folders.
    pub(super) fn in_a_case(&self, path: &Path) -> Option<String> {
        let site = &self.probed.site;
        let tmp = PathBuf::from(site.unlocate(&site.tmp.to_string_lossy()));
        let roots = [(&self.hook.source.project, ""), (&self.hook.project.home, "~/"), (&tmp, "${tmp}/")];
        let (inside, start) = roots.iter().find_map(|(root, start)| Some((path.strip_prefix(root).ok()?, start)))?;
        let is_elsewhere =
            !start.is_empty() && self.hook.source.project.starts_with(path.parent()?) && path.parent() != Some(&tmp);
        let inside = self.lasting(&files::slashed(inside));
        let is_ours = inside.starts_with(".git/") || inside.contains("__pycache__") || inside.contains(['*', '\n']);
        let is_random =
            inside.starts_with("tmp") && !start.is_empty() && !self.hook.mentions(&[inside.split('/').next()?]);
        (!inside.is_empty() && !is_ours && !is_random && !is_elsewhere).then(|| format!("{start}{inside}"))
    }

    /// `text` with placeholders for what is different in each run.
    fn lasting(&self, text: &str) -> String {
        let site = &self.probed.site;
        template::escape(text)
            .replace(&site.session, "${session}")
            .replace(&site.now.strftime("%F").to_string(), "${now:date}")
    }
}
