//! One destination's queue and uploader, which the server and the sender share.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use prost::Message;

use crate::payload::Request;
use crate::queue::Queue;
use crate::quota::Quota;
use crate::stats::{Amount, Reason, Stats};
use crate::uploader::{Outcome, Uploader};
use crate::{Destination, lock, log};

pub struct Outbox {
    pub to: Destination,
    /// The server holds this while it receives a request. That keeps the order and bounds the memory.
    pub intake: Arc<tokio::sync::Mutex<()>>,
    queue: Mutex<Queue>,
    uploader: Mutex<Uploader>,
    quota: Arc<Quota>,
    /// Wakes the sender when a request arrives or the spool stops.
    wakeup: Condvar,
    is_stopping: AtomicBool,
}

impl Outbox {
    pub fn new(to: Destination, queue: Queue, uploader: Uploader, quota: Arc<Quota>) -> Self {
        quota.set_size(to, queue.size());
        Self {
            to,
            intake: Arc::default(),
            queue: Mutex::new(queue),
            uploader: Mutex::new(uploader),
            quota,
            wakeup: Condvar::new(),
            is_stopping: AtomicBool::new(false),
        }
    }

    pub fn with_queue<T>(&self, work: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = lock(&self.queue);
        let result = work(&mut queue);
        self.quota.set_size(self.to, queue.size());
        result
    }

    pub fn stats(&self) -> Stats {
        lock(&self.queue).stats().clone()
    }

    pub fn deliver(&self, requests: &[Request]) -> Outcome {
        lock(&self.uploader).deliver(requests)
    }

    /// Whether Alloy may forget the request: it is on disk, or the backend has answered for it.
    pub fn accept(&self, headers: BTreeMap<String, String>, body: Bytes) -> bool {
        let (request, journal_time) = Request::new(self.to, headers, body);
        let is_accepted = self.store(&request) || self.pass_through(request);
        self.with_queue(|queue| {
            if !is_accepted && !queue.stats().is_full() {
                log(format!("{}: there is no room, so Alloy must keep its data", self.to.name()));
            }
            queue.update_stats(|stats| {
                if is_accepted {
                    stats.journal_stored_until = journal_time.or(stats.journal_stored_until);
                } else {
                    stats.last_push_back = Some(Timestamp::now());
                }
            });
        });
        self.wakeup.notify_all();
        is_accepted
    }

    fn store(&self, request: &Request) -> bool {
        // A file system gives out whole blocks, and the ledger may need one.
        let size = request.encoded_len() as u64 + 8192;
        self.with_queue(|queue| self.quota.reserve(self.to, size) && queue.push(request).is_ok())
    }

    /// Sends a request that can't be stored straight to the backend, unless older ones are waiting.
    fn pass_through(&self, request: Request) -> bool {
        if !self.with_queue(|queue| queue.is_empty()) {
            return false;
        }
        let amount = request.amount();
        let outcome = self.deliver(&[request]);
        self.with_queue(|queue| queue.update_stats(|stats| outcome.record(amount, stats)));
        !matches!(outcome, Outcome::Failed(_))
    }

    /// Counts a request that is larger than the spool's own limit as lost.
    pub fn refuse_as_too_large(&self) {
        let amount = Amount { requests: 1, ..Amount::default() };
        self.with_queue(|queue| {
            queue.update_stats(|stats| stats.give_up(amount, Reason::Refused, Some(413)))
        });
    }

    /// Blocks until a request is waiting. Returns false if the spool is stopping.
    pub fn wait_for_requests(&self) -> bool {
        let is_idle = |queue: &mut Queue| queue.is_empty() && !self.is_stopping();
        drop(self.wakeup.wait_while(lock(&self.queue), is_idle));
        !self.is_stopping()
    }

    /// Sleeps for `length`, or until the spool stops.
    pub fn pause(&self, length: Duration) {
        drop(self.wakeup.wait_timeout_while(lock(&self.queue), length, |_| !self.is_stopping()));
    }

    pub fn stop(&self) {
        let _queue = lock(&self.queue);
        self.is_stopping.store(true, Ordering::Relaxed);
        self.wakeup.notify_all();
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }
}
