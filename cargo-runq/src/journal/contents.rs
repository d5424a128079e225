//! Copying and comparing files by their data, so that a hole costs nothing.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use rustix::fs::{self as unix, seek};

pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    write(&File::open(from)?, &File::create_new(to)?)
}

/// Writes in place, as the file may have other names. One that is unchanged may be read-only.
pub fn restore(copy: &Path, path: &Path) -> io::Result<()> {
    let copy = File::open(copy)?;
    match are_equal(&copy, &File::open(path)?)? {
        true => Ok(()),
        false => write(
            &copy,
            &File::options().write(true).truncate(true).open(path)?,
        ),
    }
}

/// `to` is empty.
fn write(from: &File, mut to: &File) -> io::Result<()> {
    for range in data(from) {
        to.seek(SeekFrom::Start(range.start))?;
        io::copy(&mut part(from, &range)?, &mut to)?;
    }
    to.set_len(from.metadata()?.len())
}

fn are_equal(one: &File, other: &File) -> io::Result<bool> {
    if one.metadata()?.len() != other.metadata()?.len() {
        return Ok(false);
    }
    let mut ranges = [data(one), data(other)].concat();
    ranges.dedup();
    for range in ranges {
        let reader = |file| part(file, &range).map(|it| BufReader::with_capacity(1 << 16, it));
        let (mut one, mut other) = (reader(one)?, reader(other)?);
        loop {
            let (some, others) = (one.fill_buf()?, other.fill_buf()?);
            let common = some.len().min(others.len());
            if some[..common] != others[..common] {
                return Ok(false);
            } else if common == 0 {
                break;
            }
            one.consume(common);
            other.consume(common);
        }
    }
    Ok(true)
}

/// Where the file has data. A file system that knows no holes says everywhere.
fn data(file: &File) -> Vec<Range<u64>> {
    let from = |offset| {
        let start = seek(file, unix::SeekFrom::Data(offset)).ok()?;
        Some(start..seek(file, unix::SeekFrom::Hole(start)).ok()?)
    };
    std::iter::successors(from(0), |last| from(last.end)).collect()
}

fn part<'a>(mut file: &'a File, range: &Range<u64>) -> io::Result<io::Take<&'a File>> {
    file.seek(SeekFrom::Start(range.start))?;
    Ok(file.take(range.end - range.start))
}
