//! Links the harness into libtest binaries, whose sources do not name it.
//!
//! rustc links only the crates that a source names. So the harness is built as a static library,
//! which holds all its dependencies, and that ends the linker's arguments. A linker takes from
//! an archive only the objects that it lacks, so the binary has one copy of the executor and of std.
//! That holds only while objects are linked as they were compiled, and so LTO is off.

use std::ffi::OsString;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::crates::HARNESS;
use crate::rustc::Arguments;

/// The name of the harness's constructor, which makes the linker take its object.
const ANCHOR: &str = "__runq_harness";
/// What std needs. GNU ld has dropped those that nothing before the archive used.
const SYSTEM_LIBRARIES: [&str; 7] = ["gcc_s", "util", "rt", "pthread", "m", "dl", "c"];
const STATIC_LIBC: &str = "+crt-static";

/// Has the harness compiled to one object. libc already defines the functions that it replaces, so
/// the linker would pass over an object that had only those.
pub fn prepare(arguments: &mut Arguments) -> Result<()> {
    if env::var_os("CARGO_PKG_NAME").is_none_or(|it| it != HARNESS) {
        return Ok(());
    }
    let flags = ["-Ccodegen-units=1", "-Clto=off"];
    arguments.0.extend(flags.map(OsString::from));
    // Cargo passes on only an rlib. Nothing reads it, so an empty one saves its time and space.
    arguments.take("--crate-type", "rlib");
    let output = arguments.output().context("the harness has no output")?;
    let name = output.file_name().unwrap_or_default().display();
    Ok(fs::write(
        output.with_file_name(format!("lib{name}.rlib")),
        "",
    )?)
}

/// Hides the dependency from the crate and its lints, and links it if the crate is a libtest binary.
pub fn link(arguments: &mut Arguments) {
    let library = arguments.take("--extern", &format!("{}=", HARNESS.replace('-', "_")));
    let Some(library) = library.filter(|_| arguments.has("--test")) else {
        return;
    };
    let mut words = vec![
        format!("-Wl,-u,{ANCHOR}"),
        library.with_extension("a").display().to_string(),
    ];
    words.extend(SYSTEM_LIBRARIES.map(|name| format!("-l{name}")));
    let words = words.iter().map(|it| format!("-Clink-arg={it}"));
    arguments.0.extend(words.map(OsString::from));
    // The profile's is off, but the user's flags may ask for it.
    if arguments.0.iter().any(is_lto) {
        arguments.0.push("-Clto=off".into());
    }
}

fn is_lto(word: &OsString) -> bool {
    let word = word.to_string_lossy();
    word.trim_start_matches("-C").split('=').next() == Some("lto")
}

/// The flags without a static libc, if they ask for one. The harness finds libc's own functions
/// through the dynamic linker.
pub fn with_dynamic_libc(rustflags: &[String]) -> Option<Vec<String>> {
    let is_static = rustflags.iter().any(|it| it.contains(STATIC_LIBC));
    let flags = rustflags.iter();
    is_static.then(|| {
        flags
            .map(|it| it.replace(STATIC_LIBC, "-crt-static"))
            .collect()
    })
}
