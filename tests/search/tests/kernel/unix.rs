//! What is particular to Unix sockets.

use crate::datagrams::{linked, two};
use crate::streams::{connected, dial, listener};
use crate::support::*;
use std::os::unix::{ffi::OsStrExt, fs::FileTypeExt};

pub const KINDS: [c_int; 3] = [SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET];
const UNNAMED: Addr = Addr::Unix(Vec::new());

pub fn pair(kind: c_int) -> (Fd, Fd) {
    let mut fds = [-1; 2];
    sys!(socketpair(AF_UNIX, kind, 0, fds.as_mut_ptr())).unwrap();
    (Fd(fds[0]), Fd(fds[1]))
}

fn stream() -> Fd {
    socket(AF_UNIX, SOCK_STREAM)
}

fn path(folder: &Folder, name: &str) -> Addr {
    Addr::Unix([folder.0.join(name).as_os_str().as_bytes(), b"\0"].concat())
}

/// A listener at the path `s` of a new folder.
fn at_path() -> (Folder, Fd) {
    let (folder, server) = (Folder::new(), stream());
    assert_eq!(
        (server.bind(&path(&folder, "s")), server.listen()),
        (Ok(0), Ok(0))
    );
    (folder, server)
}

#[test]
fn a_pair_is_connected_and_unnamed() {
    for (a, b) in KINDS.map(pair) {
        assert_eq!((a.name(), a.peer()), (UNNAMED, Ok(UNNAMED)));
        assert_eq!((a.write("a"), b.write("b")), (Ok(1), Ok(1)));
        assert_eq!((a.take(1), b.take(1)), (got("b"), got("a")));
    }
}

#[test]
fn socketpair_sets_its_flags_on_both_ends() {
    let (a, b) = pair(SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC);
    assert_eq!((a.modes(), b.modes()), ((true, true), (true, true)));
}

#[test]
fn there_are_no_ip_pairs() {
    let mut fds = [-1; 2];
    let made = sys!(socketpair(AF_INET, SOCK_STREAM, 0, fds.as_mut_ptr()));
    assert_eq!(made, Err(EOPNOTSUPP));
}

#[test]
fn bind_makes_a_socket_file() {
    let (folder, server) = at_path();
    assert!(
        folder
            .0
            .join("s")
            .metadata()
            .unwrap()
            .file_type()
            .is_socket()
    );
    assert_eq!(dial(&server).peer(), Ok(path(&folder, "s")));
}

#[test]
fn the_file_outlives_its_socket() {
    let (folder, _) = at_path();
    assert_eq!(stream().connect(&path(&folder, "s")), Err(ECONNREFUSED));
    assert_eq!(stream().bind(&path(&folder, "s")), Err(EADDRINUSE));
}

#[test]
fn unlinking_frees_the_path_of_a_live_listener() {
    let (folder, server) = at_path();
    std::fs::remove_file(folder.0.join("s")).unwrap();
    assert_eq!(stream().connect(&server.name()), Err(ENOENT));
    assert_eq!(stream().bind(&server.name()), Ok(0));
}

#[test]
fn a_listener_follows_its_file_and_keeps_its_name() {
    let ((folder, _server), a) = (at_path(), stream());
    std::fs::rename(folder.0.join("s"), folder.0.join("t")).unwrap();
    assert_eq!(a.connect(&path(&folder, "t")), Ok(0));
    assert_eq!(a.peer(), Ok(path(&folder, "s")));
}

#[test]
fn bind_needs_the_folder_to_exist() {
    assert_eq!(stream().bind(&path(&Folder::new(), "no/s")), Err(ENOENT));
}

#[test]
fn a_regular_file_is_in_use_and_refuses() {
    let folder = Folder::new();
    folder.open();
    assert_eq!(stream().bind(&path(&folder, "file")), Err(EADDRINUSE));
    assert_eq!(stream().connect(&path(&folder, "file")), Err(ECONNREFUSED));
}

#[test]
fn a_path_of_another_type_is_the_wrong_protocol() {
    let (_folder, server) = at_path();
    for kind in [SOCK_DGRAM, SOCK_SEQPACKET] {
        assert_eq!(
            socket(AF_UNIX, kind).connect(&server.name()),
            Err(EPROTOTYPE)
        );
    }
}

#[test]
fn datagrams_reach_a_path() {
    let (folder, (a, _)) = (Folder::new(), two(AF_UNIX));
    let (b, name) = (socket(AF_UNIX, SOCK_DGRAM), path(&folder, "d"));
    assert_eq!(a.send_to("x", &name), Err(ENOENT));
    assert_eq!((b.bind(&name), a.send_to("y", &name)), (Ok(0), Ok(1)));
    assert_eq!(b.next(8), got("y"));
}

#[test]
fn an_abstract_name_goes_with_its_socket() {
    let name = listener(AF_UNIX).name();
    assert_eq!(stream().connect(&name), Err(ECONNREFUSED));
    assert_eq!(stream().bind(&name), Ok(0));
}

#[test]
fn each_type_has_its_own_abstract_names() {
    let (server, a) = (listener(AF_UNIX), socket(AF_UNIX, SOCK_DGRAM));
    assert_eq!(a.connect(&server.name()), Err(ECONNREFUSED));
    assert_eq!(a.bind(&server.name()), Ok(0));
}

#[test]
fn an_empty_address_binds_a_name_of_five_digits() {
    let a = stream();
    assert_eq!(a.bind(&UNNAMED), Ok(0));
    assert!(matches!(a.name(), Addr::Unix(name) if name.len() == 6 && name[0] == 0));
}

#[test]
fn an_unbound_stream_can_do_nothing() {
    let a = stream();
    assert_eq!((a.read(1), a.write("x")), (Err(EINVAL), Err(ENOTCONN)));
    assert_eq!(a.listen(), Err(EINVAL));
}

#[test]
fn a_nonblocking_connect_succeeds_at_once_or_finds_the_queue_full() {
    let server = bound(AF_UNIX, SOCK_STREAM);
    sys!(listen(server.0, 1)).unwrap();
    let results = [(); 3].map(|()| stream().nonblocking().connect(&server.name()));
    assert_eq!(results, [Ok(0), Ok(0), Err(EAGAIN)]);
}

#[test]
fn a_peers_close_hangs_up_and_breaks_the_first_write() {
    for kind in [SOCK_STREAM, SOCK_SEQPACKET] {
        let (a, _) = pair(kind);
        a.wait(0);
        assert_eq!(a.ready(), POLLIN | POLLOUT | POLLRDHUP | POLLHUP);
        assert_eq!((a.read(1), a.write("x")), (got(""), Err(EPIPE)));
    }
}

#[test]
fn shutting_down_reads_breaks_the_peers_writes() {
    let (a, b) = pair(SOCK_STREAM);
    assert_eq!((a.shutdown(SHUT_RD), b.write("x")), (Ok(0), Err(EPIPE)));
}

#[test]
fn a_datagram_needs_a_peer_and_its_sender_needs_no_name() {
    let (a, b) = (socket(AF_UNIX, SOCK_DGRAM), bound(AF_UNIX, SOCK_DGRAM));
    assert_eq!(
        (a.write("x"), a.send_to("y", &b.name())),
        (Err(ENOTCONN), Ok(1))
    );
    assert_eq!(b.recv_from(), (b"y".into(), Addr::Absent));
}

#[test]
fn a_closed_datagram_peer_refuses_once_and_is_forgotten() {
    let (a, _) = pair(SOCK_DGRAM);
    assert_eq!(a.ready(), POLLOUT);
    assert_eq!(
        (a.write("x"), a.write("x")),
        (Err(ECONNREFUSED), Err(ENOTCONN))
    );
}

#[test]
fn a_stranger_may_not_send_to_a_connected_socket() {
    let ((a, _b), stranger) = (linked(AF_UNIX), socket(AF_UNIX, SOCK_DGRAM));
    assert_eq!(stranger.send_to("x", &a.name()), Err(EPERM));
}

#[test]
fn a_datagram_must_fit_the_send_buffer() {
    let (a, _b) = pair(SOCK_DGRAM);
    a.set(SOL_SOCKET, SO_SNDBUF, 4096).unwrap();
    assert_eq!(a.write([0; 8192]), Err(EMSGSIZE));
}

#[test]
fn a_full_datagram_socket_pushes_back_and_loses_nothing() {
    let (a, b) = pair(SOCK_DGRAM | SOCK_NONBLOCK);
    a.set(SOL_SOCKET, SO_SNDBUF, 65536).unwrap();
    let sent = a.fill();
    assert_eq!(a.ready(), 0);
    assert_eq!(
        (b.take(sent).unwrap().len(), a.wait(POLLOUT)),
        (sent, POLLOUT)
    );
}

#[test]
fn a_seqpacket_connection_keeps_boundaries_and_ends() {
    let server = bound(AF_UNIX, SOCK_SEQPACKET);
    server.listen().unwrap();
    let (a, b) = (dial(&server), server.accepted());
    assert_eq!((a.write("abcd"), a.write("ef")), (Ok(4), Ok(2)));
    drop(a);
    let m = b.recvmsg(&[3], 0, 0);
    assert_eq!((m.len, m.flags), (3, MSG_TRUNC));
    assert_eq!((b.next(8), b.next(8)), (got("ef"), got("")));
}

#[test]
fn fionread_on_a_seqpacket_socket_counts_every_message() {
    let (a, b) = pair(SOCK_SEQPACKET);
    assert_eq!((a.write("abc"), a.write("de")), (Ok(3), Ok(2)));
    eventually(|| b.queued() == Ok(5));
}

#[test]
fn the_peers_credentials_are_our_own() {
    let ours = unsafe { [getpid() as u32, geteuid(), getegid()] };
    for (a, b) in [pair(SOCK_DGRAM), connected(AF_UNIX)] {
        assert_eq!(a.get_into(SOL_SOCKET, SO_PEERCRED, [9; 3]), Ok((ours, 12)));
        assert_eq!(b.get_into(SOL_SOCKET, SO_PEERCRED, [9; 3]), Ok((ours, 12)));
    }
}
