//! The places in a hook's code that a trace can pass, and what the source says of each.

use std::ops::Range;
use std::sync::Arc;

use super::comparison::Relation;

#[derive(Clone, Debug, Default)]
pub(crate) struct Point {
    /// Which of the tracer's scripts it is in.
    pub script: usize,
    pub line: usize,
    pub bytes: Range<usize>,
    pub role: Role,
    /// The variables and functions that it names. For a test, those of its subject.
    pub reads: Vec<String>,
    /// The variables that it sets or changes.
    pub writes: Vec<String>,
    /// The named function that holds it.
    pub function: Option<Arc<Function>>,
    /// The pipeline, subshell or substitution that holds it, and that an `exit` here would not get out of.
    pub subshell: Option<Range<usize>>,
    /// What only a shell script has.
    pub words: Option<Box<Words>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Role {
    #[default]
    Plain,
    /// Its value is the exit code.
    Exit,
    Return,
    /// Its value is the text.
    Print(Stream),
    /// Its value is what it loops over.
    Loop {
        body: Range<usize>,
    },
    /// Its value is the exception.
    Catch {
        tried: Range<usize>,
        handler: Range<usize>,
    },
    Test(Test),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Test {
    /// It is true when its operands do not match, as `!=` is.
    pub is_negated: bool,
    /// The statement that it steers.
    pub scope: Range<usize>,
    /// Flipping it could make a loop endless.
    pub steers_a_loop: bool,
    /// The variables and functions that its pattern names.
    pub pattern_reads: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub name: String,
    pub parameters: Vec<String>,
}

/// A shell records only what its expansions give. The rest of an operand is in the source.
#[derive(Clone, Debug, Default)]
pub(crate) struct Words {
    pub relation: Option<Relation>,
    pub subject: Option<Word>,
    pub patterns: Vec<Word>,
    /// The one pattern names a file with one on each line, as after `grep -f`.
    pub pattern_is_a_file: bool,
    /// The variables of which it records whether they are set.
    pub variables: Vec<String>,
}

pub(crate) type Word = Vec<Piece>;

#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub kind: PieceKind,
    pub is_quoted: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum PieceKind {
    Text(String),
    /// The source of an expansion that can be done twice.
    Expansion(String),
    /// A command substitution, whose value this point records.
    Output(usize),
    Unknown,
}

impl Point {
    pub(crate) fn test(&self) -> Option<&Test> {
        if let Role::Test(test) = &self.role { Some(test) } else { None }
    }

    /// Whether it lies in `bytes` of the script that `other` is in.
    pub(crate) fn is_within(&self, other: &Self, bytes: &Range<usize>) -> bool {
        self.script == other.script && bytes.contains(&self.bytes.start)
    }

    /// Whether it is a test, and `other` is in the statement that depends on it.
    pub(crate) fn steers(&self, other: &Self) -> bool {
        self.test().is_some_and(|test| other.is_within(self, &test.scope))
    }

    /// For a point in code that is embedded in another source.
    pub(super) fn relocate(&mut self, place_of: impl Fn(usize) -> usize) {
        let own = match &mut self.role {
            Role::Loop { body } => vec![body],
            Role::Catch { tried, handler } => vec![tried, handler],
            Role::Test(test) => vec![&mut test.scope],
            _ => Vec::new(),
        };
        for bytes in own.into_iter().chain(&mut self.subshell).chain([&mut self.bytes]) {
            *bytes = place_of(bytes.start)..place_of(bytes.end);
        }
    }
}
