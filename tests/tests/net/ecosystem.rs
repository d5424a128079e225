//! tokio's I/O traits and helpers, with no tokio runtime.

use std::io::ErrorKind;
use std::time::Duration;

use futures::{SinkExt, StreamExt, TryStreamExt};
use runq_exec::net::UnixStream;
use runq_exec::{spawn, yield_now};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::codec::{Framed, FramedRead, FramedWrite, LengthDelimitedCodec, LinesCodec};

use crate::support::{kind, pattern, run, tcp_pair};

#[test]
fn a_lines_codec_runs_over_tcp() {
    run(async || {
        let (mut near, far) = tcp_pair().await?;
        spawn(async move {
            let mut lines = Framed::new(far, LinesCodec::new());
            while let Some(line) = lines.next().await {
                lines.send(line.unwrap().to_uppercase()).await.unwrap();
            }
        });
        near.write_all(b"one\ntwo\r\nthree").await?;
        near.shutdown().await?;
        let mut reply = String::new();
        near.read_to_string(&mut reply).await?;
        assert_eq!(reply, "ONE\nTWO\nTHREE\n");
        Ok(())
    });
}

#[test]
fn large_frames_cross_the_halves_of_a_unix_stream() {
    run(async || {
        let (near, mut far) = UnixStream::pair()?;
        let frames = [0, 1, 3 << 20, 100].map(|len| pattern(len, len));
        let sent = frames.clone();
        spawn(async move {
            let mut sink = FramedWrite::new(near.into_split().1, LengthDelimitedCodec::new());
            for frame in sent {
                sink.send(tokio_util::bytes::Bytes::from(frame))
                    .await
                    .unwrap();
            }
        });
        let stream = FramedRead::new(far.split().0, LengthDelimitedCodec::new());
        let received: Vec<_> = stream.map_ok(Vec::from).try_collect().await?;
        assert!(received == frames);
        Ok(())
    });
}

#[test]
fn a_mock_follows_its_script_and_wakes_its_reader() {
    run(async || {
        let (mut mock, mut script) = tokio_test::io::Builder::new()
            .write(b"ping")
            .build_with_handle();
        let client = spawn(async move {
            mock.write_all(b"ping").await?;
            let reply = mock.read_u8().await?;
            assert_eq!(kind(mock.read_u8().await), ErrorKind::TimedOut);
            std::io::Result::Ok(reply)
        });
        yield_now().await;
        assert!(!client.is_finished());
        script.read(&[7]).read_error(ErrorKind::TimedOut.into());
        assert_eq!(client.await.unwrap()?, 7);
        Ok(())
    });
}

#[test]
fn a_mocks_wait_needs_tokios_runtime() {
    run(async || {
        let mut mock = tokio_test::io::Builder::new()
            .wait(Duration::from_secs(60))
            .build();
        let error = spawn(async move { mock.read_u8().await })
            .await
            .unwrap_err();
        assert!(error.to_string().contains("Tokio"), "{error}");
        Ok(())
    });
}

#[test]
fn each_task_keeps_its_own_task_local() {
    tokio::task_local!(static ID: u32);
    run(async || {
        let tasks = [1, 2].map(|id| {
            spawn(ID.scope(id, async {
                let before = ID.get();
                yield_now().await;
                (before, ID.get())
            }))
        });
        yield_now().await;
        assert!(ID.try_get().is_err());
        for (id, task) in (1..).zip(tasks) {
            assert_eq!(task.await.unwrap(), (id, id));
        }
        Ok(())
    });
}
