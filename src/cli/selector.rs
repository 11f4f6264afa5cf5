//! Label selectors as kubectl takes them. kube can match one, and cannot parse one.
//! <https://kubernetes.io/docs/concepts/overview/working-with-objects/labels/#label-selectors>

use kube::core::{Expression, Selector};

pub fn parse(text: &str) -> Result<Selector, &'static str> {
    let mut in_brackets = false;
    let parts = text.split(|character| {
        in_brackets = (in_brackets || character == '(') && character != ')';
        character == ',' && !in_brackets
    });
    parts
        .map(expression)
        .collect::<Option<_>>()
        .ok_or("expected labels such as team=payments,tier!=test or env in (a,b)")
}

fn expression(text: &str) -> Option<Expression> {
    let text = text.trim();
    let key = |text| word(text).filter(|key| !key.is_empty());
    Some(if let Some((left, values)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        let values = values.split(',').map(word).collect::<Option<_>>()?;
        match left.trim_end().rsplit_once(' ')? {
            (name, "in") => Expression::In(key(name)?, values),
            (name, "notin") => Expression::NotIn(key(name)?, values),
            _ => return None,
        }
    } else if let Some((name, value)) = text.split_once("!=") {
        Expression::NotEqual(key(name)?, word(value)?)
    } else if let Some((name, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
        Expression::Equal(key(name)?, word(value)?)
    } else if let Some(name) = text.strip_prefix('!') {
        Expression::DoesNotExist(key(name)?)
    } else {
        Expression::Exists(key(text)?)
    })
}

fn word(text: &str) -> Option<String> {
    let text = text.trim();
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(&byte)).then(|| text.to_owned())
}

#[cfg(test)]
mod tests {
    use kube::core::SelectorExt;

    use super::*;

    #[test]
    fn each_operator_works_and_mistakes_are_refused() {
        let labels = [("team", "payments"), ("a.io/env", "prod")].map(|(key, value)| (key.into(), value.into())).into();
        for (text, matches) in [
            ("team=payments", Some(true)),
            ("team == payments, a.io/env in (dev, prod),!tier", Some(true)),
            ("team,tier!=test,tier notin (a)", Some(true)),
            ("team=payments,a.io/env=dev", Some(false)),
            ("team=", Some(false)),
            ("", None),
            ("team=a,", None),
            ("team in (a", None),
            ("team is (a)", None),
            ("team: payments", None),
        ] {
            assert_eq!(parse(text).ok().map(|selector| selector.matches(&labels)), matches, "{text}");
        }
    }
}
