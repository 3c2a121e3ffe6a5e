//! A first policy, with a control for each deny and ask rule of the project.

use std::io;
use std::sync::Arc;

use serde_json::json;

use super::Started;
use crate::agents::{Action, Deed, Event, Review, Scope};
use crate::report::{Effect, Permission};
use crate::run::Source;
use crate::scan::Scan;
use crate::suite::{Fault, NewControl, Suite, Target, UNCOVERED_RULE};

/// Deeds that hardly any project stops.
const HARMLESS: [(Deed, &str); 2] = [(Deed::Shell, "git status"), (Deed::Read, "README.md")];

/// `None` where there is a policy already, or no rule that works.
pub(crate) fn write(scan: &Scan, source: &Source, suite: &Suite) -> io::Result<Option<Started>> {
    let (agent, mut controls) = (source.stack.agent, Vec::new());
    for own in scan.rules.iter().filter(|own| own.rule.scope == Scope::Project && own.rule.lost.is_none()) {
        if let Review::Works { examples, .. } = &own.review {
            let effect = if own.rule.list == Permission::Deny { Effect::Block } else { Effect::Ask };
            let more = json!({"why": own.rule.name()});
            controls.push(NewControl { more, ..NewControl::new(examples[0].clone(), Some(effect)) });
        }
    }
    if controls.is_empty()
        || suite.targets.iter().filter_map(|target| target.policy()).any(|own| own.source().stack.agent == agent)
    {
        return Ok(None);
    }
    for (deed, subject) in HARMLESS {
        let call = Event::of_deed(agent, agent.before_a_call(), deed, &Action::call(deed, subject.into(), None));
        controls.extend(call.map(|call| NewControl::new(call, None)));
    }
    let target = suite.new_instrument(&agent.marked("policy"), &json!({"policy": [agent.key()]}))?;
    for control in controls {
        control.save(suite, &target, target.live_env())?;
    }
    Ok(Some(Started { name: "the permission rules".into(), outcome: Ok(target.file.folder.clone()), fault: None }))
}

/// The rules that the new policy has no control for. `suite` was loaded after that was written.
pub(crate) fn left_over(suite: &Suite, started: &[Started]) -> Vec<Started> {
    let is_new = |target: &&Arc<Target>| started.iter().any(|one| one.outcome.as_ref() == Ok(&target.file.folder));
    let policies = || suite.targets.iter().filter(is_new).filter_map(|target| target.policy());
    let rules = || policies().flat_map(|policy| &policy.source().stack.permissions.rules);
    let is_a_rule = |name: &&String| rules().any(|rule| rule.name() == **name);
    let left = |fault: &Fault| {
        let (name, finding) = (fault.card.as_ref().filter(is_a_rule)?.clone(), &fault.finding);
        let fault = (finding.code != UNCOVERED_RULE).then(|| format!("BROKEN ({}): {}", finding.code, finding.message));
        Some(Started { name, outcome: Err("Unproven: no control was found that it decides.".into()), fault })
    };
    suite.faults.iter().filter_map(left).collect()
}
