//! A JSON or TOML document as one kind of tree, with the place of each value.

use std::ops::Range;

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::json::{JsonDocument, JsonNode};

/// No client reads a setting that lies deeper.
const DEEPEST: usize = 12;

pub(super) struct Node {
    pub line: usize,
    pub span: Range<usize>,
    content: Content,
}

enum Content {
    /// A key that is given twice is here twice.
    Object(Vec<(String, Node)>),
    List(Vec<Node>),
    Plain(Value),
}

pub(super) struct SyntaxError {
    pub line: usize,
    pub cause: String,
}

impl Node {
    pub(super) fn from_json(text: &str) -> Result<Self, SyntaxError> {
        let invalid = |error: serde_json::Error| SyntaxError {
            line: error.line(),
            cause: format!("it is not valid JSON: {error}"),
        };
        Ok(Self::of_json(JsonDocument::parse(text).map_err(invalid)?.root(), text, 0))
    }

    fn of_json(node: JsonNode, text: &str, depth: usize) -> Self {
        let inner = |inner: JsonNode| Self::of_json(inner, text, depth + 1);
        let content = match text.as_bytes()[node.span().start] {
            _ if depth > DEEPEST => Content::Plain(Value::Null),
            b'{' => Content::Object(node.members().into_iter().map(|(key, own)| (key, inner(own))).collect()),
            b'[' => Content::List(node.array().into_iter().flatten().map(inner).collect()),
            _ => Content::Plain(node.value()),
        };
        Self { line: node.line(), span: node.span(), content }
    }

    pub(super) fn from_toml(text: &str) -> Result<Self, SyntaxError> {
        let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line_at = |at: usize| line_ends.partition_point(|end| *end < at) + 1;
        let table = DeTable::parse(text).map_err(|error| SyntaxError {
            line: line_at(error.span().unwrap_or_default().start),
            cause: format!("it is not valid TOML: {}", error.message()),
        })?;
        Ok(Self::of_toml(table.span(), &DeValue::Table(table.into_inner()), &line_at))
    }

    fn of_toml(span: Range<usize>, value: &DeValue, line_at: &dyn Fn(usize) -> usize) -> Self {
        let inner = |own: &toml::Spanned<DeValue>| Self::of_toml(own.span(), own.get_ref(), line_at);
        let content = match value {
            DeValue::Table(table) => {
                let mut members = Vec::from_iter(table.iter().map(|(key, own)| (key.to_string(), inner(own))));
                members.sort_by_key(|(_, own)| own.span.start);
                Content::Object(members)
            }
            DeValue::Array(items) => Content::List(items.iter().map(inner).collect()),
            DeValue::String(text) => Content::Plain(text.as_ref().into()),
            DeValue::Integer(own) => Content::Plain(i64::from_str_radix(own.as_str(), own.radix()).ok().into()),
            DeValue::Float(own) => Content::Plain(own.as_str().parse::<f64>().ok().into()),
            DeValue::Boolean(flag) => Content::Plain((*flag).into()),
            DeValue::Datetime(time) => Content::Plain(time.to_string().into()),
        };
        Self { line: line_at(span.start), span, content }
    }

    pub(super) fn is_an_object(&self) -> bool {
        matches!(self.content, Content::Object(_))
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.content, Content::Plain(Value::Null))
    }

    /// It has none unless it is an object.
    pub(super) fn members(&self) -> &[(String, Self)] {
        if let Content::Object(members) = &self.content { members } else { &[] }
    }

    /// The members as JavaScript has them: of a key that is given twice, the last.
    pub(super) fn last_members(&self) -> indexmap::IndexMap<&str, &Self> {
        self.members().iter().map(|(key, own)| (key.as_str(), own)).collect()
    }

    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        self.members().iter().rfind(|(own, _)| own == key).map(|(_, node)| node)
    }

    /// The member `key`, unless it is null.
    pub(super) fn given(&self, key: &str) -> Option<&Self> {
        self.get(key).filter(|node| !node.is_null())
    }

    pub(super) fn list(&self) -> Option<&[Self]> {
        if let Content::List(items) = &self.content { Some(items) } else { None }
    }

    /// Its items, or else itself.
    pub(super) fn one_or_more(&self) -> &[Self] {
        self.list().unwrap_or(std::slice::from_ref(self))
    }

    /// Null for an object or a list.
    pub(super) fn plain(&self) -> &Value {
        if let Content::Plain(value) = &self.content { value } else { &Value::Null }
    }

    pub(super) fn text(&self) -> Option<&str> {
        self.plain().as_str()
    }

    pub(super) fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    pub(super) fn flag_of(&self, key: &str) -> Option<bool> {
        self.get(key)?.plain().as_bool()
    }

    /// Its members that are text.
    pub(super) fn texts(&self) -> impl Iterator<Item = (String, String)> {
        self.members().iter().filter_map(|(key, own)| Some((key.clone(), own.text()?.into())))
    }
}
