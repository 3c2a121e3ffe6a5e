//! The `sessions` key of a case: real processes, with the records that the client keeps for them.

use std::io;
use std::process::{Child, Command, Stdio};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::template::Template;
use crate::agents;
use crate::util::files;
use crate::util::site::Site;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PlantedSession {
    /// The default is `session-1`, `session-2` and so on.
    pub id: Option<String>,
    /// One of the case's worktrees. The default is the project.
    pub worktree: Option<String>,
    /// A folder, from the worktree.
    pub cwd: Option<String>,
    pub state: State,
    /// The client's folders that get the record. The default is `~/.claude`.
    pub roots: Vec<String>,
    /// Fields to put in the record in place of the true ones.
    pub record: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum State {
    #[default]
    Live,
    /// The process has gone.
    Dead,
    /// It has exited, and nobody has waited for it.
    Zombie,
    /// The pid belongs to a much younger process.
    Stale,
    /// The record has no start time.
    Unverified,
}

/// A process that ends when its input closes, so that it cannot outlive us even if we are killed.
pub(super) struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

impl PlantedSession {
    pub(super) fn start(&self, number: usize, site: &Site, template: &Template) -> io::Result<Process> {
        let mut idle = Command::new(if cfg!(windows) { "sh" } else { "/bin/sh" });
        idle.args(["-c", "read line"]).env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut process = Process(idle.spawn()?);
        let pid = process.0.id();
        match self.state {
            State::Dead => drop(process.0.wait()?),
            State::Zombie => process.end_without_reaping()?,
            State::Live | State::Stale | State::Unverified => {}
        }
        let worktree =
            template.path(&self.worktree.as_ref().map_or(".".into(), |name| format!("${{worktree:{name}}}")));
        let started =
            jiff::Timestamp::now().as_millisecond() - if self.state == State::Stale { 3 * 86_400_000 } else { 0 };
        let mut record = json!({
            "pid": pid, "sessionId": self.id.clone().unwrap_or_else(|| format!("session-{number}")),
            "cwd": files::written(&template.fill(self.cwd.as_deref().unwrap_or(".")), &worktree, &site.home),
            "startedAt": (self.state != State::Unverified).then_some(started), "kind": "interactive", "entrypoint": "cli",
        });
        for (field, value) in &self.record {
            record[field] = value.clone();
        }
        let folders = agents::DEFAULT.folders();
        let roots = self
            .roots
            .iter()
            .map(|root| template.path(root))
            .chain(self.roots.is_empty().then(|| folders.of_user_in(site)));
        for root in roots {
            site.write(&root.join(folders.sessions).join(format!("{pid}.json")), record.to_string().as_bytes())?;
        }
        Ok(process)
    }
}

impl Process {
    fn end_without_reaping(&mut self) -> io::Result<()> {
        drop(self.0.stdin.take());
        #[cfg(unix)]
        {
            use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
            waitid(WaitId::Pid(Pid::from_child(&self.0)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)?;
        }
        Ok(())
    }
}
