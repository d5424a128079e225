//! Writes two sources into `OUT_DIR`: futures-executor's own `LocalPool` tests, pointed at
//! `runq_exec::pool`, and the manual as doctests.

use std::error::Error;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("local_pool.rs"), upstream_pool_tests()?)?;
    fs::write(out.join("manual.rs"), manual()?)?;
    Ok(())
}

/// A module for each page, with the page as its doc comment.
fn manual() -> Result<String, Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../docs");
    let mut modules = String::new();
    let docs = fs::read_dir("../docs")?.map(|entry| Ok(entry?.path()));
    for page in docs.chain([std::io::Result::Ok("../README.md".into())]) {
        let page = std::path::absolute(page?)?;
        if let Some(name) = page
            .file_name()
            .and_then(|name| name.to_str()?.strip_suffix(".md"))
        {
            let name = name.to_lowercase().replace('-', "_");
            modules += &format!("#[doc = include_str!({page:?})] mod {name} {{}}\n");
        }
    }
    Ok(modules)
}

fn upstream_pool_tests() -> Result<String, Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../Cargo.lock");
    let original = manifest_of("futures-executor")?.with_file_name("tests/local_pool.rs");
    let tests = fs::read_to_string(&original)
        .map_err(|error| format!("cannot read {}: {error}", original.display()))?;
    Ok(tests.replace("futures::executor", "runq_exec::pool"))
}

fn manifest_of(name: &str) -> Result<PathBuf, Box<dyn Error>> {
    // Without the filter, cargo would download the dependencies of every other platform.
    let output = Command::new(env::var("CARGO")?)
        .args([
            "metadata",
            "--format-version=1",
            "--locked",
            "--filter-platform",
        ])
        .arg(env::var("TARGET")?)
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        return Err("`cargo metadata` failed; to build offline, run `cargo fetch` first".into());
    }
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages
        .find(|package| package["name"] == name)
        .and_then(|package| package["manifest_path"].as_str())
        .ok_or_else(|| format!("{name} is not among the workspace's dependencies"))?;
    Ok(manifest.into())
}
