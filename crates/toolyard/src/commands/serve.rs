//! `toolyard serve`.

use std::net::SocketAddr;

use tokio::net::TcpListener;
use toolyard_registry::Caller;
use toolyard_store::{OWNER_ID, Purpose};
use toolyard_types::{Context, Result, Silent};

use crate::output;
use crate::progress::Notices;
use crate::session::open_registry;

pub async fn serve(listen: SocketAddr) -> Result<()> {
    let registry = open_registry().await?;
    registry.check_mail_settings()?;
    let listener = (TcpListener::bind(listen).await.cannot(format_args!("listen on {listen}")))
        .map_err(|error| error.hint("choose another address with --listen"))?;
    let (address, public_url) =
        (listener.local_addr().cannot("listen")?, registry.settings().server.public_url.clone());
    let reachable =
        if address.ip().is_unspecified() { SocketAddr::from(([127, 0, 0, 1], address.port())) } else { address };
    let url =
        public_url.as_ref().map_or(format!("http://{reachable}"), |url| url.as_str().trim_end_matches('/').to_owned());
    let code = registry.code_for(&Caller::owner(), OWNER_ID, Purpose::SignIn).await?;
    output::remark(&format!("Listening on http://{address}"));
    output::remark(&format!("Sign in as the owner, once and within an hour: {url}/sign-in/{}", code.expose()));
    output::remark("For a program or an agent, make a key with: toolyard key create");
    if !address.ip().is_loopback() && public_url.is_none_or(|url| url.scheme() != "https") {
        output::remark(
            "warning: keys and passwords will cross the network unencrypted; docs/server.md shows how to add TLS",
        );
    }
    // None of this holds up the first answer.
    let warming = registry.clone();
    tokio::spawn(async move {
        let (jobs, workers) = (warming.start_jobs().await, warming.npm().keep_spares(&Silent).await);
        [jobs, workers].into_iter().filter_map(Result::err).for_each(|error| output::error(&error));
        let _ = tokio::join!(warming.keep_indexed(&Notices), warming.tend_servers(), warming.popularity());
    });
    tokio::select! {
    () = toolyard_server::serve(registry.clone(), listener, super::asked_to_stop()) => {}
    () = registry.clone().tend() => {}
    }
    registry.close().await
}
