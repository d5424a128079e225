//! The `send` and `recv` families of calls.

use crate::addresses::Raw;
use crate::datagrams::{linked, two};
use crate::signals::undisturbed;
use crate::support::*;
use std::io::{IoSlice, IoSliceMut};

/// A control message: its level, its type and its data.
pub type Control = (c_int, c_int, Vec<u8>);

#[derive(Debug)]
pub struct Message {
    /// The call's result, which `MSG_TRUNC` may make longer than the parts.
    pub len: usize,
    pub parts: Vec<Vec<u8>>,
    pub from: Addr,
    pub flags: c_int,
    pub control: Vec<Control>,
}

pub fn ints(values: &[c_int]) -> Vec<u8> {
    values.iter().flat_map(|n| n.to_ne_bytes()).collect()
}

/// Room for control messages, aligned as their headers are.
type Room = [usize; 32];

fn header<T>(parts: &mut [T]) -> msghdr {
    let mut header: msghdr = unsafe { std::mem::zeroed() };
    (header.msg_iov, header.msg_iovlen) = (parts.as_mut_ptr().cast(), parts.len() as _);
    header
}

fn encode(control: &[Control], room: &mut Room) -> usize {
    let mut used = 0;
    for (level, kind, data) in control {
        let space = unsafe { CMSG_SPACE(data.len() as _) } as usize;
        assert!(used + space <= size_of::<Room>());
        unsafe {
            let at = room.as_mut_ptr().byte_add(used).cast::<cmsghdr>();
            ((*at).cmsg_level, (*at).cmsg_type) = (*level, *kind);
            (*at).cmsg_len = CMSG_LEN(data.len() as _) as _;
            CMSG_DATA(at).copy_from(data.as_ptr(), data.len());
        }
        used += space;
    }
    used
}

fn decode(header: &msghdr) -> Vec<Control> {
    let mut control = Vec::new();
    unsafe {
        let mut at = CMSG_FIRSTHDR(header);
        while !at.is_null() {
            let len = (*at).cmsg_len - CMSG_LEN(0) as usize;
            let data = std::slice::from_raw_parts(CMSG_DATA(at), len);
            control.push(((*at).cmsg_level, (*at).cmsg_type, data.to_vec()));
            at = CMSG_NXTHDR(header, at);
        }
    }
    control
}

impl Fd {
    pub fn send(&self, text: &str, flags: c_int) -> Res {
        sys!(send(self.0, text.as_ptr().cast(), text.len(), flags))
    }

    pub fn recv(&self, len: usize, flags: c_int) -> Res<Vec<u8>> {
        filled(len, |buf| sys!(recv(self.0, buf, len, flags)))
    }

    pub fn send_to(&self, text: &str, to: &Addr) -> Res {
        let (buf, mut to) = (text.as_ptr().cast(), to.raw());
        sys!(sendto(self.0, buf, text.len(), 0, to.ptr(), to.len))
    }

    /// Waits for input, then receives once.
    pub fn recv_from(&self) -> (Vec<u8>, Addr) {
        self.wait(POLLIN);
        let mut from = Raw::room(128);
        let data = filled(64, |buf| {
            sys!(recvfrom(self.0, buf, 64, 0, from.ptr(), &mut from.len))
        });
        (data.unwrap(), from.parse())
    }

    pub fn sendmsg(&self, parts: &[&str], to: Option<&Addr>, control: &[Control]) -> Res {
        let mut parts: Vec<_> = parts.iter().map(|p| IoSlice::new(p.as_bytes())).collect();
        let (mut header, mut to, mut room) = (header(&mut parts), to.map(Addr::raw), [0; 32]);
        if let Some(to) = &mut to {
            (header.msg_name, header.msg_namelen) = (to.ptr().cast(), to.len);
        }
        header.msg_controllen = encode(control, &mut room) as _;
        header.msg_control = room.as_mut_ptr().cast();
        sys!(sendmsg(self.0, &header, 0))
    }

    /// Waits for input, then receives into parts of these lengths, with `room` bytes for control.
    pub fn recvmsg(&self, lens: &[usize], room: usize, flags: c_int) -> Message {
        assert!(room <= size_of::<Room>());
        self.wait(POLLIN);
        let mut parts: Vec<_> = lens.iter().map(|&len| vec![b'.'; len]).collect();
        let mut slices: Vec<_> = parts.iter_mut().map(|p| IoSliceMut::new(p)).collect();
        let (mut header, mut from) = (header(&mut slices), Raw::room(128));
        let mut control: Room = [0; 32];
        (header.msg_name, header.msg_namelen) = (from.ptr().cast(), from.len);
        (header.msg_control, header.msg_controllen) = (control.as_mut_ptr().cast(), room as _);
        let len = sys!(recvmsg(self.0, &mut header, flags)).unwrap();
        from.len = header.msg_namelen;
        let (from, flags, control) = (from.parse(), header.msg_flags, decode(&header));
        Message {
            len,
            parts,
            from,
            flags,
            control,
        }
    }

    /// Returns the length of each message that was sent.
    fn sendmmsg(&self, texts: &[&str]) -> Res<Vec<c_uint>> {
        let mut parts: Vec<_> = texts.iter().map(|t| IoSlice::new(t.as_bytes())).collect();
        let mut batch = batch(&mut parts);
        let n = sys!(sendmmsg(self.0, batch.as_mut_ptr(), batch.len() as _, 0))?;
        Ok(batch[..n].iter().map(|sent| sent.msg_len).collect())
    }

    /// Returns up to four bytes of each message, and its flags.
    fn recvmmsg(&self, most: usize, flags: c_int) -> Res<Vec<(Vec<u8>, c_int)>> {
        let mut bufs = vec![[0; 4]; most];
        let mut parts: Vec<_> = bufs.iter_mut().map(|buf| IoSliceMut::new(buf)).collect();
        let mut batch = batch(&mut parts);
        let n = sys!(recvmmsg(
            self.0,
            batch.as_mut_ptr(),
            most as _,
            flags,
            null_mut()
        ))?;
        let pairs = bufs.iter().zip(&batch[..n]);
        Ok(pairs
            .map(|(buf, m)| (buf[..m.msg_len as usize].into(), m.msg_hdr.msg_flags))
            .collect())
    }
}

fn batch<T>(parts: &mut [T]) -> Vec<mmsghdr> {
    let entry = |part| mmsghdr {
        msg_hdr: header(part),
        msg_len: 0,
    };
    parts.chunks_mut(1).map(entry).collect()
}

all_families!(
    fn sendmsg_gathers_one_datagram(f: c_int) {
        let (a, b) = two(f);
        assert_eq!(a.sendmsg(&["ab", "", "cd"], Some(&b.name()), &[]), Ok(4));
        assert_eq!(b.next(8), got("abcd"));
    }

    fn recvmsg_scatters_and_names_the_sender(f: c_int) {
        let (a, b) = linked(f);
        a.put("abcd");
        let m = b.recvmsg(&[3, 3], 64, 0);
        assert_eq!(m.parts, [b"abc", b"d.."]);
        assert_eq!(
            (m.len, m.from, m.flags, m.control),
            (4, a.name(), 0, vec![])
        );
    }

    fn recvmsg_flags_a_truncated_datagram(f: c_int) {
        let (a, b) = linked(f);
        a.put("abcd");
        let m = b.recvmsg(&[3], 0, 0);
        assert_eq!((m.len, m.flags), (3, MSG_TRUNC));
    }

    fn msg_trunc_returns_the_whole_length(f: c_int) {
        let (a, b) = linked(f);
        a.put("abcd");
        assert_eq!(b.recvmsg(&[], 0, MSG_TRUNC | MSG_PEEK).len, 4);
        let m = b.recvmsg(&[2], 0, MSG_TRUNC);
        assert_eq!((m.len, m.parts.concat()), (4, b"ab".into()));
    }

    fn sendmmsg_sends_separate_datagrams(f: c_int) {
        let (a, b) = linked(f);
        assert_eq!(a.sendmmsg(&["a", "", "bcd"]), Ok(vec![1, 0, 3]));
        assert_eq!([(); 3].map(|()| b.next(8)), ["a", "", "bcd"].map(got));
    }

    fn recvmmsg_waits_for_the_whole_batch(f: c_int) {
        let (_quiet, (a, b)) = (undisturbed(), linked(f));
        scope(|s| {
            s.spawn(|| ["a", "bcdefg"].map(|text| a.put(text)));
            let expected = vec![(b"a".into(), 0), (b"bcde".into(), MSG_TRUNC)];
            assert_eq!(b.recvmmsg(2, 0), Ok(expected));
        });
    }

    fn waitforone_returns_a_short_batch(f: c_int) {
        let (a, b) = linked(f);
        a.put("a");
        assert_eq!(b.recvmmsg(4, MSG_WAITFORONE), Ok(vec![(b"a".into(), 0)]));
        assert_eq!(b.recvmmsg(4, MSG_DONTWAIT), Err(EAGAIN));
    }
);

ip_families!(
    fn sendmmsg_fails_only_if_the_first_message_does(f: c_int) {
        let ((a, _b), huge) = (linked(f), "x".repeat(70_000));
        assert_eq!(a.sendmmsg(&["a", &huge, "b"]), Ok(vec![1]));
        assert_eq!(a.sendmmsg(&[&huge, "b"]), Err(EMSGSIZE));
    }
);
