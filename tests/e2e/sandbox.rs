//! What a model runs is confined.

use crate::project::{BRANCH, Project, task, wait_until};
use crate::server::{Server, bash, write};

/// What the model is told after each command.
fn told(project: &Project, commands: &[String]) -> Vec<String> {
    let steps: Vec<_> = commands
        .iter()
        .map(|command| bash(command))
        .chain([write("a", "")])
        .collect();
    let server = Server::new(move |request| request.follow(&steps));
    project.up(&server, &[]).exits(0);
    server.requests()[1..]
        .iter()
        .map(|request| request.last_message())
        .collect()
}

/// The same test for each back end. Only namespaces are used unasked.
macro_rules! with_each_backend {
    ($($name:ident),*) => {
        #[cfg(target_os = "linux")]
        mod namespaces {
            $(#[test] fn $name() { super::$name("true") })*
        }
        #[cfg(target_os = "linux")]
        mod landlock {
            $(#[test] fn $name() { super::$name("landlock") })*
        }
    };
}

with_each_backend!(
    only_what_is_allowed_is_in_reach,
    a_models_shell_has_no_network_and_a_check_has_unless_the_graph_says,
    what_a_model_writes_to_a_cache_reaches_neither_the_user_nor_a_check,
    the_checkouts_environment_runs_the_commit_and_no_copy_of_it,
    a_program_that_the_graph_calls_by_its_path_comes_with_its_installation,
    a_denial_names_the_path_and_the_setting_that_opens_it
);

fn confined(backend: &str, graph: &str) -> Project {
    Project::new(graph).with("SMALLCODE_SANDBOX", backend)
}

fn only_what_is_allowed_is_in_reach(backend: &str) {
    let graph = format!(
        "sandbox: {{env: [WANTED_TOKEN], writable: [~/shared]}}\ntasks:\n{}",
        task("a", "")
    );
    let project = confined(backend, &graph)
        .with("WANTED_TOKEN", "short1")
        .with("OTHER_TOKEN", "short2");
    project.commit(&[(".gitignore", ".env*\nlocal.py\n")]);
    project.git(&["config", "http.extraheader", "sesame"]);
    let secrets = [
        project.home.join(".vault-token"),
        project.beside("other/.env"),
        project.root.join(".env.production"),
    ];
    secrets
        .iter()
        .for_each(|path| project.write(path.to_str().unwrap(), "sesame"));
    project.write("local.py", "PASSWORD = 'sesame1'");
    project.write(
        project.home.join(".npmrc").to_str().unwrap(),
        "registry=mirror\n_authToken=sesame\n",
    );
    let root = project.root.display();
    let commands = [
        format!("touch '{root}/.git/planted' ~/planted"),
        secrets
            .iter()
            .map(|path| format!("cat '{}'; ", path.display()))
            .collect::<String>()
            + "git config -l; cat local.py ~/.npmrc",
        "echo $WANTED_TOKEN $OTHER_TOKEN; touch ~/../home/x $TMPDIR/made; git log --format=%s -1"
            .into(),
        format!("touch '{}/shared/made'", project.home.display()),
    ];
    let told = told(&project, &commands);
    assert!(!project.root.join(".git/planted").exists() && !project.home.join("planted").exists());
    assert!(
        !told[1].contains("sesame") && told[1].contains("registry=mirror"),
        "{}",
        told[1]
    );
    assert!(
        told[2].contains("short1\n") && !told[2].contains("fatal"),
        "{}",
        told[2]
    );
    assert!(project.home.join("shared/made").exists());
}

fn a_models_shell_has_no_network_and_a_check_has_unless_the_graph_says(backend: &str) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(
        "(exec 3<>/dev/tcp/127.0.0.1/{})",
        listener.local_addr().unwrap().port()
    );
    for (setting, has_check, has_shell) in [
        ("{}", true, false),
        ("{network: true}", true, true),
        ("{network: false}", false, false),
    ] {
        let graph =
            |task: String| confined(backend, &format!("sandbox: {setting}\ntasks:\n{task}"));
        graph(format!(
            "- {{id: a, title: T, attempts: 1, run: '{connect}'}}"
        ))
        .run(&["up"])
        .exits(i32::from(!has_check));
        let told = told(
            &graph(task("a", "")),
            &[format!("{connect} && echo through")],
        );
        assert_eq!(told[0].contains("through"), has_shell, "{setting}");
    }
}

fn what_a_model_writes_to_a_cache_reaches_neither_the_user_nor_a_check(backend: &str) {
    let project = confined(
        backend,
        "- {id: a, title: T, verify: [test -f a, '! grep -s changed ~/.cargo/registry/dep']}",
    );
    project.commit(&[("Cargo.toml", "")]);
    let cached = project.home.join(".cargo/registry/dep");
    project.write(cached.to_str().unwrap(), "cached\n");
    let told = told(
        &project,
        &["mkdir -p ~/.cargo/registry; echo changed >> ~/.cargo/registry/dep; cat ~/.cargo/registry/dep".into()],
    );
    assert!(
        told[0].contains(if backend == "landlock" {
            "changed"
        } else {
            "cached\nchanged"
        }),
        "{}",
        told[0]
    );
    assert_eq!(std::fs::read_to_string(cached).unwrap(), "cached\n");
}

fn the_checkouts_environment_runs_the_commit_and_no_copy_of_it(backend: &str) {
    for is_editable in [true, false] {
        let verify = ".venv/bin/python -c 'import calc, built, dependency; assert calc.NEW'";
        let project = confined(
            backend,
            &format!(
                "- id: a\n  title: T\n  attempts: 1\n  run: echo NEW = 1 > src/calc.py\n  verify: {verify}"
            ),
        );
        project.commit(&[
            (".gitignore", ".venv\nbuilt.py\n"),
            ("pyproject.toml", ""),
            ("src/calc.py", ""),
        ]);
        project.write("src/built.py", "");
        assert!(
            project
                .command("python3")
                .args(["-m", "venv", "--without-pip", ".venv"])
                .status()
                .unwrap()
                .success()
        );
        let python = project
            .root
            .join(".venv/lib")
            .read_dir()
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path();
        let install = |name: &str, text: &str| {
            std::fs::write(python.join("site-packages").join(name), text).unwrap()
        };
        install("dependency.py", "");
        if is_editable {
            install("calc.pth", project.root.join("src").to_str().unwrap())
        } else {
            install("calc.py", "")
        }
        project.run(&["up"]).exits(0);
        assert_eq!(
            project.git(&["diff", "--name-only", "HEAD", BRANCH]),
            "src/calc.py\n"
        );
    }
}

fn a_program_that_the_graph_calls_by_its_path_comes_with_its_installation(backend: &str) {
    use std::os::unix::fs::PermissionsExt;
    let project = confined(backend, "");
    let [tool, library, private] =
        ["kit/bin/tool", "kit/lib/part", "kit/diary"].map(|path| project.beside(path));
    project.write(library.to_str().unwrap(), "");
    project.write(private.to_str().unwrap(), "");
    let script = format!(
        "#!/bin/sh\ncat {} && ! cat {}\n",
        library.display(),
        private.display()
    );
    project.write(tool.to_str().unwrap(), script);
    std::fs::set_permissions(&tool, PermissionsExt::from_mode(0o755)).unwrap();
    project.write(
        "tasks.yml",
        format!(
            "- {{id: a, title: T, attempts: 1, run: env {} && touch a}}",
            tool.display()
        ),
    );
    project.run(&["up"]).exits(0);
}

fn a_denial_names_the_path_and_the_setting_that_opens_it(backend: &str) {
    let project = confined(backend, "");
    let data = project.beside("some data/table");
    project.write(data.to_str().unwrap(), "");
    let tasks = format!(
        "tasks:\n- id: a\n  title: T\n  attempts: 1\n  run: cat '{}'",
        data.display()
    );
    project.write("tasks.yml", &tasks);
    project.run(&["up"]).exits(1);
    project
        .run(&["log", "a"])
        .prints(&format!("`sandbox.readable: [\"{}\"]`", data.display()));
    project.write(
        "tasks.yml",
        format!("sandbox: {{readable: '{}'}}\n{tasks}", data.display()),
    );
    project.run(&["up"]).exits(0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has namespaces")]
fn a_command_sees_only_its_own_processes_and_changes_no_mode() {
    let project = Project::new(&task("a", ""));
    let mode = || {
        std::fs::metadata(project.root.join(".git/objects"))
            .unwrap()
            .permissions()
    };
    let before = mode();
    let told = told(
        &project,
        &["chmod -R 707 .git/* $(dirname $(cat .git/objects/info/alternates)); ls -d /proc/[0-9]* | wc -l".into()],
    );
    assert_eq!(mode(), before);
    assert!(
        told[0]
            .trim()
            .lines()
            .last()
            .unwrap()
            .parse::<u32>()
            .unwrap()
            < 9,
        "{}",
        told[0]
    );
}

#[test]
fn a_lent_file_is_older_than_any_source_and_never_lands() {
    let project = Project::new(
        "- {id: a, title: T, attempts: 1, run: 'echo > .gitignore', verify: test made.py -ot notes.txt}",
    );
    project.commit(&[(".gitignore", "made.py\n")]);
    project.write("made.py", "VERSION = '1.2'\n");
    project.run(&["up"]).exits(0);
    assert_eq!(
        project.git(&["diff", "--name-only", "HEAD", BRANCH]),
        ".gitignore\n"
    );
}

#[test]
fn a_setup_has_the_checkouts_dependencies_unless_it_installs_its_own() {
    for setup in [
        "test -f node_modules/mine",
        "echo install; test ! -e node_modules",
    ] {
        let project = Project::new(&format!(
            "setup: {setup}\ntasks: [{{id: a, title: T, run: touch a}}]"
        ));
        project.commit(&[(".gitignore", "node_modules\n")]);
        project.write("node_modules/mine", "");
        project.run(&["up"]).exits(0);
    }
}

#[test]
fn a_link_to_the_checkout_on_the_path_leads_to_the_commit() {
    let project = Project::new(&task("a", ""));
    project.commit(&[
        (".gitignore", ".env\n"),
        ("bin/tool", ""),
        ("include/a.h", ""),
    ]);
    project.write(".env", "sesame");
    let link = project.beside("link");
    std::os::unix::fs::symlink(&project.root, &link).unwrap();
    let path = format!("{}/bin:{}", link.display(), std::env::var("PATH").unwrap());
    let told = told(
        &project.with("PATH", &path),
        &[format!("cat {0}/.env {0}/notes.txt", link.display())],
    );
    assert!(
        !told[0].contains("sesame") && told[0].contains("two"),
        "{}",
        told[0]
    );
}

#[test]
fn a_check_that_lacks_a_package_costs_no_token_unless_a_task_brings_it() {
    let graph = |title: &str| {
        Project::new(&format!(
            "check: python3 -Bc 'import absent'\ntasks:\n- {{id: a, title: {title}, verify: test -f absent.py}}"
        ))
    };
    let server = Server::new(|request| request.follow(&[write("absent.py", "")]));
    let project = graph("Other work");
    project
        .run(&["doctor", "--checks", &server.flag])
        .exits(1)
        .prints("`absent` is missing");
    project
        .up(&server, &[])
        .exits(2)
        .says("`absent` is missing");
    assert!(server.requests().is_empty());
    graph("Write absent.py").up(&server, &[]).exits(0);
}

#[test]
fn a_pause_does_not_run_a_check_out_of_time() {
    let project = Project::new("");
    let notes = project.beside("notes");
    let run = format!(
        "cd '{}'; touch started; until test -f awake; do sleep 0.05; done",
        notes.display()
    );
    project.write(
        "tasks.yml",
        format!(
            "sandbox: {{writable: '{}'}}\ntasks:\n- id: a\n  title: T\n  attempts: 1\n  timeout: 4s\n  run: {run}",
            notes.display()
        ),
    );
    let running = project.start(&["up"]);
    wait_until(|| notes.join("started").exists());
    running.signal("STOP");
    std::thread::sleep(std::time::Duration::from_secs(5));
    running.signal("CONT");
    std::thread::sleep(std::time::Duration::from_millis(300));
    std::fs::write(notes.join("awake"), "").unwrap();
    running.end().exits(0);
}

#[test]
fn the_shell_keeps_its_state_and_outlives_a_hang_and_an_exit() {
    let project = Project::new(&task("a", "")).with("SMALLCODE_BASH_TIMEOUT", "10");
    let commands = [
        "mkdir -p in; cd in; KEPT=yes",
        "echo ${PWD##*/} $KEPT",
        "sleep 600",
        "exit 9",
        "cd /",
        "ls",
    ];
    let told = told(&project, &commands.map(String::from));
    assert!(
        told[1].contains("in yes") && told[5].contains("notes.txt"),
        "{told:?}"
    );
    insta::assert_snapshot!(told[2..5].join("\n"));
}
