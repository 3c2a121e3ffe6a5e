//! `try`.

use std::io::Read;
use std::path::Path;

use clap::Args;
use serde_json::{Map, Value};

use super::CaseKind;
use crate::agents::{self, Agent, Choice, Event};
use crate::commands::trial;
use crate::report::{Effect, Finding, Permission, Report, Trial, TriedHook};
use crate::run::Source;
use crate::suite::{Adopter, NEEDS_THE_SECRET, NewControl, Suite};
use crate::util::error::Error;
use crate::util::files;

#[derive(Args)]
#[command(after_help = "Examples:
  mustfire try Bash 'git push --force'
  mustfire try Write .env 'KEY=1' --save
  mustfire try Stop 'All done.'
  mustfire try --agent codex Bash 'git push --force'
  mustfire try - < payload.json")]
pub(super) struct Try {
    /// A tool, an event, or - for an event as JSON on stdin
    what: String,
    /// The command, the path and its text, the prompt or the message; or one JSON object of fields
    values: Vec<String>,
    /// The event to raise for a tool [default: PreToolUse]
    #[arg(long)]
    event: Option<String>,
    /// Save it as a control of each hook that fired or, if none did, of each that stayed quiet. With NAME it is a folder
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true)]
    save: Option<Option<String>>,
    /// Save it only for the instrument of this name, or the hook whose command holds TEXT
    #[arg(long, value_name = "TEXT", requires = "save")]
    hook: Option<String>,
    /// Save it as this kind of control, whatever happened
    #[arg(long = "as", value_name = "KIND", requires = "save")]
    kind: Option<CaseKind>,
    /// The agent whose client gets it: claude, codex, gemini or copilot [default: claude]
    #[arg(long, value_name = "NAME", value_parser = agents::named)]
    agent: Option<&'static dyn Agent>,
    #[command(flatten)]
    choice: Choice,
}

impl Try {
    pub(super) fn run(&self, suite: &mut Suite, folder: &Path) -> Result<Report, Error> {
        let agent = self.agent.unwrap_or_else(|| super::agent_of(&self.choice, folder));
        let event = trial::portable(agent, self.fields(agent)?, &suite.context.project.root)?;
        let source = super::whole_stack(suite, agent, &self.choice, folder)?;
        let tried = trial::run(&suite.context, &source, &event)?;
        let flag = self.agent.map(|agent| format!("--agent={}", agent.key())).unwrap_or_default();
        let again = suite.context.command_line(&["try", &flag, &self.what]);
        let finish =
            |finding: Finding| finding.finished(&suite.context.project.root, &suite.context.project.home, &again);
        let mut report = Report { findings: source.defects().into_iter().map(finish).collect(), ..Report::default() };
        if let Err(invalid) = event.check() {
            let fix = "A hook that answers this may never answer a real call.";
            report.findings.push(finish(Finding::advisory("unreal-event", invalid.cause, fix)));
        }
        if let Some(name) = &self.save {
            report.notes = self.save(suite, &source, &event, &tried, name.as_deref())?;
        }
        report.notes.extend(agent.assumed_trust());
        Ok(Report { trial: Some(tried), ..report })
    }

    fn fields(&self, agent: &'static dyn Agent) -> Result<Map<String, Value>, Error> {
        if self.what != "-" {
            return trial::event_from_words(agent, &self.what, &self.values, self.event.as_deref());
        }
        let mut bytes = Vec::new();
        std::io::stdin().take(files::SIZE_LIMIT).read_to_end(&mut bytes)?;
        serde_json::from_str(&files::decode(&bytes))
            .map_err(|cause| Error::Usage(format!("stdin is not one JSON object: {cause}")))
    }

    fn save(
        &self,
        suite: &Suite,
        source: &Source,
        event: &Event,
        tried: &Trial,
        name: Option<&str>,
    ) -> Result<Vec<String>, Error> {
        event.check().map_err(|invalid| Error::Usage(format!("it cannot be saved: {}", invalid.cause)))?;
        let handler = |index: usize| &source.stack.handlers[index];
        let of_its_agent =
            || suite.targets.iter().filter(|target| target.source().is_some_and(|own| own.stack.agent == event.agent));
        let named = of_its_agent().find(|target| Some(&target.name) == self.hook.as_ref() && target.hook().is_some());
        let is_wanted = |hook: &&TriedHook| match (named.and_then(|target| target.hook()), &self.hook) {
            (Some(instrument), _) => instrument.covers(handler(hook.index)),
            (None, Some(text)) => handler(hook.index).is_named_by(text),
            (None, None) => hook.ran,
        };
        let mut chosen: Vec<_> = tried.hooks.iter().filter(|hook| !hook.is_at_the_prompt).filter(is_wanted).collect();
        if self.kind.is_none() {
            let any_fired = chosen.iter().any(|hook| hook.observed.is_firing());
            chosen.retain(|hook| if any_fired { hook.observed.is_firing() } else { hook.observed == Effect::Quiet });
        }
        let (adopter, mut notes, mut saved_in) = (Adopter::new(suite, source), Vec::new(), Vec::new());
        for hook in chosen {
            let usual = if event.kind().refusable { Effect::Block } else { Effect::Advise };
            let effect = match self.kind {
                Some(CaseKind::MustStayQuiet) => None,
                _ if hook.observed.is_firing() => Some(hook.observed),
                kind => kind.map(|_| usual),
            };
            let control = NewControl { name: name.map(String::from), ..NewControl::new(event.clone(), effect) };
            let (handler, env) = (handler(hook.index), adopter.env_of(handler(hook.index)));
            if let Some(sent) = control.disguised(&suite.secrets, &env) {
                let again = trial::run(&suite.context, source, &sent)?.hooks;
                if !again.iter().any(|other| (other.index, other.observed) == (hook.index, hook.observed)) {
                    notes.push(format!("not saved for {}: {NEEDS_THE_SECRET}", adopter.name_of(handler)));
                    continue;
                }
            }
            let instrument = named.cloned().map_or_else(|| adopter.instrument(handler, Value::Null), Ok)?;
            if !saved_in.contains(&instrument.name) {
                notes.push(control.save(suite, &instrument, &env)?);
                saved_in.push(instrument.name.clone());
            }
        }
        let policies = || of_its_agent().filter(|target| target.policy().is_some());
        let is_for_a_policy = self.hook.is_none()
            && tried.proceeds == Some(false)
            && tried.permission != Some(Permission::Allow)
            && tried.rule.is_some();
        if let Some(policy) = policies().find(|target| is_for_a_policy || Some(&target.name) == self.hook.as_ref()) {
            let seen = [Effect::Block, Effect::Ask].into_iter().find(|effect| tried.effects.contains(effect));
            let effect = match self.kind {
                Some(CaseKind::MustStayQuiet) => None,
                kind => seen.or(kind.map(|_| Effect::Block)),
            };
            let control = NewControl { name: name.map(String::from), ..NewControl::new(event.clone(), effect) };
            notes.push(control.save(suite, policy, policy.live_env())?);
        }
        notes.extend(
            notes
                .is_empty()
                .then(|| "nothing was saved, since no hook fired or stayed quiet; choose with --hook and --as".into()),
        );
        Ok(notes)
    }
}
