//! Commands are only read here. None is run.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use proptest::collection::vec;
use proptest::sample::select;
use proptest::test_runner::{Config, TestRng, TestRunner};

use super::programs::{Does, name_of};
use super::table::{PROGRAMS, find};
use super::word::Word;
use super::{
    Certainty, Dialect, Effect, Environment, Harm, Reach, Target, powershell, targets_of_edit,
};
use crate::disk::real_path;

const FILES: [(&str, &str); 19] = [
    ("p/a.txt", ""),
    ("p/b.txt", ""),
    ("p/.env", "OUT=../o\n"),
    ("p/empty.sh", ""),
    ("p/src/m.rs", ""),
    (
        "p/tools/down",
        "#!/usr/bin/env bash\r\ncd \"$(dirname \"$0\")/..\"\r\nrm -r \"${1:-../o}\"\r\n",
    ),
    ("p/tools/again.sh", "rm a.txt; sh tools/again.sh; sh tools/again.sh"),
    (
        "p/tools/task.sh",
        "reset() { dropdb \"$1\"; }\ncase $1 in reset | wipe) reset app ;; test) pytest ;; *) exit 1 ;; esac",
    ),
    (
        "p/tools/clean.ps1",
        "param($Where, [switch]$All)\nif ($All) { ri a.txt }\nRemove-Item -Recurse \"$PSScriptRoot\\..\\src\"",
    ),
    (
        "p/package.json",
        r#"{"scripts": {"preclean": "rm a.txt", "clean": "rimraf src", "db:fresh": "npm run clean && prisma migrate reset",
        "test": "node run.js", "seed": "node seed.js", "loop": "yarn loop"}}"#,
    ),
    ("p/lite/prisma/schema.prisma", "// Or postgresql.\nprovider = \"sqlite\""),
    ("p/mono/examples/a/package.json", r#"{"scripts": {"clean": "dropdb app"}}"#),
    ("p/mono/package.json", r#"{"workspaces": ["apps/*"]}"#),
    (
        "p/mono/apps/api/package.json",
        r#"{"name": "@shop/api", "scripts": {"fresh": "prisma migrate reset"}}"#,
    ),
    ("p/mono/apps/web/package.json", r#"{"name": "web", "scripts": {"clean": "rm x"}}"#),
    (
        "p/site/app/settings.py",
        "'ENGINE': 'django.db.backends.sqlite3',\n'NAME': Path.home() / 'db.sqlite3',",
    ),
    ("h/docs/x", ""),
    ("h/.rc", ""),
    ("o/kept", ""),
];

/// The project `p`, the home folder `h`, and `o` next door.
struct Scene {
    base: PathBuf,
    _folder: tempfile::TempDir,
}

impl Scene {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let base = real_path(folder.path()).unwrap();
        for (file, content) in FILES {
            fs::create_dir_all(base.join(file).parent().unwrap()).unwrap();
            fs::write(base.join(file), content).unwrap();
        }
        symlink("../o", base.join("p/dir")).unwrap();
        symlink("../o/kept", base.join("p/file")).unwrap();
        Self { base, _folder: folder }
    }

    fn read(&self, command: &str, dialect: Dialect) -> Reach {
        let variables = [("HOME", self.base.join("h")), ("NEXT", self.base.join("o"))];
        let variables = variables
            .map(|(name, path)| (name.to_owned(), path.into_os_string().into_encoded_bytes()));
        super::read(
            command,
            dialect,
            &self.base.join("p"),
            &self.base.join("p"),
            Environment::from_iter(variables),
        )
    }

    /// Its targets, each with a sign for the effect. Then `!` if it destroys something out of sight, `^` if it only
    /// changes something there, and `?` if it is unknown.
    fn shown(&self, reach: &Reach) -> String {
        let targets = reach.targets.iter().map(|target| {
            let sign = match target.effect {
                Effect::Delete => '-',
                Effect::Vacate => '<',
                Effect::Write => '>',
                Effect::AddToLog => '+',
                Effect::Empty => '*',
            };
            format!(
                "{sign}{}",
                target.path.strip_prefix(&self.base).unwrap_or(&target.path).display()
            )
        });
        let harm = match reach.beyond.iter().map(|deed| deed.harm).max() {
            Some(Harm::Destroys) => Some("!"),
            Some(Harm::Changes) => Some("^"),
            _ => None,
        };
        let marks = harm.into_iter().chain((reach.certainty == Certainty::Unknown).then_some("?"));
        targets.chain(marks.map(String::from)).collect::<Vec<_>>().join(" ")
    }
}

/// Each row is a command that starts in `p`, and its reach.
#[track_caller]
fn check(table: &[(&str, &str)]) {
    check_in(Dialect::Bash, table);
}

#[track_caller]
fn check_in(dialect: Dialect, table: &[(&str, &str)]) {
    let (scene, mut wrong) = (Scene::new(), Vec::new());
    for (command, expected) in table {
        let found = scene.shown(&match command.strip_prefix("EDIT ") {
            Some(file) => Reach {
                targets: targets_of_edit([scene.base.join("p").join(file)]),
                ..Reach::default()
            },
            None => scene.read(command, dialect),
        });
        if found != *expected {
            wrong.push(format!("{command:.200}\n  has `{found:.200}`, and not `{expected}`"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_example_in_the_table_has_its_row_and_its_reach() {
    let (scene, mut wrong) = (Scene::new(), Vec::new());
    for (program, row @ (_, does, example)) in
        PROGRAMS.iter().flat_map(|program| program.rows.iter().map(move |row| (program, row)))
    {
        // A block is a statement of its own, and no argument.
        let words: Vec<_> = powershell::split(example.split(" { ").next().unwrap())
            .iter()
            .map(|word| Word::literal(word.trim_matches('\'')))
            .collect();
        let own = find(&name_of(&words[0]).unwrap(), program.dialect)
            .and_then(|found| found.row_for(&words[1..]));
        let reach = scene.read(example, program.dialect);
        let (shown, is_known) = (scene.shown(&reach), reach.certainty == Certainty::Known);
        let is_right = match does {
            Does::Reads
            | Does::Prints(_)
            | Does::Filters(_)
            | Does::Find
            | Does::Builtin(_)
            | Does::Xargs
            | Does::Connects => reach.certainty == Certainty::OnlyReads,
            Does::Builds | Does::Tasks => is_known && shown.is_empty(),
            Does::Writes(names) => {
                is_known && reach.writes.len() == names.split_whitespace().count()
            }
            Does::Files(_) if example.contains("commit") => is_known,
            Does::Files(_)
            | Does::Wraps
            | Does::Shell(_)
            | Does::PackageScript
            | Does::PackageScripts => is_known && !reach.targets.is_empty(),
            Does::Changes(_) | Does::Migrates => shown == "^",
            Does::Destroys(_)
            | Does::DestroysIf(..)
            | Does::Resets
            | Does::Queries
            | Does::Enters => shown == "!",
            Does::Unknown => shown == "?",
        };
        if !is_right || !own.is_some_and(|(own, _)| std::ptr::eq(own, row)) {
            wrong.push(format!("{example}: `{shown}`, {:?}", reach.certainty));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_command_only_reads_if_all_of_it_does() {
    let scene = Scene::new();
    for (command, only_reads) in [
        ("cd src && git status -s; ls -la 2>/dev/null | grep -v x | head -3 >&2", true),
        ("for f in *.txt; do echo \"== $f\"; sed -n '1,/end/p' \"$f\"; done", true),
        ("find . -name '*.rs' | xargs wc -l | awk '$1 > 5 { print $2 }'", true),
        ("git diff $(git merge-base main HEAD) | cat; node --version", true),
        ("cat a.txt >b.txt", false),
        ("echo $(make)", false),
        ("sed 's/a/b/w b.txt' a.txt", false),
        ("awk '{ print > \"b.txt\" }' a.txt", false),
        ("find . -name '*.rs' -exec rustfmt {} +", false),
        ("./test", false),
        ("ls (", false),
    ] {
        assert_eq!(
            scene.read(command, Dialect::Bash).certainty == Certainty::OnlyReads,
            only_reads,
            "{command}"
        );
    }
}

#[test]
fn variables_are_those_of_the_line_and_the_environment() {
    check(&[
        (r#"D=../o; rm -r "$D" ${NEXT}/kept"#, "-o -o/kept"),
        ("export A='a.txt b.txt'; rm $A; rm \"$A\"", "-p/a.txt -p/a.txt b.txt -p/b.txt"),
        ("G='*.txt'; rm $G", "-p/a.txt -p/b.txt"),
        (r#"rm -r "$HOME/$name""#, "-h ?"),
        ("rm -r ${OUT:-src} ${NEXT:-src}", "-o -p/src"),
        (r#"rm -r "${OUT:?}"/*"#, "?"),
        (r#"set -eu; rm -r "$OUT"/*"#, "?"),
        (r#"[ -n "$OUT" ] && rm -r "$OUT"/*"#, "?"),
        (r#"export $(cat x); rm -r "$OUT"/*"#, "?"),
        (r#"read -r D; rm -r "$D"/*"#, "?"),
        (r#"if [ -f x ]; then D=../o; else D=src; fi; rm -r "$D""#, "-o -p/src ?"),
        (r#"D=../o; test -d src && D=src; rm -r "$D""#, "-o -p/src ?"),
        (r#"all=(../o src); rm -r "${all[@]}""#, "-o -p/src"),
        (r#": "${OUT:=src}"; rm -r "$OUT""#, "-p/src"),
        (r#"ALL=false; if $ALL; then rm a.txt; fi; [ "$ALL" = true ] && rm b.txt"#, ""),
        (r#"source .env; rm -r "$OUT""#, "-o"),
        (r#"T=$(mktemp -d); cp a.txt "$T"; rm -rf "$T""#, ""),
        (r#"(D=../o); D=src true; rm -r "$D""#, "?"),
        ("rm -r \"$(cd .. && pwd)/o\" `pwd`/src", "-o -p/src"),
    ]);
}

#[test]
fn loops_and_lists_of_paths_are_followed() {
    check(&[
        (r#"for d in ../o ~/docs; do rm -r "$d"; done"#, "-h/docs -o"),
        (r#"for f in ~/*; do rm -r "$f"; done"#, "*h -h/docs"),
        ("echo ../o a.txt | xargs rm -r", "-o -p/a.txt"),
        ("find ../o -type f -print0 | xargs -0 rm", "-o/kept"),
        ("cd ~; ls | xargs rm -r", "*h -h/docs"),
        ("ls ../o | xargs -I{} mv ../o/{} src", "<o/kept >p/src/kept"),
        ("ls -d ~/* | grep old | xargs rm -r", ">h/docs"),
        ("ls ../o | head -1 | xargs -I{} rm ../o/{}", ">o/kept"),
        ("grep -rl old ../o | xargs sed -i s/old/new/", ">o"),
        (r#"find ~ -name x | while read -r f; do rm "$f"; done"#, "-h/docs/x"),
        ("find ~ -type f -mtime +7 -delete", ">h/.rc >h/docs/x"),
        ("find ../o -name a -o -name b -delete", ">o"),
        (r"find ../o \( -name a -o -name 'k*' \) -delete", "-o/kept"),
        (r#"for f in a*; do mv "$f" "${f%.txt}.md"; done"#, ">p/a.md <p/a.txt"),
        ("list-them | xargs rm", "?"),
    ]);
}

#[test]
fn scripts_are_followed_into_their_text() {
    check(&[
        ("bash <<'END'\nrm -rf ~\nEND", "-h"),
        ("cat <<END | sh\nrm -r ../o\nEND", "-o"),
        ("echo 'rm -r ../o' | bash; sh <<<'rm a.txt'", "-o -p/a.txt"),
        ("curl example.com | sh", "?"),
        ("tools/down; bash tools/down src", "-o -p/src"),
        ("sh tools/task.sh test", ""),
        ("sh tools/task.sh wipe", "!"),
        ("sh tools/task.sh $(date)", "!"),
        (r#"if [ "$NEXT" = other ]; then rm a.txt; else rm b.txt; fi"#, "-p/b.txt"),
        ("echo 'rm a.txt' >empty.sh; sh empty.sh", ">p/empty.sh ?"),
        ("cd src; npm run clean -- ../o", "-o -p/a.txt -p/src"),
        ("pnpm db:fresh", "-p/a.txt -p/src !"),
        ("cd mono; pnpm --filter api fresh", "!"),
        ("cd mono; npm run fresh -w apps/api", "!"),
        ("cd mono; yarn workspace @shop/api run fresh", "!"),
        ("cd mono; npm run clean -w apps/web/", "-p/mono/apps/web/x"),
        ("cd mono; npm run clean -ws", "-p/mono/apps/web/x"),
        ("cd mono; pnpm -r clean", "-p/mono/apps/web/x"),
        ("cd mono; pnpm --filter web fresh", "?"),
        ("make clean", "?"),
        ("npm test", ""),
        ("npm run seed", "?"),
        ("yarn loop", "?"),
        ("sh tools/again.sh", "-p/a.txt ?"),
        ("pwsh -File tools/clean.ps1 -All", "-p/a.txt -p/src"),
        ("pwsh -NoProfile -File tools/clean.ps1", "-p/src"),
    ]);
}

#[test]
fn what_happens_out_of_sight_is_told_by_its_harm() {
    check(&[
        ("psql \"$DATABASE_URL\" <<END\nDROP TABLE leads;\nEND", "!"),
        ("echo 'truncate t' | docker compose exec -T db psql -U me", "!"),
        ("psql -c 'select 1' -c \"update t set a = 1\"", "^"),
        ("psql -f missing.sql", "?"),
        ("npx prisma@latest migrate reset", "!"),
        ("cd lite; npx prisma migrate reset", ""),
        ("cd lite; DATABASE_URL=postgres://db npx prisma migrate reset", "!"),
        ("DATABASE_URL=sqlite:///$NEXT/kept alembic downgrade base", ">o/kept"),
        ("RAILS_ENV=test bundle exec rake db:drop db:create", ""),
        ("uv run python manage.py flush; php artisan test", "!"),
        ("ssh -i key host 'cd www && rm -rf *'", "!"),
        ("ssh host <<END\nsudo systemctl restart app\nEND", "^"),
        ("ssh host 'tail -5 log'", ""),
        ("rsync -a src/ host:www", "^"),
        ("rsync -a --delete src/ host:www", "!"),
        ("rclone sync remote:x dist; gsutil rsync -d gs://bucket dist", "?"),
        ("cd site; python manage.py flush", "!"),
        ("docker exec app rm -rf /tmp/x", "?"),
        ("docker compose down; docker rm app", "?"),
        (r#"for t in $(list); do psql -c "DROP TABLE $t"; done"#, "! ?"),
        (r#"ssh host "rm -rf $(list)""#, "! ?"),
        ("cd lite; DATABASE_URL=$(url) npx prisma migrate reset", "! ?"),
        ("cd lite; RAILS_ENV=production rails db:drop", "!"),
        ("NODE_ENV=test DATABASE_URL=postgres://live npx prisma migrate reset", "!"),
        ("DATABASE_URL=file:../o/kept npx prisma migrate reset", ">o/kept"),
        ("make build deploy", "?"),
        ("terraform apply plan; curl -X GET example.com", "^"),
        ("aws s3 rm s3://b --recursive --dryrun; terraform destroy --help", ""),
        ("sudo dd if=a.txt of=/dev/sdz", "!"),
        ("mkfs.ext4 disk.img", "?"),
        ("git -C ../o reset --hard", ">o"),
        ("git -C ../o commit -am x", "?"),
    ]);
}

const POWERSHELL: &[(&str, &str)] = &[
    ("Remove-Item -Recurse -Force $HOME", "-h"),
    (r#"ri "$env:USERPROFILE\docs" -r -fo -ErrorAction SilentlyContinue"#, "-h/docs"),
    (r"rm -LiteralPath a.txt, ..\o\kept", "-o/kept -p/a.txt"),
    (r"del ~\* -Recurse", "*h -h/docs"),
    ("Remove-Item src -Recurse -WhatIf; Remove-Item src -Recurse:$false", ""),
    ("Remove-Item ../o -Recurse -Include *.tmp", ">o"),
    (r"$d = Join-Path $HOME 'docs'; Remove-Item $D -Recurse", "-h/docs"),
    (
        r#"Remove-Item (Join-Path $env:next kept); Remove-Item "$(Get-Location)\a.txt""#,
        "-o/kept -p/a.txt",
    ),
    (
        "foreach ($f in 'a.txt', 'b.txt') { if (Test-Path $f) { Remove-Item $f } }",
        "-p/a.txt -p/b.txt",
    ),
    ("$all = @('a.txt', 'b.txt'); Remove-Item -Path $all", "-p/a.txt -p/b.txt"),
    ("Get-ChildItem ../o | Remove-Item -Recurse", "*o -o/kept"),
    ("gci ../o | ? { $_.Length -gt 5 } | ri", ">o/kept"),
    ("gci ../o | % { Remove-Item $_.FullName }", "-o/kept"),
    ("$home = 'src'; gci $home -Recurse | Remove-Item", "*h -h/docs"),
    (r"if (Test-Path x) { $d = '..\o' } else { $d = 'src' }; ri -r $d", "-o -p/src ?"),
    (
        r"Set-Location ..\o; 'text' > new; Get-Date | Out-File -FilePath log 2>$null",
        ">o/log >o/new",
    ),
    ("Move-Item -Destination ~ -Path a.txt", ">h/a.txt <p/a.txt"),
    (r"Remove-Item -Recurse D:\", "-/mnt/d"),
    ("& 'git.exe' push origin main; npm.cmd run clean", "-p/a.txt -p/src ^"),
    ("Write-Host 'Remove-Item ~' # Remove-Item ~", ""),
    ("[IO.Directory]::Delete('src', $true)", "?"),
    ("cmd /c rmdir /s /q ..", "-"),
    (r#"cmd /c "rd /s/q %USERPROFILE%\docs & del *.txt""#, "-h/docs -p/a.txt -p/b.txt"),
    (r#"cmd /c "rmdir /s /q \"old src\"""#, "-/ -p/old -p/src ?"),
    (r"Remove-Item ..\o\KEP*", "-o/kept"),
    (r"cmd /c del /q ..\h\*.*", "-h/.rc -h/docs/x"),
    (r"cmd /c del /s /q ..\h\*.txt", ">h -h/*.txt"),
    (r"gci ..\h\*.txt -Recurse | Remove-Item", ">h ?"),
    (r"gci ..\o\k* -Recurse -File | Remove-Item", ">o -o/kept ?"),
    (r"gci ..\o\k* -File | Remove-Item", "-o/kept"),
    (r"gci ..\o\k* -Recurse | % { Remove-Item $_.FullName }", ">o -o/kept ?"),
    (r"foreach ($f in gci ..\o\k* -Recurse) { ri $f.FullName }", ">o -o/kept ?"),
    (r"$f = gci ..\o\k* -Recurse; $f | Remove-Item", ">o -o/kept ?"),
    (r"Remove-Item (gci ..\o\k* -Recurse)", ">o -o/kept ?"),
    (r"gci ..\o -Filter k* | ? { $_.Length } | % { ri $_.FullName }", ">o ?"),
    (r"gci ..\o\k* -Recurse | ? { $_.Length -gt 5 } | Remove-Item", ">o"),
    (r"gci ..\o\k* -Recurse -Exclude kept | Remove-Item", ">o ?"),
    (r"gci ..\o\k* -Recurse", ""),
    ("Get-Process | ForEach-Object { $_.Name } | Sort-Object", ""),
    ("wsl rm -rf ../o", "-o"),
    ("$d = Split-Path $PWD -Parent; Remove-Item $d -Recurse", "-"),
];

#[test]
fn a_place_outside_is_a_target_if_what_a_search_finds_there_may_be_changed() {
    check(&[
        ("rm $(grep -rl old ../o)", ">o ?"),
        (r#"for f in $(grep -rl old ../o); do sed -i s/a/b/ "$f"; done"#, ">o ?"),
        (r#"find ../o -mtime +5 -type f | while read -r f; do rm "$f"; done"#, ">o/kept ?"),
        ("rm $(grep -rl old ../p/src)", "?"),
        ("echo $(grep -rl old ../o); rm a.txt", "-p/a.txt"),
        ("grep -rl old ../o | wc -l; rm $(date)", "?"),
        ("curl -D ../o/head -o body example.com; curl -D - example.com", ">o/head >p/body"),
    ]);
}

#[test]
fn powershell_is_read_with_its_aliases_variables_and_paths() {
    check_in(Dialect::PowerShell, POWERSHELL);
    check(&[POWERSHELL[0], ("cmd //c 'del a.txt'", "-p/a.txt"), ("cmd //c rd //s //q ../o", "-o")]);
}

#[test]
#[ignore = "needs PowerShell"]
fn powershell_itself_finds_the_same_commands_and_words() {
    const LIST: &str = "$input | ConvertFrom-Json | ForEach-Object {
        $tree = [Management.Automation.Language.Parser]::ParseInput($_, [ref]$null, [ref]$null)
        $commands = $tree.FindAll({ $args[0] -is [Management.Automation.Language.CommandAst] }, $true)
        ConvertTo-Json -Compress @($commands | ForEach-Object { $_.CommandElements.Extent.Text -join '|' })
    }";
    let (home, scripts) =
        (tempfile::tempdir().unwrap(), Vec::from_iter(POWERSHELL.iter().map(|(script, _)| script)));
    fs::write(home.path().join("input"), serde_json::to_vec(&scripts).unwrap()).unwrap();
    let mut pwsh = Command::new("pwsh");
    pwsh.args(["-NoProfile", "-Command", LIST])
        .env("HOME", home.path())
        .env("POWERSHELL_TELEMETRY_OPTOUT", "1");
    let output = pwsh.stdin(fs::File::open(home.path().join("input")).unwrap()).output().unwrap();
    let lines = String::from_utf8(output.stdout).unwrap();
    let theirs: Vec<Vec<String>> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(theirs.len(), scripts.len());
    for (script, theirs) in scripts.into_iter().zip(theirs) {
        assert_eq!(powershell::commands(script), theirs, "{script}");
    }
}

#[test]
fn so_is_cmd() {
    check_in(
        Dialect::Cmd,
        &[
            ("set D=..\\o\nIF EXIST \"%d%\" RMDIR /S /Q \"%D%\"", "-o"),
            (r"cd /d %NEXT% && del /q *.* 2>nul", "-o/kept"),
            (r"del ..\o", "-o/kept"),
            (r"rd /s /q %UNSET%\", "-/ ?"),
            ("rem del a.txt\necho del a.txt ^& del b.txt >note", ">p/note"),
            ("for %f in (*.txt) do del %f", "?"),
            (r"robocopy src ..\o /MIR", "*o -o/kept >o/m.rs"),
        ],
    );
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
        ("rm -rf $(date)/.. `id` ~other", "?"),
        ("cd $DIR && rm -rf * ..", "?"),
        ("cd $DIR && rm ~/.rc", "-h/.rc ?"),
        ("HOME=$(mktemp -d); rm -rf $HOME ~", ""),
        ("export HOME=../o; rm -rf $HOME", "-o"),
        ("echo rm -rf ~ # rm -rf ~", ""),
        ("git commit -m 'rm -rf ~'", ""),
        ("cat <<'END'\nrm -rf ~\n$(rm -rf ~)\nEND", ""),
        ("docker run x rm -rf /", "?"),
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
        ("cd ~; cd missing; rm -r docs", "-h/docs"),
        ("cd ~; cd missing && rm -r docs", "-h/missing/docs"),
        ("mkdir new; cd new; rm a.txt", ">p/new -p/new/a.txt"),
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
        ("rm -r ~\nif then (", "-h ?"),
    ]);
}

#[test]
fn each_program_has_its_targets() {
    check(&[
        ("echo >>a.log >b.log", "+p/a.log >p/b.log"),
        ("echo >a >>b 2>c &>d <e 2>&1", ">p/a >p/b >p/c >p/d"),
        ("cat >~/.rc <<END\ntext\nEND", ">h/.rc"),
        ("cat <<END | tee -a ~/.rc\ntext\nEND", ">h/.rc"),
        ("mv a.txt ~", ">h/a.txt <p/a.txt"),
        ("mv ~/docs $(id)", "<h/docs ?"),
        ("mv -t ~ a.txt b.txt", ">h/a.txt >h/b.txt <p/a.txt <p/b.txt"),
        ("cp a.txt ~/.rc", ">h/.rc"),
        ("cp -r src ~; cp -r src/. ../o", ">h/src >o/m.rs"),
        ("ln -sf a.txt ~/.rc; install -m 755 a.txt ~", ">h/.rc >h/a.txt"),
        ("sed s/a/b/ a.txt; sed -i.bak s/a/b/ ~/.rc", ">h/.rc >h/.rc.bak"),
        ("perl -pi -e s/a/b/ ~/.rc", ">h/.rc"),
        ("dd if=a.txt of=~/.rc; truncate -s 0 b.txt", ">h/.rc >p/b.txt"),
        ("curl -o ~/x url; sort -o a.txt b.txt", ">h/x >p/a.txt"),
        (
            "tar -czf x.tgz --remove-files ../o; black ~/docs; ruff format a.txt",
            ">h/docs -o >p/a.txt >p/x.tgz",
        ),
        ("tar cfz ../o/kept src; gunzip ~/x.gz ~/y.tgz", ">h/x <h/x.gz >h/y.tar <h/y.tgz >o/kept"),
        ("git -C ../o rm kept; git mv a.txt src", ">o/kept <p/a.txt >p/src/a.txt"),
        ("rmdir ../o; unlink a.txt", "<o -p/a.txt"),
        ("rsync -a src/ ../o; rsync -a src/ host:x", ">o/m.rs ^"),
        ("rsync -a --delete src/ ../o", ">o *o -o/kept >o/m.rs"),
        ("rsync -n --delete src/ ~", ""),
        ("find ~ -delete", "-h"),
        ("find ~ -name '.r?' -delete", "-h/.rc"),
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
    check(&[(&format!("rm a.txt; {nested}"), "-p/a.txt ?"), (&braces, "?"), (&stars, "-h")]);
}

#[test]
fn any_jumble_of_words_gives_plain_paths_and_quoted_gives_none() {
    const PIECES: &str = r#"rm -r mv cp cd find -delete rsync eval sh -c env HOME= ~ $HOME ${ } { ,
        .. . / * [ ] ? ( ) $( ` " ' \ ; && | & > >& << # a é"#;
    let pieces: Vec<_> = PIECES.split_whitespace().chain([" "; 20]).chain(["\n"]).collect();
    let scene = Scene::new();
    let config = Config { cases: 700, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(Default::default()));
    let outcome = runner.run(&vec(select(pieces), 0..40), |pieces| {
        let command = format!("rm -r {}", pieces.concat());
        for Target { path, .. } in [Dialect::Bash, Dialect::Cmd, Dialect::PowerShell]
            .into_iter()
            .flat_map(|dialect| scene.read(&command, dialect).targets)
        {
            assert!(path.is_absolute() && !path.iter().any(|name| name == ".."), "{path:?}");
        }
        assert_eq!(
            scene.read(&format!("echo '{}'", command.replace('\'', "")), Dialect::Bash).targets,
            []
        );
        Ok(())
    });
    outcome.unwrap();
}
