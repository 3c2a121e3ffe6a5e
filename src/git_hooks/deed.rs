//! Inside a world: installs the hooks as a fresh clone would, and has git commit or push.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{COMMIT_MSG, InEffect, PRE_COMMIT, PRE_PUSH};
use crate::confine::process::{End, Finished, Launch, Linger, Streams};
use crate::git::change::{self, REMOTE};
use crate::git::checkout::Checkout;
use crate::util::files;
use crate::util::site::Site;

/// The paths are real ones.
#[derive(Serialize, Deserialize)]
pub(crate) struct Deed {
    pub stage: String,
    /// The command, and the folder to run it in.
    pub install: Option<(String, PathBuf)>,
    /// These go before PATH.
    pub program_folders: Vec<PathBuf>,
    /// What an earlier install left in the work tree.
    pub generated: Vec<PathBuf>,
    pub message: String,
    pub refspec: String,
    pub timeout: Duration,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Done {
    /// The run is then that of the install step, and git was not started.
    pub install_failed: bool,
    pub in_effect: InEffect,
    pub started: bool,
    /// The hook's exit code, where it ended. Git gives -1 for one that it could not start.
    pub code: Option<i32>,
    /// The commit was made, or the remote changed.
    pub went_through: bool,
}

impl Deed {
    /// `begins` is called once the hooks are installed.
    pub(crate) fn perform(&self, site: &Site, begins: &mut dyn FnMut()) -> io::Result<(Finished, Done)> {
        let mut env = self.environment(site)?;
        for folder in self.generated.iter().map(|folder| site.place_of(folder)).filter(|folder| folder.exists()) {
            site.fence(folder.parent().unwrap_or(&folder)).and_then(|()| fs::remove_dir_all(folder))?;
        }
        let receiver = match self.stage.as_str() {
            PRE_PUSH => change::commit_for_a_push(site, &self.message)?,
            _ => site.repository.git.clone(),
        };
        if let Some((command, folder)) = &self.install {
            let run = self.run(site, &["/bin/sh", "-c", &site.relocate(command)], &site.place_of(folder), &env);
            if run.end != End::Exit(0) {
                return Ok((run, Done { install_failed: true, ..Done::default() }));
            }
        }
        let top = &site.repository.top;
        let folder = Checkout::around(top).map(|own| own.hooks_folder(&site.home)).unwrap_or_default();
        let mut in_effect = InEffect::at(folder.join(&self.stage));
        in_effect.path = site.unlocate(&in_effect.path.to_string_lossy()).into();
        // A refusal before this stage would hide it. The hook is gone from this world alone.
        if self.stage == COMMIT_MSG && site.fence(&folder).is_ok() {
            let _ = fs::remove_file(folder.join(PRE_COMMIT));
        }

        let (events, before) = (site.tmp.join(".git-events"), change::tips(&receiver)?);
        env.insert("GIT_TRACE2_EVENT".into(), events.to_string_lossy().into());
        let message = format!("--message={}", self.message);
        let words = match self.stage.as_str() {
            PRE_PUSH => vec!["git", "push", REMOTE, &self.refspec],
            _ => vec!["git", "commit", &message],
        };
        begins();
        let run = self.run(site, &words, &site.cwd, &env);
        let (started, code) = fate_in(&files::read_text(&events).unwrap_or_default(), &self.stage);
        let went_through = change::tips(&receiver)? != before;
        Ok((run, Done { install_failed: false, in_effect, started, code, went_through }))
    }

    /// People commit with the project's own programs at hand, and this machine's git settings are not the project's.
    fn environment(&self, site: &Site) -> io::Result<BTreeMap<String, String>> {
        let mut variables = site.env.clone();
        let (stand_ins, usual): (Vec<_>, Vec<_>) =
            env::split_paths(&site.env["PATH"]).partition(|folder| *folder == site.stand_ins());
        let own = self.program_folders.iter().map(|folder| site.place_of(folder));
        let path = env::join_paths(stand_ins.into_iter().chain(own).chain(usual)).map_err(io::Error::other)?;
        variables.insert("PATH".into(), path.to_string_lossy().into());
        variables.extend([("GIT_CONFIG_NOSYSTEM".into(), "1".into()), ("NO_COLOR".into(), "1".into())]);
        Ok(variables)
    }

    fn run(&self, site: &Site, words: &[&str], cwd: &Path, env: &BTreeMap<String, String>) -> Finished {
        let words = Vec::from_iter(site.wrapper.iter().cloned().chain(words.iter().map(|word| (*word).into())));
        Launch {
            words: &words,
            cwd,
            env,
            stdin: b"",
            channel: Streams::Pipes,
            timeout: self.timeout,
            linger: Linger::Briefly,
        }
        .run()
    }
}

/// Whether git started the hook, and its exit code. `git commit` itself exits 1 for many reasons.
fn fate_in(events: &str, stage: &str) -> (bool, Option<i32>) {
    // A git that the hook starts writes here too, with a longer id.
    let is_of_the_first_git = |event: &Value| event["sid"].as_str().is_some_and(|id| !id.contains('/'));
    let events: Vec<Value> =
        events.lines().filter_map(|line| serde_json::from_str(line).ok()).filter(is_of_the_first_git).collect();
    let start = events.iter().find(|event| event["event"] == "child_start" && event["hook_name"] == stage);
    let is_its_end = |event: &&Value| {
        event["event"] == "child_exit" && start.is_some_and(|own| own["child_id"] == event["child_id"])
    };
    (start.is_some(), events.iter().find(is_its_end).and_then(|end| end["code"].as_i64()).map(|code| code as i32))
}
