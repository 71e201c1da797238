//! The paths that test runners collect. Nothing in such a file is public.

use crate::disk::RelPath;

pub fn is_test_file(path: &RelPath) -> bool {
    // Deeper down, a folder named `test` is as likely to be a library, as `django/test` is.
    let folders = ["/tests/", "/__tests__/", "/src/test/"];
    let path = format!("/{path}");
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_named_so = match name.rsplit_once('.').unwrap_or_default() {
        (stem, "py") => stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest",
        (stem, "go") => stem.ends_with("_test"),
        (stem, _) => stem.ends_with(".test") || stem.ends_with(".spec"),
    };
    is_named_so || path.starts_with("/test/") || folders.iter().any(|it| path.contains(it))
}
