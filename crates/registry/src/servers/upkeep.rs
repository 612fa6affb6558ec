//! Keeps running servers in step with the database and the settings.

use std::time::Duration;

use toolyard_types::{ErrorKind, Result, Scope, Silent, SourceRef};

use crate::{Caller, Registry};

const INTERVAL: Duration = Duration::from_secs(1);

impl Registry {
    /// For processes that serve many calls. It never returns.
    pub async fn tend_servers(&self) {
        let mut seen = None;
        let revoked = async {
            loop {
                tokio::time::sleep(INTERVAL).await;
                let now = self.store.change_count().await.ok();
                if std::mem::replace(&mut seen, now) != now {
                    self.stop_outdated().await;
                }
            }
        };
        let kept = self.settings.mcp.keep_alive.iter().map(async |name| {
            loop {
                if let Err(error) = self.keep_alive(name).await {
                    tracing::info!("cannot keep {name} alive: {error}");
                }
                tokio::time::sleep(INTERVAL).await;
            }
        });
        let displaced = async {
            loop {
                tokio::time::sleep(2 * INTERVAL).await;
                let _ = self.stop_displaced().await;
            }
        };
        tokio::join!(revoked, displaced, futures_util::future::join_all(kept));
    }

    /// A server works between calls too, so it must not outlast its grants.
    async fn stop_outdated(&self) {
        for running in self.servers.running() {
            let (spec, caller) = (&running.spec, Caller::with_scopes(&running.spec.caller, [Scope::Run]));
            let wanted = SourceRef::Named { name: spec.name.clone(), version: None };
            let may_go_on = match self.look_up(&caller, &wanted, spec.collection.as_deref(), &Silent).await {
                Ok(now) => now.server.as_ref().is_some_and(|server| server.continues(&running)),
                Err(error) => error.kind == ErrorKind::System,
            };
            if !may_go_on {
                tokio::spawn(async move { running.stop().await });
            }
        }
    }

    async fn keep_alive(&self, name: &str) -> Result<()> {
        let source = self
            .look_up(&Caller::owner(), &SourceRef::Named { name: name.into(), version: None }, None, &Silent)
            .await?;
        if !source.server()?.is_running() {
            source.obstacle()?;
            source.server()?.live_offer().await?;
        }
        Ok(())
    }
}
