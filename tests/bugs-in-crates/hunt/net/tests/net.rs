//! A client may report a fault, but what it returns as a success must be whole.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use tungstenite::protocol::Role;
use tungstenite::{Error, Message, WebSocket};

/// A server that sends "hello world" in pieces, once with a length and once in chunks.
fn fetch_twice(get: impl Fn(&str) -> Vec<u8>) {
    let replies = [
        ["Content-Length: 11\r\n", "\r\nhello", " world"],
        [
            "Transfer-Encoding: chunked\r\n",
            "\r\n5\r\nhello\r\n",
            "6\r\n world\r\n0\r\n\r\n",
        ],
    ];
    for reply in replies {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        thread::spawn(move || {
            let mut stream = listener.incoming().flatten().next().unwrap();
            let mut request = BufReader::new(&stream).lines().map_while(Result::ok);
            request.find(String::is_empty);
            let mut pieces = ["HTTP/1.1 200 OK\r\n"].iter().chain(&reply);
            pieces.try_for_each(|it| stream.write_all(it.as_bytes()))
        });
        assert_eq!(String::from_utf8_lossy(&get(&url)), "hello world");
    }
}

#[test]
fn minreq() {
    fetch_twice(|url| minreq::get(url).send().unwrap().into_bytes());
}

#[test]
fn ureq() {
    // Without a timeout, it passes `EINTR` on by design.
    let agent = ureq::Agent::config_builder()
        .timeout_global(Some(Duration::from_secs(60)))
        .proxy(None)
        .build()
        .new_agent();
    fetch_twice(|url| {
        agent
            .get(url)
            .call()
            .unwrap()
            .body_mut()
            .read_to_vec()
            .unwrap()
    });
}

/// tungstenite leaves `EINTR` to its caller.
fn read(socket: &mut WebSocket<TcpStream>) -> Result<Message, Error> {
    loop {
        match socket.read() {
            Err(Error::Io(error)) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

#[test]
fn tungstenite() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    thread::spawn(move || {
        let stream = listener.incoming().flatten().next().unwrap();
        let mut server = WebSocket::from_raw_socket(stream, Role::Server, None);
        while let Ok(message) = read(&mut server) {
            server.send(message).unwrap();
        }
    });
    let mut client = WebSocket::from_raw_socket(stream, Role::Client, None);
    for size in [5, 300] {
        let message = Message::binary(vec![7; size]);
        client.send(message.clone()).unwrap();
        assert_eq!(read(&mut client).unwrap(), message);
    }
}
