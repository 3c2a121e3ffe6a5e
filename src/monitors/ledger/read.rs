//! Finds a ledger's files and reads their rows: JSON Lines, one JSON array, or text through a pattern.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::Ledger;
use super::row::{self, Cell, Picker};
use super::tally::{Flaw, Tally};
use crate::monitors::instrument::Subject;
use crate::util::files;
use crate::util::lines::{self, Block, Blocks, Stream};

const LONGEST_ROW: usize = 8 << 20;

pub(super) struct Rows {
    pub files: usize,
    pub tally: Tally,
    /// Last lines that a live writer has not finished.
    pub unfinished: Vec<Flaw>,
}

pub(super) fn rows(ledger: &Ledger, subject: &Subject) -> Rows {
    let mut rows = Rows { files: 0, tally: Tally::new(ledger), unfinished: Vec::new() };
    let mut torn = Vec::new();
    for path in find(&ledger.keys.path, subject) {
        rows.files += 1;
        let (Ok(file) | Err((file, _))) = &path;
        let reader = Reader { ledger, file, now: subject.now.as_second() };
        let mut tally = match &path {
            Ok(file) => lines::open(file).map_or_else(|cause| reader.failure(&cause), |stream| reader.read(stream)),
            Err((_, cause)) => reader.failure(cause),
        };
        torn.extend(tally.torn.take().map(|flaw| (tally.hours.last_key_value().map(|(hour, _)| *hour), flaw)));
        rows.tally = rows.tally.merge(tally);
    }
    // Nothing writes to a rotated file any more, so a row that is cut off there is lost.
    let latest = rows.tally.hours.last_key_value().map(|(hour, _)| *hour);
    for (last, flaw) in torn {
        match !files::has_extension(&flaw.file, "gz") && (last.is_none() || last == latest) {
            true => rows.unfinished.push(flaw),
            false => rows.tally.unreadable.add(|| flaw),
        }
    }
    rows
}

/// Each file once, however many links lead to it.
fn find(written: &str, subject: &Subject) -> Vec<Result<PathBuf, (PathBuf, io::Error)>> {
    let literal = subject.path(written.as_ref());
    let escaped = |folder: &Path| PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
    if !written.contains(['*', '?', '[']) || literal.exists() {
        return match literal.symlink_metadata() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            _ => vec![Ok(literal)],
        };
    }
    let pattern = files::written(written, &escaped(subject.project()), &escaped(subject.home()));
    let mut seen = BTreeSet::new();
    let found = glob::glob(&pattern.to_string_lossy()).into_iter().flatten();
    let is_a_log = |path: &PathBuf| !path.is_dir() && !files::is_backup(path) && !files::is_litter(&files::name(path));
    found
        .filter(|found| found.as_ref().map_or(true, |path| is_a_log(path) && seen.insert(files::resolved(path))))
        .map(|found| found.map_err(|error| (error.path().to_owned(), error.into())))
        .collect()
}

struct Reader<'a> {
    ledger: &'a Ledger,
    file: &'a Path,
    now: i64,
}

impl Reader<'_> {
    fn flaw(&self, line: Option<usize>, cause: impl ToString) -> Flaw {
        Flaw { file: self.file.to_owned(), line, cause: cause.to_string() }
    }

    fn failure(&self, cause: &dyn std::fmt::Display) -> Tally {
        let mut tally = Tally::new(self.ledger);
        tally.unreadable.add(|| self.flaw(None, cause));
        tally
    }

    fn read(&self, mut stream: Stream) -> Tally {
        let mut start = Vec::new();
        if let Err(cause) = (&mut stream).take(64).read_to_end(&mut start) {
            return self.failure(&cause);
        }
        let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
        let is_an_array = marks.next() == Some(&b'[') && matches!(marks.next(), Some(b'{' | b']'));
        let stream = Stream::new(Box::new(io::Cursor::new(start).chain(stream)));
        if is_an_array && self.ledger.pattern.is_none() {
            return self.read_array(stream);
        }
        let tally =
            |block: io::Result<Block>| block.map_or_else(|cause| self.failure(&cause), |it| self.read_block(&it));
        Blocks::new(stream, LONGEST_ROW).par_bridge().map(tally).reduce(|| Tally::new(self.ledger), Tally::merge)
    }

    fn read_block(&self, block: &Block) -> Tally {
        let (mut tally, mut shapes) = (Tally::new(self.ledger), HashSet::new());
        let text = block.text();
        let mut cells = vec![None; self.ledger.fields.len()];
        let mut groups = self.ledger.pattern.clone().map(|pattern| (pattern.capture_locations(), pattern));
        let (mut rest, mut line, mut last_shape) = (&*text, block.first_line, None);
        while !rest.is_empty() {
            let mut end = memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |at| at + 1);
            let number = line;
            // `jq` without `-c` prints an object over several lines.
            if groups.is_none() && end <= 3 && rest[..end].trim_ascii() == "{" {
                let next_row = rest[end - 1..].find("\n{").map_or(rest.len(), |at| end + at);
                line += rest[end..next_row].lines().count();
                end = next_row;
            }
            line += 1;
            let whole;
            (whole, rest) = rest.split_at(end);
            let row = whole.trim_ascii_end().trim_start_matches('\u{feff}');
            if row.is_empty() {
                continue;
            }
            cells.fill(None);
            // The error says whether the row may only be unfinished.
            let picked: Result<(), (String, bool)> = match &mut groups {
                Some((found, pattern)) => {
                    let matched = pattern.captures_read(found, row).map(drop);
                    for (cell, group) in cells.iter_mut().zip(&self.ledger.groups).filter(|_| matched.is_some()) {
                        *cell = found.get(*group).map(|(start, end)| Cell::of_text(&row[start..end]));
                    }
                    matched.ok_or_else(|| ("it does not match `pattern`".into(), true))
                }
                None => match (Picker { keys: &self.ledger.wanted, cells: &mut cells }).pick(row) {
                    Ok(shape) => {
                        if last_shape.replace(shape) != Some(shape) && shapes.len() < 32 && shapes.insert(shape) {
                            row::names(&serde_json::from_str(row).unwrap_or_default(), "", &mut tally.names);
                        }
                        Ok(())
                    }
                    Err(_) if !row.trim_start().starts_with('{') => {
                        Err(("it is not a JSON object, and text lines need a `pattern`".into(), false))
                    }
                    Err(error) => Err((format!("it is not valid JSON at column {}", error.column()), error.is_eof())),
                },
            };
            let flaw = |cause: &str| self.flaw(Some(number), cause);
            match picked.map(|()| tally.add(self.ledger, &cells, self.now)) {
                Ok(Ok(())) => {}
                Ok(Err(cause)) => tally.untimed.add(|| flaw(cause)),
                Err((_, true)) if !whole.ends_with('\n') => tally.torn = Some(flaw("it stops in mid-row")),
                Err((cause, _)) => tally.unreadable.add(|| flaw(&cause)),
            }
        }
        tally
    }

    fn read_array(&self, stream: Stream) -> Tally {
        let room = std::cell::Cell::new(LONGEST_ROW);
        let mut items = Items { reader: self, tally: Tally::new(self.ledger), room: &room };
        let mut parser =
            serde_json::Deserializer::from_reader(io::BufReader::new(LimitedReader { stream, room: &room }));
        if let Err(error) = parser.deserialize_seq(&mut items).and_then(|()| parser.end()) {
            let cause = if error.is_io() { error.to_string() } else { "the JSON array is damaged from here on".into() };
            items.tally.unreadable.add(|| self.flaw(Some(error.line().max(1)), cause));
        }
        items.tally
    }
}

/// Reads the items of an array as lines, a block at a time.
struct Items<'a> {
    reader: &'a Reader<'a>,
    tally: Tally,
    room: &'a std::cell::Cell<usize>,
}

/// Fails once `room` is used up. Each item that is read restores that.
struct LimitedReader<'a> {
    stream: Stream,
    room: &'a std::cell::Cell<usize>,
}

impl Read for LimitedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let too_long = || io::Error::other(format!("an item is over the limit of {} MB", LONGEST_ROW >> 20));
        self.room.set(self.room.get().checked_sub(count).ok_or_else(too_long)?);
        Ok(count)
    }
}

impl<'de> Visitor<'de> for &mut Items<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut items: S) -> Result<(), S::Error> {
        let mut block = Block { first_line: 1, bytes: Vec::new() };
        for number in 2.. {
            let item = items.next_element::<Box<RawValue>>();
            self.room.set(LONGEST_ROW);
            if let Ok(Some(item)) = &item {
                block.bytes.extend(item.get().bytes().filter(|byte| *byte != b'\n').chain(*b"\n"));
                if block.bytes.len() < 256 << 10 {
                    continue;
                }
            }
            let mut tally = self.reader.read_block(&block);
            for flaw in tally.unreadable.first.iter_mut().chain(&mut tally.untimed.first) {
                flaw.cause = format!("in item {}, {}", flaw.line.take().unwrap_or(0), flaw.cause);
            }
            self.tally = std::mem::take(&mut self.tally).merge(tally);
            block = Block { first_line: number, bytes: Vec::new() };
            if item?.is_none() {
                break;
            }
        }
        Ok(())
    }
}
