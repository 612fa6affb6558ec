//! The least that a bridge from HTTP to a server's standard input can do: the machine's ceiling.
//! It checks nothing, records nothing, and trusts that ids are unique.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use toolyard_types::Json;

use crate::load::is_whole;

pub const VARIABLE: &str = "TOOLYARD_BENCH_BARE_BRIDGE";

#[derive(serde::Deserialize)]
struct Addressed {
    id: Option<u64>,
}

/// Its arguments are a port and the server's command.
pub async fn serve() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let mut server = tokio::process::Command::new(&args[1])
        .args(&args[2..])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (waiting, (queue, queued)) =
        (Arc::new(Mutex::new(HashMap::<u64, oneshot::Sender<String>>::new())), mpsc::channel::<Json>(256));
    tokio::spawn(toolyard_mcp::write_lines(queued, server.stdin.take().unwrap()));
    let (mut lines, answered) = (BufReader::new(server.stdout.take().unwrap()).lines(), waiting.clone());
    tokio::spawn(async move {
        while let Some(line) = lines.next_line().await.unwrap() {
            let waiter = serde_json::from_str::<Addressed>(&line)
                .unwrap()
                .id
                .and_then(|id| answered.lock().unwrap().remove(&id));
            waiter.map(|waiter| waiter.send(line));
        }
    });
    let listener = TcpListener::bind(format!("127.0.0.1:{}", args[0])).await.unwrap();
    loop {
        let (mut stream, waiting, queue) = (listener.accept().await.unwrap().0, waiting.clone(), queue.clone());
        stream.set_nodelay(true).unwrap();
        tokio::spawn(async move {
            let mut request = Vec::with_capacity(4096);
            while stream.read_buf(&mut request).await.is_ok_and(|length| length > 0) {
                if is_whole(&request) {
                    let body: Json =
                        serde_json::from_slice(&request[memchr::memchr(b'{', &request).unwrap()..]).unwrap();
                    let (waiter, answer) = oneshot::channel();
                    body.parse::<Addressed>().unwrap().id.map(|id| waiting.lock().unwrap().insert(id, waiter));
                    queue.send(body).await.unwrap();
                    let answer = answer.await.unwrap_or_default();
                    let _ = stream
                        .write_all(
                            format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{answer}", answer.len()).as_bytes(),
                        )
                        .await;
                    request.clear();
                }
            }
        });
    }
}
