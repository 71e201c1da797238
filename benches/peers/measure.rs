//! Timing contenders against each other, and printing the table.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// What a row has to reach, as the peer's figure divided by ckpt's.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    /// ckpt may cost this many times what the peer does.
    CostsAtMost(f64),
    /// ckpt may cost this much more, in the row's unit.
    AddsAtMost(f64),
    None,
}

/// Runs the commands one after the other. Each must succeed.
pub fn time(commands: impl IntoIterator<Item = Command>) -> Duration {
    let mut total = Duration::ZERO;
    for mut command in commands {
        command.stdout(Stdio::null());
        let start = Instant::now();
        let status = command.status().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        total += start.elapsed();
        assert!(status.success(), "{command:?}: {status}");
    }
    total
}

/// The median of each contender. They take turns, and take turns at going first, so that a busy
/// moment on the machine falls on all of them.
pub fn race<const N: usize>(
    rounds: usize,
    contenders: [&mut dyn FnMut(usize) -> Duration; N],
) -> [Duration; N] {
    let mut times = [const { Vec::new() }; N];
    for round in 0..rounds {
        for at in (0..N).map(|place| (place + round) % N) {
            times[at].push(contenders[at](round));
        }
    }
    times.map(|mut times| {
        times.sort();
        times[times.len() / 2]
    })
}

/// Peak resident memory in MiB, from GNU time.
pub fn peak_memory(command: &Command) -> f64 {
    let mut timed = Command::new("/usr/bin/time");
    timed.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args()).env_clear();
    timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = timed.current_dir(command.get_current_dir().unwrap()).output();
    let output = output.expect("measuring memory needs GNU time at /usr/bin/time");
    assert!(output.status.success(), "{output:?}");
    let kib = String::from_utf8_lossy(&output.stderr).lines().last().unwrap().parse::<f64>();
    kib.unwrap() / 1024.0
}

pub fn print_header() {
    println!("| Work | ckpt | Peer | Peer's figure | Ratio | Target | Met |");
    println!("| --- | --- | --- | --- | --- | --- | --- |");
}

pub fn print_times(work: &str, ours: Duration, peer: &str, theirs: Duration, target: Target) {
    let [ours, theirs] = [ours, theirs].map(|time| time.as_secs_f64() * 1000.0);
    print_figures(work, ours, peer, theirs, "ms", target);
}

pub fn print_figures(work: &str, ours: f64, peer: &str, theirs: f64, unit: &str, target: Target) {
    let (cost, gain) = (ours / theirs, theirs / ours);
    let (ratio, target, is_met) = match target {
        Target::AtLeast(least) => {
            (format!("{gain:.2}× as fast"), format!("≥ {least}×"), Some(gain >= least))
        }
        Target::CostsAtMost(most) => {
            (format!("{cost:.2}× the cost"), format!("≤ {most}×"), Some(cost <= most))
        }
        Target::AddsAtMost(most) => (
            format!("{:+.1} {unit}", ours - theirs),
            format!("≤ +{most} {unit}"),
            Some(ours - theirs <= most),
        ),
        Target::None => (format!("{cost:.2}× the cost"), "-".to_owned(), None),
    };
    let met = verdict(is_met);
    println!(
        "| {work} | {ours:.1} {unit} | {peer} | {theirs:.1} {unit} | {ratio} | {target} | {met} |"
    );
}

pub fn print_limit(work: &str, ours: f64, unit: &str, limit: f64) {
    let met = verdict(Some(ours < limit));
    println!("| {work} | {ours:.1} {unit} | - | - | - | < {limit} {unit} | {met} |");
}

fn verdict(is_met: Option<bool>) -> &'static str {
    is_met.map_or("-", |is_met| if is_met { "yes" } else { "NO" })
}
