//! Epoll's interest list, level-triggered events and nesting.

use crate::eventfd::counter;
use crate::pipes::holding;
use crate::streams::connected;
use crate::support::*;

/// The events with their tokens.
pub type Events = Vec<(u64, c_int)>;

pub fn epoll() -> Fd {
    Fd::own(sys!(epoll_create1(0)).unwrap())
}

/// A new epoll that watches `fd` under the token 0.
pub fn watching(fd: &Fd, events: c_int) -> Fd {
    let ep = epoll();
    ep.watch(fd, events, 0).unwrap();
    ep
}

impl Fd {
    fn ctl(&self, op: c_int, fd: &Fd, events: c_int, token: u64) -> Res {
        let mut event = epoll_event {
            events: events as u32,
            u64: token,
        };
        sys!(epoll_ctl(self.0, op, fd.0, &mut event))
    }

    pub fn watch(&self, fd: &Fd, events: c_int, token: u64) -> Res {
        self.ctl(EPOLL_CTL_ADD, fd, events, token)
    }

    pub fn modify(&self, fd: &Fd, events: c_int, token: u64) -> Res {
        self.ctl(EPOLL_CTL_MOD, fd, events, token)
    }

    fn unwatch(&self, fd: &Fd) -> Res {
        sys!(epoll_ctl(self.0, EPOLL_CTL_DEL, fd.0, null_mut()))
    }

    pub fn events(&self, most: c_int, millis: c_int) -> Res<Events> {
        let mut events = vec![epoll_event { events: 0, u64: 0 }; most.max(1) as usize];
        let n = sys!(epoll_wait(self.0, events.as_mut_ptr(), most, millis))?;
        Ok(events[..n]
            .iter()
            .map(|e| (e.u64, e.events as c_int))
            .collect())
    }

    /// The events at this moment.
    pub fn pending(&self) -> Events {
        self.events(8, 0).unwrap()
    }

    /// Waits for events.
    pub fn awaited(&self) -> Events {
        self.events(8, PATIENCE).unwrap()
    }
}

#[test]
fn creation_checks_the_size_and_the_flags() {
    assert_eq!(sys!(epoll_create(0)), Err(EINVAL));
    assert_eq!(sys!(epoll_create1(O_NONBLOCK)), Err(EINVAL));
    assert_eq!(Fd::own(sys!(epoll_create(1)).unwrap()).pending(), []);
    let ep = Fd::own(sys!(epoll_create1(EPOLL_CLOEXEC)).unwrap());
    assert_eq!(ep.modes(), (false, true));
}

#[test]
fn a_level_repeats_until_it_is_drained() {
    let (r, _w) = holding(2);
    let ep = watching(&r, EPOLLIN);
    for _ in 0..2 {
        assert_eq!(ep.awaited(), [(0, EPOLLIN)]);
        r.take(1).unwrap();
    }
    assert_eq!(ep.pending(), []);
}

#[test]
fn events_merge_under_a_token_of_64_bits() {
    let (ep, e) = (epoll(), counter(1, 0));
    ep.watch(&e, EPOLLIN | EPOLLOUT, u64::MAX - 1).unwrap();
    assert_eq!(ep.pending(), [(u64::MAX - 1, EPOLLIN | EPOLLOUT)]);
}

#[test]
fn modifying_replaces_the_interest_and_the_token() {
    let e = counter(1, 0);
    let ep = watching(&e, EPOLLIN);
    assert_eq!(ep.modify(&e, EPOLLOUT, 9), Ok(0));
    assert_eq!(ep.pending(), [(9, EPOLLOUT)]);
}

#[test]
fn deleting_drops_a_pending_event_and_allows_adding_again() {
    let e = counter(1, 0);
    let ep = watching(&e, EPOLLIN);
    assert_eq!((ep.unwatch(&e), ep.pending()), (Ok(0), vec![]));
    assert_eq!(ep.watch(&e, EPOLLIN, 1), Ok(0));
    assert_eq!(ep.pending(), [(1, EPOLLIN)]);
}

#[test]
fn hangups_and_errors_come_unasked() {
    let ((r, _), (_, w)) = (pipe(), pipe());
    assert_eq!(watching(&r, 0).awaited(), [(0, EPOLLHUP)]);
    assert_eq!(watching(&w, 0).awaited(), [(0, EPOLLERR)]);
}

#[test]
fn a_descriptor_is_added_only_once() {
    let e = counter(0, 0);
    assert_eq!(watching(&e, EPOLLIN).watch(&e, EPOLLOUT, 1), Err(EEXIST));
}

#[test]
fn only_an_added_descriptor_can_be_modified_or_deleted() {
    let e = counter(0, 0);
    let (ep, copy) = (watching(&e, EPOLLIN), e.dup().unwrap());
    assert_eq!(ep.modify(&copy, EPOLLIN, 0), Err(ENOENT));
    assert_eq!(ep.unwatch(&copy), Err(ENOENT));
}

#[test]
fn a_regular_file_cannot_be_watched() {
    assert_eq!(epoll().watch(&Folder::new().open(), EPOLLIN, 0), Err(EPERM));
}

#[test]
fn both_descriptors_must_be_open() {
    assert_eq!(epoll().watch(&BAD, EPOLLIN, 0), Err(EBADF));
    assert_eq!(BAD.watch(&counter(0, 0), EPOLLIN, 0), Err(EBADF));
    assert_eq!(BAD.events(1, 0), Err(EBADF));
}

#[test]
fn only_an_epoll_can_watch() {
    let (r, w) = pipe();
    assert_eq!(r.watch(&w, EPOLLIN, 0), Err(EINVAL));
    assert_eq!(r.events(1, 0), Err(EINVAL));
}

#[test]
fn bad_operations_and_counts_are_invalid() {
    let ep = epoll();
    assert_eq!(ep.ctl(99, &counter(0, 0), EPOLLIN, 0), Err(EINVAL));
    assert_eq!(
        (ep.events(0, 0), ep.events(-1, 0)),
        (Err(EINVAL), Err(EINVAL))
    );
}

#[test]
fn an_epoll_cannot_be_read_or_written() {
    assert_eq!(
        (epoll().read(8), epoll().add(1)),
        (Err(EINVAL), Err(EINVAL))
    );
}

#[test]
fn an_exclusive_interest_cannot_be_modified() {
    let e = counter(1, 0);
    let ep = watching(&e, EPOLLIN | EPOLLEXCLUSIVE);
    assert_eq!(ep.modify(&e, EPOLLIN, 0), Err(EINVAL));
    assert_eq!(ep.pending(), [(0, EPOLLIN)]);
}

#[test]
fn an_epoll_cannot_watch_itself() {
    let ep = epoll();
    assert_eq!(ep.watch(&ep, EPOLLIN, 0), Err(EINVAL));
    assert_eq!(ep.watch(&ep.dup().unwrap(), EPOLLIN, 0), Err(EINVAL));
}

#[test]
fn epolls_cannot_form_a_loop() {
    let a = epoll();
    let b = watching(&a, EPOLLIN);
    let c = watching(&b, EPOLLIN);
    assert_eq!(a.watch(&b, EPOLLIN, 0), Err(ELOOP));
    assert_eq!(a.watch(&c, EPOLLIN, 0), Err(ELOOP));
}

#[test]
fn small_waits_rotate_through_the_ready_descriptors() {
    let (ep, all) = (epoll(), [0, 1, 2].map(|token| (token, counter(1, 0))));
    for (token, e) in &all {
        ep.watch(e, EPOLLIN, *token).unwrap();
    }
    let rounds = [(); 3].map(|()| ep.events(2, 0).unwrap()).concat();
    let tokens: Vec<_> = rounds.iter().map(|event| event.0).collect();
    let mut first = tokens[..3].to_vec();
    assert_eq!(first, tokens[3..]);
    first.sort();
    assert_eq!(first, [0, 1, 2]);
}

#[test]
fn closing_the_only_descriptor_removes_it() {
    let e = counter(1, 0);
    let ep = watching(&e, EPOLLIN);
    drop(e);
    assert_eq!(ep.pending(), []);
}

#[test]
fn a_duplicate_keeps_a_closed_descriptor_registered() {
    let e = counter(0, 0);
    let (ep, copy) = (watching(&e, EPOLLIN), e.dup().unwrap());
    drop(e);
    copy.add(1).unwrap();
    assert_eq!(ep.pending(), [(0, EPOLLIN)]);
    drop(copy);
    assert_eq!(ep.pending(), []);
}

#[test]
fn a_reused_number_is_not_registered() {
    let (old, new) = (counter(0, 0), counter(1, 0));
    let ep = watching(&old, EPOLLIN);
    sys!(dup2(new.0, old.0)).unwrap();
    assert_eq!((ep.pending(), ep.unwatch(&old)), (vec![], Err(ENOENT)));
    assert_eq!(ep.watch(&old, EPOLLIN, 1), Ok(0));
}

#[test]
fn duplicates_are_registered_separately() {
    let e = counter(1, 0);
    let (ep, copy) = (watching(&e, EPOLLIN), e.dup().unwrap());
    ep.watch(&copy, EPOLLOUT, 1).unwrap();
    let mut events = ep.pending();
    events.sort();
    assert_eq!(events, [(0, EPOLLIN), (1, EPOLLOUT)]);
}

#[test]
fn being_watched_does_not_keep_a_pipe_open() {
    let (r, w) = pipe();
    let _ep = watching(&w, EPOLLOUT);
    drop(w);
    assert_eq!(r.next(1), got(""));
}

#[test]
fn a_duplicate_of_an_epoll_has_its_interests() {
    let e = counter(1, 0);
    let copy = watching(&e, EPOLLIN).dup().unwrap();
    assert_eq!(copy.pending(), [(0, EPOLLIN)]);
}

#[test]
fn an_epoll_is_readable_while_it_has_events() {
    let e = counter(1, 0);
    let ep = watching(&e, EPOLLIN);
    assert_eq!(ep.ready(), POLLIN);
    e.count().unwrap();
    assert_eq!(ep.ready(), 0);
}

#[test]
fn an_event_wakes_a_wait_on_an_outer_epoll() {
    let e = counter(0, 0);
    let inner = watching(&e, EPOLLIN);
    let outer = watching(&inner, EPOLLIN | EPOLLOUT);
    assert_eq!(outer.pending(), []);
    scope(|s| {
        s.spawn(|| e.add(1));
        assert_eq!(outer.awaited(), [(0, EPOLLIN)]);
    });
}

#[test]
fn a_wait_lasts_its_timeout_even_when_nonblocking() {
    let ep = epoll().nonblocking();
    assert_eq!(lasts(BRIEF, || ep.events(1, 5)), Ok(vec![]));
}

#[test]
fn adding_a_ready_descriptor_wakes_an_endless_wait() {
    let (ep, e) = (epoll(), counter(1, 0));
    scope(|s| {
        s.spawn(|| ep.watch(&e, EPOLLIN, 4));
        assert_eq!(ep.events(1, -1), Ok(vec![(4, EPOLLIN)]));
    });
}

#[test]
fn a_level_wakes_every_waiter() {
    let e = counter(0, 0);
    let ep = watching(&e, EPOLLIN);
    scope(|s| {
        s.spawn(|| assert_eq!(ep.awaited(), [(0, EPOLLIN)]));
        s.spawn(|| assert_eq!(ep.awaited(), [(0, EPOLLIN)]));
        e.add(1).unwrap();
    });
}

all_families!(
    fn a_peers_shutdown_wakes_a_wait(f: c_int) {
        let (a, b) = connected(f);
        let ep = watching(&b, EPOLLIN | EPOLLRDHUP);
        scope(|s| {
            s.spawn(|| a.shutdown(SHUT_WR));
            assert_eq!(ep.awaited(), [(0, EPOLLIN | EPOLLRDHUP)]);
        });
    }
);
