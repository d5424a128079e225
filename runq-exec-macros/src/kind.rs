//! Which attribute is being expanded.

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Main,
    Test,
}
