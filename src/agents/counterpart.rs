//! What an agent has in place of something that is another agent's.

use super::{ALL, Agent, Deed, EventKind, Moment, Tools};

/// The event of `agent` that stands where another agent's event `name` does.
pub(crate) fn event(agent: &'static dyn Agent, name: &str) -> Option<&'static EventKind> {
    let theirs = ALL.iter().find_map(|other| other.event_named(name))?;
    agent.event_at(theirs.moment).filter(|_| theirs.moment != Moment::Other)
}

/// What the tool that any agent calls `name` does.
pub(crate) fn deed(name: &str) -> Option<Deed> {
    let in_table = |tools: &Tools| {
        let now = tools.former(name).map_or(tools.picked_by(name), |former| former.now);
        tools.names().any(|own| own == now).then(|| tools.deed_of(now))
    };
    ALL.iter().find_map(|agent| in_table(agent.tools()))
}

/// The variables that give hooks their project's folder in some agent, and not in `agent`.
pub(crate) fn missing_project_variables(agent: &dyn Agent) -> Vec<&'static str> {
    let all = ALL.iter().flat_map(|other| other.variables().with_the_project);
    let mut missing: Vec<_> = all.filter(|name| !agent.variables().with_the_project.contains(name)).copied().collect();
    missing.sort_unstable();
    missing.dedup();
    missing
}
