//! The lists and tables of rules in a Python or JavaScript file.

use super::flow::{self, target};
use super::patterns::{FINDERS, Names, is_text};
use crate::script::pattern::{Dialect, ListEntry};
use crate::script::reader::ScriptReader;
use crate::util::syntax::Node;

/// What the key of a rule's pattern has in it, as against those of its name and message.
const PATTERN_KEYS: [&str; 8] = ["pat", "match", "regex", "command", "cmd", "glob", "word", "phrase"];

impl ScriptReader<'_> {
    /// Whether `mention` goes through a dictionary, or looks something other than a fixed key up in it.
    fn searches(&self, mention: Node) -> bool {
        let Some(user) = mention.parent() else { return false };
        let is_computed = |key: Option<Node>| key.is_some_and(|key| key != mention && !is_text(&key));
        let method = flow::method_of(mention, self.source);
        let walker = method.clone().map(|(method, _)| method).or(flow::function_of(mention, self.source));
        let key = method.filter(|(method, _)| method == "get");
        let is_written = user.parent().and_then(target) == Some(user);
        walker.is_some_and(|name| matches!(&*name, "items" | "values" | "keys" | "entries"))
            || mention.previous().is_some_and(|word| word.kind().ends_with("in"))
            || is_computed(key.and_then(|(_, call)| call.field("arguments")?.named_child(0)))
            || user.kind().starts_with("subscript")
                && !is_written
                && is_computed(user.named_child(1))
                && user.children().next() == Some(mention)
    }

    /// Whether `mention` adds to a list, joins its lines, or runs it as a command.
    fn has_another_use(&self, mention: Node) -> bool {
        let (before, after) = (&self.source[..mention.start()], &self.source[mention.end()..]);
        ["\\n\".join(", "\\n'.join(", "run(", "output("].iter().any(|call| before.ends_with(call))
            || [".join('\\n", ".join(\"\\n", ".append(", ".push("].iter().any(|call| after.starts_with(call))
    }

    /// As against a program's arguments, the lines of a message, or an answer.
    pub(super) fn is_a_list_of_patterns(&self, list: Node, names: &Names) -> bool {
        let Some(user) = flow::holder(list, self.source) else { return false };
        let name = target(user).map(|name| self.text(name));
        let mentions = || name.and_then(|name| names.mentions.get(name)).into_iter().flatten();
        if matches!(list.kind(), "dictionary" | "object") {
            return name.is_some_and(|name| names.is_for_export(name))
                || mentions().chain([&list]).any(|mention| self.searches(*mention));
        }
        let is_tested = flow::function_of(list, self.source).is_some_and(|function| {
            FINDERS.contains(&&*function)
                || function == "join" && user.parent().is_some_and(|call| self.text(call)[1..].starts_with('|'))
        });
        let is_joined = user.field("property").is_some_and(|method| self.text(method) == "join")
            && !user.parent().is_some_and(|call| self.text(call).trim_end_matches([')', '"', '\'']).ends_with('|'));
        let is_other = is_joined || mentions().any(|mention| self.has_another_use(*mention));
        let places =
            ["comparison_operator", "for_statement", "for_in_statement", "for_in_clause", "member_expression", "pair"];
        is_tested
            || self.dialect_by_name(list, names).is_some()
            || !is_other && (name.is_some() || places.contains(&user.kind()))
    }

    /// An entry may also hold a name and a message.
    fn pattern_of<'t>(&self, item: Node<'t>, values_are_read: bool) -> Option<Node<'t>> {
        let key_of = |part: &Node<'t>| part.parent()?.field("key").or(part.parent()?.field("name"));
        let literals = || {
            item.descendants().filter(|part| is_text(part) && (item.kind() == "pair" || key_of(part) != Some(*part)))
        };
        let is_named_so = |literal: &Node<'t>| {
            let key = key_of(literal).filter(|key| key != literal).map(|key| self.text(key).to_lowercase());
            key.is_some_and(|key| PATTERN_KEYS.iter().any(|word| key.contains(word)))
        };
        (literals().find(|literal| self.spelling(*literal) == Dialect::Regex))
            .or_else(|| literals().find(is_named_so))
            .or_else(|| literals().find(|literal| self.likely_dialect(*literal) != Dialect::Literal))
            .or_else(|| item.field("key").filter(|_| !values_are_read))
            .or_else(|| literals().next())
    }

    /// Notes the pattern of each entry, and returns the ids of those literals.
    pub(super) fn entries(&mut self, list: Node, names: &Names) -> Vec<usize> {
        let items: Vec<_> = list.named_children().filter(|item| item.kind() != "comment").collect();
        let (mut entries, mut taken, in_use) = (Vec::new(), Vec::new(), self.dialect_by_name(list, names));
        let values_are_read = items.iter().any(|item| item.kind() == "pair") && self.source.contains("values(");
        for (at, &item) in items.iter().enumerate() {
            // A group has a list of its own.
            let has_a_list = item
                .descendants()
                .skip(1)
                .any(|part| matches!(part.kind(), "list" | "array") && self.is_a_list_of_patterns(part, names));
            let literal = self.pattern_of(item, values_are_read).filter(|_| !has_a_list);
            let Some((literal, bytes)) = literal.and_then(|literal| Some((literal, self.content(literal)?))) else {
                continue;
            };
            let comma = item.next().filter(|next| next.kind() == ",");
            let entry = match &items[..] {
                // Without a comma, what is left would be no tuple.
                [_, last] if at == 0 && list.kind() == "tuple" && last.next().is_none_or(|next| next.kind() != ",") => {
                    ListEntry { bytes: item.start()..last.end(), survivor: Some(last.bytes()) }
                }
                _ => ListEntry::at(item.start()..comma.unwrap_or(item).end()),
            };
            let dialect = self.dialect_in_use(literal).or(in_use.map(|dialect| self.spelt(dialect, literal)));
            entries.push((bytes, dialect.unwrap_or_else(|| self.likely_dialect(literal)), Some(entry)));
            taken.push(literal.id());
        }
        self.list(entries);
        taken
    }
}
