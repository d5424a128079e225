//! The traits that every socket type implements alike.

/// Implements `AsFd` and `AsRawFd` through `self.0`, and `Debug` with the named address methods.
macro_rules! socket_traits {
    ($Socket:ident: $($addr:ident),+) => {
        impl std::os::fd::AsFd for $Socket {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                self.0.view().descriptor()
            }
        }

        impl std::os::fd::AsRawFd for $Socket {
            fn as_raw_fd(&self) -> std::os::fd::RawFd {
                std::os::fd::AsRawFd::as_raw_fd(&std::os::fd::AsFd::as_fd(self))
            }
        }

        impl std::fmt::Debug for $Socket {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let mut fields = f.debug_struct(stringify!($Socket));
                $(if let Ok(addr) = self.$addr() {
                    fields.field(stringify!($addr), &addr);
                })+
                fields.finish_non_exhaustive()
            }
        }
    };
}

/// Adds `from_std`, `into_std` and `TryFrom` to a newtype of `$Backend`.
macro_rules! std_conversions {
    ($Socket:ident($Backend:ident), $Std:ty) => {
        impl $Socket {
            /// Takes over a socket of std's, and makes it nonblocking. It needs no executor.
            pub fn from_std(socket: $Std) -> std::io::Result<Self> {
                $Backend::from_std(socket).map(Self)
            }

            /// Hands the socket over to std. It stays nonblocking.
            pub fn into_std(self) -> std::io::Result<$Std> {
                self.0.into_std()
            }
        }

        impl TryFrom<$Std> for $Socket {
            type Error = std::io::Error;

            fn try_from(socket: $Std) -> std::io::Result<Self> {
                Self::from_std(socket)
            }
        }
    };
}

pub(super) use {socket_traits, std_conversions};
