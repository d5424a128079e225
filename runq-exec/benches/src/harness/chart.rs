//! Draws measured rows as an SVG bar chart.

use super::{Figure, OURS, Outcome};

const WIDTH: usize = 720;
const MARGIN: usize = 16;
const LINE: usize = 20;
const BAR_START: usize = 130;
const LONGEST_BAR: f64 = 460.0;

/// The chart has a background of its own, as a page's theme need not be the system's.
const STYLE: &str = "\
text{font:13px sans-serif;fill:#1f2328}.title{font-weight:bold}
.page{fill:#fff}.ours{fill:#0969da}.other{fill:#8c959f}
@media(prefers-color-scheme:dark){text{fill:#e6edf3}.page{fill:#0d1117}.ours{fill:#4493f8}}";

/// A panel for each row, on a linear scale of its own that starts at zero.
pub fn svg(results: &[&Outcome<'_>]) -> String {
    let mut body = String::new();
    let mut y = MARGIN / 2;
    // A bar that stands alone would show nothing.
    for Outcome { row, figures } in results.iter().filter(|it| it.figures.len() > 1) {
        y += LINE;
        let title = escaped(&row.label);
        body += &format!("<text class=\"title\" x=\"{MARGIN}\" y=\"{y}\">{title}</text>\n");
        let largest = figures.iter().map(Figure::value).fold(0.0, f64::max);
        for figure in figures {
            y += LINE;
            body += &bar(figure, row.unit, largest, y);
        }
        y += LINE / 2;
    }
    let height = y + MARGIN / 2;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" role=\"img\">\n\
         <title>Benchmark results</title>\n<style>\n{STYLE}\n</style>\n\
         <rect class=\"page\" width=\"{WIDTH}\" height=\"{height}\" rx=\"6\"/>\n{body}</svg>\n"
    )
}

fn bar(figure: &Figure, unit: &str, largest: f64, y: usize) -> String {
    let (runtime, value) = (figure.runtime, figure.value());
    let class = if runtime == OURS { "ours" } else { "other" };
    // A sliver stays visible. `max` also replaces the NaN of a row of zeros.
    let width = (LONGEST_BAR * value / largest).max(1.0);
    let decimals = match value {
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!(
        "<text x=\"{MARGIN}\" y=\"{y}\">{}</text>\
         <rect class=\"{class}\" x=\"{BAR_START}\" y=\"{}\" width=\"{width:.1}\" height=\"14\"/>\
         <text x=\"{:.1}\" y=\"{y}\">{value:.decimals$} {}</text>\n",
        escaped(runtime),
        y - 12,
        BAR_START as f64 + width + 6.0,
        escaped(unit),
    )
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::{Meter, Row};

    fn draw(label: &str, ours: f64, peer: f64) -> String {
        let figures = [(OURS, ours), ("peer", peer)];
        let figures = figures.map(|(runtime, value)| Figure {
            runtime,
            samples: vec![value],
            cpu: Vec::new(),
        });
        let (row, figures) = (&Row::new("id", label, Meter::Time, 1), figures.into());
        svg(&[&Outcome { row, figures }])
    }

    #[test]
    fn bars_are_as_long_as_their_figures() {
        let chart = draw("label", 10.0, 40.0);
        let line = |name| chart.lines().find(|line| line.contains(name)).unwrap();
        assert!(line(OURS).contains("width=\"115.0\"") && line(OURS).contains(">10.0 ns<"));
        assert!(line("peer").contains("width=\"460.0\""));
    }

    #[test]
    fn a_label_stays_text_and_zeros_are_drawn() {
        let chart = draw("<a> & b", 0.0, 0.0);
        assert!(chart.contains(">&lt;a&gt; &amp; b<"));
        assert!(!chart.contains("NaN"));
    }
}
