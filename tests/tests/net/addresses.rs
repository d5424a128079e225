//! Literal addresses and host names.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr};

use futures::FutureExt;
use runq_exec::net::{TcpListener, TcpStream, ToSocketAddrs, lookup_host};

use crate::support::{ANY_PORT, kind, run};

/// With no executor and in one poll, so nothing can have gone to another thread.
fn at_once(addr: impl ToSocketAddrs) -> io::Result<Vec<SocketAddr>> {
    Ok(lookup_host(addr).now_or_never().unwrap()?.collect())
}

#[test]
fn literal_addresses_need_no_resolver() -> io::Result<()> {
    let v4: SocketAddr = "127.0.0.1:80".parse().unwrap();
    let v6: SocketAddr = "[::1]:80".parse().unwrap();
    assert_eq!(at_once("127.0.0.1:80")?, [v4]);
    assert_eq!(at_once(String::from(" 127.0.0.1:80\r\n"))?, [v4]);
    assert_eq!(at_once((Ipv4Addr::LOCALHOST, 80))?, [v4]);
    assert_eq!(at_once("[::1]:80")?, [v6]);
    assert_eq!(at_once(("::1", 80))?, [v6]);
    assert_eq!(at_once((String::from("[::1]"), 80))?, [v6]);
    assert_eq!(at_once(&[v6, v4][..])?, [v6, v4]);
    Ok(())
}

#[test]
fn a_malformed_address_is_refused_with_its_cause() {
    for (text, cause) in [
        ("localhost", "host:port"),
        (":80", "host:port"),
        ("localhost:http", "65535"),
        ("127.0.0.1:65536", "65535"),
    ] {
        let error = at_once(text).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        let message = error.to_string();
        assert!(
            message.contains(text) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn an_empty_list_of_addresses_is_invalid() {
    run(async || {
        let none: &[SocketAddr] = &[];
        assert_eq!(
            kind(TcpStream::connect(none).await),
            ErrorKind::InvalidInput
        );
        Ok(())
    });
}

#[test]
fn a_host_name_is_resolved() {
    run(async || {
        let listener = TcpListener::bind(ANY_PORT).await?;
        let addr = listener.local_addr()?;
        let found: Vec<_> = lookup_host(format!("localhost:{}", addr.port()))
            .await?
            .collect();
        assert!(found.contains(&addr), "{found:?}");

        let named = TcpListener::bind(("localhost", 0)).await?;
        let client = TcpStream::connect(("localhost", named.local_addr()?.port())).await?;
        assert_eq!(named.accept().await?.1, client.local_addr()?);
        Ok(())
    });
}
