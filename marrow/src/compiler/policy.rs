//! Checks `policy`.

use super::parser::{Declaration, Form, Value};
use super::values::{Checker, items};
use crate::program::{Budget, Policy, Scope};

const MOST: usize = 1 << 40;

impl Checker<'_> {
    pub(super) fn policy(&mut self, declaration: &Declaration) -> Policy {
        let mut budgets = Vec::new();
        let inert = ["audit", "access", "encryption"];
        for (name, value) in
            self.fields(&declaration.fields, &["rate_limit", "cost_budgets"], &inert)
        {
            match (name, &value.form) {
                ("rate_limit", Form::Binary(calls, "per", window)) => {
                    let calls = self.count(calls, MOST).map(|calls| calls as u64);
                    budgets.push(Budget {
                        calls,
                        window: self.duration(window),
                        throttle: true,
                        ..Budget::default()
                    });
                }
                ("rate_limit", _) => self
                    .diagnostics
                    .error(&value.span, "write a rate as `120 per 1m`"),
                _ => budgets.extend(items(value).iter().filter_map(|item| self.budget(item))),
            }
        }
        Policy {
            name: declaration.name.text.clone(),
            budgets,
        }
    }

    fn budget(&mut self, whole: &Value) -> Option<Budget> {
        let mut budget = Budget::default();
        let fields = self.object(
            whole,
            &["scope", "window", "cap_tokens", "cap_calls", "on_exceeded"],
        );
        for &(name, value) in &fields {
            match name {
                "scope" => budget.scope = self.scope(value)?,
                "window" => budget.window = self.duration(value),
                "cap_tokens" => budget.tokens = self.count(value, MOST).map(|cap| cap as u64),
                "cap_calls" => budget.calls = self.count(value, MOST).map(|cap| cap as u64),
                _ => self.on_exceeded(value, &mut budget),
            }
        }
        if !fields.iter().any(|(name, _)| name.starts_with("cap_")) {
            return self.wrong(&whole.span, "a budget needs `cap_tokens` or `cap_calls`");
        }
        if budget.throttle && budget.window.is_none() {
            return self.wrong(
                &whole.span,
                "a budget that throttles needs a `window`, or it would wait for ever",
            );
        }
        Some(budget)
    }

    fn scope(&mut self, value: &Value) -> Option<Scope> {
        if let Form::Binary(_, ":", feature) = &value.form {
            let name = self.text(feature)?;
            let declared = self
                .declarations
                .iter()
                .any(|one| one.keyword == "prompt" && one.name.text == name);
            if !declared && self.base.prompt(&name).is_none() {
                self.diagnostics.warn(
                    &feature.span,
                    format!("no prompt is named `{name}`, so this budget has no effect"),
                );
            }
            return Some(Scope::Prompt(name));
        }
        // A run has one user.
        let scope = self.choice(value, &["per_task", "per_run", "per_user", "per_tenant"])?;
        Some(if scope == "per_task" {
            Scope::Task
        } else {
            Scope::Run
        })
    }

    fn on_exceeded(&mut self, value: &Value, budget: &mut Budget) {
        for (name, value) in self.object(value, &["action", "code", "retry_after"]) {
            match name {
                "action" => {
                    budget.throttle = self.choice(value, &["error", "throttle"]) == Some("throttle")
                }
                "code" => budget.code = self.text(value),
                _ => budget.retry_after = self.duration(value).unwrap_or_default(),
            }
        }
    }
}
