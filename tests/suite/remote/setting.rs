//! Choosing a remote and a key.

use super::machine::Remote;
use crate::support::{Run, Sandbox, wine};

#[test]
fn set_makes_one_key_and_the_name_goes_with_a_pull() {
    let (first, second) = (Sandbox::with("echo 1 > a"), Sandbox::new());
    let url = wine::url_of(&first.base.join("far/away"));
    first.ckpt("remote push").exits(1).complains("no remote is set");
    first.ckpt(&format!("remote set {url} --name shop")).ok().complains("keep a copy elsewhere");
    let key = first.text("../store/key");
    first.ckpt(&format!("remote set {url}")).ok().says("shop goes to");
    assert_eq!(
        (first.text("../store/key"), first.mode("../store/key")),
        (key.clone(), wine::mode(0o600))
    );
    assert_eq!(first.tree().len(), 1);
    first.ckpt("remote push").ok().says("pushed shop");

    // As a password manager or an editor may give it back.
    second.write("../store/key", format!("\u{feff}# created: today\r\n {}\r\n", key.trim()));
    second.sh(&format!("ckpt remote set {url}; ckpt remote pull shop ../copy")).ok();
    second.sh("cd ../copy; echo 2 > a; ckpt remote push").ok().says("pushed shop");

    first.ckpt("remote unset").ok();
    first.ckpt("remote list").exits(1).complains("no remote is set");
    first.ckpt("purge a --yes").exits(1).complains("was not purged");
}

#[test]
fn keygen_prints_only_a_key() {
    let sandbox = Sandbox::new();
    let [one, other] = [(); 2].map(|()| sandbox.ckpt("remote keygen").ok());
    one.stdout.strip_suffix('\n').unwrap().parse::<age::x25519::Identity>().unwrap();
    assert!(one.stdout != other.stdout && one.stderr.is_empty() && !sandbox.exists("../store"));
}

#[test]
fn nothing_inside_the_project_chooses_a_remote() {
    let remote = Remote::on(None);
    let machine = remote.machine("echo 1 > a");
    machine.write(".ckpt.toml", format!("remote = \"{}\"", remote.url));
    machine.command().args(["remote", "push"]).env("CKPT_KEY", &remote.key).run().exits(1);
    machine.remove(".ckpt.toml");

    // A repository may bring a whole store along, for those who keep theirs in the project.
    machine.sh(&format!("ckpt remote set {}; mv ../store .store", remote.url)).ok();
    machine.sh("CKPT_HOME=.store ckpt remote push").exits(1).complains("inside the project");
    machine
        .ckpt(&format!("remote set {}", wine::url_of(&machine.path("backup"))))
        .exits(1)
        .complains("inside the project");
    assert_eq!(remote.objects(""), []);
}
