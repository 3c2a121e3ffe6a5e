//! Syntax trees of shell, Python and JavaScript. Only this module imports tree-sitter.

pub(crate) use tree_sitter::Node;
use tree_sitter::{Parser, Tree};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Language {
    #[default]
    Shell,
    Python,
    JavaScript,
}

impl Language {
    pub(crate) fn parse(self, source: &str) -> Tree {
        let grammar = match self {
            Self::Shell => tree_sitter_bash::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).expect("the grammar suits this tree-sitter");
        parser.parse(source, None).expect("parsing is neither timed nor cancelled")
    }

    /// How many places in `source` do not parse.
    pub(crate) fn errors(self, source: &str) -> usize {
        let tree = self.parse(source);
        if tree.root_node().has_error() { descendants(tree.root_node()).filter(is_damaged).count() } else { 0 }
    }

    /// What `program` interprets, and the option before inline code.
    pub(crate) fn of_interpreter(program: &str) -> Option<(Self, &'static str)> {
        match program.rsplit('/').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "python" => Some((Self::Python, "-c")),
            "node" | "bun" => Some((Self::JavaScript, "-e")),
            "bash" | "sh" | "zsh" => Some((Self::Shell, "-c")),
            _ => None,
        }
    }
}

/// `root` and all below it, in source order.
pub(crate) fn descendants(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = root.walk();
    (0..root.descendant_count()).map(move |index| {
        cursor.goto_descendant(index);
        cursor.node()
    })
}

/// `node` and what holds it, from the inside out.
pub(crate) fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

pub(crate) fn is_damaged(node: &Node) -> bool {
    node.is_error() || node.is_missing()
}
