//! Tells the functions that order threads in ways which `--weak-memory` cannot see.

use std::collections::HashSet;

use object::{Architecture, File, Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::protocol::{Kind, Role};

pub const STD: [&str; 3] = ["alloc", "core", "std"];

pub struct Roles {
    /// The crates that have a fence in assembly.
    fenced: HashSet<String>,
}

impl Roles {
    pub fn of(file: &File<'_>) -> Self {
        let is_arm = file.architecture() == Architecture::Aarch64;
        let symbols = file.symbols().filter(|it| it.kind() == SymbolKind::Text);
        let fenced = symbols.filter_map(|symbol| {
            let section = file.section_by_index(symbol.section_index()?).ok()?;
            let code = section.data_range(symbol.address(), symbol.size()).ok()??;
            let has_fence = if is_arm {
                has_arm_fence(code)
            } else {
                has_x86_fence(code)
            };
            let name =
                has_fence.then(|| rustc_demangle::try_demangle(symbol.name().ok()?).ok())??;
            Some(crate_of(&name.to_string()).to_owned())
        });
        // std's precompiled code has real fences, and its types may lead the name of another crate's function.
        let fenced = fenced.filter(|it| !STD.contains(&it.as_str()));
        Self {
            fenced: fenced.collect(),
        }
    }

    pub fn find(&self, name: &str, kind: Kind) -> Role {
        let path = name.trim_start_matches('<');
        match kind {
            Kind::Ours | Kind::Std if name.contains("runq_harness::") => Role::Harness,
            Kind::Dependency if name.starts_with("core::ptr::drop_in_place") => Role::DropGlue,
            Kind::Workspace | Kind::Dependency if self.fenced.contains(crate_of(name)) => {
                Role::Fenced
            }
            Kind::Std if name.contains("_volatile") => Role::Volatile,
            Kind::Std if !path.starts_with("std::") => Role::None,
            Kind::Std if path.ends_with("::unpark") => Role::Unpark,
            Kind::Std if path.starts_with("std::thread::scoped::scope") => Role::Scope,
            Kind::Std
                if path.starts_with("std::sync::") || path.starts_with("std::sys::sync::") =>
            {
                Role::Lock
            }
            _ => Role::None,
        }
    }
}

fn crate_of(name: &str) -> &str {
    let name = name.trim_start_matches(['<', '&']);
    name.split([':', '[']).next().unwrap_or(name)
}

/// The compiler's own atomic instructions have all become calls, so any that is left is assembly.
fn has_x86_fence(code: &[u8]) -> bool {
    (0..code.len()).any(|start| {
        matches!(
            code[start..],
            // `mfence`.
            [0x0f, 0xae, 0xf0, ..]
            // `lock not` on memory, and `lock cmpxchg16b`.
            | [0xf0, 0x48 | 0x49, 0xf7, 0x10..=0x17, ..]
            | [0xf0, 0x48 | 0x49, 0x0f, 0xc7, ..]
            // `lock add` and `lock or` on the top of the stack.
            | [0xf0, 0x83, 0x04 | 0x0c | 0x44 | 0x4c, 0x24, ..]
            | [0xf0, 0x48, 0x83, 0x04 | 0x0c, 0x24, 0x00, ..]
        ) && !is_in_displacement(code, start)
    })
}

/// Whether the bytes from `start` look like the distance of a call, a jump or a static. A large program
/// has so many of those that one would pass for `mfence`.
fn is_in_displacement(code: &[u8], start: usize) -> bool {
    let follows_opcode = |it: u8| matches!(it, 0xe8 | 0xe9) || it & 0xc7 == 0x05;
    match code[start.saturating_sub(1)..] {
        [before, 0x0f, 0xae, 0xf0, 0xfe | 0xff | 0 | 1, ..] => follows_opcode(before),
        _ => false,
    }
}

/// `dmb`, with any option.
fn has_arm_fence(code: &[u8]) -> bool {
    (code.as_chunks().0.iter()).any(|it| u32::from_le_bytes(*it) & 0xffff_f0ff == 0xd503_30bf)
}

#[cfg(test)]
mod tests {
    use super::has_x86_fence;

    #[test]
    fn the_distance_of_a_call_is_no_fence() {
        assert!(has_x86_fence(&[0x55, 0x0f, 0xae, 0xf0, 0xc3]));
        assert!(!has_x86_fence(&[0xe8, 0x0f, 0xae, 0xf0, 0xff]));
    }
}
