//! TCP echo round trips. The server varies; the client is always the same thread of blocking calls.
//! The figure is the CPU time of the server's thread, for each message.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use mio::{Events, Interest, Poll, Token};
use rustix::time::{ClockId, clock_gettime};

use super::cores::on_two_cores;
use super::tasks::join_all;
use crate::harness::{Entry, FLOOR};
use crate::networked::{BUFFER, Networked, connection};

const MESSAGE: usize = 64;

/// Each of `connections` has one message in flight at most.
#[derive(Clone, Copy)]
pub struct Echo {
    pub connections: usize,
}

impl Echo {
    /// Serves each connection with a task.
    pub fn on<R: Networked>(self) -> Entry {
        self.entry(R::NAME, |streams| {
            R::block_on(|runtime| async move {
                let spawn = |stream| runtime.spawn(R::echo(stream));
                join_all(streams.into_iter().map(spawn).collect()).await;
            })
        })
    }

    /// Serves them with no executor at all.
    pub fn on_bare_mio(self) -> Entry {
        self.entry(FLOOR, |streams| {
            serve_with_mio(streams).expect("the mio loop failed")
        })
    }

    fn entry(self, name: &'static str, serve: fn(Vec<TcpStream>)) -> Entry {
        Entry::new(name, move |ops| {
            let (clients, servers) = (0..self.connections).map(|_| connection()).unzip();
            let sweeps = ops.div_ceil(self.connections as u64);
            let server = || {
                let before = cpu_nanos();
                serve(servers);
                (cpu_nanos() - before) / (sweeps * self.connections as u64) as f64
            };
            on_two_cores(server, || drive(clients, sweeps))
        })
    }
}

/// Writes to every connection, then reads and checks every reply, and repeats.
fn drive(streams: Vec<TcpStream>, sweeps: u64) {
    let sweep = |number: u64| {
        let message = |index: usize| [(number as u8).wrapping_add(index as u8); MESSAGE];
        for (index, mut stream) in streams.iter().enumerate() {
            stream.write_all(&message(index)).expect("cannot write");
        }
        for (index, mut stream) in streams.iter().enumerate() {
            let mut reply = [0; MESSAGE];
            stream.read_exact(&mut reply).expect("cannot read");
            assert_eq!(reply, message(index));
        }
    };
    (0..sweeps).for_each(sweep);
}

fn cpu_nanos() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// One read and one write for each event. That is enough only because the client waits for each
/// reply: a read takes all there is, and a write never finds the socket full.
fn serve_with_mio(streams: Vec<TcpStream>) -> std::io::Result<()> {
    let mut poll = Poll::new()?;
    let streams = streams.into_iter().map(mio::net::TcpStream::from_std);
    let mut streams: Vec<_> = streams.collect();
    for (index, stream) in streams.iter_mut().enumerate() {
        poll.registry()
            .register(stream, Token(index), Interest::READABLE)?;
    }
    let (mut events, mut buffer) = (Events::with_capacity(1024), [0; BUFFER]);
    let mut open = streams.len();
    while open > 0 {
        match poll.poll(&mut events, None) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            polled => polled?,
        }
        for event in &events {
            let stream = &mut streams[event.token().0];
            match stream.read(&mut buffer) {
                Ok(0) => {
                    poll.registry().deregister(stream)?;
                    open -= 1;
                }
                Ok(length) => stream.write_all(&buffer[..length])?,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(())
}
