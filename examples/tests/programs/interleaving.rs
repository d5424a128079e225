use crate::run;

#[test]
fn each_arrangement_has_its_own_order() {
    let outcome = run(env!("CARGO_BIN_EXE_interleaving"), &[]);
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);

    let table = outcome.stdout.lines().take_while(|line| !line.is_empty());
    let column = |index| {
        let cells = table
            .clone()
            .map(|line| line.split_whitespace().nth(index).unwrap());
        cells.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(column(1), "fair A1 B1 C1 A2 B2 C2 A3 B3 C3");
    assert_eq!(column(2), "exclusive A1 A2 A3 B1 B2 B3 C1 C2 C3");
    assert_eq!(column(3), "subordinate A1 B1 B2 A2 B3 C1 A3 C2 C3");
}
