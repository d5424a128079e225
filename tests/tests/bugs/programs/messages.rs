//! Bugs in the use of channels.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc::unbounded;
use runq_exec::select;
use runq_exec::time::{sleep, timeout};
use tokio::sync::mpsc;

use super::Version::{self, Buggy, Fixed};
use super::{Spawner, work};

/// A heartbeat wins a `select!` against a read that has a frame's header and not yet its body.
/// The fix keeps the header outside the future.
pub async fn torn_frame<S: Spawner>(version: Version) {
    const FRAMES: [(u8, u8); 2] = [(1, 10), (2, 20)];
    let (wire, mut bytes) = unbounded();
    let (heart, mut beats) = unbounded();
    let writer = S::spawn(async move {
        for (header, body) in FRAMES {
            work(1).await;
            wire.unbounded_send(header).unwrap();
            work(1).await;
            wire.unbounded_send(body).unwrap();
        }
    });
    let heartbeat = S::spawn(async move {
        work(10).await;
        let _reader_may_be_done = heart.unbounded_send(());
    });
    let reader = S::spawn(async move {
        let (mut frames, mut header) = (Vec::new(), None);
        loop {
            if version == Buggy {
                // As if it were a local of the read, and had been dropped with it.
                header = None;
            }
            let read_frame = async {
                if header.is_none() {
                    header = bytes.next().await;
                }
                let body = bytes.next().await;
                header.take().zip(body)
            };
            select! {
                biased;
                frame = read_frame => match frame {
                    Some(frame) => frames.push(frame),
                    None => break,
                },
                Some(()) = beats.next() => {}
            }
        }
        assert_eq!(frames, FRAMES, "a frame was torn");
    });
    writer.await;
    heartbeat.await;
    reader.await;
}

/// A manager closes its channel once no worker is busy, but a worker reports after saying that it
/// is not. With the fix it reports first.
pub async fn early_close<S: Spawner>(version: Version) {
    let (reports, mut inbox) = mpsc::channel(8);
    let busy = Rc::new(Cell::new(3));
    let workers = [1, 3, 6].map(|job| {
        let (reports, busy) = (reports.clone(), busy.clone());
        S::spawn(async move {
            work(job).await;
            reports.send("progress").await.unwrap();
            work(1).await;
            if version == Buggy {
                busy.set(busy.get() - 1);
            }
            work(1).await;
            let sent = reports.send("done").await;
            assert!(sent.is_ok(), "the last report was refused");
            if version == Fixed {
                busy.set(busy.get() - 1);
            }
        })
    });
    let manager = S::spawn(async move {
        while busy.get() > 0 {
            inbox.recv().await;
        }
        inbox.close();
    });
    for worker in workers {
        worker.await;
    }
    manager.await;
}

/// The reply to a request that timed out is taken for the next one's. The fix checks whose it is.
pub async fn late_reply<S: Spawner>(version: Version) {
    let (requests, mut inbox) = mpsc::unbounded_channel();
    let (outbox, mut replies) = mpsc::unbounded_channel();
    let server = S::spawn(async move {
        while let Some(request) = inbox.recv().await {
            work(2).await;
            let _client_may_be_done = outbox.send(request);
        }
    });
    let client = S::spawn(async move {
        for request in 0..3 {
            requests.send(request).unwrap();
            let reply = async {
                loop {
                    let reply = replies.recv().await.unwrap();
                    if version == Buggy || reply == request {
                        break reply;
                    }
                }
            };
            if let Ok(reply) = timeout(Duration::from_secs(1), reply).await {
                assert_eq!(reply, request, "the reply is another request's");
            }
            sleep(Duration::from_millis(10)).await;
        }
    });
    client.await;
    server.await;
}

/// Two actors each tell the other of every job, and wait for room in its mailbox. The fix goes on
/// reading its own while it waits.
pub async fn full_mailboxes<S: Spawner>(version: Version) {
    const JOBS: u32 = 2;
    enum Mail {
        Job,
        News,
    }
    let actor = |mut mailbox: mpsc::Receiver<Mail>, peer: mpsc::Sender<Mail>| {
        S::spawn(async move {
            let (mut unread, mut untold) = (2 * JOBS, 0);
            while unread + untold > 0 {
                let may_read = unread > 0 && (untold == 0 || version == Fixed);
                select! {
                    biased;
                    room = peer.reserve(), if untold > 0 => {
                        room.unwrap().send(Mail::News);
                        untold -= 1;
                    }
                    mail = mailbox.recv(), if may_read => {
                        unread -= 1;
                        if let Some(Mail::Job) = mail {
                            work(1).await;
                            untold += 1;
                        }
                    }
                }
            }
        })
    };
    let client = |actor: mpsc::Sender<Mail>, delay| {
        S::spawn(async move {
            work(delay).await;
            for _ in 0..JOBS {
                actor.send(Mail::Job).await.unwrap();
                work(3).await;
            }
        })
    };
    let ((left, left_mailbox), (right, right_mailbox)) = (mpsc::channel(1), mpsc::channel(1));
    let actors = [
        actor(left_mailbox, right.clone()),
        actor(right_mailbox, left.clone()),
    ];
    for client in [client(left, 0), client(right, 9)] {
        client.await;
    }
    for actor in actors {
        actor.await;
    }
}

/// A request is recorded after it is sent, and its reply, four hops away, gets there first. The
/// fix records it before.
pub async fn early_reply<S: Spawner>(version: Version) {
    let pending = Rc::new(RefCell::new(BTreeSet::new()));
    let (requests, mut replies) = unbounded();
    let hops = [(); 4].map(|()| {
        let (onward, next) = unbounded();
        let mut inbox = std::mem::replace(&mut replies, next);
        S::spawn(async move {
            while let Some(id) = inbox.next().await {
                work(1).await;
                onward.unbounded_send(id).unwrap();
            }
        })
    });
    let expected = pending.clone();
    let dispatcher = S::spawn(async move {
        while let Some(id) = replies.next().await {
            assert!(expected.borrow_mut().remove(&id), "a reply to no request");
        }
    });
    let client = S::spawn(async move {
        if version == Fixed {
            pending.borrow_mut().insert(7);
        }
        requests.unbounded_send(7).unwrap();
        work(1).await;
        if version == Buggy {
            pending.borrow_mut().insert(7);
        }
    });
    client.await;
    for hop in hops {
        hop.await;
    }
    dispatcher.await;
}
