//! What `[package.metadata.runq]` says, over `[workspace.metadata.runq]`.

use anyhow::{Context, Result, anyhow, bail};
use runq_exec_search::variables::{count, seed, time};
use serde_json::{Map, Value};

use crate::settings::{Settings, nonzero_time};

/// Likely names for the table, whose keys would be ignored in silence.
const MISNAMED: [&str; 3] = ["cargo-runq", "runq-exec", "runq_exec"];
const KEYS_OF_A_TEST: &str = "schedules, max-time, seed, multi-thread, no-preempt, jitter, faults, weak-memory, watchdog and timeout";
const OTHER_KEYS: &str =
    "budget, together, no-swap, deny-unsimulated, once, real, known, serial and tests";

#[derive(Clone, Default)]
pub struct Defaults {
    pub settings: Settings,
    /// The tests that run in schedule 1 only.
    pub once: Names,
    /// The tests that run only for real.
    pub real: Names,
    /// The tests whose failures do not fail the run.
    pub known: Names,
    /// The tests that run beside no other.
    pub serial: Names,
    /// The keys for single tests, with the name that fits the fewest last.
    tests: Vec<(String, Map<String, Value>)>,
}

/// Names of tests. A `*` at the end of one stands for any text.
#[derive(Clone, Default)]
pub struct Names(Vec<String>);

pub fn fits(entry: &str, test: &str) -> bool {
    let prefix = entry.strip_suffix('*');
    prefix.map_or(entry == test, |prefix| test.starts_with(prefix))
}

impl Names {
    pub fn has(&self, test: &str) -> bool {
        self.0.iter().any(|entry| fits(entry, test))
    }

    fn add(&mut self, value: &Value) -> Result<()> {
        let names = serde_json::from_value::<Vec<String>>(value.clone());
        self.0
            .extend(names.map_err(|_| anyhow!("expected a list of test names"))?);
        Ok(())
    }
}

impl Defaults {
    /// Lays the table `runq` of `metadata` over these defaults. `scope` names it in an error.
    pub fn with(mut self, metadata: &Value, scope: &str) -> Result<Self> {
        if let Some(name) = MISNAMED.iter().find(|it| metadata.get(it).is_some()) {
            bail!("the metadata has a table `{name}`; the command reads only {scope}");
        }
        let Some(table) = metadata.get("runq") else {
            return Ok(self);
        };
        let keys = format!("{}, {OTHER_KEYS}", KEYS_OF_A_TEST.replace(" and", ","));
        read_table(table, scope, &keys, |key, value| match key {
            "tests" => Ok(true),
            _ => self.set(key, value),
        })?;
        if let Some(tests) = table.get("tests") {
            let tests = tests.as_object();
            for (name, own) in
                tests.with_context(|| format!("`tests` in {scope} must be a table"))?
            {
                let scope = format!("`tests.{name:?}` in {scope}");
                let check = |key: &str, value: &Value| set(&mut Settings::default(), key, value);
                let own = read_table(own, &scope, KEYS_OF_A_TEST, check)?;
                self.tests.push((name.clone(), own.clone()));
            }
        }
        (self.tests).sort_by_key(|(name, _)| (!name.ends_with('*'), name.len()));
        Ok(self)
    }

    pub fn settings_of(&self, test: &str) -> Result<Settings> {
        let mut settings = self.settings.clone();
        let tables = self.tests.iter().filter(|it| fits(&it.0, test));
        for (key, value) in tables.flat_map(|it| &it.1) {
            set(&mut settings, key, value)?;
        }
        Ok(settings)
    }

    pub fn has_table_for(&self, test: &str) -> bool {
        self.tests.iter().any(|it| fits(&it.0, test))
    }

    /// Whether the table of any single test gives `key` this value.
    pub fn any_test_has(&self, key: &str, value: bool) -> bool {
        (self.tests.iter()).any(|it| it.1.get(key) == Some(&value.into()))
    }

    /// Every name of a test that it has.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let lists = [&self.once, &self.real, &self.known, &self.serial];
        (lists.into_iter().flat_map(|it| &it.0)).chain(self.tests.iter().map(|it| &it.0))
    }

    /// Returns whether there is such a key.
    fn set(&mut self, key: &str, value: &Value) -> Result<bool> {
        match key {
            "budget" => self.settings.budget = Some(nonzero_time(&text(value))?),
            "together" => self.settings.together = switch(value)?,
            "no-swap" => self.settings.no_swap = switch(value)?,
            "deny-unsimulated" => self.settings.deny_unsimulated = switch(value)?,
            "once" => self.once.add(value)?,
            "real" => self.real.add(value)?,
            "known" => self.known.add(value)?,
            "serial" => self.serial.add(value)?,
            _ => return set(&mut self.settings, key, value),
        }
        Ok(true)
    }
}

/// Gives `set` each entry, and fails if that refuses its value or does not know its key.
fn read_table<'a>(
    table: &'a Value,
    scope: &str,
    keys: &str,
    mut set: impl FnMut(&str, &Value) -> Result<bool>,
) -> Result<&'a Map<String, Value>> {
    let table = (table.as_object()).with_context(|| format!("{scope} must be a table"))?;
    for (key, value) in table {
        if !set(key, value)
            .with_context(|| format!("invalid value {value} for `{key}` in {scope}"))?
        {
            bail!("unknown key `{key}` in {scope}\nThe keys are {keys}.");
        }
    }
    Ok(table)
}

/// Returns whether a single test may have such a key.
fn set(settings: &mut Settings, key: &str, value: &Value) -> Result<bool> {
    let text = text(value);
    match key {
        "schedules" => settings.schedules = Some(count(&text)?),
        "max-time" => settings.max_time = Some(time(&text)?),
        "seed" => settings.seed = Some(seed(&text)?),
        "multi-thread" => settings.multi_thread = switch(value)?,
        "no-preempt" => settings.no_preempt = switch(value)?,
        "jitter" => settings.jitter = Some(time(&text)?),
        "faults" => settings.faults = Some(list(value).parse().map_err(anyhow::Error::msg)?),
        "weak-memory" => settings.weak_memory = switch(value)?,
        "watchdog" => settings.watchdog = Some(nonzero_time(&text)?),
        "timeout" => settings.timeout = Some(nonzero_time(&text)?),
        _ => return Ok(false),
    }
    Ok(true)
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// An array's items with commas between them, as the command line has them.
fn list(value: &Value) -> String {
    match value.as_array() {
        Some(items) if items.is_empty() => "none".into(),
        Some(items) => Vec::from_iter(items.iter().map(text)).join(","),
        None => text(value),
    }
}

fn switch(value: &Value) -> Result<bool> {
    value.as_bool().context("expected true or false")
}
