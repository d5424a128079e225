//! How to open a file, and which timestamps to give it.

use std::io;
use std::path::Path;

use runq_exec_core::fs as native;

use super::File;
use crate::runtime::require_pool;

/// Says how to open a file.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions(native::OpenOptions);

macro_rules! setters {
    ($($name:ident: $type:ty),*) => {$(
        pub fn $name(&mut self, $name: $type) -> &mut Self {
            self.0.$name($name);
            self
        }
    )*};
}

impl File {
    #[must_use]
    pub fn options() -> OpenOptions {
        OpenOptions::new()
    }
}

impl OpenOptions {
    pub fn new() -> Self {
        Self::default()
    }

    setters!(read: bool, write: bool, append: bool, truncate: bool);
    setters!(create: bool, create_new: bool, mode: u32, custom_flags: i32);

    pub async fn open(&self, path: impl AsRef<Path>) -> io::Result<File> {
        require_pool()?;
        self.0.open(path).await.map(File::new)
    }
}

impl From<std::fs::OpenOptions> for OpenOptions {
    fn from(options: std::fs::OpenOptions) -> Self {
        Self(options.into())
    }
}
