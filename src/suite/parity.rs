//! The parity rule: an instrument that reads live data must give a corpus what it gives the fixture.

use std::path::PathBuf;
use std::sync::Arc;

use crate::config::fixture::Expectation;
use crate::monitors::instrument::Subject;
use crate::report::Finding;
use crate::suite::corpus::{self, Corpus};
use crate::suite::{Suite, Target};
use crate::util::files;
use crate::util::yaml::EXTENSIONS;

/// The corpora of an instrument. They are beside the fixtures, in a folder of its name.
pub(crate) fn corpora(suite: &Suite, target: &Target) -> Vec<PathBuf> {
    let listed = files::list(&folder(suite, target)).unwrap_or_default();
    let has_any = target.reads_live_data() || target.git_hook().is_some();
    listed.into_iter().filter(|path| has_any && files::has_extension(path, EXTENSIONS)).collect()
}

fn folder(suite: &Suite, target: &Target) -> PathBuf {
    suite.context.project.fixtures.with_file_name("corpora").join(&target.name)
}

/// It does if `checks` lists it. The built-in checks have their corpora here, so users need none for those.
pub(crate) fn applies(suite: &Suite, target: &Target) -> bool {
    let is_listed = suite.context.project.config.checks.iter().flatten().any(|name| *name == target.name);
    is_listed && target.reads_live_data() && target.shipped(&suite.context.project).is_none()
}

pub(crate) fn missing(suite: &Suite, target: &Target) -> Vec<Finding> {
    let present: Vec<_> = corpora(suite, target).iter().filter_map(|file| corpus::expectation(file)).collect();
    let absent = [Expectation::MustFire, Expectation::MustStayQuiet].into_iter().filter(|kind| !present.contains(kind));
    let finding = |kind: Expectation| {
        let message = format!("`{}` reads live data, and no {} corpus tests that path", target.name, kind.folder());
        let fix = format!(
            "Add {}/NAME.yaml with `fixture: {}/CASE`.",
            suite.context.project.show(&folder(suite, target)),
            kind.folder()
        );
        Finding::blocking("missing-corpus", message, fix).at(&target.file.yaml.path, 1)
    };
    absent.map(finding).collect()
}

/// Builds the corpus, takes a live reading of it, and compares that with the fixture's.
pub(crate) fn compare(suite: &Arc<Suite>, target: &Target, file: &std::path::Path) -> Result<(), String> {
    let corpus = Corpus::build_in(suite.clone(), file).map_err(|error| error.to_string())?;
    if target.git_hook().is_some() {
        // A control already has git make a real commit, so the corpus is one more.
        let control = target.controls_of(corpus.case.expectation, "corpus", Ok(corpus.case.clone())).swap_remove(0);
        let judged = target.judge(&suite.context, &control);
        let failure = judged.findings.first().map(|finding| finding.message.clone()).unwrap_or_default();
        return if judged.result.passed {
            Ok(())
        } else {
            Err(format!("the corpus disagrees with its fixture: {failure}"))
        };
    }
    let subject = Subject::new(corpus.project(), corpus.home(), corpus.env());
    let reading = super::live::read(suite, target, &subject);
    let found = target.kind.live().ok_or("it reads no live data")?.summary(&reading.receipt);
    let expected = corpus.expected();
    if expected.as_ref() == Some(&found) {
        return Ok(());
    }
    let details: Vec<_> = reading.receipt.findings.iter().map(|finding| finding.message.as_str()).collect();
    Err(format!(
        "the live path disagrees with the fixture\n fixture: {expected:?}\n  corpus: {found:?}\n{}",
        details.join("\n")
    ))
}
