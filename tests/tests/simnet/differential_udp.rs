//! Random programs on a pair of datagram sockets. With no faults, every schedule must do what
//! loopback does.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::ErrorKind;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use runq_exec::net::UdpSocket;
use runq_exec_tests::check_property;

use crate::support::*;

#[derive(Clone, Copy, Debug)]
enum Target {
    Peer,
    ClosedPort,
}

#[derive(Clone, Copy, Debug)]
enum Call {
    Connect(Target),
    SendTo(Target),
    Send,
    TryRecv,
    TakeError,
}

use {Call::*, Target::*};

const CALLS: &[Call] = &[
    Connect(Peer),
    Connect(ClosedPort),
    SendTo(Peer),
    SendTo(ClosedPort),
    Send,
    Send,
    TryRecv,
    TakeError,
];

/// Makes the calls in order, and then receives what is left. A datagram's length is its call's place.
async fn run(program: &[(usize, Call)]) -> Vec<Result<usize, ErrorKind>> {
    // A socket that is connected elsewhere keeps the port ours, and closed to the pair.
    let (closed, _its_peer) = udp_pair().await;
    let bind = async || UdpSocket::bind(ANY_PORT).await.unwrap();
    let sockets = [bind().await, bind().await];
    let ending = [[(0, TryRecv), (1, TryRecv)]; 3].concat();
    let (mut outcome, mut buf) = (Vec::new(), [0; 32]);
    for (place, &(side, call)) in program.iter().chain(&ending).enumerate() {
        let socket = &sockets[side];
        let addr = |target| match target {
            Peer => sockets[1 - side].local_addr().unwrap(),
            ClosedPort => closed.local_addr().unwrap(),
        };
        let result = match call {
            Connect(target) => socket.connect(addr(target)).await.map(|()| 0),
            SendTo(target) => socket.send_to(&buf[..place], addr(target)).await,
            Send => socket.send(&buf[..place]).await,
            TryRecv => socket.try_recv(&mut buf),
            TakeError => socket.take_error().unwrap().map_or(Ok(0), Err),
        };
        outcome.push(result.map_err(|error| error.kind()));
    }
    outcome
}

#[test]
fn the_search_does_what_loopback_does_and_no_more() {
    let programs = vec((0..2_usize, select(CALLS)), 1..9);
    check_property(300, programs, |program| {
        let searched = RefCell::new(HashSet::new());
        always(|| async {
            let outcome = run(&program).await;
            searched.borrow_mut().insert(outcome);
        });
        let searched = Vec::from_iter(searched.into_inner());
        // A busy kernel may put off a delivery, so an outcome that differs must come again.
        let real = || vec![runq_exec::block_on(run(&program))];
        let differing = (0..3).map(|_| Some(real()).filter(|it| *it != searched));
        let differing: Option<Vec<_>> = differing.collect();
        prop_assert!(differing.is_none(), "{differing:?} is not {searched:?}");
        Ok(())
    });
}
