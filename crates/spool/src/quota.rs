//! Decides whether a queue may grow. The spool stays within its size limit, and never fills the disk.

use std::path::PathBuf;
use std::sync::Mutex;

use nix::sys::statvfs::statvfs;

use crate::{Destination, lock};

/// One part in this many is reserved for each queue, so that a flood of logs can't shut out traces.
const OWN_PART: u64 = 16;
/// A twentieth of the disk stays free, within these bounds.
const MIN_RESERVE: u64 = 64 << 20;
const MAX_RESERVE: u64 = 1 << 30;

pub struct Quota {
    directory: PathBuf,
    pub limit: u64,
    /// Each queue's bytes, in the order of `Destination::ALL`.
    sizes: Mutex<[u64; 5]>,
}

impl Quota {
    pub fn new(directory: PathBuf, limit: u64) -> Self {
        Self { directory, limit, sizes: Mutex::default() }
    }

    pub fn set_size(&self, of: Destination, size: u64) {
        lock(&self.sizes)[of as usize] = size;
    }

    pub fn size(&self) -> u64 {
        lock(&self.sizes).iter().sum()
    }

    /// Counts the bytes as the queue's, if there is room for them.
    pub fn reserve(&self, to: Destination, bytes: u64) -> bool {
        let mut sizes = lock(&self.sizes);
        let held = |of: Destination| {
            let size = sizes[of as usize];
            if of == to { size.saturating_add(bytes) } else { size.max(self.limit / OWN_PART) }
        };
        let fits = Destination::ALL.map(held).iter().sum::<u64>() <= self.limit
            && bytes <= self.spare_on_disk();
        if fits {
            sizes[to as usize] += bytes;
        }
        fits
    }

    fn spare_on_disk(&self) -> u64 {
        let Ok(disk) = statvfs(&self.directory) else { return 0 };
        let bytes = |blocks: u64| blocks.saturating_mul(disk.fragment_size());
        let reserve = (bytes(disk.blocks()) / 20).clamp(MIN_RESERVE, MAX_RESERVE);
        bytes(disk.blocks_available()).saturating_sub(reserve)
    }
}
