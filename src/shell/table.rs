//! The programs that ckpt knows, and what each reaches. [`Row`](super::programs::Row) says how a row reads.
//!
//! A test runs each example, and requires that it has that row and that reach. In doubt, leave a command out:
//! it is then unknown, which costs a checkpoint. A row that destroys holds the agent up, so it has to be sure.

use super::place::Dialect::{self, Bash, Cmd, PowerShell};
use super::programs::Builtin::{Cd, Eval, Popd, Pushd, Read, Shift, Source, Strict, Trap};
use super::programs::Does::{
    Builds, Builtin, Changes, Connects, Destroys, DestroysIf, Enters, Files, Filters, Find,
    Migrates, PackageScript, PackageScripts, Prints, Queries, Reads, Resets, Shell, Tasks, Unknown,
    Wraps, Writes, Xargs,
};
use super::programs::{Does, Program};
use super::reach::ANYTHING;
use super::{effects, printing};

/// A shell's own commands come before the programs of the same name.
pub fn find(name: &[u8], dialect: Dialect) -> Option<&'static Program> {
    let of = |dialect| {
        PROGRAMS.iter().find(|program| program.dialect == dialect && program.is_called(name))
    };
    match dialect {
        Bash => of(Bash),
        _ => of(dialect).or_else(|| of(Bash)).or_else(|| of(Cmd)),
    }
}

const REWRITES: Does = Writes(ANYTHING);
const WRITES_MIGRATION: Does = Writes("drizzle/ migrations/ versions/");
const FORMATS: Does = Files(effects::formats);
const ERASES: Does = Destroys("erase a disk");
const DROPS: Does = Destroys("drop a database");
const DROPS_VOLUMES: Does = Destroys("remove a container's volume, with its data");
const EMPTIES_BUCKET: Does = Destroys("delete a folder or a bucket in the cloud");
const TEARS_DOWN: Does = Destroys("tear down what is deployed, with its data");
const DEPLOYS: Does = Changes("deploy");
const PUBLISHES: Does = Changes("publish a package");
const MIRRORING: &str = "delete at its destination whatever its source lacks";
const MIRRORS: Does = Destroys(MIRRORING);
const UPLOADS: Does = Changes("change files in the cloud");
const NODE: Does = Writes(
    "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb",
);
const PYTHON: Does = Writes("pyproject.toml uv.lock poetry.lock pdm.lock Pipfile Pipfile.lock");

const COPY: &str = "-t -S --target-directory --suffix";
const DOCKER: &str = "-c -e -f -p -u -w -H --context --env --env-file --file --host --profile --project-directory --project-name --user --workdir";
const ITEM: &str = "-path:< -literalpath:< -filepath:< -destination:> -newname:> -recurse=-r -rf=-r -fr=-r -force -filter:=--some -include:=--some -exclude:=--some -whatif=--dry-run -value: -itemtype: -type: -name:> -encoding: -erroraction: -ea: -inputobject:";

#[rustfmt::skip]
pub static PROGRAMS: &[Program] = &[
    // Reading.
    Program::new(": [ b2sum basename bat bc cal cksum clear cmp column comm cut date df diff dig dirs du exit expr false file fold free \
        groups hash hexdump host hostname id jobs jq ldd less locale lsblk lsof man md5 md5sum more nl nm nproc nslookup objdump od paste pgrep ping \
        printenv ps readelf return rev seq sha1sum sha256sum shasum shopt sleep ss stat strings sw_vers tac test tput tr true type ulimit umask \
        uname uptime wait wc whereis which whoami break continue tokei", "", &[("", Reads, "wc -l a.txt")]),
    Program::new("echo", "", &[("", Prints(printing::echo), "echo hello")]),
    Program::new("printf", "", &[("-v", Unknown, "printf -v name %s x"), ("", Prints(printing::printf), "printf %s a")]),
    Program::new("cat", "", &[("", Prints(printing::cat), "cat a.txt")]),
    Program::new("ls", "", &[("", Prints(printing::ls), "ls src")]),
    Program::new("pwd", "", &[("", Prints(printing::pwd), "pwd")]),
    Program::new("dirname", "", &[("", Prints(printing::dirname), "dirname src/m.rs")]),
    Program::new("realpath readlink", "", &[("", Prints(printing::realpath), "realpath src")]),
    Program::new("mktemp", "", &[("", Prints(printing::mktemp), "mktemp -d")]),
    Program::new("head tail", "", &[("", Prints(printing::filter), "head -5")]),
    Program::new("uniq", "-f -s -w", &[("_ _", Unknown, "uniq a.txt b.txt"), ("", Prints(printing::filter), "uniq -c")]),
    Program::new("grep egrep fgrep rg ag", "-A -B -C -g -m -t --glob --type", &[
        ("-l|--files|--files-with-matches", Prints(printing::search), "grep -rl old src"),
        ("", Prints(printing::filter), "grep -n main src/m.rs")]),
    Program::new("fd", "-e -t", &[("-x|-X|--exec|--exec-batch", Unknown, "fd -x rm"), ("", Prints(printing::search), "fd main")]),
    Program::new("awk gawk", "-F -v", &[("-f|-i", Unknown, "awk -f script"), ("", Filters(printing::is_plain_awk), "awk '{ print $1 }' a.txt")]),
    Program::new("yq", "", &[("-i|-s|--inplace|--split-exp", Unknown, "yq -i .a=1 x.yml"), ("", Reads, "yq . x.yml")]),
    Program::new("xxd", "-c -g -l -n -o", &[("_ _", Unknown, "xxd -ps a.txt b.txt"), ("", Reads, "xxd -l 16 a.txt")]),
    Program::new("base64 tree cloc", "-o", &[("-o|--out|--output|--report-file", Unknown, "tree -o a.txt"), ("", Reads, "tree src")]),
    Program::new("find", "", &[("", Find, "find . -name '*.txt'")]),

    // Files.
    Program::new("rm unlink", "", &[("", Files(effects::rm), "rm -r src")]),
    Program::new("rimraf del-cli trash trash-put", "", &[("", Files(effects::rimraf), "rimraf src")]),
    Program::new("rmdir", "", &[("", Files(effects::rmdir), "rmdir src")]),
    Program::new("shred", "-n -s --iterations --size --random-source", &[("", Files(effects::shred), "shred -u a.txt")]),
    Program::new("mv", COPY, &[("", Files(effects::mv), "mv a.txt src")]),
    Program::new("cp", COPY, &[("", Files(effects::cp), "cp a.txt src")]),
    Program::new("ln", COPY, &[("", Files(effects::ln), "ln -s a.txt link")]),
    Program::new("install", "-t -S -g -m -o --target-directory --suffix --group --mode --owner", &[("", Files(effects::install), "install -m 755 a.txt src")]),
    Program::new("rsync", "-e -f --rsh --filter --exclude --include --exclude-from --include-from --files-from", &[("", Files(effects::rsync), "rsync -a src/ copy")]),
    Program::new("scp", "-F -i -J -o -P", &[("", Files(effects::rsync), "scp host:x a.txt")]),
    Program::new("mkdir mkdirp touch", "-d -m -r -t", &[("", Files(effects::makes), "mkdir -p new")]),
    Program::new("chmod", "", &[("", Files(effects::chmod), "chmod +x a.txt")]),
    Program::new("truncate tee", "-r -s --reference --size", &[("", Files(effects::writes_operands), "truncate -s 0 a.txt")]),
    Program::new("sed gsed", "-e -f -l -i? --expression --file", &[
        ("-i|--in-place", Files(effects::edits_in_place), "sed -i s/a/b/ a.txt"),
        ("-f|--file", Unknown, "sed -f script a.txt"),
        ("", Filters(printing::is_plain_sed), "sed -n 1,5p a.txt")]),
    Program::new("perl", "-e -E -i? -I? -M? -m?", &[("-i", Files(effects::edits_in_place), "perl -pi -e s/a/b/ a.txt")]),
    Program::new("dd", "", &[("", Files(effects::dd), "dd if=a.txt of=b.txt")]),
    Program::new("sort", "-o -k -t -S -T --output", &[("-o|--output", Files(effects::writes_output), "sort -o a.txt b.txt"), ("", Prints(printing::filter), "sort -u")]),
    Program::new("tar", "-C -f --directory --file", &[
        ("-t|--list", Reads, "tar -tf x.tar"),
        ("-x|--extract", Files(effects::unpacks), "tar -xf x.tar -C src"),
        ("-c|--create", Files(effects::packs), "tar -czf x.tgz src")]).with_old_style(),
    Program::new("gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd", "-o -S -T", &[
        ("-c|-l|-t|--list|--stdout|--test", Reads, "gzip -c a.txt"),
        ("-o", Files(effects::writes_output), "zstd a.txt -o b.txt"),
        ("", Files(effects::compresses), "gzip a.txt")]),
    Program::new("patch", "-d -i -o -p", &[("-d|-o", Unknown, "patch -d src -i x.diff"), ("_", Files(effects::writes_first), "patch a.txt x.diff")]),
    Program::new("unzip", "-d", &[("-l|-p", Reads, "unzip -l x.zip"), ("", Files(effects::unpacks), "unzip x.zip -d src")]),
    Program::new("curl", "-o -c -d -u -w -A -D -F -H -T -X --cookie-jar --data --dump-header --header --json --output --request", &[
        ("-d|-F|-T|-X=DELETE|-X=PATCH|-X=POST|-X=PUT|--data|--data-binary|--data-raw|--data-urlencode|--form|--json|--request|--upload-file", Changes("send a request that may change something"), "curl -X POST example.com"),
        ("-o|-c|-D|--output|--cookie-jar|--dump-header", Files(effects::writes_output), "curl -o a.txt example.com"),
        ("-O|--remote-name", Builds, "curl -O example.com/x"),
        ("", Reads, "curl -s example.com")]),
    Program::new("wget", "-O -o --output-document", &[("", Files(effects::writes_output), "wget -O a.txt example.com")]),
    Program::new("sqlite3 duckdb", "-cmd -init -separator", &[("", Files(effects::writes_first), "sqlite3 app.db 'drop table t'")]),

    // Shells, and programs that run others.
    Program::new("sh bash dash ksh zsh", "-o -O --init-file --rcfile", &[("-n", Reads, "bash -n x.sh"), ("", Shell(Bash), "bash -c 'rm a.txt'")]),
    Program::new("pwsh powershell", "-ExecutionPolicy -WindowStyle -EncodedCommand", &[
        ("-EncodedCommand", Unknown, "pwsh -EncodedCommand AA"), ("", Shell(PowerShell), "pwsh -Command 'ri a.txt'")]),
    Program::new("cmd", "", &[("", Shell(Cmd), "cmd /c del a.txt")]),
    Program::new("cd", "", &[("", Builtin(Cd), "cd src")]),
    Program::new("pushd", "", &[("", Builtin(Pushd), "pushd src")]),
    Program::new("popd", "", &[("", Builtin(Popd), "popd")]),
    Program::new("eval", "", &[("", Builtin(Eval), "eval true")]),
    Program::new("trap", "", &[("", Builtin(Trap), "trap true EXIT")]),
    Program::new(". source", "", &[("*activate|*/env|*activate.ps1", Reads, "source .venv/bin/activate"), ("", Builtin(Source), ". ./empty.sh")]),
    Program::new("read mapfile readarray getopts", "-d -n -p -t", &[("", Builtin(Read), "read -r line")]),
    Program::new("shift", "", &[("", Builtin(Shift), "shift")]),
    Program::new("set", "-o", &[("-e|-u", Builtin(Strict), "set -eu"), ("$", Reads, "set -x"), ("", Builtin(Shift), "set a b")]),
    Program::new("sudo doas", "-C -D -g -h -p -R -r -T -t -U -u --chdir --group --user", &[("-l|--list", Reads, "sudo -l rm a.txt"), ("", Wraps, "sudo rm a.txt")]).at("-D --chdir"),
    Program::new("env cross-env", "-C -u --chdir --unset", &[("", Wraps, "env A=1 rm a.txt")]).at("-C --chdir"),
    Program::new("command", "", &[("-v|-V", Reads, "command -v rm"), ("", Wraps, "command rm a.txt")]),
    Program::new("timeout", "-k -s --kill-after --signal", &[("_", Wraps, "timeout 5 rm a.txt")]),
    Program::new("time nice ionice stdbuf exec builtin busybox nohup setsid", "-a -c -f -i -n -o --adjustment --class --format --output", &[("", Wraps, "nice -n 1 rm a.txt")]),
    Program::new("sshpass", "-f -p", &[("", Wraps, "sshpass -p x rm a.txt")]),
    Program::new("doppler infisical op", "-c -p --env-file", &[("run", Wraps, "doppler run -- rm a.txt")]),
    Program::new("npx bunx pnpx uvx dotenv shx wsl sail", "-d -e -p --from --package --with", &[("", Wraps, "npx rimraf src")]),
    Program::new("python python2 python3* py node php ruby", "-c -e -p -r -W -X --eval", &[
        ("-v|-V $", Reads, "node -v"),
        ("--test|--check|-l", Builds, "node --test"),
        ("-c|-e|-p|-r|--eval", Unknown, "python -c pass"),
        ("$", Unknown, "python"),
        ("", Wraps, "python -m rimraf src")]),
    Program::new("xargs", "-a -d -E -I -L -n -P -s", &[("-a", Unknown, "xargs -a list rm"), ("", Xargs, "xargs wc")]),
    Program::new("ssh", "-b -c -D -E -e -F -i -J -L -l -m -o -p -R -S -W", &[("_", Connects, "ssh host uptime")]),
    Program::new("kill killall pkill", "", &[("", Builds, "kill 7")]),
    Program::new("ckpt", "-m --root --session", &[("", Builds, "ckpt undo")]),

    // Version control.
    Program::new("git", "-C -c -e -m -F --exclude --git-dir --message --work-tree", &[
        ("--git-dir|--work-tree|--output", Unknown, "git --work-tree ../o checkout ."),
        ("ls-files|grep|diff", Prints(printing::search), "git ls-files"),
        ("blame|cat-file|check-ignore|cherry|count-objects|describe|for-each-ref|fsck|help|log|ls-remote|ls-tree|merge-base|name-rev|rev-list|rev-parse|shortlog|show|show-ref|status|version", Reads, "git log -5"),
        ("stash|worktree|remote|submodule list|show|get-url|status", Reads, "git stash list"),
        ("branch|tag|remote|reflog $", Builds, "git branch -a"),
        ("config --get|--list|-l|--get-regexp", Reads, "git config --get user.name"),
        ("config --global|--system", Unknown, "git config --global user.name me"),
        ("push", Changes("push to a remote"), "git push origin main"),
        ("clean -n", Reads, "git clean -n"),
        ("clean", Files(effects::git_clean), "git clean -fdx"),
        ("checkout -b|-B _ $", Writes(""), "git checkout -b topic"),
        ("switch -c $", Writes(""), "git switch -c topic"),
        ("restore -S|--staged -W|--worktree", Files(effects::git_reverts), "git restore -SW a.txt"),
        ("restore -S|--staged", Writes(""), "git restore --staged ."),
        ("switch -f|--force|--discard-changes", Files(effects::git_reverts), "git switch -f main"),
        ("checkout -b|-B", REWRITES, "git checkout -b topic main"),
        ("checkout|restore", Files(effects::git_reverts), "git restore a.txt"),
        ("reset --hard", Files(effects::git_reverts), "git reset --hard"),
        ("worktree remove _", Files(effects::git_removes_worktree), "git worktree remove ../o"),
        ("commit|stash", Files(effects::git_keeps), "git commit -m done"),
        ("rm", Files(effects::git_rm), "git rm a.txt"),
        ("mv", Files(effects::git_mv), "git mv a.txt src"),
        ("reset --keep|--merge", REWRITES, "git reset --keep HEAD~"),
        ("am|apply|bisect|cherry-pick|merge|pull|rebase|revert|sparse-checkout|submodule|switch", REWRITES, "git pull"),
        ("clone _ .", REWRITES, "git clone url ."),
        ("add|branch|clone|config|fetch|gc|init|notes|pack-refs|prune|reflog|remote|repack|reset|tag|update-index|update-ref|worktree", Writes(""), "git add -A")]).at("-C"),
    Program::new("hg jj", "-R -m -r", &[
        ("cat|diff|log|show|st|status", Builds, "jj log"),
        (".. push", Changes("push to a remote"), "jj git push"),
        ("add|commit|describe|edit|new|rebase|squash|update", REWRITES, "hg commit -m done")]).at("-R"),
    Program::new("gh glab", "-f -F -q -R -X --field --jq --json --method --raw-field --repo", &[
        ("repo delete", Destroys("delete a repository on its server"), "gh repo delete me/app --yes"),
        ("_ checks|diff|list|status|view|watch", Reads, "gh pr view 7"),
        ("pr checkout", REWRITES, "gh pr checkout 7"),
        ("api -f|-F|-X|--field|--input|--method|--raw-field", Changes("change something on the repository's server"), "gh api -X DELETE repos/me/app"),
        ("api|search", Reads, "gh api user"),
        ("issue|mr|pr|release|secret|workflow close|comment|create|delete|edit|merge|review|run|set", Changes("change something on the repository's server"), "gh pr create")]),

    // Building, testing and formatting.
    Program::new("pytest py.test unittest tox nox mypy pyright flake8 pylint coverage compileall py_compile json.tool jest vitest mocha ava playwright cypress \
        tsc vue-tsc esbuild rollup webpack vite next nuxt astro tsup cc gcc g++ c++ clang clang++ rustc javac cmake ctest ninja meson rspec phpunit pest \
        phpstan shellcheck golangci-lint staticcheck hadolint markdownlint yamllint xcodebuild", "", &[
        ("--fix", REWRITES, "golangci-lint run --fix"),
        ("-u|--update|--updateSnapshot|--update-snapshots|--snapshot-update", Writes("*.snap __snapshots__/ *-snapshots/"), "jest -u"),
        ("", Builds, "pytest -q")]),
    Program::new("gofmt goimports gofumpt shfmt", "", &[("-w|--write", FORMATS, "gofmt -w ."), ("", Builds, "gofmt -l .")]),
    Program::new("autopep8 yapf clang-format", "", &[("-i|--in-place", FORMATS, "yapf -i a.txt"), ("", Builds, "yapf a.txt")]),
    Program::new("black isort rustfmt dprint stylua swiftformat ktlint pre-commit pint php-cs-fixer", "", &[
        ("--check|--diff|--check-only", Builds, "black --check ."), ("", FORMATS, "black .")]),
    Program::new("prettier eslint biome stylelint oxlint rubocop ruff", "", &[
        ("--check", Builds, "prettier --check ."),
        ("-a|-A|-w|--apply|--autocorrect|--fix|--write", FORMATS, "prettier --write ."),
        ("format", FORMATS, "ruff format"),
        ("", Builds, "eslint .")]),
    Program::new("npm", "-w --prefix --workspace", &[
        ("add|ci|dedupe|i|install|prune|remove|rm|uninstall|update -g|--global", Unknown, "npm install -g tool"),
        ("add|audit|ci|dedupe|i|init|install|prune|remove|rm|uninstall|update|version", NODE, "npm ci"),
        ("explain|info|list|ls|outdated|view|whoami|why", Reads, "npm ls"),
        ("publish|unpublish", PUBLISHES, "npm publish"),
        ("exec|x", Wraps, "npm exec rimraf src"),
        ("run|run-script|start|t|test", PackageScript, "npm run clean")]).at("--prefix"),
    Program::new("pnpm yarn bun", "-C -F --cwd --dir --filter", &[
        ("$", NODE, "yarn"),
        ("add|dedupe|i|install|remove|rm|up|update|upgrade", NODE, "pnpm install"),
        ("info|list|ls|outdated|why", Reads, "pnpm why zod"),
        ("publish", PUBLISHES, "pnpm publish"),
        ("workspace _", PackageScript, "yarn workspace api rimraf src"),
        ("dlx|exec|x", Wraps, "pnpm exec rimraf src"),
        ("run", PackageScript, "bun run clean"),
        ("", PackageScript, "yarn clean")]).at("-C --cwd --dir"),
    Program::new("uv poetry pdm pipenv hatch", "-p --directory --env-file --extra --group --project --python --with", &[
        ("run", Wraps, "uv run rimraf src"),
        ("add|install|lock|remove|sync|update|venv", PYTHON, "uv sync"),
        ("publish", PUBLISHES, "poetry publish"),
        ("build|show|tree|pip", Builds, "uv build")]).at("--directory"),
    Program::new("pip pip3", "", &[("check|freeze|list|show", Reads, "pip list"), ("install|uninstall", Builds, "pip install -r requirements.txt")]),
    Program::new("venv", "", &[("", Builds, "venv .venv")]),
    Program::new("twine gem", "", &[("push|upload", PUBLISHES, "twine upload dist/x")]),
    Program::new("cargo", "-p --package", &[
        ("fmt --check", Builds, "cargo fmt --check"),
        ("fmt|fix", REWRITES, "cargo +nightly fmt"),
        ("clippy --fix", REWRITES, "cargo clippy --fix"),
        ("add|remove|update|generate-lockfile", Writes("Cargo.toml Cargo.lock"), "cargo add serde"),
        ("publish", PUBLISHES, "cargo publish"),
        ("b|bench|build|c|check|clean|clippy|doc|fetch|metadata|nextest|t|test|tree", Writes("Cargo.lock"), "cargo test")]),
    Program::new("go", "", &[
        ("fmt|generate", REWRITES, "go generate ./..."),
        ("build|get|mod|test|vet|work", Writes("go.mod go.sum go.work go.work.sum"), "go mod tidy"),
        ("doc|env|list|version", Reads, "go doc fmt")]),
    Program::new("bundle", "", &[("exec", Wraps, "bundle exec rimraf src"), ("add|install|update", Writes("Gemfile Gemfile.lock"), "bundle install")]),
    Program::new("composer", "", &[("dump-autoload|install|remove|require|update", Writes("composer.json composer.lock"), "composer install"), ("", Tasks, "composer test")]),
    Program::new("dotnet", "", &[
        ("ef database drop", Resets, "dotnet ef database drop"),
        ("ef database update", Migrates, "dotnet ef database update"),
        ("format", REWRITES, "dotnet format"),
        ("build|restore|test", Builds, "dotnet test")]),
    Program::new("mix", "", &[
        ("ecto.drop|ecto.reset", Resets, "mix ecto.reset"),
        ("ecto.migrate|ecto.rollback", Migrates, "mix ecto.migrate"),
        ("format", REWRITES, "mix format"),
        ("compile|deps.get|test", Writes("mix.lock"), "mix test")]),
    Program::new("make gmake just task mise turbo nx gradle gradlew mvn mvnw swift zig deno flutter dart bazel", "-C -f -j? -l --jobs", &[("", Tasks, "make -j8 build test")]),
    Program::new("run-s run-p npm-run-all concurrently", "-c -n --names", &[("", PackageScripts, "run-s clean")]),

    // Databases.
    Program::new("psql", "-c -d -f -h -o -p -U -v --command --dbname --file --host --port --username", &[("-l|--list", Reads, "psql -l"), ("", Queries, "psql -c 'drop table leads'")]),
    Program::new("mysql mariadb", "-D -e -h -P -S -u -p? --database --execute --host --port --socket --user", &[("", Queries, "mysql -e 'truncate t' app")]),
    Program::new("mongosh mongo cqlsh sqlcmd clickhouse-client", "-d -e -f -q -Q -S -U --eval --file --query", &[("", Queries, "mongosh --eval 'db.dropDatabase()'")]),
    Program::new("redis-cli valkey-cli", "-a -h -n -p -s -u", &[("", Queries, "redis-cli flushall")]),
    Program::new("dropdb", "-h -p -U --host --port --username", &[("", DROPS, "dropdb app")]),
    Program::new("mysqladmin mariadb-admin", "-h -P -S -u -p? --host --port --socket --user", &[(".. drop", DROPS, "mysqladmin -f drop app")]),
    Program::new("createdb createuser", "-E -h -l -O -p -T -U --host --owner --port --template --username", &[("", Changes("change a database"), "createdb app")]),
    Program::new("pg_restore mongorestore", "-d -h -j -p -U --dbname --host --port --username", &[("-c|--clean|--drop", Destroys("replace a database's tables"), "pg_restore --clean -d app x.dump"), ("", Changes("change a database"), "pg_restore x.dump")]),
    Program::new("pg_dump pg_isready mysqldump", "-f", &[("-f|-r|--file|--result-file", Unknown, "pg_dump -f x.sql app"), ("", Reads, "pg_dump app")]),
    Program::new("prisma", "--schema", &[
        ("migrate reset", Resets, "prisma migrate reset --force"),
        ("db push --force-reset|--accept-data-loss", Resets, "prisma db push --force-reset"),
        ("--shadow-database-url", Changes("reset the shadow database"), "prisma migrate diff --shadow-database-url x"),
        ("migrate status|diff", Reads, "prisma migrate status"),
        ("migrate|db dev|deploy|execute|push|resolve|seed", Migrates, "prisma migrate deploy"),
        ("db|format|generate|validate", Writes("*.prisma"), "prisma generate")]),
    Program::new("supabase", "", &[
        ("db reset", Destroys("drop or empty the database"), "supabase db reset"),
        ("stop --no-backup", DROPS_VOLUMES, "supabase stop --no-backup"),
        ("projects delete", TEARS_DOWN, "supabase projects delete x"),
        ("db|migration push|up", Changes("migrate the database"), "supabase db push"),
        ("functions deploy", DEPLOYS, "supabase functions deploy x"),
        ("start|status|stop|gen", Builds, "supabase status")]),
    Program::new("manage.py django-admin django", "", &[
        ("flush|reset_db|reset_schema", Resets, "./manage.py flush --noinput"),
        ("migrate _ zero", Resets, "./manage.py migrate app zero"),
        ("loaddata|migrate", Migrates, "./manage.py migrate"),
        ("makemigrations", WRITES_MIGRATION, "./manage.py makemigrations"),
        ("check|collectstatic|runserver|showmigrations|test", Builds, "./manage.py test")]),
    Program::new("rails rake", "-e", &[
        (".. *_ENV=test", Builds, "rails db:reset RAILS_ENV=test"),
        (".. db:drop*|db:migrate:reset|db:purge*|db:reset*|db:schema:load*|db:seed:replant|db:structure:load|db:truncate_all", Resets, "bin/rails db:drop"),
        ("db:test:prepare|db:migrate:status|routes|s|server|spec|test*", Builds, "rails test"),
        ("db:*", Migrates, "rails db:migrate"),
        ("g|generate", REWRITES, "rails generate model User")]),
    Program::new("artisan console", "--env", &[
        ("db:wipe|doctrine:database:drop|doctrine:schema:drop|migrate:fresh|migrate:refresh|migrate:reset", Resets, "./artisan migrate:fresh"),
        ("migrate:status|route:list|serve|test", Builds, "./artisan test"),
        ("db:seed|migrate*", Migrates, "./artisan migrate"),
        ("make:*", REWRITES, "./artisan make:model User")]),
    Program::new("alembic flask", "-c -x", &[
        (".. downgrade base", Resets, "alembic downgrade base"),
        (".. downgrade|stamp|upgrade", Migrates, "alembic upgrade head"),
        ("check|current|heads|history", Reads, "alembic history"),
        ("revision", WRITES_MIGRATION, "alembic revision --autogenerate")]),
    Program::new("drizzle-kit knex sequelize sequelize-cli typeorm mikro-orm diesel sqlx dbmate goose flyway liquibase", "", &[
        ("push --force", Resets, "drizzle-kit push --force"),
        ("migrate:rollback --all", Resets, "knex migrate:rollback --all"),
        ("database|db drop|reset", Resets, "sqlx database reset"),
        ("clean|db:drop|db:migrate:undo:all|drop-all|dropAll|migration:fresh|reset|schema:drop|schema:fresh", Resets, "sequelize db:drop"),
        ("db:*|down|migrat*|push|seed:run|up|update", Migrates, "drizzle-kit migrate"),
        ("generate", WRITES_MIGRATION, "drizzle-kit generate")]),

    // Containers and the cloud.
    Program::new("docker podman", DOCKER, &[
        ("volume prune|remove|rm", DROPS_VOLUMES, "docker volume rm data"),
        ("compose down|rm -v|--volumes", DROPS_VOLUMES, "docker compose down -v"),
        ("rm -v|--volumes", DROPS_VOLUMES, "docker rm -v db"),
        ("system prune --volumes", DROPS_VOLUMES, "docker system prune --volumes"),
        ("rm -fv|-vf", DROPS_VOLUMES, "docker rm -fv db"),
        ("exec _", Enters, "docker exec db dropdb app"),
        ("compose exec|run _", Enters, "docker compose exec db dropdb app"),
        ("push", PUBLISHES, "docker push me/app"),
        ("images|info|inspect|logs|ps|stats|version", Reads, "docker ps"),
        ("compose|container|image|network|volume config|inspect|logs|ls|ps", Reads, "docker compose logs"),
        ("compose build|down|pull|restart|start|stop|up", Builds, "docker compose up -d"),
        ("build|pull|restart|start|stop|tag", Builds, "docker build .")]),
    Program::new("docker-compose podman-compose", DOCKER, &[
        ("down|rm -v|--volumes", DROPS_VOLUMES, "docker-compose down -v"),
        ("exec|run _", Enters, "docker-compose exec db dropdb app"),
        ("config|logs|ps", Reads, "docker-compose ps"),
        ("build|down|pull|restart|start|stop|up", Builds, "docker-compose up")]),
    Program::new("kubectl oc", "-c -f -l -n -o --context --namespace", &[
        ("delete namespace*|ns|ns/*|persistentvolume*|pv|pv/*|*pvc|pvc*", TEARS_DOWN, "kubectl delete namespace app"),
        ("exec _", Enters, "kubectl exec db -- dropdb app"),
        ("describe|diff|explain|get|logs|top|version", Reads, "kubectl get pods"),
        ("apply|create|delete|patch|replace|rollout|scale|set", Changes("change a cluster"), "kubectl apply -f app.yaml")]),
    Program::new("helm", "-f -n", &[("delete|install|rollback|uninstall|upgrade", Changes("change a cluster"), "helm upgrade app ."), ("get|lint|list|status|template", Builds, "helm list")]),
    Program::new("terraform tofu terragrunt pulumi cdk cdktf sst serverless sls sam", "", &[
        ("diff|init|output|plan|preview|show|synth|validate", Builds, "terraform plan -destroy"),
        ("state", Unknown, "terraform state rm x"),
        (".. destroy", TEARS_DOWN, "terraform destroy"),
        ("delete|down|remove", TEARS_DOWN, "serverless remove"),
        ("apply -destroy|--destroy", TEARS_DOWN, "terraform apply -destroy"),
        ("apply|deploy|up", DEPLOYS, "terraform apply"),
        ("fmt", REWRITES, "terraform fmt")]),
    Program::new("aws", "--endpoint-url --output --profile --query --region", &[
        ("s3 rm --recursive", EMPTIES_BUCKET, "aws s3 rm s3://bucket --recursive"),
        ("s3 rb --force", EMPTIES_BUCKET, "aws s3 rb s3://bucket --force"),
        ("_ delete-db-cluster|delete-db-instance|delete-stack|delete-table|delete-volume|terminate-instances", TEARS_DOWN, "aws rds delete-db-instance"),
        ("_ describe-*|get-caller-identity|list-*|ls", Reads, "aws s3 ls"),
        ("s3 sync --delete _ s3://*", MIRRORS, "aws s3 sync dist s3://bucket --delete"),
        ("s3 cp|mv|sync _ s3://*", UPLOADS, "aws s3 sync dist s3://bucket"),
        ("_ create-*|delete-*|deploy|put-*|rm|update-*", Changes("change something in the cloud"), "aws lambda update-function-code")]),
    Program::new("gsutil mc s3cmd azcopy", "", &[("del|remove|rm -r|-R|--recursive", EMPTIES_BUCKET, "gsutil -m rm -r gs://bucket"), ("rsync -n", Reads, "gsutil rsync -n -d dist gs://bucket"), ("rsync|sync -d|--delete-removed _ gs://*|s3://*", MIRRORS, "gsutil rsync -d dist gs://bucket"), ("cat|du|ls", Reads, "gsutil ls"), ("del|put|rm", UPLOADS, "gsutil rm gs://bucket/x")]),
    Program::new("rclone", "", &[("purge", EMPTIES_BUCKET, "rclone purge remote:x"), ("delete", DestroysIf(printing::names_no_file, "delete a folder in the cloud"), "rclone delete remote:x"), ("ls*|size", Reads, "rclone ls remote:"), ("sync", DestroysIf(printing::ends_in_remote, MIRRORING), "rclone sync dist remote:x"), ("copy|move", UPLOADS, "rclone copy dist remote:x")]),
    Program::new("gcloud az", "", &[
        ("storage rm -r|--recursive", EMPTIES_BUCKET, "gcloud storage rm -r gs://bucket"),
        ("storage .. delete-batch", EMPTIES_BUCKET, "az storage blob delete-batch"),
        (".. clusters|databases|db|disks|group|instances|projects|server delete", TEARS_DOWN, "gcloud sql instances delete db"),
        (".. deploy|up", DEPLOYS, "gcloud run deploy"),
        (".. describe|list|show", Reads, "az vm list")]),
    Program::new("fly flyctl heroku railway vercel netlify wrangler firebase kamal eas turso", "-a --app --command --file", &[
        ("run", Enters, "heroku run rails db:reset"),
        ("d1 execute --remote", Queries, "wrangler d1 execute db --remote --command 'drop table t'"),
        ("apps|db|postgres|volumes destroy", TEARS_DOWN, "fly apps destroy app"),
        ("d1|volume|project delete", TEARS_DOWN, "wrangler d1 delete db"),
        ("apps:destroy|pg:reset|firestore:delete|database:remove", TEARS_DOWN, "heroku pg:reset"),
        ("logs|ls|status|whoami", Reads, "fly status"),
        ("build|dev", Builds, "wrangler dev"),
        (".. deploy|publish|submit|up", DEPLOYS, "fly deploy"),
        ("--prod", DEPLOYS, "vercel --prod")]),

    // Disks.
    Program::new("diskutil", "", &[
        ("erase*|partitionDisk|randomDisk|reformat|secureErase|zeroDisk", ERASES, "diskutil eraseDisk ExFAT STICK disk9"),
        ("apfs delete*|erase*", ERASES, "diskutil apfs deleteVolume disk9s1"),
        ("info|list", Reads, "diskutil list")]),
    Program::new("mkfs* mke2fs newfs* blkdiscard", "", &[(".. /dev/*", ERASES, "mkfs.ext4 /dev/sdz1")]),
    Program::new("wipefs sgdisk", "", &[("-n|--no-act", Reads, "wipefs -n -a /dev/sdz"), ("-a|-Z|--all|--zap-all .. /dev/*", ERASES, "wipefs -a /dev/sdz")]),
    Program::new("parted", "", &[(".. /dev/* .. mklabel|rm", ERASES, "parted /dev/sdz mklabel gpt")]),
    Program::new("zfs zpool", "", &[("destroy", ERASES, "zpool destroy tank")]),
    Program::new("diskpart", "", &[("", DestroysIf(printing::erases_by_diskpart, "erase a disk"), "diskpart <<<clean")]),
    Program::new("lvremove", "", &[("", ERASES, "lvremove vg/data")]),
    Program::new("format", "", &[("*:", ERASES, "format D: /q")]),

    // PowerShell's own.
    Program::new("Remove-Item ri rm del erase rd rmdir", ITEM, &[("Env:*|Variable:*", Reads, "Remove-Item Env:X"), ("HK*", Unknown, "ri HKCU:/x"), ("", Files(effects::rm), "Remove-Item -Recurse src")]).of(PowerShell),
    Program::new("Move-Item mi mv move", ITEM, &[("", Files(effects::mv), "Move-Item a.txt -Destination src")]).of(PowerShell),
    Program::new("Copy-Item cpi cp copy", ITEM, &[("", Files(effects::cp), "Copy-Item -Path a.txt src")]).of(PowerShell),
    Program::new("Rename-Item rni ren", ITEM, &[("", Files(effects::renames), "Rename-Item src/m.rs n.rs")]).of(PowerShell),
    Program::new("Set-Content Add-Content Clear-Content Out-File Tee-Object Export-Csv ac clc tee", ITEM, &[("", Files(effects::writes_first), "Set-Content a.txt text")]).of(PowerShell),
    Program::new("New-Item ni mkdir md", ITEM, &[("", Files(effects::makes), "New-Item -ItemType Directory new")]).of(PowerShell),
    Program::new("Set-Location sl cd chdir", ITEM, &[("", Builtin(Cd), "Set-Location src")]).of(PowerShell),
    Program::new("Push-Location", ITEM, &[("", Builtin(Pushd), "Push-Location src")]).of(PowerShell),
    Program::new("Pop-Location", "", &[("", Builtin(Popd), "Pop-Location")]).of(PowerShell),
    Program::new("Invoke-Expression iex", "", &[("", Builtin(Eval), "iex ls")]).of(PowerShell),
    Program::new("Get-ChildItem gci ls dir", "-path:< -literalpath:< -filter:=--some -include:=--some -exclude:=--some -file=--files -directory=--some -force=-a -recurse=--below -depth:=--below -erroraction:", &[("", Prints(printing::ls), "Get-ChildItem src")]).of(PowerShell),
    Program::new("Get-Content gc cat type", ITEM, &[("", Prints(printing::cat), "Get-Content a.txt")]).of(PowerShell),
    Program::new("Get-Item gi Resolve-Path", ITEM, &[("", Prints(printing::realpath), "Get-Item src")]).of(PowerShell),
    Program::new("Get-Location gl", "", &[("", Prints(printing::pwd), "Get-Location")]).of(PowerShell),
    Program::new("Split-Path", "-path:< -literalpath:< -parent -leaf=--leaf", &[("--leaf", Reads, "Split-Path src -Leaf"), ("", Prints(printing::dirname), "Split-Path src/m.rs -Parent")]).of(PowerShell),
    Program::new("Join-Path", "-path:< -childpath:>", &[("", Prints(printing::join_path), "Join-Path src m.rs")]).of(PowerShell),
    Program::new("Where-Object where ? Select-Object select Sort-Object sort", "", &[("", Prints(printing::filter), "Select-Object -First 1")]).of(PowerShell),
    Program::new("Invoke-Sqlcmd", "-query:=--query -inputfile:=--file -serverinstance: -database:", &[("", Queries, "Invoke-Sqlcmd -Query 'DROP DATABASE app'")]).of(PowerShell),
    Program::new("ForEach-Object foreach %", "", &[("*", Unknown, "% Delete"), ("", Reads, "% { $_.Name }")]).of(PowerShell),
    Program::new("Format-Volume Clear-Disk Remove-Partition Initialize-Disk", "-whatif=--dry-run", &[("", ERASES, "Format-Volume -DriveLetter D")]).of(PowerShell),
    Program::new("Get-* Test-* Write-* Format-* Measure-* Select-String sls ConvertFrom-* ConvertTo-* Compare-Object Group-Object Out-Null Out-String Out-Host \
        Start-Sleep ft fl", "", &[("", Reads, "Test-Path a.txt")]).of(PowerShell),
    Program::new("robocopy", "/mir=--delete /purge=--delete /move=--move /l=--dry-run", &[("", Files(effects::robocopy), "robocopy src copy /MIR")]).of(Cmd),

    // Cmd's own.
    Program::new("rmdir rd", "/s=-r", &[("", Files(effects::rmdir), "rmdir /s /q src")]).of(Cmd),
    Program::new("del erase", "/s=-r", &[("", Files(effects::del), "del /q a.txt")]).of(Cmd),
    Program::new("move", "", &[("", Files(effects::mv), "move /y a.txt src")]).of(Cmd),
    Program::new("copy xcopy", "/e=-r /s=-r", &[("", Files(effects::cp), "copy a.txt src")]).of(Cmd),
    Program::new("ren rename", "", &[("", Files(effects::renames), "ren a.txt c.txt")]).of(Cmd),
    Program::new("mkdir md", "", &[("", Files(effects::makes), "md new")]).of(Cmd),
    Program::new("cd chdir", "", &[("$", Reads, "cd"), ("", Builtin(Cd), "cd /d src")]).of(Cmd),
    Program::new("cls dir echo. endlocal find findstr goto pause setlocal title ver where", "", &[("", Reads, "dir /s")]).of(Cmd),
];
