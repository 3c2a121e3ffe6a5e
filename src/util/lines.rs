//! Streams a file of any size as blocks of whole lines.

use std::io::{self, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::util::files;

const BLOCK: usize = 256 << 10;

pub(crate) type Stream = BufReader<Box<dyn Read + Send>>;

/// The file as UTF-8. It may be gzipped, and may be UTF-16 with a byte order mark.
pub(crate) fn open(path: &Path) -> io::Result<Stream> {
    let file = files::open(path)?;
    Ok(if files::has_extension(path, "gz") { decoded(flate2::read::MultiGzDecoder::new(file)) } else { decoded(file) })
}

pub(crate) fn decoded(bytes: impl Read + Send + 'static) -> Stream {
    BufReader::new(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
}

pub(crate) struct Block {
    /// The number of its first line, from 1.
    pub first_line: usize,
    pub bytes: Vec<u8>,
}

/// It ends after its first error.
pub(crate) struct Blocks {
    stream: Option<Stream>,
    /// The most bytes in a line.
    limit: usize,
    rest: Vec<u8>,
    line: usize,
}

impl Blocks {
    pub(crate) fn new(stream: Stream, limit: usize) -> Self {
        Self { stream: Some(stream), limit, rest: Vec::new(), line: 1 }
    }

    fn read(&mut self, mut stream: Stream) -> io::Result<Vec<u8>> {
        let mut bytes = std::mem::take(&mut self.rest);
        loop {
            let searched = bytes.len();
            bytes.reserve(BLOCK);
            if (&mut stream).take(BLOCK as u64).read_to_end(&mut bytes)? < BLOCK {
                return Ok(bytes);
            }
            let ends = || memchr::memrchr_iter(b'\n', &bytes[searched..]).map(|at| searched + at + 1);
            // A JSON object that is printed over several lines stays in one block.
            let between_objects = ends().find(|at| bytes.get(*at) == Some(&b'{'));
            if let Some(cut) = between_objects.or_else(|| ends().next()) {
                self.rest = bytes.split_off(cut);
                self.stream = Some(stream);
                return Ok(bytes);
            }
            if bytes.len() > self.limit {
                let cause = format!("line {} is over the limit of {} MB", self.line, self.limit >> 20);
                return Err(io::Error::other(cause));
            }
        }
    }
}

impl Iterator for Blocks {
    type Item = io::Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        let stream = self.stream.take()?;
        Some(self.read(stream).map(|bytes| {
            let first_line = self.line;
            self.line += memchr::memchr_iter(b'\n', &bytes).count();
            Block { first_line, bytes }
        }))
    }
}

impl Block {
    /// Bytes that are not UTF-8 are replaced.
    pub(crate) fn text(&self) -> std::borrow::Cow<'_, str> {
        encoding_rs::UTF_8.decode_without_bom_handling(&self.bytes).0
    }
}
