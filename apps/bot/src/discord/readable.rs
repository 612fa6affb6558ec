//! Which channels a search may look in. Discord is asked each time, since roles change.

use serde::Deserialize;
use toolyard_types::{Context, ErrorKind, Result};
use twilight_model::channel::ChannelType;
use twilight_model::channel::permission_overwrite::PermissionOverwrite;
use twilight_model::guild::Permissions;
use twilight_model::id::Id;
use twilight_model::id::marker::{ChannelMarker, GuildMarker, RoleMarker, UserMarker};
use twilight_util::permission_calculator::PermissionCalculator;

use super::{Discord, SERVICE, TOKEN};
use crate::settings::Settings;
use crate::tools::Cx;

const TO_READ: Permissions = Permissions::VIEW_CHANNEL.union(Permissions::READ_MESSAGE_HISTORY);

/// Where an answer will be posted. With no guild, it is a direct message.
#[derive(Clone, Copy)]
pub(super) struct Here {
    pub channel: i64,
    pub guild: Option<i64>,
}

tokio::task_local! {
    pub(super) static HERE: Here;
}

#[derive(Deserialize)]
struct Guild {
    owner_id: Id<UserMarker>,
    roles: Vec<Role>,
}

#[derive(Deserialize)]
struct Role {
    id: Id<RoleMarker>,
    permissions: Permissions,
}

#[derive(Deserialize)]
struct Member {
    roles: Vec<Id<RoleMarker>>,
}

#[derive(Deserialize)]
struct Channel {
    id: Id<ChannelMarker>,
    #[serde(default)]
    permission_overwrites: Vec<PermissionOverwrite>,
}

/// Those that the asker can read. Others see an answer in a server too, so there it is only that channel, and those of
/// that server that hide from nobody.
pub(crate) async fn readable_channels(cx: &Cx) -> Result<Vec<i64>> {
    let asker: Option<Id<UserMarker>> =
        cx.user.strip_prefix(SERVICE).and_then(|rest| rest.strip_prefix('.')?.parse().ok());
    let (Some(asker), Ok(here)) = (asker, HERE.try_get()) else {
        return Err(ErrorKind::Denied.error("this works only while the bot answers a message in Discord"));
    };
    let (settings, mut readable) = (Settings::of(cx)?, vec![here.channel]);
    let discord = Discord::new(&settings, cx.secret_of_home(TOKEN).await?);
    for id in settings.guilds.iter().filter(|id| here.guild.is_none_or(|own| own.unsigned_abs() == id.get())) {
        let paths = [format!("guilds/{id}"), format!("guilds/{id}/members/{asker}"), format!("guilds/{id}/channels")];
        let (Some(guild), Some(member), Some(channels)) =
            tokio::try_join!(discord.find(&paths[0]), discord.find(&paths[1]), discord.find(&paths[2]))?
        else {
            continue;
        };
        let (guild, member, channels): (Guild, Member, Vec<Channel>) =
            serde_json::from_value(serde_json::json!([guild, member, channels])).cannot("read Discord's answer")?;
        let is_open = |channel: &Channel| {
            channel.permission_overwrites.iter().all(|overwrite| !overwrite.deny.intersects(TO_READ))
                && guild.lets_read(*id, None, channel)
        };
        let allowed = channels.iter().filter(|channel| {
            guild.lets_read(*id, Some((asker, &member)), channel) && (here.guild.is_none() || is_open(channel))
        });
        readable.extend(allowed.map(|channel| channel.id.get().cast_signed()));
    }
    Ok(readable)
}

impl Guild {
    /// With no member, for someone who has no role.
    fn lets_read(&self, id: Id<GuildMarker>, member: Option<(Id<UserMarker>, &Member)>, channel: &Channel) -> bool {
        let everyone =
            self.roles.iter().find(|role| role.id == id.cast()).map_or(Permissions::empty(), |role| role.permissions);
        let roles = self.roles.iter().filter(|role| member.is_some_and(|(_, member)| member.roles.contains(&role.id)));
        let (user, roles) = (
            member.map_or(Id::new(1), |(user, _)| user),
            roles.map(|role| (role.id, role.permissions)).collect::<Vec<_>>(),
        );
        let calculator = PermissionCalculator::new(id, user, everyone, &roles).owner_id(self.owner_id);
        calculator.in_channel(ChannelType::GuildText, &channel.permission_overwrites).contains(TO_READ)
    }
}
