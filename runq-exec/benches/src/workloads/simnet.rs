//! A TCP ping-pong between two simulated hosts. Each function gives round trips a real second.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use runq_exec::sim::{self, Faults, Sim};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

const MESSAGE: usize = 64;
const WARM_UP: u64 = 100;

async fn echo(mut stream: impl AsyncRead + AsyncWrite + Unpin) {
    let mut message = [0; MESSAGE];
    while stream.read_exact(&mut message).await.is_ok() {
        stream.write_all(&message).await.unwrap();
    }
}

async fn ping(mut stream: impl AsyncRead + AsyncWrite + Unpin, trips: u64) -> f64 {
    let (mut began, mut reply) = (Instant::now(), [0; MESSAGE]);
    for trip in 0..WARM_UP + trips {
        if trip == WARM_UP {
            began = Instant::now();
        }
        let message = [trip as u8; MESSAGE];
        stream.write_all(&message).await.unwrap();
        stream.read_exact(&mut reply).await.unwrap();
        assert_eq!(reply, message);
    }
    trips as f64 / began.elapsed().as_secs_f64()
}

pub fn on_runq_exec(latency: Duration, trips: u64) -> f64 {
    use runq_exec::net::{TcpListener, TcpStream};

    let rate = Cell::new(0.0);
    let test = || async {
        sim::set_faults(Faults::new().latency(latency..=latency));
        sim::host("server", || async {
            let listener = TcpListener::bind("0.0.0.0:80").await.unwrap();
            echo(listener.accept().await.unwrap().0).await;
        });
        let client = sim::host("client", || async {}).spawn(async move {
            ping(TcpStream::connect("server:80").await.unwrap(), trips).await
        });
        rate.set(client.await.unwrap());
    };
    let one_run = Sim::new().schedules(1).max_steps(u32::MAX as usize);
    one_run.check(test).unwrap();
    rate.get()
}

pub fn on_turmoil(latency: Duration, trips: u64) -> f64 {
    use turmoil::net::{TcpListener, TcpStream};

    // Its tick is 1 ms, so with these latencies every tick delivers a message.
    let mut sim = turmoil::Builder::new()
        .min_message_latency(latency)
        .max_message_latency(latency)
        .simulation_duration(Duration::MAX)
        .build();
    sim.host("server", || async {
        let listener = TcpListener::bind("0.0.0.0:80").await?;
        echo(listener.accept().await?.0).await;
        Ok(())
    });
    let rate = Rc::new(Cell::new(0.0));
    let result = rate.clone();
    sim.client("client", async move {
        result.set(ping(TcpStream::connect("server:80").await?, trips).await);
        Ok(())
    });
    sim.run().unwrap();
    rate.get()
}
