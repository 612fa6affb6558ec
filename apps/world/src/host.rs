//! The world while it runs. One process holds the lease to that; its memory is then the truth, and the tables follow.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::MissedTickBehavior;
use toolyard_agent::Agents;
use toolyard_realm::{Saved, TICKS_A_SECOND, World};
use toolyard_types::{Context, Result};

use crate::meter::Meter;
use crate::minds::Allowance;
use crate::settings::Settings;
use crate::{minds, storage};

pub(crate) const LEASE: &str = "the world";
const TICK: Duration = Duration::from_nanos(1_000_000_000 / TICKS_A_SECOND);
const TIME_BETWEEN_PLACES: Duration = Duration::from_secs(2);
/// For terminals to be put back as they were.
const FAREWELL_TIME: Duration = Duration::from_secs(1);

static OPEN: Mutex<Option<Arc<Open>>> = Mutex::new(None);

pub(crate) struct Host {
    pub agents: Arc<Agents>,
    pub settings: Settings,
    /// Never held across a wait.
    pub world: Arc<Mutex<World>>,
    /// Sends after each tick: true while the world goes on.
    pub pulse: watch::Sender<bool>,
    pub allowance: Allowance,
    pub address: OnceLock<SocketAddr>,
    pub started: Instant,
    pub ticks: Meter,
    pub frames: Meter,
    /// Changes that have been taken from the world and not yet written.
    unsaved: tokio::sync::Mutex<Option<Saved>>,
}

/// The world as this process runs it. One that runs only for a call goes on while another holds this.
pub(crate) struct Open(pub Arc<Host>);

/// Shuts the door however the run ends.
struct Running(Arc<Host>);

impl Drop for Running {
    fn drop(&mut self) {
        OPEN.lock().take_if(|open| Arc::ptr_eq(&open.0, &self.0));
        self.0.pulse.send_replace(false);
    }
}

pub(crate) fn in_this_process() -> Option<Arc<Open>> {
    OPEN.lock().clone()
}

/// Runs the world for as long as `work` takes. `None` means that another process has it, or has taken it.
pub(crate) async fn run<T, F: Future<Output = Result<T>>>(
    agents: &Arc<Agents>,
    work: impl FnOnce(Arc<Host>) -> F,
) -> Result<Option<T>> {
    let hosted = async {
        let host = Host::load(agents).await?;
        *OPEN.lock() = Some(Arc::new(Open(host.clone())));
        let running = Running(host.clone());
        // Each has a task of its own, so that no other's work comes between it and its turn.
        let mut tasks = tokio::task::JoinSet::new();
        tasks.spawn(host.clone().keep_ticking());
        tasks.spawn(host.clone().keep_saving());
        tasks.spawn(minds::tend(host.clone()));
        let outcome = tokio::select! {
            outcome = work(host.clone()) => outcome,
            Some(Err(panic)) = tasks.join_next() => Err(panic).cannot("run the world"),
        };
        tasks.shutdown().await;
        drop(running);
        let _ = tokio::time::timeout(FAREWELL_TIME, host.pulse.closed()).await;
        host.world.lock().keep_places(true);
        host.save(true).await.and(outcome)
    };
    agents.alone(LEASE, Box::pin(hosted)).await
}

impl Host {
    async fn load(agents: &Arc<Agents>) -> Result<Arc<Self>> {
        let (settings, database) = (Settings::of(agents)?, agents.store().database());
        storage::found(database, settings.seed).await?;
        let mut world = storage::load(database).await?;
        world.clear_out_players();
        Ok(Arc::new(Self {
            agents: agents.clone(),
            settings,
            world: Arc::new(Mutex::new(world)),
            pulse: watch::Sender::new(true),
            allowance: Allowance::default(),
            address: OnceLock::new(),
            started: Instant::now(),
            ticks: Meter::default(),
            frames: Meter::default(),
            unsaved: Default::default(),
        }))
    }

    async fn keep_ticking(self: Arc<Self>) {
        let mut beat = tokio::time::interval(TICK);
        beat.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            beat.tick().await;
            let started = Instant::now();
            self.world.lock().tick();
            self.ticks.add(started);
            self.pulse.send_modify(|_| {});
        }
    }

    async fn keep_saving(self: Arc<Self>) {
        let mut places_kept = Instant::now();
        loop {
            tokio::time::sleep(TICK).await;
            if places_kept.elapsed() > TIME_BETWEEN_PLACES {
                self.world.lock().keep_places(false);
                places_kept = Instant::now();
            }
            if let Err(error) = self.save(false).await {
                crate::warn(&error);
                tokio::time::sleep(TIME_BETWEEN_PLACES).await;
            }
        }
    }

    /// When this returns, all that had changed is in the tables. What fails is tried again by the next save.
    pub async fn save(&self, even_if_only_time_passed: bool) -> Result<()> {
        let mut unsaved = self.unsaved.lock().await;
        self.write(&mut unsaved).await?;
        if even_if_only_time_passed || self.world.lock().has_changes() {
            *unsaved = Some(self.world.lock().take_changes());
        }
        self.write(&mut unsaved).await
    }

    async fn write(&self, unsaved: &mut Option<Saved>) -> Result<()> {
        if let Some(saved) = unsaved {
            storage::save(self.agents.store().database(), saved).await.cannot("save the world")?;
        }
        *unsaved = None;
        Ok(())
    }

    /// Waits, tick by tick, for at most `patience`.
    pub async fn until(&self, patience: Duration, holds: impl Fn(&World) -> bool) {
        let mut pulse = self.pulse.subscribe();
        let wait = async { while !holds(&self.world.lock()) && *pulse.borrow() && pulse.changed().await.is_ok() {} };
        let _ = tokio::time::timeout(patience, wait).await;
    }

    /// For a world that runs only for a call: waits for the calls that have joined it, and lets no more in.
    pub async fn see_out_guests(&self) {
        while OPEN.lock().take_if(|open| Arc::strong_count(open) == 1).is_none() {
            tokio::time::sleep(TICK).await;
        }
    }
}
