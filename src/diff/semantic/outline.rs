//! What a file defines, in terms that all languages share.

#[derive(Clone, Debug, Default)]
pub struct Definition {
    /// With the names of those around it: `Session.login`. Overloads share one.
    pub name: String,
    /// `function`, `method`, `type`, `field`, `constant`, `heading`, `key`, …
    pub kind: String,
    /// By the language's own rule, and only if those around it are public too.
    pub is_public: bool,
    /// On one line, for a reader. It has no body and no value.
    pub signature: String,
    /// None if it cannot be called.
    pub parameters: Option<Vec<Parameter>>,
    /// What else its users rely on, such as a return type. Any change to this breaks them.
    pub contract: String,
    /// How many types it inherits from. Losing one breaks its users; swapping one may be a rename.
    pub bases: usize,
    /// Its body or value, less comments, layout and the definitions inside it. None if it has none.
    pub body: Option<blake3::Hash>,
    /// Adding it to a type that was there breaks that type's users, as a required method does.
    pub is_required: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameter {
    /// Empty unless a caller can pass it by name.
    pub keyword: String,
    /// Empty unless the language enforces it.
    pub type_name: String,
    pub is_positional: bool,
    pub is_optional: bool,
    /// It takes any number of arguments: by position if `is_positional`, and else by name.
    pub is_variadic: bool,
}
