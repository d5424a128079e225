//! Runs tests in another process, with no variable but those asked for.

use std::process::Command;

const VARIABLES: [&str; 4] = [
    "RUNQ_SCHEDULES",
    "RUNQ_SEED",
    "RUNQ_MAX_TIME",
    "RUNQ_REPLAY",
];

pub struct Outcome {
    pub passed: bool,
    /// Standard output, then standard error.
    pub text: String,
}

pub fn run(command: &mut Command, variables: &[(&str, &str)]) -> Outcome {
    for name in VARIABLES {
        command.env_remove(name);
    }
    let output = command.envs(variables.iter().copied()).output().unwrap();
    Outcome {
        passed: output.status.success(),
        text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    }
}

impl Outcome {
    #[track_caller]
    pub fn passes_with(&self, part: &str) -> &Self {
        assert!(self.passed && self.text.contains(part), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn fails_with(&self, part: &str) -> &Self {
        assert!(!self.passed && self.text.contains(part), "{}", self.text);
        self
    }

    /// The rest of the line on which `label` first appears.
    #[track_caller]
    pub fn after(&self, label: &str) -> &str {
        let found = self.text.split_once(label);
        let (_, rest) = found.unwrap_or_else(|| panic!("no {label:?} in:\n{}", self.text));
        rest.lines().next().unwrap()
    }

    /// The token and the command at the end of each report.
    pub fn replays(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.text.lines();
        lines.filter_map(|line| line.strip_prefix("replay: RUNQ_REPLAY=")?.split_once(' '))
    }
}
