//! Calls rustc and rustdoc as cargo would in the project, through the user's wrappers.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context as _, Result};
use tempfile::NamedTempFile;

use super::context::{Context, become_program, command, end_like};
use super::script;
use crate::rustc::Arguments;
use crate::{harness, shadow, tool};

/// `words` are the mark if the package is a member, then rustc, and then its arguments.
pub(super) fn rustc(context: &Context, words: Vec<OsString>) -> Result<ExitCode> {
    let mut words = words.into_iter().peekable();
    let is_member = words.next_if(|it| *it == context.member_mark).is_some();
    let workspace_wrapper = context.workspace_wrapper.iter().filter(|_| is_member);
    let wrappers = context.wrapper.iter().chain(workspace_wrapper);
    let mut rustc = command(&Vec::from_iter(
        wrappers.map(Into::into).chain(words.next()),
    ))?;
    // Cargo's queries and a build script's probes have no crate name in their environment.
    let Some(package) = env::var_os("CARGO_CRATE_NAME").and(package()) else {
        return become_program(rustc.args(words));
    };
    let (mut arguments, mut file) = read_arguments(words.collect())?;
    let is_shadowed = package.starts_with(&context.shadow);
    let is_generated = package.starts_with(&context.store);
    if is_generated {
        // Cargo does so for a registry's crates. Of several caps, the first counts.
        arguments.0.insert(0, "--cap-lints=allow".into());
        // Nobody edits them, and this data would be half of the target folder.
        arguments.take("-C", "incremental=");
    }
    if let Some(instrumentation) = &context.instrumentation {
        arguments
            .0
            .extend(instrumentation.flags(&arguments, is_shadowed, is_generated));
    }
    if is_generated {
        harness::prepare(&mut arguments)?;
    } else if is_member {
        harness::link(&mut arguments);
    }
    let folder = move_to_project(context, &package, &mut arguments, &mut rustc);
    pass_arguments(&mut rustc, &arguments, file.as_mut())?;
    if folder.is_none() && file.is_none() {
        return become_program(&mut rustc);
    }
    let status = rustc
        .status()
        .with_context(|| tool::could_not_start(&rustc))?;
    if let (true, Some(folder), Some(output)) = (status.success(), folder, arguments.output()) {
        make_inputs_absolute(&output.with_extension("d"), &folder)?;
        if is_shadowed && arguments.is_build_script() {
            script::intercept(&output).context("could not prepare the build script")?;
        }
    }
    Ok(end_like(status))
}

pub(super) fn rustdoc(context: &Context, words: Vec<OsString>) -> Result<ExitCode> {
    let mut rustdoc = Command::new(&context.rustdoc);
    let (mut arguments, mut file) = read_arguments(words)?;
    if let Some(package) = env::var_os("CARGO_CRATE_NAME").and(package()) {
        move_to_project(context, &package, &mut arguments, &mut rustdoc);
        // This is the value of `--test-run-directory`.
        for word in arguments.0.iter_mut().filter(|it| **it == package) {
            *word = context.real_path(&package).into();
        }
    }
    pass_arguments(&mut rustdoc, &arguments, file.as_mut())?;
    let status = rustdoc.status();
    Ok(end_like(
        status.with_context(|| tool::could_not_start(&rustdoc))?,
    ))
}

fn package() -> Option<PathBuf> {
    env::var_os("CARGO_MANIFEST_DIR").map(Into::into)
}

/// Cargo compiles a local file inside the workspace from the root, by a relative path, and any
/// other from its package's folder. Gives the folder, if the package is one of the project's.
fn move_to_project(
    context: &Context,
    package: &Path,
    arguments: &mut Arguments,
    tool: &mut Command,
) -> Option<PathBuf> {
    let inner = context.inner_packages.iter().find(|it| *it == package);
    let package = shadow::real_path(&context.shadow, package).or(inner.cloned())?;
    context.name_real_manifest(tool);
    let source = arguments.source_mut()?;
    let folder = match Path::new(source).strip_prefix(&context.root) {
        Ok(relative) => {
            *source = relative.into();
            context.root.clone()
        }
        Err(_) if Path::new(source).is_absolute() => package,
        // `-Zroot-dir` has chosen the folder.
        Err(_) => env::current_dir().ok()?,
    };
    tool.current_dir(&folder);
    Some(folder)
}

/// Cargo would look for the relative paths of a dep-info file where it started the hook.
fn make_inputs_absolute(dep_info: &Path, folder: &Path) -> Result<()> {
    // Cargo does without one, if a wrapper has made none.
    if !dep_info.exists() {
        return Ok(());
    }
    let failed = || format!("could not update {}", dep_info.display());
    let absolute = |path: &str| folder.join(path).to_string_lossy().into_owned();
    let mut text = String::new();
    for line in fs::read_to_string(dep_info).with_context(failed)?.lines() {
        if let ["#", checksum, length, path] = line.splitn(4, ' ').collect::<Vec<_>>()[..]
            && checksum.starts_with("checksum:")
        {
            text += &format!("# {checksum} {length} {}", absolute(path));
        } else if let Some((output, inputs)) = line.split_once(": ")
            && !line.starts_with('#')
        {
            text += &format!("{output}:");
            // A space inside a path has a backslash before it.
            for input in inputs.replace(r"\ ", "\0").split(' ') {
                text += &format!(" {}", absolute(input).replace([' ', '\0'], r"\ "));
            }
        } else {
            text += line;
        }
        text.push('\n');
    }
    fs::write(dep_info, text).with_context(failed)
}

/// Cargo puts arguments that are too long for a command in a file. The changed ones then need one.
fn read_arguments(words: Vec<OsString>) -> Result<(Arguments, Option<NamedTempFile>)> {
    if let [word] = &words[..]
        && let Some(path) = word.to_str().and_then(|it| it.strip_prefix('@'))
    {
        let words = fs::read_to_string(path)?.lines().map(Into::into).collect();
        return Ok((Arguments(words), Some(NamedTempFile::new()?)));
    }
    Ok((Arguments(words), None))
}

fn pass_arguments(
    tool: &mut Command,
    arguments: &Arguments,
    file: Option<&mut NamedTempFile>,
) -> Result<()> {
    match file {
        Some(file) => {
            file.write_all(arguments.0.join(OsStr::new("\n")).as_encoded_bytes())?;
            tool.arg(format!("@{}", file.path().display()))
        }
        None => tool.args(&arguments.0),
    };
    Ok(())
}
