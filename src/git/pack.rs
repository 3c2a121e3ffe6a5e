//! Writes objects straight into one uncompressed pack.
//!
//! libgit2 can only write an object per file, or a pack that it compresses, searches for deltas and
//! then reads again. Either costs seconds on a large project, for a repository that lives for one run.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use digest_io::IoWrapper;
use flate2::{Crc, CrcWriter};
use sha1::{Digest, Sha1};

use crate::util::files;

pub(super) type Id = [u8; 20];

/// The pack's files, less their extension, from the git folder.
pub(super) const PACK: &str = "objects/pack/pack-baseline";

#[derive(Clone, Copy)]
pub(super) enum ObjectKind {
    Commit = 1,
    Tree = 2,
    Blob = 3,
}

/// An object, encoded as a pack holds it.
pub(super) struct Object {
    pub id: Id,
    packed: Vec<u8>,
}

impl Object {
    pub(super) fn new(kind: ObjectKind, content: &[u8]) -> io::Result<Self> {
        let mut packed = Vec::with_capacity(content.len() + 32);
        encode(kind, content.len() as u64, content, &mut packed)?;
        Ok(Self { id: hasher(kind, content.len() as u64).chain_update(content).finalize().into(), packed })
    }
}

/// The id of the `size` bytes of a file that is too large to hold.
pub(super) fn id_of_file(path: &Path, size: u64) -> io::Result<Id> {
    let mut hasher = IoWrapper(hasher(ObjectKind::Blob, size));
    io::copy(&mut BufReader::with_capacity(1 << 16, files::open(path)?.take(size)), &mut hasher)?;
    Ok(hasher.0.finalize().into())
}

fn hasher(kind: ObjectKind, size: u64) -> Sha1 {
    let word = ["commit", "tree", "blob"][kind as usize - 1];
    Sha1::new().chain_update(format!("{word} {size}\0"))
}

fn encode(kind: ObjectKind, size: u64, mut content: impl Read, packed: &mut impl Write) -> io::Result<()> {
    let (mut byte, mut rest) = ((kind as u8) << 4 | size as u8 & 0x0f, size >> 4);
    while rest > 0 {
        packed.write_all(&[byte | 0x80])?;
        (byte, rest) = (rest as u8 & 0x7f, rest >> 7);
    }
    // Stored blocks, by hand: setting up a compressor costs more than reading a small file.
    packed.write_all(&[byte, 0x78, 0x01])?;
    let (mut checksum, mut block, mut left) = (adler2::Adler32::new(), Vec::new(), size);
    while left > 0 {
        let length = u16::try_from(left).unwrap_or(u16::MAX);
        block.resize(length.into(), 0);
        content.read_exact(&mut block)?;
        checksum.write_slice(&block);
        packed.write_all(&[&[0][..], &length.to_le_bytes(), &(!length).to_le_bytes()].concat())?;
        packed.write_all(&block)?;
        left -= u64::from(length);
    }
    packed.write_all(&[1, 0, 0, 0xff, 0xff])?;
    packed.write_all(&checksum.checksum().to_be_bytes())
}

pub(super) struct Pack {
    path: PathBuf,
    file: BufWriter<fs::File>,
    length: u64,
    /// Each object's checksum and offset.
    objects: BTreeMap<Id, (u32, u64)>,
}

impl Pack {
    pub(super) fn create(git: &Path) -> io::Result<Self> {
        let path = git.join(PACK).with_extension("pack");
        let mut file = BufWriter::with_capacity(1 << 16, fs::File::create_new(&path)?);
        file.write_all(b"PACK\0\0\0\x02\0\0\0\0")?;
        Ok(Self { path, file, length: 12, objects: BTreeMap::new() })
    }

    pub(super) fn add(&mut self, object: &Object) -> io::Result<Id> {
        if !self.objects.contains_key(&object.id) {
            let mut crc = Crc::new();
            crc.update(&object.packed);
            self.objects.insert(object.id, (crc.sum(), self.length));
            self.file.write_all(&object.packed)?;
            self.length += object.packed.len() as u64;
        }
        Ok(object.id)
    }

    /// Adds the file of [`id_of_file`], a piece at a time.
    pub(super) fn add_file(&mut self, id: Id, path: &Path, size: u64) -> io::Result<Id> {
        if !self.objects.contains_key(&id) {
            let mut counted = CrcWriter::new(&mut self.file);
            encode(ObjectKind::Blob, size, files::open(path)?, &mut counted)?;
            self.objects.insert(id, (counted.crc().sum(), self.length));
            self.length = self.file.stream_position()?;
        }
        Ok(id)
    }

    /// Fills in the count, appends the checksum and writes the version 2 index.
    pub(super) fn finish(self) -> io::Result<()> {
        let mut file = self.file.into_inner()?;
        file.seek(io::SeekFrom::Start(8))?;
        file.write_all(&(self.objects.len() as u32).to_be_bytes())?;
        file.rewind()?;
        let mut hasher = IoWrapper(Sha1::new());
        io::copy(&mut BufReader::with_capacity(1 << 16, &file), &mut hasher)?;
        let checksum = hasher.0.finalize();
        file.write_all(&checksum)?;

        let ids: Vec<_> = self.objects.keys().collect();
        let mut index = b"\xfftOc\0\0\0\x02".to_vec();
        index.extend((0..=u8::MAX).flat_map(|byte| (ids.partition_point(|id| id[0] <= byte) as u32).to_be_bytes()));
        index.extend(ids.into_iter().flatten());
        index.extend(self.objects.values().flat_map(|(crc, _)| crc.to_be_bytes()));
        let mut far = Vec::new();
        for (_, offset) in self.objects.values() {
            let near = i32::try_from(*offset).map(i32::cast_unsigned).unwrap_or_else(|_| {
                far.push(offset.to_be_bytes());
                1 << 31 | (far.len() as u32 - 1)
            });
            index.extend(near.to_be_bytes());
        }
        index.extend(far.concat().into_iter().chain(checksum));
        index.extend(Sha1::digest(&index));
        fs::write(self.path.with_extension("idx"), index)
    }
}
