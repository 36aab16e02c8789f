//! Tells from Alloy's goroutines whether any data is still on its way.
//!
//! A pipeline may drop everything, so no last entry can announce the end. But Go stops the world to
//! list its goroutines, and data moves only while one of them can run.

/// The states in which a goroutine waits for something to be given to it.
const WAITING: [&str; 11] = [
    "chan receive",
    "chan send",
    "select",
    "IO wait",
    "sleep",
    "sync.Cond.Wait",
    "sync.WaitGroup.Wait",
    "semacquire",
    "finalizer wait",
    "cleanup wait",
    "coroutine",
];

/// A goroutine that waits in these holds data: it waits for a reply, or for `stage.limit`'s clock.
const HOLDING: [&str; 4] = [
    "net.(*Resolver).",
    "net/http.(*Client).do(",
    "rate.(*Limiter).wait(",
    "rate.(*Limiter).WaitN(",
];

/// These run, or sit in a system call, and never hold data.
const BYSTANDERS: [&str; 3] = [
    "runtime/pprof.writeGoroutine",
    "os/signal.signal_recv(",
    "net/http.(*connReader).startBackgroundRead",
];

pub fn is_idle(dump: &str) -> bool {
    let mentions = |stack: &str, frames: &[&str]| frames.iter().any(|frame| stack.contains(frame));
    dump.starts_with("goroutine ")
        && dump.trim_end().split("\n\n").all(|stack| {
            let state = stack.split_once('[').map_or("", |(_, state)| state);
            let waits = WAITING.iter().any(|waiting| state.starts_with(waiting));
            if waits { !mentions(stack, &HOLDING) } else { mentions(stack, &BYSTANDERS) }
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_goroutine_that_can_run_or_holds_data_is_enough() {
        let idle = "goroutine 9 [running]:\nruntime/pprof.writeGoroutineStacks()\n\n\
                    goroutine 1 [select, 2 minutes]:\nmain.run()\n";
        assert!(is_idle(idle));
        for busy in [
            "[runnable]:\nstages.RunWith()",
            "[syscall]:\nos.(*File).Write()",
            "[select]:\nnet/http.(*Client).do(0x1)",
        ] {
            assert!(!is_idle(&format!("{idle}\ngoroutine 2 {busy}\n")), "{busy}");
        }
        assert!(!is_idle(""));
    }
}
