//! Embeds the crates that the command adds to a build: each folder here with a `manifest.toml`.
//!
//! `cargo package` leaves out a folder that has a `Cargo.toml`, hence the other name. It follows
//! symbolic links, which is how `exec/` and `macros/` bring in the library.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=.");
    let mut table = String::from("&[\n");
    for folder in WalkDir::new(".").max_depth(1).sort_by_file_name() {
        let folder = folder?.into_path();
        if !folder.join("manifest.toml").exists() {
            continue;
        }
        for file in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            let file = file?.into_path();
            if file.ends_with("manifest.toml") || file.extension().is_some_and(|it| it == "rs") {
                let name = file.strip_prefix(".")?;
                let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {name:?})"#);
                writeln!(table, "({name:?}, include_str!({path})),")?;
            }
        }
    }
    let out = Path::new(&env::var("OUT_DIR")?).join("embedded.rs");
    Ok(fs::write(out, table + "]")?)
}
