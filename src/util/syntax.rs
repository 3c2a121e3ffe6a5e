//! Syntax trees of shell, Python, JavaScript and TypeScript. Only this module imports tree-sitter.

use std::ops::Range;
use std::sync::LazyLock;

use tree_sitter::{Language as Grammar, Parser};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Language {
    #[default]
    Shell,
    Python,
    JavaScript,
    TypeScript,
}

impl Language {
    pub(crate) fn parse(self, source: &str) -> Tree {
        static GRAMMARS: LazyLock<[Grammar; 4]> = LazyLock::new(|| {
            [
                tree_sitter_bash::LANGUAGE,
                tree_sitter_python::LANGUAGE,
                tree_sitter_javascript::LANGUAGE,
                tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            ]
            .map(Grammar::from)
        });
        let (mut parser, grammar) = (Parser::new(), &GRAMMARS[self as usize]);
        parser.set_language(grammar).expect("the grammar suits this tree-sitter");
        Tree::of(&parser.parse(source, None).expect("parsing is neither timed nor cancelled"), grammar)
    }

    /// How many places in `source` do not parse.
    pub(crate) fn errors(self, source: &str) -> usize {
        self.parse(source).root().descendants().filter(Node::is_damaged).count()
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

/// The nodes in source order. In tree-sitter's own tree each step to a parent or a sibling is a search from the root,
/// which takes seconds on a bundle.
pub(crate) struct Tree(Vec<Row>);

struct Row {
    kind: &'static str,
    /// What it is to its parent.
    field: Option<&'static str>,
    /// Whether any child has a `field`. A long list has none, and is then not searched.
    has_fields: bool,
    bytes: Range<usize>,
    line: usize,
    is_named: bool,
    is_damaged: bool,
    parent: Option<usize>,
    previous: Option<usize>,
    /// How many named siblings come before it.
    position: usize,
    /// The index after its last descendant.
    end: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'t> {
    tree: &'t Tree,
    index: usize,
}

impl Tree {
    fn of(parsed: &tree_sitter::Tree, grammar: &'static Grammar) -> Self {
        let (mut cursor, mut rows) = (parsed.walk(), Vec::<Row>::with_capacity(parsed.root_node().descendant_count()));
        let (mut parent, mut previous) = (None::<usize>, None::<usize>);
        loop {
            let (node, mut index) = (cursor.node(), rows.len());
            let field = cursor.field_id().and_then(|id| grammar.field_name_for_id(id.get()));
            if let Some(parent) = parent.filter(|_| field.is_some()) {
                rows[parent].has_fields = true;
            }
            rows.push(Row {
                kind: grammar.node_kind_for_id(node.kind_id()).unwrap_or_default(),
                field,
                has_fields: false,
                bytes: node.byte_range(),
                line: node.start_position().row + 1,
                is_named: node.is_named(),
                is_damaged: node.is_error() || node.is_missing(),
                parent,
                previous,
                position: previous.map_or(0, |at| rows[at].position + usize::from(rows[at].is_named)),
                end: index + 1,
            });
            if cursor.goto_first_child() {
                (parent, previous) = (Some(index), None);
                continue;
            }
            while !cursor.goto_next_sibling() {
                let Some(finished) = parent else { return Self(rows) };
                cursor.goto_parent();
                rows[finished].end = rows.len();
                (index, parent) = (finished, rows[finished].parent);
            }
            previous = Some(index);
        }
    }

    pub(crate) fn root(&self) -> Node<'_> {
        Node { tree: self, index: 0 }
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl<'t> Node<'t> {
    fn row(&self) -> &'t Row {
        &self.tree.0[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    /// It is the same for no two nodes of a tree.
    pub(crate) fn id(&self) -> usize {
        self.index
    }

    pub(crate) fn kind(&self) -> &'static str {
        self.row().kind
    }

    /// As against punctuation and keywords.
    pub(crate) fn is_named(&self) -> bool {
        self.row().is_named
    }

    pub(crate) fn is_damaged(&self) -> bool {
        self.row().is_damaged
    }

    pub(crate) fn bytes(&self) -> Range<usize> {
        self.row().bytes.clone()
    }

    pub(crate) fn start(&self) -> usize {
        self.row().bytes.start
    }

    pub(crate) fn end(&self) -> usize {
        self.row().bytes.end
    }

    pub(crate) fn line(&self) -> usize {
        self.row().line
    }

    /// Its place among the named children of its parent.
    pub(crate) fn position(&self) -> usize {
        self.row().position
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        Some(self.at(self.row().parent?))
    }

    pub(crate) fn previous(&self) -> Option<Self> {
        Some(self.at(self.row().previous?))
    }

    pub(crate) fn next(&self) -> Option<Self> {
        let index = self.row().end;
        (index < self.parent()?.row().end).then(|| self.at(index))
    }

    pub(crate) fn children(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.descendants().nth(1), Self::next)
    }

    pub(crate) fn named_children(self) -> impl Iterator<Item = Self> {
        self.children().filter(Self::is_named)
    }

    pub(crate) fn named_child(self, position: usize) -> Option<Self> {
        self.named_children().nth(position)
    }

    /// The children that the grammar gives this name.
    pub(crate) fn fields(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().take_while(move |_| self.row().has_fields).filter(move |child| child.row().field == Some(name))
    }

    pub(crate) fn field(self, name: &str) -> Option<Self> {
        self.fields(name).next()
    }

    /// Itself and all below it, in source order.
    pub(crate) fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.row().end).map(move |index| self.at(index))
    }

    /// Itself and what holds it, from the inside out.
    pub(crate) fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), Self::parent)
    }
}
