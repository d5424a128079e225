//! Code shared by the examples and their tests.
