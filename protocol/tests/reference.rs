//! Verdicts and replay ids recorded from the SMALL reference CLI.

use serde_json::Value;
use smallcode_protocol::{layout::Layout, small};

#[test]
fn verdicts_are_those_of_the_reference() {
    let recorded: Value = serde_json::from_str(include_str!("verdicts.json")).unwrap();
    for case in recorded["cases"].as_array().unwrap() {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout::new(folder.path());
        let mut files = recorded["base"].as_object().unwrap().clone();
        files.extend(case["files"].as_object().unwrap().clone());
        for (name, text) in files
            .iter()
            .filter_map(|(name, text)| Some((name, text.as_str()?)))
        {
            let path = layout.small().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        for (strict, key) in [(false, "verify"), (true, "verify_strict")] {
            let verdict = small::verify(&layout, strict);
            assert_eq!(
                case[key],
                verdict.exit_code(),
                "{} ({key}): {verdict:?}",
                case["name"]
            );
        }
    }
}

#[test]
fn replay_ids_are_those_of_the_reference() {
    let recorded: Value = serde_json::from_str(include_str!("replay-ids.json")).unwrap();
    for case in recorded["cases"].as_array().unwrap() {
        let text = |key: &str| case[key].as_str().unwrap();
        assert_eq!(
            small::replay_id(text("intent"), text("plan"), text("constraints")),
            text("replayId"),
            "{}",
            case["name"]
        );
    }
}
