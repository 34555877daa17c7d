use super::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use smallcode_integrator::Verdict;
use smallcode_protocol::attempt::{AttemptState, End, Failure, Outcome};
use smallcode_protocol::event::{Landed, Stage};

fn schedule(tasks: &str, slots: usize, can_escalate: bool) -> Schedule {
    let graph = Arc::new(Graph::parse("tasks.yml", tasks).unwrap());
    let rules = Rules {
        project: Arc::default(),
        only: Vec::new(),
        workers: slots,
        race: 1,
        can_escalate,
        has_models: true,
        route: Box::new(|_, _| Some(Target::Any)),
        slots: Box::new(move |_| slots),
        node_slots: Box::new(|| 0),
        returns: Box::new(|_| 0),
    };
    Schedule::new(graph, rules, Board::default(), CommitId::from([1; 20]))
}

fn outcome(end: End) -> Outcome {
    Outcome {
        end,
        ..Outcome::interrupted(String::new())
    }
}

fn failed() -> Outcome {
    outcome(End::Failed(Failure {
        reason: "red".into(),
        detail: String::new(),
        diff: String::new(),
        carried: None,
    }))
}

fn passed() -> Outcome {
    let carried = AttemptState {
        base: CommitId::from([1; 20]),
        commit: None,
        history: Vec::new(),
    };
    outcome(End::Passed(Work::new(carried, String::new())))
}

fn landed(task: &Task) -> Verdict {
    let (task, fingerprint) = (task.id.clone(), task.fingerprint());
    let landed = Landed {
        task,
        fingerprint,
        attempt: 1,
        ..Landed::default()
    };
    Verdict::Landed {
        landed,
        tip: CommitId::from([1; 20]),
        count: 0,
    }
}

fn starts(schedule: &mut Schedule) -> Vec<Job> {
    schedule
        .advance()
        .into_iter()
        .filter_map(|effect| {
            if let Effect::Start(_, job) = effect {
                Some(*job)
            } else {
                None
            }
        })
        .collect()
}

#[test]
fn the_longest_path_starts_first() {
    let mut schedule = schedule(
        "[{id: leaf, title: T}, {id: root, title: T}, {id: next, title: T, needs: root}]",
        1,
        false,
    );
    assert_eq!(starts(&mut schedule)[0].task.id, "root");
}

#[test]
fn failure_climbs_from_retry_to_decomposition_to_escalation() {
    let (mut schedule, mut stages) = (
        schedule("[{id: a, title: T, attempts: 2}]", 1, true),
        Vec::new(),
    );
    while let Some(job) = starts(&mut schedule).pop() {
        stages.push(job.stage);
        schedule.ended(TaskIndex(0).attempt(job.attempt), failed());
    }
    assert_eq!(
        stages,
        [
            Stage::Direct,
            Stage::Direct,
            Stage::Decomposed,
            Stage::Escalated
        ]
    );
    assert_eq!(schedule.exit().0, Exit::Blocked);
}

#[test]
fn after_two_lost_races_a_task_runs_alone_at_no_cost_in_attempts() {
    let mut schedule = schedule(
        "[{id: a, title: T, attempts: 1}, {id: b, title: T}]",
        4,
        false,
    );
    for attempt in 1..=2 {
        assert_eq!(starts(&mut schedule)[0].stage, Stage::Direct);
        schedule.ended(TaskIndex(0).attempt(attempt), passed());
        schedule.judged(
            TaskIndex(0),
            Verdict::Lost("a conflict".into()),
            String::new(),
        );
    }
    assert!(starts(&mut schedule).is_empty());
    schedule.ended(TaskIndex(1).attempt(1), failed());
    assert_eq!(
        starts(&mut schedule)
            .iter()
            .map(|job| (job.task.id.as_str(), job.stage))
            .collect::<Vec<_>>(),
        [("a", Stage::Direct)]
    );
}

#[test]
fn nothing_starts_while_the_queue_for_landing_is_full() {
    let tasks: String = (0..500)
        .map(|at| format!("- {{id: t{at}, title: T}}\n"))
        .collect();
    let (mut schedule, mut started) = (schedule(&tasks, 1, false), 0);
    while let Some(job) = starts(&mut schedule).pop() {
        schedule.ended(TaskIndex(started).attempt(job.attempt), passed());
        started += 1;
    }
    assert_eq!(started, dispatch::MAX_LANDING);
    schedule.judged(
        TaskIndex(0),
        landed(&schedule.graph.tasks[0].clone()),
        String::new(),
    );
    assert_eq!(starts(&mut schedule).len(), 1);
}

#[test]
fn a_successor_is_upcoming_once_all_that_it_needs_is_under_way() {
    let tasks = "[{id: a, title: T}, {id: b, title: T}, {id: c, title: T, needs: [a, b]}, {id: d, title: T, needs: c}]";
    let upcoming = |workers| {
        let mut schedule = schedule(tasks, workers, false);
        schedule.advance();
        schedule
            .upcoming()
            .into_iter()
            .map(|one| (one.task, one.needs.len()))
            .collect::<Vec<_>>()
    };
    assert_eq!(upcoming(1), [("a".into(), 0)]);
    assert_eq!(
        upcoming(2),
        [("a".into(), 0), ("b".into(), 0), ("c".into(), 2)]
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_happens_every_task_ends_once_after_its_needs_and_apart_from_its_rivals(
        shapes in prop::collection::vec((0..30usize, 0..6usize, 0..4usize, 1..3u32), 1..25),
        dice in prop::collection::vec(0..1000usize, 2000),
        slots in 1..6usize,
    ) {
        let files = ["", ", files: [src]", ", files: [src/a.rs]", ", files: [src/b.rs, x.rs]", ", files: [x.rs]", ""];
        let task = |(at, (need, file, name, race)): (usize, &(usize, usize, usize, u32))| {
            let needs = if *need < at { format!(", needs: t{need}") } else { String::new() };
            format!("- {{id: t{at}, title: T, race: {race}{needs}{}{}}}\n", files[*file], if *name == 0 { ", exclusive: port" } else { "" })
        };
        let mut schedule = schedule(&shapes.iter().enumerate().map(task).collect::<String>(), slots, false);
        let (graph, mut dice) = (schedule.graph.clone(), dice.into_iter().chain(std::iter::repeat(999)));
        let (mut busy, mut ends, mut numbers) = (Vec::<(usize, Option<u32>)>::new(), vec![0; shapes.len()], std::collections::HashSet::new());
        loop {
            for effect in schedule.advance() {
                match effect {
                    Effect::Start(AttemptId { task: TaskIndex(task), .. }, job) => {
                        prop_assert!(numbers.insert((task, job.attempt)));
                        prop_assert!(graph.needs[task].iter().all(|need| schedule.entries[*need].state == State::Completed));
                        for &(other, _) in busy.iter().filter(|(other, _)| *other != task) {
                            let pair = (shapes[task].1.min(shapes[other].1), shapes[task].1.max(shapes[other].1));
                            prop_assert!(!matches!(pair, (1, 1..=3) | (2, 2) | (3, 3..=4) | (4, 4)) && shapes[task].2 + shapes[other].2 > 0);
                        }
                        busy.push((task, Some(job.attempt)));
                    }
                    Effect::Cancel(AttemptId { task: TaskIndex(task), number: attempt }) => busy.retain(|one| *one != (task, Some(attempt))),
                    Effect::Land { attempt, .. } => busy.push((attempt.task.0, None)),
                    Effect::Rest(task) => ends[task] += 1,
                    _ => {}
                }
            }
            prop_assert!(busy.iter().filter(|(_, attempt)| attempt.is_some()).count() <= slots);
            prop_assert_eq!(schedule.is_idle(), busy.is_empty());
            if busy.is_empty() {
                break;
            }
            let (pick, luck) = (dice.next().unwrap() % busy.len(), dice.next().unwrap());
            match busy.swap_remove(pick) {
                (task, Some(attempt)) if luck < 400 => schedule.ended(TaskIndex(task).attempt(attempt), failed()),
                (task, Some(attempt)) if luck < 500 => schedule.ended(TaskIndex(task).attempt(attempt), outcome(End::Interrupted("crash".into()))),
                (task, Some(attempt)) => schedule.ended(TaskIndex(task).attempt(attempt), passed()),
                (task, None) if luck < 300 => schedule.judged(TaskIndex(task), Verdict::Lost("a conflict".into()), String::new()),
                (task, None) => schedule.judged(TaskIndex(task), landed(&graph.tasks[task]), String::new()),
            }
        }
        for (task, entry) in schedule.entries.iter().enumerate() {
            prop_assert_eq!(ends[task], usize::from(entry.unmet == 0));
            prop_assert_eq!(matches!(entry.state, State::Completed | State::Blocked), entry.unmet == 0);
        }
    }
}
