//! `init`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::scan::everything;
use crate::agents::{Choice, Handler, Scope};
use crate::commands::init::{self, Started};
use crate::commands::scan::{git_hooks, note_made_up_keys};
use crate::config::fixture::save;
use crate::confine;
use crate::report::{Card, Report, Standing};
use crate::scan::{Depth, Hook, Scan};
use crate::suite::{Suite, Target, exempted};
use crate::util::error::Error;
use crate::util::text;

pub(super) fn init(mut suite: Suite, folder: &Path, cargo: bool) -> Result<(Suite, Report), Error> {
    let project = suite.context.project.clone();
    if cargo && !project.root.join("Cargo.toml").is_file() {
        return Err(Error::Usage(format!("--cargo needs a Cargo.toml in {}", project.root.display())));
    }
    let sources = everything(&mut suite, None, &Choice::default(), folder)?;
    let (mut started, ledgers) = {
        let context = &suite.context;
        let scans: Vec<_> =
            sources.iter().map(|own| Scan::of(context, &context.project, own, Depth::Thorough)).collect();
        for scan in &scans {
            note_made_up_keys(&mut suite.secrets, scan);
        }
        // CI has only the hooks that are in the project. Someone who has none there means their own.
        let is_shared = |hook: &Hook| {
            hook.source.stack.files.iter().any(|(scope, settings)| {
                *scope != Scope::Local
                    && settings.path.starts_with(&hook.source.project)
                    && hook.handlers().any(|handler| handler.file == settings.path)
            })
        };
        let all = || scans.iter().flat_map(|scan| &scan.hooks).map(|(hook, _)| hook);
        let has_shared = all().any(is_shared);
        let is_exempt = |hook: &Hook| {
            let exempt: Vec<_> =
                project.config.exempt.keys().flat_map(|name| exempted(name, hook.source, &project)).collect();
            hook.chosen.iter().all(|index| exempt.contains(index))
        };
        let wanted = |hook: &Hook| (is_shared(hook) || !has_shared) && !hook.handlers().all(Handler::is_borrowed);
        let hooks: Vec<_> = all().filter(|hook| wanted(hook)).collect();
        let ledgers = suite.context.map(&hooks, |hook| init::ledgers(&suite.context, hook));
        let ledgers = ledgers.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        let mut started = init::instruments(&scans, &suite, |hook| wanted(hook) && !is_exempt(hook))?;
        for (scan, source) in scans.iter().zip(&sources) {
            started.extend(init::policy::write(scan, source, &suite)?);
        }
        started.extend(init::git_hooks::write(git_hooks::scan(&suite.context, &sources[0]), &suite)?);
        (started, ledgers)
    };
    // The controls of a sound hook have to pass now, and those of a broken one have to fail.
    let (suite, mut cards) = prove_new(suite, &started);
    // What a hook does can depend on the time or on chance. Such a control would only fail later.
    let is_sound =
        |folder: &PathBuf| started.iter().any(|one| one.outcome.as_ref() == Ok(folder) && one.fault.is_none());
    let mut failing = Vec::new();
    for same in suite.targets.chunk_by(|a, b| a.name == b.name).filter(|same| is_sound(&same[0].file.folder)) {
        failing.extend(init::take_out_failing_controls(&suite, same)?);
    }
    let suite = match failing.is_empty() {
        true => suite,
        false => {
            let (suite, again) = prove_new(suite, &started);
            cards = again;
            suite
        }
    };
    let is_proven =
        |folder: &&PathBuf| cards.iter().all(|(own, card)| own != *folder || card.verdict == Standing::ShippingReady);
    let proven: Vec<_> = cards.iter().map(|(folder, _)| folder).filter(is_proven).collect();
    for one in &mut started {
        if let Some(wrong) = one.outcome.as_ref().ok().filter(|folder| proven.contains(folder) == one.fault.is_some()) {
            confine::remove_tree(wrong);
            one.outcome = Err("Unproven: what the probes found is not enough for a firing and a quiet control.".into());
        }
    }
    started.extend(init::policy::left_over(&suite, &started));
    let mut notes: Vec<_> = started
        .iter()
        .filter_map(|one| Some(format!("wrote {}, for {}", project.show(one.outcome.as_ref().ok()?), one.name)))
        .collect();
    notes.extend(failing.iter().map(|name| format!("left out {name}, since it did not pass")));
    let broken = started.iter().filter_map(|one| Some((&one.name, one.fault.as_ref()?)));
    notes.extend(
        broken.map(|(name, fault)| format!("to do: {name} is {fault}. `mustfire prove` fails until it is mended")),
    );
    notes.extend(configure(&suite, &started, ledgers)?);
    notes.extend(if cargo { super::cargo::add_test_target(&project)? } else { Vec::new() });
    notes.push(match proven.len() + suite.targets.len() - cards.len() {
        0 => "to do: nothing is proven yet, so `mustfire prove` fails until one hook has controls".into(),
        _ => "next: the new cases record what each hook does now, right or wrong. Read them, add the violations that matter to you, and run `mustfire prove` in CI".into(),
    });
    Ok((suite, Report { notes, ..Report::default() }))
}

/// Loads the fixtures again, and gives the card of each new instrument by its folder.
fn prove_new(suite: Suite, started: &[Started]) -> (Suite, Vec<(PathBuf, Card)>) {
    let (mut suite, secrets) =
        (Suite::load(suite.context.for_project(suite.context.project.clone()), None), suite.secrets);
    suite.secrets = secrets;
    let is_new = |target: &&Target| started.iter().any(|one| one.outcome.as_ref() == Ok(&target.file.folder));
    let new: Vec<_> = suite.targets.iter().map(|target| &**target).filter(is_new).collect();
    let cards = new.iter().map(|target| target.file.folder.clone()).zip(suite.cards(&new)).collect();
    (suite, cards)
}

/// Writes `mustfire.yaml`. Where there is one, the notes say what to add.
fn configure(suite: &Suite, started: &[Started], logs: Vec<(String, Value)>) -> Result<Vec<String>, Error> {
    let project = &suite.context.project;
    let left: serde_json::Map<_, _> = started
        .iter()
        .filter(|one| one.fault.is_none())
        .filter_map(|one| Some((one.name.clone(), suite.secrets.mask_ours(one.outcome.as_ref().err()?).into())))
        .collect();
    let mut ledgers = serde_json::Map::new();
    for (name, mut entry) in logs {
        text::map_strings(&mut entry, &|text| suite.secrets.mask_name(text));
        let is_known = project.config.ledgers.values().any(|known| entry["path"] == known.path);
        let is_known = is_known || ledgers.values().any(|earlier| *earlier == entry);
        let mut names = text::numbered(&name);
        ledgers.extend(names.find(|name| !ledgers.contains_key(name)).filter(|_| !is_known).map(|name| (name, entry)));
    }
    let is_new = !project.config_file.path.exists();
    if is_new {
        save::file(
            &project.config_path(),
            &json!({"exempt": left, "ledgers": (!ledgers.is_empty()).then_some(&ledgers)}),
        )?;
    }
    let state = if is_new {
        "is exempt in mustfire.yaml"
    } else {
        "needs controls, or an entry under `exempt` in mustfire.yaml"
    };
    let to_do = left.iter().map(|(name, why)| format!("to do: {name} {state}. {}", why.as_str().unwrap_or_default()));
    let proposed = ledgers.iter().map(|(name, entry)| match is_new {
        true => format!("to do: {name} writes a log. Read its entry under `ledgers`, then run `mustfire check`"),
        false => {
            format!("to do: to audit the log of {name}, add this under `ledgers` in mustfire.yaml: {name}: {entry}")
        }
    });
    Ok(is_new.then(|| "wrote mustfire.yaml".into()).into_iter().chain(to_do).chain(proposed).collect())
}
