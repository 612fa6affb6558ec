//! The system's OpenSSH client on a pseudo-terminal, with an emulator behind it; and a link that can be watched or stalled.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{Winsize, tcsetwinsize};

const PATIENCE: Duration = Duration::from_secs(60);

/// With none of the user's own settings or keys. A key of that name is made if there is none; the name's end is its type.
pub fn ssh(folder: &Path, key: &str, port: u16) -> Command {
    let (file, kind) = (folder.join(key), key.rsplit_once('.').map_or("ed25519", |(_, kind)| kind));
    if !file.exists() {
        assert!(
            Command::new("ssh-keygen").args(["-q", "-N", "", "-t", kind, "-f"]).arg(&file).status().unwrap().success()
        );
    }
    let mut command = Command::new("ssh");
    command.args(["-F", "none", "-p", &port.to_string(), "-i"]).arg(file).env("TERM", "xterm-256color");
    let known = format!("UserKnownHostsFile={}", folder.join("known_hosts").display());
    for option in [
        &known,
        "StrictHostKeyChecking=accept-new",
        "HostKeyAlias=world",
        "IdentitiesOnly=yes",
        "IdentityAgent=none",
        "BatchMode=yes",
    ] {
        command.args(["-o", option]);
    }
    command.arg("127.0.0.1");
    command
}

pub struct Seen {
    pub emulator: vt100::Parser,
    /// Each read, with its time.
    pub reads: Vec<(Instant, Vec<u8>)>,
}

pub struct Terminal {
    pub client: Child,
    keyboard: File,
    pub seen: Arc<Mutex<Seen>>,
}

pub fn emulator(columns: u16, rows: u16) -> vt100::Parser {
    vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0)
}

impl Terminal {
    pub fn open(mut command: Command, columns: u16, rows: u16) -> Self {
        let pair = nix::pty::openpty(None, None).unwrap();
        // The copies, unlike these, are not inherited by other tests' processes.
        let [keyboard, mut display] = [(); 2].map(|()| File::from(pair.master.try_clone().unwrap()));
        let [input, output, errors] = [(); 3].map(|()| pair.slave.try_clone().unwrap());
        drop(pair);
        tcsetwinsize(&keyboard, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let client = command.stdin(input).stdout(output).stderr(errors).spawn().unwrap();
        let seen = Arc::new(Mutex::new(Seen { emulator: emulator(columns, rows), reads: Vec::new() }));
        let (shared, mut buffer) = (seen.clone(), vec![0; 1 << 16]);
        std::thread::spawn(move || {
            while let Ok(length @ 1..) = display.read(&mut buffer) {
                let (time, mut seen) = (Instant::now(), shared.lock().unwrap());
                seen.emulator.process(&buffer[..length]);
                seen.reads.push((time, buffer[..length].into()));
            }
        });
        Self { client, keyboard, seen }
    }

    /// Gives a new key its name.
    pub fn named(self, name: &str) -> Self {
        self.sees("Your name").press(&format!("{name}\r")).sees("online");
        self
    }

    pub fn press(&self, keys: &str) -> &Self {
        (&self.keyboard).write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.seen.lock().unwrap().emulator = emulator(columns, rows);
        tcsetwinsize(&self.keyboard, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        kill_process(Pid::from_child(&self.client), Signal::WINCH).unwrap();
    }

    pub fn screen(&self) -> vt100::Screen {
        self.seen.lock().unwrap().emulator.screen().clone()
    }

    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> &Self {
        let started = Instant::now();
        while !holds(&self.screen()) {
            assert!(started.elapsed() < PATIENCE, "never seen: {what}\n{}", self.screen().contents());
            std::thread::sleep(Duration::from_millis(25));
        }
        self
    }

    #[track_caller]
    pub fn sees(&self, text: &str) -> &Self {
        self.until(text, |screen| screen.contents().contains(text))
    }

    /// All that has come since this was last asked.
    pub fn take_bytes(&self) -> Vec<u8> {
        self.seen.lock().unwrap().reads.drain(..).flat_map(|(_, bytes)| bytes).collect()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.client.kill().and_then(|()| self.client.wait());
    }
}

/// One connection to a port on loopback.
#[derive(Default)]
pub struct Link {
    pub port: u16,
    pub bytes_down: AtomicUsize,
    /// Nothing is read from the server.
    pub is_stalled: AtomicBool,
}

impl Link {
    pub fn to(server: u16) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let link = Arc::new(Self { port: listener.local_addr().unwrap().port(), ..Self::default() });
        let own = link.clone();
        std::thread::spawn(move || {
            let (client, server) = (listener.accept().unwrap().0, TcpStream::connect(("127.0.0.1", server)).unwrap());
            [&client, &server].into_iter().for_each(|stream| stream.set_nodelay(true).unwrap());
            rustix::net::sockopt::set_socket_recv_buffer_size(&server, 32 * 1024).unwrap();
            std::thread::scope(|scope| {
                scope.spawn(|| std::io::copy(&mut &client, &mut &server).and(server.shutdown(Shutdown::Both)));
                let mut buffer = [0; 4096];
                while let Ok(length @ 1..) = (&server).read(&mut buffer)
                    && (&client).write_all(&buffer[..length]).is_ok()
                {
                    own.bytes_down.fetch_add(length, Ordering::Relaxed);
                    while own.is_stalled.load(Ordering::Relaxed) {
                        std::thread::sleep(Duration::from_millis(20));
                    }
                }
            });
        });
        link
    }
}
