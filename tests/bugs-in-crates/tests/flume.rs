#[tokio::test(flavor = "multi_thread")]
async fn a_message_outlives_its_sender() {
    let (sender, receiver) = flume::unbounded();
    tokio::spawn(async move { sender.send("done").unwrap() });
    // Any other branch of a `select!` can have the receiver polled again.
    let mut ticks = tokio::time::interval(std::time::Duration::from_millis(1));
    let mut message = receiver.recv_async();
    let message = loop {
        tokio::select! {
            message = &mut message => break message,
            _ = ticks.tick() => {}
        }
    };
    assert_eq!(message, Ok("done"));
}
