//! Fetches and reads an OpenAPI document.

use bytes::Bytes;
use toolyard_openapi::{Api, MAX_DOCUMENT_BYTES, Operations};
use toolyard_types::{Context, Declared, ErrorKind, Launch, Progress, Remote, Result};

use super::launched::{Addition, Draft, host_name, remote, source_name};
use crate::{Caller, Registry};

impl Registry {
    pub(super) async fn draft_api(
        &self,
        caller: &Caller,
        addition: Addition,
        progress: &dyn Progress,
    ) -> Result<Draft> {
        let Addition { name, url, headers, document, document_url, .. } = addition;
        let typed = document_url.map(|url| remote(caller, &url, Default::default())).transpose()?;
        let (bytes, location) = match (document, &typed) {
            (Some(text), _) => (Bytes::from(text), None),
            (None, Some(typed)) => {
                progress.step("Downloading the document");
                self.download(typed, MAX_DOCUMENT_BYTES).await.map(|(bytes, url)| (bytes, Some(url)))?
            }
            (None, None) => return Err(ErrorKind::Usage.error("it has no document")),
        };
        let (is_named_by_user, is_own_file) = (url.is_some(), typed.is_none());
        let read = move || -> Result<_> {
            let api = Api::parse(&bytes)?;
            let (name, url) = (
                source_name(&name.unwrap_or_else(|| api.title())),
                url.map_or_else(|| api.base_url(location.as_ref()), Ok)?,
            );
            Ok((api.operations(&name)?, name, url, api.title(), api.version()))
        };
        let (Operations { tools, warnings, query_keys }, name, url, title, label) =
            tokio::task::spawn_blocking(read).await.cannot("read the document")??;
        let mut api = Remote { query_keys, ..remote(caller, &url, headers)? };
        // A stranger's document must not aim calls at this machine's neighbours.
        api.may_be_private &= is_named_by_user || is_own_file || api.host() == typed.and_then(|typed| typed.host());
        let mut draft = Draft::new(&name, format!("openapi:{}", host_name(api.host())), Launch::OpenApi(api));
        draft.tools =
            tools.into_iter().map(|(tool, operation)| (tool, Declared { operation, ..Declared::default() })).collect();
        draft.about.description = Some(toolyard_types::text::head(&title, 1000));
        Ok(Draft { label: Some(label), warnings, ..draft })
    }
}
