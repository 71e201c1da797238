//! Whole processes of ckpt and of its peers, run in turn, reported as ratios.
//!
//! `cargo bench` runs every group, and `cargo bench -- NAME` those whose name has NAME in it.

mod buckets;
mod hooks;
mod measure;
mod semantic;
mod turns;
mod workspace;

fn main() {
    let groups: [(&str, fn()); 5] = [
        ("buckets", buckets::run),
        ("hooks", hooks::run),
        ("semantic", semantic::run),
        ("turns-10k", turns::small),
        ("turns-80k", turns::large),
    ];
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, run) in groups {
        if wanted.is_empty() || wanted.iter().any(|word| name.contains(word.as_str())) {
            println!("\n## {name}\n");
            measure::print_header();
            run();
        }
    }
}
