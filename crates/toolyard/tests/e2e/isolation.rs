//! Keeps what a test starts off every network.

/// Runs `test` in a network namespace that has only loopback, with all that it starts. Only root
/// can enter one from a thread; for anyone else it runs as it is, and is told so.
pub fn in_isolation<T: Send>(test: impl FnOnce(bool) -> T + Send) -> T {
    #[cfg(target_os = "linux")]
    if rustix::process::geteuid().is_root() {
        use std::fs;
        use std::io::Read;
        use std::os::fd::AsFd;
        use std::process::{Command, Stdio};
        let mut holder = Command::new("unshare");
        holder
            .args(["--net", "sh", "-c", "ip link set lo up && echo && cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut holder = holder.spawn().unwrap();
        holder.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        let namespace = fs::File::open(format!("/proc/{}/ns/net", holder.id())).unwrap();
        holder.wait().unwrap();
        let inside =
            || rustix::thread::move_into_link_name_space(namespace.as_fd(), None).map(|()| test(true)).unwrap();
        return std::thread::scope(|scope| scope.spawn(inside).join().unwrap());
    }
    test(false)
}
