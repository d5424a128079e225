#[test]
fn the_interactive_tenant_is_answered_during_the_flood_with_and_without_groups() {
    let outcome = crate::run(env!("CARGO_BIN_EXE_tenants"), &[]);
    assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));

    let rows = Vec::from_iter(
        outcome
            .stdout
            .lines()
            .filter_map(|line| line.split_once(':')),
    );
    let labels = Vec::from_iter(rows.iter().map(|(label, _)| *label));
    assert_eq!(labels, ["without groups", "with groups"]);
    for (_, row) in rows {
        let figures = row.split_whitespace().filter_map(|word| word.parse().ok());
        let [median, worst, rate] = Vec::<f64>::from_iter(figures)[..] else {
            panic!("expected three figures in {row:?}");
        };
        assert!(median <= worst && rate > 0.0, "{row}");
    }
}
