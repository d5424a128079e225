//! Copies futures-executor's `LocalPool` tests from cargo's copy of that crate into `OUT_DIR`,
//! pointed at `runq_exec::pool`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=../Cargo.lock");

    let original = manifest_of("futures-executor")?.with_file_name("tests/local_pool.rs");
    let tests = fs::read_to_string(&original)
        .map_err(|error| format!("cannot read {}: {error}", original.display()))?;
    fs::write(
        Path::new(&env::var("OUT_DIR")?).join("local_pool.rs"),
        tests.replace("futures::executor", "runq_exec::pool"),
    )?;
    Ok(())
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
