//! Where each value of a YAML text stands. The loader keeps no positions, so this parses it again.

use std::collections::HashSet;

use libyaml_safer::{Document, Node, NodeData, Parser};

pub(crate) struct Places<'t> {
    text: &'t str,
    document: Document,
}

/// One value. An alias is the value that it stands for, at that one's place.
#[derive(Clone, Copy)]
pub(crate) struct Place<'p> {
    places: &'p Places<'p>,
    node: &'p Node,
}

impl<'t> Places<'t> {
    /// `None` if it is not YAML.
    pub(crate) fn of(text: &'t str) -> Option<Self> {
        // The parser panics on a block of text that ends with the input.
        let ended = format!("{}\n", text.strip_suffix('\n').unwrap_or(text));
        let mut parser = Parser::new();
        parser.set_input(ended.as_bytes());
        Some(Self { text, document: Document::load(&mut parser).ok()? })
    }

    /// `None` where there are only comments.
    pub(crate) fn root(&self) -> Option<Place<'_>> {
        self.document.nodes.first().map(|node| Place { places: self, node })
    }

    /// The top-level `key` and its value.
    pub(crate) fn entry(&self, key: &str) -> Option<(Place<'_>, Place<'_>)> {
        self.root()?.entries().into_iter().find(|(own, _)| own.scalar() == Some(key))
    }
}

impl<'p> Place<'p> {
    pub(crate) fn line(self) -> usize {
        self.node.start_mark.line as usize + 1
    }

    /// Its first byte, which is that of its tag or anchor if it has one.
    pub(super) fn start(self) -> usize {
        (self.node.start_mark.index as usize).min(self.places.text.len())
    }

    /// The text from its first byte on.
    pub(crate) fn source(self) -> &'p str {
        &self.places.text[self.start()..]
    }

    /// Its text, even where that looks like a number.
    pub(crate) fn scalar(self) -> Option<&'p str> {
        if let NodeData::Scalar { value, .. } = &self.node.data { Some(value) } else { None }
    }

    pub(crate) fn is_a_list(self) -> bool {
        matches!(self.node.data, NodeData::Sequence { .. })
    }

    pub(crate) fn items(self) -> Vec<Self> {
        let NodeData::Sequence { items, .. } = &self.node.data else { return Vec::new() };
        items.iter().filter_map(|item| self.other(*item)).collect()
    }

    pub(crate) fn entries(self) -> Vec<(Self, Self)> {
        let NodeData::Mapping { pairs, .. } = &self.node.data else { return Vec::new() };
        pairs.iter().filter_map(|pair| self.other(pair.key).zip(self.other(pair.value))).collect()
    }

    /// The value of `key`.
    pub(crate) fn get(self, key: &str) -> Option<Self> {
        self.entries().into_iter().find(|(own, _)| own.scalar() == Some(key)).map(|(_, value)| value)
    }

    /// Every key below it, at any depth, with its value. What several aliases stand for is there once.
    pub(crate) fn all_entries(self) -> Vec<(Self, Self)> {
        let (mut found, mut due, mut seen) = (Vec::new(), vec![self], HashSet::new());
        while let Some(next) = due.pop() {
            if seen.insert(std::ptr::from_ref(next.node)) {
                found.extend(next.entries());
                due.extend(next.entries().into_iter().map(|(_, value)| value).chain(next.items()).rev());
            }
        }
        found
    }

    /// The values of `key`, at any depth.
    pub(crate) fn all_under(self, key: &str) -> Vec<Self> {
        self.all_entries().into_iter().filter(|(own, _)| own.scalar() == Some(key)).map(|(_, value)| value).collect()
    }

    fn other(self, index: i32) -> Option<Self> {
        self.places.document.get_node(index).map(|node| Self { node, ..self })
    }
}

#[cfg(feature = "cli")]
impl Place<'_> {
    /// Whether it is written in brackets or braces.
    pub(super) fn is_in_brackets(self) -> bool {
        use libyaml_safer::{MappingStyle, SequenceStyle};
        matches!(
            self.node.data,
            NodeData::Sequence { style: SequenceStyle::Flow, .. } | NodeData::Mapping { style: MappingStyle::Flow, .. }
        )
    }

    /// Its last item, or the value of its last key.
    pub(super) fn last(self) -> Option<Self> {
        self.items().pop().or_else(|| Some(self.entries().pop()?.1))
    }

    /// The byte after it. The parser's own end of an indented list lies past the comments that follow.
    pub(super) fn end(self) -> usize {
        let inner = self.last().filter(|last| !self.is_in_brackets() && last.start() > self.start());
        let own = (self.node.end_mark.index as usize).min(self.places.text.len());
        inner.map_or_else(|| self.places.text[..own].trim_end().len(), Self::end)
    }
}
