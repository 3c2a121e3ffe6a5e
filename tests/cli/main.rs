//! Tests through the real binary, each in a project and HOME of its own.
#![cfg(unix)]

mod commands;
mod confinement;
mod control_rule;
mod effects;
mod examples;
mod fixtures;
mod hook_faults;
mod reports;
#[path = "../support/mod.rs"]
mod support;
mod world;

use std::process::Command;

use serde_json::Value;
use support::{Lab, Ran};

const BINARY: &str = env!("CARGO_BIN_EXE_mustfire");

impl Lab {
    fn mustfire(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(BINARY);
        command.args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.mustfire(arguments))
    }

    /// The report of `prove`, whose exit code must agree with it.
    fn prove(&self) -> Value {
        proven_by(&mut self.mustfire(&["prove", "--format", "json"]))
    }

    /// The card of the project's first instrument.
    fn card(&self) -> Value {
        self.prove()["cards"][0].take()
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

/// The `file:line` of a finding.
fn place(finding: &Value) -> String {
    format!("{}:{}", finding["file"].as_str().unwrap_or_default(), finding["line"])
}

#[track_caller]
fn assert_holds(text: &Value, wanted: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(wanted)), "`{wanted}` is not in {text:#}");
}
