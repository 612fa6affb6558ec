//! Toolyard as its users meet it: the real binary, sandbox, package manager and packages.

mod accounts;
mod agents;
mod approvals;
mod authoring;
#[cfg(feature = "avatar")]
mod avatar;
#[cfg(all(feature = "bot", feature = "check"))]
mod bot;
#[cfg(feature = "bot")]
mod bot_tools;
#[cfg(all(feature = "bot", feature = "check"))]
mod bot_writing;
mod browser;
mod catalogue;
#[cfg(feature = "check")]
mod check;
#[cfg(feature = "check")]
mod check_review;
#[cfg(feature = "check")]
mod check_validators;
#[cfg(feature = "check")]
mod cluster;
mod commands;
#[cfg(all(feature = "avatar", feature = "world"))]
mod composing;
mod confinement;
mod conformance;
mod decisions;
#[cfg(feature = "devlog")]
mod devlog;
#[cfg(all(feature = "bot", feature = "check", feature = "devlog", feature = "weave"))]
mod devlog_forge;
#[cfg(feature = "dictionary")]
mod dictionary;
#[cfg(feature = "bot")]
mod discord_fake;
mod durability;
mod egress;
mod executor;
mod file_server;
#[cfg(all(feature = "bot", feature = "check"))]
mod gitea;
mod grants;
mod health;
mod importing;
mod installing;
mod isolation;
#[cfg(all(feature = "check", feature = "devlog", feature = "weave"))]
mod manual;
mod market;
mod mcp_client;
mod mcp_endpoint;
mod mcp_protocol;
mod mcp_servers;
mod model_mock;
mod models;
#[cfg(feature = "motion")]
mod motion;
mod network_mock;
mod node;
mod oauth;
mod openapi;
mod operations;
mod packages;
mod pool;
#[cfg(feature = "check")]
mod postgres;
mod project;
mod publishing;
#[cfg(feature = "quotes")]
mod quotes;
#[cfg(any(feature = "devlog", feature = "weave"))]
mod repositories;
mod rest;
#[cfg(feature = "resume")]
mod resume;
#[cfg(feature = "resume")]
mod resume_jobs;
#[cfg(feature = "resume")]
mod resume_server;
mod routes;
mod scenarios;
mod sdk;
mod search;
mod secrets;
mod server;
#[cfg(feature = "world")]
mod ssh_terminal;
mod sync;
mod teams;
#[cfg(feature = "weave")]
mod weave;
#[cfg(feature = "world")]
mod world;
#[cfg(feature = "world")]
mod world_minds;
#[cfg(feature = "check")]
mod writing;
mod yard;
