//! One destination's requests on disk, oldest first, with its statistics.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use alloy_host_host::files::{self, if_present};
use jiff::Timestamp;

use crate::ledger::{self, Found, Ledger};
use crate::log;
use crate::payload::{MAX_JOINED, Request};
use crate::segment::{self, Position, Record};
use crate::stats::{Amount, Reason, Stats};

const SET_ASIDE: &str = ".damaged";
/// Older damaged files are deleted, as they count against the quota.
const MAX_SET_ASIDE: usize = 3;

pub struct Queue {
    directory: PathBuf,
    ledger: Ledger,
    /// The bytes in its files.
    size: u64,
    /// The last save failed. This keeps a full disk from being logged more than once.
    fails_to_save: bool,
}

/// Requests that go out as one.
pub struct Batch {
    pub requests: Vec<Request>,
    start: Position,
    end: Position,
}

impl Queue {
    /// It reads only what was stored after the ledger was last written, so a backlog costs no time.
    pub fn open(directory: PathBuf) -> io::Result<Self> {
        // If the disk is full now, `push` creates the directory later.
        let _ = fs::create_dir(&directory);
        let found = Ledger::read(&directory)?;
        let mut queue =
            Self { directory, ledger: Ledger::default(), size: 0, fails_to_save: false };
        let segments = queue.segments();
        if let Found::Ledger(ledger) = found {
            queue.ledger = *ledger;
        } else {
            if matches!(found, Found::Damaged) {
                queue.set_aside(&queue.directory.join(ledger::NAME));
                let _ = fs::remove_file(queue.directory.join(ledger::NAME));
            }
            let start = Position { segment: segments.first().copied().unwrap_or(0), offset: 0 };
            (queue.ledger.head, queue.ledger.tail) = (start, start);
        }
        let last = segments.last().copied().unwrap_or(0).max(queue.ledger.tail.segment);
        queue.count_from_tail(&segments)?;
        // A kill may have left half a record, so this process writes to a segment of its own.
        queue.ledger.tail = Position { segment: last, offset: 0 }.next_segment();
        queue.save_durably();
        let head = queue.ledger.head.segment;
        segments.iter().filter(|it| **it < head).for_each(|it| queue.remove(*it));
        queue.size = queue.measure();
        Ok(queue)
    }

    fn segments(&self) -> Vec<u64> {
        let names = files::names(&self.directory.to_string_lossy());
        let mut numbers: Vec<_> =
            names.iter().filter_map(|it| it.strip_suffix(segment::SUFFIX)?.parse().ok()).collect();
        numbers.sort_unstable();
        numbers
    }

    fn measure(&self) -> u64 {
        let entries = fs::read_dir(&self.directory).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).sum()
    }

    /// Counts the requests stored since the ledger was written, and cuts off a half-written last one.
    fn count_from_tail(&mut self, segments: &[u64]) -> io::Result<()> {
        let tail = self.ledger.tail;
        for &number in segments.iter().filter(|number| **number >= tail.segment) {
            let mut at = tail.max(Position { segment: number, offset: 0 });
            while at.segment == number {
                let (record, next) = segment::read(&self.directory, at)?;
                match record {
                    Record::Waiting(request) => self.ledger.stats.waiting += request.amount(),
                    Record::Damaged
                        if next.segment > number && Some(&number) == segments.last() =>
                    {
                        let path = segment::path(&self.directory, number);
                        File::options().write(true).open(path)?.set_len(at.offset)?;
                    }
                    Record::Done | Record::Damaged | Record::End => {}
                }
                at = next;
            }
        }
        Ok(())
    }

    pub fn stats(&self) -> &Stats {
        &self.ledger.stats
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn is_empty(&self) -> bool {
        self.ledger.head >= self.ledger.tail && self.stats().waiting.requests == 0
    }

    /// Updates and saves the statistics, as after an attempt or a request that was passed through.
    pub fn update_stats(&mut self, change: impl FnOnce(&mut Stats)) {
        change(&mut self.ledger.stats);
        self.save();
    }

    /// The request is on disk when this returns. After an error, nothing of it is left.
    pub fn push(&mut self, request: &Request) -> io::Result<()> {
        let mut at = self.ledger.tail;
        if at.offset >= segment::FULL {
            at = at.next_segment();
        }
        if at.offset == 0 {
            fs::create_dir_all(&self.directory)?;
        }
        let path = segment::path(&self.directory, at.segment);
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        let record = segment::encode(request);
        let written = file.write_all_at(&record, at.offset).and_then(|()| file.sync_data());
        let written = written.and_then(|()| match at.offset {
            0 => File::open(&self.directory)?.sync_all(),
            _ => Ok(()),
        });
        if written.is_err() {
            let _ = file.set_len(at.offset);
            return written;
        }
        self.size += record.len() as u64;
        self.ledger.tail = at.after(record.len());
        let stats = &mut self.ledger.stats;
        stats.waiting += request.amount();
        stats.waiting_since = stats.waiting_since.or(Some(Timestamp::now()));
        Ok(())
    }

    /// The oldest request, and up to `most` in all of those behind it that can be joined to it.
    pub fn front(&mut self, max_joined: usize) -> io::Result<Option<Batch>> {
        let Some(mut batch) = self.first()? else { return Ok(None) };
        let mut length = batch.requests[0].plain_length.unwrap_or(MAX_JOINED);
        while batch.requests.len() < max_joined
            && length < MAX_JOINED
            && batch.end < self.ledger.tail
        {
            match segment::read(&self.directory, batch.end)? {
                (Record::Waiting(request), next) => {
                    length = length.saturating_add(request.plain_length.unwrap_or(MAX_JOINED));
                    if length >= MAX_JOINED || request.headers != batch.requests[0].headers {
                        break;
                    }
                    batch.requests.push(request);
                    batch.end = next;
                }
                (Record::Done | Record::End, next) => batch.end = next,
                (Record::Damaged, _) => break,
            }
        }
        Ok(Some(batch))
    }

    /// Moves the head up to the first request that waits.
    fn first(&mut self) -> io::Result<Option<Batch>> {
        while self.ledger.head < self.ledger.tail {
            let start = self.ledger.head;
            let (record, end) = segment::read(&self.directory, start)?;
            match record {
                Record::Waiting(request) => {
                    let since = Timestamp::from_second(request.stored_at).ok();
                    self.ledger.stats.waiting_since = since;
                    return Ok(Some(Batch { requests: vec![request], start, end }));
                }
                Record::Damaged => self.set_aside(&segment::path(&self.directory, start.segment)),
                Record::Done | Record::End => {}
            }
            self.move_head(end);
        }
        // What the statistics still count was in the bytes that could not be read.
        if !self.is_empty() {
            let stats = &mut self.ledger.stats;
            let missing = std::mem::take(&mut stats.waiting);
            stats.give_up(missing, Reason::Damaged, None);
            stats.waiting_since = None;
            self.save_durably();
        }
        Ok(None)
    }

    /// The request that waits so many places behind the oldest.
    pub fn behind(&self, places: usize) -> io::Result<Option<Batch>> {
        let (mut start, mut place) = (self.ledger.head, 0);
        while start < self.ledger.tail {
            let (record, end) = segment::read(&self.directory, start)?;
            if let Record::Waiting(request) = record {
                if place == places {
                    return Ok(Some(Batch { requests: vec![request], start, end }));
                }
                place += 1;
            }
            start = end;
        }
        Ok(None)
    }

    /// Takes a batch out of the queue. `record` counts what became of it.
    pub fn remove_batch(&mut self, batch: &Batch, record: impl FnOnce(&mut Stats)) {
        let stats = &mut self.ledger.stats;
        stats.waiting -= batch.amount();
        if stats.waiting.requests == 0 {
            stats.waiting_since = None;
        }
        record(stats);
        if batch.start == self.ledger.head {
            return self.move_head(batch.end);
        }
        self.save_durably();
        if let Err(error) = segment::mark_done(&self.directory, batch.start) {
            log(format!("a request in {} may be sent twice: {error}", self.directory.display()));
        }
    }

    fn move_head(&mut self, mut to: Position) {
        // A full, delivered segment is deleted at once, as the next one may need its space.
        if to == self.ledger.tail && to.offset >= segment::FULL {
            to = to.next_segment();
        }
        let left = self.ledger.head.segment..to.segment;
        self.ledger.head = to;
        self.ledger.tail = self.ledger.tail.max(to);
        self.save_durably();
        left.for_each(|number| self.remove(number));
    }

    fn remove(&mut self, number: u64) {
        let path = segment::path(&self.directory, number);
        let length = fs::metadata(&path).map_or(0, |file| file.len());
        match if_present(fs::remove_file(&path)) {
            Ok(_) => self.size = self.size.saturating_sub(length),
            Err(error) => log(format!("can't remove {}: {error}", path.display())),
        }
    }

    /// Keeps the file under a second name, for whoever wants to look into it. It is counted once.
    fn set_aside(&mut self, path: &Path) {
        let name = path.file_name().unwrap_or_default().display();
        let directory = self.directory.to_string_lossy();
        let mut earlier = files::names(&directory);
        earlier.retain(|name| name.ends_with(SET_ASIDE));
        let own = format!("{name}{SET_ASIDE}");
        if earlier.contains(&own) && !path.ends_with(ledger::NAME) {
            return;
        }
        for old in earlier.iter().rev().skip(MAX_SET_ASIDE - 1).chain([&own]) {
            let _ = fs::remove_file(self.directory.join(old));
        }
        let kept = fs::hard_link(path, self.directory.join(&own));
        let copy = kept.map_or_else(
            |error| format!("can't be kept: {error}"),
            |()| format!("is kept as {own}"),
        );
        log(format!("{} is damaged, and {copy}", path.display()));
        self.ledger.stats.damaged_files += 1;
        self.size = self.measure();
    }

    /// Saves without syncing. That survives a kill. After a power cut, the next start counts the segments.
    fn save(&mut self) -> Option<File> {
        let saved = self.ledger.write(&self.directory);
        if let Err(error) = &saved
            && !self.fails_to_save
        {
            log(format!("can't write the ledger in {}: {error}", self.directory.display()));
        }
        self.fails_to_save = saved.is_err();
        saved.ok()
    }

    /// If this fails, a later start sends some requests again, and loses none.
    fn save_durably(&mut self) {
        let _ = self.save().map(|file| file.sync_data());
    }
}

impl Batch {
    pub fn amount(&self) -> Amount {
        let mut sum = Amount::default();
        self.requests.iter().for_each(|request| sum += request.amount());
        sum
    }
}
