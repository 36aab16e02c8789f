//! Whether a queue may grow: within the spool's size, and short of the disk's last space.

use std::path::PathBuf;
use std::sync::Mutex;

use nix::sys::statvfs::statvfs;

use crate::{Destination, lock};

/// Each queue keeps this part of the size free for itself, so that a flood of logs can't shut out traces.
const OWN_PART: u64 = 16;
/// A twentieth of the disk stays free, within these bounds.
const LEAST_RESERVE: u64 = 64 << 20;
const MOST_RESERVE: u64 = 1 << 30;

pub struct Room {
    directory: PathBuf,
    pub limit: u64,
    /// Each queue's bytes, in the order of `Destination::ALL`.
    sizes: Mutex<[u64; 5]>,
}

impl Room {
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
    pub fn take(&self, to: Destination, bytes: u64) -> bool {
        let mut sizes = lock(&self.sizes);
        let held = |of: Destination| match of == to {
            true => sizes[of as usize].saturating_add(bytes),
            false => sizes[of as usize].max(self.limit / OWN_PART),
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
        let reserve = (bytes(disk.blocks()) / 20).clamp(LEAST_RESERVE, MOST_RESERVE);
        bytes(disk.blocks_available()).saturating_sub(reserve)
    }
}
