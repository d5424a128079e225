//! How to open a file.

use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::File;
use crate::io::unblock;

/// Says how to open a file, as [`std::fs::OpenOptions`] does.
#[derive(Clone, Debug)]
pub struct OpenOptions(std::fs::OpenOptions);

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($value:ident: $type:ty);)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $value: $type) -> &mut Self {
            self.0.$name($value);
            self
        }
    )*};
}

impl OpenOptions {
    /// Starts with every option off.
    pub fn new() -> Self {
        Self(std::fs::OpenOptions::new())
    }

    setters! {
        /// Allows reads.
        read(read: bool);
        /// Allows writes.
        write(write: bool);
        /// Allows writes, each of which goes to the end of the file.
        append(append: bool);
        /// Empties the file.
        truncate(truncate: bool);
        /// Creates the file if it is missing.
        create(create: bool);
        /// Creates the file, and fails if it exists.
        create_new(create_new: bool);
        /// Sets the permissions of a new file, before the umask. The default is `0o666`.
        mode(mode: u32);
        /// Passes further flags to `open`.
        custom_flags(flags: i32);
    }

    /// Opens the file at `path`.
    pub async fn open(&self, path: impl AsRef<Path>) -> io::Result<File> {
        let (options, path) = (self.0.clone(), path.as_ref().to_owned());
        unblock(move || options.open(path).map(File::from_std)).await
    }
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl From<std::fs::OpenOptions> for OpenOptions {
    fn from(options: std::fs::OpenOptions) -> Self {
        Self(options)
    }
}
