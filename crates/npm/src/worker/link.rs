//! Joins a worker to its gateway, in whichever way its sandbox allows.

use toolyard_egress::{Gateway, ProxyDoor, Scrubbing};
use toolyard_sandbox::{Doors, Network, Process, Refusals, Shown, Spec};
use toolyard_types::{Context, Listener, Outcome, Result, compiled_once};

use crate::machine::{Machine, add_node_option};

#[derive(Default)]
pub(crate) struct Link {
    /// Without a network namespace, until the gateway takes it.
    proxy: Option<ProxyDoor>,
    gateway: Option<Gateway>,
    refusals: Option<Refusals>,
}

impl Link {
    pub fn prepare(machine: &Machine, spec: &mut Spec) -> Result<Self> {
        let proxy =
            (!machine.sandbox.method.can_attach()).then(ProxyDoor::open).transpose().cannot("listen on loopback")?;
        spec.network = Network::Egress { proxy_port: proxy.as_ref().map(|proxy| proxy.port) };
        // NODE_EXTRA_CA_CERTS would make Node parse all of its own roots, which takes as long as booting.
        // The system's folder is read on demand, for TLS that starts inside a raw connection.
        add_node_option(spec, "--use-openssl-ca");
        spec.paths.push(Shown::public(&machine.certificate));
        spec.env.insert("SSL_CERT_FILE".into(), machine.certificate.display().to_string());
        spec.env.insert("SSL_CERT_DIR".into(), "/etc/ssl/certs".into());
        if let Some(ProxyDoor { port, token, .. }) = &proxy {
            add_node_option(spec, &machine.preload("egress-route.cjs"));
            spec.env.insert("TOOLYARD_EGRESS".into(), format!("{port} {token}"));
        }
        Ok(Self { proxy, ..Self::default() })
    }

    #[compiled_once]
    pub async fn open(&mut self, process: &mut Process, paths: Vec<Shown>, gateway: Gateway) -> Result<()> {
        if let Some(proxy) = self.proxy.take() {
            gateway.serve_proxy(proxy)?;
        } else {
            let Doors { dns, refusals, listeners } = process.attach(paths, gateway.ports()).await?;
            gateway.serve_transparently(dns, listeners)?;
            self.refusals = Some(refusals);
        }
        self.gateway = Some(gateway);
        Ok(())
    }

    pub fn gateway(&self) -> Option<&Gateway> {
        self.gateway.as_ref()
    }

    pub fn scrubbing<'a>(&'a self, listener: &'a dyn Listener) -> Scrubbing<'a> {
        Scrubbing(self.gateway.as_ref().map(Gateway::scrubber), listener)
    }

    pub fn end_call(&self, outcome: &mut Outcome) {
        if let Some(gateway) = &self.gateway {
            gateway.end_call(outcome, self.refusals.as_ref().map(Refusals::take).unwrap_or_default());
        }
    }
}
