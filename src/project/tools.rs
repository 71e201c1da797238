//! The tools that take the copies in `.snapshots/` for source files, whatever is put in that folder.
//! Each needs a line in its own settings, which are the user's to edit.

use std::path::Path;

use super::reserved::SNAPSHOTS;
use super::{gitignore, settings};
use crate::disk::RelPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Jest,
    Eslint,
    Prettier,
    Black,
}

const SCRIPTS: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];
const PACKAGE: &str = "package.json";

impl Tool {
    pub const ALL: [Self; 4] = [Self::Jest, Self::Eslint, Self::Prettier, Self::Black];

    pub fn name(self) -> &'static str {
        match self {
            Self::Jest => "jest",
            Self::Eslint => "eslint",
            Self::Prettier => "prettier",
            Self::Black => "black",
        }
    }

    /// Whether it would pick up something in the bucket of `file`, going by the path alone.
    pub fn reads_bucket_of(self, file: &RelPath) -> bool {
        let extension = file.extension().unwrap_or_default();
        match self {
            // A copy of `a.test.js` is named `v1.0.0.js`, so only the folder makes it a test.
            Self::Jest => {
                SCRIPTS.contains(&extension) && file.names().any(|name| name == b"__tests__")
            }
            Self::Eslint => SCRIPTS.contains(&extension),
            // Every bucket has a `manifest.json`.
            Self::Prettier => true,
            Self::Black => matches!(extension, "py" | "pyi"),
        }
    }

    /// Whether the project at `root` seems to use it, and has not told it to stay out.
    pub fn needs_telling(self, root: &Path) -> bool {
        let text = |name: &str| settings::config_text(root, name).unwrap_or_default();
        let is_told_in = |name: &str| text(name).contains(SNAPSHOTS);
        let is_told_in_any = |stem: &str| {
            let endings = ["js", "mjs", "cjs", "ts", "mts", "cts", "json"];
            endings.iter().any(|ending| is_told_in(&format!("{stem}.{ending}")))
        };
        match self {
            // Other test runners bring jest along unnamed, so it counts unless vitest has its place.
            Self::Jest => {
                let package = text(PACKAGE);
                (package.contains("\"jest\"") || !package.contains("\"vitest\""))
                    && !package.contains(SNAPSHOTS)
                    && !is_told_in_any("jest.config")
            }
            // From version 10 on, it heeds the marker.
            Self::Eslint => {
                major_version(&text(PACKAGE), "eslint") == Some(9)
                    && !is_told_in_any("eslint.config")
            }
            Self::Prettier => {
                text(PACKAGE).contains("\"prettier\"")
                    && !is_told_in(gitignore::FILE)
                    && !is_told_in(".prettierignore")
            }
            Self::Black => {
                let project = text("pyproject.toml");
                project.contains("[tool.black]")
                    && !project.contains(SNAPSHOTS)
                    && !is_told_in(gitignore::FILE)
            }
        }
    }

    pub fn problem(self) -> String {
        let harm = match self {
            Self::Jest => "jest would run the copies of tests",
            Self::Eslint => "ESLint 9 would lint the copies",
            Self::Prettier => "Prettier would format the copies",
            Self::Black => "black would format the copies",
        };
        format!("{harm} in {SNAPSHOTS}/")
    }

    pub fn fix(self) -> &'static str {
        match self {
            Self::Jest => {
                r#"add to its settings: "testPathIgnorePatterns": ["/node_modules/", "<rootDir>/.snapshots/"]"#
            }
            Self::Eslint => r#"add to the list in eslint.config.js: { ignores: [".snapshots/"] }"#,
            Self::Prettier => "add to .prettierignore: .snapshots/",
            Self::Black => {
                r"add to [tool.black] in pyproject.toml: extend-exclude = '^/\.snapshots/'"
            }
        }
    }
}

/// The first number in the range of versions that a `package.json` asks for.
fn major_version(package: &str, dependency: &str) -> Option<u32> {
    let package: serde_json::Value = serde_json::from_str(package).ok()?;
    let sections = ["devDependencies", "dependencies"];
    let range = sections.iter().find_map(|section| package[section][dependency].as_str())?;
    range.split(|c: char| !c.is_ascii_digit()).find_map(|number| number.parse().ok())
}
