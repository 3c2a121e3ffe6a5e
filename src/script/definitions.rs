//! What a file defines at its top, to tell which parts of a library a hook can call.

use std::collections::HashSet;
use std::ops::Range;

use super::Script;
use crate::util::syntax::Node;

#[derive(Debug)]
pub(crate) struct Definition {
    /// Empty for code that runs only when its file is the program, or that only lists names for others.
    name: String,
    pub bytes: Range<usize>,
    /// It is worked out when its file is loaded, so what it names is in use.
    is_a_value: bool,
}

/// For each of `scripts`, the definitions that nothing can reach. Only those that are `is_a_library` have any.
///
/// A name counts wherever it stands as a word. `was_run` tells of the code that a computed name reached.
pub(crate) fn unreachable(
    scripts: &[Script],
    is_a_library: impl Fn(&Script) -> bool,
    was_run: impl Fn(&Script, &Range<usize>) -> bool,
) -> Vec<Vec<Definition>> {
    let of = |script: &Script| if is_a_library(script) { definitions(script) } else { Vec::new() };
    let mut left: Vec<Vec<_>> = scripts.iter().map(of).collect();
    for (script, own) in scripts.iter().zip(&mut left) {
        own.retain(|definition| !was_run(script, &definition.bytes));
    }
    loop {
        let named: HashSet<_> = scripts.iter().zip(&left).flat_map(|(script, own)| words_in_use(script, own)).collect();
        let before: usize = left.iter().map(Vec::len).sum();
        for own in &mut left {
            own.retain(|definition| !named.contains(definition.name.as_str()));
        }
        if left.iter().map(Vec::len).sum::<usize>() == before {
            return left;
        }
    }
}

/// The words of `script` outside its comments and these definitions.
fn words_in_use<'s>(script: &'s Script, unused: &[Definition]) -> Vec<&'s str> {
    let silent = |own: &Definition| match script.source[own.bytes.clone()].find('=').filter(|_| own.is_a_value) {
        Some(name_ends) => own.bytes.start..own.bytes.start + name_ends,
        None => own.bytes.clone(),
    };
    let mut gaps: Vec<_> = unused.iter().map(silent).chain(script.comments.iter().cloned()).collect();
    gaps.sort_by_key(|gap| gap.start);
    let (mut words, mut done) = (Vec::new(), 0);
    for gap in gaps.into_iter().chain(Some(script.source.len()..script.source.len())) {
        let text = &script.source[done..gap.start.max(done)];
        words.extend(text.split(|c| !is_in_a_name(c)).filter(|word| !word.is_empty()));
        done = done.max(gap.end);
    }
    words
}

fn is_in_a_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn definitions(script: &Script) -> Vec<Definition> {
    let (tree, text) = (script.language.parse(&script.source), |node: Node| &script.source[node.bytes()]);
    let definition = |statement: Node| {
        let is_a_default = statement.children().any(|part| part.kind() == "default");
        let inner = statement.field("declaration").filter(|_| !is_a_default).unwrap_or(statement);
        let only = inner.named_child(0).filter(|_| inner.named_children().count() == 1);
        let own = only.filter(|own| own.kind().contains("assignment") || own.kind() == "variable_declarator");
        let own = own.filter(|_| inner.kind() != "declaration_command").unwrap_or(inner);
        let (target, value) = (own.field("name").or(own.field("left")), own.field("value").or(own.field("right")));
        let is_a_list_of_names = match (target.map(text), value) {
            (Some("__all__"), _) => true,
            (Some("module.exports"), Some(list)) => {
                list.named_children().all(|own| own.kind().starts_with("shorthand"))
            }
            _ => {
                statement.kind() == "export_statement"
                    && text(statement).starts_with("export {")
                    && !text(statement).contains(" as ")
            }
        };
        let condition = statement.field("condition").map_or("", text);
        let name = match is_a_list_of_names || condition.contains("__name__") || condition.contains("require.main") {
            true => "",
            false => target.map(|target| text(target).trim_start_matches("module.").trim_start_matches("exports."))?,
        };
        let is_a_kind = !own.kind().ends_with("_statement") || name.is_empty();
        let is_a_value = !name.is_empty() && value.is_some_and(|value| !value.kind().contains("function"));
        (is_a_kind && name.chars().all(is_in_a_name) && name != "exports").then(|| Definition {
            name: name.into(),
            bytes: statement.bytes(),
            is_a_value,
        })
    };
    tree.root().named_children().filter_map(definition).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::Language;

    /// The names of what `hook` cannot reach in `library`.
    fn unreached(language: Language, hook: &str, library: &str) -> Vec<String> {
        let scripts = [("hook", hook), ("lib", library)]
            .map(|(name, text)| Script::parse(name.as_ref(), language, text.into(), None));
        let all = unreachable(&scripts, |script| script.path.ends_with("lib"), |_, _| false);
        all.into_iter().flatten().map(|definition| definition.name).filter(|name| !name.is_empty()).collect()
    }

    #[test]
    fn only_what_no_reachable_code_names_is_unreachable() {
        let python = "A = [1]\nB = [2]\ndef a(): return A, c()\ndef b(): return B, d()\ndef c(): pass\ndef d(): pass\n\
            @register\ndef e(): pass\n__all__ = ['a', 'b']\nif __name__ == '__main__': b()\n";
        assert_eq!(unreached(Language::Python, "lib.a()  # not b", python), ["B", "b", "d"]);
        let javascript = "const a = () => c();\nexport function b() {}\nfunction c() {}\nexports.d = () => 1;\n\
            export default function e() {}\nmodule.exports = { a, b };\n";
        assert_eq!(unreached(Language::JavaScript, "[1].map(lib.a)", javascript), ["b", "d"]);
        let shell = "A=1\nexport B=2\nC=$(c)\na() { :; }\nb() { echo $A; }\nc() { :; }\nd-d() { :; }\n";
        assert_eq!(unreached(Language::Shell, "a", shell), ["A", "C", "b"]);
    }
}
