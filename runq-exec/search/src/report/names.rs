//! What a report calls tasks.

use std::collections::HashMap;

use crate::model::{OUTSIDE, Record, TaskIndex, plain};

/// The most tasks that a list names, and the most characters that it takes for more than one.
const NAMED: usize = 3;
const LIST_WIDTH: usize = 48;

/// Tells the tasks of one run apart.
pub(super) struct Names<'a> {
    record: &'a Record,
    /// For each task that shares its name, or has none, its place among those that do.
    numbers: Vec<Option<usize>>,
}

impl<'a> Names<'a> {
    pub fn new(record: &'a Record) -> Self {
        let stem = |task: TaskIndex| record.tasks[task].label.stem();
        let mut counts = HashMap::new();
        let mut numbers = vec![None];
        for task in 1..record.tasks.len() {
            let count = counts.entry(stem(task)).or_insert(0);
            *count += 1;
            numbers.push(Some(*count));
        }
        for (task, number) in numbers.iter_mut().enumerate().skip(1) {
            let label = &record.tasks[task].label;
            if counts[&stem(task)] == 1 && (label.name.is_some() || label.is_main) {
                *number = None;
            }
        }
        Self { record, numbers }
    }

    pub fn of(&self, task: TaskIndex) -> String {
        if task == OUTSIDE {
            return "the test".into();
        }
        let (group, stem) = self.record.tasks[task].label.stem();
        let group = group.map_or_else(String::new, |group| plain(group) + "/");
        match self.numbers[task] {
            Some(number) => format!("{group}{}#{number}", plain(stem)),
            None => format!("{group}{}", plain(stem)),
        }
    }

    /// The first few of `tasks`, and how many more there are.
    pub fn of_some(&self, tasks: &[TaskIndex]) -> String {
        let mut named: Vec<_> = tasks.iter().take(NAMED).map(|&it| self.of(it)).collect();
        while named.len() > 1 && named.join(", ").chars().count() > LIST_WIDTH {
            named.pop();
        }
        match tasks.len() - named.len() {
            0 => named.join(", "),
            rest => format!("{} and {rest} more", named.join(", ")),
        }
    }

    /// The name, and where the task was spawned.
    pub fn with_origin(&self, task: TaskIndex) -> String {
        match self.record.tasks[task].label.origin() {
            Some(origin) => format!("{} ({origin})", self.of(task)),
            None => self.of(task),
        }
    }

    /// The name, and for a thread or a job, whose name is only a number, what it is.
    pub fn introduce(&self, task: TaskIndex) -> String {
        match self.record.tasks[task].label.is_thread {
            true => self.with_origin(task),
            false => self.of(task),
        }
    }
}

pub(super) fn ordinal(number: u32) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
