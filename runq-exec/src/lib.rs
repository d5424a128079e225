//! A single-threaded async executor built on nested run queues.
