//! The simulation, through the public API.

mod stepper;
