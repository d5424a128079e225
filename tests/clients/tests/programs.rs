//! Servers and clients that reach the network without tokio's sockets, or beside them. In each, two
//! clients ask a server for a ticket. The `racy` one may give both the same.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

/// Each server takes this long to answer, which only virtual time makes bearable.
const DELAY: Duration = Duration::from_secs(2);
const LOOPBACK: &str = "127.0.0.1:0";

#[derive(Clone)]
struct Tickets {
    next: Arc<AtomicU8>,
    is_racy: bool,
}

impl Tickets {
    fn take(&self) -> u8 {
        if !self.is_racy {
            return self.next.fetch_add(1, SeqCst);
        }
        let ticket = self.next.load(SeqCst);
        self.next.store(ticket + 1, SeqCst);
        ticket
    }
}

macro_rules! programs {
    ($($name:ident = $program:ident,)*) => {$(
        mod $name {
            #[test]
            fn racy() {
                super::check(super::$program, true);
            }

            #[test]
            fn fixed() {
                super::check(super::$program, false);
            }
        }
    )*};
}

programs! {
    on_actix_web = with_actix_web,
    on_quinn = with_quinn,
    on_smol = with_smol,
    on_tiny_http = with_tiny_http,
    on_tungstenite = with_tungstenite,
    on_ureq = with_ureq,
}

fn check(program: fn(Tickets) -> [u8; 2], is_racy: bool) {
    let (next, start) = (Arc::default(), Instant::now());
    let [first, second] = program(Tickets { next, is_racy });
    assert_ne!(first, second, "both have one ticket");
    assert!(start.elapsed() >= DELAY);
}

fn on_two_threads<T: Send>(work: impl Fn() -> T + Sync) -> [T; 2] {
    thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(&work))
            .map(|it| it.join().unwrap())
    })
}

fn ask_with_ureq(server: SocketAddr) -> [u8; 2] {
    on_two_threads(|| {
        let agent = ureq::Agent::config_builder()
            .proxy(None)
            .build()
            .new_agent();
        let mut response = agent.get(format!("http://{server}/")).call().unwrap();
        response.body_mut().read_to_vec().unwrap()[0]
    })
}

/// Serves two connections, each on a thread, while `clients` runs.
fn serve_with_std(
    serve: impl Fn(TcpStream) + Sync,
    clients: impl FnOnce(SocketAddr) -> [u8; 2],
) -> [u8; 2] {
    let listener = TcpListener::bind(LOOPBACK).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| on_two_threads(|| serve(listener.accept().unwrap().0)));
        clients(listener.local_addr().unwrap())
    })
}

fn with_ureq(tickets: Tickets) -> [u8; 2] {
    let serve = |mut stream: TcpStream| {
        let (mut request, mut byte) = (Vec::new(), [0]);
        while !request.ends_with(b"\r\n\r\n") {
            stream.read_exact(&mut byte).unwrap();
            request.extend(byte);
        }
        thread::sleep(DELAY);
        let head = b"HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\n";
        stream
            .write_all(&[&head[..], &[tickets.take()]].concat())
            .unwrap();
    };
    serve_with_std(serve, ask_with_ureq)
}

fn with_tiny_http(tickets: Tickets) -> [u8; 2] {
    let server = tiny_http::Server::http(LOOPBACK).unwrap();
    let serve = || {
        let request = server.recv().unwrap();
        thread::sleep(DELAY);
        let response = tiny_http::Response::from_data([tickets.take()]);
        request.respond(response).unwrap();
    };
    thread::scope(|scope| {
        scope.spawn(|| on_two_threads(serve));
        ask_with_ureq(server.server_addr().to_ip().unwrap())
    })
}

fn with_tungstenite(tickets: Tickets) -> [u8; 2] {
    use tokio_tungstenite::tungstenite;
    let serve = |stream| {
        let mut socket = tungstenite::accept(stream).unwrap();
        thread::sleep(DELAY);
        socket.send(vec![tickets.take()].into()).unwrap();
    };
    serve_with_std(serve, |server| {
        on_two_threads(|| {
            let (mut socket, _) = tungstenite::connect(format!("ws://{server}")).unwrap();
            socket.read().unwrap().into_data()[0]
        })
    })
}

fn with_smol(tickets: Tickets) -> [u8; 2] {
    use smol::io::{AsyncReadExt, AsyncWriteExt};
    let listener = smol::block_on(smol::net::TcpListener::bind(LOOPBACK)).unwrap();
    let serve = || async {
        let (mut stream, _) = listener.accept().await.unwrap();
        smol::Timer::after(DELAY).await;
        stream.write_all(&[tickets.take()]).await.unwrap();
    };
    let server = listener.local_addr().unwrap();
    let ask = || async move {
        let (mut stream, mut ticket) = (smol::net::TcpStream::connect(server).await.unwrap(), [0]);
        stream.read_exact(&mut ticket).await.unwrap();
        ticket[0]
    };
    let clients = [(); 2].map(|()| smol::spawn(ask()));
    on_two_threads(|| smol::block_on(serve()));
    clients.map(smol::block_on)
}

fn with_actix_web(tickets: Tickets) -> [u8; 2] {
    use actix_web::{App, HttpServer, rt, web};
    async fn serve(tickets: web::Data<Tickets>) -> Vec<u8> {
        let ticket = tickets.take();
        rt::time::sleep(DELAY).await;
        vec![ticket]
    }
    let tickets = web::Data::new(tickets);
    let app = move || {
        App::new()
            .app_data(tickets.clone())
            .route("/", web::get().to(serve))
    };
    rt::System::new().block_on(async {
        let server = HttpServer::new(app).workers(2).bind(LOOPBACK).unwrap();
        let (address, server) = (server.addrs()[0], server.run());
        let (handle, server) = (server.handle(), rt::spawn(server));
        let got = rt::task::spawn_blocking(move || ask_with_ureq(address)).await;
        handle.stop(true).await;
        server.await.unwrap().unwrap();
        got.unwrap()
    })
}

#[tokio::main(flavor = "multi_thread", worker_threads = 2)]
async fn with_quinn(tickets: Tickets) -> [u8; 2] {
    use quinn::{ClientConfig, Endpoint, ServerConfig, rustls};
    let own = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
    let config = ServerConfig::with_single_cert(vec![own.cert.der().clone()], key.into());
    let server = Endpoint::server(config.unwrap(), LOOPBACK.parse().unwrap()).unwrap();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(own.cert.der().clone()).unwrap();
    let mut client = Endpoint::client(LOOPBACK.parse().unwrap()).unwrap();
    client.set_default_client_config(ClientConfig::with_root_certificates(roots.into()).unwrap());

    for (server, tickets) in [(); 2].map(|()| (server.clone(), tickets.clone())) {
        tokio::spawn(async move {
            let connection = server.accept().await.unwrap().await.unwrap();
            tokio::time::sleep(DELAY).await;
            let mut stream = connection.open_uni().await.unwrap();
            stream.write_all(&[tickets.take()]).await.unwrap();
            stream.finish().unwrap();
            connection.closed().await;
        });
    }
    let ask = || async {
        let connecting = client.connect(server.local_addr().unwrap(), "localhost");
        let connection = connecting.unwrap().await.unwrap();
        connection
            .accept_uni()
            .await
            .unwrap()
            .read_to_end(1)
            .await
            .unwrap()[0]
    };
    tokio::join!(ask(), ask()).into()
}
