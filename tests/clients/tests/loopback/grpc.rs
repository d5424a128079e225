//! tonic's client against its server.

use tonic::Code;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Channel, Endpoint, Server};
use tonic_health::ServingStatus::{NotServing, Serving};
use tonic_health::pb::health_check_response::ServingStatus as Answer;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
use tonic_health::server::{HealthReporter, health_reporter};

/// Starts a server that knows of the service `shop`.
async fn connect() -> (HealthClient<Channel>, HealthReporter) {
    let (reporter, service) = health_reporter();
    reporter.set_service_status("shop", Serving).await;
    // This binds with std, and then hands the socket to tokio.
    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", incoming.local_addr().unwrap());
    let server = Server::builder().serve_with_incoming(service, incoming.with_nodelay(Some(true)));
    tokio::spawn(async { server.await.unwrap() });
    let channel = Endpoint::new(url).unwrap().connect().await.unwrap();
    (HealthClient::new(channel), reporter)
}

fn about(service: &str) -> HealthCheckRequest {
    let service = service.into();
    HealthCheckRequest { service }
}

#[tokio::test]
async fn a_call_gets_an_answer_or_a_status() {
    let (mut client, _reporter) = connect().await;
    let answer = client.check(about("shop")).await.unwrap();
    assert_eq!(answer.get_ref().status(), Answer::Serving);
    let status = client.check(about("bank")).await.unwrap_err();
    assert_eq!(status.code(), Code::NotFound);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_stream_carries_each_change() {
    let (mut client, reporter) = connect().await;
    let mut changes = client.watch(about("shop")).await.unwrap().into_inner();
    let mut next = async || changes.message().await.unwrap().unwrap().status();
    assert_eq!(next().await, Answer::Serving);
    reporter.set_service_status("shop", NotServing).await;
    assert_eq!(next().await, Answer::NotServing);
}
