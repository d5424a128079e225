//! Random programs on a pair of streams. The search must find whatever they do on loopback, and
//! no schedule may break a rule that Linux always keeps.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{self, ErrorKind};

use futures::{AsyncReadExt, AsyncWriteExt};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use runq_exec::net::TcpStream;
use runq_exec_tests::{check_property, in_child_process};

use crate::support::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Call {
    Write,
    Read,
    TryRead,
    Peek,
    NoDelay,
    Shutdown,
    Close,
    Abort,
    TakeError,
}

use Call::*;

/// Writes are the likeliest, as little happens without them.
const CALLS: &[Call] = &[
    Write, Write, Write, Write, Read, TryRead, Peek, NoDelay, Shutdown, Close, Abort, TakeError,
];

/// What each call gave.
type Outcome = Vec<(usize, Call, Result<usize, ErrorKind>)>;

#[derive(Default)]
struct End {
    stream: Option<TcpStream>,
    /// Each byte is the count of those before it.
    written: u8,
    read: u8,
    has_ended: bool,
    has_failed: bool,
}

impl End {
    /// `None` if the call cannot be made, or would wait for ever.
    async fn call(&mut self, call: Call, peer: &Self) -> Option<io::Result<usize>> {
        let stream = self.stream.as_mut()?;
        let mut byte = [0];
        let result = match call {
            Read | Peek if self.read == peer.written && !peer.has_ended => return None,
            Read => stream.read(&mut byte).await,
            Peek => stream.peek(&mut byte).await,
            TryRead => stream.try_read(&mut byte),
            Write => stream.try_write(&[self.written]),
            NoDelay => stream.set_nodelay(true).map(|()| 0),
            Shutdown => stream.close().await.map(|()| 0),
            Close => Ok(0),
            Abort => stream.set_zero_linger().map(|()| 0),
            TakeError => stream.take_error().unwrap().map_or(Ok(0), Err),
        };
        match (call, result.as_ref().map_err(io::Error::kind)) {
            (Write, Ok(&count)) => {
                assert!(count == 1 && !self.has_ended && !self.has_failed);
                self.written += 1;
            }
            (Read | TryRead | Peek, Ok(0)) => {
                assert!(peer.has_ended, "an end that nobody sent");
                assert!(
                    self.read == peer.written || self.has_failed,
                    "a silent loss"
                );
            }
            (Read | TryRead | Peek, Ok(_)) => {
                assert!(byte == [self.read] && self.read < peer.written);
                self.read += u8::from(call != Peek);
            }
            (TryRead, Err(ErrorKind::WouldBlock)) => {}
            (Write, Err(ErrorKind::BrokenPipe)) if self.has_ended => {}
            (Read | TryRead | Peek, Err(_)) if self.read == 0 && peer.written > 0 => {
                panic!("the first write leaves at once, so no reset loses it")
            }
            (_, Err(kind)) => {
                assert!(matches!(
                    kind,
                    ErrorKind::ConnectionReset | ErrorKind::BrokenPipe
                ));
                assert!(peer.stream.is_none(), "an error from a peer that is open");
                self.has_failed = true;
            }
            (_, Ok(_)) => {}
        }
        self.has_ended |= matches!(call, Shutdown | Close | Abort);
        self.stream.take_if(|_| matches!(call, Close | Abort));
        Some(result)
    }
}

/// Makes the calls in order. Then side 0 closes, and side 1 reads what is left.
async fn run(program: &[(usize, Call)]) -> Outcome {
    let mut ends = <[_; 2]>::from(pair().await).map(|stream| End {
        stream: Some(stream),
        ..End::default()
    });
    let writes = program.iter().filter(|&&it| it == (0, Write)).count();
    let ending = [(0, Close)]
        .into_iter()
        .chain(vec![(1, TryRead); writes])
        .chain([(1, Read)]);
    let mut outcome = Vec::new();
    for (side, call) in program.iter().copied().chain(ending) {
        let [own, peer] = ends.get_disjoint_mut([side, 1 - side]).unwrap();
        if let Some(result) = own.call(call, peer).await {
            outcome.push((side, call, result.map_err(|error| error.kind())));
        }
    }
    outcome
}

#[test]
fn the_search_finds_what_loopback_does() {
    // Another test's child process would keep a closed socket open between its fork and its exec.
    in_child_process(|| {
        let programs = vec((0..2_usize, select(CALLS)), 1..10);
        check_property(300, programs, |program| {
            let searched = RefCell::new(HashSet::new());
            always(|| async {
                let outcome = run(&program).await;
                searched.borrow_mut().insert(outcome);
            });
            let searched = searched.into_inner();
            // A busy kernel may put off a delivery, which only a search with jitter would do. So an
            // outcome that is missing must come again.
            let real = || runq_exec::block_on(run(&program));
            let missing = (0..3).map(|_| Some(real()).filter(|it| !searched.contains(it)));
            let missing: Option<Vec<_>> = missing.collect();
            prop_assert!(missing.is_none(), "{missing:?} is not among {searched:#?}");
            Ok(())
        });
    });
}
