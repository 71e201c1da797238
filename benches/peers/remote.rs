//! Pushes and pulls, beside restic on the same SeaweedFS.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;
use std::{fs, thread};

use crate::measure::{Target, peak_memory, print_limit, print_times, race, time};
use crate::scale::{filled, path};
use crate::server::{ACCESS_KEY, BUCKET, SECRET_KEY, Server};
use crate::turns::{SMALL_TREE, kernel};
use crate::workspace::{Workspace, installed};

const ROUNDS: usize = 5;
const EDITS: usize = 11;

struct Remote {
    endpoint: String,
    key: String,
}

impl Remote {
    fn with_credentials(&self, mut command: Command) -> Command {
        command.env("AWS_ACCESS_KEY_ID", ACCESS_KEY).env("AWS_SECRET_ACCESS_KEY", SECRET_KEY);
        command.env("AWS_ENDPOINT_URL", &self.endpoint);
        command
    }

    /// Each `place` has a prefix and a turn store of its own.
    fn ckpt(&self, project: &Workspace, place: &str, words: &str) -> Command {
        let mut ckpt = self.with_credentials(project.ckpt(words));
        ckpt.env("CKPT_REMOTE", format!("s3://{BUCKET}/ckpt-{place}")).env("CKPT_KEY", &self.key);
        ckpt.env("CKPT_HOME", project.beside(&format!("store-{place}")));
        ckpt
    }

    fn restic(&self, project: &Workspace, place: usize, words: &str) -> Command {
        let mut restic = self.with_credentials(project.program("restic", words));
        restic.env("RESTIC_REPOSITORY", format!("s3:{}/{BUCKET}/restic-{place}", self.endpoint));
        restic.env("RESTIC_PASSWORD", "bench").env("AWS_DEFAULT_REGION", "us-east-1");
        restic
    }
}

pub fn run() {
    let Some(server) = installed("restic").and_then(|_| Server::start(7000)) else {
        return println!("\nSkipped: put restic on PATH, and set CKPT_TEST_WEED to SeaweedFS.");
    };
    let Some(project) = kernel(&SMALL_TREE) else { return };
    let key = project.ckpt("remote keygen").output().unwrap().stdout;
    let remote = Remote { endpoint: server.endpoint(), key: String::from_utf8(key).unwrap() };
    first_push_and_pull(&remote, &project);
    one_line_edits(&remote, &project, "10,000 files", "fs/open.c");
    one_line_edits(&remote, &filled(78_000), "78,000 files", &path(0));
}

fn first_push_and_pull(remote: &Remote, project: &Workspace) {
    time((0..ROUNDS).map(|round| remote.restic(project, round, "init")));
    let settled = |command| {
        project.settle();
        time([command])
    };
    let [push, backup, opening] = race(
        ROUNDS,
        [
            &mut |round| settled(remote.ckpt(project, &round.to_string(), "remote push")),
            &mut |round| settled(remote.restic(project, round, "backup .")),
            &mut |round| settled(remote.restic(project, round, "cat config")),
        ],
    );
    let report = |work: &str, ours, theirs: Duration| {
        print_times(work, ours, "restic", theirs, Target::AtLeast(2.0));
        let peer = "restic, less opening its repository";
        print_times(work, ours, peer, theirs.saturating_sub(opening), Target::None);
    };
    report("first push of 10,000 files, with their checkpoint", push, backup);

    let pull = |round: usize, to: &str| {
        remote.ckpt(project, &round.to_string(), &format!("remote pull project ../{to}"))
    };
    let [pulled, restored] = race(
        ROUNDS,
        [&mut |round| settled(pull(round, &format!("pulled-{round}"))), &mut |round| {
            let words = format!("restore latest --target ../restored-{round}");
            settled(remote.restic(project, round, &words))
        }],
    );
    report("pull of them", pulled, restored);
    print_limit("the pull's memory", peak_memory(&pull(0, "measured")), "MiB", 150.0);
}

/// The most that any of several pushes sends, with HTTP's own bytes.
fn one_line_edits(remote: &Remote, project: &Workspace, tree: &str, file: &str) {
    let (traffic, endpoint) = Traffic::count_on_the_way_to(&remote.endpoint);
    let remote = Remote { endpoint, key: remote.key.clone() };
    let place = tree.replace(|letter: char| !letter.is_alphanumeric(), "");
    time([remote.ckpt(project, &place, "remote push")]);
    let (mut most_bytes, mut most_requests) = (0, 0);
    for round in 0..EDITS {
        traffic.take();
        let text = fs::read_to_string(project.root.join(file)).unwrap();
        project.write(file, format!("{text}// {round}\n"));
        time([remote.ckpt(project, &place, "remote push")]);
        let (bytes, requests) = traffic.take();
        (most_bytes, most_requests) = (most_bytes.max(bytes), most_requests.max(requests));
    }
    let work = format!("sent after a one-line edit in {tree}");
    print_limit(&work, most_bytes as f64 / 1000.0, "KB", 100.0);
    print_limit("in", most_requests as f64, "requests", 6.0);
}

#[derive(Default)]
struct Traffic {
    bytes: AtomicU64,
    requests: AtomicU64,
}

impl Traffic {
    /// Also returns the endpoint that leads through it.
    fn count_on_the_way_to(endpoint: &str) -> (Arc<Self>, String) {
        let (listener, traffic) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Self>::default());
        let own_endpoint = format!("http://{}", listener.local_addr().unwrap());
        let (address, counting) = (endpoint.replace("http://", ""), traffic.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, traffic) = (TcpStream::connect(&address).unwrap(), counting.clone());
                let [mut from, mut to] = [&server, &client].map(|end| end.try_clone().unwrap());
                thread::spawn(move || io::copy(&mut from, &mut to));
                thread::spawn(move || traffic.pass_on(client, server));
            }
        });
        (traffic, own_endpoint)
    }

    fn pass_on(&self, client: TcpStream, mut server: TcpStream) -> io::Result<()> {
        let mut client = BufReader::new(client);
        loop {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                if client.read_line(&mut head)? == 0 {
                    return server.shutdown(Shutdown::Both);
                }
            }
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            let length = length.map_or(0, |length| length.parse().unwrap());
            self.requests.fetch_add(1, SeqCst);
            self.bytes.fetch_add(head.len() as u64 + length, SeqCst);
            server.write_all(head.as_bytes())?;
            io::copy(&mut client.by_ref().take(length), &mut server)?;
        }
    }

    fn take(&self) -> (u64, u64) {
        (self.bytes.swap(0, SeqCst), self.requests.swap(0, SeqCst))
    }
}
