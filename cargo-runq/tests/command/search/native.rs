//! runq-exec's own API inside tokio's runtimes.

use super::{project, search};

#[test]
#[ignore = "builds a project"]
fn a_search_allows_and_refuses_what_a_real_run_does() {
    let project = project();
    for options in ["--schedules 30", "--real"] {
        let (ran, lines) = search(&project, &format!("--test native {options}"));
        assert_eq!(lines.len(), 8, "{}", ran.stderr);
        for line in lines.values() {
            assert_eq!(line["outcome"], "passed", "{line}\n{}", ran.stderr);
        }
    }
}
