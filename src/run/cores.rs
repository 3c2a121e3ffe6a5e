//! A timeout that our own parallelism caused is not the instrument's fault.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{PoisonError, RwLock};

/// Every run shares them, but for one that timed out in company.
#[derive(Default)]
pub(super) struct Cores {
    turn: RwLock<()>,
    begun: AtomicUsize,
    ended: AtomicUsize,
}

impl Cores {
    /// Does `work` beside the other jobs. If there were any and it `deserves` that, it gets a second try alone.
    pub(super) fn share<T, E>(&self, work: impl Fn() -> Result<T, E>, deserves: impl Fn(&T) -> bool) -> Result<T, E> {
        let in_company = self.turn.read().unwrap_or_else(PoisonError::into_inner);
        let ended_before = self.ended.load(SeqCst);
        self.begun.fetch_add(1, SeqCst);
        let done = work();
        let was_alone = self.begun.load(SeqCst) == ended_before + 1;
        self.ended.fetch_add(1, SeqCst);
        drop(in_company);
        let done = done?;
        if was_alone || !deserves(&done) {
            return Ok(done);
        }
        let _alone = self.turn.write().unwrap_or_else(PoisonError::into_inner);
        work()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;

    use super::Cores;

    #[test]
    fn work_that_failed_in_company_is_done_again_alone() {
        let (cores, running, runs, all_begun) =
            (Cores::default(), AtomicUsize::new(0), AtomicUsize::new(0), Barrier::new(4));
        let company = || {
            running.fetch_add(1, SeqCst);
            let meet = |is_first_try: bool| {
                if is_first_try {
                    _ = all_begun.wait()
                } else {
                    std::thread::sleep(std::time::Duration::from_millis(5))
                }
            };
            let is_first_try = runs.fetch_add(1, SeqCst) < 4;
            meet(is_first_try);
            let seen = running.load(SeqCst);
            meet(is_first_try);
            running.fetch_sub(1, SeqCst);
            Ok::<_, ()>(seen)
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                drop(scope.spawn(|| assert_eq!(cores.share(company, |seen| *seen > 1), Ok(1))));
            }
        });
        assert_eq!(runs.load(SeqCst), 8);
    }
}
