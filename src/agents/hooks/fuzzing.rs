//! What the fuzz targets assert of hook events.

use serde::de::IgnoredAny;

use super::{Host, Kind, label, parse, patch};

/// Every host gets the same bytes.
pub fn event(input: &[u8]) {
    for host in Host::ALL {
        let Ok(Some(event)) = parse(host, input) else { continue };
        assert!(!event.session.is_empty());
        if let Kind::Prompt { text, .. } = event.kind {
            let label = label(&text);
            assert!(label.chars().count() <= 200 && !label.contains('\n'));
        }
    }

    // Whatever JSON allows in a string, a prompt can hold.
    let quoted = [b"\"", input, b"\""].concat();
    if serde_json::from_slice::<IgnoredAny>(&quoted).is_ok() {
        let start = br#"{"hook_event_name":"UserPromptSubmit","session_id":"s","prompt":"#;
        let kind = parse(Host::Claude, &[start, &quoted[..], b"}"].concat());
        let Ok(Some(Kind::Prompt { text, .. })) = kind.map(|it| it.map(|it| it.kind)) else {
            panic!("the prompt is lost");
        };
        assert!(serde_json::from_slice::<String>(&quoted).ok().is_none_or(|exact| exact == text));
    }
}

pub fn patch_call(text: &str) {
    let paths = patch::paths(text);
    assert!(paths.iter().all(|path| path.to_str().is_some_and(|it| text.contains(it))));
    assert_eq!(paths, patch::paths(&text.replace('\n', "\r\n")));
}
