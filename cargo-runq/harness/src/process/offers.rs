//! What could run next, in production's order.

use std::rc::Rc;

use runq_bridge::Flavor;
use runq_exec_core::Runq;
use runq_exec_core::seam::RunqExt;
use runq_exec_core::seam::{Key, Leaf, QueueId};
use runq_exec_core::task::Id;
use runq_exec_search::model::WINDOW;

use super::Process;
use super::thread::{Activity, KnownExecutor, Reach, Thread};

/// A step that a thread could take.
pub(super) struct Offer {
    pub thread: Rc<Thread>,
    pub key: Key,
    pub id: Id,
    /// Present if the step is a task's next poll, and not the rest of what the thread was doing.
    pub queue: Option<QueueId>,
}

#[derive(Default)]
pub(super) struct Offers {
    /// A thread with work that is none of the test's, and that the search does not see.
    pub urgent: Option<Rc<Thread>>,
    pub steps: Vec<Offer>,
    /// The first thread that spins, with nothing new to see.
    pub spinner: Option<Offer>,
}

impl Offers {
    /// Whether anything can do more than spin.
    pub fn has_work(&self) -> bool {
        self.urgent.is_some() || !self.steps.is_empty()
    }
}

impl Process {
    pub(super) fn offers(&self) -> Offers {
        let (mut offers, mut threads) = (Offers::default(), Vec::new());
        self.queue.visit_runnable(|strip| {
            threads.push(self.live.borrow()[&strip.key].clone());
            true
        });
        let mut listed: Vec<QueueId> = Vec::new();
        for thread in threads {
            let activity = thread.activity.borrow().clone();
            match activity {
                Activity::Ended => {}
                Activity::Serving(executor, _) if executor.is_roused.get() => {
                    offers.urgent.get_or_insert(thread);
                }
                Activity::Serving(executor, reach) => {
                    if !listed.contains(&executor.root) {
                        listed.push(executor.root);
                        self.offer_tasks(&mut offers, thread, &executor, reach);
                    }
                }
                _ => self.offer_thread(&mut offers, thread),
            }
        }
        offers
    }

    fn offer_thread(&self, offers: &mut Offers, thread: Rc<Thread>) {
        let offer = Offer {
            key: thread.slot.key,
            id: thread.slot.id,
            queue: None,
            thread,
        };
        if offer.thread.spun_at.get() == Some(self.progress.get()) {
            offers.spinner.get_or_insert(offer);
        } else if offer.thread.acting_task().is_none() {
            offers.urgent.get_or_insert(offer.thread);
        } else {
            offers.steps.push(offer);
        }
    }

    fn offer_tasks(
        &self,
        offers: &mut Offers,
        thread: Rc<Thread>,
        executor: &Rc<KnownExecutor>,
        reach: Reach,
    ) {
        // Of several workers, the running one takes no switch.
        let me = Some(self.me()).filter(|me| me.serves(executor).is_some());
        let thread = me.unwrap_or(thread);
        let offer = |queue, key, id| Offer {
            thread: thread.clone(),
            key,
            id,
            queue: Some(queue),
        };
        let queue = match reach {
            Reach::Strip(queue, key) => {
                return offers.steps.push(offer(queue, key, Leaf::at(key).id));
            }
            Reach::Queue(queue) => Runq::from_id(queue),
            Reach::Any => (executor.main_queue.borrow().clone())
                .filter(Runq::has_work)
                .unwrap_or_else(|| Runq::from_id(executor.root)),
        };
        let (before, keeps_order) = (
            offers.steps.len(),
            executor.flavor.get() == Some(Flavor::CurrentThread),
        );
        let mut seen = 0;
        queue.visit_runnable(|strip| {
            if strip.may_run {
                offers.steps.push(offer(queue.id(), strip.key, strip.id));
            }
            seen += 1;
            !keeps_order && seen < WINDOW
        });
        // It has killed tasks to drop, or a burst to come back from.
        let is_awake = reach != Reach::Any && !executor.is_multi_thread();
        if offers.steps.len() == before && (is_awake || queue.has_work()) {
            offers.urgent.get_or_insert(thread);
        }
    }
}
