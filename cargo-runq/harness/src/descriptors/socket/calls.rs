//! What sockets of every family do. Addresses are the bytes of a `sockaddr`.

use std::ffi::c_int;
use std::rc::Rc;

use super::options::Options;
use crate::descriptors::error::Result;
use crate::descriptors::file::File;

pub trait Socket: File {
    fn bind(&self, address: &[u8]) -> Result<()>;

    /// No more than `most_waiting` connections may wait to be accepted.
    fn listen(&self, most_waiting: usize) -> Result<()>;

    fn is_listening(&self) -> bool;

    /// Gives the connection, and its peer's address.
    fn accept(&self) -> Result<(Rc<dyn File>, Vec<u8>)>;

    /// After `EINPROGRESS`, it gives the outcome when it is called again.
    fn connect(&self, address: &[u8]) -> Result<()>;

    fn shutdown(&self, reading: bool, writing: bool) -> Result<()>;

    fn local_address(&self) -> Vec<u8>;

    fn peer_address(&self) -> Result<Vec<u8>>;

    /// What `SO_ERROR` gives.
    fn take_error(&self) -> c_int;

    fn options(&self) -> &Options;

    fn set_option(&self, level: c_int, name: c_int, value: &[u8]) -> Result<()> {
        self.options().set(level, name, value)
    }
}
