//! Keeping the databases' passwords out of the prompts and command lines that are recorded.

use super::address::{Address, escaped};

const MASK: &str = "***";

/// A command line or a prompt, with the passwords of `addresses` masked wherever a client would take them.
pub fn without_passwords(text: &str, addresses: &[Address]) -> String {
    let mut text = text.to_owned();
    for password in addresses.iter().filter_map(|address| address.password.as_deref()) {
        for spelling in [password.to_owned(), escaped(password).to_string()] {
            text = text.replace(&format!(":{spelling}@"), &format!(":{MASK}@"));
            for start in ["PASSWORD=", "password=", "MYSQL_PWD=", " -p"] {
                for quote in ["", "'", "\""] {
                    text = text.replace(
                        &format!("{start}{quote}{spelling}{quote}"),
                        &format!("{start}{MASK}"),
                    );
                }
            }
        }
    }
    text
}

/// Whether both may be one text. Which passwords were masked in each is no longer known, since projects name
/// different databases, and forget them.
pub fn are_same_but_for_passwords(a: &str, b: &str) -> bool {
    let stands_for = |masked: &str, other: &str| {
        // A mask follows `:`, `=` or `-p`, where Markdown's stars do not.
        let ends = masked.split_once(MASK).zip(masked.rsplit_once(MASK));
        ends.is_some_and(|((start, _), (_, end))| {
            (start.ends_with([':', '=']) || start.ends_with(" -p"))
                && other.starts_with(start)
                && other.ends_with(end)
        })
    };
    a == b || stands_for(a, b) || stands_for(b, a)
}

#[cfg(test)]
#[allow(clippy::unwrap_used, reason = "a test fails by panicking")]
mod tests {
    use super::*;

    #[test]
    fn a_masked_text_is_still_known_for_its_original_and_no_other() {
        let typed = "use postgres://app:s3@db/shop, or PGPASSWORD='s3' psql";
        let masked =
            without_passwords(typed, &[Address::parse("postgres://app:s3@db/shop").unwrap()]);
        assert_eq!(masked, "use postgres://app:***@db/shop, or PGPASSWORD=*** psql");
        for (a, b, are_same) in [
            (&*masked, typed, true),
            (typed, &masked, true),
            (&masked, "use postgres://app:s3@db/shop, and stop", false),
            ("use ***bold*** psql", typed, false),
        ] {
            assert_eq!(are_same_but_for_passwords(a, b), are_same, "{a} | {b}");
        }
    }
}
