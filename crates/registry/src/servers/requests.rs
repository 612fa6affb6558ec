//! A server's resources, prompts and completions. They take the call path's steps, with the method as the tool's name.

use std::collections::BTreeMap;
use std::sync::Arc;

use toolyard_egress::Scrubbing;
use toolyard_store::Permission;
use toolyard_types::{ErrorKind, Fields, Json, Listener, Result, Scope, Silent, SourceRef, Tool};

use crate::call::Record;
use crate::resolve::Resolved;
use crate::{Caller, Registry};

pub struct ServerRequest<'a> {
    pub source: &'a str,
    pub collection: Option<&'a str>,
    pub method: &'a str,
    pub params: Fields,
}

impl Registry {
    pub async fn request(&self, caller: &Caller, request: ServerRequest<'_>, listener: &dyn Listener) -> Result<Json> {
        let (source, tool) = self.admit_request(caller, &request).await?;
        let (server, listener) = (source.server()?, Scrubbing(Some(&source.scrubber), listener));
        let input = Json::of(&request.params);
        // A completion comes with each key that is pressed, and a subscription has no end.
        let is_a_run = ["prompts/get", "resources/read"].contains(&request.method);
        let permission = source.permission(request.method);
        let permission = if is_a_run || permission == Permission::Deny { permission } else { Permission::Allow };
        self.apply_rule(caller, &source, (request.method, permission), &input, &BTreeMap::new()).await?;
        if is_a_run {
            self.spend_quotas(caller, &source, &tool).await?;
        }
        let mut record =
            is_a_run.then(|| Record::begin(&self.recorder, caller, &source, &tool, &input, &BTreeMap::new()));
        let mut outcome = match request.params.get("uri").and_then(Json::parse::<String>) {
            Some(uri) if request.method == "resources/subscribe" => server.subscribe(&uri, &listener).await,
            _ => server.request(request.method, request.params, &listener).await,
        };
        crate::call::finish(&mut outcome, &source, request.method);
        record.iter_mut().for_each(|record| _ = record.end(&outcome));
        outcome.result
    }

    async fn admit_request(&self, caller: &Caller, request: &ServerRequest<'_>) -> Result<(Arc<Resolved>, Tool)> {
        caller.need(Scope::Run)?;
        let wanted = SourceRef::Named { name: request.source.into(), version: None };
        let source = self.look_up(caller, &wanted, request.collection, &Silent).await?;
        if !source.is_whole() {
            return Err(
                ErrorKind::Denied.error(format!("the collection has only some of the tools of {}", request.source))
            );
        }
        source.obstacle().map(|()| (source, Tool { name: request.method.into(), ..Tool::default() }))
    }
}
