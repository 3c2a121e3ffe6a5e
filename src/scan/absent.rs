//! Whether a hook fired only because a program that it starts is not installed.

use std::collections::BTreeSet;
use std::io;

use super::hook::Hook;
use super::prober::Prober;
use crate::run::{self, Delivery, Events};
use crate::script::{Language, Script};
use crate::util::files;
use crate::world::scene::{Content, Layer, Planted};

const MOST_STAND_INS: usize = 200;
/// How the name of the file starts by which a stand-in shows that it was started.
const STARTED: &str = ".started-";

// A word that could name an absent program costs a run, so those that cannot are passed over.
const START_NOTHING: &str = "cat cd declare echo export grep jq local printf read sed set shopt test tr unset";
const BUILT_IN: &str = "break cd command continue declare eval exec exit export hash local read readonly return set shift \
    shopt source trap type unset";

impl Prober<'_> {
    /// Every word that could name such a program gets a stand-in. The hook must then pass and fail with it.
    pub(super) fn look_for_absent_programs(&self, hook: &mut Hook) -> io::Result<()> {
        let is_real = |at: &usize| hook.real_probes().any(|probed| std::ptr::eq(probed, &hook.probes[*at]));
        let Some(at) = (0..hook.probes.len()).filter(|at| hook.probes[*at].fired()).find(is_real) else {
            return Ok(());
        };
        let words: BTreeSet<_> = hook.scripts.iter().flat_map(possible_programs).collect();
        let absent: Vec<_> =
            words.into_iter().filter(|word| which::which(word).is_err()).take(MOST_STAND_INS).collect();
        if absent.is_empty() {
            return Ok(());
        }
        let (probe, effects) = (&hook.probes[at].probe, hook.probes[at].effects());
        let with_stand_ins = |status: i32| {
            let (mut spec, events) = (self.spec.clone(), Events::only(probe.event.clone()));
            spec.branch.clone_from(&probe.branch);
            spec.scene.files.extend(absent.iter().map(|name| Planted {
                layer: Layer::Bin,
                path: (*name).into(),
                content: Content::Text(format!("#!/bin/sh\n: > '${{tmp}}/{STARTED}{name}'\nexit {status}\n")),
                executable: true,
            }));
            let mut delivery = Delivery::new(hook.source, self.needs, spec, &events, &[probe.handler]);
            (delivery.patience, delivery.watch.all_but) = (Some(super::prober::LONGEST), Some(Vec::new()));
            let run = run::send(self.context, &delivery)?;
            let started =
                run.written.iter().filter_map(|(path, _)| Some(files::name(path).strip_prefix(STARTED)?.to_owned()));
            io::Result::Ok((run.result(|_| true).outcome.effects == *effects, started.collect::<Vec<_>>()))
        };
        let (still_fires, started) = with_stand_ins(0)?;
        if !still_fires && !started.is_empty() && with_stand_ins(1)?.0 {
            hook.absent_programs = Some((started, at));
        }
        Ok(())
    }
}

fn possible_programs(script: &Script) -> Vec<&str> {
    let words: Vec<&str> = match script.language {
        Language::Shell => {
            let words = script.commands.iter().flat_map(|(words, _)| match words.first() {
                Some(name) if is_among(name, START_NOTHING) => &words[..1],
                _ => words,
            });
            words.map(String::as_str).filter(|word| !is_among(word, BUILT_IN)).collect()
        }
        _ => script.strings.iter().filter_map(|spot| spot.text.split(' ').next()).collect(),
    };
    let is_a_name = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.len() < 40
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    words.into_iter().filter(is_a_name).collect()
}

fn is_among(word: &str, names: &str) -> bool {
    names.split_whitespace().any(|name| name == word)
}
