use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use ractor::{Actor, ActorProcessingErr, ActorRef};

struct Journal {
    is_flushed: Arc<AtomicBool>,
}

impl Actor for Journal {
    type Msg = ();
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<()>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn post_stop(&self, _: ActorRef<()>, _: &mut ()) -> Result<(), ActorProcessingErr> {
        self.is_flushed.store(true, SeqCst);
        Ok(())
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn stop_and_wait_waits_for_post_stop() {
    let is_flushed = Arc::new(AtomicBool::new(false));
    let journal = Journal {
        is_flushed: is_flushed.clone(),
    };
    let (actor, _) = Actor::spawn(None, journal, ()).await.unwrap();
    actor.stop_and_wait(None, None).await.unwrap();
    assert!(is_flushed.load(SeqCst));
}
