//! Each web page, on a home with 100,000 tools and a million runs.

use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use toolyard_store::{OWNER_ID, Run, new_id};
use toolyard_types::{ErrorKind, Scope};

use crate::load::Server;
use crate::rig::{Rig, Yard, median, timed};
use crate::search::{grow, tools_and_queries};

const TOOLS: usize = 100_000;
const RUNS: usize = 1_000_000;
const PAGES: &str = "/tools /tools?sort=trending /tools?sort=used&offset=480 /tools?sort=fastest&health=working \
    /tools/generated-0 /tools/TOOL /tools/TOOL?tab=use /tools/TOOL?tab=schema /tools/TOOL?tab=health \
    /tools/TOOL?tab=versions /tools/TOOL?tab=reviews /cards/TOOL /playground /market /market?tab=agents \
    /market?tab=ideas /users/owner /collections/owner/kit /agents/owner/helper /dashboard /dashboard/approvals \
    /dashboard/collections /dashboard/agents /dashboard/conversations /dashboard/scenarios /dashboard/secrets \
    /dashboard/grants /dashboard/keys /dashboard/runs /dashboard/runs?offset=10000 /dashboard/runs/RUN \
    /dashboard/decisions /dashboard/credit /dashboard/account /admin /admin/users /admin/jobs /admin/broken \
    /admin/reports /docs /docs/api/agents";

pub async fn on_a_large_home(rig: &Rig) {
    let Some((tools, queries)) = tools_and_queries() else { return };
    let yard = Yard::new(&rig.node, rig.yard.cache.clone());
    grow(&yard, &tools, 0..TOOLS).await;
    let (tool, run) = record_runs(&yard).await;
    for line in
        ["index", "collection create kit", "collection add kit generated-0", "agent create helper --tool generated-20"]
    {
        timed(yard.command().args(line.split(' ')));
    }
    let key =
        timed(yard.command().args(["key", "create", "--scope", &Scope::ALL.map(|it| it.to_string()).join(",")])).1;
    let server = Server::start(yard.command().args(["serve", "--listen", "127.0.0.1:0"]));
    let request = |path: &str| {
        let path = path.replace("TOOL", &tool).replace("RUN", &run);
        server.request(&format!("GET {path}"), key.trim(), "")
    };
    let search = |query: &serde_json::Value| {
        request(&format!("/tools?{}", serde_urlencoded::to_string([("q", query["query"].as_str())]).unwrap()))
    };
    let searches: Arc<[_]> = (0..queries.len()).map(|place| search(&queries[place * 7919 % queries.len()])).collect();
    println!("\nPages\n\n| Page | Median, ms | p99, ms | KB |\n| --- | --- | --- | --- |");
    server.load(&searches, 1, Duration::from_secs(5)).await;
    let pages = PAGES.split_whitespace().map(|path| (path, Arc::from([request(path)]), 1));
    for (path, requests, seconds) in pages.chain([("/tools?q=", searches, 10)]) {
        let bytes = server.exchange(&requests[0]).await.len();
        let mut latencies = server.load(&requests, 1, Duration::from_secs(seconds)).await;
        latencies.sort_by(f64::total_cmp);
        println!(
            "| {path} | {:.2} | {:.2} | {} |",
            median(&latencies),
            latencies[latencies.len() * 99 / 100],
            bytes / 1000
        );
    }
}

/// Over 30 days and 10,000 tools, of which a few get most calls. Returns the busiest tool, and a run.
async fn record_runs(yard: &Yard) -> (String, String) {
    let registry = yard.registry().await;
    let mut sources = registry.store().sources(OWNER_ID).await.unwrap();
    sources.sort_by(|left, right| left.id.cmp(&right.id));
    sources.truncate(500);
    let versions = registry.store().accepted_versions(sources).await.unwrap();
    let tools =
        versions.iter().flat_map(|(source, _, tools)| tools.iter().map(move |stored| (source, &stored.tool.name)));
    let (tools, mut last) = (tools.collect::<Vec<_>>(), String::new());
    let run = |number: usize| {
        let spread = |prime: usize| (number * prime % 1_000_003) as f64 / 1_000_003.0;
        let (source, tool) = tools[(tools.len() as f64).powf(spread(7919)) as usize - 1];
        Run {
            id: new_id(),
            caller: OWNER_ID.into(),
            source_id: source.id.clone(),
            source: source.identity.name.clone(),
            version: "1.0.0".into(),
            tool: tool.clone(),
            started_at: Utc::now() - TimeDelta::minutes(((RUNS - number) * 30 * 24 * 60 / RUNS) as i64),
            duration: Duration::from_secs_f64(0.001 * 100f64.powf(spread(104_729))),
            input: r#"{"text":"An input of an ordinary length, with a few words in it."}"#.into(),
            result: if number.is_multiple_of(20) { Err(ErrorKind::Tool.error("it failed")) } else { Ok("{}".into()) },
            ..Run::default()
        }
    };
    for first in (0..RUNS).step_by(10_000) {
        let batch: Vec<Run> = (first..first + 10_000).map(run).collect();
        registry.store().add_runs(&batch).await.unwrap();
        last.clone_from(&batch[0].id);
    }
    (format!("{}::{}", tools[0].0.identity.name, tools[0].1), last)
}
