//! Delivers one queue's requests, in order, until the spool stops.

use std::io;

use crate::books::Reason;
use crate::courier::{Failure, Outcome};
use crate::lane::Lane;
use crate::log;
use crate::queue::Batch;
use crate::stall::{Next, Pace, Stall};

const MOST_JOINED: usize = 1024;

pub struct Sender<'a> {
    lane: &'a Lane,
    pace: Pace,
    /// How many requests may go as one. It halves to find the one that the backend objects to.
    most: usize,
    stall: Option<Stall>,
}

impl<'a> Sender<'a> {
    pub fn new(lane: &'a Lane, pace: Pace) -> Self {
        // A request that was on its way at a kill goes again. Alone, its refusal touches no other.
        Self { lane, pace, most: 1, stall: None }
    }

    pub fn run(mut self) {
        while self.lane.wait_for_requests() {
            if let Err(error) = self.send_front() {
                log(format!("{}: can't read the queue: {error}", self.lane.to.name()));
                self.lane.pause(self.pace.longest_wait);
            }
        }
    }

    fn send_front(&mut self) -> io::Result<()> {
        let Some(batch) = self.lane.with_queue(|queue| queue.front(self.most))? else {
            return Ok(());
        };
        let count = batch.requests.len();
        match self.lane.deliver(&batch.requests) {
            Outcome::Refused { .. } if count > 1 => self.most = count / 2,
            Outcome::Failed(failure) => {
                self.most = 1;
                self.handle(&batch, failure)?;
            }
            outcome => {
                if matches!(outcome, Outcome::Taken { .. }) {
                    self.most = (self.most * 2).min(MOST_JOINED);
                }
                self.stall = None;
                self.finish(&batch, &outcome);
            }
        }
        Ok(())
    }

    fn finish(&self, batch: &Batch, outcome: &Outcome) {
        self.lane.with_queue(|queue| {
            queue.remove_batch(batch, |books| outcome.book(batch.amount(), books));
        });
    }

    fn handle(&mut self, batch: &Batch, failure: Failure) -> io::Result<()> {
        let mut stall = self.stall.take().unwrap_or_else(|| Stall::new(self.pace));
        let next = if batch.requests.len() == 1 { stall.next(&failure) } else { Next::Wait };
        let (status, mut retry_after) = (failure.status, failure.retry_after);
        let outcome = Outcome::Failed(failure);
        self.lane.with_queue(|queue| queue.note(|books| outcome.book(batch.amount(), books)));
        match next {
            Next::Wait => {}
            Next::Overtake(reach) => {
                self.lane
                    .pause(retry_after.take().map(|it| stall.wait(Some(it))).unwrap_or_default());
                retry_after = self.overtake(reach, &mut stall)?;
            }
            Next::GiveUp => {
                log(format!("{}: gave up a request that always fails", self.lane.to.name()));
                self.lane.with_queue(|queue| {
                    queue.remove_batch(batch, |books| {
                        books.give_up(batch.amount(), Reason::AlwaysFailed, status);
                    });
                });
            }
        }
        self.lane.pause(stall.wait(retry_after));
        self.stall = Some(stall);
        Ok(())
    }

    /// Tries the requests 1, 2, 4 and so on places behind the oldest, until one gets an answer.
    /// Gives the pause that the backend asks for, if it does.
    fn overtake(&self, reach: usize, stall: &mut Stall) -> io::Result<Option<std::time::Duration>> {
        let (mut places, mut retry_after) = (1, None);
        while places <= reach && retry_after.is_none() && !self.lane.is_stopping() {
            let Some(other) = self.lane.with_queue(|queue| queue.behind(places))? else { break };
            match self.lane.deliver(&other.requests) {
                Outcome::Failed(failure) => retry_after = failure.retry_after,
                outcome => {
                    // A backend that can store nothing may still find fault with a request.
                    if matches!(outcome, Outcome::Taken { .. }) {
                        stall.another_passed();
                    }
                    self.finish(&other, &outcome);
                    return Ok(None);
                }
            }
            places *= 2;
        }
        if places > 1 {
            stall.others_failed();
        }
        Ok(retry_after)
    }
}
