//! A Markdown table, whose lines are known by their first cell.

use std::fmt;

#[derive(Default)]
pub struct Table {
    head: Vec<String>,
    lines: Vec<Vec<String>>,
}

impl Table {
    /// Cells beyond the last heading are left out.
    pub fn new(head: &[&str], lines: impl Iterator<Item = Vec<String>>) -> Self {
        Table {
            head: head.iter().map(|&it| it.to_owned()).collect(),
            lines: lines.collect(),
        }
    }

    /// The first table in `text`, or an empty one.
    pub fn parse(text: &str) -> Self {
        let lines = text.lines().skip_while(|line| !line.starts_with('|'));
        let lines = lines.map_while(|line| line.strip_prefix('|')?.strip_suffix('|'));
        let mut lines = lines.map(|line| line.split('|').map(|it| it.trim().to_owned()).collect());
        Table {
            head: lines.next().unwrap_or_default(),
            lines: lines.skip(1).collect(),
        }
    }

    /// The lines named by `labels`, in that order. A cell is from `newer` if it has one there.
    pub fn updated<'a>(&self, newer: &Table, labels: impl Iterator<Item = &'a str>) -> Table {
        let mut head = self.head.clone();
        if !newer.lines.is_empty() {
            let added = newer.head.iter().filter(|it| !self.head.contains(it));
            head.extend(added.cloned());
        }
        let line = |label| {
            let cell = |heading: &String| newer.cell(label, heading).or(self.cell(label, heading));
            let cells: Vec<_> = head.iter().map(cell).collect();
            cells.first().copied().flatten()?;
            let cells = cells.into_iter().map(|it| it.cloned().unwrap_or_default());
            Some(cells.collect())
        };
        let lines = labels.filter_map(line).collect();
        Table { head, lines }
    }

    fn cell(&self, label: &str, heading: &str) -> Option<&String> {
        let line = self.lines.iter().find(|cells| cells[0] == label)?;
        line.get(self.head.iter().position(|it| it == heading)?)
    }
}

/// An empty table prints nothing.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lines.is_empty() {
            return Ok(());
        }
        let columns = self.head.len();
        writeln!(f, "| {} |", self.head.join(" | "))?;
        writeln!(f, "|{}", "---|".repeat(columns))?;
        let mut lines = self.lines.iter();
        lines.try_for_each(|cells| writeln!(f, "| {} |", cells[..columns].join(" | ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "| Row | A | B |\n|---|---|---|\n| x | 1 |  |\n| z | 2 | 3 |\n";

    fn updated(newer: &str) -> String {
        let old = Table::parse(&format!("Before.\n\n{OLD}\n| Another |\n"));
        let labels = ["x", "y", "z"].into_iter();
        old.updated(&Table::parse(newer), labels).to_string()
    }

    #[test]
    fn a_table_with_nothing_newer_stays_as_it_is() {
        assert_eq!(updated(""), OLD);
        assert_eq!(updated("| Row | C |\n|---|---|\n"), OLD);
    }

    #[test]
    fn an_update_adds_lines_and_columns_and_keeps_the_other_cells() {
        assert_eq!(
            updated("| Row | B | C |\n|---|---|---|\n| z | 4 | 5 |\n| y | 6 | 7 |\n"),
            "| Row | A | B | C |\n|---|---|---|---|\n\
             | x | 1 |  |  |\n| y |  | 6 | 7 |\n| z | 2 | 4 | 5 |\n"
        );
    }
}
