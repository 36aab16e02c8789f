//! Delivers one queue's requests, in order, until the spool stops.

use std::io;

use crate::log;
use crate::outbox::Outbox;
use crate::queue::Batch;
use crate::retry::{Backoff, Next, Retries};
use crate::stats::Reason;
use crate::uploader::{Failure, Outcome};

const MAX_JOINED_REQUESTS: usize = 1024;

pub struct Sender<'a> {
    outbox: &'a Outbox,
    backoff: Backoff,
    /// How many requests may be joined. It is halved to find the one that the backend refuses.
    max_joined: usize,
    retries: Option<Retries>,
}

impl<'a> Sender<'a> {
    pub fn new(outbox: &'a Outbox, backoff: Backoff) -> Self {
        // A request that was in flight at a kill is sent again. It goes alone, so that the backend
        // can refuse the duplicate without refusing any other.
        Self { outbox, backoff, max_joined: 1, retries: None }
    }

    pub fn run(mut self) {
        while self.outbox.wait_for_requests() {
            if let Err(error) = self.send_front() {
                log(format!("{}: can't read the queue: {error}", self.outbox.to.name()));
                self.outbox.pause(self.backoff.longest_wait);
            }
        }
    }

    fn send_front(&mut self) -> io::Result<()> {
        let Some(batch) = self.outbox.with_queue(|queue| queue.front(self.max_joined))? else {
            return Ok(());
        };
        let count = batch.requests.len();
        match self.outbox.deliver(&batch.requests) {
            Outcome::Refused { .. } if count > 1 => self.max_joined = count / 2,
            Outcome::Failed(failure) => {
                self.max_joined = 1;
                self.handle(&batch, failure)?;
            }
            outcome => {
                if matches!(outcome, Outcome::Accepted { .. }) {
                    self.max_joined = (self.max_joined * 2).min(MAX_JOINED_REQUESTS);
                }
                self.retries = None;
                self.finish(&batch, &outcome);
            }
        }
        Ok(())
    }

    fn finish(&self, batch: &Batch, outcome: &Outcome) {
        self.outbox.with_queue(|queue| {
            queue.remove_batch(batch, |stats| outcome.record(batch.amount(), stats));
        });
    }

    fn handle(&mut self, batch: &Batch, failure: Failure) -> io::Result<()> {
        let mut retries = self.retries.take().unwrap_or_else(|| Retries::new(self.backoff));
        let next = if batch.requests.len() == 1 { retries.next(&failure) } else { Next::Wait };
        let (status, mut retry_after) = (failure.status, failure.retry_after);
        let outcome = Outcome::Failed(failure);
        self.outbox
            .with_queue(|queue| queue.update_stats(|stats| outcome.record(batch.amount(), stats)));
        match next {
            Next::Wait => {}
            Next::Overtake(reach) => {
                self.outbox
                    .pause(retry_after.take().map(|it| retries.wait(Some(it))).unwrap_or_default());
                retry_after = self.overtake(reach, &mut retries)?;
            }
            Next::GiveUp => {
                log(format!("{}: gave up a request that always fails", self.outbox.to.name()));
                self.outbox.with_queue(|queue| {
                    queue.remove_batch(batch, |stats| {
                        stats.give_up(batch.amount(), Reason::AlwaysFailed, status);
                    });
                });
            }
        }
        self.outbox.pause(retries.wait(retry_after));
        self.retries = Some(retries);
        Ok(())
    }

    /// Tries the requests 1, 2, 4 and so on places behind the oldest, until one gets an answer.
    /// Returns the pause that the backend asks for, if it does.
    fn overtake(
        &self,
        reach: usize,
        retries: &mut Retries,
    ) -> io::Result<Option<std::time::Duration>> {
        let (mut places, mut retry_after) = (1, None);
        while places <= reach && retry_after.is_none() && !self.outbox.is_stopping() {
            let Some(other) = self.outbox.with_queue(|queue| queue.behind(places))? else { break };
            match self.outbox.deliver(&other.requests) {
                Outcome::Failed(failure) => retry_after = failure.retry_after,
                outcome => {
                    // A backend that can store nothing may still find fault with a request.
                    if matches!(outcome, Outcome::Accepted { .. }) {
                        retries.another_passed();
                    }
                    self.finish(&other, &outcome);
                    return Ok(None);
                }
            }
            places *= 2;
        }
        if places > 1 {
            retries.others_failed();
        }
        Ok(retry_after)
    }
}
