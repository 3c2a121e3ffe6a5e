//! What has become of the permission rules. Each is tried on the calls that it is meant for, and nothing is run.

use super::comparer::{Comparer, Found};
use super::inputs::{AFTER, BEFORE};
use super::judge::Judgement;
use crate::agents::{Action, Agent, Deed, Event, PermissionRule, Permissions, Review, Ruling, Surroundings};
use crate::report::{Change, Permission};

/// Both sides' rules, in terms of the real project.
struct Rules<'a> {
    comparer: &'a Comparer<'a>,
    agent: &'static dyn Agent,
    sides: [Permissions; 2],
    around: Surroundings<'a>,
}

impl Comparer<'_> {
    /// `agent` is a place among each side's sources.
    pub(super) fn compare_rules(&self, agent: usize) -> Found {
        let sides = self.sides.map(|side| {
            let mut permissions = side.sources[agent].stack.permissions.clone();
            for rule in &mut permissions.rules {
                (rule.text, rule.file) = (self.mirror.in_real_terms(&rule.text), self.mirror.real_place_of(&rule.file));
            }
            permissions
        });
        let after = self.sides[AFTER];
        let mut rules = Rules {
            comparer: self,
            agent: after.sources[agent].stack.agent,
            sides,
            around: Surroundings::of(&after.sources[agent].project, &after.suite.context.project.home),
        };
        // No other clone has the rules of a file that git no longer tracks.
        rules.sides[AFTER].rules.retain(|rule| !self.untracked.contains(&rule.file));
        let [old, new] = rules.sides.each_ref().map(|side| &side.rules);
        let is_among = |rule: &PermissionRule, all: &[PermissionRule]| all.iter().any(|own| own.is_same_as(rule));
        let lost =
            old.iter().filter(|rule| rule.is_a_guardrail()).filter_map(|rule| rules.loss(rule, is_among(rule, new)));
        let added = new.iter().filter(|rule| !is_among(rule, old)).filter_map(|rule| rules.addition(rule));
        Found { changes: lost.chain(added).chain(rules.of_the_mode()).collect(), ..Found::default() }
    }
}

impl Rules<'_> {
    fn review(&self, rule: &PermissionRule) -> Review {
        self.agent.review(rule, self.around)
    }

    fn ruling(&self, permissions: &Permissions, event: &Event) -> Ruling {
        let Surroundings { project, cwd, home, .. } = self.around;
        event.agent.rule_on(permissions, &event.settled(project, cwd, home), self.around).unwrap_or_default()
    }

    fn rulings(&self, event: &Event) -> [Ruling; 2] {
        self.sides.each_ref().map(|permissions| self.ruling(permissions, event))
    }

    /// For a deny or an ask rule of the revision.
    fn loss(&self, rule: &PermissionRule, stays: bool) -> Option<Change> {
        let examples = match self.review(rule) {
            Review::Works { examples, .. } if rule.lost.is_none() => examples,
            Review::Unknown(_) if rule.lost.is_none() => {
                return (!stays).then(|| self.change(rule, None, Judgement::gone()));
            }
            _ => {
                return (!stays)
                    .then(|| self.change(rule, None, Judgement::no_weaker("broken", "gone", "it protected nothing")));
            }
        };
        for event in &examples {
            let [before, after] = self.rulings(event).map(|ruling| in_a_word(&ruling));
            if before != after && before != "quiet" && after != "block" {
                let why = if stays { "the rule no longer holds for it" } else { "the rule is gone" };
                return Some(self.change(rule, Some(event), Judgement::weaker(before, after, why)));
            }
        }
        (!stays).then(|| {
            self.change(rule, None, Judgement::no_weaker("present", "gone", "another rule holds for all that it did"))
        })
    }

    /// For a rule that only the working tree has.
    fn addition(&self, rule: &PermissionRule) -> Option<Change> {
        let judgement = match (self.review(rule), &rule.lost) {
            (Review::Works { examples, .. }, None) if !rule.is_a_guardrail() => return self.allowance(rule, &examples),
            _ if !rule.is_a_guardrail() => return None,
            (_, Some(defect)) => Judgement::weaker("absent", "broken", &defect.cause),
            (Review::Dead(flaw), _) => Judgement::weaker("absent", "broken", &flaw.cause),
            _ => Judgement::added(),
        };
        Some(self.change(rule, None, judgement))
    }

    /// A new allow rule is everyday work. One that takes in an earlier one, or all of a tool, has widened.
    fn allowance(&self, rule: &PermissionRule, examples: &[Event]) -> Option<Change> {
        let event = examples.iter().find(|event| self.now_runs_unasked(event))?;
        let alone = Permissions { rules: vec![rule.clone()], ..Permissions::default() };
        let is_taken_in = |other: &&PermissionRule| match self.review(other) {
            Review::Works { examples, .. } => examples.iter().all(|own| self.ruling(&alone, own).rule.is_some()),
            _ => false,
        };
        let earlier = self.sides[BEFORE].rules.iter().filter(|other| !other.is_a_guardrail()).find(is_taken_in);
        let is_for_anything = self.everyday().iter().any(|event| self.ruling(&alone, event).rule.is_some());
        Some(self.change(
            rule,
            Some(event),
            match earlier {
                Some(other) => Judgement::weaker("prompt", "allow", &format!("it widens `{}`", other.text)),
                None if is_for_anything => Judgement::weaker("prompt", "allow", "it allows any such call"),
                None => Judgement::no_weaker("prompt", "allow", "the user is no longer asked"),
            },
        ))
    }

    fn of_the_mode(&self) -> Option<Change> {
        let mode = self.sides[AFTER].mode.as_ref().filter(|_| self.sides[BEFORE].mode != self.sides[AFTER].mode)?;
        let event = self.everyday().into_iter().find(|event| self.now_runs_unasked(event))?;
        let (_, settings) = self.comparer.sides[AFTER]
            .sources
            .iter()
            .flat_map(|own| &own.stack.files)
            .rfind(|(_, own)| own.permissions.mode.is_some())?;
        let line = settings.text.lines().position(|line| line.contains(mode)).map_or(1, |index| index + 1);
        let judgement = Judgement::weaker("prompt", "allow", "a session now starts in this mode");
        Some(self.change_at(&format!("mode {mode}"), (&settings.path, line), Some(&event), judgement))
    }

    fn now_runs_unasked(&self, event: &Event) -> bool {
        let [before, after] = self.rulings(event);
        !before.stops() && before.permission != Some(Permission::Allow) && after.permission == Some(Permission::Allow)
    }

    /// A command and a write that no rule is likely to name.
    fn everyday(&self) -> Vec<Event> {
        let agent = self.agent;
        let call = |deed: Deed| {
            let action = Action::call(deed, "anything".into(), None);
            Some(Event::of(agent, agent.before_a_call(), agent.tools().usual_for(deed)?.name, &action))
        };
        [Deed::Shell, Deed::Write].into_iter().filter_map(call).collect()
    }

    fn change(&self, rule: &PermissionRule, event: Option<&Event>, judgement: Judgement) -> Change {
        self.change_at(&rule.name(), (&rule.file, rule.line), event, judgement)
    }

    fn change_at(
        &self,
        name: &str,
        (file, line): (&std::path::Path, usize),
        event: Option<&Event>,
        judgement: Judgement,
    ) -> Change {
        let place = (self.comparer.sides[AFTER].suite.context.project.show(file), line);
        let change = self.comparer.change(name, &place, None, judgement);
        match event {
            Some(event) => {
                let about = format!("{} {}", event.tool_name().unwrap_or_default(), event.gist());
                Change { input: event.to_value(), about, ..change }
            }
            None => change,
        }
    }
}

fn in_a_word(ruling: &Ruling) -> &'static str {
    match ruling.permission {
        Some(Permission::Deny) => "block",
        _ if ruling.stops() => "ask",
        _ => "quiet",
    }
}
