//! The halves of a stream, written once for TCP and Unix. Each lends the whole stream.

macro_rules! halves {
    ($Stream:ident, $Addr:ty) => {
        use std::sync::Arc;

        #[derive(Debug)]
        pub struct ReadHalf<'a>(&'a $Stream);

        #[derive(Debug)]
        pub struct WriteHalf<'a>(&'a $Stream);

        #[derive(Debug)]
        pub struct OwnedReadHalf(Arc<$Stream>);

        /// Dropping it shuts down the write direction, unless it has been told to forget that.
        #[derive(Debug)]
        pub struct OwnedWriteHalf(Arc<$Stream>, bool);

        #[derive(Debug)]
        pub struct ReuniteError(pub OwnedReadHalf, pub OwnedWriteHalf);

        impl $Stream {
            pub fn split<'a>(&'a mut self) -> (ReadHalf<'a>, WriteHalf<'a>) {
                (ReadHalf(self), WriteHalf(self))
            }

            pub fn into_split(self) -> (OwnedReadHalf, OwnedWriteHalf) {
                let stream = Arc::new(self);
                (OwnedReadHalf(stream.clone()), OwnedWriteHalf(stream, false))
            }
        }

        impl OwnedReadHalf {
            pub fn reunite(self, other: OwnedWriteHalf) -> Result<$Stream, ReuniteError> {
                if !Arc::ptr_eq(&self.0, &other.0) {
                    return Err(ReuniteError(self, other));
                }
                other.forget();
                Ok(Arc::into_inner(self.0).expect("a stream has only two halves"))
            }
        }

        impl OwnedWriteHalf {
            pub fn reunite(self, other: OwnedReadHalf) -> Result<$Stream, ReuniteError> {
                other.reunite(self)
            }

            pub fn forget(mut self) {
                self.1 = true;
            }
        }

        impl Drop for OwnedWriteHalf {
            fn drop(&mut self) {
                use runq_exec_core::seam::runtime::net::SharedStream;
                let is_forgotten = self.1;
                if !is_forgotten {
                    // Nobody is left to tell of an error.
                    let _ = self.bound().shutdown_write();
                }
            }
        }

        impl std::fmt::Display for ReuniteError {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("tried to reunite halves that are not from the same socket")
            }
        }

        impl std::error::Error for ReuniteError {}

        crate::net::halves::half!(reader, readable, ReadHalf<'_>, $Stream, $Addr);
        crate::net::halves::half!(reader, readable, OwnedReadHalf, $Stream, $Addr);
        crate::net::halves::half!(writer, writable, WriteHalf<'_>, $Stream, $Addr);
        crate::net::halves::half!(writer, writable, OwnedWriteHalf, $Stream, $Addr);
    };
}

macro_rules! half {
    ($role:ident, $wait:ident, $Half:ty, $Stream:ident, $Addr:ty) => {
        impl $Half {
            crate::net::socket::forward! {
                fn local_addr() -> $Addr;
                fn peer_addr() -> $Addr;
            }

            pub async fn ready(
                &self,
                interest: crate::io::Interest,
            ) -> std::io::Result<crate::io::Ready> {
                self.0.ready(interest).await
            }

            pub async fn $wait(&self) -> std::io::Result<()> {
                self.0.$wait().await
            }

            #[inline]
            fn bound(&self) -> &crate::io::bound::Bound<runq_exec_core::net::$Stream> {
                &self.0.0
            }
        }

        impl AsRef<$Stream> for $Half {
            fn as_ref(&self) -> &$Stream {
                &self.0
            }
        }

        crate::net::stream::$role!($Half);
    };
}

pub(super) use {half, halves};
