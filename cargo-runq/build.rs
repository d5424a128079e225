//! Embeds the crates that the command adds to a build: each folder of `embedded`.
//!
//! `cargo package` leaves out a folder that has a `Cargo.toml`, but follows symbolic links. So each
//! of those has links to a crate's sources, and to its manifest under the name `manifest.toml`.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    let mut table = String::from("&[\n");
    println!("cargo::rerun-if-changed=embedded");
    for file in WalkDir::new("embedded")
        .follow_links(true)
        .sort_by_file_name()
    {
        let file = file?.into_path();
        if file.ends_with("manifest.toml") || file.extension().is_some_and(|it| it == "rs") {
            let name = file.strip_prefix("embedded")?;
            let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {file:?})"#);
            writeln!(table, "({name:?}, include_str!({path})),")?;
        }
    }
    let out = Path::new(&env::var("OUT_DIR")?).join("embedded.rs");
    Ok(fs::write(out, table + "]")?)
}
