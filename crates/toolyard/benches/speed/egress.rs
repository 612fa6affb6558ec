//! What egress adds to a request that has a key swapped in, against an HTTPS mock on loopback.

use std::fs;
use std::time::Instant;

use serde_json::{Value, json};
use toolyard_registry::grants::GrantChange;
use toolyard_registry::{CallRequest, Caller, Registry};
use toolyard_types::{Secret, Silent};

use crate::network_mock::NetworkMock;
use crate::rig::{Rig, fixtures, median, milliseconds, npm_install, timed};

const ROUNDS: usize = 5;
const REQUESTS: usize = 2000;

pub async fn requests_and_downloads(rig: &Rig) {
    let (mock, caller, folder) = (NetworkMock::start(&rig.node), Caller::owner(), fixtures().join("caller"));
    let host = format!("localhost:{}", mock.port("https"));
    let mut home = rig.yard.home();
    home.settings.network.ca_files.push(mock.folder.path().join("ca.pem"));
    let registry = Registry::open(&home, home.npm().unwrap()).await.unwrap();
    timed(rig.yard.command().arg("add").arg(&folder));
    registry
        .set_secrets(&caller, None, &[("FOO".into(), Secret::new("a-key-of-the-usual-length-0123456789"))].into())
        .await
        .unwrap();
    let grant = GrantChange { secrets: vec!["FOO".into()], hosts: vec![host.parse().unwrap()], ..Default::default() };
    registry.grant(&caller, &"caller".parse().unwrap(), None, grant, &Silent).await.unwrap();
    let project = rig.lasting.join("peers/caller");
    timed(&mut npm_install(&project, &folder));

    let inside = async |tool: &str, input: &Value| {
        let reply = registry
            .call(&caller, CallRequest::new(format!("caller::{tool}").parse().unwrap(), input.clone()), &Silent)
            .await;
        reply.result.unwrap().to_string()
    };
    let direct = |tool: &str, input: &Value| {
        let script = format!(
            "import('caller').then((m) => m.{tool}.execute({input})).then((r) => console.log(JSON.stringify(r)))"
        );
        let mut node = rig.peer(&rig.node);
        timed(
            node.args(["-e", &script])
                .current_dir(&project)
                .env("NODE_EXTRA_CA_CERTS", mock.folder.path().join("ca.pem")),
        )
    };

    let input = json!({"url": format!("https://{host}/quick"), "headers": {"x-key": "$FOO"}, "count": REQUESTS});
    let warm_half = |times: String| serde_json::from_str::<Vec<f64>>(&times).unwrap().split_off(REQUESTS / 2);
    let (mut without, mut with) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        without.extend(warm_half(direct("time", &input).1));
        with.extend(warm_half(inside("time", &input).await));
    }
    println!(
        "\nWarm HTTPS request: direct {:.3} ms, through egress {:.3} ms at the median",
        median(&without),
        median(&with)
    );

    for megabytes in [100, 1000] {
        let input = json!({"url": format!("https://{host}/megabytes?count={megabytes}"), "headers": {"x-key": "$FOO"}});
        // Resets the peak.
        fs::write("/proc/self/clear_refs", "5").unwrap();
        let (before, started) = (peak_megabytes(), Instant::now());
        assert_eq!(inside("download", &input).await, format!("{megabytes}000000"));
        let (elapsed, growth) = (milliseconds(started), peak_megabytes() - before);
        let by_node = direct("download", &input).0;
        println!(
            "{megabytes} MB download: {elapsed:.0} ms (direct, with Node's start: {by_node:.0}); Toolyard's peak memory grew {growth:.1} MB"
        );
    }
}

fn peak_megabytes() -> f64 {
    crate::rig::status_megabytes("self", "VmHWM:")
}
