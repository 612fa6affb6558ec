//! Has a model draw a landmark, once.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, json};
use toolyard_model::{Caps, Usage, structured};
use toolyard_realm::art::Sprite;
use toolyard_realm::palette::PAINTS;
use toolyard_realm::terrain::{Site, SiteKind};
use toolyard_store::OWNER_ID;
use toolyard_types::Result;

use crate::host::Host;

#[derive(Deserialize, JsonSchema)]
struct Drawing {
    rows: Vec<String>,
}

pub(super) async fn draw(host: Arc<Host>, site: Site) -> Result<()> {
    let SiteKind::Landmark { story, .. } = site.kind else { return Ok(()) };
    let (model, daily) = (host.agents.model(OWNER_ID, None, None).await?, host.agents.daily_budget(OWNER_ID).await?);
    let Some(share) = host.set_aside(false, model.has_price()).await? else { return Ok(()) };
    let caps = Caps { tokens: Some(share.tokens), cost: model.has_price().then_some(share.cost) };
    let (budget, land) =
        (daily.for_run(caps, Usage::default()), host.world.lock().map.land.wild(site.at).ground.name());
    let palette = Map::from_iter(PAINTS.iter().map(|(letter, .., name)| (char::from(*letter).into(), (*name).into())));
    let input = json!({"name": site.name, "story": story, "land": land, "palette": palette});
    let check = |drawing: &Drawing| Sprite::drawn(&drawing.rows).map(drop);
    let drawing = structured(&*model, include_str!("landmark.md"), &input, &budget, check).await;
    host.settle(share, budget.spent()).await?;
    Sprite::drawn(&drawing?.rows).into_iter().for_each(|sprite| host.world.lock().set_drawing(site.at, sprite));
    Ok(())
}
