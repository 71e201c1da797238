//! The documents that quote the program say what it really prints.
//!
//! `CKPT_BLESS=1 cargo test docs::` writes the generated ones again.

mod import_graph;
mod imports;

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::support::{Run, Sandbox};

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[track_caller]
fn assert_generated(document: &str, expected: &str) {
    if env::var_os("CKPT_BLESS").is_some() {
        fs::write(in_checkout(document), expected).unwrap();
    }
    let actual = fs::read_to_string(in_checkout(document)).unwrap();
    let difference = similar::TextDiff::from_lines(&actual, expected).unified_diff().to_string();
    assert!(actual == expected, "{document} is stale; see CKPT_BLESS above.\n{difference}");
}

#[test]
fn the_readmes_walk_through_prints_what_it_shows() {
    let readme = fs::read_to_string(in_checkout("README.md")).unwrap();
    let blocks = readme.split("```console\n").skip(1);
    let shown: String = blocks.map(|block| block.split_once("```").unwrap().0).collect();
    assert!(shown.contains("$ ckpt rollback"));

    let sandbox = Sandbox::new();
    let mut demo = sandbox.program("bash");
    demo.arg(in_checkout("fixtures/demo.sh")).env("CKPT_BINARY", env!("CARGO_BIN_EXE_ckpt"));
    let output = demo.run().ok();
    assert_eq!((output.stdout.as_str(), output.stderr.as_str()), (shown.as_str(), ""));
}

#[cfg(debug_assertions)]
#[test]
fn the_example_log_is_real_output() {
    let sandbox = Sandbox::new();
    sandbox.program("cp").arg("-R").arg(in_checkout("fixtures/sample/.")).arg(".").run().ok();
    let steps = [
        "ckpt snap src/auth.py --minor -m 'Add token refresh'; echo '# refresh' >> src/auth.py",
        "ckpt snap src/__init__.py --new -m 'Make src a package'; touch src/__init__.py",
        "ckpt snap src/auth.py -m 'Tidy login'; echo '# tidy' >> src/auth.py",
        "ckpt amend src/auth.py --major -m 'login returns Session | None'",
        "ckpt rollback src/auth.py -m 'Callers still expect a bool'",
        "seq 200000 > users.csv; ckpt snap users.csv -m 'Drop closed accounts' || [ $? = 3 ]",
    ];
    for (at, step) in steps.iter().enumerate() {
        sandbox.sh(&format!("export CKPT_TEST_NOW=2026-10-07T09:{at}5:00+07:00; {step}")).ok();
    }
    assert_generated("REVISION_LOG.example.md", &sandbox.text("REVISION_LOG.md"));
}

#[test]
fn the_command_reference_is_the_help() {
    let mut reference = "# Commands\n\nThis page is generated from `ckpt -h`. `--help` and `ckpt man` say more of each command.\n"
        .to_owned();
    describe(&Sandbox::new(), "", &mut reference);
    assert!(reference.contains("## ckpt rollback"));
    assert_generated("docs/commands.md", &reference);
}

fn describe(sandbox: &Sandbox, words: &str, reference: &mut String) {
    let help = sandbox.ckpt(&format!("{words} -h")).ok().stdout;
    let own =
        if words.is_empty() { &help } else { help.split("\nGlobal options:").next().unwrap() };
    let lines: Vec<_> = own.trim_end().lines().map(str::trim_end).collect();
    *reference += &format!("\n## ckpt{words}\n\n```text\n{}\n```\n", lines.join("\n"));

    let is_heading = |line: &str| line.ends_with(':') && !line.starts_with(' ');
    let lists_commands = |group: &&[&str]| match group.first() {
        Some(&("Arguments:" | "Options:" | "Global options:")) | None => false,
        Some(first) => is_heading(first),
    };
    let groups = lines.split(|line| line.is_empty()).filter(lists_commands);
    let rows = groups.flat_map(|group| &group[1..]).filter(|line| !line.starts_with("   "));
    for name in rows.filter_map(|row| row.split_whitespace().next()).filter(|name| *name != "help")
    {
        describe(sandbox, &format!("{words} {name}"), reference);
    }
}

#[test]
fn the_manual_page_has_every_command_and_flag_of_the_reference() {
    let page = Sandbox::new().ckpt("man").ok().stdout.replace("\\-", "-");
    let reference = fs::read_to_string(in_checkout("docs/commands.md")).unwrap();
    let commands: Vec<_> = reference.split("\n## ").skip(2).collect();
    // The page has each command that there is, and the reference those that the help has a group for.
    assert_eq!(commands.len(), page.matches(".SH \"CKPT ").count());
    for (name, help) in commands.iter().map(|command| command.split_once('\n').unwrap()) {
        let heading = format!(".SH \"{}\"\n", name.to_uppercase());
        let (_, rest) = page.split_once(&heading).unwrap_or_else(|| panic!("no {heading}"));
        let section = rest.split(".SH ").next().unwrap();
        let flags = help.lines().filter_map(|line| line.get(6..)?.split(' ').next());
        for flag in flags.filter(|word| word.starts_with("--") && *word != "--help") {
            assert!(section.contains(flag), "{name} lacks {flag}");
        }
    }
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let complete = |line: &str| {
        let script = format!(
            "source <(ckpt completions bash); COMP_WORDS=({line}); \
             COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _ckpt ckpt \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        Sandbox::new().program("bash").args(["-c", &script]).run().ok().stdout
    };
    assert_eq!(complete("ckpt rol"), "rollback\n");
    assert_eq!(complete("ckpt snap --mi"), "--minor\n");
    assert_eq!(complete("ckpt turn begin --ses"), "--session\n");
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|c| c.is_alphanumeric() || " -".contains(*c));
        String::from_iter(kept).trim().to_lowercase().replace(' ', "-")
    };
    let in_docs = fs::read_dir(in_checkout("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = in_docs.chain(["README.md", "CHANGELOG.md"].map(in_checkout));
    let mut checked = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|ending| ending == "md")) {
        for event in Parser::new_ext(&fs::read_to_string(&page).unwrap(), Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url: link, .. }) = event else { continue };
            let (file, part) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_part = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == part)
            };
            let is_there = target.exists() && (part.is_empty() || has_part());
            assert!(is_there || link.starts_with("https:"), "{page:?} has {link}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}
