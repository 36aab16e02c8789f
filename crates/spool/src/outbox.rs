//! One destination's queue and courier, as the server and the sender share them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use prost::Message;

use crate::books::{Amount, Books, Reason};
use crate::courier::{Courier, Outcome};
use crate::payload::Request;
use crate::queue::Queue;
use crate::room::Room;
use crate::{Destination, lock, log};

pub struct Lane {
    pub to: Destination,
    /// One request is taken at a time. That keeps their order, and bounds the memory that they take.
    pub turn: Arc<tokio::sync::Mutex<()>>,
    queue: Mutex<Queue>,
    courier: Mutex<Courier>,
    room: Arc<Room>,
    /// Told of a new request, and of a stop.
    news: Condvar,
    is_stopping: AtomicBool,
}

impl Lane {
    pub fn new(to: Destination, queue: Queue, courier: Courier, room: Arc<Room>) -> Self {
        room.set_size(to, queue.size());
        Self {
            to,
            turn: Arc::default(),
            queue: Mutex::new(queue),
            courier: Mutex::new(courier),
            room,
            news: Condvar::new(),
            is_stopping: AtomicBool::new(false),
        }
    }

    pub fn with_queue<T>(&self, work: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = lock(&self.queue);
        let result = work(&mut queue);
        self.room.set_size(self.to, queue.size());
        result
    }

    pub fn books(&self) -> Books {
        lock(&self.queue).books().clone()
    }

    pub fn deliver(&self, requests: &[Request]) -> Outcome {
        lock(&self.courier).deliver(requests)
    }

    /// Whether Alloy may forget the request: it is on disk, or the backend has answered for it.
    pub fn accept(&self, headers: BTreeMap<String, String>, body: Bytes) -> bool {
        let (request, journal_time) = Request::new(self.to, headers, body);
        let is_accepted = self.store(&request) || self.pass_through(request);
        self.with_queue(|queue| {
            if !is_accepted && !queue.books().is_full() {
                log(format!("{}: there is no room, so Alloy must keep its data", self.to.name()));
            }
            queue.note(|books| match is_accepted {
                true => books.journal_stored_until = journal_time.or(books.journal_stored_until),
                false => books.last_push_back = Some(Timestamp::now()),
            });
        });
        self.news.notify_all();
        is_accepted
    }

    fn store(&self, request: &Request) -> bool {
        // A file system gives out whole blocks, and the ledger may need one.
        let size = request.encoded_len() as u64 + 8192;
        self.with_queue(|queue| self.room.take(self.to, size) && queue.push(request).is_ok())
    }

    /// With no room, a backend that works still gets everything, unless older requests wait.
    fn pass_through(&self, request: Request) -> bool {
        if !self.with_queue(|queue| queue.is_empty()) {
            return false;
        }
        let amount = request.amount();
        let outcome = self.deliver(&[request]);
        self.with_queue(|queue| queue.note(|books| outcome.book(amount, books)));
        !matches!(outcome, Outcome::Failed(_))
    }

    /// Books a request that is past the spool's own limit.
    pub fn refuse_as_too_large(&self) {
        let amount = Amount { requests: 1, ..Amount::default() };
        self.with_queue(|queue| {
            queue.note(|books| books.give_up(amount, Reason::Refused, Some(413)))
        });
    }

    /// False once the spool stops.
    pub fn wait_for_requests(&self) -> bool {
        let is_idle = |queue: &mut Queue| queue.is_empty() && !self.is_stopping();
        drop(self.news.wait_while(lock(&self.queue), is_idle));
        !self.is_stopping()
    }

    /// A stop cuts it short.
    pub fn pause(&self, length: Duration) {
        drop(self.news.wait_timeout_while(lock(&self.queue), length, |_| !self.is_stopping()));
    }

    pub fn stop(&self) {
        let _queue = lock(&self.queue);
        self.is_stopping.store(true, Ordering::Relaxed);
        self.news.notify_all();
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }
}
