//! The rules on a whole tool, and on the calls of those that run no command.

use std::path::PathBuf;

use super::paths::Access;
use super::{Judge, Standing};
use crate::agents::Event;
use crate::agents::claude::folders::FOLDERS;
use crate::agents::claude::tools::TOOLS;
use crate::report::Permission::{self, Allow, Deny};
use crate::util::files;

impl Judge<'_> {
    pub(super) fn rule_for_the_tool(&self, list: Permission, tool: &str) -> Option<usize> {
        self.rules_in(list).find(|rule| rule.is_for_all_of(tool)).map(|rule| rule.index)
    }

    /// One that does not look at what the call is about.
    pub(super) fn rule_for_any_call(&self, list: Permission, tool: &str, event: &Event) -> Option<usize> {
        let by_a_field = || self.rules_in(list).find(|rule| rule.matches_a_field_of(event)).map(|rule| rule.index);
        self.rule_for_the_tool(list, tool).or_else(by_a_field)
    }

    /// The rule that removes the tool, or that refuses its file while its input is checked.
    pub(super) fn denied_unheard(&self, tool: &str, event: &Event) -> Option<usize> {
        let of_its_file = || {
            let (access, path) = self.file_of(tool, event).filter(|_| !matches!(tool, "Grep" | "Glob"))?;
            // What may not be read may not be changed either.
            let of_reading =
                || self.rule_for_the_tool(Deny, "Read").or(self.rule_for_a_path(Deny, Access::Read, &path));
            self.rule_for_a_path(Deny, access, &path).or_else(|| matches!(tool, "Edit" | "Write").then(of_reading)?)
        };
        self.rule_for_the_tool(Deny, tool).or_else(of_its_file)
    }

    pub(super) fn rule_for_a_tool(&self, list: Permission, tool: &str, event: &Event) -> Option<usize> {
        if let Some((access, path)) = self.file_of(tool, event) {
            return self.rule_for_a_path(list, access, &path);
        }
        let holds = |content: &str| match tool {
            "WebFetch" => content.strip_prefix("domain:").is_some_and(|domain| is_at(domain, event.gist())),
            "Agent" => list == Deny && content == event.input("subagent_type").unwrap_or("general-purpose"),
            "Skill" => list != Permission::Ask && names_a_skill(content, event.gist()),
            _ => false,
        };
        self.rules_in(list).find(|rule| rule.content_for(tool).is_some_and(holds)).map(|rule| rule.index)
    }

    pub(super) fn standing_of_a_tool(&self, tool: &str, event: &Event) -> Standing {
        let by_a_rule = |rule: Option<usize>| rule.map_or(Standing::Prompts, |rule| Standing::Runs(Some(rule)));
        match self.file_of(tool, event) {
            Some((Access::Read, path)) if self.is_in_a_working_folder(&path) => Standing::Runs(None),
            Some((Access::Read, path)) => by_a_rule(self.allowing(Access::Read, &path)),
            Some((Access::Edit, path)) if self.is_protected(&path) => Standing::Protected,
            Some((Access::Edit, path)) if self.may_edit(&path) => Standing::Runs(self.allowing(Access::Edit, &path)),
            Some(_) => Standing::Prompts,
            None if tool == "Agent" || tool == "Skill" && !self.grants_tools(event.gist()) => Standing::Runs(None),
            None if matches!(tool, "Skill" | "WebFetch" | "WebSearch") || TOOLS.mcp.server_of(tool).is_some() => {
                by_a_rule(self.rule_for_a_tool(Allow, tool, event))
            }
            None => Standing::Unknown,
        }
    }

    fn file_of(&self, tool: &str, event: &Event) -> Option<(Access, PathBuf)> {
        let (access, path) = match tool {
            "Read" => (Access::Read, event.gist()),
            "Write" | "Edit" | "NotebookEdit" => (Access::Edit, event.gist()),
            "Grep" | "Glob" => (Access::Read, event.input("path").unwrap_or_default()),
            _ => return None,
        };
        Some((access, files::normalize(&files::written(path, self.around.cwd, self.around.home))))
    }

    fn grants_tools(&self, skill: &str) -> bool {
        let roots = [self.around.project.join(FOLDERS.own), FOLDERS.of_user(self.around.home)];
        let pages = [format!("skills/{skill}/SKILL.md"), format!("commands/{skill}.md")];
        let mut texts = roots.iter().flat_map(|root| pages.iter().flat_map(|page| files::read_text(&root.join(page))));
        texts.any(|text| text.lines().any(|line| line.starts_with("allowed-tools:")))
    }
}

/// A `*` stands for a part of one name, or at the start for any subdomains.
fn is_at(domain: &str, url: &str) -> bool {
    let address = url.split_once("://").map_or(url, |(_, rest)| rest).split(['/', '?', '#']).next().unwrap_or_default();
    let host = address.rsplit('@').next().and_then(|own| own.split(':').next()).unwrap_or_default().to_lowercase();
    let domain = domain.to_lowercase();
    let [wanted, names] = [&domain, &host].map(|own| Vec::from_iter(own.trim_end_matches('.').rsplit('.')));
    let has_enough = wanted.len() == names.len() || wanted.len() < names.len() && wanted.last() == Some(&"*");
    has_enough && wanted.iter().zip(names).all(|(wanted, name)| crate::util::text::wildcard(wanted, name))
}

fn names_a_skill(content: &str, skill: &str) -> bool {
    let [content, skill] = [content, skill].map(|own| own.strip_prefix('/').unwrap_or(own));
    content.strip_suffix(" *").or(content.strip_suffix(":*")).map_or(content == skill, |start| skill.starts_with(start))
}
