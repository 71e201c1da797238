//! What the fuzz targets assert of packs, lists of chunks, the stat cache and checkpoints.

#![allow(clippy::unwrap_used, reason = "a panic is how a finding is reported")]

use std::collections::{HashMap, HashSet};
use std::fs;

use bstr::ByteSlice;

use super::cache::Cache;
use super::chunk_list::{Chunk, ChunkList};
use super::{Checkpoint, DAMAGED, Id, IntegrityCheck, Live, Objects, State};
use crate::disk::{Dir, RelPath};
use crate::fuzzing::{assert_stays_inside, empty_scratch, parts, scratch};

fn empty_store() -> Objects {
    Objects::open(&Dir::open(&empty_scratch()).unwrap()).unwrap()
}

/// A whole pack, under a name that says it is damaged.
pub fn pack(input: &[u8]) {
    let store = empty_store().store;
    fs::write(scratch().join("packs/0.pack"), input).unwrap();
    let mut objects = Objects::open(&store).unwrap();
    let hash_of = |objects: &Objects, id| {
        let mut hasher = blake3::Hasher::new();
        let copied = objects.copy_to(id, &mut hasher);
        assert!(copied.is_ok() || hasher.count() == 0, "a damaged object was given out");
        copied.ok().map(|()| Id::from(hasher.finalize()))
    };
    let weights = objects.packs[0].weights().unwrap_or_default();
    assert!(weights.iter().map(|(_, weight)| weight).sum::<u64>() <= input.len() as u64);
    for (id, _) in weights {
        assert!(hash_of(&objects, id).is_none_or(|hash| hash == id));
    }

    let check = objects.check_packs();
    objects.salvage(&check, &[Checkpoint::of_tree(Id::of(b"gone"))]).unwrap();
    assert!(objects.check_packs().damaged.is_empty());
    check.intact.iter().for_each(|&id| assert_eq!(hash_of(&objects, id), Some(id)));
    assert_eq!(fs::read_dir(scratch().join(DAMAGED)).unwrap().count(), 1);
}

/// A list as it stands in a pack, and then as the chunks of a file: one for each part.
pub fn chunks(input: &[u8]) {
    for list in ChunkList::find_all(input) {
        assert!(input.contains_str(list.encode().unwrap()), "a list has two encodings");
    }

    let mut objects = empty_store();
    let chunk = |part: &[u8]| Chunk { id: objects.put(part).unwrap(), size: part.len() as u32 };
    let content = parts(input).collect::<Vec<_>>().concat();
    let list = ChunkList { file: Id::of(&content), chunks: parts(input).map(chunk).collect() };
    let mut encoded = list.encode().unwrap();
    assert!(ChunkList::decode(&encoded).as_ref() == Some(&list));
    let at = input.iter().map(|&byte| usize::from(byte)).sum::<usize>() % encoded.len();
    encoded[at] ^= 1;
    assert!(ChunkList::decode(&encoded).is_none(), "a damaged list was believed");

    let untrue =
        ChunkList { file: Id::of(&[input, b"more"].concat()), chunks: list.chunks.clone() };
    [&list, &untrue].into_iter().for_each(|list| objects.put_list(list).unwrap());
    objects.seal().unwrap();
    assert_eq!(objects.read(list.file).unwrap(), content);
    assert!(objects.read(untrue.file).is_err(), "chunks were given out as another file");
}

/// A folder's record in the stat cache.
pub fn cache(input: &[u8]) {
    let Some(folder) = Cache::decode_folder(input) else { return };
    assert!(folder.names.is_sorted_by(|a, b| a.name < b.name));
    for seen in &folder.names {
        assert!(!seen.name.is_empty() && !seen.name.contains(&b'/'));
        assert_stays_inside(&RelPath::ROOT.join(seen.name));
    }
}

/// Stands for the id of the record before, which no fuzzer could guess.
const PREVIOUS: &str = "<id>";

/// Each part is a number of repeats, in one byte, and a record. A tree that names the one before
/// it gets deeper with each repeat. The last three are an old tree, an overlay and a new tree.
pub fn checkpoint(input: &[u8]) {
    let mut objects = empty_store();
    let mut ids = vec![objects.put(&[0]).unwrap(); 3];
    for (&repeats, record) in parts(input).filter_map(<[u8]>::split_first).take(6) {
        let mut id = ids[ids.len() - 1];
        for _ in 0..=2 * usize::from(repeats) {
            id = objects.put(&record.replace(PREVIOUS, [&[32], &id.0[..]].concat())).unwrap();
        }
        ids.push(id);
    }
    objects.seal().unwrap();
    let [old, overlay, new] = *ids.last_chunk().unwrap();
    let old = Checkpoint { overlay: Some(overlay), ..Checkpoint::of_tree(old) };
    let new = Checkpoint::of_tree(new);

    let intact = objects.check_packs().intact;
    let live = objects.needed_beyond(&Live::default(), &[old, new]);
    let (is_marked, live) = (live.is_ok(), live.unwrap_or_default());
    let is_whole =
        [old, new].map(|it| IntegrityCheck::new(&objects, &intact).is_whole(it)) == [true; 2];
    assert!(!is_whole || is_marked && live.content.is_subset(&intact));

    // A project can have millions of paths, and listing them is only slow.
    let mut counted = HashMap::new();
    if [old, new].iter().any(|it| (2000..1 << 23).contains(&paths(&objects, it.tree, &mut counted)))
    {
        return;
    }
    let mut files = HashSet::new();
    let walked = objects.each_file(&[old, new], |path, id| {
        assert_stays_inside(&path);
        files.insert(id);
    });
    assert!(walked.is_err() || files == live.content, "a purge and a collection disagree");
    for old in [Some(old), None] {
        let deltas = objects.diff(old, new, &RelPath::ROOT);
        assert!(deltas.is_ok() || !is_whole);
        for delta in deltas.unwrap_or_default() {
            assert_stays_inside(&delta.path);
            assert!(delta.path.names().count() < 300, "only the stack limits the depth");
            let before = old.map_or(Ok(State::Absent), |old| objects.lookup(old, &delta.path));
            assert_eq!(delta.before, before.unwrap());
            assert_eq!(delta.after, objects.lookup(new, &delta.path).unwrap());
        }
    }
}

fn paths(objects: &Objects, tree: Id, counted: &mut HashMap<Id, u64>) -> u64 {
    if let Some(&known) = counted.get(&tree) {
        return known;
    }
    let entries = objects.tree(tree).unwrap_or_default();
    let below = entries.iter().filter_map(|entry| Some(paths(objects, entry.tree?, counted)));
    let count = below.fold(entries.len() as u64, u64::saturating_add);
    counted.insert(tree, count);
    count
}
