//! What each `check` found, kept in the git common directory: a write in a worktree would look like work.
//!
//! The file is JSON Lines and only grows. A writer holds a lock and appends whole lines, and a line
//! that a crash tore is passed over.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::canary::{Canary, Sighting};
use crate::git::checkout;
use crate::report::{Report, Severity, Verdict};
use crate::util::files;
use crate::util::lines::{self, Blocks};

const FORMAT: u32 = 1;
/// A run takes about 100 bytes for each blocking finding.
const LONGEST_LINE: usize = 128 << 20;

#[derive(Serialize, Deserialize)]
struct Line<E> {
    format: u32,
    time: Timestamp,
    #[serde(flatten)]
    entry: E,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "kebab-case")]
pub(crate) enum Entry {
    Run(RunRecord),
    Canary(Sighting),
    /// Ends a validation run. What follows belongs to the next.
    Close,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunRecord {
    pub proven: bool,
    pub readings: Vec<Measured>,
    pub sightings: Vec<Sighting>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Measured {
    pub check: String,
    pub verdict: Verdict,
    pub examined: usize,
    /// Nothing was unreadable or in doubt, so a finding that it lacks is really gone.
    pub complete: bool,
    pub broken: Vec<Broken>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Broken {
    pub id: String,
    pub code: String,
    pub subject: Option<String>,
}

impl RunRecord {
    /// `report` must be masked already.
    pub(crate) fn of(report: &Report, sightings: Vec<Sighting>) -> Self {
        let readings = report.readings.iter().map(|reading| {
            let findings = &reading.receipt.findings;
            let broken = findings.iter().filter_map(|finding| {
                Some(Broken { id: finding.id.clone()?, code: finding.code.clone(), subject: finding.subject.clone() })
            });
            Measured {
                check: reading.check.clone(),
                verdict: reading.verdict,
                examined: reading.receipt.examined,
                complete: reading.receipt.unreadable == 0
                    && findings.iter().all(|finding| finding.severity != Severity::Doubt),
                broken: broken.collect(),
            }
        });
        Self { proven: report.is_proven(), readings: readings.collect(), sightings }
    }
}

pub(crate) struct RunHistory {
    pub path: PathBuf,
}

/// The validation run that is open.
#[derive(Default)]
pub(crate) struct Current {
    pub runs: Vec<(Timestamp, RunRecord)>,
    pub canaries: Vec<Canary>,
    /// Lines that could not be read.
    pub torn: usize,
}

impl RunHistory {
    /// `None` outside a repository.
    pub(crate) fn of(project: &Path) -> Option<Self> {
        Some(Self { path: checkout::common_folder(project)?.join("mustfire/history.jsonl") })
    }

    pub(crate) fn append(&self, entry: &Entry) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Line { format: FORMAT, time: Timestamp::now(), entry })?;
        line.push(b'\n');
        let mut write = || {
            fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
            let mut file = File::options().read(true).append(true).create(true).open(&self.path)?;
            file.lock()?;
            let mut last = *b"\n";
            if file.seek(SeekFrom::End(-1)).is_ok() {
                file.read_exact(&mut last)?;
            }
            if last != *b"\n" {
                line.insert(0, b'\n');
            }
            let length = file.metadata()?.len();
            // A full disk leaves no half of a line.
            file.write_all(&line).inspect_err(|_| drop(file.set_len(length)))
        };
        write().map_err(files::at(&self.path))
    }

    pub(crate) fn current(&self) -> io::Result<Current> {
        match files::open(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Current::default()),
            file => file.and_then(read).map_err(files::at(&self.path)),
        }
    }
}

fn read(file: File) -> io::Result<Current> {
    file.lock_shared()?;
    let mut current = Current::default();
    for block in Blocks::new(lines::decoded(file), LONGEST_LINE) {
        for line in block?.text().lines().filter(|line| !line.is_empty()) {
            #[derive(Deserialize)]
            struct Version {
                format: u32,
            }
            if serde_json::from_str::<Version>(line).is_ok_and(|version| version.format > FORMAT) {
                return Err(io::Error::other("a newer mustfire wrote this history; upgrade to read it"));
            }
            match serde_json::from_str(line) {
                Ok(Line { entry: Entry::Close, .. }) => current = Current::default(),
                Ok(Line { entry: Entry::Canary(first), .. }) => current.canaries.push(Canary::new(first)),
                Ok(Line { entry: Entry::Run(run), time, .. }) => {
                    for canary in &mut current.canaries {
                        canary.follow(&run.sightings);
                    }
                    current.runs.push((time, run));
                }
                Err(_) => current.torn += 1,
            }
        }
    }
    Ok(current)
}
