//! Manifests: what ckpt writes after reading one, it can read again.

use crate::support::Sandbox;

#[test]
fn the_version_after_the_largest_number_can_be_read_back() {
    let largest = i64::MAX;
    for (version, impact, next) in [
        (format!("v1.0.{largest}"), "patch", "v1.1.0".to_owned()),
        (format!("v1.{largest}.0"), "minor", format!("v1.{largest}.1")),
        (format!("v{largest}.0.0"), "major", format!("v{largest}.0.1")),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("f", "old\n");
        sandbox.write(".snapshots/f/manifest.json", format!(r#"[{{"version":"{version}"}}]"#));
        sandbox.ckpt(&format!("snap f --{impact}")).ok().says(&next);
        sandbox.sh("echo new >f; ckpt rollback f").ok();
        assert_eq!(sandbox.text("f"), "old\n");
    }
}

#[test]
fn an_agents_key_that_is_like_one_of_ckpts_is_not_written_back_as_damage() {
    for (fields, key) in [
        (r#""impact": "rollback", "restormd": true"#, "restormd"),
        (r#""reason": null, "reasoo": "absent""#, "reasoo"),
        (r#""snapshot": "v1.0.0", "b3": null, "b2": "0123456789abcdef""#, "b2"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("f", "old\n");
        sandbox.write(".snapshots/f/v1.0.0", "older\n");
        sandbox
            .write(".snapshots/f/manifest.json", format!(r#"[{{"version":"v1.0.1",{fields}}}]"#));
        sandbox.ckpt("snap f --patch").ok();
        sandbox.sh("echo new >f; ckpt rollback f").ok();
        assert_eq!(sandbox.text("f"), "old\n");
        assert!(sandbox.text(".snapshots/f/manifest.json").contains(&format!(r#""{key}":"#)));
    }
}
