//! The built-in tools of the `bot` app.
