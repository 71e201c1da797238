//! Commands are only read here. None is run.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::fs;
use std::os::unix::fs::symlink;

use proptest::collection::vec;
use proptest::sample::select;
use proptest::test_runner::{Config, TestRng, TestRunner};

use super::{Effect, Target, targets_of_command, targets_of_edit};
use crate::disk::real_path;

/// Each row is a command that starts in `p`, and its targets. A sign stands for the effect.
#[track_caller]
fn check(table: &[(&str, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    let base = real_path(folder.path()).unwrap();
    for file in ["p/a.txt", "p/b.txt", "p/.env", "p/src/m.rs", "h/docs/x", "h/.rc", "o/kept"] {
        fs::create_dir_all(base.join(file).parent().unwrap()).unwrap();
        fs::write(base.join(file), "").unwrap();
    }
    symlink("../o", base.join("p/dir")).unwrap();
    symlink("../o/kept", base.join("p/file")).unwrap();
    let mut wrong = Vec::new();
    for (command, expected) in table {
        let targets = match command.strip_prefix("EDIT ") {
            Some(file) => targets_of_edit([base.join("p").join(file)]),
            None => targets_of_command(command, &base.join("p"), Some(&base.join("h"))),
        };
        let shown = targets.iter().map(|target| {
            let sign = match target.effect {
                Effect::Delete => '-',
                Effect::Vacate => '<',
                Effect::Write => '>',
                Effect::Empty => '*',
            };
            format!("{sign}{}", target.path.strip_prefix(&base).unwrap_or(&target.path).display())
        });
        let found = shown.collect::<Vec<_>>().join(" ");
        if found != *expected {
            wrong.push(format!("{command}\n  has `{found}`, and not `{expected}`"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn words_are_read_as_the_shell_would() {
    check(&[
        ("rm -rf tests/ ~/", "-h -p/tests"),
        ("rm -r $HOME", "-h"),
        (r#"rm -r "${HOME}/docs" "${HOME:?}"/x "$PWD/src""#, "-h/docs -h/x -p/src"),
        (r#"rm -r "~" '$HOME' \~/x"#, "-p/$HOME -p/~ -p/~/x"),
        (r"rm a\ b 'c d'e", "-p/a b -p/c de"),
        ("rm -- -r src", "-p/-r"),
        ("rm src -r", "-p/src"),
        ("rm -r \\\n  ../o", "-o"),
        ("rm *.txt", "-p/a.txt -p/b.txt"),
        ("rm [!a].txt ?.md", "-p/?.md -p/b.txt"),
        ("rm '*.txt'", "-p/*.txt"),
        ("rm -r ~/*", "*h -h/docs"),
        ("rm -r ~/.*", "-h/.rc"),
        ("rm ../*/x ~/*/x", "-*/x -h/docs/x"),
        ("rm -r ~/{docs,b{1,2}}", "-h/b1 -h/b2 -h/docs"),
    ]);
}

#[test]
fn what_only_running_would_tell_names_nothing() {
    check(&[
        ("rm -rf $DIR/ \"$HOME/$name\" $(pwd)/.. `pwd` ~other $HOMEWORK", ""),
        ("cd $DIR && rm -rf * ..", ""),
        ("cd $DIR && rm ~/.rc", "-h/.rc"),
        ("HOME=$(mktemp -d); rm -rf $HOME ~", ""),
        ("export HOME=../o; rm -rf $HOME", "-o"),
        ("echo rm -rf ~ # rm -rf ~", ""),
        ("git commit -m 'rm -rf ~'", ""),
        ("cat <<'END'\nrm -rf ~\n$(rm -rf ~)\nEND", ""),
        ("ssh host rm -rf ~; docker run x rm -rf /", ""),
        ("command -v rm ~/.rc", ""),
        ("rm ~ ../o ''", ""),
    ]);
}

#[test]
fn the_folder_follows_cd_as_far_as_the_shell_would() {
    check(&[
        ("cd .. && rm -r o", "-o"),
        ("cd; rm -r docs", "-h/docs"),
        ("cd src; cd -; rm a.txt", "-p/a.txt"),
        ("(cd ~; rm .rc); rm .env", "-h/.rc -p/.env"),
        ("cd ~ | cat; cd ~ & rm .env", "-p/.env"),
        ("pushd ~ && rm .rc && popd && rm .env", "-h/.rc -p/.env"),
        ("cd ~ && echo >.rc", ">h/.rc"),
        ("cd dir/..; rm a.txt", "-p/a.txt"),
        ("env -C ~ rm .rc; rm .env", "-h/.rc -p/.env"),
    ]);
}

#[test]
fn commands_are_found_inside_others() {
    check(&[
        ("sudo -u me /bin/rm -rf ~", "-h"),
        ("A=1 env B=2 timeout 5 nice -n 1 \\rm -r ~", "-h"),
        ("bash -lc 'cd ~ && rm -r docs'", "-h/docs"),
        ("eval 'rm -r' ../o", "-o"),
        ("if true; then rm a.txt; else rm b.txt; fi", "-p/a.txt -p/b.txt"),
        ("for i in 1 2; do rm ~/.rc; done", "-h/.rc"),
        ("echo $(rm a.txt)", "-p/a.txt"),
        ("rm -r 2>&1 ~", "-h"),
        ("rm -r ~\nif then (", "-h"),
    ]);
}

#[test]
fn each_program_has_its_targets() {
    check(&[
        ("echo >a >>b 2>c &>d <e 2>&1", ">p/a >p/b >p/c >p/d"),
        ("cat >~/.rc <<END\ntext\nEND", ">h/.rc"),
        ("cat <<END | tee -a ~/.rc\ntext\nEND", ">h/.rc"),
        ("mv a.txt ~", ">h/a.txt <p/a.txt"),
        ("mv ~/docs $somewhere", "<h/docs"),
        ("mv -t ~ a.txt b.txt", ">h/a.txt >h/b.txt <p/a.txt <p/b.txt"),
        ("cp a.txt ~/.rc", ">h/.rc"),
        ("cp -r src ~; cp -r src/. ../o", ">h/src >o/m.rs"),
        ("ln -sf a.txt ~/.rc; install -m 755 a.txt ~", ">h/.rc >h/a.txt"),
        ("sed s/a/b/ a.txt; sed -i.bak s/a/b/ ~/.rc", ">h/.rc >h/.rc.bak"),
        ("perl -pi -e s/a/b/ ~/.rc", ">h/.rc"),
        ("dd if=a.txt of=~/.rc; truncate -s 0 b.txt", ">h/.rc >p/b.txt"),
        ("curl -o ~/x url; sort -o a.txt b.txt", ">h/x >p/a.txt"),
        ("rmdir ../o; unlink a.txt", "<o -p/a.txt"),
        ("rsync -a src/ ../o; rsync -a src/ host:x", ">o/m.rs"),
        ("rsync -a --delete src/ ../o", ">o *o -o/kept >o/m.rs"),
        ("rsync -n --delete src/ ~", ""),
        ("find ~ -delete", "-h"),
        ("find ~ -name '*.tmp' -delete", ">h"),
        ("find ~ -name x", ""),
        ("find ../o -mindepth 1 -exec rm -rf {} +", "*o -o/kept"),
        ("git -C ../o clean -fdx; git clean -n", ">o"),
    ]);
}

#[test]
fn a_symlink_is_followed_where_the_program_follows_it() {
    check(&[
        ("rm -r dir file", "-p/dir -p/file"),
        ("rm -r dir/", "-o"),
        ("rm dir/kept", "-o/kept"),
        ("echo >file", ">o/kept"),
        ("mv a.txt file", "<p/a.txt >p/file"),
        ("EDIT file", ">o/kept >p/file"),
    ]);
}

#[test]
fn a_command_made_to_be_costly_is_cut_short() {
    let nested = format!("{}rm b.txt{}", "( ".repeat(5000), " )".repeat(5000));
    let braces = format!("echo >{}", "{a,b}".repeat(200));
    let stars = format!("rm -r ~/{}y/..", "*".repeat(500));
    check(&[(&format!("rm a.txt; {nested}"), "-p/a.txt"), (&braces, ""), (&stars, "-h")]);
}

#[test]
fn any_jumble_of_words_gives_plain_paths_and_quoted_gives_none() {
    const PIECES: &str = r#"rm -r mv cp cd find -delete rsync eval sh -c env HOME= ~ $HOME ${ } { ,
        .. . / * [ ] ? ( ) $( ` " ' \ ; && | & > >& << # a é"#;
    let pieces: Vec<_> = PIECES.split_whitespace().chain([" "; 20]).chain(["\n"]).collect();
    let folder = tempfile::tempdir().unwrap();
    let read = |command: &str| targets_of_command(command, folder.path(), Some(folder.path()));
    let config = Config { cases: 2000, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(Default::default()));
    let outcome = runner.run(&vec(select(pieces), 0..40), |pieces| {
        let command = format!("rm -r {}", pieces.concat());
        for Target { path, .. } in read(&command) {
            assert!(path.is_absolute() && !path.iter().any(|name| name == ".."), "{path:?}");
        }
        assert_eq!(read(&format!("echo '{}'", command.replace('\'', ""))), []);
        Ok(())
    });
    outcome.unwrap();
}
