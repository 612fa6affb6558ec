//! The workers: spares that have run nothing yet, and residents that wait for their caller's next call.
//!
//! A worker runs one call at a time. So a call that spins, hangs or crashes holds only its own
//! worker, and each limit, log and kill belongs to exactly one call.

use std::collections::HashMap;
use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolyard_sandbox::Shown;
use toolyard_types::{Access, ContentHash, Limits, Result};

use crate::PoolSettings;
use crate::machine::Machine;
use crate::worker::Worker;

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
/// A resident that burns this much CPU between two sweeps is spinning.
const IDLE_CPU_ALLOWANCE: Duration = Duration::from_millis(300);
/// Booting the next spare at once would compete for a core with the call that took this one.
const REFILL_DELAY: Duration = Duration::from_millis(15);

/// Whom a worker serves. With its [`Access`], this never changes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Tenant {
    pub version: ContentHash,
    pub caller: String,
}

struct Resident {
    worker: Worker,
    access: Arc<Access>,
    idle_since: Instant,
    cpu_at_last_sweep: Option<Duration>,
}

#[derive(Default)]
struct State {
    /// Each tenant's idle workers, the last used at the end.
    residents: HashMap<Tenant, Vec<Resident>>,
    spares: Vec<Worker>,
    booting_spares: usize,
    /// Set once spares are wanted.
    spare_machine: Option<Arc<Machine>>,
    caller_gates: HashMap<String, Arc<Semaphore>>,
    tool_gates: HashMap<(Tenant, String), Arc<Semaphore>>,
}

pub(crate) struct Pool {
    settings: PoolSettings,
    limits: Limits,
    state: Mutex<State>,
    /// One permit for each worker that may be busy.
    workers: Arc<Semaphore>,
    sweeper: Once,
}

/// The right to run one call.
pub(crate) struct Turn {
    _permits: Vec<OwnedSemaphorePermit>,
}

impl Pool {
    pub fn new(settings: PoolSettings, limits: Limits) -> Arc<Self> {
        let workers = Arc::new(Semaphore::new(settings.max_workers.get().min(Semaphore::MAX_PERMITS)));
        Arc::new(Self { settings, limits, state: Mutex::default(), workers, sweeper: Once::new() })
    }

    /// Waits in line. One caller gets at most half of the workers, and one of its tools half of those.
    pub async fn turn(&self, tenant: &Tenant, tool: &str) -> Turn {
        let per_caller = self.settings.max_workers.get().div_ceil(2).min(Semaphore::MAX_PERMITS);
        let per_tool = self.settings.max_parallel_calls.get().min(per_caller.div_ceil(2));
        let gates = {
            let mut state = self.state.lock();
            let gate = |permits| move || Arc::new(Semaphore::new(permits));
            [
                state.tool_gates.entry((tenant.clone(), tool.to_owned())).or_insert_with(gate(per_tool)).clone(),
                state.caller_gates.entry(tenant.caller.clone()).or_insert_with(gate(per_caller)).clone(),
                self.workers.clone(),
            ]
        };
        let mut permits = Vec::with_capacity(gates.len());
        for gate in gates {
            permits.extend(gate.acquire_owned().await);
        }
        Turn { _permits: permits }
    }

    /// The tenant's last used worker with this access. Those whose grants have since changed are stopped.
    pub fn take_resident(&self, tenant: &Tenant, access: &Arc<Access>) -> Option<Worker> {
        let mut state = self.state.lock();
        let residents = state.residents.get_mut(tenant)?;
        let is_same = |held: &Arc<Access>| Arc::ptr_eq(held, access) || held == access;
        let is_outdated = |held: &Access| {
            held.collection == access.collection && (held.grants != access.grants || held.values != access.values)
        };
        residents.retain(|resident| is_same(&resident.access) || !is_outdated(&resident.access));
        let next = || Some(residents.remove(residents.iter().rposition(|resident| is_same(&resident.access))?).worker);
        std::iter::from_fn(next).find(Worker::is_ready)
    }

    /// A worker that has run nothing, sees `paths` and has `access`.
    pub async fn take_fresh(
        self: &Arc<Self>,
        machine: &Machine,
        mut paths: Vec<Shown>,
        access: &Arc<Access>,
    ) -> Result<Worker> {
        self.make_room();
        let mut spare = None;
        // Rights to a user's folder are fixed when a sandbox starts.
        if paths.iter().all(|shown| !shown.private) {
            spare = self.state.lock().spares.pop().filter(Worker::is_ready);
            self.refill();
        }
        let mut worker = match spare {
            Some(spare) => spare,
            None => Worker::start(machine, &self.limits, std::mem::take(&mut paths), false).await?,
        };
        worker.assign(paths, machine.egress.gateway(access.clone())).await.map(|()| worker)
    }

    pub fn put_back(self: &Arc<Self>, tenant: Tenant, access: &Arc<Access>, worker: Worker) {
        if worker.is_ready() {
            let resident =
                Resident { worker, access: access.clone(), idle_since: Instant::now(), cpu_at_last_sweep: None };
            self.state.lock().residents.entry(tenant).or_default().push(resident);
            self.sweeper.call_once(|| drop(tokio::spawn(sweep_for_ever(Arc::downgrade(self)))));
        }
    }

    pub fn retire(&self, which: impl Fn(&Tenant) -> bool) {
        self.state.lock().residents.retain(|tenant, _| !which(tenant));
    }

    pub fn resident_count(&self) -> usize {
        self.state.lock().residents.values().map(Vec::len).sum()
    }

    /// Stops the idle workers of an earlier machine, whose files have gone.
    pub fn move_to(&self, machine: &Arc<Machine>) {
        let mut state = self.state.lock();
        state.residents.clear();
        state.spares.clear();
        state.spare_machine = state.spare_machine.take().map(|_| machine.clone());
    }

    pub async fn boot_ahead(&self, machine: &Machine) {
        if machine.sandbox.method.can_attach()
            && let Ok(worker) = Worker::start(machine, &self.limits, Vec::new(), false).await
        {
            self.state.lock().spares.push(worker);
        }
    }

    pub async fn keep_spares(self: &Arc<Self>, machine: &Arc<Machine>) -> Result<()> {
        if machine.sandbox.method.can_attach() {
            self.state.lock().spare_machine = Some(machine.clone());
            while self.state.lock().spares.len() < self.settings.spares {
                if self.claim_boot() {
                    self.boot_spare(machine).await?;
                } else {
                    tokio::time::sleep(REFILL_DELAY).await;
                }
            }
        }
        Ok(())
    }

    fn refill(self: &Arc<Self>) {
        let spare_machine = self.state.lock().spare_machine.clone();
        if let Some(machine) = spare_machine
            && self.claim_boot()
        {
            let pool = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(REFILL_DELAY).await;
                if let Err(error) = pool.boot_spare(&machine).await {
                    tracing::warn!("cannot boot a spare worker: {error}");
                }
            });
        }
    }

    fn claim_boot(&self) -> bool {
        let mut state = self.state.lock();
        let is_wanted = state.spares.len() + state.booting_spares < self.settings.spares;
        state.booting_spares += usize::from(is_wanted);
        is_wanted
    }

    async fn boot_spare(&self, machine: &Machine) -> Result<()> {
        let spare = Worker::start(machine, &self.limits, Vec::new(), true).await;
        let mut state = self.state.lock();
        state.booting_spares -= 1;
        state.spares.push(spare?);
        Ok(())
    }

    /// Stops the longest idle residents, until those left and the busy workers fit the cap.
    fn make_room(&self) {
        let mut state = self.state.lock();
        let idle: usize = state.residents.values().map(Vec::len).sum();
        for _ in self.workers.available_permits()..idle {
            let lists = state.residents.values_mut().filter(|residents| !residents.is_empty());
            if let Some(residents) = lists.min_by_key(|residents| residents[0].idle_since) {
                residents.remove(0);
            }
        }
    }

    /// Stops residents that have idled too long, or that spin or grow between calls.
    async fn sweep(&self) {
        let tenants: Vec<Tenant> = self.state.lock().residents.keys().cloned().collect();
        for tenant in tenants {
            if let Some(residents) = self.state.lock().residents.get_mut(&tenant) {
                residents.retain_mut(|resident| resident.may_stay(self.settings.idle_timeout));
            }
            // Measuring takes a moment for each worker, and calls must not wait for all of them.
            tokio::task::yield_now().await;
        }
        let mut state = self.state.lock();
        state.residents.retain(|_, residents| !residents.is_empty());
        state.caller_gates.retain(|_, gate| Arc::strong_count(gate) > 1);
        state.tool_gates.retain(|_, gate| Arc::strong_count(gate) > 1);
    }
}

impl Resident {
    fn may_stay(&mut self, idle_timeout: Duration) -> bool {
        let Ok(usage) = self.worker.watch() else { return false };
        let is_spinning =
            self.cpu_at_last_sweep.replace(usage.cpu).is_some_and(|before| usage.cpu > before + IDLE_CPU_ALLOWANCE);
        !is_spinning && self.idle_since.elapsed() < idle_timeout && self.worker.is_ready()
    }
}

async fn sweep_for_ever(pool: Weak<Pool>) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        let Some(pool) = pool.upgrade() else { return };
        pool.sweep().await;
    }
}
