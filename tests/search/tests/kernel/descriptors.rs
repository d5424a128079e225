//! What all descriptors have in common: duplicates, flags and closing.

use crate::epoll::epoll;
use crate::eventfd::counter;
use crate::streams::{connected, dial, listener};
use crate::support::*;
use crate::timerfd::timer;

impl Fd {
    fn dup2(&self, onto: &Fd) -> Res {
        sys!(dup2(self.0, onto.0))
    }

    fn dup3(&self, onto: &Fd, flags: c_int) -> Res {
        sys!(dup3(self.0, onto.0, flags))
    }

    fn fionbio(&self, on: c_int) -> Res {
        sys!(ioctl(self.0, FIONBIO, &raw const on))
    }

    fn stat(&self) -> Res<stat> {
        let mut stat = unsafe { std::mem::zeroed() };
        sys!(fstat(self.0, &mut stat)).map(|_| stat)
    }
}

fn one_of_each() -> [Fd; 7] {
    let [tcp, unix] = [AF_INET, AF_UNIX].map(|f| socket(f, SOCK_STREAM));
    let udp = socket(AF_INET6, SOCK_DGRAM);
    [pipe().0, counter(0, 0), timer(0), epoll(), tcp, udp, unix]
}

#[test]
fn a_duplicate_reads_the_same_stream() {
    let (r, w) = pipe();
    let copy = r.dup().unwrap();
    w.put("ab");
    assert_eq!((copy.take(1), r.take(1)), (got("a"), got("b")));
}

#[test]
fn a_pipe_ends_with_its_last_writer() {
    let (r, w) = pipe2(O_NONBLOCK).unwrap();
    let copy = w.dup().unwrap();
    drop(w);
    assert_eq!(r.read(1), Err(EAGAIN));
    drop(copy);
    assert_eq!(r.next(1), got(""));
}

#[test]
fn a_pipe_breaks_with_its_last_reader() {
    let (r, w) = pipe();
    let copy = r.dup().unwrap();
    drop(r);
    assert_eq!(w.write("x"), Ok(1));
    drop(copy);
    assert_eq!(w.write("x"), Err(EPIPE));
}

#[test]
fn dup_clears_close_on_exec_and_keeps_nonblocking() {
    let e = counter(0, EFD_CLOEXEC | EFD_NONBLOCK);
    assert_eq!(e.dup().unwrap().modes(), (true, false));
}

#[test]
fn dup2_closes_what_it_replaces() {
    let ((r1, w1), (r2, w2)) = (pipe(), pipe2(O_CLOEXEC).unwrap());
    assert_eq!(w1.dup2(&w2), Ok(w2.0 as usize));
    w2.put("x");
    assert_eq!((r1.take(1), r2.next(1)), (got("x"), got("")));
    assert_eq!(w2.modes(), (false, false));
}

#[test]
fn dup2_puts_a_file_in_place_of_a_pipe() {
    let (file, (r, w)) = (Folder::new().open(), pipe());
    file.dup2(&w).unwrap();
    w.put("abc");
    assert_eq!((file.stat().unwrap().st_size, r.next(1)), (3, got("")));
}

#[test]
fn dup2_puts_a_pipe_in_place_of_a_file() {
    let (file, (r, w)) = (Folder::new().open(), pipe());
    w.dup2(&file).unwrap();
    file.put("abc");
    drop((w, file));
    assert_eq!(r.rest(), got("abc"));
}

#[test]
fn dup2_onto_itself_changes_nothing() {
    let e = counter(1, EFD_CLOEXEC);
    assert_eq!(e.dup2(&e), Ok(e.0 as usize));
    assert_eq!((e.modes(), e.count()), ((false, true), Ok(1)));
}

#[test]
fn a_failed_dup2_leaves_both_open() {
    let e = counter(1, 0);
    assert_eq!((BAD.dup2(&e), e.dup2(&Fd(-1))), (Err(EBADF), Err(EBADF)));
    assert_eq!(e.count(), Ok(1));
}

#[test]
fn dup3_sets_close_on_exec_on_the_copy() {
    let (a, b) = (counter(1, 0), counter(2, 0));
    assert_eq!(a.dup3(&b, O_CLOEXEC), Ok(b.0 as usize));
    assert_eq!((a.modes().1, b.modes().1, b.count()), (false, true, Ok(1)));
}

#[test]
fn dup3_rejects_itself_and_other_flags() {
    let (a, b) = pipe();
    assert_eq!(a.dup3(&a, 0), Err(EINVAL));
    assert_eq!(a.dup3(&b, O_NONBLOCK), Err(EINVAL));
}

#[test]
fn fcntl_duplicates_at_or_above_a_floor() {
    for command in [F_DUPFD, F_DUPFD_CLOEXEC] {
        let copy = Fd(counter(3, 0).fcntl(command, 200).unwrap());
        assert!(copy.0 >= 200);
        assert_eq!(copy.modes(), (false, command == F_DUPFD_CLOEXEC));
        assert_eq!(copy.count(), Ok(3));
    }
}

#[test]
fn fcntl_rejects_a_negative_floor_and_unknown_commands() {
    let e = counter(0, 0);
    assert_eq!(e.fcntl(F_DUPFD, -1), Err(EINVAL));
    assert_eq!(e.fcntl(9999, 0), Err(EINVAL));
}

#[test]
fn close_on_exec_belongs_to_one_descriptor() {
    for fd in one_of_each() {
        let copy = fd.dup().unwrap();
        assert_eq!(fd.fcntl(F_SETFD, FD_CLOEXEC), Ok(0));
        assert_eq!((fd.modes().1, copy.modes().1), (true, false));
        assert_eq!((fd.fcntl(F_SETFD, 0), fd.modes().1), (Ok(0), false));
    }
}

#[test]
fn duplicates_share_status_flags() {
    for fd in one_of_each() {
        let copy = fd.dup().unwrap().nonblocking();
        assert!(fd.modes().0);
        assert_eq!((fd.fcntl(F_SETFL, 0), copy.modes().0), (Ok(0), false));
    }
}

#[test]
fn the_ends_of_a_pipe_have_their_own_flags() {
    let (r, w) = pipe();
    let r = r.nonblocking();
    assert_eq!(r.fcntl(F_GETFL, 0), Ok(O_RDONLY | O_NONBLOCK));
    assert_eq!(w.fcntl(F_GETFL, 0), Ok(O_WRONLY));
}

#[test]
fn everything_but_a_pipe_is_open_both_ways() {
    for fd in &one_of_each()[1..] {
        assert_eq!(fd.fcntl(F_GETFL, 0), Ok(O_RDWR));
    }
}

#[test]
fn setfl_ignores_the_access_mode() {
    let (r, _w) = pipe();
    assert_eq!(r.fcntl(F_SETFL, O_RDWR | O_CLOEXEC), Ok(0));
    assert_eq!((r.fcntl(F_GETFL, 0), r.modes().1), (Ok(O_RDONLY), false));
}

#[test]
fn fionbio_switches_nonblocking() {
    for fd in one_of_each() {
        assert_eq!((fd.fionbio(7), fd.modes().0), (Ok(0), true));
        assert_eq!((fd.fionbio(0), fd.modes().0), (Ok(0), false));
    }
}

#[test]
fn fioclex_sets_close_on_exec() {
    for fd in one_of_each() {
        assert_eq!((sys!(ioctl(fd.0, FIOCLEX)), fd.modes().1), (Ok(0), true));
    }
}

#[test]
fn a_number_that_is_not_open_is_bad_for_every_call() {
    assert_eq!((BAD.read(1), BAD.write("x")), (Err(EBADF), Err(EBADF)));
    assert_eq!((BAD.dup(), BAD.queued()), (Err(EBADF), Err(EBADF)));
    assert_eq!(BAD.fcntl(F_GETFD, 0), Err(EBADF));
    assert_eq!((BAD.listen(), BAD.peer()), (Err(EBADF), Err(EBADF)));
    assert_eq!(once!(close(BAD.0)), Err(EBADF));
}

#[test]
fn socket_calls_need_a_socket() {
    for fd in [pipe().0, counter(1, 0), epoll(), Folder::new().open()] {
        assert_eq!(fd.bind(&loopback(AF_INET)), Err(ENOTSOCK));
        assert_eq!(fd.listen(), Err(ENOTSOCK));
        assert_eq!(fd.accept4(0), Err(ENOTSOCK));
        assert_eq!(fd.send("x", 0), Err(ENOTSOCK));
        assert_eq!(fd.recv(1, 0), Err(ENOTSOCK));
        assert_eq!(fd.shutdown(SHUT_RD), Err(ENOTSOCK));
        assert_eq!(fd.get(SOL_SOCKET, SO_TYPE), Err(ENOTSOCK));
        assert_eq!(fd.peer(), Err(ENOTSOCK));
    }
}

#[test]
fn pipes_and_sockets_have_no_position() {
    let ((r, w), (a, b)) = (pipe(), connected(AF_INET));
    for (r, w) in [(r, w), (a, b)] {
        assert_eq!(sys!(lseek(r.0, 0, SEEK_CUR)), Err(ESPIPE));
        assert_eq!(filled(1, |buf| sys!(pread(r.0, buf, 1, 0))), Err(ESPIPE));
        assert_eq!(sys!(pwrite(w.0, c"x".as_ptr().cast(), 1, 0)), Err(ESPIPE));
    }
}

#[test]
fn fstat_tells_pipes_from_sockets() {
    let kind = |fd: Fd| fd.stat().unwrap().st_mode & S_IFMT;
    assert_eq!((kind(pipe().0), kind(pipe().1)), (S_IFIFO, S_IFIFO));
    assert_eq!(kind(socket(AF_INET, SOCK_STREAM)), S_IFSOCK);
    assert_eq!(kind(socket(AF_UNIX, SOCK_DGRAM)), S_IFSOCK);
}

#[test]
fn the_ends_of_a_pipe_share_an_inode() {
    let ((r, w), (other, _)) = (pipe(), pipe());
    let inode = |fd: &Fd| fd.stat().unwrap().st_ino;
    assert_eq!(inode(&r), inode(&w));
    assert_ne!(inode(&r), inode(&other));
}

#[test]
fn none_of_them_can_be_synced() {
    for fd in one_of_each() {
        assert_eq!(sys!(fsync(fd.0)), Err(EINVAL));
    }
}

all_families!(
    fn a_connection_ends_with_its_last_duplicate(f: c_int) {
        let (a, b) = connected(f);
        let copy = a.dup().unwrap();
        drop(a);
        copy.put("x");
        assert_eq!((b.take(1), b.ready()), (got("x"), POLLOUT));
        drop(copy);
        assert_eq!(b.next(1), got(""));
    }

    fn shutdown_acts_on_every_duplicate(f: c_int) {
        let (a, b) = connected(f);
        a.dup().unwrap().shutdown(SHUT_WR).unwrap();
        assert_eq!((a.write("x"), b.next(1)), (Err(EPIPE), got("")));
    }

    fn a_duplicate_keeps_a_listener_open(f: c_int) {
        let server = listener(f).dup().unwrap();
        dial(&server).put("x");
        assert_eq!(server.accepted().rest(), got("x"));
    }
);
