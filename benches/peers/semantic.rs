//! `diff --semantic` on long files, and on those that it has to give up on.

use crate::measure::{print_limit, race, time};
use crate::workspace::Workspace;

/// Five lines each, with `N` for a number that makes it distinct.
const FUNCTIONS: [(&str, &str); 6] = [
    (
        "py",
        "def load_N(path, limit=N):\n    rows = read(path)\n    if len(rows) > limit:\n        return rows[:limit]\n    return rows\n",
    ),
    (
        "rs",
        "pub fn load_N(path: &str) -> Vec<u8> {\n    let mut rows = read(path);\n    rows.truncate(N);\n    rows\n}\n",
    ),
    (
        "ts",
        "export function load_N(path: string): Row[] {\n  const rows = read(path);\n  if (rows.length > N) return [];\n  return rows;\n}\n",
    ),
    (
        "go",
        "func Load_N(path string) []Row {\n\trows := read(path)\n\trows = rows[:N]\n\treturn rows\n}\n",
    ),
    (
        "java",
        "public class Load_N {\n  public int load(String path) {\n    return read(path).size() + N;\n  }\n}\n",
    ),
    ("c", "int load_N(const char *path)\n{\n\tint rows = count(path);\n\treturn rows + N;\n}\n"),
];

pub fn run() {
    for (extension, function) in FUNCTIONS {
        let text: String = (0..1000).map(|at| function.replace('N', &at.to_string())).collect();
        let edited = text.replace("oad_500", "oad_five_hundred");
        row(&format!("5,000 lines of .{extension}"), extension, [&text, &edited], "renamed", 100.0);
    }
    for (work, text) in [
        ("a minified file of 1 MB", "f(1);".repeat(200_000)),
        ("50,000 nested brackets", "[\n".repeat(50_000) + &"]\n".repeat(50_000)),
    ] {
        row(work, "js", [&text, &format!("{text}\ng();\n")], "minified", 1500.0);
    }
}

fn row(work: &str, extension: &str, [before, after]: [&str; 2], expected: &str, limit: f64) {
    let (project, file) = (Workspace::new(), format!("a.{extension}"));
    project.write(&file, before);
    time([project.ckpt(&format!("snap {file}"))]);
    project.write(&file, after);
    let printed =
        String::from_utf8(project.ckpt("diff --semantic").output().unwrap().stdout).unwrap();
    assert!(printed.contains(expected), "{work}: {printed}");
    let [taken] = race(11, [&mut |_| time([project.ckpt("diff --semantic")])]);
    print_limit(work, taken.as_secs_f64() * 1000.0, "ms", limit);
}
