//! The guardrails that are listed and not run: permission rules, and hooks in frontmatter.

use std::path::Path;

use super::ClaudeCode;
use super::folders::FOLDERS;
use crate::agents::json::JsonDocument;
use crate::agents::listed::{self, Listed};
use crate::agents::{Agent, Settings};
use crate::report::GuardrailKind;
use crate::util::files;
use crate::util::yaml::Yaml;
use crate::util::yaml::places::Places;

/// From the project's own folder, or from a plugin's.
const WITH_FRONTMATTER: [&str; 3] = ["skills/*/SKILL.md", "agents/**/*.md", "commands/**/*.md"];

pub(super) fn all(project: &Path, settings: &[&Settings]) -> Vec<Listed> {
    let plugins = settings.iter().filter_map(|file| Some(file.plugin.as_ref()?.root.clone()));
    let own = [project.join(FOLDERS.own)].into_iter().chain(ClaudeCode.is_plugin(project).then(|| project.to_owned()));
    let roots: indexmap::IndexSet<_> = own.chain(plugins).collect();
    let pages = roots.iter().flat_map(|root| WITH_FRONTMATTER.map(|pattern| files::matching(root, pattern))).flatten();
    let rules = settings.iter().filter(|file| file.plugin.is_none()).flat_map(|file| rules(file));
    pages.flat_map(|page| in_frontmatter(&page)).chain(rules).collect()
}

/// Those that stop something. An allow rule guards nothing.
fn rules(settings: &Settings) -> Vec<Listed> {
    let Ok(document) = JsonDocument::parse(&settings.text) else { return Vec::new() };
    let lists = document.root().object().and_then(|top| top.get("permissions")?.object()).unwrap_or_default();
    let mut rules = Vec::new();
    for name in ["deny", "ask"] {
        for node in lists.get(name).and_then(|list| list.array()).unwrap_or_default() {
            rules.extend(node.get::<String>().map(|rule| Listed {
                kind: GuardrailKind::Rule,
                agent: Some(ClaudeCode.key()),
                text: format!("{name} {rule}"),
                file: settings.path.clone(),
                line: node.line(),
                why: "permission rules are not checked".into(),
            }));
        }
    }
    rules
}

fn in_frontmatter(page: &Path) -> Vec<Listed> {
    let text = files::read_text(page).unwrap_or_default();
    // The opening mark stays, so that the lines keep their numbers.
    let head = &text[..text.find("\n---").filter(|_| text.starts_with("---")).unwrap_or(0)];
    let Some(line) = head.lines().position(|line| line.starts_with("hooks:")) else { return Vec::new() };
    // The client takes a description that is no valid YAML, so only the one key is parsed.
    let is_inside = |line: &&str| line.trim().is_empty() || line.starts_with([' ', '\t', '-', '#']);
    let own: Vec<_> =
        head.lines().skip(line).take(1).chain(head.lines().skip(line + 1).take_while(is_inside)).collect();
    let yaml = Yaml::embedded(page.to_owned(), &format!("{}{}\n", "\n".repeat(line), own.join("\n")));
    let places = yaml.check_size().ok().and_then(|()| Places::of(yaml.text()));
    let handlers = match places.as_ref().and_then(|places| places.entry("hooks")) {
        Some((_, hooks)) => listed::handlers_in_yaml(hooks),
        None => vec![(String::new(), line + 1)],
    };
    let why = "hooks in frontmatter are not checked";
    handlers.into_iter().map(|handler| Listed::hook(ClaudeCode.key(), page, handler, why)).collect()
}
