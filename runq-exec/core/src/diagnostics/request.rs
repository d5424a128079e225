//! Asking for a dump from another thread.

use std::sync::{Arc, OnceLock};

use super::Dump;
use crate::tag::Tags;
use crate::unwind::{catch, discard};

/// The executor's end of a request. Dropping it, answered or not, wakes the asker.
pub(crate) struct DumpRequest {
    answer: Arc<OnceLock<Dump>>,
    ended: Tags<()>,
}

/// A request, and the future that gives its answer.
#[track_caller]
pub(crate) fn request_dump() -> (DumpRequest, impl Future<Output = Option<Dump>> + Send) {
    let (answer, ended) = (Arc::new(OnceLock::new()), Tags::new());
    let wait = ended.wait(());
    let request = DumpRequest {
        answer: answer.clone(),
        ended,
    };
    (request, async move {
        wait.await;
        answer.get().cloned()
    })
}

impl DumpRequest {
    /// Takes no dump if the asker has gone.
    pub(crate) fn answer(self, take: impl FnOnce() -> Dump) {
        if Arc::strong_count(&self.answer) > 1 {
            self.answer.get_or_init(take);
        }
    }
}

impl Drop for DumpRequest {
    fn drop(&mut self) {
        // The waker is the asker's, and its panic is no concern of this executor.
        discard(catch(|| {
            self.ended.signal(&());
        }));
    }
}
