//! Lists the keys of a bbolt database. Alloy's user controls the file, so nothing in it is trusted.

use std::fs::File;
use std::os::unix::fs::FileExt;

use alloy_host_host::files::PinnedPath;

const MAGIC: u32 = 0xED0C_DAED;
/// The size of a page's header, of each of its elements, and of a bucket's header.
const UNIT: u64 = 16;
const BRANCH: u16 = 1;
const LEAF: u16 = 2;
const IS_BUCKET: u32 = 1;
/// Those of a queue are numbers and a few short names.
const LONGEST_KEY: usize = 64;
/// It ends a file whose pages lead in a circle.
const MOST_ELEMENTS: usize = 20_000_000;

struct Database(File);

impl Database {
    fn bytes<const N: usize>(&self, offset: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.0.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    }

    fn u16(&self, offset: u64) -> Option<u16> {
        self.bytes(offset).map(u16::from_le_bytes)
    }

    fn u32(&self, offset: u64) -> Option<u32> {
        self.bytes(offset).map(u32::from_le_bytes)
    }

    fn u64(&self, offset: u64) -> Option<u64> {
        self.bytes(offset).map(u64::from_le_bytes)
    }

    /// The later of its two meta pages gives the last transaction's number, and its root page.
    fn last_transaction(&self, page_size: u64) -> Option<(u64, u64)> {
        let of_page = |page: u64| {
            let meta = page * page_size + UNIT;
            (self.u32(meta)? == MAGIC).then_some((self.u64(meta + 48)?, self.u64(meta + 16)?))
        };
        of_page(0).max(of_page(1))
    }
}

/// Of all its buckets. `None` if it is no such database.
pub fn keys(path: &str) -> Option<Vec<String>> {
    let database = Database(PinnedPath::open(path).ok()?.open_file().ok()?);
    let (length, page_size) = (database.0.metadata().ok()?.len(), database.u32(UNIT + 8)?.into());
    let start_of = |page: u64| page.checked_mul(page_size).filter(|start| *start < length);
    let (_, root) = database.last_transaction(page_size)?;
    let (mut keys, mut pages, mut budget) = (Vec::new(), vec![start_of(root)?], MOST_ELEMENTS);
    while let Some(page) = pages.pop() {
        let (kind, count) = (database.u16(page + 8)?, database.u16(page + 10)?);
        budget = budget.checked_sub(usize::from(count) + 1)?;
        if kind != BRANCH && kind != LEAF {
            return None;
        }
        for element in (1..=u64::from(count)).map(|number| page + number * UNIT) {
            if kind == BRANCH {
                pages.push(start_of(database.u64(element + 8)?)?);
                continue;
            }
            let key = element + u64::from(database.u32(element + 4)?);
            let key_length = database.u32(element + 8)?;
            if database.u32(element)? & IS_BUCKET != 0 {
                // A small bucket has its one page right behind its header.
                let header = key + u64::from(key_length);
                pages.push(match database.u64(header)? {
                    0 => header + UNIT,
                    root => start_of(root)?,
                });
            } else {
                let mut name = vec![0; LONGEST_KEY.min(key_length as usize)];
                database.0.read_exact_at(&mut name, key).ok()?;
                keys.push(String::from_utf8_lossy(&name).into_owned());
            }
        }
    }
    Some(keys)
}
