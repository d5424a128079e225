//! The halves of a stream, written once for TCP and Unix.

/// Defines the four halves of `$Stream` and `ReuniteError`, and the methods that split it.
macro_rules! halves {
    ($Stream:ident, $Addr:ty) => {
        use std::sync::Arc;

        /// The borrowed half of a stream that reads.
        #[derive(Debug)]
        pub struct ReadHalf<'a> {
            stream: &'a $Stream,
        }

        /// The borrowed half of a stream that writes. Dropping it does nothing.
        #[derive(Debug)]
        pub struct WriteHalf<'a> {
            stream: &'a $Stream,
        }

        /// The owned half of a stream that reads.
        #[derive(Debug)]
        pub struct OwnedReadHalf {
            stream: Arc<$Stream>,
        }

        /// The owned half of a stream that writes. Dropping it shuts down the write direction.
        #[derive(Debug)]
        pub struct OwnedWriteHalf {
            stream: Arc<$Stream>,
            shutdown_on_drop: bool,
        }

        /// Hands back two halves that came from different streams.
        #[derive(Debug)]
        pub struct ReuniteError(pub OwnedReadHalf, pub OwnedWriteHalf);

        impl $Stream {
            /// Borrows the two directions, so that one task can use both at once.
            ///
            /// With `futures::AsyncReadExt` in scope, `stream.split()` is that trait's method,
            /// which consumes the stream. Write `TcpStream::split(&mut stream)` to call this one.
            pub fn split(&mut self) -> (ReadHalf<'_>, WriteHalf<'_>) {
                (ReadHalf { stream: self }, WriteHalf { stream: self })
            }

            /// Separates the two directions, which can then go to different tasks, executors or
            /// threads. The socket closes with the second half to be dropped.
            pub fn into_split(self) -> (OwnedReadHalf, OwnedWriteHalf) {
                let stream = Arc::new(self);
                let write = OwnedWriteHalf {
                    stream: stream.clone(),
                    shutdown_on_drop: true,
                };
                (OwnedReadHalf { stream }, write)
            }
        }

        impl OwnedReadHalf {
            /// Undoes `into_split`, if both halves came from one stream.
            pub fn reunite(self, other: OwnedWriteHalf) -> Result<$Stream, ReuniteError> {
                if !Arc::ptr_eq(&self.stream, &other.stream) {
                    return Err(ReuniteError(self, other));
                }
                other.forget();
                Ok(Arc::into_inner(self.stream).expect("a stream has only two halves"))
            }
        }

        impl OwnedWriteHalf {
            /// Undoes `into_split`, if both halves came from one stream.
            pub fn reunite(self, other: OwnedReadHalf) -> Result<$Stream, ReuniteError> {
                other.reunite(self)
            }

            /// Drops this half, and leaves the write direction open until the other is dropped.
            pub fn forget(mut self) {
                self.shutdown_on_drop = false;
            }
        }

        impl Drop for OwnedWriteHalf {
            fn drop(&mut self) {
                if self.shutdown_on_drop {
                    // Nobody is left to tell of an error.
                    let _ = self.backend().shutdown_write();
                }
            }
        }

        impl std::fmt::Display for ReuniteError {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("cannot reunite halves of different streams")
            }
        }

        impl std::error::Error for ReuniteError {}

        $crate::net::halves::half!(reader, ReadHalf<'_>, $Stream, $Addr);
        $crate::net::halves::half!(reader, OwnedReadHalf, $Stream, $Addr);
        $crate::net::halves::half!(writer, WriteHalf<'_>, $Stream, $Addr);
        $crate::net::halves::half!(writer, OwnedWriteHalf, $Stream, $Addr);
    };
}

macro_rules! half {
    ($role:ident, $Half:ty, $Stream:ident, $Addr:ty) => {
        impl $Half {
            /// The address of this end.
            pub fn local_addr(&self) -> std::io::Result<$Addr> {
                self.stream.local_addr()
            }

            /// The address of the other end.
            pub fn peer_addr(&self) -> std::io::Result<$Addr> {
                self.stream.peer_addr()
            }

            /// Waits for any part of `interest`. Any number of tasks may wait at once.
            pub async fn ready(
                &self,
                interest: $crate::reactor::Interest,
            ) -> std::io::Result<$crate::reactor::Ready> {
                self.stream.ready(interest).await
            }

            fn backend(&self) -> &$crate::net::backend::Stream {
                self.stream.backend()
            }
        }

        impl AsRef<$Stream> for $Half {
            fn as_ref(&self) -> &$Stream {
                &self.stream
            }
        }

        $crate::net::stream::$role!($Half);
    };
}

pub(super) use {half, halves};
