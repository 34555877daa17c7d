//! Which models may take a task.

use crate::catalog::ModelCatalog;
use smallcode_marrow::program::{Program, Router, Target};
use smallcode_protocol::graph::Task;
use smallcode_protocol::wording::{did_you_mean, some_of};

/// Overriding the classifier with a tiny model should not send it coding tasks.
pub const CLASSIFIER: &str = "TinyClassifier";

/// Which models may take which work.
#[derive(Debug)]
pub struct Routing {
    pub catalog: ModelCatalog,
    routers: Vec<Router>,
    task_router: Option<usize>,
    /// The model that the `agent` prompt names.
    agent: Option<String>,
}

/// A member that may answer. A higher rank serves only while no lower one can.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Choice {
    pub(crate) member: usize,
    pub(crate) rank: usize,
}

fn complexity(kind: &str) -> f64 {
    match kind {
        "search" | "explanation" => 0.1,
        "shell" => 0.2,
        "editing" => 0.3,
        "debugging" => 0.8,
        "multi_step" => 0.9,
        _ => 0.5,
    }
}

impl Routing {
    pub fn new(mut catalog: ModelCatalog, program: &Program) -> Self {
        // A declaration with a name and no endpoint stands for that model, wherever it is served.
        for member in &mut catalog.members {
            let is_declared = program
                .models
                .iter()
                .any(|model| model.label == member.declared.label);
            let mut unplaced = program
                .models
                .iter()
                .filter(|model| model.endpoint.is_none() && !is_declared);
            if let Some(model) = unplaced.find(|model| model.name.as_deref() == Some(member.name()))
            {
                member.declared.name = model.name.clone();
                member.declared.label = model.label.clone();
            }
        }
        let agent = program
            .prompt("agent")
            .and_then(|prompt| prompt.model.clone());
        Self {
            catalog,
            routers: program.routers.clone(),
            task_router: program.task_router(),
            agent,
        }
    }

    fn tier_names(&self) -> Vec<&str> {
        self.task_router
            .iter()
            .flat_map(|at| &self.routers[*at].tiers)
            .map(|tier| tier.name.as_str())
            .collect()
    }

    /// What is wrong with the task's `model` or `tier`.
    pub fn objection(&self, task: &Task) -> Option<String> {
        let unknown = |what: &str, typed: &str, known: Vec<&str>| {
            let listed = if known.is_empty() {
                "none is declared".into()
            } else {
                format!("there are {}", some_of(&known, 10))
            };
            format!(
                "task `{}` asks for the {what} `{typed}`, and {listed}{}",
                task.id,
                did_you_mean(typed, known)
            )
        };
        match (&task.model, &task.tier) {
            (Some(name), _) if self.named(name).is_empty() => Some(unknown(
                "model",
                name,
                self.catalog
                    .members
                    .iter()
                    .map(|member| member.name())
                    .collect(),
            )),
            (None, Some(name))
                if !self
                    .tier_names()
                    .iter()
                    .any(|tier| tier.eq_ignore_ascii_case(name)) =>
            {
                Some(unknown("tier", name, self.tier_names()))
            }
            _ => None,
        }
    }

    /// Where the task goes whatever kind it is, if that is settled. Each failure moves it up a tier.
    pub fn settled(&self, task: &Task, failures: u32) -> Option<Target> {
        let named = |name: &String| {
            self.tier_names()
                .iter()
                .position(|tier| tier.eq_ignore_ascii_case(name))
        };
        if let Some(tier) = task
            .tier
            .as_ref()
            .and_then(named)
            .filter(|_| task.model.is_none())
        {
            return Some(self.climbed(tier, failures));
        }
        if let Some(model) = task.model.as_ref().or(self.agent.as_ref()) {
            return Some(Target::Model(model.clone()));
        }
        let [easy, hard] = ["search", "multi_step"].map(|kind| self.by_kind(kind, failures));
        (self.first_choices(&easy) == self.first_choices(&hard)).then_some(hard)
    }

    /// Where the router sends a task that `classify_task_type` called this.
    pub fn by_kind(&self, kind: &str, failures: u32) -> Target {
        self.task_router.map_or(Target::Any, |at| {
            self.climbed(self.routers[at].tier_for(complexity(kind)), failures)
        })
    }

    fn climbed(&self, tier: usize, failures: u32) -> Target {
        let top = self.tier_names().len().checked_sub(1);
        let target = |(router, top)| Target::Tier {
            router,
            tier: (tier + failures as usize).min(top),
        };
        self.task_router.zip(top).map_or(Target::Any, target)
    }

    /// The top tier's own model if it is served, and otherwise the nearest to it. `None` without tiers.
    pub fn strongest(&self) -> Option<Target> {
        let top = &self.routers[self.task_router?].tiers.last()?.model;
        Some(if self.named(top).is_empty() {
            self.climbed(0, u32::MAX)
        } else {
            Target::Model(top.clone())
        })
    }

    /// The members that get the target's work while all are well.
    pub fn first_choices(&self, target: &Target) -> Vec<usize> {
        let choices = self.choices(target);
        let best = choices.iter().map(|choice| choice.rank).min();
        choices
            .iter()
            .filter(|choice| Some(choice.rank) == best)
            .map(|choice| choice.member)
            .collect()
    }

    fn named(&self, name: &str) -> Vec<usize> {
        (0..self.catalog.members.len())
            .filter(|at| self.catalog.members[*at].answers_to(name))
            .collect()
    }

    pub(crate) fn choices(&self, target: &Target) -> Vec<Choice> {
        if let Target::Model(name) = target
            && let named @ [_, ..] = &self.named(name)[..]
        {
            return named
                .iter()
                .map(|&member| Choice { member, rank: 0 })
                .collect();
        }
        let rank = |label: &str| {
            let is_fallback = self
                .routers
                .iter()
                .any(|router| router.fallback.as_deref() == Some(label));
            let untiered = (label != CLASSIFIER).then_some(usize::from(is_fallback));
            let Target::Tier { router, tier } = *target else {
                return untiered;
            };
            let Router {
                tiers, fallback, ..
            } = &self.routers[router];
            // Its own tier, then the fallback, then stronger tiers, then weaker ones.
            let distance = |at: usize| {
                if at == tier {
                    0
                } else if at > tier {
                    1 + at - tier
                } else {
                    1 + tiers.len() + tier - at
                }
            };
            let tiered = (0..tiers.len())
                .filter(|at| tiers[*at].model == label)
                .map(distance);
            let spare = (fallback.as_deref() == Some(label)).then_some(1);
            let is_tiered = tiers.iter().any(|tier| tier.model == label);
            if is_tiered {
                tiered.chain(spare).min()
            } else {
                untiered
            }
        };
        let ranks = self
            .catalog
            .members
            .iter()
            .map(|member| rank(&member.declared.label));
        let choices: Vec<_> = ranks
            .enumerate()
            .filter_map(|(member, rank)| {
                Some(Choice {
                    member,
                    rank: rank?,
                })
            })
            .collect();
        if choices.is_empty() {
            (0..self.catalog.members.len())
                .map(|member| Choice { member, rank: 0 })
                .collect()
        } else {
            choices
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn routing(source: &str) -> Routing {
        let program = smallcode_marrow::compile("test.marrow", source, &|_| None)
            .unwrap()
            .program;
        Routing::new(ModelCatalog::new(program.models.clone()).unwrap(), &program)
    }

    const TIERED: &str = r#"
        model Small { endpoint: "127.0.0.1:1" }
        model Large { endpoint: "127.0.0.1:2" }
        router R { by: complexity  tier low { max: 0.3 -> Small }  tier high { -> Large } }"#;

    #[test]
    fn a_task_is_classified_only_while_that_can_change_its_model() {
        let (routing, task) = (routing(TIERED), Task::default());
        assert_eq!(routing.settled(&task, 0), None);
        assert_eq!(routing.first_choices(&routing.by_kind("editing", 0)), [0]);
        assert_eq!(routing.first_choices(&routing.by_kind("debugging", 0)), [1]);
        assert_eq!(
            routing.first_choices(&routing.settled(&task, 1).unwrap()),
            [1]
        );
    }

    #[test]
    fn a_tier_without_an_endpoint_takes_the_served_model_of_its_name() {
        let source = TIERED.replace(r#"endpoint: "127.0.0.1:"#, r#"name: "m"#);
        let program = smallcode_marrow::compile("test.marrow", &source, &|_| None)
            .unwrap()
            .program;
        let served = ["m2", "other", "m1"].map(|name| smallcode_marrow::program::Model {
            label: name.into(),
            endpoint: Some("http://127.0.0.1:1/v1".into()),
            ..Default::default()
        });
        let routing = Routing::new(ModelCatalog::new(served).unwrap(), &program);
        assert_eq!(
            routing.first_choices(&routing.by_kind("editing", 0)),
            [1, 2]
        );
        assert_eq!(routing.first_choices(&routing.strongest().unwrap()), [0]);
    }

    #[test]
    fn a_fallback_is_no_first_choice() {
        let routing = routing(&TIERED.replace("tier high { -> Large }", "fallback: Large"));
        assert_eq!(routing.first_choices(&routing.by_kind("debugging", 0)), [0]);
        assert_eq!(routing.first_choices(&Target::Any), [0]);
    }

    #[test]
    fn an_unknown_model_or_tier_is_named_with_the_nearest() {
        let routing = routing(TIERED);
        let said = |task| routing.objection(&task).unwrap();
        assert!(
            said(Task {
                model: Some("Larg".into()),
                ..Task::default()
            })
            .ends_with("did you mean `Large`?")
        );
        assert!(
            said(Task {
                tier: Some("hihg".into()),
                ..Task::default()
            })
            .ends_with("did you mean `high`?")
        );
    }

    #[test]
    fn the_classifier_takes_no_task_unless_it_is_alone() {
        let classifier = r#"model TinyClassifier { endpoint: "127.0.0.1:1" }"#;
        assert_eq!(routing(classifier).first_choices(&Target::Any), [0]);
        let both = routing(&format!(
            "{classifier}\nmodel Coder {{ endpoint: \"127.0.0.1:2\" }}"
        ));
        assert_eq!(both.first_choices(&Target::Any), [1]);
    }
}
