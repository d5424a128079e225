//! Two tenants share a server. One floods it with jobs, and the other waits for each small reply.
//!
//! The server runs twice: with all tasks in one queue, and with a group for each tenant. The only
//! difference is where a connection's task is spawned, since its jobs stay in its group.
//!
//! A client sends its tenant's name, and then requests of the form `JOBS STEPS`, one a line.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::io::BufReader;
use futures_util::{AsyncBufReadExt, AsyncWriteExt};
use runq_exec::net::{TcpListener, TcpStream};
use runq_exec::{Group, Turn, block_on, spawn, spawn_blocking, yield_now};
use runq_exec_examples::accept_all;

const STEP: Duration = Duration::from_micros(5);
const TURN: Turn = Turn::Time(Duration::from_micros(100));
const FLOOD_JOBS: u32 = 2_000;
const REQUESTS: usize = 40;

#[derive(Default)]
struct Server {
    uses_groups: bool,
    tenants: RefCell<HashMap<String, Group>>,
    steps_done: Cell<u64>,
}

impl Server {
    /// Equal turns give each tenant the same time, however many tasks it has.
    fn group_of(&self, tenant: &str) -> Group {
        if !self.uses_groups {
            return Group::current();
        }
        let new_group = || Group::builder().name(tenant).turn(TURN).build();
        let mut tenants = self.tenants.borrow_mut();
        let group = tenants.entry(tenant.to_owned()).or_insert_with(new_group);
        group.clone()
    }

    async fn admit(self: Rc<Self>, stream: TcpStream) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let mut tenant = String::new();
        stream.read_line(&mut tenant).await?;
        let group = self.group_of(tenant.trim());
        group
            .spawn(self.answer(stream))
            .await
            .map_err(io::Error::other)?
    }

    async fn answer(self: Rc<Self>, mut stream: BufReader<TcpStream>) -> io::Result<()> {
        let mut request = String::new();
        while stream.read_line(&mut request).await? > 0 {
            let numbers: Vec<_> = request.split_whitespace().map(str::parse).collect();
            let [Ok(jobs @ ..=FLOOD_JOBS), Ok(steps)] = numbers[..] else {
                let cause = format!("expected `JOBS STEPS`, with at most {FLOOD_JOBS} jobs");
                return Err(io::Error::other(cause));
            };
            let jobs: Vec<_> = (0..jobs).map(|_| spawn(self.clone().job(steps))).collect();
            for job in jobs {
                job.await.map_err(io::Error::other)?;
            }
            stream.write_all(b"done\n").await?;
            request.clear();
        }
        Ok(())
    }

    async fn job(self: Rc<Self>, steps: u32) {
        for _ in 0..steps {
            let start = Instant::now();
            while start.elapsed() < STEP {}
            self.steps_done.set(self.steps_done.get() + 1);
            yield_now().await;
        }
    }
}

/// Starts a flood that outlasts the run, and returns the interactive tenant's latencies, sorted.
fn clients(address: SocketAddr) -> io::Result<Vec<Duration>> {
    let mut flood = std::net::TcpStream::connect(address)?;
    flood.write_all(format!("flood\n{FLOOD_JOBS} {}\n", u32::MAX).as_bytes())?;

    let mut interactive = io::BufReader::new(std::net::TcpStream::connect(address)?);
    interactive.get_ref().set_nodelay(true)?;
    interactive.get_mut().write_all(b"interactive\n")?;
    let mut request = || {
        std::thread::sleep(Duration::from_millis(5));
        let start = Instant::now();
        interactive.get_mut().write_all(b"1 1\n")?;
        match interactive.read_line(&mut String::new())? {
            0 => Err(io::Error::other("the server closed the connection")),
            _ => Ok(start.elapsed()),
        }
    };
    // The first reply includes the set-up of both connections.
    request()?;
    let mut latencies = (0..REQUESTS)
        .map(|_| request())
        .collect::<io::Result<Vec<_>>>()?;
    latencies.sort_unstable();
    Ok(latencies)
}

/// Serves both tenants and prints a row. The flood ends when the executor is dropped.
async fn trial(label: &str, uses_groups: bool) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let server = Rc::new(Server {
        uses_groups,
        ..Server::default()
    });
    let accepting = server.clone();
    spawn(accept_all(listener, move |stream, peer| {
        let connection = accepting.clone().admit(stream);
        spawn(async move {
            if let Err(error) = connection.await {
                eprintln!("{peer}: {error}");
            }
        });
    }));

    let start = Instant::now();
    let latencies = spawn_blocking(move || clients(address))
        .await
        .map_err(io::Error::other)??;
    let rate = server.steps_done.get() as f64 / start.elapsed().as_secs_f64();
    let [median, worst] = [REQUESTS / 2, REQUESTS - 1].map(|n| latencies[n].as_secs_f64() * 1e3);
    println!("{label:15} median {median:7.2} ms, worst {worst:7.2} ms; {rate:6.0} steps/s in all");
    Ok(())
}

fn main() -> io::Result<()> {
    println!(
        "Latency of {REQUESTS} interactive requests, beside a tenant with {FLOOD_JOBS} busy jobs"
    );
    block_on(trial("without groups:", false))?;
    block_on(trial("with groups:", true))
}
