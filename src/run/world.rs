//! Runs a program in a fresh world, and finds out whether the result rests on how that differs from the user's machine.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use crate::confine::process::End;
use crate::report::Effect;
use crate::run::Context;
use crate::run::job::{Job, JobOutput};
use crate::script::Script;
use crate::util::site::Site;
use crate::world::scene::Planted;
use crate::world::template::Template;
use crate::world::{Difference, Needs, Remedy, Signs, WorldSpec};

/// A shorter timeout may be our own doing. The client's default of ten minutes is not.
const WORTH_RETRYING: Duration = Duration::from_secs(600);
/// One difference can hide the next. After so many, the run is left in doubt.
const MOST_REMEDIES: usize = 8;

/// Hooks, or a command.
pub(crate) trait Program {
    fn job(&self, template: &Template) -> Job;

    fn code(&self) -> Vec<Script>;

    /// The text that it is given.
    fn input(&self) -> String;

    /// What each of its processes came to, so that two runs can be compared.
    fn effects(&self, done: &JobOutput) -> BTreeSet<(usize, Effect)>;

    /// A time limit of ours. A run that meets it is not worth a second try.
    fn patience(&self) -> Option<Duration> {
        None
    }
}

/// Why nothing was run.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// The reason starts with the key that could not be carried out, where there is one.
    #[error("the case cannot be planted: {0}")]
    Unplantable(String),
    #[error(transparent)]
    Ours(#[from] io::Error),
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::other(failure)
    }
}

/// What was done, with real paths in its output, and a difference that this rests on or may rest on.
///
/// Where a difference can be removed, the program is run again without it. It only counts if that changes the effects.
pub(crate) fn perform(
    context: &Context,
    needs: &Needs,
    spec: &WorldSpec,
    program: &impl Program,
) -> Result<(JobOutput, Site, Option<Difference>), Failure> {
    let (done, site, mut met) = visit(context, needs, spec, program)?;
    if met.is_empty() {
        return Ok((done, site, None));
    }
    let answer_of = |done: &JobOutput| (program.effects(done), done.recorded);
    let (mut needs, mut spec, mut removed) = (needs.clone(), spec.clone(), Vec::new());
    while let Some(next) = met.iter().find(|difference| difference.remedy.is_some()).or(met.first()).cloned() {
        let Some(remedy) = next.remedy.clone().filter(|_| removed.len() < MOST_REMEDIES) else {
            return Ok((done, site, Some(next)));
        };
        let (new_needs, new_spec) = remedy.applied_to(&needs, &spec);
        let (again, _, still_met) = visit(context, &new_needs, &new_spec, program)?;
        if answer_of(&again) == answer_of(&done) {
            (needs, spec, met) = (new_needs, new_spec, still_met);
        } else if let Remedy::KeepText(path) = &remedy {
            // A file that counts by merely being there is a marker, and a world is meant to be without those.
            let mut marked = spec.clone();
            marked.scene.files.push(Planted::in_place_of(path, "1\n"));
            if answer_of(&visit(context, &needs, &marked, program)?.0) != answer_of(&again) {
                return Ok((done, site, Some(next)));
            }
        } else {
            return Ok((done, site, Some(next)));
        }
        removed.push(next.remedy);
        met.retain(|difference| !removed.contains(&difference.remedy));
    }
    Ok((done, site, None))
}

/// One run, and every difference that it met.
pub(super) fn visit(
    context: &Context,
    needs: &Needs,
    spec: &WorldSpec,
    program: &impl Program,
) -> Result<(JobOutput, Site, Vec<Difference>), Failure> {
    let stage = context.worlds.stage(needs)?;
    let may_be_our_doing =
        |end: &End| matches!(end, End::Timeout(limit) if *limit < WORTH_RETRYING && Some(*limit) != program.patience());
    let visit = context.retry_alone(
        || stage.visit(spec, |template| program.job(template)),
        |visit| visit.output.iter().flat_map(|done| &done.dispatch.runs).any(|(_, run)| may_be_our_doing(&run.end)),
    )?;
    let site = visit.site;
    let mut done = visit.output.map_err(|cause| Failure::Unplantable(site.unlocate(&cause)))?;
    let printed = done.printed();
    let dispatches = done.earlier.iter_mut().chain([&mut done.dispatch]);
    for (_, run) in dispatches.flat_map(|dispatch| &mut dispatch.runs) {
        (run.stdout, run.stderr) = (site.unlocate(&run.stdout), site.unlocate(&run.stderr));
    }
    for (path, text) in &mut done.written {
        (*path, *text) = (site.unlocate(&path.to_string_lossy()).into(), site.unlocate(text));
    }
    if done.dispatch.runs.is_empty() {
        return Ok((done, site, Vec::new()));
    }
    let signs = Signs {
        site: &site,
        spec,
        wanted_network: done.dispatch.wanted_network,
        git: visit.git.as_ref(),
        missed: &done.missed,
        printed: &printed,
        input: &|| program.input(),
        crashed: program.effects(&done).iter().any(|(_, effect)| matches!(effect, Effect::Error | Effect::Timeout)),
    };
    let mut met = stage.differences(&signs, || program.code());
    met.extend(done.dispatch.disagreement.as_ref().map(|cause| {
        let why = format!("it could not be made to agree with the event: {}", site.unlocate(cause));
        Difference::lasting(why, "Have the event name a file that can be written, below ${project}, ${home} or ${tmp}.")
    }));
    Ok((done, site, met))
}
