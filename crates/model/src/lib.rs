//! Chat, tool calls and structured output from any provider, and what they cost.
//!
//! It knows a tool only as a name and a schema. genai speaks each provider's protocol, and none of
//! its types leaves this crate.

mod chat;
mod failure;
mod frames;
mod message;
mod provider;
mod reply;
mod request;
mod settings;
mod spending;
mod structured;

pub use chat::{Chat, Model, Models, OnText};
pub use message::{Answer, Message, Prompt, ToolCall, ToolSpec};
pub use provider::ModelName;
pub use settings::ModelSettings;
pub use spending::{Budget, Caps, Price, Usage};
pub use structured::{json_in, structured};
