//! The pool of workers, as a long-lived process uses it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::{JoinHandle, spawn_blocking};
use toolyard_registry::{CallRequest, Caller, Registry};
use toolyard_store::{OWNER_ID, User, Window};
use toolyard_types::{ErrorKind, Result, Scope, Silent};

use crate::confinement::{is_sleeping, unique_seconds};
use crate::yard::{TestYard, eventually, fixture};

pub fn start(registry: &Arc<Registry>, caller: &Caller, tool: &str, input: Value) -> JoinHandle<Result<Value>> {
    let (registry, caller, id) = (registry.clone(), caller.clone(), tool.parse().unwrap());
    tokio::spawn(async move { registry.call(&caller, CallRequest::new(id, input), &Silent).await.result?.to_value() })
}

pub async fn call(registry: &Arc<Registry>, caller: &Caller, tool: &str, input: Value) -> Result<Value> {
    start(registry, caller, tool, input).await.unwrap()
}

/// Another user, who has added the same package.
pub async fn user_with(registry: &Registry, name: &str, package: &str) -> Caller {
    let caller = Caller { user: registry.store().add_user(User::named(name)).await.unwrap().id, ..Caller::owner() };
    registry.add(&caller, &package.parse().unwrap(), &Silent).await.unwrap();
    caller
}

async fn worker_of(registry: &Arc<Registry>, caller: &Caller) -> Value {
    call(registry, caller, "unruly::identify", json!({"go": 1})).await.unwrap()["workerId"].clone()
}

#[tokio::test]
async fn a_worker_serves_one_caller_until_it_fails_badly() {
    let yard = TestYard::new().adding("unruly");
    let (registry, owner) = (yard.registry().await, Caller::owner());
    let other = user_with(&registry, "other", &fixture("unruly")).await;
    let first = worker_of(&registry, &owner).await;
    assert_ne!(worker_of(&registry, &other).await, first);
    call(&registry, &owner, "unruly::read", json!({"path": "absent"})).await.unwrap_err();
    assert_eq!(worker_of(&registry, &owner).await, first);

    let crash = call(&registry, &owner, "unruly::crash", json!({"go": 1})).await.unwrap_err();
    assert!(crash.message.contains("ended with signal"), "{crash}");
    assert_ne!(worker_of(&registry, &owner).await, first);
}

#[tokio::test]
async fn stuck_calls_hold_up_no_other_tool_or_caller() {
    let yard = TestYard::new().with("pool.max_workers = 8\nlimits.time = '10m'").adding("unruly");
    let (registry, owner) = (yard.registry().await, Caller::owner());
    let other = user_with(&registry, "other", &fixture("unruly")).await;
    let stick = |tool| (0..20).map(|_| start(&registry, &owner, tool, json!({"limitMs": 15_000}))).collect::<Vec<_>>();
    let mut stuck = stick("unruly::hang");
    call(&registry, &owner, "unruly::echo", json!({"a": 1})).await.unwrap();
    stuck.extend(stick("unruly::spin"));
    for _ in 0..20 {
        call(&registry, &other, "unruly::echo", json!({"a": 1})).await.unwrap();
    }
    assert!(stuck.iter().all(|call| !call.is_finished()));
    // A call that is given up frees its worker.
    stuck.iter().for_each(JoinHandle::abort);
    assert_eq!(call(&registry, &owner, "unruly::hang", json!({"limitMs": 1})).await.unwrap(), "survived");
}

#[tokio::test]
async fn the_cap_evicts_the_longest_idle_worker() {
    let yard = TestYard::new().with("pool.max_workers = 2").adding("unruly");
    let registry = yard.registry().await;
    let users = [
        Caller::owner(),
        user_with(&registry, "b", &fixture("unruly")).await,
        user_with(&registry, "c", &fixture("unruly")).await,
    ];
    let mut workers = Vec::new();
    for user in &users {
        workers.push(worker_of(&registry, user).await);
    }
    assert_eq!(worker_of(&registry, &users[1]).await, workers[1]);
    assert_eq!(worker_of(&registry, &users[2]).await, workers[2]);
    assert_ne!(worker_of(&registry, &users[0]).await, workers[0]);
}

#[tokio::test]
async fn an_idle_worker_goes_with_all_that_it_started() {
    for (_, yard) in TestYard::in_each_sandbox() {
        let (yard, seconds) = (yard.with("pool.idle_timeout = '2s'").adding("unruly"), unique_seconds());
        let registry = yard.registry().await;
        call(&registry, &Caller::owner(), "unruly::daemonise", json!({"seconds": seconds, "waitMs": 1000}))
            .await
            .unwrap();
        let started = std::time::Instant::now();
        let watch = move || {
            eventually("the grandchild starts", || is_sleeping(&seconds));
            eventually("the grandchild ends", || !is_sleeping(&seconds));
        };
        spawn_blocking(watch).await.unwrap();
        assert!(started.elapsed().as_secs() < 30, "it ended by itself");
    }
}

#[tokio::test]
async fn a_worker_that_spins_between_calls_is_stopped() {
    let yard = TestYard::new().adding("unruly");
    let (registry, owner) = (yard.registry().await, Caller::owner());
    let spinner = call(&registry, &owner, "unruly::spinLater", json!({"limitMs": 5000})).await.unwrap();
    tokio::time::sleep(Duration::from_secs(8)).await;
    assert_ne!(worker_of(&registry, &owner).await, spinner);
}

#[tokio::test]
async fn a_change_by_another_process_holds_from_the_next_call() {
    let yard = TestYard::new().with_own_cache().adding("unruly");
    let (registry, caller) = (yard.registry().await, Caller::with_scopes(OWNER_ID, [Scope::Run]));
    worker_of(&registry, &caller).await;
    yard.run(&["remove", "unruly"]).ok();
    assert_eq!(
        registry.show(&caller, &"unruly".parse().unwrap(), None, &Silent).await.unwrap_err().kind,
        ErrorKind::NotFound
    );
    yard.run(&["add", "./unruly"]).ok();
    worker_of(&registry, &caller).await;
}

#[tokio::test]
async fn every_one_of_many_calls_is_answered_and_recorded() {
    let yard = TestYard::new().adding("unruly");
    let (registry, owner) = (yard.registry().await, Caller::owner());
    let calls: Vec<_> =
        (0..600).map(|number| start(&registry, &owner, "unruly::echo", json!({"number": number}))).collect();
    for (number, call) in calls.into_iter().enumerate() {
        assert_eq!(call.await.unwrap().unwrap(), json!({"number": number}));
    }
    assert_eq!(registry.runs(&owner, None, Window::first(1000)).await.unwrap().len(), 600);
}

#[tokio::test]
async fn a_running_call_keeps_its_files_and_a_pool_outlives_its_cache() {
    let yard = TestYard::new().with_own_cache().adding("unruly");
    let (registry, owner) = (yard.registry().await, Caller::owner());
    let own_file = call(&registry, &owner, "unruly::ownFile", json!({"go": 1})).await.unwrap();
    let line = format!("sleep 2; wc -l {}", own_file.as_str().unwrap());
    let running = start(&registry, &owner, "unruly::shell", json!({"line": line}));
    tokio::time::sleep(Duration::from_millis(300)).await;
    yard.run(&["remove", "unruly"]).ok();
    assert!(running.await.unwrap().unwrap().to_string().contains("index.js"));

    yard.run(&["add", "./unruly"]).ok();
    call(&registry, &owner, "unruly::crash", json!({"go": 1})).await.unwrap_err();
    std::fs::remove_dir_all(&yard.cache).unwrap();
    worker_of(&registry, &owner).await;
}
