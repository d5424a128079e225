//! Saves a letter. `cargo runq test --faults disk` finds an error that loses it.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

pub fn save(path: &Path, text: &str) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    file.write_all(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use std::{env, fs, io};

    #[test]
    fn a_saved_letter_is_there() -> io::Result<()> {
        let path = env::temp_dir().join("letter");
        super::save(&path, "hello")?;
        assert_eq!(fs::read_to_string(&path)?, "hello");
        fs::remove_file(path)
    }
}
