//! Toolyard as its users meet it: the real binary, sandbox, package manager and packages.

mod accounts;
mod approvals;
mod authoring;
mod catalogue;
mod confinement;
mod egress;
mod executor;
mod file_server;
mod grants;
mod health;
mod installing;
mod network_mock;
mod node;
mod packages;
mod pool;
mod project;
mod publishing;
mod rest;
mod routes;
mod search;
mod secrets;
mod server;
mod sync;
mod teams;
mod yard;
