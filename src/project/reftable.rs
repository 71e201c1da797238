//! Git's reftables: a stack of files, each of which overrides refs and log entries of those below it.
//!
//! A table is never changed. A writer adds one, and names it last in `tables.list`. The format is in git's
//! `Documentation/technical/reftable`. Indexes only speed lookups up, so none is read or written here.

use std::collections::BTreeMap;
use std::io::{self, Write};

use bstr::{BString, ByteSlice};
use gix_index::hash::{ObjectId, oid};
use gix_zlib::stream::deflate;
use gix_zlib::{Compression, Inflate, Status};

use super::git_files::{Move, is_id};

pub const FOLDER: &str = "reftable";
pub const LIST: &str = "tables.list";
/// What the file `HEAD` says where the real one is in a table.
pub const STUB: &[u8] = b"ref: refs/heads/.invalid";

const MAGIC: &[u8] = b"REFT";
const REFS: u8 = b'r';
const LOGS: u8 = b'g';
const MAX_BLOCK: usize = 0xff_ffff;

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    /// An id in hex, or `ref: ` and the name of another ref.
    pub target: BString,
    /// What an annotated tag points to.
    pub peeled: Option<BString>,
}

/// Each ref's entries, by their place in the order of all updates.
pub type Logs = BTreeMap<BString, BTreeMap<u64, Move>>;

#[derive(Default)]
pub struct Stack {
    /// Those of the list that are there and can be read, oldest first.
    tables: Vec<(BString, Table)>,
    pub refs: BTreeMap<BString, Value>,
}

impl Stack {
    /// `read` gives a file of the folder.
    pub fn read(mut read: impl FnMut(&[u8]) -> io::Result<Vec<u8>>) -> io::Result<Self> {
        let mut stack = Self::default();
        for name in read(LIST.as_bytes())?.lines().filter(|name| name.find_byteset("/\\").is_none())
        {
            let Some(table) = Table::open(read(name)?) else { continue };
            table.each_ref(|name, value| match value {
                Some(value) => drop(stack.refs.insert(name.into(), value)),
                None => drop(stack.refs.remove(name.as_bstr())),
            });
            stack.tables.push((name.into(), table));
        }
        Ok(stack)
    }

    pub fn logs(&self) -> Logs {
        let mut logs = Logs::new();
        for (_, table) in &self.tables {
            table.each_move(|name, place, step| {
                let log = logs.entry(name.into()).or_default();
                match step {
                    Some(step) => log.insert(place, step),
                    None => log.remove(&place),
                };
            });
        }
        logs
    }

    /// A table that sets `refs` and replaces `logs`: its name, its bytes, and the list with it on top.
    pub fn table_for(
        &self,
        refs: &BTreeMap<BString, Option<Value>>,
        logs: &BTreeMap<BString, Vec<Move>>,
    ) -> io::Result<(String, Vec<u8>, Vec<u8>)> {
        let mut targets = refs.values().flatten().map(|value| &value.target);
        let is_sha256 = match self.tables.first() {
            Some((_, table)) => table.id_size == 32,
            None => targets.any(|target| is_id(target) && target.len() == 64),
        };
        let first = self
            .tables
            .iter()
            .map(|(_, table)| table.last_update)
            .max()
            .unwrap_or(0)
            .saturating_add(1);
        let (old_logs, mut log_records, mut last) = (self.logs(), BTreeMap::new(), first);
        for (name, new) in logs {
            let key = |place: u64| [&name[..], &[0], &(!place).to_be_bytes()].concat();
            let old: Vec<_> = old_logs.get(name).into_iter().flatten().collect();
            let kept = old.iter().zip(new).take_while(|((_, old), new)| old == new).count();
            log_records
                .extend(old[kept..].iter().map(|&(&place, _)| (key(place), (0, Vec::new()))));
            for (step, place) in new[kept..].iter().zip(first..=u64::MAX) {
                log_records.insert(key(place), (1, encoded_move(step)?));
                last = last.max(place);
            }
        }
        let ref_records =
            refs.iter().map(|(name, value)| Ok((name.to_vec(), encoded_value(value.as_ref())?)));
        let table = encoded_table(
            [first, last],
            is_sha256,
            &ref_records.collect::<io::Result<_>>()?,
            &log_records,
        )?;
        let name = format!(
            "0x{first:012x}-0x{last:012x}-{:08x}.ref",
            crc32fast::hash(&table[..table.len() - 4])
        );
        let names = self.tables.iter().map(|(name, _)| &name[..]).chain([name.as_bytes(), b""]);
        let list = bstr::join("\n", names);
        Ok((name, table, list))
    }
}

struct Table {
    bytes: Vec<u8>,
    header_size: usize,
    id_size: usize,
    block_size: usize,
    last_update: u64,
    logs_at: usize,
}

impl Table {
    /// `None` unless its footer is intact.
    fn open(bytes: Vec<u8>) -> Option<Self> {
        let mut header = Cursor(bytes.strip_prefix(MAGIC)?);
        let (version, block_size) = (header.number(1)?, header.number(3)? as usize);
        let last_update = header.number(8).and(header.number(8))?;
        let (header_size, id_size) = match version {
            1 => (24, 20),
            2 => (28, if header.take(4)? == b"s256" { 32 } else { 20 }),
            _ => return None,
        };
        let (footer, checksum) =
            bytes.get(bytes.len().checked_sub(header_size + 44)?..)?.split_last_chunk()?;
        let logs_at = Cursor(&footer[header_size + 24..]).number(8)?.try_into().ok()?;
        (crc32fast::hash(footer) == u32::from_be_bytes(*checksum)).then_some(Self {
            bytes,
            header_size,
            id_size,
            block_size,
            last_update,
            logs_at,
        })
    }

    /// The bytes from the block at `start` on, where its records begin in those, and its length. The first
    /// block has the file's header in it.
    fn block(&self, start: usize, kind: u8) -> Option<(&[u8], usize, usize)> {
        let (block, lead) =
            (self.bytes.get(start..)?, if start == 0 { self.header_size } else { 0 });
        let length = Cursor(block.get(lead..)?.strip_prefix(&[kind])?).number(3)? as usize;
        (length > lead + 4).then_some((block, lead + 4, length))
    }

    /// A ref with no value is deleted.
    fn each_ref(&self, mut visit: impl FnMut(&[u8], Option<Value>)) -> Option<()> {
        let mut start = 0;
        loop {
            let (block, records, length) = self.block(start, REFS)?;
            each_record(block.get(records..length)?, |name, kind, rest| {
                rest.varint()?;
                let value = match kind {
                    0 => None,
                    1 => Some(Value { target: rest.id(self.id_size)?, peeled: None }),
                    2 => Some(Value {
                        target: rest.id(self.id_size)?,
                        peeled: Some(rest.id(self.id_size)?),
                    }),
                    _ => Some(Value {
                        target: [b"ref: ", rest.string()?].concat().into(),
                        peeled: None,
                    }),
                };
                visit(name, value);
                Some(())
            })?;
            let is_padded = block.get(length) == Some(&0);
            start += if is_padded { length.max(self.block_size) } else { length };
        }
    }

    fn each_move(&self, mut visit: impl FnMut(&[u8], u64, Option<Move>)) -> Option<()> {
        let mut start = self.logs_at;
        loop {
            let (block, records, length) = self.block(start, LOGS)?;
            let mut inflated = vec![0; length - records];
            let (status, read, written) =
                Inflate::default().once(&block[records..], &mut inflated).ok()?;
            if status != Status::StreamEnd || written != inflated.len() {
                return None;
            }
            each_record(&inflated, |key, kind, rest| {
                let (name, place) = key.split_last_chunk()?;
                let step = if kind == 0 { None } else { Some(rest.step(self.id_size)?) };
                visit(name.strip_suffix(&[0])?, !u64::from_be_bytes(*place), step);
                Some(())
            })?;
            start += records + read;
        }
    }
}

/// Each key is stored as what it does not share with the one before. `visit` reads the rest of its record.
fn each_record(
    block: &[u8],
    mut visit: impl FnMut(&[u8], u8, &mut Cursor) -> Option<()>,
) -> Option<()> {
    let (block, restarts) = block.split_last_chunk()?;
    let end = block.len().checked_sub(3 * usize::from(u16::from_be_bytes(*restarts)))?;
    let (mut rest, mut key) = (Cursor(&block[..end]), Vec::new());
    while !rest.0.is_empty() {
        let (shared, own) = (rest.varint()?, rest.varint()?);
        key.truncate(shared.try_into().ok()?);
        key.extend(rest.take(own >> 3)?);
        visit(&key, own as u8 & 7, &mut rest)?;
    }
    Some(())
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    fn number(&mut self, length: u64) -> Option<u64> {
        Some(self.take(length)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn varint(&mut self) -> Option<u64> {
        let mut number = 0_u64;
        loop {
            let byte = self.number(1)?;
            number = number.checked_mul(128)? | byte & 127;
            if byte < 128 {
                return Some(number);
            }
            number = number.checked_add(1)?;
        }
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        let length = self.varint()?;
        self.take(length)
    }

    fn id(&mut self, size: usize) -> Option<BString> {
        Some(oid::try_from_bytes(self.take(size as u64)?).ok()?.to_string().into())
    }

    fn step(&mut self, id_size: usize) -> Option<Move> {
        Some(Move {
            from: self.id(id_size)?,
            to: self.id(id_size)?,
            name: self.string()?.into(),
            email: self.string()?.into(),
            time: self.varint()? as i64,
            zone: self.number(2)? as i16,
            message: self.string()?.trim_end_with(|end| end == '\n').into(),
        })
    }
}

/// By key: its kind, and what follows that.
type Records = BTreeMap<Vec<u8>, (u8, Vec<u8>)>;

fn encoded_table(
    updates: [u64; 2],
    is_sha256: bool,
    refs: &Records,
    logs: &Records,
) -> io::Result<Vec<u8>> {
    let header_size = if is_sha256 { 28 } else { 24 };
    let ref_block = encoded_block(REFS, header_size, refs)?;
    let block_size = (header_size + ref_block.len()).max(4096) as u32;
    let mut header = [MAGIC, &[1 + u8::from(is_sha256)], &block_size.to_be_bytes()[1..]].concat();
    header.extend(updates.into_iter().flat_map(u64::to_be_bytes));
    header.extend(is_sha256.then_some(b"s256").into_iter().flatten());

    let mut table = [&header[..], &ref_block].concat();
    let logs_at = if refs.is_empty() || logs.is_empty() { 0 } else { table.len() as u64 };
    let log_block = encoded_block(LOGS, if refs.is_empty() { header_size } else { 0 }, logs)?;
    if let Some((start, records)) = log_block.split_at_checked(4) {
        table.extend(start);
        let mut deflater = deflate::Write::new(table, Compression::DEFAULT);
        deflater.write_all(records)?;
        deflater.flush()?;
        table = deflater.into_inner();
    }
    let mut footer = header;
    footer.extend([0, 0, 0, logs_at, 0].into_iter().flat_map(u64::to_be_bytes));
    Ok([&table[..], &footer, &crc32fast::hash(&footer).to_be_bytes()].concat())
}

/// Empty if there are no records. Its offsets count the `lead` bytes before it.
fn encoded_block(kind: u8, lead: usize, records: &Records) -> io::Result<Vec<u8>> {
    if records.is_empty() {
        return Ok(Vec::new());
    }
    let mut body = Vec::new();
    for (key, (kind, rest)) in records {
        body.extend(
            [&[0], &varint((key.len() as u64) << 3 | u64::from(*kind))[..], key, rest].concat(),
        );
    }
    // One place to restart a search from, which is the first record.
    body.extend([0, 0, lead as u8 + 4, 0, 1]);
    let length = Some(lead + 4 + body.len()).filter(|&length| length <= MAX_BLOCK);
    let length = length
        .ok_or_else(|| io::Error::other("there are too many refs for one of git's tables"))?;
    Ok([&[kind], &(length as u32).to_be_bytes()[1..], &body].concat())
}

fn encoded_value(value: Option<&Value>) -> io::Result<(u8, Vec<u8>)> {
    let (kind, rest) = match value {
        None => (0, Vec::new()),
        Some(Value { target, .. }) if let Some(name) = target.strip_prefix(b"ref: ") => {
            (3, string(name))
        }
        Some(Value { target, peeled: None }) => (1, id(target)?),
        Some(Value { target, peeled: Some(peeled) }) => (2, [id(target)?, id(peeled)?].concat()),
    };
    // It is of the table's first update.
    Ok((kind, [&[0], &rest[..]].concat()))
}

fn encoded_move(Move { from, to, name, email, time, zone, message }: &Move) -> io::Result<Vec<u8>> {
    let (when, message) = (varint(*time as u64), string(&[message, &b"\n"[..]].concat()));
    Ok([id(from)?, id(to)?, string(name), string(email), when, zone.to_be_bytes().into(), message]
        .concat())
}

fn id(hex: &[u8]) -> io::Result<Vec<u8>> {
    let id = ObjectId::from_hex(hex)
        .map_err(|_| io::Error::other(format!("{} is no id of git's", hex.as_bstr())))?;
    Ok(id.as_bytes().to_vec())
}

fn string(bytes: &[u8]) -> Vec<u8> {
    [&varint(bytes.len() as u64), bytes].concat()
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = vec![number as u8 & 127];
    while number >= 128 {
        number = (number >> 7) - 1;
        bytes.insert(0, number as u8 | 128);
    }
    bytes
}

#[cfg(test)]
#[allow(clippy::unwrap_used, reason = "a test fails by panicking")]
mod tests {
    use super::*;

    #[test]
    fn a_log_block_that_is_not_as_long_as_it_says_is_not_read() {
        let step = Move {
            from: "0".repeat(40).into(),
            to: "1".repeat(40).into(),
            name: "name".into(),
            email: "email".into(),
            time: 1,
            zone: 0,
            message: "commit".into(),
        };
        let logs = BTreeMap::from([("HEAD".into(), vec![step])]);
        let (_, whole, _) = Stack::default().table_for(&BTreeMap::new(), &logs).unwrap();
        let length_at = 24 + 3;
        for (error, logs) in [(0, 1), (1, 0), (100, 0), (-1, 0)] {
            let mut table = whole.clone();
            table[length_at] = table[length_at].checked_add_signed(error).unwrap();
            let stack = Stack::read(|name| {
                Ok(if name == LIST.as_bytes() { b"t\n".to_vec() } else { table.clone() })
            });
            assert_eq!(stack.unwrap().logs().len(), logs, "{error}");
        }
    }
}
