//! A Redis client of blocking calls, which is the same for every server.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

/// Sets a key on every connection, then gets it on every connection, and checks each reply.
/// Gives the requests a second, and the number of requests with the warm-up.
pub fn load(server: SocketAddr, connections: usize, seconds: u64) -> (f64, u64) {
    let connect = |_| {
        let stream = TcpStream::connect(server)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(10)))?;
        std::io::Result::Ok(stream)
    };
    let streams: Result<Vec<_>, _> = (0..connections).map(connect).collect();
    let streams = streams.expect("cannot connect");
    let exchanges = [
        ("*3\r\n$3\r\nSET\r\n$3\r\nkey\r\n$5\r\nvalue\r\n", "+OK\r\n"),
        ("*2\r\n$3\r\nGET\r\n$3\r\nkey\r\n", "$5\r\nvalue\r\n"),
    ];
    let sweep = || {
        for (request, expected) in exchanges {
            for mut stream in &streams {
                stream.write_all(request.as_bytes()).expect("cannot write");
            }
            for mut stream in &streams {
                let reply = &mut [0; 16][..expected.len()];
                stream.read_exact(reply).expect("cannot read");
                assert_eq!(reply, expected.as_bytes());
            }
        }
        exchanges.len() * connections
    };
    let warm_up = sweep();
    let (start, mut requests) = (Instant::now(), 0);
    while start.elapsed().as_secs() < seconds {
        requests += sweep();
    }
    let rate = requests as f64 / start.elapsed().as_secs_f64();
    (rate, (warm_up + requests) as u64)
}
