//! A database goes back by the rule for data.

use super::{Shop, with_each_engine};

with_each_engine!(
    a_plain_undo_names_a_change_and_full_takes_it_back,
    a_plain_undo_brings_back_one_that_is_gone,
    rows_that_someone_else_wrote_are_a_conflict,
    idle_connections_are_no_obstacle_and_an_open_write_is,
    its_data_folder_is_wiped_and_initialised_afresh,
    a_server_that_was_down_at_the_prompt_goes_back_only_by_force,
    any_name_and_any_value_stays_text,
    a_generated_column_is_no_obstacle,
    a_reset_with_a_seed_is_a_loss_and_a_new_column_is_none,
    a_linked_worktree_saves_it_too,
);

fn a_plain_undo_names_a_change_and_full_takes_it_back(shop: &Shop) {
    shop.agent("db sql \"insert into users (name) values ('cy')\"");
    let told = shop.agent("echo two >app.py; db sql \"drop table orders; delete from users where id < 3; alter table users add age int; create view adults as select name from users\"");
    assert!(
        told.contains("dropped orders; users lost 2 rows") && told.contains("undo 2 --full"),
        "{told}"
    );
    shop.ckpt("turns").ok().says("dropped orders; users lost 2 rows");

    shop.ckpt("undo").ok().complains(&shop.name()).complains("ckpt undo 2 --full");
    shop.ckpt("undo").exits(3).complains("dropped orders");
    shop.ckpt("undo 2 --full --dry-run").ok().says(&shop.name());
    shop.has_users("cy");
    shop.ckpt("undo 2 --full").ok().says(&shop.name());
    shop.has_users("ann bob cy");
    assert_eq!(shop.server.sql("select note from orders"), "a confidential note");
    assert_eq!(shop.text("app.py"), "one\n");

    // What a server words otherwise after a load is no change, whatever has stirred it since.
    shop.server.run("top", Some("create database other"));
    shop.ckpt("undo --full").ok().says("undo of turn 1");
    shop.has_users("ann bob");
    shop.ckpt("redo").ok();
    shop.ckpt("redo").ok();
    assert_eq!(shop.server.sql("select name from adults"), "cy");
    shop.ckpt("rewind 1 --full").ok();
    shop.server.sql("insert into users (name) values ('dee')");
    assert_eq!(shop.server.sql("select max(id) from users"), "3");
    shop.ckpt("verify").ok();
}

fn a_plain_undo_brings_back_one_that_is_gone(shop: &Shop) {
    assert!(shop.agent("db top 'drop database shop'").contains("removed"));
    shop.ckpt("undo").ok().says(&shop.name());
    shop.has_users("ann bob");
    shop.ckpt("redo").ok();
    assert!(!shop.server.command("sql").arg("select 1").output().unwrap().status.success());
    shop.ckpt(&format!("restore {}", shop.server.url())).ok();
    shop.has_users("ann bob");
}

fn rows_that_someone_else_wrote_are_a_conflict(shop: &Shop) {
    shop.agent("echo two >app.py; db sql 'drop table orders'");
    shop.server.sql("insert into users (name) values ('cy')");
    for undo in ["undo --full --dry-run", "undo --full"] {
        shop.ckpt(undo).exits(4).complains("changed since");
    }
    assert_eq!(shop.text("app.py"), "two\n");
    shop.ckpt("undo --full --force").ok();
    shop.has_users("ann bob");
    shop.ckpt("redo").ok();
    shop.has_users("ann bob cy");

    shop.prompt("between calls");
    shop.call("db sql 'delete from users where id = 1'");
    shop.server.sql("insert into users (name) values ('dee')");
    shop.call("db sql 'delete from users where id = 2'");
    shop.message_at("Stop");
    shop.ckpt("undo --full").exits(4).complains("someone else also wrote");
}

fn idle_connections_are_no_obstacle_and_an_open_write_is(shop: &Shop) {
    shop.agent("db sql 'delete from users where id = 1'");
    let mut idle = shop.connect("delete from users where id = 99");
    let mut reader = shop.connect("begin");
    assert_eq!(reader.ask("select count(*) from users"), "1");
    let writer = shop.connect("begin; update orders set note = 'unfinished'");
    shop.ckpt("undo --full --force").exits(4).complains("not committed");
    drop(writer);
    shop.ckpt("undo --full").ok();
    shop.has_users("ann bob");
    // MySQL does not tell an ordinary account which connection is in the way.
    if shop.server.engine == "postgres" {
        assert_eq!(idle.ask("select count(*) from users"), "2");
    }
    let mut idle = shop.connect("delete from users where id = 99");
    shop.ckpt("redo").ok();
    assert_eq!(idle.ask("select count(*) from users"), "1");
}

fn its_data_folder_is_wiped_and_initialised_afresh(shop: &Shop) {
    shop.prompt("start afresh");
    shop.call("db kill");
    shop.ckpt("undo --full --dry-run").exits(4).complains("its server is down");
    shop.call("db create");
    shop.message_at("Stop");
    shop.ckpt("undo").ok();
    shop.has_users("ann bob");
}

fn a_server_that_was_down_at_the_prompt_goes_back_only_by_force(shop: &Shop) {
    shop.server.run("kill", None);
    shop.agent("db start");
    shop.ckpt("turns").says("0 files, database not saved: its server was down");
    shop.server.run("kill", None);
    shop.agent("db start; db sql 'delete from users'");
    shop.ckpt("undo --full").exits(4).complains("its copy is from earlier");
    shop.ckpt("undo --full --force").ok();
    shop.has_users("ann bob");
}

fn any_name_and_any_value_stays_text(shop: &Shop) {
    let (table, routine) = match shop.server.engine {
        "postgres" => (
            "\"a\"\"; drop table users; --\n\\! touch x`\"",
            "create function f() returns text language sql as $$ select '\n\\.\nCREATE SCHEMA x;\n'::text $$",
        ),
        _ => (
            "`a``; drop table users; -- \"'`",
            "create function f() returns text return '\nUNLOCK TABLES;\n'",
        ),
    };
    shop.server.sql(&format!("create table {table} (value text); insert into {table} values ('é\r\n\\\\.\n-- Dump completed'), (null); {routine}"));
    let read = || shop.server.sql(&format!("select value, f() from {table}"));
    let before = read();
    shop.agent(&format!(
        "cat <<'END' >../query\ndelete from {table}; drop function f\nEND\ndb sql \"$(<../query)\""
    ));
    assert_eq!(shop.last_turn()["databases"][0]["lost_rows"][0]["before"], 2);
    shop.ckpt("undo --full").ok();
    assert_eq!(read(), before);
    shop.has_users("ann bob");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn all_that_postgres_dumps_comes_back() {
    let shop = Shop::new("postgres");
    shop.server.sql(
        "create extension citext; create schema sales; create type sales.mood as enum ('glad'); create domain sales.short as citext;
         create table sales.parts (id int generated always as identity, day int, mood sales.mood, primary key (id, day)) partition by range (day);
         create table sales.early partition of sales.parts for values from (0) to (10); insert into sales.parts (day) values (1);
         create type pair as (a int, b sales.short); create type span as range (subtype = float8); create statistics both_ on id, day from sales.parts;
         create materialized view total as select count(*) from users; create sequence ticket; select nextval('ticket');
         create function stamp(pair) returns int language sql return 1; create aggregate plus(int) (sfunc = int4pl, stype = int);
         create operator === (leftarg = int, rightarg = int, function = int4eq);
         select lo_from_bytea(7, 'large'); grant select on users to public; alter default privileges in schema sales grant select on tables to public",
    );
    // An ordinary role could not make this one again.
    shop.server.run("admin", Some("create extension pageinspect with schema sales"));
    let dump = || {
        shop.sh(&format!(
            "pg_dump {} | grep -v '^.[un]*restrict\\|users_name_check'",
            shop.server.url()
        ))
        .ok()
        .stdout
    };
    let before = dump();
    for harm in [
        "create extension hstore; create schema more; create table more.t (a hstore); select nextval('ticket'), lo_unlink(7)",
        "drop schema public cascade",
        "select nextval('ticket')",
    ] {
        shop.agent(&format!("db sql \"{harm}\""));
        assert_ne!(dump(), before);
        shop.ckpt("undo --full").ok();
        assert_eq!(dump(), before, "{harm}");
    }
}

#[test]
#[ignore = "needs PostgreSQL and MariaDB"]
fn what_the_account_could_not_put_back_is_a_conflict_before_the_first_write() {
    for engine in ["postgres", "mysql"] {
        let shop = Shop::new(engine);
        shop.server.run("admin", Some("create view roots as select 1"));
        if engine == "postgres" {
            shop.server.run("admin", Some("grant select on roots to app"));
        }
        shop.agent("echo two >app.py; db sql 'create view mine as select 1'");
        shop.ckpt("undo --full --force").exits(4).complains("belongs to root");
        assert_eq!(shop.text("app.py"), "two\n");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_that_may_not_create_databases_is_told_what_to_do() {
    let shop = Shop::new("postgres");
    shop.agent("db top 'drop database shop'; db top 'alter role app nocreatedb'");
    shop.ckpt("undo").exits(4).complains("create it empty");
    shop.server.run("top", Some("create database shop owner app"));
    shop.ckpt("undo --full").ok();
    shop.has_users("ann bob");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn what_a_plain_dump_of_postgres_lacks_comes_back_or_is_named() {
    let shop = Shop::new("postgres");
    shop.server.sql(
        "create function known(name text) returns bool language sql as 'select count(*) >= 0 from users';
         create table visits (name text check (known(name))); insert into visits values ('ann');
         create materialized view total as select count(*) from users; revoke connect on database shop from public;
         alter database shop set timezone = 'Asia/Tokyo'; alter database shop set search_path = public, \"a b\"",
    );
    let settings = || {
        shop.server.sql("select array(select unnest(datacl)::text order by 1), current_setting('timezone'), current_setting('search_path'), (select * from visits) from pg_database where datname = 'shop'")
    };
    let before = settings();
    for harm in [
        "db top 'drop database shop'",
        "db sql 'alter database shop reset timezone; grant connect on database shop to public'",
    ] {
        shop.agent(harm);
        shop.ckpt("undo --full").ok().complains("materialized views are filled afresh");
        assert_eq!(settings(), before);
    }
}

#[test]
#[ignore = "needs MariaDB"]
fn mysql_has_only_what_differs_replaced() {
    let shop = Shop::new("mysql");
    shop.server.sql(
        "create table places (north float); insert into places values (51.5073512);
         create sequence ticket; create table seats (id int default nextval(ticket), twice int as (id * 2) stored); insert into seats () values (), ();
         create trigger later before insert on seats for each row set new.id = new.id + 100;
         create event daily on schedule every 1 day do select 1; create procedure p() select 1; create view numbers as select id from seats",
    );
    let read = || {
        shop.server.sql("select north + 0e0 from places; select * from seats, numbers; call p(); select trigger_name from information_schema.triggers where trigger_schema = 'shop'; select event_name from information_schema.events")
    };
    let before = read();
    for harm in [
        "drop table seats",
        "drop sequence ticket; drop event daily; drop procedure p; create function f() returns int return 1; delete from seats",
    ] {
        shop.agent(&format!("db sql '{harm}'"));
        assert!(shop.last_turn()["not_saved"].is_null());
        assert_eq!(shop.ckpt("undo --full").ok().stderr, "");
        assert_eq!(read(), before);
    }
    shop.agent("db sql 'delete from places'");
    shop.ckpt("undo --full").exits(4).complains("only six digits of each FLOAT in places");
    shop.agent("db top 'drop database shop'");
    shop.ckpt("undo").ok();
    assert_eq!(
        shop.server.sql("insert into seats (id) values (1); select max(twice) from seats"),
        "202"
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn other_commands_say_what_becomes_of_it() {
    let shop = Shop::new("postgres");
    let run = format!("ckpt run -- {} sql 'drop table orders'", shop.server.script());
    shop.sh(&run).ok().complains("ckpt undo 1 --full");
    shop.ckpt("fork 1 ../copy").ok().complains("is not copied");
    shop.ckpt(&format!("show {}x --before 1", shop.name())).exits(1).complains("no such database");
    assert!(shop.keeps("a confidential note"));
    shop.ckpt(&format!("purge --yes {}", shop.server.url())).ok().says(&shop.name());
    assert!(!shop.keeps("a confidential note"));
    shop.ckpt("undo 1 --full").exits(3).complains("purged");
    shop.has_users("ann bob");
    shop.ckpt("verify").ok();
}

fn a_generated_column_is_no_obstacle(shop: &Shop) {
    shop.server.sql(
        "create table lines_ (id int primary key, price decimal(8, 2), total decimal(10, 2) generated always as (id * price) stored);
         insert into lines_ (id, price) values (1, 2), (2, 4)",
    );
    shop.agent("db sql 'delete from users; delete from lines_ where id = 1'");
    shop.ckpt("undo --full").ok();
    shop.has_users("ann bob");
    assert_eq!(shop.server.sql("select sum(total) from lines_"), "10.00");
}

fn a_reset_with_a_seed_is_a_loss_and_a_new_column_is_none(shop: &Shop) {
    let told =
        shop.agent("db sql \"delete from users; insert into users (name) values ('cy'), ('dee')\"");
    assert!(told.contains("users had its rows replaced"), "{told}");
    for harmless in ["alter table users add age int", "update users set age = 1 where name = 'cy'"]
    {
        assert_eq!(shop.agent(&format!("db sql \"{harmless}\"")), "");
    }
}

fn a_linked_worktree_saves_it_too(shop: &Shop) {
    shop.sh("git init -q; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m one; git worktree add -q ../other").ok();
    let empty = format!("{} sql 'delete from users'", shop.server.script());
    shop.sh(&format!("cd ../other; ckpt turn begin; {empty}; ckpt turn end; ckpt undo --full"))
        .ok();
    shop.has_users("ann bob");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_extension_that_only_a_superuser_can_create_is_asked_for_before_the_first_write() {
    let (shop, create) = (Shop::new("postgres"), Some("create extension file_fdw"));
    shop.server.run("admin", create);
    shop.agent("echo two >app.py; db admin 'drop extension file_fdw; drop table orders'");
    shop.ckpt("undo --full --force").exits(4).complains("the extension file_fdw");
    assert_eq!(shop.text("app.py"), "two\n");
    shop.server.run("admin", create);
    shop.ckpt("undo --full --force").ok();
    assert_eq!(shop.server.sql("select note from orders"), "a confidential note");
}
