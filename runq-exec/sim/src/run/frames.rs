//! The frames of a backtrace.
//!
//! std gives one only as text: a line with a number and a function, then `at file:line:column`.

use std::backtrace::Backtrace;

/// Innermost first.
pub struct Frames(pub Vec<Frame>);

pub struct Frame {
    /// With its module only if its crate has full debug information, or none.
    pub function: String,
    /// With its line and column.
    pub file: Option<String>,
}

impl Frames {
    /// This is slow.
    pub fn of(backtrace: &Backtrace) -> Self {
        let mut frames: Vec<Frame> = Vec::new();
        for line in backtrace.to_string().lines().map(str::trim) {
            match (line.strip_prefix("at "), frames.last_mut()) {
                (Some(file), Some(frame)) => frame.file = Some(file.replace('\\', "/")),
                _ => frames.push(Frame {
                    function: line.split_once(": ").map_or(line, |it| it.1).to_owned(),
                    file: None,
                }),
            }
        }
        Self(frames)
    }

    /// The lines of Rust among them.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        let files = self.0.iter().filter_map(|frame| frame.file.as_deref());
        files.filter(|file| file.contains(".rs:"))
    }
}

impl Frame {
    /// Whether it is in a module whose path ends like `sync/mutex`, of a crate whose name has `owner`.
    pub fn is_in(&self, owner: &str, module: &str) -> bool {
        let (path, module) = match &self.file {
            Some(file) => (&**file, format!("/{module}.rs:")),
            None => {
                let function = self.function.trim_start_matches('<');
                let path = function.split(['<', ' ']).next().unwrap_or_default();
                (path, format!("::{}::", module.replace('/', "::")))
            }
        };
        path.contains(owner) && path.contains(&module)
    }

    /// The function's own name, without its path or its generic arguments.
    pub fn name(&self) -> String {
        let (mut path, mut depth) = (String::new(), 0_usize);
        for character in self.function.replace("->", "").chars() {
            match character {
                '<' => depth += 1,
                '>' => depth = depth.saturating_sub(1),
                _ if depth == 0 => path.push(character),
                _ => {}
            }
        }
        let name = path.rsplit("::").find(|it| !it.is_empty());
        name.unwrap_or_default().to_owned()
    }
}
