//! Tests through the real binary, each in a project and HOME of its own.
#![cfg(unix)]

mod adoption;
mod agents;
mod causes;
mod challenge;
mod check;
mod commands;
mod confinement;
mod conformance;
mod control_rule;
mod diff;
mod docs;
mod effects;
mod examples;
mod fixtures;
mod git_hooks;
mod hook_faults;
mod hostile;
mod inventory;
mod ledgers;
mod mutate;
mod neighbours;
mod one_run;
mod ordinary;
mod other_conformance;
mod permissions;
mod place;
mod properties;
mod real_client;
mod replay;
mod reports;
mod repositories;
mod scan;
mod search;
mod secrets;
mod shapes;
mod shared;
mod stopping;
#[path = "../support/mod.rs"]
mod support;
mod tables;
mod trial;
mod watch;
mod world;

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::Value;
use support::{Lab, Ran};

const BINARY: &str = env!("CARGO_BIN_EXE_mustfire");

/// A world of mounts, and the copied one of macOS, Docker and Ubuntu 24.04.
const LEVELS: [&str; 2] = ["namespaces", "landlock"];

const ORDINARY_USER: u32 = 4321;

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

impl Lab {
    fn mustfire(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(BINARY);
        command.args(arguments);
        command
    }

    /// The binary, started by a user whom permissions apply to and who owns the lab.
    fn unprivileged(&self) -> Command {
        if !is_root() {
            return self.mustfire(&[]);
        }
        let binary = self.top.join("mustfire");
        if !binary.exists() {
            assert_eq!(Ran::of(self.command("cp").arg(BINARY).arg(&binary)).code, 0);
        }
        assert_eq!(
            Ran::of(self.command("chown").args(["-R", &format!("{ORDINARY_USER}:{ORDINARY_USER}")]).arg(&self.top))
                .code,
            0
        );
        let mut command = self.command(binary);
        command.uid(ORDINARY_USER).gid(ORDINARY_USER);
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.mustfire(arguments))
    }

    /// The report of `prove`, whose exit code must agree with it.
    fn prove(&self) -> Value {
        proven_by(&mut self.mustfire(&["prove", "--format", "json"]))
    }

    /// The first reading of a command, whose exit code must agree with it.
    fn reading(&self, arguments: &[&str]) -> Value {
        let ran = Ran::of(self.mustfire(arguments).args(["--format", "json"]));
        let reading = ran.json()["readings"][0].take();
        let exit = ["CLEAN", "BROKEN", "CANNOT_TELL"].iter().position(|verdict| reading["verdict"] == *verdict);
        assert_eq!(Some(ran.code as usize), exit, "{}", ran.stdout);
        reading
    }

    /// The card of the project's first instrument.
    fn card(&self) -> Value {
        self.prove()["cards"][0].take()
    }

    /// The same, with confinement of this level at most.
    fn card_at(&self, level: &str) -> Value {
        proven_by(self.mustfire(&["prove", "--format", "json"]).env("MUSTFIRE_CONFINEMENT", level))["cards"][0].take()
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    /// Makes it a repository if it is none, and commits all that it holds.
    fn commit(&self) -> &Self {
        for arguments in ["init -b main", "add -A", "commit --allow-empty -m work"] {
            self.git(arguments);
        }
        self
    }

    /// A file for its owner only. A pass is never tried again with such a one.
    fn write_private(&self, path: &str) -> &Self {
        let mode = std::os::unix::fs::PermissionsExt::from_mode(0o600);
        std::fs::set_permissions(self.write(path, "x").path(path), mode).unwrap();
        self
    }

    /// Puts on PATH a program that `.ci/run` installs into the build folder.
    fn with_tool(&self, name: &str) -> &Self {
        let folders =
            ["js/node_modules/.bin", "python/bin"].map(|own| support::repository().join("target/tools").join(own));
        let installed = folders.iter().map(|folder| folder.join(name)).find(|path| path.exists()).unwrap();
        std::fs::create_dir_all(self.path("~/bin")).unwrap();
        std::os::unix::fs::symlink(installed.canonicalize().unwrap(), self.path("~/bin").join(name)).unwrap();
        self
    }
}

fn proven_by(command: &mut Command) -> Value {
    let ran = Ran::of(command);
    let report = ran.json();
    let cards = report["cards"].as_array().unwrap();
    let is_proven = !cards.is_empty() && cards.iter().all(|card| card["verdict"] == "SHIPPING_READY");
    assert_eq!(ran.code, if is_proven { 0 } else { 3 }, "{report:#}");
    report
}

/// The codes of the findings of a card or a reading.
fn codes(holder: &Value) -> Vec<&str> {
    holder["findings"].as_array().unwrap().iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_card(card: &Value, verdict: &str, findings: &[&str]) {
    assert_eq!((card["verdict"].as_str(), &codes(card)[..]), (Some(verdict), findings), "{card:#}");
}

#[track_caller]
fn assert_ready(card: &Value) {
    assert_card(card, "SHIPPING_READY", &[]);
}

/// The text under `key` of each of `items`.
fn each<'a>(items: &'a Value, key: &str) -> Vec<&'a str> {
    items.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

/// The `file:line` of a finding.
fn place(finding: &Value) -> String {
    format!("{}:{}", finding["file"].as_str().unwrap_or_default(), finding["line"])
}

#[track_caller]
fn assert_holds(text: &Value, wanted: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(wanted)), "`{wanted}` is not in {text:#}");
}
