#[tokio::test(flavor = "multi_thread")]
async fn a_message_outlives_its_sender() {
    let [left, right] = ["left", "right"].map(|message| {
        let (sender, receiver) = flume::unbounded();
        tokio::spawn(async move { sender.send(message).unwrap() });
        receiver
    });
    let messages = tokio::join!(left.recv_async(), right.recv_async());
    assert_eq!(messages, (Ok("left"), Ok("right")));
}
