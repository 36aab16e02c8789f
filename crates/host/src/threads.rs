//! Work that mostly waits, done several at a time.

/// This is enough to wait for silent servers together, and few enough for a config with thousands.
const AT_ONCE: usize = 16;

/// The results, in order. Where no thread can be had, the work is done in this one.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut results = Vec::with_capacity(items.len());
    for batch in items.chunks(AT_ONCE) {
        std::thread::scope(|scope| {
            let work = &work;
            let start = |item| std::thread::Builder::new().spawn_scoped(scope, move || work(item));
            let threads: Vec<_> = batch.iter().map(start).collect();
            for (item, thread) in batch.iter().zip(threads) {
                let done = thread.ok().and_then(|thread| thread.join().ok());
                results.push(done.unwrap_or_else(|| work(item)));
            }
        });
    }
    results
}
